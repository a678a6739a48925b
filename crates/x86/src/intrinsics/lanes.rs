//! The ends of intrinsics' names, which say what the lanes are.

use planum_ir::{CType, Lane, VectorType};
use planum_x86_isa::Length;

/// The sort of C type that holds such lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    /// `__m128i` and the longer ones.
    Integers,
    Floats,
    /// `__m128` or `__m128d`, of which only the first lane is worked on.
    FirstFloat,
    /// `__m64`
    Short,
    /// A plain number.
    Number,
}

#[derive(Clone, Copy, Debug)]
pub struct Lanes {
    /// In the table.
    name: &'static str,
    pub lane: Lane,
    pub holder: Holder,
    /// What stands for them in the name of a row.
    pub letters: &'static str,
}

const fn row(name: &'static str, lane: Lane, holder: Holder, letters: &'static str) -> Lanes {
    Lanes {
        name,
        lane,
        holder,
        letters,
    }
}

const ALL: [Lanes; 27] = {
    use Holder::*;
    use Lane::*;
    [
        row("epi8", I8, Integers, "B"),
        row("epi16", I16, Integers, "W"),
        row("epi32", I32, Integers, "D"),
        row("epi64", I64, Integers, "Q"),
        row("epu8", I8, Integers, "UB"),
        row("epu16", I16, Integers, "UW"),
        row("epu32", I32, Integers, "UD"),
        row("epu64", I64, Integers, "UQ"),
        row("si", I64, Integers, "Q"),
        row("ps", F32, Floats, "PS"),
        row("pd", F64, Floats, "PD"),
        row("ss", F32, FirstFloat, "SS"),
        row("sd", F64, FirstFloat, "SD"),
        row("pi8", I8, Short, "B"),
        row("pi16", I16, Short, "W"),
        row("pi32", I32, Short, "D"),
        row("pu8", I8, Short, "UB"),
        row("pu16", I16, Short, "UW"),
        row("m64", I64, Short, "Q"),
        row("u8", I8, Number, "B"),
        row("u16", I16, Number, "W"),
        row("u32", I32, Number, "D"),
        row("u64", I64, Number, "Q"),
        row("mask8", I8, Number, "B"),
        row("mask16", I16, Number, "W"),
        row("mask32", I32, Number, "D"),
        row("mask64", I64, Number, "Q"),
    ]
};

/// The names that stand for several.
const GROUPS: [(&str, &str); 9] = [
    ("epi", "epi8,epi16,epi32,epi64"),
    ("epu", "epu8,epu16,epu32,epu64"),
    ("narrow", "epi8,epi16"),
    ("wide", "epi32,epi64"),
    ("packed", "ps,pd"),
    ("scalar", "ss,sd"),
    ("pi", "pi8,pi16,pi32"),
    ("words", "u32,u64"),
    ("masks", "mask8,mask16,mask32,mask64"),
];

impl Lanes {
    pub fn named(name: &str) -> Lanes {
        let found = ALL.iter().find(|lanes| lanes.name == name);
        *found.expect("the table names only known lanes")
    }

    /// Those of a list with commas.
    pub fn listed(list: &'static str) -> impl Iterator<Item = Lanes> {
        let members = |name| {
            let group = GROUPS.iter().find(|&&(group, _)| group == name);
            group.map_or(name, |&(_, members)| members).split(',')
        };
        list.split(',').flat_map(members).map(Lanes::named)
    }

    /// In the name of an intrinsic.
    pub fn spelling(self, length: Length) -> &'static str {
        match self.name {
            "si" => ["si128", "si256", "si512"][length as usize],
            "m64" => "si64",
            name => name,
        }
    }

    /// Whether there are intrinsics on these with such a length.
    pub fn have(self, length: Length) -> bool {
        length == Length::X || !matches!(self.holder, Holder::FirstFloat | Holder::Short)
    }

    /// How many an intrinsic of this length has.
    pub fn count(self, length: Length) -> u32 {
        let bytes = match self.holder {
            Holder::Short => short_vector().bytes(),
            _ => length.bytes(),
        };
        bytes / self.lane.bytes()
    }

    /// The type of one of them in C.
    pub fn element(self) -> CType {
        match self.holder {
            Holder::Number => CType::Unsigned(self.lane),
            _ if self.letters.starts_with('U') => CType::Unsigned(self.lane),
            _ => CType::Signed(self.lane),
        }
    }

    /// The type in C that holds them at a length.
    pub fn vector(self, length: Length) -> VectorType {
        match self.holder {
            Holder::Short => short_vector(),
            Holder::Floats | Holder::FirstFloat => filled(self.lane, length),
            Holder::Integers | Holder::Number => filled(Lane::I64, length),
        }
    }
}

pub fn filled(lane: Lane, length: Length) -> VectorType {
    VectorType::new(lane, length.bytes() / lane.bytes()).expect("sizes are powers of two")
}

/// `__m64`
pub fn short_vector() -> VectorType {
    VectorType::new(Lane::I32, 2).expect("two is a power of two")
}
