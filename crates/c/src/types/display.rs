//! Types as a programmer would write them.

use planum_base::{Interner, Symbol};

use super::{Class, Detail, Length, Quals, Type, Types};

/// Shared parts can make a type's spelling exponentially long, so it is cut near this length.
const MAX_SHOWN_BYTES: usize = 400;
const MAX_SHOWN_TYPES: u32 = 64;
const MAX_SHOWN_PARAMETERS: usize = 32;

impl Class {
    /// The spelling of a class from `Void` to `Float128`.
    pub fn name(self) -> &'static str {
        const NAMES: [&str; Class::BASIC.len()] = [
            "void",
            "_Bool",
            "char",
            "signed char",
            "unsigned char",
            "short",
            "unsigned short",
            "int",
            "unsigned int",
            "long",
            "unsigned long",
            "long long",
            "unsigned long long",
            "__int128",
            "unsigned __int128",
            "__fp16",
            "_Float16",
            "float",
            "_Float32",
            "_Float32x",
            "double",
            "_Float64",
            "_Float64x",
            "long double",
            "_Float128",
        ];
        NAMES[self as usize]
    }
}

impl Quals {
    /// The keywords, separated by spaces.
    pub fn spelling(self) -> String {
        let words = ["const", "volatile", "restrict", "_Atomic"]
            .into_iter()
            .zip(Quals::all());
        words
            .filter(|&(_, bit)| self.contains(bit))
            .map(|(word, _)| word)
            .collect::<Vec<_>>()
            .join(" ")
    }
}

impl Types {
    pub fn spell(&self, ty: Type, names: &Interner) -> String {
        let mut budget = MAX_SHOWN_TYPES;
        self.spell_around(ty, String::new(), names, &mut budget)
    }

    fn spell_around(&self, ty: Type, inner: String, names: &Interner, budget: &mut u32) -> String {
        if inner.len() > MAX_SHOWN_BYTES || *budget == 0 {
            return format!("... {inner}");
        }
        *budget -= 1;
        let data = &self[ty];
        let join = |a: &str, b: &str| {
            if a.is_empty() || b.is_empty() {
                format!("{a}{b}")
            } else {
                format!("{a} {b}")
            }
        };
        let inner = match data.detail {
            Detail::Array(Length::Fixed(count)) => format!("{inner}[{count}]"),
            Detail::Array(Length::Unknown) => format!("{inner}[]"),
            Detail::Array(_) => format!("{inner}[*]"),
            Detail::Function(prototype) => {
                let params = if prototype.is_declared {
                    prototype.params.of(&self.params)
                } else {
                    &[]
                };
                let mut params: Vec<String> = params
                    .iter()
                    .take(MAX_SHOWN_PARAMETERS)
                    .map(|&ty| self.spell_around(ty, String::new(), names, budget))
                    .collect();
                if prototype.variadic {
                    params.push("...".into());
                } else if params.is_empty() && prototype.is_declared {
                    params.push("void".into());
                }
                format!("{inner}({})", params.join(", "))
            }
            _ if data.class == Class::Pointer && data.plain != Type::NULLPTR => {
                let pointer = format!("*{}", join(&ty.quals().spelling(), &inner));
                let binds_loosely = matches!(self.class(data.base), Class::Array | Class::Function);
                if binds_loosely {
                    format!("({pointer})")
                } else {
                    pointer
                }
            }
            _ => {
                let specifiers = join(&ty.quals().spelling(), &self.specifier(ty, names));
                return if inner.starts_with('[') {
                    specifiers + &inner
                } else {
                    join(&specifiers, &inner)
                };
            }
        };
        self.spell_around(data.base, inner, names, budget)
    }

    fn specifier(&self, ty: Type, names: &Interner) -> String {
        match (self.tag(ty), self.class(ty)) {
            (Some(tag), _) if tag.name != Symbol::EMPTY => {
                format!("{} {}", tag.kind.keyword(), names.name(tag.name))
            }
            (Some(tag), _) if tag.alias != Symbol::EMPTY => names.name(tag.alias).into(),
            (Some(tag), _) => format!("{} <anonymous>", tag.kind.keyword()),
            (_, Class::Pointer) => "nullptr_t".into(),
            (_, Class::Complex) => format!("_Complex {}", self.specifier(self.base(ty), names)),
            (_, Class::Vector) => format!(
                "__vector({}) {}",
                self.lanes(ty),
                self.specifier(self.base(ty), names)
            ),
            (_, class) => class.name().into(),
        }
    }
}
