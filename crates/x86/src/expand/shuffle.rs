//! Shuffles.
//!
//! A shuffle is taken as one of bytes, so that the type of its lanes does not hide a pattern: to
//! swap the halves of a vector of words is to swap two quadwords. Most instructions do the same in
//! each 16 bytes, which are called a *piece* here. The rules come in order of cost.

use planum_ir::{BinaryOp, Lane, Value, VectorOp};
use planum_x86_isa::table::*;
use planum_x86_isa::{Length, Row};
use smallvec::SmallVec;

use super::{Expander, vector_of};
use crate::own::{is_filled_with, uncast};

/// For each element of the result, its number among those of both sources.
pub type Picks = SmallVec<[u8; 64]>;

const PIECE: u8 = 16;
/// In the control of `pshufb`.
const CLEARS: u8 = 0x80;

#[derive(Clone)]
struct Shuffle {
    a: Value,
    b: Value,
    bytes: Picks,
}

impl Shuffle {
    fn len(&self) -> u8 {
        self.bytes.len() as u8
    }

    fn is_unary(&self) -> bool {
        self.a == self.b
    }

    fn swapped(&self) -> Shuffle {
        Shuffle {
            a: self.b,
            b: self.a,
            bytes: self.bytes.iter().map(|pick| pick ^ self.len()).collect(),
        }
    }

    /// Makes it unary if it reads only one source.
    fn simplified(mut self) -> Shuffle {
        let len = self.len();
        if self.bytes.iter().all(|&pick| pick >= len) {
            self.a = self.b;
        }
        if self.is_unary() || self.bytes.iter().all(|&pick| pick < len) {
            self.b = self.a;
            self.bytes = self.bytes.iter().map(|pick| pick % len).collect();
        }
        self
    }

    /// The picks of elements of `size` bytes, if those stay whole.
    fn elements(&self, size: u8) -> Option<Picks> {
        grouped(&self.bytes, size)
    }

    /// What it does to one piece of each source, if it does the same to all.
    fn in_each_piece(&self, size: u8) -> Option<Picks> {
        let len = self.len();
        let local = |at: u8, pick: u8| {
            (pick % len / PIECE == at / PIECE).then_some(pick % PIECE + pick / len * PIECE)
        };
        let all: Picks = (0..)
            .zip(&self.bytes)
            .map(|(at, &pick)| local(at, pick))
            .collect::<Option<_>>()?;
        let mut pieces = all.chunks(PIECE.into());
        let first = pieces.next()?;
        pieces
            .all(|piece| piece == first)
            .then(|| grouped(first, size))?
    }

    fn stays_in_pieces(&self) -> bool {
        let mut picks = (0..).zip(&self.bytes);
        picks.all(|(at, pick): (u8, _)| pick % self.len() / PIECE == at / PIECE)
    }

    /// Whether each piece gets these picks of elements.
    fn is(&self, size: u8, wanted: impl Fn(u8) -> u8) -> bool {
        let modulus = if self.is_unary() { 1 } else { 2 } * PIECE / size;
        let matches = |picks: Picks| {
            (0..)
                .zip(picks)
                .all(|(at, pick)| pick == wanted(at) % modulus)
        };
        self.in_each_piece(size).is_some_and(matches)
    }
}

fn grouped(bytes: &[u8], size: u8) -> Option<Picks> {
    let element = |group: &[u8]| {
        let is_whole =
            group[0].is_multiple_of(size) && (group[0]..).zip(group).all(|(a, &b)| a == b);
        is_whole.then_some(group[0] / size)
    };
    bytes.chunks(size.into()).map(element).collect()
}

/// The immediate that holds the low `bits` of each pick.
fn immediate_of(picks: &[u8], bits: u32) -> u32 {
    let field = |pick: u8| u32::from(pick) & ((1 << bits) - 1);
    picks
        .iter()
        .rev()
        .fold(0, |all, &pick| all << bits | field(pick))
}

type Rule = fn(&mut Expander<'_, '_>, &Shuffle) -> Option<Value>;

const RULES: &[Rule] = &[
    |this, shuffle| this.broadcast(shuffle),
    |this, shuffle| this.permute_in_pieces(shuffle),
    |this, shuffle| this.shift_in_zeros(shuffle),
    |this, shuffle| this.blend_constant(shuffle),
    |this, shuffle| this.interleave(shuffle),
    |this, shuffle| this.pick_halves(shuffle),
    |this, shuffle| this.slide(shuffle),
    |this, shuffle| this.permute_across_pieces(shuffle),
];

