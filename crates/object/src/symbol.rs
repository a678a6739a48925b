//! Symbols. The numbers of the enums are ELF's.

use std::borrow::Cow;

use crate::ids::SectionId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    #[default]
    Local = 0,
    Global = 1,
    Weak = 2,
    /// One definition serves the whole process.
    Unique = 10,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SymbolKind {
    #[default]
    None = 0,
    Object = 1,
    Function = 2,
    Section = 3,
    File = 4,
    ThreadLocal = 6,
    /// A function that the loader calls, to learn what address the symbol is to have.
    IndirectFunction = 10,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default = 0,
    Internal = 1,
    Hidden = 2,
    Protected = 3,
}

/// What a symbol's value counts from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Home {
    #[default]
    Undefined,
    Absolute,
    /// The linker finds room for it. The value is its alignment.
    Common,
    Section(SectionId),
}

#[derive(Clone, Debug, Default)]
pub struct Symbol<'a> {
    pub name: Cow<'a, str>,
    pub binding: Binding,
    pub kind: SymbolKind,
    pub visibility: Visibility,
    pub home: Home,
    pub value: u64,
    pub size: u64,
}

impl<'a> Symbol<'a> {
    /// One that another object defines.
    pub fn undefined(name: impl Into<Cow<'a, str>>) -> Symbol<'a> {
        Symbol {
            name: name.into(),
            binding: Binding::Global,
            ..Symbol::default()
        }
    }
}
