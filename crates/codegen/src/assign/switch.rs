//! Lowers a `switch` to a binary search over clusters: single cases, bit tests and jump tables.
//!
//! The cases 1 to 6, 40, 44, 47 and 1000, of which the three in the forties share their code, make
//! three clusters: a table for 1 to 6, one bit test for 40 to 47, and a comparison with 1000.

use std::ops::RangeInclusive;

use planum_ir::{Case, Edges, IntCond, Op, Value};
use planum_target::{OptLevel, Rules};

use super::{Emitter, Selector};
use crate::machine::{Entry, Label, SwitchRegs};
use crate::regs::Bank;

/// Fewer cases than these are quicker to compare one by one.
const MIN_TABLE_CASES: usize = 5;
const MIN_BIT_TEST_CASES: usize = 3;
/// Each target takes a test of its own.
const MAX_BIT_TEST_TARGETS: usize = 2;
/// For so few, a step of the binary search saves no comparison.
const MAX_LINEAR_CLUSTERS: usize = 3;
/// How long a table may be for each case in it.
const ENTRIES_PER_CASE: u64 = 8;
/// Three entries take about the bytes of a comparison and its branch.
const ENTRIES_PER_CASE_FOR_SIZE: u64 = 3;
/// A table is allowed the entries of this many cases from its start, to reach over an early gap.
const ADVANCE_CASES: usize = 8;

#[derive(Clone, Copy)]
enum Cluster<'a> {
    Single(&'a Case),
    Bits(&'a [Case]),
    Table(&'a [Case]),
}

impl<'a> Cluster<'a> {
    fn cases(self) -> &'a [Case] {
        match self {
            Cluster::Single(case) => std::slice::from_ref(case),
            Cluster::Bits(cases) | Cluster::Table(cases) => cases,
        }
    }

    fn low(self) -> i64 {
        self.cases()[0].low
    }

    /// The values of one of its cases, counted from its lowest.
    fn entries(self, case: &Case) -> RangeInclusive<usize> {
        let first = case.low.wrapping_sub(self.low());
        let last = case.high.wrapping_sub(self.low());
        first as usize..=last as usize
    }
}

/// The distance from the lowest value of `cases` to the highest.
fn span(cases: &[Case]) -> u64 {
    cases[cases.len() - 1].high.wrapping_sub(cases[0].low) as u64
}

fn distinct_edges(cases: &[Case]) -> Vec<u32> {
    let mut edges: Vec<u32> = cases.iter().map(|case| case.edge).collect();
    edges.sort_unstable();
    edges.dedup();
    edges
}

/// How many cases can be taken from the front while those taken fit.
fn longest_run(cases: &[Case], fits: impl Fn(&[Case]) -> bool) -> usize {
    let counts = 1..=cases.len();
    counts.take_while(|&count| fits(&cases[..count])).count()
}

fn clusters(mut cases: &[Case], entries_per_case: u64, word_bits: u64) -> Vec<Cluster<'_>> {
    let mut clusters = Vec::new();
    while let [first, ..] = cases {
        let dense = longest_run(cases, |run| {
            span(run) < entries_per_case * run.len().max(ADVANCE_CASES) as u64
        });
        let testable = longest_run(cases, |run| {
            span(run) < word_bits && distinct_edges(run).len() <= MAX_BIT_TEST_TARGETS
        });
        let cluster = if testable >= MIN_BIT_TEST_CASES.max(dense) {
            Cluster::Bits(&cases[..testable])
        } else if dense >= MIN_TABLE_CASES {
            Cluster::Table(&cases[..dense])
        } else {
            Cluster::Single(first)
        };
        clusters.push(cluster);
        cases = &cases[cluster.cases().len()..];
    }
    clusters
}

struct Search {
    regs: SwitchRegs,
    /// One for each edge. The first is the default.
    labels: Vec<Label>,
    /// The default can never be taken.
    is_exhaustive: bool,
}

