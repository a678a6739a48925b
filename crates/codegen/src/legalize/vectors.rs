//! Vectors that no register holds, and vector operations that the machine lacks.
//!
//! Where the machine has vector registers, an operation on long vectors is done on their halves,
//! and one on short vectors at the low end of a register. All else is done lane by lane.

use planum_ir::{BinaryOp, CastOp, Field, Intrinsic, Lane, Op, Type, Value, VectorOp, VectorType};
use smallvec::smallvec;

use super::Legalizer;
use super::parts::{Fields, Leaves, Parts};
use crate::machine::Machine;

/// The size of the shortest vector register. A machine may also hold a vector of half that in one.
const REGISTER_BYTES: u32 = 16;

/// What the parts of a vector are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holding {
    /// Also if one register holds it whole.
    Lanes,
    Halves,
    /// One integer with all its bits.
    Integer,
}

fn with_lanes(vector: VectorType, lanes: u32) -> VectorType {
    VectorType::new(vector.lane, lanes).expect("the number of lanes is a power of two")
}

fn halved(vector: VectorType) -> VectorType {
    with_lanes(vector, vector.lanes() / 2)
}

fn filling_register(lane: Lane) -> VectorType {
    VectorType::new(lane, REGISTER_BYTES / lane.bytes()).expect("a lane fits a register")
}

