//! Inline assembly: places for its operands.

mod stack;
mod template;

pub use stack::AsmStack;
use template::with_conditions;

use planum_ir::{AsmOperand, AsmRole, InlineAsm, Op, Type, Value};

use super::Emitter;
use crate::abi::results;
use crate::{AsmText, Bank, Reg, RegSet, Selector, Width};

/// What an operand has become.
#[derive(Clone, Copy, Debug)]
pub enum AsmPlace {
    Reg(Reg, Type),
    /// The object that this register points to.
    Memory(Reg),
    Constant(Value),
    /// This far below the top of the register stack.
    Stacked(u8),
}

/// A machine's constraints and notation.
pub trait AsmDialect: Selector {
    /// `None` if there is no such register, and no registers if it is one that never holds a value.
    fn registers_named(name: &str) -> Option<RegSet>;

    /// The registers that a constraint letter allows for a type; none if it allows only other
    /// things.
    fn registers_for(letter: char, ty: Type) -> RegSet;

    /// Whether a constraint letter takes this constant as an immediate.
    fn takes_constant(letter: char, op: &Op, integer: Option<i64>) -> bool;

    /// The end of a template that puts a condition, named as in the constraint `@ccz`, into the
    /// operand `number`.
    fn capture_condition(_condition: &str, _number: usize) -> Option<String> {
        None
    }

    /// Adds an operand to `text`, under a modifier letter; `None` if they do not go together.
    fn print(
        emitter: &Emitter<'_, Self>,
        place: AsmPlace,
        modifier: Option<char>,
        text: &mut AsmText,
    ) -> Option<()>;

    /// Puts the finished text in the code.
    fn insert(&mut self, text: AsmText);

    /// Whether `{a|b}` in a template gives alternatives, of which the first is taken.
    const HAS_DIALECTS: bool;

    const STACK: Option<AsmStack<Self>> = None;
}

struct Request<'a> {
    operand: &'a AsmOperand,
    /// The argument; for an output, the value that it defines, if anything takes it.
    value: Option<Value>,
    ty: Type,
    allowed: RegSet,
    place: Option<AsmPlace>,
}

