//! What all threads know of the module while they work on its functions.

pub mod shape;
pub mod summary;

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;

use planum_ir::*;
use planum_target::{Relocation, Settings};

use crate::Options;
pub use planum_target::library;
use planum_target::library::Library;
use shape::Shape;
use summary::Summary;

pub struct Unit<'a> {
    /// Its bodies have been taken out.
    pub module: &'a Module,
    pub settings: &'a Settings,
    pub options: &'a Options,
    pub facts: SecondaryMap<GlobalId, Facts>,
    /// It names a function of `<fenv.h>`.
    pub uses_float_environment: bool,
    /// By turn: what a function tells its callers once it has been optimized.
    pub results: Vec<OnceLock<Finished>>,
    /// How many optional passes have run, for bisection.
    pub passes_run: AtomicU64,
}

/// A function's place in the order of work. It sees the results of earlier turns, waiting for them
/// if it must, and never those of later ones. So no result depends on how threads are scheduled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn(pub u32);

impl Turn {
    pub const FIRST: Turn = Turn(0);
    pub const LAST: Turn = Turn(u32::MAX);
}

#[derive(Clone, Copy, Default)]
pub struct Facts {
    pub library: Option<Library>,
    /// An internal variable that is only ever accessed by name, so no pointer leads to it.
    pub is_private: bool,
    /// Private, and never stored to.
    pub is_unwritten: bool,
    pub turn: Option<Turn>,
    /// How many calls and other uses name it, before inlining.
    pub references: u32,
}

/// A body that may be copied into callers. Definitions precede their uses in its layout.
pub struct Template {
    pub func: Function,
    pub shape: Shape,
    pub is_absorbed: bool,
}

#[derive(Default)]
pub struct Finished {
    pub summary: Option<Summary>,
    pub template: Option<Template>,
    /// Its body is the one that will run, and has no return.
    pub never_returns: bool,
}

fn is_of_float_environment(name: &str) -> bool {
    let ends = ["except", "exceptflag", "round", "env"];
    name.starts_with("fe") && ends.iter().any(|end| name.ends_with(end))
}

impl<'a> Unit<'a> {
    pub fn new(module: &'a Module, settings: &'a Settings, options: &'a Options) -> Unit<'a> {
        Unit {
            module,
            settings,
            options,
            facts: SecondaryMap::new(),
            uses_float_environment: false,
            results: Vec::new(),
            passes_run: AtomicU64::new(0),
        }
    }

    pub fn recognize_library(&mut self) {
        for (id, global) in &self.module.globals {
            self.uses_float_environment |=
                global.name.as_deref().is_some_and(is_of_float_environment);
            if self.flags(id).contains(FunctionFlags::LIBRARY) && !global.is_defined() {
                self.facts[id].library = global.name.as_deref().and_then(Library::named);
            }
        }
    }

    /// `None` for a variable that a pass has made.
    #[inline]
    pub fn global(&self, id: GlobalId) -> Option<&'a Global> {
        self.module.globals.get(id)
    }

    pub fn name(&self, id: GlobalId) -> &'a str {
        self.global(id)
            .and_then(|global| global.name.as_deref())
            .unwrap_or("(unnamed)")
    }

    #[inline]
    pub fn flags(&self, id: GlobalId) -> FunctionFlags {
        match self.global(id) {
            Some(Global {
                kind: GlobalKind::Function(info),
                ..
            }) => info.flags,
            _ => FunctionFlags::empty(),
        }
    }

    /// Whether the definition here is the one that will run.
    pub fn is_exact(&self, id: GlobalId) -> bool {
        self.global(id).is_some_and(|global| match global.linkage {
            Linkage::Internal => true,
            Linkage::External => {
                self.settings.relocation != Relocation::Pic
                    || self.options.no_interposition
                    || global.visibility != Visibility::Default
            }
            Linkage::Weak | Linkage::Common | Linkage::InlineOnly => false,
        }) && !self.flags(id).contains(FunctionFlags::OPAQUE)
    }

    #[inline]
    fn variable(&self, id: GlobalId) -> Option<(&'a Global, &'a Variable)> {
        let global = self.global(id)?;
        if let GlobalKind::Variable(variable) = &global.kind {
            Some((global, variable))
        } else {
            None
        }
    }

    pub fn is_variable(&self, id: GlobalId) -> bool {
        self.variable(id).is_some()
    }

    #[inline]
    pub fn is_read_only(&self, id: GlobalId) -> bool {
        self.variable(id)
            .is_some_and(|(_, variable)| variable.constant || self.facts[id].is_unwritten)
    }

    pub fn constant_data(&self, id: GlobalId) -> Option<&'a Data> {
        let (global, variable) = self.variable(id)?;
        let may_be_replaced = matches!(global.linkage, Linkage::Weak | Linkage::Common);
        if may_be_replaced || !self.is_read_only(id) {
            return None;
        }
        variable.data.as_ref()
    }

    pub fn variable_size(&self, id: GlobalId) -> Option<i64> {
        let (_, variable) = self
            .variable(id)
            .filter(|(global, _)| !matches!(global.linkage, Linkage::Weak | Linkage::Common))?;
        i64::try_from(variable.data.as_ref()?.size).ok()
    }

    /// The size that a variable's type promises, whichever definition the linker picks.
    pub fn declared_size(&self, id: GlobalId) -> Option<i64> {
        let (_, variable) = self.variable(id)?;
        let defined_size = variable.data.as_ref().map(|data| data.size);
        i64::try_from(defined_size.or(variable.declared_size)?).ok()
    }

    /// The size of something that shares its address with no other global.
    pub fn distinct_size(&self, id: GlobalId) -> Option<i64> {
        match &self.global(id)?.kind {
            GlobalKind::Variable(variable) if !variable.mergeable => self.variable_size(id),
            GlobalKind::Function(info) if info.has_body && self.is_exact(id) => Some(1),
            _ => None,
        }
    }

    pub fn finished(&self, callee: GlobalId, viewer: Turn) -> Option<&Finished> {
        self.facts[callee]
            .turn
            .filter(|&turn| turn < viewer)
            .map(|turn| self.results[turn.0 as usize].wait())
    }
}
