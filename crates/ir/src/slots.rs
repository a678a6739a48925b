//! The slot calculator: dense numbers for the things that have no name.
//!
//! Passes leave holes in a function's tables. The text form and the bytecode number only what is
//! in use, in the order of the code, so equal functions are written alike whatever their history.

use cranelift_entity::EntityRef;

use crate::{Block, Function, GlobalId, Module, Pos, Type, Value};

/// Gives the numbers 0, 1, 2 and so on to entities, in the order in which they are added.
#[derive(Clone, Debug)]
pub struct Numbering<K> {
    numbers: Vec<u32>,
    order: Vec<K>,
}

const NO_NUMBER: u32 = u32::MAX;

impl<K> Default for Numbering<K> {
    fn default() -> Self {
        Numbering {
            numbers: Vec::new(),
            order: Vec::new(),
        }
    }
}

impl<K: EntityRef> Numbering<K> {
    /// Forgets all numbers, in time proportional to how many there were.
    pub fn clear(&mut self) {
        for key in self.order.drain(..) {
            self.numbers[key.index()] = NO_NUMBER;
        }
    }

    /// The number of `key`, which gets the next one if it has none.
    #[inline]
    pub fn add(&mut self, key: K) -> u32 {
        if key.index() >= self.numbers.len() {
            self.numbers
                .resize((key.index() + 1).next_power_of_two(), NO_NUMBER);
        }
        let number = &mut self.numbers[key.index()];
        if *number == NO_NUMBER {
            *number = self.order.len() as u32;
            self.order.push(key);
        }
        *number
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<u32> {
        self.numbers
            .get(key.index())
            .copied()
            .filter(|&number| number != NO_NUMBER)
    }

    /// The entities, indexed by their numbers.
    #[inline]
    pub fn order(&self) -> &[K] {
        &self.order
    }
}

/// Numbers the globals that have no name.
pub fn unnamed_globals(module: &Module) -> Numbering<GlobalId> {
    let mut numbering = Numbering::default();
    for (id, _) in module
        .globals
        .iter()
        .filter(|(_, global)| global.name.is_none())
    {
        numbering.add(id);
    }
    numbering
}

/// The numbers within one function.
#[derive(Clone, Debug, Default)]
pub struct FunctionSlots {
    pub blocks: Numbering<Block>,
    /// Block parameters, and instructions that have a result. Constants have no number.
    pub values: Numbering<Value>,
    /// The positions in use, without `Pos::NONE`. That of a call precedes those inlined into it.
    pub positions: Numbering<Pos>,
    chain: Vec<Pos>,
}

impl FunctionSlots {
    pub fn compute(&mut self, func: &Function) {
        self.blocks.clear();
        self.values.clear();
        self.positions.clear();
        self.add_position(func, func.pos);
        for &block in &func.layout {
            self.blocks.add(block);
            for &param in func.params(block) {
                self.values.add(param);
            }
            for inst in func.insts(block) {
                if func.ty(inst) != Type::Void {
                    self.values.add(inst);
                }
                self.add_position(func, func.pos_of(inst));
            }
        }
    }

    fn add_position(&mut self, func: &Function, mut pos: Pos) {
        while pos != Pos::NONE && self.positions.get(pos).is_none() {
            self.chain.push(pos);
            pos = func.positions[pos]
                .inlined
                .map_or(Pos::NONE, |(_, call)| call);
        }
        while let Some(pos) = self.chain.pop() {
            self.positions.add(pos);
        }
    }
}
