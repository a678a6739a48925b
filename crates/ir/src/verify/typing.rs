//! The types that each instruction takes and gives. Its operands are known to exist.

use super::require;
use crate::{
    Access, AsmRole, AtomicOp, BinaryOp, CallFlags, Case, CastOp, Function, InlineAsm, Intrinsic,
    Op, Ordering, Passing, SigRef, Type, UnaryOp, Value,
};
use planum_target::LongDouble;

pub(super) const MAX_AGGREGATE_BYTES: u32 = 1 << 16;

type Checked = Result<(), String>;

#[inline]
pub(super) fn check_type(func: &Function, ty: Type) -> Checked {
    match ty {
        Type::Aggregate(id) => require!(
            id.index() < func.aggregates().len(),
            "it names an unknown aggregate"
        ),
        Type::F80 => require!(
            func.target.long_double() == LongDouble::X87,
            "this target has no f80"
        ),
        Type::F128 => require!(func.target.has_float128(), "this target has no f128"),
        _ => {}
    }
    Ok(())
}

pub(super) fn check_constant(func: &Function, value: Value) -> Checked {
    let ty = func.ty(value);
    check_type(func, ty)?;
    match *func.op(value) {
        Op::Undef => {}
        Op::Const(bits) => {
            require!(ty.is_scalar(), "only scalars are constants");
            require!(
                bits.get().leading_zeros() >= 128 - func.bits_of(ty),
                "a constant is wider than its type"
            );
        }
        Op::Slot { slot, .. } => require!(
            func.slots.is_valid(slot) && ty == Type::Ptr,
            "it names an unknown slot"
        ),
        _ => require!(ty == Type::Ptr, "an address must be a pointer"),
    }
    Ok(())
}

pub(super) fn check_signature(
    func: &Function,
    sig: SigRef,
    args: &[Value],
    result: Type,
) -> Checked {
    let Some(signature) = func.signatures.get(sig) else {
        return Err("it names an unknown signature".into());
    };
    require!(
        signature
            .fixed
            .is_none_or(|fixed| fixed as usize <= args.len()),
        "a fixed argument is missing"
    );
    require!(
        result != Type::I1 && args.iter().all(|&arg| func.ty(arg) != Type::I1),
        "an i1 never crosses a call"
    );
    for (index, passing) in signature
        .passing
        .iter()
        .enumerate()
        .filter(|(_, passing)| **passing != Passing::Direct)
    {
        require!(
            args.get(index)
                .is_some_and(|&arg| func.ty(arg) == Type::Ptr),
            "argument {index} must be a pointer"
        );
        match *passing {
            Passing::ByValue { size, .. } => {
                require!(i32::try_from(size).is_ok(), "argument {index} is too large")
            }
            Passing::Chain => {}
            Passing::Clause => require!(
                signature.passing.len() == args.len()
                    && signature
                        .passing
                        .get(index + 1)
                        .is_none_or(|next| next == passing),
                "clauses come after all other arguments"
            ),
            _ => require!(
                index == 0 && result == Type::Void,
                "a hidden result comes first, and is the only result"
            ),
        }
    }
    Ok(())
}

/// Whether the typing rules of `op` ask nothing of its place or its function. If so, they hold for
/// all instructions that differ only in their offsets, their edges and which values of the same
/// types they use, or else for none.
pub fn is_settled_by_types(op: &Op) -> bool {
    use Op::*;
    match op {
        Unary { .. }
        | Binary { .. }
        | IntCompare { .. }
        | FloatCompare { .. }
        | Cast { .. }
        | Select { .. } => true,
        Index { .. }
        | Load { .. }
        | Store { .. }
        | Copy { .. }
        | Fill { .. }
        | Jump(_)
        | Branch { .. } => true,
        Call { flags, .. } => !flags.contains(CallFlags::TAIL),
        _ => false,
    }
}

