//! The `-f` flags that mean the same on the command line and in `optimize(...)`.
//!
//! A name here has no `-f` and no `no-`; `is_on` is false for the form with `no-`.

use crate::{Rules, StackProtector};

/// The switches of gcc's passes. No correct program can tell whether they were obeyed.
const TUNING_SWITCHES: &str = "\
    aggressive-loop-optimizations align-functions align-jumps align-labels align-loops \
    allocation-dce allow-store-data-races auto-inc-dec bit-tests branch-count-reg \
    branch-probabilities caller-saves code-hoisting combine-stack-adjustments compare-elim \
    conserve-stack cprop-registers crossjumping cse-follow-jumps cx-fortran-rules \
    cx-limited-range dce defer-pop delayed-branch delete-dead-exceptions devirtualize \
    devirtualize-speculatively dse early-inlining expensive-optimizations finite-loops \
    float-store forward-propagate fp-int-builtin-inexact function-cse gcse gcse-after-reload \
    gcse-las gcse-lm gcse-sm graphite graphite-identity guess-branch-probability \
    hoist-adjacent-loads if-conversion if-conversion2 indirect-inlining inline-functions \
    inline-functions-called-once inline-small-functions ipa-bit-cp ipa-cp ipa-cp-clone ipa-icf \
    ipa-icf-functions ipa-icf-variables ipa-modref ipa-profile ipa-pta ipa-pure-const ipa-ra \
    ipa-reference ipa-reference-addressable ipa-sra ipa-stack-alignment ipa-strict-aliasing \
    ipa-vrp ira-hoist-pressure ira-loop-pressure ira-share-save-slots ira-share-spill-slots \
    isolate-erroneous-paths-attribute isolate-erroneous-paths-dereference ivopts lifetime-dse \
    limit-function-alignment live-range-shrinkage loop-block loop-interchange loop-nest-optimize \
    loop-unroll-and-jam lra-remat modulo-sched modulo-sched-allow-regmoves move-loop-invariants \
    move-loop-stores optimize-strlen partial-inlining peel-loops peephole peephole2 \
    predictive-commoning prefetch-loop-arrays printf-return-value ree rename-registers \
    reorder-blocks reorder-blocks-and-partition reorder-functions rerun-cse-after-loop \
    reschedule-modulo-scheduled-loops sched-critical-path-heuristic sched-dep-count-heuristic \
    sched-group-heuristic sched-interblock sched-last-insn-heuristic sched-pressure \
    sched-rank-heuristic sched-spec sched-spec-insn-heuristic sched-spec-load \
    sched-spec-load-dangerous sched-stalled-insns sched-stalled-insns-dep sched2-use-superblocks \
    schedule-fusion schedule-insns schedule-insns2 section-anchors sel-sched-pipelining \
    sel-sched-pipelining-outer-loops sel-sched-reschedule-pipelined selective-scheduling \
    selective-scheduling2 shrink-wrap shrink-wrap-separate split-ivs-in-unroller split-loops \
    split-paths split-wide-types split-wide-types-early ssa-backprop ssa-phiopt stdarg-opt \
    store-merging strength-reduce strict-volatile-bitfields thread-jumps tracer tree-bit-ccp \
    tree-builtin-call-dce tree-ccp tree-ch tree-coalesce-vars tree-copy-prop tree-cselim \
    tree-dce tree-dominator-opts tree-dse tree-forwprop tree-fre tree-loop-distribute-patterns \
    tree-loop-distribution tree-loop-if-convert tree-loop-im tree-loop-ivcanon \
    tree-loop-optimize tree-loop-vectorize tree-lrs tree-partial-pre tree-phiprop tree-pre \
    tree-pta tree-reassoc tree-scev-cprop tree-sink tree-slp-vectorize tree-slsr tree-sra \
    tree-switch-conversion tree-tail-merge tree-ter tree-vectorize tree-vrp unroll-all-loops \
    unroll-completely-grow-size unroll-loops unswitch-loops var-tracking \
    var-tracking-assignments variable-expansion-in-unroller version-loops-for-strides vpt web";

/// The same, for those that take a value after `=`.
const TUNING_VALUES: &str = "\
    align-jumps align-labels align-loops excess-precision fp-contract inline-limit ira-algorithm \
    ira-region lifetime-dse reorder-blocks-algorithm sched-stalled-insns sched-stalled-insns-dep \
    simd-cost-model vect-cost-model";

/// Whether a flag, with its value if it has one, only tunes gcc's optimizer.
pub fn is_tuning_flag(flag: &str) -> bool {
    let (list, name) = match flag.split_once('=') {
        Some((name, _)) => (TUNING_VALUES, name),
        None => (TUNING_SWITCHES, flag),
    };
    list.split(' ').any(|known| known == name)
}

impl Rules {
    /// Obeys a flag, and gives false if it is not about rules.
    pub fn obey_flag(&mut self, name: &str, is_on: bool) -> bool {
        let (rules, are_wanted) = match name {
            "rounding-math" => (Rules::ROUNDING_MATH, is_on),
            "delete-null-pointer-checks" => (Rules::KEEP_NULL_CHECKS, !is_on),
            "wrapv-pointer" => (Rules::WRAPPING_POINTERS, is_on),
            "strict-overflow" => (Rules::WRAPPING_POINTERS, !is_on),
            "stack-clash-protection" => (Rules::PROBE_STACK, is_on),
            "omit-frame-pointer" => (Rules::FRAME_POINTER, !is_on),
            "optimize-sibling-calls" => (Rules::NO_TAIL_CALLS, !is_on),
            "trapping-math" => (Rules::NO_TRAPPING_MATH, !is_on),
            "finite-math-only" => (Rules::FINITE_MATH, is_on),
            "signed-zeros" => (Rules::NO_SIGNED_ZEROS, !is_on),
            "associative-math" => (Rules::ASSOCIATIVE_MATH, is_on),
            "reciprocal-math" => (Rules::RECIPROCAL_MATH, is_on),
            "unsafe-math-optimizations" => (Rules::FAST_MATH - Rules::FINITE_MATH, is_on),
            "fast-math" => (Rules::FAST_MATH, is_on),
            "jump-tables" => (Rules::NO_JUMP_TABLES, !is_on),
            "signaling-nans" => (Rules::SIGNALING_NANS, is_on),
            _ if is_on && let Some(choice) = name.strip_prefix("zero-call-used-regs=") => {
                return self.choose_cleared_registers(choice);
            }
            _ => return false,
        };
        self.set(rules, are_wanted);
        true
    }

    /// Clearing more registers than were asked for does no harm, so only their kind counts.
    fn choose_cleared_registers(&mut self, choice: &str) -> bool {
        let all = Rules::CLEAR_INT_REGISTERS | Rules::CLEAR_FLOAT_REGISTERS;
        let chosen = match choice.strip_suffix("-arg").unwrap_or(choice) {
            "skip" => Rules::empty(),
            "used-gpr" | "all-gpr" => Rules::CLEAR_INT_REGISTERS,
            "used" | "all" => all,
            _ => return false,
        };
        *self = (*self - all) | chosen;
        true
    }
}

impl StackProtector {
    /// What a flag asks for, if it is about the stack protector.
    pub fn from_flag(name: &str, is_on: bool) -> Option<StackProtector> {
        let kind = match name {
            "stack-protector" => StackProtector::Buffers,
            "stack-protector-strong" => StackProtector::Strong,
            "stack-protector-all" => StackProtector::All,
            _ => return None,
        };
        Some(if is_on { kind } else { StackProtector::Off })
    }
}