impl Request<'_> {
    fn is_output(&self) -> bool {
        matches!(self.operand.role, AsmRole::Output { .. })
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
            clobbered |= M::registers_named(name)
                .ok_or_else(|| format!("unknown register name '{name}' in 'asm'"))?;
        }
        let stacked = M::STACK
            .map(|stack| stack.place(&mut requests, &asm.clobbers))
            .transpose()?;
        let stack = M::STACK.zip(stacked);
        let taken = self.choose_registers(&mut requests, clobbered)?;

        if !((taken & M::CALLEE_SAVED) - self.usable).is_empty() {
            return Err("'asm' uses a register that this function needs for its frame".into());
        }
        // The chosen registers are empty now, so filling them in any order destroys nothing.
        self.claim(taken);
        for request in &requests {
            if let (Some(AsmPlace::Reg(reg, _) | AsmPlace::Memory(reg)), Some(value)) =
                (request.place, request.value)
                && !request.is_output()
            {
                self.put_asm_input(reg, value);
            }
        }
        for (stack, contents) in stack.iter() {
            stack.fill(self, contents);
        }
        let text = self.fill_template(&with_conditions::<M>(asm)?, &requests)?;
        if !text.text.trim().is_empty() {
            self.machine.insert(text);
        }
        for (stack, contents) in stack.iter() {
            stack.empty(self, contents);
        }
        for request in &requests {
            if let (AsmRole::Output { .. }, Some(value), Some(AsmPlace::Reg(reg, _))) =
                (request.operand.role, request.value, request.place)
            {
                self.def_asm_output(value, reg);
            }
        }
        Ok(())
    }

    /// A constraint may put a float in an integer register or the reverse. Such a value goes
    /// through memory.
    fn put_asm_input(&mut self, reg: Reg, value: Value) {
        if reg.bank() == self.width(value).bank() {
            return self.put_in(reg, value);
        }
        let slot = self.in_memory(value);
        self.machine.reload(reg, slot, self.width_in(reg, value));
    }

    fn width_in(&self, reg: Reg, value: Value) -> Width {
        match (reg.bank(), self.func.size_of(self.func.ty(value))) {
            (Bank::Int, _) => Width::Word,
            (Bank::Float, 8) => Width::Double,
            (Bank::Float, _) => Width::Single,
        }
    }

    fn def_asm_output(&mut self, value: Value, reg: Reg) {
        if reg.bank() != self.width(value).bank() {
            let slot = self.def_in_memory(value);
            self.machine.spill(slot, reg, self.width_in(reg, value));
        } else if self.usable.contains(reg) {
            self.def_result(value, reg);
        } else if self.is_used(value) {
            let to = self.def_early(value);
            self.copy(to, reg, self.width(value));
        }
    }

    fn requests(
        &self,
        inst: Value,
        asm: &'a InlineAsm,
        args: &[Value],
    ) -> Result<Vec<Request<'a>>, String> {
        let func = self.func;
        let outputs = results(self.func, inst);
        let mut args = args.iter().copied();
        let mut output_count = 0;
        let request = |operand: &'a AsmOperand| {
            let is_output = matches!(operand.role, AsmRole::Output { .. });
            let value = if is_output {
                outputs
                    .iter()
                    .find(|(_, index)| *index == output_count)
                    .map(|&(value, _)| value)
            } else {
                args.next()
            };
            let ty = match (value, func.ty(inst)) {
                (Some(value), _) => func.ty(value),
                (None, Type::Aggregate(aggregate)) => {
                    func.aggregate(aggregate).fields[output_count].ty
                }
                (None, ty) => ty,
            };
            output_count += usize::from(is_output);
            let letters = || operand.constraint.chars();
            let named = operand
                .constraint
                .strip_prefix('{')
                .and_then(|rest| rest.strip_suffix('}'));
            let constant = value.filter(|&value| {
                let takes = |letter| M::takes_constant(letter, func.op(value), func.as_int(value));
                operand.role == AsmRole::Input && named.is_none() && letters().any(takes)
            });
            let allowed = match (operand.role, named) {
                (AsmRole::Memory { .. }, _) => M::registers_for('r', Type::Ptr) & self.usable,
                _ if operand.constraint.starts_with('@') => M::registers_for('r', ty),
                (_, Some(name)) => M::registers_named(name)
                    .ok_or_else(|| format!("unknown register name '{name}' in 'asm'"))?,
                (_, None) => letters().fold(RegSet::EMPTY, |set, letter| {
                    set | M::registers_for(letter, ty)
                }),
            };
            Ok(Request {
                operand,
                value,
                ty,
                allowed,
                place: constant.map(AsmPlace::Constant),
            })
        };
        asm.operands.iter().map(request).collect()
    }

    /// Gives each operand a register, those with the least choice first. Returns all that are
    /// taken.
    fn choose_registers(
        &mut self,
        requests: &mut [Request<'_>],
        clobbered: RegSet,
    ) -> Result<RegSet, String> {
        let mut order: Vec<usize> = (0..requests.len())
            .filter(|&at| requests[at].place.is_none())
            .collect();
        order.sort_by_key(|&at| {
            (
                matches!(requests[at].operand.role, AsmRole::Tied(_)),
                requests[at].allowed.len(),
            )
        });
        let mut read = clobbered;
        let mut written = clobbered;
        for at in order {
            let Request {
                operand,
                ty,
                allowed,
                ..
            } = requests[at];
            let is_tied = requests
                .iter()
                .any(|other| other.operand.role == AsmRole::Tied(at as u8));
            let (reads, writes) = match operand.role {
                AsmRole::Tied(output) => {
                    let Some(AsmPlace::Reg(reg, _)) = requests
                        .get(usize::from(output))
                        .and_then(|output| output.place)
                    else {
                        return Err(
                            "a matching constraint in 'asm' names no register output".into()
                        );
                    };
                    requests[at].place = Some(AsmPlace::Reg(reg, ty));
                    continue;
                }
                AsmRole::Output { early } => (early || is_tied, true),
                AsmRole::Input => (true, false),
                AsmRole::Memory { .. } => (true, true),
            };
            let unavailable = if reads { read } else { RegSet::EMPTY }
                | if writes { written } else { RegSet::EMPTY };
            let choice = (if allowed.len() == 1 {
                allowed
            } else {
                allowed & self.usable
            }) - unavailable;
            let unshared = choice - read - written;
            let candidates = [
                (unshared & self.ready) - self.held,
                unshared & self.ready,
                choice & self.ready,
                choice,
            ];
            let reg = candidates.iter().find_map(|set| set.first());
            let reg = reg.ok_or_else(|| {
                format!("impossible constraint '{}' in 'asm'", operand.constraint)
            })?;
            read |= if reads { reg.into() } else { RegSet::EMPTY };
            written |= if writes { reg.into() } else { RegSet::EMPTY };
            requests[at].place = Some(match operand.role {
                AsmRole::Memory { .. } => AsmPlace::Memory(reg),
                _ => AsmPlace::Reg(reg, ty),
            });
        }
        Ok(read | written)
    }
}
