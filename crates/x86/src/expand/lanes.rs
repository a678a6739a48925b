//! Moves between scalars and lanes, and between vectors of different lengths.

use planum_ir::{CastOp, Lane, Op, Type, Value, VectorType};
use planum_target::Extensions;
use planum_x86_isa::table::*;
use planum_x86_isa::{Length, Row};

use super::{Expander, vector_of};
use crate::own::RowOp;

const PIECE_BYTES: u32 = 16;

impl Expander<'_, '_> {
    /// Emits a row that every x86-64 has, or that the types in use show to be allowed.
    fn sure(&mut self, row: &'static Row, length: Length, ty: Type, args: &[Value]) -> Value {
        RowOp::new(row, length).emit(self.builder, ty, args)
    }

    fn prefers_integer_rows(&self) -> bool {
        self.vector.lane.ty().is_int() && self.sets.contains(Extensions::AVX2)
    }

    /// Part number `index` of a longer vector, with the result's type.
    pub(super) fn piece(&mut self, whole: Value, index: u32) -> Value {
        let ty = self.ty();
        if index == 0 {
            return self.sure(&MOVUPS, self.length(), ty, &[whole]);
        }
        let from = Length::holding(self.vector_type(whole).bytes());
        let rows = match (from, self.length()) {
            (Length::Y, _) => [&VEXTRACTF128, &VEXTRACTI128],
            (_, Length::X) => [&VEXTRACTF32X4, &VEXTRACTI32X4],
            _ => [&VEXTRACTF64X4, &VEXTRACTI64X4],
        };
        let index = self.immediate(index);
        let row = rows[usize::from(self.prefers_integer_rows())];
        self.sure(row, from, ty, &[whole, index])
    }

    /// The result from its two halves.
    pub(super) fn concatenate(&mut self, low: Value, high: Value) -> Value {
        let ty = self.ty();
        if crate::own::is_filled_with(self.builder, high, 0) || *self.builder.op(high) == Op::Undef
        {
            return self.with_zeros_after(low);
        }
        let rows = match self.length() {
            Length::Z => [&VINSERTF64X4, &VINSERTI64X4],
            _ => [&VINSERTF128, &VINSERTI128],
        };
        let second = self.immediate(1);
        let row = rows[usize::from(self.prefers_integer_rows())];
        self.sure(row, self.length(), ty, &[low, high, second])
    }

    /// A move clears all that lies beyond its length.
    pub(super) fn with_zeros_after(&mut self, short: Value) -> Value {
        let length = Length::holding(self.vector_type(short).bytes());
        self.sure(&MOVUPS, length, self.ty(), &[short])
    }

    pub(super) fn extract(&mut self, from: Value, index: u32) -> Value {
        let lane = self.vector.lane;
        let short = vector_of(lane, PIECE_BYTES);
        let from = match index / short.lanes() {
            0 => from,
            piece => self.as_type(short).piece(from, piece),
        };
        self.as_type(short)
            .extract_from_piece(from, index % short.lanes())
    }

    fn extract_from_piece(&mut self, from: Value, index: u32) -> Value {
        let lane = self.vector.lane;
        let (whole, first) = match lane {
            Lane::I8 => (Some(&PEXTRB), &MOVD_TO),
            Lane::I16 => (Some(&PEXTRW), &MOVD_TO),
            Lane::I32 => (Some(&PEXTRD), &MOVD_TO),
            Lane::I64 | Lane::I128 => (Some(&PEXTRQ), &MOVQ_TO_GENERAL),
            Lane::F32 | Lane::F64 => (None, &MOVUPS),
        };
        if index == 0 {
            return self.sure(first, Length::X, lane.ty(), &[from]);
        }
        if let Some(row) = whole.filter(|row| self.allows(row)) {
            let index = self.immediate(index);
            return self.sure(row, Length::X, lane.ty(), &[from, index]);
        }
        let (row, immediate) = match lane {
            Lane::I8 => (&PSRLDQ, index),
            _ if lane.bytes() == 4 => (&PSHUFD, index),
            // Both halves of the upper lane.
            _ => (&PSHUFD, 0xee),
        };
        let immediate = self.immediate(immediate);
        let moved = self.sure(row, Length::X, self.ty(), &[from, immediate]);
        self.sure(first, Length::X, lane.ty(), &[moved])
    }

    /// A vector with a scalar in its first lane, and zeros in the others.
    pub(super) fn in_first_lane(&mut self, scalar: Value) -> Value {
        let ty = self.ty();
        let lane = self.vector.lane.ty();
        if self.builder.as_bits(scalar).is_some() {
            let mut lanes = vec![self.builder.constant(lane, 0); self.vector.lanes() as usize];
            lanes[0] = scalar;
            return self.builder.build(ty, &lanes);
        }
        let is_loaded = matches!(self.builder.op(scalar), Op::Load { .. });
        match lane {
            Type::F64 => self.sure(&MOVQ, Length::X, ty, &[scalar]),
            Type::F32 if is_loaded => self.sure(&MOVSS_LOAD, Length::X, ty, &[scalar]),
            Type::F32 => {
                let zero = self.as_type(vector_of(Lane::F32, PIECE_BYTES)).zero();
                self.sure(&MOVSS, Length::X, ty, &[zero, scalar])
            }
            Type::I64 => self.sure(&MOVQ_FROM_GENERAL, Length::X, ty, &[scalar]),
            _ => {
                let word = self.builder.resize(CastOp::ZExt, scalar, Type::I32);
                self.sure(&MOVD, Length::X, ty, &[word])
            }
        }
    }

