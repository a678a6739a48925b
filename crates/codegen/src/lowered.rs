//! What the legalizer adds to a function for the rest of the back end, and how calls, returns and
//! inline assembly look once it has run.

use planum_ir::{Align, AsmRole, Function, Op, SecondaryMap, SigRef, Slot, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::abi::{Abi, ArgCursor, Place};
use crate::handlers::Handlers;
use crate::regs::{Bank, Reg, Width};

/// The places of a call that was not simple.
#[derive(Clone, Debug, Default)]
pub(crate) struct Placement {
    pub args: Vec<Place>,
    pub results: SmallVec<[Reg; 4]>,
    pub cursor: ArgCursor,
    /// Present if an exception can come back to the call, with the index of its action if it has one.
    pub landing: Option<Option<usize>>,
}

/// As much of an operand of inline assembly as one register holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AsmPart {
    /// The number of the operand.
    pub operand: u8,
    /// Its place among the operand's parts, in the order of memory.
    pub index: u16,
    pub role: AsmRole,
    /// For an operand in memory, what to add to the address that is its argument.
    pub offset: i32,
}

#[derive(Default)]
pub(crate) struct Lowered {
    pub placements: SecondaryMap<SigRef, Option<Placement>>,
    /// Slots that stand for the stack arguments of this function and of its callees.
    pub incoming: Option<Slot>,
    pub outgoing: Option<Slot>,
    /// For each `asm` instruction, what its arguments and results stand for.
    pub asm_parts: FxHashMap<Value, Vec<AsmPart>>,
    /// The slots that were enlarged so that their address can be rounded up to this alignment.
    pub rounded_slots: Vec<(Slot, Align)>,
    /// Whether the frame itself must be aligned further than the stack, if all slots are used.
    pub has_aligned_slots: bool,
    /// The slot for an exception and its selector, and what is done about exceptions.
    pub exceptions: Option<(Slot, Box<Handlers>)>,
    pub has_trampoline: bool,
}

impl Lowered {
    pub fn clear(&mut self) {
        self.placements.clear();
        self.incoming = None;
        self.outgoing = None;
        self.asm_parts.clear();
        self.rounded_slots.clear();
        self.has_aligned_slots = false;
        self.exceptions = None;
        self.has_trampoline = false;
    }

    /// Gives each of `args` with its place, and returns what they take in all.
    #[inline]
    pub fn place_args<A: Abi>(
        &self,
        func: &Function,
        sig: SigRef,
        args: &[Value],
        mut visit: impl FnMut(Value, Place),
    ) -> ArgCursor {
        if let Some(placement) = &self.placements[sig] {
            for (&arg, &place) in args.iter().zip(&placement.args) {
                visit(arg, place);
            }
            return placement.cursor;
        }
        let mut cursor = ArgCursor {
            stack: A::HOME_BYTES,
            ..ArgCursor::default()
        };
        for &arg in args {
            let (regs, taken) = match Width::of(func.ty(arg)).bank() {
                Bank::Int => (A::INT_ARGS, &mut cursor.ints),
                Bank::Float => (A::FLOAT_ARGS, &mut cursor.floats),
            };
            if let Some(&reg) = regs.get(usize::from(*taken)) {
                *taken += 1;
                visit(arg, Place::Reg(reg));
            } else {
                visit(arg, Place::Stack(cursor.stack));
                cursor.stack += func.target.pointer_bytes();
            }
        }
        cursor
    }

    /// The register of one part of a result.
    #[inline]
    pub fn result_reg<A: Abi>(&self, sig: SigRef, index: usize, ty: Type) -> Reg {
        match (&self.placements[sig], Width::of(ty).bank()) {
            (Some(placement), _) => placement.results[index],
            (None, Bank::Int) => A::INT_RESULT,
            (None, Bank::Float) => A::FLOAT_RESULT,
        }
    }
}

/// The values that a legalized call or `asm` defines, each with its index among the results:
/// itself, or the `Extract`s that follow it.
#[inline]
pub(crate) fn results(func: &Function, inst: Value) -> SmallVec<[(Value, usize); 4]> {
    let as_result = |later: Value| match *func.op(later) {
        Op::Extract { from, index } if from == inst => Some((later, index as usize)),
        _ => None,
    };
    match func.ty(inst) {
        Type::Void => SmallVec::new(),
        Type::Aggregate(_) => {
            let following = std::iter::successors(func.next(inst), |&later| func.next(later));
            following.map_while(as_result).collect()
        }
        _ => smallvec::smallvec![(inst, 0)],
    }
}

/// The values that a legalized `Return` hands back.
#[inline]
pub(crate) fn returned<'a>(func: &'a Function, value: &'a Option<Value>) -> &'a [Value] {
    match value.map(|value| (func.op(value), func.ty(value))) {
        Some((Op::Build(parts), Type::Aggregate(_))) => func.list(*parts),
        _ => value.as_slice(),
    }
}
