//! The macros whose value is computed.

use planum_base::Warning;

use crate::files::IncludeKind;
use crate::files::as_path;
use crate::without_underscores;
use crate::{Preprocessor, Token, TokenFlags, TokenKind, limits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Builtin {
    File,
    FileName,
    BaseFile,
    Line,
    IncludeLevel,
    Counter,
    Date,
    Time,
    Timestamp,
    Pragma,
    HasInclude,
    HasIncludeNext,
    HasEmbed,
    HasAttribute,
    HasCAttribute,
    HasBuiltinFunction,
    /// A name under `#pragma GCC poison`.
    Poisoned,
}

pub(crate) const BUILTINS: &[(&str, Builtin)] = &[
    ("__FILE__", Builtin::File),
    ("__FILE_NAME__", Builtin::FileName),
    ("__BASE_FILE__", Builtin::BaseFile),
    ("__LINE__", Builtin::Line),
    ("__INCLUDE_LEVEL__", Builtin::IncludeLevel),
    ("__COUNTER__", Builtin::Counter),
    ("__DATE__", Builtin::Date),
    ("__TIME__", Builtin::Time),
    ("__TIMESTAMP__", Builtin::Timestamp),
    ("_Pragma", Builtin::Pragma),
    ("__has_include", Builtin::HasInclude),
    ("__has_include_next", Builtin::HasIncludeNext),
    ("__has_embed", Builtin::HasEmbed),
    ("__has_attribute", Builtin::HasAttribute),
    ("__has_cpp_attribute", Builtin::HasAttribute),
    ("__has_c_attribute", Builtin::HasCAttribute),
    ("__has_builtin", Builtin::HasBuiltinFunction),
];

/// Appends `text` as a string literal.
pub(crate) fn quote(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for &byte in text {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            ..b' ' => out.extend(format!("\\{byte:03o}").bytes()),
            _ => out.push(byte),
        }
    }
    out.push(b'"');
}

impl Preprocessor {
    #[inline(never)]
    pub(crate) fn expand_builtin(&mut self, name: Token, builtin: Builtin) -> Option<Token> {
        let place = Token {
            flags: name.flags | TokenFlags::FROM_MACRO,
            ..name
        };
        let sources = &self.context.sources;
        let number = match builtin {
            Builtin::Poisoned => {
                // Macros that were defined before the poisoning may still use the name.
                if !name.loc.is_in_macro() {
                    self.report_poisoned(name);
                }
                return Some(Token {
                    flags: name.flags | TokenFlags::NO_EXPAND,
                    ..name
                });
            }
            Builtin::Pragma if self.expander.depth > 0 || self.cursor.in_directive => {
                return Some(name);
            }
            Builtin::Pragma => return self.pragma_operator(name),
            Builtin::File | Builtin::FileName | Builtin::BaseFile => {
                let path = self.file_macro(builtin);
                return Some(self.make_string(place, &path));
            }
            Builtin::Date | Builtin::Time | Builtin::Timestamp => {
                let text = self.time_macro(name, builtin);
                return Some(self.make_string(place, text.as_bytes()));
            }
            Builtin::Line => sources
                .position(name.loc)
                .map_or(0, |position| position.line),
            Builtin::IncludeLevel => self.files.depth() as u32,
            Builtin::Counter => {
                self.expander.counter += 1;
                self.expander.counter - 1
            }
            _ if self.expander.depth >= limits::ARGUMENT_DEPTH => {
                self.exceed(
                    "nested macro calls",
                    limits::ARGUMENT_DEPTH as usize,
                    name.loc,
                );
                0
            }
            _ => {
                self.expander.depth += 1;
                let answer = self.answer_query(name, builtin);
                self.expander.depth -= 1;
                answer.unwrap_or(0)
            }
        };
        Some(self.make_token(place, TokenKind::Number, number.to_string().as_bytes()))
    }

    #[cold]
    pub(crate) fn report_poisoned(&mut self, name: Token) {
        self.context.error(
            name.loc,
            format!("attempt to use poisoned '{}'", self.display(name)),
        );
    }

    fn make_string(&mut self, place: Token, text: &[u8]) -> Token {
        let mut spelling = Vec::with_capacity(text.len() + 2);
        quote(text, &mut spelling);
        self.make_token(place, TokenKind::StringLiteral, &spelling)
    }

