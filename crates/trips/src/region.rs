//! Hyperblock formation.
//!
//! A region is the predicate flow graph of one hyperblock: an acyclic graph whose nodes each stand
//! for a basic block. A node only refers to its block, so one step serves for a plain merge, tail
//! duplication, peeling and unrolling: give the likeliest exit a new node.

use planum_target::TripsSettings;
use planum_trips_isa::Ending;
use smallvec::SmallVec;

use crate::program::{BlockId, End, Op, Program};

/// Sets of nodes are 32-bit masks, and sets of their edges 64-bit ones.
pub const MAX_NODES: usize = 32;
/// An exit that is less likely than this stays one, as copies would crowd the instruction cache.
const LEAST_PROBABILITY: f32 = 0.1;
/// Two paths are joined if the rarer is at least this share of the other. Joining more costs
/// cycles.
const LIKE_WEIGHT: f32 = 0.8;
/// What a node costs beyond its operations: its guard, its branch and some fan-out.
const NODE_WEIGHT: usize = 2;

#[derive(Clone, Debug)]
pub struct Node {
    pub block: BlockId,
    /// For each way out, the node that it leads to; `None` for an exit.
    pub links: SmallVec<[Option<usize>; 2]>,
}

#[derive(Clone, Debug)]
pub struct Region {
    /// The first is the root, and each node comes after its predecessors.
    pub nodes: Vec<Node>,
}

/// An estimate of what some basic blocks take of a hyperblock.
#[derive(Clone, Copy)]
struct Size {
    nodes: usize,
    instructions: usize,
    accesses: usize,
}

impl Size {
    fn of(program: &Program, block: BlockId) -> Size {
        let ops = program[block].ops.iter().map(|(op, _)| op);
        let is_access = |op: &&Op| matches!(op, Op::Load { .. } | Op::Store { .. });
        Size {
            nodes: 1,
            instructions: ops.clone().map(Op::weight).sum::<usize>() + NODE_WEIGHT,
            accesses: ops.filter(is_access).count(),
        }
    }

    fn plus(self, other: Size) -> Size {
        Size {
            nodes: self.nodes + other.nodes,
            instructions: self.instructions + other.instructions,
            accesses: self.accesses + other.accesses,
        }
    }

    fn overflow(self, limits: &TripsSettings) -> Option<Ending> {
        if self.instructions > limits.instructions.into() {
            Some(Ending::Instructions)
        } else if self.accesses > limits.memory_ids.into() {
            Some(Ending::MemoryIds)
        } else {
            (self.nodes > MAX_NODES).then_some(Ending::BasicBlocks)
        }
    }
}

impl Region {
    pub fn of(program: &Program, block: BlockId) -> Region {
        Region {
            nodes: vec![Region::node(program, block)],
        }
    }

    fn node(program: &Program, block: BlockId) -> Node {
        Node {
            block,
            links: smallvec::smallvec![None; program[block].end.direct_successors().len().max(1)],
        }
    }

    /// The region at each step of its growth from `root`, up to a hopeful estimate of what fits,
    /// and why it grew no more.
    pub fn grow(program: &Program, root: BlockId, limits: &TripsSettings) -> (Vec<Region>, Ending) {
        let mut steps = vec![Region::of(program, root)];
        if limits.no_hyperblocks {
            return (steps, Ending::NoHyperblocks);
        }
        let mut size = Size::of(program, root);
        loop {
            let region = &steps[steps.len() - 1];
            let overflow = |block: BlockId| size.plus(Size::of(program, block)).overflow(limits);
            let Some(next) = region.likeliest_exit(program, |block| overflow(block).is_none())
            else {
                let ending = match region.likeliest_exit(program, |_| true) {
                    Some((block, _)) => overflow(block),
                    None => region.exits(program).next().map(|_| Ending::Unlikely),
                };
                return (steps, ending.unwrap_or(Ending::Leaves));
            };
            size = size.plus(Size::of(program, next.0));
            steps.push(region.with(program, next));
        }
    }

    /// The blocks that its jumps and branches leave for.
    pub fn exits<'a>(&'a self, program: &'a Program) -> impl Iterator<Item = BlockId> + 'a {
        let ways = self.nodes.iter().flat_map(|node| {
            program[node.block]
                .end
                .direct_successors()
                .into_iter()
                .zip(&node.links)
        });
        ways.filter(|(_, link)| link.is_none()).map(|(to, _)| to)
    }

