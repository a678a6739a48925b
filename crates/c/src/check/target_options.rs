//! The attribute `target` and `#pragma GCC target`, which choose a function's instruction sets.

use planum_base::Loc;
use planum_target::ExtensionFault;

use super::Checker;
use crate::attributes::AttributeValue;
use crate::code_options::CodeOptions;

impl Checker<'_> {
    /// The words take effect at a function's definition. Here they are only reported on.
    pub fn target_value(&mut self, words: &str, loc: Loc) -> AttributeValue {
        self.with_target(self.pragmas.code, words, loc);
        AttributeValue::Target(self.context.names.intern(words))
    }

    pub fn add_target(&mut self, words: &str, loc: Loc) {
        self.pragmas.code = self.with_target(self.pragmas.code, words, loc);
    }

    fn with_target(&mut self, mut options: CodeOptions, words: &str, loc: Loc) -> CodeOptions {
        match options.obey_target(self.target, words) {
            Ok(()) => {}
            Err((word, ExtensionFault::Unknown)) => {
                error!(self, loc, "unknown target option '{word}'");
            }
            Err((word, ExtensionFault::Lacking)) => {
                error!(self, loc, "target option '{word}' is not supported");
            }
        }
        options
    }
}
