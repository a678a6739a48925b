//! The flags that start with `-W`.

use planum_base::{DiagnosticOptions, WarningChange};

use super::known;
use super::parse::{Parser, unrecognized};
use crate::error::Result;

const PREFIXES: [(&str, WarningChange); 3] = [
    ("no-error=", WarningChange::NoError),
    ("error=", WarningChange::Error),
    ("no-", WarningChange::Disable),
];

impl Parser {
    pub(super) fn warning_flag(&mut self, flag: &str) -> Result<()> {
        let diagnostics = &mut self.flags.diagnostics;
        match &flag["-W".len()..] {
            "error" => diagnostics.warnings_are_errors = true,
            "no-error" => diagnostics.warnings_are_errors = false,
            "fatal-errors" => diagnostics.max_errors = 1,
            "no-fatal-errors" if diagnostics.max_errors == 1 => {
                diagnostics.max_errors = DiagnosticOptions::default().max_errors;
            }
            "system-headers" => diagnostics.warn_in_system_headers = true,
            "no-system-headers" => diagnostics.warn_in_system_headers = false,
            "" => return self.change_warning(flag, "extra"),
            "error-implicit-function-declaration" => {
                return self.change_warning(flag, "error=implicit-function-declaration");
            }
            request => return self.change_warning(flag, request),
        }
        Ok(())
    }

    /// `request` is the name of a warning, perhaps after one of [`PREFIXES`].
    fn change_warning(&mut self, flag: &str, request: &str) -> Result<()> {
        let (name, change) = PREFIXES
            .into_iter()
            .find_map(|(prefix, change)| Some((request.strip_prefix(prefix)?, change)))
            .unwrap_or((request, WarningChange::Enable));
        let is_checked = self.flags.diagnostics.levels.change(name, change);
        // As in gcc, any name may be turned off.
        let is_turned_off = matches!(change, WarningChange::Disable | WarningChange::NoError);
        if is_checked || is_turned_off {
            return Ok(());
        }
        if known::is_foreign_warning(name) {
            self.pending.foreign.push(flag.into());
        } else if !known::is_gcc_warning(name) {
            return Err(unrecognized(flag));
        }
        Ok(())
    }
}
