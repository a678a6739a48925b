//! Numbers, character constants and strings.

use planum_cpp::{Encoding, Number, Token, TokenKind as T, parse_number};
use planum_target::Endian;
use smallvec::SmallVec;

use super::Parser;
use crate::ids::StringId;
use crate::report::Checked;
use crate::tree::ExprId;

impl Parser<'_> {
    /// `integer-constant | floating-constant`
    pub(super) fn number(&mut self) -> Checked<ExprId> {
        let token = self.token;
        if self.check.is_pedantic() {
            self.check_number_spelling(token);
        }
        let value = match parse_number(self.pp().spelling(token)) {
            Ok(Number::Integer(integer)) => self.check.integer_literal(integer, token.loc),
            Ok(Number::Floating(floating)) => {
                let is_imaginary = floating.is_imaginary;
                let value = self.check.floating_value(floating);
                self.check
                    .floating_literal(value, is_imaginary, token.loc)?
            }
            Err(message) => return Err(self.check.fail(token.loc, message)),
        };
        self.advance();
        Ok(value)
    }

    /// `character-constant`
    pub(super) fn character(&mut self) -> ExprId {
        let token = self.token;
        let ty = self.check.character_type(self.pp().encoding(token));
        let value = self.pp_mut().char_value(token);
        let loc = self.advance();
        self.check.int(value.into(), ty, loc)
    }

    /// `string-literal+`
    pub(super) fn string_literal(&mut self) -> Checked<StringId> {
        if !self.at(T::StringLiteral) {
            return Err(self.expected("a string literal"));
        }
        let mut pieces = SmallVec::<[Token; 4]>::new();
        let mut encoding = Encoding::Plain;
        while self.at(T::StringLiteral) {
            match self.pp().encoding(self.token) {
                Encoding::Plain => {}
                own if encoding == Encoding::Plain || encoding == own => encoding = own,
                _ => bail!(
                    self.check,
                    self.token.loc,
                    "string literals with different prefixes cannot be joined"
                ),
            }
            pieces.push(self.token);
            self.advance();
        }
        self.text.clear();
        if matches!(encoding, Encoding::Plain | Encoding::Utf8) {
            for &piece in &pieces {
                self.check
                    .context
                    .preprocessor_mut()
                    .decode_string(piece, &mut self.text);
            }
            self.text.push(0);
        } else {
            self.decode_wide_pieces(&pieces, encoding);
        }
        Ok(self.check.string_of(&self.text, encoding))
    }

    /// Leaves the units and their terminator in `text`, in the target's byte order.
    fn decode_wide_pieces(&mut self, pieces: &[Token], encoding: Encoding) {
        let mut units = Vec::new();
        for &piece in pieces {
            self.pp_mut()
                .decode_wide_string(piece, encoding, &mut units);
        }
        units.push(0);
        let size = self.check.unit_bytes(encoding);
        for unit in units {
            match self.check.target().endian() {
                Endian::Little => self.text.extend(&unit.to_le_bytes()[..size]),
                Endian::Big => self.text.extend(&unit.to_be_bytes()[4 - size..]),
            }
        }
    }

    /// `string-literal+`, with no wide prefix.
    pub(super) fn narrow_string(&mut self) -> Checked<StringId> {
        let loc = self.token.loc;
        let string = self.string_literal()?;
        self.check.require_narrow(string, loc)?;
        Ok(string)
    }

    /// A narrow string that is for the compiler to read.
    pub(super) fn string_text(&mut self) -> Checked<String> {
        let string = self.narrow_string()?;
        Ok(self.check.text_of(string))
    }
}
