//! The C preprocessor. The parser pulls tokens from a [`Preprocessor`], one at a time.

#![allow(dead_code)]

mod literal;
mod options;
mod token;

pub use literal::{Encoding, FloatSuffix, Floating, Integer, Number, parse_number};
pub use options::{Dialect, Features, InputKind, Language, MacroFlag, Options, SearchDirectory, Standard};
use planum_base::{Context, DiagnosticOptions};
pub use token::{Token, TokenFlags, TokenKind};

pub struct Preprocessor {
    /// Names, source positions and diagnostics, which the parser shares.
    pub context: Context,
    pub options: Options,
}

impl Preprocessor {
    /// Reads `source` as the file `test.c`, with only the embedded headers in reach.
    pub fn from_source(_source: &str, options: Options, diagnostics: DiagnosticOptions) -> Preprocessor {
        Preprocessor { context: Context::new(diagnostics), options }
    }

    /// The next token for the parser. After the end, or a fatal error, it is always [`TokenKind::Eof`].
    pub fn next_token(&mut self) -> Token {
        Token::EOF
    }

    /// The text of any token, with line splices removed.
    pub fn spelling(&self, token: Token) -> &[u8] {
        token.kind.text().as_bytes()
    }

    /// The tokens after the word `pragma`, for `pack`, `weak`, `redefine_extname`, `scalar_storage_order`, `STDC`,
    /// and `GCC` with `visibility`, `target`, `optimize`, `push_options`, `pop_options` or `reset_options`.
    /// Every name among them is a [`TokenKind::Identifier`].
    pub fn pragma_tokens(&self, _pragma: Token) -> &[Token] {
        &[]
    }
}
