//! The names of the builtins. Those that come in families are taken apart here, and the rest are in
//! `builtin_table`.
//!
//! They are searched only when an undeclared name is met, so they cost nothing at start-up.

use planum_ir::{AtomicOp, FloatCond};
use planum_target::Target;

use super::builtin_table::{Form, RowId};
use crate::ids::MachineFunctionId;
use crate::library::{self, split_float_suffix};
use crate::tree::Operator;
use crate::types::{Class, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    /// `__func__`
    FunctionName,
    Listed(RowId),
    /// On an operand of this class.
    Bits(BitQuery, Class),
    Infinity(Class),
    Nan {
        class: Class,
        quiet: bool,
    },
    FloatTest(FloatTest),
    FloatCompare(FloatCond),
    PowerOfInteger(Class),
    /// With a class, the operands and the result have that type.
    Overflow {
        op: Operator,
        class: Option<Class>,
        stores: bool,
    },
    Atomic(AtomicBuiltin),
    Machine(MachineFunctionId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BitQuery {
    LeadingZeros,
    TrailingZeros,
    Count,
    Parity,
    FirstSet,
    RedundantSigns,
    Swap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatTest {
    IsNan,
    IsInfinite,
    InfinitySign,
    IsFinite,
    IsNormal,
    SignBit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicBuiltin {
    /// The forms that are `indirect` take and give their values through pointers, and work on any
    /// type.
    Load {
        indirect: bool,
    },
    Store {
        indirect: bool,
    },
    Exchange {
        indirect: bool,
    },
    CompareExchange {
        indirect: bool,
    },
    /// A `__sync` form has no argument for the order.
    Update {
        op: AtomicOp,
        gives_new: bool,
        is_sync: bool,
    },
    TestAndSet,
    Clear,
    ThreadFence,
    SignalFence,
    LockFree {
        always: bool,
    },
    SyncCompareSwap {
        gives_old: bool,
    },
    SyncLock,
    SyncUnlock,
    SyncFence,
}

pub fn has_builtin(name: &str, target: Target) -> bool {
    match Builtin::named(name, target) {
        Some(Builtin::Listed(row)) => !matches!(row.form(), Form::Unsupported),
        Some(builtin) => builtin != Builtin::FunctionName,
        None => library::lookup(name.strip_prefix("__builtin_").unwrap_or(name), target).is_some(),
    }
}

impl Builtin {
    pub fn named(name: &str, target: Target) -> Option<Builtin> {
        let name = name.strip_prefix("__")?;
        if let Some(name) = name.strip_prefix("builtin_") {
            return RowId::named(name, target)
                .map(Builtin::Listed)
                .or_else(|| comparison(name))
                .or_else(|| on_bits(name, target))
                .or_else(|| overflow(name))
                .or_else(|| on_floats(name, target));
        }
        if matches!(name, "func__" | "FUNCTION__" | "PRETTY_FUNCTION__") {
            return Some(Builtin::FunctionName);
        }
        let sized = ["_1", "_2", "_4", "_8", "_16"]
            .into_iter()
            .find_map(|size| name.strip_suffix(size));
        let (family, rest) = sized.unwrap_or(name).split_once('_')?;
        match family {
            "atomic" => atomic(rest, sized.is_some()).map(Builtin::Atomic),
            "sync" => sync(rest).map(Builtin::Atomic),
            _ => None,
        }
    }
}

fn comparison(name: &str) -> Option<Builtin> {
    Some(Builtin::FloatCompare(match name {
        "isgreater" => FloatCond::OGt,
        "isgreaterequal" => FloatCond::OGe,
        "isless" => FloatCond::OLt,
        "islessequal" => FloatCond::OLe,
        "islessgreater" => FloatCond::ONe,
        "isunordered" => FloatCond::Unordered,
        _ => return None,
    }))
}

fn on_bits(name: &str, target: Target) -> Option<Builtin> {
    let swap = |class| Some(Builtin::Bits(BitQuery::Swap, class));
    let (stem, class) = match name {
        "bswap16" => return swap(Class::UShort),
        "bswap32" => return swap(Class::UInt),
        "bswap64" => {
            return swap(if target.pointer_bytes() == 8 {
                Class::ULong
            } else {
                Class::ULongLong
            });
        }
        "bswap128" if target.has_int128() => return swap(Class::UInt128),
        _ if let Some(stem) = name.strip_suffix("ll").or(name.strip_suffix("imax")) => {
            (stem, Class::ULongLong)
        }
        _ if let Some(stem) = name.strip_suffix('l') => (stem, Class::ULong),
        _ => (name, Class::UInt),
    };
    let query = match stem {
        "clz" => BitQuery::LeadingZeros,
        "ctz" => BitQuery::TrailingZeros,
        "popcount" => BitQuery::Count,
        "parity" => BitQuery::Parity,
        "ffs" => BitQuery::FirstSet,
        "clrsb" => BitQuery::RedundantSigns,
        _ => return None,
    };
    Some(Builtin::Bits(query, class))
}

fn overflow(name: &str) -> Option<Builtin> {
    let (stem, ending) = name.split_once("_overflow")?;
    let operators = [
        ("add", Operator::Add),
        ("sub", Operator::Sub),
        ("mul", Operator::Mul),
    ];
    let (op, (sign, size)) = operators
        .into_iter()
        .find_map(|(word, op)| Some((op, stem.split_once(word)?)))?;
    let class = match (sign, size, ending) {
        ("", "", "" | "_p") => None,
        ("s", "", "") => Some(Class::Int),
        ("s", "l", "") => Some(Class::Long),
        ("s", "ll", "") => Some(Class::LongLong),
        ("u", "", "") => Some(Class::UInt),
        ("u", "l", "") => Some(Class::ULong),
        ("u", "ll", "") => Some(Class::ULongLong),
        _ => return None,
    };
    Some(Builtin::Overflow {
        op,
        class,
        stores: ending.is_empty(),
    })
}

fn on_floats(name: &str, target: Target) -> Option<Builtin> {
    let (make, ty): (fn(Class) -> Builtin, Type) = split_float_suffix(name, target, |stem| {
        Some::<fn(Class) -> Builtin>(match stem {
            "inf" | "huge_val" => Builtin::Infinity,
            "nan" => |class| Builtin::Nan { class, quiet: true },
            "nans" => |class| Builtin::Nan {
                class,
                quiet: false,
            },
            "isnan" => |_| Builtin::FloatTest(FloatTest::IsNan),
            "isinf" => |_| Builtin::FloatTest(FloatTest::IsInfinite),
            "isinf_sign" => |_| Builtin::FloatTest(FloatTest::InfinitySign),
            "isnormal" => |_| Builtin::FloatTest(FloatTest::IsNormal),
            "isfinite" | "finite" => |_| Builtin::FloatTest(FloatTest::IsFinite),
            "signbit" => |_| Builtin::FloatTest(FloatTest::SignBit),
            "powi" => Builtin::PowerOfInteger,
            _ => return None,
        })
    })?;
    Some(make(Class::BASIC[ty.index()]))
}

fn atomic_operation(word: &str) -> Option<AtomicOp> {
    AtomicOp::from_name(word).filter(|op| (AtomicOp::Add..=AtomicOp::Nand).contains(op))
}

fn atomic(name: &str, is_sized: bool) -> Option<AtomicBuiltin> {
    let (name, indirect) = name
        .strip_suffix("_n")
        .map_or((name, !is_sized), |stem| (stem, false));
    let update = |word, gives_new| {
        Some(AtomicBuiltin::Update {
            op: atomic_operation(word)?,
            gives_new,
            is_sync: false,
        })
    };
    Some(match name {
        "load" => AtomicBuiltin::Load { indirect },
        "store" => AtomicBuiltin::Store { indirect },
        "exchange" => AtomicBuiltin::Exchange { indirect },
        "compare_exchange" => AtomicBuiltin::CompareExchange { indirect },
        "test_and_set" => AtomicBuiltin::TestAndSet,
        "clear" => AtomicBuiltin::Clear,
        "thread_fence" => AtomicBuiltin::ThreadFence,
        "signal_fence" => AtomicBuiltin::SignalFence,
        "always_lock_free" => AtomicBuiltin::LockFree { always: true },
        "is_lock_free" => AtomicBuiltin::LockFree { always: false },
        _ if let Some(word) = name.strip_prefix("fetch_") => update(word, false)?,
        _ => update(name.strip_suffix("_fetch")?, true)?,
    })
}

fn sync(name: &str) -> Option<AtomicBuiltin> {
    let update = |word, gives_new| {
        Some(AtomicBuiltin::Update {
            op: atomic_operation(word)?,
            gives_new,
            is_sync: true,
        })
    };
    Some(match name {
        "bool_compare_and_swap" => AtomicBuiltin::SyncCompareSwap { gives_old: false },
        "val_compare_and_swap" => AtomicBuiltin::SyncCompareSwap { gives_old: true },
        "lock_test_and_set" => AtomicBuiltin::SyncLock,
        "lock_release" => AtomicBuiltin::SyncUnlock,
        "synchronize" => AtomicBuiltin::SyncFence,
        _ if let Some(word) = name.strip_prefix("fetch_and_") => update(word, false)?,
        _ => update(name.strip_suffix("_and_fetch")?, true)?,
    })
}
