//! `-Wframe-larger-than=`, `-Wstack-usage=` and `-fstack-usage`, which only finished code can answer.

use std::path::Path;

use planum_codegen::{FunctionCode, StackUsage};
use planum_ir::Module;

use crate::error::{Error, Result};
use crate::flags::StackLimit;
use crate::modules::place;
use crate::session::Session;

fn frame_excess(stack: StackUsage, most: u64) -> Option<String> {
    let bytes = stack.local_bytes;
    let message = || format!("the frame size of {bytes} bytes is larger than {most} bytes");
    (u64::from(bytes) > most).then(message)
}

fn usage_excess(stack: StackUsage, most: u64) -> Option<String> {
    if stack.is_dynamic {
        return Some("stack usage might be unbounded".into());
    }
    let bytes = stack.total_bytes;
    (u64::from(bytes) > most).then(|| format!("stack usage is {bytes} bytes"))
}

/// Where a function is defined, or else its unit.
fn place_of(path: &Path, module: &Module, code: &FunctionCode) -> String {
    let own_position = code.debug.as_ref().and_then(|debug| {
        let &(_, pos) = debug.lines.first()?;
        place(module, debug.positions[pos])
    });
    own_position.unwrap_or_else(|| path.display().to_string())
}

impl Session<'_> {
    /// The file of `-fstack-usage`.
    pub(crate) fn list_stack_usage(
        &mut self,
        path: &Path,
        module: &Module,
        functions: &[FunctionCode],
    ) {
        let mut text = String::new();
        for code in functions {
            let place = place_of(path, module, code);
            let name = module.globals[code.id].name.as_deref().unwrap_or_default();
            let kind = if code.stack.is_dynamic {
                "dynamic"
            } else {
                "static"
            };
            text += &format!("{place}:{name}\t{}\t{kind}\n", code.stack.total_bytes);
        }
        self.companions
            .push((self.flags.companion_path(path, "su"), text.into_bytes()));
    }

    pub(crate) fn check_stack_limits(
        &mut self,
        path: &Path,
        module: &Module,
        functions: &[FunctionCode],
    ) -> Result<()> {
        let flags = self.flags;
        let checks: [(&str, StackLimit, fn(_, _) -> _); 2] = [
            ("frame-larger-than", flags.frame_limit, frame_excess),
            ("stack-usage", flags.usage_limit, usage_excess),
        ];
        let mut outcome = Ok(());
        for (flag, limit, excess) in checks {
            let Some(most) = limit.bytes else { continue };
            if flags.diagnostics.no_warnings {
                continue;
            }
            let is_error = limit
                .is_error
                .unwrap_or(flags.diagnostics.warnings_are_errors);
            for code in functions {
                let Some(message) = excess(code.stack, most) else {
                    continue;
                };
                let mut severity = "warning";
                let mut prefix = "-W";
                if is_error {
                    severity = "error";
                    prefix = "-Werror=";
                    outcome = Err(Error::Reported);
                }
                let place = place_of(path, module, code);
                let name = module.globals[code.id].name.as_deref().unwrap_or_default();
                self.messages +=
                    &format!("{place}: {severity}: in '{name}', {message} [{prefix}{flag}=]\n");
            }
        }
        outcome
    }
}
