//! The last step of a build.

mod command;
mod external;
mod internal;
mod lto;
mod operand;
mod probes;
mod trips;

use std::path::Path;

pub use external::linker_name;
pub use operand::Operand;
use planum_session::flags::Flags;
use planum_session::{Result, Timer};
use planum_target::Architecture;

use crate::system;

pub fn link(flags: &Flags, operands: Vec<Operand>, output: &Path, timer: &mut Timer) -> Result<()> {
    match in_memory(flags, &operands, output, timer)? {
        Some(_) if flags.dry_run => {}
        Some(bytes) => write(flags, output, &bytes)?,
        None => with_system_linker(flags, operands, output, timer)?,
    }
    timer.lap("linking");
    Ok(())
}

/// The bytes of the output, which is to have that name, unless the system's linker must make it.
pub fn in_memory(
    flags: &Flags,
    operands: &[Operand],
    output: &Path,
    timer: &mut Timer,
) -> Result<Option<Vec<u8>>> {
    match flags.target().architecture() {
        Architecture::Trips => trips::link(flags, operands).map(Some),
        Architecture::X86_64 | Architecture::Arm64 | Architecture::Mips => {
            internal::link(flags, operands, output, timer)
        }
    }
}

pub fn write(flags: &Flags, output: &Path, bytes: &[u8]) -> Result<()> {
    match flags.target().record().system {
        Some(_) => system::write_program(output, bytes),
        None => system::write(output, bytes),
    }
}

pub fn with_system_linker(
    flags: &Flags,
    operands: Vec<Operand>,
    output: &Path,
    timer: &mut Timer,
) -> Result<()> {
    let mut words = operand::write_out(flags, operands)?;
    if flags.lto {
        lto::optimize_by_trial(flags, &mut words, timer)?;
    }
    external::link(flags, &words, output)
}
