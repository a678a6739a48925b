//! `planum cc`: answers a question, or else plans the steps of a build and runs them.

mod debug_sections;
mod plan;
mod probes;
mod run;

use std::ffi::OsString;
use std::path::Path;

use planum_host::RealHost;
use planum_session::flags::{self, Flags};
use planum_session::{Result, Timer};
use planum_target::Target;
pub use probes::version_text;

use crate::link::{self, Operand};
use crate::system;

pub fn main(words: Vec<OsString>, default_target: Target) -> Result<i32> {
    let Some(flags) = read_flags(words, default_target)? else {
        return Ok(0);
    };
    let mut timer = Timer::new(flags.time_report);
    let operands = translate(&flags, &mut timer)?;
    if !operands.is_empty() {
        let output = flags.output.as_deref().unwrap_or(Path::new("a.out"));
        link::link(&flags, operands, output, &mut timer)?;
    }
    system::say(&timer.report());
    Ok(0)
}

/// `None` if the flags only ask a question, which has then been answered.
pub fn read_flags(words: Vec<OsString>, default_target: Target) -> Result<Option<Flags>> {
    let flags = flags::parse(words, default_target, &RealHost)?;
    for warning in &flags.warnings {
        system::say(&flags.warning_line(warning));
    }
    let is_answered = probes::answer(&flags)?;
    Ok((!is_answered).then_some(flags))
}

/// Does every step before the link, and returns what there is to link.
pub fn translate(flags: &Flags, timer: &mut Timer) -> Result<Vec<Operand>> {
    run::run(flags, plan::plan(flags)?, timer)
}
