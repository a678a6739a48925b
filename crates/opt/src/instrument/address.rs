//! `-fsanitize=address`: checks each access against the shadow memory.
//!
//! A byte of shadow describes eight of memory. Zero allows them all, `k` from 1 to 7 allows the
//! first `k`, and a negative number none. So a read of four bytes at `p` becomes:
//!
//! ```text
//! k = shadow[p >> 3]
//! if k != 0 and (p & 7) + 3 >= k: report(p)
//! ```

use planum_ir::*;
use planum_target::{Instrumentation, Probes};
use smallvec::SmallVec;

use super::editor::{Editor, Extent, Site, Touch, marked_slot, touches};
use super::frame::{Frame, GRANULE, shadow_of};

/// Only tiny variables have smaller redzones, so an access up to this size is checked at its ends.
const SMALLEST_REDZONE: u32 = 16;
/// In a function with more values, each check is a call, which takes far less time to compile.
const MAX_VALUES_FOR_INLINE_CHECKS: usize = 100_000;
/// How many of the latest checks are remembered.
const REMEMBERED_CHECKS: usize = 16;

/// The base, offset and size of accesses that are known to be good until memory may be freed.
type Checked = SmallVec<[(Value, i32, u32); 4]>;

struct Checker {
    frame: Frame,
    /// The accesses by name to slots whose scope may have ended, in rising order.
    stale: Vec<Value>,
    wanted: Instrumentation,
    has_inline_checks: bool,
    checked: Checked,
}

pub fn check_accesses(editor: &mut Editor<'_>, wanted: Instrumentation) {
    let cfg = Analyses::default().cfg(&editor.b);
    // Only the optimizer turns an access through a pointer into one by name.
    let stale = if editor.is_optimized {
        stale_accesses(&editor.b, &cfg)
    } else {
        Vec::new()
    };
    let mut is_stale = vec![false; editor.b.slots.len()];
    for &(_, slot) in &stale {
        is_stale[slot.index()] = true;
    }
    let mut checker = Checker {
        frame: Frame::lay_out(&editor.b, &is_stale),
        stale: stale.iter().map(|&(inst, _)| inst).collect(),
        wanted,
        has_inline_checks: editor.b.value_count() <= MAX_VALUES_FOR_INLINE_CHECKS,
        checked: Checked::new(),
    };
    let never_return = calls_that_never_return(&editor.b);
    let entry = editor.b.entry();
    let mut checked_at_end = SecondaryMap::<Block, Checked>::new();
    let mut current = entry;
    editor.rewrite(|editor, site| match site {
        Site::Start(block) => {
            checked_at_end[current] = std::mem::take(&mut checker.checked);
            current = block;
            if block == entry {
                checker.frame.enter(editor);
            } else if let [only] = cfg.preds(block) {
                checker.checked = checked_at_end[only.from].clone();
            }
        }
        Site::Inst(inst) => {
            if never_return.binary_search(&inst).is_ok() {
                editor.notify("__asan_handle_no_return", &[]);
            }
            checker.instruction(editor, inst);
        }
    });
}

/// For a function that is exempt: drops the markers that the optimizer has kept for this stage.
pub fn leave_unchecked(editor: &mut Editor<'_>) {
    editor.b.edit_all(|b, inst| {
        if marked_slot(b, inst).is_some() {
            b.remove(inst);
        }
    });
}

/// In rising order. They may leave frames without clearing their shadow, as `longjmp` does.
fn calls_that_never_return(func: &Function) -> Vec<Value> {
    let mut calls = Vec::new();
    for &block in &func.layout {
        let end = func.terminator(block);
        if *func.op(end) == Op::Unreachable
            && let Some(last) = func.previous(end)
            && let Op::Call { .. } = func.op(last)
        {
            calls.push(last);
        }
    }
    calls.sort_unstable();
    calls
}

/// The accesses to a slot that some path reaches after the slot's scope has ended, in rising order.
///
/// Slots share the bits of a mask. A clash costs a needless check, or at worst misses one.
fn stale_accesses(func: &Function, cfg: &Cfg) -> Vec<(Value, Slot)> {
    let mut stale = Vec::new();
    if !func
        .all_insts()
        .any(|inst| marked_slot(func, inst).is_some())
    {
        return stale;
    }
    let bit = |slot: Slot| 1u64 << (slot.as_u32() % u64::BITS);
    let mut ended_at_end = SecondaryMap::<Block, u64>::new();
    // In reverse postorder, the second round sees what has come round a loop.
    for is_last_round in [false, true] {
        for &block in cfg.rpo() {
            let mut ended = cfg
                .preds(block)
                .iter()
                .fold(0, |all, pred| all | ended_at_end[pred.from]);
            for inst in func.insts(block) {
                match marked_slot(func, inst) {
                    Some(slot) if starts_scope(func, inst) => ended &= !bit(slot),
                    Some(slot) => ended |= bit(slot),
                    None if is_last_round && ended != 0 => {
                        let slots = touches(func, inst)
                            .into_iter()
                            .filter_map(|touch| touch.slot(func));
                        stale.extend(
                            slots
                                .filter(|&slot| ended & bit(slot) != 0)
                                .map(|slot| (inst, slot)),
                        );
                    }
                    None => {}
                }
            }
            ended_at_end[block] = ended;
        }
    }
    stale.sort_unstable();
    stale
}

fn starts_scope(func: &Function, marker: Value) -> bool {
    matches!(
        func.op(marker),
        Op::Intrinsic {
            kind: Intrinsic::LifetimeStart,
            ..
        }
    )
}

