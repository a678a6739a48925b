//! The last step of a build.

mod command;
mod external;
mod lto;
mod operand;
mod trips;

use std::path::Path;

pub use external::linker_name;
pub use operand::Operand;
use planum_session::flags::Flags;
use planum_session::{Result, Timer};
use planum_target::Architecture;

use crate::system;

pub fn link(flags: &Flags, operands: Vec<Operand>, output: &Path, timer: &mut Timer) -> Result<()> {
    match flags.target().architecture() {
        Architecture::Trips => {
            if let Some(program) = trips::link(flags, &operands)? {
                system::write(output, &program)?;
            }
        }
        Architecture::X86_64 | Architecture::Mips => {
            let mut words = operand::write_out(flags, operands)?;
            if flags.lto {
                lto::optimize(flags, &mut words, timer)?;
            }
            external::link(flags, &words, output)?;
        }
    }
    timer.lap("linking");
    Ok(())
}
