//! Vectorizes straight-line code: statements that do the same to adjacent elements, and long sums
//! of terms that are alike.
//!
//! It works on stretches of a block in which nothing but plain stores has an effect. From the
//! stored values or the terms it follows the operands back, as long as all lanes do the same.

mod bundles;
mod stretch;

use planum_ir::*;

use self::bundles::Bundler;
use self::stretch::Stretch;
use super::import::lane_for;
use super::machine::{Machine, NARROW_BYTES};
use super::reduction::Reduction;
use super::writer::{Address, Parts};
use crate::body::cleanup::cleanup;
use crate::body::{Body, Verdict};
use crate::memory::Objects;

const PASS: &str = "vectorize";
/// Fewer lanes gain too little, unless they fill a register.
const MIN_LANES: usize = 4;
/// No sum has more lanes, so that the bytes of one fill the widest register.
const MAX_SUM_LANES: usize = 32;

/// Stores to adjacent elements, from the lowest address up.
type Chain = Vec<Value>;

struct Vectorizer {
    machine: Machine,
    /// Chains of fewer bytes are left alone.
    least_bytes: u32,
    /// Only a function with some chain or long sum pays for these.
    analyses: Option<(Objects, Vec<u32>)>,
    has_changed: bool,
}

pub fn vectorize_statements(body: &mut Body) -> bool {
    Machine::of(body).is_some_and(|machine| vectorize(body, machine, 0))
}

/// Takes only what fills the widest vectors. That beats vectorizing a loop around it, which would
/// have to shuffle the elements apart and together again.
pub fn vectorize_wide_statements(body: &mut Body) -> bool {
    Machine::of(body).is_some_and(|machine| vectorize(body, machine, machine.bytes))
}

fn vectorize(body: &mut Body, machine: Machine, least_bytes: u32) -> bool {
    let mut vectorizer = Vectorizer {
        machine,
        least_bytes,
        analyses: None,
        has_changed: false,
    };
    for block in body.layout.clone() {
        for stretch in Stretch::all_in(body, block) {
            vectorizer.stretch(body, &stretch);
        }
    }
    vectorizer.has_changed && cleanup(body)
}

impl Vectorizer {
    fn stretch(&mut self, body: &mut Body, stretch: &Stretch) {
        for chains in stretch.chains(body) {
            let (_, _, value, _) = stretch::store_of(body, chains[0][0]);
            let bytes = body.size_of(body.ty(value));
            self.cover(body, stretch, chains, (self.machine.bytes / bytes) as usize);
        }
        if self.least_bytes == 0 {
            for sum in stretch.long_sums(body, MIN_LANES) {
                self.has_changed |= self.try_sum(body, stretch, sum).is_some();
            }
        }
    }

    /// Vectorizes what it can of the chains to one array, in pieces of `lanes` stores or fewer.
    fn cover(&mut self, body: &mut Body, stretch: &Stretch, chains: Vec<Chain>, lanes: usize) {
        let Some(&first) = chains.iter().flatten().next() else {
            return;
        };
        let (_, _, value, _) = stretch::store_of(body, first);
        let bytes = lanes as u32 * body.size_of(body.ty(value));
        if bytes < self.least_bytes || lanes < MIN_LANES && bytes < NARROW_BYTES {
            return;
        }
        let (pieces, mut left): (Vec<Chain>, Vec<Chain>) = chains
            .iter()
            .flat_map(|chain| chain.chunks(lanes).map(<[Value]>::to_vec))
            .partition(|piece| piece.len() == lanes);
        // Pieces often share most of their work, which goes only if all are vectorized.
        if pieces.len() < 2 || self.try_stores(body, stretch, &pieces).is_none() {
            for piece in pieces {
                if self
                    .try_stores(body, stretch, std::slice::from_ref(&piece))
                    .is_none()
                {
                    left.push(piece);
                }
            }
        }
        self.cover(body, stretch, left, lanes / 2);
    }

    fn bundler<'s>(&'s mut self, body: &mut Body, stretch: &'s Stretch) -> Bundler<'s> {
        let (objects, uses) = self
            .analyses
            .get_or_insert_with(|| (Objects::new(body), body.use_counts()));
        Bundler::new(stretch, objects, uses, self.machine)
    }

    fn try_stores(&mut self, body: &mut Body, stretch: &Stretch, pieces: &[Chain]) -> Option<()> {
        let stores = pieces.concat();
        let last = stretch.last_of(&stores);
        let mut bundler = self.bundler(body, stretch);
        let mut nodes = Vec::new();
        for piece in pieces {
            let values = piece.iter().map(|&store| stretch::store_of(body, store).2);
            let values: Vec<Value> = values.collect();
            nodes.push(bundler.bundle(body, &values)?);
        }
        if !stretch.can_wait_for(body, bundler.objects, &stores, last) {
            return None;
        }
        body.move_before(last);
        let lanes = pieces[0].len() as u32;
        bundler.replace(body, lanes, &stores, |emitter| {
            let mut roots = Parts::new();
            for (piece, &node) in pieces.iter().zip(&nodes) {
                let body = &*emitter.out.body;
                let (base, offset, value, _) = stretch::store_of(body, piece[0]);
                let lane = lane_for(body, body.ty(value))?;
                let to = Address {
                    base,
                    offset: offset.into(),
                    access: stretch::common_access(body, piece),
                    pinned_before: None,
                };
                let parts = emitter.lanes(node, lane)?;
                roots.extend(emitter.out.store_parts(&parts, lanes * lane.bytes(), to));
            }
            Some(roots)
        })?;
        body.remark_on(PASS, Verdict::Done, last, |_| {
            format!("{} stores vectorized with {lanes} lanes", stores.len())
        });
        for store in stores {
            body.remove(store);
        }
        self.has_changed = true;
        Some(())
    }

    fn try_sum(&mut self, body: &mut Body, stretch: &Stretch, sum: Value) -> Option<()> {
        let ty = body.ty(sum);
        let mut bundler = self.bundler(body, stretch);
        let (additions, terms) = bundler.flatten_sum(body, sum);
        let (mut alike, mut others) = bundler.most_alike(body, terms);
        if alike.len() < MIN_LANES {
            return None;
        }
        let lanes = 1 << alike.len().min(MAX_SUM_LANES).ilog2();
        others.extend(alike.drain(lanes..));
        let term = bundler.bundle(body, &alike)?;
        let reduction = Reduction::sum(term, ty);
        bundler.keep(&others);
        body.move_before(sum);
        let totals = bundler.replace(body, lanes as u32, &additions, |emitter| {
            let partials = reduction.partials(emitter)?.into_iter();
            Some(
                partials
                    .map(|partial| reduction.fold(&mut emitter.out, partial))
                    .collect(),
            )
        })?;
        let mut total = body.int(ty, 0);
        for term in totals.into_iter().chain(others) {
            let term = body.resize(CastOp::SExt, term, ty);
            total = body.binary(BinaryOp::Add, total, term);
        }
        // Its uses stay as they are, and the next folding looks through this.
        *body.op_mut(sum) = Op::Move(total);
        body.remark_on(PASS, Verdict::Done, sum, |_| {
            format!("sum vectorized with {lanes} lanes")
        });
        Some(())
    }
}
