//! What the compiler knows of the C library: the functions that have a `__builtin_` form or a type
//! when undeclared.

use planum_target::{LongDouble, Target};

use crate::attributes::{AttributeFlags, FormatStyle};
use crate::math;
use crate::types::{Class, Type};

#[derive(Clone, Copy)]
pub struct LibraryFunction {
    /// The result, then the parameters, a letter each:
    ///
    /// | | | | |
    /// |-|-|-|-|
    /// | `v` void | `i` int | `l` long | `L` long long |
    /// | `j` intmax_t | `z` size_t | `d` double | `e` long double |
    /// | `p` void * | `P` const void * | `s` char * | `S` const char * |
    /// | `a` va_list | `.` more arguments | `x` the type `real` | `X` its complex type |
    pub signature: &'static str,
    /// The floating type that the name's suffix stands for.
    pub real: Type,
    pub flags: AttributeFlags,
    pub folding: Folding,
    /// The number of the format's parameter.
    pub format: Option<(FormatStyle, u32)>,
    /// ISO C reserves the name, so it is the library's even in a strict dialect.
    pub is_standard: bool,
}

/// What a call may become.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folding {
    None,
    Memcpy,
    Memmove,
    Memset,
    Strlen,
    Strcmp,
    Abs,
    Fabs,
    Copysign,
    Sqrt,
    /// A number, if the arguments are constant: see [`crate::math`].
    Constant,
    Real,
    Imaginary,
    Conjugate,
    Alloca,
    /// A fortified function whose last parameter is the destination's size, after the number of
    /// bytes to write.
    CheckedMemory,
}

const NONE: AttributeFlags = AttributeFlags::empty();
const PURE: AttributeFlags = AttributeFlags::PURE;
const CONST: AttributeFlags = AttributeFlags::CONST;

/// Whether calls to this name return twice, whatever its declaration says.
pub fn returns_twice(name: &str) -> bool {
    matches!(
        name.trim_start_matches('_'),
        "setjmp" | "sigsetjmp" | "savectx" | "vfork" | "getcontext"
    )
}

pub fn lookup(name: &str, target: Target) -> Option<LibraryFunction> {
    let found = |(signature, flags, folding), is_standard| LibraryFunction {
        signature,
        real: Type::DOUBLE,
        flags,
        folding,
        format: None,
        is_standard,
    };
    if let Some(row) = standard(name) {
        return Some(found(row, true));
    }
    if let Some(row) = extension(name) {
        return Some(found(row, name.starts_with("__")));
    }
    if let Some((signature, style, format)) = formatted(name) {
        return Some(LibraryFunction {
            format: Some((style, format)),
            ..found((signature, NONE, Folding::None), true)
        });
    }
    const EXTENSIONS: [&str; 12] = [
        "gamma",
        "significand",
        "j0",
        "j1",
        "jn",
        "y0",
        "y1",
        "yn",
        "scalb",
        "drem",
        "sincos",
        "exp10",
    ];
    let lookup = |stem: &str| Some((mathematical(stem)?, !EXTENSIONS.contains(&stem)));
    let ((row, is_standard), real) = split_float_suffix(name, target, lookup)?;
    Some(LibraryFunction {
        real,
        ..found(row, is_standard)
    })
}

/// Finds `name` in a table of names without their suffixes, and gives the type that its suffix
/// stands for.
pub fn split_float_suffix<T>(
    name: &str,
    target: Target,
    table: impl Fn(&str) -> Option<T>,
) -> Option<(T, Type)> {
    let suffixes = [
        ("", Class::Double, true),
        ("f", Class::Float, true),
        ("l", Class::LongDouble, true),
        ("f32", Class::Float32, true),
        ("f64", Class::Float64, true),
        ("f32x", Class::Float32x, true),
        (
            "f64x",
            Class::Float64x,
            target.long_double() == LongDouble::X87,
        ),
        ("f128", Class::Float128, target.has_128_bit_types()),
        ("q", Class::Float128, target.has_128_bit_types()),
    ];
    let mut available = suffixes.into_iter().filter(|&(.., exists)| exists);
    available.find_map(|(suffix, class, _)| {
        Some((table(name.strip_suffix(suffix)?)?, Type::basic(class)))
    })
}

