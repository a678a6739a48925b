//! What the shared back end asks of a machine.

use planum_ir::{Align, BinaryOp, Function, IntCond, MachineOp, Op, Pos, Type, Value};
use planum_target::Settings;

use crate::abi::{Abi, IrBuilder};
use crate::code::{AsmText, FunctionCode, SlotLocation};
use crate::frame::{Frame, FrameAddr};
pub use crate::label::Label;
use crate::lowered::Lowered;
use crate::references::Symbols;
use crate::regs::{Reg, RegSet, Width};

/// What a function needs of its frame, known before any of its code is written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    pub calls: bool,
    /// The stack arguments of its largest call.
    pub outgoing: u32,
    /// The alignment that the prologue must give the stack, for those or for a slot, or because
    /// the caller's is not to be trusted.
    pub realign: Option<Align>,
    /// The stack pointer moves after the prologue.
    pub dynamic_stack: bool,
    pub takes_frame_address: bool,
    pub takes_return_address: bool,
    pub returns_twice: bool,
    pub has_asm: bool,
    /// It names instructions of the machine, which may need any number of registers, or fixed ones.
    pub has_machine_ops: bool,
    /// An exception may come back into it.
    pub has_landings: bool,
    /// Its callers have set the pointer to the GOT.
    pub inherits_got: bool,
    /// They expect that pointer to be valid when it returns.
    pub restores_got: bool,
}

/// What a machine sets aside for one function.
#[derive(Clone, Copy, Debug)]
pub struct Reserved {
    /// The registers left for values. The scratch registers are not among them.
    pub usable: RegSet,
    /// Where the low area of the frame may begin.
    pub frame_bytes: u32,
}

/// A legalized function, with what the planner and the emitter must know about it.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a> {
    pub func: &'a Function,
    pub symbols: &'a Symbols,
    pub lowered: &'a Lowered,
    pub reserved: Reserved,
}

/// Whether an instruction can do the work of one of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    No,
    /// If nothing else uses the operand. A load must also have no write between it and its user.
    Once,
    /// If all users can, since repeating the work is free.
    Always,
}

/// The registers of a `switch` in progress.
#[derive(Clone, Copy, Debug)]
pub struct SwitchRegs {
    pub value: Reg,
    pub ty: Type,
    pub temp: Reg,
}

/// How a machine computes both halves of a result that is two words wide.
#[derive(Clone, Copy, Debug)]
pub enum WideSteps {
    /// One instruction on the low halves, and then one on the high halves that takes its carry.
    Chained([MachineOp; 2]),
    /// One instruction with two results, of which the low half is the first.
    Together(MachineOp),
}

/// The register that a result costs least in.
#[derive(Clone, Copy, Debug)]
pub enum Hint {
    Fixed(Reg),
    /// That of an operand, which the instruction overwrites.
    Replaces(Value),
}

/// What a machine can do without the legalizer's help.
pub trait Legality {
    /// Whether an operand of inline assembly that is in memory may have an offset from its register.
    const ASM_MEMORY_HAS_OFFSET: bool = true;

    /// Whether `selects` holds for each store, which spares the legalizer asking.
    const SELECTS_EVERY_STORE: bool = false;

    /// Whether one register holds a value of this type, which is not an aggregate. It must hold for
    /// `void`, pointers, and integers of up to 32 bits.
    fn is_legal(&self, ty: Type) -> bool;

    /// Whether the selector takes an arithmetic or memory instruction whose types are all legal.
    /// It must take each `Index`, and each load of an integer or a pointer.
    fn selects(&self, func: &Function, inst: Value) -> bool;

    /// Emits other instructions for one that it does not select, if it knows better ones than the
    /// legalizer would make. They may need rewriting in their turn.
    fn expand(&self, _builder: &mut IrBuilder<'_>, _op: Op, _ty: Type) -> Option<Value> {
        None
    }

    /// Its instructions for `Add` or `Sub` on two words, or for the whole product whose high half
    /// `UMulHigh` or `SMulHigh` gives.
    fn wide_steps(&self, _op: BinaryOp) -> Option<WideSteps> {
        None
    }

    /// The instruction that adds such a whole product to two more words, the low one first.
    fn accumulating(&self, _product: planum_ir::MachineOp) -> Option<planum_ir::MachineOp> {
        None
    }

    /// The registers that a constraint of inline assembly allows for a type.
    fn asm_registers(&self, _constraint: &str, _ty: Type) -> RegSet {
        RegSet::EMPTY
    }
}

