//! The attributes that change a type: `mode`, `vector_size` and `ms_abi`.

use planum_base::{Loc, Symbol};
use planum_cpp::without_underscores;
use planum_ir::{self as ir};

use super::Checker;
use crate::attributes::{AttributeFlags, AttributeValue, Attributes, Mode};
use crate::report::Checked;
use crate::types::{Class, Detail, Type};

impl Checker<'_> {
    pub fn machine_mode(&mut self, symbol: Symbol, loc: Loc) -> Checked<Mode> {
        let name = without_underscores(self.name(symbol));
        let after_lanes = name
            .strip_prefix('V')
            .map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
        let lanes = after_lanes.and_then(|rest| name[1..name.len() - rest.len()].parse().ok());
        let scalar = after_lanes.unwrap_or(name);
        let format = match scalar {
            "QI" | "byte" | "CQI" => ir::Type::I8,
            "HI" | "CHI" => ir::Type::I16,
            "SI" | "CSI" => ir::Type::I32,
            "DI" | "CDI" => ir::Type::I64,
            "TI" | "CTI" => ir::Type::I128,
            "word" | "pointer" | "unwind_word" => self.types[self.types.size_t].ir,
            "SF" | "SC" => ir::Type::F32,
            "DF" | "DC" => ir::Type::F64,
            "XF" | "XC" => ir::Type::F80,
            "TF" | "TC" => ir::Type::F128,
            _ => bail!(
                self,
                loc,
                "machine mode '{}' is not supported",
                self.name(symbol)
            ),
        };
        Ok(Mode {
            format,
            is_complex: scalar.contains('C'),
            lanes,
        })
    }

    #[inline]
    pub fn apply_type_attributes(
        &mut self,
        ty: Type,
        attributes: Attributes,
        loc: Loc,
    ) -> Checked<Type> {
        if attributes.has(AttributeFlags::CHANGES_TYPE) {
            self.change_type(ty, attributes, loc)
        } else {
            Ok(ty)
        }
    }

    fn change_type(&mut self, mut ty: Type, attributes: Attributes, loc: Loc) -> Checked<Type> {
        let values: Vec<_> = self.globals.attribute_values.of(attributes).collect();
        for value in values.into_iter().rev() {
            match value {
                AttributeValue::Mode(mode) => match self.type_with_mode(ty, mode) {
                    Some(changed) => ty = changed.with(ty.quals()),
                    None => bail!(
                        self,
                        loc,
                        "this machine mode cannot be applied to '{}'",
                        self.spell(ty)
                    ),
                },
                AttributeValue::VectorSize(bytes) => ty = self.vectorize(ty, bytes, loc)?,
                AttributeValue::Microsoft => ty = self.with_microsoft_convention(ty),
                _ => {}
            }
        }
        Ok(ty)
    }

    /// Changes the outermost function, under any pointers and arrays.
    fn with_microsoft_convention(&mut self, ty: Type) -> Type {
        let data = self.types[ty];
        if let Detail::Function(mut prototype) = data.detail {
            prototype.is_microsoft = true;
            return self.types.function_returning(data.base, prototype);
        }
        if !matches!(data.class, Class::Pointer | Class::Array) {
            return ty;
        }
        let base = self.with_microsoft_convention(data.base);
        match data.detail {
            Detail::Array(length) => self.types.array_of(base, length),
            _ => self.types.pointer_to(base).with(ty.quals()),
        }
    }

    fn type_with_mode(&mut self, ty: Type, mode: Mode) -> Option<Type> {
        if self.types.class(ty) == Class::Pointer {
            return (mode.format == self.types[self.types.size_t].ir).then_some(ty);
        }
        let old = self.types.component(ty);
        let scalar = if self.types.class(old).is_integer() {
            if !mode.format.is_int() {
                return None;
            }
            let bytes = ir::Lane::of(mode.format)?.bytes();
            self.types
                .integer(bytes.into(), self.types.is_signed(old))?
        } else if self.types.class(old).is_float() {
            let floats = [Type::FLOAT, Type::DOUBLE, Type::LONG_DOUBLE, Type::FLOAT128];
            let found = floats
                .into_iter()
                .find(|&float| self.types[float].ir == mode.format)?;
            (found != Type::FLOAT128 || self.target.has_float128()).then_some(found)?
        } else {
            return None;
        };
        match mode.lanes {
            Some(lanes) => self.types.vector_of(scalar, lanes.into()),
            None if mode.is_complex => Some(self.types.complex_of(scalar)),
            None => Some(scalar),
        }
    }

    /// Makes the innermost type a vector, under any pointers, arrays and functions.
    fn vectorize(&mut self, ty: Type, bytes: u64, loc: Loc) -> Checked<Type> {
        let data = self.types[ty];
        if matches!(data.class, Class::Pointer | Class::Array | Class::Function) {
            let base = self.vectorize(data.base, bytes, loc)?;
            return match data.detail {
                Detail::Array(length) => Ok(self.types.array_of(base, length)),
                Detail::Function(prototype) => Ok(self.types.function_returning(base, prototype)),
                _ => Ok(self.types.pointer_to(base).with(ty.quals())),
            };
        }
        let is_lane =
            data.class.is_real() && data.class != Class::Bool && bytes.is_multiple_of(data.size);
        match is_lane
            .then(|| {
                self.types
                    .vector_of(Type::basic(data.class), bytes / data.size)
            })
            .flatten()
        {
            Some(vector) => Ok(vector.with(ty.quals())),
            None if data.class.is_float() && data.size > 8 => {
                bail!(
                    self,
                    loc,
                    "vectors of '{}' are not supported",
                    self.spell(ty)
                )
            }
            None => bail!(
                self,
                loc,
                "cannot make a vector of {bytes} bytes from '{}'",
                self.spell(ty)
            ),
        }
    }
}
