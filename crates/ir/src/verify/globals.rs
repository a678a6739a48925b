//! The rules for a module's globals, and for references to them.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{VerifyError, require};
use crate::{Data, Function, Global, GlobalId, GlobalKind, Linkage, Module, Op, Value, Variable};

pub(super) fn describe(module: &Module, id: GlobalId) -> String {
    match module
        .globals
        .get(id)
        .and_then(|global| global.name.as_ref())
    {
        Some(name) => format!("@{name}"),
        None => format!("unnamed global {}", id.index()),
    }
}

pub(super) fn check_globals(module: &Module) -> Result<(), VerifyError> {
    let mut names = FxHashSet::with_capacity_and_hasher(module.globals.len(), FxBuildHasher);
    for (id, global) in &module.globals {
        require!(
            global.name.as_ref().is_none_or(|name| names.insert(name)),
            "{} is declared twice",
            describe(module, id)
        );
        check_global(module, global).map_err(|message| {
            VerifyError::at_global(id, format!("{}: {message}", describe(module, id)))
        })?;
    }
    check_alias_chains(module)
}

fn check_global(module: &Module, global: &Global) -> Result<(), String> {
    require!(
        global.name.is_some() || global.linkage == Linkage::Internal,
        "only an internal global may have no name"
    );
    for text in [&global.name, &global.section].into_iter().flatten() {
        require!(
            !text.is_empty() && !text.contains('\0'),
            "a name must not be empty or hold a null"
        );
    }
    let has_data = matches!(
        global.kind,
        GlobalKind::Variable(Variable { data: Some(_), .. })
    );
    require!(
        global.linkage != Linkage::Common || has_data,
        "only a defined variable may be common"
    );
    match &global.kind {
        GlobalKind::Variable(Variable {
            data: Some(data), ..
        }) => check_data(module, data)?,
        GlobalKind::Function(_) | GlobalKind::Variable(_) => {}
        GlobalKind::Alias(alias) => {
            let target = module
                .globals
                .get(alias.target)
                .filter(|target| target.kind != GlobalKind::Label);
            require!(
                target.is_some_and(Global::is_defined),
                "an alias must name a global that is defined here"
            );
        }
        GlobalKind::Label => require!(
            global.linkage == Linkage::Internal,
            "a label must be internal"
        ),
    }
    Ok(())
}

fn check_alias_chains(module: &Module) -> Result<(), VerifyError> {
    let mut reached_from: SecondaryMap<GlobalId, Option<GlobalId>> = SecondaryMap::new();
    for start in module.globals.keys() {
        let mut at = start;
        while let GlobalKind::Alias(alias) = module.globals[at].kind {
            require!(
                of at: reached_from[at] != Some(start),
                "{} is an alias of itself",
                describe(module, at)
            );
            if reached_from[at].replace(start).is_some() {
                break;
            }
            at = alias.target;
        }
    }
    Ok(())
}

fn check_data(module: &Module, data: &Data) -> Result<(), String> {
    let pointer = module.target.pointer_bytes();
    require!(
        data.size < 1 << (pointer * 8 - 1),
        "it is too large for the target"
    );
    require!(
        data.bytes.len() as u64 <= data.size,
        "it has more bytes than its size"
    );
    let mut end = 0;
    for reloc in &data.relocs {
        require!(reloc.offset >= end, "its relocations are out of order");
        end = reloc.offset.saturating_add(reloc.size.into());
        require!(end <= data.size, "a relocation lies beyond its end");
        let Some(target) = module.globals.get(reloc.target) else {
            return Err("a relocation names no global".into());
        };
        if let Some(minus) = reloc.minus {
            let are_labels = module
                .globals
                .get(minus)
                .is_some_and(|minus| minus.kind == GlobalKind::Label);
            require!(
                are_labels && target.kind == GlobalKind::Label,
                "a difference must be between labels"
            );
            require!(
                matches!(reloc.size, 1 | 2 | 4 | 8),
                "a difference must take 1, 2, 4 or 8 bytes"
            );
        } else {
            require!(
                u32::from(reloc.size) == pointer,
                "an address must take {pointer} bytes"
            );
            require!(
                !target.is_thread_local(),
                "the address of a thread-local is not a constant"
            );
        }
        let mut covered = data
            .bytes
            .iter()
            .skip(reloc.offset as usize)
            .take(reloc.size.into());
        require!(
            covered.all(|&byte| byte == 0),
            "the bytes under a relocation must be zero"
        );
    }
    Ok(())
}

/// Checks what a well-formed body says about the module.
pub(super) fn check_references(module: &Module, func: &Function) -> Result<(), VerifyError> {
    check_table_references(module, func)?;
    // A scan of all values is quicker than a walk, but also meets those that nothing uses any more.
    if func
        .values()
        .all(|(_, op, _)| check_address(module, op).is_ok())
    {
        return Ok(());
    }
    let mut verdict = Ok(());
    let mut check = |value| {
        verdict = verdict
            .clone()
            .and_then(|()| check_address(module, func.op(value)))
    };
    for inst in func.layout.iter().flat_map(|&block| func.insts(block)) {
        check(inst);
        func.for_each_use(inst, &mut check);
    }
    verdict
}

