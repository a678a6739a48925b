//! Turns operations on vectors into rows of the table.
//!
//! A rule that finds no way gives `None`, and the legalizer then does each lane alone. Nothing may
//! count on what lies above a vector of 8 bytes in its register.

mod shuffle;

use planum_codegen::{IrBuilder, constant_bytes};
use planum_ir::{
    BinaryOp, CastOp, FloatCond, IntCond, Intrinsic, Lane, Op, Type, UnaryOp, Value, VectorOp,
    VectorType,
};
use planum_target::Rules;
use smallvec::SmallVec;

use crate::isa::*;
use crate::own::RowOp;

struct Expander<'a, 'f> {
    builder: &'a mut IrBuilder<'f>,
    /// The type of the result.
    vector: VectorType,
}

pub fn expand(builder: &mut IrBuilder<'_>, rules: Rules, op: Op, ty: Type) -> Option<Value> {
    let Type::Vector(vector) = ty else {
        return None;
    };
    let mut expander = Expander { builder, vector };
    match op {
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
        } => {
            let is_watched = !rules.intersects(Rules::NO_TRAPPING_MATH | Rules::FINITE_MATH);
            expander.compare_floats(cond, is_watched.then_some(signals), lhs, rhs)
        }
        Op::Cast { op, arg } => expander.cast(op, arg),
        Op::Intrinsic {
            kind: Intrinsic::Vector(op),
            args,
        } => {
            let args: SmallVec<[Value; 18]> = expander.builder.list(args).into();
            expander.vector_op(op, &args)
        }
        _ => None,
    }
}

fn length_of(vector: VectorType) -> Length {
    if vector.bytes() == 16 {
        Length::Full
    } else {
        Length::Short
    }
}

/// A single lane of 8 bytes is a scalar to the machine.
fn shape_of(vector: VectorType) -> Shape {
    let length = if vector.lanes() == 1 {
        Length::Scalar
    } else {
        length_of(vector)
    };
    Shape::new(Size::of_bytes(vector.lane.bytes()), length)
}

/// A type for any whole register.
fn whole() -> Type {
    Type::Vector(VectorType::new(Lane::I8, 16).expect("16 is a power of two"))
}

impl Expander<'_, '_> {
    fn ty(&self) -> Type {
        Type::Vector(self.vector)
    }

    fn shape(&self) -> Shape {
        shape_of(self.vector)
    }

    fn type_of(&self, value: Value) -> VectorType {
        match self.builder.ty(value) {
            Type::Vector(vector) => vector,
            other => unreachable!("{other:?} is not a vector"),
        }
    }

    fn number(&mut self, number: u32) -> Value {
        self.builder.int(Type::I32, number.into())
    }

    /// Emits a row with a result of any type, if it has the shape.
    fn typed(
        &mut self,
        row: &'static Row,
        shape: Shape,
        ty: Type,
        args: &[Value],
    ) -> Option<Value> {
        row.has(shape)
            .then(|| RowOp { row, shape }.emit(self.builder, ty, args))
    }

    fn shaped(&mut self, row: &'static Row, shape: Shape, args: &[Value]) -> Option<Value> {
        self.typed(row, shape, self.ty(), args)
    }

    /// Emits a row for the result's lanes.
    fn row(&mut self, row: &'static Row, args: &[Value]) -> Option<Value> {
        self.shaped(row, self.shape(), args)
    }

    fn signed(&mut self, row: &'static Row, is_signed: bool, args: &[Value]) -> Option<Value> {
        self.shaped(row, self.shape().unsigned_if(!is_signed), args)
    }

    /// Emits a row that knows no lanes.
    fn bitwise(&mut self, row: &'static Row, args: &[Value]) -> Option<Value> {
        self.shaped(row, Shape::new(Size::Byte, length_of(self.vector)), args)
    }

    /// The number that every lane holds, if they all hold the same constant.
    fn repeated_constant(&self, value: Value) -> Option<u64> {
        let bytes = constant_bytes(self.builder, value)?;
        let mut lanes = bytes.chunks(self.type_of(value).lane.bytes() as usize);
        let first = lanes.next()?;
        let number = first
            .iter()
            .rev()
            .fold(0, |all, &byte| all << 8 | u64::from(byte));
        lanes.all(|lane| lane == first).then_some(number)
    }

