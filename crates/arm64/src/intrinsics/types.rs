//! The types of the intrinsics, under the names that `arm_neon.h` gives them.

use planum_ir::{Lane, Type, VectorType};

use crate::isa::{Length, Size};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Signed,
    Unsigned,
    Float,
    Polynomial,
}

/// What a lane holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub sort: Sort,
    pub size: Size,
}

const GROUPS: [(&str, &str); 9] = [
    ("signed", "s8,s16,s32,s64"),
    ("unsigned", "u8,u16,u32,u64"),
    ("int", "signed,unsigned"),
    ("narrow", "s8,u8,middle"),
    ("middle", "s16,u16,s32,u32"),
    ("wide", "middle,s64,u64"),
    ("float", "f32,f64"),
    ("poly", "p8,p16,p64"),
    ("all", "int,f16,float,poly"),
];

impl Element {
    /// From a suffix such as `u16`.
    pub fn named(suffix: &str) -> Option<Element> {
        let (letter, bits) = suffix.split_at_checked(1)?;
        let sort = match letter {
            "s" => Sort::Signed,
            "u" => Sort::Unsigned,
            "f" => Sort::Float,
            "p" => Sort::Polynomial,
            _ => return None,
        };
        let size = Size::ALL
            .into_iter()
            .find(|size| size.bits().to_string() == bits)?;
        Some(Element { sort, size })
    }

    /// From suffixes and groups of them, with commas between.
    pub fn listed(list: &str) -> Vec<Element> {
        let members = |word: &str| match GROUPS.iter().find(|group| group.0 == word) {
            Some(group) => Element::listed(group.1),
            None => Element::named(word).into_iter().collect(),
        };
        list.split(',').flat_map(members).collect()
    }

    pub fn suffix(self) -> String {
        format!(
            "{}{}",
            ["s", "u", "f", "p"][self.sort as usize],
            self.size.bits()
        )
    }

    /// A half is only its bits to the IR.
    pub fn lane(self) -> Lane {
        match (self.sort, self.size) {
            (Sort::Float, Size::Single) => Lane::F32,
            (Sort::Float, Size::Double) => Lane::F64,
            (_, size) => [Lane::I8, Lane::I16, Lane::I32, Lane::I64, Lane::I128][size as usize],
        }
    }

    /// After a letter of a signature.
    pub fn changed(self, letter: char) -> Element {
        let Element { sort, size } = self;
        match letter {
            'w' => Element {
                sort,
                size: size.doubled(),
            },
            'h' => Element {
                sort,
                size: Size::ALL[size as usize - 1],
            },
            's' => Element {
                sort: Sort::Signed,
                size,
            },
            'u' => Element {
                sort: Sort::Unsigned,
                size,
            },
            'f' => Element {
                sort: Sort::Float,
                size,
            },
            _ => self,
        }
    }
}

/// A scalar, a vector, or a struct of several vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Data {
    pub element: Element,
    pub length: Length,
    pub count: u32,
}

impl Data {
    pub fn one(element: Element, length: Length) -> Data {
        Data {
            element,
            length,
            count: 1,
        }
    }

    pub fn lanes(self) -> u32 {
        match self.length {
            Length::Scalar => 1,
            Length::Short => 8 / self.element.size.bytes(),
            Length::Full => 16 / self.element.size.bytes(),
        }
    }

    /// Of one of its vectors, if it has several.
    pub fn ty(self) -> Type {
        match VectorType::new(self.element.lane(), self.lanes()) {
            Some(vector) if self.length != Length::Scalar => Type::Vector(vector),
            _ => self.element.lane().ty(),
        }
    }

    pub fn name(self) -> String {
        let stem = ["int", "uint", "float", "poly"][self.element.sort as usize];
        let bits = self.element.size.bits();
        match (self.length, self.count) {
            (Length::Scalar, _) => format!("{stem}{bits}_t"),
            (_, 1) => format!("{stem}{bits}x{}_t", self.lanes()),
            (_, count) => format!("{stem}{bits}x{}x{count}_t", self.lanes()),
        }
    }
}

/// A parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Void,
    Pointer,
    /// An `int` that must be constant.
    Number,
    Data(Data),
}

impl Kind {
    pub fn data(self) -> Option<Data> {
        match self {
            Kind::Data(data) => Some(data),
            Kind::Void | Kind::Pointer | Kind::Number => None,
        }
    }

    /// From its letters in a signature, for a line's own data and the number that `#` stands for.
    pub fn from_letters(letters: &str, own: Data, count: u32) -> Kind {
        let (first, changes) = letters.split_at(1);
        let whole = if own.length == Length::Scalar {
            Length::Scalar
        } else {
            Length::Full
        };
        let (element, length) = match first {
            "v" => return Kind::Void,
            "p" => return Kind::Pointer,
            "i" => return Kind::Number,
            "U" => (
                Element {
                    sort: Sort::Unsigned,
                    size: Size::Double,
                },
                Length::Scalar,
            ),
            "D" => (own.element, Length::Short),
            "Q" => (own.element, Length::Full),
            "E" => (own.element, Length::Scalar),
            "L" => (own.element.changed('w'), whole),
            "P" => (own.element.changed('w'), own.length),
            "N" => (own.element.changed('h'), own.length),
            "W" => (own.element, whole),
            _ => (own.element, own.length),
        };
        let count = match changes {
            "#" => count,
            _ => changes.parse().unwrap_or(1),
        };
        Kind::Data(Data {
            element: changes.chars().fold(element, Element::changed),
            length,
            count,
        })
    }
}
