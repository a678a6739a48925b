//! The intrinsics that move lanes or touch memory. They are plain IR wherever that can say it, so
//! that the optimizer sees through them. No instruction here needs its registers in a row.

use planum_codegen::IrBuilder;
use planum_ir::{
    Access, Align, BinaryOp, IntCond, Intrinsic, Op, Type, Value, VectorOp, VectorType,
};
use smallvec::{SmallVec, smallvec};

use super::types::Data;
use crate::isa::*;
use crate::own::RowOp;

pub type Vectors = SmallVec<[Value; 4]>;

pub struct Lanes<'a, 'f> {
    pub builder: &'a mut IrBuilder<'f>,
    pub own: Data,
}

/// Nothing is known of an address that a program hands over.
const ANYWHERE: Access = Access::aligned(Align::BYTE);

impl Lanes<'_, '_> {
    /// `None` if there is no such operation. `count` is how many vectors its result has.
    pub fn operation(
        &mut self,
        name: &str,
        args: &[Vectors],
        count: u32,
    ) -> Result<Option<Vectors>, String> {
        let first = args[0][0];
        let last = args[args.len() - 1][0];
        let lanes = self.own.lanes();
        let vector = match name {
            "cast" => first,
            "dup" => self.dup(first),
            "lane" => self.lane(first, last)?,
            "with_lane" => self.with_lane(args[1][0], last, first)?,
            "combine" => self.shuffle(first, last, 0..2 * lanes),
            "low" => self.shuffle(first, first, 0..lanes / 2),
            "high" => self.shuffle(first, first, lanes / 2..lanes),
            "window" => {
                let start = self.index(first, last)?;
                self.shuffle(first, args[1][0], start..start + lanes)
            }
            "table" => self.look_up(args),
            "pair" => return Ok(Some(smallvec![first, last])),
            _ if name.starts_with("load") => return self.loads(name, args, count).map(Some),
            _ if name.starts_with("store") => self.stores(name, args)?,
            _ => return Ok(None),
        };
        Ok(Some(smallvec![vector]))
    }

    fn vector_type(&self, value: Value) -> VectorType {
        match self.builder.ty(value) {
            Type::Vector(vector) => vector,
            other => unreachable!("{other:?} is not a vector"),
        }
    }

    fn index(&self, vector: Value, index: Value) -> Result<u32, String> {
        let lanes = self.vector_type(vector).lanes();
        let number = self
            .builder
            .as_bits(index)
            .filter(|&number| number < lanes.into());
        number
            .map(|number| number as u32)
            .ok_or_else(|| format!("needs a constant from 0 to {} for its lane", lanes - 1))
    }

    pub fn dup(&mut self, scalar: Value) -> Value {
        match self.own.length {
            Length::Scalar => scalar,
            _ => self.builder.push(Op::Splat(scalar), self.own.ty()),
        }
    }

    pub fn lane(&mut self, vector: Value, index: Value) -> Result<Value, String> {
        let index = self.index(vector, index)?;
        Ok(self.builder.extract(vector, index))
    }

    fn with_lane(&mut self, vector: Value, index: Value, scalar: Value) -> Result<Value, String> {
        self.index(vector, index)?;
        let shape = Shape::new(self.own.element.size, Length::Full);
        let first = self.builder.int(Type::I32, 0);
        let (row, args) = match self.builder.ty(scalar).is_float() {
            true => (&V_INS_LANE, &[vector, index, scalar, first][..]),
            false => (&V_INS, &[vector, index, scalar][..]),
        };
        Ok(RowOp { row, shape }.emit(self.builder, self.own.ty(), args))
    }

    fn shuffle(&mut self, a: Value, b: Value, picks: impl Iterator<Item = u32>) -> Value {
        let mut args: SmallVec<[Value; 18]> = smallvec![a, b];
        for pick in picks {
            args.push(self.builder.int(Type::I32, pick.into()));
        }
        let vector = VectorType::new(self.vector_type(a).lane, args.len() as u32 - 2);
        let ty = Type::Vector(vector.expect("the number of lanes is a power of two"));
        self.builder
            .intrinsic(ty, Intrinsic::Vector(VectorOp::Shuffle), &args)
    }

    /// The even lanes of two vectors, and the odd ones.
    fn unzip(&mut self, a: Value, b: Value) -> [Value; 2] {
        let lanes = self.own.lanes();
        [0, 1].map(|odd| self.shuffle(a, b, (0..lanes).map(|at| 2 * at + odd)))
    }

    /// The reverse.
    fn zip(&mut self, a: Value, b: Value) -> [Value; 2] {
        let lanes = self.own.lanes();
        [0, lanes].map(|start| {
            self.shuffle(
                a,
                b,
                (start..start + lanes).map(|at| at / 2 + at % 2 * lanes),
            )
        })
    }

    /// Three vectors, with each of their lanes in turn taken from the place that `source` gives.
    fn rearrange_three(&mut self, [a, b, c]: [Value; 3], source: impl Fn(u32) -> u32) -> Vectors {
        let lanes = self.own.lanes();
        let mut results = Vectors::new();
        for start in [0, lanes, 2 * lanes] {
            let picks = (start..start + lanes).map(&source);
            let early = self.shuffle(a, b, picks.clone().map(|pick| pick % (2 * lanes)));
            let late = (0..)
                .zip(picks)
                .map(|(at, pick)| if pick < 2 * lanes { at } else { pick - lanes });
            results.push(self.shuffle(early, c, late));
        }
        results
    }

