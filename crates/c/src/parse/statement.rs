//! Statements. Each adds steps to the function's flat list.

use planum_base::{Loc, Symbol, Warning};
use planum_cpp::{Standard, TokenKind as T};

use super::function::FunctionState;
use super::scope::{Scope, Scopes};
use super::specifiers::{SpecifierFlags, Storage};
use super::storage::InnerBlock;
use super::switch::SwitchState;
use super::{Binding, Mode, Parser};
use crate::attributes::{AttributeFlags, Attributes};
use crate::list::List;
use crate::report::Checked;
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
struct OpenBlock {
    scope: Scope,
    guard: Option<GuardId>,
    outer: Option<InnerBlock>,
}

/// Steps and blocks.
impl Parser<'_> {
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
            entity: None,
        })
    }

    #[inline]
    pub(super) fn place(&mut self, label: LabelId) {
        self.step(StepKind::Label(label), self.tree[label].loc);
    }

    #[inline]
    pub(super) fn jump(&mut self, to: LabelId, loc: Loc) {
        let from = self.state().guard;
        self.step(StepKind::Jump { to, from }, loc);
    }

    #[inline]
    fn open_block(&mut self) -> Checked<OpenBlock> {
        self.check_nesting()?;
        if self.scopes.depth >= Scopes::MAX_DEPTH {
            return Err(self.too_deep());
        }
        if self.options.debug_info {
            self.step(StepKind::OpenScope, self.token.loc);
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
    fn close_block(&mut self, block: OpenBlock) {
        self.leave_guards(block.guard, self.previous);
        self.scopes.leave(block.scope);
        self.state().block = block.outer;
        if self.options.debug_info {
            self.step(StepKind::CloseScope, self.previous);
        }
    }

    /// From C99 on, an `if`, `switch` or loop is a scope, and so is its body (C11 6.8.4p3).
    #[inline]
    pub(super) fn enter_statement_scope(&mut self) -> Option<Scope> {
        (self.standard() >= Standard::C99).then(|| self.scopes.enter())
    }

    #[inline]
    pub(super) fn leave_statement_scope(&mut self, outer: Option<Scope>) {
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

impl Parser<'_> {
    /// Reads up to a block's `}`. Gives whether the last item was an expression statement.
    pub(super) fn block_items(&mut self) -> bool {
        let (mut ends_in_expression, mut has_statement) = (false, false);
        while !self.at(T::RBrace) && !self.at(T::Eof) {
            let (checkpoint, targets, guard) =
                (self.checkpoint(), self.state().targets, self.state().guard);
            match self.block_item(&mut has_statement) {
                Ok(is_expression) => ends_in_expression = is_expression,
                Err(_) => {
                    (self.state().targets, self.state().guard, ends_in_expression) =
                        (targets, guard, false);
                    self.recover(checkpoint);
                }
            }
        }
        ends_in_expression
    }

    #[inline]
    fn block_item(&mut self, has_statement: &mut bool) -> Checked<bool> {
        if self.at_label() {
            self.labels()?;
            *has_statement = true;
            if self.at(T::RBrace) {
                self.needs_standard(
                    Standard::C23,
                    self.previous,
                    "a label at the end of a block",
                );
                return Ok(false);
            }
            if self.is_pedantic() && !self.at_attributes() && self.at_declaration() {
                self.needs_standard(Standard::C23, self.previous, "a label before a declaration");
            }
        }
        match self.kind() {
            T::Label => self.local_labels()?,
            T::Extension if self.extension_starts_declaration() => {
                self.in_mode(
                    Mode {
                        in_extension: true,
                        ..self.mode
                    },
                    Self::declaration,
                )?;
            }
            T::Attribute | T::LBracket if self.at_attributes() => return self.attributed_item(),
            _ if self.at_declaration() => {
                if *has_statement {
                    warn!(
                        self,
                        DeclarationAfterStatement, self.token.loc, "declaration after a statement"
                    );
                    self.needs_standard(
                        Standard::C99,
                        self.token.loc,
                        "a declaration after a statement",
                    );
                }
                self.declaration()?;
            }
            _ => {
                *has_statement = true;
                return self.unlabeled_statement();
            }
        }
        Ok(false)
    }

    /// An undeclared name that another follows is taken for a type, to give the better message.
    #[inline]
    fn at_declaration(&mut self) -> bool {
        if !self.at(T::Identifier) {
            return self.starts_declaration(self.token);
        }
        match self.scopes.lookup(self.token.symbol()) {
            Binding::Typedef { .. } => true,
            Binding::None => self.peek().kind == T::Identifier,
            _ => false,
        }
    }

    /// If a declaration follows `__extension__`, moves to it.
    fn extension_starts_declaration(&mut self) -> bool {
        while self.peek().kind == T::Extension {
            self.advance();
        }
        let next = self.peek();
        self.starts_declaration(next) && self.eat(T::Extension)
    }

    /// A declaration or statement that begins with attributes.
    fn attributed_item(&mut self) -> Checked<bool> {
        self.check_nesting()?;
        let (sizes, mut attributes) = (self.pending_sizes(), Attributes::default());
        self.attributes(&mut attributes)?;
        if self.at_label() {
            return self.block_item(&mut true);
        }
        if !self.starts_declaration(self.token) {
            self.statement_attributes(attributes);
            return self.statement();
        }
        let mut specs = self.specifiers()?;
        self.globals
            .attribute_values
            .merge(&mut specs.attributes, attributes);
        self.declaration_after(&specs, sizes).map(|()| false)
    }

    pub(super) fn statement_attributes(&mut self, attributes: Attributes) {
        if attributes.has(AttributeFlags::FALLTHROUGH) {
            match &mut self.state().targets.switch {
                Some(switch) => switch.may_fall = true,
                None => _ = error!(self, self.previous, "'fallthrough' is not within a switch"),
            }
        }
    }

    #[inline]
    fn at_label(&mut self) -> bool {
        match self.token.kind {
            T::Identifier => self.peek().kind == T::Colon,
            kind => matches!(kind, T::Case | T::Default),
        }
    }

    fn labels(&mut self) -> Checked<()> {
        let mut fallen_into = None;
        while self.at_label() {
            if self.at(T::Identifier) {
                self.named_label_definition()?;
            } else {
                fallen_into = fallen_into.or(self.case_label()?);
            }
        }
        // Falling into a case that only leaves is harmless, and gcc says nothing of it.
        if let Some(label) = fallen_into
            && !matches!(
                self.token.kind,
                T::Break | T::Continue | T::Goto | T::RBrace | T::Semicolon
            )
            && !(self.at(T::Return) && self.peek().kind == T::Semicolon)
            && !(self.at(T::LBrace)
                && matches!(
                    self.peek().kind,
                    T::Break | T::Continue | T::Goto | T::RBrace
                ))
        {
            self.tree[label].flags |= LabelFlags::WARN_FALLTHROUGH;
        }
        Ok(())
    }

    pub(super) fn does_work(step: &Step) -> bool {
        !matches!(
            step.kind,
            StepKind::Label(_)
                | StepKind::OpenScope
                | StepKind::CloseScope
                | StepKind::Declare(_)
                | StepKind::DeclareStatic(_)
        )
    }

    /// Gives whether it was an expression statement.
    fn statement(&mut self) -> Checked<bool> {
        self.check_nesting()?;
        if self.at_label() {
            self.labels()?;
        }
        self.unlabeled_statement()
    }

    fn unlabeled_statement(&mut self) -> Checked<bool> {
        match self.kind() {
            T::LBrace => self.compound_statement()?,
            T::If => self.if_statement()?,
            T::While => self.while_statement()?,
            T::Do => self.do_statement()?,
            T::For => self.for_statement()?,
            T::Switch => self.switch_statement()?,
            T::Return => self.return_statement()?,
            T::Goto => self.goto_statement()?,
            T::Break | T::Continue => self.break_or_continue()?,
            T::Asm => self.asm_statement()?,
            T::Semicolon => _ = self.advance(),
            T::Else => bail!(self, self.token.loc, "'else' without a previous 'if'"),
            T::Attribute | T::LBracket if self.at_attributes() => {
                let mut attributes = Attributes::default();
                self.attributes(&mut attributes)?;
                self.statement_attributes(attributes);
                return self.statement();
            }
            _ => {
                let loc = self.token.loc;
                self.state().statement_start = loc;
                let expr = self.expression()?;
                self.expect(T::Semicolon)?;
                let is_result = self.at(T::RBrace) && self.peek().kind == T::RParen;
                let expr = if is_result {
                    self.value(expr)?
                } else {
                    self.discarded(expr)?
                };
                self.step(StepKind::Evaluate(expr), loc);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn compound_statement(&mut self) -> Checked<()> {
        let block = self.open_block()?;
        self.open_brace()?;
        self.block_items();
        self.close_brace()?;
        self.close_block(block);
        Ok(())
    }

    /// `({ ... })`, at its `{`.
    pub(super) fn statement_expression(&mut self, loc: Loc) -> Checked<ExprId> {
        if self.function.is_none() {
            bail!(
                self,
                loc,
                "a statement expression is allowed only inside a function"
            );
        }
        self.extension(loc, "statement expressions");
        let (base, outer_guard, outer_start) = (
            self.stacks.steps.len(),
            self.state().guard,
            self.state().statement_start,
        );
        let block = self.open_block()?;
        self.push_guard(GuardKind::StatementExpression, loc)?;
        let own_guard = self.state().guard;
        self.open_brace()?;
        let has_value = self.in_mode(
            Mode {
                in_static_initializer: false,
                in_prototype: false,
                ..self.mode
            },
            Self::block_items,
        );
        self.close_brace()?;
        let mut value = match self.stacks.steps[base..].last() {
            Some(&Step {
                kind: StepKind::Evaluate(value),
                ..
            }) if has_value => self.stacks.steps.pop().map(|_| value),
            _ => None,
        };
        let ty = value.map_or(Type::VOID, |value| self.types.plain(self.ty(value)));
        // Cleanups run after the value is computed, and a record must not stay tied to the object
        // it came from.
        if let Some(result) =
            value.filter(|_| self.state().guard != own_guard || self.types.class(ty).is_record())
        {
            let kept = (ty != Type::VOID).then(|| self.temporary(ty, loc));
            self.step(
                kept.map_or(StepKind::Evaluate(result), |kept| {
                    StepKind::Set(kept, result)
                }),
                self.loc(result),
            );
            value = kept.map(|kept| self.node(ExprKind::Local(kept), ty, loc));
        }
        self.leave_guards(own_guard, self.previous);
        self.close_guards(outer_guard);
        self.state().statement_start = outer_start;
        self.close_block(block);
        let is_empty = !self.stacks.steps[base..].iter().any(Self::does_work);
        let steps = List::pop_from(&mut self.tree.steps, &mut self.stacks.steps, base);
        Ok(match value {
            Some(value) if is_empty && self.tree.is_number(value) => value,
            _ => self.node(ExprKind::Statements(steps, value), ty, loc),
        })
    }

    fn parenthesized_condition(&mut self) -> Checked<ExprId> {
        self.expect(T::LParen)?;
        let condition = self.controlling_expression()?;
        self.expect(T::RParen)?;
        Ok(condition)
    }

    fn controlling_expression(&mut self) -> Checked<ExprId> {
        let expr = self.expression()?;
        self.condition(expr)
    }

    /// The body of an `if`, `else` or loop, which is a scope of its own.
    pub(super) fn sub_statement(&mut self, keyword: T, start: Loc) -> Checked<()> {
        if self.at(T::LBrace) {
            return self.compound_statement();
        }
        let first = self.token;
        let outer = self.enter_statement_scope();
        self.statement()?;
        self.leave_statement_scope(outer);
        if self.pp.context.may_warn(Warning::MisleadingIndentation)
            || self.pp.context.may_warn(Warning::EmptyBody)
        {
            self.check_unbraced_body(keyword, start, first);
        }
        Ok(())
    }

    /// A chain of `else if` is read in a loop.
    fn if_statement(&mut self) -> Checked<()> {
        let (outer, mut end) = (self.enter_statement_scope(), None);
        loop {
            let loc = self.advance();
            let condition = self.parenthesized_condition()?;
            let otherwise = self.new_label(Symbol::EMPTY, loc);
            self.step(
                StepKind::JumpIf {
                    condition,
                    when: false,
                    to: otherwise,
                },
                loc,
            );
            let never_runs = self.mode.unevaluated || self.truth(condition) == Some(false);
            self.in_mode(
                Mode {
                    unevaluated: never_runs,
                    ..self.mode
                },
                |parser| parser.sub_statement(T::If, loc),
            )?;
            if !self.at(T::Else) {
                self.place(otherwise);
                break;
            }
            let exit = *end.get_or_insert_with(|| self.new_label(Symbol::EMPTY, loc));
            self.jump(exit, self.previous);
            self.place(otherwise);
            let loc = self.advance();
            if !self.at(T::If) {
                let never_runs = self.mode.unevaluated || self.truth(condition) == Some(true);
                self.in_mode(
                    Mode {
                        unevaluated: never_runs,
                        ..self.mode
                    },
                    |parser| parser.sub_statement(T::Else, loc),
                )?;
                break;
            }
        }
        if let Some(end) = end {
            self.place(end);
        }
        self.leave_statement_scope(outer);
        Ok(())
    }

    fn loop_body(
        &mut self,
        keyword: T,
        loc: Loc,
        head: LabelId,
        next: LabelId,
        exit: LabelId,
    ) -> Checked<()> {
        let entries = self.entries();
        let targets = &mut self.state().targets;
        let outer = (
            targets.break_to.replace(exit),
            targets.continue_to.replace(next),
        );
        self.sub_statement(keyword, loc)?;
        let targets = &mut self.state().targets;
        (targets.break_to, targets.continue_to) = outer;
        self.tree[head].flags |= LabelFlags::LOOP;
        if self.entries() != entries {
            self.tree[head].flags |= LabelFlags::ENTERED_LATER;
        }
        Ok(())
    }

    fn while_statement(&mut self) -> Checked<()> {
        let (outer, loc) = (self.enter_statement_scope(), self.advance());
        let (head, exit) = (
            self.new_label(Symbol::EMPTY, loc),
            self.new_label(Symbol::EMPTY, loc),
        );
        self.place(head);
        let condition = self.parenthesized_condition()?;
        self.step(
            StepKind::JumpIf {
                condition,
                when: false,
                to: exit,
            },
            self.loc(condition),
        );
        self.loop_body(T::While, loc, head, head, exit)?;
        self.jump(head, loc);
        self.place(exit);
        self.leave_statement_scope(outer);
        Ok(())
    }

    fn do_statement(&mut self) -> Checked<()> {
        let (outer, loc) = (self.enter_statement_scope(), self.advance());
        let [head, next, exit] = [(); 3].map(|()| self.new_label(Symbol::EMPTY, loc));
        self.place(head);
        self.loop_body(T::Do, loc, head, next, exit)?;
        self.place(next);
        let loc = self.expect(T::While)?;
        let condition = self.parenthesized_condition()?;
        if self.truth(condition) == Some(false) {
            self.tree[head].flags = LabelFlags::empty();
        } else {
            self.step(
                StepKind::JumpIf {
                    condition,
                    when: true,
                    to: head,
                },
                loc,
            );
        }
        self.place(exit);
        self.leave_statement_scope(outer);
        self.expect(T::Semicolon).map(drop)
    }

    fn for_statement(&mut self) -> Checked<()> {
        let (block, loc) = (self.open_block()?, self.advance());
        self.expect(T::LParen)?;
        if self.at_declaration()
            || self.at_attributes()
            || self.at(T::Extension) && self.extension_starts_declaration()
        {
            self.for_declaration()?;
        } else if let Some(first) = self.for_clause(T::Semicolon)? {
            self.step(StepKind::Evaluate(first), loc);
        }
        let [head, next, exit] = [(); 3].map(|()| self.new_label(Symbol::EMPTY, loc));
        self.place(head);
        if !self.at(T::Semicolon) {
            let condition = self.controlling_expression()?;
            self.step(
                StepKind::JumpIf {
                    condition,
                    when: false,
                    to: exit,
                },
                self.loc(condition),
            );
        }
        self.expect(T::Semicolon)?;
        let advance = self.for_advance()?;
        self.loop_body(T::For, loc, head, next, exit)?;
        self.place(next);
        if let Some(advance) = advance {
            self.step(StepKind::Evaluate(advance), self.loc(advance));
        }
        self.jump(head, advance.map_or(loc, |advance| self.loc(advance)));
        self.place(exit);
        self.close_block(block);
        Ok(())
    }

    fn for_declaration(&mut self) -> Checked<()> {
        if self.at(T::StaticAssert) {
            return self.static_assertion();
        }
        let (sizes, specs) = (self.pending_sizes(), self.specifiers()?);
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
        self.declaration_after(&specs, sizes)
    }

    fn for_clause(&mut self, end: T) -> Checked<Option<ExprId>> {
        if self.eat(end) {
            return Ok(None);
        }
        let expr = self.expression()?;
        self.expect(end)?;
        self.discarded(expr).map(Some)
    }

    /// The third clause is read before the body but runs after it, so a `goto` in it may lead
    /// backward.
    fn for_advance(&mut self) -> Checked<Option<ExprId>> {
        let earlier = self.state().gotos.len();
        let advance = self.for_clause(T::RParen)?;
        for index in earlier..self.state().gotos.len() {
            let label = self.state().gotos[index].to;
            self.tree[label].flags |= LabelFlags::ENTERED_LATER;
        }
        Ok(advance)
    }
}
