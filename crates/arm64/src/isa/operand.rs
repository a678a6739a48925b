//! The operands of the table's rows.
//!
//! A register is a class, a dot, and the letters of its fields; a `!` after it means that it is
//! read as well as written.
//!
//! | Class | Register |
//! |---|---|
//! | `r` `w` `x` | General: of the shape's size, of 32 bits, of 64 |
//! | `p` `a` | The same as `r` and `x`, but 31 is the stack pointer |
//! | `y` | The same as `x`, but never 31 |
//! | `z` `t` | General, of either size |
//! | `f` `g`, `h` `s` `d` `q` | A scalar of the shape's size or twice that, or of a fixed size |
//! | `v` `n` | The shape itself. A full `n` is the upper half of a result, so it is updated |
//! | `l` `j` | Lanes of twice the size: a whole register of them, or half as many |
//! | `i` `k` `e` `top` | One lane |
//! | `list` `copies` `lanes` `table` | Several registers in a row |
//!
//! `u4.0` is a number of 4 bits at bit 0, `if.12` a condition at bit 12, and `=sy` that very word.
//! The other codes are in the `from_code` of their types.

use planum_object::RelocKind;

use super::names::{BARRIERS, CONDITIONS, EXTENSIONS, PREFETCHES, SHIFTS, SYSTEM_REGISTERS};
pub use super::number::Number;
pub use super::register::{Class, Register, general_name, general_named};
use super::relocations::Site;
use super::{Shape, Size, Word, immediates};

/// What parsing needs of the assembler.
pub trait Expressions {
    /// `None` unless the text is an expression whose value is known.
    fn constant(&mut self, text: &str) -> Option<i64>;
}

/// An operand that is left to a relocation.
#[derive(Clone, Copy, Debug)]
pub struct Reference<'a> {
    pub kind: RelocKind,
    pub expression: &'a str,
}

/// A shift or an extension that follows a register or a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modifier {
    /// So many of the kinds of shift.
    Shift(u32),
    /// `lsl` by a multiple of `step`.
    Steps { at: u32, width: u32, step: u32 },
    /// `msl`, which shifts in ones.
    Ones,
    /// Of the last operand of a sum, if that has 64 bits or if it has 32.
    Extension { is_wide: bool },
    /// Of an index.
    Scale { is_wide: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    /// It may be left out, if `is_optional`, or be relocated, if it has a site.
    Number {
        number: Number,
        is_optional: bool,
        site: Option<Site>,
    },
    Float {
        is_split: bool,
    },
    FloatZero,
    Modifier(Modifier),
    Target(Site),
    Named {
        names: &'static [(&'static str, u32)],
        at: u32,
        width: u32,
    },
    /// The opposite of a condition.
    Unless,
    /// A fixed word or sign.
    Text(&'static str),
}

fn without_hash(text: &str) -> &str {
    text.trim_start_matches('#').trim_start()
}

/// The operator of `:lo12:name`, if it has one, and what follows.
fn split_operator(text: &str) -> (String, &str) {
    let text = without_hash(text);
    match text.strip_prefix(':').and_then(|rest| rest.split_once(':')) {
        Some((operator, rest)) => (operator.trim().to_ascii_lowercase(), rest),
        None => (String::new(), text),
    }
}

fn code_of(names: &[(&str, u32)], text: &str) -> Option<u32> {
    let row = names
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text))?;
    Some(row.1)
}

fn name_of(names: &[(&str, u32)], code: u32) -> Option<String> {
    let row = names.iter().find(|row| row.1 == code)?;
    Some(row.0.into())
}

impl Modifier {
    fn from_code(code: &str, size: Size) -> Option<Modifier> {
        let steps = |at, width, step| Modifier::Steps { at, width, step };
        Some(match code {
            "shift" => Modifier::Shift(3),
            "rotate" => Modifier::Shift(4),
            "lsl12" => steps(22, 1, 12),
            "hw" => steps(21, size.log2() - 1, 16),
            "lsl8" => steps(13, size.log2(), 8),
            "msl" => Modifier::Ones,
            "wextend" | "xextend" => Modifier::Extension {
                is_wide: code == "xextend",
            },
            "wscale" | "xscale" => Modifier::Scale {
                is_wide: code == "xscale",
            },
            _ => return None,
        })
    }

    fn mask(self, size: Size) -> u32 {
        match self {
            Modifier::Shift(_) => 3 << 22 | (size.bits() - 1) << 10,
            Modifier::Steps { at, width, .. } => ((1 << width) - 1) << at,
            Modifier::Ones => 1 << 12,
            Modifier::Extension { .. } => 0x3f << 10,
            Modifier::Scale { .. } => 0xf << 12,
        }
    }

