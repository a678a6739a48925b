//! The functions of `<math.h>` on constants, correctly rounded, which is what gcc makes of them.
//!
//! Each is worked out in 113 bits, and loses at most 15 of them. The result is used only if
//! everything within [`TRUSTED_BITS`] of it rounds to the same number. Otherwise, and wherever the
//! library would set `errno`, the call is left for run time. The host's own library is never asked,
//! so the output does not depend on it.

use std::ops::{Add, Div, Mul, Neg, Sub};

use planum_ir::Type;
use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float as _, Round, Status};

use crate::float::{Exactness, Float};

const TRUSTED_BITS: i32 = 90;
/// With arguments between 2^-1100 and 2^1100, no step overflows or underflows.
const MAX_EXPONENT: i32 = 1100;
/// Each series has converged by then, over the range that its argument is reduced to.
const TERMS: i32 = 30;

const LN_2: Real = Real::rounded(0x3ffe_62e4_2fef_a39e_f357_93c7_6730_07e6);
const HALF_PI: Real = Real::rounded(0x3fff_921f_b544_42d1_8469_898c_c517_01b8);
/// What `HALF_PI` lacks.
const HALF_PI_REST: Real = Real::rounded(0x3f8c_cd12_9024_e088_a67c_c740_20bb_ea64);

/// It gives `None` for arguments outside its domain, or too large to reduce.
#[derive(Clone, Copy)]
pub enum Function {
    Unary(fn(Real) -> Option<Real>),
    Binary(fn(Real, Real) -> Option<Real>),
}

impl Function {
    /// `stem` has no suffix for its type.
    pub fn named(stem: &str) -> Option<Function> {
        use Function::{Binary, Unary};
        Some(match stem {
            "ceil" => Unary(|x| Some(x.integral(Round::TowardPositive))),
            "floor" => Unary(|x| Some(x.integral(Round::TowardNegative))),
            "trunc" => Unary(|x| Some(x.integral(Round::TowardZero))),
            "round" => Unary(|x| Some(x.integral(Round::NearestTiesToAway))),
            "fmin" => Binary(|x, y| {
                Some(
                    if (x - y).is_negative() || x.is_zero() && y.is_zero() && x.is_negative() {
                        x
                    } else {
                        y
                    },
                )
            }),
            "fmax" => Binary(|x, y| {
                Some(
                    if (x - y).is_negative() || x.is_zero() && y.is_zero() && x.is_negative() {
                        y
                    } else {
                        x
                    },
                )
            }),
            "fmod" => {
                Binary(|x, y| (!y.is_zero()).then(|| Real::exact(x.quad().c_fmod(y.quad()).value)))
            }
            "ldexp" | "scalbn" => Binary(|x, n| Some(x.scaled(n.within(2000)?.to_int()))),
            "sqrt" => Unary(sqrt),
            "cbrt" => Unary(|x| {
                if x.is_zero() {
                    Some(x)
                } else {
                    Some(exp(ln(x.abs())? / int(3))?.signed_as(x))
                }
            }),
            "hypot" => Binary(|x, y| sqrt(x * x + y * y)),
            "pow" => Binary(pow),
            "exp" => Unary(exp),
            "exp2" => Unary(|x| pow(int(2), x)),
            "exp10" => Unary(|x| pow(int(10), x)),
            "expm1" => Unary(exp_minus_one),
            "log" => Unary(ln),
            "log2" => Unary(|x| Some(ln(x)? / LN_2)),
            "log10" => Unary(|x| Some(ln(x)? / ln(int(10))?)),
            "log1p" => Unary(|x| {
                if x.is_below(-2) {
                    Some(ln_near_one(x))
                } else {
                    ln(int(1) + x)
                }
            }),
            "sin" => Unary(|x| Some(sin_and_cos(x)?.0)),
            "cos" => Unary(|x| Some(sin_and_cos(x)?.1)),
            "tan" => Unary(|x| sin_and_cos(x).map(|(sin, cos)| sin / cos)),
            "asin" => Unary(|x| atan2(x, sqrt((int(1) - x) * (int(1) + x))?)),
            "acos" => Unary(|x| atan2(sqrt((int(1) - x) * (int(1) + x))?, x)),
            "atan" => Unary(atan),
            "atan2" => Binary(atan2),
            "sinh" => Unary(|x| Some((exp_minus_one(x)? - exp_minus_one(-x)?).scaled(-1))),
            "cosh" => Unary(|x| Some((exp(x)? + exp(-x)?).scaled(-1))),
            "tanh" => Unary(|x| {
                exp_minus_one(x.within(100).unwrap_or(int(100).signed_as(x)).scaled(1))
                    .map(|e| e / (e + int(2)))
            }),
            _ => return None,
        })
    }

