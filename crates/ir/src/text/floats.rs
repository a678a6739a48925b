//! Floating-point constants in decimal.

use rustc_apfloat::ieee::{Double, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, Round, Status};

use crate::Type;

/// The bits of the number nearest to `text`. `None` if that is no number, or is too large.
pub(super) fn parse(text: &str, ty: Type) -> Option<u128> {
    match ty {
        Type::F32 => parse_as::<Single>(text),
        Type::F64 => parse_as::<Double>(text),
        Type::F80 => parse_as::<X87DoubleExtended>(text),
        _ => parse_as::<Quad>(text),
    }
}

fn parse_as<F: Float>(text: &str) -> Option<u128> {
    // Rust's grammar is the stricter, and knows every spelling of the two special values.
    let rough: f64 = text.parse().ok()?;
    let special = match text.trim_start_matches(['+', '-']) {
        _ if rough.is_nan() => F::NAN,
        name if name.starts_with(['i', 'I']) => F::INFINITY,
        _ => {
            let number = F::from_str_r(text, Round::NearestTiesToEven).ok()?;
            return (!number.status.contains(Status::OVERFLOW)).then(|| number.value.to_bits());
        }
    };
    let is_negative = text.starts_with('-');
    Some(if is_negative { -special } else { special }.to_bits())
}

/// The shortest decimal that gives these bits back. NaNs and the wider types keep their bits.
pub(super) fn print(bits: u128, ty: Type) -> String {
    let single = f32::from_bits(bits as u32);
    let double = f64::from_bits(bits as u64);
    match ty {
        Type::F32 if !single.is_nan() => format!("{single:?}"),
        Type::F64 if !double.is_nan() => format!("{double:?}"),
        _ => format!("{bits:#x}"),
    }
}
