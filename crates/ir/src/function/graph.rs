//! A function's edges, and the edits that change which block leads to which.

use std::ops::{Deref, Index, IndexMut};

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use crate::{Block, EdgeId, Function, Op, Type, Value, ValueList};

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub target: Block,
    /// One for each parameter of the target.
    pub args: ValueList,
}

impl Edge {
    /// An edge with no arguments.
    #[inline]
    pub fn to(target: Block) -> Edge {
        Edge {
            target,
            args: ValueList::new(),
        }
    }
}

/// One edge into a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Incoming {
    pub from: Block,
    pub edge: EdgeId,
}

/// It differs from any earlier one if the graph may have changed since.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Revision(u64);

/// The edges of a function. There is no way to change one that does not count as a revision.
#[derive(Clone, Debug, Default)]
pub struct EdgeTable {
    edges: PrimaryMap<EdgeId, Edge>,
    pub(crate) revision: Revision,
}

impl EdgeTable {
    #[inline]
    pub fn push(&mut self, edge: Edge) -> EdgeId {
        self.revise();
        self.edges.push(edge)
    }

    /// The arguments are no part of the graph.
    #[inline]
    pub(crate) fn args_mut(&mut self, edge: EdgeId) -> &mut ValueList {
        &mut self.edges[edge].args
    }

    #[inline]
    pub(crate) fn revise(&mut self) {
        self.revision.0 += 1;
    }

    pub(crate) fn clear(&mut self) {
        self.revise();
        self.edges.clear();
    }
}

impl Deref for EdgeTable {
    type Target = PrimaryMap<EdgeId, Edge>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.edges
    }
}

impl Index<EdgeId> for EdgeTable {
    type Output = Edge;

    #[inline]
    fn index(&self, edge: EdgeId) -> &Edge {
        &self.edges[edge]
    }
}

impl IndexMut<EdgeId> for EdgeTable {
    #[inline]
    fn index_mut(&mut self, edge: EdgeId) -> &mut Edge {
        self.revise();
        &mut self.edges[edge]
    }
}

/// Questions.
impl Function {
    /// Every instruction, in the order of the layout.
    pub fn all_insts(&self) -> impl Iterator<Item = Value> {
        self.layout.iter().flat_map(|&block| self.insts(block))
    }

    #[inline]
    pub fn terminator_op(&self, block: Block) -> Op {
        *self.op(self.terminator(block))
    }

    /// Whether a block holds only its terminator.
    pub fn is_bare(&self, block: Block) -> bool {
        self.first(block) == self.last(block)
    }

    /// Whether a block ends in the indirect jump. A back end copies it into its predecessors, so
    /// nothing may be added to it or its edges.
    pub fn is_dispatch(&self, block: Block) -> bool {
        matches!(self.terminator_op(block), Op::IndirectJump { .. })
    }

    pub fn same_destination(&self, a: EdgeId, b: EdgeId) -> bool {
        self.edges[a].target == self.edges[b].target && self.edge_args(a) == self.edge_args(b)
    }

    /// The index of a parameter of `block`.
    pub fn param_index(&self, block: Block, value: Value) -> Option<usize> {
        if *self.op(value) != Op::Param || self.block_of(value) != Some(block) {
            return None;
        }
        self.params(block).iter().position(|&param| param == value)
    }

    /// Whether an instruction has `value` among its operands.
    pub fn has_operand(&self, inst: Value, value: Value) -> bool {
        let mut found = false;
        self.for_each_operand(inst, |operand| found |= operand == value);
        found
    }

    pub fn operands(&self, inst: Value) -> SmallVec<[Value; 4]> {
        let mut operands = SmallVec::new();
        self.for_each_operand(inst, |operand| operands.push(operand));
        operands
    }

    /// The name that a value of the edge's target has on the edge.
    pub fn value_on_edge(&self, edge: EdgeId, value: Value) -> Value {
        match self.param_index(self.edges[edge].target, value) {
            Some(index) => self.edge_args(edge)[index],
            None => value,
        }
    }
}

/// Edits.
impl Function {
    /// Makes a block at the end of the layout.
    pub fn new_block(&mut self) -> Block {
        let block = self.make_block();
        self.layout.push(block);
        block
    }

    /// Gives `block` a parameter of the type of each that `model` has.
    pub fn copy_params(&mut self, model: Block, block: Block) -> SmallVec<[Value; 8]> {
        let types: SmallVec<[Type; 8]> = self
            .params(model)
            .iter()
            .map(|&param| self.ty(param))
            .collect();
        types.iter().map(|&ty| self.add_param(block, ty)).collect()
    }

