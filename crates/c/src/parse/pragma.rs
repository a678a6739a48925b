//! The pragmas that the preprocessor leaves to the parser.

use planum_base::{Loc, Symbol};
use planum_cpp::{Number, Token, TokenKind as T, parse_number};
use planum_ir::{Align, Visibility};
use rustc_hash::FxHashMap;

use super::Parser;
use crate::code_options::CodeOptions;
use planum_base::Warning;

pub struct Pragmas {
    pub pack: Option<Align>,
    pushed_packs: Vec<(Symbol, Option<Align>)>,
    pub visibility: Vec<Visibility>,
    /// Each name, with the name that it is to be an alias of.
    pub weak: Vec<(Symbol, Option<Symbol>, Loc)>,
    pub renamed: FxHashMap<Symbol, Symbol>,
    /// What the command line and `GCC optimize` ask of the functions that follow.
    pub code: CodeOptions,
    pushed_options: Vec<CodeOptions>,
}

impl Pragmas {
    pub fn new(code: CodeOptions) -> Pragmas {
        Pragmas {
            pack: None,
            pushed_packs: Vec::new(),
            visibility: Vec::new(),
            weak: Vec::new(),
            renamed: FxHashMap::default(),
            code,
            pushed_options: Vec::new(),
        }
    }
}

impl Parser<'_> {
    /// Obeys `token` and the pragmas after it, and gives the next other token.
    #[cold]
    pub(super) fn obey_pragmas(&mut self, mut token: Token) -> Token {
        while token.kind == T::Pragma {
            let tokens = self.pp.pragma_tokens(token).to_vec();
            if self.pragma(&tokens, token.loc).is_none() {
                warn!(self, Pragmas, token.loc, "ignoring a malformed #pragma");
            }
            token = self.pp.next_token();
        }
        token
    }

    fn pragma(&mut self, tokens: &[Token], loc: Loc) -> Option<()> {
        let words: Vec<String> = tokens
            .iter()
            .map(|&t| String::from_utf8_lossy(self.pp.spelling(t)).into())
            .collect();
        let name =
            |index: usize| (tokens[index].kind == T::Identifier).then(|| tokens[index].symbol());
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["pack", "(", .., ")"] => self.pack_pragma(&tokens[2..tokens.len() - 1])?,
            ["weak", _] => self.pragmas.weak.push((name(1)?, None, loc)),
            ["weak", _, "=", _] => self.pragmas.weak.push((name(1)?, Some(name(3)?), loc)),
            ["redefine_extname", _, _] => {
                self.pragmas.renamed.insert(name(1)?, name(2)?);
                if let Some(entity) = self.scopes.info(name(1)?).linked.expand() {
                    self.rename(entity, name(2)?, loc);
                }
            }
            ["GCC", "visibility", "push", "(", level, ")"] => {
                self.pragmas.visibility.push(Visibility::from_name(level)?)
            }
            ["GCC", "visibility", "pop"] => _ = self.pragmas.visibility.pop()?,
            ["GCC", "push_options"] => self.pragmas.pushed_options.push(self.pragmas.code),
            ["GCC", "pop_options"] => self.pragmas.code = self.pragmas.pushed_options.pop()?,
            ["GCC", "reset_options"] => {
                self.pragmas.code = CodeOptions::new(self.options, &self.pp.options.settings)
            }
            ["GCC", "optimize", ref options @ ..] => self.optimize_pragma(options, loc)?,
            ["GCC", "target", ref options @ ..] => {
                for option in options.iter().filter(|option| option.starts_with('"')) {
                    self.check_target_features(option.trim_matches('"'), loc);
                }
            }
            ["scalar_storage_order", "default"] => {}
            ["scalar_storage_order", ..] => {
                _ = error!(self, loc, "'#pragma scalar_storage_order' is not supported")
            }
            ["STDC", "FLOAT_CONST_DECIMAL64", "ON"] => {
                error!(self, loc, "decimal floating point is not supported");
            }
            ["STDC", ..] => warn!(
                self,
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
                let words = token.trim_matches('"');
                self.pragmas.code =
                    self.with_options(self.pragmas.code, words, Warning::Pragmas, loc);
            } else if !matches!(token, "(" | "," | ")") {
                return None;
            }
        }
        Some(())
    }

    /// `()`, `(N)`, `(push [, name] [, N])` or `(pop [, name])`
    fn pack_pragma(&mut self, arguments: &[Token]) -> Option<()> {
        let (mut action, mut label, mut size) = (None, Symbol::EMPTY, None);
        for &token in arguments.iter().filter(|token| token.kind != T::Comma) {
            match (token.kind, self.pp.spelling(token)) {
                (T::Identifier, word @ (b"push" | b"pop")) if action.is_none() => {
                    action = Some(word == b"push")
                }
                (T::Identifier, _) if action.is_some() => label = token.symbol(),
                (T::Number, digits) => match parse_number(digits) {
                    Ok(Number::Integer(n)) if matches!(n.value, 0 | 1 | 2 | 4 | 8 | 16) => {
                        size = Some(n.value)
                    }
                    _ => return None,
                },
                _ => return None,
            }
        }
        let pragmas = &mut self.pragmas;
        match action {
            Some(true) => pragmas.pushed_packs.push((label, pragmas.pack)),
            Some(false) => {
                let named = pragmas
                    .pushed_packs
                    .iter()
                    .rposition(|&(name, _)| name == label && label != Symbol::EMPTY);
                pragmas
                    .pushed_packs
                    .truncate(named.map_or(usize::MAX, |index| index + 1));
                pragmas.pack = pragmas.pushed_packs.pop()?.1;
            }
            None => pragmas.pack = None,
        }
        if let Some(size) = size {
            pragmas.pack = (size != 0).then(|| Align::of(size));
        }
        Some(())
    }
}
