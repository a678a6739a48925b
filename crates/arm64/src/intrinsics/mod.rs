//! The intrinsics of `arm_neon.h` and `arm_acle.h`.
//!
//! The headers hold only types. A function is put together from a line of `table.txt` when a program
//! first names it, so the thousands that it does not name cost it nothing.
//!
//! - The name follows a `v`, unless it begins with an underscore, and ends in the suffix of its
//!   element, unless a `$` puts that elsewhere. `*` stands for `q` in a full vector's name, and `^`
//!   for `_high`; in a scalar's both stand for its letter. `%` is the suffix of the result, and `#` a
//!   number from 1 to 4. `~` stands for `_n`, `_lane` and `_laneq`, which make the last operand of a
//!   scalar or of one lane.
//! - The lengths are `d` for 8 bytes, `q` for 16, and `s` for a scalar.
//! - The signature gives the result and the parameters. `V` is the line's own type, `D` and `Q` its
//!   vectors of each length, and `E` its element. `L` is a whole register of lanes twice as wide, and
//!   `P` as many bytes of them as `V` has. `N` has lanes half as wide, made from a `W`; when full, it
//!   takes its low half as a first parameter. After these, `s`, `u` and `f` ask for another sort, `w`
//!   and `h` for twice and half the size, and a number for a struct. `U` is a `uint64_t`, `i` a
//!   constant, `p` a pointer and `v` void.
//! - Of several formulas, the first that fits is taken. [`build`] explains them.

mod build;
mod lanes;
mod types;

use std::sync::LazyLock;

use planum_ir::{Builder, CType, Function, Lane, MachineFunction, Value};

use self::types::{Data, Element, Kind};
use crate::isa::{Length, Size};

struct Line {
    name: &'static str,
    elements: &'static str,
    lengths: &'static str,
    signature: &'static str,
    formulas: Vec<&'static str>,
}

static LINES: LazyLock<Vec<Line>> = LazyLock::new(|| {
    include_str!("table.txt")
        .lines()
        .filter_map(Line::read)
        .collect()
});

/// How the last operand of a formula is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Last {
    Whole,
    Scalar,
    /// As a vector of this length, and the number of a lane.
    Lane(Length),
}

/// One of the functions that a line stands for.
#[derive(Clone, Copy)]
struct Variant {
    own: Data,
    count: u32,
    last: Last,
}

struct Intrinsic {
    /// What its rows work on.
    own: Data,
    last: Last,
    result: Kind,
    parameters: Vec<Kind>,
    formulas: &'static [&'static str],
    /// Of the result, and then of the parameters.
    c_types: Vec<CType>,
}

impl Line {
    fn read(text: &'static str) -> Option<Line> {
        let mut columns = text.split_ascii_whitespace();
        Some(Line {
            name: columns.next().filter(|&word| word != "//")?,
            elements: columns.next()?,
            lengths: columns.next()?,
            signature: columns.next()?,
            formulas: columns.collect(),
        })
    }

    fn variants(&self) -> Vec<Variant> {
        let lengths = self.lengths.chars().map(|letter| match letter {
            'd' => Length::Short,
            'q' => Length::Full,
            _ => Length::Scalar,
        });
        let counts = if self.name.contains('#') {
            1..=4
        } else {
            1..=1
        };
        let lasts = match self.name.contains('~') {
            true => &[
                Last::Scalar,
                Last::Lane(Length::Short),
                Last::Lane(Length::Full),
            ][..],
            false => &[Last::Whole],
        };
        let mut variants = Vec::new();
        for element in Element::listed(self.elements) {
            for own in lengths.clone().map(|length| Data::one(element, length)) {
                for count in counts.clone() {
                    variants.extend(lasts.iter().map(|&last| Variant { own, count, last }));
                }
            }
        }
        variants
    }

    fn result(&self, variant: Variant) -> Kind {
        let letters = self.signature.split(':').next().unwrap_or_default();
        Kind::from_letters(letters, variant.own, variant.count)
    }

    fn spelled(&self, variant: Variant) -> String {
        if self.name.starts_with('_') {
            return self.name.into();
        }
        let Data {
            element, length, ..
        } = variant.own;
        let mut name = String::from("v");
        for sign in self.name.chars() {
            match (sign, length) {
                ('*' | '^', Length::Scalar) => {
                    name.push(['b', 'h', 's', 'd', 'q'][element.size as usize])
                }
                ('*' | '^', Length::Short) => {}
                ('*', _) => name += "q",
                ('^', _) => name += "_high",
                ('#', _) => name += &variant.count.to_string(),
                ('$', _) => name += &element.suffix(),
                ('%', _) => name.extend(
                    self.result(variant)
                        .data()
                        .map(|data| data.element.suffix()),
                ),
                ('~', _) => {
                    name += match variant.last {
                        Last::Lane(Length::Short) => "_lane",
                        Last::Lane(_) => "_laneq",
                        Last::Scalar | Last::Whole => "_n",
                    }
                }
                _ => name.push(sign),
            }
        }
        if self.name.contains('$') {
            name
        } else {
            format!("{name}_{}", element.suffix())
        }
    }

