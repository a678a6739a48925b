//! Reordering lanes, for arrays of structs and for arrays that are walked backward.

use planum_ir::*;
use planum_target::VectorAbilities as Able;

use super::lanes::{narrow_pieces, swap_bytes};
use super::machine::NARROW_BYTES;
use super::writer::{Address, Parts, Writer};

impl Writer<'_, '_> {
    pub fn reverse(&mut self, parts: &[Value]) -> Parts {
        let parts = parts.iter().rev();
        parts.map(|&part| self.reverse_part(part)).collect()
    }

    fn reverse_part(&mut self, part: Value) -> Value {
        let shape = self.shape(part);
        let last = self.lanes_per_part(shape.lane) - 1;
        if shape.lane != Lane::I8 || self.machine.can(Able::SHUFFLE_BYTES) {
            return self.shuffle(part, part, (0..shape.lanes()).map(|at| at ^ last));
        }
        let pairs = self.view(part, Lane::I16);
        let reversed = self.shuffle(
            pairs,
            pairs,
            (0..shape.lanes() / 2).map(|at| at ^ (last / 2)),
        );
        let reversed = swap_bytes(self, reversed);
        self.view(reversed, Lane::I8)
    }

    /// A vector whose lanes are picked from all those of the sources, which are alike.
    pub fn permute(&mut self, sources: &[Value], picks: &[u32]) -> Value {
        let lanes = self.shape(sources[0]).lanes();
        let mut used: Vec<u32> = picks.iter().map(|pick| pick / lanes).collect();
        used.sort_unstable();
        used.dedup();
        let first = sources[used[0] as usize];
        // Where each lane stands in the result so far, or in the first source to begin with.
        let mut places: Vec<u32> = picks.iter().map(|pick| pick % lanes).collect();
        if used.len() == 1 {
            return self.shuffle(first, first, places);
        }
        let mut result = first;
        for &source in &used[1..] {
            let step = picks.iter().zip(&places).map(|(&pick, &place)| {
                if pick / lanes == source {
                    lanes + pick % lanes
                } else {
                    place
                }
            });
            result = self.shuffle(result, sources[source as usize], step);
            places = (0..lanes).collect();
        }
        result
    }

    /// Loads structs of `members` equal fields, and gives the lanes of each field.
    pub fn load_members(&mut self, lane: Lane, members: u32, from: Address) -> Option<Vec<Parts>> {
        if !self.fills_parts(lane) {
            return None;
        }
        let vector_bytes = self.shuffled_bytes(lane, members);
        let count = vector_bytes / lane.bytes();
        let mut fields = vec![Parts::new(); members as usize];
        for batch in 0..self.lanes / count {
            let starts = (0..members).map(|at| (batch * members + at) * vector_bytes);
            let loaded: Parts = starts
                .map(|start| self.load_lanes(lane, count, from, start.into()))
                .collect();
            for (field, vector) in fields.iter_mut().zip(self.separate(loaded)) {
                field.push(vector);
            }
        }
        Some(fields.iter().map(|field| self.join_pieces(field)).collect())
    }

    /// The vectors that hold structs with these fields, in the order of memory.
    pub fn interleave(&mut self, fields: &[Parts]) -> Option<Parts> {
        let lane = self.shape(fields[0][0]).lane;
        if !self.fills_parts(lane) {
            return None;
        }
        let mut fields = fields.to_vec();
        if self.shuffled_bytes(lane, fields.len() as u32) == NARROW_BYTES {
            for field in &mut fields {
                *field = field
                    .iter()
                    .flat_map(|&part| narrow_pieces(self, part))
                    .collect();
            }
        }
        let batches = (0..fields[0].len()).map(|at| fields.iter().map(|field| field[at]).collect());
        Some(batches.flat_map(|batch| self.merge(batch)).collect())
    }

    /// Only the simplest patterns are worth the slow shuffles across a wide vector.
    fn shuffled_bytes(&self, lane: Lane, members: u32) -> u32 {
        if members == 2 && lane.bytes() >= 4 || members.is_power_of_two() && lane.bytes() == 4 {
            self.part_type(lane).bytes()
        } else {
            NARROW_BYTES
        }
    }

    /// Puts narrow vectors together to parts.
    fn join_pieces(&mut self, pieces: &[Value]) -> Parts {
        let piece = self.shape(pieces[0]);
        if piece == self.part_type(piece.lane) {
            return Parts::from_slice(pieces);
        }
        let join = |two: &[Value]| self.shuffle(two[0], two[1], 0..2 * piece.lanes());
        pieces.chunks(2).map(join).collect()
    }

