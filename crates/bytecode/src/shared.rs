//! The entries that bodies share: types, signatures, constants, inline assembly and options.

use planum_ir::{
    Aggregate, AsmOperand, AsmRole, Field, Function, InlineAsm, Passing, Routine, Signature, Type,
    VectorType,
};
use planum_target::{Extensions, FunctionOptions, Rules};

use crate::Result;
use crate::bytes::{Input, Put};
use crate::codes::*;
use crate::shape::{MAX_TABLE_OPERANDS, Shape};

/// More would make interning them in a function slow.
pub const MAX_TYPES: usize = 4096;

/// A type apart from any function.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum TypeEntry {
    /// A scalar or a vector.
    Plain(Type),
    Aggregate(Aggregate),
}

impl TypeEntry {
    pub fn of(func: &Function, ty: Type) -> TypeEntry {
        match ty {
            Type::Aggregate(aggregate) => TypeEntry::Aggregate(func.aggregate(aggregate).clone()),
            _ => TypeEntry::Plain(ty),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Constant {
    /// Of any scalar type that is wide enough.
    Bits(u128),
    Routine(Routine),
}

#[derive(Default)]
pub struct Shared {
    /// With the preloaded ones first.
    pub types: Vec<TypeEntry>,
    /// With the plain one first.
    pub signatures: Vec<Signature>,
    pub constants: Vec<Constant>,
    pub asms: Vec<InlineAsm>,
    /// With the default ones first.
    pub options: Vec<FunctionOptions>,
}

const VECTOR: usize = 12;
const AGGREGATE: usize = 13;

fn write_plain_type(out: &mut Vec<u8>, ty: Type) {
    match ty {
        Type::Vector(vector) => out.extend([
            VECTOR as u8,
            code(LANES, vector.lane) as u8,
            vector.lanes().ilog2() as u8,
        ]),
        _ => out.index(code(PRELOADED_TYPES, ty)),
    }
}

fn read_plain_type(input: &mut Input<'_>, tag: usize) -> Result<Type> {
    if tag != VECTOR {
        return PRELOADED_TYPES
            .get(tag)
            .copied()
            .ok_or_else(|| input.error("an aggregate lies in another"));
    }
    let vector = VectorType::new(input.one_of(LANES)?, 1 << input.below(32)?);
    vector
        .map(Type::Vector)
        .ok_or_else(|| input.error("a vector has too many lanes"))
}

fn write_type(out: &mut Vec<u8>, entry: &TypeEntry) {
    match entry {
        TypeEntry::Plain(ty) => write_plain_type(out, *ty),
        TypeEntry::Aggregate(Aggregate {
            kind,
            size,
            align,
            fields,
        }) => {
            out.extend([
                AGGREGATE as u8,
                code(AGGREGATE_KINDS, *kind) as u8,
                align.log2(),
            ]);
            out.number((*size).into());
            out.index(fields.len());
            for field in fields {
                out.number(field.offset.into());
                write_plain_type(out, field.ty);
            }
        }
    }
}

fn read_type(input: &mut Input<'_>) -> Result<TypeEntry> {
    let tag = input.below(AGGREGATE + 1)?;
    if tag != AGGREGATE {
        return read_plain_type(input, tag).map(TypeEntry::Plain);
    }
    let kind = input.one_of(AGGREGATE_KINDS)?;
    let align = input.align()?;
    let size = input.narrow()?;
    let fields = input.list(|input| {
        let offset = input.narrow()?;
        let tag = input.below(AGGREGATE + 1)?;
        Ok(Field {
            offset,
            ty: read_plain_type(input, tag)?,
        })
    })?;
    Ok(TypeEntry::Aggregate(Aggregate {
        kind,
        size,
        align,
        fields: fields.into(),
    }))
}

/// A signature starts with one more than its count of fixed arguments, and this bit above that.
const IS_MICROSOFT: u64 = 1 << 32;

fn write_signature(out: &mut Vec<u8>, signature: &Signature) {
    let fixed = signature.fixed.map_or(0, |fixed| u64::from(fixed) + 1);
    out.number(fixed | (u64::from(signature.is_microsoft) * IS_MICROSOFT));
    out.index(signature.passing.len());
    for &passing in &signature.passing {
        match passing {
            Passing::Direct => out.push(0),
            Passing::Result => out.push(1),
            Passing::Chain => out.push(3),
            Passing::Clause => out.push(4),
            Passing::ByValue { size, align } => {
                out.extend([2, align.log2()]);
                out.number(size.into());
            }
        }
    }
}

fn read_signature(input: &mut Input<'_>) -> Result<Signature> {
    let first = input.below(2 * IS_MICROSOFT as usize)? as u64;
    let is_microsoft = first & IS_MICROSOFT != 0;
    let fixed = (first as u32).checked_sub(1);
    let passing = input.list(|input| match input.below(5)? {
        0 => Ok(Passing::Direct),
        1 => Ok(Passing::Result),
        3 => Ok(Passing::Chain),
        4 => Ok(Passing::Clause),
        _ => Ok(Passing::ByValue {
            align: input.align()?,
            size: input.narrow()?,
        }),
    })?;
    Ok(Signature {
        fixed,
        passing,
        is_microsoft,
    })
}

/// A routine is stored by name, after this tag. Lower tags count the bytes of a number.
const ROUTINE: usize = 17;

fn write_constant(out: &mut Vec<u8>, constant: &Constant) {
    match constant {
        Constant::Bits(bits) => {
            out.string(&bits.to_le_bytes()[..16 - bits.leading_zeros() as usize / 8])
        }
        Constant::Routine(routine) => {
            out.index(ROUTINE);
            out.string(routine.name().as_bytes());
        }
    }
}

fn read_constant(input: &mut Input<'_>) -> Result<Constant> {
    match input.below(ROUTINE + 1)? {
        ROUTINE => Routine::from_name(input.text()?)
            .map(Constant::Routine)
            .ok_or_else(|| input.error("a routine is unknown")),
        len => Ok(Constant::Bits(
            input
                .take(len)?
                .iter()
                .rev()
                .fold(0, |bits, &byte| bits << 8 | u128::from(byte)),
        )),
    }
}

/// A higher code is an input that is tied to the operand whose number is the excess.
const ROLES: &[AsmRole] = &[
    AsmRole::Output { early: false },
    AsmRole::Output { early: true },
    AsmRole::Input,
    AsmRole::Memory { written: false },
    AsmRole::Memory { written: true },
];

fn write_asm(
    out: &mut Vec<u8>,
    InlineAsm {
        template,
        operands,
        clobbers,
        clobbers_memory,
        volatile,
    }: &InlineAsm,
) {
    out.string(template.as_bytes());
    out.extend([u8::from(*volatile), u8::from(*clobbers_memory)]);
    out.index(operands.len());
    for operand in operands {
        out.index(match operand.role {
            AsmRole::Tied(number) => ROLES.len() + usize::from(number),
            role => code(ROLES, role),
        });
        out.string(operand.constraint.as_bytes());
    }
    out.index(clobbers.len());
    for name in clobbers.iter() {
        out.string(name.as_bytes());
    }
}

fn read_asm(input: &mut Input<'_>) -> Result<InlineAsm> {
    let template = input.text()?.into();
    let volatile = input.switch()?;
    let clobbers_memory = input.switch()?;
    let operands = input.list(|input| {
        let code = input.below(ROLES.len() + 256)?;
        let role = ROLES
            .get(code)
            .copied()
            .unwrap_or_else(|| AsmRole::Tied((code - ROLES.len()) as u8));
        Ok(AsmOperand {
            role,
            constraint: input.text()?.into(),
        })
    })?;
    let clobbers = input.list(|input| input.text().map(String::from))?;
    Ok(InlineAsm {
        template,
        operands,
        clobbers,
        clobbers_memory,
        volatile,
    })
}

fn write_options(out: &mut Vec<u8>, options: &FunctionOptions) {
    out.index(code(LEVELS, options.level));
    out.index(code(STACK_PROTECTORS, options.stack_protector));
    out.number(options.rules.bits().into());
    // Zero is for `None`.
    out.number(options.extensions.map_or(0, |sets| sets.bits() + 1));
    out.number(options.fixed_registers.into());
}

fn read_options(input: &mut Input<'_>) -> Result<FunctionOptions> {
    let level = input.one_of(LEVELS)?;
    let stack_protector = input.one_of(STACK_PROTECTORS)?;
    let Some(rules) = Rules::from_bits(input.narrow()?) else {
        return Err(input.error("a rule is unknown"));
    };
    let extensions = match input.number()?.checked_sub(1).map(Extensions::from_bits) {
        Some(None) => return Err(input.error("an instruction set is unknown")),
        sets => sets.flatten(),
    };
    let fixed_registers = input.narrow()?;
    Ok(FunctionOptions {
        level,
        stack_protector,
        rules,
        extensions,
        fixed_registers,
    })
}

fn write_list<T>(out: &mut Vec<u8>, items: &[T], write: fn(&mut Vec<u8>, &T)) {
    out.index(items.len());
    for item in items.iter() {
        write(out, item);
    }
}

impl Shared {
    /// The entries that are never written.
    pub fn preloaded() -> Shared {
        let types = PRELOADED_TYPES
            .iter()
            .copied()
            .map(TypeEntry::Plain)
            .collect();
        Shared {
            types,
            signatures: vec![Signature::default()],
            options: vec![FunctionOptions::default()],
            ..Shared::default()
        }
    }

    pub fn write(&self, shapes: &[&[u8]]) -> Vec<u8> {
        let mut out = Vec::new();
        write_list(&mut out, &self.types[PRELOADED_TYPES.len()..], write_type);
        write_list(&mut out, &self.signatures[1..], write_signature);
        write_list(&mut out, &self.constants, write_constant);
        write_list(&mut out, &self.asms, write_asm);
        write_list(&mut out, shapes, |out, shape| out.extend_from_slice(shape));
        if self.options.len() > 1 {
            write_list(&mut out, &self.options[1..], write_options);
        }
        out
    }

    pub fn read(mut input: Input<'_>) -> Result<(Shared, Vec<Shape>)> {
        let mut shared = Shared::preloaded();
        shared.types.extend(input.list(read_type)?);
        if shared.types.len() > MAX_TYPES {
            return Err(input.error("there are too many types"));
        }
        shared.signatures.extend(input.list(read_signature)?);
        shared.constants = input.list(read_constant)?;
        shared.asms = input.list(read_asm)?;
        let shapes = input.list(|input| {
            let mut shape = Shape::default();
            shape.read(input, shared.types.len(), shared.signatures.len())?;
            if shape.forms.len() > MAX_TABLE_OPERANDS {
                Err(input.error("a shared shape is too long"))
            } else {
                Ok(shape)
            }
        })?;
        if !input.rest().is_empty() {
            shared.options.extend(input.list(read_options)?);
        }
        input.finish()?;
        Ok((shared, shapes))
    }
}
