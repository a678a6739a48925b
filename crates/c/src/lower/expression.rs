//! The values of expressions.
//!
//! Every expression has one IR value: a record's is its address, a complex number's is an
//! aggregate, and a void expression's is never used.

use planum_ir::{
    self as ir, BinaryOp, CallFlags, CastOp, Likely, Op, SigRef, UnaryOp, Value, Wrap,
};

use super::abi::PreparedCall;
use super::access::Place;
use super::function::FunctionLowering;
use super::sanitize::Use;
use crate::code_options::SignedOverflow;
use crate::ids::LocalId;
use crate::tree::{Expr, ExprId, ExprKind, Gives, LocalFlags, Operator};
use crate::types::{Class, Quals, Type};

/// How deep a target is searched for something that a call could change.
const MAX_TARGET_DEPTH: u32 = 8;

impl FunctionLowering<'_, '_, '_> {
    /// The type of an expression's value.
    #[inline]
    pub fn value_type(&mut self, ty: Type) -> ir::Type {
        if self.types.class(ty) == Class::Complex {
            self.complex_type(ty)
        } else {
            self.types[ty].ir
        }
    }

    /// Stands for a value that no code that runs can use.
    pub fn nothing(&mut self, ty: Type) -> Value {
        let ty = if self.types.class(ty) == Class::Void {
            ir::Type::I32
        } else {
            self.value_type(ty)
        };
        self.b.undef(ty)
    }

    #[inline(always)]
    pub fn value(&mut self, expr: ExprId) -> Value {
        if self.has_checks {
            self.checked_value(expr)
        } else {
            self.plain_value(expr)
        }
    }

    pub fn plain_value(&mut self, expr: ExprId) -> Value {
        let Expr {
            ref kind, ty, loc, ..
        } = self.tree[expr];
        match *kind {
            ExprKind::Int(bits) | ExprKind::Float(bits) => {
                self.b.constant(self.types[ty].ir, bits.get())
            }
            ExprKind::Local(local) => self.load_local(local, expr),
            _ if self.unit.stack_limit.is_reached() => {
                self.too_deep(expr);
                self.nothing(ty)
            }
            ExprKind::Part { of, imaginary } if !self.tree.is_place(of) => {
                let whole = self.value(of);
                self.parts(whole)[usize::from(imaginary)]
            }
            ExprKind::Global(_)
            | ExprKind::String(_)
            | ExprKind::Deref(_)
            | ExprKind::Member(..)
            | ExprKind::Part { .. }
            | ExprKind::Literal(..) => {
                let place = self.used_place(expr, Use::Load);
                // Only the optimizer's remarks and the sanitizers need the place of each load.
                if self.is_optimizing || !self.body.options.probes.is_empty() {
                    self.at(loc);
                }
                self.load(&place)
            }
            ExprKind::Address(place) if self.bounds_members => self.bounded_address(place),
            ExprKind::Address(place) => {
                let place = self.place(place);
                self.address(&place)
            }
            ExprKind::Convert(operand) => self.conversion(operand, ty),
            ExprKind::Binary(..) if self.is_half(ty) => {
                let wide = self.wide_value(expr);
                self.round_to_half(wide, Type::FLOAT)
            }
            ExprKind::Binary(op, left, right) => {
                let a = self.value(left);
                let b = self.value(right);
                if self.types.class(ty) == Class::Complex {
                    self.complex_arithmetic(op, a, b, ty)
                } else {
                    self.arithmetic(op, a, b, ty)
                }
            }
            ExprKind::Offset {
                pointer,
                index,
                stride,
            } => {
                let base = self.value(pointer);
                if let Some(index) = self.tree.int_value(index) {
                    return self
                        .b
                        .offset(base, (index as i64).wrapping_mul(stride.into()));
                }
                let index = self.value(index);
                self.b.index(base, index, stride)
            }
            ExprKind::Call(..) => {
                let result = self.call(expr, None);
                self.call_value(result, ty)
            }
            ExprKind::Current => self.current.expect("it lies in an update"),
            ExprKind::Operand => self.operand.expect("it lies in an update"),
            _ => self.rarer_value(expr),
        }
    }

    fn rarer_value(&mut self, expr: ExprId) -> Value {
        let Expr { kind, ty, loc, .. } = self.tree[expr];
        match kind {
            ExprKind::Negate(operand) => {
                let value = self.value(operand);
                self.negate(value, ty)
            }
            ExprKind::Complement(operand) => {
                let value = self.value(operand);
                self.complement(value, ty)
            }
            ExprKind::Compare(relation, left, right) if self.types.class(ty) == Class::Vector => {
                self.compare(relation, left, right)
            }
            ExprKind::Compare(..) | ExprKind::Not(_) | ExprKind::And(..) | ExprKind::Or(..) => {
                self.truth_value(expr, ir::Type::I32)
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                self.conditional(condition, then, otherwise, ty)
            }
            ExprKind::OrElse {
                tested,
                then,
                otherwise,
            } => self.or_else(tested, then, otherwise, ty),
            ExprKind::Comma(first, second) => {
                self.discard(first);
                if self.live {
                    self.value(second)
                } else {
                    self.nothing(ty)
                }
            }
            ExprKind::Assign(target, value) if self.types.class(ty).is_record() => {
                let place = self.assign_record(target, value);
                self.load(&Place {
                    ty: place.ty.unqualified(),
                    ..place
                })
            }
            ExprKind::Assign(target, value) => {
                let (place, value) = self.assign(target, value, loc);
                self.as_stored(&place, value)
            }
            ExprKind::Update {
                target,
                operand,
                new,
                gives,
            } => {
                let (place, old, new) = self.update(target, operand, new, loc);
                if gives == Gives::Old {
                    old
                } else {
                    self.as_stored(&place, new)
                }
            }
            ExprKind::Complex(real, imaginary) => {
                let real = self.value(real);
                let imaginary = self.value(imaginary);
                self.make_complex(ty, real, imaginary)
            }
            ExprKind::Builtin(primitive, args) => {
                self.primitive(primitive, args.of(&self.tree.args), ty, loc)
            }
            ExprKind::Statements(steps, value) => {
                if self.live {
                    self.steps(steps);
                }
                match value {
                    Some(value) if self.live => self.value(value),
                    _ => self.nothing(ty),
                }
            }
            _ => unreachable!("`value` handles the common kinds"),
        }
    }

    /// Evaluates an expression for its side effects alone.
    pub fn discard(&mut self, expr: ExprId) {
        let Expr { kind, ty, loc, .. } = self.tree[expr];
        match kind {
            _ if !self.live => {}
            _ if self.unit.stack_limit.is_reached() => self.too_deep(expr),
            ExprKind::Assign(target, value) if self.types.class(ty).is_record() => {
                self.assign_record(target, value);
            }
            ExprKind::Assign(target, value) => _ = self.assign(target, value, loc),
            ExprKind::Call(..) => _ = self.call(expr, None),
            ExprKind::Update {
                target,
                operand,
                new,
                ..
            } => _ = self.update(target, operand, new, loc),
            _ if ty.is(Quals::VOLATILE | Quals::ATOMIC) && self.types.is_complete(ty) => {
                _ = self.value(expr)
            }
            ExprKind::Int(_)
            | ExprKind::Float(_)
            | ExprKind::Local(_)
            | ExprKind::Global(_)
            | ExprKind::String(_) => {}
            ExprKind::Convert(operand) | ExprKind::Not(operand) | ExprKind::Deref(operand) => {
                self.discard(operand)
            }
            ExprKind::Comma(first, second) => {
                self.discard(first);
                self.discard(second);
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                self.discard_either(condition, Some(then), Some(otherwise))
            }
            ExprKind::And(condition, then) => self.discard_either(condition, Some(then), None),
            ExprKind::Or(condition, otherwise) => {
                self.discard_either(condition, None, Some(otherwise))
            }
            ExprKind::Statements(steps, value) => {
                self.steps(steps);
                if let Some(value) = value {
                    self.discard(value);
                }
            }
            ExprKind::Member(..) => _ = self.place(expr),
            _ => _ = self.value(expr),
        }
    }

    /// The value comes first, so that the address is not held across a call.
    #[inline]
    fn assign(&mut self, target: ExprId, value: ExprId, loc: planum_base::Loc) -> (Place, Value) {
        let (place, value) = match self.call_after_target(target, value) {
            Some(call) => {
                let (place, result) = self.place_then_call(target, call);
                (place, self.call_value(result, self.tree[call].ty))
            }
            None => {
                let value = self.value(value);
                (self.used_place(target, Use::Store), value)
            }
        };
        self.at(loc);
        self.store(&place, value);
        (place, value)
    }

    /// If `value` is just a call, and the call could move the target, gives that call.
    ///
    /// C leaves the order open. gcc finds the target after the call's arguments but before the call
    /// itself, and `table[count] = next()` works only so if `next` changes `count`.
    #[inline]
    fn call_after_target(&self, target: ExprId, mut value: ExprId) -> Option<ExprId> {
        if let ExprKind::Convert(inner) = self.tree[value].kind
            && self.types.class(self.tree[inner].ty) == Class::Pointer
            && self.types.class(self.tree[value].ty) == Class::Pointer
        {
            value = inner;
        }
        let is_call = matches!(self.tree[value].kind, ExprKind::Call(..));
        (is_call && !self.has_fixed_address(target, MAX_TARGET_DEPTH)).then_some(value)
    }

    fn place_then_call(&mut self, target: ExprId, call: ExprId) -> (Place, Value) {
        let mut prepared = PreparedCall::new(call);
        self.prepare_call(&mut prepared, None);
        let place = self.used_place(target, Use::Store);
        (place, self.make_call(prepared))
    }

    /// Whether no call can change which object a place is. It says no when in doubt.
    fn has_fixed_address(&self, place: ExprId, depth: u32) -> bool {
        match self.tree[self.tree.whole_object(place)].kind {
            ExprKind::Local(_) | ExprKind::Global(_) => true,
            ExprKind::Deref(pointer) => self.has_fixed_value(pointer, depth),
            _ => false,
        }
    }

    fn has_fixed_value(&self, expr: ExprId, depth: u32) -> bool {
        let Some(depth) = depth.checked_sub(1) else {
            return false;
        };
        match self.tree[expr].kind {
            ExprKind::Int(_) => true,
            ExprKind::Local(local) => !self.tree[local].flags.contains(LocalFlags::ADDRESSED),
            ExprKind::Address(place) => self.has_fixed_address(place, depth),
            ExprKind::Convert(operand) => self.has_fixed_value(operand, depth),
            ExprKind::Binary(_, left, right)
            | ExprKind::Offset {
                pointer: left,
                index: right,
                ..
            } => self.has_fixed_value(left, depth) && self.has_fixed_value(right, depth),
            _ => false,
        }
    }

    /// Gives a place that holds the value.
    fn assign_record(&mut self, target: ExprId, value: ExprId) -> Place {
        let (place, source) = match self.call_after_target(target, value) {
            Some(call) => {
                let (place, result) = self.place_then_call(target, call);
                (place, self.returned_record(result, self.tree[call].ty))
            }
            None => {
                let source = self.record_source(value);
                (self.used_place(target, Use::Store), source)
            }
        };
        self.store_record(&place, source);
        match source {
            super::abi::RecordSource::Memory(from) if place.ty.is(Quals::ATOMIC) => from,
            _ => place,
        }
    }

    pub fn set_local(&mut self, local: LocalId, value: ExprId) {
        let place = self.local_place(local);
        self.initialize_place(
            Place {
                ty: place
                    .ty
                    .unqualified()
                    .with(place.ty.quals() - Quals::ATOMIC),
                ..place
            },
            value,
        );
    }

    /// Gives the place, and its old and new values.
    #[inline]
    fn update(
        &mut self,
        target: ExprId,
        operand: ExprId,
        new: ExprId,
        loc: planum_base::Loc,
    ) -> (Place, Value, Value) {
        let operand = (!self.tree.is_number(operand)).then(|| self.value(operand));
        let place = self.used_place(target, Use::Load);
        self.at(loc);
        self.operand = operand;
        if place.ty.is(Quals::ATOMIC) {
            let (old, new) = self.update_atomic(&place, new);
            return (place, old, new);
        }
        let old = self.load(&place);
        if let ExprKind::Local(local) = self.tree[target].kind
            && self.tree[local].flags.contains(LocalFlags::WATCHED)
        {
            self.watch_read(old, local, loc);
        }
        self.current = Some(old);
        let new = self.value(new);
        self.store(&place, new);
        (place, old, new)
    }

    #[inline]
    pub fn arithmetic(&mut self, op: Operator, left: Value, right: Value, ty: Type) -> Value {
        let data = &self.types[ty];
        let signed = self.types.is_signed(ty);
        let pick = |signed_op, unsigned_op| if signed { signed_op } else { unsigned_op };
        let instruction = match (op, data.ir.lane().is_float()) {
            (Operator::Add, false) => BinaryOp::Add,
            (Operator::Sub, false) => BinaryOp::Sub,
            (Operator::Mul, false) => BinaryOp::Mul,
            (Operator::Div, false) => pick(BinaryOp::SDiv, BinaryOp::UDiv),
            (Operator::Add, true) => BinaryOp::FAdd,
            (Operator::Sub, true) => BinaryOp::FSub,
            (Operator::Mul, true) => BinaryOp::FMul,
            (Operator::Div, true) => BinaryOp::FDiv,
            (Operator::ExactDiv, _) => return self.exact_division(left, right),
            (Operator::Rem, _) => pick(BinaryOp::SRem, BinaryOp::URem),
            (Operator::And, _) => BinaryOp::And,
            (Operator::Or, _) => BinaryOp::Or,
            (Operator::Xor, _) => BinaryOp::Xor,
            (Operator::Shl, _) => BinaryOp::Shl,
            (Operator::Shr, _) => pick(BinaryOp::AShr, BinaryOp::LShr),
        };
        if instruction.is_division()
            && let Some(result) = self.quick_division(instruction, Wrap::empty(), left, right)
        {
            return result;
        }
        let can_overflow = instruction <= BinaryOp::Mul
            && signed
            && (Class::Int..=Class::Int128).contains(&data.class);
        let wrap = match self.overflow {
            SignedOverflow::Undefined if can_overflow => Wrap::NO_SIGNED,
            SignedOverflow::Aborts if can_overflow => {
                return self.checked_arithmetic(instruction, left, right);
            }
            _ => Wrap::empty(),
        };
        self.b.push(
            Op::Binary {
                op: instruction,
                wrap,
                lhs: left,
                rhs: right,
            },
            data.ir,
        )
    }

    /// `-ftrapv`. As in gcc, an overflow ends the program by `abort`.
    #[cold]
    fn checked_arithmetic(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let result = self.b.binary(op, left, right);
        let overflowed = self.b.overflowed(op, true, left, right, result);
        let failure = self.new_block();
        let next = self.new_block();
        self.branch_on(overflowed, failure, next, Likely::Otherwise);
        if self.enter(failure) {
            let abort = self.unit.runtime_function("abort");
            let abort = self.b.global_address(abort, 0);
            self.b.call(
                ir::Type::Void,
                abort,
                &[],
                SigRef::PLAIN,
                CallFlags::empty(),
            );
            self.unreachable();
        }
        self.enter(next);
        result
    }

    fn exact_division(&mut self, dividend: Value, divisor: Value) -> Value {
        match self.b.as_bits(divisor) {
            Some(size) if size.is_power_of_two() => {
                let ty = self.b.ty(dividend);
                let count = self.b.int(ty, size.ilog2().into());
                self.b
                    .binary_with(BinaryOp::AShr, Wrap::EXACT, dividend, count)
            }
            _ => self
                .quick_division(BinaryOp::SDiv, Wrap::EXACT, dividend, divisor)
                .unwrap_or_else(|| {
                    self.b
                        .binary_with(BinaryOp::SDiv, Wrap::EXACT, dividend, divisor)
                }),
        }
    }

    /// As gcc does, unoptimized code divides by a constant without the slow instruction. The
    /// optimizer gets more from a plain division, and replaces it last.
    #[inline(never)]
    fn quick_division(
        &mut self,
        op: BinaryOp,
        wrap: Wrap,
        dividend: Value,
        divisor: Value,
    ) -> Option<Value> {
        if self.is_optimizing || !matches!(self.b.ty(dividend), ir::Type::I32 | ir::Type::I64) {
            return None;
        }
        self.b.divide_by_constant(ir::Division {
            op,
            wrap,
            dividend,
            divisor,
            possible_bits: u64::MAX >> (64 - self.b.bits_of(self.b.ty(dividend))),
            wants_small_code: false,
        })
    }

    /// An integer constant, in every lane if the type is a vector.
    pub fn splat_constant(&mut self, ty: ir::Type, value: i64) -> Value {
        let lane = self.b.int(ty.lane(), value);
        if ty.is_scalar() {
            lane
        } else {
            self.b.push(Op::Splat(lane), ty)
        }
    }

    pub fn negate(&mut self, value: Value, ty: Type) -> Value {
        if self.types.class(ty) == Class::Complex {
            let [real, imaginary] = self
                .parts(value)
                .map(|part| self.negate(part, self.types.base(ty)));
            return self.make_complex(ty, real, imaginary);
        }
        if self.is_half(self.types.component(ty)) {
            return self.negate_half(value, ty);
        }
        if self.types[ty].ir.lane().is_float() {
            return self.b.unary(UnaryOp::FNeg, value);
        }
        let zero = self.splat_constant(self.types[ty].ir, 0);
        self.arithmetic(Operator::Sub, zero, value, ty)
    }

    fn complement(&mut self, value: Value, ty: Type) -> Value {
        if self.types.class(ty) == Class::Complex {
            let [real, imaginary] = self.parts(value);
            let imaginary = self.negate(imaginary, self.types.base(ty));
            return self.make_complex(ty, real, imaginary);
        }
        let ones = self.splat_constant(self.types[ty].ir, -1);
        self.b.binary(BinaryOp::Xor, value, ones)
    }

    #[inline]
    fn conversion(&mut self, operand: ExprId, to: Type) -> Value {
        let from = self.tree[operand].ty;
        let class = self.types.class(to);
        if class == Class::Void {
            self.discard(operand);
            return self.nothing(to);
        }
        let is_truth = matches!(
            self.tree[operand].kind,
            ExprKind::Compare(..) | ExprKind::Not(_)
        ) && from == Type::INT;
        if class == Class::Bool && self.types.class(from) != Class::Bool
            || is_truth && class.is_integer()
        {
            return self.truth_value(operand, self.types[to].ir);
        }
        if self.is_half(from) && !self.is_half(to) {
            let wide = self.wide_value(operand);
            return self.convert(wide, Type::FLOAT, to);
        }
        let value = self.value(operand);
        self.convert(value, from, to)
    }

    /// To any type but `_Bool` and `void`.
    pub fn convert(&mut self, value: Value, from: Type, to: Type) -> Value {
        let source = &self.types[from];
        let target = &self.types[to];
        let extension = if self.types.is_signed(from) {
            CastOp::SExt
        } else {
            CastOp::ZExt
        };
        match (source.class, target.class) {
            (a, b) if a.is_integer() && b.is_integer() => {
                self.b.resize(extension, value, target.ir)
            }
            (Class::Complex, _) | (_, Class::Complex) => self.convert_complex(value, from, to),
            (a, b) if a.is_half() && !b.is_half() && b.is_real() => {
                let wide = self.widen_half(value);
                self.convert(wide, Type::FLOAT, to)
            }
            (a, b) if b.is_half() && !a.is_half() && a.is_real() => self.round_to_half(value, from),
            _ if source.ir == target.ir => value,
            (Class::Vector, _) | (_, Class::Vector) => self.b.bitcast(value, target.ir),
            // gcc extends a pointer's sign.
            (Class::Pointer, _) => {
                let index_type = self.b.index_type();
                let bits = self.b.bitcast(value, index_type);
                self.b.resize(CastOp::SExt, bits, target.ir)
            }
            (_, Class::Pointer) => {
                let index_type = self.b.index_type();
                let bits = self.b.resize(extension, value, index_type);
                self.b.bitcast(bits, ir::Type::Ptr)
            }
            (a, _) if a.is_integer() && source.size < 4 => {
                let wide = self.b.cast(extension, value, ir::Type::I32);
                self.b.cast(CastOp::SIntToFloat, wide, target.ir)
            }
            (_, b) if b.is_integer() && target.size < 4 => {
                let wide = self.b.cast(CastOp::FloatToSInt, value, ir::Type::I32);
                self.b.cast(CastOp::Trunc, wide, target.ir)
            }
            _ => self.b.cast(self.numeric_cast(from, to), value, target.ir),
        }
    }

    /// The instruction between two real types that differ in their IR types.
    pub fn numeric_cast(&self, from: Type, to: Type) -> CastOp {
        match (
            self.types.class(from).is_float(),
            self.types.class(to).is_float(),
        ) {
            (true, true) => CastOp::FloatConvert,
            (true, false) if self.types.is_signed(to) => CastOp::FloatToSInt,
            (true, false) => CastOp::FloatToUInt,
            (false, true) if self.types.is_signed(from) => CastOp::SIntToFloat,
            (false, true) => CastOp::UIntToFloat,
            _ if self.types.size(to) < self.types.size(from) => CastOp::Trunc,
            _ if self.types.is_signed(from) => CastOp::SExt,
            _ => CastOp::ZExt,
        }
    }
}