pub(super) fn check_inst(func: &Function, inst: Value) -> Checked {
    let op = *func.op(inst);
    let mut routines = 0;
    func.for_each_use(inst, |value| {
        routines += u32::from(matches!(func.op(value), Op::Routine(_)))
    });
    let calls_routine =
        matches!(op, Op::Call { callee, .. } if matches!(func.op(callee), Op::Routine(_)));
    require!(
        routines == u32::from(calls_routine),
        "only a callee may be a routine"
    );
    require!(
        has_right_types(func, op, func.ty(inst)),
        "the types do not fit `{}`",
        op.name()
    );
    match op {
        Op::Load { access, .. } => check_access(func, access, func.ty(inst)),
        Op::Store { access, value, .. } => check_access(func, access, func.ty(value)),
        Op::Call {
            args, sig, flags, ..
        } => {
            let is_narrow = |&arg: &Value| matches!(func.ty(arg), Type::I8 | Type::I16);
            require!(
                !func.list(args).iter().any(is_narrow),
                "an argument must be extended to i32"
            );
            require!(
                !flags.contains(CallFlags::TAIL) || returns_next(func, inst),
                "a return must follow a tail call"
            );
            check_signature(func, sig, func.list(args), func.ty(inst))
        }
        Op::Asm { asm, args } => match func.asms.get(asm) {
            Some(asm) => check_asm(func, asm, func.list(args), func.ty(inst)),
            None => Err("it names unknown assembly".into()),
        },
        Op::Switch {
            value,
            cases,
            edges,
        } => match func.cases.get(cases) {
            Some(cases) => check_cases(cases, func.bits_of(func.ty(value)), edges.len()),
            None => Err("it names unknown cases".into()),
        },
        _ => Ok(()),
    }
}

fn returns_next(func: &Function, call: Value) -> bool {
    func.next(call).is_some_and(
        |next| matches!(*func.op(next), Op::Return(value) if value.is_none_or(|v| v == call)),
    )
}

fn has_right_types(func: &Function, op: Op, result: Type) -> bool {
    let ty = |value| func.ty(value);
    let is_pointer = |value| ty(value) == Type::Ptr;
    let is_size = |value| ty(value) == func.index_type();
    let is_void = result == Type::Void;
    let compares = |lhs, rhs| match ty(lhs) {
        Type::Vector(vector) => ty(rhs) == ty(lhs) && result == Type::Vector(vector.mask()),
        scalar => ty(rhs) == scalar && result == Type::I1,
    };
    match op {
        Op::Undef
        | Op::Const(_)
        | Op::Global { .. }
        | Op::Routine(_)
        | Op::Slot { .. }
        | Op::Param => false,
        Op::Unary { op, arg } => ty(arg) == result && unary_takes(op, result.lane()),
        Op::Binary { op, lhs, rhs, .. } => {
            ty(lhs) == result && ty(rhs) == result && binary_takes(op, result.lane())
        }
        Op::IntCompare { cond, lhs, rhs } => {
            let lane = ty(lhs).lane();
            compares(lhs, rhs)
                && (is_number(lane) || lane == Type::Ptr || lane == Type::I1 && cond.is_equality())
        }
        Op::FloatCompare { lhs, rhs, .. } => compares(lhs, rhs) && ty(lhs).lane().is_float(),
        Op::Cast { op, arg } => cast_takes(func, op, ty(arg), result),
        Op::Select {
            cond,
            then,
            otherwise,
        } => ty(cond) == Type::I1 && ty(then) == result && ty(otherwise) == result,
        Op::Index {
            base,
            index,
            stride,
        } => {
            is_pointer(base)
                && is_size(index)
                && result == Type::Ptr
                && i32::try_from(stride).is_ok()
        }
        Op::Move(value) => ty(value) == result,
        Op::Restrict(value) => is_pointer(value) && result == Type::Ptr,
        Op::ThreadLocal(_) => result == Type::Ptr,
        Op::Build(parts) => {
            let parts = func.list(parts);
            let fits = |(index, &part)| part_type(func, result, index) == Some(ty(part));
            !result.is_scalar()
                && !is_void
                && (0..).zip(parts).all(fits)
                && part_type(func, result, parts.len() as u32).is_none()
        }
        Op::Splat(value) => matches!(result, Type::Vector(_)) && ty(value) == result.lane(),
        Op::Extract { from, index } => part_type(func, ty(from), index) == Some(result),
        Op::Load { addr, .. } => is_pointer(addr) && !is_void,
        Op::Store { addr, .. } => is_pointer(addr) && is_void,
        Op::Copy { to, from, size, .. } => {
            is_pointer(to) && is_pointer(from) && is_size(size) && is_void
        }
        Op::Fill { to, byte, size, .. } => {
            is_pointer(to) && ty(byte) == Type::I8 && is_size(size) && is_void
        }
        Op::Atomic {
            op,
            addr,
            value,
            ordering,
        } => {
            let takes =
                is_atomic_type(func, result) && (result != Type::Ptr || op == AtomicOp::Swap);
            is_pointer(addr) && ty(value) == result && takes && ordering != Ordering::NotAtomic
        }
        Op::CompareSwap {
            addr,
            expected,
            new,
            ordering,
        } => {
            let agree = ty(expected) == result && ty(new) == result;
            is_pointer(addr)
                && agree
                && is_atomic_type(func, result)
                && ordering != Ordering::NotAtomic
        }
        Op::Fence(ordering) => is_void && ordering != Ordering::NotAtomic,
        Op::Call { callee, .. } => is_pointer(callee),
        Op::Asm { .. } => result != Type::I1,
        Op::Intrinsic { kind, args } => intrinsic_takes(func, kind, func.list(args), result),
        Op::Jump(_) | Op::Unreachable => is_void,
        Op::Branch { cond, edges, .. } => ty(cond) == Type::I1 && edges.len() == 2 && is_void,
        Op::Switch { value, edges, .. } => {
            is_number(ty(value)) && ty(value) != Type::I128 && !edges.is_empty() && is_void
        }
        Op::IndirectJump { addr, .. } => is_pointer(addr) && is_void,
        Op::Return(value) => value.map_or(Type::Void, ty) == func.result && is_void,
    }
}

