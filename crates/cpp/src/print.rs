//! Writes the output of `-E`, which must compile to the same code, with the same lines, as its
//! source.

use std::io::Write;

use planum_base::{FileId, Loc, Symbol};

use crate::builtin_macros::quote;
use crate::files::FileChange;
use crate::lexer::{Cursor, loc_at};
use crate::macros::{Form, MacroId};
use crate::{InputKind, Preprocessor, Token, TokenFlags, TokenKind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MacroListing {
    #[default]
    None,
    /// `-dD`: each definition, where it was made.
    InPlace,
    /// `-dM`: the final definitions, and nothing else.
    Only,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct PrintOptions {
    /// `-P`
    pub no_line_markers: bool,
    /// `-C`
    pub keep_comments: bool,
    pub macros: MacroListing,
}

/// A gap of more lines than this is bridged by a marker.
const MAX_BLANK_LINES: u32 = 8;

pub(crate) struct Printer {
    options: PrintOptions,
    out: Vec<u8>,
    /// Where the reader of the output believes that it is.
    file: Option<FileId>,
    line: u32,
    is_system: bool,
    /// The last token on the current line.
    previous: Option<Token>,
    /// Source offsets that are known to lie on the current line.
    known_line: std::ops::Range<u32>,
}

impl Printer {
    fn end_line(&mut self) {
        if self.out.last().is_some_and(|&byte| byte != b'\n') {
            self.out.push(b'\n');
            self.line = self.line.wrapping_add(1);
        }
        self.previous = None;
        self.known_line = 0..0;
    }
}

impl Preprocessor {
    /// Preprocesses the whole input to text.
    pub fn print(&mut self, options: PrintOptions) -> Vec<u8> {
        let file = None;
        let previous = None;
        let printer = Printer {
            options,
            out: Vec::new(),
            file,
            line: 0,
            is_system: false,
            previous,
            known_line: 0..0,
        };
        self.printer = Some(Box::new(printer));
        self.keeps_comments = options.keep_comments;
        self.print_file_change(FileChange::Same);
        self.start();
        while !self.context.diagnostics.should_stop() {
            let token = if options.keep_comments {
                self.next_raw()
            } else {
                self.next_outside_comments()
            };
            let token = self.expand_if_macro(token);
            if token.kind == TokenKind::Placemarker {
                continue;
            }
            if token.kind != TokenKind::Eof {
                self.with_printer(|this, printer| this.print_token(printer, token));
            } else if !self.leave_file() {
                break;
            }
        }
        let mut printer = self.printer.take().expect("the printer was set above");
        printer.end_line();
        if options.macros == MacroListing::Only {
            printer.out.clear();
            for (name, id) in self.macros.listing() {
                printer.out.extend_from_slice(b"#define ");
                self.write_definition(name, id, &mut printer.out);
                printer.out.push(b'\n');
            }
        }
        printer.out
    }

    #[inline]
    fn with_printer(&mut self, print: impl FnOnce(&mut Preprocessor, &mut Printer)) {
        if let Some(mut printer) = self.printer.take() {
            print(self, &mut printer);
            self.printer = Some(printer);
        }
    }

    fn write_marker(
        &self,
        printer: &mut Printer,
        file: FileId,
        line: u32,
        change: FileChange,
        is_system: bool,
    ) {
        printer.end_line();
        printer.file = Some(file);
        printer.line = line;
        printer.is_system = is_system;
        if !printer.options.no_line_markers {
            _ = write!(printer.out, "# {line} ");
            quote(self.context.sources.file_name(file), &mut printer.out);
            let flag = match change {
                FileChange::Same => "",
                FileChange::Entered => " 1",
                FileChange::Returned => " 2",
            };
            _ = writeln!(printer.out, "{flag}{}", if is_system { " 3 4" } else { "" });
        }
    }

    /// Makes the output's line that of `loc`.
    fn move_to(&self, printer: &mut Printer, loc: Loc, is_system: bool) {
        let Some(position) = self.context.sources.position(loc) else {
            return;
        };
        let is_same_file = printer.file == Some(position.file) && printer.is_system == is_system;
        if is_same_file && position.line == printer.line {
            return;
        }
        printer.end_line();
        match position.line.checked_sub(printer.line) {
            Some(gap)
                if is_same_file && gap < MAX_BLANK_LINES && !printer.options.no_line_markers =>
            {
                printer.out.extend(std::iter::repeat_n(b'\n', gap as usize));
                printer.line = position.line;
            }
            _ => self.write_marker(
                printer,
                position.file,
                position.line,
                FileChange::Same,
                is_system,
            ),
        }
    }

    fn start_line_at(&self, printer: &mut Printer, loc: Loc) {
        printer.end_line();
        self.move_to(printer, loc, self.files.current().is_system);
    }

    fn print_token(&self, printer: &mut Printer, token: Token) {
        let loc = if token.flags.contains(TokenFlags::FROM_MACRO) {
            self.expander.outermost
        } else {
            token.loc
        };
        if token.kind == TokenKind::Pragma {
            self.start_line_at(printer, loc);
            printer.out.extend_from_slice(b"#pragma ");
            self.write_tokens(self.pragma_tokens(token), &mut printer.out);
            return printer.end_line();
        }
        self.place_token(printer, token, loc);
        let spelling = self.spelling(token);
        match printer.previous {
            None if token.flags.contains(TokenFlags::LINE_START)
                && !printer.options.no_line_markers =>
            {
                let column = self
                    .context
                    .sources
                    .position(loc)
                    .map_or(1, |position| position.column.min(256));
                let is_false_directive =
                    token.kind == TokenKind::Hash && token.flags.contains(TokenFlags::FROM_MACRO);
                printer.out.extend(std::iter::repeat_n(
                    b' ',
                    (column as usize - 1).max(is_false_directive.into()),
                ));
            }
            None => {
                let is_indented = self
                    .context
                    .sources
                    .position(loc)
                    .is_some_and(|position| position.column > 1);
                printer.out.extend(is_indented.then_some(b' '));
            }
            Some(previous)
                if token.flags.intersects(TokenFlags::SPACING)
                    || self.would_join(previous, token) =>
            {
                printer.out.push(b' ');
            }
            Some(_) => {}
        }
        printer.out.extend_from_slice(spelling);
        printer.previous = Some(token);
        if token.kind == TokenKind::Comment {
            printer.line = printer
                .line
                .wrapping_add(memchr::memchr_iter(b'\n', spelling).count() as u32);
        }
    }

    /// Breaks the line before `token` if its position or its standing calls for that.
    fn place_token(&self, printer: &mut Printer, token: Token, loc: Loc) {
        let sources = &self.context.sources;
        let is_free_form =
            !printer.options.no_line_markers && self.options.input_kind != InputKind::Assembly;
        // Tokens of a system header's macro are marked, so that they draw no warnings later.
        let is_system = self.files.current().is_system
            || is_free_form && token.flags.contains(TokenFlags::FROM_SYSTEM_MACRO);
        let may_break = printer.previous.is_none()
            || token.flags.contains(TokenFlags::LINE_START)
            || is_free_form && token.flags.contains(TokenFlags::SPACE_BEFORE);
        if is_system != printer.is_system
            || may_break && !printer.known_line.contains(&loc.as_u32())
        {
            self.move_to(printer, loc, is_system);
            let rest = sources
                .line_around(loc)
                .map_or(0, |(_, rest)| rest.len() as u32);
            printer.known_line = loc.as_u32()..loc.as_u32() + rest;
        }
    }

    /// Whether two tokens, written with no space between them, might be read otherwise.
    fn would_join(&self, left: Token, right: Token) -> bool {
        use TokenKind::*;
        let left_text = self.spelling(left);
        let right_text = self.spelling(right);
        // A word that a macro has made may be longer than the text at its place.
        let is_as_written = !(left.flags | right.flags).contains(TokenFlags::FROM_MACRO)
            || !matches!(left.kind, Identifier | Number);
        let end = left.loc.as_u32().wrapping_add(left_text.len() as u32);
        if is_as_written && end == right.loc.as_u32() {
            return false;
        }
        let (Some(&last), Some(&first)) = (left_text.last(), right_text.first()) else {
            return false;
        };
        match (left.kind, right.kind) {
            (Identifier, StringLiteral | CharLiteral) => {
                matches!(left_text, b"L" | b"u" | b"U" | b"u8") || first > b'\''
            }
            (Identifier, Number) => first != b'.',
            (Identifier | Number, Identifier | Number) | (Number, Dot | Ellipsis | CharLiteral) => {
                true
            }
            (Number, _) => crate::scan::is_exponent_sign(last, first),
            (Dot, Dot | Ellipsis | Number) => true,
            (Stray, Identifier) => last == b'\\' && self.options.input_kind != InputKind::Assembly,
            (Hash, _) => matches!(first, b'#' | b'%'),
            (kind, _)
                if (LParen..=ShrEq).contains(&kind)
                    && !matches!(right.kind, Identifier | Number) =>
            {
                let mut joined = [0; crate::block::BLOCK];
                joined[..left_text.len()].copy_from_slice(left_text);
                joined[left_text.len()] = first;
                crate::scan::punctuator(&joined).is_none_or(|(_, len, _)| len > left_text.len())
            }
            _ => false,
        }
    }

    fn write_tokens(&self, tokens: &[Token], out: &mut Vec<u8>) {
        for (index, &token) in tokens.iter().enumerate() {
            out.extend(
                (index > 0 && token.flags.contains(TokenFlags::SPACE_BEFORE)).then_some(b' '),
            );
            out.extend_from_slice(self.spelling(token));
        }
    }

    /// Writes what follows `#define`.
    pub(crate) fn write_definition(&mut self, name: Symbol, id: MacroId, out: &mut Vec<u8>) {
        let definition = self.macros[id];
        let tokens = self.with_cursor(definition.cursor(), Self::lex_line);
        let close = tokens
            .iter()
            .position(|token| token.kind == TokenKind::RParen);
        let body = match close {
            Some(close) if definition.form == Form::Function => close + 1,
            _ => 0,
        };
        out.extend_from_slice(self.context.names.name(name).as_bytes());
        for &token in &tokens[..body] {
            out.extend_from_slice(self.spelling(token));
        }
        out.push(b' ');
        self.write_tokens(&tokens[body..], out);
    }

    #[inline]
    fn lists_macros_in_place(&self) -> bool {
        self.printer
            .as_ref()
            .is_some_and(|printer| printer.options.macros == MacroListing::InPlace)
    }

    #[inline]
    pub(crate) fn print_define(&mut self, name: Token, id: MacroId) {
        if self.lists_macros_in_place() {
            self.with_printer(|this, printer| {
                this.start_line_at(printer, name.loc);
                printer.out.extend_from_slice(b"#define ");
                this.write_definition(name.symbol(), id, &mut printer.out);
                printer.end_line();
            });
        }
    }

    pub(crate) fn print_undefine(&mut self, name: Token) {
        if self.lists_macros_in_place() {
            self.with_printer(|this, printer| {
                this.start_line_at(printer, name.loc);
                _ = write!(
                    printer.out,
                    "#undef {}",
                    this.context.names.name(name.symbol())
                );
                printer.end_line();
            });
        }
    }

    /// Copies the directive that begins at `hash`.
    pub(crate) fn print_directive(&mut self, hash: Loc) {
        self.skip_rest_of_line();
        self.with_printer(|this, printer| {
            this.start_line_at(printer, hash);
            let tokens = this.with_cursor(
                Cursor::for_line(hash.as_u32() as usize, this.cursor.pos),
                Self::lex_line,
            );
            this.write_tokens(&tokens, &mut printer.out);
            printer.end_line();
        });
    }

    /// Moves to the line of an `#include`, which the reader takes as the place that the next file
    /// came from.
    pub(crate) fn print_include_site(&mut self, loc: Loc) {
        self.with_printer(|this, printer| this.start_line_at(printer, loc));
    }

    /// Writes a marker for the line after the cursor, with the flag for entering or leaving a file.
    pub(crate) fn print_file_change(&mut self, change: FileChange) {
        self.with_printer(|this, printer| {
            if let Some(next) = this.context.sources.position(loc_at(this.cursor.pos + 1)) {
                this.write_marker(
                    printer,
                    next.file,
                    next.line,
                    change,
                    this.files.current().is_system,
                );
            }
        });
    }
}
