//! Statements. Each adds steps to the function's flat list.

use planum_base::{Diagnostic, Loc, Symbol};
use planum_cpp::Standard;

use super::Checker;
use super::function::FunctionState;
use super::scope::{Scope, Scopes};
use super::specifiers::{SpecifierFlags, Specifiers, Storage};
use super::storage::InnerBlock;
use super::switch::SwitchState;
use crate::attributes::{AttributeFlags, Attributes};
use crate::list::List;
use crate::report::{Checked, Reported};
use crate::tree::{
    ExprId, ExprKind, GuardId, GuardKind, Label, LabelFlags, LabelId, Step, StepKind,
};
use crate::types::Type;

/// Where `break`, `continue` and case labels belong.
#[derive(Clone, Copy, Default)]
pub struct Targets {
    pub break_to: Option<LabelId>,
    pub continue_to: Option<LabelId>,
    pub switch: Option<SwitchState>,
}

/// What must be restored at the end of a block.
pub struct OpenBlock {
    scope: Scope,
    guard: Option<GuardId>,
    outer: Option<InnerBlock>,
}

/// What the statements around a block's item have set up, to go back to after an error in it.
#[derive(Clone, Copy)]
pub struct Surroundings {
    targets: Targets,
    guard: Option<GuardId>,
}

#[derive(Clone, Copy)]
pub struct LoopLabels {
    pub head: LabelId,
    /// Where `continue` goes.
    pub next: LabelId,
    pub exit: LabelId,
}

pub struct OpenLoopBody {
    head: LabelId,
    outer_break: Option<LabelId>,
    outer_continue: Option<LabelId>,
    /// What `entries` gave before the body.
    entries: usize,
}

pub struct OpenStatementExpression {
    block: OpenBlock,
    guard: GuardId,
    first_step: usize,
    loc: Loc,
}

