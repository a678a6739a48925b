//! What the inliner and the tail-call passes need to know of a body.

use planum_ir::*;
use planum_target::OptLevel;

#[derive(Clone, Copy, Default)]
pub struct Shape {
    /// In machine instructions, roughly.
    pub size: u32,
    pub frame_bytes: u64,
    /// One bit for each of the first parameters that decides a branch, a division or a callee.
    pub deciding_params: u32,
    /// No copy of it would mean the same.
    pub is_pinned: bool,
    /// It looks at its own frame or grows it, so only `always_inline` moves it.
    pub needs_own_frame: bool,
    pub returns_twice: bool,
    pub calls_itself: bool,
    pub has_restrict: bool,
    /// It cannot be compiled as it stands, but a copy with constant arguments may.
    pub lacks_constant: bool,
    /// Its own options turn the optimizer off.
    pub is_unoptimized: bool,
}

impl Shape {
    pub fn of(func: &Function) -> Shape {
        let frame_bytes = func.slots.values().map(|slot| u64::from(slot.size)).sum();
        let mut shape = Shape {
            frame_bytes,
            is_pinned: !func.labels.is_empty(),
            is_unoptimized: func.options.level == Some(OptLevel::O0),
            ..Shape::default()
        };
        let params = func.params(func.entry());
        for inst in func.layout.iter().flat_map(|&block| func.insts(block)) {
            let op = *func.op(inst);
            shape.size += inst_size(func, op);
            let decider = match op {
                Op::IntCompare { lhs, rhs, .. }
                | Op::Binary {
                    op: BinaryOp::And,
                    lhs,
                    rhs,
                    ..
                } => func.as_bits(rhs).map(|_| lhs),
                Op::Binary { op, rhs, .. } => op.is_division().then_some(rhs),
                Op::Switch { value, .. }
                | Op::Call { callee: value, .. }
                | Op::Copy { size: value, .. } => Some(value),
                _ => None,
            };
            if let Some(value) = decider.filter(|&value| *func.op(value) == Op::Param) {
                shape.deciding_params |= params
                    .iter()
                    .take(u32::BITS as usize)
                    .position(|&param| param == value)
                    .map_or(0, |index| 1 << index);
            }
            match op {
                Op::Call { callee, flags, .. } => {
                    shape.returns_twice |= flags.contains(CallFlags::RETURNS_TWICE);
                    shape.calls_itself |=
                        matches!(*func.op(callee), Op::Global { global, .. } if global == func.id);
                }
                Op::Restrict(_) => shape.has_restrict = true,
                Op::Asm { .. } => shape.lacks_constant |= lacks_constant(func, inst),
                Op::IndirectJump { .. }
                | Op::Intrinsic {
                    kind: Intrinsic::VaStart,
                    ..
                } => shape.is_pinned = true,
                Op::Intrinsic {
                    kind: Intrinsic::Alloca(_) | Intrinsic::FrameAddress | Intrinsic::ReturnAddress,
                    ..
                } => {
                    shape.needs_own_frame = true;
                }
                _ => {}
            }
        }
        shape.is_pinned |= shape.returns_twice;
        shape
    }
}

/// Whether it is assembly with a variable for an operand that must be a constant.
pub fn lacks_constant(func: &Function, inst: Value) -> bool {
    // On every machine the letters from `I` to `P` are ranges of constants.
    let is_constant_letter = |letter: char| matches!(letter, 'i' | 'n' | 's' | 'e' | 'I'..='P');
    let Op::Asm { asm, args } = *func.op(inst) else {
        return false;
    };
    let operands = func.asms[asm].operands.iter();
    let with_args = operands.filter(|operand| !matches!(operand.role, AsmRole::Output { .. }));
    with_args.zip(func.list(args)).any(|(operand, &arg)| {
        operand.constraint.chars().all(is_constant_letter) && !func.op(arg).is_constant()
    })
}

/// In machine instructions, roughly.
pub fn inst_size(func: &Function, op: Op) -> u32 {
    match op {
        Op::Cast {
            op: CastOp::Trunc | CastOp::Bitcast | CastOp::ZExt,
            ..
        }
        | Op::Build(_)
        | Op::Extract { .. } => 0,
        Op::Restrict(_) | Op::Jump(_) | Op::Return(_) | Op::Unreachable => 0,
        Op::Intrinsic {
            kind: Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd | Intrinsic::MemberBound,
            ..
        } => 0,
        Op::Call { args, .. } => 3 + func.list(args).len() as u32,
        Op::Copy { .. } | Op::Fill { .. } => 5,
        Op::Switch { edges, .. } => 3 + edges.len() as u32,
        _ => 1,
    }
}
