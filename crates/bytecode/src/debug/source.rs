//! Units, types and functions, as the source has them.

use planum_ir::debug::*;
use planum_ir::{EntityRef, FileId, GlobalId, Module, Position};

use super::flag;
use crate::Result;
use crate::bytes::{Input, Put};
use crate::codes::code;

const ENCODINGS: &[Encoding] = {
    use Encoding::*;
    &[
        Boolean,
        Signed,
        Unsigned,
        SignedCharacter,
        UnsignedCharacter,
        Float,
        Complex,
    ]
};
const QUALIFIERS: &[Qualifier] = &[
    Qualifier::Const,
    Qualifier::Volatile,
    Qualifier::Restrict,
    Qualifier::Atomic,
];

#[derive(Clone, Copy)]
enum Kind {
    Base,
    Pointer,
    Qualified,
    Typedef,
    Array,
    Record,
    Enum,
    Function,
}

const KINDS: &[Kind] = {
    use Kind::*;
    &[
        Base, Pointer, Qualified, Typedef, Array, Record, Enum, Function,
    ]
};

struct Writer(Vec<u8>);

pub fn write_source(debug: &DebugInfo) -> Vec<u8> {
    let mut writer = Writer(Vec::new());
    writer.list(debug.types.values(), Writer::source_type);
    writer.list(debug.units.values(), Writer::unit);
    writer.list(&debug.functions, Writer::subprogram);
    writer.0
}

impl Writer {
    fn list<I>(&mut self, items: I, mut write: impl FnMut(&mut Writer, I::Item))
    where
        I: IntoIterator<IntoIter: ExactSizeIterator>,
    {
        let items = items.into_iter();
        self.0.index(items.len());
        for item in items {
            write(self, item);
        }
    }

    fn flag(&mut self, holds: bool) {
        self.0.push(holds.into());
    }

    fn name(&mut self, name: &str) {
        self.0.string(name.as_bytes());
    }

    fn ty(&mut self, ty: MaybeType) {
        self.0.optional(ty.map(TypeId::index));
    }

    fn position(&mut self, position: Option<Position>) {
        self.0
            .optional(position.map(|position| position.file.index()));
        if let Some(position) = position {
            self.0.number(position.line.into());
        }
    }

    fn kind(&mut self, kind: Kind) {
        self.0.push(kind as u8);
    }

    fn source_type(&mut self, ty: &SourceType) {
        match ty {
            SourceType::Base {
                name,
                encoding,
                size,
            } => {
                self.kind(Kind::Base);
                self.name(name);
                self.0.index(code(ENCODINGS, *encoding));
                self.0.number(*size);
            }
            SourceType::Pointer(target) => {
                self.kind(Kind::Pointer);
                self.ty(*target);
            }
            SourceType::Qualified(qualifier, ty) => {
                self.kind(Kind::Qualified);
                self.0.index(code(QUALIFIERS, *qualifier));
                self.ty(*ty);
            }
            SourceType::Typedef { name, ty, position } => {
                self.kind(Kind::Typedef);
                self.name(name);
                self.ty(*ty);
                self.position(*position);
            }
            SourceType::Array {
                element,
                count,
                is_vector,
            } => {
                self.kind(Kind::Array);
                self.ty(*element);
                let (form, number) = match *count {
                    Count::Unknown => (0, 0),
                    Count::Fixed(count) => (1, count),
                    Count::Variable(variable) => (2, variable.as_u32().into()),
                };
                self.0.number(form);
                self.0.number(number);
                self.flag(*is_vector);
            }
            SourceType::Record {
                name,
                is_union,
                size,
                members,
            } => {
                self.kind(Kind::Record);
                self.name(name);
                self.flag(*is_union);
                self.0.number(size.map_or(0, |size| size + 1));
                self.list(members, Writer::member);
            }
            SourceType::Enum {
                name,
                underlying,
                size,
                enumerators,
            } => {
                self.kind(Kind::Enum);
                self.name(name);
                self.0.index(underlying.index());
                self.0.number(*size);
                self.list(enumerators, |this, (name, value)| {
                    this.name(name);
                    this.0.signed((value >> 64) as i64);
                    this.0.signed(*value as i64);
                });
            }
            SourceType::Function(function) => {
                self.kind(Kind::Function);
                self.function_type(function);
            }
        }
    }