    /// How likely each node is to run.
    pub fn probabilities(&self, program: &Program) -> [f32; MAX_NODES] {
        let mut reached = [0.0; MAX_NODES];
        reached[0] = 1.0;
        for (at, node) in self.nodes.iter().enumerate() {
            for ((_, share), link) in shares(program, node.block).zip(&node.links) {
                if let Some(next) = *link {
                    reached[next] += reached[at] * share;
                }
            }
        }
        reached
    }

    /// About how many instructions of the program one run of it gets done. Estimates make a
    /// chain of tests seem to leave far sooner than real ones do, so they are softened.
    pub fn progress(&self, program: &Program) -> f32 {
        let nodes = self.nodes.iter().zip(self.probabilities(program));
        nodes
            .map(|(node, reached)| {
                reached.sqrt() * Size::of(program, node.block).instructions as f32
            })
            .sum()
    }

    /// How likely it is to leave for a block that it holds, as the body of a loop does.
    pub fn chance_to_repeat(&self, program: &Program) -> f32 {
        let is_own = |block: BlockId| self.nodes.iter().any(|node| node.block == block);
        self.likely_exits(program)
            .filter(|&(to, _)| is_own(to))
            .map(|(_, probability)| probability)
            .sum()
    }

    /// The target and the probability of each jump or branch that leaves it.
    fn likely_exits(&self, program: &Program) -> impl Iterator<Item = (BlockId, f32)> {
        self.nodes
            .iter()
            .zip(self.probabilities(program))
            .flat_map(|(node, reached)| {
                let open = shares(program, node.block)
                    .zip(&node.links)
                    .filter(|(_, link)| link.is_none());
                open.map(move |((to, share), _)| (to, reached * share))
            })
    }

    /// The target of the likeliest exit that fits, with the probability of that exit.
    fn likeliest_exit(
        &self,
        program: &Program,
        fits: impl Fn(BlockId) -> bool,
    ) -> Option<(BlockId, f32)> {
        self.likely_exits(program)
            .filter(|&(to, probability)| probability >= LEAST_PROBABILITY && fits(to))
            .max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// This region with a new node for the exit to `block` that has this probability.
    ///
    /// Values that meet at a join wait for its predicates, so only paths of like weight are joined.
    fn with(&self, program: &Program, (block, probability): (BlockId, f32)) -> Region {
        let mut nodes = self.nodes.clone();
        let new = nodes.len();
        let reached = self.probabilities(program);
        let are_alike = |a: f32, b: f32| a.min(b) >= LIKE_WEIGHT * a.max(b);
        for (node, reached) in nodes.iter_mut().zip(reached) {
            for ((to, share), link) in shares(program, node.block).zip(&mut node.links) {
                if to == block && link.is_none() && are_alike(reached * share, probability) {
                    *link = Some(new);
                }
            }
        }
        let mut ancestors = 1u64 << new;
        for (at, node) in nodes.iter().enumerate().rev() {
            ancestors |= u64::from(
                node.links
                    .iter()
                    .flatten()
                    .any(|&next| ancestors >> next & 1 != 0),
            ) << at;
        }
        // It joins a copy that is already here, unless that would close a cycle.
        let mut added = Region::node(program, block);
        for ((to, share), link) in shares(program, block).zip(&mut added.links) {
            *link = (0..new).find(|&at| {
                nodes[at].block == to
                    && ancestors >> at & 1 == 0
                    && are_alike(probability * share, reached[at])
            });
        }
        nodes.push(added);
        // Its ancestors, then itself, then the rest, is again an order with predecessors first.
        let mut order: Vec<usize> = (0..=new).collect();
        order.sort_by_key(|&at| ancestors >> at & 1 == 0);
        let renumber = |link: &Option<usize>| order.iter().position(|&at| Some(at) == *link);
        Region {
            nodes: order
                .iter()
                .map(|&at| Node {
                    block: nodes[at].block,
                    links: nodes[at].links.iter().map(renumber).collect(),
                })
                .collect(),
        }
    }
}

/// Each direct successor, with the share of the block's runs that go there.
pub fn shares(program: &Program, block: BlockId) -> impl Iterator<Item = (BlockId, f32)> {
    let own = program[block].frequency;
    let first = match program[block].end {
        End::Branch { to, .. } => {
            let [a, b] = to.map(|to| program[to].frequency.min(own));
            // The rarer successor is the less likely to be a join, so its frequency says more.
            if own <= 0.0 || a == b {
                0.5
            } else if a < b {
                a / own
            } else {
                1.0 - b / own
            }
        }
        _ => 1.0,
    };
    program[block]
        .end
        .direct_successors()
        .into_iter()
        .zip([first, 1.0 - first])
}
