//! Rows of the table as instructions of the IR.
//!
//! The arguments of one come in this order:
//!
//! 1. the destination's old contents, if the row reads those or a mask keeps them;
//! 2. the row's other operands, in its order. A pointer stands for the memory that it points to,
//!    and a gathered operand is a pointer, a vector of indices and a constant scale;
//! 3. the mask, if there is one.
//!
//! Only the size and the bank of a type matter. Masks are integers. An instruction without a result
//! takes its destination as an argument.

use std::sync::LazyLock;

pub use planum_codegen::{constant_bytes, uncast};
use planum_ir::{Builder, Effect, Function, Intrinsic, MachineOp, Op, RowName, Type, Value};
use planum_target::{Extensions, Rules};
use planum_x86_isa::{Cc, Class, Length, Operand, Place, Rounding, Row, Scheme, Traits, table};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

static BY_NAME: LazyLock<FxHashMap<RowName, &'static Row>> =
    LazyLock::new(|| table::all().map(|row| (name_of(row), row)).collect());

fn name_of(row: &Row) -> RowName {
    RowName::new(row.name()).expect("the names of rows are short and plain")
}

/// From its name in small letters.
pub fn row_named(name: &str) -> Option<&'static Row> {
    BY_NAME.get(&RowName::new(name)?).copied()
}

/// What becomes of the lanes that a mask leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Masking {
    Kept,
    Zeroed,
}

#[derive(Clone, Copy, Debug)]
pub struct RowOp {
    pub row: &'static Row,
    pub length: Length,
    pub masking: Option<Masking>,
    pub rounding: Option<Rounding>,
    /// The result is an `i1` that says whether the flags meet this.
    pub condition: Option<Cc>,
}

/// The arguments of an instruction, by what they are for.
pub struct Roles<'a> {
    /// The operand that the result is.
    pub result: Option<Operand>,
    pub old: Option<Value>,
    pub inputs: SmallVec<[(Operand, &'a [Value]); 5]>,
    pub mask: Option<Value>,
}

impl RowOp {
    pub fn new(row: &'static Row, length: Length) -> RowOp {
        RowOp {
            row,
            length: if row.scales() {
                length
            } else {
                row.only_length()
            },
            masking: None,
            rounding: None,
            condition: None,
        }
    }

    /// The variant has two bits of length, two of masking, three of rounding and five of condition,
    /// from the lowest up. In the last three, zero means none. Stored files hold it.
    pub fn packed(self, effect: Effect) -> MachineOp {
        let masking = self.masking.map_or(0, |masking| masking as u16 + 1);
        let rounding = self.rounding.map_or(0, |rounding| rounding as u16 + 1);
        let condition = self.condition.map_or(0, |cc| u16::from(cc.0) + 1);
        let variant = self.length as u16 | masking << 2 | rounding << 4 | condition << 7;
        MachineOp::new(name_of(self.row), variant, effect)
    }

    pub fn unpack(op: MachineOp) -> Option<RowOp> {
        let variant = usize::from(op.variant());
        let masking = (variant >> 2 & 3).checked_sub(1);
        let rounding = (variant >> 4 & 7).checked_sub(1);
        let condition = (variant >> 7).checked_sub(1);
        Some(RowOp {
            row: BY_NAME.get(&op.row)?,
            length: *Length::ALL.get(variant & 3)?,
            masking: masking.and_then(|at| [Masking::Kept, Masking::Zeroed].get(at).copied()),
            rounding: rounding.and_then(|at| Rounding::ALL.get(at).copied()),
            condition: condition.map(|code| Cc(code as u8 & 15)),
        })
    }

    /// The instruction that defines a value, with its arguments, if it is a row.
    #[inline]
    pub fn of(func: &Function, value: Value) -> Option<(RowOp, &[Value])> {
        let Op::Intrinsic {
            kind: Intrinsic::Machine(op),
            args,
        } = *func.op(value)
        else {
            return None;
        };
        Some((RowOp::unpack(op)?, func.list(args)))
    }

    pub fn needs_evex(self) -> bool {
        self.masking.is_some() || self.rounding.is_some()
    }

    pub fn scheme(self, sets: Extensions) -> Option<Scheme> {
        if !self.needs_evex() {
            return self.row.scheme_for(self.length, sets);
        }
        let is_allowed = self.row.allows(Scheme::Evex, self.length, sets);
        is_allowed.then_some(Scheme::Evex)
    }

    /// Whether the first argument is the old contents of the destination.
    pub fn reads_destination(self) -> bool {
        let writes_mask = self
            .row
            .operands()
            .first()
            .is_some_and(|own| own.class == Class::Mask);
        self.row.has(Traits::UPDATES) || (self.masking == Some(Masking::Kept) && !writes_mask)
    }

    /// `None` if the arguments are too few or too many.
    pub fn roles(self, mut args: &[Value], has_result: bool) -> Option<Roles<'_>> {
        let mut operands = self.row.operands();
        let mut roles = Roles {
            result: None,
            old: None,
            inputs: SmallVec::new(),
            mask: None,
        };
        if has_result && self.condition.is_none() {
            roles.result = Some(*operands.split_off_first()?);
            if self.reads_destination() {
                roles.old = Some(*args.split_off_first()?);
            }
        }
        for &operand in operands {
            let count = match operand.place {
                Place::HiddenOutput(_) => continue,
                Place::Gathered => 3,
                _ => 1,
            };
            roles.inputs.push((operand, args.split_off(..count)?));
        }
        if self.masking.is_some() {
            roles.mask = Some(*args.split_off_first()?);
        }
        args.is_empty().then_some(roles)
    }

    /// Adds the instruction. One that touches memory or has no result stays in its place.
    pub fn emit(self, builder: &mut Builder<&mut Function>, ty: Type, args: &[Value]) -> Value {
        let takes_pointer = args.iter().any(|&arg| builder.ty(arg) == Type::Ptr);
        let effect = match takes_pointer || ty == Type::Void || args.is_empty() {
            true => Effect::Writes,
            false => Effect::None,
        };
        let args: SmallVec<[Value; 6]> = args.iter().map(|&arg| uncast(builder, arg)).collect();
        builder.intrinsic(ty, Intrinsic::Machine(self.packed(effect)), &args)
    }
}

/// Whether every byte of a vector is this one.
pub fn is_filled_with(func: &Function, value: Value, byte: u8) -> bool {
    constant_bytes(func, value).is_some_and(|bytes| bytes.iter().all(|&own| own == byte))
}

pub fn watches_exceptions(func: &Function) -> bool {
    let rules = func.options.rules;
    !rules.intersects(Rules::NO_TRAPPING_MATH | Rules::FINITE_MATH)
}
