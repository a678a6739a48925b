//! Named labels, the statements that jump, and the guards that jumps must respect.

use planum_base::{Loc, Symbol, Warning};
use planum_cpp::{Standard, TokenKind as T};

use super::Parser;
use super::function::Goto;
use crate::attributes::{AttributeFlags, Attributes};
use crate::check::Purpose;
use crate::report::Checked;
use crate::tree::{Guard, GuardId, GuardKind, LabelFlags, LabelId, StepKind};
use crate::types::{Class, Type};

impl Parser<'_> {
    /// The label of this name, which is being used.
    pub(super) fn use_label(&mut self, name: Symbol, loc: Loc) -> LabelId {
        let label = self.named_label(name, loc);
        let flags = &mut self.tree[label].flags;
        flags.set(
            LabelFlags::ENTERED_LATER,
            flags.intersects(LabelFlags::DEFINED | LabelFlags::ENTERED_LATER),
        );
        *flags |= LabelFlags::USED;
        label
    }

    fn named_label(&mut self, name: Symbol, loc: Loc) -> LabelId {
        if let Some(&label) = self.scopes.labels.get(&name) {
            return label;
        }
        let label = self.new_label(name, loc);
        self.scopes.labels.insert(name, label);
        label
    }

    pub(super) fn named_label_definition(&mut self) -> Checked<()> {
        let before = self.previous;
        let (name, loc) = self.identifier()?;
        let (id, guard) = (self.named_label(name, loc), self.state().guard);
        if self.pp.context.may_warn(Warning::ImplicitFallthrough)
            && self.has_fallthrough_comment(before, loc)
        {
            self.state()
                .targets
                .switch
                .iter_mut()
                .for_each(|switch| switch.may_fall = true);
        }
        self.advance();
        let mut attributes = Attributes::default();
        while self.at(T::Attribute) {
            self.attribute_specifier(&mut attributes)?;
        }
        self.statement_attributes(attributes);
        let label = &mut self.tree[id];
        let earlier = std::mem::replace(&mut label.loc, loc);
        if label.flags.contains(LabelFlags::DEFINED) {
            let message = format!("duplicate label '{}'", self.name(name));
            return Err(self.fail_with_note(loc, message, earlier, "the earlier one is here"));
        }
        (label.guard, label.flags) = (guard, label.flags | LabelFlags::DEFINED);
        if attributes.has(AttributeFlags::UNUSED) {
            label.flags |= LabelFlags::USED;
        }
        self.state().named_labels += 1;
        self.place(id);
        Ok(())
    }

    pub(super) fn local_labels(&mut self) -> Checked<()> {
        let first = self.tree.labels.len();
        loop {
            self.advance();
            let (name, loc) = self.identifier()?;
            if self
                .scopes
                .labels
                .get(&name)
                .is_some_and(|known| known.as_u32() as usize >= first)
            {
                bail!(self, loc, "label '{}' is declared twice", self.name(name));
            }
            let label = self.new_label(name, loc);
            self.scopes.bind_local_label(name, label);
            if !self.at(T::Comma) {
                return self.expect(T::Semicolon).map(drop);
            }
        }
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
    pub fn keep_stack(&mut self) {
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

    pub(super) fn return_statement(&mut self) -> Checked<()> {
        let (loc, result) = (self.advance(), self.state().result);
        let returns_void = self.types.class(result) == Class::Void;
        let mut value = None;
        if !self.at(T::Semicolon) {
            let expr = self.expression()?;
            if !returns_void {
                self.check_returned_address(expr, result);
                value = Some(self.assignment_conversion(expr, result, Purpose::Return)?);
            } else {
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
                self.step(StepKind::Evaluate(expr), loc);
            }
        } else if !returns_void && self.standard() >= Standard::C99 {
            tolerate!(
                self,
                ReturnMismatch,
                loc,
                "'return' with no value, in a function that returns '{}'",
                self.spell(result)
            );
        }
        let from = self.state().guard;
        self.step(StepKind::Return { value, from }, loc);
        self.expect(T::Semicolon).map(drop)
    }

    pub(super) fn goto_statement(&mut self) -> Checked<()> {
        let loc = self.advance();
        if self.eat(T::Star) {
            self.extension(loc, "computed 'goto'");
            let address = self.expression()?;
            let address = self.value(address)?;
            if self.class(address) != Class::Pointer && !self.is_null_pointer(address) {
                bail!(self, self.loc(address), "a computed 'goto' needs a pointer");
            }
            let address = self.convert(address, Type::VOID_POINTER);
            self.step(StepKind::ComputedJump(address), loc);
        } else {
            let (name, name_loc) = self.identifier()?;
            let (label, from) = (self.use_label(name, name_loc), self.state().guard);
            self.state().gotos.push(Goto {
                to: label,
                from,
                loc,
            });
            self.jump(label, loc);
        }
        self.expect(T::Semicolon).map(drop)
    }

    pub(super) fn break_or_continue(&mut self) -> Checked<()> {
        let (is_break, loc, targets) = (self.at(T::Break), self.advance(), self.state().targets);
        match if is_break {
            targets.break_to
        } else {
            targets.continue_to
        } {
            Some(label) => self.jump(label, loc),
            None if is_break => bail!(self, loc, "'break' is not within a loop or switch"),
            None => bail!(self, loc, "'continue' is not within a loop"),
        }
        self.expect(T::Semicolon).map(drop)
    }
}
