//! Shuffles: one of the instructions for a regular order, or else a lookup in a table.

use planum_ir::{Type, Value};
use smallvec::SmallVec;

use super::{Expander, whole};
use crate::isa::*;

const REGISTER_BYTES: u32 = 16;
const LANE_SIZES: [Size; 4] = [Size::Double, Size::Single, Size::Half, Size::Byte];

/// For each byte of the result, its source and its offset there.
struct Picks(SmallVec<[(Value, u32); 16]>);

/// The operand and the lane that a lane of the result comes from, given how many lanes there are.
type Order = fn(u32, u32) -> (u32, u32);

const PERMUTATIONS: [(&Row, Order); 6] = [
    (&V_ZIP1, |at, _| (at % 2, at / 2)),
    (&V_ZIP2, |at, count| (at % 2, (at + count) / 2)),
    (&V_UZP1, |at, count| (2 * at / count, 2 * at % count)),
    (&V_UZP2, |at, count| (2 * at / count, 2 * at % count + 1)),
    (&V_TRN1, |at, _| (at % 2, at & !1)),
    (&V_TRN2, |at, _| (at % 2, at | 1)),
];

impl Picks {
    /// The two operands for which lanes of this size come in this order, if there are such.
    fn operands(&self, size: Size, order: impl Fn(u32) -> (u32, u32)) -> Option<[Value; 2]> {
        let mut operands = [None; 2];
        for (at, &(source, offset)) in (0..).zip(&self.0) {
            let (operand, lane) = order(at / size.bytes());
            let is_same = *operands[operand as usize].get_or_insert(source) == source;
            if !is_same || offset != lane * size.bytes() + at % size.bytes() {
                return None;
            }
        }
        let first = operands[0].or(operands[1])?;
        Some([first, operands[1].unwrap_or(first)])
    }
}

impl Expander<'_, '_> {
    pub(super) fn shuffle(&mut self, args: &[Value]) -> Option<Value> {
        let source = self.type_of(args[0]);
        let lane_bytes = source.lane.bytes();
        let mut picks = Picks(SmallVec::new());
        for &pick in &args[2..] {
            let lane = self.builder.as_bits(pick)? as u32;
            let start = lane % source.lanes() * lane_bytes;
            let from = args[(lane / source.lanes()) as usize];
            picks
                .0
                .extend((start..start + lane_bytes).map(|offset| (from, offset)));
        }
        if let Some([only, _]) = picks.operands(Size::Byte, |at| (0, at)) {
            return if source == self.vector {
                Some(only)
            } else {
                self.bitwise(&V_MOV, &[only])
            };
        }
        self.regular(&picks, Length::Full)
            .or_else(|| self.regular(&picks, Length::Short))
            .or_else(|| self.with_one_lane(&picks))
            .or_else(|| self.look_up(&picks))
    }

    /// By one instruction of this length, whose result may be longer than is wanted.
    fn regular(&mut self, picks: &Picks, length: Length) -> Option<Value> {
        let bytes = if length == Length::Full {
            REGISTER_BYTES
        } else {
            8
        };
        if bytes < self.vector.bytes() {
            return None;
        }
        let start = picks.0[0].1;
        for size in LANE_SIZES.into_iter().filter(|size| size.bytes() < bytes) {
            let shape = Shape::new(size, length);
            let count = bytes / size.bytes();
            if let Some([only, _]) = picks.operands(size, |_| (0, start / size.bytes())) {
                let lane = self.number(start / size.bytes());
                return self.shaped(&V_DUP_LANE, shape, &[only, lane]);
            }
            for (row, order) in PERMUTATIONS {
                if let Some(operands) = picks.operands(size, |at| order(at, count)) {
                    return self.shaped(row, shape, &operands);
                }
            }
            for (row, group_bytes) in [(&V_REV16, 2), (&V_REV32, 4), (&V_REV64, 8)] {
                if group_bytes > size.bytes()
                    && let Some([only, _]) =
                        picks.operands(size, |at| (0, at ^ (group_bytes / size.bytes() - 1)))
                {
                    return self.shaped(row, shape, &[only]);
                }
            }
        }
        if start >= bytes {
            return None;
        }
        let window = |at: u32| ((start + at) / bytes % 2, (start + at) % bytes);
        let [low, high] = picks.operands(Size::Byte, window)?;
        let start = self.number(start);
        let row = if length == Length::Full {
            &V_EXT
        } else {
            &V_EXT_SHORT
        };
        self.shaped(row, Shape::new(Size::Byte, length), &[low, high, start])
    }

    /// By an `ins`, if all lanes but one stay where they are.
    fn with_one_lane(&mut self, picks: &Picks) -> Option<Value> {
        for size in LANE_SIZES {
            for (changed, bytes) in (0..).zip(picks.0.chunks(size.bytes() as usize)) {
                let from = bytes[0].1 / size.bytes();
                if let Some([old, new]) =
                    picks.operands(size, |at| if at == changed { (1, from) } else { (0, at) })
                {
                    let args = [old, self.number(changed), new, self.number(from)];
                    return self.shaped(&V_INS_LANE, Shape::new(size, Length::Full), &args);
                }
            }
        }
        None
    }

    /// A table of two registers would need them in a row, so each source has a lookup of its own.
    fn look_up(&mut self, picks: &Picks) -> Option<Value> {
        let first = picks.0[0].0;
        let indices = self.indices_into(first, picks);
        let found = self.bitwise(&V_TBL, &[first, indices])?;
        let Some(&(second, _)) = picks.0.iter().find(|pick| pick.0 != first) else {
            return Some(found);
        };
        let indices = self.indices_into(second, picks);
        self.bitwise(&V_TBX, &[found, second, indices])
    }

    fn indices_into(&mut self, source: Value, picks: &Picks) -> Value {
        const NOWHERE: u32 = 0xff;
        let mut lanes = SmallVec::<[Value; 16]>::new();
        for at in 0..REGISTER_BYTES as usize {
            let pick = picks.0.get(at).filter(|pick| pick.0 == source);
            lanes.push(
                self.builder
                    .int(Type::I8, pick.map_or(NOWHERE, |pick| pick.1).into()),
            );
        }
        self.builder.build(whole(), &lanes)
    }
}
