//! Named labels, the statements that jump, and the guards that jumps must respect.

use planum_base::{Loc, Symbol};
use planum_cpp::Standard;

use super::function::Goto;
use super::{Checker, Purpose};
use crate::attributes::{AttributeFlags, Attributes};
use crate::report::Checked;
use crate::tree::{ExprId, Guard, GuardId, GuardKind, LabelFlags, LabelId, StepKind};
use crate::types::{Class, Type};

impl Checker<'_> {
    /// The label of this name, which is being used.
    pub(super) fn use_label(&mut self, name: Symbol, loc: Loc) -> LabelId {
        let label = self.label_named(name, loc);
        let flags = &mut self.tree[label].flags;
        if flags.contains(LabelFlags::DEFINED) {
            *flags |= LabelFlags::ENTERED_LATER;
        }
        *flags |= LabelFlags::USED;
        label
    }

    fn label_named(&mut self, name: Symbol, loc: Loc) -> LabelId {
        if let Some(&label) = self.scopes.labels.get(&name) {
            return label;
        }
        let label = self.new_label(name, loc);
        self.scopes.labels.insert(name, label);
        label
    }

    pub fn define_label(&mut self, name: Symbol, attributes: Attributes, loc: Loc) -> Checked<()> {
        let id = self.label_named(name, loc);
        if self.tree[id].depth != self.nesting.depth {
            bail!(
                self,
                loc,
                "label '{}' belongs to an outer function",
                self.name(name)
            );
        }
        let guard = self.state().guard;
        let label = &mut self.tree[id];
        let earlier = std::mem::replace(&mut label.loc, loc);
        if label.flags.contains(LabelFlags::DEFINED) {
            let message = format!("duplicate label '{}'", self.name(name));
            return Err(self.fail_with_note(loc, message, earlier, "the earlier one is here"));
        }
        label.guard = guard;
        label.flags |= LabelFlags::DEFINED;
        if attributes.has(AttributeFlags::UNUSED) {
            label.flags |= LabelFlags::USED;
        }
        self.state().named_labels += 1;
        self.place(id);
        Ok(())
    }

    /// `__label__`
    pub fn declare_local_labels(&mut self, names: &[(Symbol, Loc)]) -> Checked<()> {
        let first = LabelId::from_u32(self.tree.labels.len() as u32);
        for &(name, loc) in names {
            if self.scopes.labels.get(&name) >= Some(&first) {
                bail!(self, loc, "label '{}' is declared twice", self.name(name));
            }
            let label = self.new_label(name, loc);
            self.tree[label].flags |= LabelFlags::LOCAL;
            self.scopes.bind_local_label(name, label);
        }
        Ok(())
    }

    pub(super) fn push_guard(&mut self, kind: GuardKind, loc: Loc) -> Checked<GuardId> {
        let Some(function) = &mut self.function else {
            bail!(self, loc, "variably modified type outside a function")
        };
        let guard = self.tree.add_guard(Guard {
            parent: function.guard,
            last: None,
            kind,
            loc,
        });
        function.guard = Some(guard);
        Ok(guard)
    }

    #[inline]
    pub(super) fn leave_guards(&mut self, to: Option<GuardId>, loc: Loc) {
        let from = self.state().guard;
        if from != to {
            self.step(StepKind::Leave { from, to }, loc);
            self.close_guards(to);
        }
    }

    /// Ends the scopes of the guards inside `outer`.
    pub(super) fn close_guards(&mut self, outer: Option<GuardId>) {
        let mut inner = std::mem::replace(&mut self.state().guard, outer);
        while let Some(guard) = inner
            && inner > outer
        {
            self.tree[guard].last = Some(GuardId::from_u32(self.tree.guards.len() as u32 - 1));
            inner = self.tree[guard].parent;
        }
    }

    /// What `alloca` gives lasts until the function returns, so the arrays now in scope must stay
    /// on the stack too.
    pub(super) fn keep_stack(&mut self) {
        let mut next = self.function.as_ref().and_then(|function| function.guard);
        while let Some(guard) = next.map(|id| &mut self.tree[id]) {
            if let GuardKind::VariableArray(_) = guard.kind {
                guard.kind = GuardKind::VariablyModified;
            }
            next = guard.parent;
        }
    }

    /// Refuses a jump that would enter a scope past what sets it up.
    pub(super) fn check_jump(
        &mut self,
        from: Option<GuardId>,
        to: Option<GuardId>,
        loc: Loc,
    ) -> Checked<()> {
        self.note_bypassed_storage(from, to);
        let barrier = self
            .tree
            .guards_between(to, from)
            .map(|guard| self.tree[guard])
            .find(|guard| !matches!(guard.kind, GuardKind::Cleanup(_) | GuardKind::Storage(_)));
        let Some(barrier) = barrier else {
            return Ok(());
        };
        let what = match barrier.kind {
            GuardKind::StatementExpression => "a statement expression",
            _ => "the scope of a name with a variably modified type",
        };
        Err(self.fail_with_note(
            loc,
            format!("jump into {what}"),
            barrier.loc,
            "it begins here",
        ))
    }

    pub fn return_with(&mut self, expr: Option<ExprId>, loc: Loc) -> Checked<()> {
        let result = self.state().result;
        let returns_void = self.types.class(result) == Class::Void;
        let mut value = None;
        match expr {
            Some(expr) if returns_void => self.evaluate_needless_result(expr, loc)?,
            Some(expr) => {
                self.check_returned_address(expr, result);
                self.check_sequence(expr);
                value = Some(self.assignment_conversion(expr, result, Purpose::Return)?);
            }
            None if returns_void || self.standard() < Standard::C99 => {}
            None => tolerate!(
                self,
                ReturnMismatch,
                loc,
                "'return' with no value, in a function that returns '{}'",
                self.spell(result)
            ),
        }
        let from = self.state().guard;
        self.step(StepKind::Return { value, from }, loc);
        Ok(())
    }

    /// For a `return` with an expression, in a function that returns void.
    fn evaluate_needless_result(&mut self, expr: ExprId, loc: Loc) -> Checked<()> {
        if self.class(expr) == Class::Void {
            self.extension(
                loc,
                "'return' with an expression in a function that returns void",
            );
        } else {
            tolerate!(
                self,
                ReturnMismatch,
                loc,
                "'return' with a value, in a function that returns void"
            );
        }
        let expr = self.value(expr)?;
        self.evaluate(expr, loc);
        Ok(())
    }

    pub fn goto(&mut self, name: Symbol, name_loc: Loc, loc: Loc) {
        let to = self.use_label(name, name_loc);
        if self.tree[to].depth != self.nesting.depth {
            self.note_escape(to);
            return self.step(StepKind::Escape(to), loc);
        }
        let from = self.state().guard;
        self.state().gotos.push(Goto { to, from, loc });
        self.written_jump(to, loc);
    }

    pub fn computed_goto(&mut self, address: ExprId, loc: Loc) -> Checked<()> {
        self.extension(loc, "computed 'goto'");
        let address = self.value(address)?;
        if self.class(address) != Class::Pointer && !self.is_null_pointer(address) {
            bail!(self, self.loc(address), "a computed 'goto' needs a pointer");
        }
        let address = self.convert(address, Type::VOID_POINTER);
        self.step(StepKind::ComputedJump(address), loc);
        Ok(())
    }

    pub fn break_out(&mut self, loc: Loc) -> Checked<()> {
        let Some(label) = self.state().targets.break_to else {
            bail!(self, loc, "'break' is not within a loop or switch");
        };
        self.written_jump(label, loc);
        Ok(())
    }

    pub fn continue_loop(&mut self, loc: Loc) -> Checked<()> {
        let Some(label) = self.state().targets.continue_to else {
            bail!(self, loc, "'continue' is not within a loop");
        };
        self.written_jump(label, loc);
        Ok(())
    }
}
