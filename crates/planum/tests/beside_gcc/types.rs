//! The types of a random program, and the places that their objects consist of.

use crate::Random;

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    Int { bits: u32, signed: bool },
    Float(&'static str),
}

impl Scalar {
    pub fn name(self) -> String {
        match self {
            Scalar::Int { bits, signed } => format!("{}{bits}", if signed { 's' } else { 'u' }),
            Scalar::Float(name) => name.into(),
        }
    }

    /// The type in which it is passed as a variadic argument.
    pub fn promoted(self) -> Scalar {
        match self {
            Scalar::Int { bits: ..32, .. } => Scalar::Int {
                bits: 32,
                signed: true,
            },
            Scalar::Float("float") => Scalar::Float("double"),
            wide => wide,
        }
    }
}

/// Something that can be read and assigned.
#[derive(Clone)]
pub struct Place {
    pub text: String,
    pub ty: Scalar,
}

#[derive(Clone)]
pub struct Type {
    pub name: String,
    /// Each with what follows the name of an object to reach it. A scalar is its own one leaf.
    leaves: Vec<Place>,
    pub is_vector: bool,
}

impl Type {
    pub fn of(ty: Scalar) -> Type {
        Type {
            name: ty.name(),
            leaves: vec![Place {
                text: String::new(),
                ty,
            }],
            is_vector: false,
        }
    }

    pub fn as_scalar(&self) -> Option<Scalar> {
        Some(self.leaves[0].ty).filter(|_| self.leaves[0].text.is_empty())
    }

    pub fn lane(&self) -> Scalar {
        self.leaves[0].ty
    }

    pub fn places(&self, object: &str) -> Vec<Place> {
        self.leaves
            .iter()
            .map(|leaf| Place {
                text: format!("{object}{}", leaf.text),
                ty: leaf.ty,
            })
            .collect()
    }
}

pub struct Types {
    scalars: Vec<Scalar>,
    compounds: Vec<Type>,
    pub definitions: String,
}

impl Types {
    /// A few scalar types, used again and again, make for chains of operations without a
    /// conversion.
    pub fn new(random: &mut Random, has_int128: bool) -> Types {
        let widths: &[u32] = if has_int128 {
            &[8, 16, 32, 32, 64, 64, 128]
        } else {
            &[8, 16, 32, 32, 64]
        };
        let scalar = |random: &mut Random| match random.one_in(3) {
            true => Scalar::Float(random.pick(&["float", "double", "double", "long double"])),
            false => Scalar::Int {
                bits: random.pick(widths),
                signed: random.one_in(2),
            },
        };
        let scalars = (0..2 + random.below(8)).map(|_| scalar(random)).collect();
        let mut types = Types {
            scalars,
            compounds: Vec::new(),
            definitions: String::new(),
        };
        for number in 0..5 {
            let compound = if random.one_in(4) {
                types.vector(random, number)
            } else {
                types.record(random, number)
            };
            types.compounds.push(compound);
        }
        types
    }

    pub fn scalar(&self, random: &mut Random) -> Scalar {
        random.pick(&self.scalars)
    }

    pub fn any(&self, random: &mut Random) -> Type {
        if !self.compounds.is_empty() && random.one_in(4) {
            random.pick(&self.compounds)
        } else {
            Type::of(self.scalar(random))
        }
    }

    fn vector(&mut self, random: &mut Random, number: usize) -> Type {
        let unsigned = |bits| {
            (
                Scalar::Int {
                    bits,
                    signed: false,
                },
                128 / bits,
            )
        };
        let floats = [(Scalar::Float("float"), 4), (Scalar::Float("double"), 2)];
        let (ty, lanes) = random.pick(&[
            unsigned(8),
            unsigned(16),
            unsigned(32),
            unsigned(64),
            floats[0],
            floats[1],
        ]);
        self.definitions += &format!(
            "typedef {} t{number} __attribute__((vector_size(16)));\n",
            ty.name()
        );
        let leaves = (0..lanes)
            .map(|lane| Place {
                text: format!("[{lane}]"),
                ty,
            })
            .collect();
        Type {
            name: format!("t{number}"),
            leaves,
            is_vector: true,
        }
    }

    fn record(&mut self, random: &mut Random, number: usize) -> Type {
        let (mut members, mut leaves) = (String::new(), Vec::new());
        for member in 0..1 + random.below(4) {
            let ty = Some(self.any(random)).filter(|ty| ty.leaves.len() <= 6);
            let ty = ty.unwrap_or_else(|| Type::of(self.scalar(random)));
            let (suffix, paths) = match (random.below(5), ty.as_scalar()) {
                (
                    0,
                    Some(Scalar::Int {
                        bits: bits @ ..=64, ..
                    }),
                ) => (format!(" : {}", 1 + random.below(bits as usize)), vec![""]),
                (1, Some(_)) => ("[3]".into(), vec!["[0]", "[1]", "[2]"]),
                _ => (String::new(), vec![""]),
            };
            members += &format!("{} m{member}{suffix}; ", ty.name);
            leaves.extend(
                paths
                    .iter()
                    .flat_map(|path| ty.places(&format!(".m{member}{path}"))),
            );
        }
        let packing = if random.one_in(6) {
            "__attribute__((packed)) "
        } else {
            ""
        };
        self.definitions += &format!("typedef struct {packing}{{ {members}}} t{number};\n");
        Type {
            name: format!("t{number}"),
            leaves,
            is_vector: false,
        }
    }
}
