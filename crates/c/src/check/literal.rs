//! Numbers, character constants and strings.

use planum_base::{Loc, Warning};
use planum_cpp::{Encoding, FloatSuffix, Floating, Integer, Standard};

use super::Checker;
use crate::float::Float;
use crate::ids::StringId;
use crate::report::Checked;
use crate::tree::{ExprId, ExprKind};
use crate::types::{Class, Quals, Type};

impl Checker<'_> {
    #[inline]
    pub fn integer_literal(&mut self, integer: Integer, loc: Loc) -> ExprId {
        let ty = self.integer_type(integer, loc);
        let value = self.int(integer.value.into(), ty, loc);
        if integer.is_imaginary {
            self.imaginary(value)
        } else {
            value
        }
    }

    /// Takes what `floating_value` has given.
    pub fn floating_literal(
        &mut self,
        value: Option<(Float, Type)>,
        is_imaginary: bool,
        loc: Loc,
    ) -> Checked<ExprId> {
        let Some((value, ty)) = value else {
            bail!(self, loc, "this constant's type is not supported")
        };
        if value.is_infinite() {
            warn!(
                self,
                Overflow,
                loc,
                "floating constant exceeds the range of '{}'",
                self.spell(ty)
            );
        }
        let value = self.float(value, ty, loc);
        Ok(if is_imaginary {
            self.imaginary(value)
        } else {
            value
        })
    }

    fn imaginary(&mut self, value: ExprId) -> ExprId {
        let ty = self.ty(value);
        let loc = self.loc(value);
        self.extension(loc, "imaginary constants");
        let zero = self.number_of(0, ty, loc);
        let complex = self.types.complex_of(ty);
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
        if self.target.has_int128() {
            Type::INT128
        } else {
            Type::ULONG_LONG
        }
    }

    pub fn floating_value(&self, floating: Floating<'_>) -> Option<(Float, Type)> {
        let ty = Type::basic(match floating.suffix {
            FloatSuffix::Double => Class::Double,
            FloatSuffix::Float => Class::Float,
            FloatSuffix::LongDouble => Class::LongDouble,
            FloatSuffix::F16 if Class::Float16.exists_on(self.target) => Class::Float16,
            FloatSuffix::F32 => Class::Float32,
            FloatSuffix::F32x => Class::Float32x,
            FloatSuffix::F64 => Class::Float64,
            FloatSuffix::F64x if Class::Float64x.exists_on(self.target) => Class::Float64x,
            FloatSuffix::F128 if self.target.has_float128() => Class::Float128,
            FloatSuffix::F16 | FloatSuffix::F64x | FloatSuffix::F128 => return None,
        });
        Some((
            Float::parse(self.types[ty].ir, floating.text, floating.is_hex)?,
            ty,
        ))
    }

    pub fn character_type(&self, encoding: Encoding) -> Type {
        match encoding {
            Encoding::Plain => Type::INT,
            Encoding::Utf8 => Type::UCHAR,
            wide => self.element_type(wide),
        }
    }

    fn element_type(&self, encoding: Encoding) -> Type {
        match encoding {
            Encoding::Plain | Encoding::Utf8 => Type::CHAR,
            Encoding::Utf16 => Type::USHORT,
            Encoding::Utf32 => Type::UINT,
            Encoding::Wide => self.types.wchar_t,
        }
    }

    /// The size of one element of a string.
    pub fn unit_bytes(&self, encoding: Encoding) -> usize {
        self.types.size(self.element_type(encoding)) as usize
    }

    /// `bytes` ends in the terminator.
    pub fn string_of(&mut self, bytes: &[u8], encoding: Encoding) -> StringId {
        let start = self.globals.text.len();
        self.globals.text.extend_from_slice(bytes);
        let element = self.element_type(encoding);
        self.globals.finish_string(start, element, &mut self.types)
    }

    pub fn require_narrow(&mut self, string: StringId, loc: Loc) -> Checked<()> {
        if self.types.base(self.globals.strings[string].ty) != Type::CHAR {
            bail!(self, loc, "a wide string is not allowed here");
        }
        Ok(())
    }

    /// A string as text, for names and messages.
    pub fn text_of(&self, string: StringId) -> String {
        self.globals.string_text(string).into_owned()
    }

    /// A constant array of these characters, such as `__func__` is.
    pub(super) fn synthesized_string(&mut self, text: &[u8], loc: Loc) -> ExprId {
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

    pub fn string_reference(&mut self, string: StringId, loc: Loc) -> ExprId {
        let mut ty = self.globals.strings[string].ty;
        if self.context.warns_at(Warning::WriteStrings, loc) {
            ty = self.types.qualify(ty, Quals::CONST);
        }
        self.node(ExprKind::String(string), ty, loc)
    }
}
