//! The little that `-O0` must do to a body on its way from the front end to the back end.
//!
//! It inlines an `always_inline` function if the meaning depends on that or if it is small, and
//! settles the intrinsics that no back end takes. Most bodies need neither, and cost one scan.

use planum_ir::*;
use planum_target::Settings;
use rustc_hash::FxHashMap;

use crate::body::{Body, new_body};
use crate::calls::splice::{call_fits, inline_call};
use crate::module::references::{data_references, is_root, references_of, undefine};
use crate::scalar::simplify::is_question;
use crate::unit::Unit;
use crate::unit::shape::Shape;
use crate::{Options, pipeline};

/// Inlining larger bodies multiplies the code of libraries that force everything inline.
const SMALL_SIZE: u32 = 60;
/// A body seldom becomes small if it is larger than this while its variables are in memory.
const PROMISING_SIZE: u32 = 2 * SMALL_SIZE;

pub struct Streamer {
    settings: Settings,
    templates: FxHashMap<GlobalId, Template>,
    /// The `always_inline` bodies that are emitted only if something still refers to them at the
    /// end.
    held: Vec<Function>,
    /// By the index of a global: whether an emitted body names it, and whether it has a template.
    marks: Vec<Marks>,
}

struct Template {
    func: Function,
    /// Its assembly may need constants that only folding in the caller will give it.
    needs_folding: bool,
    /// The meaning of its calls depends on their being inlined.
    is_needed: bool,
}

#[derive(Clone, Copy, Default)]
struct Marks {
    is_referenced: bool,
    has_template: bool,
}

fn is_forced(global: &Global) -> bool {
    match &global.kind {
        GlobalKind::Function(info) => info.flags.contains(FunctionFlags::ALWAYS_INLINE),
        _ => false,
    }
}

/// The intrinsics that no back end takes.
fn is_for_optimizer(kind: Intrinsic) -> bool {
    is_question(kind)
        || matches!(
            kind,
            Intrinsic::MemberBound | Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd
        )
}

fn must_be_inlined(module: &Module, func: &Function, shape: &Shape) -> bool {
    let asks_question = func
        .values()
        .any(|(_, op, _)| matches!(*op, Op::Intrinsic { kind, .. } if is_question(kind)));
    !func.asms.is_empty()
        || asks_question
        || shape.needs_own_frame
        || module.globals[func.id].linkage == Linkage::InlineOnly
}

impl Streamer {
    pub fn new(settings: Settings) -> Streamer {
        Streamer {
            settings,
            templates: FxHashMap::default(),
            held: Vec::new(),
            marks: Vec::new(),
        }
    }

    /// Whether no body of this module is to be inlined. Then each can go to any streamer, and none
    /// needs finishing.
    pub fn takes_in_any_order(module: &Module) -> bool {
        module
            .globals
            .values()
            .all(|global| global.linkage != Linkage::InlineOnly && !is_forced(global))
    }

    /// Prepares a body, and says whether to emit it now. If not, what is left in its place is only
    /// storage.
    pub fn function(&mut self, module: &Module, func: &mut Function) -> bool {
        self.marks.resize(module.globals.len(), Marks::default());
        let global = &module.globals[func.id];
        let is_forced = is_forced(global);
        if is_forced {
            self.add_template(module, func);
        }
        if global.linkage == Linkage::InlineOnly {
            return false;
        }
        if is_forced && !is_root(global) {
            self.held
                .push(std::mem::replace(func, Function::new(func.id, func.target)));
            return false;
        }
        self.prepare(module, func);
        true
    }

