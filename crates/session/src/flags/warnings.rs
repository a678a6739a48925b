//! The flags that start with `-W`.

use planum_base::{DiagnosticOptions, WarningChange};

use super::parse::{Parser, unrecognized};
use super::{StackLimit, known};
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
        match name.split_once('=').unwrap_or((name, "")) {
            ("frame-larger-than", size) => {
                return change_limit(&mut self.flags.frame_limit, flag, size, change);
            }
            ("stack-usage", size) => {
                return change_limit(&mut self.flags.usage_limit, flag, size, change);
            }
            _ => {}
        }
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

fn change_limit(
    limit: &mut StackLimit,
    flag: &str,
    size: &str,
    change: WarningChange,
) -> Result<()> {
    match change {
        WarningChange::Disable => limit.bytes = None,
        WarningChange::NoError => limit.is_error = Some(false),
        WarningChange::Error if size.is_empty() => limit.is_error = Some(true),
        WarningChange::Enable | WarningChange::Error => {
            let bytes =
                byte_size(size).ok_or_else(|| format!("'{flag}' needs a number of bytes"))?;
            limit.bytes = Some(bytes);
            if change == WarningChange::Error {
                limit.is_error = Some(true);
            }
        }
    }
    Ok(())
}

/// A number, perhaps with a unit such as `kB` or `MiB`.
fn byte_size(text: &str) -> Option<u64> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit: u64 = match &text[digits.len()..] {
        "" => 1,
        "kB" => 1000,
        "KB" | "KiB" => 1 << 10,
        "MB" => 1_000_000,
        "MiB" => 1 << 20,
        "GB" => 1_000_000_000,
        "GiB" => 1 << 30,
        _ => return None,
    };
    Some(unit.saturating_mul(digits.parse().ok()?))
}