    /// The vector and the number of the lane that a scalar was taken from, if it was.
    fn origin(&self, scalar: Value) -> Option<(Value, u32)> {
        let (op, args) = RowOp::of(self.builder, scalar)?;
        let index_at = |args: &[Value]| Some(self.builder.as_bits(args[1])? as u32);
        let (vector, index) = match op.row.name() {
            "pextrb" | "pextrw" | "pextrd" | "pextrq" => (args[0], index_at(args)?),
            "movd_to" | "movq_to_general" | "movups" => (args[0], 0),
            _ => return None,
        };
        let is_alike = self.builder.ty(vector) == self.ty() && op.masking.is_none();
        let is_own_lane = op.row.name().len() != "pextrb".len()
            || op
                .row
                .name()
                .ends_with(['b', 'w', 'd', 'q'][self.vector.lane.bytes().ilog2() as usize]);
        (is_alike && is_own_lane).then_some((vector, index))
    }

    pub(super) fn build(&mut self, lanes: &[Value]) -> Value {
        let ty = self.ty();
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            return self.builder.push(Op::Splat(lanes[0]), ty);
        }
        if lanes[1..]
            .iter()
            .all(|&lane| self.builder.as_bits(lane) == Some(0))
        {
            return self.in_first_lane(lanes[0]);
        }
        if self.length() != Length::X {
            let half = Type::Vector(vector_of(self.vector.lane, self.vector.bytes() / 2));
            let (low, high) = lanes.split_at(lanes.len() / 2);
            let low = self.builder.build(half, low);
            let high = self.builder.build(half, high);
            return self.concatenate(low, high);
        }
        let insert = match self.vector.lane {
            Lane::I8 => Some(&PINSRB),
            Lane::I16 => Some(&PINSRW),
            Lane::I32 => Some(&PINSRD),
            Lane::I64 => Some(&PINSRQ),
            _ => None,
        };
        match insert.filter(|row| self.allows(row)) {
            Some(row) => self.insert_each(row, lanes),
            None if self.vector.lane == Lane::I8 => self.build_from_pairs(lanes),
            None => self.interleave_all(lanes),
        }
    }

    /// Starts from the vector that the lanes came from, where they stay in their places.
    fn insert_each(&mut self, row: &'static Row, lanes: &[Value]) -> Value {
        let source_of = |this: &Self, at: u32| {
            let (vector, index) = this.origin(lanes[at as usize])?;
            (index == at).then_some(vector)
        };
        let source = (0..lanes.len() as u32).find_map(|at| source_of(self, at));
        let mut vector = source.unwrap_or_else(|| self.in_first_lane(lanes[0]));
        for (at, &lane) in (0..).zip(lanes) {
            let is_there = match source {
                Some(_) => source_of(self, at) == source,
                None => at == 0 || self.builder.as_bits(lane) == Some(0),
            };
            if !is_there && *self.builder.op(lane) != Op::Undef {
                let index = self.immediate(at);
                vector = self.sure(row, Length::X, self.ty(), &[vector, lane, index]);
            }
        }
        vector
    }

    /// SSE2 can insert words, but not bytes.
    fn build_from_pairs(&mut self, bytes: &[Value]) -> Value {
        let mut words = Vec::new();
        for pair in bytes.chunks(2) {
            let low = self.builder.cast(CastOp::ZExt, pair[0], Type::I16);
            words.push(self.builder.with_bytes(low, 1, pair[1]));
        }
        let words = self.builder.build(self.with_lanes(Lane::I16), &words);
        self.retype(words, self.ty())
    }

    /// For lanes of four or eight bytes.
    fn interleave_all(&mut self, lanes: &[Value]) -> Value {
        let VectorType { lane, .. } = self.vector;
        let is_float = lane.ty().is_float();
        // A float is in the first lane of its register already.
        let mut pieces: Vec<Value> = match is_float {
            true => lanes.into(),
            false => lanes.iter().map(|&own| self.in_first_lane(own)).collect(),
        };
        while pieces.len() > 1 {
            let row = match (pieces.len(), is_float) {
                (2, true) => &MOVLHPS,
                (2, false) => &PUNPCKLQDQ,
                (_, true) => &UNPCKLPS,
                (_, false) => &PUNPCKLDQ,
            };
            let pairs = pieces.chunks(2);
            pieces = pairs
                .map(|pair| self.sure(row, Length::X, self.ty(), pair))
                .collect();
        }
        pieces[0]
    }
}
