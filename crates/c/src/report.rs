//! How faults are reported. A message is formatted only when it will be shown.
//!
//! An error that leaves nothing sensible to build gives up the statement or declaration: it returns
//! [`Reported`], and parsing goes on at the next one. Any error ends the lowering.

/// Proof that the user has been told what is wrong.
#[derive(Clone, Copy, Debug)]
pub struct Reported;

pub type Checked<T> = Result<T, Reported>;

/// Reports an error and goes on.
macro_rules! error {
    ($job:expr, $loc:expr, $($message:tt)*) => {{
let loc = $loc;
let message = format!($($message)*);
        $job.fail(loc, message)
    }};
}

/// Reports an error and gives up the construct.
macro_rules! bail {
    ($($arguments:tt)*) => {
        return Err(error!($($arguments)*))
    };
}

macro_rules! warn {
    ($job:expr, $warning:ident, $loc:expr, $($message:tt)*) => {
        report!(warning, $job, $warning, $loc, $($message)*)
    };
}

/// Warns of a broken constraint that gcc tolerates.
macro_rules! tolerate {
    ($job:expr, $warning:ident, $loc:expr, $($message:tt)*) => {
        report!(violation, $job, $warning, $loc, $($message)*)
    };
}

macro_rules! report {
    ($kind:ident, $job:expr, $warning:ident, $loc:expr, $($message:tt)*) => {{
let warning = planum_base::Warning::$warning;
let loc = $loc;
        if $job.context.warns_at(warning, loc) {
            let message = format_args!($($message)*);
            let diagnostic = planum_base::Diagnostic::$kind(warning, loc, message);
            $job.context.report(diagnostic);
        }
    }};
}