    /// With no name, it has been left out.
    fn encode(self, name: &str, amount: Option<u32>, size: Size) -> Option<u32> {
        let is_plain = name.is_empty() || (name == "lsl" && amount.is_some());
        let count = amount.unwrap_or(0);
        let extension = |is_wide: bool| {
            let plain = (is_plain && is_wide).then_some(3);
            let code = plain.or(EXTENSIONS.iter().position(|&known| known == name))? as u32;
            ((code & 3 == 3) == is_wide).then_some(code)
        };
        match self {
            Modifier::Shift(_) if name.is_empty() => Some(0),
            Modifier::Shift(kinds) => {
                let kind = SHIFTS[..kinds as usize]
                    .iter()
                    .position(|&known| known == name)?;
                (amount? < size.bits()).then_some((kind as u32) << 22 | count << 10)
            }
            Modifier::Steps { at, width, step } => {
                let fits = count.is_multiple_of(step) && count / step < 1 << width;
                (is_plain && fits).then_some((count / step) << at)
            }
            Modifier::Ones => {
                (name == "msl" && matches!(count, 8 | 16)).then_some((count / 16) << 12)
            }
            Modifier::Extension { is_wide } => {
                (count <= 4).then_some(extension(is_wide)? << 13 | count << 10)
            }
            Modifier::Scale { is_wide } => {
                let code = extension(is_wide).filter(|code| code & 2 != 0 && name != "uxtx")?;
                let is_scaled = amount == Some(size.log2());
                (is_scaled || count == 0).then_some(code << 13 | u32::from(is_scaled) << 12)
            }
        }
    }

    fn print(self, size: Size, word: Word) -> Option<String> {
        let extension = EXTENSIONS[word.field(13, 3) as usize];
        let nonzero = |count: u32| (count != 0).then_some(count);
        let (name, amount) = match self {
            Modifier::Shift(_) if word.0 & self.mask(size) == 0 => ("", None),
            Modifier::Shift(_) => (SHIFTS[word.field(22, 2) as usize], Some(word.field(10, 6))),
            Modifier::Steps { at, width, step } => ("lsl", nonzero(step * word.field(at, width))),
            Modifier::Ones => ("msl", Some(8 << word.field(12, 1))),
            Modifier::Extension { .. } => (extension, nonzero(word.field(10, 3))),
            Modifier::Scale { .. } => {
                let name = if extension == "uxtx" {
                    "lsl"
                } else {
                    extension
                };
                (name, (word.field(12, 1) == 1).then_some(size.log2()))
            }
        };
        let name = if (name, amount) == ("lsl", None) {
            ""
        } else {
            name
        };
        self.encode(name, amount, size)?;
        Some(amount.map_or(name.into(), |amount| format!("{name} #{amount}")))
    }
}

impl Operand {
    pub fn from_code(code: &'static str, shape: Shape) -> Operand {
        let named = |names, at, width| Operand::Named { names, at, width };
        match code {
            "[" | "]" | "!" => Operand::Text(code),
            _ if let Some(word) = code.strip_prefix('=') => Operand::Text(word),
            "0.0" => Operand::FloatZero,
            "float" | "floats" => Operand::Float {
                is_split: code == "floats",
            },
            "if.12" => named(&CONDITIONS, 12, 4),
            "unless" => Operand::Unless,
            "barrier" => named(&BARRIERS, 8, 4),
            "prefetch" => named(&PREFETCHES, 0, 5),
            "system" => named(&SYSTEM_REGISTERS, 5, 15),
            _ if let Some(site) = Site::from_code(code) => Operand::Target(site),
            _ if let Some(modifier) = Modifier::from_code(code, shape.size) => {
                Operand::Modifier(modifier)
            }
            _ if let Some(number) = Number::from_code(code, shape.size) => Operand::Number {
                number,
                is_optional: code.starts_with("offset"),
                site: match code {
                    "imm12" => Some(Site::Addend),
                    "offset12" => Some(Site::Offset(shape.size)),
                    "half" => Some(Site::Half),
                    _ => None,
                },
            },
            _ => Operand::Register(
                Register::from_code(code, shape).expect("the table has only known codes"),
            ),
        }
    }