impl Expander<'_, '_> {
    pub(super) fn shuffle(&mut self, args: &[Value]) -> Option<Value> {
        let from = self.vector_type(args[0]);
        let number = |&pick: &Value| self.builder.as_bits(pick).unwrap_or_default() as u8;
        let picks: Picks = args[2..].iter().map(number).collect();
        let size = from.lane.bytes() as u8;
        let bytes = picks
            .iter()
            .flat_map(|pick| (0..size).map(move |byte| pick * size + byte));
        self.resizing_shuffle([args[0], args[1]], bytes.collect())
    }

    fn resizing_shuffle(&mut self, [a, b]: [Value; 2], bytes: Picks) -> Option<Value> {
        let from = self.vector_type(a);
        let from_len = from.bytes() as u8;
        let len = bytes.len() as u8;
        if len == from_len {
            return self.shuffle_bytes(a, b, bytes);
        }
        if len < from_len {
            if let Some(&[piece]) = grouped(&bytes, len).as_deref() {
                let source = if piece * len < from_len { a } else { b };
                return Some(self.piece(source, (piece % (from_len / len)).into()));
            }
            if !self.as_type(from).allows(&VPERMD) {
                return None;
            }
            let repeated = bytes.iter().copied().cycle().take(from_len.into());
            let long = self.as_type(from).shuffle_bytes(a, b, repeated.collect())?;
            return Some(self.piece(long, 0));
        }
        let double = vector_of(from.lane, 2 * from.bytes());
        if let Some(&[low, high]) = grouped(&bytes, from_len).as_deref() {
            let sources = [a, b];
            return Some(self.concatenate(sources[usize::from(low)], sources[usize::from(high)]));
        }
        let both = self.as_type(double).concatenate(a, b);
        self.resizing_shuffle([both, both], bytes)
    }

    pub(super) fn shuffle_bytes(&mut self, a: Value, b: Value, bytes: Picks) -> Option<Value> {
        let [a, b] = [a, b].map(|source| uncast(self.builder, source));
        let shuffle = Shuffle { a, b, bytes }.simplified();
        if shuffle.bytes.iter().copied().eq(0..shuffle.len()) {
            return Some(self.retype(shuffle.a, self.ty()));
        }
        let swapped = (!shuffle.is_unary()).then(|| shuffle.swapped());
        for rule in RULES {
            let mut orders = std::iter::once(&shuffle).chain(&swapped);
            if let Some(value) = orders.find_map(|order| rule(self, order)) {
                return Some(value);
            }
        }
        match shuffle.is_unary() {
            true => self
                .by_table(&shuffle)
                .or_else(|| self.without_table(&shuffle)),
            false => self
                .every_other(&shuffle)
                .or_else(|| self.each_then_blend(&shuffle)),
        }
    }

