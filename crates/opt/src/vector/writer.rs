//! Makes vector instructions that lie in no block yet.
//!
//! They can be made in any order, and need not all be used. Those that the chosen results need are
//! then priced, and perhaps placed: each just before its first user, which keeps few registers busy.

use planum_ir::*;
use planum_target::VectorAbilities as Able;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::graph::Extreme;
use super::machine::{Machine, NARROW_BYTES};
use super::range::Sign;
use crate::body::Body;

/// The registers that hold all lanes of one value, in order. If the lanes do not fill even the
/// smallest register, there is one, and what follows them in it means nothing.
pub type Parts = SmallVec<[Value; 4]>;

/// Where the first lane lies in memory.
#[derive(Clone, Copy)]
pub struct Address {
    pub base: Value,
    pub offset: i64,
    pub access: Access,
    /// The instruction before which loads must be made, if they cannot wait for their users.
    pub pinned_before: Option<Value>,
}

/// A parameter of a vector loop.
#[derive(Clone, Copy)]
pub struct Carry {
    pub param: Value,
    pub first: Value,
    pub next: Value,
}

pub struct Writer<'b, 'a> {
    pub body: &'b mut Body<'a>,
    pub machine: Machine,
    /// How many lanes each value has.
    pub lanes: u32,
    /// Whether what does not depend on memory or on a parameter is computed once, before a loop.
    hoists: bool,
    splats: FxHashMap<(Value, Type), Value>,
    varying: FxHashSet<Value>,
    pins: FxHashMap<Value, Value>,
}

/// Shapes.
impl<'b, 'a> Writer<'b, 'a> {
    pub fn new(body: &'b mut Body<'a>, machine: Machine, lanes: u32, hoists: bool) -> Self {
        Writer {
            body,
            machine,
            lanes,
            hoists,
            splats: FxHashMap::default(),
            varying: FxHashSet::default(),
            pins: FxHashMap::default(),
        }
    }

    /// The type of each part of a value with such lanes.
    pub fn part_type(&self, lane: Lane) -> VectorType {
        let bytes = (self.lanes * lane.bytes()).clamp(NARROW_BYTES, self.machine.bytes);
        vector_of(lane, bytes)
    }

    pub fn part_count(&self, lane: Lane) -> u32 {
        (self.lanes * lane.bytes()).div_ceil(self.machine.bytes)
    }

    /// How many lanes of each part mean something.
    pub fn lanes_per_part(&self, lane: Lane) -> u32 {
        self.lanes / self.part_count(lane)
    }

    pub fn fills_parts(&self, lane: Lane) -> bool {
        self.lanes * lane.bytes() >= NARROW_BYTES
    }

    pub fn shape(&self, vector: Value) -> VectorType {
        match self.body.ty(vector) {
            Type::Vector(shape) => shape,
            other => unreachable!("{other:?} is not a vector"),
        }
    }
}

/// The one source of a shuffle, and its picks.
pub fn as_permutation(body: &Body, value: Value) -> Option<(Value, Vec<u32>)> {
    let Op::Intrinsic {
        kind: Intrinsic::Vector(VectorOp::Shuffle),
        args,
    } = *body.op(value)
    else {
        return None;
    };
    let ([a, b], picks) = body.list(args).split_first_chunk()?;
    let Type::Vector(source) = body.ty(*a) else {
        return None;
    };
    let number = |&pick: &Value| Some(body.as_bits(pick)? as u32 % source.lanes());
    let picks = picks.iter().map(number).collect::<Option<_>>()?;
    (a == b).then_some((*a, picks))
}

pub fn vector_of(lane: Lane, bytes: u32) -> VectorType {
    VectorType::new(lane, bytes / lane.bytes()).expect("sizes are powers of two")
}

/// Single instructions.
impl Writer<'_, '_> {
    pub fn make(&mut self, op: Op, ty: Type) -> Value {
        let pos = self.body.pos;
        let inst = self.body.make(op, ty, pos);
        let mut varies = matches!(op, Op::Param | Op::Load { .. } | Op::Store { .. });
        self.body
            .for_each_operand(inst, |operand| varies |= self.varying.contains(&operand));
        if varies {
            self.varying.insert(inst);
        }
        inst
    }