/// The parts and lanes of vectors.
impl<M: Machine> Legalizer<'_, M> {
    pub(super) fn vector_type(&self, value: Value) -> VectorType {
        match self.builder.ty(value) {
            Type::Vector(vector) => vector,
            other => unreachable!("{other:?} is not a vector"),
        }
    }

    fn has_registers_for(&self, vector: VectorType) -> bool {
        let usual = Type::Vector(filling_register(vector.lane));
        vector.lanes() > 1 && self.machine.is_legal(usual)
    }

    /// Whether its operations can be done at the low end of a whole register.
    fn is_short(&self, vector: VectorType) -> bool {
        self.has_registers_for(vector) && vector.bytes() < REGISTER_BYTES
    }

    fn holding(&self, vector: VectorType) -> Holding {
        if self.machine.is_legal(Type::Vector(vector)) || !self.has_registers_for(vector) {
            Holding::Lanes
        } else if vector.bytes() > REGISTER_BYTES {
            Holding::Halves
        } else {
            Holding::Integer
        }
    }

    pub(super) fn vector_fields(&self, vector: VectorType) -> Fields {
        let (ty, step) = match self.holding(vector) {
            Holding::Lanes => (vector.lane.ty(), vector.lane.bytes()),
            Holding::Halves => (Type::Vector(halved(vector)), vector.bytes() / 2),
            Holding::Integer => (self.int_type(vector.bytes()), vector.bytes()),
        };
        let offsets = (0..vector.bytes()).step_by(step as usize);
        offsets.map(|offset| Field { offset, ty }).collect()
    }

    pub(super) fn lane(&mut self, value: Value, index: u32) -> Value {
        let value = self.resolve(value);
        let vector = self.vector_type(value);
        let half_count = vector.lanes() / 2;
        match (self.holding(vector), *self.builder.op(value)) {
            (_, Op::Undef) => self.builder.undef(vector.lane.ty()),
            (_, Op::Splat(lane)) => self.resolve(lane),
            (Holding::Lanes, Op::Build(lanes)) => {
                self.resolve(self.builder.list(lanes)[index as usize])
            }
            (Holding::Lanes, _) => self.builder.extract(value, index),
            (Holding::Halves, _) => {
                let half = self.parts(value)[(index / half_count) as usize];
                self.lane(half, index % half_count)
            }
            (Holding::Integer, _) => {
                let bits = self.parts(value)[0];
                let offset = index * vector.lane.bytes();
                match self.builder.as_bits(bits) {
                    Some(bits) => self
                        .builder
                        .constant(vector.lane.ty(), bits >> (8 * offset)),
                    None => self.builder.bytes_of(bits, offset, vector.lane.ty()),
                }
            }
        }
    }

    pub(super) fn join_lanes(&mut self, vector: VectorType, lanes: &[Value]) -> Value {
        let ty = Type::Vector(vector);
        let parts: Parts = match self.holding(vector) {
            Holding::Lanes => lanes.into(),
            Holding::Halves => {
                let halves = lanes.chunks(lanes.len() / 2);
                halves
                    .map(|half| self.join_lanes(halved(vector), half))
                    .collect()
            }
            Holding::Integer => smallvec![self.pack_lanes(vector, lanes)],
        };
        self.join(ty, &parts)
    }

    fn pack_lanes(&mut self, vector: VectorType, lanes: &[Value]) -> Value {
        let ty = self.int_type(vector.bytes());
        let shift_in = |bits: u128, &lane: &Value| {
            Some(bits << (8 * vector.lane.bytes()) | self.builder.as_bits(lane)?)
        };
        match lanes.iter().rev().try_fold(0, shift_in) {
            Some(bits) => self.builder.constant(ty, bits),
            None => self.reinterpret_lanes(vector, lanes, ty),
        }
    }

    fn reinterpret_lanes(&mut self, vector: VectorType, lanes: &[Value], ty: Type) -> Value {
        let offsets = (0..).step_by(vector.lane.bytes() as usize);
        let leaves: Leaves = offsets.zip(lanes.iter().copied()).collect();
        self.reinterpret(&leaves, ty)
    }

    /// A `Build` or a `Splat` that the machine cannot do.
    pub(super) fn build_vector(&mut self, op: Op, vector: VectorType) -> Value {
        let ty = Type::Vector(vector);
        let lanes: Parts = match op {
            Op::Splat(_) if self.has_registers_for(vector) && vector.bytes() > REGISTER_BYTES => {
                let half = self.builder.push(op, Type::Vector(halved(vector)));
                return self.concatenate(half, half);
            }
            Op::Splat(lane) => smallvec![lane; vector.lanes() as usize],
            Op::Build(lanes) => self.builder.list(lanes).into(),
            _ => unreachable!("only these make a vector of lanes"),
        };
        match self.machine.is_legal(ty) {
            true => self.reinterpret_lanes(vector, &lanes, ty),
            false => self.join_lanes(vector, &lanes),
        }
    }

    fn vector_op(&mut self, op: VectorOp, result: VectorType, args: &[Value]) -> Value {
        let kind = Intrinsic::Vector(op);
        self.builder.intrinsic(Type::Vector(result), kind, args)
    }

    fn shuffle(&mut self, a: Value, b: Value, picks: impl IntoIterator<Item = u32>) -> Value {
        let mut args = vec![a, b];
        for pick in picks {
            args.push(self.builder.int(Type::I32, pick.into()));
        }
        let result = with_lanes(self.vector_type(a), args.len() as u32 - 2);
        self.vector_op(VectorOp::Shuffle, result, &args)
    }

    fn half(&mut self, value: Value, index: u32) -> Value {
        let value = self.resolve(value);
        let vector = self.vector_type(value);
        let count = vector.lanes() / 2;
        match *self.builder.op(value) {
            splat @ Op::Splat(_) => self.builder.push(splat, Type::Vector(halved(vector))),
            _ if self.holding(vector) == Holding::Halves => self.parts(value)[index as usize],
            _ => self.shuffle(value, value, index * count..(index + 1) * count),
        }
    }

    fn concatenate(&mut self, low: Value, high: Value) -> Value {
        let half = self.vector_type(low);
        let whole = with_lanes(half, 2 * half.lanes());
        match self.holding(whole) {
            Holding::Halves => self.join(Type::Vector(whole), &[low, high]),
            _ => self.shuffle(low, high, 0..whole.lanes()),
        }
    }

    /// A short vector at the low end of one that fills a register.
    fn lengthen(&mut self, value: Value) -> Value {
        let vector = self.vector_type(value);
        let whole = Type::Vector(filling_register(vector.lane));
        if !self.is_short(vector) {
            return value;
        }
        let mut bits = match self.holding(vector) {
            Holding::Integer => self.parts(value)[0],
            _ => self.builder.bitcast(value, Type::I64),
        };
        // A constant is repeated, so that it still shows as one that is the same in every lane.
        if self.builder.as_bits(bits).is_some() {
            let lane = Lane::of(self.builder.ty(bits)).expect("an integer is a lane");
            let filled = self
                .builder
                .push(Op::Splat(bits), Type::Vector(filling_register(lane)));
            return self.builder.bitcast(filled, whole);
        }
        if vector.bytes() < 4 {
            bits = self.builder.cast(CastOp::ZExt, bits, Type::I32);
        }
        let lane = Lane::of(self.builder.ty(bits)).expect("an integer is a lane");
        let filled = self.vector_op(VectorOp::FromScalar, filling_register(lane), &[bits]);
        self.builder.bitcast(filled, whole)
    }

    /// The reverse.
    fn shorten(&mut self, value: Value, vector: VectorType) -> Value {
        if !self.is_short(vector) {
            return value;
        }
        let lane = if vector.bytes() == 8 {
            Lane::I64
        } else {
            Lane::I32
        };
        let words = self
            .builder
            .bitcast(value, Type::Vector(filling_register(lane)));
        let first = self.builder.extract(words, 0);
        let ty = self.int_type(vector.bytes());
        let bits = self.builder.resize(CastOp::ZExt, first, ty);
        match self.holding(vector) {
            Holding::Integer => self.join(Type::Vector(vector), &[bits]),
            _ => self.builder.bitcast(bits, Type::Vector(vector)),
        }
    }

    fn lengthened_type(&self, vector: VectorType) -> VectorType {
        if self.is_short(vector) {
            filling_register(vector.lane)
        } else {
            vector
        }
    }
}

