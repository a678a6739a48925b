//! What `-pedantic` says of extensions, and of features from later standards.

use planum_base::{Loc, Warning};
use planum_cpp::{Number, Standard, Token};

use super::Parser;
use crate::tree::{ExprId, ExprKind};
use crate::types::{Class, Type};

impl Parser<'_> {
    /// One load if the flag is off, so it can guard the checks that cost more.
    #[inline]
    pub fn is_pedantic(&self) -> bool {
        self.pp.context.may_warn(Warning::Pedantic) && !self.mode.in_extension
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
    fn report_extension(&mut self, since: Option<Standard>, loc: Loc, what: &str) {
        let before = since.map_or(String::new(), |standard| format!(" before {standard:?}"));
        tolerate!(self, Pedantic, loc, "ISO C does not allow {what}{before}");
    }

    /// For the present token, if it is a keyword that every dialect has but not every standard.
    #[inline]
    pub(super) fn check_keyword(&mut self) {
        if self.is_pedantic() {
            self.check_keyword_spelling();
        }
    }

    #[cold]
    fn check_keyword_spelling(&mut self) {
        let since = match self.pp.spelling(self.token) {
            b"_Bool" | b"_Complex" => Some(Standard::C99),
            b"_Alignas" | b"_Alignof" | b"_Atomic" | b"_Generic" | b"_Noreturn"
            | b"_Static_assert" | b"_Thread_local" => Some(Standard::C11),
            b"__int128" | b"_Float32" | b"_Float32x" | b"_Float64" | b"_Float64x"
            | b"_Float128" => None,
            _ => return,
        };
        if since.is_none_or(|standard| self.standard() < standard) {
            self.report_extension(since, self.token.loc, &self.describe_token());
        }
    }

    #[inline]
    pub(super) fn check_long_long(&mut self, loc: Loc) {
        if self.standard() < Standard::C99 && !self.mode.in_extension {
            tolerate!(
                self,
                LongLong,
                loc,
                "ISO C does not allow 'long long' before C99"
            );
        }
    }

    #[cold]
    pub(super) fn check_number_spelling(&mut self, token: Token) {
        let spelling = self.pp.spelling(token);
        match planum_cpp::parse_number(spelling) {
            Ok(Number::Integer(_)) if matches!(spelling, [b'0', b'b' | b'B', ..]) => {
                self.needs_standard(Standard::C23, token.loc, "binary constants");
            }
            Ok(Number::Integer(integer)) if integer.longs == 2 => self.check_long_long(token.loc),
            Ok(Number::Floating(floating)) if !floating.is_imaginary => {
                if !matches!(
                    &spelling[floating.text.len()..],
                    b"" | b"f" | b"F" | b"l" | b"L"
                ) {
                    self.extension(token.loc, "this suffix on a floating constant");
                } else if floating.is_hex {
                    self.needs_standard(Standard::C99, token.loc, "hexadecimal floating constants");
                }
            }
            _ => {}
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
    pub fn check_function_pointer_mix(&mut self, value: ExprId, other: Type, loc: Loc) {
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
