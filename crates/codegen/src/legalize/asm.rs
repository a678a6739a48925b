//! Cuts the operands of inline assembly into parts that each fit a register of their constraint.
//!
//! On MIPS a `double` under `"r"` is *carried* as an `i64`, which is then cut into two words. On
//! x86-64 an `int` under `"x"` is carried as an `f32`.

use planum_ir::{AsmOperand, AsmRef, AsmRole, CastOp, Field, Op, Type, Value, ValueList};

use super::Legalizer;
use super::parts::{Fields, Leaves, Parts};
use crate::lowered::AsmPart;
use crate::machine::Machine;
use crate::regs::Bank;

/// The offsets that any machine's memory operands reach, with room for the object's later words.
const NEAR: std::ops::Range<i64> = -32_000..32_000;

/// A result of the statement.
struct Output {
    ty: Type,
    carrier: Type,
    /// In the order of memory.
    parts: Fields,
}

/// The statement that takes the place of the old one.
#[derive(Default)]
struct Statement {
    parts: Vec<AsmPart>,
    args: Vec<Value>,
    /// For each operand so far, what it gives if it is an output in registers.
    outputs: Vec<Option<Output>>,
}

impl Statement {
    fn add_parts(&mut self, role: AsmRole, count: usize, offset: i32) {
        let operand = self.outputs.len() as u8;
        self.parts.extend((0..count as u16).map(|index| AsmPart {
            operand,
            index,
            role,
            offset,
        }));
    }

    fn output(&self, number: u8) -> Option<&Output> {
        self.outputs.get(usize::from(number))?.as_ref()
    }
}

fn is_output(operand: &AsmOperand) -> bool {
    matches!(operand.role, AsmRole::Output { .. })
}

