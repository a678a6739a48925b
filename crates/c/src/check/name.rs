//! Names in expressions.

use planum_base::{Loc, Symbol};
use planum_cpp::Standard;
use planum_target::Architecture;

use super::{Binding, Checker};
use crate::attributes::Availability;
use crate::globals::EntityFlags;
use crate::ids::LocalId;
use crate::report::{Checked, Reported};
use crate::tree::{ExprId, ExprKind, Local, LocalFlags};
use crate::types::{EnumeratorId, Type};

fn is_x86_intrinsic(name: &str) -> bool {
    const FAMILIES: &str = "\
        _mm_ _mm256_ _mm512_ _m_p _rdrand _rdseed _pdep_ _pext_ _bzhi_ _tzcnt_ _lzcnt_ _blsi_ \
        _blsr_ _bextr_ _mulx_ _addcarryx_ _xgetbv _xsave _xbegin _cvtsh_ _cvtss_sh __crc32 \
        __rdtscp";
    FAMILIES.split(' ').any(|prefix| name.starts_with(prefix))
}

impl Checker<'_> {
    #[inline]
    pub fn lookup(&self, name: Symbol) -> Binding {
        self.scopes.lookup(name)
    }

    /// `is_only_set` says that the statement is a plain assignment to the local.
    #[inline(always)]
    pub fn local_reference(&mut self, local: LocalId, is_only_set: bool, loc: Loc) -> ExprId {
        self.tree[local].flags |= if is_only_set {
            LocalFlags::ASSIGNED
        } else {
            LocalFlags::READ
        };
        let Local {
            name, ty, flags, ..
        } = self.tree[local];
        if flags.intersects(LocalFlags::DEPRECATED | LocalFlags::UNAVAILABLE) {
            let is_unavailable = flags.contains(LocalFlags::UNAVAILABLE);
            let availability = if is_unavailable {
                Availability::Unavailable
            } else {
                Availability::Deprecated
            };
            self.report_use(name, availability, None, loc);
        }
        self.node(ExprKind::Local(local), ty, loc)
    }

    pub fn enumerator_reference(&mut self, id: EnumeratorId, loc: Loc) -> ExprId {
        let enumerator = self.types[id];
        self.check_use(enumerator.name, enumerator.availability, loc);
        if self.watches_enums() && self.types.is_complete(enumerator.owner) {
            self.clues.enums.insert(loc, enumerator.owner);
        }
        self.mention_type(enumerator.owner, loc);
        self.int(self.types.value_of(&enumerator), enumerator.ty, loc)
    }

    /// Notes a type that an expression names, since whoever debugs that will want to name it too.
    #[inline]
    pub fn mention_type(&mut self, ty: Type, loc: Loc) {
        if self.options.debug_info
            && self.function.is_some()
            && !self.context.sources.is_in_system_file(loc)
        {
            self.types.mentioned.push(ty);
        }
    }

    /// `&&name`
    pub fn label_address(&mut self, name: Symbol, name_loc: Loc, loc: Loc) -> Checked<ExprId> {
        if self.function.is_none() {
            bail!(
                self,
                loc,
                "label '{}' is named outside any function",
                self.name(name)
            );
        }
        self.extension(loc, "taking the address of a label");
        let label = self.use_label(name, name_loc);
        let flags = EntityFlags::LABEL | EntityFlags::INTERNAL;
        let entity = *self.tree[label]
            .entity
            .get_or_insert_with(|| self.globals.add(name, Type::VOID, loc, flags));
        let place = self.node(ExprKind::Global(entity), Type::VOID, loc);
        Ok(self.node(ExprKind::Address(place), Type::VOID_POINTER, loc))
    }

    /// Keeps the uses of a name whose declaration had an error from being reported too.
    #[cold]
    pub fn declare_faulty(&mut self, name: Symbol) {
        if matches!(self.scopes.lookup_here(name), Binding::None) {
            self.scopes.bind(name, Binding::Faulty);
        }
    }

    /// Gives an undeclared name a meaning, as a builtin or as a function that returns `int`.
    pub fn declare_unknown(&mut self, name: Symbol, is_called: bool, loc: Loc) -> Checked<()> {
        if let Some(binding) = self.builtin_binding(name, loc)? {
            self.scopes.info_mut(name).binding = binding;
            return Ok(());
        }
        let is_value = |binding| {
            matches!(
                binding,
                Binding::Local(_) | Binding::Entity(_) | Binding::Enumerator(_)
            )
        };
        if !is_called {
            error!(
                self,
                loc,
                "'{}' is undeclared{}",
                self.name(name),
                self.suggest_binding(name, is_value)
            );
            self.scopes.info_mut(name).binding = Binding::Faulty;
            return Err(Reported);
        }
        // Build scripts probe for an instruction set by compiling, but not linking, a call of one
        // of its intrinsics.
        if self.target.architecture() == Architecture::X86_64 && is_x86_intrinsic(self.name(name)) {
            error!(
                self,
                loc,
                "the intrinsic '{}' is undeclared: it needs <immintrin.h>, or planum lacks it",
                self.name(name)
            );
            self.scopes.bind(name, Binding::Faulty);
            return Err(Reported);
        }
        if self.standard() >= Standard::C99 && self.scopes.info(name).linked.is_none() {
            let is_function = |binding| matches!(binding, Binding::Entity(_));
            tolerate!(
                self,
                ImplicitFunctionDeclaration,
                loc,
                "implicit declaration of function '{}'{}",
                self.name(name),
                self.suggest_binding(name, is_function)
            );
        }
        let entity = self.implicit_function(name, loc);
        self.scopes.bind(name, Binding::Entity(entity));
        Ok(())
    }

    pub fn function_name(&mut self, loc: Loc) -> ExprId {
        let name = self
            .function
            .as_ref()
            .map_or(Symbol::EMPTY, |state| self.globals[state.entity].name);
        let text = self.name(name).as_bytes().to_vec();
        self.synthesized_string(&text, loc)
    }
}
