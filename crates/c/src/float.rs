//! Floating-point constants in the target's formats, held as their bits.

use std::cmp::Ordering;

use planum_ir::Type;
use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float as _, FloatConvert, Round, Status, StatusAnd};

use crate::tree::Operator;

#[derive(Clone, Copy, Debug)]
pub struct Float {
    pub format: Type,
    pub bits: u128,
}

/// Runs `$body` with `$F` naming the arithmetic of `$format`.
macro_rules! in_format {
    ($format:expr, $F:ident => $body:expr) => {
        match $format {
            Type::I16 => {
                type $F = Half;
                $body
            }
            Type::F32 => {
                type $F = Single;
                $body
            }
            Type::F64 => {
                type $F = Double;
                $body
            }
            Type::F80 => {
                type $F = X87DoubleExtended;
                $body
            }
            _ => {
                type $F = Quad;
                $body
            }
        }
    };
}

/// How a result differs from the true value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exactness {
    Exact,
    Rounded,
    /// Computing it at run time raises an exception that programs test for: invalid, division by
    /// zero or overflow.
    Raises,
}

fn outcome<F: rustc_apfloat::Float>(format: Type, result: StatusAnd<F>) -> (Float, Exactness) {
    let exactness = match result.status {
        status
            if status.intersects(Status::INVALID_OP | Status::DIV_BY_ZERO | Status::OVERFLOW) =>
        {
            Exactness::Raises
        }
        Status::OK => Exactness::Exact,
        _ => Exactness::Rounded,
    };
    (
        Float {
            format,
            bits: result.value.to_bits(),
        },
        exactness,
    )
}

impl Float {
    /// Reads a well-formed constant that has no suffix.
    pub fn parse(format: Type, text: &str, is_hex: bool) -> Option<Float> {
        let bits = match format {
            Type::F32 if !is_hex => text.parse::<f32>().ok()?.to_bits().into(),
            Type::F64 if !is_hex => text.parse::<f64>().ok()?.to_bits().into(),
            _ => in_format!(format, F => {
                F::from_str_r(text, Round::NearestTiesToEven).ok()?.value.to_bits()
            }),
        };
        Some(Float { format, bits })
    }

    pub fn from_integer(format: Type, value: i128, signed: bool) -> (Float, Exactness) {
        in_format!(format, F => {
            let result = if signed { F::from_i128(value) } else { F::from_u128(value as u128) };
            outcome(format, result)
        })
    }

    pub fn infinity(format: Type) -> Float {
        Float {
            format,
            bits: in_format!(format, F => F::INFINITY.to_bits()),
        }
    }

    pub fn smallest_normal(format: Type) -> Float {
        Float {
            format,
            bits: in_format!(format, F => F::smallest_normalized().to_bits()),
        }
    }

    /// With the legacy encoding, the top bit of the fraction marks a signalling NaN instead of a
    /// quiet one.
    pub fn nan(format: Type, payload: Option<u128>, quiet: bool, legacy: bool) -> Float {
        let payload = payload.or((legacy && quiet).then_some(u128::MAX));
        let bits = in_format!(format, F => {
            let nan = if quiet != legacy { F::qnan(payload) } else { F::snan(payload) };
            nan.to_bits()
        });
        Float { format, bits }
    }

    /// Rounds toward zero. A value out of range saturates, as in gcc.
    pub fn to_integer(self, width: u32, signed: bool) -> i128 {
        in_format!(self.format, F => {
            let value = F::from_bits(self.bits);
            if signed {
                value.to_i128(width as usize).value
            } else {
                value.to_u128(width as usize).value as i128
            }
        })
    }

    pub fn convert(self, format: Type) -> (Float, Exactness) {
        in_format!(self.format, From => in_format!(format, To => {
            outcome::<To>(format, From::from_bits(self.bits).convert(&mut false))
        }))
    }

    pub fn apply(self, op: Operator, other: Float) -> (Float, Exactness) {
        in_format!(self.format, F => {
        let a = F::from_bits(self.bits);
        let b = F::from_bits(other.bits);
                    outcome(self.format, match op {
                        Operator::Add => a + b,
                        Operator::Sub => a - b,
                        Operator::Mul => a * b,
                        _ => a / b,
                    })
                })
    }

    pub fn compare(self, other: Float) -> Option<Ordering> {
        in_format!(self.format, F => F::from_bits(self.bits).partial_cmp(&F::from_bits(other.bits)))
    }

    pub fn sign_bit(format: Type) -> u128 {
        1 << (in_format!(format, F => F::BITS) - 1)
    }

    pub fn is_negative(self) -> bool {
        self.bits & Float::sign_bit(self.format) != 0
    }

    pub fn with_sign(self, negative: bool) -> Float {
        let sign = Float::sign_bit(self.format);
        Float {
            bits: self.bits & !sign | if negative { sign } else { 0 },
            ..self
        }
    }

    pub fn is_zero(self) -> bool {
        self.with_sign(false).bits == 0
    }

    pub fn is_nan(self) -> bool {
        self.compare(self).is_none()
    }

    pub fn is_infinite(self) -> bool {
        self.with_sign(false).bits == Float::infinity(self.format).bits
    }
}
/// The letter for a floating format in the names of libgcc's routines.
pub fn mode_letter(format: Type) -> char {
    match format {
        Type::I16 => 'h',
        Type::F32 => 's',
        Type::F64 => 'd',
        Type::F80 => 'x',
        _ => 't',
    }
}