    /// The result in `format`, if it is certain, and neither infinite nor subnormal.
    pub fn apply(self, args: &[Float], format: Type) -> Option<(Float, Exactness)> {
        let result = match (self, args) {
            (Function::Unary(function), &[x]) => function(Real::argument(x)?)?,
            (Function::Binary(function), &[x, y]) => {
                function(Real::argument(x)?, Real::argument(y)?)?
            }
            _ => return None,
        };
        let round = |value: Real| {
            Float {
                format: Type::F128,
                bits: value.bits,
            }
            .convert(format)
        };
        let (rounded, exactness) = round(result);
        let doubt = result.scaled(-TRUSTED_BITS);
        let is_normal = !rounded.is_infinite()
            && rounded.with_sign(false).bits >= Float::smallest_normal(format).bits;
        match result.is_exact {
            _ if result.is_zero() => Some((rounded, Exactness::Exact)),
            _ if !is_normal => None,
            true => Some((rounded, exactness)),
            false => (round(result - doubt).0.bits == round(result + doubt).0.bits)
                .then_some((rounded, Exactness::Rounded)),
        }
    }
}

/// A finite number in IEEE binary128.
#[derive(Clone, Copy)]
pub struct Real {
    bits: u128,
    /// Nothing was rounded or cut short on the way to it.
    is_exact: bool,
}

macro_rules! operators {
    ($($trait:ident $method:ident,)*) => {$(
        impl $trait for Real {
            type Output = Real;

            fn $method(self, other: Real) -> Real {
                let result = self.quad().$method(other.quad());
                let is_exact = self.is_exact && other.is_exact && result.status == Status::OK;
                Real { bits: result.value.to_bits(), is_exact }
            }
        }
    )*};
}

operators! { Add add, Sub sub, Mul mul, Div div, }

impl Neg for Real {
    type Output = Real;

    fn neg(self) -> Real {
        Real {
            bits: (-self.quad()).to_bits(),
            ..self
        }
    }
}

fn int(value: i32) -> Real {
    Real::exact(Quad::from_i128(value.into()).value)
}

impl Real {
    const fn rounded(bits: u128) -> Real {
        Real {
            bits,
            is_exact: false,
        }
    }

    fn exact(value: Quad) -> Real {
        Real {
            bits: value.to_bits(),
            is_exact: true,
        }
    }

    /// The bounds on errors count on arguments of at most 64 bits.
    fn argument(value: Float) -> Option<Real> {
        let wide = Quad::from_bits(value.convert(Type::F128).0.bits);
        let is_tame = wide.is_zero() || wide.is_finite() && wide.ilogb().abs() <= MAX_EXPONENT;
        (is_tame && value.format != Type::F128).then(|| Real::exact(wide))
    }

    fn quad(self) -> Quad {
        Quad::from_bits(self.bits)
    }

    fn is_zero(self) -> bool {
        self.quad().is_zero()
    }

    fn is_negative(self) -> bool {
        self.quad().is_negative()
    }

    /// Whether its magnitude is less than 2 to the power of `exponent`.
    fn is_below(self, exponent: i32) -> bool {
        self.is_zero() || self.quad().ilogb() < exponent
    }

    fn within(self, limit: i32) -> Option<Real> {
        (self.abs().quad() <= int(limit).quad()).then_some(self)
    }

    fn abs(self) -> Real {
        if self.is_negative() { -self } else { self }
    }

    fn signed_as(self, other: Real) -> Real {
        if other.is_negative() {
            -self.abs()
        } else {
            self.abs()
        }
    }

    /// Times 2 to the power of `exponent`.
    fn scaled(self, exponent: i32) -> Real {
        Real {
            bits: self.quad().scalbn(exponent).to_bits(),
            ..self
        }
    }

    fn integral(self, round: Round) -> Real {
        Real::exact(self.quad().round_to_integral(round).value)
    }

    fn to_int(self) -> i32 {
        self.quad().to_i128(32).value as i32
    }
}

