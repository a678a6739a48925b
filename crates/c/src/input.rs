//! The preprocessor, as the checker holds it.

use std::ops::{Deref, DerefMut};

use planum_base::Context;
use planum_cpp::Preprocessor;

/// The preprocessor owns the tables of names, sources and diagnostics, which every job needs at
/// every step. So the checker holds it in this form, which stands for those tables, and the parser
/// alone reaches through to the tokens.
pub struct Input<'a>(&'a mut Preprocessor);

impl<'a> Input<'a> {
    pub fn new(preprocessor: &'a mut Preprocessor) -> Input<'a> {
        Input(preprocessor)
    }

    #[inline]
    pub fn options(&self) -> &planum_cpp::Options {
        &self.0.options
    }

    #[inline]
    pub fn preprocessor(&self) -> &Preprocessor {
        self.0
    }

    #[inline]
    pub fn preprocessor_mut(&mut self) -> &mut Preprocessor {
        self.0
    }
}

impl Deref for Input<'_> {
    type Target = Context;

    #[inline]
    fn deref(&self) -> &Context {
        &self.0.context
    }
}

impl DerefMut for Input<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Context {
        &mut self.0.context
    }
}
