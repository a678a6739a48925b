//! The one table of facts about the C library. The front end takes from it the types of builtins
//! and of undeclared functions, and passes take what a call can do.

/// What is known of one function.
#[derive(Clone, Copy)]
pub struct Entry {
    /// The result, then the parameters, a letter each:
    ///
    /// | | | | |
    /// |-|-|-|-|
    /// | `v` void | `i` int | `l` long | `L` long long |
    /// | `j` intmax_t | `z` size_t | `d` double | `e` long double |
    /// | `p` void * | `P` const void * | `s` char * | `S` const char * |
    /// | `a` va_list | `.` more arguments | `x` the type of the name's suffix | `X` its complex |
    pub signature: &'static str,
    pub promise: Promise,
    pub effect: Option<Library>,
    pub operation: Option<Operation>,
    pub format: Option<Format>,
    /// ISO C reserves the name, so it is the library's even in a strict dialect.
    pub is_standard: bool,
}

/// What an attribute on the function's declaration could say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    Nothing,
    Pure,
    Const,
    /// Its result points to memory that nothing else does.
    Allocates,
    Exits,
    /// It does not return, and is seldom called.
    Aborts,
}

/// What a call does to memory, for the functions where passes make use of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    Malloc,
    Calloc,
    Free,
    Memcpy,
    Memmove,
    Memset,
    Memcmp,
    Strlen,
    Strcmp,
    Strcpy,
    /// Reads through its arguments and gives a number.
    Measures,
    /// Reads through its arguments and gives a pointer into one.
    Searches,
    /// Touches no memory but `errno`.
    Mathematics(Errors),
    /// `pow`, which may set `errno` to either value.
    Power,
    /// `fmin`
    Least,
    /// `fmax`
    Greatest,
}

/// What a function of mathematics may set `errno` to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Errors {
    Domain,
    Range,
    Either,
}

/// What a compiler can do in place of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Abs,
    IsDigit,
    Fabs,
    Copysign,
    Sqrt,
    Real,
    Imaginary,
    Conjugate,
    Alloca,
    /// A fortified function whose last parameter is the destination's size, after the number of
    /// bytes to write.
    CheckedMemory,
}

/// The kind of a function's format, and the number of the parameter that holds it, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Printf(u32),
    Scanf(u32),
}

impl Library {
    pub fn named(name: &str) -> Option<Library> {
        let entry = function(name)
            .or_else(|| mathematical(name))
            .or_else(|| mathematical(name.strip_suffix(['f', 'l'])?));
        entry?.effect
    }

    /// What it may set `errno` to, if it is a function of mathematics that touches nothing else.
    pub fn errors(self) -> Option<Errors> {
        match self {
            Library::Mathematics(errors) => Some(errors),
            Library::Power => Some(Errors::Either),
            _ => None,
        }
    }
}

/// Whether calls to this name return twice, whatever its declaration says.
pub fn returns_twice(name: &str) -> bool {
    matches!(
        name.trim_start_matches('_'),
        "setjmp" | "sigsetjmp" | "savectx" | "vfork" | "getcontext"
    )
}

const fn plain(signature: &'static str) -> Entry {
    promises(signature, Promise::Nothing)
}

const fn pure(signature: &'static str) -> Entry {
    promises(signature, Promise::Pure)
}

const fn constant(signature: &'static str) -> Entry {
    promises(signature, Promise::Const)
}

const fn promises(signature: &'static str, promise: Promise) -> Entry {
    Entry {
        signature,
        promise,
        effect: None,
        operation: None,
        format: None,
        is_standard: true,
    }
}

impl Entry {
    const fn does(mut self, effect: Library) -> Entry {
        self.effect = Some(effect);
        self
    }

    const fn may_set(self, errors: Errors) -> Entry {
        self.does(Library::Mathematics(errors))
    }

    const fn is(mut self, operation: Operation) -> Entry {
        self.operation = Some(operation);
        self
    }

    const fn with(mut self, format: Format) -> Entry {
        self.format = Some(format);
        self
    }

    const fn as_extension(mut self) -> Entry {
        self.is_standard = false;
        self
    }
}

/// Any function but those of [`mathematical`].
pub fn function(name: &str) -> Option<Entry> {
    standard(name).or_else(|| formatted(name)).or_else(|| {
        Some(Entry {
            is_standard: name.starts_with("__"),
            ..extension(name)?
        })
    })
}

