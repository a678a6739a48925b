//! Legal orders for a band of loops, and the bounds that its loops get in a new order or in tiles.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::dependence::Dependence;
use super::model::LoopNode;
use super::poly::{Bounds, Poly, Var, add_distinct};

/// Each further bound at one end of a loop costs a comparison whenever the loop starts.
const MAX_BOUNDS: usize = 4;

/// A dependence's directions in the loops of a band, turned so that it runs forward in their
/// present order.
pub struct Vector {
    pub signs: Vec<Ordering>,
    pub cause: Option<Dependence>,
}

/// Fills the places from the outside in, each with the costliest loop that no open dependence runs
/// back in. Gives each loop with whether it is reversed, and the first vector that kept a loop from
/// its place.
pub fn nearest_legal_order(
    wanted: &[usize],
    vectors: &[Vector],
) -> (Vec<(usize, bool)>, Option<usize>) {
    let mut unplaced = wanted.to_vec();
    // The vectors that no placed loop carries.
    let mut open: Vec<usize> = (0..vectors.len()).collect();
    let mut order = Vec::new();
    let mut obstacle = None;
    while !unplaced.is_empty() {
        let going = |at: usize, sign: Ordering| {
            open.iter()
                .copied()
                .find(|&vector| vectors[vector].signs[at] == sign)
        };
        let place = unplaced
            .iter()
            .position(|&at| going(at, Greater).is_none() || going(at, Less).is_none());
        let place = place.expect("the outermost loop that is left has nothing running back in it");
        if place != 0 && obstacle.is_none() {
            obstacle = going(unplaced[0], Greater);
        }
        let at = unplaced.remove(place);
        order.push((at, going(at, Greater).is_some()));
        open.retain(|&vector| vectors[vector].signs[at] == Equal);
    }
    (order, obstacle)
}

/// Finds each loop's bounds in a new order by eliminating the indices from the inside out.
///
/// From `i` in `0..=n` and `j` in `0..=i`, with `i` innermost: the constraints that name `i` give
/// it `j..=n`, and leave `n - j >= 0`, which gives `j` the bounds `0..=n`.
pub fn with_new_bounds(band: &[LoopNode], order: &[(usize, bool)]) -> Option<Vec<LoopNode>> {
    let mut constraints: Vec<Poly> = Vec::new();
    for each in band {
        let index = Poly::var(each.index);
        constraints.extend(
            each.lowers
                .iter()
                .map(|lower| &index - lower)
                .chain(each.uppers.iter().map(|upper| upper - &index)),
        );
    }
    let mut permuted = Vec::new();
    for &(at, is_reversed) in order.iter().rev() {
        let old = &band[at];
        let mut new = LoopNode {
            lowers: Vec::new(),
            uppers: Vec::new(),
            step: if is_reversed { -old.step } else { old.step },
            ..old.clone()
        };
        for constraint in constraints.extract_if(.., |constraint| constraint.uses(old.index)) {
            let rest = constraint.substitute(old.index, &Poly::default());
            match constraint.factor_of(old.index).as_constant()? {
                1 => add_distinct(&mut new.lowers, -&rest, Greater),
                -1 => add_distinct(&mut new.uppers, rest, Less),
                _ => return None,
            }
        }
        constraints.extend(
            new.uppers
                .iter()
                .flat_map(|upper| new.lowers.iter().map(move |lower| upper - lower)),
        );
        let is_bounded = |ends: &[Poly]| (1..=MAX_BOUNDS).contains(&ends.len());
        if !is_bounded(&new.lowers) || !is_bounded(&new.uppers) {
            return None;
        }
        permuted.push(new);
    }
    permuted.reverse();
    Some(permuted)
}

/// Confines a loop to one tile, and gives the loop over the tiles. If that is to go outside other
/// loops, `hull` has their bounds.
pub fn strip_mine(each: &mut LoopNode, hull: Option<&[Bounds]>, size: i64) -> LoopNode {
    let index = Var::Tile(each.level() as u8);
    let mut tiles = LoopNode {
        index,
        step: size * each.step,
        trips: (each.trips / size as f64).max(1.0),
        ..each.clone()
    };
    if let Some(hull) = hull {
        tiles.lowers = each.lowers.iter().map(|lower| lower.least(hull)).collect();
        tiles.uppers = each
            .uppers
            .iter()
            .map(|upper| upper.greatest(hull))
            .collect();
    }
    let start = Poly::var(index);
    let end = &Poly::var(index) + (size - 1) * each.step;
    let (lower, upper) = if each.step > 0 {
        (start, end)
    } else {
        (end, start)
    };
    // The first tile starts at the loop's own bound, if the tiles share that.
    each.lowers
        .retain(|own| each.step < 0 || !tiles.lowers.contains(own));
    each.lowers.push(lower);
    each.uppers.push(upper);
    tiles
}