    /// From vectors of whole structs to as many vectors, one for each field.
    fn separate(&mut self, vectors: Parts) -> Parts {
        let members = vectors.len() as u32;
        let shape = self.shape(vectors[0]);
        if members == 1 {
            return vectors;
        }
        if shape.lane.bytes() < 4 && !self.machine.can(Able::SHUFFLE_BYTES) {
            return (0..shape.lanes().ilog2()).fold(vectors, |vectors, _| self.riffle(&vectors));
        }
        if members % 2 == 1 {
            let field = |member: u32| {
                let picks: Vec<u32> = (0..shape.lanes()).map(|at| at * members + member).collect();
                self.permute(&vectors, &picks)
            };
            return (0..members).map(field).collect();
        }
        let [even, odd] = [0, 1].map(|parity| {
            let pick = |two: &[Value]| self.every_other(two[0], two[1], parity);
            let halved = vectors.chunks(2).map(pick).collect();
            self.separate(halved)
        });
        even.into_iter()
            .zip(odd)
            .flat_map(<[Value; 2]>::from)
            .collect()
    }

    /// The even or the odd lanes of `a` and then of `b`.
    fn every_other(&mut self, a: Value, b: Value, parity: u32) -> Value {
        let shape = self.shape(a);
        let lanes = shape.lanes();
        let wanted = |at: u32| 2 * at + parity;
        if shape.bytes() == NARROW_BYTES {
            return self.shuffle(a, b, (0..lanes).map(wanted));
        }
        // Picking within each half leaves the two middle quarters exchanged.
        let quarter = lanes / 4;
        let exchanged = |at: u32| [0, 2, 1, 3][(at / quarter) as usize] * quarter + at % quarter;
        let picked = self.shuffle(a, b, (0..lanes).map(exchanged).map(wanted));
        self.shuffle(picked, picked, (0..lanes).map(exchanged))
    }

    /// Zips the low halves of two wide vectors, and their high halves, in the cheap way: within each
    /// narrow piece first.
    fn zip_wide(&mut self, a: Value, b: Value) -> [Value; 2] {
        let lanes = self.shape(a).lanes();
        let half = lanes / 2;
        let quarter = lanes / 4;
        let [low, high] = [0, quarter].map(|start| {
            let taken = (start..start + quarter).chain(half + start..half + start + quarter);
            self.shuffle(a, b, taken.flat_map(|at| [at, lanes + at]))
        });
        [0, half].map(|start| {
            let piece = start..start + half;
            self.shuffle(low, high, piece.clone().chain(piece.map(|at| lanes + at)))
        })
    }

    /// The inverse of [`Writer::separate`].
    fn merge(&mut self, fields: Parts) -> Parts {
        let members = fields.len() as u32;
        let lanes = self.shape(fields[0]).lanes();
        if members.is_power_of_two() {
            return (0..members.ilog2()).fold(fields, |vectors, _| self.riffle(&vectors));
        }
        let vector = |number: u32| {
            let places = number * lanes..(number + 1) * lanes;
            let picks: Vec<u32> = places
                .map(|at| at % members * lanes + at / members)
                .collect();
            self.permute(&fields, &picks)
        };
        (0..members).map(vector).collect()
    }

    /// Cuts all the lanes in two halves and takes from each in turn, as with a deck of cards.
    ///
    /// Of `n` lanes, that moves lane `i` to `2 * i mod (n - 1)`. With `l` lanes in each of `k`
    /// vectors, `log2(l)` rounds thus move field `m` of struct `t` from `k * t + m` to `l * m + t`.
    fn riffle(&mut self, vectors: &[Value]) -> Parts {
        let shape = self.shape(vectors[0]);
        if shape.bytes() > NARROW_BYTES && vectors.len().is_multiple_of(2) {
            let (firsts, seconds) = vectors.split_at(vectors.len() / 2);
            let pairs = firsts.iter().zip(seconds);
            return pairs.flat_map(|(&a, &b)| self.zip_wide(a, b)).collect();
        }
        let lanes = shape.lanes();
        let half = lanes / 2;
        let zip = |first: usize| {
            let second = first + vectors.len();
            let a = vectors[first / 2];
            let mut b = vectors[second / 2];
            // Machines zip two low halves, or two high ones.
            if first % 2 != second % 2 {
                b = self.shuffle(b, b, (0..lanes).map(|at| at ^ half));
            }
            let start = first as u32 % 2 * half;
            self.shuffle(a, b, (start..start + half).flat_map(|at| [at, lanes + at]))
        };
        (0..vectors.len()).map(zip).collect()
    }
}
