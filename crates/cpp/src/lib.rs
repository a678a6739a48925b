//! The C preprocessor. The parser pulls tokens from a [`Preprocessor`], one at a time.
//!
//! Tokens are made in batches, by a loop that keeps its state in registers and leaves only for a
//! macro, a directive or something rare. One table, indexed by a name's number, says whether it is
//! a keyword or a macro. Text that may never matter is not made into tokens: false groups, guarded
//! headers, and macros until their first use.

mod block;
mod builtin_macros;
mod condition;
mod directives;
mod embed;
mod expand;
mod files;
mod headers;
mod lexer;
pub mod limits;
mod literal;
mod macro_log;
mod macros;
mod normalize;
mod options;
mod pragmas;
mod predefined;
mod print;
mod scan;
mod skip;
mod substitute;
mod target_macros;
mod token;

use std::path::Path;

pub use files::Dependency;
pub use headers::embedded_headers;
pub use literal::{Encoding, FloatSuffix, Floating, Integer, Number, parse_number};
pub use macro_log::MacroStep;
pub use options::{
    Dialect, Features, FileStamp, Host, InputKind, Language, MacroFlag, MemoryFiles, Options,
    SearchDirectory, Standard, without_underscores,
};
use planum_base::{Context, DiagnosticOptions};
pub use print::{MacroListing, PrintOptions};
use rustc_hash::FxHashMap;
pub use token::{Token, TokenFlags, TokenKind};

use crate::directives::Conditional;
use crate::expand::Expander;
use crate::files::Files;
use crate::lexer::Cursor;
use crate::macros::{MacroId, Macros};
use crate::print::Printer;
use crate::target_macros::TargetPragmas;

/// Tokens that wait for the parser. With 256 places, byte indices need no bounds checks.
struct Batch {
    tokens: [Token; 256],
    next: u8,
    count: u8,
}

impl Batch {
    #[inline]
    fn push(&mut self, token: Token) {
        self.tokens[usize::from(self.count)] = token;
        self.count += 1;
    }
}

/// Why a run of plain tokens ended.
enum RunEnd {
    Full,
    /// The expansions in progress have ended.
    Drained,
    Macro(Token, MacroId),
    Unusual,
}

pub struct Preprocessor {
    /// Names, source positions and diagnostics, which the parser shares.
    pub context: Context,
    pub options: Options,
    host: Box<dyn Host>,
    batch: Batch,
    cursor: Cursor,
    macros: Macros,
    expander: Expander,
    files: Files,
    conditionals: Vec<Conditional>,
    pragmas: Vec<Vec<Token>>,
    target_pragmas: TargetPragmas,
    /// The lengths that do not fit a token, by the offset of their text.
    long_spellings: FxHashMap<u32, usize>,
    keeps_comments: bool,
    printer: Option<Box<Printer>>,
    macro_log: Option<Vec<MacroStep>>,
}

impl Preprocessor {
    /// Opens the file at `path`, which messages and `__FILE__` call `name`. If it cannot be read,
    /// that is reported.
    pub fn new(
        path: &Path,
        name: &[u8],
        options: Options,
        diagnostics: DiagnosticOptions,
        host: Box<dyn Host>,
    ) -> Preprocessor {
        let mut context = Context::new(diagnostics);
        let mut preprocessor = Preprocessor {
            macros: Macros::new(&mut context.names, &options),
            files: Files::new(&options),
            context,
            options,
            host,
            batch: Batch {
                tokens: [Token::EOF; 256],
                next: 0,
                count: 0,
            },
            cursor: Cursor::for_line(0, 0),
            expander: Expander::default(),
            conditionals: Vec::new(),
            pragmas: Vec::new(),
            target_pragmas: TargetPragmas::default(),
            long_spellings: FxHashMap::default(),
            keeps_comments: false,
            printer: None,
            macro_log: None,
        };
        preprocessor.open_main_file(path, name);
        preprocessor
    }

    /// Reads `source` as the file `test.c`, with only the embedded headers in reach.
    pub fn from_source(
        source: &str,
        mut options: Options,
        diagnostics: DiagnosticOptions,
    ) -> Preprocessor {
        options.search_directories = vec![SearchDirectory::Embedded];
        let host = MemoryFiles(vec![("test.c".into(), source.into())]);
        Preprocessor::new(
            Path::new("test.c"),
            b"test.c",
            options,
            diagnostics,
            Box::new(host),
        )
    }

    /// The next token for the parser. After the end, or a fatal error, it is always
    /// [`TokenKind::Eof`].
    #[inline(always)]
    pub fn next_token(&mut self) -> Token {
        if self.batch.next == self.batch.count {
            self.refill();
        }
        let token = self.batch.tokens[usize::from(self.batch.next)];
        self.batch.next += 1;
        token
    }