pub(super) fn check_doubted_references(
    module: &Module,
    func: &Function,
    doubts: &[Value],
) -> Result<(), VerifyError> {
    check_table_references(module, func)?;
    doubts
        .iter()
        .try_for_each(|&value| check_address(module, func.op(value)))
}

fn check_table_references(module: &Module, func: &Function) -> Result<(), VerifyError> {
    let kind = |id| module.globals.get(id).map(|global| &global.kind);
    require!(
        func.target == module.target,
        "the body is for another target"
    );
    require!(
        matches!(kind(func.id), Some(GlobalKind::Function(_))),
        "only a function may have a body"
    );
    for &(label, _) in &func.labels {
        require!(
            kind(label) == Some(&GlobalKind::Label),
            "{} is not a label",
            describe(module, label)
        );
    }
    for position in func.positions.values().skip(1) {
        require!(
            module.files.is_valid(position.file),
            "a position names no file"
        );
        require!(
            position
                .inlined
                .is_none_or(|(from, _)| kind(from).is_some()),
            "a position names no function"
        );
    }
    Ok(())
}

#[inline]
fn check_address(module: &Module, op: &Op) -> Result<(), VerifyError> {
    let (id, expects_thread_local) = match *op {
        Op::Global { global, .. } => (global, false),
        Op::ThreadLocal(global) => (global, true),
        _ => return Ok(()),
    };
    let Some(global) = module.globals.get(id) else {
        return Err("an address names no global".to_string().into());
    };
    require!(
        matches!(global.kind, GlobalKind::Alias(_))
            || global.is_thread_local() == expects_thread_local,
        "`thread_local` is for thread-locals alone: {}",
        describe(module, id)
    );
    Ok(())
}

/// Matches bodies, which may come one at a time, with their functions and labels.
pub struct Definitions {
    /// The function that defines each function and label.
    owners: SecondaryMap<GlobalId, Option<GlobalId>>,
    has_labels: bool,
    /// Each label that a body uses, with that body's function.
    label_uses: Vec<(GlobalId, GlobalId)>,
}

/// What one body defines, and the labels that it uses.
pub struct Claims {
    function: GlobalId,
    labels: Vec<GlobalId>,
    used_labels: Vec<GlobalId>,
}

impl Definitions {
    pub fn new(module: &Module) -> Definitions {
        let has_labels = module
            .globals
            .values()
            .any(|global| global.kind == GlobalKind::Label);
        Definitions {
            owners: SecondaryMap::new(),
            has_labels,
            label_uses: Vec::new(),
        }
    }

    /// Takes a body that has passed the verifier.
    pub fn add(&mut self, module: &Module, func: &Function) -> Result<(), VerifyError> {
        self.grant(module, self.claims_of(module, func))
    }

    /// The half of `add` that needs the body, which any thread can do.
    pub fn claims_of(&self, module: &Module, func: &Function) -> Claims {
        let label_in = |op: &Op| match *op {
            Op::Global { global, .. } if module.globals.get(global)?.kind == GlobalKind::Label => {
                Some(global)
            }
            _ => None,
        };
        let mut used_labels = Vec::new();
        let mut addresses = func.values_where(|op, _| matches!(op, Op::Global { .. }));
        if self.has_labels && addresses.any(|address| label_in(func.op(address)).is_some()) {
            for inst in func.layout.iter().flat_map(|&block| func.insts(block)) {
                func.for_each_use(inst, |value| used_labels.extend(label_in(func.op(value))));
            }
        }
        Claims {
            function: func.id,
            labels: func.labels.iter().map(|&(label, _)| label).collect(),
            used_labels,
        }
    }

    pub fn grant(
        &mut self,
        module: &Module,
        Claims {
            function,
            labels,
            used_labels,
        }: Claims,
    ) -> Result<(), VerifyError> {
        let is_marked =
            matches!(&module.globals[function].kind, GlobalKind::Function(info) if info.has_body);
        require!(
            is_marked,
            "{} is not marked as defined",
            describe(module, function)
        );
        for id in std::iter::once(function).chain(labels) {
            require!(
                self.owners[id].replace(function).is_none(),
                "{} is defined twice",
                describe(module, id)
            );
        }
        self.label_uses
            .extend(used_labels.into_iter().map(|label| (label, function)));
        Ok(())
    }

    pub fn finish(self, module: &Module) -> Result<(), VerifyError> {
        let owners = self.owners;
        for (label, user) in self.label_uses {
            require!(
                of user: owners[label].is_some(),
                "{} uses a label that no function defines",
                describe(module, user)
            );
        }
        for (id, global) in &module.globals {
            if let GlobalKind::Function(info) = &global.kind {
                require!(
                    of id: !info.has_body || owners[id].is_some(),
                    "the body of {} is missing",
                    describe(module, id)
                );
            }
            let GlobalKind::Variable(variable) = &global.kind else {
                continue;
            };
            for reloc in variable.data.iter().flat_map(|data| &data.relocs) {
                let is_local = reloc
                    .minus
                    .is_none_or(|minus| owners[minus] == owners[reloc.target]);
                require!(
                    of id: is_local,
                    "{} holds the distance between labels of two functions",
                    describe(module, id)
                );
                let is_lost = module.globals[reloc.target].kind == GlobalKind::Label
                    && owners[reloc.target].is_none();
                require!(
                    of id: !is_lost,
                    "{} holds a label that no function defines",
                    describe(module, id)
                );
            }
        }
        Ok(())
    }
}
