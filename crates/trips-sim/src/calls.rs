//! The calls that are under way, so that a fault can say how the program got there.

use planum_trips_isa::{Executable, Opcode, instruction_offset};

use crate::clock::Exit;

/// How many callers a message names.
const MOST_SHOWN: usize = 8;
/// Hand-written code could call without ever returning or taking stack.
const MOST_KEPT: usize = 1 << 20;

#[derive(Clone, Copy)]
struct Call {
    /// The address of its instruction.
    site: u64,
    stack: u64,
}

#[derive(Default)]
pub struct Calls(Vec<Call>);

impl Calls {
    /// Follows the exit of the block at `address`, which leaves this stack pointer.
    #[inline]
    pub fn follow(&mut self, address: u64, exit: Exit, stack: u64) {
        match exit.opcode {
            Opcode::Call | Opcode::Callo if self.0.len() < MOST_KEPT => {
                let site = address + instruction_offset(exit.number) as u64;
                self.0.push(Call { site, stack });
            }
            // After `longjmp`, the calls made from deeper frames are over too.
            Opcode::Ret | Opcode::Scall => {
                self.0.pop();
                while self.0.pop_if(|call| call.stack <= stack).is_some() {}
            }
            _ => {}
        }
    }

    /// A line for each of the latest calls that has a source line.
    pub fn describe(&self, program: &Executable) -> String {
        let line_of = |call: &Call| {
            let caller = &program.functions[program.function_at(call.site)?].name;
            Some(format!(
                "\n{}: note: called from {caller}",
                program.place_of(call.site)?
            ))
        };
        self.0
            .iter()
            .rev()
            .filter_map(line_of)
            .take(MOST_SHOWN)
            .collect()
    }
}
