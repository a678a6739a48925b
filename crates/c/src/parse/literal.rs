//! Numbers, character constants and strings.

use planum_base::Loc;
use planum_cpp::{
    Encoding, FloatSuffix, Floating, Integer, Number, Standard, Token, TokenKind as T, parse_number,
};
use planum_target::{Endian, LongDouble};
use smallvec::SmallVec;

use super::Parser;
use crate::float::Float;
use crate::globals::StringId;
use crate::report::Checked;
use crate::tree::{ExprId, ExprKind};
use crate::types::{Class, Quals, Type};

impl Parser<'_> {
    pub(super) fn number(&mut self) -> Checked<ExprId> {
        let token = self.token;
        if self.is_pedantic() {
            self.check_number_spelling(token);
        }
        let (value, is_imaginary) = match parse_number(self.pp.spelling(token)) {
            Ok(Number::Integer(integer)) => {
                let ty = self.integer_type(integer, token.loc);
                (
                    self.int(integer.value.into(), ty, token.loc),
                    integer.is_imaginary,
                )
            }
            Ok(Number::Floating(floating)) => {
                let (parsed, is_imaginary) = (self.floating_value(floating), floating.is_imaginary);
                let Some((value, ty)) = parsed else {
                    bail!(self, token.loc, "this constant's type is not supported")
                };
                if value.is_infinite() {
                    warn!(
                        self,
                        Overflow,
                        token.loc,
                        "floating constant exceeds the range of '{}'",
                        self.spell(ty)
                    );
                }
                (self.float(value, ty, token.loc), is_imaginary)
            }
            Err(message) => return Err(self.fail(token.loc, message)),
        };
        self.advance();
        Ok(if is_imaginary {
            self.imaginary(value)
        } else {
            value
        })
    }

    fn imaginary(&mut self, value: ExprId) -> ExprId {
        let (ty, loc) = (self.ty(value), self.loc(value));
        self.extension(loc, "imaginary constants");
        let (zero, complex) = (self.number_of(0, ty, loc), self.types.complex_of(ty));
        self.node(ExprKind::Complex(zero, value), complex, loc)
    }

    /// C11 6.4.4.1p5: the first type that holds the value.
    #[inline]
    fn integer_type(&mut self, integer: Integer, loc: Loc) -> Type {
        if integer.value <= i32::MAX as u64 && integer.longs == 0 && !integer.overflowed {
            return if integer.is_unsigned {
                Type::UINT
            } else {
                Type::INT
            };
        }
        if integer.overflowed {
            tolerate!(
                self,
                Unnamed,
                loc,
                "integer constant is too large for any type"
            );
        }
        let all = [
            Type::INT,
            Type::UINT,
            Type::LONG,
            Type::ULONG,
            Type::LONG_LONG,
            Type::ULONG_LONG,
        ];
        let is_allowed = |ty: Type| match self.types.is_signed(ty) {
            true => !integer.is_unsigned,
            false => {
                integer.is_unsigned
                    || !integer.is_decimal
                    || ty == Type::ULONG && self.standard() < Standard::C99
            }
        };
        let fits = |ty: Type| self.types.wrap(ty, integer.value.into()) == integer.value.into();
        if let Some(&ty) = all[2 * usize::from(integer.longs)..]
            .iter()
            .find(|&&ty| is_allowed(ty) && fits(ty))
        {
            return ty;
        }
        tolerate!(
            self,
            Unnamed,
            loc,
            "integer constant is so large that it is unsigned"
        );
        if self.target.has_128_bit_types() {
            Type::INT128
        } else {
            Type::ULONG_LONG
        }
    }

    fn floating_value(&self, floating: Floating<'_>) -> Option<(Float, Type)> {
        let ty = Type::basic(match floating.suffix {
            FloatSuffix::Double => Class::Double,
            FloatSuffix::Float => Class::Float,
            FloatSuffix::LongDouble => Class::LongDouble,
            FloatSuffix::F32 => Class::Float32,
            FloatSuffix::F32x => Class::Float32x,
            FloatSuffix::F64 => Class::Float64,
            FloatSuffix::F64x if self.target.long_double() == LongDouble::X87 => Class::Float64x,
            FloatSuffix::F128 if self.target.has_128_bit_types() => Class::Float128,
            FloatSuffix::F16 | FloatSuffix::F64x | FloatSuffix::F128 => return None,
        });
        Some((
            Float::parse(self.types[ty].ir, floating.text, floating.is_hex)?,
            ty,
        ))
    }

    pub(super) fn character(&mut self) -> ExprId {
        let ty = match self.pp.encoding(self.token) {
            Encoding::Plain => Type::INT,
            Encoding::Utf8 => Type::UCHAR,
            wide => self.element_type(wide),
        };
        let (value, loc) = (self.pp.char_value(self.token), self.advance());
        self.int(value.into(), ty, loc)
    }

    fn element_type(&self, encoding: Encoding) -> Type {
        match encoding {
            Encoding::Plain | Encoding::Utf8 => Type::CHAR,
            Encoding::Utf16 => Type::USHORT,
            Encoding::Utf32 => Type::UINT,
            Encoding::Wide => self.types.wchar_t,
        }
    }

    /// Adjacent literals, joined.
    pub(super) fn string_literal(&mut self) -> Checked<StringId> {
        if !self.at(T::StringLiteral) {
            return Err(self.expected("a string literal"));
        }
        let (mut pieces, mut encoding) = (SmallVec::<[Token; 4]>::new(), Encoding::Plain);
        while self.at(T::StringLiteral) {
            match self.pp.encoding(self.token) {
                Encoding::Plain => {}
                own if encoding == Encoding::Plain || encoding == own => encoding = own,
                _ => bail!(
                    self,
                    self.token.loc,
                    "string literals with different prefixes cannot be joined"
                ),
            }
            pieces.push(self.token);
            self.advance();
        }
        let (start, element) = (self.globals.text.len(), self.element_type(encoding));
        if element == Type::CHAR {
            pieces
                .iter()
                .for_each(|&piece| self.pp.decode_string(piece, &mut self.globals.text));
            self.globals.text.push(0);
        } else {
            let (mut units, size) = (Vec::new(), self.types.size(element) as usize);
            pieces
                .iter()
                .for_each(|&piece| self.pp.decode_wide_string(piece, encoding, &mut units));
            for unit in units.into_iter().chain([0]) {
                match self.target.endian() {
                    Endian::Little => self.globals.text.extend(&unit.to_le_bytes()[..size]),
                    Endian::Big => self.globals.text.extend(&unit.to_be_bytes()[4 - size..]),
                }
            }
        }
        Ok(self.globals.finish_string(start, element, &mut self.types))
    }

    pub(super) fn narrow_string(&mut self) -> Checked<StringId> {
        let (loc, string) = (self.token.loc, self.string_literal()?);
        if self.types.base(self.globals.strings[string].ty) != Type::CHAR {
            bail!(self, loc, "a wide string is not allowed here");
        }
        Ok(string)
    }

    /// A narrow string that is for the compiler to read.
    pub(super) fn string_text(&mut self) -> Checked<String> {
        let string = self.narrow_string()?;
        Ok(self.globals.string_text(string).into_owned())
    }

    /// A constant array of these characters, such as `__func__` is.
    pub fn synthesized_string(&mut self, text: &[u8], loc: Loc) -> ExprId {
        let start = self.globals.text.len();
        self.globals.text.extend(text.iter().chain(&[0]));
        let string =
            self.globals
                .finish_string(start, Type::CHAR.with(Quals::CONST), &mut self.types);
        self.node(
            ExprKind::String(string),
            self.globals.strings[string].ty,
            loc,
        )
    }
}
