//! The symbols, and the numbered labels such as `1:`.

use std::ops::{Index, IndexMut};
use std::rc::Rc;

use cranelift_entity::PrimaryMap;
use planum_object::{Binding, SymbolKind, Visibility};
use rustc_hash::FxHashMap;

use crate::expression::Expr;
use crate::ids::{Spot, SymbolId};
use crate::source::Outcome;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Definition {
    #[default]
    None,
    Label(Spot),
    Equal(Expr),
    Common {
        size: u64,
        align: u32,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Symbol {
    /// `None` for one that never reaches the object by its name.
    pub name: Option<Rc<str>>,
    pub definition: Definition,
    /// `None` if no directive has said.
    pub binding: Option<Binding>,
    pub kind: SymbolKind,
    pub visibility: Visibility,
    pub size: Option<Expr>,
    /// `.weakref` names it, and nothing else does.
    pub is_only_weakly_named: bool,
}

impl Symbol {
    pub fn is_global(&self) -> bool {
        self.binding.is_some_and(|own| own != Binding::Local)
    }
}

#[derive(Clone, Copy, Default)]
struct Numbered {
    behind: Option<SymbolId>,
    ahead: Option<SymbolId>,
}

#[derive(Default)]
pub struct Symbols {
    pub all: PrimaryMap<SymbolId, Symbol>,
    by_name: FxHashMap<Rc<str>, SymbolId>,
    numbered: FxHashMap<u64, Numbered>,
}

impl Index<SymbolId> for Symbols {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        &self.all[id]
    }
}

impl IndexMut<SymbolId> for Symbols {
    fn index_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.all[id]
    }
}

impl Symbols {
    pub fn find(&self, name: &str) -> Option<SymbolId> {
        self.by_name.get(name).copied()
    }

    /// It is made if there is none.
    pub fn named(&mut self, name: &str) -> SymbolId {
        if let Some(id) = self.find(name) {
            self.all[id].is_only_weakly_named = false;
            return id;
        }
        let name = Rc::<str>::from(name);
        let id = self.all.push(Symbol {
            name: Some(name.clone()),
            ..Symbol::default()
        });
        self.by_name.insert(name, id);
        id
    }

    pub fn nameless(&mut self, definition: Definition) -> SymbolId {
        self.all.push(Symbol {
            definition,
            ..Symbol::default()
        })
    }

    pub fn has_names(&self) -> bool {
        !self.by_name.is_empty()
    }

    pub fn describe(&self, id: SymbolId) -> &str {
        self[id].name.as_deref().unwrap_or("a numbered label")
    }

    pub fn define(&mut self, id: SymbolId, definition: Definition) -> Outcome<()> {
        if self[id].definition != Definition::None {
            return Err(format!("'{}' is already defined", self.describe(id)));
        }
        self[id].definition = definition;
        Ok(())
    }

    /// Gives a name a new value. What has used the old one keeps it.
    pub fn assign(&mut self, name: &str, value: Expr) -> Outcome<()> {
        let old = self.named(name);
        if !matches!(self[old].definition, Definition::Equal(_)) {
            return self.define(old, Definition::Equal(value));
        }
        let new = Symbol {
            definition: Definition::Equal(value),
            ..self[old].clone()
        };
        let name = self[old].name.take().expect("it was found by its name");
        self[old].binding = None;
        self.by_name.insert(name, self.all.push(new));
        Ok(())
    }

    /// The label that `1b` means.
    pub fn behind(&self, number: u64) -> Outcome<SymbolId> {
        let found = self.numbered.get(&number).and_then(|labels| labels.behind);
        found.ok_or_else(|| format!("no label '{number}' comes before this"))
    }

    /// The label that `1f` means.
    pub fn ahead(&mut self, number: u64) -> SymbolId {
        let labels = self.numbered.entry(number).or_default();
        *labels
            .ahead
            .get_or_insert_with(|| self.all.push(Symbol::default()))
    }

    /// The label that `1:` defines.
    pub fn next_numbered(&mut self, number: u64) -> SymbolId {
        let id = self.ahead(number);
        let labels = Numbered {
            behind: Some(id),
            ahead: None,
        };
        self.numbered.insert(number, labels);
        id
    }
}