    fn deinterleave(&mut self, vectors: Vectors) -> Vectors {
        let lanes = self.own.lanes();
        match vectors[..] {
            [a, b] => self.unzip(a, b)[..].into(),
            [a, b, c] => self.rearrange_three([a, b, c], |at| at % lanes * 3 + at / lanes),
            [a, b, c, d] => {
                let [early_even, early_odd] = self.unzip(a, b);
                let [late_even, late_odd] = self.unzip(c, d);
                let [first, third] = self.unzip(early_even, late_even);
                let [second, fourth] = self.unzip(early_odd, late_odd);
                smallvec![first, second, third, fourth]
            }
            _ => vectors,
        }
    }

    fn interleave(&mut self, vectors: Vectors) -> Vectors {
        let lanes = self.own.lanes();
        match vectors[..] {
            [a, b] => self.zip(a, b)[..].into(),
            [a, b, c] => self.rearrange_three([a, b, c], |at| at % 3 * lanes + at / 3),
            [first, second, third, fourth] => {
                let [early_even, late_even] = self.zip(first, third);
                let [early_odd, late_odd] = self.zip(second, fourth);
                let early = self.zip(early_even, early_odd);
                early
                    .into_iter()
                    .chain(self.zip(late_even, late_odd))
                    .collect()
            }
            _ => vectors,
        }
    }

    /// Its values, which lie in a row.
    pub fn load(&mut self, address: Value, data: Data) -> Vectors {
        let bytes = self.builder.size_of(data.ty());
        (0..data.count)
            .map(|at| {
                self.builder
                    .load(data.ty(), address, (at * bytes) as i32, ANYWHERE)
            })
            .collect()
    }

    fn loads(&mut self, name: &str, args: &[Vectors], count: u32) -> Result<Vectors, String> {
        let length = if matches!(name, "load_copies" | "load_lanes") {
            Length::Scalar
        } else {
            self.own.length
        };
        let loaded = self.load(
            args[0][0],
            Data {
                length,
                count,
                ..self.own
            },
        );
        match name {
            "load_interleaved" => Ok(self.deinterleave(loaded)),
            "load_copies" => Ok(loaded.into_iter().map(|scalar| self.dup(scalar)).collect()),
            "load_lanes" => {
                let pairs = args[1].iter().zip(loaded);
                pairs
                    .map(|(&vector, scalar)| self.with_lane(vector, args[2][0], scalar))
                    .collect()
            }
            _ => Ok(loaded),
        }
    }

    fn stores(&mut self, name: &str, args: &[Vectors]) -> Result<Value, String> {
        let values: Vectors = match name {
            "store_interleaved" => self.interleave(args[1].clone()),
            "store_lanes" => args[1]
                .iter()
                .map(|&vector| self.lane(vector, args[2][0]))
                .collect::<Result<_, _>>()?,
            _ => args[1].clone(),
        };
        let bytes = self.builder.size_of(self.builder.ty(values[0]));
        let mut last = values[0];
        for (value, offset) in values.into_iter().zip((0..).step_by(bytes as usize)) {
            last = self.builder.store(value, args[0][0], offset, ANYWHERE);
        }
        Ok(last)
    }

    fn repeated_byte(&mut self, byte: usize) -> Value {
        let byte = self.builder.int(Type::I8, byte as i64);
        self.dup(byte)
    }

    /// The arguments are any bytes to keep, the table, and the indices.
    fn look_up(&mut self, args: &[Vectors]) -> Value {
        let old = (args.len() == 3).then(|| args[0][0]);
        let table = &args[args.len() - 2];
        let indices = args[args.len() - 1][0];
        let part_bytes = self.vector_type(table[0]).bytes() as usize;
        let shape = Shape::new(Size::Byte, self.own.length);
        let mut found = old;
        for (number, parts) in table.chunks(16 / part_bytes).enumerate() {
            let whole = match part_bytes {
                16 => parts[0],
                _ => self.shuffle(parts[0], parts[parts.len() - 1], 0..16),
            };
            let start = self.repeated_byte(16 * number);
            let own = if number == 0 {
                indices
            } else {
                self.builder.binary(BinaryOp::Sub, indices, start)
            };
            found = Some(match found {
                Some(found) => RowOp { row: &V_TBX, shape }.emit(
                    self.builder,
                    self.own.ty(),
                    &[found, whole, own],
                ),
                None => {
                    RowOp { row: &V_TBL, shape }.emit(self.builder, self.own.ty(), &[whole, own])
                }
            });
        }
        let found = found.expect("a table has a part");
        let table_bytes = part_bytes * table.len();
        if table_bytes.is_multiple_of(16) {
            return found;
        }
        // The last register has 8 bytes that are not the table's.
        let limit = self.repeated_byte(table_bytes);
        let is_inside = self.builder.compare(IntCond::ULt, indices, limit);
        let outside = old.unwrap_or_else(|| self.repeated_byte(0));
        self.builder.intrinsic(
            self.own.ty(),
            Intrinsic::Vector(VectorOp::Blend),
            &[is_inside, found, outside],
        )
    }
}
