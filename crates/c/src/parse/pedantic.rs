//! What `-pedantic` says of the way that keywords and numbers are spelled.

use planum_cpp::{Number, Standard, Token};

use super::Parser;

impl Parser<'_> {
    /// For the present token, if it is a keyword that every dialect has but not every standard.
    #[inline]
    pub(super) fn check_keyword(&mut self) {
        if self.check.is_pedantic() {
            self.check_keyword_spelling();
        }
    }

    #[cold]
    fn check_keyword_spelling(&mut self) {
        let since = match self.pp().spelling(self.token) {
            b"_Bool" | b"_Complex" => Some(Standard::C99),
            b"_Alignas" | b"_Alignof" | b"_Atomic" | b"_Generic" | b"_Noreturn"
            | b"_Static_assert" | b"_Thread_local" => Some(Standard::C11),
            b"__int128" | b"_Float16" | b"_Float32" | b"_Float32x" | b"_Float64" | b"_Float64x"
            | b"_Float128" => None,
            _ => return,
        };
        if since.is_none_or(|standard| self.check.standard() < standard) {
            self.check
                .report_extension(since, self.token.loc, &self.describe_token());
        }
    }

    #[cold]
    pub(super) fn check_number_spelling(&mut self, token: Token) {
        let spelling = self.pp().spelling(token);
        match planum_cpp::parse_number(spelling) {
            Ok(Number::Integer(_)) if matches!(spelling, [b'0', b'b' | b'B', ..]) => {
                self.check
                    .needs_standard(Standard::C23, token.loc, "binary constants");
            }
            Ok(Number::Integer(integer)) if integer.longs == 2 => {
                self.check.check_long_long(token.loc)
            }
            Ok(Number::Floating(floating)) if !floating.is_imaginary => {
                if !matches!(
                    &spelling[floating.text.len()..],
                    b"" | b"f" | b"F" | b"l" | b"L"
                ) {
                    self.check
                        .extension(token.loc, "this suffix on a floating constant");
                } else if floating.is_hex {
                    self.check.needs_standard(
                        Standard::C99,
                        token.loc,
                        "hexadecimal floating constants",
                    );
                }
            }
            _ => {}
        }
    }
}