/// An integer that is wider than one bit.
fn is_number(ty: Type) -> bool {
    ty.is_int() && ty != Type::I1
}

fn is_atomic_type(func: &Function, ty: Type) -> bool {
    (is_number(ty) || ty == Type::Ptr) && func.size_of(ty) <= func.target.max_atomic_bytes()
}

fn part_type(func: &Function, whole: Type, index: u32) -> Option<Type> {
    match whole {
        Type::Vector(vector) => (index < vector.lanes()).then(|| whole.lane()),
        Type::Aggregate(id) => func
            .aggregate(id)
            .fields
            .get(index as usize)
            .map(|field| field.ty),
        _ => None,
    }
}

fn unary_takes(op: UnaryOp, lane: Type) -> bool {
    match op {
        UnaryOp::FNeg | UnaryOp::FAbs => lane.is_float(),
        UnaryOp::FSqrt => matches!(lane, Type::F32 | Type::F64),
        UnaryOp::Clz | UnaryOp::Ctz | UnaryOp::Popcount | UnaryOp::ByteSwap => is_number(lane),
    }
}

fn binary_takes(op: BinaryOp, lane: Type) -> bool {
    match op {
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => lane.is_int(),
        _ if op.is_float() => lane.is_float(),
        _ => is_number(lane),
    }
}

fn cast_takes(func: &Function, op: CastOp, from: Type, to: Type) -> bool {
    let lanes = |ty| {
        if let Type::Vector(vector) = ty {
            vector.lanes()
        } else {
            0
        }
    };
    let same_shape = lanes(from) == lanes(to);
    let has_bytes = |ty| !matches!(ty, Type::Void | Type::I1 | Type::Aggregate(_));
    let source = from.lane();
    let result = to.lane();
    match op {
        CastOp::Trunc => same_shape && source.is_int() && result.is_int() && source > result,
        CastOp::ZExt | CastOp::SExt => {
            same_shape && source.is_int() && result.is_int() && source < result
        }
        CastOp::FloatConvert => {
            same_shape && source.is_float() && result.is_float() && source != result
        }
        CastOp::SIntToFloat | CastOp::UIntToFloat => {
            same_shape && is_number(source) && result.is_float()
        }
        CastOp::FloatToSInt | CastOp::FloatToUInt => {
            same_shape && source.is_float() && is_number(result)
        }
        CastOp::Bitcast => {
            has_bytes(from) && has_bytes(to) && func.size_of(from) == func.size_of(to)
        }
    }
}