type Row = (&'static str, AttributeFlags, Folding);

fn standard(name: &str) -> Option<Row> {
    let plain = |signature, flags| (signature, flags, Folding::None);
    Some(match name {
        "memcpy" => ("ppPz", NONE, Folding::Memcpy),
        "memmove" => ("ppPz", NONE, Folding::Memmove),
        "memset" => ("ppiz", NONE, Folding::Memset),
        "strlen" => ("zS", PURE, Folding::Strlen),
        "strcmp" => ("iSS", PURE, Folding::Strcmp),
        "abs" => ("ii", CONST, Folding::Abs),
        "labs" => ("ll", CONST, Folding::Abs),
        "llabs" => ("LL", CONST, Folding::Abs),
        "imaxabs" => ("jj", CONST, Folding::Abs),
        "memcmp" => plain("iPPz", PURE),
        "memchr" => plain("pPiz", PURE),
        "strncmp" => plain("iSSz", PURE),
        "strchr" | "strrchr" => plain("sSi", PURE),
        "strstr" | "strpbrk" => plain("sSS", PURE),
        "strspn" | "strcspn" => plain("zSS", PURE),
        "strcpy" | "strcat" => plain("ssS", NONE),
        "strncpy" | "strncat" => plain("ssSz", NONE),
        "malloc" => plain("pz", AttributeFlags::MALLOC),
        "calloc" | "aligned_alloc" => plain("pzz", AttributeFlags::MALLOC),
        "realloc" => plain("ppz", NONE),
        "free" => plain("vp", NONE),
        "abort" => plain("v", AttributeFlags::NO_RETURN.union(AttributeFlags::COLD)),
        "exit" | "_Exit" => plain("vi", AttributeFlags::NO_RETURN),
        "putchar" => plain("ii", NONE),
        "puts" => plain("iS", NONE),
        "putc" | "fputc" => plain("iip", NONE),
        "fputs" => plain("iSp", NONE),
        "fwrite" => plain("zPzzp", NONE),
        "isalnum" | "isalpha" | "isblank" | "iscntrl" | "isdigit" | "isgraph" | "islower"
        | "isprint" | "ispunct" | "isspace" | "isupper" | "isxdigit" | "tolower" | "toupper" => {
            plain("ii", PURE)
        }
        "feclearexcept" | "feraiseexcept" | "fetestexcept" | "fesetround" => plain("ii", NONE),
        "fegetround" => plain("i", NONE),
        _ => return None,
    })
}

fn extension(name: &str) -> Option<Row> {
    let plain = |signature, flags| (signature, flags, Folding::None);
    Some(match name {
        "alloca" => ("pz", NONE, Folding::Alloca),
        "mempcpy" => plain("ppPz", NONE),
        "bcopy" => plain("vPpz", NONE),
        "bzero" => plain("vpz", NONE),
        "bcmp" => plain("iPPz", PURE),
        "index" | "rindex" => plain("sSi", PURE),
        "stpcpy" => plain("ssS", NONE),
        "stpncpy" => plain("ssSz", NONE),
        "strcasecmp" => plain("iSS", PURE),
        "strncasecmp" => plain("iSSz", PURE),
        "strnlen" => plain("zSz", PURE),
        "strdup" => plain("sS", AttributeFlags::MALLOC),
        "strndup" => plain("sSz", AttributeFlags::MALLOC),
        "posix_memalign" => plain("ipzz", NONE),
        "isascii" | "toascii" => plain("ii", CONST),
        "_exit" => plain("vi", AttributeFlags::NO_RETURN),
        "fork" => plain("i", NONE),
        "execl" | "execlp" | "execle" => plain("iSS.", NONE),
        "puts_unlocked" => plain("iS", NONE),
        "putchar_unlocked" => plain("ii", NONE),
        "putc_unlocked" | "fputc_unlocked" => plain("iip", NONE),
        "fputs_unlocked" => plain("iSp", NONE),
        "fwrite_unlocked" => plain("zPzzp", NONE),
        "__memcpy_chk" | "__memmove_chk" => ("ppPzz", NONE, Folding::CheckedMemory),
        "__memset_chk" => ("ppizz", NONE, Folding::CheckedMemory),
        "__mempcpy_chk" => plain("ppPzz", NONE),
        "__strcpy_chk" | "__stpcpy_chk" | "__strcat_chk" => plain("ssSz", NONE),
        "__strncpy_chk" | "__stpncpy_chk" | "__strncat_chk" => plain("ssSzz", NONE),
        "__clear_cache" => plain("vpp", NONE),
        _ => return None,
    })
}

fn formatted(name: &str) -> Option<(&'static str, FormatStyle, u32)> {
    use FormatStyle::{Printf, Scanf};
    Some(match name {
        "printf" | "printf_unlocked" => ("iS.", Printf, 1),
        "fprintf" | "fprintf_unlocked" => ("ipS.", Printf, 2),
        "sprintf" => ("isS.", Printf, 2),
        "snprintf" => ("iszS.", Printf, 3),
        "vprintf" => ("iSa", Printf, 1),
        "vfprintf" => ("ipSa", Printf, 2),
        "vsprintf" => ("isSa", Printf, 2),
        "vsnprintf" => ("iszSa", Printf, 3),
        "scanf" => ("iS.", Scanf, 1),
        "fscanf" => ("ipS.", Scanf, 2),
        "sscanf" => ("iSS.", Scanf, 2),
        "vscanf" => ("iSa", Scanf, 1),
        "vfscanf" => ("ipSa", Scanf, 2),
        "vsscanf" => ("iSSa", Scanf, 2),
        "__printf_chk" => ("iiS.", Printf, 2),
        "__fprintf_chk" => ("ipiS.", Printf, 3),
        "__sprintf_chk" => ("isizS.", Printf, 4),
        "__snprintf_chk" => ("iszizS.", Printf, 5),
        "__vprintf_chk" => ("iiSa", Printf, 2),
        "__vfprintf_chk" => ("ipiSa", Printf, 3),
        "__vsprintf_chk" => ("isizSa", Printf, 4),
        "__vsnprintf_chk" => ("iszizSa", Printf, 5),
        _ => return None,
    })
}

/// Most of these may set `errno`, so they are not `const`.
fn mathematical(stem: &str) -> Option<Row> {
    let folding = if math::Function::named(stem).is_some() {
        Folding::Constant
    } else {
        Folding::None
    };
    let plain = |signature, flags| (signature, flags, folding);
    Some(match stem {
        "fabs" => ("xx", CONST, Folding::Fabs),
        "copysign" => ("xxx", CONST, Folding::Copysign),
        "sqrt" => ("xx", NONE, Folding::Sqrt),
        "creal" => ("xX", CONST, Folding::Real),
        "cimag" => ("xX", CONST, Folding::Imaginary),
        "conj" => ("XX", CONST, Folding::Conjugate),
        "ceil" | "floor" | "trunc" | "round" | "roundeven" => plain("xx", CONST),
        "fmin" | "fmax" => plain("xxx", CONST),
        "acos" | "acosh" | "asin" | "asinh" | "atan" | "atanh" | "cbrt" | "cos" | "cosh"
        | "erf" | "erfc" | "exp" | "exp10" | "exp2" | "expm1" | "lgamma" | "log" | "log10"
        | "log1p" | "log2" | "logb" | "nearbyint" | "rint" | "sin" | "sinh" | "tan" | "tanh"
        | "tgamma" | "gamma" | "significand" | "j0" | "j1" | "y0" | "y1" => plain("xx", NONE),
        "atan2" | "fdim" | "fmod" | "hypot" | "nextafter" | "pow" | "remainder" | "drem" => {
            plain("xxx", NONE)
        }
        "jn" | "yn" => plain("xix", NONE),
        "scalb" => plain("xxx", NONE),
        "fma" => plain("xxxx", NONE),
        "frexp" | "modf" => plain("xxp", NONE),
        "remquo" => plain("xxxp", NONE),
        "sincos" => plain("vxpp", NONE),
        "ldexp" | "scalbn" => plain("xxi", NONE),
        "scalbln" => plain("xxl", NONE),
        "nexttoward" => plain("xxe", NONE),
        "ilogb" => plain("ix", NONE),
        "lrint" | "lround" => plain("lx", NONE),
        "llrint" | "llround" => plain("Lx", NONE),
        "nan" => plain("xS", PURE),
        "cabs" | "carg" => plain("xX", NONE),
        "cacos" | "cacosh" | "casin" | "casinh" | "catan" | "catanh" | "ccos" | "ccosh"
        | "cexp" | "clog" | "cproj" | "csin" | "csinh" | "csqrt" | "ctan" | "ctanh" => {
            plain("XX", NONE)
        }
        "cpow" => plain("XXX", NONE),
        _ => return None,
    })
}