impl<M: Machine> Legalizer<'_, M> {
    pub(super) fn lower_asm(&mut self, asm: AsmRef, args: ValueList, ty: Type) -> Option<Value> {
        let operands = &self.builder.asms[asm].operands;
        let output_count = operands.iter().filter(|operand| is_output(operand)).count();
        let output_types: Vec<Type> = match output_count {
            0 | 1 => vec![ty],
            _ => self.fields(ty).iter().map(|field| field.ty).collect(),
        };
        let args: Parts = self.builder.list(args).into();
        let statement = self.cut_operands(asm, &args, &output_types);

        let outputs = || statement.outputs.iter().flatten();
        let fields: Fields = outputs().flat_map(|output| output.parts.clone()).collect();
        let tuple = self.tuple(fields.iter().map(|field| field.ty));
        let args = self.builder.make_list(&statement.args);
        let inst = self.push_final(Op::Asm { asm, args }, tuple);
        let mut results = self.take_apart(inst, fields.len()).into_iter();
        let mut values = Parts::new();
        for output in outputs() {
            let offsets = output.parts.iter().map(|field| field.offset);
            let leaves: Leaves = offsets.zip(&mut results).collect();
            values.push(self.unload(&leaves, output));
        }
        self.lowered.asm_parts.insert(inst, statement.parts);
        match values[..] {
            [] => None,
            [only] => Some(only),
            _ => Some(self.join(ty, &values)),
        }
    }

    fn cut_operands(&mut self, asm: AsmRef, args: &[Value], output_types: &[Type]) -> Statement {
        const COUNTED: &str = "the verifier has counted the operands";
        let mut statement = Statement::default();
        let mut args = args.iter().copied();
        let mut output_types = output_types.iter().copied();
        for number in 0..self.builder.asms[asm].operands.len() {
            let role = self.builder.asms[asm].operands[number].role;
            let mut output = None;
            match role {
                AsmRole::Output { .. } => {
                    let ty = output_types.next().expect(COUNTED);
                    let carrier = self.carrier(asm, number, ty).unwrap_or(ty);
                    let parts = self.register_fields(carrier);
                    statement.add_parts(role, parts.len(), 0);
                    output = Some(Output { ty, carrier, parts });
                }
                AsmRole::Memory { .. } => {
                    let address = args.next().expect(COUNTED);
                    let (base, offset) = match M::ASM_MEMORY_HAS_OFFSET {
                        true => self.base_and_offset(address),
                        false => (address, 0),
                    };
                    statement.add_parts(role, 1, offset);
                    statement.args.push(base);
                }
                AsmRole::Input | AsmRole::Tied(_) => {
                    let value = args.next().expect(COUNTED);
                    let parts = self.cut_input(&statement, asm, number, value);
                    statement.add_parts(role, parts.len(), 0);
                    statement.args.extend(parts);
                }
            }
            statement.outputs.push(output);
        }
        statement
    }

    /// The type that holds the bits of a `ty` in the registers of an operand. `None` if its
    /// constraint allows no registers.
    fn carrier(&self, asm: AsmRef, number: usize, ty: Type) -> Option<Type> {
        let constraint = &self.builder.asms[asm].operands[number].constraint;
        let allowed = self.machine.asm_registers(constraint, ty);
        let is_integer = ty.is_int() || ty == Type::Ptr;
        let natural = if is_integer { Bank::Int } else { Bank::Float };
        let bank = (allowed & natural.regs())
            .first()
            .or(allowed.first())?
            .bank();
        if bank == natural && (is_integer || self.machine.is_legal(ty)) {
            return Some(ty);
        }
        Some(match (bank, self.builder.size_of(ty)) {
            (Bank::Int, size) => Type::int_of_bytes(size).unwrap_or(ty),
            (Bank::Float, ..=4) => Type::F32,
            (Bank::Float, 8) => Type::F64,
            (Bank::Float, 16) => Type::F128,
            (Bank::Float, _) => ty,
        })
    }

    /// The legal parts of a type, in the order of memory.
    fn register_fields(&mut self, ty: Type) -> Fields {
        let mut fields = Fields::new();
        self.assemble(ty, 0, &mut |this, field: Field| {
            fields.push(field);
            this.builder.undef(field.ty)
        });
        fields.sort_by_key(|field| field.offset);
        fields
    }

    fn cut_input(
        &mut self,
        statement: &Statement,
        asm: AsmRef,
        number: usize,
        value: Value,
    ) -> Parts {
        let ty = self.builder.ty(value);
        let mut carried = match self.carrier(asm, number, ty) {
            Some(carrier) => self.load_carrier(value, carrier),
            // An immediate may be wider than a register.
            None if self.builder.op(value).is_constant() => return [value][..].into(),
            None => value,
        };
        // A word that is tied to a pair is its low half.
        if let AsmRole::Tied(output) = self.builder.asms[asm].operands[number].role
            && let Some(output) = statement.output(output)
            && output.parts.len() == 2
            && output.carrier.is_int()
            && self.builder.ty(carried).is_int()
            && self.machine.is_legal(self.builder.ty(carried))
        {
            carried = self.wide_cast(CastOp::ZExt, carried, output.carrier);
        }
        let mut leaves = self.leaves(carried);
        leaves.sort_by_key(|&(offset, _)| offset);
        leaves.into_iter().map(|(_, leaf)| leaf).collect()
    }

    fn load_carrier(&mut self, mut value: Value, carrier: Type) -> Value {
        let ty = self.builder.ty(value);
        if ty == carrier {
            return value;
        }
        if ty < Type::I32 {
            value = self.promote(value, false);
        }
        let leaves = self.leaves(value);
        self.reinterpret(&leaves, carrier)
    }

    fn unload(&mut self, leaves: &[(u32, Value)], output: &Output) -> Value {
        if output.ty != output.carrier && output.ty < Type::I32 {
            let word = self.reinterpret(leaves, Type::I32);
            return self.builder.cast(CastOp::Trunc, word, output.ty);
        }
        self.reinterpret(leaves, output.ty)
    }

    /// Takes constant steps out of an address, so that neighbouring objects can share a register.
    fn base_and_offset(&self, address: Value) -> (Value, i32) {
        let mut base = address;
        let mut offset = 0i64;
        while let Op::Index {
            base: inner,
            index,
            stride,
        } = *self.builder.op(base)
            && let Some(index) = self.builder.as_int(index)
            && let Some(step) = index.checked_mul(stride.into())
            && NEAR.contains(&offset.saturating_add(step))
        {
            base = inner;
            offset += step;
        }
        (base, offset as i32)
    }
}
