//! The options that hold for one function: the command line's, then those of `#pragma GCC
//! optimize`, and last those of its `optimize` attributes.

use planum_ir::Align;
use planum_target::{
    ExtensionFault, FunctionOptions, OptLevel, Probes, Rules, StackProtector, is_tuning_flag,
};

use crate::options::{AutoInit, Options};

/// What happens when signed arithmetic overflows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignedOverflow {
    Undefined,
    Wraps,
    Aborts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeOptions {
    /// What the function takes along into the IR.
    pub recorded: FunctionOptions,
    /// The command line's level.
    unit_level: OptLevel,
    /// `None` leaves it to the level.
    strict_aliasing: Option<bool>,
    pub overflow: SignedOverflow,
    pub sets_math_errno: bool,
    pub auto_init: AutoInit,
    /// Whether blocks that never overlap may share stack.
    pub reuses_stack: bool,
    pub may_be_inlined: bool,
    pub align: Align,
    /// Those of the command line, without those that attributes exempt the function from.
    pub probes: Probes,
}

/// Why a word of `optimize(...)` is not obeyed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OptionFault {
    /// gcc does not take it there either, and ignores it with a warning.
    Unknown,
    /// It would change the code in a way that planum cannot.
    Unsupported,
}

/// The switches that have a meaning, and of which planum has only the form without `no-`.
const ALWAYS_ON: &[&str] = &["inline-atomics", "plt"];

/// Those of which it has only the form with `no-`.
const ALWAYS_OFF: &[&str] = &[
    "harden-compares",
    "harden-conditional-branches",
    "non-call-exceptions",
    "pack-struct",
    "short-enums",
    "short-wchar",
    "single-precision-constant",
    "stack-protector-explicit",
    "unconstrained-commons",
];

/// These hold for a whole unit or not at all.
const ONLY_FOR_UNITS: &[&str] = &[
    "asynchronous-unwind-tables",
    "exceptions",
    "live-patching",
    "patchable-function-entry",
    "reg-struct-return",
    "semantic-interposition",
    "stack-check",
    "toplevel-reorder",
    "unwind-tables",
];

impl CodeOptions {
    /// What the command line asks for.
    pub fn new(options: &Options, shared: &planum_cpp::Options) -> CodeOptions {
        let settings = &shared.settings;
        let mut probes = settings.instrumentation.probes;
        // C89 gives a meaning to every shift by a count that is in range.
        if shared.language.dialect.standard < planum_cpp::Standard::C99 {
            probes -= Probes::SHIFT_BASE;
        }
        let is_protected = settings.stack_protector != StackProtector::Off;
        let overflow = if options.trapv {
            SignedOverflow::Aborts
        } else if options.wrapv {
            SignedOverflow::Wraps
        } else {
            SignedOverflow::Undefined
        };
        CodeOptions {
            recorded: FunctionOptions {
                stack_protector: is_protected.then_some(settings.stack_protector),
                rules: settings.rules,
                fixed_registers: settings.fixed_registers,
                extensions: (!settings.extensions.is_empty()).then_some(settings.extensions),
                ..FunctionOptions::default()
            },
            unit_level: settings.opt_level,
            strict_aliasing: options.strict_aliasing,
            overflow,
            sets_math_errno: !shared.language.no_math_errno,
            auto_init: options.auto_init,
            reuses_stack: !options.no_stack_reuse,
            may_be_inlined: true,
            align: Align::BYTE,
            probes,
        }
    }

    /// Nothing in a unit that is compiled at `-O0` is optimized, whatever it asks for.
    #[inline]
    fn level(&self) -> OptLevel {
        match self.recorded.level {
            Some(level) if self.unit_level != OptLevel::O0 => level,
            _ => self.unit_level,
        }
    }

    #[inline]
    pub fn is_optimizing(&self) -> bool {
        self.level() != OptLevel::O0
    }

    pub fn has_strict_aliasing(&self) -> bool {
        self.strict_aliasing
            .unwrap_or(!matches!(self.level(), OptLevel::O0 | OptLevel::O1))
    }

    #[inline]
    pub fn has_rule(&self, rule: Rules) -> bool {
        self.recorded.rules.contains(rule)
    }

    pub fn stack_protector(&self) -> StackProtector {
        self.recorded.stack_protector.unwrap_or_default()
    }

