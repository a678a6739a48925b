//! The names that an author has given to the values, blocks and slots of a body.

use rustc_hash::FxHashMap;

use crate::{Block, Function, Slot, Type, Value};

/// Anything in a body that can have a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Local {
    Value(Value),
    Block(Block),
    Slot(Slot),
}

/// Names mean nothing, and passes need not think of them: what a pass makes has none.
#[derive(Clone, Debug, Default)]
pub struct LocalNames(FxHashMap<Local, Box<str>>);

impl Local {
    /// Whether `name` is a word that the printer would never make up for an unnamed thing.
    pub fn can_be_named(self, name: &str) -> bool {
        let number = match self {
            Local::Block(_) => name.strip_prefix('b'),
            Local::Value(_) | Local::Slot(_) => Some(name),
        };
        let is_number = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
        !name.is_empty() && name.bytes().all(is_name_byte) && !number.is_some_and(is_number)
    }
}

pub(crate) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')
}

impl LocalNames {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, local: Local) -> Option<&str> {
        self.0.get(&local).map(|name| &**name)
    }

    /// No two things of one kind may have the same name.
    pub fn set(&mut self, local: Local, name: &str) {
        self.0.insert(local, name.into());
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl Function {
    /// All that can have a name, in the order of the text form.
    pub fn locals(&self) -> Vec<Local> {
        let mut locals: Vec<Local> = self.slots.keys().map(Local::Slot).collect();
        for &block in &self.layout {
            locals.push(Local::Block(block));
            let values = self.params(block).iter().copied().chain(self.insts(block));
            let results = values.filter(|&value| self.ty(value) != Type::Void);
            locals.extend(results.map(Local::Value));
        }
        locals
    }
}
