//! `--coverage`: counts how often each arc of the flow graph is taken, for gcc's libgcov.
//!
//! The graph's nodes are the pieces of blocks between calls, since a call may never return. What
//! flows into a node flows out of it, so the arcs of one spanning tree need no counters (Knuth,
//! 1973). That tree takes first the arcs that cannot be counted.

use std::hash::BuildHasher;

use planum_ir::*;
use rustc_hash::FxBuildHasher;

use super::editor::{Editor, Moment, Runtime, add_data, add_initializer, set_data};
use super::notes::{ArcFlags, Definition, Identity, Notes, VERSION};

const ENTRY: u32 = 0;
const EXIT: u32 = 1;
const COUNTER_BYTES: u32 = 8;
/// How many kinds of counter libgcov has. Those of arcs are the first.
const COUNTER_KINDS: usize = 8;
/// The counts are written after every destructor of the program's own.
const PRIORITY: u16 = 100;
/// These lose or double the counts, so libgcov has forms of them that take care.
const WRAPPED: [&str; 7] = [
    "fork", "execl", "execle", "execlp", "execv", "execve", "execvp",
];

/// Where code runs exactly when an arc is taken.
#[derive(Clone, Copy)]
enum Spot {
    Nowhere,
    Edge(Incoming),
    Before(Value),
}

struct Arc {
    from: u32,
    to: u32,
    flags: ArcFlags,
    spot: Spot,
}

#[derive(Default)]
struct Graph {
    /// For each node, the lines that it has code of.
    lines: Vec<Vec<(FileId, u32)>>,
    arcs: Vec<Arc>,
}

struct CountedFunction {
    identity: Identity,
    first_counter: u32,
    counters: u32,
}

#[derive(Default)]
pub struct Counts {
    /// One array for the whole unit.
    counters: Option<GlobalId>,
    counter_count: u32,
    functions: Vec<CountedFunction>,
    notes: Notes,
}

impl Graph {
    fn of(func: &Function) -> Graph {
        let mut graph = Graph {
            lines: vec![Vec::new(); 2],
            arcs: Vec::new(),
        };
        let mut first_node = SecondaryMap::<Block, u32>::new();
        let mut last_nodes = Vec::new();
        for &block in &func.layout {
            first_node[block] = graph.add_node();
            if block == func.entry() {
                graph.add_line(func, func.pos);
                let start = func.first(block).expect("a block has a terminator");
                graph.add_arc(
                    ENTRY,
                    first_node[block],
                    ArcFlags::FALLS_THROUGH,
                    Spot::Before(start),
                );
            }
            for inst in func.insts(block) {
                graph.add_instruction(func, inst);
            }
            last_nodes.push(graph.last_node());
        }
        for (&from, node) in func.layout.iter().zip(last_nodes) {
            let end = func.terminator_op(from);
            for (index, edge) in end.edges().iter().enumerate() {
                let target = func.edges[edge].target;
                let spot = match (end, func.first(target)) {
                    // No other way leads to a label whose address is taken.
                    (Op::IndirectJump { .. }, Some(start)) => Spot::Before(start),
                    _ => Spot::Edge(Incoming { from, edge }),
                };
                let mut flags = ArcFlags::empty();
                let falls_through = index == 0 && matches!(end, Op::Jump(_) | Op::Branch { .. });
                flags.set(ArcFlags::FALLS_THROUGH, falls_through);
                graph.add_arc(node, first_node[target], flags, spot);
            }
        }
        graph.arcs.sort_by_key(|arc| arc.from);
        graph.choose_tree();
        graph
    }

    fn last_node(&self) -> u32 {
        self.lines.len() as u32 - 1
    }

    fn add_node(&mut self) -> u32 {
        self.lines.push(Vec::new());
        self.last_node()
    }

    fn add_arc(&mut self, from: u32, to: u32, flags: ArcFlags, spot: Spot) {
        self.arcs.push(Arc {
            from,
            to,
            flags,
            spot,
        });
    }

    fn add_line(&mut self, func: &Function, pos: Pos) {
        let Position { file, line, .. } = func.positions[pos];
        let lines = self.lines.last_mut().expect("there is a node");
        if pos != Pos::NONE && lines.last() != Some(&(file, line)) {
            lines.push((file, line));
        }
    }

    /// Ends the last node, and starts one that it runs into.
    fn run_on(&mut self, spot: Spot) -> u32 {
        let from = self.last_node();
        let to = self.add_node();
        self.add_arc(from, to, ArcFlags::FALLS_THROUGH, spot);
        to
    }

