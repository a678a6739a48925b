//! Statements. Each adds steps to the function's flat list.

use planum_base::{Loc, Symbol, Warning};
use planum_cpp::{Standard, TokenKind as T};
use planum_ir::Bits;

use super::function::FunctionState;
use super::scope::{Scope, Scopes};
use super::specifiers::{SpecifierFlags, Storage};
use super::{Binding, Mode, Parser};
use crate::attributes::{AttributeFlags, Attributes};
use crate::check::Purpose;
use crate::list::List;
use crate::report::Checked;
use crate::tree::{CaseRange, ExprId, ExprKind, Guard, GuardId, GuardKind, Label, LabelFlags, LabelId, Step, StepKind};
use crate::types::{Class, Type};

/// Where `break`, `continue` and case labels belong.
#[derive(Clone, Copy, Default)]
pub struct Targets {
    break_to: Option<LabelId>,
    continue_to: Option<LabelId>,
    switch: Option<SwitchState>,
}

#[derive(Clone, Copy)]
struct SwitchState {
    /// The promoted type of the value.
    ty: Type,
    guard: Option<GuardId>,
    default: Option<(LabelId, Loc)>,
    /// The latest case label, and how many steps there were after it.
    latest: Option<(LabelId, usize)>,
    /// A `fallthrough` attribute has been seen since the latest case label.
    may_fall: bool,
}

/// What must be restored at the end of a block.
struct OpenBlock {
    scope: Scope,
    guard: Option<GuardId>,
}

/// Steps, labels and guards.
impl Parser<'_> {
    #[inline]
    fn state(&mut self) -> &mut FunctionState {
        self.function.as_mut().expect("statements lie in a function")
    }

    #[inline]
    pub(super) fn step(&mut self, kind: StepKind, loc: Loc) {
        self.stacks.steps.push(Step { kind, loc });
    }

    #[inline]
    fn new_label(&mut self, name: Symbol, loc: Loc) -> LabelId {
        let guard = self.state().guard;
        self.tree.add_label(Label { name, loc, guard, flags: LabelFlags::empty(), entity: None })
    }

    #[inline]
    fn place(&mut self, label: LabelId) {
        self.step(StepKind::Label(label), self.tree[label].loc);
    }

    #[inline]
    fn jump(&mut self, to: LabelId, loc: Loc) {
        let from = self.state().guard;
        self.step(StepKind::Jump { to, from }, loc);
    }

    /// The label of this name, which is being used.
    pub(super) fn use_label(&mut self, name: Symbol, loc: Loc) -> LabelId {
        let label = self.named_label(name, loc);
        let flags = &mut self.tree[label].flags;
        flags.set(LabelFlags::ENTERED_LATER, flags.intersects(LabelFlags::DEFINED | LabelFlags::ENTERED_LATER));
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

    pub(super) fn push_guard(&mut self, kind: GuardKind, loc: Loc) -> Checked<()> {
        let Some(function) = &mut self.function else { bail!(self, loc, "variably modified type outside a function") };
        function.guard = Some(self.tree.add_guard(Guard { parent: function.guard, kind, loc }));
        Ok(())
    }

    #[inline]
    pub(super) fn leave_guards(&mut self, to: Option<GuardId>, loc: Loc) {
        let from = std::mem::replace(&mut self.state().guard, to);
        if from != to {
            self.step(StepKind::Leave { from, to }, loc);
        }
    }

    /// Refuses a jump that would enter a scope past what sets it up.
    pub(super) fn check_jump(&mut self, from: Option<GuardId>, mut to: Option<GuardId>, loc: Loc) {
        let common = self.tree.common_guard(from, to);
        while let Some(entered) = to.filter(|_| to != common) {
            let Guard { parent, kind, loc: start } = self.tree[entered];
            to = parent;
            let what = match kind {
                GuardKind::Cleanup(_) => continue,
                GuardKind::StatementExpression => "a statement expression",
                _ => "the scope of a name with a variably modified type",
            };
            self.fail_with_note(loc, format!("jump into {what}"), start, "it begins here");
            return;
        }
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
        Ok(OpenBlock { scope: self.scopes.enter(), guard: self.state().guard })
    }

    #[inline]
    fn close_block(&mut self, block: OpenBlock) {
        self.leave_guards(block.guard, self.previous);
        self.scopes.leave(block.scope);
        if self.options.debug_info {
            self.step(StepKind::CloseScope, self.previous);
        }
    }

    /// A number that grows with each label through which control could enter the present statement.
    fn entries(&mut self) -> usize {
        let has_default = self.state().targets.switch.is_some_and(|switch| switch.default.is_some());
        self.state().named_labels as usize + self.stacks.cases.len() + usize::from(has_default)
    }
}

