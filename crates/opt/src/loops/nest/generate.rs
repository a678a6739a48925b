//! Makes the code of a scheduled nest, with its tests.
//!
//! The new nest ends by jumping to the header of the old one with the final values of its
//! parameters. The old test then fails, at once or after the one turn that a `do` loop has left, so
//! every later use of those values stays as it is.

use planum_ir::*;
use rustc_hash::FxHashMap;

use super::guards::{Extent, Guards};
use super::model::*;
use super::poly::{Poly, Var};
use super::schedule::STRIP;
use crate::body::Body;

struct Generator<'g, 'a> {
    body: &'g mut Body<'a>,
    nest: &'g Nest,
    guards: &'g Guards,
    fallback: Block,
    /// As 64-bit numbers.
    symbols: Vec<Option<Value>>,
    invariants: FxHashMap<Value, Value>,
    /// From the outside in.
    indices: Vec<OpenLoop>,
    /// For each cell, its slot, and the depth of the loop for each of whose turns that has an
    /// element.
    cells: PrimaryMap<CellId, (Value, Option<u8>)>,
    hoisted: FxHashMap<Value, Value>,
}

/// A loop around the code that is being made.
struct OpenLoop {
    var: Var,
    index: Value,
    step: i64,
    jammed_turns: i64,
    /// What the present one of those turns adds to the index.
    shift: i64,
}

pub fn generate(body: &mut Body, nest: &Nest, tree: &[Node], guards: &Guards) {
    let Edge {
        target: header,
        args,
    } = body.edges[nest.entry.edge];
    let mut args = body.list(args).to_vec();
    let start = body.new_block();
    let fallback = body.new_block();
    body.redirect(nest.entry.edge, start, &[]);
    body.move_into(fallback);
    body.pos = nest.tree.pos;
    body.jump(header, &args);
    body.move_into(start);
    let mut generator = Generator {
        body,
        nest,
        guards,
        fallback,
        symbols: vec![None; nest.facts.symbols.len()],
        invariants: FxHashMap::default(),
        indices: Vec::new(),
        cells: PrimaryMap::new(),
        hoisted: FxHashMap::default(),
    };
    generator.tests();
    generator.make_cells(tree);
    let params = generator.body.params(header).to_vec();
    for (param, &arg) in params.iter().zip(&args) {
        if let Some(&cell) = nest.facts.cell_of.get(param) {
            generator.set_cell(cell, arg);
        }
    }
    generator.nodes(tree);
    let end = &nest.tree.uppers[0] + 1;
    for (param, arg) in params.iter().zip(&mut args) {
        *arg = match nest.facts.counters.get(param) {
            Some(counter) => generator.counter(
                *param,
                &Place {
                    offset: counter.offset.substitute(nest.tree.index, &end),
                    ..*counter
                },
            ),
            None => generator.import(*param, &FxHashMap::default()),
        };
    }
    body.jump(header, &args);
}

impl Generator<'_, '_> {
    fn tests(&mut self) {
        let nest = self.nest;
        let guards = self.guards;
        // Only once a loop is known to run may the loads in it be done.
        for condition in nest.facts.nonempty.iter().chain(&guards.conditions) {
            let value = self.sum(condition, Type::I64);
            let holds = self.body.compare_imm(IntCond::SGe, value, 0);
            self.require(holds);
        }
        for symbol in 0..self.symbols.len() {
            self.symbol(symbol);
        }
        let mut invariants: Vec<Value> = nest.facts.invariants.iter().copied().collect();
        invariants.sort_unstable();
        for value in invariants {
            self.invariant(value);
        }
        for [a, b] in &guards.disjoint {
            let a = self.ends(a);
            let b = self.ends(b);
            let below = self.body.compare(IntCond::SLe, a[1], b[0]);
            let above = self.body.compare(IntCond::SLe, b[1], a[0]);
            let are_apart = self.body.binary(BinaryOp::Or, below, above);
            self.require(are_apart);
        }
    }

    fn ends(&mut self, extent: &Extent) -> [Value; 2] {
        let base = self.invariant(extent.base);
        let base = self.body.bitcast(base, self.body.index_type());
        let base = self.body.cast(CastOp::ZExt, base, Type::I64);
        [&extent.start, &extent.end].map(|offset| {
            let offset = self.sum(offset, Type::I64);
            self.body.binary(BinaryOp::Add, base, offset)
        })
    }

    fn require(&mut self, condition: Value) {
        if self.body.as_bits(condition) != Some(1) {
            let next = self.body.new_block();
            self.body
                .branch_with(condition, [(next, &[]), (self.fallback, &[])], Likely::Then);
            self.body.move_into(next);
        }
    }