fn intrinsic_takes(func: &Function, kind: Intrinsic, args: &[Value], result: Type) -> bool {
    let size = func.index_type();
    let takes = |types: &[Type]| {
        args.iter()
            .map(|&arg| func.ty(arg))
            .eq(types.iter().copied())
    };
    match kind {
        Intrinsic::VaStart => {
            takes(&[Type::Ptr]) && result == Type::Void && func.signatures[func.sig].fixed.is_some()
        }
        Intrinsic::StackRestore | Intrinsic::Prefetch => {
            takes(&[Type::Ptr]) && result == Type::Void
        }
        Intrinsic::VaArg => takes(&[Type::Ptr]) && !matches!(result, Type::Void | Type::I1),
        Intrinsic::VaArgByValue(_) => {
            takes(&[Type::Ptr, size])
                && func.as_bits(args[1]).is_some_and(|bytes| bytes < 1 << 31)
                && result == Type::Ptr
        }
        Intrinsic::VaPack | Intrinsic::VaPackLength => takes(&[]) && result == Type::I32,
        Intrinsic::Alloca(_) => takes(&[size]) && result == Type::Ptr,
        Intrinsic::StackSave | Intrinsic::FrameAddress | Intrinsic::ReturnAddress => {
            takes(&[]) && result == Type::Ptr
        }
        Intrinsic::Vector(op) => {
            matches!(result, Type::Vector(result) if super::vector::takes(op, func, args, result))
        }
        // Its back end refuses one that does not fit its row.
        Intrinsic::Machine(_) => !matches!(result, Type::Aggregate(_)),
        Intrinsic::Unwound => takes(&[]) && result == Type::I1,
        Intrinsic::TakeException => takes(&[]) && result == Type::Ptr,
        Intrinsic::ExceptionSelector => takes(&[]) && result == Type::I32,
        Intrinsic::SelectorOf => takes(&[Type::Ptr]) && result == Type::I32,
        Intrinsic::Trampoline => takes(&[Type::Ptr; 3]) && result == Type::Void,
        Intrinsic::Trap => takes(&[]) && result == Type::Void,
        Intrinsic::IsConstant => args.len() == 1 && result == Type::I1,
        Intrinsic::ObjectSize(_) => takes(&[Type::Ptr]) && result == size,
        Intrinsic::MemberBound => takes(&[Type::Ptr, size]) && result == Type::Ptr,
        Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd => {
            takes(&[Type::Ptr])
                && matches!(func.op(args[0]), Op::Slot { offset: 0, .. })
                && result == Type::Void
        }
    }
}

fn check_access(func: &Function, access: Access, ty: Type) -> Checked {
    require!(ty != Type::I1, "an i1 never lives in memory");
    let is_lock_free = ty.is_scalar() && func.size_of(ty) <= func.target.max_atomic_bytes();
    require!(
        access.ordering == Ordering::NotAtomic || is_lock_free,
        "an atomic access must fit a register"
    );
    Ok(())
}

fn check_cases(cases: &[Case], bits: u32, edges: usize) -> Checked {
    let range = i64::MIN >> (64 - bits)..=i64::MAX >> (64 - bits);
    for case in cases {
        require!(
            range.contains(&case.low) && range.contains(&case.high),
            "a case does not fit the switch's type"
        );
        require!(
            case.low <= case.high && (case.edge as usize) < edges,
            "a case is malformed"
        );
    }
    require!(
        cases.windows(2).all(|pair| pair[0].high < pair[1].low),
        "the cases overlap or are out of order"
    );
    Ok(())
}

fn check_asm(func: &Function, asm: &InlineAsm, args: &[Value], result: Type) -> Checked {
    let is_output = |role: AsmRole| matches!(role, AsmRole::Output { .. });
    let inputs = || {
        asm.operands
            .iter()
            .map(|operand| operand.role)
            .filter(|&role| !is_output(role))
    };
    require!(
        inputs().count() == args.len(),
        "assembly needs one argument for each input"
    );
    for (role, &arg) in inputs().zip(args) {
        let fits = match role {
            AsmRole::Tied(number) => asm
                .operands
                .get(usize::from(number))
                .is_some_and(|to| is_output(to.role)),
            AsmRole::Memory { .. } => func.ty(arg) == Type::Ptr,
            AsmRole::Input | AsmRole::Output { .. } => true,
        };
        require!(
            fits && func.ty(arg) != Type::I1,
            "an operand of assembly does not fit its role"
        );
    }
    let fits = match asm.operands.len() - args.len() {
        0 => result == Type::Void,
        1 => result != Type::Void,
        outputs => {
            matches!(result, Type::Aggregate(id) if func.aggregate(id).fields.len() == outputs)
        }
    };
    require!(fits, "the result of assembly does not match its outputs");
    Ok(())
}
