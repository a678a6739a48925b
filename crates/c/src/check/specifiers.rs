//! What declaration specifiers say, and the types that are declared before the unit begins.

use planum_base::{Loc, Symbol};
use planum_cpp::Standard;
use planum_ir::Align;
use planum_target::{LongDouble, VaList};

use super::{Binding, Checker};
use crate::attributes::{Attributes, Availability};
use crate::report::{Checked, Reported};
use crate::tree::ExprId;
use crate::types::{Class, DeclaredMember, LayoutRules, Length, Quals, TagKind, Type};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Storage {
    #[default]
    None,
    Typedef,
    Extern,
    Static,
    Auto,
    Register,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct SpecifierFlags: u16 {
        const THREAD_LOCAL = 1 << 0;
        const INLINE = 1 << 1;
        const NORETURN = 1 << 2;
        const CONSTEXPR = 1 << 3;
        /// The type is to come from the initializer.
        const INFERRED = 1 << 4;
        const IMPLICIT_INT = 1 << 5;
        /// The type was written with `struct`, `union` or `enum`.
        const TAG = 1 << 6;
        /// `signed` was written, here or in the typedef.
        const SIGNED = 1 << 7;
        /// `_Alignas` was written, though perhaps with 0.
        const ALIGNAS = 1 << 8;

        const ONLY_IN_DECLARATIONS = Self::THREAD_LOCAL.bits() | Self::INLINE.bits()
            | Self::NORETURN.bits() | Self::CONSTEXPR.bits() | Self::INFERRED.bits();
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Specifiers {
    pub ty: Type,
    pub storage: Storage,
    pub flags: SpecifierFlags,
    pub alignas: Option<Align>,
    pub attributes: Attributes,
    pub loc: Loc,
}

impl Specifiers {
    #[inline]
    pub fn has(&self, flags: SpecifierFlags) -> bool {
        self.flags.intersects(flags)
    }
}

/// The type specifiers seen so far.
#[derive(Clone, Copy, Default)]
pub struct TypeWords {
    /// From a word that no other can precede, such as `int`, `double` or a typedef name.
    pub base: Option<Type>,
    pub is_keyword: bool,
    pub modifiers: Modifiers,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Modifiers: u8 {
        const SHORT = 1 << 0;
        const LONG = 1 << 1;
        /// A second `long`.
        const LONG_LONG = 1 << 2;
        const SIGNED = 1 << 3;
        const UNSIGNED = 1 << 4;
        const COMPLEX = 1 << 5;

        const SIZE = Self::SHORT.bits() | Self::LONG.bits() | Self::LONG_LONG.bits();
        const SIGN = Self::SIGNED.bits() | Self::UNSIGNED.bits();
    }
}

impl Checker<'_> {
    pub(super) fn declare_builtin_types(&mut self) {
        self.va_list = match self.target.record().convention.va_list {
            VaList::Pointer => Type::VOID_POINTER,
            VaList::X86_64 => {
                let record = self.builtin_struct(
                    "__va_list_tag",
                    &[
                        ("gp_offset", Type::UINT),
                        ("fp_offset", Type::UINT),
                        ("overflow_arg_area", Type::VOID_POINTER),
                        ("reg_save_area", Type::VOID_POINTER),
                    ],
                );
                self.types.array_of(record, Length::Fixed(1))
            }
            VaList::Arm64 => self.builtin_struct(
                "__va_list",
                &[
                    ("__stack", Type::VOID_POINTER),
                    ("__gr_top", Type::VOID_POINTER),
                    ("__vr_top", Type::VOID_POINTER),
                    ("__gr_offs", Type::INT),
                    ("__vr_offs", Type::INT),
                ],
            ),
        };
        if self.target.has_int128() {
            self.declare_builtin_type("__int128_t", Type::INT128);
            self.declare_builtin_type("__uint128_t", Type::UINT128);
        }
        if self.target.long_double() == LongDouble::X87 {
            self.declare_builtin_type("__float128", Type::FLOAT128);
            self.declare_builtin_type("__float80", Type::LONG_DOUBLE);
        }
        if Class::Fp16.exists_on(self.target) {
            self.declare_builtin_type("__fp16", Type::basic(Class::Fp16));
        }
        self.declare_builtin_type("__builtin_va_list", self.va_list);
    }

    fn declare_builtin_type(&mut self, name: &str, ty: Type) {
        let name = self.context.names.intern(name);
        self.scopes.bind(
            name,
            Binding::Typedef {
                ty,
                availability: Availability::Available,
                is_signed: false,
            },
        );
    }

    fn builtin_struct(&mut self, tag: &str, fields: &[(&str, Type)]) -> Type {
        let names = &mut self.context.names;
        let record = self
            .types
            .new_tag(TagKind::Struct, names.intern(tag), Loc::NONE);
        let members = fields.iter().map(|&(name, ty)| DeclaredMember {
            name: names.intern(name),
            ty,
            loc: Loc::NONE,
            width: None,
            align: None,
            is_packed: false,
            availability: Availability::Available,
        });
        let members: Vec<_> = members.collect();
        self.types.lay_out(record, &members, LayoutRules::default());
        record
    }

    #[cold]
    pub fn report_unknown_type(&mut self, name: Symbol, loc: Loc) -> Reported {
        let text = self.name(name);
        let is_avx = matches!(text.trim_end_matches(['d', 'i']), "__m256" | "__m512");
        if is_avx
            || matches!(
                text,
                "_Decimal32" | "_Decimal64" | "_Decimal128" | "_Imaginary"
            )
        {
            return error!(self, loc, "'{text}' is not supported");
        }
        let tag = self
            .scopes
            .lookup_tag(name)
            .and_then(|(ty, _)| self.types.tag(ty));
        let hint = match tag {
            Some(tag) => format!("; did you mean '{} {text}'?", tag.kind.keyword()),
            None => {
                self.suggest_binding(name, |binding| matches!(binding, Binding::Typedef { .. }))
            }
        };
        error!(self, loc, "unknown type name '{text}'{hint}")
    }

    /// Gives the specifiers the type that their words and qualifiers make.
    #[inline]
    pub fn settle_type(
        &mut self,
        specs: &mut Specifiers,
        words: TypeWords,
        quals: Quals,
    ) -> Checked<()> {
        specs.ty = match words.base {
            Some(base) if words.modifiers.is_empty() && !specs.has(SpecifierFlags::INFERRED) => {
                base
            }
            _ => self.resolve_words(words, specs)?,
        };
        if !quals.is_empty() {
            specs.ty = self.qualified(specs.ty, quals, specs.loc)?;
        }
        Ok(())
    }

    fn resolve_words(&mut self, words: TypeWords, specs: &mut Specifiers) -> Checked<Type> {
        let TypeWords {
            base,
            is_keyword,
            modifiers,
        } = words;
        if modifiers.is_empty() {
            match base {
                Some(Type::VOID) if !is_keyword => {}
                Some(_) => specs.flags -= SpecifierFlags::INFERRED,
                None if specs.has(SpecifierFlags::INFERRED) => {}
                None => specs.flags |= SpecifierFlags::IMPLICIT_INT,
            }
            return Ok(base.unwrap_or(Type::INT));
        }
        specs.flags -= SpecifierFlags::INFERRED;
        specs.flags.set(
            SpecifierFlags::SIGNED,
            modifiers.contains(Modifiers::SIGNED),
        );
        let default = if modifiers == Modifiers::COMPLEX {
            Type::DOUBLE
        } else {
            Type::INT
        };
        let size = modifiers & Modifiers::SIZE;
        let sign = modifiers & Modifiers::SIGN;
        let real = match (base.unwrap_or(default), size) {
            _ if base.is_some() && !is_keyword || sign == Modifiers::SIGN => None,
            (Type::CHAR, _) if size.is_empty() && !sign.is_empty() => Some(Type::SCHAR),
            (Type::INT, Modifiers::SHORT) => Some(Type::SHORT),
            (Type::INT, Modifiers::LONG) => Some(Type::LONG),
            (Type::INT, _) if size == Modifiers::LONG | Modifiers::LONG_LONG => {
                Some(Type::LONG_LONG)
            }
            (Type::DOUBLE, Modifiers::LONG) if sign.is_empty() => Some(Type::LONG_DOUBLE),
            (Type::VOID | Type::BOOL, _) => None,
            (ty, _)
                if size.is_empty() && (sign.is_empty() || self.types.class(ty).is_integer()) =>
            {
                Some(ty)
            }
            _ => None,
        };
        let Some(real) = real else {
            bail!(self, specs.loc, "invalid combination of type specifiers")
        };
        let real = if sign == Modifiers::UNSIGNED {
            self.types.unsigned(real)
        } else {
            real
        };
        if !modifiers.contains(Modifiers::COMPLEX) {
            return Ok(real);
        }
        if self.types.class(real).is_half() {
            bail!(self, specs.loc, "'_Complex _Float16' is not supported");
        }
        if self.types.class(real).is_integer() {
            self.extension(specs.loc, "complex integers");
        } else if base.is_none() {
            self.extension(specs.loc, "'_Complex' without a floating type");
        }
        Ok(self.types.complex_of(real))
    }

    fn qualified(&mut self, ty: Type, quals: Quals, loc: Loc) -> Checked<Type> {
        if quals.contains(Quals::RESTRICT) {
            let mut element = ty;
            while self.types.class(element) == Class::Array {
                element = self.types.base(element);
            }
            if self.types.class(element) != Class::Pointer
                || self.points_to(element, Class::Function)
            {
                bail!(
                    self,
                    loc,
                    "'restrict' needs a pointer to an object, not '{}'",
                    self.spell(ty)
                );
            }
        }
        if quals.contains(Quals::ATOMIC)
            && matches!(self.types.class(ty), Class::Array | Class::Function)
        {
            bail!(
                self,
                loc,
                "'_Atomic' cannot be applied to '{}'",
                self.spell(ty)
            );
        }
        Ok(self.types.qualify(ty, quals))
    }

    /// `_Atomic(ty)`
    pub fn atomic_type(&mut self, ty: Type, loc: Loc) -> Checked<Type> {
        if !ty.quals().is_empty() {
            bail!(
                self,
                loc,
                "'_Atomic' cannot be applied to the qualified type '{}'",
                self.spell(ty)
            );
        }
        self.qualified(ty, Quals::ATOMIC, loc)
    }

    /// `typeof(operand)`. The operand is evaluated if its type is variably modified.
    pub fn type_of(&mut self, operand: ExprId) -> Checked<Type> {
        if self.bit_field(operand).is_some() {
            bail!(self, self.loc(operand), "'typeof' applied to a bit-field");
        }
        if self.is_variably_modified(self.ty(operand)) {
            self.stacks.sizes.push(operand);
        }
        Ok(self.ty(operand))
    }

    pub fn without_qualifiers(&mut self, ty: Type) -> Type {
        self.types.strip_quals(ty)
    }

    /// `_Alignas(ty)`
    pub fn alignment_of_type(&mut self, ty: Type, loc: Loc) -> Checked<Align> {
        self.require_complete(ty, loc, "'_Alignas' applied to")?;
        Ok(self.types.align(ty))
    }

    pub fn warn_implicit_int(&mut self, name: Symbol, loc: Loc) {
        if self.standard() < Standard::C99 {
            return;
        }
        if name == Symbol::EMPTY {
            tolerate!(self, ImplicitInt, loc, "type defaults to 'int'");
        } else {
            tolerate!(
                self,
                ImplicitInt,
                loc,
                "type of '{}' defaults to 'int'",
                self.name(name)
            );
        }
    }

    /// The variant of a type that a typedef or type name with these attributes stands for.
    pub fn attributed_type(
        &mut self,
        ty: Type,
        attributes: Attributes,
        alignas: Option<Align>,
    ) -> Type {
        let mut flags = super::tag::type_flags(attributes);
        if self.types.class(ty) != Class::Union {
            flags -= crate::types::TypeFlags::TRANSPARENT;
        }
        let align = attributes.align.max(alignas);
        if flags.is_empty() && align.is_none() {
            ty
        } else {
            self.types.variant(ty, flags, align)
        }
    }
}
