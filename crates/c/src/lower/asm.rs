//! The operands of `asm` statements.

use planum_base::Loc;
use planum_ir::{
    self as ir, Aggregate, AggregateKind, Align, AsmRole, Field, InlineAsm, Op, Value,
};

use super::function::FunctionLowering;
use crate::ids::LocalId;
use crate::tree::{AsmId, LocalFlags, operand_in_register};
use crate::types::{Class, Type};

impl FunctionLowering<'_, '_, '_> {
    /// Records and complex numbers go in a register as their bytes.
    fn register_type(&self, ty: Type) -> ir::Type {
        match self.types.class(ty) {
            Class::Struct | Class::Union | Class::Complex => {
                ir::Type::int_of_bytes(self.types.size(ty) as u32)
                    .expect("the parser has checked the size")
            }
            _ => self.types[ty].ir,
        }
    }

    pub fn asm(&mut self, id: AsmId, loc: Loc) {
        let statement = &self.tree[id];
        let mut outputs = Vec::new();
        let mut args = Vec::<Value>::new();
        for (operand, &expr) in statement.asm.operands.iter().zip(&statement.operands) {
            let ty = self.tree[expr].ty;
            let value = match operand.role {
                AsmRole::Output { .. } => {
                    outputs.push((expr, self.place(expr)));
                    continue;
                }
                AsmRole::Memory { .. } => {
                    let place = self.place(expr);
                    args.push(self.address(&place));
                    continue;
                }
                AsmRole::Tied(_)
                    if let Some((_, place)) =
                        outputs.iter().find(|&&(output, _)| output == expr) =>
                {
                    self.load(place)
                }
                AsmRole::Input | AsmRole::Tied(_) => self.value(expr),
            };
            let mut bits = self.value_to_bits(value, ty, self.register_type(ty));
            // An input that is wider than its output gives its low part, whichever register of a
            // pair holds that.
            if let AsmRole::Tied(output) = operand.role {
                let shared =
                    self.register_type(self.tree[statement.operands[usize::from(output)]].ty);
                if shared.is_int()
                    && self.b.ty(bits).is_int()
                    && self.types.size(ty) > self.types.target.pointer_bytes().into()
                {
                    bits = self.b.resize(ir::CastOp::ZExt, bits, shared);
                }
            }
            args.push(bits);
        }
        let types: Vec<ir::Type> = outputs
            .iter()
            .map(|(_, place)| self.register_type(place.ty))
            .collect();
        let ty = self.outputs_type(&types);
        let op = Op::Asm {
            asm: self.b.asms.push(statement.asm.clone()),
            args: self.b.make_list(&args),
        };
        let result = self.with_position(loc, |this| this.b.push(op, ty));
        for (index, (_, place)) in outputs.iter().enumerate() {
            let bits = if outputs.len() == 1 {
                result
            } else {
                self.b.extract(result, index as u32)
            };
            let value = self.value_from_bits(bits, place.ty);
            self.store(place, value);
        }
    }

    /// What the register of a register variable holds now.
    pub fn read_register(&mut self, local: LocalId) -> Value {
        let local = &self.tree[local];
        let label = self.unit.context.names.name(local.register);
        let output = operand_in_register(AsmRole::Output { early: false }, label);
        let asm = InlineAsm {
            operands: vec![output],
            volatile: true,
            ..InlineAsm::default()
        };
        let op = Op::Asm {
            asm: self.b.asms.push(asm),
            args: self.b.make_list(&[]),
        };
        let ty = self.types[local.ty].ir;
        self.with_position(local.loc, |this| this.b.push(op, ty))
    }

    #[cold]
    pub fn fill_from_register(&mut self, local: LocalId) {
        let value = self.read_register(local);
        let place = self.local_place(local);
        self.store(&place, value);
    }

    /// At a declaration without an initializer. A variable that nothing writes is instead read
    /// from its register at each use, and one that is assigned needs no first value.
    pub fn start_register_variable(&mut self, local: LocalId) {
        let flags = self.tree[local].flags;
        if flags.contains(LocalFlags::WRITTEN)
            && !flags.contains(LocalFlags::ASSIGNED)
            && self.is_word_in_register(local)
        {
            self.fill_from_register(local);
        }
    }

    pub fn is_word_in_register(&self, local: LocalId) -> bool {
        let local = &self.tree[local];
        let class = self.types.class(local.ty);
        let fits = self.types.size(local.ty) <= self.types.target.pointer_bytes().into();
        local.register != planum_base::Symbol::EMPTY
            && fits
            && (class.is_real() || class == Class::Pointer)
    }

    fn outputs_type(&mut self, types: &[ir::Type]) -> ir::Type {
        if types.len() < 2 {
            return types.first().copied().unwrap_or(ir::Type::Void);
        }
        let mut aggregate = Aggregate {
            kind: AggregateKind::Struct,
            size: 0,
            align: Align::BYTE,
            fields: Default::default(),
        };
        for &ty in types {
            let offset = self.b.align_of(ty).round_up(aggregate.size.into()) as u32;
            aggregate.fields.push(Field { offset, ty });
            aggregate.size = offset + self.b.size_of(ty);
            aggregate.align = aggregate.align.max(self.b.align_of(ty));
        }
        aggregate.size = aggregate.align.round_up(aggregate.size.into()) as u32;
        self.intern(&aggregate)
    }
}