    pub fn binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        let wrap = Wrap::empty();
        self.make(Op::Binary { op, wrap, lhs, rhs }, self.body.ty(lhs))
    }

    /// An operation with one number for every lane.
    pub fn binary_imm(&mut self, op: BinaryOp, lhs: Value, number: i128) -> Value {
        let rhs = self.number(self.shape(lhs), number);
        self.binary(op, lhs, rhs)
    }

    pub fn cast(&mut self, op: CastOp, arg: Value, ty: Type) -> Value {
        match *self.body.op(arg) {
            _ if self.body.ty(arg) == ty => arg,
            Op::Cast { op: inner, arg } if op == inner && op == CastOp::Bitcast => {
                self.cast(op, arg, ty)
            }
            _ => self.make(Op::Cast { op, arg }, ty),
        }
    }

    /// The same bytes as other lanes.
    pub fn view(&mut self, vector: Value, lane: Lane) -> Value {
        let shape = vector_of(lane, self.shape(vector).bytes());
        self.cast(CastOp::Bitcast, vector, Type::Vector(shape))
    }

    pub fn vector_op(&mut self, op: VectorOp, args: &[Value], result: VectorType) -> Value {
        let kind = Intrinsic::Vector(op);
        let args = self.body.make_list(args);
        self.make(Op::Intrinsic { kind, args }, Type::Vector(result))
    }

    /// An operation on two vectors of the result's type.
    pub fn lanewise(&mut self, op: VectorOp, a: Value, b: Value) -> Value {
        self.vector_op(op, &[a, b], self.shape(a))
    }

    /// Picks lanes from those of `a`, followed by those of `b`.
    pub fn shuffle(&mut self, a: Value, b: Value, picks: impl IntoIterator<Item = u32>) -> Value {
        let source = self.shape(a);
        let picks: SmallVec<[u32; 32]> = picks.into_iter().collect();
        if picks.iter().copied().eq(0..source.lanes()) {
            return a;
        }
        let is_uniform = a == b && matches!(self.body.op(a), Op::Splat(_));
        if is_uniform && picks.len() as u32 == source.lanes() {
            return a;
        }
        if a == b
            && let Some(both) = self.shuffle_again(a, &picks)
        {
            return both;
        }
        let mut args = vec![a, b];
        for &pick in &picks {
            let pick = if a == b { pick % source.lanes() } else { pick };
            args.push(self.body.int(Type::I32, pick.into()));
        }
        let result = vector_of(source.lane, picks.len() as u32 * source.lane.bytes());
        self.vector_op(VectorOp::Shuffle, &args, result)
    }

    /// One shuffle for the work of two, if the second takes a table of bytes anyway.
    fn shuffle_again(&mut self, vector: Value, picks: &[u32]) -> Option<Value> {
        let shape = self.shape(vector);
        let inner = self.body.as_cast(vector, CastOp::Bitcast).unwrap_or(vector);
        let (source, earlier) = as_permutation(self.body, inner)?;
        let keeps_size =
            picks.len() as u32 == shape.lanes() && self.body.ty(source) == self.body.ty(inner);
        if shape.lane != Lane::I8 || !keeps_size || !self.machine.can(Able::SHUFFLE_BYTES) {
            return None;
        }
        let size = self.shape(inner).lane.bytes();
        let origin =
            |pick: u32| earlier[(pick % shape.lanes() / size) as usize] * size + pick % size;
        let bytes = self.view(source, Lane::I8);
        Some(self.shuffle(bytes, bytes, picks.iter().copied().map(origin)))
    }

    pub fn extract(&mut self, from: Value, index: u32) -> Value {
        self.make(Op::Extract { from, index }, self.body.ty(from).lane())
    }

    /// A scalar as the type of a lane. Integers are read as signed.
    pub fn fit_scalar(&mut self, scalar: Value, lane: Lane) -> Value {
        let scalar = match self.body.ty(scalar) {
            _ if lane.is_float() => return scalar,
            _ if let Some(number) = self.body.as_int(scalar) => {
                return self.body.int(lane.ty(), number);
            }
            Type::Ptr => self.cast(CastOp::Bitcast, scalar, self.body.index_type()),
            _ => scalar,
        };
        let is_wider = self.body.ty(scalar) > lane.ty();
        let op = if is_wider {
            CastOp::Trunc
        } else {
            CastOp::SExt
        };
        self.cast(op, scalar, lane.ty())
    }

    pub fn splat(&mut self, shape: VectorType, scalar: Value) -> Value {
        let key = (scalar, Type::Vector(shape));
        if let Some(&known) = self.splats.get(&key) {
            return known;
        }
        let lane = self.fit_scalar(scalar, shape.lane);
        let vector = self.make(Op::Splat(lane), key.1);
        self.splats.insert(key, vector);
        vector
    }

    pub fn number(&mut self, shape: VectorType, number: i128) -> Value {
        let scalar = self.body.constant(shape.lane.ty(), number as u128);
        self.splat(shape, scalar)
    }

    fn is_zero(&self, vector: Value) -> bool {
        matches!(*self.body.op(vector), Op::Splat(lane) if self.body.as_bits(lane) == Some(0))
    }

    /// The parts of a value, from a scalar for each lane.
    pub fn build(&mut self, lane: Lane, scalars: &[Value]) -> Parts {
        let shape = self.part_type(lane);
        let mut parts = Parts::new();
        for scalars in scalars.chunks(shape.lanes() as usize) {
            let mut lanes: Vec<Value> = scalars
                .iter()
                .map(|&scalar| self.fit_scalar(scalar, lane))
                .collect();
            lanes.resize(shape.lanes() as usize, self.body.constant(lane.ty(), 0));
            let lanes = self.body.make_list(&lanes);
            parts.push(self.make(Op::Build(lanes), Type::Vector(shape)));
        }
        parts
    }
}