    fn build(&mut self, lanes: &[Value]) -> Value {
        let mut vector = self.builder.push(Op::Splat(lanes[0]), self.ty());
        let shape = Shape::new(self.shape().size, Length::Full);
        for (index, &lane) in (0..).zip(lanes) {
            if lane == lanes[0] || *self.builder.op(lane) == Op::Undef {
                continue;
            }
            let index = self.number(index);
            let first = self.number(0);
            let (row, args) = match self.vector.lane.is_float() {
                true => (&V_INS_LANE, &[vector, index, lane, first][..]),
                false => (&V_INS, &[vector, index, lane][..]),
            };
            vector = RowOp { row, shape }.emit(self.builder, Type::Vector(self.vector), args);
        }
        vector
    }

    fn unary(&mut self, op: UnaryOp, arg: Value) -> Option<Value> {
        let row = match op {
            UnaryOp::FNeg => &V_FNEG,
            UnaryOp::FAbs => &V_FABS,
            UnaryOp::FSqrt => &V_FSQRT,
            UnaryOp::Clz => &V_CLZ,
            UnaryOp::Popcount => &V_CNT,
            UnaryOp::ByteSwap => {
                let rows = [None, Some(&V_REV16), Some(&V_REV32), Some(&V_REV64)];
                return self.bitwise(rows[self.shape().size as usize]?, &[arg]);
            }
            UnaryOp::Ctz => return None,
        };
        self.row(row, &[arg])
    }

    fn binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Value> {
        use BinaryOp::*;
        let all_ones = immediates::ones(self.shape().size);
        let row = match op {
            Xor if self.repeated_constant(rhs) == Some(all_ones) => {
                return self.bitwise(&V_MVN, &[lhs]);
            }
            And => return self.bitwise(&V_AND, &[lhs, rhs]),
            Or => return self.bitwise(&V_ORR, &[lhs, rhs]),
            Xor => return self.bitwise(&V_EOR, &[lhs, rhs]),
            Sub if self.repeated_constant(lhs) == Some(0) => return self.row(&V_NEG, &[rhs]),
            Shl | LShr | AShr | RotateLeft => return self.shift(op, lhs, rhs),
            SMulHigh | UMulHigh => return self.multiply_high(op == SMulHigh, lhs, rhs),
            SDiv | UDiv | SRem | URem => return None,
            Add => &V_ADD,
            Sub => &V_SUB,
            Mul => &V_MUL,
            FAdd => &V_FADD,
            FSub => &V_FSUB,
            FMul => &V_FMUL,
            FDiv => &V_FDIV,
        };
        self.row(row, &[lhs, rhs])
    }

    fn shift(&mut self, op: BinaryOp, value: Value, counts: Value) -> Option<Value> {
        let bits = self.shape().size.bits();
        let is_signed = op == BinaryOp::AShr;
        let Some(count) = self
            .repeated_constant(counts)
            .map(|count| count as u32 % bits)
        else {
            let counts = match op {
                BinaryOp::Shl => counts,
                BinaryOp::RotateLeft => return None,
                _ => self.row(&V_NEG, &[counts])?,
            };
            return self.signed(&V_SHL, is_signed, &[value, counts]);
        };
        let number = self.number(count);
        match op {
            _ if count == 0 => Some(value),
            BinaryOp::Shl => self.row(&V_SHL_BY, &[value, number]),
            BinaryOp::RotateLeft => {
                let raised = self.row(&V_SHL_BY, &[value, number])?;
                let rest = self.number(bits - count);
                self.row(&V_SRI, &[raised, value, rest])
            }
            _ => self.signed(&V_SHR, is_signed, &[value, number]),
        }
    }

    /// The whole products of the lanes in one half of two vectors.
    fn long_product(
        &mut self,
        size: Size,
        half: Length,
        is_signed: bool,
        args: &[Value],
    ) -> Option<Value> {
        self.typed(
            &V_MULL,
            Shape::new(size, half).unsigned_if(!is_signed),
            whole(),
            args,
        )
    }

    fn multiply_high(&mut self, is_signed: bool, lhs: Value, rhs: Value) -> Option<Value> {
        let Shape { size, length, .. } = self.shape();
        let low = self.long_product(size, Length::Short, is_signed, &[lhs, rhs])?;
        let high = match length {
            Length::Full => self.long_product(size, length, is_signed, &[lhs, rhs])?,
            _ => low,
        };
        self.shaped(&V_UZP2, Shape::new(size, Length::Full), &[low, high])
    }

