//! Turns the call of an intrinsic into IR.

use planum_ir::{
    Access, Align, BinaryOp, Builder, CType, CastOp, FloatCond, Function, IntCond, Intrinsic as Ir,
    Lane, Op, SlotData, Type, Value, VectorOp,
};
use planum_target::Extensions;
use planum_x86_isa::table::*;
use planum_x86_isa::{Class, Length, Operand, Place, Rounding, Row, Scheme, Traits};
use smallvec::SmallVec;

use super::Intrinsic;
use super::formula::{Action, Call, Step, Term};
use super::lanes::{filled, short_vector};
use crate::own::RowOp;

type Values = SmallVec<[Value; 6]>;
type Built<T> = Result<T, String>;

struct Maker<'a, 'f> {
    builder: &'a mut Builder<&'f mut Function>,
    sets: Extensions,
    args: Values,
    /// As `_MM_FROUND_*` spell it.
    rounding: u8,
}

const CURRENT_DIRECTION: u8 = 4;
const NO_EXCEPTIONS: u8 = 8;

pub fn intrinsic(
    intrinsic: &Intrinsic,
    builder: &mut Builder<&mut Function>,
    args: &[Value],
) -> Built<Value> {
    let mut maker = Maker {
        sets: builder.options.extensions.unwrap_or_default(),
        builder,
        args: Values::new(),
        rounding: CURRENT_DIRECTION,
    };
    if let (true, Some(&last)) = (intrinsic.rounds, args.last()) {
        maker.rounding = match maker.builder.as_bits(last) {
            Some(bits @ (4 | 8..=12)) => bits as u8,
            _ => return Err("needs a valid constant for its rounding".into()),
        };
    }
    let checked = intrinsic.requirement.as_ref().unwrap_or(&intrinsic.formula);
    if let Action::Rows(rows) = &checked.action {
        maker.choose(checked, rows)?;
    }
    maker.require(match intrinsic.length {
        Length::X => Extensions::empty(),
        Length::Y => Extensions::AVX,
        Length::Z => Extensions::AVX512F,
    })?;
    for &arg in args {
        let arg = maker.out_of_short_vector(arg);
        maker.args.push(arg);
    }
    let is_short = intrinsic.result == CType::Vector(short_vector());
    let result = intrinsic.result.ir();
    let value = maker.call(&intrinsic.formula, (!is_short).then_some(result))?;
    Ok(match result {
        Type::Void => value,
        _ if is_short => maker.as_short_vector(value),
        Type::Vector(_) => maker.retype(value, result),
        _ => maker.number(value, result),
    })
}

fn vector(lane: Lane, length: Length) -> Type {
    Type::Vector(filled(lane, length))
}

impl Maker<'_, '_> {
    fn require(&self, needed: Extensions) -> Built<()> {
        let missing = needed - self.sets;
        let is_implied = |set: Extensions| (missing - set).with_bases().contains(set);
        let named: Extensions = missing.iter().filter(|&set| !is_implied(set)).collect();
        if named.is_empty() {
            return Ok(());
        }
        let names: Vec<&str> = named.names().collect();
        Err(format!(
            "needs -m{}, or the attribute target(\"{}\") on this function",
            names.join(" -m"),
            names.join(",")
        ))
    }

    fn retype(&mut self, value: Value, ty: Type) -> Value {
        match self.builder.ty(value) == ty {
            true => value,
            false => self.builder.bitcast(value, ty),
        }
    }

    /// The bits of a number as another type. Constants stay constants, as immediates need.
    fn number(&mut self, value: Value, ty: Type) -> Value {
        match self.builder.as_bits(value) {
            _ if self.builder.ty(value) == ty => value,
            Some(bits) => {
                let unused = 128 - self.builder.bits_of(ty);
                self.builder.constant(ty, bits << unused >> unused)
            }
            None => self.builder.resize(CastOp::ZExt, value, ty),
        }
    }

    fn out_of_short_vector(&mut self, value: Value) -> Value {
        if self.builder.ty(value) != Type::Vector(short_vector()) {
            return value;
        }
        let bits = self.builder.bitcast(value, Type::I64);
        let ty = vector(Lane::I64, Length::X);
        self.builder
            .intrinsic(ty, Ir::Vector(VectorOp::FromScalar), &[bits])
    }

