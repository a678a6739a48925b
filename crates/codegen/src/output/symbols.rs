//! The symbols of a unit's globals, and what a relocation against each refers to.

use planum_ir::{Global, GlobalId, GlobalKind, Linkage, Routine, Variable, Visibility};
use planum_object::{Binding, Home, Referent, SectionFlags, SectionId, Symbol, SymbolKind};

use super::unit::Unit;
use crate::references::aliased;

/// What code and data can refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Address {
    Global(GlobalId),
    Section(SectionId),
    Routine(Routine),
    GotBase,
}

impl Unit<'_> {
    /// Gives a symbol to each global that has its place and needs one.
    pub(super) fn add_defined_symbols(&mut self) {
        for (id, global) in self.module.globals.iter() {
            let needs_symbol = match self.places[id] {
                None => global.linkage == Linkage::Common,
                Some(_) if global.name.is_some() => true,
                // A linker finds a mergeable item by its own symbol, and a thread-local by its
                // symbol's type.
                Some(place) => {
                    let flags = self.object.sections[place.section].name.flags;
                    flags.intersects(SectionFlags::MERGE | SectionFlags::TLS)
                }
            };
            if needs_symbol {
                self.add_symbol(id);
            }
        }
    }

    fn add_symbol(&mut self, id: GlobalId) -> Referent {
        let globals = &self.module.globals;
        let global = &globals[id];
        let (home, value, size) = match (self.places[id], &global.kind) {
            (Some(place), _) => (Home::Section(place.section), place.offset, place.size),
            (
                None,
                GlobalKind::Variable(Variable {
                    data: Some(data), ..
                }),
            ) if global.linkage == Linkage::Common => {
                (Home::Common, global.align.bytes().into(), data.size)
            }
            (None, _) => (Home::Undefined, 0, 0),
        };
        let binding = match (global.linkage, home) {
            (Linkage::Internal, Home::Section(_)) => Binding::Local,
            (Linkage::Weak, _) => Binding::Weak,
            _ => Binding::Global,
        };
        let meant = aliased(self.module, id).map_or(id, |(target, _)| target);
        let symbol = self.object.symbols.push(Symbol {
            name: global.name.as_deref().unwrap_or(".L").into(),
            binding,
            kind: symbol_kind(&globals[meant], home),
            visibility: symbol_visibility(global.visibility),
            home,
            value,
            size,
        });
        self.symbols[id] = symbol.into();
        Referent::Symbol(symbol)
    }

    /// What stands for an address, and what to add to that. Undefined symbols are made on first
    /// use.
    #[inline]
    pub(super) fn referent(&mut self, address: Address) -> (Referent, i64) {
        match address {
            Address::Section(section) => (Referent::Section(section), 0),
            Address::Global(id) => match (self.symbols[id].expand(), self.places[id]) {
                (Some(symbol), _) => (Referent::Symbol(symbol), 0),
                (None, Some(place)) => (Referent::Section(place.section), place.offset as i64),
                (None, None) => (self.add_symbol(id), 0),
            },
            Address::Routine(routine) => (self.runtime_symbol(routine.name()), 0),
            Address::GotBase => (self.runtime_symbol(self.facts.got_base), 0),
        }
    }

    /// A symbol that the back end names, and that the unit may have too.
    fn runtime_symbol(&mut self, name: &'static str) -> Referent {
        let known = self.runtime_symbols.iter().find(|(own, _)| *own == name);
        if let Some(&(_, referent)) = known {
            return referent;
        }
        let has_name = |global: &Global| {
            global.linkage != Linkage::Internal && global.name.as_deref() == Some(name)
        };
        let mut globals = self.module.globals.iter();
        let referent = match globals.find(|(_, global)| has_name(global)) {
            Some((id, _)) => self.referent(Address::Global(id)).0,
            None => Referent::Symbol(self.object.symbols.push(Symbol::undefined(name))),
        };
        self.runtime_symbols.push((name, referent));
        referent
    }
}

fn symbol_kind(global: &Global, home: Home) -> SymbolKind {
    match (&global.kind, home) {
        (GlobalKind::Variable(variable), _) if variable.thread_local.is_some() => {
            SymbolKind::ThreadLocal
        }
        (_, Home::Undefined) | (GlobalKind::Label | GlobalKind::Alias(_), _) => SymbolKind::None,
        (GlobalKind::Variable(_), _) => SymbolKind::Object,
        (GlobalKind::Function(_), _) => SymbolKind::Function,
    }
}

fn symbol_visibility(visibility: Visibility) -> planum_object::Visibility {
    match visibility {
        Visibility::Default => planum_object::Visibility::Default,
        Visibility::Internal => planum_object::Visibility::Internal,
        Visibility::Hidden => planum_object::Visibility::Hidden,
        Visibility::Protected => planum_object::Visibility::Protected,
    }
}