    /// Obeys one word of `optimize(...)`, such as `2`, `Os`, `-O0`, `wrapv` or `-fno-inline`.
    pub fn obey(&mut self, word: &str) -> Result<(), OptionFault> {
        let word = word.trim();
        if let Some(level) = word.strip_prefix("-O").or(word.strip_prefix('O')) {
            return self.obey_level(level);
        }
        if word == "s" || word.starts_with(|c: char| c.is_ascii_digit()) {
            return self.obey_level(word);
        }
        let flag = word.strip_prefix("-f").unwrap_or(word);
        match (flag.split_once('='), flag.strip_prefix("no-")) {
            (Some((name, value)), _) => self.obey_value(flag, name, value),
            (None, Some(name)) => self.obey_switch(name, false),
            (None, None) => self.obey_switch(flag, true),
        }
    }

    /// Obeys the words of a `target`. A fault comes with its word.
    pub fn obey_target<'w>(
        &mut self,
        target: planum_target::Target,
        words: &'w str,
    ) -> Result<(), (&'w str, ExtensionFault)> {
        let sets = self.recorded.extensions.unwrap_or_default();
        self.recorded.extensions = Some(target.choose_sets(sets, words)?);
        if words
            .split(',')
            .map(str::trim)
            .any(planum_target::Extensions::forbids_vector_registers)
        {
            self.recorded.rules |= Rules::NO_IMPLICIT_FLOAT | Rules::GENERAL_REGISTERS_ONLY;
        }
        Ok(())
    }

    fn obey_level(&mut self, name: &str) -> Result<(), OptionFault> {
        let level = match (name, name.parse::<u32>()) {
            (_, Ok(0)) => OptLevel::O0,
            ("" | "g", _) | (_, Ok(1)) => OptLevel::O1,
            ("fast", _) | (_, Ok(_)) => OptLevel::O2,
            ("s" | "z", _) => OptLevel::Os,
            _ => return Err(OptionFault::Unknown),
        };
        self.recorded.level = Some(level);
        self.recorded.rules.set(Rules::KEEP_VARIABLES, name == "g");
        if level == OptLevel::O1 {
            self.recorded.rules |= Rules::NO_TAIL_CALLS;
        }
        if name == "fast" {
            self.obey_switch("fast-math", true)?;
        }
        Ok(())
    }

    fn obey_switch(&mut self, name: &str, is_on: bool) -> Result<(), OptionFault> {
        let is_rule = self.recorded.rules.obey_flag(name, is_on);
        match name {
            "wrapv" => self.set_overflow(SignedOverflow::Wraps, is_on),
            "strict-overflow" => self.set_overflow(SignedOverflow::Wraps, !is_on),
            "trapv" => self.set_overflow(SignedOverflow::Aborts, is_on),
            "strict-aliasing" => self.strict_aliasing = Some(is_on),
            "math-errno" => self.sets_math_errno = is_on,
            "fast-math" => self.sets_math_errno = !is_on,
            "inline" => self.may_be_inlined = is_on,
            _ if let Some(kind) = StackProtector::from_flag(name, is_on) => {
                self.recorded.stack_protector = Some(kind);
            }
            _ if is_rule || is_tuning_flag(name) => {}
            _ if ALWAYS_ON.contains(&name) && is_on => {}
            _ if ALWAYS_OFF.contains(&name) && !is_on => {}
            _ => return Err(fault_of(name)),
        }
        Ok(())
    }

    fn set_overflow(&mut self, overflow: SignedOverflow, is_wanted: bool) {
        if is_wanted {
            self.overflow = overflow;
        } else if self.overflow == overflow {
            self.overflow = SignedOverflow::Undefined;
        }
    }

    fn obey_value(&mut self, flag: &str, name: &str, value: &str) -> Result<(), OptionFault> {
        match (name, value) {
            ("trivial-auto-var-init", "uninitialized") => self.auto_init = AutoInit::Uninitialized,
            ("trivial-auto-var-init", "zero") => self.auto_init = AutoInit::Zero,
            ("trivial-auto-var-init", "pattern") => self.auto_init = AutoInit::Pattern,
            ("stack-reuse", "all" | "named_vars" | "none") => self.reuses_stack = value != "none",
            ("align-functions", _) => {
                // Further numbers, after colons, limit the padding.
                let first = value.split(':').next().unwrap_or_default();
                let bytes: u16 = first.parse().or(Err(OptionFault::Unknown))?;
                self.align = Align::of(u64::from(bytes).next_power_of_two());
            }
            _ if is_tuning_flag(flag) => {}
            _ => return Err(fault_of(name)),
        }
        Ok(())
    }
}

fn fault_of(name: &str) -> OptionFault {
    let lists = [ALWAYS_ON, ALWAYS_OFF, ONLY_FOR_UNITS];
    if lists.iter().any(|list| list.contains(&name)) {
        OptionFault::Unsupported
    } else {
        OptionFault::Unknown
    }
}
