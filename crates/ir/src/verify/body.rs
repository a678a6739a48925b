//! The structure of a body: its tables, its blocks and edges, and dominance.

use cranelift_entity::EntityRef;

use super::typing::{self, check_signature, check_type};
use super::{Verifier, VerifyError, require};
use crate::{Block, Function, Op, Pos, SigRef, Type, Value, refill};

const NOT_DOMINATED: &str = "it uses a value whose definition does not dominate it";

#[derive(Clone, Copy, Default)]
pub(super) struct BlockState {
    in_layout: bool,
    labelled: bool,
}

impl Verifier {
    pub(super) fn check_body(&mut self, func: &Function) -> Result<(), VerifyError> {
        self.begin(func, BlockState::default())?;
        self.places.resize(func.value_count(), 0);
        self.check_layout(func)?;
        self.check_ways_in(func)?;
        for &block in &func.layout {
            for inst in func.insts(block) {
                self.check_inst(func, block, inst)?;
            }
        }
        self.check_dominance(func)
    }

    pub(super) fn check_doubts(
        &mut self,
        func: &Function,
        doubts: &[Value],
    ) -> Result<(), VerifyError> {
        self.begin(
            func,
            BlockState {
                in_layout: true,
                labelled: false,
            },
        )?;
        self.places.extend(1..func.value_count() as u32 + 1);
        self.check_ways_in(func)?;
        for &value in doubts {
            let Some(block) = func.block_of(value) else {
                continue;
            };
            check_type(func, func.ty(value))?;
            match func.op(value) {
                Op::Param => check_param(func, value)?,
                _ => self.check_inst(func, block, value)?,
            }
        }
        self.check_dominance(func)
    }

    fn begin(&mut self, func: &Function, blocks: BlockState) -> Result<(), String> {
        require!(!func.layout.is_empty(), "a body needs a block");
        refill(&mut self.blocks, func.blocks.len(), blocks);
        refill(&mut self.edge_is_used, func.edges.len(), false);
        self.places.clear();
        self.distant_uses.clear();
        self.has_indirect_jump = false;
        check_tables(func)
    }

    fn check_inst(
        &mut self,
        func: &Function,
        block: Block,
        inst: Value,
    ) -> Result<(), VerifyError> {
        let mut verdict = if func.op(inst).is_terminator() {
            self.check_edges(func, inst)
        } else {
            Ok(())
        };
        if verdict.is_ok() {
            func.for_each_use(inst, |value| {
                if verdict.is_ok() {
                    verdict = self.check_use(func, block, inst, value);
                }
            });
        }
        verdict
            .and_then(|()| typing::check_inst(func, inst))
            .map_err(|message| VerifyError::at_inst(inst, message))
    }

    /// Unoptimized code seldom has a use that needs the dominator tree.
    fn check_dominance(&mut self, func: &Function) -> Result<(), VerifyError> {
        if self.distant_uses.is_empty() {
            return Ok(());
        }
        self.cfg.compute(func);
        self.doms.compute(func, &self.cfg);
        let is_wrong = |&&(home, block, _): &&(Block, Block, Value)| {
            !self.doms.dominates(home, block) && self.cfg.is_reachable(block)
        };
        self.distant_uses
            .iter()
            .find(is_wrong)
            .map_or(Ok(()), |&(.., inst)| {
                Err(VerifyError::at_inst(inst, NOT_DOMINATED.into()))
            })
    }

    fn check_layout(&mut self, func: &Function) -> Result<(), String> {
        for (number, &block) in func.layout.iter().enumerate() {
            require!(
                self.blocks.get(block.index()).is_some_and(|b| !b.in_layout),
                "b{number} is no new block"
            );
            self.blocks[block.index()].in_layout = true;
            self.check_block(func, block)
                .map_err(|message| format!("b{number}: {message}"))?;
        }
        Ok(())
    }

    /// The labels and the entry.
    fn check_ways_in(&mut self, func: &Function) -> Result<(), String> {
        for &(_, block) in &func.labels {
            require!(
                self.blocks.get(block.index()).is_some_and(|b| b.in_layout),
                "a label names no block"
            );
            require!(
                func.params(block).is_empty() && block != func.entry(),
                "a labelled block takes no arguments"
            );
            self.blocks[block.index()].labelled = true;
        }
        check_signature(func, func.sig, func.params(func.entry()), func.result)
    }

