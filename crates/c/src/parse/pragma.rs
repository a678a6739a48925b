//! The pragmas that the preprocessor leaves to the parser.

use planum_base::{Loc, Symbol};
use planum_cpp::{Number, Token, TokenKind as T, parse_number};
use planum_ir::Visibility;

use super::Parser;
use crate::check::PackAction;

impl Parser<'_> {
    /// Obeys `token` and the pragmas after it, and gives the next other token.
    #[cold]
    pub(super) fn obey_pragmas(&mut self, mut token: Token) -> Token {
        while token.kind == T::Pragma {
            let tokens = self.pp().pragma_tokens(token).to_vec();
            if self.pragma(&tokens, token.loc).is_none() {
                warn!(
                    self.check,
                    Pragmas, token.loc, "ignoring a malformed #pragma"
                );
            }
            token = self.pp_mut().next_token();
        }
        token
    }

    /// `None` if it is malformed.
    fn pragma(&mut self, tokens: &[Token], loc: Loc) -> Option<()> {
        let words: Vec<String> = tokens
            .iter()
            .map(|&t| String::from_utf8_lossy(self.pp().spelling(t)).into())
            .collect();
        let name =
            |index: usize| (tokens[index].kind == T::Identifier).then(|| tokens[index].symbol());
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["pack", "(", .., ")"] => self.pack_pragma(&tokens[2..tokens.len() - 1])?,
            ["weak", _] => self.check.weaken(name(1)?, None, loc),
            ["weak", _, "=", _] => self.check.weaken(name(1)?, Some(name(3)?), loc),
            ["redefine_extname", _, _] => {
                self.check.redefine_external_name(name(1)?, name(2)?, loc)
            }
            ["GCC", "visibility", "push", "(", level, ")"] => {
                self.check.push_visibility(Visibility::from_name(level)?)
            }
            ["GCC", "visibility", "pop"] => self.check.pop_visibility()?,
            ["GCC", "push_options"] => self.check.push_options(),
            ["GCC", "pop_options"] => self.check.pop_options()?,
            ["GCC", "reset_options"] => self.check.reset_options(),
            ["GCC", "optimize", ref options @ ..] => self.optimize_pragma(options, loc)?,
            ["GCC", "target", ref options @ ..] => {
                for option in options.iter().filter(|option| option.starts_with('"')) {
                    self.check.add_target(option.trim_matches('"'), loc);
                }
            }
            ["scalar_storage_order", "default"] => {}
            ["scalar_storage_order", ..] => {
                _ = error!(
                    self.check,
                    loc, "'#pragma scalar_storage_order' is not supported"
                )
            }
            ["STDC", "FLOAT_CONST_DECIMAL64", "ON"] => {
                error!(self.check, loc, "decimal floating point is not supported");
            }
            ["STDC", ..] => warn!(
                self.check,
                UnknownPragmas,
                loc,
                "ignoring '#pragma {}'",
                words.join(" ")
            ),
            _ => return None,
        }
        Some(())
    }

    /// Strings and numbers, which may have commas between them and parentheses around them.
    fn optimize_pragma(&mut self, tokens: &[&str], loc: Loc) -> Option<()> {
        for &token in tokens {
            let is_number = token.starts_with(|c: char| c.is_ascii_digit());
            if is_number || token.starts_with('"') {
                self.check.add_options(token.trim_matches('"'), loc);
            } else if !matches!(token, "(" | "," | ")") {
                return None;
            }
        }
        Some(())
    }

    /// `()`, `(N)`, `(push [, name] [, N])` or `(pop [, name])`
    fn pack_pragma(&mut self, arguments: &[Token]) -> Option<()> {
        let mut action = PackAction::Set;
        let mut label = Symbol::EMPTY;
        let mut size = None;
        for &token in arguments {
            match (token.kind, self.pp().spelling(token)) {
                (T::Comma, _) => {}
                (T::Identifier, _) if action != PackAction::Set => label = token.symbol(),
                (T::Identifier, b"push") => action = PackAction::Push,
                (T::Identifier, b"pop") => action = PackAction::Pop,
                (T::Number, digits) => match parse_number(digits) {
                    Ok(Number::Integer(n)) if matches!(n.value, 0 | 1 | 2 | 4 | 8 | 16) => {
                        size = Some(n.value)
                    }
                    _ => return None,
                },
                _ => return None,
            }
        }
        self.check.change_packing(action, label, size)
    }
}
