//! The constraints and operand notation of inline assembly.

use planum_codegen::{
    AsmDialect, AsmPlace, AsmStack, AsmText, Bank, Emitter, Reg, RegSet, RelocTarget, Width,
};
use planum_ir::{Op, Type};

use crate::encode::Size;
use crate::machine::X86;
use crate::regs::*;
use crate::select::x87;

const SIZES: [Size; 4] = [Size::Byte, Size::Word, Size::Long, Size::Quad];

/// A clobber may give gcc's own number for a register.
const GCC_NUMBERING: [Reg; 6] = [RAX, RDX, RCX, RBX, RSI, RDI];

fn register_name(reg: Reg, size: Size) -> String {
    let number = usize::from(reg.number());
    let stem = || ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"][number];
    match (reg.bank(), size) {
        (Bank::Float, _) => format!("xmm{number}"),
        _ if number >= 8 => format!("r{number}{}", ["b", "w", "d", ""][size as usize]),
        (_, Size::Byte) => format!("{}l", stem().trim_end_matches('x')),
        (_, Size::Word) => stem().into(),
        (_, Size::Long) => format!("e{}", stem()),
        (_, Size::Quad) => format!("r{}", stem()),
    }
}

fn x87_depth(name: &str) -> Option<u8> {
    match name.trim_start_matches('%').strip_prefix("st")? {
        "" => Some(0),
        depth => depth
            .strip_prefix('(')?
            .strip_suffix(')')?
            .parse()
            .ok()
            .filter(|&depth| depth < 8),
    }
}

impl AsmDialect for X86 {
    fn registers_named(name: &str) -> Option<RegSet> {
        let name = name.trim_start_matches('%');
        if matches!(name, "cc" | "flags" | "fpsr" | "dirflag")
            || x87_depth(name).is_some()
            || name.starts_with("mm")
        {
            return Some(RegSet::EMPTY);
        }
        if let Ok(number) = name.parse::<usize>() {
            return GCC_NUMBERING.get(number).map(|&reg| reg.into());
        }
        ALL.iter()
            .find(|&reg| SIZES.iter().any(|&size| register_name(reg, size) == name))
            .map(RegSet::from)
    }

    fn registers_for(letter: char, ty: Type) -> RegSet {
        match letter {
            'a' => RAX.into(),
            'b' => RBX.into(),
            'c' => RCX.into(),
            'd' => RDX.into(),
            'S' => RSI.into(),
            'D' => RDI.into(),
            'A' => RegSet::of(&[RAX, RDX]),
            'Q' => RegSet::of(&[RAX, RBX, RCX, RDX]),
            'R' => RegSet::of(&[RAX, RBX, RCX, RDX, RSI, RDI]),
            'r' | 'q' | 'l' | 'p' | 'g' => ALL & Bank::Int.regs(),
            'x' | 'v' => ALL & Bank::Float.regs(),
            'X' => ALL & Width::of(ty).bank().regs(),
            _ => RegSet::EMPTY,
        }
    }

    fn takes_constant(letter: char, op: &Op, integer: Option<i64>) -> bool {
        let Some(integer) = integer else {
            return matches!(letter, 'i' | 's') && matches!(op, Op::Global { .. });
        };
        match letter {
            'i' | 'n' | 'X' => true,
            'e' | 'g' => i32::try_from(integer).is_ok(),
            'Z' => u32::try_from(integer).is_ok(),
            'I' => (0..32).contains(&integer),
            'J' => (0..64).contains(&integer),
            'K' => i8::try_from(integer).is_ok(),
            'M' => (0..4).contains(&integer),
            'N' => u8::try_from(integer).is_ok(),
            _ => false,
        }
    }

    fn capture_condition(condition: &str, number: usize) -> Option<String> {
        const CONDITIONS: [&str; 14] = [
            "a", "ae", "b", "be", "c", "e", "g", "ge", "l", "le", "o", "p", "s", "z",
        ];
        let is_known = CONDITIONS.contains(&condition.strip_prefix('n').unwrap_or(condition));
        is_known.then(|| format!("\n\tset{condition} %b{number}\n\tmovzbl %b{number}, %k{number}"))
    }

    fn print(
        emitter: &Emitter<'_, X86>,
        place: AsmPlace,
        modifier: Option<char>,
        text: &mut AsmText,
    ) -> Option<()> {
        let size = |ty: Type| {
            modifier
                .and_then(|letter| "bwkq".find(letter))
                .map_or(Size::of(ty), |at| SIZES[at])
        };
        let printed = match (place, modifier) {
            (AsmPlace::Reg(reg, _), Some('h')) if reg.index() < 4 => {
                format!("%{}h", &register_name(reg, Size::Word)[..1])
            }
            (AsmPlace::Reg(_, ty), Some('z')) => ["b", "w", "l", "q"][Size::of(ty) as usize].into(),
            (AsmPlace::Reg(reg, _), Some('a')) => format!("(%{})", register_name(reg, Size::Quad)),
            (AsmPlace::Reg(reg, ty), None | Some('b' | 'w' | 'k' | 'q' | 'x')) => {
                format!("%{}", register_name(reg, size(ty)))
            }
            (AsmPlace::Reg(..), _) => return None,
            (AsmPlace::Stacked(0), None) => "%st".into(),
            (AsmPlace::Stacked(depth), None | Some('y')) => format!("%st({depth})"),
            (AsmPlace::Stacked(_), _) => return None,
            (AsmPlace::Memory(reg), _) => {
                format!(
                    "{}(%{})",
                    if modifier == Some('H') { "8" } else { "" },
                    register_name(reg, Size::Quad)
                )
            }
            (AsmPlace::Constant(value), _) => {
                text.text
                    .push_str(if matches!(modifier, Some('c' | 'P' | 'p' | 'a' | 'n')) {
                        ""
                    } else {
                        "$"
                    });
                if let Op::Global { global, offset } = *emitter.func.op(value) {
                    text.symbols
                        .push((text.text.len(), RelocTarget::Global(global), offset));
                    return Some(());
                }
                let integer = emitter.func.as_int(value)?;
                if modifier == Some('n') {
                    integer.wrapping_neg()
                } else {
                    integer
                }
                .to_string()
            }
        };
        text.text.push_str(&printed);
        Some(())
    }

    fn insert(&mut self, text: AsmText) {
        let drops_alignment = self.settings.opt_level == planum_target::OptLevel::O0;
        if let Some(bytes) = crate::short_asm::encode(&text.text, drops_alignment)
            .filter(|_| text.symbols.is_empty())
        {
            return bytes.iter().for_each(|&byte| self.bytes(&[byte]));
        }
        self.code.assembly.push(AsmText {
            offset: self.body.len() as u32,
            size: 1,
            ..text
        });
        self.bytes(&[0x90]);
    }

    const HAS_DIALECTS: bool = true;

    const STACK: Option<AsmStack<X86>> = Some(AsmStack {
        letters: ['t', 'u', 'f'],
        depth_named: x87_depth,
        push: x87::push,
        pop: |emitter, value| match value {
            Some(value) => x87::pop(emitter, value),
            None => x87::discard(emitter),
        },
    });
}