    fn member(&mut self, member: &Member) {
        self.name(&member.name);
        self.ty(member.ty);
        self.0.number(member.offset);
        self.flag(member.bits.is_some());
        self.0
            .extend(member.bits.into_iter().flat_map(<[u8; 2]>::from));
    }

    fn function_type(&mut self, function: &FunctionType) {
        self.ty(function.result);
        self.list(&function.params, |this, &param| this.ty(param));
        self.flag(function.is_variadic);
        self.flag(function.has_prototype);
    }

    fn variable(&mut self, variable: &SourceVariable) {
        self.name(&variable.name);
        self.ty(variable.ty);
        self.position(variable.position);
        self.0.index(variable.scope.index());
        self.0.index(match variable.storage {
            Storage::Parameter => 0,
            Storage::Automatic => 1,
            Storage::Static(None) => 2,
            Storage::Static(Some(global)) => 3 + global.index(),
        });
    }

    fn unit(&mut self, unit: &SourceUnit) {
        for text in [&unit.path, &unit.directory, &unit.flags] {
            self.0.string(text);
        }
        self.list(&unit.variables, Writer::variable);
        self.list(&unit.named_types, |this, ty| this.0.index(ty.index()));
        self.list(&unit.macros, Writer::macro_event);
    }

    fn macro_event(&mut self, event: &MacroEvent) {
        let (form, line) = match *event {
            MacroEvent::Define { line, .. } => (0, line),
            MacroEvent::Undefine { line, .. } => (1, line),
            MacroEvent::Enter { line, .. } => (2, line),
            MacroEvent::Leave => (3, 0),
        };
        self.0.number(form);
        self.0.number(line.into());
        match event {
            MacroEvent::Define { text, .. } | MacroEvent::Undefine { name: text, .. } => {
                self.0.string(text)
            }
            MacroEvent::Enter { file, .. } => self.0.index(file.index()),
            MacroEvent::Leave => {}
        }
    }

    fn subprogram(&mut self, function: &Subprogram) {
        self.0.index(function.global.index());
        self.0.index(function.unit.index());
        self.name(&function.name);
        self.function_type(&function.ty);
        self.list(function.scopes.values(), |this, outer| {
            this.0.index(outer.index())
        });
        self.list(function.variables.values(), Writer::variable);
        self.list(&function.labels, |this, label| {
            this.name(&label.name);
            this.position(Some(label.position));
            this.0.number(label.code_line.into());
        });
    }
}

/// How many there are of each thing that an index can name.
struct Reader {
    globals: usize,
    files: usize,
    types: usize,
    units: usize,
}

pub fn read_source(mut input: Input<'_>, module: &Module) -> Result<DebugInfo> {
    let types = input.count()?;
    let mut reader = Reader {
        globals: module.globals.len(),
        files: module.files.len(),
        types,
        units: 0,
    };
    let types = (0..types)
        .map(|_| reader.source_type(&mut input))
        .collect::<Result<_>>()?;
    let units = input.list(|input| reader.unit(input))?;
    reader.units = units.len();
    let functions = input.list(|input| reader.subprogram(input))?;
    input.finish()?;
    Ok(DebugInfo {
        units: units.into(),
        types,
        functions,
        split_path: None,
    })
}

impl Reader {
    fn ty(&self, input: &mut Input<'_>) -> Result<MaybeType> {
        Ok(input.optional_below(self.types)?.map(TypeId::new))
    }

    fn position(&self, input: &mut Input<'_>) -> Result<Option<Position>> {
        let Some(file) = input.optional_below(self.files)? else {
            return Ok(None);
        };
        Ok(Some(Position {
            file: FileId::new(file),
            line: input.narrow()?,
            column: 0,
            inlined: None,
        }))
    }