fn standard(name: &str) -> Option<Entry> {
    Some(match name {
        "memcpy" => plain("ppPz").does(Library::Memcpy),
        "memmove" => plain("ppPz").does(Library::Memmove),
        "memset" => plain("ppiz").does(Library::Memset),
        "strlen" => pure("zS").does(Library::Strlen),
        "strcmp" => pure("iSS").does(Library::Strcmp),
        "abs" => constant("ii").is(Operation::Abs),
        "labs" => constant("ll").is(Operation::Abs),
        "llabs" => constant("LL").is(Operation::Abs),
        "imaxabs" => constant("jj").is(Operation::Abs),
        "memcmp" => pure("iPPz").does(Library::Memcmp),
        "memchr" => pure("pPiz").does(Library::Searches),
        "strncmp" => pure("iSSz").does(Library::Measures),
        "strchr" | "strrchr" => pure("sSi").does(Library::Searches),
        "strstr" | "strpbrk" => pure("sSS").does(Library::Searches),
        "strspn" | "strcspn" => pure("zSS").does(Library::Measures),
        "strcpy" => plain("ssS").does(Library::Strcpy),
        "strcat" => plain("ssS"),
        "strncpy" | "strncat" => plain("ssSz"),
        "malloc" => promises("pz", Promise::Allocates).does(Library::Malloc),
        "calloc" => promises("pzz", Promise::Allocates).does(Library::Calloc),
        "aligned_alloc" => promises("pzz", Promise::Allocates),
        "realloc" => plain("ppz"),
        "free" => plain("vp").does(Library::Free),
        "abort" => promises("v", Promise::Aborts),
        "exit" | "_Exit" => promises("vi", Promise::Exits),
        "putchar" => plain("ii"),
        "puts" => plain("iS"),
        "putc" | "fputc" => plain("iip"),
        "fputs" => plain("iSp"),
        "fwrite" => plain("zPzzp"),
        "isdigit" => constant("ii").is(Operation::IsDigit),
        "isalnum" | "isalpha" | "isblank" | "iscntrl" | "isgraph" | "islower" | "isprint"
        | "ispunct" | "isspace" | "isupper" | "isxdigit" | "tolower" | "toupper" => pure("ii"),
        "feclearexcept" | "feraiseexcept" | "fetestexcept" | "fesetround" => plain("ii"),
        "fegetround" => plain("i"),
        _ => return None,
    })
}

fn extension(name: &str) -> Option<Entry> {
    Some(match name {
        "alloca" => plain("pz").is(Operation::Alloca),
        "mempcpy" => plain("ppPz"),
        "bcopy" => plain("vPpz"),
        "bzero" => plain("vpz"),
        "bcmp" => pure("iPPz"),
        "index" | "rindex" => pure("sSi"),
        "stpcpy" => plain("ssS"),
        "stpncpy" => plain("ssSz"),
        "strcasecmp" => pure("iSS"),
        "strncasecmp" => pure("iSSz"),
        "strnlen" => pure("zSz").does(Library::Measures),
        "strdup" => promises("sS", Promise::Allocates),
        "strndup" => promises("sSz", Promise::Allocates),
        "posix_memalign" => plain("ipzz"),
        "isascii" | "toascii" => constant("ii"),
        "_exit" => promises("vi", Promise::Exits),
        "fork" => plain("i"),
        "execl" | "execlp" | "execle" => plain("iSS."),
        "puts_unlocked" => plain("iS"),
        "putchar_unlocked" => plain("ii"),
        "putc_unlocked" | "fputc_unlocked" => plain("iip"),
        "fputs_unlocked" => plain("iSp"),
        "fwrite_unlocked" => plain("zPzzp"),
        "__memcpy_chk" | "__memmove_chk" => plain("ppPzz").is(Operation::CheckedMemory),
        "__memset_chk" => plain("ppizz").is(Operation::CheckedMemory),
        "__mempcpy_chk" => plain("ppPzz"),
        "__strcpy_chk" | "__stpcpy_chk" | "__strcat_chk" => plain("ssSz"),
        "__strncpy_chk" | "__stpncpy_chk" | "__strncat_chk" => plain("ssSzz"),
        "__clear_cache" => plain("vpp"),
        _ => return None,
    })
}

