//! Cuts the inner two loops of a band into tiles, if an outer loop reuses more than the cache holds
//! or an access still walks across rows.

use std::cmp::Ordering::{Greater, Less};

use super::super::cost::{LINE_BYTES, is_fixed, is_near};
use super::super::model::{LoopNode, Node};
use super::super::order::{Vector, strip_mine};
use super::super::poly::{Bounds, Var};
use super::Scheduler;

/// The second-level cache of a small machine.
const CACHE_BYTES: f64 = (512 << 10) as f64;
/// A tile that is reused has this many rows of a page each: a quarter of that cache.
const TILE_ROWS: i64 = 32;
const TILE_ROW_BYTES: i64 = 4096;
/// A tile that is walked across is two lines wide, and has at least this many elements in a row.
const LEAST_TILE_WIDTH: i64 = 16;
/// The lines of fewer rows than this stay in the nearest cache until they are walked again.
const LEAST_CROSSED_ROWS: f64 = 256.0;

struct Tiling {
    /// Where in the band the loops over the tiles go.
    place: usize,
    /// The turns of the inner two loops in one tile.
    sizes: [i64; 2],
}

impl Scheduler<'_, '_> {
    pub(super) fn tile(&mut self, mut band: Vec<LoopNode>, inside: &[Node]) -> Vec<LoopNode> {
        let Some(Tiling { place, sizes }) = self.wanted_tiling(&band, inside) else {
            return band;
        };
        if self.body.wants_small_code() || !self.may_tile(&band, inside, place) {
            return band;
        }
        let bounds_of = |each: &LoopNode| Bounds {
            index: each.index,
            lower: each.lowers[0].clone(),
            upper: each.uppers[0].clone(),
        };
        let hull: Vec<Bounds> = band[place..].iter().map(bounds_of).collect();
        let middle = band.len() - 2;
        let tiles = [
            strip_mine(&mut band[middle], Some(&hull), sizes[0]),
            strip_mine(&mut band[middle + 1], Some(&hull), sizes[1]),
        ];
        self.note_change(band[place].pos, |this| {
            let names = this.names(&band, &[middle, middle + 1]);
            format!(
                "loops {names} cut into tiles of {} by {}",
                sizes[0], sizes[1]
            )
        });
        band.splice(place..place, tiles);
        band
    }

    fn wanted_tiling(&self, band: &[LoopNode], inside: &[Node]) -> Option<Tiling> {
        let [around @ .., middle, inner] = band else {
            return None;
        };
        for reference in self.references(inside) {
            if middle.trips * inner.trips * reference.size as f64 <= CACHE_BYTES {
                continue;
            }
            let comes_back =
                |outer| is_fixed(reference, outer) && self.cost(inside, outer).is_finite();
            if is_near(reference, inner)
                && !is_fixed(reference, middle)
                && around.last().is_some_and(comes_back)
            {
                return Some(Tiling {
                    place: around.len() - 1,
                    sizes: [TILE_ROWS, TILE_ROW_BYTES / reference.size],
                });
            }
            let crosses_rows = !is_near(reference, inner) && !is_fixed(reference, inner);
            if is_near(reference, middle) && crosses_rows && inner.trips >= LEAST_CROSSED_ROWS {
                let width = (2 * LINE_BYTES / reference.size).max(LEAST_TILE_WIDTH);
                return Some(Tiling {
                    place: around.len(),
                    sizes: [width, TILE_ROWS],
                });
            }
        }
        None
    }

    /// The loops from `place` on must allow any order among themselves.
    fn may_tile(&mut self, band: &[LoopNode], inside: &[Node], place: usize) -> bool {
        let is_plain = |each: &LoopNode| {
            let own_tile = Var::Tile(each.level() as u8);
            each.step > 0
                && !each
                    .lowers
                    .iter()
                    .chain(&each.uppers)
                    .any(|end| end.uses(own_tile))
        };
        let allows_any_order = |vector: &Vector| {
            vector.signs[..place].contains(&Less) || !vector.signs.contains(&Greater)
        };
        self.private_cells(inside).is_empty()
            && band[place..].iter().all(is_plain)
            && self.vectors(band, inside).iter().all(allows_any_order)
    }
}