    /// The first use of a symbol is among the tests, and adds the test of its own size.
    fn symbol(&mut self, number: usize) -> Value {
        if let Some(known) = self.symbols[number] {
            return known;
        }
        let value = match &self.nest.facts.symbols[number] {
            Symbol::Value(value) => {
                let value = self.invariant(*value);
                self.body.cast(CastOp::ZExt, value, Type::I64)
            }
            Symbol::Quotient(dividend, divisor) => {
                let dividend = self.sum(&(dividend + (divisor - 1)), Type::I64);
                self.body.binary_imm(BinaryOp::UDiv, dividend, *divisor)
            }
        };
        let is_small = self
            .body
            .compare_imm(IntCond::ULt, value, 1 << self.guards.symbol_bits);
        self.require(is_small);
        *self.symbols[number].insert(value)
    }

    fn invariant(&mut self, value: Value) -> Value {
        if !self.nest.facts.invariants.contains(&value) {
            return value;
        }
        if !self.invariants.contains_key(&value) {
            for operand in self.body.operands(value) {
                self.invariant(operand);
            }
            let copy = self.copy(value, &FxHashMap::default());
            self.invariants.insert(value, copy);
        }
        self.invariants[&value]
    }

    fn variable(&mut self, var: Var, ty: Type) -> Value {
        let value = match var {
            Var::Symbol(number) => self.symbol(number.into()),
            _ => {
                let open = self.indices.iter().find(|open| open.var == var);
                let open = open.expect("an index is used inside its loop");
                self.body.binary_imm(BinaryOp::Add, open.index, open.shift)
            }
        };
        self.body.resize(CastOp::SExt, value, ty)
    }

    /// The terms without their factors, those that change least often first, so that partial sums
    /// can be hoisted.
    fn products(&mut self, poly: &Poly, ty: Type) -> Vec<(Value, i64)> {
        let mut terms = poly.terms().to_vec();
        terms.sort_by_key(|(vars, _)| {
            vars.first()
                .map(|first| self.indices.iter().position(|open| open.var == *first))
        });
        // The constant goes last, where it joins the offset of an access.
        if terms.first().is_some_and(|(vars, _)| vars.is_empty()) {
            terms.rotate_left(1);
        }
        let product = |(vars, factor): (super::poly::Monomial, i64)| {
            let one = self.body.int(ty, 1);
            let multiply = |product, &var| {
                let value = self.variable(var, ty);
                self.body.binary(BinaryOp::Mul, product, value)
            };
            (vars.iter().rev().fold(one, multiply), factor)
        };
        terms.into_iter().map(product).collect()
    }

    fn sum(&mut self, poly: &Poly, ty: Type) -> Value {
        let mut sum = self.body.int(ty, 0);
        for (product, factor) in self.products(poly, ty) {
            let term = self.body.binary_imm(BinaryOp::Mul, product, factor);
            sum = self.body.binary(BinaryOp::Add, sum, term);
        }
        sum
    }

    fn address(&mut self, base: Value, offset: &Poly) -> Value {
        let mut addr = self.invariant(base);
        for (product, factor) in self.products(offset, self.body.index_type()) {
            addr = self.body.scaled_index(addr, product, factor);
        }
        addr
    }

    fn counter(&mut self, param: Value, place: &Place) -> Value {
        match place.base {
            Some(base) => self.address(base, &place.offset),
            None => {
                let ty = self.body.ty(param);
                let wide = self.sum(&place.offset, ty.max(self.body.index_type()));
                self.body.cast(CastOp::Trunc, wide, ty)
            }
        }
    }

    fn make_cells(&mut self, tree: &[Node]) {
        for (number, cell) in &self.nest.facts.cells {
            let strip = cell
                .carried_at
                .and_then(|_| self.strip_around(tree, number, None));
            let size = self.body.size_of(cell.ty) * if strip.is_some() { STRIP as u32 } else { 1 };
            let align = Align::of(self.body.target.max_align().into());
            let slot = self.body.new_slot(SlotData::plain(size, align));
            self.cells.push((slot, strip));
        }
    }

    /// The innermost strip in which a cell is set.
    fn strip_around(&self, nodes: &[Node], cell: CellId, strip: Option<u8>) -> Option<u8> {
        nodes.iter().find_map(|node| match node {
            Node::Loop(LoopNode {
                index: Var::Tile(level),
                body,
                ..
            }) => self.strip_around(body, cell, Some(*level)),
            Node::Loop(each) => self.strip_around(&each.body, cell, strip),
            Node::Statement(at) => {
                let updates = &self.nest.statements[*at].updates;
                if updates.iter().any(|update| update.0 == cell) {
                    strip
                } else {
                    None
                }
            }
        })
    }

