//! The builtins on bits and on floating-point numbers. Most are built from ordinary operations, and
//! fold as those do.

use planum_base::{Loc, Symbol};
use planum_ir::{FloatCond, UnaryOp};

use super::builtin_names::{BitQuery, FloatTest};
use super::builtin_table::BuiltinCall;
use super::{BinaryOperator, Builtin, Checker};
use crate::float::{Float, mode_letter};
use crate::report::Checked;
use crate::tree::{ExprId, ExprKind, Operator, Primitive, Relation};
use crate::types::{Class, Quals, Type};

impl Checker<'_> {
    /// A `float` does for a `_Float16` in each builtin but those that ask whether it is normal.
    fn widen_halves(&mut self, name: Symbol, args: &mut [ExprId], loc: Loc) -> Checked<()> {
        for arg in args {
            if !self.class(*arg).is_half() {
                continue;
            }
            let name = self.name(name);
            if name.ends_with("isnormal") || name.ends_with("fpclassify") {
                bail!(self, loc, "'{name}' of a '_Float16' is not supported");
            }
            *arg = self.convert(*arg, Type::FLOAT);
        }
        Ok(())
    }

    pub(super) fn numeric_builtin(
        &mut self,
        builtin: Builtin,
        name: Symbol,
        args: &mut [ExprId],
        loc: Loc,
    ) -> Checked<ExprId> {
        self.widen_halves(name, args, loc)?;
        let is_float = |arg: &ExprId| self.class(*arg).is_float();
        Ok(match builtin {
            Builtin::Bits(query, class) => {
                let value = self.argument(args, 0, Type::basic(class))?;
                self.bit_query(query, value, Type::basic(class), loc)
            }
            Builtin::Infinity(class) => self.infinity(Type::basic(class), loc),
            Builtin::Nan { class, quiet } => self.nan(Type::basic(class), quiet, args[0], loc)?,
            Builtin::FloatTest(test) if is_float(&args[0]) => self.float_test(test, args[0], loc),
            Builtin::FloatCompare(cond)
                if args.iter().any(is_float)
                    && args.iter().all(|&arg| self.class(arg).is_real()) =>
            {
                let (left, right, _) = self.in_common_type(args[0], args[1]);
                self.quiet_comparison(cond, left, right, loc)
            }
            Builtin::PowerOfInteger(class) => {
                let ty = Type::basic(class);
                let args = [
                    self.argument(args, 0, ty)?,
                    self.argument(args, 1, Type::INT)?,
                ];
                self.runtime_call(
                    &format!("__powi{}f2", mode_letter(self.types[ty].ir)),
                    &args,
                    ty,
                    loc,
                )
            }
            Builtin::Overflow { op, class, stores } => {
                self.overflow(op, class.map(Type::basic), stores, args, loc)?
            }
            _ => bail!(
                self,
                loc,
                "'{}' needs floating-point arguments",
                self.name(name)
            ),
        })
    }

    pub(super) fn complex_of_parts(
        &mut self,
        BuiltinCall { name, args, loc }: BuiltinCall<'_>,
    ) -> Checked<ExprId> {
        let class = self.class(args[0]);
        if !class.is_float() || class.is_half() || class != self.class(args[1]) {
            bail!(
                self,
                loc,
                "'{}' needs two arguments of one floating type",
                self.name(name)
            );
        }
        let ty = self.types.complex_of(Type::basic(class));
        Ok(self.node(ExprKind::Complex(args[0], args[1]), ty, loc))
    }

    fn bit_query(&mut self, query: BitQuery, value: ExprId, ty: Type, loc: Loc) -> ExprId {
        match query {
            BitQuery::LeadingZeros => self.bit_operation(UnaryOp::Clz, value, Type::INT, loc),
            BitQuery::TrailingZeros => self.bit_operation(UnaryOp::Ctz, value, Type::INT, loc),
            BitQuery::Count => self.bit_operation(UnaryOp::Popcount, value, Type::INT, loc),
            BitQuery::Swap => self.bit_operation(UnaryOp::ByteSwap, value, ty, loc),
            BitQuery::Parity => {
                let count = self.bit_operation(UnaryOp::Popcount, value, Type::INT, loc);
                self.with_constant(Operator::And, count, 1, loc)
            }
            BitQuery::FirstSet => self.with_value(value, |checker, value| {
                let zeros = checker.bit_operation(UnaryOp::Ctz, value, Type::INT, loc);
                let position = checker.with_constant(Operator::Add, zeros, 1, loc);
                let none = checker.int(0, Type::INT, loc);
                checker.selection(value, position, none, loc)
            }),
            // Each bit differs from the one below it first where the copies of the sign end.
            BitQuery::RedundantSigns => self.with_value(value, |checker, value| {
                let doubled = checker.with_constant(Operator::Shl, value, 1, loc);
                let changes = checker.arithmetic(Operator::Xor, value, doubled, ty, loc);
                let changes = checker.with_constant(Operator::Or, changes, 1, loc);
                checker.bit_operation(UnaryOp::Clz, changes, Type::INT, loc)
            }),
        }
    }

    pub(super) fn with_constant(
        &mut self,
        op: Operator,
        value: ExprId,
        constant: i128,
        loc: Loc,
    ) -> ExprId {
        let ty = self.types.plain(self.ty(value));
        let constant = self.int(constant, ty, loc);
        self.arithmetic(op, value, constant, ty, loc)
    }

    /// The operand is unsigned.
    fn bit_operation(&mut self, op: UnaryOp, value: ExprId, result: Type, loc: Loc) -> ExprId {
        let Some(bits) = self.tree.int_value(value) else {
            return self.primitive(Primitive::Unary(op), &[value], result, loc);
        };
        let width = self.types.bits(self.ty(value));
        let folded = match op {
            UnaryOp::Clz => (bits.leading_zeros() - (128 - width)).into(),
            UnaryOp::Ctz => bits.trailing_zeros().min(width).into(),
            UnaryOp::Popcount => bits.count_ones().into(),
            _ => (bits.swap_bytes() as u128 >> (128 - width)) as i128,
        };
        self.int(folded, result, loc)
    }

    fn infinity(&mut self, ty: Type, loc: Loc) -> ExprId {
        self.float(Float::infinity(self.types[ty].ir), ty, loc)
    }

    pub(super) fn nan(
        &mut self,
        ty: Type,
        quiet: bool,
        payload: ExprId,
        loc: Loc,
    ) -> Checked<ExprId> {
        let text = self
            .literal_text(payload)
            .and_then(|text| str::from_utf8(text).ok());
        let payload =
            text.and_then(
                |text| match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
                    _ if text.is_empty() => Some(None),
                    Some(digits) => u128::from_str_radix(digits, 16).ok().map(Some),
                    None => u128::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 })
                        .ok()
                        .map(Some),
                },
            );
        let Some(payload) = payload else {
            bail!(
                self,
                loc,
                "a NaN's payload must be a string literal that holds a number"
            )
        };
        Ok(self.float(
            Float::nan(
                self.types[ty].ir,
                payload,
                quiet,
                self.target.has_legacy_nan(),
            ),
            ty,
            loc,
        ))
    }

    pub(super) fn magnitude(&mut self, value: ExprId) -> ExprId {
        let ty = self.types.plain(self.ty(value));
        let loc = self.loc(value);
        match self.float_value(value) {
            Some(known) => self.float(known.with_sign(false), ty, loc),
            None => self.primitive(Primitive::Unary(UnaryOp::FAbs), &[value], ty, loc),
        }
    }

    /// An unsigned integer of the value's size, with only its sign bit.
    pub(super) fn sign_bits(&mut self, value: ExprId, loc: Loc) -> ExprId {
        let ty = self.ty(value);
        let integer = self
            .types
            .integer(self.types.size(ty), false)
            .expect("each floating type has an integer of its size");
        let bits = self.bitcast(value, integer);
        self.with_constant(
            Operator::And,
            bits,
            Float::sign_bit(self.types[ty].ir) as i128,
            loc,
        )
    }

    pub(super) fn quiet_comparison(
        &mut self,
        cond: FloatCond,
        left: ExprId,
        right: ExprId,
        loc: Loc,
    ) -> ExprId {
        let (Some(a), Some(b)) = (self.float_value(left), self.float_value(right)) else {
            return self.primitive(
                Primitive::FloatCompare(cond),
                &[left, right],
                Type::INT,
                loc,
            );
        };
        let order = a.compare(b);
        let holds = match cond {
            FloatCond::OGt => Relation::Gt.holds(order),
            FloatCond::OGe => Relation::Ge.holds(order),
            FloatCond::OLt => Relation::Lt.holds(order),
            FloatCond::OLe => Relation::Le.holds(order),
            FloatCond::ONe => order.is_some_and(std::cmp::Ordering::is_ne),
            _ => order.is_none(),
        };
        self.int(holds.into(), Type::INT, loc)
    }

    fn float_test(&mut self, test: FloatTest, value: ExprId, loc: Loc) -> ExprId {
        let ty = self.types.plain(self.ty(value));
        let infinity = self.infinity(ty, loc);
        match test {
            FloatTest::IsNan => self.quiet_comparison(FloatCond::Unordered, value, infinity, loc),
            FloatTest::IsInfinite => {
                let magnitude = self.magnitude(value);
                self.comparison(Relation::Eq, magnitude, infinity, loc)
            }
            FloatTest::IsFinite => {
                let magnitude = self.magnitude(value);
                self.quiet_comparison(FloatCond::OLt, magnitude, infinity, loc)
            }
            FloatTest::InfinitySign => self.with_value(value, |checker, value| {
                let lowest = checker.negation(infinity, loc);
                let [up, down] =
                    [infinity, lowest].map(|end| checker.comparison(Relation::Eq, value, end, loc));
                checker.arithmetic(Operator::Sub, up, down, Type::INT, loc)
            }),
            FloatTest::IsNormal => {
                let magnitude = self.magnitude(value);
                let least = self.float(Float::smallest_normal(self.types[ty].ir), ty, loc);
                self.with_value(magnitude, |checker, magnitude| {
                    let is_finite =
                        checker.quiet_comparison(FloatCond::OLt, magnitude, infinity, loc);
                    let is_large = checker.quiet_comparison(FloatCond::OGe, magnitude, least, loc);
                    checker.logical(BinaryOperator::And, is_finite, is_large, loc)
                })
            }
            FloatTest::SignBit => {
                let bits = self.sign_bits(value, loc);
                let is_set = self.convert(bits, Type::BOOL);
                self.convert(is_set, Type::INT)
            }
        }
    }

    /// `(nan, infinite, normal, subnormal, zero, value)`
    pub(super) fn classify_float(
        &mut self,
        BuiltinCall { name, args, loc }: BuiltinCall<'_>,
    ) -> Checked<ExprId> {
        if !self.class(args[5]).is_float() {
            bail!(
                self,
                loc,
                "'{}' needs a floating-point argument",
                self.name(name)
            );
        }
        for index in 0..5 {
            self.integer_of(args[index], loc)?;
            args[index] = self.argument(args, index, Type::INT)?;
        }
        Ok(self.with_value(args[5], |checker, value| {
            let tests = [FloatTest::IsNan, FloatTest::IsInfinite, FloatTest::IsNormal];
            let smallest = checker.selection(value, args[3], args[4], loc);
            tests
                .into_iter()
                .enumerate()
                .rfold(smallest, |otherwise, (index, test)| {
                    let holds = checker.float_test(test, value, loc);
                    checker.selection(holds, args[index], otherwise, loc)
                })
        }))
    }

    pub(super) fn overflow(
        &mut self,
        op: Operator,
        fixed: Option<Type>,
        stores: bool,
        args: &mut [ExprId],
        loc: Loc,
    ) -> Checked<ExprId> {
        if let Some(ty) = fixed {
            let pointer = self.types.pointer_to(ty);
            args[0] = self.argument(args, 0, ty)?;
            args[1] = self.argument(args, 1, ty)?;
            args[2] = self.argument(args, 2, pointer)?;
        }
        let result = if stores {
            self.types.base(self.ty(args[2]))
        } else {
            self.ty(args[2])
        };
        let is_valid = [self.ty(args[0]), self.ty(args[1]), result]
            .iter()
            .all(|&ty| self.types.class(ty).is_integer())
            && self.types.class(result) != Class::Bool
            && (!stores
                || self.class(args[2]) == Class::Pointer
                    && !result.is(Quals::CONST | Quals::ATOMIC))
            && !self.types.is_enum(result);
        if !is_valid {
            bail!(
                self,
                loc,
                "an overflow check needs two integers and a place for an integer result"
            );
        }
        // Up to this size, the exact result fits the 128 bits in which constants are held.
        let is_small = |ty| self.types.size(ty) <= self.types.size(Type::LONG_LONG);
        let is_foldable = !stores
            && [self.ty(args[0]), self.ty(args[1]), result]
                .into_iter()
                .all(is_small);
        if is_foldable
            && let Some(a) = self.tree.int_value(args[0])
            && let Some(b) = self.tree.int_value(args[1])
        {
            let exact = match op {
                Operator::Add => Some(a + b),
                Operator::Sub => Some(a - b),
                _ => a.checked_mul(b),
            };
            let width = self
                .bit_field(args[2])
                .map_or(self.types.bits(result), |bits| bits.width.into());
            let fits = exact.is_some_and(|exact| {
                crate::types::wrap_to_width(exact, width, self.types.is_signed(result)) == exact
            });
            let answer = self.int((!fits).into(), Type::BOOL, loc);
            return Ok(self.first_of(&[answer, args[2]]));
        }
        Ok(self.primitive(Primitive::Overflow { op, stores }, args, Type::BOOL, loc))
    }

    /// `__builtin_tgmath(functions..., arguments...)`: calls the function that suits the arguments
    /// (C11 7.25p3).
    pub(super) fn type_generic_call(&mut self, args: &mut [ExprId], loc: Loc) -> Checked<ExprId> {
        let params = |function: ExprId| match self.class(function) {
            Class::Function => self
                .types
                .prototype(self.ty(function))
                .params
                .of(&self.types.params)
                .to_vec(),
            _ => Vec::new(),
        };
        let count = params(args[0]).len();
        let (functions, operands) = args.split_at_mut(args.len().saturating_sub(count));
        let lists: Vec<Vec<Type>> = functions.iter().map(|&function| params(function)).collect();
        let generic: Vec<usize> = (0..count)
            .filter(|&i| lists.iter().any(|list| list.get(i) != lists[0].get(i)))
            .collect();
        if generic.is_empty() || lists.iter().any(|list| list.len() != count) {
            bail!(
                self,
                loc,
                "'__builtin_tgmath' needs functions that differ in their floating types"
            );
        }
        let mut real = Type::FLOAT;
        let mut is_complex = lists
            .iter()
            .all(|list| self.types.class(list[generic[0]]) == Class::Complex);
        for &index in &generic {
            let ty = self.ty(operands[index]);
            let part = self.types.promoted(self.types.component(ty));
            real = self.types.common_real(
                real,
                if self.types.class(part).is_float() {
                    part
                } else {
                    Type::DOUBLE
                },
            );
            is_complex |= self.types.class(ty) == Class::Complex;
        }
        let suits = |exactly: bool| {
            lists.iter().position(|list| {
                let param = list[generic[0]];
                let part = self.types.plain(self.types.component(list[generic[0]]));
                (self.types.class(param) == Class::Complex) == is_complex
                    && if exactly {
                        part == real
                    } else {
                        self.types.size(part) >= self.types.size(real)
                    }
            })
        };
        match suits(true).or_else(|| suits(false)) {
            Some(chosen) => self.call(functions[chosen], operands, loc),
            None => bail!(
                self,
                loc,
                "no function of this type-generic macro takes these arguments"
            ),
        }
    }
}