/// Operations that take several instructions on some machines.
impl Writer<'_, '_> {
    pub fn compare(&mut self, cond: IntCond, lhs: Value, rhs: Value) -> Value {
        self.make(Op::IntCompare { cond, lhs, rhs }, self.body.ty(lhs))
    }

    pub fn greater(&mut self, sign: Sign, a: Value, b: Value) -> Value {
        if sign == Sign::Signed {
            return self.compare(IntCond::SGt, a, b);
        }
        let a = self.flip_sign(a);
        let b = self.flip_sign(b);
        self.compare(IntCond::SGt, a, b)
    }

    fn flip_sign(&mut self, vector: Value) -> Value {
        let sign_bit = 1 << (self.shape(vector).lane.bits() - 1);
        match *self.body.op(vector) {
            // Flipping the top bit is adding it.
            Op::Binary { op, lhs, rhs, .. } if op == BinaryOp::Add && self.is_hoisted(rhs) => {
                let addend = self.flip_sign(rhs);
                self.binary(op, lhs, addend)
            }
            _ => self.binary_imm(BinaryOp::Xor, vector, sign_bit),
        }
    }

    /// All bits set in the lanes that are negative.
    pub fn sign_of(&mut self, vector: Value) -> Value {
        let shape = self.shape(vector);
        if shape.lane == Lane::I64 && !self.machine.can(Able::COMPARE_64) {
            let halves = self.view(vector, Lane::I32);
            let signs = self.sign_of(halves);
            let doubled = self.shuffle(signs, signs, (0..2 * shape.lanes()).map(|at| at | 1));
            return self.view(doubled, Lane::I64);
        }
        let zero = self.number(shape, 0);
        self.greater(Sign::Signed, zero, vector)
    }

