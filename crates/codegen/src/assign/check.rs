//! Checks a register assignment, by following each value through its moves and spills.
//!
//! In a debug build the emitter keeps a [`Trace`] of what its code does to registers and slots.
//! The checker trusts nothing else: neither the plan nor the emitter's record of what is where.
//! From each read it walks backward, along every path, until it meets the value's definition:
//!
//! ```text
//! Define(v1, r1)           4. found, and in the place that is wanted
//! Copy(r1 to slot 8)       3. now r1 is wanted
//! Destroy(r1, r2)          2. leaves slot 8 alone
//! Copy(slot 8 to r2)       1. now slot 8 is wanted
//! Read(v1, r2)             start here
//! ```
//!
//! Whatever else writes the wanted place is a fault. So is a definition in another place, for the
//! wanted one then holds at best the value of an earlier turn of a loop. On an edge into the block
//! of a parameter, the walk goes on with that edge's argument.

use planum_ir::{EdgeId, Function, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Operand;
use crate::machine::Label;
use crate::regs::RegSet;
use crate::uses::holder_of;

/// Many values that are live across many blocks would take quadratic time. Past this limit the
/// remaining reads go unchecked.
const STEPS_PER_EVENT: usize = 1000;

#[derive(Clone, Copy, Debug)]
pub(super) enum Event {
    /// An instruction takes the place to hold the value.
    Read(Value, Operand),
    Define(Value, Operand),
    /// A constant, or a folded instruction, is made afresh. Other copies of it stay good.
    Make(Value, Operand),
    /// The value is what the place holds already, as with a load from a slot in a register.
    Name(Value, Operand),
    Copy {
        to: Operand,
        from: Operand,
    },
    Destroy(RegSet),
    Bind(Label),
    /// Control may go to the label. With an edge, that is the label of the edge's block.
    Go(Label, Option<EdgeId>),
    /// Control does not reach the next event.
    Stop,
    /// The machine has been asked to note the offset of the code that follows.
    Mark,
    /// The function takes its frame down.
    Leave,
}

impl Event {
    #[inline(always)]
    pub fn copy(to: impl Into<Operand>, from: impl Into<Operand>) -> Event {
        Event::Copy {
            to: to.into(),
            from: from.into(),
        }
    }
}

/// The events of one function, in the order of its code. A release build records them only for a
/// debugger, and then leaves out the reads.
#[derive(Default)]
pub(super) struct Trace {
    pub events: Vec<Event>,
    pub is_for_debugger: bool,
    /// What the present instruction will read, once all its registers are ready.
    coming_reads: Vec<(Value, Operand)>,
    /// The registers that it may write, besides those of its results.
    temporaries: RegSet,
    coming_results: Vec<(Value, Operand)>,
}

impl Trace {
    pub const IS_KEPT: bool = cfg!(debug_assertions);

    #[inline(always)]
    fn is_kept(&self) -> bool {
        Self::IS_KEPT || self.is_for_debugger
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.events.clear();
    }

    #[inline(always)]
    pub fn add(&mut self, event: Event) {
        if self.is_kept() {
            self.keep(event);
        }
    }

    #[cold]
    fn keep(&mut self, event: Event) {
        self.events.push(event);
    }

    #[inline(always)]
    pub fn will_read(&mut self, value: Value, place: Operand) {
        if Self::IS_KEPT {
            self.coming_reads.push((value, place));
        }
    }

    #[inline(always)]
    pub fn will_define(&mut self, value: Value, place: Operand) {
        if self.is_kept() {
            self.coming_results.push((value, place));
        }
    }

    /// The present instruction may write these, before or after it reads.
    #[inline(always)]
    pub fn will_destroy(&mut self, regs: RegSet) {
        if self.is_kept() {
            self.temporaries |= regs;
            self.keep(Event::Destroy(regs));
        }
    }

    #[inline(always)]
    pub fn coming_read_count(&self) -> usize {
        self.coming_reads.len()
    }

    /// The reads from number `first` on happen now.
    #[inline(always)]
    pub fn read_from(&mut self, first: usize) {
        if Self::IS_KEPT {
            for (value, place) in self.coming_reads.drain(first..) {
                self.events.push(Event::Read(value, place));
            }
        }
    }

    /// The present instruction runs, but for the reads of `later`, which its branch will make.
    #[inline(always)]
    pub fn run_up_to_branch(&mut self, later: RegSet) {
        if self.is_kept() {
            let is_later = |read: &mut (Value, Operand)| match read.1 {
                Operand::Reg(reg) => later.contains(reg),
                Operand::Frame(_) => false,
            };
            let waiting: Vec<_> = self.coming_reads.extract_if(.., is_later).collect();
            self.temporaries -= later;
            self.run_instruction();
            self.coming_reads = waiting;
        }
    }

    /// The present instruction runs: it reads its operands, and spoils its temporaries.
    #[inline(always)]
    pub fn run_instruction(&mut self) {
        if self.is_kept() {
            self.read_from(0);
            let temporaries = std::mem::take(&mut self.temporaries);
            if !temporaries.is_empty() {
                self.keep(Event::Destroy(temporaries));
            }
        }
    }

    /// The present instruction has run, and left its results.
    #[inline(always)]
    pub fn end_instruction(&mut self) {
        if self.is_kept() {
            self.keep_results();
        }
    }

    #[cold]
    fn keep_results(&mut self) {
        self.run_instruction();
        for (value, place) in self.coming_results.drain(..) {
            self.events.push(Event::Define(value, place));
        }
    }

    /// Describes the first read that may find something else than its value.
    pub fn check(&self, func: &Function) -> Result<(), String> {
        let mut checker = Checker::new(func, &self.events);
        for (at, &event) in self.events.iter().enumerate() {
            if let Event::Read(value, place) = event {
                checker
                    .follow(Search { at, value, place })
                    .map_err(|cause| format!("{value} is read from {place:?}, but {cause}"))?;
            }
        }
        Ok(())
    }
}

/// The claim that `place` holds `value` just before the event with index `at`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Search {
    at: usize,
    value: Value,
    place: Operand,
}

