//! Memory in SSA form, on the side: each write makes a version, and joins merge versions.
//!
//! Versions are numbered in reverse postorder, so of two that both dominate a point the later one
//! is greater.

use planum_ir::*;

use super::Location;
use crate::body::Body;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(u32);

#[derive(Clone, Copy)]
pub enum Origin {
    Entry,
    Join(Block),
    Write { inst: Value, previous: Version },
}

/// A plain store, and the run of such stores to one anchor that it ends. A load elsewhere skips the
/// whole run, so a long initialiser costs it one step.
#[derive(Clone, Copy)]
pub struct Run {
    pub own: Location,
    pub all: Location,
    pub before: Version,
}

pub struct Versions {
    origins: Vec<Origin>,
    /// For each version, its index in `runs`.
    run_of: Vec<Option<u32>>,
    runs: Vec<Run>,
    made_by: Vec<Option<Version>>,
    at_start: Vec<Version>,
    at_end: Vec<Option<Version>>,
}

impl Versions {
    pub fn new(body: &Body, cfg: &Cfg) -> Versions {
        let mut origins = vec![Origin::Entry];
        let mut make = |origin| {
            origins.push(origin);
            Version(origins.len() as u32 - 1)
        };
        let mut made_by = vec![None; body.value_count()];
        let mut at_start = vec![Version(0); body.blocks.len()];
        let mut at_end: Vec<Option<Version>> = vec![None; body.blocks.len()];
        for &block in cfg.rpo() {
            let mut incoming = cfg
                .preds(block)
                .iter()
                .map(|pred| at_end[pred.from.index()]);
            // An address that is a parameter has to be translated even where memory is the same on
            // all edges.
            let takes_pointer = || {
                body.params(block)
                    .iter()
                    .any(|&param| body.ty(param) == Type::Ptr)
            };
            let mut current = match incoming.next() {
                None => Version(0),
                Some(Some(first))
                    if incoming.all(|other| other == Some(first)) && !takes_pointer() =>
                {
                    first
                }
                Some(_) => make(Origin::Join(block)),
            };
            at_start[block.index()] = current;
            for inst in body.insts(block).filter(|&inst| body.writes_memory(inst)) {
                current = make(Origin::Write {
                    inst,
                    previous: current,
                });
                made_by[inst.index()] = Some(current);
            }
            at_end[block.index()] = Some(current);
        }
        Versions {
            run_of: vec![None; origins.len()],
            runs: Vec::new(),
            origins,
            made_by,
            at_start,
            at_end,
        }
    }

    #[inline]
    pub fn origin(&self, version: Version) -> Origin {
        self.origins[version.0 as usize]
    }

    #[inline]
    pub fn made_by(&self, inst: Value) -> Option<Version> {
        *self.made_by.get(inst.index())?
    }

    pub fn at_start(&self, block: Block) -> Version {
        self.at_start[block.index()]
    }

    pub fn at_end(&self, block: Block) -> Version {
        self.at_end[block.index()].expect("the block is reachable")
    }

    #[inline]
    pub fn run(&self, version: Version) -> Option<&Run> {
        self.run_of[version.0 as usize].map(|index| &self.runs[index as usize])
    }

    /// Records where the plain store that makes `version` writes.
    pub fn add_store(&mut self, version: Version, previous: Version, own: Location) {
        let run = match self
            .run(previous)
            .filter(|run| run.all.anchor == own.anchor)
        {
            Some(&Run { all, before, .. }) => {
                let offset = all.offset.min(own.offset);
                let end = all.end().max(own.end());
                let tag = all.tag.common(own.tag);
                Run {
                    own,
                    all: Location {
                        offset,
                        size: end - offset,
                        tag,
                        ..own
                    },
                    before,
                }
            }
            None => Run {
                own,
                all: own,
                before: previous,
            },
        };
        self.run_of[version.0 as usize] = Some(self.runs.len() as u32);
        self.runs.push(run);
    }
}
