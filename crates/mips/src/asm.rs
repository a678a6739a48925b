//! The constraints and operand notation of inline assembly.

use planum_codegen::{
    Area, AsmBase, AsmDialect, AsmPlace, AsmText, Bank, Emitter, Reg, RegSet, Width,
};
use planum_ir::{InlineAsm, Op, Type};
use planum_target::Endian;

use crate::code::Mips;
use crate::regs::*;

/// The offsets from which one instruction reaches both words of an object.
const NEAR: std::ops::Range<i32> = -0x8000..0x7ff8;

fn register_name(reg: Reg) -> String {
    format!(
        "${}{}",
        if reg.bank() == Bank::Float { "f" } else { "" },
        reg.number()
    )
}

impl AsmDialect for Mips {
    fn registers_named(name: &str) -> Option<RegSet> {
        let name = name.trim_start_matches('$');
        let number = |digits: &str| digits.parse::<u8>().ok().filter(|&number| number < 32);
        let reg = match name {
            _ if matches!(name, "hi" | "lo" | "cc") || name.starts_with("fcc") => {
                return Some(RegSet::EMPTY);
            }
            _ if let Some(number) = general_named(name) => r(number),
            _ => f(number(name.strip_prefix('f')?)? & !1),
        };
        Some(reg.into())
    }

    fn registers_for(letter: char, ty: Type) -> RegSet {
        match letter {
            // An operand in `hi` or `lo` is moved there from a general register.
            'r' | 'd' | 'y' | 'p' | 'g' | 'l' | 'h' | 'x' => GENERAL & Bank::Int.regs(),
            'f' => GENERAL & Bank::Float.regs(),
            'X' => GENERAL & Width::of(ty).bank().regs(),
            'c' => T9.into(),
            'v' => V1.into(),
            _ => RegSet::EMPTY,
        }
    }

    fn takes_constant(letter: char, op: &Op, integer: Option<i64>) -> bool {
        let Some(integer) = integer else {
            return matches!(letter, 'i' | 's') && matches!(op, Op::Global { .. });
        };
        match letter {
            'i' | 'n' | 'g' | 'X' => true,
            'I' => i16::try_from(integer).is_ok(),
            'J' => integer == 0,
            'K' => u16::try_from(integer).is_ok(),
            'L' => integer & 0xffff == 0,
            'N' => (-0xffff..0).contains(&integer),
            'O' => (-0x4000..0x4000).contains(&integer),
            'P' => (1..0x1_0000).contains(&integer),
            _ => false,
        }
    }

    fn partner(first: Reg) -> Option<Reg> {
        let starts_pair = first.bank() == Bank::Int && first.number().is_multiple_of(2);
        starts_pair.then(|| r(first.number() + 1))
    }

    /// Only the low area has offsets that are known already, and `ll` and `sc` need short ones.
    fn reaches(_: &Emitter<'_, Mips>, base: AsmBase, offset: i32) -> bool {
        matches!(base, AsmBase::Frame(addr)
            if addr.area == Area::Low && NEAR.contains(&addr.plus(offset).offset))
    }