/// Operations.
impl<M: Machine> Legalizer<'_, M> {
    /// Any instruction that computes a vector from others, or a `FromScalar`.
    pub(super) fn compute_vector(&mut self, op: Op, result: VectorType) -> Value {
        let args: Parts = match op {
            Op::Unary { arg, .. } | Op::Cast { arg, .. } => smallvec![arg],
            Op::Binary { lhs, rhs, .. }
            | Op::IntCompare { lhs, rhs, .. }
            | Op::FloatCompare { lhs, rhs, .. } => smallvec![lhs, rhs],
            Op::Intrinsic { args, .. } => self.builder.list(args).into(),
            _ => unreachable!("no other instruction computes a vector"),
        };
        let in_registers = match self.builder.ty(args[0]) {
            Type::Vector(first)
                if self.has_registers_for(first) && self.has_registers_for(result) =>
            {
                self.in_registers(op, &args, first, result)
            }
            _ => None,
        };
        in_registers.unwrap_or_else(|| self.lane_by_lane(op, &args, result))
    }

    /// Makes one step toward operations on whole registers, if there is one.
    fn in_registers(
        &mut self,
        op: Op,
        args: &[Value],
        first: VectorType,
        result: VectorType,
    ) -> Option<Value> {
        use VectorOp::*;
        let is_long = first.bytes().max(result.bytes()) > REGISTER_BYTES;
        let is_short = first.bytes().min(result.bytes()) < REGISTER_BYTES;
        let vector_op = match op {
            Op::Intrinsic {
                kind: Intrinsic::Vector(op),
                ..
            } => Some(op),
            _ => None,
        };
        match (vector_op, op) {
            (Some(Shuffle), _) => self.simpler_shuffle(args, first, result),
            (Some(op @ (SExtLow | ZExtLow | ConvertLow)), _) => {
                self.simpler_widening(op, args[0], result)
            }
            (Some(op @ (PackSigned | PackUnsigned)), _) if is_long => {
                let [low, high] = [args[0], args[1]].map(|arg| {
                    let halves = [self.half(arg, 0), self.half(arg, 1)];
                    self.vector_op(op, halved(result), &halves)
                });
                Some(self.concatenate(low, high))
            }
            (Some(PackSigned | PackUnsigned), _) => None,
            (_, Op::Cast { op, arg }) if let Some(value) = self.simpler_cast(op, arg, result) => {
                Some(value)
            }
            _ if is_long => {
                let [low, high] = [0, 1].map(|index| {
                    let halves: Parts = args.iter().map(|&arg| self.half(arg, index)).collect();
                    self.repeat(op, &halves, halved(result))
                });
                Some(self.concatenate(low, high))
            }
            // The zeros after a short vector could raise an exception in a division.
            (_, Op::Binary { op, .. }) if op.is_division() || op == BinaryOp::FDiv => None,
            _ if is_short && first.bytes() == result.bytes() => {
                let long: Parts = args.iter().map(|&arg| self.lengthen(arg)).collect();
                let value = self.repeat(op, &long, self.lengthened_type(result));
                Some(self.shorten(value, result))
            }
            _ => None,
        }
    }

    /// The same operation on other arguments.
    fn repeat(&mut self, mut op: Op, args: &[Value], result: VectorType) -> Value {
        match &mut op {
            Op::Unary { arg, .. } | Op::Cast { arg, .. } => *arg = args[0],
            Op::Binary { lhs, rhs, .. }
            | Op::IntCompare { lhs, rhs, .. }
            | Op::FloatCompare { lhs, rhs, .. } => {
                *lhs = args[0];
                *rhs = args[1];
            }
            Op::Intrinsic { args: list, .. } => *list = self.builder.make_list(args),
            _ => unreachable!("no other instruction computes a vector"),
        }
        self.builder.push(op, Type::Vector(result))
    }

    /// A cast that changes the size of lanes, as an operation that only vectors have.
    fn simpler_cast(&mut self, op: CastOp, arg: Value, result: VectorType) -> Option<Value> {
        let from = self.vector_type(arg);
        let op = match (op, from.lane, result.lane) {
            (CastOp::Trunc, ..) => {
                // The machines that have vector registers put the low bytes first.
                let step = from.lane.bytes() / result.lane.bytes();
                let narrow = VectorType::new(result.lane, step * result.lanes())?;
                let narrow = self.builder.bitcast(arg, Type::Vector(narrow));
                let picks = (0..result.lanes()).map(|lane| lane * step);
                return Some(self.shuffle(narrow, narrow, picks));
            }
            (CastOp::SExt, ..) => VectorOp::SExtLow,
            (CastOp::ZExt, ..) => VectorOp::ZExtLow,
            (CastOp::SIntToFloat, Lane::I32, Lane::F64)
            | (CastOp::FloatConvert, Lane::F32, Lane::F64) => VectorOp::ConvertLow,
            (CastOp::FloatToSInt, Lane::F64, Lane::I32)
            | (CastOp::FloatConvert, Lane::F64, Lane::F32)
                if from.bytes() == REGISTER_BYTES =>
            {
                VectorOp::ConvertLow
            }
            _ => return None,
        };
        Some(self.vector_op(op, result, &[arg]))
    }

    /// `SExtLow`, `ZExtLow` or `ConvertLow`.
    fn simpler_widening(&mut self, op: VectorOp, arg: Value, result: VectorType) -> Option<Value> {
        let from = self.vector_type(arg);
        if result.lanes() > from.lanes() && from.bytes() != REGISTER_BYTES {
            return None;
        }
        if from.bytes() > REGISTER_BYTES && from.lanes() > result.lanes() {
            let low = self.half(arg, 0);
            return Some(self.vector_op(op, result, &[low]));
        }
        if from.bytes().min(result.bytes()) < REGISTER_BYTES {
            let long = self.lengthen(arg);
            let value = self.vector_op(op, self.lengthened_type(result), &[long]);
            return Some(self.shorten(value, result));
        }
        if result.bytes() == REGISTER_BYTES || result.lanes() > from.lanes() {
            return None;
        }
        let count = result.lanes() / 2;
        let upper = match from.bytes() {
            REGISTER_BYTES => {
                let picks = (0..from.lanes()).map(|lane| count + lane % count);
                self.shuffle(arg, arg, picks)
            }
            _ => self.half(arg, 1),
        };
        let low = self.vector_op(op, halved(result), &[arg]);
        let high = self.vector_op(op, halved(result), &[upper]);
        Some(self.concatenate(low, high))
    }

    fn picks(&self, shuffle_args: &[Value]) -> Vec<u32> {
        let number = |&pick: &Value| self.builder.as_bits(pick).unwrap_or_default() as u32;
        shuffle_args[2..].iter().map(number).collect()
    }

    fn simpler_shuffle(
        &mut self,
        args: &[Value],
        from: VectorType,
        result: VectorType,
    ) -> Option<Value> {
        let picks = self.picks(args);
        let count = from.lanes();
        if result.bytes() > REGISTER_BYTES {
            let (low, high) = picks.split_at(picks.len() / 2);
            let low = self.shuffle(args[0], args[1], low.iter().copied());
            let high = self.shuffle(args[0], args[1], high.iter().copied());
            return Some(self.concatenate(low, high));
        }
        if from.bytes() > REGISTER_BYTES {
            return Some(self.shuffle_of_halves([args[0], args[1]], &picks));
        }
        if from.bytes().min(result.bytes()) == REGISTER_BYTES {
            return None;
        }
        let a = self.lengthen(args[0]);
        let b = self.lengthen(args[1]);
        let long_count = filling_register(from.lane).lanes();
        let moved = picks
            .iter()
            .map(|pick| pick / count * long_count + pick % count);
        let value = self.shuffle(a, b, moved.cycle().take(long_count as usize));
        Some(self.shorten(value, result))
    }

    /// Picks from the four halves of two vectors.
    fn shuffle_of_halves(&mut self, sources: [Value; 2], picks: &[u32]) -> Value {
        let count = self.vector_type(sources[0]).lanes() / 2;
        let mut used: Vec<u32> = picks.iter().map(|pick| pick / count).collect();
        used.sort_unstable();
        used.dedup();
        if let [first] | [first, _] = used[..] {
            let last = used[used.len() - 1];
            let [a, b] = [first, last].map(|half| self.half(sources[half as usize / 2], half % 2));
            let moved = |&pick: &u32| pick % count + if pick / count == first { 0 } else { count };
            return self.shuffle(a, b, picks.iter().map(moved));
        }
        let [a, b] = sources.map(|source| {
            let low = self.half(source, 0);
            let high = self.half(source, 1);
            self.shuffle(low, high, picks.iter().map(|pick| pick % (2 * count)))
        });
        let length = picks.len() as u32;
        let chosen = (0..)
            .zip(picks)
            .map(|(at, pick)| at + pick / (2 * count) * length);
        self.shuffle(a, b, chosen)
    }
}
