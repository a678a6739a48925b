//! The constraints and operand notation of inline assembly.

use planum_codegen::{AsmBase, AsmDialect, AsmPlace, AsmText, Bank, Emitter, Reg, RegSet, Width};
use planum_ir::{InlineAsm, Op, Type};

use crate::code::{Arm64, one_move};
use crate::isa::operand::{general_name, general_named};
use crate::isa::{Size, forms, immediates};
use crate::regs::*;

fn register_name(reg: Reg, modifier: Option<char>) -> Option<String> {
    let number = reg.number();
    Some(match (reg.bank(), modifier) {
        (Bank::Int, None | Some('x' | 'w')) => {
            general_name(number.into(), modifier != Some('w'), true)
        }
        (Bank::Int, Some('H')) if number < 30 => format!("x{}", number + 1),
        (Bank::Int, Some('a')) => format!("[{}]", register_name(reg, None)?),
        (Bank::Float, None) => format!("v{number}"),
        (Bank::Float, Some(letter @ ('b' | 'h' | 's' | 'd' | 'q'))) => format!("{letter}{number}"),
        _ => return None,
    })
}

fn print_integer(integer: i64, modifier: Option<char>) -> Option<String> {
    Some(match modifier {
        Some(letter @ ('w' | 'x')) if integer == 0 => format!("{letter}zr"),
        None | Some('c' | 'w' | 'x') => integer.to_string(),
        Some('n') => integer.wrapping_neg().to_string(),
        _ => return None,
    })
}

impl AsmDialect for Arm64 {
    const HAS_DIALECTS: bool = false;

    fn registers_named(name: &str) -> Option<RegSet> {
        let name = name.trim_start_matches(['%', '#']);
        if name == "cc" {
            return Some(RegSet::EMPTY);
        }
        if let Some((number, ..)) = general_named(name)
            && !name.ends_with("zr")
        {
            return Some(x(number as u8).into());
        }
        let digits = name.trim_start_matches(['r', 'v', 'b', 'h', 's', 'd', 'q']);
        let number = digits.parse().ok().filter(|&number| number < 32)?;
        let is_general = name.starts_with('r') || digits == name;
        Some(if is_general { x(number) } else { v(number) }.into())
    }

    fn registers_for(letter: char, ty: Type) -> RegSet {
        match letter {
            'r' | 'p' | 'g' => GENERAL & Bank::Int.regs(),
            'k' => SP.into(),
            'w' => Bank::Float.regs(),
            'x' => RegSet::from_masks(0, 0xffff),
            'y' => RegSet::from_masks(0, 0xff),
            'X' => GENERAL & Width::of(ty).bank().regs(),
            _ => RegSet::EMPTY,
        }
    }

    fn partner(first: Reg) -> Option<Reg> {
        let starts_pair = first.bank() == Bank::Int && first.number().is_multiple_of(2);
        starts_pair.then(|| x(first.number() + 1))
    }

    fn takes_constant(letter: char, op: &Op, integer: Option<i64>) -> bool {
        let Some(integer) = integer else {
            return matches!(letter, 'i' | 's' | 'S') && matches!(op, Op::Global { .. });
        };
        let is_single = matches!(integer >> 32, 0 | -1);
        match letter {
            'i' | 'n' | 'g' | 'X' => true,
            'I' => immediates::addend(integer).is_some(),
            'J' => immediates::addend(integer.wrapping_neg()).is_some(),
            'K' => is_single && immediates::mask(integer as u64, Size::Single).is_some(),
            'L' => immediates::mask(integer as u64, Size::Double).is_some(),
            'M' => is_single && one_move((integer as u32).into(), Size::Single).is_some(),
            'N' => one_move(integer as u64, Size::Double).is_some(),
            'Z' => integer == 0,
            _ => false,
        }
    }

    /// An exclusive access has no offset, and nothing tells which operands those will be.
    fn reaches(_: &Emitter<'_, Arm64>, _: AsmBase, _: i32) -> bool {
        false
    }

    fn capture_condition(condition: &str, number: usize) -> Option<String> {
        let exists = !forms::named(&format!("b{condition}")).is_empty() && condition.len() == 2;
        exists.then(|| format!("\n\tcset %w{number}, {condition}"))
    }

    fn print(
        emitter: &Emitter<'_, Arm64>,
        place: AsmPlace,
        modifier: Option<char>,
        text: &mut AsmText,
    ) -> Option<()> {
        let printed = match place {
            AsmPlace::Reg(reg, _) | AsmPlace::Pair(reg, _) => register_name(reg, modifier)?,
            AsmPlace::Memory(base, offset) => {
                let (reg, offset) = match base {
                    AsmBase::Reg(reg) => (reg, offset),
                    AsmBase::Frame(addr) => (emitter.machine.frame_base, addr.offset + offset),
                    AsmBase::Global(_) => unreachable!("its address is in a register"),
                };
                match offset {
                    0 => register_name(reg, Some('a'))?,
                    _ => format!("[{}, {offset}]", register_name(reg, None)?),
                }
            }
            AsmPlace::Constant(value) => match *emitter.func.op(value) {
                Op::Global { global, offset } => {
                    text.push(if modifier == Some('L') { ":lo12:" } else { "" });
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

    /// A statement that changes the frame pointer or the return address needs them saved.
    fn prepare_for(&mut self, asm: &InlineAsm) {
        let constraints = asm
            .operands
            .iter()
            .map(|own| own.constraint.trim_matches(['{', '}']));
        let names = asm.clobbers.iter().map(String::as_str).chain(constraints);
        let mut named = names.filter_map(Arm64::registers_named);
        self.needs_record |= named.any(|regs| regs.contains(FP) || regs.contains(LR));
    }

    fn jump_text(label: &str) -> String {
        format!("b {label}")
    }

    fn set_text(operand: usize, number: usize) -> String {
        format!("mov %w{operand}, {number}")
    }
}