impl<M: Selector> Emitter<'_, M> {
    pub(super) fn switch(&mut self, value: Value, cases: &[Case], edges: Edges) {
        let func = self.func;
        // The machine has the scratch register for constants and addresses.
        self.locked |= M::SCRATCH[Bank::Int as usize];
        let regs = SwitchRegs {
            value: self.reg(value),
            ty: func.ty(value),
            temp: self.temp(Bank::Int),
        };
        self.storage.trace.run_instruction();
        let default = func.first(func.edges[edges.get(0)].target);
        let search = Search {
            regs,
            labels: self.labels_of(cases, edges),
            is_exhaustive: default.is_some_and(|first| *func.op(first) == Op::Unreachable),
        };
        let settings = self.machine.settings();
        let entries_per_case = match settings.opt_level {
            _ if settings.rules.contains(Rules::NO_JUMP_TABLES) => 0,
            OptLevel::Os => ENTRIES_PER_CASE_FOR_SIZE,
            _ => ENTRIES_PER_CASE,
        };
        let word_bits = 8 * func.target.pointer_bytes();
        let clusters = clusters(cases, entries_per_case, word_bits.into());
        self.binary_search(&search, &clusters);
    }

    /// An edge whose cases have been left to the default gets no moves, which nothing would reach.
    fn labels_of(&mut self, cases: &[Case], edges: Edges) -> Vec<Label> {
        let func = self.func;
        let default = func.edges[edges.get(0)].target;
        let mut has_case = vec![false; edges.len()];
        for case in cases {
            has_case[case.edge as usize] = true;
        }
        let mut labels = vec![self.edge_label(edges.get(0))];
        for (edge, has_case) in edges.iter().zip(has_case).skip(1) {
            let is_idle = !has_case && func.edges[edge].target == default;
            labels.push(if is_idle {
                labels[0]
            } else {
                self.edge_label(edge)
            });
        }
        labels
    }

    fn binary_search(&mut self, search: &Search, clusters: &[Cluster<'_>]) {
        if clusters.len() <= MAX_LINEAR_CLUSTERS {
            return self.linear_search(search, clusters);
        }
        let (lower, upper) = clusters.split_at(clusters.len() / 2);
        let in_upper = self.new_label();
        self.machine
            .branch_on_constant(search.regs, IntCond::SGe, upper[0].low(), in_upper);
        self.binary_search(search, lower);
        self.machine.bind(in_upper, Entry::Plain);
        self.binary_search(search, upper);
    }

    fn linear_search(&mut self, search: &Search, clusters: &[Cluster<'_>]) {
        let default = search.labels[0];
        for (index, &cluster) in clusters.iter().enumerate() {
            let is_last = index + 1 == clusters.len();
            if let Cluster::Single(case) = cluster
                && is_last
                && search.is_exhaustive
            {
                return self.machine.jump(search.labels[case.edge as usize]);
            }
            if let Cluster::Single(case) = cluster
                && case.low == case.high
            {
                let target = search.labels[case.edge as usize];
                self.machine
                    .branch_on_constant(search.regs, IntCond::Eq, case.low, target);
            } else if is_last {
                let outside = (!search.is_exhaustive).then_some(default);
                return self.dispatch(search, cluster, outside);
            } else {
                let outside = self.new_label();
                self.dispatch(search, cluster, Some(outside));
                self.machine.bind(outside, Entry::Plain);
            }
        }
        self.machine.jump(default);
    }

    /// Dispatches on the values that a cluster spans, and sends the others to `outside`.
    fn dispatch(&mut self, search: &Search, cluster: Cluster<'_>, outside: Option<Label>) {
        let Search { regs, labels, .. } = search;
        let span = span(cluster.cases());
        self.machine.rebase(*regs, cluster.low(), span, outside);
        match cluster {
            Cluster::Single(case) => self.machine.jump(labels[case.edge as usize]),
            Cluster::Bits(cases) => {
                for edge in distinct_edges(cases) {
                    let own = cases.iter().filter(|case| case.edge == edge);
                    let bits = own.flat_map(|case| cluster.entries(case));
                    let mask = bits.fold(0, |mask, bit| mask | 1 << bit);
                    let target = labels[edge as usize];
                    self.machine.branch_on_bit(*regs, mask, target);
                }
                self.machine.jump(labels[0]);
            }
            Cluster::Table(cases) => {
                let mut targets = vec![labels[0]; span as usize + 1];
                for case in cases {
                    targets[cluster.entries(case)].fill(labels[case.edge as usize]);
                }
                self.machine.jump_table(*regs, targets);
            }
        }
    }
}
