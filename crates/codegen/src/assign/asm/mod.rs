//! Inline assembly: places for its operands, and the moves before and after it.

mod choose;
mod goto;
mod stack;
mod template;

pub(super) use goto::PendingGoto;
pub use stack::AsmStack;

use planum_ir::{AsmRole, InlineAsm, Op, Type, Value};

use super::{Emitter, Selector};
use crate::code::AsmText;
use crate::frame::FrameAddr;
use crate::lowered::{AsmPart, results};
use crate::regs::{Bank, Reg, RegSet};
use crate::uses::holder_of;

/// What an operand has become.
#[derive(Clone, Copy, Debug)]
pub enum AsmPlace {
    Reg(Reg, Type),
    /// Two registers. The first holds the word that comes first in memory.
    Pair(Reg, Reg),
    Memory(AsmBase, i32),
    Constant(Value),
    /// This far below the top of the register stack.
    Stacked(u8),
}

/// What the offset of an operand in memory counts from.
#[derive(Clone, Copy, Debug)]
pub enum AsmBase {
    Reg(Reg),
    Frame(FrameAddr),
    Global(planum_ir::GlobalId),
}

/// A machine's constraints and notation.
pub trait AsmDialect: Selector {
    /// Whether `{a|b}` in a template gives alternatives, of which the first is taken.
    const HAS_DIALECTS: bool;

    const STACK: Option<AsmStack<Self>> = None;

    /// `None` if there is no such register, and no registers if it is one that never holds a value.
    fn registers_named(name: &str) -> Option<RegSet>;

    /// The registers that a constraint letter allows for a type; none if it allows only other
    /// things.
    fn registers_for(letter: char, ty: Type) -> RegSet;

    /// The second register of the pair that begins with `first`, if one does.
    fn partner(first: Reg) -> Option<Reg>;

    /// Whether a constraint letter takes this constant as an immediate.
    fn takes_constant(letter: char, op: &Op, integer: Option<i64>) -> bool;

    /// Whether an operand in memory can count from `base` with no register of its own.
    fn reaches(emitter: &Emitter<'_, Self>, base: AsmBase, offset: i32) -> bool;

    /// The end of a template that puts a condition, named as in the constraint `@ccz`, into the
    /// operand `number`.
    fn capture_condition(_condition: &str, _number: usize) -> Option<String> {
        None
    }

    /// What `%` and this sign stand for, beyond those that every machine has.
    fn punctuation(_sign: char) -> Option<&'static str> {
        None
    }

    /// Adds an operand to `text`, under a modifier letter; `None` if they do not go together.
    fn print(
        emitter: &Emitter<'_, Self>,
        place: AsmPlace,
        modifier: Option<char>,
        text: &mut AsmText,
    ) -> Option<()>;

    /// Sets up what a statement may expect to find, before its operands are put in place.
    fn prepare_for(&mut self, _asm: &InlineAsm) {}

    /// A statement that jumps to a label.
    fn jump_text(label: &str) -> String;

    /// A statement that puts a small number in an operand, and may change the flags.
    fn set_text(operand: usize, number: usize) -> String;

    /// For a constraint that names a register which holds no values: the statement that moves an
    /// operand into that, or the one that moves it out.
    fn move_text(
        _constraint: &str,
        _operand: usize,
        _ty: Type,
        _is_output: bool,
    ) -> Option<String> {
        None
    }

    /// For such a constraint, if the operand prints as a register of that kind: their names.
    fn special_registers(_constraint: &str) -> &'static [&'static str] {
        &[]
    }

    /// The one register that a constraint of several letters stands for, if it does.
    fn register_of_word(_constraint: &str) -> Option<Reg> {
        None
    }

    /// The registers that a whole constraint allows. `None` if it names one that does not exist.
    fn allowed_registers(constraint: &str, ty: Type) -> Option<RegSet> {
        if let Some(name) = register_name(constraint) {
            return Self::registers_named(name);
        }
        if let Some(reg) = Self::register_of_word(constraint) {
            return Some(reg.into());
        }
        let letters =
            if constraint.starts_with('@') || !Self::special_registers(constraint).is_empty() {
                "r"
            } else {
                constraint
            };
        let sets = letters
            .chars()
            .map(|letter| Self::registers_for(letter, ty));
        Some(sets.fold(RegSet::EMPTY, |all, set| all | set))
    }
}