impl Checker {
    fn instruction(&mut self, editor: &mut Editor<'_>, inst: Value) {
        if let Some(slot) = marked_slot(&editor.b, inst) {
            if self.wanted.watches_scopes {
                let is_open = starts_scope(&editor.b, inst);
                self.frame.set_scope(editor, slot, is_open);
                self.checked.clear();
            }
            return;
        }
        let is_stale = self.stale.binary_search(&inst).is_ok();
        let as_written = touches(&editor.b, inst);
        let are_safe: SmallVec<[bool; 2]> = as_written
            .iter()
            .map(|touch| !is_stale && is_in_bounds(editor, touch))
            .collect();
        self.frame.relocate(editor, inst);
        for (touch, is_safe) in touches(&editor.b, inst).into_iter().zip(are_safe) {
            if !is_safe {
                self.check(editor, touch);
            }
        }
        match *editor.b.op(inst) {
            Op::Intrinsic {
                kind: Intrinsic::Alloca(align),
                args,
            } => {
                let size = editor.b.list(args)[0];
                return self.frame.allocate(editor, inst, size, align);
            }
            Op::Intrinsic {
                kind: Intrinsic::StackRestore,
                ..
            } => {
                self.checked.clear();
                return self.frame.restore(editor, inst);
            }
            Op::Call { .. } => self.checked.clear(),
            Op::Return(_) => self.frame.leave(editor),
            _ => {}
        }
        if self.frame.has_exit_code() {
            editor.keep_before_exit_code(inst);
        } else {
            editor.keep(inst);
        }
    }

    fn check(&mut self, editor: &mut Editor<'_>, touch: Touch) {
        // A copy or fill of unknown size is a call of the C library, which libasan replaces.
        let Extent::Fixed(size @ 1..) = touch.size else {
            return;
        };
        if self.was_checked(touch.base, touch.offset, size) {
            return;
        }
        let verb = if touch.writes { "store" } else { "load" };
        let ending = if self.recovers() { "_noabort" } else { "" };
        let address = editor.b.offset(touch.base, touch.offset.into());
        let is_aligned = size.is_power_of_two() && touch.align.bytes() >= size.min(GRANULE);
        if size > 2 * SMALLEST_REDZONE || !self.has_inline_checks {
            let size = editor.b.size(size.into());
            editor.notify(&format!("__asan_{verb}N{ending}"), &[address, size]);
        } else if is_aligned && size <= SMALLEST_REDZONE {
            let report = format!("__asan_report_{verb}{size}{ending}");
            self.test(editor, address, size, &report, &[address]);
        } else {
            let report = format!("__asan_report_{verb}_n{ending}");
            let args = [address, editor.b.size(size.into())];
            self.test(editor, address, 1, &report, &args);
            let last = editor.b.offset(address, i64::from(size) - 1);
            self.test(editor, last, 1, &report, &args);
        }
    }

    fn recovers(&self) -> bool {
        self.wanted.recovering.contains(Probes::ADDRESS)
    }

    /// Says whether an earlier check covers this access, and if not remembers it.
    fn was_checked(&mut self, base: Value, offset: i32, size: u32) -> bool {
        let covers =
            |known: &(Value, i32, u32)| (known.0, known.1) == (base, offset) && known.2 >= size;
        if self.checked.iter().any(covers) {
            return true;
        }
        if self.checked.len() == REMEMBERED_CHECKS {
            self.checked.remove(0);
        }
        self.checked.push((base, offset, size));
        false
    }

    /// Calls `report` unless the shadow allows an aligned access of `size` bytes.
    fn test(
        &self,
        editor: &mut Editor<'_>,
        address: Value,
        size: u32,
        report: &str,
        args: &[Value],
    ) {
        let (shadow, offset) = shadow_of(editor, address);
        let ty = if size > GRANULE { Type::I16 } else { Type::I8 };
        let allowed = editor
            .b
            .load(ty, shadow, offset, Access::aligned(Align::BYTE));
        let is_limited = editor.b.compare_imm(IntCond::Ne, allowed, 0);
        let good = editor.new_block();
        editor.enter_rarely_if(is_limited, good);
        if size < GRANULE {
            // Reading the shadow again keeps it out of a register on the common path.
            let (shadow, offset) = shadow_of(editor, address);
            let allowed = editor
                .b
                .load(ty, shadow, offset, Access::aligned(Align::BYTE));
            let word = editor.b.index_type();
            let bits = editor.b.bitcast(address, word);
            let low = editor.b.cast(CastOp::Trunc, bits, Type::I8);
            let first = editor
                .b
                .binary_imm(BinaryOp::And, low, i64::from(GRANULE) - 1);
            let last = editor
                .b
                .binary_imm(BinaryOp::Add, first, i64::from(size) - 1);
            let is_outside = editor.b.compare(IntCond::SGe, last, allowed);
            editor.enter_rarely_if(is_outside, good);
        }
        editor.notify(report, args);
        if self.recovers() {
            editor.b.jump(good, &[]);
        } else {
            editor.b.push(Op::Unreachable, Type::Void);
        }
        editor.b.start_block(good);
    }
}

/// Whether an access names its object, and stays in it.
fn is_in_bounds(editor: &Editor<'_>, touch: &Touch) -> bool {
    let (global, offset) = match *editor.b.op(touch.base) {
        Op::Global { global, offset } => (global, offset),
        Op::ThreadLocal(global) => (global, 0),
        _ => return touch.slot(&editor.b).is_some(),
    };
    let GlobalKind::Variable(variable) = &editor.module.globals[global].kind else {
        return false;
    };
    let size = variable
        .data
        .as_ref()
        .map(|data| data.size)
        .or(variable.declared_size);
    size.is_some_and(|size| touch.lies_within(offset, size))
}
