//! What names mean. The present meaning hangs off the name's index, and a log restores the old one
//! at a scope's end.

use cranelift_entity::packed_option::PackedOption;
use planum_base::Symbol;
use rustc_hash::FxHashMap;

use super::Builtin;
use crate::attributes::Availability;
use crate::ids::{EntityId, LocalId};
use crate::tree::LabelId;
use crate::types::{EnumeratorId, Type};

/// The meaning of an ordinary identifier.
#[derive(Clone, Copy, Debug, Default)]
pub enum Binding {
    #[default]
    None,
    Local(LocalId),
    Entity(EntityId),
    Typedef {
        ty: Type,
        availability: Availability,
        is_signed: bool,
    },
    Enumerator(EnumeratorId),
    Builtin(Builtin),
    /// Its declaration had an error, or it was reported as undeclared. Its uses are not reported
    /// again.
    Faulty,
}

#[derive(Clone, Copy, Default)]
pub struct NameInfo {
    pub binding: Binding,
    /// Of the scope that made the binding; the file's is 0.
    pub depth: u16,

    /// The function or variable with linkage that has this name, whether or not it is in scope.
    pub linked: PackedOption<EntityId>,
    /// The index of the member of this name that was last declared or found. It is only a hint.
    pub member: u32,
}
const _: () = assert!(size_of::<NameInfo>() == 20);

#[derive(Clone, Copy)]
pub enum Shadowed {
    Ordinary(Symbol, Binding, u16),
    Tag(Symbol, Option<(Type, u16)>),
    Label(Symbol, Option<LabelId>),
}

/// The state to return to when a scope ends.
#[derive(Clone, Copy)]
pub struct Scope {
    log_length: u32,
    depth: u16,
}

#[derive(Default)]
pub struct Scopes {
    names: Vec<NameInfo>,
    tags: FxHashMap<Symbol, (Type, u16)>,
    pub labels: FxHashMap<Symbol, LabelId>,
    log: Vec<Shadowed>,
    pub depth: u16,
    /// The tags and enumerators that the latest parameter list declared, for the body that may
    /// follow it.
    prototype_tags: Vec<(Symbol, Type)>,
    prototype_enumerators: Vec<(Symbol, Binding)>,
}

impl Scopes {
    pub const MAX_DEPTH: u16 = 60_000;

    #[inline]
    pub fn info(&self, name: Symbol) -> NameInfo {
        self.names.get(name.index()).copied().unwrap_or_default()
    }

    #[inline]
    pub fn info_mut(&mut self, name: Symbol) -> &mut NameInfo {
        if name.index() >= self.names.len() {
            self.grow(name);
        }
        &mut self.names[name.index()]
    }

    #[cold]
    fn grow(&mut self, name: Symbol) {
        /// Room for the names of a file that includes a few of the C library's headers.
        const FIRST_CAPACITY: usize = 8192;
        /// Entries are cleared a few at a time, so that pages which no name needs stay untouched.
        const STEP: usize = 128;
        let wanted = FIRST_CAPACITY.max(name.index() + 1);
        self.names.reserve(wanted.saturating_sub(self.names.len()));
        self.names.resize(name.index() + STEP, NameInfo::default());
    }

    #[inline]
    pub fn lookup(&self, name: Symbol) -> Binding {
        self.names
            .get(name.index())
            .map_or(Binding::None, |info| info.binding)
    }

    /// What the innermost scope itself has declared.
    #[inline]
    pub fn lookup_here(&self, name: Symbol) -> Binding {
        match self.info(name) {
            NameInfo {
                binding: Binding::Builtin(_) | Binding::Faulty,
                ..
            } => Binding::None,
            NameInfo { binding, depth, .. } if depth == self.depth => binding,
            _ => Binding::None,
        }
    }