/// The name in a constraint such as `{rax}`.
fn register_name(constraint: &str) -> Option<&str> {
    constraint.strip_prefix('{')?.strip_suffix('}')
}

fn unknown_register(name: &str) -> String {
    format!("unknown register name '{name}' in 'asm'")
}

/// A part of an operand, on its way to a place.
#[derive(Clone, Copy)]
struct Request<'a> {
    part: AsmPart,
    constraint: &'a str,
    /// The argument, or for an output the value that it defines.
    value: Value,
    ty: Type,
    allowed: RegSet,
    place: Option<AsmPlace>,
}

impl Request<'_> {
    fn is_output(&self) -> bool {
        matches!(self.part.role, AsmRole::Output { .. })
    }

    /// The register that holds it, or its address.
    fn reg(&self) -> Option<Reg> {
        match self.place? {
            AsmPlace::Reg(reg, _) | AsmPlace::Memory(AsmBase::Reg(reg), _) => Some(reg),
            _ => None,
        }
    }

    /// The part of an output whose place it shares, if it is a tied input.
    fn tied_to(&self, requests: &[Request<'_>]) -> Option<usize> {
        let AsmRole::Tied(output) = self.part.role else {
            return None;
        };
        let wanted = (output, self.part.index);
        let mut parts = requests.iter().map(|other| other.part);
        parts.position(|part| (part.operand, part.index) == wanted)
    }
}

impl<'a, M: AsmDialect> Emitter<'a, M> {
    pub fn inline_asm(&mut self, inst: Value) {
        if let Err(message) = self.try_inline_asm(inst) {
            self.refuse(inst, message);
        }
    }

    fn try_inline_asm(&mut self, inst: Value) -> Result<(), String> {
        let func = self.func;
        let Op::Asm { asm, args } = *func.op(inst) else {
            unreachable!("the instruction is an asm")
        };
        let asm = &func.asms[asm];
        let mut requests = self.requests(inst, asm, func.list(args))?;
        let mut clobbered = RegSet::EMPTY;
        for name in &asm.clobbers {
            clobbered |= M::registers_named(name).ok_or_else(|| unknown_register(name))?;
        }
        let stack = match M::STACK {
            Some(stack) => Some((stack.place(&mut requests, &asm.clobbers)?, stack)),
            None => None,
        };
        let taken = self.choose_registers(&mut requests, clobbered)?;
        self.check_frame_is_kept(asm, &requests, clobbered)?;

        // The chosen registers are empty now, so filling them in any order destroys nothing.
        self.claim(taken - self.withheld());
        self.machine.prepare_for(asm);
        self.put_asm_inputs(&requests);
        if let Some((contents, stack)) = &stack {
            stack.fill(self, contents);
        }
        let uses_stack = requests
            .iter()
            .any(|own| matches!(own.place, Some(AsmPlace::Stacked(_))));
        let edges = if uses_stack {
            None
        } else {
            self.edges_of_goto(inst, asm.label_count())
        };
        let mut text = self.fill_template(asm, &requests, edges.is_some())?;
        text.position = func.positions.get(func.pos_of(inst)).copied();
        if let Some(edges) = edges {
            self.defer_goto(text, edges);
            return Ok(());
        }
        if !text.is_blank() {
            self.machine.insert_assembly(text);
        }
        if let Some((contents, stack)) = &stack {
            stack.empty(self, contents);
        }
        for request in requests.iter().filter(|request| request.is_output()) {
            if let Some(reg) = request.reg() {
                self.def_asm_output(request.value, reg);
            }
        }
        Ok(())
    }

    /// The callee-saved registers that the function may not change. One that is merely unfit for its
    /// floats or vectors is not among them.
    fn withheld(&self) -> RegSet {
        let unusable = M::CALLEE_SAVED - self.usable;
        match (self.usable & Bank::Float.regs()).is_empty() {
            true => unusable,
            false => unusable & Bank::Int.regs(),
        }
    }

