//! What the user gives the linker.

use std::ffi::OsString;
use std::path::PathBuf;

use planum_session::Result;
use planum_session::flags::Flags;

use crate::system::{self, cleanup};

pub enum Operand {
    /// An option, its value, or the name of a file.
    Word(OsString),
    /// An object that this command has made. The name is only for messages.
    Object { name: PathBuf, bytes: Vec<u8> },
}

/// The operands as words for another program, with each object in a temporary file.
pub fn write_out(flags: &Flags, operands: Vec<Operand>) -> Result<Vec<OsString>> {
    let as_word = |operand| match operand {
        Operand::Word(word) => Ok(word),
        Operand::Object { name, .. } if flags.dry_run => Ok(name.into()),
        Operand::Object { name, bytes } => {
            let path = cleanup::temporary(name)?;
            system::write(&path, &bytes)?;
            Ok(path.into())
        }
    };
    operands.into_iter().map(as_word).collect()
}