impl Parser<'_> {
    /// Reads up to a block's `}`. Gives whether the last item was an expression statement.
    pub(super) fn block_items(&mut self) -> bool {
        let (mut ends_in_expression, mut has_statement) = (false, false);
        while !self.at(T::RBrace) && !self.at(T::Eof) {
            let (checkpoint, targets, guard) = (self.checkpoint(), self.state().targets, self.state().guard);
            match self.block_item(&mut has_statement) {
                Ok(is_expression) => ends_in_expression = is_expression,
                Err(_) => {
                    (self.state().targets, self.state().guard, ends_in_expression) = (targets, guard, false);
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
                self.needs_standard(Standard::C23, self.previous, "a label at the end of a block");
                return Ok(false);
            }
        }
        match self.kind() {
            T::Label => self.local_labels()?,
            T::Extension if self.extension_starts_declaration() => {
                self.in_mode(Mode { in_extension: true, ..self.mode }, Self::declaration)?;
            }
            T::Attribute | T::LBracket if self.at_attributes() => return self.attributed_item(),
            _ if self.at_declaration() => {
                if *has_statement {
                    warn!(self, DeclarationAfterStatement, self.token.loc, "declaration after a statement");
                    self.needs_standard(Standard::C99, self.token.loc, "a declaration after a statement");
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
        self.globals.attribute_values.merge(&mut specs.attributes, attributes);
        self.declaration_after(&specs, sizes).map(|()| false)
    }

    fn statement_attributes(&mut self, attributes: Attributes) {
        if attributes.has(AttributeFlags::FALLTHROUGH) {
            match &mut self.state().targets.switch {
                Some(switch) => switch.may_fall = true,
                None => _ = error!(self, self.previous, "'fallthrough' is not within a switch"),
            }
        }
    }

    fn local_labels(&mut self) -> Checked<()> {
        let first = self.tree.labels.len();
        loop {
            self.advance();
            let (name, loc) = self.identifier()?;
            if self.scopes.labels.get(&name).is_some_and(|known| known.as_u32() as usize >= first) {
                bail!(self, loc, "label '{}' is declared twice", self.name(name));
            }
            let label = self.new_label(name, loc);
            self.scopes.bind_local_label(name, label);
            if !self.at(T::Comma) {
                return self.expect(T::Semicolon).map(drop);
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
            && !matches!(self.token.kind, T::Break | T::Continue | T::Goto | T::RBrace | T::Semicolon)
            && !(self.at(T::Return) && self.peek().kind == T::Semicolon)
            && !(self.at(T::LBrace) && matches!(self.peek().kind, T::Break | T::Continue | T::Goto | T::RBrace))
        {
            self.tree[label].flags |= LabelFlags::WARN_FALLTHROUGH;
        }
        Ok(())
    }

    fn named_label_definition(&mut self) -> Checked<()> {
        let before = self.previous;
        let (name, loc) = self.identifier()?;
        let (id, guard) = (self.named_label(name, loc), self.state().guard);
        if self.pp.context.may_warn(Warning::ImplicitFallthrough) && self.has_fallthrough_comment(before, loc) {
            self.state().targets.switch.iter_mut().for_each(|switch| switch.may_fall = true);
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

    /// Gives the label if falling into it deserves a warning.
    fn case_label(&mut self) -> Checked<Option<LabelId>> {
        let (before, keyword, loc) = (self.previous, self.token.kind, self.advance());
        let Some(switch) = self.state().targets.switch else {
            bail!(self, loc, "'{}' label is not within a switch", keyword.text());
        };
        let range = if keyword == T::Case { Some(self.case_range(switch.ty)?) } else { None };
        self.expect(T::Colon)?;
        let guard = self.state().guard;
        if guard != switch.guard {
            self.check_jump(switch.guard, guard, loc);
        }
        let is_marker = |step: &Step| !Self::does_work(step) && !matches!(step.kind, StepKind::Label(_));
        let shared = switch.latest.filter(|&(_, steps)| self.stacks.steps[steps..].iter().all(is_marker));
        let label = shared.map_or_else(|| self.new_label(Symbol::EMPTY, loc), |(label, _)| label);
        if shared.is_none() {
            self.place(label);
        }
        let mut updated = SwitchState { latest: Some((label, self.stacks.steps.len())), may_fall: false, ..switch };
        match (range, switch.default) {
            (Some((low, high)), _) if self.case_key(switch.ty, low) > self.case_key(switch.ty, high) => {
                warn!(self, Unnamed, loc, "empty case range");
            }
            (Some((low, high)), _) => self.stacks.cases.push(CaseRange { low, high, label, loc }),
            (None, None) => updated.default = Some((label, loc)),
            (None, Some((_, earlier))) => {
                self.fail_with_note(loc, "more than one 'default' in a switch".into(), earlier, "the first is here");
            }
        }
        self.state().targets.switch = Some(updated);
        let is_suspect = self.pp.context.may_warn(Warning::ImplicitFallthrough)
            && switch.latest.is_some_and(|(_, steps)| self.stacks.steps[steps..].iter().any(Self::does_work))
            && !switch.may_fall
            && !self.has_fallthrough_comment(before, loc);
        Ok(is_suspect.then_some(label))
    }

    fn does_work(step: &Step) -> bool {
        !matches!(
            step.kind,
            StepKind::Label(_)
                | StepKind::OpenScope
                | StepKind::CloseScope
                | StepKind::Declare(_)
                | StepKind::DeclareStatic(_)
        )
    }

    fn case_range(&mut self, ty: Type) -> Checked<(Bits, Bits)> {
        let low = self.integer_constant()?;
        let mut high = low;
        if self.at(T::Ellipsis) {
            let loc = self.advance();
            self.extension(loc, "case ranges");
            high = self.integer_constant()?;
        }
        Ok((Bits::new(self.types.wrap(ty, low) as u128), Bits::new(self.types.wrap(ty, high) as u128)))
    }

    /// A number that orders case values as their type does.
    fn case_key(&self, ty: Type, value: Bits) -> u128 {
        value.get() ^ u128::from(self.types.is_signed(ty)) << 127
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
                let expr = if is_result { self.value(expr)? } else { self.discarded(expr)? };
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
            bail!(self, loc, "a statement expression is allowed only inside a function");
        }
        self.extension(loc, "statement expressions");
        let (base, outer_guard, outer_start) =
            (self.stacks.steps.len(), self.state().guard, self.state().statement_start);
        let block = self.open_block()?;
        self.push_guard(GuardKind::StatementExpression, loc)?;
        let own_guard = self.state().guard;
        self.open_brace()?;
        let has_value =
            self.in_mode(Mode { in_static_initializer: false, in_prototype: false, ..self.mode }, Self::block_items);
        self.close_brace()?;
        let mut value = match self.stacks.steps[base..].last() {
            Some(&Step { kind: StepKind::Evaluate(value), .. }) if has_value => self.stacks.steps.pop().map(|_| value),
            _ => None,
        };
        let ty = value.map_or(Type::VOID, |value| self.types.plain(self.ty(value)));
        // Cleanups run after the value is computed, and a record must not stay tied to the object it came from.
        if let Some(result) = value.filter(|_| self.state().guard != own_guard || self.types.class(ty).is_record()) {
            let kept = (ty != Type::VOID).then(|| self.temporary(ty, loc));
            self.step(kept.map_or(StepKind::Evaluate(result), |kept| StepKind::Set(kept, result)), self.loc(result));
            value = kept.map(|kept| self.node(ExprKind::Local(kept), ty, loc));
        }
        self.leave_guards(own_guard, self.previous);
        (self.state().guard, self.state().statement_start) = (outer_guard, outer_start);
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
    fn sub_statement(&mut self, keyword: T, start: Loc) -> Checked<()> {
        if self.at(T::LBrace) {
            return self.compound_statement();
        }
        let first = self.token;
        let outer = self.scopes.enter();
        self.statement()?;
        self.scopes.leave(outer);
        if self.pp.context.may_warn(Warning::MisleadingIndentation) || self.pp.context.may_warn(Warning::EmptyBody) {
            self.check_unbraced_body(keyword, start, first);
        }
        Ok(())
    }

    /// A chain of `else if` is read in a loop.
    fn if_statement(&mut self) -> Checked<()> {
        let (outer, mut end) = (self.scopes.enter(), None);
        loop {
            let loc = self.advance();
            let condition = self.parenthesized_condition()?;
            let otherwise = self.new_label(Symbol::EMPTY, loc);
            self.step(StepKind::JumpIf { condition, when: false, to: otherwise }, loc);
            let never_runs = self.mode.unevaluated || self.truth(condition) == Some(false);
            self.in_mode(Mode { unevaluated: never_runs, ..self.mode }, |parser| parser.sub_statement(T::If, loc))?;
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
                self.in_mode(Mode { unevaluated: never_runs, ..self.mode }, |parser| {
                    parser.sub_statement(T::Else, loc)
                })?;
                break;
            }
        }
        if let Some(end) = end {
            self.place(end);
        }
        self.scopes.leave(outer);
        Ok(())
    }

    fn loop_body(&mut self, keyword: T, loc: Loc, head: LabelId, next: LabelId, exit: LabelId) -> Checked<()> {
        let entries = self.entries();
        let targets = &mut self.state().targets;
        let outer = (targets.break_to.replace(exit), targets.continue_to.replace(next));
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
        let (outer, loc) = (self.scopes.enter(), self.advance());
        let (head, exit) = (self.new_label(Symbol::EMPTY, loc), self.new_label(Symbol::EMPTY, loc));
        self.place(head);
        let condition = self.parenthesized_condition()?;
        self.step(StepKind::JumpIf { condition, when: false, to: exit }, self.loc(condition));
        self.loop_body(T::While, loc, head, head, exit)?;
        self.jump(head, loc);
        self.place(exit);
        self.scopes.leave(outer);
        Ok(())
    }

    fn do_statement(&mut self) -> Checked<()> {
        let (outer, loc) = (self.scopes.enter(), self.advance());
        let [head, next, exit] = [(); 3].map(|()| self.new_label(Symbol::EMPTY, loc));
        self.place(head);
        self.loop_body(T::Do, loc, head, next, exit)?;
        self.place(next);
        let loc = self.expect(T::While)?;
        let condition = self.parenthesized_condition()?;
        if self.truth(condition) == Some(false) {
            self.tree[head].flags = LabelFlags::empty();
        } else {
            self.step(StepKind::JumpIf { condition, when: true, to: head }, loc);
        }
        self.place(exit);
        self.scopes.leave(outer);
        self.expect(T::Semicolon).map(drop)
    }

    fn for_statement(&mut self) -> Checked<()> {
        let (block, loc) = (self.open_block()?, self.advance());
        self.expect(T::LParen)?;
        if self.at_declaration() || self.at_attributes() || self.at(T::Extension) && self.extension_starts_declaration()
        {
            self.for_declaration()?;
        } else if let Some(first) = self.for_clause(T::Semicolon)? {
            self.step(StepKind::Evaluate(first), loc);
        }
        let [head, next, exit] = [(); 3].map(|()| self.new_label(Symbol::EMPTY, loc));
        self.place(head);
        if !self.at(T::Semicolon) {
            let condition = self.controlling_expression()?;
            self.step(StepKind::JumpIf { condition, when: false, to: exit }, self.loc(condition));
        }
        self.expect(T::Semicolon)?;
        let advance = self.for_clause(T::RParen)?;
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
        let is_automatic = matches!(specs.storage, Storage::None | Storage::Auto | Storage::Register);
        if !is_automatic && self.standard() < Standard::C23 || specs.has(SpecifierFlags::THREAD_LOCAL) {
            error!(self, specs.loc, "'for' can declare only automatic variables");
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

    fn switch_statement(&mut self) -> Checked<()> {
        let (outer_scope, loc) = (self.scopes.enter(), self.advance());
        self.expect(T::LParen)?;
        let value = self.expression()?;
        let (value, written_type) = (self.value(value)?, self.ty(value));
        self.expect(T::RParen)?;
        if !self.class(value).is_integer() {
            bail!(self, self.loc(value), "a switch needs an integer, not '{}'", self.spell(written_type));
        }
        let value = self.promote(value);
        let (ty, exit) = (self.types.plain(self.ty(value)), self.new_label(Symbol::EMPTY, loc));
        let (step, base) = (self.stacks.steps.len(), self.stacks.cases.len());
        self.place(exit);
        let FunctionState { targets, guard, .. } = self.state();
        let switch = SwitchState { ty, guard: *guard, default: None, latest: None, may_fall: false };
        let outer = (targets.break_to.replace(exit), targets.switch.replace(switch));
        self.sub_statement(T::Switch, loc)?;
        let targets = &mut self.state().targets;
        let default = targets.switch.and_then(|switch| switch.default).map(|(label, _)| label);
        (targets.break_to, targets.switch) = outer;
        self.sort_cases(ty, base);
        let cases = List::pop_from(&mut self.tree.cases, &mut self.stacks.cases, base);
        if self.pp.context.may_warn(Warning::Switch) && self.types.is_enum(written_type) {
            self.check_enum_switch(written_type, ty, cases, default.is_some(), loc);
        }
        self.stacks.steps[step].kind = StepKind::Switch { value, cases, default: default.unwrap_or(exit) };
        self.place(exit);
        self.scopes.leave(outer_scope);
        Ok(())
    }

    fn sort_cases(&mut self, ty: Type, base: usize) {
        let mut cases = std::mem::take(&mut self.stacks.cases);
        cases[base..].sort_by_key(|case| self.case_key(ty, case.low));
        for pair in cases[base..].windows(2) {
            if self.case_key(ty, pair[0].high) >= self.case_key(ty, pair[1].low) {
                self.fail_with_note(pair[1].loc, "duplicate case value".into(), pair[0].loc, "the other case is here");
            }
        }
        self.stacks.cases = cases;
    }

    fn return_statement(&mut self) -> Checked<()> {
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
                    self.extension(loc, "'return' with an expression in a function that returns void");
                } else {
                    tolerate!(self, ReturnMismatch, loc, "'return' with a value, in a function that returns void");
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

    fn goto_statement(&mut self) -> Checked<()> {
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
            self.state().gotos.push((label, from, loc));
            self.jump(label, loc);
        }
        self.expect(T::Semicolon).map(drop)
    }

    fn break_or_continue(&mut self) -> Checked<()> {
        let (is_break, loc, targets) = (self.at(T::Break), self.advance(), self.state().targets);
        match if is_break { targets.break_to } else { targets.continue_to } {
            Some(label) => self.jump(label, loc),
            None if is_break => bail!(self, loc, "'break' is not within a loop or switch"),
            None => bail!(self, loc, "'continue' is not within a loop"),
        }
        self.expect(T::Semicolon).map(drop)
    }
}