    #[inline]
    pub fn bind(&mut self, name: Symbol, binding: Binding) {
        let depth = self.depth;
        let info = self.info_mut(name);
        let old = Shadowed::Ordinary(name, info.binding, info.depth);
        info.binding = binding;
        info.depth = depth;
        if depth > 0 {
            self.log.push(old);
        }
    }

    pub fn bound_names(&self) -> impl Iterator<Item = (Symbol, Binding)> {
        self.names
            .iter()
            .zip(0..)
            .map(|(info, number)| (Symbol::from_u32(number), info.binding))
    }

    /// The type of a tag, and whether the innermost scope declared it.
    #[inline]
    pub fn lookup_tag(&self, name: Symbol) -> Option<(Type, bool)> {
        self.tags
            .get(&name)
            .map(|&(ty, depth)| (ty, depth == self.depth))
    }

    pub fn bind_tag(&mut self, name: Symbol, ty: Type) {
        let old = self.tags.insert(name, (ty, self.depth));
        if self.depth > 0 {
            self.log.push(Shadowed::Tag(name, old));
        }
    }

    /// For `__label__`. Other labels last for the whole function.
    pub fn bind_local_label(&mut self, name: Symbol, label: LabelId) {
        let old = self.labels.insert(name, label);
        self.log.push(Shadowed::Label(name, old));
    }

    #[inline]
    pub fn current(&self) -> Scope {
        Scope {
            log_length: self.log.len() as u32,
            depth: self.depth,
        }
    }

    #[inline]
    pub fn enter(&mut self) -> Scope {
        let outer = self.current();
        self.depth = self.depth.saturating_add(1);
        outer
    }

    #[inline]
    pub fn leave(&mut self, outer: Scope) {
        self.depth = outer.depth;
        if self.log.len() > outer.log_length as usize {
            self.undo(outer.log_length as usize);
        }
    }

    fn undo(&mut self, length: usize) {
        for shadowed in self.log.drain(length..).rev() {
            match shadowed {
                Shadowed::Ordinary(name, binding, depth) => {
                    let info = &mut self.names[name.index()];
                    info.binding = binding;
                    info.depth = depth;
                }
                Shadowed::Tag(name, Some(old)) => _ = self.tags.insert(name, old),
                Shadowed::Tag(name, None) => _ = self.tags.remove(&name),
                Shadowed::Label(name, Some(old)) => _ = self.labels.insert(name, old),
                Shadowed::Label(name, None) => _ = self.labels.remove(&name),
            }
        }
    }

    /// Closes the scopes that an error left open, but keeps what has been declared in `scope`
    /// itself.
    pub fn return_to(&mut self, scope: Scope) {
        let mut length = self.log.len();
        while length > scope.log_length as usize {
            let depth = match self.log[length - 1] {
                Shadowed::Ordinary(name, ..) => self.info(name).depth,
                Shadowed::Tag(name, _) => self.tags.get(&name).map_or(0, |&(_, depth)| depth),
                Shadowed::Label(..) => u16::MAX,
            };
            if depth <= scope.depth {
                break;
            }
            length -= 1;
            self.undo(length);
        }
        self.depth = scope.depth;
    }

    /// Notes what the parameter list that began at `outer` declares beside its parameters.
    pub fn save_prototype(&mut self, outer: Scope) {
        self.prototype_tags.clear();
        self.prototype_enumerators.clear();
        for &shadowed in &self.log[outer.log_length as usize..] {
            match shadowed {
                Shadowed::Tag(name, _) => self.prototype_tags.push((name, self.tags[&name].0)),
                Shadowed::Ordinary(name, ..)
                    if let binding @ Binding::Enumerator(_) = self.lookup(name) =>
                {
                    self.prototype_enumerators.push((name, binding));
                }
                _ => {}
            }
        }
    }

    pub fn restore_prototype(&mut self) {
        while let Some((name, ty)) = self.prototype_tags.pop() {
            self.bind_tag(name, ty);
        }
        while let Some((name, binding)) = self.prototype_enumerators.pop() {
            self.bind(name, binding);
        }
    }
}
