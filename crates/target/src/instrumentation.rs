//! The code that may be added to a program to watch it run: sanitizers, counters and hooks.

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Probes: u32 {
        const ADDRESS = 1 << 0;
        const THREAD = 1 << 1;
        /// It needs only a library.
        const LEAK = 1 << 2;
        const POINTER_COMPARE = 1 << 3;
        const POINTER_SUBTRACT = 1 << 4;

        // Undefined behaviour, which a front end checks for.
        const SHIFT_BASE = 1 << 5;
        const SHIFT_EXPONENT = 1 << 6;
        const INTEGER_DIVIDE = 1 << 7;
        const UNREACHABLE = 1 << 8;
        const VLA_BOUND = 1 << 9;
        const NULL = 1 << 10;
        const SIGNED_OVERFLOW = 1 << 11;
        const BOUNDS = 1 << 12;
        const ALIGNMENT = 1 << 13;
        const OBJECT_SIZE = 1 << 14;
        const NONNULL_ARGUMENT = 1 << 15;
        const NONNULL_RESULT = 1 << 16;
        const BOOL = 1 << 17;
        const POINTER_OVERFLOW = 1 << 18;
        const BUILTIN = 1 << 19;
        /// Also the bounds of an array that ends a struct.
        const BOUNDS_STRICT = 1 << 20;
        const FLOAT_DIVIDE = 1 << 21;
        const FLOAT_CAST = 1 << 22;

        /// `-fsanitize-coverage=trace-pc`
        const TRACE_BLOCKS = 1 << 23;
        /// `-fsanitize-coverage=trace-cmp`
        const TRACE_COMPARISONS = 1 << 24;
        /// `-fprofile-arcs`
        const ARC_COUNTS = 1 << 25;
        /// `-finstrument-functions`
        const FUNCTION_HOOKS = 1 << 26;
        /// `-pg`
        const CALL_GRAPH = 1 << 27;
    }
}

/// gcc's names. `enum`, `return` and `vptr` check nothing in C.
const NAMES: &[(&str, Probes)] = &[
    ("address", Probes::ADDRESS),
    ("alignment", Probes::ALIGNMENT),
    ("all", Probes::SANITIZERS),
    ("bool", Probes::BOOL),
    ("bounds", Probes::BOUNDS),
    ("bounds-strict", Probes::BOUNDS.union(Probes::BOUNDS_STRICT)),
    ("builtin", Probes::BUILTIN),
    ("enum", Probes::empty()),
    ("float-cast-overflow", Probes::FLOAT_CAST),
    ("float-divide-by-zero", Probes::FLOAT_DIVIDE),
    ("integer-divide-by-zero", Probes::INTEGER_DIVIDE),
    ("leak", Probes::LEAK),
    ("nonnull-attribute", Probes::NONNULL_ARGUMENT),
    ("null", Probes::NULL),
    ("object-size", Probes::OBJECT_SIZE),
    ("pointer-compare", Probes::POINTER_COMPARE),
    ("pointer-overflow", Probes::POINTER_OVERFLOW),
    ("pointer-subtract", Probes::POINTER_SUBTRACT),
    ("return", Probes::empty()),
    ("returns-nonnull-attribute", Probes::NONNULL_RESULT),
    ("shift", Probes::SHIFT),
    ("shift-base", Probes::SHIFT_BASE),
    ("shift-exponent", Probes::SHIFT_EXPONENT),
    ("signed-integer-overflow", Probes::SIGNED_OVERFLOW),
    ("thread", Probes::THREAD),
    ("undefined", Probes::UNDEFINED),
    ("unreachable", Probes::UNREACHABLE),
    ("vla-bound", Probes::VLA_BOUND),
    ("vptr", Probes::empty()),
];

impl Probes {
    pub const SHIFT: Probes = Probes::SHIFT_BASE.union(Probes::SHIFT_EXPONENT);
    pub const POINTER_PAIRS: Probes = Probes::POINTER_COMPARE.union(Probes::POINTER_SUBTRACT);
    pub const TRACES: Probes = Probes::TRACE_BLOCKS.union(Probes::TRACE_COMPARISONS);
    /// What `-fsanitize=undefined` turns on.
    pub const UNDEFINED: Probes = Probes::span(Probes::SHIFT_BASE, Probes::BUILTIN);
    /// All that libubsan reports.
    pub const ANY_UNDEFINED: Probes = Probes::span(Probes::SHIFT_BASE, Probes::FLOAT_CAST);
    pub const SANITIZERS: Probes = Probes::span(Probes::ADDRESS, Probes::FLOAT_CAST);

    const fn span(first: Probes, last: Probes) -> Probes {
        Probes::from_bits_retain(2 * last.bits() - first.bits())
    }

    /// What a name stands for in `-fsanitize=` and in `no_sanitize(...)`.
    pub fn sanitizer_named(name: &str) -> Option<Probes> {
        let (_, probes) = NAMES.iter().find(|(known, _)| *known == name)?;
        Some(*probes)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instrumentation {
    pub probes: Probes,
    /// The sanitizers after whose reports the program goes on.
    pub recovering: Probes,
    /// The checks that end the program by a trap, and need no library.
    pub trapping: Probes,
    /// Whether the address sanitizer watches variables whose block has ended.
    pub watches_scopes: bool,
    /// Whether threads may run the counted code at the same time.
    pub has_atomic_counts: bool,
}

impl Default for Instrumentation {
    fn default() -> Instrumentation {
        Instrumentation {
            probes: Probes::empty(),
            recovering: Probes::ANY_UNDEFINED,
            trapping: Probes::empty(),
            watches_scopes: true,
            has_atomic_counts: false,
        }
    }
}

impl Instrumentation {
    #[inline]
    pub fn has(&self, probes: Probes) -> bool {
        self.probes.intersects(probes)
    }
}
