//! The operands that are registers, lanes of them, or lists of them.

use super::{Length, Shape, Size, Word};

const LANE_LETTERS: [char; 5] = ['b', 'h', 's', 'd', 'q'];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Number 31 is the stack pointer if `is_stack`, and else zero.
    General {
        is_wide: bool,
        is_stack: bool,
    },
    /// A general register of 64 bits that is not number 31.
    Step,
    /// A general register whose width is the word's top bit. Only if `sets_width` does its name
    /// decide that bit.
    Either {
        sets_width: bool,
    },
    Simd(Size, Length),
    Lane(Size, LaneField),
    /// So many registers in a row, with such lanes.
    List(u32, Size, Length),
    /// One lane of each.
    LaneList(u32, Size),
}

/// Where the number of a lane lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneField {
    /// Above the bit that gives the size.
    First,
    Second,
    /// In the bits that the manual calls H, L and M.
    Factor,
    /// Nowhere: it is 1.
    Top,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    pub class: Class,
    /// The lowest bit of each field that holds its number.
    fields: u32,
    /// The instruction reads it before it writes it.
    pub is_updated: bool,
}

fn arrangement(size: Size, length: Length) -> String {
    let bytes = if length == Length::Full { 16 } else { 8 };
    format!("{}{}", bytes / size.bytes(), LANE_LETTERS[size as usize])
}

fn register_number(digits: &str) -> Option<u32> {
    let is_plain = digits == "0" || digits.starts_with(|first| matches!(first, '1'..='9'));
    digits
        .parse()
        .ok()
        .filter(|&number| is_plain && number < 32)
}

/// The number, whether it is wide, and whether it is the stack pointer.
pub fn general_named(name: &str) -> Option<(u32, bool, bool)> {
    Some(match name {
        "sp" | "wsp" => (31, name == "sp", true),
        "xzr" | "wzr" => (31, name == "xzr", false),
        "ip0" => (16, true, false),
        "ip1" => (17, true, false),
        "fp" => (29, true, false),
        "lr" => (30, true, false),
        _ => {
            let number = register_number(name.strip_prefix(['x', 'w'])?)?;
            (number < 31).then_some((number, name.starts_with('x'), false))?
        }
    })
}

pub fn general_name(number: u32, is_wide: bool, is_stack: bool) -> String {
    let letter = if is_wide { 'x' } else { 'w' };
    match (number, is_stack) {
        (31, true) if is_wide => "sp".into(),
        (31, true) => "wsp".into(),
        (31, false) => format!("{letter}zr"),
        _ => format!("{letter}{number}"),
    }
}

/// The number in `v3.4s`, if that has this ending.
fn vector_named(name: &str, ending: &str) -> Option<u32> {
    let (digits, own) = name.trim().strip_prefix('v')?.split_once('.')?;
    if own != ending {
        return None;
    }
    register_number(digits)
}

/// The first number of a list such as `{v0.4s, v1.4s}` or `{v0.4s-v1.4s}`.
fn list_named(text: &str, count: u32, ending: &str) -> Option<u32> {
    let inside = text.trim().strip_prefix('{')?.strip_suffix('}')?;
    if let Some((first, last)) = inside.split_once('-') {
        let first = vector_named(first, ending)?;
        return (vector_named(last, ending)? == first + count - 1).then_some(first);
    }
    let numbers: Option<Vec<u32>> = inside
        .split(',')
        .map(|name| vector_named(name, ending))
        .collect();
    let numbers = numbers?;
    let first = numbers[0];
    numbers
        .into_iter()
        .eq((first..first + count).map(|number| number % 32))
        .then_some(first)
}

fn list_name(first: u32, count: u32, ending: &str) -> String {
    let names: Vec<String> = (first..first + count)
        .map(|number| format!("v{}.{ending}", number % 32))
        .collect();
    format!("{{{}}}", names.join(", "))
}

impl Register {
    /// From a code such as `v.d!`.
    pub fn from_code(code: &str, shape: Shape) -> Option<Register> {
        let (class, fields) = code.split_once('.')?;
        let Shape { size, length, .. } = shape;
        let general = |is_wide, is_stack| Class::General { is_wide, is_stack };
        let is_narrowing = class == "n";
        let class = match class {
            "r" | "p" => general(size == Size::Double, class == "p"),
            "w" | "x" => general(class == "x", false),
            "y" => Class::Step,
            "a" => general(true, true),
            "z" | "t" => Class::Either {
                sets_width: class == "z",
            },
            "f" => Class::Simd(size, Length::Scalar),
            "g" => Class::Simd(size.doubled(), Length::Scalar),
            "h" => Class::Simd(Size::Half, Length::Scalar),
            "s" => Class::Simd(Size::Single, Length::Scalar),
            "d" => Class::Simd(Size::Double, Length::Scalar),
            "q" => Class::Simd(Size::Quad, Length::Scalar),
            "v" | "n" => Class::Simd(size, length),
            "l" if length == Length::Scalar => Class::Simd(size.doubled(), length),
            "l" => Class::Simd(size.doubled(), Length::Full),
            "j" => Class::Simd(size.doubled(), length),
            "i" => Class::Lane(size, LaneField::First),
            "k" => Class::Lane(size, LaneField::Second),
            "e" => Class::Lane(size, LaneField::Factor),
            "top" => Class::Lane(size, LaneField::Top),
            _ => {
                let (kind, count) = class.split_at(class.len() - 1);
                match (kind, count.parse().ok()?) {
                    ("table", count) => Class::List(count, Size::Byte, Length::Full),
                    ("list" | "copies", count) => Class::List(count, size, length),
                    ("lanes", count) => Class::LaneList(count, size),
                    _ => return None,
                }
            }
        };
        let lowest_bit = |letter| match letter {
            'd' => 1,
            'n' => 1 << 5,
            'a' => 1 << 10,
            'm' => 1 << 16,
            _ => 0,
        };
        Some(Register {
            class,
            fields: fields.chars().map(lowest_bit).sum(),
            is_updated: fields.ends_with('!') || (is_narrowing && length == Length::Full),
        })
    }