    fn as_short_vector(&mut self, mut value: Value) -> Value {
        if self.builder.ty(value) != Type::I64 {
            let whole = self.retype(value, vector(Lane::I64, Length::X));
            value = self.builder.extract(whole, 0);
        }
        self.builder.bitcast(value, Type::Vector(short_vector()))
    }

    fn term(&mut self, term: &Term) -> Built<Value> {
        match term {
            Term::Parameter(index) => Ok(self.args[*index]),
            Term::Number(number) => Ok(self.builder.constant(Type::I64, (*number).into())),
            Term::Call(call) => self.call(call, None),
        }
    }

    /// `result` is the type of the whole intrinsic, if this call gives that.
    fn call(&mut self, call: &Call, result: Option<Type>) -> Built<Value> {
        let mut args = Values::new();
        for term in &call.args {
            args.push(self.term(term)?);
        }
        match call.reduces {
            true => self.reduce(call, args[0]),
            false => self.apply(call, &args, result),
        }
    }

    fn apply(&mut self, call: &Call, args: &[Value], result: Option<Type>) -> Built<Value> {
        match &call.action {
            Action::Rows(rows) => self.row(call, rows, args, result),
            Action::Step(step) => Ok(self.step(*step, call, args)),
        }
    }

    /// Combines halves in the order that gcc does, which a sum of floats depends on.
    fn reduce(&mut self, call: &Call, mut value: Value) -> Built<Value> {
        const SWAP_HALVES: i64 = 0x4e;
        const SWAP_NEIGHBOURS: i64 = 0xb1;
        let ty = vector(call.lane, Length::Z);
        let stages: [(&'static Row, i64); 4] = [
            (&VSHUFI64X2, SWAP_HALVES),
            (&VSHUFI64X2, SWAP_NEIGHBOURS),
            (&PSHUFD, SWAP_HALVES),
            (&PSHUFD, SWAP_NEIGHBOURS),
        ];
        let count = filled(call.lane, Length::Z).lanes().ilog2() as usize;
        for &(row, order) in &stages[..count] {
            let order = self.builder.int(Type::I32, order);
            let shuffle = RowOp::new(row, Length::Z);
            let operands = match *row == PSHUFD {
                true => [value, shuffle.emit(self.builder, ty, &[value, order])],
                false => [
                    shuffle.emit(self.builder, ty, &[value, value, order]),
                    value,
                ],
            };
            value = self.apply(call, &operands, None)?;
        }
        let value = self.retype(value, ty);
        Ok(self.builder.extract(value, 0))
    }

    /// The first of some rows that the function may use.
    fn choose(&self, call: &Call, rows: &[&'static Row]) -> Built<RowOp> {
        let prepare = |row: &'static Row| RowOp {
            masking: call.mask.as_ref().map(|&(_, masking)| masking),
            rounding: self.rounding_for(row),
            condition: call.condition,
            ..RowOp::new(row, call.length)
        };
        let mut choices = rows.iter().map(|&row| prepare(row));
        if let Some(allowed) = choices.clone().find(|op| op.scheme(self.sets).is_some()) {
            return Ok(allowed);
        }
        let needs = |op: RowOp| {
            let schemes = [Scheme::Legacy, Scheme::Vex, Scheme::Evex];
            let first = if op.needs_evex() { 2 } else { 0 };
            let mut schemes = schemes[first..].iter();
            schemes.find_map(|&scheme| op.row.needs(scheme, op.length))
        };
        let least = choices.by_ref().filter_map(needs);
        self.require(least.min_by_key(|sets| sets.bits()).unwrap_or_default())?;
        Err("has no such form".into())
    }

    fn rounding_for(&self, row: &Row) -> Option<Rounding> {
        match self.rounding {
            ..NO_EXCEPTIONS => None,
            bits if row.has(Traits::ROUND) && bits & CURRENT_DIRECTION == 0 => {
                Some(Rounding::ALL[usize::from(bits & 3)])
            }
            _ => row.has(Traits::SAE).then_some(Rounding::Current),
        }
    }

    fn row(
        &mut self,
        call: &Call,
        rows: &[&'static Row],
        args: &[Value],
        result: Option<Type>,
    ) -> Built<Value> {
        let op = self.choose(call, rows)?;
        let ty = match (result, op.row.operands().first()) {
            _ if op.condition.is_some() => Type::I1,
            // The mask of a comparison of first lanes may be given as an `int`.
            (_, Some(first))
                if first.class == Class::Mask && op.row.has(Traits::SAE) && !op.row.scales() =>
            {
                Type::I8
            }
            (Some(ty), _) => ty,
            (None, first) => vector(call.lane, length_of(first, op.length)),
        };
        let mut args = Values::from_slice(args);
        if let Some((term, _)) = &call.mask {
            let mask = self.term(term)?;
            args.push(match term {
                Term::Number(_) => self.number(mask, Type::I16),
                _ => mask,
            });
        }
        self.fit_numbers(op, ty, &mut args);
        Ok(op.emit(self.builder, ty, &args))
    }

    /// Gives each operand in a general register the size that the row has for it.
    fn fit_numbers(&mut self, op: RowOp, result: Type, args: &mut [Value]) {
        let roles = op.roles(args, result != Type::Void);
        let roles = roles.expect("the table gives each row its operands");
        let mut position = usize::from(roles.old.is_some());
        let mut wanted = SmallVec::<[(usize, Type); 4]>::new();
        for &(operand, values) in &roles.inputs {
            let is_number = self.builder.ty(values[0]).is_int();
            let bytes = match operand.class {
                _ if !is_number || operand.place == Place::Immediate => 0,
                Class::General(size) => size.bytes() as u32,
                Class::AnyWidth => 4,
                _ => 0,
            };
            wanted.extend(Type::int_of_bytes(bytes).map(|ty| (position, ty)));
            position += values.len();
        }
        drop(roles);
        for (position, ty) in wanted {
            args[position] = self.number(args[position], ty);
        }
    }

    fn step(&mut self, step: Step, call: &Call, args: &[Value]) -> Value {
        let lane = call.lane.ty();
        let whole = vector(call.lane, call.length);
        let unaligned = Access::aligned(Align::BYTE);
        let aligned = Access::aligned(Align::of(call.length.bytes().into()));
        let by_lane = |integer, float| if lane.is_float() { float } else { integer };
        match step {
            Step::Add => self.binary(by_lane(BinaryOp::Add, BinaryOp::FAdd), call, args),
            Step::Sub => self.binary(by_lane(BinaryOp::Sub, BinaryOp::FSub), call, args),
            Step::Mul => self.binary(by_lane(BinaryOp::Mul, BinaryOp::FMul), call, args),
            Step::Div => self.binary(BinaryOp::FDiv, call, args),
            Step::And => self.binary(BinaryOp::And, call, args),
            Step::Or => self.binary(BinaryOp::Or, call, args),
            Step::Xor => self.binary(BinaryOp::Xor, call, args),
            Step::Shl => self.binary(BinaryOp::Shl, call, args),
            Step::Shr => self.binary(BinaryOp::LShr, call, args),
            Step::Rol => self.binary(BinaryOp::RotateLeft, call, args),
            Step::Not => self.builder.not(args[0]),
            Step::Equal => self.compare(IntCond::Eq, FloatCond::OEq, args),
            Step::Unequal => self.compare(IntCond::Ne, FloatCond::UNe, args),
            Step::Same => self.operand(args[0], call),
            Step::Both => args[1],
            Step::Zero => self.splat_bits(0, call.length),
            Step::Ones => self.splat_bits(u64::MAX, call.length),
            Step::Splat => {
                let number = self.number(args[0], lane);
                self.builder.push(Op::Splat(number), whole)
            }
            Step::Scalar => {
                let number = self.number(args[0], lane);
                let kind = Ir::Vector(VectorOp::FromScalar);
                self.builder.intrinsic(whole, kind, &[number])
            }
            Step::Set => self.repeat(args.iter().rev(), call),
            Step::SetInOrder => self.repeat(args.iter(), call),
            Step::Lane => self.lane(call, args[0], args[1]),
            Step::With => self.with_lane(call, args),
            Step::Load => self.builder.load(whole, args[0], 0, aligned),
            Step::LoadUnaligned => self.builder.load(whole, args[0], 0, unaligned),
            Step::Get => self.builder.load(lane, args[0], 0, unaligned),
            Step::Store => self.builder.store(args[1], args[0], 0, aligned),
            Step::StoreUnaligned | Step::Put => self.builder.store(args[1], args[0], 0, unaligned),
            Step::Prefetch => self.prefetch(args[0], args[1]),
        }
    }

    /// A vector with the lanes of a call, or a number as one of them.
    fn operand(&mut self, value: Value, call: &Call) -> Value {
        match self.builder.ty(value) {
            Type::Vector(_) => self.retype(value, vector(call.lane, call.length)),
            _ => self.number(value, call.lane.ty()),
        }
    }

    fn binary(&mut self, op: BinaryOp, call: &Call, args: &[Value]) -> Value {
        let lhs = self.operand(args[0], call);
        let rhs = self.operand(args[1], call);
        // These make up immediates.
        let folded = match (op, self.builder.as_bits(lhs), self.builder.as_bits(rhs)) {
            (BinaryOp::And, Some(lhs), Some(rhs)) => lhs & rhs,
            (BinaryOp::Or, Some(lhs), Some(rhs)) => lhs | rhs,
            (BinaryOp::Shl, Some(lhs), Some(rhs)) => lhs << rhs,
            _ => return self.builder.binary(op, lhs, rhs),
        };
        let wide = self.builder.constant(Type::I128, folded);
        self.number(wide, call.lane.ty())
    }

    fn compare(&mut self, integers: IntCond, floats: FloatCond, args: &[Value]) -> Value {
        let ty = self.builder.ty(args[0]);
        if ty.is_float() {
            return self.builder.float_compare(floats, args[0], args[1]);
        }
        let rhs = self.number(args[1], ty);
        self.builder.compare(integers, args[0], rhs)
    }

    fn splat_bits(&mut self, bits: u64, length: Length) -> Value {
        let lane = self.builder.constant(Type::I64, bits.into());
        self.builder
            .push(Op::Splat(lane), vector(Lane::I64, length))
    }

    fn repeat<'v>(&mut self, lanes: impl Iterator<Item = &'v Value> + Clone, call: &Call) -> Value {
        let whole = filled(call.lane, call.length);
        let count = whole.lanes() as usize;
        let lanes: Vec<Value> = lanes.copied().cycle().take(count).collect();
        self.builder.build(Type::Vector(whole), &lanes)
    }

    fn lane(&mut self, call: &Call, from: Value, index: Value) -> Value {
        let from = self.operand(from, call);
        let count = filled(call.lane, call.length).lanes();
        if let Some(index) = self.builder.as_bits(index) {
            return self.builder.extract(from, index as u32 % count);
        }
        let (_, place) = self.lane_in_memory(call, from, index);
        let access = Access::aligned(Align::BYTE);
        self.builder.load(call.lane.ty(), place, 0, access)
    }

    fn with_lane(&mut self, call: &Call, args: &[Value]) -> Value {
        let (copy, place) = self.lane_in_memory(call, args[0], args[2]);
        let access = Access::aligned(Align::BYTE);
        self.builder.store(args[1], place, 0, access);
        let whole = vector(call.lane, call.length);
        self.builder.load(whole, copy, 0, access)
    }

    /// The addresses of a copy of a vector, and of one of its lanes. The optimizer does away with
    /// the copy if the index turns out to be a constant.
    fn lane_in_memory(&mut self, call: &Call, value: Value, index: Value) -> (Value, Value) {
        let align = Align::of(Length::X.bytes().into());
        let size = call.length.bytes();
        let copy = self.builder.new_slot(SlotData::plain(size, align));
        self.builder.store(value, copy, 0, Access::aligned(align));
        let index = self.number(index, Type::I64);
        let last = filled(call.lane, call.length).lanes() - 1;
        let index = self.builder.binary_imm(BinaryOp::And, index, last.into());
        (copy, self.builder.index(copy, index, call.lane.bytes()))
    }

    /// The hints are numbered as `_MM_HINT_*` are.
    fn prefetch(&mut self, address: Value, hint: Value) -> Value {
        let row = match self.builder.as_bits(hint) {
            Some(0) => &PREFETCHNTA,
            Some(1) => &PREFETCHT2,
            Some(2) => &PREFETCHT1,
            Some(6 | 7) if self.sets.contains(Extensions::PRFCHW) => &PREFETCHW,
            _ => return self.builder.intrinsic(Type::Void, Ir::Prefetch, &[address]),
        };
        RowOp::new(row, Length::X).emit(self.builder, Type::Void, &[address])
    }
}

/// That of a row's result, within an operation of some length.
fn length_of(result: Option<&Operand>, whole: Length) -> Length {
    match result.map(|operand| operand.class) {
        Some(Class::Vector(halvings)) => Length::holding(whole.bytes() >> halvings),
        Some(Class::FixedVector(length)) => length,
        _ => whole,
    }
}