    fn punctuation(sign: char) -> Option<&'static str> {
        match sign {
            '(' => Some(".set noreorder\n\t"),
            ')' => Some("\n\t.set reorder"),
            '[' => Some(".set noat\n\t"),
            ']' => Some("\n\t.set at"),
            '<' => Some(".set nomacro\n\t"),
            '>' => Some("\n\t.set macro"),
            '@' => Some("$1"),
            '.' => Some("$0"),
            '^' => Some("$25"),
            '+' => Some("$28"),
            '$' => Some("$sp"),
            _ => None,
        }
    }

    fn print(
        emitter: &Emitter<'_, Mips>,
        place: AsmPlace,
        modifier: Option<char>,
        text: &mut AsmText,
    ) -> Option<()> {
        let word = word_named(modifier, emitter.func.target.endian());
        let printed = match place {
            AsmPlace::Reg(reg, _) if modifier == Some('a') => format!("0({})", register_name(reg)),
            AsmPlace::Reg(reg, _) => (word? == 0).then(|| register_name(reg))?,
            AsmPlace::Pair(first, second) => register_name([first, second][word?]),
            AsmPlace::Memory(base, offset) => {
                let word = if modifier == Some('a') { Some(0) } else { word };
                let (reg, start) = match base {
                    AsmBase::Reg(reg) => (reg, 0),
                    AsmBase::Frame(addr) => (emitter.machine.frame_base, addr.offset),
                    AsmBase::Global(_) => unreachable!("its address is in a register"),
                };
                format!(
                    "{}({})",
                    start + offset + 4 * word? as i32,
                    register_name(reg)
                )
            }
            AsmPlace::Constant(value) => match *emitter.func.op(value) {
                Op::Global { global, offset } => {
                    text.push_global(global, offset);
                    return Some(());
                }
                _ => print_integer(emitter.func.as_int(value)?, modifier)?,
            },
            AsmPlace::Stacked(_) => return None,
        };
        text.push(&printed);
        Some(())
    }

    /// Macros such as `la` find symbols through `$gp`.
    fn prepare_for(&mut self, asm: &InlineAsm) {
        let reads_gp = asm.operands.iter().any(|operand| {
            Mips::allowed_registers(&operand.constraint, Type::Ptr) == Some(GP.into())
        });
        if self.pic && (reads_gp || may_use_gp(&asm.template)) {
            self.need_gp();
        }
        let constraints = asm
            .operands
            .iter()
            .map(|own| own.constraint.trim_matches(['{', '}']));
        let mut names = asm.clobbers.iter().map(String::as_str).chain(constraints);
        self.is_link_named |= names.any(|name| Mips::registers_named(name) == Some(RA.into()));
        // What it calls may change `$gp`, as with any other call.
        let names_gp = |name: &String| Mips::registers_named(name) == Some(GP.into());
        if asm.template.contains("jal") || asm.clobbers.iter().any(names_gp) {
            self.gp.is_spoiled_by_assembly = true;
        }
    }

    fn jump_text(label: &str) -> String {
        format!("b {label}")
    }

    fn set_text(operand: usize, number: usize) -> String {
        format!("li %{operand}, {number}")
    }

    fn move_text(constraint: &str, operand: usize, ty: Type, is_output: bool) -> Option<String> {
        let verb = if is_output { "mf" } else { "mt" };
        match constraint {
            "x" if ty == Type::I64 => Some(format!("{verb}lo %L{operand}\n\t{verb}hi %M{operand}")),
            "x" | "l" | "{lo}" => Some(format!("{verb}lo %{operand}")),
            "h" | "{hi}" => Some(format!("{verb}hi %{operand}")),
            _ => None,
        }
    }

    const HAS_DIALECTS: bool = false;
}

/// Which word of an operand a modifier means, counted in the order of memory.
fn word_named(modifier: Option<char>, endian: Endian) -> Option<usize> {
    match modifier {
        None | Some('z') => Some(0),
        Some('D') => Some(1),
        Some('L') => Some(usize::from(endian == Endian::Big)),
        Some('M') => Some(usize::from(endian == Endian::Little)),
        Some(_) => None,
    }
}

fn print_integer(integer: i64, modifier: Option<char>) -> Option<String> {
    Some(match modifier {
        Some('z') if integer == 0 => register_name(ZERO),
        None | Some('z' | 'd' | 'c') => integer.to_string(),
        Some('x') => format!("{:#x}", integer as u16),
        Some('X') => format!("{:#x}", integer as u32),
        Some('m') => integer.wrapping_sub(1).to_string(),
        Some('n') => integer.wrapping_neg().to_string(),
        _ => return None,
    })
}

/// Whether a template names `$gp`, or an instruction in it has an operand that may be a symbol.
fn may_use_gp(template: &str) -> bool {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_.$%".contains(c);
    let may_need_it = |word: &str| {
        matches!(word, "$gp" | "$28")
            || word.starts_with(|c: char| !c.is_ascii_digit() && !"$%".contains(c))
    };
    let statement_may = |statement: &str| {
        let unlabelled = statement.rsplit(':').next().unwrap_or(statement);
        let mut words = unlabelled
            .split(|c| !is_in_word(c))
            .filter(|word| !word.is_empty());
        match words.next() {
            None | Some(".set") => false,
            Some("la" | "jal") => true,
            Some(_) => words.any(may_need_it),
        }
    };
    template.contains("%+") || template.split(['\n', ';']).any(statement_may)
}