    /// Removes the parameters of a block that are not to be kept, and their arguments on `preds`.
    pub fn retain_params(
        &mut self,
        block: Block,
        preds: &[Incoming],
        keep: impl Fn(Value) -> bool,
    ) {
        let params = SmallVec::<[Value; 16]>::from_slice(self.params(block));
        let retain = |list: &mut ValueList, pool: &mut _| {
            let values = list.as_mut_slice(pool);
            let mut kept = 0;
            for (index, &param) in params.iter().enumerate() {
                if keep(param) {
                    values[kept] = values[index];
                    kept += 1;
                }
            }
            list.truncate(kept, pool);
        };
        retain(&mut self.blocks[block].params, &mut self.lists);
        for pred in preds {
            retain(self.edges.args_mut(pred.edge), &mut self.lists);
        }
        for &param in params.iter().filter(|&&param| !keep(param)) {
            self.detach_param(param);
        }
    }

    pub fn push_arg(&mut self, edge: EdgeId, arg: Value) {
        self.edges.args_mut(edge).push(arg, &mut self.lists);
    }

    pub fn set_arg(&mut self, edge: EdgeId, index: usize, arg: Value) {
        self.edges.args_mut(edge).as_mut_slice(&mut self.lists)[index] = arg;
    }

    pub fn redirect(&mut self, edge: EdgeId, target: Block, args: &[Value]) {
        let args = self.make_list(args);
        self.edges[edge] = Edge { target, args };
    }

    /// An edge like another, with a list of its own.
    pub fn copy_of_edge(&mut self, edge: EdgeId) -> Edge {
        let Edge { target, args } = self.edges[edge];
        Edge {
            target,
            args: args.deep_clone(&mut self.lists),
        }
    }

    pub fn set_terminator(&mut self, block: Block, op: Op) {
        *self.op_mut(self.terminator(block)) = op;
    }

    /// A block whose end runs exactly when the edge is taken: its source, or else a new one.
    pub fn block_on_edge(&mut self, pred: Incoming) -> Incoming {
        if matches!(self.terminator_op(pred.from), Op::Jump(_)) {
            return pred;
        }
        let middle = self.new_block();
        let onward = self.edges.push(self.edges[pred.edge]);
        let pos = self.pos_of(self.terminator(pred.from));
        self.append(middle, Op::Jump(onward), Type::Void, pos);
        self.redirect(pred.edge, middle, &[]);
        Incoming {
            from: middle,
            edge: onward,
        }
    }

    /// Moves an instruction to just before another.
    pub fn move_inst_before(&mut self, inst: Value, before: Value) {
        let block = self.home_of(before);
        self.remove(inst);
        self.insert(inst, block, Some(before));
    }

    /// Moves an instruction to just before the terminator of a block.
    pub fn move_to_end(&mut self, inst: Value, block: Block) {
        self.move_inst_before(inst, self.terminator(block));
    }

    /// Moves all of a block but its terminator to just before an instruction in another.
    pub fn move_code_before(&mut self, from: Block, before: Value) {
        while !self.is_bare(from)
            && let Some(inst) = self.first(from)
        {
            self.move_inst_before(inst, before);
        }
    }

    /// Moves the instructions from `first` to the end of its block to the end of another.
    pub fn move_tail(&mut self, first: Option<Value>, to: Block) {
        let mut next = first;
        while let Some(inst) = next {
            next = self.next(inst);
            self.remove(inst);
            self.insert(inst, to, None);
        }
    }

    /// The same operation with lists, edges and cases of its own.
    pub fn unshare(&mut self, mut op: Op) -> Op {
        match &mut op {
            Op::Build(args)
            | Op::Intrinsic { args, .. }
            | Op::Call { args, .. }
            | Op::Asm { args, .. } => {
                *args = args.deep_clone(&mut self.lists);
            }
            Op::Jump(edge) => {
                let copy = self.copy_of_edge(*edge);
                *edge = self.edges.push(copy);
            }
            Op::Branch { edges, .. }
            | Op::Switch { edges, .. }
            | Op::IndirectJump { edges, .. } => {
                let copies: SmallVec<[Edge; 2]> =
                    edges.iter().map(|edge| self.copy_of_edge(edge)).collect();
                *edges = self.make_edges(copies);
            }
            _ => {}
        }
        if let Op::Switch { cases, .. } = &mut op {
            let copy = self.cases[*cases].clone();
            *cases = self.cases.push(copy);
        }
        op
    }
}