struct Checker<'a> {
    func: &'a Function,
    events: &'a [Event],
    /// The `Go` events that lead to each label.
    ways_in: FxHashMap<Label, Vec<(usize, Option<EdgeId>)>>,
    /// The claims at labels that are proved, or will be if those in `open` are.
    seen: FxHashSet<Search>,
    open: Vec<Search>,
    steps_left: usize,
}

impl<'a> Checker<'a> {
    fn new(func: &'a Function, events: &'a [Event]) -> Checker<'a> {
        let mut ways_in = FxHashMap::<Label, Vec<_>>::default();
        for (at, &event) in events.iter().enumerate() {
            if let Event::Go(label, edge) = event {
                ways_in.entry(label).or_default().push((at, edge));
            }
        }
        Checker {
            func,
            events,
            ways_in,
            seen: FxHashSet::default(),
            open: Vec::new(),
            steps_left: STEPS_PER_EVENT * events.len(),
        }
    }

    fn follow(&mut self, read: Search) -> Result<(), String> {
        self.open.push(read);
        while let Some(search) = self.open.pop() {
            self.walk_back(search)?;
        }
        Ok(())
    }

    /// Follows one claim through straight code. At a label it opens one for each way in.
    fn walk_back(&mut self, search: Search) -> Result<(), String> {
        let value = search.value;
        let mut place = search.place;
        for at in (0..search.at).rev() {
            if self.steps_left == 0 {
                return Ok(());
            }
            self.steps_left -= 1;
            let event = self.events[at];
            let is_lost = match event {
                // An earlier read has a search of its own.
                Event::Read(known, there)
                | Event::Define(known, there)
                | Event::Make(known, there)
                | Event::Name(known, there)
                    if known == value && there == place =>
                {
                    return Ok(());
                }
                Event::Define(other, there) => other == value || there == place,
                Event::Make(_, there) => there == place,
                Event::Name(other, _) => other == value,
                Event::Destroy(regs) => matches!(place, Operand::Reg(reg) if regs.contains(reg)),
                Event::Copy { to, from } => {
                    if to == place {
                        place = from;
                    }
                    false
                }
                Event::Bind(label) => {
                    let here = Search { at, value, place };
                    if !self.seen.insert(here) {
                        return Ok(());
                    }
                    self.open_ways_in(label, here);
                    false
                }
                Event::Stop => return Ok(()),
                Event::Read(..) | Event::Go(..) | Event::Mark | Event::Leave => false,
            };
            if is_lost {
                return Err(format!("{value} is not in {place:?} after {event:?}"));
            }
        }
        Err(format!("on some path nothing puts {value} in {place:?}"))
    }

    fn open_ways_in(&mut self, label: Label, claim: Search) {
        for &(at, edge) in self.ways_in.get(&label).into_iter().flatten() {
            let value = match edge {
                Some(edge) => passed_for(self.func, edge, claim.value),
                None => claim.value,
            };
            if *self.func.op(value) != Op::Undef {
                self.open.push(Search { at, value, ..claim });
            }
        }
    }
}

/// The argument of `edge` for `value`, if that is a parameter of its block, or else `value`.
fn passed_for(func: &Function, edge: EdgeId, value: Value) -> Value {
    let target = func.edges[edge].target;
    if func.block_of(value) != Some(target) {
        return value;
    }
    match func.params(target).iter().position(|&param| param == value) {
        Some(index) => holder_of(func, func.edge_args(edge)[index]),
        None => value,
    }
}