    fn check_block(&mut self, func: &Function, block: Block) -> Result<(), String> {
        let mut place = 0;
        let mut define = |value: Value| -> Result<(), String> {
            require!(
                self.places.get(value.index()) == Some(&0),
                "a value is defined twice"
            );
            require!(
                func.block_of(value) == Some(block),
                "a value names another block as its own"
            );
            require!(
                func.positions.is_valid(func.pos_of(value)),
                "a value has an unknown position"
            );
            place += 1;
            self.places[value.index()] = place;
            check_type(func, func.ty(value))
        };
        for &param in func.params(block) {
            define(param)?;
            check_param(func, param)?;
        }
        let mut previous: Option<Value> = None;
        for inst in func.insts(block) {
            define(inst)?;
            require!(
                func.previous(inst) == previous,
                "the links between instructions disagree"
            );
            require!(
                previous.is_none_or(|p| !func.op(p).is_terminator()),
                "an instruction follows the terminator"
            );
            previous = Some(inst);
        }
        require!(
            previous == func.last(block),
            "the links between instructions disagree"
        );
        require!(
            previous.is_some_and(|last| func.op(last).is_terminator()),
            "a block must end in a terminator"
        );
        Ok(())
    }

    fn check_edges(&mut self, func: &Function, terminator: Value) -> Result<(), String> {
        let edges = func.op(terminator).edges();
        require!(
            edges.start as usize + edges.len() <= func.edges.len(),
            "it names an unknown edge"
        );
        let is_indirect = matches!(func.op(terminator), Op::IndirectJump { .. });
        require!(
            !(is_indirect && self.has_indirect_jump),
            "a function may have only one indirect jump"
        );
        self.has_indirect_jump |= is_indirect;
        for edge in edges.iter() {
            require!(
                !std::mem::replace(&mut self.edge_is_used[edge.index()], true),
                "two terminators share an edge"
            );
            let target = func.edges[edge].target;
            let state = self.blocks.get(target.index()).copied().unwrap_or_default();
            require!(
                state.in_layout,
                "an edge leads to a block that is not in the function"
            );
            require!(target != func.entry(), "an edge leads to the entry");
            require!(
                state.labelled == is_indirect,
                "the indirect jump, and nothing else, leads to labelled blocks"
            );
            let args = func.edge_args(edge);
            let params = func.params(target);
            require!(
                args.len() == params.len(),
                "an edge has {} arguments for {} parameters",
                args.len(),
                params.len()
            );
            for (&arg, &param) in args.iter().zip(params) {
                require!(arg.index() < func.value_count(), "it uses an unknown value");
                require!(
                    func.ty(arg) == func.ty(param),
                    "an argument's type differs from its parameter's"
                );
            }
        }
        Ok(())
    }

    #[inline]
    fn check_use(
        &mut self,
        func: &Function,
        block: Block,
        inst: Value,
        value: Value,
    ) -> Result<(), String> {
        require!(
            value.index() < func.value_count(),
            "it uses an unknown value"
        );
        require!(
            func.ty(value) != Type::Void,
            "it uses an instruction that has no result"
        );
        if func.op(value).is_constant() {
            return typing::check_constant(func, value);
        }
        let place = self.places[value.index()];
        let home = match func.block_of(value) {
            Some(home) if place != 0 => home,
            _ => return Err(format!("it uses {value}, which is in no block")),
        };
        if home == block {
            require!(place < self.places[inst.index()], "{NOT_DOMINATED}");
        } else if home != func.entry() {
            self.distant_uses.push((home, block, inst));
        }
        Ok(())
    }
}

fn check_param(func: &Function, param: Value) -> Result<(), String> {
    require!(
        *func.op(param) == Op::Param && func.ty(param) != Type::Void,
        "a parameter is malformed"
    );
    Ok(())
}

fn check_tables(func: &Function) -> Result<(), String> {
    for aggregate in func.aggregates() {
        let mut end = 0;
        for field in &aggregate.fields {
            require!(
                !matches!(field.ty, Type::Void | Type::I1 | Type::Aggregate(_)),
                "a field has a wrong type"
            );
            check_type(func, field.ty)?;
            require!(
                u64::from(field.offset) >= end,
                "the fields of an aggregate overlap or are out of order"
            );
            end = u64::from(field.offset) + u64::from(func.size_of(field.ty));
        }
        require!(
            end <= aggregate.size.into(),
            "a field lies beyond the end of its aggregate"
        );
        require!(
            aggregate.size <= typing::MAX_AGGREGATE_BYTES,
            "an aggregate is too large to be a value"
        );
    }
    check_type(func, func.result)?;
    require!(
        func.signatures.get(SigRef::PLAIN) == Some(&Default::default()),
        "the first signature must be plain"
    );
    require!(
        func.slots
            .values()
            .all(|slot| i32::try_from(slot.size).is_ok()),
        "a slot is too large"
    );
    require!(
        func.positions.is_valid(func.pos),
        "the function has an unknown position"
    );
    require!(
        func.positions[Pos::NONE].inlined.is_none(),
        "the first position must be empty"
    );
    for (pos, position) in func.positions.iter().skip(1) {
        require!(
            position.inlined.is_none_or(|(_, call)| call < pos),
            "a position precedes that of its call"
        );
    }
    Ok(())
}