    /// Makes the token that was just taken the next one again.
    #[inline(always)]
    pub fn put_back(&mut self) {
        self.batch.next -= 1;
    }

    /// A batch ends before a directive, so that its messages come after those about the code above
    /// it.
    #[inline(never)]
    fn refill(&mut self) {
        self.batch.next = 0;
        self.batch.count = 0;
        self.start();
        while self.batch.count < u8::MAX {
            if self.context.diagnostics.should_stop() {
                return self.batch.push(Token::EOF);
            }
            let end = if self.expander.is_idle() {
                self.run_from_file()
            } else {
                self.run_from_expansion()
            };
            let mut token = match end {
                RunEnd::Full => return,
                RunEnd::Drained => continue,
                RunEnd::Macro(name, id) => self.expand(name, id),
                RunEnd::Unusual if self.batch.count > 0 && self.is_at_directive() => return,
                RunEnd::Unusual if self.is_at_plain_directive() => {
                    self.obey_directives();
                    continue;
                }
                RunEnd::Unusual => {
                    let token = self.next_unexpanded();
                    self.expand_if_macro(token)
                }
            };
            match token.kind {
                TokenKind::Identifier => token.kind = self.macros.binding(token.symbol()).kind,
                TokenKind::Placemarker => continue,
                TokenKind::Stray => {
                    self.report_stray(token);
                    continue;
                }
                TokenKind::Eof if self.leave_file() => continue,
                TokenKind::Eof => return self.batch.push(token),
                _ => {}
            }
            self.batch.push(token);
        }
    }

    fn is_at_directive(&self) -> bool {
        self.expander.is_idle() && self.context.sources.text()[self.cursor.pos] == b'#'
    }

    /// The hot loop: moves tokens from the file to the batch.
    #[inline(always)]
    fn run_from_file(&mut self) -> RunEnd {
        let text = self.context.sources.text();
        let mut pos = self.cursor.pos;
        let mut count = self.batch.count;
        let mut flags = std::mem::replace(&mut self.cursor.flags, TokenFlags::empty());
        self.expander.carried = TokenFlags::empty();
        let end = loop {
            let mut token = scan::scan::<true>(
                text,
                &mut self.context.names,
                &mut pos,
                flags,
                &self.cursor.file,
            );
            if token.kind == TokenKind::Identifier {
                let binding = self.macros.binding_or_grow(token.symbol());
                if let Some(id) = binding.definition {
                    break RunEnd::Macro(token, id);
                }
                token.kind = binding.kind;
            } else if token.kind == TokenKind::Unusual {
                self.cursor.flags = token.flags;
                break RunEnd::Unusual;
            }
            self.batch.tokens[usize::from(count)] = token;
            count += 1;
            if count == u8::MAX {
                break RunEnd::Full;
            }
            flags = TokenFlags::empty();
        };
        self.cursor.pos = pos;
        self.batch.count = count;
        end
    }

    /// Moves tokens from macro expansions to the batch.
    #[inline(always)]
    fn run_from_expansion(&mut self) -> RunEnd {
        // In registers, these spare each token a wait for the last one's stores.
        let mut left = self.expander.pending.as_slice();
        let mut count = self.batch.count;
        let end = loop {
            let Some((&next, rest)) = left.split_last() else {
                break RunEnd::Drained;
            };
            let mut token = next;
            if token.kind == TokenKind::Stray {
                break RunEnd::Unusual;
            }
            left = rest;
            if token.kind == TokenKind::EndOfMacro {
                self.macros.finish_expansion(token);
                continue;
            }
            if token.kind == TokenKind::Identifier {
                let binding = self.macros.binding(token.symbol());
                match binding.definition {
                    Some(id) if !token.flags.contains(TokenFlags::NO_EXPAND) => {
                        break RunEnd::Macro(token, id);
                    }
                    _ => token.kind = binding.kind,
                }
            }
            self.batch.tokens[usize::from(count)] = token;
            count += 1;
            if count == u8::MAX {
                break RunEnd::Full;
            }
        };
        self.expander.pending.truncate(left.len());
        self.batch.count = count;
        end
    }

    /// The tokens after the word `pragma`, for `pack`, `weak`, `redefine_extname`,
    /// `scalar_storage_order`, `STDC`, and `GCC` with `visibility`, `target`, `optimize`,
    /// `push_options`, `pop_options` or `reset_options`. Every name among them is a
    /// [`TokenKind::Identifier`].
    pub fn pragma_tokens(&self, pragma: Token) -> &[Token] {
        &self.pragmas[pragma.data as usize]
    }
}