    fn intrinsic(&'static self, variant: Variant) -> Option<Intrinsic> {
        let Variant {
            mut own,
            count,
            last,
        } = variant;
        let result = self.result(variant);
        let (_, letters) = self.signature.split_once(':')?;
        let mut parameters: Vec<Kind> = letters
            .split(',')
            .map(|letters| Kind::from_letters(letters, own, count))
            .collect();
        let with_length = |data: Data, length| Kind::Data(Data::one(data.element, length));
        if last != Last::Whole {
            parameters.pop();
            match last {
                Last::Lane(length) => parameters.extend([with_length(own, length), Kind::Number]),
                _ => parameters.push(with_length(own, Length::Scalar)),
            }
        }
        if self.signature.starts_with('N') {
            own.element = own.element.changed('h');
            if own.length == Length::Full {
                parameters.insert(0, with_length(result.data()?, Length::Short));
            }
        }
        Some(Intrinsic::new(
            own,
            last,
            result,
            parameters,
            &self.formulas,
        ))
    }
}

impl Intrinsic {
    fn new(
        own: Data,
        last: Last,
        result: Kind,
        parameters: Vec<Kind>,
        formulas: &'static [&'static str],
    ) -> Intrinsic {
        let c_type = |(index, kind): (u8, &Kind)| match kind {
            Kind::Void => CType::Void,
            Kind::Pointer => CType::Pointer,
            Kind::Number => CType::Signed(Lane::I32),
            Kind::Data(_) => CType::Named(index),
        };
        let c_types = (0..)
            .zip([&result].into_iter().chain(&parameters))
            .map(c_type)
            .collect();
        Intrinsic {
            own,
            last,
            result,
            parameters,
            formulas,
            c_types,
        }
    }
}

impl MachineFunction for Intrinsic {
    fn result(&self) -> CType {
        self.c_types[0]
    }

    fn parameters(&self) -> &[CType] {
        &self.c_types[1..]
    }

    fn type_name(&self, index: u8) -> String {
        let kind = index
            .checked_sub(1)
            .map_or(self.result, |at| self.parameters[usize::from(at)]);
        kind.data().map(Data::name).unwrap_or_default()
    }

    fn build(&self, builder: &mut Builder<&mut Function>, args: &[Value]) -> Result<Value, String> {
        build::intrinsic(self, builder, args)
    }
}

/// Any type can be made of any other, which would take a line for each.
fn reinterpretation(name: &str) -> Option<Intrinsic> {
    let (letter, suffixes) = name.strip_prefix("vreinterpret")?.split_once('_')?;
    let (to, from) = suffixes.split_once('_')?;
    let data = |suffix: &str| {
        let element = Element::named(suffix)?;
        match (letter, element.size) {
            ("q", Size::Quad) if suffix == "p128" => Some(Data::one(element, Length::Scalar)),
            _ if !Element::listed("all").contains(&element) => None,
            ("q", _) => Some(Data::one(element, Length::Full)),
            ("", _) => Some(Data::one(element, Length::Short)),
            _ => None,
        }
    };
    let (to, from) = (data(to)?, data(from)?);
    Some(Intrinsic::new(
        to,
        Last::Whole,
        Kind::Data(to),
        vec![Kind::Data(from)],
        &["cast"],
    ))
}

/// The intrinsic of this name.
pub fn find(name: &str) -> Option<Box<dyn MachineFunction>> {
    let bare = name
        .strip_prefix('v')
        .or(name.starts_with("__").then_some(name))?;
    let may_have_it = |line: &&Line| {
        bare.starts_with(
            line.name
                .split(['*', '^', '#', '$'])
                .next()
                .unwrap_or_default(),
        )
    };
    let in_line = |line: &'static Line| {
        let variant = line
            .variants()
            .into_iter()
            .find(|&variant| line.spelled(variant) == name)?;
        line.intrinsic(variant)
    };
    let intrinsic = LINES
        .iter()
        .filter(may_have_it)
        .find_map(in_line)
        .or_else(|| reinterpretation(name))?;
    Some(Box::new(intrinsic))
}
