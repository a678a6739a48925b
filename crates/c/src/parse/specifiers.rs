//! Declaration specifiers and type names.

use planum_base::{Loc, Symbol};
use planum_cpp::{Standard, Token, TokenKind as T};
use planum_ir::Align;
use planum_target::{LongDouble, Target};

use super::declarator::Naming;
use super::{Binding, Parser};
use crate::attributes::Availability;
use crate::attributes::{AttributeFlags, Attributes};
use crate::report::Checked;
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

        const ONLY_IN_DECLARATIONS = Self::THREAD_LOCAL.bits() | Self::INLINE.bits() | Self::NORETURN.bits()
            | Self::CONSTEXPR.bits() | Self::INFERRED.bits();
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
struct TypeWords {
    /// From a word that no other can precede, such as `int`, `double` or a typedef name.
    base: Option<Type>,
    is_keyword: bool,
    modifiers: Modifiers,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    struct Modifiers: u8 {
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

impl Parser<'_> {
    pub(super) fn declare_builtin_types(&mut self) {
        if self.target == Target::X86_64 {
            self.va_list = self.x86_va_list();
            self.declare_builtin_type("__int128_t", Type::INT128);
            self.declare_builtin_type("__uint128_t", Type::UINT128);
            self.declare_builtin_type("__float128", Type::FLOAT128);
            self.declare_builtin_type("__float80", Type::LONG_DOUBLE);
        }
        self.declare_builtin_type("__builtin_va_list", self.va_list);
    }

    fn declare_builtin_type(&mut self, name: &str, ty: Type) {
        let name = self.pp.context.names.intern(name);
        self.scopes.bind(
            name,
            Binding::Typedef {
                ty,
                availability: Availability::Available,
                is_signed: false,
            },
        );
    }

    fn x86_va_list(&mut self) -> Type {
        let names = &mut self.pp.context.names;
        let record = self
            .types
            .new_tag(TagKind::Struct, names.intern("__va_list_tag"), Loc::NONE);
        let fields = [
            ("gp_offset", Type::UINT),
            ("fp_offset", Type::UINT),
            ("overflow_arg_area", Type::VOID_POINTER),
            ("reg_save_area", Type::VOID_POINTER),
        ];
        let members = fields.map(|(name, ty)| DeclaredMember {
            name: names.intern(name),
            ty,
            loc: Loc::NONE,
            width: None,
            align: None,
            is_packed: false,
            availability: Availability::Available,
        });
        self.types.lay_out(record, &members, LayoutRules::default());
        self.types.array_of(record, Length::Fixed(1))
    }

    /// Whether a type name can begin with this token.
    #[inline]
    pub fn starts_type(&self, token: Token) -> bool {
        match token.kind {
            T::Identifier => matches!(self.scopes.lookup(token.symbol()), Binding::Typedef { .. }),
            T::Void
            | T::Bool
            | T::Char
            | T::Short
            | T::Int
            | T::Long
            | T::Signed
            | T::Unsigned
            | T::Int128 => true,
            T::Float
            | T::Double
            | T::Complex
            | T::Float16
            | T::Float32
            | T::Float32x
            | T::Float64 => true,
            T::Float64x
            | T::Float128
            | T::Struct
            | T::Union
            | T::Enum
            | T::Typeof
            | T::TypeofUnqual => true,
            T::Const
            | T::Volatile
            | T::Restrict
            | T::Atomic
            | T::Attribute
            | T::Alignas
            | T::AutoType
            | T::BitInt => true,
            _ => false,
        }
    }

    #[inline]
    pub(super) fn starts_declaration(&self, token: Token) -> bool {
        use T::*;
        self.starts_type(token)
            || matches!(
                token.kind,
                Typedef
                    | Extern
                    | Static
                    | Auto
                    | Register
                    | ThreadLocal
                    | Inline
                    | Noreturn
                    | Constexpr
                    | StaticAssert
            )
    }

    /// With no type specifier, the type is an implicit `int`, and the caller decides what to say of
    /// that.
    pub(super) fn specifiers(&mut self) -> Checked<Specifiers> {
        let mut specs = Specifiers {
            loc: self.token.loc,
            ..Specifiers::default()
        };
        let (mut words, mut quals) = (TypeWords::default(), Quals::empty());
        loop {
            match self.kind() {
                T::Identifier if words.base.is_some() || !words.modifiers.is_empty() => break,
                T::Identifier => match self.scopes.lookup(self.token.symbol()) {
                    Binding::Typedef {
                        ty,
                        availability,
                        is_signed,
                    } => {
                        words.base = Some(ty);
                        specs.flags.set(SpecifierFlags::SIGNED, is_signed);
                        self.check_use(self.token.symbol(), availability, self.token.loc);
                    }
                    _ => {
                        self.refuse_unknown_type_name()?;
                        break;
                    }
                },
                T::Void => self.base_word(&mut words, Class::Void)?,
                T::Bool => {
                    self.check_keyword();
                    self.base_word(&mut words, Class::Bool)?;
                }
                T::Char => self.base_word(&mut words, Class::Char)?,
                T::Int => self.base_word(&mut words, Class::Int)?,
                T::Float => self.base_word(&mut words, Class::Float)?,
                T::Double => self.base_word(&mut words, Class::Double)?,
                T::BitInt | T::Float16 => bail!(
                    self,
                    self.token.loc,
                    "'{}' is not supported",
                    self.token.kind.text()
                ),
                T::Int128 | T::Float32 | T::Float32x | T::Float64 | T::Float64x | T::Float128 => {
                    let class = self.extended_class()?;
                    self.base_word(&mut words, class)?;
                }
                T::Short => self.modifier_word(&mut words, Modifiers::SHORT)?,
                T::Long if words.modifiers.contains(Modifiers::LONG) => {
                    self.check_long_long(self.token.loc);
                    self.modifier_word(&mut words, Modifiers::LONG_LONG)?;
                }
                T::Long => self.modifier_word(&mut words, Modifiers::LONG)?,
                T::Signed => self.modifier_word(&mut words, Modifiers::SIGNED)?,
                T::Unsigned => self.modifier_word(&mut words, Modifiers::UNSIGNED)?,
                T::Complex => {
                    self.check_keyword();
                    self.modifier_word(&mut words, Modifiers::COMPLEX)?;
                }
                T::Const => quals |= Quals::CONST,
                T::Volatile => quals |= Quals::VOLATILE,
                T::Restrict => quals |= Quals::RESTRICT,
                T::Atomic if self.peek().kind != T::LParen => {
                    self.check_keyword();
                    quals |= Quals::ATOMIC;
                }
                T::Typedef => self.storage_class(&mut specs, Storage::Typedef)?,
                T::Extern => self.storage_class(&mut specs, Storage::Extern)?,
                T::Static => self.storage_class(&mut specs, Storage::Static)?,
                T::Register => self.storage_class(&mut specs, Storage::Register)?,
                T::Auto if self.standard() >= Standard::C23 => {
                    specs.flags |= SpecifierFlags::INFERRED
                }
                T::Auto => self.storage_class(&mut specs, Storage::Auto)?,
                T::ThreadLocal => {
                    self.check_keyword();
                    specs.flags |= SpecifierFlags::THREAD_LOCAL;
                }
                T::Inline => specs.flags |= SpecifierFlags::INLINE,
                T::Constexpr => {
                    (specs.flags, quals) = (
                        specs.flags | SpecifierFlags::CONSTEXPR,
                        quals | Quals::CONST,
                    )
                }
                T::Noreturn => {
                    self.check_keyword();
                    specs.flags |= SpecifierFlags::NORETURN;
                    specs.attributes.flags |= AttributeFlags::NO_RETURN;
                }
                T::AutoType => {
                    self.base_word(&mut words, Class::Void)?;
                    (specs.flags, words.is_keyword) =
                        (specs.flags | SpecifierFlags::INFERRED, false);
                }
                T::Struct | T::Union | T::Enum | T::Typeof | T::TypeofUnqual | T::Atomic => {
                    if words.base.is_some() {
                        bail!(
                            self,
                            self.token.loc,
                            "two or more data types in declaration specifiers"
                        );
                    }
                    words.base = Some(self.compound_specifier(&mut specs)?);
                    continue;
                }
                T::Alignas => {
                    specs.flags |= SpecifierFlags::ALIGNAS;
                    specs.alignas = specs.alignas.max(self.alignment_specifier()?);
                    continue;
                }
                T::Attribute | T::LBracket if self.at_attributes() => {
                    self.attribute_specifier(&mut specs.attributes)?;
                    continue;
                }
                _ => break,
            }
            self.advance();
        }
        let ty = match words {
            TypeWords {
                base: Some(base),
                modifiers,
                ..
            } if modifiers.is_empty() && !specs.has(SpecifierFlags::INFERRED) => base,
            _ => self.resolve_words(words, &mut specs)?,
        };
        specs.ty = if quals.is_empty() {
            ty
        } else {
            self.qualified(ty, quals, specs.loc)?
        };
        Ok(specs)
    }

    #[inline]
    fn base_word(&mut self, words: &mut TypeWords, class: Class) -> Checked<()> {
        if words.base.replace(Type::basic(class)).is_some() {
            bail!(
                self,
                self.token.loc,
                "two or more data types in declaration specifiers"
            );
        }
        words.is_keyword = true;
        Ok(())
    }

    #[inline]
    fn modifier_word(&mut self, words: &mut TypeWords, word: Modifiers) -> Checked<()> {
        if words.modifiers.contains(word) {
            bail!(
                self,
                self.token.loc,
                "one '{}' too many",
                self.token.kind.text()
            );
        }
        words.modifiers |= word;
        Ok(())
    }

    #[inline]
    fn storage_class(&mut self, specs: &mut Specifiers, storage: Storage) -> Checked<()> {
        if std::mem::replace(&mut specs.storage, storage) != Storage::None {
            bail!(
                self,
                self.token.loc,
                "multiple storage classes in declaration specifiers"
            );
        }
        Ok(())
    }

    fn extended_class(&mut self) -> Checked<Class> {
        self.check_keyword();
        Ok(match self.token.kind {
            T::Float32 => Class::Float32,
            T::Float32x => Class::Float32x,
            T::Float64 => Class::Float64,
            T::Float64x if self.target.long_double() == LongDouble::X87 => Class::Float64x,
            T::Float128 if self.target.has_128_bit_types() => Class::Float128,
            T::Int128 if self.target.has_128_bit_types() => Class::Int128,
            kind => bail!(
                self,
                self.token.loc,
                "'{}' is not supported on this target",
                kind.text()
            ),
        })
    }

    /// A name that is followed by another, or by `*`, can only have been meant as a type.
    fn refuse_unknown_type_name(&mut self) -> Checked<()> {
        let (name, loc) = (self.token.symbol(), self.token.loc);
        if !matches!(self.peek().kind, T::Identifier | T::Star) {
            return Ok(());
        }
        let is_avx = matches!(
            self.name(name).trim_end_matches(['d', 'i']),
            "__m256" | "__m512"
        );
        if is_avx
            || matches!(
                self.name(name),
                "_Decimal32" | "_Decimal64" | "_Decimal128" | "_Imaginary"
            )
        {
            bail!(self, loc, "'{}' is not supported", self.name(name));
        }
        let hint = match self
            .scopes
            .lookup_tag(name)
            .and_then(|(ty, _)| self.types.tag(ty))
        {
            Some(tag) => format!(
                "; did you mean '{} {}'?",
                tag.kind.keyword(),
                self.name(name)
            ),
            None => {
                self.suggest_binding(name, |binding| matches!(binding, Binding::Typedef { .. }))
            }
        };
        error!(self, loc, "unknown type name '{}'{hint}", self.name(name));
        self.advance();
        while self.eat(T::Star) {}
        if self.at(T::Identifier)
            && matches!(self.scopes.lookup_here(self.token.symbol()), Binding::None)
        {
            self.scopes.bind(self.token.symbol(), Binding::Faulty);
        }
        Err(crate::report::Reported)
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
        let (size, sign) = (modifiers & Modifiers::SIZE, modifiers & Modifiers::SIGN);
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
        if self.types.class(real).is_integer() {
            self.extension(specs.loc, "complex integers");
        } else if base.is_none() {
            self.extension(specs.loc, "'_Complex' without a floating type");
        }
        Ok(self.types.complex_of(real))
    }

    pub(super) fn qualified(&mut self, ty: Type, quals: Quals, loc: Loc) -> Checked<Type> {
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

    /// A type specifier of more than one token.
    fn compound_specifier(&mut self, specs: &mut Specifiers) -> Checked<Type> {
        self.check_nesting()?;
        self.check_keyword();
        let (keyword, loc) = (self.token.kind, self.advance());
        match keyword {
            T::Struct | T::Union | T::Enum => {
                specs.flags |= SpecifierFlags::TAG;
                match keyword {
                    T::Struct => self.record_specifier(TagKind::Struct, loc),
                    T::Union => self.record_specifier(TagKind::Union, loc),
                    _ => self.enum_specifier(loc),
                }
            }
            T::Atomic => {
                self.expect(T::LParen)?;
                let ty = self.type_name()?;
                if !ty.quals().is_empty() {
                    bail!(
                        self,
                        loc,
                        "'_Atomic' cannot be applied to the qualified type '{}'",
                        self.spell(ty)
                    );
                }
                self.expect(T::RParen)?;
                self.qualified(ty, Quals::ATOMIC, loc)
            }
            _ => {
                let ty = self.typeof_operand()?;
                Ok(if keyword == T::TypeofUnqual {
                    self.types.strip_quals(ty)
                } else {
                    ty
                })
            }
        }
    }

    fn typeof_operand(&mut self) -> Checked<Type> {
        self.expect(T::LParen)?;
        let ty = if self.starts_type(self.token) {
            self.type_name()?
        } else {
            let operand = self.unevaluated(Self::expression)?;
            if self.bit_field(operand).is_some() {
                bail!(self, self.loc(operand), "'typeof' applied to a bit-field");
            }
            if self.is_variably_modified(self.ty(operand)) {
                self.stacks.sizes.push(operand);
            }
            self.ty(operand)
        };
        self.expect(T::RParen)?;
        Ok(ty)
    }

    /// `_Alignas ( type-name | constant-expression )`
    fn alignment_specifier(&mut self) -> Checked<Option<Align>> {
        self.check_nesting()?;
        self.check_keyword();
        let loc = self.advance();
        self.expect(T::LParen)?;
        let align = if self.starts_type(self.token) {
            let ty = self.type_name()?;
            self.require_complete(ty, loc, "'_Alignas' applied to")?;
            Some(self.types.align(ty))
        } else {
            let bytes = self.integer_constant()?;
            self.alignment(bytes, loc)?
        };
        self.expect(T::RParen)?;
        Ok(align)
    }

    /// The specifiers of a member or a type name, which have no storage class.
    pub(super) fn specifier_qualifier_list(&mut self) -> Checked<Specifiers> {
        let specs = self.specifiers()?;
        if specs.storage != Storage::None || specs.has(SpecifierFlags::ONLY_IN_DECLARATIONS) {
            bail!(
                self,
                specs.loc,
                "a storage class or function specifier is not allowed here"
            );
        }
        if specs.has(SpecifierFlags::IMPLICIT_INT) {
            if specs.loc == self.token.loc {
                return Err(self.expected("a type"));
            }
            self.warn_implicit_int(Symbol::EMPTY, specs.loc);
        }
        Ok(specs)
    }

    pub(super) fn warn_implicit_int(&mut self, name: Symbol, loc: Loc) {
        if self.standard() < Standard::C99 {
        } else if name == Symbol::EMPTY {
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

    /// The sizes of its variable-length arrays are left for the caller to take.
    pub fn type_name(&mut self) -> Checked<Type> {
        let specs = self.specifier_qualifier_list()?;
        if self.at(T::RParen)
            && specs.attributes.flags.is_empty()
            && specs.attributes.align.is_none()
        {
            if specs.alignas.is_some() && self.peek().kind != T::LBrace {
                bail!(self, specs.loc, "'_Alignas' is not allowed in a type name");
            }
            return Ok(if specs.alignas.is_some() {
                self.attributed_type(specs.ty, specs.attributes, specs.alignas)
            } else {
                specs.ty
            });
        }
        let declarator = self.declarator(&specs, Naming::Abstract)?;
        Ok(self.attributed_type(declarator.ty, declarator.attributes, specs.alignas))
    }

    /// The variant of a type that a typedef or type name with these attributes stands for.
    pub(super) fn attributed_type(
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