    /// A register variable may read the frame pointer, by an empty statement with that output.
    fn check_frame_is_kept(
        &self,
        asm: &InlineAsm,
        requests: &[Request<'_>],
        clobbered: RegSet,
    ) -> Result<(), String> {
        let is_empty = asm.template.trim().is_empty();
        let changed: RegSet = requests
            .iter()
            .filter(|request| !(is_empty && request.is_output()))
            .filter_map(Request::reg)
            .collect();
        let fixed = RegSet::from_masks(self.machine.settings().fixed_registers, 0);
        let frame_registers = self.withheld() - fixed;
        if ((changed | clobbered) & frame_registers).is_empty() {
            Ok(())
        } else {
            Err("'asm' uses a register that this function needs for its frame".into())
        }
    }

    fn put_asm_inputs(&mut self, requests: &[Request<'_>]) {
        let mut filled = RegSet::EMPTY;
        for request in requests.iter().filter(|request| !request.is_output()) {
            if let Some(reg) = request.reg()
                && !filled.contains(reg)
            {
                self.put_in(reg, request.value);
                filled |= reg;
            }
        }
    }

    /// A register that holds no values, such as the stack pointer, is copied at once.
    fn def_asm_output(&mut self, value: Value, reg: Reg) {
        if !self.is_used(value) {
            return;
        }
        let width = self.width(value);
        if self.usable.contains(reg) {
            self.def_at(value, reg);
        } else if self.free(reg.bank()).is_empty() {
            let slot = self.def_in_memory(value);
            self.spill(slot, reg, width);
        } else {
            let to = self.def_early(value);
            self.copy(to, reg, width);
        }
    }

    fn requests(
        &mut self,
        inst: Value,
        asm: &'a InlineAsm,
        args: &[Value],
    ) -> Result<Vec<Request<'a>>, String> {
        let mut outputs = results(self.func, inst).into_iter().map(|(value, _)| value);
        let mut args = args.iter().copied();
        let lowered = self.lowered;
        let mut requests = Vec::new();
        for &part in &lowered.asm_parts[&inst] {
            let value = match part.role {
                AsmRole::Output { .. } => outputs.next(),
                _ => args.next(),
            };
            let value = value.expect("the legalizer gives each part a value");
            let constraint = &asm.operands[usize::from(part.operand)].constraint;
            requests.push(self.request(part, constraint, value)?);
        }
        Ok(requests)
    }

    fn request(
        &mut self,
        part: AsmPart,
        constraint: &'a str,
        value: Value,
    ) -> Result<Request<'a>, String> {
        let ty = self.func.ty(value);
        let allowed = match part.role {
            AsmRole::Memory { .. } => M::registers_for('r', Type::Ptr) & self.usable,
            _ => M::allowed_registers(constraint, ty)
                .ok_or_else(|| unknown_register(register_name(constraint).unwrap_or_default()))?,
        };
        let place = match part.role {
            AsmRole::Memory { .. } => self.fixed_address(value, part.offset),
            AsmRole::Input if self.is_immediate(constraint, value) => {
                Some(AsmPlace::Constant(value))
            }
            _ => None,
        };
        Ok(Request {
            part,
            constraint,
            value,
            ty,
            allowed: allowed & self.width(value).bank().regs(),
            place,
        })
    }

    fn is_immediate(&self, constraint: &str, value: Value) -> bool {
        let op = self.func.op(value);
        let integer = self.func.as_int(value);
        let mut letters = constraint.chars();
        register_name(constraint).is_none()
            && letters.any(|letter| M::takes_constant(letter, op, integer))
    }

    /// The place of a local or a global that the statement can name by itself.
    fn fixed_address(&mut self, address: Value, more: i32) -> Option<AsmPlace> {
        let (base, offset) = match *self.func.op(holder_of(self.func, address)) {
            Op::Slot { slot, offset } => (AsmBase::Frame(self.slot_address(slot, 0)), offset),
            Op::Global { global, offset } => (AsmBase::Global(global), offset),
            _ => return None,
        };
        let offset = offset.checked_add(more)?;
        M::reaches(self, base, offset).then_some(AsmPlace::Memory(base, offset))
    }
}
