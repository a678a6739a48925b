//! The functions of the C library as the front end sees them: with C's types, attributes, and what
//! a call may become. The facts come from the table in [`planum_target::library`].

use planum_target::Target;
pub use planum_target::library::returns_twice;
use planum_target::library::{self as table, Entry, Format, Library, Operation, Promise};

use crate::attributes::{AttributeFlags, FormatStyle};
use crate::math;
use crate::types::{Class, Type};

#[derive(Clone, Copy)]
pub struct LibraryFunction {
    /// See [`Entry::signature`].
    pub signature: &'static str,
    /// The floating type that the name's suffix stands for.
    pub real: Type,
    pub flags: AttributeFlags,
    pub folding: Folding,
    /// The number of the format's parameter.
    pub format: Option<(FormatStyle, u32)>,
    /// ISO C reserves the name, so it is the library's even in a strict dialect.
    pub is_standard: bool,
}

/// What a call may become.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folding {
    None,
    Memcpy,
    Memmove,
    Memset,
    Strlen,
    Strcmp,
    Abs,
    IsDigit,
    Fabs,
    Copysign,
    Sqrt,
    /// A number, if the arguments are constant: see [`crate::math`].
    Constant,
    Real,
    Imaginary,
    Conjugate,
    Alloca,
    /// A fortified function whose last parameter is the destination's size, after the number of
    /// bytes to write.
    CheckedMemory,
}

pub fn lookup(name: &str, target: Target) -> Option<LibraryFunction> {
    if let Some(entry) = table::function(name) {
        return Some(LibraryFunction::of(entry, Type::DOUBLE));
    }
    let with_evaluation = |stem: &str| {
        let can_evaluate = math::Function::named(stem).is_some();
        Some((table::mathematical(stem)?, can_evaluate))
    };
    let ((entry, can_evaluate), real) = split_float_suffix(name, target, with_evaluation)?;
    let mut function = LibraryFunction::of(entry, real);
    if can_evaluate && function.folding == Folding::None {
        function.folding = Folding::Constant;
    }
    Some(function)
}

impl LibraryFunction {
    fn of(entry: Entry, real: Type) -> LibraryFunction {
        LibraryFunction {
            signature: entry.signature,
            real,
            flags: match entry.promise {
                Promise::Nothing => AttributeFlags::empty(),
                Promise::Pure => AttributeFlags::PURE,
                Promise::Const => AttributeFlags::CONST,
                Promise::Allocates => AttributeFlags::MALLOC,
                Promise::Exits => AttributeFlags::NO_RETURN,
                Promise::Aborts => AttributeFlags::NO_RETURN | AttributeFlags::COLD,
            },
            folding: Folding::of(entry),
            format: entry.format.map(|format| match format {
                Format::Printf(parameter) => (FormatStyle::Printf, parameter),
                Format::Scanf(parameter) => (FormatStyle::Scanf, parameter),
            }),
            is_standard: entry.is_standard,
        }
    }
}

impl Folding {
    fn of(entry: Entry) -> Folding {
        match (entry.operation, entry.effect) {
            (Some(Operation::Abs), _) => Folding::Abs,
            (Some(Operation::IsDigit), _) => Folding::IsDigit,
            (Some(Operation::Fabs), _) => Folding::Fabs,
            (Some(Operation::Copysign), _) => Folding::Copysign,
            (Some(Operation::Sqrt), _) => Folding::Sqrt,
            (Some(Operation::Real), _) => Folding::Real,
            (Some(Operation::Imaginary), _) => Folding::Imaginary,
            (Some(Operation::Conjugate), _) => Folding::Conjugate,
            (Some(Operation::Alloca), _) => Folding::Alloca,
            (Some(Operation::CheckedMemory), _) => Folding::CheckedMemory,
            (None, Some(Library::Memcpy)) => Folding::Memcpy,
            (None, Some(Library::Memmove)) => Folding::Memmove,
            (None, Some(Library::Memset)) => Folding::Memset,
            (None, Some(Library::Strlen)) => Folding::Strlen,
            (None, Some(Library::Strcmp)) => Folding::Strcmp,
            (None, _) => Folding::None,
        }
    }
}

/// Finds `name` in a table of names without their suffixes, and gives the type that its suffix
/// stands for.
pub fn split_float_suffix<T>(
    name: &str,
    target: Target,
    table: impl Fn(&str) -> Option<T>,
) -> Option<(T, Type)> {
    let suffixes = [
        ("", Class::Double, true),
        ("f", Class::Float, true),
        ("l", Class::LongDouble, true),
        ("f32", Class::Float32, true),
        ("f64", Class::Float64, true),
        ("f32x", Class::Float32x, true),
        ("f64x", Class::Float64x, Class::Float64x.exists_on(target)),
        ("f128", Class::Float128, target.has_float128()),
        ("q", Class::Float128, target.has_float128()),
    ];
    let mut available = suffixes.into_iter().filter(|&(.., exists)| exists);
    available.find_map(|(suffix, class, _)| {
        Some((table(name.strip_suffix(suffix)?)?, Type::basic(class)))
    })
}
