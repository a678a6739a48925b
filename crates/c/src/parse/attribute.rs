//! `__attribute__((...))` and `[[...]]`.

use planum_base::{Loc, Symbol};
use planum_cpp::{Standard, TokenKind as T};
use planum_ir::{Align, Visibility};
use planum_target::{Target, TlsModel};

use super::{Binding, Parser};
use crate::attributes::{Attribute, AttributeFlags, AttributeValue, Attributes, FormatStyle};
use crate::globals::{EntityFlags, StringId};
use crate::report::Checked;
use crate::tree::ExprKind;

pub fn without_underscores(name: &str) -> &str {
    name.strip_prefix("__").and_then(|rest| rest.strip_suffix("__")).unwrap_or(name)
}

/// Whether an `optimize` option changes what code means. The others only tune it.
pub fn asks_for_caution(option: &str) -> bool {
    ["wrapv", "no-strict-aliasing", "no-strict-overflow", "O0"].iter().any(|word| option.contains(word))
}

impl Parser<'_> {
    #[inline]
    pub(super) fn at_attributes(&mut self) -> bool {
        self.at(T::Attribute) || self.at(T::LBracket) && self.peek().kind == T::LBracket
    }

    /// Reads any attributes that stand here.
    #[inline]
    pub(super) fn attributes(&mut self, into: &mut Attributes) -> Checked<()> {
        while self.at_attributes() {
            self.attribute_specifier(into)?;
        }
        Ok(())
    }

    pub(super) fn attribute_specifier(&mut self, into: &mut Attributes) -> Checked<()> {
        let is_gnu = self.eat(T::Attribute);
        let (open, close) = if is_gnu { (T::LParen, T::RParen) } else { (T::LBracket, T::RBracket) };
        let loc = self.expect(open)?;
        self.expect(open)?;
        if !is_gnu {
            self.needs_standard(Standard::C23, loc, "[[attributes]]");
        }
        loop {
            if self.token.kind.is_name() {
                self.attribute(into, is_gnu)?;
            }
            if !self.eat(T::Comma) {
                break;
            }
        }
        self.expect(close)?;
        self.expect(close).map(drop)
    }

    fn attribute(&mut self, into: &mut Attributes, is_gnu: bool) -> Checked<()> {
        let (mut name, loc) = (self.token.symbol(), self.advance());
        let mut attribute = self.attribute_named(name);
        if !is_gnu && self.eat(T::Colon) {
            self.expect(T::Colon)?;
            if !self.token.kind.is_name() {
                return Err(self.expected("an attribute's name"));
            }
            let is_ours = without_underscores(self.name(name)) == "gnu";
            name = self.token.symbol();
            self.advance();
            attribute = if is_ours { self.attribute_named(name) } else { Attribute::Unknown };
        }
        let has_parentheses = self.eat(T::LParen);
        let has_arguments = has_parentheses && !self.eat(T::RParen);
        match attribute {
            Attribute::Flag(bit) => into.flags |= AttributeFlags::from_bits_retain(1 << bit),
            Attribute::Hint => {}
            Attribute::Unknown => warn!(self, Attributes, loc, "unknown attribute '{}' is ignored", self.name(name)),
            Attribute::Unsupported => _ = error!(self, loc, "attribute '{}' is not supported", self.name(name)),
            _ if has_arguments => {
                self.attribute_with_arguments(attribute, into)?;
                return self.expect(T::RParen).map(drop);
            }
            Attribute::Aligned => into.align = into.align.max(Some(Align::of(self.target.max_align().into()))),
            Attribute::Nonnull => into.nonnull = u16::MAX,
            Attribute::Deprecated => into.flags |= AttributeFlags::DEPRECATED,
            Attribute::Weakref => into.flags |= AttributeFlags::WEAKREF,
            Attribute::Constructor => self.globals.attribute_values.add(into, AttributeValue::Constructor(u16::MAX)),
            Attribute::Destructor => self.globals.attribute_values.add(into, AttributeValue::Destructor(u16::MAX)),
            _ => bail!(self, loc, "attribute '{}' needs an argument", self.name(name)),
        }
        if has_arguments { self.skip_arguments() } else { Ok(()) }
    }

    #[inline]
    fn attribute_named(&mut self, name: Symbol) -> Attribute {
        if let Some(known) = self.scopes.info(name).attribute {
            return known;
        }
        let attribute = Attribute::named(without_underscores(self.name(name)), self.target);
        *self.scopes.info_mut(name).attribute.insert(attribute)
    }

    fn attribute_with_arguments(&mut self, attribute: Attribute, into: &mut Attributes) -> Checked<()> {
        let loc = self.token.loc;
        let value = match attribute {
            Attribute::Aligned => {
                let bytes = self.integer_constant()?;
                into.align = into.align.max(self.alignment(bytes, loc)?);
                return Ok(());
            }
            Attribute::Nonnull => loop {
                let number = self.attribute_number(1, u32::MAX)?;
                into.nonnull |= 1u16.checked_shl(number - 1).unwrap_or(0);
                if !self.eat(T::Comma) {
                    return Ok(());
                }
            },
            Attribute::Target | Attribute::Optimize => return self.option_attribute(attribute, into),
            Attribute::Copy => return self.copy_attribute(into),
            Attribute::Format => match self.format_attribute()? {
                Some(format) => format,
                None => return Ok(()),
            },
            Attribute::Mode => AttributeValue::Mode(self.machine_mode()?),
            Attribute::VectorSize => AttributeValue::VectorSize(self.attribute_number(1, u32::MAX)?.into()),
            Attribute::FormatArg => AttributeValue::FormatArg(self.attribute_number(1, u32::MAX)?),
            Attribute::Constructor => AttributeValue::Constructor(self.attribute_number(0, u16::MAX.into())? as u16),
            Attribute::Destructor => AttributeValue::Destructor(self.attribute_number(0, u16::MAX.into())? as u16),
            Attribute::Cleanup => match self.identifier().map(|(name, _)| self.scopes.lookup(name))? {
                Binding::Entity(entity) if self.globals[entity].is(EntityFlags::FUNCTION) => {
                    AttributeValue::Cleanup(entity)
                }
                _ => bail!(self, loc, "the argument of 'cleanup' is not a function"),
            },
            _ => {
                let string = self.narrow_string()?;
                self.string_attribute(attribute, string, loc)?
            }
        };
        into.flags |= match attribute {
            Attribute::Mode | Attribute::VectorSize => AttributeFlags::CHANGES_TYPE,
            Attribute::Deprecated => AttributeFlags::DEPRECATED,
            Attribute::Weakref => AttributeFlags::WEAKREF,
            _ => AttributeFlags::empty(),
        };
        self.globals.attribute_values.add(into, value);
        Ok(())
    }

    fn string_attribute(&mut self, attribute: Attribute, string: StringId, loc: Loc) -> Checked<AttributeValue> {
        let text = self.globals.string_text(string).into_owned();
        Ok(match attribute {
            Attribute::Section => AttributeValue::Section(string),
            Attribute::CallError => AttributeValue::CallError(string),
            Attribute::CallWarning => AttributeValue::CallWarning(string),
            Attribute::Alias | Attribute::Weakref => AttributeValue::Alias(self.symbol_named(&text, loc)?),
            Attribute::Visibility => match Visibility::from_name(&text) {
                Some(visibility) => AttributeValue::Visibility(visibility),
                None => bail!(self, loc, "unknown visibility '{text}'"),
            },
            Attribute::TlsModel => AttributeValue::TlsModel(match text.as_str() {
                "global-dynamic" => TlsModel::GlobalDynamic,
                "local-dynamic" => TlsModel::LocalDynamic,
                "initial-exec" => TlsModel::InitialExec,
                "local-exec" => TlsModel::LocalExec,
                _ => bail!(self, loc, "unknown TLS model '{text}'"),
            }),
            _ => AttributeValue::DeprecationNote(string),
        })
    }

    /// Interns a name for the object file.
    pub(super) fn symbol_named(&mut self, text: &str, loc: Loc) -> Checked<Symbol> {
        let text = text.strip_prefix('*').unwrap_or(text);
        if text.is_empty() || text.contains(char::is_control) {
            bail!(self, loc, "\"{}\" cannot name a symbol", text.escape_debug());
        }
        Ok(self.pp.context.names.intern(text))
    }

    fn attribute_number(&mut self, least: u32, most: u32) -> Checked<u32> {
        let (loc, value) = (self.token.loc, self.integer_constant()?);
        match u32::try_from(value) {
            Ok(number) if (least..=most).contains(&number) => Ok(number),
            _ => bail!(self, loc, "{value} is out of range for this attribute"),
        }
    }

    /// An alignment of zero asks for nothing.
    pub fn alignment(&mut self, bytes: i128, loc: Loc) -> Checked<Option<Align>> {
        if bytes < 0 || bytes.count_ones() > 1 {
            bail!(self, loc, "requested alignment {bytes} is not a positive power of 2");
        }
        if bytes > Align::MAX.bytes().into() {
            bail!(self, loc, "requested alignment {bytes} is more than the maximum, {}", Align::MAX.bytes());
        }
        Ok((bytes != 0).then(|| Align::of(bytes as u64)))
    }

    fn format_attribute(&mut self) -> Checked<Option<AttributeValue>> {
        let (name, _) = self.identifier()?;
        let style = match without_underscores(self.name(name)) {
            "printf" | "gnu_printf" => Some(FormatStyle::Printf),
            "scanf" | "gnu_scanf" => Some(FormatStyle::Scanf),
            _ => None,
        };
        self.expect(T::Comma)?;
        let format = self.attribute_number(1, u32::MAX)?;
        self.expect(T::Comma)?;
        let first = self.attribute_number(0, u32::MAX)?;
        Ok(style.map(|style| AttributeValue::Format { style, format, first }))
    }

    fn option_attribute(&mut self, attribute: Attribute, into: &mut Attributes) -> Checked<()> {
        loop {
            let loc = self.token.loc;
            if self.at(T::StringLiteral) || attribute == Attribute::Target {
                let string = self.narrow_string()?;
                let text = self.globals.string_text(string).into_owned();
                if attribute == Attribute::Target {
                    self.check_target_features(&text, loc);
                } else if asks_for_caution(&text) {
                    into.flags |= AttributeFlags::CAUTIOUS;
                }
            } else {
                self.integer_constant()?;
            }
            if !self.eat(T::Comma) {
                return Ok(());
            }
        }
    }

    /// Code for the base instruction set runs wherever more is allowed, so only taking features away is refused.
    pub(super) fn check_target_features(&mut self, list: &str, loc: Loc) {
        for feature in list.split(',').map(str::trim) {
            let takes_away = matches!(feature, "no-sse" | "no-sse2" | "no-80387" | "general-regs-only" | "fpmath=387");
            if takes_away || self.target != Target::X86_64 {
                error!(self, loc, "target option '{feature}' is not supported");
            }
        }
    }

    fn copy_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        use AttributeFlags as F;
        let mut source = self.unevaluated(Self::assignment_expression)?;
        while let ExprKind::Address(inner) | ExprKind::Deref(inner) = self.tree[source].kind {
            source = inner;
        }
        if let ExprKind::Global(entity) = self.tree[source].kind {
            let theirs = self.globals[entity].attributes;
            let copied = F::NO_RETURN | F::CONST | F::PURE | F::MALLOC | F::COLD | F::HOT | F::RETURNS_TWICE;
            into.flags |= theirs.flags & (copied | F::WARN_UNUSED_RESULT);
            (into.align, into.nonnull) = (into.align.max(theirs.align), into.nonnull | theirs.nonnull);
        } else {
            into.align = into.align.max(Some(self.types.align(self.ty(source))));
        }
        Ok(())
    }
}
