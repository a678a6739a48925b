//! Turns operations on vectors into rows of the table, by the shortest way that the function's
//! instruction sets allow.
//!
//! A rule may emit other vector operations, which come back here. One that finds no way gives
//! `None`, and the legalizer then tries the halves of a long vector, or each lane alone.

mod arithmetic;
mod compare;
mod convert;
mod counts;
mod lanes;
mod shifts;
mod shuffle;

use planum_codegen::IrBuilder;
use planum_ir::{BinaryOp, Intrinsic, Lane, Op, Type, Value, VectorOp, VectorType};
use planum_target::Extensions;
use planum_x86_isa::{Length, Row};
use smallvec::SmallVec;

pub use self::counts::has_variable_count;
use crate::own::RowOp;

/// For lanes of 1, 2, 4 and 8 bytes.
type ByLane = [Option<&'static Row>; 4];

struct Expander<'a, 'f> {
    builder: &'a mut IrBuilder<'f>,
    sets: Extensions,
    /// The type of the result, or for an `Extract` that of its operand.
    vector: VectorType,
}

pub fn expand(builder: &mut IrBuilder<'_>, sets: Extensions, op: Op, ty: Type) -> Option<Value> {
    let whole = match op {
        Op::Extract { from, .. } => builder.ty(from),
        _ => ty,
    };
    let Type::Vector(vector) = whole else {
        return None;
    };
    let mut expander = Expander {
        builder,
        sets,
        vector,
    };
    match op {
        Op::Extract { from, index } => Some(expander.extract(from, index)),
        Op::Build(lanes) => {
            let lanes = expander.builder.list(lanes).to_vec();
            Some(expander.build(&lanes))
        }
        Op::Unary { op, arg } => expander.unary(op, arg),
        Op::Binary { op, lhs, rhs, .. } => expander.binary(op, lhs, rhs),
        Op::IntCompare { cond, lhs, rhs } => expander.compare_integers(cond, lhs, rhs),
        Op::FloatCompare {
            cond,
            signals,
            lhs,
            rhs,
        } => expander.compare_floats(cond, signals, lhs, rhs),
        Op::Cast { op, arg } => expander.cast(op, arg),
        Op::Intrinsic {
            kind: Intrinsic::Vector(op),
            args,
        } => {
            let args: SmallVec<[Value; 18]> = expander.builder.list(args).into();
            expander.vector_op(op, &args)
        }
        Op::Intrinsic {
            kind: Intrinsic::Machine(op),
            args,
        } => counts::move_count_to_vector(expander.builder, op, args, ty),
        _ => None,
    }
}

/// The vector of this many bytes with these lanes.
fn vector_of(lane: Lane, bytes: u32) -> VectorType {
    VectorType::new(lane, bytes / lane.bytes()).expect("sizes are powers of two")
}

impl<'f> Expander<'_, 'f> {
    fn ty(&self) -> Type {
        Type::Vector(self.vector)
    }

    fn length(&self) -> Length {
        Length::holding(self.vector.bytes())
    }

    /// The result's type with other lanes.
    fn with_lanes(&self, lane: Lane) -> Type {
        Type::Vector(vector_of(lane, self.vector.bytes()))
    }

    /// An expander for a result of another type.
    fn as_type(&mut self, vector: VectorType) -> Expander<'_, 'f> {
        Expander {
            builder: self.builder,
            sets: self.sets,
            vector,
        }
    }

    fn vector_type(&self, value: Value) -> VectorType {
        match self.builder.ty(value) {
            Type::Vector(vector) => vector,
            other => unreachable!("{other:?} is not a vector"),
        }
    }

    fn allows(&self, row: &Row) -> bool {
        row.scheme_for(self.length(), self.sets).is_some()
    }

    /// Emits a row with a result of any type, if it is allowed.
    fn typed(&mut self, op: RowOp, ty: Type, args: &[Value]) -> Option<Value> {
        op.scheme(self.sets)?;
        Some(op.emit(self.builder, ty, args))
    }

    /// Emits a row at the result's length, if it is allowed.
    fn row(&mut self, row: &'static Row, args: &[Value]) -> Option<Value> {
        if !self.allows(row) {
            return None;
        }
        self.typed(RowOp::new(row, self.length()), self.ty(), args)
    }

    fn row_with(&mut self, row: &'static Row, args: &[Value], immediate: u32) -> Option<Value> {
        let mut args = SmallVec::<[Value; 4]>::from_slice(args);
        args.push(self.immediate(immediate));
        self.row(row, &args)
    }

    fn first_of(&mut self, rows: &[&'static Row], args: &[Value]) -> Option<Value> {
        let row = rows.iter().find(|row| self.allows(row))?;
        self.row(row, args)
    }

    fn for_lanes(&self, rows: ByLane) -> Option<&'static Row> {
        rows[self.vector.lane.bytes().ilog2() as usize]
    }

    fn by_lane(&mut self, rows: ByLane, args: &[Value]) -> Option<Value> {
        self.row(self.for_lanes(rows)?, args)
    }

    fn immediate(&mut self, value: u32) -> Value {
        self.builder.int(Type::I32, value.into())
    }

    fn retype(&mut self, value: Value, ty: Type) -> Value {
        match self.builder.ty(value) == ty {
            true => value,
            false => self.builder.bitcast(value, ty),
        }
    }

    /// A vector of the result's size with a constant in lanes of some type.
    fn repeated(&mut self, lane: Lane, bits: u64) -> Value {
        let constant = self.builder.constant(lane.ty(), bits.into());
        let ty = self.with_lanes(lane);
        self.builder.push(Op::Splat(constant), ty)
    }

    fn zero(&mut self) -> Value {
        self.repeated(self.vector.lane, 0)
    }

    /// A constant of the result's size, from the numbers in lanes of some type.
    fn constant(&mut self, lane: Lane, numbers: impl IntoIterator<Item = u8>) -> Value {
        let mut lanes = Vec::new();
        for number in numbers {
            lanes.push(self.builder.constant(lane.ty(), number.into()));
        }
        let ty = self.with_lanes(lane);
        self.builder.build(ty, &lanes)
    }

    /// Emits an ordinary operation on the bits of two vectors, taken as lanes of some type. The
    /// value has the result's type.
    fn on_lanes(&mut self, lane: Lane, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        let ty = self.with_lanes(lane);
        let lhs = self.retype(lhs, ty);
        let rhs = self.retype(rhs, ty);
        let value = self.builder.binary(op, lhs, rhs);
        self.retype(value, self.ty())
    }

    fn on_lanes_with(&mut self, lane: Lane, op: BinaryOp, lhs: Value, rhs: u64) -> Value {
        let rhs = self.repeated(lane, rhs);
        self.on_lanes(lane, op, lhs, rhs)
    }

    /// Emits a vector operation on arguments that have its types.
    fn generic(&mut self, op: VectorOp, args: &[Value]) -> Value {
        let ty = self.ty();
        self.builder.intrinsic(ty, Intrinsic::Vector(op), args)
    }

    fn vector_op(&mut self, op: VectorOp, args: &[Value]) -> Option<Value> {
        use VectorOp::*;
        match op {
            Shuffle => self.shuffle(args),
            FromScalar => Some(self.in_first_lane(args[0])),
            Blend => self.blend(args[0], args[1], args[2]),
            SExtLow | ZExtLow => self.extend(op == SExtLow, args[0]),
            ConvertLow => self.convert_low(args[0]),
            PackSigned | PackUnsigned => self.pack(op == PackSigned, args[0], args[1]),
            _ => self.lane_arithmetic(op, args),
        }
    }
}
