//! What a function does about exceptions, in the terms of the table that its personality routine
//! reads.

use std::ops::Range;

use planum_ir::{Clause, GlobalId};
use rustc_hash::FxHashMap;

#[derive(Clone, Debug, Default)]
pub struct Handlers {
    pub personality: Option<GlobalId>,
    /// The selector of each is its index, counted from 1. `None` stands for any type.
    pub types: Vec<Option<GlobalId>>,
    /// Each is a list of selectors to try in turn.
    pub actions: Vec<Vec<Selector>>,
    /// For each filter, the selectors of the types that it lets pass.
    pub filters: Vec<Vec<u32>>,
    /// In the order of the code.
    pub sites: Vec<Site>,
    selectors: FxHashMap<Option<GlobalId>, u32>,
    known_actions: FxHashMap<Vec<Clause>, usize>,
}

#[derive(Clone, Copy, Debug)]
pub enum Selector {
    Cleanup,
    Type(u32),
    /// An index among the filters.
    Filter(usize),
}

/// A call that an exception comes back to.
#[derive(Clone, Debug)]
pub struct Site {
    pub code: Range<u32>,
    pub landing: u32,
    /// An index among the actions; `None` if it only cleans up.
    pub action: Option<usize>,
}

impl Handlers {
    pub fn selector_of(&mut self, ty: Option<GlobalId>) -> u32 {
        *self.selectors.entry(ty).or_insert_with(|| {
            self.types.push(ty);
            self.types.len() as u32
        })
    }

    /// The action for a call's clauses, or the reason why there can be none.
    pub fn action(
        &mut self,
        personality: GlobalId,
        clauses: &[Clause],
    ) -> Result<Option<usize>, &'static str> {
        // Every personality routine runs cleanups.
        if clauses == [Clause::Cleanup] {
            self.personality.get_or_insert(personality);
            return Ok(None);
        }
        if self.personality.replace(personality) != Some(personality) && !self.actions.is_empty() {
            return Err("one function catches exceptions with two personality routines");
        }
        if let Some(&known) = self.known_actions.get(clauses) {
            return Ok(Some(known));
        }
        let selectors = self
            .selectors_of(clauses)
            .ok_or("a call has malformed clauses")?;
        self.known_actions
            .insert(clauses.into(), self.actions.len());
        self.actions.push(selectors);
        Ok(Some(self.actions.len() - 1))
    }

    fn selectors_of(&mut self, mut clauses: &[Clause]) -> Option<Vec<Selector>> {
        let mut selectors = Vec::new();
        while let Some(&clause) = clauses.split_off_first() {
            selectors.push(match clause {
                Clause::Cleanup => Selector::Cleanup,
                Clause::Catch(ty) => Selector::Type(self.selector_of(ty)),
                Clause::Filter(count) => {
                    let types =
                        clauses
                            .split_off(..count as usize)?
                            .iter()
                            .map(|&clause| match clause {
                                Clause::Catch(ty) => Some(self.selector_of(ty)),
                                _ => None,
                            });
                    let filter = types.collect::<Option<_>>()?;
                    self.filters.push(filter);
                    Selector::Filter(self.filters.len() - 1)
                }
            });
        }
        (!selectors.is_empty()).then_some(selectors)
    }
}
