//! Values that others are to replace, until a sweep over the uses puts that into effect.

use planum_ir::*;

use super::Context;

impl Context<'_> {
    /// Has `new` replace `old` at the next sweep.
    #[inline]
    pub fn replace(&mut self, old: Value, new: Value) {
        debug_assert!(self.resolve(new) != old && self.ty(old) == self.ty(new));
        if old.index() >= self.replacements.len() {
            self.replacements.resize(self.function.value_count(), None);
        }
        let new = self.resolve(new);
        self.replacements[old.index()] = Some(new);
        if let Some(tracking) = &mut self.function.tracking {
            tracking.note_replacement(old, new);
        }
    }

    /// Replaces an instruction and takes it out of its block.
    #[inline]
    pub fn replace_inst(&mut self, old: Value, new: Value) {
        self.replace(old, new);
        self.remove(old);
    }

    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(&Some(new)) = self.replacements.get(value.index()) {
            value = new;
        }
        value
    }

    #[inline]
    pub fn resolve_uses(&mut self, inst: Value) {
        if self.replacements.is_empty() {
            return;
        }
        let replacements = &mut self.replacements;
        self.function.map_uses(inst, |mut value| {
            while let Some(&Some(new)) = replacements.get(value.index()) {
                // Halving the path keeps long chains cheap.
                if let Some(&further @ Some(_)) = replacements.get(new.index()) {
                    replacements[value.index()] = further;
                }
                value = new;
            }
            value
        });
    }

    pub fn apply_replacements(&mut self) {
        if self.replacements.is_empty() {
            return;
        }
        for index in 0..self.layout.len() {
            let mut next = self.first(self.layout[index]);
            while let Some(inst) = next {
                self.resolve_uses(inst);
                next = self.next(inst);
            }
        }
        self.forget_replacements();
    }

    /// For a pass that has resolved every use itself.
    pub fn forget_replacements(&mut self) {
        self.replacements.clear();
    }
}