    pub fn is_general(self) -> bool {
        matches!(self.class, Class::General { .. } | Class::Either { .. })
    }

    /// The highest number that it can have.
    pub fn last_number(self) -> u32 {
        match self.class {
            Class::Lane(Size::Half, LaneField::Factor) => 15,
            _ => 31,
        }
    }

    pub fn number_bits(self, number: u32) -> u32 {
        number * self.fields
    }

    /// `None` if it has no such lane.
    pub fn lane_bits(self, index: i64) -> Option<u32> {
        let (Class::Lane(size, _) | Class::LaneList(_, size)) = self.class else {
            return None;
        };
        let offset = u32::try_from(index)
            .ok()
            .filter(|&index| index < 16 / size.bytes())?
            << size.log2();
        match self.class {
            Class::Lane(_, LaneField::First) => Some(offset << 17),
            Class::Lane(_, LaneField::Second) => Some(offset << 11),
            Class::Lane(_, LaneField::Factor) => {
                Some((offset >> 3) << 11 | (offset >> 1 & 3) << 20)
            }
            Class::Lane(_, LaneField::Top) => (index == 1).then_some(0),
            _ => Some((offset >> 3) << 30 | (offset & 7) << 10),
        }
    }

    fn lane_mask(self) -> u32 {
        (0..16)
            .filter_map(|index| self.lane_bits(index))
            .fold(0, |all, bits| all | bits)
    }

    pub fn mask(self) -> u32 {
        let width = u32::from(self.class == Class::Either { sets_width: true }) << 31;
        self.number_bits(self.last_number()) | self.lane_mask() | width
    }

    /// `text` is in small letters.
    pub fn parse(self, text: &str, mut evaluate: impl FnMut(&str) -> Option<i64>) -> Option<u32> {
        let mut more = 0;
        let number = match self.class {
            Class::General { is_wide, is_stack } => {
                let (number, own_is_wide, own_is_stack) = general_named(text)?;
                (own_is_wide == is_wide && (number < 31 || own_is_stack == is_stack))
                    .then_some(number)?
            }
            Class::Either { sets_width } => {
                let (number, is_wide, is_stack) = general_named(text)?;
                more = u32::from(is_wide && sets_width) << 31;
                (!is_stack).then_some(number)?
            }
            Class::Step => {
                general_named(text)
                    .filter(|&(number, is_wide, _)| is_wide && number < 31)?
                    .0
            }
            Class::Simd(size, Length::Scalar) => {
                register_number(text.strip_prefix(LANE_LETTERS[size as usize])?)?
            }
            Class::Simd(size, length) => vector_named(text, &arrangement(size, length))?,
            Class::List(count, size, length) => {
                list_named(text, count, &arrangement(size, length))?
            }
            Class::Lane(size, _) | Class::LaneList(_, size) => {
                let (name, index) = text.strip_suffix(']')?.split_once('[')?;
                let letter = LANE_LETTERS[size as usize].to_string();
                let number = match self.class {
                    Class::LaneList(count, _) => list_named(name, count, &letter)?,
                    _ => vector_named(name, &letter)?,
                };
                more = self.lane_bits(evaluate(index)?)?;
                number
            }
        };
        (number <= self.last_number()).then(|| self.number_bits(number) | more)
    }

    pub fn print(self, word: Word) -> Option<String> {
        let number = word.0 >> self.fields.trailing_zeros() & self.last_number();
        if word.0 & self.number_bits(self.last_number()) != self.number_bits(number) {
            return None;
        }
        let index = || {
            let bits = word.0 & self.lane_mask();
            (0..16).find(|&index| self.lane_bits(index) == Some(bits))
        };
        Some(match self.class {
            Class::General { is_wide, is_stack } => general_name(number, is_wide, is_stack),
            Class::Step => (number < 31).then(|| general_name(number, true, false))?,
            Class::Either { .. } => general_name(number, word.field(31, 1) == 1, false),
            Class::Simd(size, Length::Scalar) => format!("{}{number}", LANE_LETTERS[size as usize]),
            Class::Simd(size, length) => format!("v{number}.{}", arrangement(size, length)),
            Class::Lane(size, _) => {
                format!("v{number}.{}[{}]", LANE_LETTERS[size as usize], index()?)
            }
            Class::List(count, size, length) => {
                list_name(number, count, &arrangement(size, length))
            }
            Class::LaneList(count, size) => {
                let letter = LANE_LETTERS[size as usize].to_string();
                format!("{}[{}]", list_name(number, count, &letter), index()?)
            }
        })
    }
}