pub trait Machine: Abi + Legality + Sized {
    const CALLEE_SAVED: RegSet;
    /// For each bank, a register that holds nothing from one instruction to the next.
    const SCRATCH: [Reg; 2];
    /// The order in which the planner hands out registers.
    const PREFERENCE: &[Reg];
    /// Whether arithmetic overwrites its first operand.
    const TWO_ADDRESS: bool;
    /// Whether its code lies in the order in which it was emitted. Only then can debug information
    /// follow values from register to register.
    const KEEPS_ORDER: bool = true;
    /// How far its prologues can realign the stack, if they can. The legalizer serves any slot
    /// that needs more.
    const MOST_REALIGNMENT: Option<Align> = None;
    /// The caller-saved registers that may hold variables throughout a function that makes no call.
    /// Only assembly and the machine's own operations may ask for them by name.
    const LEAF_VARIABLES: RegSet = RegSet::EMPTY;
    /// Whether a variable of 8 or 16 bits can live in a register. It cannot if the selector counts
    /// on each narrow load to clear the rest of its register.
    const PINS_NARROW_VARIABLES: bool = false;

    /// A condition that has been evaluated up to its branch.
    type Test: Copy;

    /// Those of the present function.
    fn settings(&self) -> &Settings;
    fn settings_mut(&mut self) -> &mut Settings;

    /// Whether `user` can absorb `operand`, which lies in its block. The selector must then cope
    /// with that operand both folded and in a register.
    fn folds(&self, func: &Function, operand: Value, user: Value) -> Fold;

    /// The fixed registers that an instruction other than a call or `asm` destroys.
    fn clobbers(&self, func: &Function, inst: Value, symbols: &Symbols) -> RegSet;

    /// An operand that must be in one register, which the result then cannot have.
    fn fixed_operand(&self, _func: &Function, _inst: Value) -> Option<(Value, Reg)> {
        None
    }

    /// Reports where the result with this index of one of its own instructions is best put.
    fn hints(&self, _func: &Function, _inst: Value, _index: usize, _report: impl FnMut(Hint)) {}

    /// Whether a constant operand of `user` costs enough to be worth a register across a loop.
    fn is_costly(&self, func: &Function, constant: Value, user: Value, symbols: &Symbols) -> bool;

    /// Whether a 32-bit operand of arithmetic takes two instructions of its own.
    fn is_long_constant(_bits: u32) -> bool {
        false
    }

    /// The part of a constant address that takes a register, if neighbours should share that.
    fn high_part(_address: u64) -> Option<u64> {
        None
    }

    fn begin(&mut self, func: &Function, shape: &Shape) -> Reserved;

    /// Stores a constant as a whole `Width`, if that needs no register.
    fn store_constant(&mut self, func: &Function, to: FrameAddr, value: Value) -> bool;

    /// The registers that the branch on `test` has yet to read.
    fn test_reads(test: Self::Test) -> RegSet;
    /// Jumps if the condition's truth is `when`.
    fn branch(&mut self, test: Self::Test, when: bool, to: Label);

    fn branch_on_constant(&mut self, regs: SwitchRegs, cond: IntCond, constant: i64, to: Label);
    /// Sets `temp` to `value - low`, and jumps to `outside` if as unsigned that is above `span`.
    fn rebase(&mut self, regs: SwitchRegs, low: i64, span: u64, outside: Option<Label>);
    /// Jumps if bit `temp` of `mask` is set.
    fn branch_on_bit(&mut self, regs: SwitchRegs, mask: u64, to: Label);
    /// Jumps to entry `temp`.
    fn jump_table(&mut self, regs: SwitchRegs, targets: Vec<Label>);

    fn jump(&mut self, to: Label);
    fn jump_to(&mut self, address: Reg);
    fn bind(&mut self, label: Label, entry: Entry);
    fn mark_line(&mut self, pos: Pos);

    /// Puts finished inline assembly in the code.
    fn insert_assembly(&mut self, _text: AsmText) {
        unreachable!("a machine without inline assembly has refused it")
    }

    fn copy(&mut self, to: Reg, from: Reg, width: Width);
    /// Sets a register to zero, or gives false if the machine cannot.
    fn clear(&mut self, _reg: Reg) -> bool {
        false
    }
    fn reload(&mut self, to: Reg, from: FrameAddr, width: Width);
    fn spill(&mut self, to: FrameAddr, from: Reg, width: Width);

    /// Adds the prologue and epilogues, and settles every offset.
    fn finish(&mut self, frame: &Frame, saved: RegSet) -> FunctionCode;
    /// After `finish`.
    fn label_offset(&self, label: Label) -> u32;
    /// After `finish`.
    fn frame_location(&self, addr: FrameAddr) -> SlotLocation;
    /// After `finish`: all that the prologue and the call take of the stack.
    fn stack_bytes(&self) -> u32;
    fn dwarf_number(reg: Reg) -> u8;
}

/// How control comes to a label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Plain,
    /// Round a hot loop, so it is worth aligning.
    HotLoop,
    /// Through its address.
    Indirect,
}
