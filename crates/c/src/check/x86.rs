//! The builtins that only x86-64 has.

use planum_base::Loc;
use planum_ir::{AsmOperand, AsmRole, InlineAsm};

use super::Checker;
use crate::globals::EntityFlags;
use crate::list::List;
use crate::report::Checked;
use crate::tree::{Asm, ExprId, ExprKind, Operator, Step, StepKind};
use crate::types::{Length, Type};

/// libgcc's bits for features, from the lowest. The first 32 are in `__cpu_model`, and the rest in
/// `__cpu_features2`.
const CPU_FEATURES: &str = "\
    cmov mmx popcnt sse sse2 sse3 ssse3 sse4.1 sse4.2 avx avx2 sse4a fma4 xop fma avx512f bmi \
    bmi2 aes pclmul avx512vl avx512bw avx512dq avx512cd avx512er avx512pf avx512vbmi avx512ifma \
    avx5124vnniw avx5124fmaps avx512vpopcntdq avx512vbmi2 gfni vpclmulqdq avx512vnni \
    avx512bitalg avx512bf16 avx512vp2intersect 3dnow 3dnowp adx abm cldemote clflushopt clwb \
    clzero cmpxchg16b cmpxchg8b enqcmd f16c fsgsbase fxsave hle ibt lahf_lm lm lwp lzcnt movbe \
    movdir64b movdiri mwaitx osxsave pconfig pku prefetchwt1 prfchw ptwrite rdpid rdrnd rdseed \
    rtm serialize sgx sha shstk tbm tsxldtrk vaes waitpkg wbnoinvd xsave xsavec xsaveopt xsaves \
    amx-tile amx-int8 amx-bf16 uintr hreset kl aeskle widekl avxvnni avx512fp16 x86-64 x86-64-v2 \
    x86-64-v3 x86-64-v4";

impl Checker<'_> {
    pub(super) fn cpu_supports(&mut self, feature: ExprId, loc: Loc) -> Checked<ExprId> {
        let name = self.literal_text(feature).unwrap_or_default();
        let Some(bit) = CPU_FEATURES
            .split(' ')
            .position(|known| known.as_bytes() == name)
        else {
            bail!(
                self,
                loc,
                "'__builtin_cpu_supports' does not know the feature \"{}\"",
                name.escape_ascii()
            );
        };
        let (table, word) = if bit < 32 {
            ("__cpu_model", 3)
        } else {
            ("__cpu_features2", bit / 32 - 1)
        };
        let name = self.context.names.intern(table);
        let ty = self.types.array_of(Type::UINT, Length::Unknown);
        let table = self.globals.add(name, ty, loc, EntityFlags::empty());
        let table = self.node(ExprKind::Global(table), ty, loc);
        let index = self.int(word as i128, Type::INT, loc);
        let features = self.subscript(table, index, loc)?;
        let set = self.with_constant(Operator::And, features, 1 << (bit % 32), loc);
        let truth = self.convert(set, Type::BOOL);
        Ok(self.convert(truth, Type::INT))
    }

    /// An instruction with no operands, across which no access to memory moves.
    pub(super) fn barrier_instruction(&mut self, mnemonic: &str, loc: Loc) -> ExprId {
        let asm = InlineAsm {
            template: mnemonic.into(),
            volatile: true,
            clobbers_memory: true,
            ..InlineAsm::default()
        };
        self.asm_expression(
            Asm {
                asm,
                operands: Vec::new(),
            },
            loc,
        )
    }

    pub(super) fn time_stamp(&mut self, loc: Loc) -> ExprId {
        let output = |register: &str| AsmOperand {
            role: AsmRole::Output { early: false },
            constraint: register.into(),
        };
        let operands = vec![output("a"), output("d")];
        let asm = InlineAsm {
            template: "rdtsc".into(),
            volatile: true,
            operands,
            ..InlineAsm::default()
        };
        let [low, high] = [(); 2].map(|()| {
            let half = self.temporary(Type::ULONG_LONG, loc);
            self.node(ExprKind::Local(half), Type::ULONG_LONG, loc)
        });
        let read = self.asm_expression(
            Asm {
                asm,
                operands: vec![low, high],
            },
            loc,
        );
        let high = self.with_constant(Operator::Shl, high, 32, loc);
        let count = self.arithmetic(Operator::Or, high, low, Type::ULONG_LONG, loc);
        self.sequence(read, count)
    }

    pub(super) fn asm_expression(&mut self, asm: Asm, loc: Loc) -> ExprId {
        let step = Step {
            kind: StepKind::Asm(self.tree.add_asm(asm)),
            loc,
        };
        let steps = List::append(&mut self.tree.steps, &[step]);
        self.node(ExprKind::Statements(steps, None), Type::VOID, loc)
    }
}
