//! `__attribute__((...))` and `[[...]]`.

use planum_base::{Loc, Symbol};
use planum_cpp::without_underscores;
use planum_cpp::{Standard, TokenKind as T};
use planum_ir::{Align, Visibility};
use planum_target::{Target, TlsModel};

use super::attribute_table::{Arguments, Bare, RowId, Support};
use super::{Binding, Parser};
use crate::attributes::{AttributeFlags, AttributeValue, Attributes, FormatStyle};
use crate::code_options::{CodeOptions, OptionFault};
use crate::globals::{EntityFlags, StringId};
use crate::report::Checked;
use crate::tree::ExprKind;
use crate::types::{Class, Type};
use planum_base::Warning;
use planum_ir::AllocSize;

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
        let (open, close) = if is_gnu {
            (T::LParen, T::RParen)
        } else {
            (T::LBracket, T::RBracket)
        };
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
            attribute = if is_ours {
                self.attribute_named(name)
            } else {
                None
            };
        }
        let has_arguments = self.eat(T::LParen) && !self.eat(T::RParen);
        let Some(row) = attribute.map(RowId::row) else {
            warn!(
                self,
                Attributes,
                loc,
                "unknown attribute '{}' is ignored",
                self.name(name)
            );
            return if has_arguments {
                self.skip_arguments()
            } else {
                Ok(())
            };
        };
        if row.support == Support::Nowhere {
            error!(
                self,
                loc,
                "attribute '{}' is not supported",
                self.name(name)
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
                self,
                loc,
                "attribute '{}' takes no arguments",
                self.name(name)
            ),
            (false, _, Bare::Refused) => bail!(
                self,
                loc,
                "attribute '{}' needs an argument",
                self.name(name)
            ),
            (false, _, Bare::Allowed) => {}
            (false, _, Bare::Means(apply)) => apply(self, into),
        }
        Ok(())
    }

    #[inline]
    fn attribute_named(&mut self, name: Symbol) -> Option<RowId> {
        self.scopes.info(name).attribute.or_else(|| {
            let row = RowId::named(without_underscores(self.name(name)), self.target);
            self.scopes.info_mut(name).attribute = row;
            row
        })
    }

    /// Attributes inside a declarator. Before a `*` they are about what it points to, and not about
    /// what is declared.
    pub(super) fn inner_attributes(&mut self, into: &mut Attributes) -> Checked<()> {
        let mut inner = Attributes::default();
        self.attributes(&mut inner)?;
        if self.at(T::Star) && !inner.has(AttributeFlags::CHANGES_TYPE) {
            into.flags |= inner.flags & (AttributeFlags::UNUSED | AttributeFlags::MAY_ALIAS);
        } else {
            self.globals.attribute_values.merge(into, inner);
        }
        Ok(())
    }

    /// Checks the parameters that a function's `format` attribute names.
    pub(super) fn check_format_attribute(
        &mut self,
        function: Type,
        attributes: Attributes,
        loc: Loc,
    ) {
        let value = self
            .globals
            .attribute_values
            .of(attributes)
            .find(|value| matches!(value, AttributeValue::Format { .. }));
        let prototype = self.types.prototype(function);
        let Some(AttributeValue::Format { format, first, .. }) =
            value.filter(|_| prototype.is_declared)
        else {
            return;
        };
        let is_string = |ty: Type| {
            self.types.class(ty) == Class::Pointer
                && self.types.class(self.types.base(ty)).is_character()
        };
        match prototype
            .params
            .of(&self.types.params)
            .get(format as usize - 1)
        {
            None => warn!(
                self,
                Attributes,
                loc,
                "attribute 'format' names parameter {format}, which does not exist"
            ),
            Some(&ty) if !is_string(ty) => {
                error!(
                    self,
                    loc, "attribute 'format' names parameter {format}, which is not a string"
                );
            }
            Some(_)
                if first != 0
                    && (!prototype.variadic || first as usize != prototype.params.len() + 1) =>
            {
                error!(
                    self,
                    loc, "attribute 'format' names parameter {first}, which is not '...'"
                );
            }
            Some(_) => {}
        }
    }
}

