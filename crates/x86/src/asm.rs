//! The constraints and operand notation of inline assembly.

use planum_codegen::{
    AsmBase, AsmDialect, AsmPiece, AsmPlace, AsmStack, AsmText, Bank, Emitter, Reg, RegSet, Width,
};
use planum_ir::{Function, Op, Type, Value};
use planum_target::Extensions;
use planum_x86_isa::{Kind, Length, Register, Size};

use crate::code::{X86, based, operand_size, register_name};
use crate::regs::*;
use crate::select::{is_near_and_direct, x87};

/// A clobber may give gcc's own number for a register.
const GCC_NUMBERING: [Reg; 6] = [RAX, RDX, RCX, RBX, RSI, RDI];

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
        if matches!(name, "cc" | "flags" | "fpsr" | "dirflag") {
            return Some(RegSet::EMPTY);
        }
        if let Ok(number) = name.parse::<usize>() {
            return GCC_NUMBERING.get(number).map(|&reg| reg.into());
        }
        let Register { kind, number } = Register::named(name)?;
        Some(match kind {
            Kind::General(_) => Reg::int(number).into(),
            Kind::HighByte => Reg::int(number - 4).into(),
            Kind::Vector(_) if number < 16 => xmm(number).into(),
            Kind::Vector(_) | Kind::Mask | Kind::Mmx | Kind::X87 => RegSet::EMPTY,
            Kind::Segment | Kind::Control | Kind::Debug => return None,
        })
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
            'U' => (ALL - CALLEE_SAVED) & Bank::Int.regs(),
            'x' | 'v' => ALL & Bank::Float.regs(),
            'X' => ALL & Width::of(ty).bank().regs(),
            _ => RegSet::EMPTY,
        }
    }

    fn takes_constant(letter: char, op: &Op, integer: Option<i64>) -> bool {
        let Some(integer) = integer else {
            return matches!(letter, 'i' | 's' | 'p') && matches!(op, Op::Global { .. });
        };
        match letter {
            'i' | 'n' | 'X' => true,
            'e' | 'g' => i32::try_from(integer).is_ok(),
            'Z' => u32::try_from(integer).is_ok(),
            'I' => (0..32).contains(&integer),
            'J' => (0..64).contains(&integer),
            'K' => i8::try_from(integer).is_ok(),
            'L' => matches!(integer, 0xff | 0xffff | 0xffff_ffff),
            'O' => (0..128).contains(&integer),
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

    fn partner(first: Reg) -> Option<Reg> {
        let at = GCC_NUMBERING.iter().position(|&reg| reg == first);
        match at {
            Some(at) => GCC_NUMBERING.get(at + 1).copied(),
            None => (8..15)
                .contains(&first.index())
                .then(|| Reg::int(first.number() + 1)),
        }
    }

    fn reaches(emitter: &Emitter<'_, X86>, base: AsmBase, offset: i32) -> bool {
        match base {
            AsmBase::Global(global) => is_near_and_direct(emitter, global, offset),
            AsmBase::Reg(_) | AsmBase::Frame(_) => true,
        }
    }

    fn print(
        emitter: &Emitter<'_, X86>,
        place: AsmPlace,
        modifier: Option<char>,
        text: &mut AsmText,
    ) -> Option<()> {
        if let Some(suffix) = modifier.and_then(fixed_suffix) {
            text.push(suffix);
            return Some(());
        }
        match place {
            AsmPlace::Reg(reg, ty) if reg.bank() == Bank::Float => {
                let has_avx = emitter.machine.has(Extensions::AVX);
                text.push(&print_vector_register(reg, ty, modifier, has_avx)?);
            }
            AsmPlace::Reg(reg, ty) => text.push(&print_register(reg, ty, modifier)?),
            AsmPlace::Pair(first, _) if first.bank() == Bank::Float => return None,
            AsmPlace::Pair(first, _) => text.push(&print_register(first, Type::I64, modifier)?),
            AsmPlace::Stacked(0) if modifier.is_none() => text.push("%st"),
            AsmPlace::Stacked(depth) if matches!(modifier, None | Some('y')) => {
                text.push(&format!("%st({depth})"));
            }
            AsmPlace::Stacked(_) => return None,
            AsmPlace::Memory(base, offset) => print_memory(base, offset, modifier, text)?,
            AsmPlace::Constant(value) => print_constant(emitter.func, value, modifier, text)?,
        }
        Some(())
    }

    /// Values live in neither mask nor MMX registers, so all of those are free between instructions.
    fn special_registers(constraint: &str) -> &'static [&'static str] {
        match constraint.trim_matches('m') {
            "k" | "Yk" => &["k1", "k2", "k3", "k4", "k5", "k6", "k7"],
            "y" => &["mm0", "mm1", "mm2", "mm3", "mm4", "mm5", "mm6", "mm7"],
            _ => &[],
        }
    }

    fn register_of_word(constraint: &str) -> Option<Reg> {
        (constraint == "Yz").then(|| xmm(0))
    }

    fn move_text(constraint: &str, operand: usize, ty: Type, is_output: bool) -> Option<String> {
        let is_mask = Self::special_registers(constraint)
            .first()?
            .starts_with('k');
        let (name, modifier) = match (is_mask, ty) {
            (true, Type::I64) => ("kmovq", 'q'),
            (true, Type::I32) => ("kmovd", 'k'),
            (true, _) => ("kmovw", 'k'),
            (false, Type::I64) => ("movq", 'q'),
            (false, _) => ("movd", 'k'),
        };
        Some(match is_output {
            true => format!("{name} %{operand}, %{modifier}{operand}"),
            false => format!("{name} %{modifier}{operand}, %{operand}"),
        })
    }

    fn jump_text(label: &str) -> String {
        format!("jmp {label}")
    }

    fn set_text(operand: usize, number: usize) -> String {
        format!("movl ${number}, %k{operand}")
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

/// The modifiers that print a size, whatever their operand.
fn fixed_suffix(modifier: char) -> Option<&'static str> {
    Some(match modifier {
        'B' => "b",
        'W' => "w",
        'L' | 'Q' => "l",
        'S' => "s",
        'T' => "t",
        _ => return None,
    })
}

fn print_register(reg: Reg, ty: Type, modifier: Option<char>) -> Option<String> {
    let size = match modifier {
        None | Some('x' | 'V' | 'P') => operand_size(ty),
        Some('b') => Size::Byte,
        Some('w') => Size::Word,
        Some('k') => Size::Long,
        Some('q') => Size::Quad,
        Some('h') if reg.index() < 4 => {
            return Some(format!("%{}h", &register_name(reg, Size::Word)[..1]));
        }
        Some('z') => return Some(["b", "w", "l", "q"][operand_size(ty) as usize].into()),
        Some('a' | 'E') => return Some(format!("(%{})", register_name(reg, Size::Quad))),
        Some('A') => return Some(format!("*%{}", register_name(reg, Size::Quad))),
        Some(_) => return None,
    };
    let sign = if modifier == Some('V') { "" } else { "%" };
    Some(format!("{sign}{}", register_name(reg, size)))
}

fn print_vector_register(
    reg: Reg,
    ty: Type,
    modifier: Option<char>,
    has_avx: bool,
) -> Option<String> {
    let own_length = match ty {
        Type::Vector(vector) => Length::holding(vector.bytes()),
        _ => Length::X,
    };
    let named = |length| Register::new(Kind::Vector(length), reg.number());
    Some(match modifier {
        Some('d') if has_avx => format!("%{0}, %{0}", named(own_length)),
        None | Some('P' | 'd' | 'b' | 'w' | 'k' | 'q') => format!("%{}", named(own_length)),
        Some('x') => format!("%{}", named(Length::X)),
        Some('t') => format!("%{}", named(Length::Y)),
        Some('g') => format!("%{}", named(Length::Z)),
        Some('V') => named(own_length).to_string(),
        Some(_) => return None,
    })
}

fn print_memory(
    base: AsmBase,
    mut offset: i32,
    modifier: Option<char>,
    text: &mut AsmText,
) -> Option<()> {
    match modifier {
        // The IR does not know the size of an operand in memory.
        Some('z') => return None,
        Some('H') => offset += 8,
        Some('A') => text.push("*"),
        _ => {}
    }
    match base {
        AsmBase::Reg(reg) => text.push(&based(reg, offset)),
        AsmBase::Frame(addr) => text.pieces.push(AsmPiece::Frame(addr.plus(offset))),
        AsmBase::Global(global) => {
            text.push_global(global, offset);
            if modifier != Some('P') {
                text.push("(%rip)");
            }
        }
    }
    Some(())
}

fn print_constant(
    func: &Function,
    value: Value,
    modifier: Option<char>,
    text: &mut AsmText,
) -> Option<()> {
    if !matches!(modifier, Some('c' | 'P' | 'p' | 'a' | 'n')) {
        text.push("$");
    }
    if let Op::Global { global, offset } = *func.op(value) {
        text.push_global(global, offset);
        if modifier == Some('a') {
            text.push("(%rip)");
        }
        return Some(());
    }
    let mut integer = func.as_int(value)?;
    if modifier == Some('n') {
        integer = integer.wrapping_neg();
    }
    text.push(&integer.to_string());
    Some(())
}
