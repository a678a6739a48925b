//! What the arguments of attributes mean.

use planum_base::{Loc, Symbol, Warning};
use planum_ir::Align;

use super::{Binding, Checker};
use crate::attributes::{AttributeFlags, AttributeValue, Attributes};
use crate::code_options::{CodeOptions, OptionFault};
use crate::globals::EntityFlags;
use crate::report::Checked;
use crate::tree::{ExprId, ExprKind};
use crate::types::{Class, Type};

impl Checker<'_> {
    #[inline]
    pub fn merge_attributes(&mut self, into: &mut Attributes, from: Attributes) {
        self.globals.attribute_values.merge(into, from);
    }

    pub fn cleanup_value(&mut self, name: Symbol, loc: Loc) -> Checked<AttributeValue> {
        match self.scopes.lookup(name) {
            Binding::Entity(entity) if self.globals[entity].is(EntityFlags::FUNCTION) => {
                Ok(AttributeValue::Cleanup(entity))
            }
            _ => bail!(self, loc, "the argument of 'cleanup' is not a function"),
        }
    }

    /// The words take effect at a function's definition. Here they are only reported on.
    pub fn optimize_value(&mut self, words: &str, loc: Loc) -> AttributeValue {
        self.with_options(self.pragmas.code, words, Warning::Attributes, loc);
        AttributeValue::Optimize(self.context.names.intern(words))
    }

    pub fn add_value(&mut self, into: &mut Attributes, value: AttributeValue) {
        self.globals.attribute_values.add(into, value);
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

    /// Interns a name for the object file.
    pub fn symbol_named(&mut self, text: &str, loc: Loc) -> Checked<Symbol> {
        let text = text.strip_prefix('*').unwrap_or(text);
        if text.is_empty() || text.contains(char::is_control) {
            bail!(
                self,
                loc,
                "\"{}\" cannot name a symbol",
                text.escape_debug()
            );
        }
        Ok(self.context.names.intern(text))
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
                    self.context.warn(warning, loc, message);
                }
                Err(OptionFault::Unsupported) => {
                    error!(self, loc, "option '{word}' of 'optimize' is not supported");
                }
            }
        }
        options
    }

    /// Checks the parameters that a function's `format` attribute names.
    pub(super) fn check_format_attribute(
        &mut self,
        function: Type,
        attributes: Attributes,
        loc: Loc,
    ) {
        let is_format = |value: &AttributeValue| matches!(value, AttributeValue::Format { .. });
        let value = self.globals.attribute_values.of(attributes).find(is_format);
        let Some(AttributeValue::Format { format, first, .. }) = value else {
            return;
        };
        let prototype = self.types.prototype(function);
        if !prototype.is_declared {
            return;
        }
        let params = prototype.params.of(&self.types.params);
        let Some(&ty) = params.get(format as usize - 1) else {
            return warn!(
                self,
                Attributes,
                loc,
                "attribute 'format' names parameter {format}, which does not exist"
            );
        };
        let is_string = self.types.class(ty) == Class::Pointer
            && self.types.class(self.types.base(ty)).is_character();
        let is_first_variadic = prototype.variadic && first as usize == params.len() + 1;
        if !is_string {
            error!(
                self,
                loc, "attribute 'format' names parameter {format}, which is not a string"
            );
        } else if first != 0 && !is_first_variadic {
            error!(
                self,
                loc, "attribute 'format' names parameter {first}, which is not '...'"
            );
        }
    }

    pub fn copy_attributes(&mut self, into: &mut Attributes, mut source: ExprId) -> Checked<()> {
        use AttributeFlags as F;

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
        into.align = into.align.max(theirs.align);
        into.nonnull |= theirs.nonnull;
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