fn formatted(name: &str) -> Option<Entry> {
    use Format::{Printf, Scanf};
    Some(match name {
        "printf" | "printf_unlocked" => plain("iS.").with(Printf(1)),
        "fprintf" | "fprintf_unlocked" => plain("ipS.").with(Printf(2)),
        "sprintf" => plain("isS.").with(Printf(2)),
        "snprintf" => plain("iszS.").with(Printf(3)),
        "vprintf" => plain("iSa").with(Printf(1)),
        "vfprintf" => plain("ipSa").with(Printf(2)),
        "vsprintf" => plain("isSa").with(Printf(2)),
        "vsnprintf" => plain("iszSa").with(Printf(3)),
        "scanf" => plain("iS.").with(Scanf(1)),
        "fscanf" => plain("ipS.").with(Scanf(2)),
        "sscanf" => plain("iSS.").with(Scanf(2)),
        "vscanf" => plain("iSa").with(Scanf(1)),
        "vfscanf" => plain("ipSa").with(Scanf(2)),
        "vsscanf" => plain("iSSa").with(Scanf(2)),
        "__printf_chk" => plain("iiS.").with(Printf(2)),
        "__fprintf_chk" => plain("ipiS.").with(Printf(3)),
        "__sprintf_chk" => plain("isizS.").with(Printf(4)),
        "__snprintf_chk" => plain("iszizS.").with(Printf(5)),
        "__vprintf_chk" => plain("iiSa").with(Printf(2)),
        "__vfprintf_chk" => plain("ipiSa").with(Printf(3)),
        "__vsprintf_chk" => plain("isizSa").with(Printf(4)),
        "__vsnprintf_chk" => plain("iszizSa").with(Printf(5)),
        _ => return None,
    })
}

/// A function of mathematics, by its name without a suffix such as `f`. Most may set `errno`, so
/// they are not `const`.
pub fn mathematical(stem: &str) -> Option<Entry> {
    Some(match stem {
        "fabs" => constant("xx").is(Operation::Fabs),
        "copysign" => constant("xxx").is(Operation::Copysign),
        "sqrt" => plain("xx").is(Operation::Sqrt).may_set(Errors::Domain),
        "creal" => constant("xX").is(Operation::Real),
        "cimag" => constant("xX").is(Operation::Imaginary),
        "conj" => constant("XX").is(Operation::Conjugate),
        "ceil" | "floor" | "trunc" | "round" | "roundeven" => constant("xx"),
        "fmin" => constant("xxx").does(Library::Least),
        "fmax" => constant("xxx").does(Library::Greatest),
        "pow" => plain("xxx").does(Library::Power),
        "sin" | "cos" | "asin" | "acos" => plain("xx").may_set(Errors::Domain),
        "exp" | "exp2" | "expm1" | "sinh" | "cosh" | "tanh" | "atan" | "erf" => {
            plain("xx").may_set(Errors::Range)
        }
        "log" | "log2" | "log10" | "log1p" | "tan" => plain("xx").may_set(Errors::Either),
        "hypot" => plain("xxx").may_set(Errors::Range),
        "atan2" | "fmod" => plain("xxx").may_set(Errors::Either),
        "acosh" | "asinh" | "atanh" | "cbrt" | "erfc" | "lgamma" | "logb" | "nearbyint"
        | "rint" | "tgamma" => plain("xx"),
        "fdim" | "nextafter" | "remainder" => plain("xxx"),
        "fma" => plain("xxxx"),
        "frexp" | "modf" => plain("xxp"),
        "remquo" => plain("xxxp"),
        "ldexp" | "scalbn" => plain("xxi"),
        "scalbln" => plain("xxl"),
        "nexttoward" => plain("xxe"),
        "ilogb" => plain("ix"),
        "lrint" | "lround" => plain("lx"),
        "llrint" | "llround" => plain("Lx"),
        "nan" => pure("xS"),
        "cabs" | "carg" => plain("xX"),
        "cacos" | "cacosh" | "casin" | "casinh" | "catan" | "catanh" | "ccos" | "ccosh"
        | "cexp" | "clog" | "cproj" | "csin" | "csinh" | "csqrt" | "ctan" | "ctanh" => plain("XX"),
        "cpow" => plain("XXX"),
        "exp10" | "gamma" | "significand" | "j0" | "j1" | "y0" | "y1" => plain("xx").as_extension(),
        "drem" | "scalb" => plain("xxx").as_extension(),
        "jn" | "yn" => plain("xix").as_extension(),
        "sincos" => plain("vxpp").as_extension(),
        _ => return None,
    })
}
