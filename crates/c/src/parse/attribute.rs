//! `__attribute__((...))` and `[[...]]`.

use planum_base::Symbol;
use planum_cpp::{Standard, TokenKind as T, without_underscores};
use planum_ir::{AllocSize, Visibility};
use planum_target::{Probes, TlsModel};

use super::Parser;
use super::attribute_table::{Arguments, Bare, RowId, Support};
use crate::attributes::{AttributeFlags, AttributeValue, Attributes, FormatStyle};
use crate::ids::StringId;
use crate::report::Checked;

impl Parser<'_> {
    #[inline]
    pub(super) fn at_attributes(&mut self) -> bool {
        self.at(T::Attribute) || self.at(T::LBracket) && self.peek().kind == T::LBracket
    }

    /// `attribute-specifier*`
    #[inline]
    pub(super) fn attributes(&mut self, into: &mut Attributes) -> Checked<()> {
        while self.at_attributes() {
            self.attribute_specifier(into)?;
        }
        Ok(())
    }

    /// `'__attribute__' '(' '(' list ')' ')' | '[' '[' list ']' ']'`, where the list is
    /// `attribute? (',' attribute?)*`.
    pub(super) fn attribute_specifier(&mut self, into: &mut Attributes) -> Checked<()> {
        let is_gnu = self.eat(T::Attribute);
        let (open, close) = if is_gnu {
            (T::LParen, T::RParen)
        } else {
            (T::LBracket, T::RBracket)
        };
        let loc = self.expect(open)?;
        self.expect(open)?;
        if !is_gnu {
            self.check
                .needs_standard(Standard::C23, loc, "[[attributes]]");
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

    /// `(prefix '::')? name ('(' arguments ')')?`
    fn attribute(&mut self, into: &mut Attributes, is_gnu: bool) -> Checked<()> {
        let mut name = self.token.symbol();
        let loc = self.advance();
        let mut attribute = self.attribute_named(name);
        if !is_gnu && self.eat(T::Colon) {
            self.expect(T::Colon)?;
            if !self.token.kind.is_name() {
                return Err(self.expected("an attribute's name"));
            }
            let is_ours = without_underscores(self.check.name(name)) == "gnu";
            name = self.token.symbol();
            self.advance();
            attribute = if is_ours {
                self.attribute_named(name)
            } else {
                None
            };
        }
        let has_arguments = self.eat(T::LParen) && !self.eat(T::RParen);
        let Some(row) = attribute.map(RowId::row) else {
            warn!(
                self.check,
                Attributes,
                loc,
                "unknown attribute '{}' is ignored",
                self.check.name(name)
            );
            return if has_arguments {
                self.skip_arguments()
            } else {
                Ok(())
            };
        };
        if row.support == Support::Nowhere {
            error!(
                self.check,
                loc,
                "attribute '{}' is not supported",
                self.check.name(name)
            );
        }
        into.flags |= row.flags;
        match (has_arguments, row.arguments, row.bare) {
            (true, Arguments::Read(read), _) => {
                read(self, into)?;
                self.expect(T::RParen)?;
            }
            (true, Arguments::Skipped, _) => self.skip_arguments()?,
            (true, Arguments::Refused, _) => bail!(
                self.check,
                loc,
                "attribute '{}' takes no arguments",
                self.check.name(name)
            ),
            (false, _, Bare::Refused) => bail!(
                self.check,
                loc,
                "attribute '{}' needs an argument",
                self.check.name(name)
            ),
            (false, _, Bare::Allowed) => {}
            (false, _, Bare::Adds(value)) => self.check.add_value(into, value),
            (false, _, Bare::Sets(flags)) => into.rare |= flags,
            (false, _, Bare::Means(apply)) => apply(self, into),
        }
        Ok(())
    }

    #[inline]
    fn attribute_named(&mut self, name: Symbol) -> Option<RowId> {
        let check = &self.check;
        let look_up = || RowId::named(without_underscores(check.name(name)), check.target());
        *self.attribute_rows.entry(name).or_insert_with(look_up)
    }

    /// Attributes inside a declarator. Before a `*` they are about what it points to, and not about
    /// what is declared.
    pub(super) fn inner_attributes(&mut self, into: &mut Attributes) -> Checked<()> {
        let mut inner = Attributes::default();
        self.attributes(&mut inner)?;
        if self.at(T::Star) && !inner.has(AttributeFlags::CHANGES_TYPE) {
            into.flags |= inner.flags & (AttributeFlags::UNUSED | AttributeFlags::MAY_ALIAS);
        } else {
            self.check.merge_attributes(into, inner);
        }
        Ok(())
    }
}

/// The arguments of attributes.
impl Parser<'_> {
    /// `constant`
    pub(super) fn aligned_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let loc = self.token.loc;
        let bytes = self.integer_constant()?;
        into.align = into.align.max(self.check.alignment(bytes, loc)?);
        Ok(())
    }

    /// `constant (',' constant)*`
    pub(super) fn nonnull_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        loop {
            into.nonnull |= 1u16.checked_shl(self.positive_number()? - 1).unwrap_or(0);
            if !self.eat(T::Comma) {
                return Ok(());
            }
        }
    }

    /// `name`
    pub(super) fn cleanup_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let (name, loc) = self.identifier()?;
        let value = self.check.cleanup_value(name, loc)?;
        self.check.add_value(into, value);
        Ok(())
    }

    /// `assignment-expression`
    pub(super) fn copy_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let source = self.unevaluated(Self::assignment_expression)?;
        self.check.copy_attributes(into, source)
    }

    /// `name`
    pub(super) fn mode_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let (name, loc) = self.identifier()?;
        let mode = self.check.machine_mode(name, loc)?;
        self.check.add_value(into, AttributeValue::Mode(mode));
        Ok(())
    }

    /// An attribute whose argument is a number, which is at least `least`.
    pub(super) fn number_attribute<N: TryFrom<i128>>(
        &mut self,
        into: &mut Attributes,
        least: i128,
        value: fn(N) -> AttributeValue,
    ) -> Checked<()> {
        let number = self.attribute_number(least)?;
        self.check.add_value(into, value(number));
        Ok(())
    }

    /// `string`
    pub(super) fn string_attribute(
        &mut self,
        into: &mut Attributes,
        value: fn(StringId) -> AttributeValue,
    ) -> Checked<()> {
        let string = self.narrow_string()?;
        self.check.add_value(into, value(string));
        Ok(())
    }

    /// `string`
    pub(super) fn alias_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let loc = self.token.loc;
        let text = self.string_text()?;
        let target = self.check.symbol_named(&text, loc)?;
        self.check.add_value(into, AttributeValue::Alias(target));
        Ok(())
    }

    /// `string`
    pub(super) fn ifunc_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let loc = self.token.loc;
        let text = self.string_text()?;
        let resolver = self.check.symbol_named(&text, loc)?;
        into.rare |= crate::attributes::RareFlags::INDIRECT;
        self.check
            .add_value(into, AttributeValue::Resolver(resolver));
        Ok(())
    }

    /// `string`
    pub(super) fn cleared_registers_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let loc = self.token.loc;
        let choice = self.string_text()?;
        let option = format!("zero-call-used-regs={choice}");
        if !planum_target::Rules::empty().obey_flag(&option, true) {
            bail!(
                self.check,
                loc,
                "'zero_call_used_regs' has no choice '{choice}'"
            );
        }
        let value = self.check.optimize_value(&option, loc);
        self.check.add_value(into, value);
        Ok(())
    }

    /// `string`
    pub(super) fn visibility_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let loc = self.token.loc;
        let text = self.string_text()?;
        let Some(visibility) = Visibility::from_name(&text) else {
            bail!(self.check, loc, "unknown visibility '{text}'")
        };
        self.check
            .add_value(into, AttributeValue::Visibility(visibility));
        Ok(())
    }

    /// `string`
    pub(super) fn tls_model_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let loc = self.token.loc;
        let text = self.string_text()?;
        let model = match text.as_str() {
            "global-dynamic" => TlsModel::GlobalDynamic,
            "local-dynamic" => TlsModel::LocalDynamic,
            "initial-exec" => TlsModel::InitialExec,
            "local-exec" => TlsModel::LocalExec,
            _ => bail!(self.check, loc, "unknown TLS model '{text}'"),
        };
        self.check.add_value(into, AttributeValue::TlsModel(model));
        Ok(())
    }

    fn attribute_number<N: TryFrom<i128>>(&mut self, least: i128) -> Checked<N> {
        let loc = self.token.loc;
        let value = self.integer_constant()?;
        match N::try_from(value) {
            Ok(number) if value >= least => Ok(number),
            _ => bail!(
                self.check,
                loc,
                "{value} is out of range for this attribute"
            ),
        }
    }

    fn positive_number(&mut self) -> Checked<u32> {
        self.attribute_number(1)
    }

    /// `name ',' constant ',' constant`
    pub(super) fn format_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let (name, _) = self.identifier()?;
        let style = match without_underscores(self.check.name(name)) {
            "printf" | "gnu_printf" => Some(FormatStyle::Printf),
            "scanf" | "gnu_scanf" => Some(FormatStyle::Scanf),
            _ => None,
        };
        self.expect(T::Comma)?;
        let format = self.positive_number()?;
        self.expect(T::Comma)?;
        let first = self.attribute_number(0)?;
        if let Some(style) = style {
            self.check.add_value(
                into,
                AttributeValue::Format {
                    style,
                    format,
                    first,
                },
            );
        }
        Ok(())
    }

    /// `(string | constant) (',' (string | constant))*`
    pub(super) fn optimize_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let loc = self.token.loc;
        let mut words = Vec::new();
        loop {
            words.push(if self.at(T::StringLiteral) {
                self.string_text()?
            } else {
                self.integer_constant()?.to_string()
            });
            if !self.eat(T::Comma) {
                break;
            }
        }
        let value = self.check.optimize_value(&words.join(","), loc);
        self.check.add_value(into, value);
        Ok(())
    }

    /// `string (',' string)*`, each with commas between its names.
    pub(super) fn no_sanitize_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        loop {
            let loc = self.token.loc;
            let has_parentheses = self.eat(T::LParen);
            let names = self.string_text()?;
            if has_parentheses {
                self.expect(T::RParen)?;
            }
            for name in names.split(',') {
                match Probes::sanitizer_named(name) {
                    Some(probes) => self.check.add_value(into, AttributeValue::Exempt(probes)),
                    None => warn!(
                        self.check,
                        Attributes, loc, "unknown sanitizer '{name}' is ignored"
                    ),
                }
            }
            if !self.eat(T::Comma) {
                return Ok(());
            }
        }
    }

    /// `constant (',' constant)?`
    pub(super) fn alloc_size_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let size = self.integer_constant()?;
        let count = if self.eat(T::Comma) {
            Some(self.integer_constant()?)
        } else {
            None
        };
        let index = |number: i128| u8::try_from(number.checked_sub(1)?).ok();
        let value = match (index(size), count.map(index)) {
            (Some(size), None) => AllocSize { size, count: None },
            (Some(size), Some(count @ Some(_))) => AllocSize { size, count },
            _ => {
                warn!(
                    self.check,
                    Attributes, self.previous, "'alloc_size' names no parameter"
                );
                return Ok(());
            }
        };
        self.check.add_value(into, AttributeValue::AllocSize(value));
        Ok(())
    }

    /// `string`
    pub(super) fn symver_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let loc = self.token.loc;
        let string = self.narrow_string()?;
        let text = self.check.text_of(string);
        let is_allowed = |c: char| c.is_alphanumeric() || "_.$@".contains(c);
        let has_version = matches!(text.matches('@').count(), 1 | 2);
        if !has_version || !text.chars().all(is_allowed) {
            bail!(
                self.check,
                loc,
                "'symver' needs a string such as \"name@VERSION\""
            );
        }
        self.check
            .add_value(into, AttributeValue::SymbolVersion(string));
        Ok(())
    }

    /// `string (',' string)*`
    pub(super) fn target_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let loc = self.token.loc;
        let words = self.target_words()?;
        let value = self.check.target_value(&words, loc);
        self.check.add_value(into, value);
        Ok(())
    }

    pub(super) fn clones_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let loc = self.token.loc;
        let words = self.target_words()?;
        let value = self.check.clones_value(&words, loc)?;
        self.check.add_value(into, value);
        Ok(())
    }

    fn target_words(&mut self) -> Checked<String> {
        let mut words = self.string_text()?;
        while self.eat(T::Comma) {
            words = format!("{words},{}", self.string_text()?);
        }
        Ok(words)
    }
}