/// Steps and blocks.
impl Checker<'_> {
    #[inline]
    pub(super) fn state(&mut self) -> &mut FunctionState {
        self.function
            .as_mut()
            .expect("statements lie in a function")
    }

    #[inline]
    pub(super) fn step(&mut self, kind: StepKind, loc: Loc) {
        self.stacks.steps.push(Step { kind, loc });
    }

    #[inline]
    pub(super) fn new_label(&mut self, name: Symbol, loc: Loc) -> LabelId {
        let guard = self.state().guard;
        self.tree.add_label(Label {
            name,
            loc,
            guard,
            flags: LabelFlags::empty(),
            depth: self.nesting.depth,
            entity: None,
        })
    }

    #[inline]
    pub fn unnamed_label(&mut self, loc: Loc) -> LabelId {
        self.new_label(Symbol::EMPTY, loc)
    }

    #[inline]
    pub fn evaluate(&mut self, expr: ExprId, loc: Loc) {
        self.check_sequence(expr);
        self.step(StepKind::Evaluate(expr), loc);
    }

    /// Jumps, within one guard, if the truth of `condition` is `when`.
    #[inline]
    pub fn jump_if(&mut self, condition: ExprId, when: bool, to: LabelId, loc: Loc) {
        self.check_sequence(condition);
        self.step(
            StepKind::JumpIf {
                condition,
                when,
                to,
            },
            loc,
        );
    }

    #[inline]
    pub fn surroundings(&mut self) -> Surroundings {
        let state = self.state();
        Surroundings {
            targets: state.targets,
            guard: state.guard,
        }
    }

    #[cold]
    pub fn restore_surroundings(&mut self, surroundings: Surroundings) {
        self.state().targets = surroundings.targets;
        self.state().guard = surroundings.guard;
    }

    #[inline]
    pub fn place(&mut self, label: LabelId) {
        self.step(StepKind::Label(label), self.tree[label].loc);
    }

    /// A jump that is part of another statement.
    #[inline]
    pub fn jump(&mut self, to: LabelId, loc: Loc) {
        let from = self.state().guard;
        self.step(
            StepKind::Jump {
                to,
                from,
                is_written: false,
            },
            loc,
        );
    }

    /// `goto`, `break` or `continue`.
    #[inline]
    pub(super) fn written_jump(&mut self, to: LabelId, loc: Loc) {
        let from = self.state().guard;
        self.step(
            StepKind::Jump {
                to,
                from,
                is_written: true,
            },
            loc,
        );
    }

    #[inline]
    pub fn open_block(&mut self, loc: Loc) -> Checked<OpenBlock> {
        if self.scopes.depth >= Scopes::MAX_DEPTH {
            self.context
                .report(Diagnostic::fatal(loc, "this is nested too deeply"));
            return Err(Reported);
        }
        if self.options.debug_info {
            self.step(StepKind::OpenScope, loc);
        }
        let scope = self.scopes.enter();
        let state = self.state();
        let inner = InnerBlock {
            named_labels: state.named_labels,
            storage: None,
        };
        Ok(OpenBlock {
            scope,
            guard: state.guard,
            outer: state.block.replace(inner),
        })
    }

    #[inline]
    pub fn close_block(&mut self, block: OpenBlock, end: Loc) {
        self.leave_guards(block.guard, end);
        self.scopes.leave(block.scope);
        self.state().block = block.outer;
        if self.options.debug_info {
            self.step(StepKind::CloseScope, end);
        }
    }

    /// From C99 on, an `if`, `switch` or loop is a scope, and so is its body (C11 6.8.4p3).
    #[inline]
    pub fn enter_statement_scope(&mut self) -> Option<Scope> {
        (self.standard() >= Standard::C99).then(|| self.scopes.enter())
    }

    #[inline]
    pub fn leave_statement_scope(&mut self, outer: Option<Scope>) {
        if let Some(outer) = outer {
            self.scopes.leave(outer);
        }
    }

    /// A number that grows with each label through which control could enter the present statement.
    fn entries(&mut self) -> usize {
        let has_default = self
            .state()
            .targets
            .switch
            .is_some_and(|switch| switch.default.is_some());
        self.state().named_labels as usize + self.stacks.cases.len() + usize::from(has_default)
    }
}

