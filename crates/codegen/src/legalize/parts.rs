//! Values that are held as their parts, and the operations that treat all parts alike.

use planum_ir::{
    Aggregate, AggregateKind, Align, Block, Field, Op, SlotData, SlotKind, Type, Value, ValueList,
};
use planum_target::Endian;
use smallvec::{SmallVec, smallvec};

use super::{Fate, Legalizer};
use crate::Machine;

pub(super) type Parts = SmallVec<[Value; 4]>;
pub(super) type Fields = SmallVec<[Field; 4]>;
/// Legal values, each at its offset in some object.
pub(super) type Leaves = SmallVec<[(u32, Value); 4]>;

impl<M: Machine> Legalizer<'_, M> {
    pub(super) fn int_type(&self, bytes: u32) -> Type {
        Type::int_of_bytes(bytes).expect("scalars have the sizes of integers")
    }

    /// The parts of a vector or of an illegal type. Of an integer's two, the low one comes first.
    pub(super) fn fields(&self, ty: Type) -> Fields {
        let size = self.builder.size_of(ty);
        match ty {
            Type::Aggregate(aggregate) => {
                Fields::from_slice(&self.builder.aggregate(aggregate).fields)
            }
            Type::Vector(vector) => self.vector_fields(vector),
            _ if ty.is_float() => smallvec![Field {
                offset: 0,
                ty: self.int_type(size)
            }],
            _ => {
                let offsets = if self.builder.target.endian() == Endian::Little {
                    [0, size / 2]
                } else {
                    [size / 2, 0]
                };
                let ty = self.int_type(size / 2);
                Fields::from_slice(&offsets.map(|offset| Field { offset, ty }))
            }
        }
    }

    /// The parts of an operand of the instruction being rewritten.
    pub(super) fn parts(&mut self, value: Value) -> Parts {
        let ty = self.builder.ty(value);
        let value = self.resolve(value);
        match *self.builder.op(value) {
            Op::Build(list) => self
                .builder
                .list(list)
                .iter()
                .map(|&part| self.resolve(part))
                .collect(),
            Op::Undef => self
                .fields(ty)
                .iter()
                .map(|field| self.builder.undef(field.ty))
                .collect(),
            Op::Const(bits) => {
                let fields = self.fields(ty);
                let step = self.builder.bits_of(fields[0].ty);
                (0..)
                    .zip(fields)
                    .map(|(at, field)| self.builder.constant(field.ty, bits.get() >> (at * step)))
                    .collect()
            }
            _ => (0..self.fields(ty).len() as u32)
                .map(|lane| self.builder.extract(value, lane))
                .collect(),
        }
    }

    /// The value that has these parts.
    pub(super) fn join(&mut self, ty: Type, parts: &[Value]) -> Value {
        if self.machine.is_legal(ty) {
            return self.builder.build(ty, parts);
        }
        let list = self.builder.make_list(parts);
        let pos = self.builder.pos;
        self.builder.make(Op::Build(list), ty, pos)
    }

    pub(super) fn leaves(&mut self, value: Value) -> Leaves {
        let mut leaves = Leaves::new();
        self.add_leaves(self.resolve(value), 0, &mut leaves);
        leaves
    }

    fn add_leaves(&mut self, value: Value, offset: u32, leaves: &mut Leaves) {
        let ty = self.builder.ty(value);
        if self.machine.is_legal(ty) {
            return leaves.push((offset, value));
        }
        for (field, &part) in self.fields(ty).iter().zip(&self.parts(value)) {
            self.add_leaves(part, offset + field.offset, leaves);
        }
    }

    /// Makes a `ty` out of whatever `leaf` gives for each legal part, in the order of `leaves`.
    pub(super) fn assemble(
        &mut self,
        ty: Type,
        offset: u32,
        leaf: &mut dyn FnMut(&mut Self, Field) -> Value,
    ) -> Value {
        if self.machine.is_legal(ty) {
            return leaf(self, Field { offset, ty });
        }
        let parts: Parts = self
            .fields(ty)
            .iter()
            .map(|field| self.assemble(field.ty, offset + field.offset, leaf))
            .collect();
        self.join(ty, &parts)
    }

    /// Takes a block's parameters away, to be given again.
    pub(super) fn take_params(&mut self, block: Block) -> Vec<Value> {
        let params = self.builder.params(block).to_vec();
        for &param in params.iter() {
            self.builder.detach_param(param);
        }
        self.builder.blocks[block].params = ValueList::new();
        params
    }

    pub(super) fn split_params(&mut self, block: Block) {
        if self
            .builder
            .params(block)
            .iter()
            .all(|&param| self.machine.is_legal(self.builder.ty(param)))
        {
            return;
        }
        for param in self.take_params(block) {
            let ty = self.builder.ty(param);
            if self.machine.is_legal(ty) {
                self.builder.attach_param(block, param);
            } else {
                let whole = self.assemble(ty, 0, &mut |this, leaf| {
                    this.builder.add_param(block, leaf.ty)
                });
                self.set_fate(param, Fate::Replaced(whole));
            }
        }
    }

    pub(super) fn flatten_edges(&mut self, inst: Value) {
        for edge in self.builder.op(inst).edges().iter() {
            if !self
                .builder
                .edge_args(edge)
                .iter()
                .all(|&arg| self.machine.is_legal(self.builder.ty(arg)))
            {
                let args = self.builder.edge_args(edge).to_vec();
                let flat: Vec<Value> = args
                    .into_iter()
                    .flat_map(|arg| self.leaves(arg))
                    .map(|(_, leaf)| leaf)
                    .collect();
                self.builder.edges[edge].args = self.builder.make_list(&flat);
            }
        }
    }

    /// The type of several values that an instruction defines or returns together.
    pub(super) fn tuple(&mut self, types: impl Iterator<Item = Type>) -> Type {
        let fields: Fields = types.map(|ty| Field { offset: 0, ty }).collect();
        match fields[..] {
            [] => return Type::Void,
            [only] => return only.ty,
            _ => {}
        }
        let tuple = self.builder.intern_aggregate(&Aggregate {
            kind: AggregateKind::Struct,
            size: 0,
            align: Align::BYTE,
            fields,
        });
        tuple.expect("a function has room for the few shapes of results")
    }

    /// Emits an instruction that is to stay as it is.
    pub(super) fn push_final(&mut self, op: Op, ty: Type) -> Value {
        let inst = self.builder.push(op, ty);
        self.set_fate(inst, Fate::Final);
        inst
    }

    /// The `count` results of the instruction that was just emitted, whose type is their tuple.
    pub(super) fn take_apart(&mut self, inst: Value, count: usize) -> Parts {
        if count == 1 {
            return smallvec![inst];
        }
        let mut results = Parts::new();
        for index in 0..count as u32 {
            let result = self.builder.extract(inst, index);
            self.set_fate(result, Fate::Final);
            results.push(result);
        }
        results
    }

    pub(super) fn temporary_for(&mut self, ty: Type) -> Value {
        self.temporary(self.builder.size_of(ty))
    }

    pub(super) fn temporary(&mut self, size: u32) -> Value {
        let align = Align::of(
            size.next_power_of_two()
                .min(self.builder.target.max_align())
                .into(),
        );
        self.builder.new_slot(SlotData {
            size,
            align,
            kind: SlotKind::Plain,
        })
    }

    pub(super) fn select(&mut self, cond: Value, then: Value, otherwise: Value, ty: Type) -> Value {
        let pairs = self.parts(then).into_iter().zip(self.parts(otherwise));
        let parts: Parts = pairs
            .map(|(then, otherwise)| self.builder.select(cond, then, otherwise))
            .collect();
        self.join(ty, &parts)
    }
}
