//! The bytecode's half of the slot calculator. `planum_ir::slots` orders a function's blocks and
//! values for the text and the bytecode alike; this sorts the values into type planes, and numbers
//! what the bodies share.
//!
//! [`ModuleSlots`] never changes once it is computed, and each thread has its own [`BodySlots`]. So
//! bodies are written independently, and incorporating one leaves nothing in the module's tables to
//! purge.

use std::hash::Hash;

use planum_ir::slots::FunctionSlots;
use planum_ir::{
    EntityRef, Function, GlobalId, InlineAsm, Module, Op, Signature, Type, Value, refill,
};
use planum_target::FunctionOptions;
use rustc_hash::FxHashMap;

use crate::codes::{PRELOADED_TYPES, code};
use crate::shared::{Constant, Shared, TypeEntry};

/// Counts uses, and then ranks by them. Ties go to the first seen, so no hash order shows.
pub struct Census<T>(FxHashMap<T, (usize, usize)>);

impl<T> Default for Census<T> {
    fn default() -> Self {
        Census(FxHashMap::default())
    }
}

impl<T: Hash + Eq> Census<T> {
    #[inline]
    pub fn count(&mut self, item: T) {
        let seen = self.0.len();
        self.0.entry(item).or_insert((0, seen)).0 += 1;
    }

    /// The items with at least `least` uses, the most used first.
    pub fn ranked(self, least: usize) -> impl Iterator<Item = T> {
        let mut items: Vec<_> = self
            .0
            .into_iter()
            .filter(|(_, (uses, _))| *uses >= least)
            .collect();
        items.sort_unstable_by_key(|&(_, (uses, seen))| (std::cmp::Reverse(uses), seen));
        items.into_iter().map(|(item, _)| item)
    }
}

pub fn numbers_of<T: Clone + Hash + Eq>(items: &[T]) -> FxHashMap<T, usize> {
    items.iter().cloned().zip(0..).collect()
}

/// A constant that is cheaper to write in place than to look up.
pub fn small_integer(func: &Function, value: Value) -> Option<i64> {
    let bits = func.as_bits(value)?;
    let signed = func.as_int(value).or_else(|| i64::try_from(bits).ok())?;
    if func.ty(value) == Type::I1 {
        Some(bits as i64)
    } else {
        (-32_768..32_768).contains(&signed).then_some(signed)
    }
}

pub fn pooled_constant(func: &Function, value: Value) -> Option<Constant> {
    match *func.op(value) {
        Op::Const(bits) if small_integer(func, value).is_none() => Some(Constant::Bits(bits.get())),
        Op::Routine(routine) => Some(Constant::Routine(routine)),
        _ => None,
    }
}

pub struct ModuleSlots {
    pub shared: Shared,
    types: FxHashMap<TypeEntry, usize>,
    pub signatures: FxHashMap<Signature, usize>,
    pub constants: FxHashMap<Constant, usize>,
    pub asms: FxHashMap<InlineAsm, usize>,
    pub options: FxHashMap<FunctionOptions, usize>,
}

impl ModuleSlots {
    pub fn compute(module: &Module) -> ModuleSlots {
        let mut types = Census::default();
        let mut signatures = Census::default();
        let mut constants = Census::default();
        let mut asms = Census::default();
        let mut options = Census::default();
        for func in &module.functions {
            if func.options != FunctionOptions::default() {
                options.count(func.options);
            }
            let mut count_type = |ty: Type| {
                if matches!(ty, Type::Vector(_) | Type::Aggregate(_)) {
                    types.count(TypeEntry::of(func, ty));
                }
            };
            count_type(func.result);
            signatures.count(&func.signatures[func.sig]);
            for &block in &func.layout {
                for &param in func.params(block).iter() {
                    count_type(func.ty(param));
                }
                for inst in func.insts(block) {
                    count_type(func.ty(inst));
                    match *func.op(inst) {
                        Op::Call { sig, .. } => signatures.count(&func.signatures[sig]),
                        Op::Asm { asm, .. } => asms.count(&func.asms[asm]),
                        _ => {}
                    }
                    func.for_each_use(inst, |value| {
                        count_type(func.ty(value));
                        if let Some(constant) = pooled_constant(func, value) {
                            constants.count(constant);
                        }
                    });
                }
            }
        }
        let mut shared = Shared::preloaded();
        shared.types.extend(types.ranked(1));
        shared.signatures.extend(
            signatures
                .ranked(1)
                .filter(|&signature| *signature != Signature::default())
                .cloned(),
        );
        shared.constants.extend(constants.ranked(1));
        shared.asms.extend(asms.ranked(1).cloned());
        shared.options.extend(options.ranked(1));
        ModuleSlots {
            types: numbers_of(&shared.types),
            signatures: numbers_of(&shared.signatures),
            constants: numbers_of(&shared.constants),
            asms: numbers_of(&shared.asms),
            options: numbers_of(&shared.options),
            shared,
        }
    }

    /// The number of a type, which is also that of its plane.
    #[inline]
    pub fn type_number(&self, func: &Function, ty: Type) -> u16 {
        match ty {
            Type::Vector(_) | Type::Aggregate(_) => self.types[&TypeEntry::of(func, ty)] as u16,
            _ => code(PRELOADED_TYPES, ty) as u16,
        }
    }
}

/// Something of the module that a body's compaction table can hold.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Compactable {
    Global(GlobalId),
    Constant(Type, Constant),
}

#[derive(Default)]
pub struct BodySlots {
    pub order: FunctionSlots,
    /// For each value, its plane and its place there.
    places: Vec<(u16, u32)>,
    /// How many values of each plane have been written.
    heights: Vec<u32>,
    compaction: FxHashMap<Compactable, usize>,
    compaction_len: usize,
}

impl BodySlots {
    /// Numbers the values of `func`, forgetting the previous function. Without `has_planes`, all
    /// share plane 0.
    pub fn incorporate(&mut self, module: &ModuleSlots, func: &Function, has_planes: bool) {
        self.order.compute(func);
        self.compaction.clear();
        self.compaction_len = 0;
        self.places.resize(func.value_count(), (0, 0));
        refill(&mut self.heights, module.shared.types.len(), 0);
        for &value in self.order.values.order() {
            let plane = if has_planes {
                module.type_number(func, func.ty(value))
            } else {
                0
            };
            self.places[value.index()] = (plane, self.heights[usize::from(plane)]);
            self.heights[usize::from(plane)] += 1;
        }
        self.heights.fill(0);
    }

    /// Notes that the definition of `value` has been written.
    #[inline]
    pub fn define(&mut self, value: Value) {
        self.heights[usize::from(self.places[value.index()].0)] += 1;
    }

    /// How many values of its plane have been defined since `value`. If it is yet to come, that is
    /// negative.
    #[inline]
    pub fn distance(&self, value: Value) -> i64 {
        let (plane, place) = self.places[value.index()];
        i64::from(self.heights[usize::from(plane)]) - 1 - i64::from(place)
    }

    /// The item's number in the compaction table, if it is there and `is_wanted`. Otherwise it is
    /// added.
    #[inline]
    pub fn compact(&mut self, item: Compactable, is_wanted: bool) -> Option<usize> {
        let next = self.compaction_len;
        let known = Some(*self.compaction.entry(item).or_insert(next))
            .filter(|&number| is_wanted && number != next);
        self.compaction_len += usize::from(known.is_none());
        known
    }
}