    pub fn blend(&mut self, mask: Value, then: Value, otherwise: Value) -> Value {
        let shape = self.shape(then);
        let (mask, kept) = match (self.is_zero(then), self.is_zero(otherwise)) {
            (_, true) => (mask, then),
            (true, _) => (self.binary_imm(BinaryOp::Xor, mask, -1), otherwise),
            _ => return self.vector_op(VectorOp::Blend, &[mask, then, otherwise], shape),
        };
        let bits = self.view(kept, shape.lane.as_integer());
        let masked = self.binary(BinaryOp::And, mask, bits);
        self.view(masked, shape.lane)
    }

    pub fn extreme(&mut self, which: Extreme, sign: Sign, a: Value, b: Value) -> Value {
        let lane = self.shape(a).lane;
        if self.machine.has_extremes(lane, sign) {
            let op = match which {
                Extreme::Min => sign.pick(VectorOp::SMin, VectorOp::UMin),
                Extreme::Max => sign.pick(VectorOp::SMax, VectorOp::UMax),
            };
            return self.lanewise(op, a, b);
        }
        if lane == Lane::I16 {
            let excess = self.lanewise(VectorOp::USubSaturate, a, b);
            return match which {
                Extreme::Min => self.binary(BinaryOp::Sub, a, excess),
                Extreme::Max => self.binary(BinaryOp::Add, excess, b),
            };
        }
        // The mask is set where `a` is chosen, so that a bound of zero takes no blend.
        let keeps_first = match which {
            Extreme::Min => self.greater(sign, b, a),
            Extreme::Max => self.greater(sign, a, b),
        };
        self.blend(keeps_first, a, b)
    }

    /// A shift of every lane by one constant.
    pub fn shift(&mut self, op: BinaryOp, vector: Value, count: u32) -> Value {
        let shape = self.shape(vector);
        match (op, shape.lane) {
            _ if count == 0 => vector,
            _ if count >= shape.lane.bits() && op != BinaryOp::AShr => self.number(shape, 0),
            (BinaryOp::Shl, _) if count == 1 => self.binary(BinaryOp::Add, vector, vector),
            (BinaryOp::AShr, _) if count + 1 >= shape.lane.bits() => self.sign_of(vector),
            (BinaryOp::AShr, Lane::I8 | Lane::I64) => {
                let shifted = self.shift(BinaryOp::LShr, vector, count);
                let sign_bit = 1 << (shape.lane.bits() - 1 - count);
                let biased = self.binary_imm(BinaryOp::Xor, shifted, sign_bit);
                self.binary_imm(BinaryOp::Sub, biased, sign_bit)
            }
            (_, Lane::I8) => {
                let pairs = self.view(vector, Lane::I16);
                let shifted = self.binary_imm(op, pairs, count.into());
                let shifted = self.view(shifted, Lane::I8);
                let own_bits = match op {
                    BinaryOp::Shl => 0xff << count,
                    _ => 0xff >> count,
                };
                self.binary_imm(BinaryOp::And, shifted, own_bits)
            }
            _ => self.binary_imm(op, vector, count.into()),
        }
    }
}

/// Memory.
impl Writer<'_, '_> {
    /// `start + turn * step`
    pub fn step_pointer(&mut self, start: Value, turn: Value, step: i64) -> Value {
        let (index, stride) = match u32::try_from(step) {
            Ok(stride) => (turn, stride),
            Err(_) => {
                let step = self.body.size(step);
                (self.binary(BinaryOp::Mul, turn, step), 1)
            }
        };
        let pointer = Op::Index {
            base: start,
            index,
            stride,
        };
        self.make(pointer, Type::Ptr)
    }

    /// A scalar or a whole vector, `distance` bytes on.
    pub fn load(&mut self, ty: Type, from: Address, distance: i64) -> Value {
        let (addr, offset, access) = self.operands(from, distance);
        let load = Op::Load {
            addr,
            offset,
            access,
        };
        let load = self.make(load, ty);
        if let Some(inst) = from.pinned_before {
            self.pins.insert(load, inst);
        }
        load
    }

    pub fn store(&mut self, value: Value, to: Address, distance: i64) -> Value {
        let (addr, offset, access) = self.operands(to, distance);
        let store = Op::Store {
            addr,
            offset,
            value,
            access,
        };
        self.make(store, Type::Void)
    }