    fn add_instruction(&mut self, func: &Function, inst: Value) {
        self.add_line(func, func.pos_of(inst));
        let node = self.last_node();
        match (*func.op(inst), func.next(inst)) {
            (Op::Return(_), _) => self.add_arc(node, EXIT, ArcFlags::empty(), Spot::Before(inst)),
            (Op::Unreachable, _) => self.add_arc(node, EXIT, ArcFlags::FAKE, Spot::Nowhere),
            (Op::Call { flags, .. }, Some(next)) if flags.contains(CallFlags::RETURNS_TWICE) => {
                let landing = self.run_on(Spot::Before(inst));
                self.add_line(func, func.pos_of(inst));
                self.add_arc(ENTRY, landing, ArcFlags::FAKE, Spot::Nowhere);
                self.run_on(Spot::Before(next));
            }
            (Op::Call { .. }, Some(next)) if *func.op(next) != Op::Unreachable => {
                self.run_on(Spot::Before(next));
                self.add_arc(node, EXIT, ArcFlags::FAKE, Spot::Nowhere);
            }
            _ => {}
        }
    }

    /// Kruskal's method. A counter on an edge may need a block of its own, so those come second.
    fn choose_tree(&mut self) {
        let mut leaders: Vec<u32> = (0..self.lines.len() as u32).collect();
        leaders[EXIT as usize] = ENTRY;
        let mut by_cost: Vec<&mut Arc> = self.arcs.iter_mut().collect();
        by_cost.sort_by_key(|arc| match arc.spot {
            Spot::Nowhere => 0,
            Spot::Edge(_) => 1,
            Spot::Before(_) => 2,
        });
        for arc in by_cost {
            let from = leader(&mut leaders, arc.from);
            let to = leader(&mut leaders, arc.to);
            if from != to {
                leaders[to as usize] = from;
                arc.flags |= ArcFlags::ON_TREE;
            }
        }
    }
}

fn leader(leaders: &mut [u32], mut node: u32) -> u32 {
    while leaders[node as usize] != node {
        let parent = leaders[node as usize];
        leaders[node as usize] = leaders[parent as usize];
        node = parent;
    }
    node
}

fn checksum(contents: impl std::hash::Hash) -> u32 {
    FxBuildHasher.hash_one(contents) as u32
}

impl Counts {
    pub fn add_counters(&mut self, editor: &mut Editor<'_>, is_atomic: bool) {
        if editor.b.func.pos == Pos::NONE {
            return;
        }
        call_wrappers(editor);
        let graph = Graph::of(&editor.b);
        let identity = self.describe(editor.module, &editor.b, &graph);
        let counters = *self
            .counters
            .get_or_insert_with(|| add_data(editor.module, Data::default()));
        let first_counter = self.counter_count;
        for arc in graph
            .arcs
            .iter()
            .filter(|arc| !arc.flags.contains(ArcFlags::ON_TREE))
        {
            match arc.spot {
                Spot::Nowhere => unreachable!("fake arcs form no cycle"),
                Spot::Before(inst) => editor.b.move_before(inst),
                Spot::Edge(edge) => {
                    let block = editor.b.block_on_edge(edge).from;
                    editor.b.move_before_terminator(block);
                }
            }
            let counter = editor
                .b
                .global_address(counters, (self.counter_count * COUNTER_BYTES) as i32);
            increment(&mut editor.b, counter, is_atomic);
            self.counter_count += 1;
        }
        self.functions.push(CountedFunction {
            identity,
            first_counter,
            counters: self.counter_count - first_counter,
        });
    }

    /// Adds a function to the notes.
    fn describe(&mut self, module: &Module, func: &Function, graph: &Graph) -> Identity {
        let start = func.positions[func.pos];
        let own = func
            .positions
            .values()
            .filter(|position| position.file == start.file);
        let definition = Definition {
            name: module.globals[func.id].name.as_deref().unwrap_or_default(),
            file: &module.files[start.file],
            start: (start.line, start.column),
            end: own
                .map(|position| (position.line, position.column))
                .max()
                .unwrap_or_default(),
        };
        let shape: Vec<_> = graph.arcs.iter().map(|arc| (arc.from, arc.to)).collect();
        let identity = Identity {
            number: self.functions.len() as u32 + 1,
            source_checksum: checksum((definition.name, definition.file, start.line)),
            graph_checksum: checksum(shape),
        };
        self.notes
            .function(identity, &definition, graph.lines.len() as u32);
        for arcs in graph.arcs.chunk_by(|a, b| a.from == b.from) {
            self.notes
                .arcs(arcs[0].from, arcs.iter().map(|arc| (arc.to, arc.flags)));
        }
        for (node, lines) in (0..).zip(&graph.lines) {
            if !lines.is_empty() {
                self.notes.lines(
                    node,
                    lines
                        .iter()
                        .map(|&(file, line)| (&module.files[file][..], line)),
                );
            }
        }
        identity
    }