    fn cell_address(&mut self, number: CellId) -> (Value, Access) {
        let cell = &self.nest.facts.cells[number];
        let (slot, strip) = self.cells[number];
        let access = Access::aligned(self.body.align_of(cell.ty));
        let Some(level) = strip else {
            return (slot, access);
        };
        let runs_back = self
            .indices
            .iter()
            .any(|open| open.var == Var::Tile(level) && open.step < 0);
        let turn = &Poly::var(Var::Index(level)) - &Poly::var(Var::Tile(level));
        let element = if runs_back { &turn + (STRIP - 1) } else { turn };
        let offset = &element * i64::from(self.body.size_of(cell.ty));
        (self.address(slot, &offset), access)
    }

    fn get_cell(&mut self, number: CellId) -> Value {
        let (addr, access) = self.cell_address(number);
        self.body
            .load_at(self.nest.facts.cells[number].ty, addr, 0, access)
    }

    fn set_cell(&mut self, number: CellId, value: Value) {
        let (addr, access) = self.cell_address(number);
        self.body.store_at(value, addr, 0, access);
    }

    fn nodes(&mut self, nodes: &[Node]) {
        for node in nodes {
            match node {
                Node::Loop(each) => self.make_loop(each),
                Node::Statement(at) => self.statement(&self.nest.statements[*at]),
            }
        }
    }

    /// The first of the bounds in the order that `cond` gives.
    fn tightest(&mut self, bounds: &[Poly], cond: IntCond) -> Value {
        let ty = self.body.index_type();
        let values: Vec<Value> = bounds.iter().map(|bound| self.sum(bound, ty)).collect();
        let pick = |a, b| {
            let is_tighter = self.body.compare(cond, a, b);
            self.body.select(is_tighter, a, b)
        };
        values.into_iter().reduce(pick).expect("a loop has bounds")
    }

    fn make_loop(&mut self, each: &LoopNode) {
        self.body.pos = each.pos;
        let lower = self.tightest(&each.lowers, IntCond::SGt);
        let upper = self.tightest(&each.uppers, IntCond::SLt);
        let (mut first, last) = if each.step > 0 {
            (lower, upper)
        } else {
            (upper, lower)
        };
        if each.jammed_turns > 1 {
            let reach = (each.jammed_turns - 1) * each.step;
            let last_group = self.body.binary_imm(BinaryOp::Add, last, -reach);
            first = self.make_turns(each, first, last_group, each.jammed_turns);
        }
        self.make_turns(each, first, last, 1);
    }

    /// A loop that takes `jammed_turns` at a time. It tests at its bottom, under a guard behind
    /// which its fixed loads are done. Gives the index that it stops at.
    fn make_turns(
        &mut self,
        each: &LoopNode,
        first: Value,
        last: Value,
        jammed_turns: i64,
    ) -> Value {
        let goes_on = if each.step > 0 {
            IntCond::SLe
        } else {
            IntCond::SGe
        };
        let before = self.body.new_block();
        let header = self.body.new_block();
        let after = self.body.new_block();
        let runs = self.body.compare(goes_on, first, last);
        self.body
            .branch_with(runs, [(before, &[]), (after, &[first])], Likely::Then);
        self.body.move_into(before);
        let shifts = self.jammed_shifts();
        let hoisted: Vec<_> = shifts
            .iter()
            .map(|&shift| self.load_fixed(each, shift))
            .collect();
        self.body.jump(header, &[first]);
        self.body.move_into(header);
        let ty = self.body.index_type();
        let index = self.body.add_param(header, ty);
        let depth = self.indices.len();
        for (shift, hoisted) in shifts.into_iter().zip(hoisted) {
            self.shift_index(shift);
            self.indices.push(OpenLoop {
                var: each.index,
                index,
                step: each.step,
                jammed_turns,
                shift: 0,
            });
            self.hoisted = hoisted;
            self.nodes(&each.body);
            self.indices.truncate(depth);
        }
        self.shift_index(0);
        self.hoisted.clear();
        self.body.pos = each.pos;
        let step = each.step * jammed_turns;
        let next = self
            .body
            .binary_imm_with(BinaryOp::Add, Wrap::NO_SIGNED, index, step);
        let again = self.body.compare(goes_on, next, last);
        self.body.branch_with(
            again,
            [(header, &[next]), (after, &[next])],
            Likely::Unknown,
        );
        self.body.move_into(after);
        self.body.add_param(after, ty)
    }

    /// What each of the jammed turns of the nearest open loop adds to its index.
    fn jammed_shifts(&self) -> Vec<i64> {
        match self.indices.last() {
            Some(open) => (0..open.jammed_turns)
                .map(|turn| turn * open.step)
                .collect(),
            None => vec![0],
        }
    }

    fn shift_index(&mut self, shift: i64) {
        if let Some(open) = self.indices.last_mut() {
            open.shift = shift;
        }
    }

