//! Makes the code of a scheduled nest, with its tests.
//!
//! The new nest ends by jumping to the header of the old one with the final values of its
//! parameters. The old test then fails, at once or after the one turn that a `do` loop has left, so
//! every later use of those values stays as it is.

use planum_ir::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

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
    /// The open loops, from the outside in, each with its index and the sign of its step.
    indices: Vec<(Var, Value, i64)>,
    /// For each cell, its slot, and the depth of the loop for each of whose turns that has an
    /// element.
    cells: PrimaryMap<CellId, (Value, Option<u8>)>,
    hoisted: FxHashMap<Value, Value>,
}

pub fn generate(body: &mut Body, nest: &Nest, tree: &[Node], guards: &Guards) {
    let Edge {
        target: header,
        args,
    } = body.edges[nest.entry.edge];
    let mut args = body.list(args).to_vec();
    let (start, fallback) = (body.new_block(), body.new_block());
    body.redirect(nest.entry.edge, start, &[]);
    body.move_into(fallback);
    body.cursor.pos = nest.tree.pos;
    body.jump(header, &args);
    body.move_into(start);
    let (symbols, (invariants, indices, cells, hoisted)) =
        (vec![None; nest.facts.symbols.len()], Default::default());
    let mut generator = Generator {
        body,
        nest,
        guards,
        fallback,
        symbols,
        invariants,
        indices,
        cells,
        hoisted,
    };
    generator.tests();
    generator.make_cells(tree);
    let params = generator.body.params(header).to_vec();
    let cell_of = |param| nest.facts.cell_of.get(param).copied();
    params.iter().zip(&args).for_each(|(param, &arg)| {
        cell_of(param)
            .into_iter()
            .for_each(|cell| generator.set_cell(cell, arg))
    });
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
        let (nest, guards) = (self.nest, self.guards);
        // Only once a loop is known to run may the loads in it be done.
        for condition in nest.facts.nonempty.iter().chain(&guards.conditions) {
            let value = self.sum(condition, Type::I64);
            let holds = self.body.compare_imm(IntCond::SGe, value, 0);
            self.require(holds);
        }
        (0..self.symbols.len()).for_each(|symbol| _ = self.symbol(symbol));
        let mut invariants: Vec<Value> = nest.facts.invariants.iter().copied().collect();
        invariants.sort_unstable();
        invariants
            .into_iter()
            .for_each(|value| _ = self.invariant(value));
        for [a, b] in &guards.disjoint {
            let (a, b) = (self.ends(a), self.ends(b));
            let (below, above) = (
                self.body.compare(IntCond::SLe, a[1], b[0]),
                self.body.compare(IntCond::SLe, b[1], a[0]),
            );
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
                .branch(condition, [(next, &[]), (self.fallback, &[])], Likely::Then);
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
            let mut operands = SmallVec::<[Value; 4]>::new();
            self.body
                .for_each_operand(value, |operand| operands.push(operand));
            operands
                .into_iter()
                .for_each(|operand| _ = self.invariant(operand));
            let copy = self.copy(value, &FxHashMap::default());
            self.invariants.insert(value, copy);
        }
        self.invariants[&value]
    }

    fn variable(&mut self, var: Var, ty: Type) -> Value {
        let value = match var {
            Var::Symbol(number) => self.symbol(number.into()),
            _ => {
                self.indices
                    .iter()
                    .find(|open| open.0 == var)
                    .expect("an index is used inside its loop")
                    .1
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
                .map(|first| self.indices.iter().position(|open| open.0 == *first))
        });
        terms.rotate_left(usize::from(
            poly.terms()
                .first()
                .is_some_and(|(vars, _)| vars.is_empty()),
        ));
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
        let zero = self.body.int(ty, 0);
        self.products(poly, ty)
            .into_iter()
            .fold(zero, |sum, (product, factor)| {
                let term = self.body.binary_imm(BinaryOp::Mul, product, factor);
                self.body.binary(BinaryOp::Add, sum, term)
            })
    }

    fn address(&mut self, base: Value, offset: &Poly) -> Value {
        let (base, ty) = (self.invariant(base), self.body.index_type());
        self.products(offset, ty)
            .into_iter()
            .fold(base, |addr, (product, factor)| {
                self.body.scaled_index(addr, product, factor)
            })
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
            self.cells.push((
                self.body
                    .new_slot(size, Align::of(self.body.target.max_align().into())),
                strip,
            ));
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
            Node::Statement(at) => strip.filter(|_| {
                self.nest.statements[*at]
                    .updates
                    .iter()
                    .any(|update| update.0 == cell)
            }),
        })
    }

    fn cell_address(&mut self, number: CellId) -> (Value, Access) {
        let (cell, (slot, strip)) = (&self.nest.facts.cells[number], self.cells[number]);
        let access = Access::aligned(self.body.align_of(cell.ty));
        let Some(level) = strip else {
            return (slot, access);
        };
        let runs_back = self
            .indices
            .iter()
            .any(|open| open.0 == Var::Tile(level) && open.2 < 0);
        let element = &(&Poly::var(Var::Index(level)) - &Poly::var(Var::Tile(level)))
            + if runs_back { STRIP - 1 } else { 0 };
        (
            self.address(slot, &(&element * i64::from(self.body.size_of(cell.ty)))),
            access,
        )
    }

    fn get_cell(&mut self, number: CellId) -> Value {
        let (addr, access) = self.cell_address(number);
        self.body
            .load(self.nest.facts.cells[number].ty, addr, 0, access)
    }

    fn set_cell(&mut self, number: CellId, value: Value) {
        let (addr, access) = self.cell_address(number);
        self.body.store(value, addr, 0, access);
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

    /// The loop tests at its bottom, under a guard behind which its fixed loads are done.
    fn make_loop(&mut self, each: &LoopNode) {
        self.body.cursor.pos = each.pos;
        let (lower, upper) = (
            self.tightest(&each.lowers, IntCond::SGt),
            self.tightest(&each.uppers, IntCond::SLt),
        );
        let (first, last, goes_on) = if each.step > 0 {
            (lower, upper, IntCond::SLe)
        } else {
            (upper, lower, IntCond::SGe)
        };
        let [before, header, after] = [(); 3].map(|()| self.body.new_block());
        let runs = self.body.compare(IntCond::SLe, lower, upper);
        self.body
            .branch(runs, [(before, &[]), (after, &[])], Likely::Then);
        self.body.move_into(before);
        let nest = self.nest;
        let references = statements_in(&each.body)
            .into_iter()
            .flat_map(|at| &nest.statements[at].references);
        for reference in references.filter(|reference| each.hoisted.contains(&reference.inst)) {
            let load = self.copy_access(reference, &FxHashMap::default());
            self.hoisted.insert(reference.inst, load);
        }
        self.body.jump(header, &[first]);
        self.body.move_into(header);
        let ty = self.body.index_type();
        let index = self.body.add_param(header, ty);
        self.indices.push((each.index, index, each.step));
        self.nodes(&each.body);
        self.indices.pop();
        self.hoisted.clear();
        self.body.cursor.pos = each.pos;
        let next = self
            .body
            .binary_imm_with(BinaryOp::Add, Wrap::NO_SIGNED, index, each.step);
        let again = self.body.compare(goes_on, next, last);
        self.body
            .branch(again, [(header, &[next]), (after, &[])], Likely::Unknown);
        self.body.move_into(after);
    }

    fn statement(&mut self, statement: &Statement) {
        let mut copies = self.hoisted.clone();
        let reference_to = |inst| {
            statement
                .references
                .iter()
                .find(|reference| reference.inst == inst)
        };
        let add = |this: &mut Self, copies: &mut FxHashMap<Value, Value>, value: Value| {
            if !copies.contains_key(&value) && !this.invariants.contains_key(&value) {
                let copy = match reference_to(value) {
                    Some(reference) => this.copy_access(reference, copies),
                    None => this.import(value, copies),
                };
                copies.insert(value, copy);
            }
        };
        copies.extend(
            statement
                .results
                .iter()
                .map(|&(cell, value)| (value, self.get_cell(cell))),
        );
        statement
            .imports
            .iter()
            .for_each(|&value| add(self, &mut copies, value));
        let blocks = self.copy_blocks(&statement.blocks, &mut copies);
        for (at, block) in statement.blocks.iter().enumerate() {
            self.body.move_into(blocks[block]);
            let insts: Vec<Value> = self.body.insts(*block).collect();
            let is_last = at + 1 == statement.blocks.len();
            insts[..insts.len() - usize::from(is_last)]
                .iter()
                .for_each(|&inst| add(self, &mut copies, inst));
            for edge in if is_last {
                Edges::default()
            } else {
                self.body.out_edges(blocks[block])
            }
            .iter()
            {
                self.body.edges[edge].target = blocks[&self.body.edges[edge].target];
            }
        }
        let updates: Vec<_> = statement
            .updates
            .iter()
            .map(|&(cell, value)| (cell, self.lookup(value, &copies)))
            .collect();
        updates
            .into_iter()
            .for_each(|(cell, value)| self.set_cell(cell, value));
    }

    /// The first block continues the present one.
    fn copy_blocks(
        &mut self,
        blocks: &[Block],
        copies: &mut FxHashMap<Value, Value>,
    ) -> FxHashMap<Block, Block> {
        let mut made: FxHashMap<Block, Block> = blocks
            .first()
            .map(|&first| (first, self.body.cursor.block))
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
        let mut op = self.body.unshare(*self.body.op(inst));
        // A reordered sum may overflow on the way where the source did not.
        if let Op::Binary { wrap, .. } = &mut op {
            wrap.remove(Wrap::NO_SIGNED | Wrap::NO_UNSIGNED);
        }
        self.body.cursor.pos = self.body.pos_of(inst);
        let (copy, invariants) = (self.body.push(op, self.body.ty(inst)), &self.invariants);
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
        let (new, copy) = (
            self.body.split_address(new, 0),
            self.copy(reference.inst, copies),
        );
        if let Op::Load { addr, offset, .. } | Op::Store { addr, offset, .. } =
            self.body.op_mut(copy)
        {
            (*addr, *offset) = new;
        }
        copy
    }
}
