//! A record of what happened to the macros, for a debugger.

use planum_base::{FileId, Loc};

use crate::Preprocessor;

#[derive(Clone, Debug)]
pub enum MacroStep {
    /// With what follows `#define`.
    Define(Loc, Vec<u8>),
    Undefine(Loc, Vec<u8>),
    /// From the `#include`, or from `Loc::NONE` for what is read before the main file.
    Enter(Loc, FileId),
    Leave,
}

impl Preprocessor {
    /// Starts the record. The main file has been entered already.
    pub fn log_macros(&mut self) {
        self.macro_log = Some(Vec::new());
    }

    pub fn take_macro_log(&mut self) -> Option<Vec<MacroStep>> {
        self.macro_log.take()
    }

    #[inline]
    pub(crate) fn log(&mut self, step: impl FnOnce(&mut Preprocessor) -> Option<MacroStep>) {
        if self.macro_log.is_some() {
            let step = step(self);
            self.macro_log.get_or_insert_default().extend(step);
        }
    }
}