    /// Does the loads that are hoisted out of a loop, for one turn of the loop around it.
    fn load_fixed(&mut self, each: &LoopNode, shift: i64) -> FxHashMap<Value, Value> {
        self.shift_index(shift);
        let nest = self.nest;
        let references = statements_in(&each.body)
            .into_iter()
            .flat_map(|at| &nest.statements[at].references);
        let mut loads = FxHashMap::default();
        for reference in references.filter(|reference| each.hoisted.contains(&reference.inst)) {
            let load = self.copy_access(reference, &FxHashMap::default());
            loads.insert(reference.inst, load);
        }
        loads
    }

    fn statement(&mut self, statement: &Statement) {
        let mut copies = self.hoisted.clone();
        for &(cell, value) in &statement.results {
            copies.insert(value, self.get_cell(cell));
        }
        for &value in &statement.imports {
            self.add_copy(statement, &mut copies, value);
        }
        let blocks = self.copy_blocks(&statement.blocks, &mut copies);
        for block in &statement.blocks {
            self.body.move_into(blocks[block]);
            let mut insts: Vec<Value> = self.body.insts(*block).collect();
            // The last block goes on into whatever follows the statement.
            let is_last = Some(block) == statement.blocks.last();
            if is_last {
                insts.pop();
            }
            for inst in insts {
                self.add_copy(statement, &mut copies, inst);
            }
            if !is_last {
                for edge in self.body.out_edges(blocks[block]).iter() {
                    self.body.edges[edge].target = blocks[&self.body.edges[edge].target];
                }
            }
        }
        for &(cell, value) in &statement.updates {
            self.set_cell(cell, self.lookup(value, &copies));
        }
    }

    /// Computes a value that a statement has or imports, unless that has been done.
    fn add_copy(
        &mut self,
        statement: &Statement,
        copies: &mut FxHashMap<Value, Value>,
        value: Value,
    ) {
        if copies.contains_key(&value) || self.invariants.contains_key(&value) {
            return;
        }
        let copy = match statement
            .references
            .iter()
            .find(|reference| reference.inst == value)
        {
            Some(reference) => self.copy_access(reference, copies),
            None => self.import(value, copies),
        };
        copies.insert(value, copy);
    }

    /// The first block continues the present one.
    fn copy_blocks(
        &mut self,
        blocks: &[Block],
        copies: &mut FxHashMap<Value, Value>,
    ) -> FxHashMap<Block, Block> {
        let mut made: FxHashMap<Block, Block> = blocks
            .first()
            .map(|&first| (first, self.body.block))
            .into_iter()
            .collect();
        for &block in blocks.iter().skip(1) {
            let copy = *made.entry(block).or_insert(self.body.new_block());
            for param in self.body.params(block).to_vec() {
                let ty = self.body.ty(param);
                copies.insert(param, self.body.add_param(copy, ty));
            }
        }
        made
    }

    fn lookup(&self, value: Value, copies: &FxHashMap<Value, Value>) -> Value {
        self.invariants
            .get(&value)
            .or(copies.get(&value))
            .copied()
            .unwrap_or(value)
    }

    fn import(&mut self, value: Value, copies: &FxHashMap<Value, Value>) -> Value {
        let facts = &self.nest.facts;
        match (facts.counters.get(&value), facts.cell_of.get(&value)) {
            (Some(counter), _) => self.counter(value, counter),
            (_, Some(&cell)) => self.get_cell(cell),
            _ => self.copy(value, copies),
        }
    }

    fn copy(&mut self, inst: Value, copies: &FxHashMap<Value, Value>) -> Value {
        let op = *self.body.op(inst);
        let mut op = self.body.unshare(op);
        // A reordered sum may overflow on the way where the source did not.
        if let Op::Binary { wrap, .. } = &mut op {
            wrap.remove(Wrap::NO_SIGNED | Wrap::NO_UNSIGNED);
        }
        self.body.pos = self.body.pos_of(inst);
        let copy = self.body.push(op, self.body.ty(inst));
        let invariants = &self.invariants;
        self.body.map_uses(copy, |value| {
            invariants
                .get(&value)
                .or(copies.get(&value))
                .copied()
                .unwrap_or(value)
        });
        copy
    }

    /// The address is made from its polynomial, free of the narrow arithmetic of the source.
    fn copy_access(&mut self, reference: &Reference, copies: &FxHashMap<Value, Value>) -> Value {
        let Some(Place {
            base: Some(base),
            offset: poly,
        }) = &reference.place
        else {
            return self.copy(reference.inst, copies);
        };
        let new = self.address(*base, poly);
        let new = self.body.split_address(new, 0);
        let copy = self.copy(reference.inst, copies);
        if let Op::Load { addr, offset, .. } | Op::Store { addr, offset, .. } =
            self.body.op_mut(copy)
        {
            (*addr, *offset) = new;
        }
        copy
    }
}