    fn source_type(&self, input: &mut Input<'_>) -> Result<SourceType> {
        Ok(match input.one_of(KINDS)? {
            Kind::Base => SourceType::Base {
                name: input.text()?.into(),
                encoding: input.one_of(ENCODINGS)?,
                size: input.number()?,
            },
            Kind::Pointer => SourceType::Pointer(self.ty(input)?),
            Kind::Qualified => SourceType::Qualified(input.one_of(QUALIFIERS)?, self.ty(input)?),
            Kind::Typedef => SourceType::Typedef {
                name: input.text()?.into(),
                ty: self.ty(input)?,
                position: self.position(input)?,
            },
            Kind::Array => SourceType::Array {
                element: self.ty(input)?,
                count: match input.below(3)? {
                    0 => input.number().map(|_| Count::Unknown)?,
                    1 => Count::Fixed(input.number()?),
                    _ => Count::Variable(VariableId::new(input.below(u32::MAX as usize)?)),
                },
                is_vector: flag(input)?,
            },
            Kind::Record => SourceType::Record {
                name: input.text()?.into(),
                is_union: flag(input)?,
                size: input.number()?.checked_sub(1),
                members: input.list(|input| self.member(input))?,
            },
            Kind::Enum => SourceType::Enum {
                name: input.text()?.into(),
                underlying: TypeId::new(input.below(self.types)?),
                size: input.number()?,
                enumerators: input.list(|input| {
                    let name = input.text()?.into();
                    let high = i128::from(input.signed()?);
                    Ok((name, high << 64 | i128::from(input.signed()? as u64)))
                })?,
            },
            Kind::Function => SourceType::Function(self.function_type(input)?),
        })
    }

    fn member(&self, input: &mut Input<'_>) -> Result<Member> {
        Ok(Member {
            name: input.text()?.into(),
            ty: self.ty(input)?,
            offset: input.number()?,
            bits: if flag(input)? {
                Some(input.array::<2>()?.into())
            } else {
                None
            },
        })
    }

    fn function_type(&self, input: &mut Input<'_>) -> Result<FunctionType> {
        Ok(FunctionType {
            result: self.ty(input)?,
            params: input.list(|input| self.ty(input))?,
            is_variadic: flag(input)?,
            has_prototype: flag(input)?,
        })
    }

    fn variable(&self, input: &mut Input<'_>, scopes: usize) -> Result<SourceVariable> {
        Ok(SourceVariable {
            name: input.text()?.into(),
            ty: self.ty(input)?,
            position: self.position(input)?,
            scope: ScopeId::new(input.below(scopes)?),
            storage: match input.below(3 + self.globals)? {
                0 => Storage::Parameter,
                1 => Storage::Automatic,
                other => Storage::Static(other.checked_sub(3).map(GlobalId::new)),
            },
        })
    }

    fn unit(&self, input: &mut Input<'_>) -> Result<SourceUnit> {
        Ok(SourceUnit {
            path: input.string()?.into(),
            directory: input.string()?.into(),
            flags: input.string()?.into(),
            variables: input.list(|input| self.variable(input, 1))?,
            named_types: input.list(|input| input.below(self.types).map(TypeId::new))?,
            macros: input.list(|input| self.macro_event(input))?,
        })
    }

    fn macro_event(&self, input: &mut Input<'_>) -> Result<MacroEvent> {
        let form = input.below(4)?;
        let line = input.narrow()?;
        Ok(match form {
            0 => MacroEvent::Define {
                line,
                text: input.string()?.into(),
            },
            1 => MacroEvent::Undefine {
                line,
                name: input.string()?.into(),
            },
            2 => MacroEvent::Enter {
                line,
                file: FileId::new(input.below(self.files)?),
            },
            _ => MacroEvent::Leave,
        })
    }

    fn subprogram(&self, input: &mut Input<'_>) -> Result<Subprogram> {
        let global = GlobalId::new(input.below(self.globals)?);
        let unit = UnitId::new(input.below(self.units)?);
        let name = input.text()?.into();
        let ty = self.function_type(input)?;
        let count = input.count()?;
        let outer = |index: usize| input.below(index.max(1)).map(ScopeId::new);
        let scopes = (0..count).map(outer).collect::<Result<_>>()?;
        let variables = input.list(|input| self.variable(input, count))?.into();
        let labels = input.list(|input| {
            Ok(SourceLabel {
                name: input.text()?.into(),
                position: self
                    .position(input)?
                    .ok_or_else(|| input.error("a label has no position"))?,
                code_line: input.narrow()?,
            })
        })?;
        Ok(Subprogram {
            global,
            unit,
            name,
            ty,
            scopes,
            variables,
            labels,
        })
    }
}
