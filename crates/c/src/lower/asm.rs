//! The operands of `asm` statements.

use planum_base::Loc;
use planum_ir::{self as ir, Aggregate, AggregateKind, Align, AsmRole, Field, Op, Value};

use super::function::FunctionLowering;
use crate::tree::AsmId;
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
        let (mut outputs, mut args) = (Vec::new(), Vec::<Value>::new());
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
            (aggregate.size, aggregate.align) = (
                offset + self.b.size_of(ty),
                aggregate.align.max(self.b.align_of(ty)),
            );
        }
        aggregate.size = aggregate.align.round_up(aggregate.size.into()) as u32;
        self.intern(&aggregate)
    }
}
