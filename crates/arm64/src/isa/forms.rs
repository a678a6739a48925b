//! The forms that the rows stand for, from words to text and back.
//!
//! | In a mnemonic | Stands for |
//! |---|---|
//! | `?` | `s` or `u` |
//! | `#` | `2`, for a full vector |
//! | `@` | `b` or `h`, for a narrow access |
//! | `$` | `b`, `h` or `w` |
//! | `%` `&` | The order of an atomic update, and of a `cas` |
//! | `^` | A condition, with or without a dot |
//!
//! The last operand may be one of the groups in [`endings`].

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::names::CONDITIONS;
use super::operand::{Class, Expressions, Number, Operand, Reference};
use super::{Length, Row, Shape, Size, Word, all_rows, mode};

pub type Operands = SmallVec<[Operand; 6]>;

#[derive(Clone, Debug)]
pub struct Form {
    pub row: &'static Row,
    pub mnemonic: String,
    pub size: Size,
    pub operands: Operands,
    /// With all operands zero.
    pub word: Word,
    /// The bits that no operand sets.
    pub fixed: u32,
}

/// One way to go on after the operands that all forms of a row have.
#[derive(Clone, Copy)]
struct Ending {
    codes: &'static str,
    bits: u32,
    /// Its mnemonic has `ur` for `r`.
    is_unscaled: bool,
}

const fn ending(codes: &'static str, bits: u32) -> Ending {
    Ending {
        codes,
        bits,
        is_unscaled: false,
    }
}

/// The ways to write a group of operands.
fn endings(code: &str) -> Option<&'static [Ending]> {
    const MEMORY: &[Ending] = &[
        ending("[ a.n offset12 ]", mode::SCALED),
        Ending {
            is_unscaled: true,
            ..ending("[ a.n offset9 ]", 0)
        },
        ending("[ a.n offset9 ]", 0),
        ending("[ a.n step9 ] !", mode::STEP_BEFORE),
        ending("[ a.n ] step9", mode::STEP_AFTER),
        ending("[ a.n w.m wscale ]", mode::INDEXED),
        ending("[ a.n x.m xscale ]", mode::INDEXED),
    ];
    const PAIR: &[Ending] = &[
        ending("[ a.n offset7 ]", mode::PAIR_OFFSET),
        ending("[ a.n step7 ] !", mode::PAIR_STEP_BEFORE),
        ending("[ a.n ] step7", mode::PAIR_STEP_AFTER),
    ];
    const STRUCTURE: &[Ending] = &[
        ending("[ a.n ]", 0),
        ending("[ a.n ] moved", 0x9f_0000),
        ending("[ a.n ] y.m", 0x80_0000),
    ];
    const EXTENDED: &[Ending] = &[ending("w.m wextend", 0), ending("r.m xextend", 0)];
    match code {
        "memory" => Some(MEMORY),
        "pair" => Some(PAIR),
        "structure" => Some(STRUCTURE),
        "extended" => Some(EXTENDED),
        _ => None,
    }
}

/// Each spelling of a mnemonic in a shape, with the bits that it adds.
fn mnemonics(pattern: &str, shape: Shape) -> Vec<(String, u32)> {
    let mut name = String::new();
    for letter in pattern.chars() {
        match letter {
            '?' => name.push(if shape.is_unsigned { 'u' } else { 's' }),
            '#' => {
                name += if shape.length == Length::Full {
                    "2"
                } else {
                    ""
                }
            }
            '@' => name += ["b", "h", "", ""][shape.size as usize],
            '$' => name += ["b", "h", "w"][shape.size as usize],
            _ => name.push(letter),
        }
    }
    let ordered = |sign: char, [acquire, release]: [u32; 2]| {
        let orders = [
            ("", 0),
            ("a", acquire),
            ("l", release),
            ("al", acquire | release),
        ];
        orders
            .map(|(letters, bits)| (name.replace(sign, letters), bits))
            .into()
    };
    if name.contains('%') {
        ordered('%', mode::UPDATE_ORDER)
    } else if name.contains('&') {
        ordered('&', mode::SWAP_ORDER)
    } else if name.contains('^') {
        let dotted = CONDITIONS
            .iter()
            .map(|&(own, code)| (format!("b.{own}"), code));
        let joined = CONDITIONS.iter().filter(|row| row.1 < 14);
        dotted
            .chain(joined.map(|&(own, code)| (format!("b{own}"), code)))
            .collect()
    } else {
        vec![(name, 0)]
    }
}

impl Row {
    fn shapes(&self) -> impl Iterator<Item = Shape> {
        let lengths = [Length::Scalar, Length::Short, Length::Full].into_iter();
        let all = lengths.flat_map(|length| Size::ALL.map(|size| Shape::new(size, length)));
        let signed = all.filter(|&shape| self.has(shape));
        let both = signed.flat_map(|shape| [shape, shape.unsigned_if(true)]);
        both.filter(|shape| self.has_signs() || !shape.is_unsigned)
    }

    /// Up to any group of them.
    pub fn operands(&self, shape: Shape) -> Operands {
        let codes = self.syntax.split(' ').skip(1);
        let codes = codes.take_while(|code| endings(code).is_none());
        codes.map(|code| Operand::from_code(code, shape)).collect()
    }

    /// How many bytes a load or store of a list moves.
    fn moved_bytes(&self, shape: Shape) -> u32 {
        match self.operands(shape)[0] {
            Operand::Register(list) => match list.class {
                Class::List(count, ..) | Class::LaneList(count, _)
                    if shape.length == Length::Scalar || self.syntax.contains("copies") =>
                {
                    count * shape.size.bytes()
                }
                Class::List(count, _, Length::Full) => count * 16,
                Class::List(count, ..) => count * 8,
                _ => 0,
            },
            _ => 0,
        }
    }