    fn compare_integers(&mut self, cond: IntCond, lhs: Value, rhs: Value) -> Option<Value> {
        use IntCond::*;
        let is_zero = self.repeated_constant(rhs) == Some(0);
        match cond {
            Eq if is_zero => self.row(&V_CMEQ_ZERO, &[lhs]),
            Ne if is_zero => self.row(&V_CMTST, &[lhs, lhs]),
            SLt if is_zero => self.row(&V_CMLT_ZERO, &[lhs]),
            Eq => self.row(&V_CMEQ, &[lhs, rhs]),
            Ne => {
                let equal = self.row(&V_CMEQ, &[lhs, rhs])?;
                self.bitwise(&V_MVN, &[equal])
            }
            SGt => self.row(&V_CMGT, &[lhs, rhs]),
            SGe => self.row(&V_CMGE, &[lhs, rhs]),
            UGt => self.row(&V_CMHI, &[lhs, rhs]),
            UGe => self.row(&V_CMHS, &[lhs, rhs]),
            SLt | SLe | ULt | ULe => self.compare_integers(cond.swapped(), rhs, lhs),
        }
    }

    /// `signals` is `None` if exceptions do not matter. The machine's inequalities signal, and its
    /// test for equality does not.
    fn compare_floats(
        &mut self,
        cond: FloatCond,
        signals: Option<bool>,
        lhs: Value,
        rhs: Value,
    ) -> Option<Value> {
        use FloatCond::*;
        let may_signal = signals != Some(false);
        let may_be_quiet = signals != Some(true);
        match cond {
            OEq if may_be_quiet => self.row(&V_FCMEQ, &[lhs, rhs]),
            OGt if may_signal => self.row(&V_FCMGT, &[lhs, rhs]),
            OGe if may_signal => self.row(&V_FCMGE, &[lhs, rhs]),
            OLt | OLe => self.compare_floats(cond.swapped(), signals, rhs, lhs),
            ONe if may_signal => {
                let greater = self.row(&V_FCMGT, &[lhs, rhs])?;
                let less = self.row(&V_FCMGT, &[rhs, lhs])?;
                self.bitwise(&V_ORR, &[greater, less])
            }
            Ordered if may_be_quiet => {
                let left = self.row(&V_FCMEQ, &[lhs, lhs])?;
                let right = self.row(&V_FCMEQ, &[rhs, rhs])?;
                self.bitwise(&V_AND, &[left, right])
            }
            OEq | OGt | OGe | ONe | Ordered => None,
            UEq | UNe | ULt | ULe | UGt | UGe | Unordered => {
                let opposite = self.compare_floats(cond.inverse(), signals, lhs, rhs)?;
                self.bitwise(&V_MVN, &[opposite])
            }
        }
    }

    fn cast(&mut self, op: CastOp, arg: Value) -> Option<Value> {
        use CastOp::*;
        let keeps_size = self.type_of(arg).bytes() == self.vector.bytes();
        match op {
            SIntToFloat | UIntToFloat if keeps_size => {
                self.signed(&V_CVTF, op == SIntToFloat, &[arg])
            }
            FloatToSInt | FloatToUInt if keeps_size => {
                self.signed(&V_FCVTZ, op == FloatToSInt, &[arg])
            }
            Trunc => self.row(&V_XTN, &[arg]),
            ZExt | SExt => self.extend(op == SExt, arg),
            FloatConvert => self.convert_low(arg),
            _ => None,
        }
    }

    fn extend(&mut self, is_signed: bool, mut value: Value) -> Option<Value> {
        let mut size = shape_of(self.type_of(value)).size;
        while size < self.shape().size {
            let ty = if size.doubled() == self.shape().size {
                self.ty()
            } else {
                whole()
            };
            value = self.typed(
                &V_XTL,
                Shape::new(size, Length::Short).unsigned_if(!is_signed),
                ty,
                &[value],
            )?;
            size = size.doubled();
        }
        Some(value)
    }