    /// Gives the held bodies that must be emitted after all, and makes the others declarations.
    pub fn finish(&mut self, module: &mut Module) -> Vec<Function> {
        self.marks.resize(module.globals.len(), Marks::default());
        let mut needed = Vec::new();
        if !self.held.is_empty() {
            for id in module.globals.values().flat_map(data_references) {
                self.marks[id.index()].is_referenced = true;
            }
        }
        let mut held = std::mem::take(&mut self.held);
        loop {
            let is_wanted = |func: &Function| {
                self.marks[func.id.index()].is_referenced
                    || is_root(&module.globals[func.id])
                    || !func.labels.is_empty()
            };
            let mut wanted: Vec<Function> = held.extract_if(.., |func| is_wanted(func)).collect();
            if wanted.is_empty() {
                break;
            }
            for func in wanted.iter_mut() {
                self.prepare(module, func);
            }
            needed.append(&mut wanted);
        }
        for func in held.iter() {
            undefine(&mut module.globals[func.id]);
        }
        for global in module.globals.values_mut() {
            if global.linkage == Linkage::InlineOnly {
                undefine(global);
            }
        }
        needed
    }

    pub(crate) fn whole_module(
        mut self,
        module: &mut Module,
        mut functions: Vec<Function>,
    ) -> Vec<Function> {
        functions.retain_mut(|func| self.function(module, func));
        functions.append(&mut self.finish(module));
        functions
    }

    fn prepare(&mut self, module: &Module, func: &mut Function) {
        let mut asks_question = false;
        let mut names_template = false;
        for (_, op, _) in func.values() {
            match *op {
                Op::Global { global, .. } => {
                    let marks = &mut self.marks[global.index()];
                    names_template |= marks.has_template;
                    marks.is_referenced |= !marks.has_template;
                }
                Op::Intrinsic { kind, .. } => asks_question |= is_for_optimizer(kind),
                _ => {}
            }
        }
        if asks_question || names_template {
            self.edit(module, func, |this, body| {
                let needs_folding = names_template && this.inline(body);
                pipeline::unoptimized(body, needs_folding);
            });
            for (id, _) in references_of(func).iter() {
                self.marks[id.index()].is_referenced = true;
            }
        }
    }

    /// Spares the work of optimizing the large bodies that will be called after all.
    fn may_be_template(&self, module: &Module, func: &Function) -> bool {
        let shape = Shape::of(func);
        let is_needed_template = |op: &Op| match op {
            Op::Global { global, .. } => self.templates.get(global).is_some_and(|t| t.is_needed),
            _ => false,
        };
        shape.size <= PROMISING_SIZE
            || must_be_inlined(module, func, &shape)
            || func.values().any(|(_, op, _)| is_needed_template(op))
    }

    fn add_template(&mut self, module: &Module, original: &Function) {
        if !self.may_be_template(module, original) {
            return;
        }
        let mut func = original.clone();
        self.edit(module, &mut func, |this, body| {
            this.inline(body);
            pipeline::early(body);
        });
        let shape = Shape::of(&func);
        let needs_folding = !func.asms.is_empty();
        let is_needed = must_be_inlined(module, &func, &shape);
        if !shape.is_pinned && (is_needed || shape.size <= SMALL_SIZE) {
            self.marks[func.id.index()].has_template = true;
            self.templates.insert(
                func.id,
                Template {
                    func,
                    needs_folding,
                    is_needed,
                },
            );
        }
    }

    fn edit(&self, module: &Module, func: &mut Function, work: impl FnOnce(&Self, &mut Body)) {
        let options = Options::default();
        let unit = Unit::new(module, &self.settings, &options);
        let mut body = new_body(&unit);
        let placeholder = Function::new(func.id, func.target);
        body.exchange(std::mem::replace(func, placeholder));
        work(self, &mut body);
        *func = body.take();
    }

    /// Says whether the result needs folding.
    fn inline(&self, body: &mut Body) -> bool {
        let template_for = |call| match *body.op(call) {
            Op::Call { callee, .. } => self
                .templates
                .get(&body.as_global(callee)?)
                .filter(|t| call_fits(body, call, &t.func)),
            _ => None,
        };
        let sites: Vec<_> = body
            .all_insts()
            .filter_map(|call| Some((call, template_for(call)?)))
            .collect();
        for &(call, template) in sites.iter().rev() {
            inline_call(body, call, &template.func);
        }
        sites.iter().any(|(_, template)| template.needs_folding)
    }
}