/// The arguments of attributes.
impl Parser<'_> {
    pub(super) fn add_value(&mut self, into: &mut Attributes, value: AttributeValue) {
        self.globals.attribute_values.add(into, value);
    }

    pub(super) fn aligned_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let (loc, bytes) = (self.token.loc, self.integer_constant()?);
        into.align = into.align.max(self.alignment(bytes, loc)?);
        Ok(())
    }

    pub(super) fn nonnull_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        loop {
            into.nonnull |= 1u16.checked_shl(self.positive_number()? - 1).unwrap_or(0);
            if !self.eat(T::Comma) {
                return Ok(());
            }
        }
    }

    pub(super) fn cleanup_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let (name, loc) = self.identifier()?;
        match self.scopes.lookup(name) {
            Binding::Entity(entity) if self.globals[entity].is(EntityFlags::FUNCTION) => {
                self.add_value(into, AttributeValue::Cleanup(entity));
                Ok(())
            }
            _ => bail!(self, loc, "the argument of 'cleanup' is not a function"),
        }
    }

    pub(super) fn string_attribute(
        &mut self,
        into: &mut Attributes,
        value: fn(StringId) -> AttributeValue,
    ) -> Checked<()> {
        self.narrow_string()
            .map(|string| self.add_value(into, value(string)))
    }

    pub(super) fn alias_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let (loc, text) = (self.token.loc, self.string_text()?);
        self.symbol_named(&text, loc)
            .map(|target| self.add_value(into, AttributeValue::Alias(target)))
    }

    pub(super) fn visibility_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let (loc, text) = (self.token.loc, self.string_text()?);
        let Some(visibility) = Visibility::from_name(&text) else {
            bail!(self, loc, "unknown visibility '{text}'")
        };
        self.add_value(into, AttributeValue::Visibility(visibility));
        Ok(())
    }

    pub(super) fn tls_model_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let (loc, text) = (self.token.loc, self.string_text()?);
        let model = match text.as_str() {
            "global-dynamic" => TlsModel::GlobalDynamic,
            "local-dynamic" => TlsModel::LocalDynamic,
            "initial-exec" => TlsModel::InitialExec,
            "local-exec" => TlsModel::LocalExec,
            _ => bail!(self, loc, "unknown TLS model '{text}'"),
        };
        self.add_value(into, AttributeValue::TlsModel(model));
        Ok(())
    }

    /// Interns a name for the object file.
    pub(super) fn symbol_named(&mut self, text: &str, loc: Loc) -> Checked<Symbol> {
        let text = text.strip_prefix('*').unwrap_or(text);
        if text.is_empty() || text.contains(char::is_control) {
            bail!(
                self,
                loc,
                "\"{}\" cannot name a symbol",
                text.escape_debug()
            );
        }
        Ok(self.pp.context.names.intern(text))
    }

    fn attribute_number<N: TryFrom<i128>>(&mut self, least: i128) -> Checked<N> {
        let (loc, value) = (self.token.loc, self.integer_constant()?);
        match N::try_from(value) {
            Ok(number) if value >= least => Ok(number),
            _ => bail!(self, loc, "{value} is out of range for this attribute"),
        }
    }

    pub(super) fn positive_number(&mut self) -> Checked<u32> {
        self.attribute_number(1)
    }

    pub(super) fn priority(&mut self) -> Checked<u16> {
        self.attribute_number(0)
    }

    /// An alignment of zero asks for nothing.
    pub fn alignment(&mut self, bytes: i128, loc: Loc) -> Checked<Option<Align>> {
        if bytes < 0 || bytes.count_ones() > 1 {
            bail!(
                self,
                loc,
                "requested alignment {bytes} is not a positive power of 2"
            );
        }
        if bytes > Align::MAX.bytes().into() {
            bail!(
                self,
                loc,
                "requested alignment {bytes} is more than the maximum, {}",
                Align::MAX.bytes()
            );
        }
        Ok((bytes != 0).then(|| Align::of(bytes as u64)))
    }

    pub(super) fn format_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let (name, _) = self.identifier()?;
        let style = match without_underscores(self.name(name)) {
            "printf" | "gnu_printf" => Some(FormatStyle::Printf),
            "scanf" | "gnu_scanf" => Some(FormatStyle::Scanf),
            _ => None,
        };
        self.expect(T::Comma)?;
        let format = self.positive_number()?;
        self.expect(T::Comma)?;
        let first = self.attribute_number(0)?;
        if let Some(style) = style {
            self.add_value(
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
        let words = words.join(",");
        // They take effect at the function's definition. This is only to report on them.
        self.with_options(self.pragmas.code, &words, Warning::Attributes, loc);
        let words = self.pp.context.names.intern(&words);
        self.add_value(into, AttributeValue::Optimize(words));
        Ok(())
    }

    /// `options` after the words of an `optimize`, which have commas between them.
    pub(super) fn with_options(
        &mut self,
        mut options: CodeOptions,
        words: &str,
        warning: Warning,
        loc: Loc,
    ) -> CodeOptions {
        for word in words.split(',') {
            match options.obey(word) {
                Ok(()) => {}
                Err(OptionFault::Unknown) => {
                    let message = format_args!("unknown option '{word}' of 'optimize' is ignored");
                    self.pp.context.warn(warning, loc, message);
                }
                Err(OptionFault::Unsupported) => {
                    error!(self, loc, "option '{word}' of 'optimize' is not supported");
                }
            }
        }
        options
    }

    /// `size [, count]`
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
                    self,
                    Attributes, self.previous, "'alloc_size' names no parameter"
                );
                return Ok(());
            }
        };
        self.add_value(into, AttributeValue::AllocSize(value));
        Ok(())
    }

    pub(super) fn symver_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        let loc = self.token.loc;
        let string = self.narrow_string()?;
        let text = self.globals.string_text(string);
        let is_allowed = |c: char| c.is_alphanumeric() || "_.$@".contains(c);
        let has_version = matches!(text.matches('@').count(), 1 | 2);
        if !has_version || !text.chars().all(is_allowed) {
            bail!(
                self,
                loc,
                "'symver' needs a string such as \"name@VERSION\""
            );
        }
        self.add_value(into, AttributeValue::SymbolVersion(string));
        Ok(())
    }

    pub(super) fn target_attribute(&mut self) -> Checked<()> {
        loop {
            let (loc, features) = (self.token.loc, self.string_text()?);
            self.check_target_features(&features, loc);
            if !self.eat(T::Comma) {
                return Ok(());
            }
        }
    }

    /// Code for the base instruction set runs wherever more is allowed, so only taking features
    /// away is refused.
    pub(super) fn check_target_features(&mut self, list: &str, loc: Loc) {
        for feature in list.split(',').map(str::trim) {
            let takes_away = matches!(
                feature,
                "no-sse" | "no-sse2" | "no-80387" | "general-regs-only" | "fpmath=387"
            );
            if takes_away || self.target != Target::X86_64 {
                error!(self, loc, "target option '{feature}' is not supported");
            }
        }
    }

    pub(super) fn copy_attribute(&mut self, into: &mut Attributes) -> Checked<()> {
        use AttributeFlags as F;
        let mut source = self.unevaluated(Self::assignment_expression)?;
        while let ExprKind::Address(inner) | ExprKind::Deref(inner) = self.tree[source].kind {
            source = inner;
        }
        let ExprKind::Global(entity) = self.tree[source].kind else {
            bail!(
                self,
                self.loc(source),
                "attribute 'copy' is not supported, except from a function or a static variable"
            );
        };
        let theirs = self.globals[entity].attributes;
        let copied =
            F::NO_RETURN | F::CONST | F::PURE | F::MALLOC | F::COLD | F::HOT | F::RETURNS_TWICE;
        into.flags |= theirs.flags & (copied | F::WARN_UNUSED_RESULT);
        (into.align, into.nonnull) = (into.align.max(theirs.align), into.nonnull | theirs.nonnull);
        let section = self
            .globals
            .values_of(entity)
            .find(|value| matches!(value, AttributeValue::Section(_)));
        if let Some(section) = section {
            self.add_value(into, section);
        }
        Ok(())
    }
}