impl Checker<'_> {
    pub fn statement_attributes(&mut self, attributes: Attributes, loc: Loc) {
        if attributes.has(AttributeFlags::FALLTHROUGH) {
            if self.state().targets.switch.is_none() {
                error!(self, loc, "'fallthrough' is not within a switch");
            }
            self.allow_fallthrough();
        }
    }

    pub(super) fn does_work(step: &Step) -> bool {
        !matches!(
            step.kind,
            StepKind::Label(_)
                | StepKind::Warn(_)
                | StepKind::OpenScope
                | StepKind::CloseScope
                | StepKind::Declare(_)
                | StepKind::DeclareStatic(_)
        )
    }

    /// `loc` is the parenthesis of `({`, and `brace` the brace.
    pub fn open_statement_expression(
        &mut self,
        loc: Loc,
        brace: Loc,
    ) -> Checked<OpenStatementExpression> {
        if self.function.is_none() {
            bail!(
                self,
                loc,
                "a statement expression is allowed only inside a function"
            );
        }
        self.extension(loc, "statement expressions");
        let first_step = self.stacks.steps.len();
        let block = self.open_block(brace)?;
        let guard = self.push_guard(GuardKind::StatementExpression, loc)?;
        Ok(OpenStatementExpression {
            block,
            guard,
            first_step,
            loc,
        })
    }

    /// `has_value` says that the last item was an expression statement.
    pub fn close_statement_expression(
        &mut self,
        open: OpenStatementExpression,
        has_value: bool,
        end: Loc,
    ) -> ExprId {
        let OpenStatementExpression {
            block,
            guard,
            first_step,
            loc,
        } = open;
        let mut value = None;
        if has_value
            && let Some(last) = self.stacks.steps[first_step..].last()
            && let StepKind::Evaluate(expr) = last.kind
        {
            self.stacks.steps.pop();
            value = Some(expr);
        }
        let ty = value.map_or(Type::VOID, |value| self.types.plain(self.ty(value)));
        // Cleanups run after the value is computed, and a record must not stay tied to the object
        // it came from.
        let has_inner_guards = self.state().guard != Some(guard);
        if let Some(result) = value
            && (has_inner_guards || self.types.class(ty).is_record())
        {
            value = self.computed_now(result, ty, loc);
        }
        self.leave_guards(Some(guard), end);
        self.close_guards(block.guard);
        self.close_block(block, end);
        let is_empty = !self.stacks.steps[first_step..].iter().any(Self::does_work);
        let steps = List::pop_from(&mut self.tree.steps, &mut self.stacks.steps, first_step);
        match value {
            Some(value) if is_empty && self.tree.is_number(value) => value,
            _ => self.node(ExprKind::Statements(steps, value), ty, loc),
        }
    }

    /// Adds a step that computes a value, and gives what reads it later, unless it is void.
    fn computed_now(&mut self, value: ExprId, ty: Type, loc: Loc) -> Option<ExprId> {
        if ty == Type::VOID {
            self.evaluate(value, self.loc(value));
            return None;
        }
        let kept = self.temporary(ty, loc);
        self.step(StepKind::Set(kept, value), self.loc(value));
        Some(self.node(ExprKind::Local(kept), ty, loc))
    }

    pub fn loop_labels(&mut self, loc: Loc) -> LoopLabels {
        LoopLabels {
            head: self.unnamed_label(loc),
            next: self.unnamed_label(loc),
            exit: self.unnamed_label(loc),
        }
    }

    pub fn open_loop_body(&mut self, labels: LoopLabels) -> OpenLoopBody {
        let entries = self.entries();
        let targets = &mut self.state().targets;
        OpenLoopBody {
            head: labels.head,
            outer_break: targets.break_to.replace(labels.exit),
            outer_continue: targets.continue_to.replace(labels.next),
            entries,
        }
    }

    pub fn close_loop_body(&mut self, body: OpenLoopBody) {
        let targets = &mut self.state().targets;
        targets.break_to = body.outer_break;
        targets.continue_to = body.outer_continue;
        self.tree[body.head].flags |= LabelFlags::LOOP;
        // A jump into the body reaches the head later, even if nothing before the loop does.
        if self.entries() != body.entries {
            self.tree[body.head].flags |= LabelFlags::ENTERED_LATER;
        }
    }

    /// The test at the end of a `do`. With `while (0)` there is no loop at all.
    pub fn repeat_if(&mut self, condition: ExprId, head: LabelId, loc: Loc) {
        if self.truth(condition) == Some(false) {
            self.tree[head].flags = LabelFlags::empty();
        } else {
            self.jump_if(condition, true, head, loc);
        }
    }

    pub fn check_loop_declaration(&mut self, specs: &Specifiers) {
        if self.standard() < Standard::C99 {
            error!(self, specs.loc, "a declaration in 'for' needs C99 or later");
        }
        let is_automatic = matches!(
            specs.storage,
            Storage::None | Storage::Auto | Storage::Register
        );
        if !is_automatic && self.standard() < Standard::C23
            || specs.has(SpecifierFlags::THREAD_LOCAL)
        {
            error!(
                self,
                specs.loc, "'for' can declare only automatic variables"
            );
        }
    }

    /// How many `goto`s the function has so far.
    pub fn goto_count(&mut self) -> usize {
        self.state().gotos.len()
    }

    /// The third clause of a `for` is read before the body but runs after it, so the `goto`s in it,
    /// from `first` on, may lead backward.
    pub fn note_late_gotos(&mut self, first: usize) {
        for index in first..self.goto_count() {
            let label = self.state().gotos[index].to;
            self.tree[label].flags |= LabelFlags::ENTERED_LATER;
        }
    }
}