    fn file_macro(&self, builtin: Builtin) -> Vec<u8> {
        let file = if builtin == Builtin::BaseFile {
            self.files.main_name()
        } else {
            self.files.current().presumed_name
        };
        let path = self.context.sources.file_name(file);
        if builtin == Builtin::FileName {
            return path
                .rsplit(|&byte| byte == b'/')
                .next()
                .unwrap_or(path)
                .to_vec();
        }
        self.options.with_prefix_mapped(path)
    }

    fn time_macro(&mut self, name: Token, builtin: Builtin) -> String {
        let message = format!(
            "macro '{}' might prevent reproducible builds",
            self.display(name)
        );
        self.context.warn(Warning::DateTime, name.loc, message);
        let local = match (builtin, self.options.fixed_time) {
            (Builtin::Timestamp, _) => {
                let path = as_path(self.context.sources.file_name(self.files.current_name()));
                let Some(stamp) = self.host.stamp(path) else {
                    return "??? ??? ?? ??:??:?? ????".into();
                };
                stamp.modified + self.host.utc_offset(stamp.modified)
            }
            (_, Some(time)) => time,
            (_, None) => {
                let now = self.host.now();
                *self
                    .options
                    .fixed_time
                    .insert(now + self.host.utc_offset(now))
            }
        };
        let days = local.div_euclid(86_400);
        let seconds = local.rem_euclid(86_400);
        let (year, month, day) = civil_date(days);
        let month = &"JanFebMarAprMayJunJulAugSepOctNovDec"[3 * month..][..3];
        let weekday = &"ThuFriSatSunMonTueWed"[3 * days.rem_euclid(7) as usize..][..3];
        let clock = format!(
            "{:02}:{:02}:{:02}",
            seconds / 3600,
            seconds / 60 % 60,
            seconds % 60
        );
        match builtin {
            Builtin::Date => format!("{month} {day:2} {year}"),
            Builtin::Time => clock,
            _ => format!("{weekday} {month} {day:2} {clock} {year}"),
        }
    }

    /// The value of a `__has_` operator, or `None` after an error.
    fn answer_query(&mut self, name: Token, builtin: Builtin) -> Option<u32> {
        if !self.take_open_paren() {
            self.context.error(
                name.loc,
                format!("missing '(' after '{}'", self.display(name)),
            );
            return None;
        }
        if builtin == Builtin::HasEmbed {
            return self.has_embed();
        }
        if matches!(builtin, Builtin::HasInclude | Builtin::HasIncludeNext) {
            let header = self.header_name()?;
            if !self.parenthesized(name)?.is_empty() {
                self.context
                    .error(name.loc, "expected ')' after the header name");
            }
            let kind = if builtin == Builtin::HasInclude {
                IncludeKind::Plain
            } else {
                IncludeKind::Next
            };
            return Some(self.find_header(&header, kind).is_some().into());
        }
        let (scope, word) = match self.parenthesized(name)?[..] {
            [word] if word.kind == TokenKind::Identifier => (None, word),
            [scope, a, b, word] if (a.kind, b.kind) == (TokenKind::Colon, TokenKind::Colon) => {
                (Some(scope), word)
            }
            _ => {
                self.context.error(
                    name.loc,
                    format!("'{}' requires an identifier", self.display(name)),
                );
                return None;
            }
        };
        let features = self.options.features;
        let target = self.options.settings.target;
        let word = self.display(word);
        let bare = without_underscores(&word);
        Some(match (builtin, scope.map(|scope| self.display(scope))) {
            (Builtin::HasBuiltinFunction, _) => (features.has_builtin)(&word, target).into(),
            (_, Some(scope)) => (matches!(&*scope, "gnu" | "__gnu__")
                && (features.has_attribute)(bare, target))
            .into(),
            (Builtin::HasCAttribute, None) => (features.has_c_attribute)(bare),
            (_, None) => {
                (features.has_c_attribute)(bare).max((features.has_attribute)(bare, target).into())
            }
        })
    }
}

/// The year, month (from 0) and day of a count of days since 1970.
fn civil_date(days: i64) -> (i64, usize, i64) {
    const DAYS_IN_400_YEARS: i64 = 146_097;
    let mut year = 1970 + 400 * days.div_euclid(DAYS_IN_400_YEARS);
    let mut day = days.rem_euclid(DAYS_IN_400_YEARS);
    loop {
        let february = 28 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
        for (month, length) in [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
            .into_iter()
            .enumerate()
        {
            if day < length {
                return (year, month, day + 1);
            }
            day -= length;
        }
        year += 1;
    }
}