    /// The bits that it can set.
    pub fn mask(self, size: Size) -> u32 {
        match self {
            Operand::Register(register) => register.mask(),
            Operand::Number { number, .. } => number.mask(size),
            Operand::Float { is_split: true } => immediates::split_byte(0xff),
            Operand::Float { is_split: false } => 0xff << 13,
            Operand::Modifier(modifier) => modifier.mask(size),
            Operand::Target(site) => site.mask(),
            Operand::Named { at, width, .. } => ((1 << width) - 1) << at,
            Operand::Unless => 15 << 12,
            Operand::FloatZero | Operand::Text(_) => 0,
        }
    }

    /// Its bits if it is left out. `None` if it must be given.
    pub fn default_bits(self, size: Size) -> Option<u32> {
        match self {
            Operand::Number { is_optional, .. } => is_optional.then_some(0),
            Operand::Modifier(modifier) => modifier.encode("", None, size),
            _ => None,
        }
    }

    pub fn site(self) -> Option<Site> {
        match self {
            Operand::Number { site, .. } => site,
            Operand::Target(site) => Some(site),
            _ => None,
        }
    }

    /// The bits and the reference, if the text is a symbol that can stand here.
    pub fn parse_reference(self, text: &str) -> Option<(u32, Reference<'_>)> {
        let site = self.site()?;
        let (operator, expression) = split_operator(text);
        let (kind, bits) = site.relocation(&operator)?;
        // Neither a constant for the literal pool nor the start of an address is a label.
        (!expression.starts_with(['=', '['])).then_some((bits, Reference { kind, expression }))
    }

    /// Its bits, in a word that has the operands before it.
    pub fn parse(
        self,
        text: &str,
        size: Size,
        word: Word,
        expressions: &mut dyn Expressions,
    ) -> Option<u32> {
        match self {
            Operand::Register(register) => register.parse(&text.to_ascii_lowercase(), |index| {
                expressions.constant(index)
            }),
            Operand::Number { number, .. } => {
                number.encode(expressions.constant(without_hash(text))?, size, word)
            }
            Operand::Float { is_split } => {
                let code = immediates::small_float(without_hash(text).parse().ok()?)?;
                Some(if is_split {
                    immediates::split_byte(code)
                } else {
                    code << 13
                })
            }
            Operand::FloatZero => {
                (without_hash(text).parse().map(f64::to_bits) == Ok(0)).then_some(0)
            }
            Operand::Modifier(modifier) => {
                let end = text.find(|letter: char| !letter.is_ascii_alphabetic());
                let (name, rest) = text.split_at(end.unwrap_or(text.len()));
                let amount = match without_hash(rest.trim_start()) {
                    "" => None,
                    digits => Some(expressions.constant(digits)?.try_into().ok()?),
                };
                if name.is_empty() {
                    return None;
                }
                modifier.encode(&name.to_ascii_lowercase(), amount, size)
            }
            Operand::Target(_) => None,
            Operand::Named { names, at, .. } => Some(code_of(names, text)? << at),
            Operand::Unless => {
                Some((code_of(&CONDITIONS, text).filter(|&code| code < 14)? ^ 1) << 12)
            }
            Operand::Text(own) => own.eq_ignore_ascii_case(text).then_some(0),
        }
    }

    /// It is empty if it can be left out, and `None` if the word has no such operand.
    pub fn print(self, size: Size, word: Word) -> Option<String> {
        match self {
            Operand::Register(register) => register.print(word),
            Operand::Number {
                number,
                is_optional,
                ..
            } => Some(match number.decode(size, word)? {
                0 if is_optional => String::new(),
                value if size < Size::Double && matches!(number, Number::Mask { .. }) => {
                    format!("#{:#x}", value as u32)
                }
                value if matches!(number, Number::Mask { .. } | Number::ByteMask) => {
                    format!("#{value:#x}")
                }
                value => format!("#{value}"),
            }),
            Operand::Float { is_split } => {
                let code = if is_split {
                    immediates::split_byte_in(word.0)
                } else {
                    word.field(13, 8)
                };
                Some(format!("#{:?}", immediates::small_float_value(code)))
            }
            Operand::FloatZero => Some("#0.0".into()),
            Operand::Modifier(modifier) => modifier.print(size, word),
            Operand::Target(site) => Some(format!(".{:+}", site.decode(word).unwrap_or(0))),
            Operand::Named { names, at, width } => name_of(names, word.field(at, width)),
            Operand::Unless => name_of(&CONDITIONS[..14], word.field(12, 4) ^ 1),
            Operand::Text(own) => Some(own.into()),
        }
    }
}