/// `1 + ratio(1) * (1 + ratio(2) * ...)`: a series in which each term is the one before times a
/// ratio.
fn series(ratio: impl Fn(i32) -> Real) -> Real {
    Real::rounded(
        (1..=TERMS)
            .rfold(int(1), |rest, n| int(1) + ratio(n) * rest)
            .bits,
    )
}

/// `x + x * square / 3 + x * square^2 / 5
/// ...`, which is `atanh` for `x^2` and `atan` for `-x^2`. `x` is at most 1/5.
fn odd_series(x: Real, square: Real) -> Real {
    x * series(|n| square * int(2 * n - 1) / int(2 * n + 1))
}

/// Newton's method, from a first guess that has at least one bit right.
fn sqrt(x: Real) -> Option<Real> {
    if x.is_zero() || x.is_negative() {
        return x.is_zero().then_some(x);
    }
    let root = (0..9).fold(int(1).scaled(x.quad().ilogb() / 2), |root, _| {
        (root + x / root).scaled(-1)
    });
    let square = Real::exact(root.quad()) * Real::exact(root.quad());
    Some(Real {
        is_exact: x.is_exact && square.is_exact && square.bits == x.bits,
        ..root
    })
}

fn exp_minus_one(x: Real) -> Option<Real> {
    Some(if x.is_below(-1) {
        x * series(|n| x / int(n + 1))
    } else {
        exp(x)? - int(1)
    })
}

fn exp(x: Real) -> Option<Real> {
    let doublings = (x.within(800)? / LN_2).integral(Round::NearestTiesToEven);
    Some((int(1) + exp_minus_one(x - doublings * LN_2)?).scaled(doublings.to_int()))
}

/// `ln(1 + x)`, for `x` from -1/3 to 1/2.
fn ln_near_one(x: Real) -> Real {
    let ratio = x / (x + int(2));
    odd_series(ratio, ratio * ratio).scaled(1)
}

fn ln(x: Real) -> Option<Real> {
    if x.is_zero() || x.is_negative() {
        return None;
    }
    let exponent = (x * int(3) / int(2)).quad().ilogb();
    Some(int(exponent) * LN_2 + ln_near_one(x.scaled(-exponent) - int(1)))
}

fn pow(x: Real, y: Real) -> Option<Real> {
    let is_whole = |value: Real| value.integral(Round::TowardZero).bits == value.bits;
    // A small power can lie just halfway between two numbers, as 10^23 does, and only exact
    // arithmetic tells.
    if is_whole(y)
        && !y.is_negative()
        && y.is_below(6)
        && x.is_below(64)
        && (x.is_zero() || !x.is_below(-64))
    {
        return Some((0..y.to_int()).fold(int(1), |power, _| power * x));
    }
    if x.is_negative() && !is_whole(y) {
        return None;
    }
    let magnitude = exp(y * ln(x.abs())?)?;
    Some(if is_whole(y.scaled(-1)) {
        magnitude
    } else {
        magnitude.signed_as(x)
    })
}

fn sin_and_cos(x: Real) -> Option<(Real, Real)> {
    let quarters = (x.within(1 << 30)? / HALF_PI).integral(Round::NearestTiesToEven);
    // The fused step is exact, so nothing is lost near a multiple of pi / 2.
    let rest = Real::rounded(
        (-quarters)
            .quad()
            .mul_add(HALF_PI.quad(), x.quad())
            .value
            .to_bits(),
    );
    let rest = if quarters.is_zero() {
        x
    } else {
        rest - quarters * HALF_PI_REST
    };
    let sin = rest * series(|n| -rest * rest / int(2 * n * (2 * n + 1)));
    let cos = series(|n| -rest * rest / int(2 * n * (2 * n - 1)));
    Some(
        [(sin, cos), (cos, -sin), (-sin, -cos), (-cos, sin)]
            [quarters.to_int().rem_euclid(4) as usize],
    )
}

fn atan(x: Real) -> Option<Real> {
    let halve_angle = |tan: Real| Some(tan / (int(1) + sqrt(int(1) + tan * tan)?));
    let eighth = halve_angle(halve_angle(halve_angle(x)?)?)?;
    Some(odd_series(eighth, -eighth * eighth).scaled(3))
}

fn atan2(y: Real, x: Real) -> Option<Real> {
    if x.is_zero() {
        return (!y.is_zero()).then(|| HALF_PI.signed_as(y));
    }
    let angle = atan(y / x)?;
    Some(if x.is_negative() {
        angle + HALF_PI.scaled(1).signed_as(y)
    } else {
        angle
    })
}