#[cfg(test)]
mod tests {
    use planum_ir::{EntityRef, GlobalId, Pos, Type};
    use planum_target::Target;

    use super::Event::*;
    use super::*;
    use crate::frame::{Area, FrameAddr};
    use crate::regs::Reg;

    const R1: Operand = Operand::Reg(Reg::int(1));
    const R2: Operand = Operand::Reg(Reg::int(2));
    const CALL: Event = Destroy(RegSet::of(&[Reg::int(1), Reg::int(2)]));
    const SLOT: Operand = Operand::Frame(FrameAddr {
        area: Area::Low,
        offset: 8,
    });
    const JOIN: Label = Label(1);

    /// Two values, and a block whose parameter gets `a` on one edge and `b` on the other.
    struct Example {
        func: Function,
        a: Value,
        b: Value,
        param: Value,
        with_a: Event,
        with_b: Event,
    }

    impl Example {
        fn new() -> Example {
            let mut func = Function::new(GlobalId::new(0), Target::default());
            let a = func.make(Op::Param, Type::I32, Pos::NONE);
            let b = func.make(Op::Param, Type::I32, Pos::NONE);
            let join = func.make_block();
            Example {
                a,
                b,
                param: func.add_param(join, Type::I32),
                with_a: Go(JOIN, Some(func.make_edge(join, &[a]))),
                with_b: Go(JOIN, Some(func.make_edge(join, &[b]))),
                func,
            }
        }

        fn is_right(&self, parts: &[&[Event]]) -> bool {
            let trace = Trace {
                events: parts.concat(),
                ..Trace::default()
            };
            trace.check(&self.func).is_ok()
        }
    }

    fn copy(to: Operand, from: Operand) -> Event {
        Event::copy(to, from)
    }

    #[test]
    fn a_value_must_be_saved_across_a_call() {
        let example = Example::new();
        let define = &[Define(example.a, R1)];
        let read = &[copy(R2, SLOT), Read(example.a, R2)];
        assert!(example.is_right(&[define, &[copy(SLOT, R1), CALL], read]));
        assert!(!example.is_right(&[define, &[CALL, copy(SLOT, R1)], read]));
        assert!(!example.is_right(&[define, &[CALL], read]));
    }

    #[test]
    fn two_live_values_cannot_share_a_register() {
        let example @ Example { a, b, .. } = Example::new();
        assert!(example.is_right(&[&[Define(a, R1), Define(b, R2), Read(a, R1)]]));
        assert!(!example.is_right(&[&[Define(a, R1), Define(b, R1), Read(a, R1)]]));
        assert!(!example.is_right(&[&[Define(a, R1), Make(b, R1), Read(a, R1)]]));
    }

    #[test]
    fn a_swap_needs_a_third_place() {
        let example @ Example { a, b, .. } = Example::new();
        let define = &[Define(a, R1), Define(b, R2)];
        let read = &[Read(a, R2), Read(b, R1)];
        let parked = &[copy(SLOT, R1), copy(R1, R2), copy(R2, SLOT)];
        assert!(example.is_right(&[define, parked, read]));
        assert!(!example.is_right(&[define, &[copy(R1, R2), copy(R2, R1)], read]));
    }

    #[test]
    fn every_edge_must_bring_its_argument_home() {
        let example @ Example { a, b, param, .. } = Example::new();
        let first = &[Define(a, R1), Define(b, R2), example.with_a];
        let second = &[example.with_b, Stop, Bind(JOIN), Read(param, R1)];
        assert!(example.is_right(&[first, &[copy(R1, R2)], second]));
        assert!(!example.is_right(&[first, second]));
    }

    #[test]
    fn a_loop_must_keep_what_its_next_turn_reads() {
        let example @ Example { a, b, .. } = Example::new();
        let head = &[Define(a, R1), Bind(JOIN), Read(a, R1)];
        let again = &[Go(JOIN, None)];
        assert!(example.is_right(&[head, &[Define(b, R2)], again]));
        assert!(!example.is_right(&[head, &[Define(b, R1)], again]));
    }

    #[test]
    fn a_copy_from_an_earlier_turn_is_stale() {
        let example @ Example { a, .. } = Example::new();
        let head = &[Make(a, SLOT), Bind(JOIN), Define(a, R1)];
        let read = &[Read(a, SLOT)];
        let save = &[copy(SLOT, R1)];
        let again = &[Go(JOIN, None)];
        assert!(example.is_right(&[head, save, read, again]));
        assert!(!example.is_right(&[head, read, save, again]));
    }
}
