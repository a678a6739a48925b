//! What `-pedantic` says of extensions, and of features from later standards.

use planum_base::{Loc, Warning};
use planum_cpp::Standard;

use super::Checker;
use crate::tree::{ExprId, ExprKind};
use crate::types::{Class, Type};

impl Checker<'_> {
    /// One load if the flag is off, so it can guard the checks that cost more.
    #[inline]
    pub fn is_pedantic(&self) -> bool {
        self.context.may_warn(Warning::Pedantic) && !self.mode.in_extension
    }

    /// Says that ISO C does not allow something.
    #[inline]
    pub fn extension(&mut self, loc: Loc, what: &str) {
        if self.is_pedantic() {
            self.report_extension(None, loc, what);
        }
    }

    /// Says that something came with a later standard than the one in force.
    #[inline]
    pub fn needs_standard(&mut self, standard: Standard, loc: Loc, what: &str) {
        if self.is_pedantic() && self.standard() < standard {
            self.report_extension(Some(standard), loc, what);
        }
    }

    #[cold]
    pub fn report_extension(&mut self, since: Option<Standard>, loc: Loc, what: &str) {
        let before = since.map_or(String::new(), |standard| format!(" before {standard:?}"));
        tolerate!(self, Pedantic, loc, "ISO C does not allow {what}{before}");
    }

    #[inline]
    pub fn check_long_long(&mut self, loc: Loc) {
        if self.standard() < Standard::C99 && !self.mode.in_extension {
            tolerate!(
                self,
                LongLong,
                loc,
                "ISO C does not allow 'long long' before C99"
            );
        }
    }

    /// For the type of a struct's member or an array's elements (C11 6.7.2.1p3).
    #[inline]
    pub(super) fn check_not_flexible(&mut self, ty: Type, loc: Loc) {
        if self.is_pedantic() && self.types.ends_in_flexible_array(ty) {
            self.extension(
                loc,
                "a struct with a flexible array member inside a struct or array",
            );
        }
    }

    /// For a value in the list that initializes an automatic aggregate.
    #[cold]
    pub(super) fn check_listed_value(&mut self, value: ExprId) {
        let is_constant = matches!(
            self.tree[value].kind,
            ExprKind::Float(_) | ExprKind::Complex(..) | ExprKind::String(_)
        ) || self.constants().address(value).is_some();
        if !is_constant {
            self.needs_standard(
                Standard::C99,
                self.loc(value),
                "an initializer list with a value that is not constant",
            );
        }
    }

    /// For a cast or comparison in which two pointers meet.
    #[inline]
    pub(super) fn check_function_pointer_mix(&mut self, value: ExprId, other: Type, loc: Loc) {
        if self.is_pedantic()
            && self.points_to(self.ty(value), Class::Function)
                != self.points_to(other, Class::Function)
            && !self.is_null_pointer(value)
        {
            self.extension(
                loc,
                "conversion between a function pointer and an object pointer",
            );
        }
    }
}
