//! What a body's code must know of the globals it names, taken while the module is at hand.

use planum_ir::{
    Align, Function, FunctionFlags, Global, GlobalId, GlobalKind, Linkage, Module, Op,
    SecondaryMap, Visibility,
};
use planum_target::{OptLevel, Relocation, Settings, TlsModel};

/// How near a symbol is known to be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// It has local binding in this object.
    Local,
    /// It has global binding, but lies in the executable or library that is being linked.
    Linked,
    /// It may lie in another library, or be null.
    #[default]
    Anywhere,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SymbolFacts {
    pub reach: Reach,
    pub is_function: bool,
    /// A call of it needs its whole address.
    pub is_far: bool,
    /// It lies in a section of small data.
    pub is_small: bool,
    /// A call of it leaves the pointer to the GOT valid.
    pub restores_got: bool,
    /// Or it may yet turn out so, as its body is compiled before the end of the unit is read.
    pub is_weak: bool,
    pub align: Align,
    /// The quickest model that is right, if it is thread-local.
    pub tls_model: TlsModel,
}

/// The facts about the globals that the present function names.
pub type Symbols = SecondaryMap<GlobalId, SymbolFacts>;

/// The facts about every global that one body names.
#[derive(Clone, Debug, Default)]
pub struct References {
    symbols: Vec<(GlobalId, SymbolFacts)>,
    pub(crate) own_flags: FunctionFlags,
    has_given_all: bool,
}

impl References {
    /// Takes the facts for `func`, reusing this storage.
    pub fn gather(&mut self, func: &Function, module: &Module, settings: &Settings) {
        self.symbols.clear();
        let names_global = |op: &Op, _| matches!(op, Op::Global { .. } | Op::ThreadLocal(_));
        for value in func.values_where(names_global) {
            if let Op::Global { global, .. } | Op::ThreadLocal(global) = *func.op(value) {
                self.symbols.push((global, facts(module, global, settings)));
            }
        }
        self.own_flags = flags_of(&module.globals[func.id]);
    }

    /// Like `gather`, for a module that no longer changes, if every body goes to the same compiler.
    /// The first gets the facts about all globals, and the compiler keeps them for the rest.
    pub fn gather_once(&mut self, func: &Function, module: &Module, settings: &Settings) {
        self.symbols.clear();
        if !std::mem::replace(&mut self.has_given_all, true) {
            let with_facts = |global| (global, facts(module, global, settings));
            self.symbols.extend(module.globals.keys().map(with_facts));
        }
        self.own_flags = flags_of(&module.globals[func.id]);
    }

    pub(crate) fn copy_to(&self, symbols: &mut Symbols) {
        for &(global, facts) in &self.symbols {
            symbols[global] = facts;
        }
    }
}

/// The global that `id` names, with its offset, after following aliases; `None` on a cycle.
pub(crate) fn aliased(module: &Module, mut id: GlobalId) -> Option<(GlobalId, i64)> {
    let mut offset = 0i64;
    for _ in 0..=module.globals.len() {
        let GlobalKind::Alias(alias) = module.globals[id].kind else {
            return Some((id, offset));
        };
        id = alias.target;
        offset = offset.wrapping_add(alias.offset);
    }
    None
}

fn flags_of(global: &Global) -> FunctionFlags {
    match &global.kind {
        GlobalKind::Function(info) => info.flags,
        _ => FunctionFlags::empty(),
    }
}

fn facts(module: &Module, id: GlobalId, settings: &Settings) -> SymbolFacts {
    let global = &module.globals[id];
    let kind = &module.globals[aliased(module, id).map_or(id, |(target, _)| target)].kind;
    let reach = reach(global, settings.relocation);
    let quickest = match (settings.relocation, reach) {
        (Relocation::Pic, _) => TlsModel::GlobalDynamic,
        (_, Reach::Anywhere) => TlsModel::InitialExec,
        _ => TlsModel::LocalExec,
    };
    let declared = match kind {
        GlobalKind::Variable(variable) => variable.thread_local.unwrap_or_default(),
        _ => TlsModel::default(),
    };
    let is_far = match kind {
        GlobalKind::Function(info)
            if info
                .flags
                .intersects(FunctionFlags::FAR | FunctionFlags::NEAR) =>
        {
            info.flags.contains(FunctionFlags::FAR)
        }
        _ => settings.mips.long_calls,
    };
    SymbolFacts {
        is_far,
        restores_got: flags_of(global).contains(FunctionFlags::RESTORES_GOT),
        align: if matches!(global.kind, GlobalKind::Alias(_)) {
            Align::BYTE
        } else {
            global.align
        },
        is_small: is_small(global, settings) && global.linkage != Linkage::Weak,
        reach,
        is_function: matches!(kind, GlobalKind::Function(_)),
        is_weak: global.linkage == Linkage::Weak || settings.opt_level == OptLevel::O0,
        tls_model: quickest.max(declared).max(settings.tls_model),
    }
}

/// Whether a variable that is defined here is to lie near the global pointer.
pub(crate) fn is_small(global: &Global, settings: &Settings) -> bool {
    let limit = u64::from(settings.mips.small_data_bytes);
    let GlobalKind::Variable(variable) = &global.kind else {
        return false;
    };
    let fits = (variable.data.as_ref()).is_some_and(|data| (1..=limit).contains(&data.size));
    fits && settings.mips.no_abicalls
        && global.section.is_none()
        && !matches!(global.linkage, Linkage::Common | Linkage::InlineOnly)
        && variable.thread_local.is_none()
        && !variable.mergeable
}

fn reach(global: &Global, relocation: Relocation) -> Reach {
    let hidden = matches!(global.visibility, Visibility::Hidden | Visibility::Internal);
    match global.linkage {
        Linkage::Internal => Reach::Local,
        Linkage::Weak if !global.is_defined() => Reach::Anywhere,
        _ if hidden || (global.is_defined() && relocation != Relocation::Pic) => Reach::Linked,
        _ => Reach::Anywhere,
    }
}