    fn add_forms(&'static self, shape: Shape, forms: &mut Vec<Form>) {
        let pattern = self.syntax.split(' ').next().unwrap_or_default();
        let last = self.syntax.rsplit(' ').next().unwrap_or_default();
        for ending in endings(last).unwrap_or(const { &[ending("", 0)] }) {
            let mut operands = self.operands(shape);
            operands.extend(ending.codes.split_whitespace().map(|code| match code {
                "moved" => Operand::Number {
                    number: Number::Exactly(self.moved_bytes(shape).into()),
                    is_optional: false,
                    site: None,
                },
                _ => Operand::from_code(code, shape),
            }));
            let free = operands
                .iter()
                .fold(0, |all, own| all | own.mask(shape.size));
            for (mnemonic, bits) in mnemonics(pattern, shape) {
                forms.push(Form {
                    row: self,
                    mnemonic: if ending.is_unscaled {
                        mnemonic.replacen('r', "ur", 1)
                    } else {
                        mnemonic
                    },
                    size: shape.size,
                    operands: operands.clone(),
                    word: Word(self.shaped(shape).0 | ending.bits | bits),
                    fixed: !free,
                });
            }
        }
    }
}

pub static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
    let mut forms = Vec::new();
    for row in all_rows() {
        for shape in row.shapes() {
            row.add_forms(shape, &mut forms);
        }
    }
    forms
});

static BY_MNEMONIC: LazyLock<FxHashMap<&str, Vec<&Form>>> = LazyLock::new(|| {
    let mut map = FxHashMap::<&str, Vec<&Form>>::default();
    for form in FORMS.iter() {
        map.entry(&form.mnemonic).or_default().push(form);
    }
    map
});

/// For each value of a word's top byte.
static BY_TOP_BYTE: LazyLock<[Vec<&Form>; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| {
        let fits = |form: &&Form| (byte as u32 ^ form.word.0 >> 24) & form.fixed >> 24 == 0;
        FORMS.iter().filter(fits).collect()
    })
});

/// The forms with a mnemonic, which is in small letters.
pub fn named(mnemonic: &str) -> &'static [&'static Form] {
    BY_MNEMONIC.get(mnemonic).map_or(&[], Vec::as_slice)
}

/// The forms whose fixed bits a word has.
pub fn fitting(word: Word) -> impl Iterator<Item = &'static Form> {
    let forms = BY_TOP_BYTE[word.field(24, 8) as usize].iter().copied();
    forms.filter(move |form| word.0 & form.fixed == form.word.0)
}

/// Cuts the operands of a statement apart. The brackets of an address and its `!` are pieces of
/// their own.
pub fn split(text: &str) -> SmallVec<[&str; 8]> {
    let mut pieces = SmallVec::new();
    let mut start = 0;
    let mut depth = 0u32;
    let mut is_quoted = false;
    for (at, byte) in text.bytes().enumerate() {
        is_quoted ^= byte == b'"';
        let so_far = text.get(start..at).unwrap_or_default().trim();
        let stands_alone = match byte {
            _ if is_quoted => continue,
            b',' if depth == 0 => false,
            b'[' if so_far.is_empty() && depth == 0 => true,
            b']' if depth == 0 => true,
            b'!' if so_far.is_empty() && pieces.last() == Some(&"]") => true,
            _ => {
                depth += u32::from(b"[({".contains(&byte));
                depth = depth.saturating_sub(b"])}".contains(&byte).into());
                continue;
            }
        };
        let follows_bracket = so_far.is_empty() && pieces.last() == Some(&"]");
        if !so_far.is_empty() || !(stands_alone || follows_bracket) {
            pieces.push(so_far);
        }
        if stands_alone {
            pieces.push(&text[at..=at]);
        }
        start = at + 1;
    }
    let rest = text[start..].trim();
    if !rest.is_empty() || text.trim_end().ends_with(',') {
        pieces.push(rest);
    }
    pieces
}

impl Form {
    /// The word for the pieces that [`split`] gives, if they fit.
    pub fn parse<'a>(
        &self,
        mut pieces: &[&'a str],
        expressions: &mut dyn Expressions,
    ) -> Option<(Word, Option<Reference<'a>>)> {
        let mut word = self.word;
        let mut reference = None;
        for operand in &self.operands {
            if matches!(pieces.first(), None | Some(&"]"))
                && let Some(bits) = operand.default_bits(self.size)
            {
                word.0 |= bits;
                continue;
            }
            let text = *pieces.split_off_first()?;
            if let Some((bits, found)) = operand.parse_reference(text) {
                word.0 |= bits;
                reference = Some(found);
                continue;
            }
            let bits = operand.parse(text, self.size, word, expressions)?;
            // An addend that has been shifted to fit can take no shift of its own.
            if word.0 & bits != 0 && reference.is_none() {
                return None;
            }
            word.0 |= bits;
        }
        pieces.is_empty().then_some((word, reference))
    }

    /// `address` takes the place of the operand that can be relocated. `None` if the word is not of
    /// this form after all.
    pub fn print(&self, word: Word, address: Option<&str>) -> Option<String> {
        let mut text = self.mnemonic.clone();
        let mut separator = " ";
        for operand in &self.operands {
            let piece = match address {
                Some(address) if operand.site().is_some() => address.into(),
                _ => operand.print(self.size, word)?,
            };
            if !matches!(&*piece, "" | "]" | "!") {
                text += separator;
                separator = if piece == "[" { "" } else { ", " };
            }
            text += &piece;
        }
        Some(text)
    }
}
