//! How the parser reports. A message is formatted only when it will be shown.
//!
//! An error that leaves nothing sensible to build gives up the statement or declaration: it returns
//! [`Reported`], and parsing goes on at the next one. Any error ends the lowering.

/// Proof that the user has been told what is wrong.
#[derive(Clone, Copy, Debug)]
pub struct Reported;

pub type Checked<T> = Result<T, Reported>;

/// Reports an error and goes on.
macro_rules! error {
    ($parser:expr, $loc:expr, $($message:tt)*) => {{
        let (loc, message) = ($loc, format!($($message)*));
        $parser.fail(loc, message)
    }};
}

/// Reports an error and gives up the construct.
macro_rules! bail {
    ($($arguments:tt)*) => {
        return Err(error!($($arguments)*))
    };
}

macro_rules! warn {
    ($parser:expr, $warning:ident, $loc:expr, $($message:tt)*) => {
        report!(warning, $parser, $warning, $loc, $($message)*)
    };
}

/// Warns of a broken constraint that gcc tolerates.
macro_rules! tolerate {
    ($parser:expr, $warning:ident, $loc:expr, $($message:tt)*) => {
        report!(violation, $parser, $warning, $loc, $($message)*)
    };
}

macro_rules! report {
    ($kind:ident, $parser:expr, $warning:ident, $loc:expr, $($message:tt)*) => {{
        let (warning, loc) = (planum_base::Warning::$warning, $loc);
        if $parser.pp.context.warns_at(warning, loc) {
            let diagnostic = planum_base::Diagnostic::$kind(warning, loc, format_args!($($message)*));
            $parser.pp.context.report(diagnostic);
        }
    }};
}
