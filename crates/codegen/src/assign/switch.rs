//! Lowers a `switch` to a binary search over clusters: single cases, bit tests and jump tables.

use planum_ir::{Case, Edges, IntCond, Op, Value};
use planum_target::OptLevel;

use super::Emitter;
use crate::{Bank, Entry, Label, Machine, SwitchRegs};

/// Fewer cases than this are quicker to compare one by one.
const MIN_TABLE_CASES: usize = 5;
const MIN_BIT_TEST_CASES: usize = 3;
const MAX_BIT_TEST_TARGETS: usize = 2;
const MAX_LINEAR_CLUSTERS: usize = 3;

#[derive(Clone, Copy)]
enum Cluster<'a> {
    Single(&'a Case),
    Bits(&'a [Case]),
    Table(&'a [Case]),
}

impl Cluster<'_> {
    fn low(self) -> i64 {
        match self {
            Cluster::Single(case) => case.low,
            Cluster::Bits(cases) | Cluster::Table(cases) => cases[0].low,
        }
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

fn clusters(mut cases: &[Case], entries_per_case: u64, word_bits: u64) -> Vec<Cluster<'_>> {
    let mut clusters = Vec::new();
    while let [first, ..] = cases {
        // The slack lets a table reach over an early gap.
        let is_dense =
            |count: usize| span(&cases[..count]) < entries_per_case * count.max(8) as u64;
        let dense = (1..=cases.len())
            .take_while(|&count| is_dense(count))
            .count();
        let is_testable = |count: usize| {
            span(&cases[..count]) < word_bits
                && distinct_edges(&cases[..count]).len() <= MAX_BIT_TEST_TARGETS
        };
        let testable = (1..=cases.len())
            .take_while(|&count| is_testable(count))
            .count();
        let (cluster, count) = if testable >= MIN_BIT_TEST_CASES.max(dense) {
            (Cluster::Bits(&cases[..testable]), testable)
        } else if dense >= MIN_TABLE_CASES {
            (Cluster::Table(&cases[..dense]), dense)
        } else {
            (Cluster::Single(first), 1)
        };
        clusters.push(cluster);
        cases = &cases[count..];
    }
    clusters
}

struct Search {
    regs: SwitchRegs,
    /// One for each edge.
    labels: Vec<Label>,
    /// The default can never be taken.
    exhaustive: bool,
}

impl<M: Machine> Emitter<'_, M> {
    pub(super) fn switch(&mut self, value: Value, cases: &[Case], edges: Edges) {
        let func = self.func;
        let scratch = M::SCRATCH[Bank::Int as usize];
        // The machine has the scratch register for constants and addresses.
        self.locked |= scratch;
        let regs = SwitchRegs {
            value: self.reg(value),
            ty: func.ty(value),
            temp: self.temp(Bank::Int),
        };
        let labels = edges.iter().map(|edge| self.edge_label(edge)).collect();
        let exhaustive = func
            .first(func.edges[edges.get(0)].target)
            .is_some_and(|first| *func.op(first) == Op::Unreachable);
        let entries_per_case = if self.m.settings().opt_level == OptLevel::Os {
            3
        } else {
            8
        };
        let clusters = clusters(
            cases,
            entries_per_case,
            (8 * func.target.pointer_bytes()).into(),
        );
        self.search(
            &Search {
                regs,
                labels,
                exhaustive,
            },
            &clusters,
        );
    }

    fn search(&mut self, search: &Search, clusters: &[Cluster<'_>]) {
        if clusters.len() > MAX_LINEAR_CLUSTERS {
            let (lower, upper) = clusters.split_at(clusters.len() / 2);
            let label = self.new_label();
            self.m
                .branch_on_constant(search.regs, IntCond::SGe, upper[0].low(), label);
            self.search(search, lower);
            self.m.bind(label, Entry::Plain);
            return self.search(search, upper);
        }
        let default = search.labels[0];
        for (index, &cluster) in clusters.iter().enumerate() {
            match cluster {
                Cluster::Single(case) if case.low == case.high => self.m.branch_on_constant(
                    search.regs,
                    IntCond::Eq,
                    case.low,
                    search.labels[case.edge as usize],
                ),
                _ if index + 1 == clusters.len() => {
                    return self.range(
                        search,
                        cluster,
                        Some(default).filter(|_| !search.exhaustive),
                    );
                }
                _ => {
                    let outside = self.new_label();
                    self.range(search, cluster, Some(outside));
                    self.m.bind(outside, Entry::Plain);
                }
            }
        }
        self.m.jump(default);
    }

    /// Dispatches on the values that a cluster spans, and sends the others to `outside`.
    fn range(&mut self, search: &Search, cluster: Cluster<'_>, outside: Option<Label>) {
        let Search {
            regs, ref labels, ..
        } = *search;
        let low = cluster.low();
        let entries = |case: &Case| {
            case.low.wrapping_sub(low) as usize..=case.high.wrapping_sub(low) as usize
        };
        match cluster {
            Cluster::Single(case) => {
                self.m
                    .rebase(regs, low, span(std::slice::from_ref(case)), outside);
                self.m.jump(labels[case.edge as usize]);
            }
            Cluster::Bits(cases) => {
                self.m.rebase(regs, low, span(cases), outside);
                for edge in distinct_edges(cases) {
                    let mask = cases
                        .iter()
                        .filter(|case| case.edge == edge)
                        .flat_map(entries)
                        .fold(0, |mask, bit| mask | 1 << bit);
                    self.m.branch_on_bit(regs, mask, labels[edge as usize]);
                }
                self.m.jump(labels[0]);
            }
            Cluster::Table(cases) => {
                self.m.rebase(regs, low, span(cases), outside);
                let mut targets = vec![labels[0]; span(cases) as usize + 1];
                cases
                    .iter()
                    .for_each(|case| targets[entries(case)].fill(labels[case.edge as usize]));
                self.m.jump_table(regs, targets);
            }
        }
    }
}