    fn convert_low(&mut self, arg: Value) -> Option<Value> {
        let from = self.type_of(arg);
        let singles = Shape::new(Size::Single, Length::Short);
        let doubles = Shape::new(Size::Double, Length::Full);
        match (from.lane, self.vector.lane) {
            _ if from.lanes() == 1 || self.vector.lanes() == 1 => None,
            (Lane::F32, Lane::F64) => self.shaped(&V_FCVTL, singles, &[arg]),
            (Lane::F64, Lane::F32) => self.shaped(&V_FCVT_NARROW, singles, &[arg]),
            (Lane::I32, Lane::F64) => {
                let wide = self.shaped(&V_XTL, singles, &[arg])?;
                self.shaped(&V_CVTF, doubles, &[wide])
            }
            (Lane::F64, Lane::I32) => {
                let wide = self.typed(&V_FCVTZ, doubles, whole(), &[arg])?;
                self.shaped(&V_QXTN, singles, &[wide])
            }
            (Lane::I32, Lane::F32) if from.lanes() == self.vector.lanes() => {
                self.row(&V_CVTF, &[arg])
            }
            (Lane::F32, Lane::I32) if from.lanes() == self.vector.lanes() => {
                self.row(&V_FCVTZ, &[arg])
            }
            _ => None,
        }
    }

    /// A write to a scalar clears the rest of its register.
    fn in_first_lane(&mut self, scalar: Value) -> Option<Value> {
        let shape = Shape::new(self.shape().size.max(Size::Single), Length::Scalar);
        match *self.builder.op(scalar) {
            _ if self.vector.lane.is_float() => self.shaped(&FMOV, shape, &[scalar]),
            Op::Cast {
                op: CastOp::Bitcast,
                arg,
            } if matches!(self.builder.ty(arg), Type::Vector(_)) => {
                self.shaped(&FMOV, shape, &[arg])
            }
            _ if self.vector.lane < Lane::I32 => {
                let wide = self.builder.cast(CastOp::ZExt, scalar, Type::I32);
                self.shaped(&FMOV_IN, shape, &[wide])
            }
            _ => self.shaped(&FMOV_IN, shape, &[scalar]),
        }
    }

    fn vector_op(&mut self, op: VectorOp, args: &[Value]) -> Option<Value> {
        use VectorOp::*;
        let size = self.shape().size;
        match op {
            Shuffle => self.shuffle(args),
            Blend => self.bitwise(&V_BSL, args),
            FromScalar => self.in_first_lane(args[0]),
            SMin | UMin => self.signed(&V_MIN, op == SMin, args),
            SMax | UMax => self.signed(&V_MAX, op == SMax, args),
            Lesser | Greater => {
                let order = if op == Greater {
                    [args[0], args[1]]
                } else {
                    [args[1], args[0]]
                };
                let prefers_first = self.row(&V_FCMGT, &order)?;
                self.bitwise(&V_BSL, &[prefers_first, args[0], args[1]])
            }
            Abs => self.row(&V_ABS, args),
            SAddSaturate | UAddSaturate => self.signed(&V_QADD, op == SAddSaturate, args),
            SSubSaturate | USubSaturate => self.signed(&V_QSUB, op == SSubSaturate, args),
            Average => self.signed(&V_RHADD, false, args),
            SExtLow | ZExtLow => self.extend(op == SExtLow, args[0]),
            ConvertLow => self.convert_low(args[0]),
            _ if self.vector.bytes() != 16 => None,
            PackSigned | PackUnsigned => {
                let row = if op == PackSigned { &V_QXTN } else { &V_SQXTUN };
                let low = self.shaped(row, Shape::new(size, Length::Short), &args[..1])?;
                self.row(row, &[low, args[1]])
            }
            UMulLow | SMulLow => {
                let singles = Shape::new(Size::Single, Length::Short);
                let left = self.shaped(&V_XTN, singles, &args[..1])?;
                let right = self.shaped(&V_XTN, singles, &args[1..])?;
                self.shaped(&V_MULL, singles.unsigned_if(op == UMulLow), &[left, right])
            }
            MulAddPairs => {
                let low = self.long_product(Size::Half, Length::Short, true, args)?;
                let high = self.long_product(Size::Half, Length::Full, true, args)?;
                self.row(&V_ADDP, &[low, high])
            }
            SumDistances => {
                let lanes = |size| Shape::new(size, Length::Full).unsigned_if(true);
                let mut sums = self.shaped(&V_ABD, lanes(Size::Byte), args)?;
                for size in [Size::Byte, Size::Half, Size::Single] {
                    sums = self.shaped(&V_ADDLP, lanes(size), &[sums])?;
                }
                Some(sums)
            }
        }
    }
}