    fn operands(&mut self, address: Address, distance: i64) -> (Value, i32, Access) {
        let offset = i32::try_from(address.offset + distance).expect("offsets are kept small");
        let access = Access {
            align: address.access.align.at(distance),
            ..address.access
        };
        (address.base, offset, access)
    }

    /// A vector whose first `count` lanes are read from memory.
    pub fn load_lanes(&mut self, lane: Lane, count: u32, from: Address, distance: i64) -> Value {
        let bytes = count * lane.bytes();
        if bytes >= NARROW_BYTES {
            return self.load(Type::Vector(vector_of(lane, bytes)), from, distance);
        }
        let piece = piece_of(bytes);
        let scalar = self.load(piece.ty(), from, distance);
        let shape = vector_of(piece, NARROW_BYTES);
        let vector = self.vector_op(VectorOp::FromScalar, &[scalar], shape);
        self.view(vector, lane)
    }

    pub fn load_parts(&mut self, lane: Lane, from: Address) -> Parts {
        let count = self.lanes_per_part(lane);
        let starts = (0..self.part_count(lane)).map(|part| part * count * lane.bytes());
        starts
            .map(|start| self.load_lanes(lane, count, from, start.into()))
            .collect()
    }

    /// Stores the first `bytes` of some registers, one after the other.
    pub fn store_parts(&mut self, parts: &[Value], bytes: u32, to: Address) -> Parts {
        if bytes < NARROW_BYTES {
            let pieces = self.view(parts[0], piece_of(bytes));
            let first = self.extract(pieces, 0);
            return Parts::from_slice(&[self.store(first, to, 0)]);
        }
        let step = i64::from(self.shape(parts[0]).bytes());
        let numbered = (0..).zip(parts);
        numbered
            .map(|(number, &part)| self.store(part, to, number * step))
            .collect()
    }
}

/// The lane that moves this many bytes between memory and a vector register in one instruction.
fn piece_of(bytes: u32) -> Lane {
    match bytes {
        1 => Lane::I8,
        2 => Lane::I16,
        4 => Lane::F32,
        _ => Lane::F64,
    }
}

/// Pricing and placing.
impl Writer<'_, '_> {
    fn is_hoisted(&self, value: Value) -> bool {
        self.hoists && !self.varying.contains(&value)
    }

    /// The instructions that the roots need and that lie in no block, each after its operands.
    pub fn schedule(&self, roots: &[Value]) -> Vec<Value> {
        let mut order = Vec::new();
        let mut seen = FxHashSet::default();
        for &root in roots {
            self.visit(root, &mut seen, &mut order);
        }
        order
    }

    /// The vectorizers limit the size of what they describe, and so the depth of this.
    fn visit(&self, value: Value, seen: &mut FxHashSet<Value>, order: &mut Vec<Value>) {
        let op = self.body.op(value);
        let is_waiting = !op.is_constant() && *op != Op::Param;
        if is_waiting && self.body.block_of(value).is_none() && seen.insert(value) {
            self.body
                .for_each_operand(value, |operand| self.visit(operand, seen, order));
            order.push(value);
        }
    }

    /// `None` if the machine cannot do it all in vectors.
    pub fn cost(&self, schedule: &[Value]) -> Option<u32> {
        let repeated = schedule.iter().filter(|&&inst| !self.is_hoisted(inst));
        repeated
            .map(|&inst| self.machine.cost(self.body, inst))
            .sum()
    }

    /// Puts instructions at the cursor, or if they can be hoisted at the end of `preheader`.
    pub fn place(&mut self, schedule: &[Value], preheader: Option<Block>) {
        let Builder { block, before, .. } = *self.body;
        for &inst in schedule {
            match (self.pins.get(&inst), preheader) {
                (Some(&pin), _) => self.body.insert(inst, block, Some(pin)),
                (_, Some(preheader)) if self.is_hoisted(inst) => {
                    self.body.insert(inst, preheader, None)
                }
                _ => self.body.insert(inst, block, before),
            }
        }
    }
}
