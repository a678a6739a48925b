//! Which globals refer to which: for removing the unused, and for knowing all uses of the internal.

use planum_ir::*;

/// How a body uses a global.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Called(Value),
    Read,
    Written,
    /// Its address goes somewhere.
    Taken,
}

pub fn references_of(func: &Function) -> Vec<(GlobalId, Usage)> {
    let mut references = Vec::new();
    // The global that each `Index` points into. Definitions precede their uses once a body is
    // cleaned up.
    let mut roots: Vec<Option<GlobalId>> = vec![None; func.value_count()];
    for inst in func.layout.iter().flat_map(|&block| func.insts(block)) {
        let root = |roots: &[Option<GlobalId>], value: Value| match *func.op(value) {
            Op::Global { global, .. } => Some(global),
            _ => roots[value.index()],
        };
        let mut note =
            |value, usage| references.extend(root(&roots, value).map(|global| (global, usage)));
        match *func.op(inst) {
            Op::Index { base, .. } => {
                note(base, Usage::Read);
                roots[inst.index()] = root(&roots, base);
            }
            Op::Load { addr, access, .. } if access.is_plain() => note(addr, Usage::Read),
            Op::Store {
                addr,
                value,
                access,
                ..
            } if access.is_plain() => {
                note(addr, Usage::Written);
                note(value, Usage::Taken);
            }
            Op::Call { callee, args, .. } => {
                note(
                    callee,
                    if matches!(func.op(callee), Op::Global { offset: 0, .. }) {
                        Usage::Called(inst)
                    } else {
                        Usage::Taken
                    },
                );
                for &arg in func.list(args).iter() {
                    note(arg, Usage::Taken);
                }
            }
            Op::ThreadLocal(global) => references.push((global, Usage::Taken)),
            _ => func.for_each_use(inst, |value| note(value, Usage::Taken)),
        }
    }
    references
}

/// The globals that the contents of a variable, or an alias, name.
pub fn data_references(global: &Global) -> impl Iterator<Item = GlobalId> {
    let (relocs, alias) = match &global.kind {
        GlobalKind::Variable(Variable {
            data: Some(data), ..
        }) => (&data.relocs[..], None),
        GlobalKind::Alias(alias) => (&[][..], Some(alias.target)),
        _ => (&[][..], None),
    };
    relocs
        .iter()
        .flat_map(|reloc| reloc.minus.into_iter().chain([reloc.target]))
        .chain(alias)
}

/// Whether something outside the module may use it.
pub fn is_root(global: &Global) -> bool {
    let runs_unasked = match &global.kind {
        GlobalKind::Function(info) => info.constructor.or(info.destructor).is_some(),
        _ => false,
    };
    let is_alias = matches!(global.kind, GlobalKind::Alias(_));
    !matches!(global.linkage, Linkage::Internal | Linkage::InlineOnly)
        || global.used
        || runs_unasked
        || is_alias
}

/// A body with what it refers to.
pub struct Node {
    pub func: Function,
    pub references: Vec<(GlobalId, Usage)>,
}

impl Node {
    pub fn new(func: Function) -> Node {
        Node {
            references: references_of(&func),
            func,
        }
    }
}

/// Drops the bodies that no root leads to, and says which globals are live.
pub fn retain_live(
    module: &Module,
    nodes: &mut Vec<Node>,
    keeps: impl Fn(&Global) -> bool,
) -> Vec<bool> {
    let mut node_of = vec![None; module.globals.len()];
    for (index, Node { func, .. }) in nodes.iter().enumerate() {
        for id in func.labels.iter().map(|label| label.0).chain([func.id]) {
            node_of[id.index()] = Some(index);
        }
    }
    let mut is_live = vec![false; module.globals.len()];
    let mut work: Vec<GlobalId> = module
        .globals
        .keys()
        .filter(|&id| keeps(&module.globals[id]))
        .collect();
    while let Some(id) = work.pop() {
        if std::mem::replace(&mut is_live[id.index()], true) {
            continue;
        }
        work.extend(data_references(&module.globals[id]));
        match node_of[id.index()].map(|index| &nodes[index]) {
            Some(node) if node.func.id == id => {
                work.extend(node.references.iter().map(|reference| reference.0))
            }
            Some(owner) => work.push(owner.func.id),
            None => {}
        }
    }
    nodes.retain(|node| is_live[node.func.id.index()]);
    is_live
}

/// Makes a definition a declaration.
pub fn undefine(global: &mut Global) {
    match &mut global.kind {
        GlobalKind::Function(info) => info.has_body = false,
        GlobalKind::Variable(variable) => variable.data = None,
        GlobalKind::Alias(_) | GlobalKind::Label => {}
    }
    if global.linkage == Linkage::InlineOnly {
        global.linkage = Linkage::External;
    }
}