    /// Gives the constructor and destructor, and the notes.
    pub fn finish(
        self,
        module: &mut Module,
        runtime: &mut Runtime,
        counts_path: &[u8],
        directory: &[u8],
    ) -> (Vec<Function>, Vec<u8>) {
        // gcc takes the time. With this, builds repeat, and old counts still notice new code.
        let stamp = checksum(self.notes.records());
        let mut bodies = Vec::new();
        if let Some(counters) = self.counters {
            let size = u64::from(self.counter_count.max(1) * COUNTER_BYTES);
            set_data(
                module,
                counters,
                Data {
                    size,
                    ..Data::default()
                },
            );
            let (table, unit) = self.add_table(module, runtime, counters, stamp, counts_path);
            bodies.push(add_initializer(
                module,
                runtime,
                Moment::Start(PRIORITY),
                |editor| {
                    let unit = editor.b.global_address(table, unit);
                    editor.notify("__gcov_init", &[unit]);
                },
            ));
            bodies.push(add_initializer(
                module,
                runtime,
                Moment::End(PRIORITY),
                |editor| {
                    editor.notify("__gcov_exit", &[]);
                },
            ));
        }
        (bodies, self.notes.finish(stamp, directory))
    }

    /// libgcov's `gcov_info`, and a `gcov_fn_info` for each function. Gives where the former is.
    fn add_table(
        &self,
        module: &mut Module,
        runtime: &mut Runtime,
        counters: GlobalId,
        stamp: u32,
        counts_path: &[u8],
    ) -> (GlobalId, i32) {
        let table = add_data(module, Data::default());
        let list = add_data(module, Data::default());
        let mut out = DataWriter::new(module.target);
        let path = out.text(counts_path);

        let unit = out.start_struct();
        out.integer(4, VERSION.into());
        let next_unit = 0;
        out.word(next_unit);
        out.integer(4, stamp.into());
        let unit_checksum = stamp;
        out.integer(4, unit_checksum.into());
        out.pointer(table, path);
        out.pointer(runtime.function(module, "__gcov_merge_add"), 0);
        for _ in 1..COUNTER_KINDS {
            out.word(0);
        }
        out.integer(4, self.functions.len() as u64);
        out.pointer(list, 0);

        let mut pointers = DataWriter::new(module.target);
        for function in &self.functions {
            pointers.pointer(table, out.start_struct());
            out.pointer(table, unit);
            out.integer(4, function.identity.number.into());
            out.integer(4, function.identity.source_checksum.into());
            out.integer(4, function.identity.graph_checksum.into());
            out.start_struct();
            out.integer(4, function.counters.into());
            out.pointer(counters, (function.first_counter * COUNTER_BYTES) as i32);
        }
        set_data(module, table, out.finish());
        set_data(module, list, pointers.finish());
        (table, unit)
    }
}

fn increment(b: &mut Builder<&mut Function>, counter: Value, is_atomic: bool) {
    let one = b.int(Type::I64, 1);
    if is_atomic && b.target.max_atomic_bytes() >= COUNTER_BYTES {
        let add = Op::Atomic {
            op: AtomicOp::Add,
            addr: counter,
            value: one,
            ordering: Ordering::Relaxed,
        };
        b.push(add, Type::I64);
    } else {
        let access = Access::aligned(Align::of(COUNTER_BYTES.into()));
        let old = b.load(Type::I64, counter, 0, access);
        let new = b.binary(BinaryOp::Add, old, one);
        b.store(new, counter, 0, access);
    }
}

fn call_wrappers(editor: &mut Editor<'_>) {
    let calls: Vec<Value> = editor.b.all_insts().collect();
    for inst in calls {
        let Op::Call { callee, .. } = *editor.b.op(inst) else {
            continue;
        };
        let Op::Global { global, .. } = *editor.b.op(callee) else {
            continue;
        };
        let global = &editor.module.globals[global];
        let name = global.name.as_deref().unwrap_or_default();
        if global.linkage == Linkage::External && !global.is_defined() && WRAPPED.contains(&name) {
            let name = format!("__gcov_{name}");
            let wrapper = editor.runtime.function(editor.module, &name);
            let wrapper = editor.b.global_address(wrapper, 0);
            if let Op::Call { callee, .. } = editor.b.op_mut(inst) {
                *callee = wrapper;
            }
        }
    }
}