    /// Takes the row for floats if the lanes are such, or if only that is allowed.
    fn in_domain(&self, integers: &'static Row, floats: &'static Row) -> &'static Row {
        let prefers_floats = self.vector.lane.ty().is_float() || !self.allows(integers);
        if prefers_floats && self.allows(floats) {
            floats
        } else {
            integers
        }
    }

    fn broadcast(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let rows = [
            (1, &VPBROADCASTB),
            (2, &VPBROADCASTW),
            (4, &VPBROADCASTD),
            (8, &VPBROADCASTQ),
        ];
        let is_first = |size| {
            shuffle
                .elements(size)
                .is_some_and(|picks| picks.iter().all(|&pick| pick == 0))
        };
        let (_, row) = rows.into_iter().find(|&(size, _)| is_first(size))?;
        self.row(row, &[shuffle.a])
    }

    fn permute_in_pieces(&mut self, shuffle: &Shuffle) -> Option<Value> {
        if !shuffle.is_unary() {
            return None;
        }
        if let Some(picks) = shuffle.in_each_piece(4) {
            let row = self.in_domain(&PSHUFD, &VPERMILPS_IMM);
            return self.row_with(row, &[shuffle.a], immediate_of(&picks, 2));
        }
        let words = shuffle.in_each_piece(2)?;
        match words.split_at(4) {
            (low, [4, 5, 6, 7]) if low.iter().all(|&pick| pick < 4) => {
                self.row_with(&PSHUFLW, &[shuffle.a], immediate_of(low, 2))
            }
            ([0, 1, 2, 3], high) if high.iter().all(|&pick| pick >= 4) => {
                self.row_with(&PSHUFHW, &[shuffle.a], immediate_of(high, 2))
            }
            _ => None,
        }
    }

    fn shift_in_zeros(&mut self, shuffle: &Shuffle) -> Option<Value> {
        if shuffle.is_unary() || !is_filled_with(self.builder, shuffle.b, 0) {
            return None;
        }
        let len = i32::from(shuffle.len());
        let moves_by = |distance: i32| {
            (0..).zip(&shuffle.bytes).all(|(at, &pick): (i32, _)| {
                match (0..i32::from(PIECE)).contains(&(at % i32::from(PIECE) + distance)) {
                    true => i32::from(pick) == at + distance,
                    false => i32::from(pick) >= len,
                }
            })
        };
        let distance = (-15..16).find(|&distance| moves_by(distance))?;
        let row = if distance < 0 { &PSLLDQ } else { &PSRLDQ };
        self.row_with(row, &[shuffle.a], distance.unsigned_abs())
    }

    /// Each element stays in its place, and comes from either source.
    fn blend_constant(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let sources = [shuffle.a, shuffle.b];
        let choices = |picks: Picks| {
            let count = picks.len() as u8;
            let stays = (0..)
                .zip(&picks)
                .all(|(at, pick): (u8, _)| pick % count == at);
            let from_second: Picks = picks.iter().map(|pick| pick / count).collect();
            stays.then(|| immediate_of(&from_second, 1))
        };
        if let Some(bits) = shuffle.elements(4).and_then(choices) {
            let row = self.in_domain(&VPBLENDD, &BLENDPS);
            match bits {
                _ if self.allows(row) => return self.row_with(row, &sources, bits),
                0b0001 if self.length() == Length::X => return self.row(&MOVSS, &sources),
                0b0011 if self.length() == Length::X => return self.row(&MOVSD, &sources),
                _ => {}
            }
        }
        let bits = shuffle.in_each_piece(2).and_then(choices)?;
        self.row_with(&PBLENDW, &sources, bits)
    }

    fn interleave(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let rows = [
            (8, [&PUNPCKLQDQ, &PUNPCKHQDQ], [&UNPCKLPD, &UNPCKHPD]),
            (4, [&PUNPCKLDQ, &PUNPCKHDQ], [&UNPCKLPS, &UNPCKHPS]),
            (2, [&PUNPCKLWD, &PUNPCKHWD], [&PUNPCKLWD, &PUNPCKHWD]),
            (1, [&PUNPCKLBW, &PUNPCKHBW], [&PUNPCKLBW, &PUNPCKHBW]),
        ];
        for (size, integers, floats) in rows {
            let count = PIECE / size;
            for half in 0..2 {
                if shuffle.is(size, |at| half * count / 2 + at / 2 + at % 2 * count) {
                    let half = usize::from(half);
                    let row = self.in_domain(integers[half], floats[half]);
                    return self.row(row, &[shuffle.a, shuffle.b]);
                }
            }
        }
        None
    }

    /// The low half of each piece comes from the first source, and the high half from the second.
    fn pick_halves(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let sources = [shuffle.a, shuffle.b];
        if let Some(picks) = shuffle.in_each_piece(4)
            && matches!(picks[..], [0..4, 0..4, 4..8, 4..8])
        {
            return self.row_with(&SHUFPS, &sources, immediate_of(&picks, 2));
        }
        let quads = shuffle.elements(8)?;
        let count = quads.len() as u8;
        let alternates = (0..)
            .zip(&quads)
            .all(|(at, pick): (u8, _)| pick / count == at % 2);
        match shuffle.stays_in_pieces() && (alternates || shuffle.is_unary()) {
            true => self.row_with(&SHUFPD, &sources, immediate_of(&quads, 1)),
            false => None,
        }
    }

    /// Takes consecutive bytes from both sources.
    fn slide(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let distance = (1..PIECE).find(|distance| shuffle.is(1, |at| at + distance))?;
        if self.allows(&PALIGNR) {
            return self.row_with(&PALIGNR, &[shuffle.b, shuffle.a], distance.into());
        }
        let low = self.row_with(&PSRLDQ, &[shuffle.a], distance.into())?;
        let high = self.row_with(&PSLLDQ, &[shuffle.b], (PIECE - distance).into())?;
        self.row(&POR, &[low, high])
    }

    fn permute_across_pieces(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let Shuffle { a, b, .. } = *shuffle;
        if self.length() == Length::Y {
            if shuffle.is_unary()
                && self.allows(&VPERMQ_IMM)
                && let Some(quads) = shuffle.elements(8)
            {
                let row = self.in_domain(&VPERMQ_IMM, &VPERMPD_IMM);
                return self.row_with(row, &[a], immediate_of(&quads, 2));
            }
            if let Some(pieces) = shuffle.elements(PIECE) {
                let row = self.in_domain(&VPERM2I128, &VPERM2F128);
                return self.row_with(row, &[a, b], immediate_of(&pieces, 4));
            }
        }
        if shuffle.is_unary() && shuffle.stays_in_pieces() && self.allows(&PSHUFB) {
            return None;
        }
        let rows = [
            (Lane::I32, &VPERMD, &VPERMT2D),
            (Lane::I16, &VPERMW, &VPERMT2W),
            (Lane::I8, &VPERMB, &VPERMT2B),
        ];
        for (lane, of_one, of_two) in rows {
            let row = if shuffle.is_unary() { of_one } else { of_two };
            if self.allows(row)
                && let Some(picks) = shuffle.elements(lane.bytes() as u8)
            {
                let control = self.constant(lane, picks);
                return match shuffle.is_unary() {
                    true => self.row(row, &[control, a]),
                    false => self.row(row, &[a, control, b]),
                };
            }
        }
        None
    }

    /// The bytes that `is_wanted` chooses, by `pshufb`, with zeros for the others.
    fn look_up(
        &mut self,
        source: Value,
        bytes: &[u8],
        is_wanted: impl Fn(u8, u8) -> bool,
    ) -> Option<Value> {
        let entry = |(at, &pick): (u8, &u8)| {
            if is_wanted(at, pick) {
                pick % PIECE
            } else {
                CLEARS
            }
        };
        let control = self.constant(Lane::I8, (0..).zip(bytes).map(entry));
        self.row(&PSHUFB, &[source, control])
    }

    fn by_table(&mut self, shuffle: &Shuffle) -> Option<Value> {
        if !self.allows(&PSHUFB) {
            return None;
        }
        if shuffle.stays_in_pieces() {
            return self.look_up(shuffle.a, &shuffle.bytes, |_, _| true);
        }
        let stays = |at: u8, pick: u8| at / PIECE == pick / PIECE;
        let exchanged = self.row_with(&VPERMQ_IMM, &[shuffle.a], immediate_of(&[2, 3, 0, 1], 2))?;
        let far = self.look_up(exchanged, &shuffle.bytes, |at, pick| !stays(at, pick))?;
        if !(0..).zip(&shuffle.bytes).any(|(at, &pick)| stays(at, pick)) {
            return Some(far);
        }
        let near = self.look_up(shuffle.a, &shuffle.bytes, stays)?;
        self.row(&POR, &[near, far])
    }

    /// What SSE2 can do to words and bytes in a few steps.
    fn without_table(&mut self, shuffle: &Shuffle) -> Option<Value> {
        if self.length() != Length::X {
            return None;
        }
        if let Some(even) = self.every_other(shuffle) {
            return Some(even);
        }
        let Some(words) = shuffle.elements(2) else {
            // The bytes of each word may have changed places.
            let unswapped: Picks = shuffle.bytes.iter().map(|pick| pick ^ 1).collect();
            grouped(&unswapped, 2)?;
            let moved = self.shuffle_bytes(shuffle.a, shuffle.a, unswapped)?;
            let upper = self.row_with(&PSLLW_IMM, &[moved], 8)?;
            let lower = self.row_with(&PSRLW_IMM, &[moved], 8)?;
            return self.row(&POR, &[upper, lower]);
        };
        // Each half of the result may draw on two doublewords, which are brought there first.
        let mut doubles = Picks::new();
        let mut orders = [0; 2];
        for (order, half) in orders.iter_mut().zip(words.chunks(4)) {
            let first = half.iter().map(|pick| pick / 2).min()?;
            let second = half.iter().map(|pick| pick / 2).max()?;
            let place = |&pick: &u8| {
                Some([first, second].iter().position(|&own| own == pick / 2)? as u8 * 2 + pick % 2)
            };
            *order = immediate_of(&half.iter().map(place).collect::<Option<Picks>>()?, 2);
            doubles.extend([first, second]);
        }
        let mut value = shuffle.a;
        if doubles[..] != [0, 1, 2, 3] {
            value = self.row_with(&PSHUFD, &[value], immediate_of(&doubles, 2))?;
        }
        let value = self.row_with(&PSHUFLW, &[value], orders[0])?;
        self.row_with(&PSHUFHW, &[value], orders[1])
    }

    /// The even or the odd bytes or words of both sources, by packing.
    fn every_other(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let modulus = if shuffle.is_unary() { 1 } else { 2 } * u32::from(shuffle.len());
        let takes = |size: u8, parity: u32| {
            let wanted = |at: u32| (2 * at + parity) % (modulus / u32::from(size));
            let picks = shuffle.elements(size).unwrap_or_default();
            !picks.is_empty()
                && (0..)
                    .zip(picks)
                    .all(|(at, pick)| u32::from(pick) == wanted(at))
        };
        let cases = [(1, 0), (1, 1), (2, 0), (2, 1)];
        let (size, parity) = cases
            .into_iter()
            .find(|&(size, parity)| takes(size, parity))?;
        if !self.allows(&PACKSSDW) {
            return None;
        }
        let (narrow, wide) = if size == 1 {
            (Lane::I8, Lane::I16)
        } else {
            (Lane::I16, Lane::I32)
        };
        let bytes = self.vector.bytes();
        let mut widened = self.as_type(vector_of(wide, bytes));
        let halves = [shuffle.a, shuffle.b].map(|source| match (narrow, parity) {
            (Lane::I8, 0) => widened.on_lanes_with(wide, BinaryOp::And, source, 0xff),
            (Lane::I8, _) => widened.on_lanes_with(wide, BinaryOp::LShr, source, 8),
            (_, 0) => {
                let raised = widened.on_lanes_with(wide, BinaryOp::Shl, source, 16);
                widened.on_lanes_with(wide, BinaryOp::AShr, raised, 16)
            }
            _ => widened.on_lanes_with(wide, BinaryOp::AShr, source, 16),
        });
        let pack = if size == 1 {
            VectorOp::PackUnsigned
        } else {
            VectorOp::PackSigned
        };
        let packed = self
            .as_type(vector_of(narrow, bytes))
            .generic(pack, &halves);
        Some(self.retype(packed, self.ty()))
    }

    /// Brings the elements of each source to their places, and then merges the two.
    fn each_then_blend(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let len = shuffle.len();
        if shuffle.elements(4).is_none() && shuffle.stays_in_pieces() && self.allows(&PSHUFB) {
            let first = self.look_up(shuffle.a, &shuffle.bytes, |_, pick| pick < len)?;
            let second = self.look_up(shuffle.b, &shuffle.bytes, |_, pick| pick >= len)?;
            return self.bitwise(BinaryOp::Or, first, second);
        }
        let own_picks = |source: u8| {
            let pick = |(at, &pick): (u8, &u8)| if pick / len == source { pick % len } else { at };
            (0..).zip(&shuffle.bytes).map(pick).collect::<Picks>()
        };
        let a = self.shuffle_bytes(shuffle.a, shuffle.a, own_picks(0))?;
        let b = self.shuffle_bytes(shuffle.b, shuffle.b, own_picks(1))?;
        let in_place = (0..)
            .zip(&shuffle.bytes)
            .map(|(at, pick): (u8, _)| at + pick / len * len);
        let merge = Shuffle {
            a,
            b,
            bytes: in_place.collect(),
        };
        if let Some(value) = self.blend_constant(&merge) {
            return Some(value);
        }
        let from_first = shuffle
            .bytes
            .iter()
            .map(|&pick| if pick < len { 0xff } else { 0 });
        let mask = self.constant(Lane::I8, from_first);
        let bytes = vector_of(Lane::I8, len.into());
        let merged = self.as_type(bytes).blend(mask, a, b)?;
        Some(self.retype(merged, self.ty()))
    }
}
