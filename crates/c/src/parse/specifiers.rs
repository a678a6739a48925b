//! Declaration specifiers and type names.

use planum_base::{Loc, Symbol};
use planum_cpp::{Standard, Token, TokenKind as T};
use planum_ir::Align;

use super::Parser;
use crate::attributes::AttributeFlags;
use crate::check::{Binding, Modifiers, Naming, SpecifierFlags, Specifiers, Storage, TypeWords};
use crate::report::{Checked, Reported};
use crate::types::{Class, Quals, TagKind, Type};

impl Parser<'_> {
    /// Whether a type name can begin with this token.
    #[inline]
    pub(super) fn starts_type(&self, token: Token) -> bool {
        match token.kind {
            T::Identifier => matches!(self.check.lookup(token.symbol()), Binding::Typedef { .. }),
            T::Void
            | T::Bool
            | T::Char
            | T::Short
            | T::Int
            | T::Long
            | T::Signed
            | T::Unsigned
            | T::Int128
            | T::Float
            | T::Double
            | T::Complex
            | T::Float16
            | T::Float32
            | T::Float32x
            | T::Float64
            | T::Float64x
            | T::Float128
            | T::Struct
            | T::Union
            | T::Enum
            | T::Typeof
            | T::TypeofUnqual
            | T::Const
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

    /// Where declarations abound, [`Parser::read_specifiers`] is called instead, since copying the
    /// result must wait for the stores that have just made it.
    pub(super) fn specifiers(&mut self) -> Checked<Specifiers> {
        let mut specs = Specifiers::default();
        self.read_specifiers(&mut specs)?;
        Ok(specs)
    }

    /// `(storage-class | type-specifier | qualifier | function-specifier | attributes)*`
    ///
    /// With no type specifier, the type is an implicit `int`, and the caller decides what to say of
    /// that.
    pub(super) fn read_specifiers(&mut self, specs: &mut Specifiers) -> Checked<()> {
        specs.loc = self.token.loc;
        let mut words = TypeWords::default();
        let mut quals = Quals::empty();
        loop {
            match self.kind() {
                T::Identifier if words.base.is_some() || !words.modifiers.is_empty() => break,
                T::Identifier => match self.check.lookup(self.token.symbol()) {
                    Binding::Typedef {
                        ty,
                        availability,
                        is_signed,
                    } => {
                        words.base = Some(ty);
                        specs.flags.set(SpecifierFlags::SIGNED, is_signed);
                        self.check
                            .check_use(self.token.symbol(), availability, self.token.loc);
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
                T::BitInt => bail!(
                    self.check,
                    self.token.loc,
                    "'{}' is not supported",
                    self.token.kind.text()
                ),
                T::Int128
                | T::Float16
                | T::Float32
                | T::Float32x
                | T::Float64
                | T::Float64x
                | T::Float128 => {
                    let class = self.extended_class()?;
                    self.base_word(&mut words, class)?;
                }
                T::Short => self.modifier_word(&mut words, Modifiers::SHORT)?,
                T::Long if words.modifiers.contains(Modifiers::LONG) => {
                    self.check.check_long_long(self.token.loc);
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
                T::Typedef => self.storage_class(specs, Storage::Typedef)?,
                T::Extern => self.storage_class(specs, Storage::Extern)?,
                T::Static => self.storage_class(specs, Storage::Static)?,
                T::Register => self.storage_class(specs, Storage::Register)?,
                T::Auto if self.check.standard() >= Standard::C23 => {
                    specs.flags |= SpecifierFlags::INFERRED
                }
                T::Auto => self.storage_class(specs, Storage::Auto)?,
                T::ThreadLocal => {
                    self.check_keyword();
                    specs.flags |= SpecifierFlags::THREAD_LOCAL;
                }
                T::Inline => specs.flags |= SpecifierFlags::INLINE,
                T::Constexpr => {
                    specs.flags |= SpecifierFlags::CONSTEXPR;
                    quals |= Quals::CONST;
                }
                T::Noreturn => {
                    self.check_keyword();
                    specs.flags |= SpecifierFlags::NORETURN;
                    specs.attributes.flags |= AttributeFlags::NO_RETURN;
                }
                T::AutoType => {
                    self.base_word(&mut words, Class::Void)?;
                    specs.flags |= SpecifierFlags::INFERRED;
                    words.is_keyword = false;
                }
                T::Struct | T::Union | T::Enum | T::Typeof | T::TypeofUnqual | T::Atomic => {
                    if words.base.is_some() {
                        return Err(self.second_type());
                    }
                    words.base = Some(self.compound_specifier(specs)?);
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
        self.check.settle_type(specs, words, quals)
    }

    #[inline]
    fn base_word(&mut self, words: &mut TypeWords, class: Class) -> Checked<()> {
        if words.base.replace(Type::basic(class)).is_some() {
            return Err(self.second_type());
        }
        words.is_keyword = true;
        Ok(())
    }

    /// Reports a type specifier that cannot follow those before it.
    #[cold]
    fn second_type(&mut self) -> Reported {
        let sources = &self.check.context.sources;
        let between = sources.text_between(self.tag_end, self.token.loc);
        if self.tag_end == Loc::NONE
            || between.is_none_or(|text| text.iter().any(|byte| b";{=".contains(byte)))
        {
            return error!(
                self.check,
                self.token.loc, "two or more data types in declaration specifiers"
            );
        }
        error!(
            self.check,
            self.tag_end,
            "expected ';' after this definition, before {}",
            self.describe_token()
        )
    }

    #[inline]
    fn modifier_word(&mut self, words: &mut TypeWords, word: Modifiers) -> Checked<()> {
        if words.modifiers.contains(word) {
            bail!(
                self.check,
                self.token.loc,
                "one '{}' too many",
                self.token.kind.text()
            );
        }
        if words.base.is_some() && !words.is_keyword && self.previous == self.tag_end {
            return Err(self.second_type());
        }
        words.modifiers |= word;
        Ok(())
    }

    #[inline]
    fn storage_class(&mut self, specs: &mut Specifiers, storage: Storage) -> Checked<()> {
        if std::mem::replace(&mut specs.storage, storage) != Storage::None {
            bail!(
                self.check,
                self.token.loc,
                "multiple storage classes in declaration specifiers"
            );
        }
        Ok(())
    }

    /// The class of a type that only some targets have.
    fn extended_class(&mut self) -> Checked<Class> {
        self.check_keyword();
        let class = match self.token.kind {
            T::Float16 => Class::Float16,
            T::Float32 => Class::Float32,
            T::Float32x => Class::Float32x,
            T::Float64 => Class::Float64,
            T::Float64x => Class::Float64x,
            T::Float128 => Class::Float128,
            _ => Class::Int128,
        };
        if !class.exists_on(self.check.target()) {
            bail!(
                self.check,
                self.token.loc,
                "'{}' is not supported on this target",
                self.token.kind.text()
            );
        }
        Ok(class)
    }

    /// A name that is followed by another, or by `*`, can only have been meant as a type.
    fn refuse_unknown_type_name(&mut self) -> Checked<()> {
        if !matches!(self.peek().kind, T::Identifier | T::Star) {
            return Ok(());
        }
        self.check
            .report_unknown_type(self.token.symbol(), self.token.loc);
        self.advance();
        while self.eat(T::Star) {}
        if self.at(T::Identifier) {
            self.check.declare_faulty(self.token.symbol());
        }
        Err(Reported)
    }

    /// `record-specifier | enum-specifier | '_Atomic' '(' type-name ')' | 'typeof' typeof-operand`
    fn compound_specifier(&mut self, specs: &mut Specifiers) -> Checked<Type> {
        self.check_nesting()?;
        self.check_keyword();
        let keyword = self.token.kind;
        let loc = self.advance();
        if matches!(keyword, T::Struct | T::Union | T::Enum) {
            specs.flags |= SpecifierFlags::TAG;
        }
        match keyword {
            T::Struct => self.record_specifier(TagKind::Struct, loc),
            T::Union => self.record_specifier(TagKind::Union, loc),
            T::Enum => self.enum_specifier(loc),
            T::Atomic => {
                self.expect(T::LParen)?;
                let ty = self.type_name()?;
                self.expect(T::RParen)?;
                self.check.atomic_type(ty, loc)
            }
            T::TypeofUnqual => {
                let ty = self.typeof_operand()?;
                Ok(self.check.without_qualifiers(ty))
            }
            _ => self.typeof_operand(),
        }
    }

    /// `'(' (type-name | expression) ')'`
    fn typeof_operand(&mut self) -> Checked<Type> {
        self.expect(T::LParen)?;
        let ty = if self.starts_type(self.token) {
            self.type_name()?
        } else {
            let operand = self.unevaluated(Self::expression)?;
            self.check.type_of(operand)?
        };
        self.expect(T::RParen)?;
        Ok(ty)
    }

    /// `'_Alignas' '(' (type-name | constant) ')'`
    fn alignment_specifier(&mut self) -> Checked<Option<Align>> {
        self.check_nesting()?;
        self.check_keyword();
        let loc = self.advance();
        self.expect(T::LParen)?;
        let align = if self.starts_type(self.token) {
            let ty = self.type_name()?;
            Some(self.check.alignment_of_type(ty, loc)?)
        } else {
            let bytes = self.integer_constant()?;
            self.check.alignment(bytes, loc)?
        };
        self.expect(T::RParen)?;
        Ok(align)
    }

    /// The specifiers of a member or a type name, which have no storage class.
    pub(super) fn specifier_qualifier_list(&mut self) -> Checked<Specifiers> {
        let specs = self.specifiers()?;
        if specs.storage != Storage::None || specs.has(SpecifierFlags::ONLY_IN_DECLARATIONS) {
            bail!(
                self.check,
                specs.loc,
                "a storage class or function specifier is not allowed here"
            );
        }
        if specs.has(SpecifierFlags::IMPLICIT_INT) {
            if specs.loc == self.token.loc {
                return Err(self.expected("a type"));
            }
            self.check.warn_implicit_int(Symbol::EMPTY, specs.loc);
        }
        Ok(specs)
    }

    /// `specifier-qualifier-list abstract-declarator`
    ///
    /// The sizes of its variable-length arrays are left for the caller to take.
    pub(super) fn type_name(&mut self) -> Checked<Type> {
        let specs = self.specifier_qualifier_list()?;
        self.check.mention_type(specs.ty, specs.loc);
        let is_bare = specs.attributes.flags.is_empty() && specs.attributes.align.is_none();
        if self.at(T::RParen) && is_bare {
            if specs.alignas.is_none() {
                return Ok(specs.ty);
            }
            // Only a compound literal may have an alignment.
            if self.peek().kind != T::LBrace {
                bail!(
                    self.check,
                    specs.loc,
                    "'_Alignas' is not allowed in a type name"
                );
            }
        }
        let declarator = self.declarator(&specs, Naming::Abstract)?;
        Ok(self
            .check
            .attributed_type(declarator.ty, declarator.attributes, specs.alignas))
    }
}
