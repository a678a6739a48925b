//! The constraints and operand notation of inline assembly.

use planum_codegen::{
    AsmDialect, AsmPlace, AsmText, Bank, Emitter, Reg, RegSet, RelocTarget, Width,
};
use planum_ir::{Op, Type};

use crate::layout::Item;
use crate::machine::Mips;
use crate::regs::*;

const NAMES: [&str; 32] = [
    "zero", "at", "v0", "v1", "a0", "a1", "a2", "a3", "t0", "t1", "t2", "t3", "t4", "t5", "t6",
    "t7", "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "t8", "t9", "k0", "k1", "gp", "sp", "fp",
    "ra",
];

/// What one statement is taken to assemble to, with its macros and delay slot, when measuring
/// branches.
const BYTES_PER_STATEMENT: u32 = 16;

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
            "s8" => FP,
            _ if let Some(at) = NAMES.iter().position(|&known| known == name) => r(at as u8),
            _ if let Some(digits) = name.strip_prefix('f') => f(number(digits)? & !1),
            _ => r(number(name)?),
        };
        Some(reg.into())
    }

    fn registers_for(letter: char, ty: Type) -> RegSet {
        match letter {
            'r' | 'd' | 'y' | 'p' | 'g' => GENERAL & Bank::Int.regs(),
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

    fn print(
        emitter: &Emitter<'_, Mips>,
        place: AsmPlace,
        modifier: Option<char>,
        text: &mut AsmText,
    ) -> Option<()> {
        let printed = match (place, modifier) {
            (AsmPlace::Reg(reg, _), None | Some('z')) => register_name(reg),
            (AsmPlace::Reg(reg, _), Some('a')) | (AsmPlace::Memory(reg), None) => {
                format!("0({})", register_name(reg))
            }
            (AsmPlace::Constant(value), _)
                if let Op::Global { global, offset } = *emitter.func.op(value) =>
            {
                text.symbols
                    .push((text.text.len(), RelocTarget::Global(global), offset));
                return Some(());
            }
            (AsmPlace::Constant(value), _) => match (emitter.func.as_int(value)?, modifier) {
                (0, Some('z')) => register_name(ZERO),
                (integer, None | Some('z' | 'd' | 'c')) => integer.to_string(),
                (integer, Some('x')) => format!("{:#x}", integer as u16),
                (integer, Some('X')) => format!("{:#x}", integer as u32),
                (integer, Some('m')) => (integer - 1).to_string(),
                (integer, Some('n')) => (-integer).to_string(),
                _ => return None,
            },
            _ => return None,
        };
        text.text.push_str(&printed);
        Some(())
    }

    fn insert(&mut self, text: AsmText) {
        let size = BYTES_PER_STATEMENT * text.text.split(['\n', ';']).count() as u32;
        self.items
            .push(Item::Assembly(self.code.assembly.len() as u32));
        self.code.assembly.push(AsmText { size, ..text });
    }

    const HAS_DIALECTS: bool = false;
}
