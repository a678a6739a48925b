//! Statements and blocks.

use planum_base::{Loc, Warning};
use planum_cpp::{Standard, TokenKind as T};

use super::Parser;
use crate::attributes::Attributes;
use crate::check::{Binding, LoopLabels, Mode, Specifiers};
use crate::report::{Checked, Reported};
use crate::tree::{ExprId, LabelId};

/// Blocks and labels. The rules that give a `bool` say whether the item, or the last one, was an
/// expression statement.
impl Parser<'_> {
    /// `block-item*`, up to a `}`.
    pub(super) fn block_items(&mut self) -> bool {
        let mut ends_in_expression = false;
        let mut has_statement = false;
        while !self.at(T::RBrace) && !self.at(T::Eof) {
            let checkpoint = self.checkpoint();
            let surroundings = self.check.surroundings();
            ends_in_expression = self
                .block_item(&mut has_statement)
                .unwrap_or_else(|Reported| {
                    self.check.restore_surroundings(surroundings);
                    self.recover(checkpoint);
                    false
                });
        }
        ends_in_expression
    }

    /// `label* (declaration | local-labels | statement)?`
    #[inline]
    fn block_item(&mut self, has_statement: &mut bool) -> Checked<bool> {
        if self.at_label() {
            self.labels()?;
            *has_statement = true;
            if self.at(T::RBrace) {
                self.check.needs_standard(
                    Standard::C23,
                    self.previous,
                    "a label at the end of a block",
                );
                return Ok(false);
            }
            if self.check.is_pedantic() && !self.at_attributes() && self.at_declaration() {
                self.check.needs_standard(
                    Standard::C23,
                    self.previous,
                    "a label before a declaration",
                );
            }
        }
        match self.kind() {
            T::Label => self.local_labels()?,
            T::Extension if self.extension_starts_declaration() => {
                self.extended(Self::declaration)?;
            }
            T::Attribute | T::LBracket if self.at_attributes() => return self.attributed_item(),
            _ if self.at_declaration() => {
                if *has_statement {
                    warn!(
                        self.check,
                        DeclarationAfterStatement, self.token.loc, "declaration after a statement"
                    );
                    self.check.needs_standard(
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
        match self.check.lookup(self.token.symbol()) {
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
        let sizes = self.check.pending_sizes();
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        if self.at_label() {
            return self.block_item(&mut true);
        }
        if !self.starts_declaration(self.token) {
            self.check.statement_attributes(attributes, self.previous);
            return self.statement();
        }
        let mut specs = Specifiers::default();
        self.read_specifiers(&mut specs)?;
        self.check
            .merge_attributes(&mut specs.attributes, attributes);
        self.declarators(&specs, sizes).map(|()| false)
    }

    #[inline]
    fn at_label(&mut self) -> bool {
        match self.token.kind {
            T::Identifier => self.peek().kind == T::Colon,
            kind => matches!(kind, T::Case | T::Default),
        }
    }

    /// `(named-label | case-label)*`
    fn labels(&mut self) -> Checked<()> {
        let mut fallen_into = None;
        while self.at_label() {
            let is_excused = self.check.context.may_warn(Warning::ImplicitFallthrough)
                && self.has_fallthrough_comment(self.previous, self.token.loc);
            if is_excused {
                self.check.allow_fallthrough();
            }
            if self.at(T::Identifier) {
                self.named_label()?;
            } else {
                fallen_into = fallen_into.or(self.case_label()?);
            }
        }
        if let Some(label) = fallen_into
            && !self.only_leaves()
        {
            self.check.warn_if_fallen_into(label);
        }
        Ok(())
    }

    /// Falling into a case that only leaves is harmless, and gcc says nothing of it.
    fn only_leaves(&mut self) -> bool {
        let leaves = |kind| matches!(kind, T::Break | T::Continue | T::Goto | T::RBrace);
        match self.token.kind {
            T::Semicolon => true,
            T::Return => self.peek().kind == T::Semicolon,
            T::LBrace => leaves(self.peek().kind),
            kind => leaves(kind),
        }
    }

    /// `name ':' attributes`
    fn named_label(&mut self) -> Checked<()> {
        let (name, loc) = self.identifier()?;
        self.advance();
        let mut attributes = Attributes::default();
        while self.at(T::Attribute) {
            self.attribute_specifier(&mut attributes)?;
        }
        self.check.statement_attributes(attributes, self.previous);
        self.check.define_label(name, attributes, loc)
    }

    /// `('case' constant ('...' constant)? | 'default') ':'`. Gives the label if falling into it
    /// deserves a warning.
    fn case_label(&mut self) -> Checked<Option<LabelId>> {
        let keyword = self.token.kind;
        let loc = self.advance();
        let mut values = None;
        if keyword == T::Case {
            let low = self.integer_constant()?;
            let mut high = low;
            if self.eat(T::Ellipsis) {
                self.check.extension(self.previous, "case ranges");
                high = self.integer_constant()?;
            }
            values = Some(low..=high);
        }
        self.expect(T::Colon)?;
        self.check.add_case(values, loc)
    }

    /// `'__label__' name (',' name)* ';'`
    fn local_labels(&mut self) -> Checked<()> {
        self.advance();
        let mut names = vec![self.identifier()?];
        while self.eat(T::Comma) {
            names.push(self.identifier()?);
        }
        self.check.declare_local_labels(&names)?;
        self.semicolon()
    }

    /// `label* unlabeled-statement`
    fn statement(&mut self) -> Checked<bool> {
        self.check_nesting()?;
        if self.at_label() {
            self.labels()?;
        }
        self.unlabeled_statement()
    }

    /// `compound | selection | iteration | jump | asm | expression? ';' | attributes statement`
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
            T::Else => bail!(self.check, self.token.loc, "'else' without a previous 'if'"),
            T::Attribute | T::LBracket if self.at_attributes() => {
                let mut attributes = Attributes::default();
                self.attributes(&mut attributes)?;
                self.check.statement_attributes(attributes, self.previous);
                return self.statement();
            }
            _ => return self.expression_statement().map(|()| true),
        }
        Ok(false)
    }
}

/// Statements.
impl Parser<'_> {
    /// `expression ';'`
    #[inline]
    fn expression_statement(&mut self) -> Checked<()> {
        let loc = self.token.loc;
        self.statement_start = loc;
        let expr = self.expression()?;
        self.semicolon()?;
        let is_result = self.at(T::RBrace) && self.peek().kind == T::RParen;
        let expr = if is_result {
            self.check.value(expr)?
        } else {
            self.check.discarded(expr)?
        };
        self.check.evaluate(expr, loc);
        Ok(())
    }

    /// `'{' block-items '}'`
    fn compound_statement(&mut self) -> Checked<()> {
        self.check_nesting()?;
        let block = self.check.open_block(self.token.loc)?;
        let start = self.open_brace()?;
        self.block_items();
        self.close_block(start)?;
        self.check.close_block(block, self.previous);
        Ok(())
    }

    /// `'{' block-items '}'`, after the `(` at `loc`.
    pub(super) fn statement_expression(&mut self, loc: Loc) -> Checked<ExprId> {
        self.check_nesting()?;
        let open = self.check.open_statement_expression(loc, self.token.loc)?;
        let outer_start = self.statement_start;
        self.open_brace()?;
        let mode = Mode {
            in_static_initializer: false,
            in_prototype: false,
            ..self.check.mode
        };
        let has_value = self.in_mode(mode, Self::block_items);
        self.close_brace()?;
        self.statement_start = outer_start;
        Ok(self
            .check
            .close_statement_expression(open, has_value, self.previous))
    }

    /// `'(' expression ')'`
    fn parenthesized_condition(&mut self) -> Checked<ExprId> {
        self.expect(T::LParen)?;
        let condition = self.controlling_expression()?;
        self.expect(T::RParen)?;
        Ok(condition)
    }

    /// `expression`, which is to be tested against zero.
    fn controlling_expression(&mut self) -> Checked<ExprId> {
        let expr = self.expression()?;
        self.check.condition(expr)
    }

    /// The body of an `if`, `else` or loop, which is a scope of its own.
    fn sub_statement(&mut self, keyword: T, start: Loc) -> Checked<()> {
        if self.at(T::LBrace) {
            return self.compound_statement();
        }
        let first = self.token;
        let outer = self.check.enter_statement_scope();
        self.statement()?;
        self.check.leave_statement_scope(outer);
        let context = &self.check.context;
        if context.may_warn(Warning::MisleadingIndentation)
            || context.may_warn(Warning::EmptyBody)
            || context.may_warn(Warning::MultistatementMacros)
        {
            self.check_unbraced_body(keyword, start, first);
        }
        Ok(())
    }

    /// `'if' '(' expression ')' statement ('else' statement)?`
    ///
    /// A chain of `else if` is read in a loop, so that its length has no limit.
    fn if_statement(&mut self) -> Checked<()> {
        let outer = self.check.enter_statement_scope();
        let mode = self.check.mode;
        let mut end = None;
        let mut first_else = None;
        loop {
            let loc = self.advance();
            let condition = self.parenthesized_condition()?;
            let truth = self.check.truth(condition);
            let otherwise = self.check.unnamed_label(loc);
            self.check.jump_if(condition, false, otherwise, loc);
            let holds_bare_if = self.at(T::If);
            self.in_mode(mode.skipped_if(truth == Some(false)), |parser| {
                parser.sub_statement(T::If, loc)
            })?;
            if !self.at(T::Else) {
                if holds_bare_if && self.last_else.is_some() {
                    warn!(
                        self.check,
                        DanglingElse, loc, "the 'else' belongs to the inner 'if'; use braces"
                    );
                }
                self.check.place(otherwise);
                break;
            }
            let exit = *end.get_or_insert_with(|| self.check.unnamed_label(loc));
            self.check.jump(exit, self.previous);
            self.check.place(otherwise);
            let loc = self.advance();
            first_else.get_or_insert(loc);
            if !self.at(T::If) {
                self.in_mode(mode.skipped_if(truth == Some(true)), |parser| {
                    parser.sub_statement(T::Else, loc)
                })?;
                break;
            }
        }
        self.last_else = first_else;
        if let Some(end) = end {
            self.check.place(end);
        }
        self.check.leave_statement_scope(outer);
        Ok(())
    }

    /// `'switch' '(' expression ')' statement`
    fn switch_statement(&mut self) -> Checked<()> {
        let outer = self.check.enter_statement_scope();
        let loc = self.advance();
        self.expect(T::LParen)?;
        let value = self.expression()?;
        self.expect(T::RParen)?;
        let switch = self.check.open_switch(value, loc)?;
        self.sub_statement(T::Switch, loc)?;
        self.check.close_switch(switch, loc);
        self.check.leave_statement_scope(outer);
        Ok(())
    }

    /// `statement`, in which `break` and `continue` lead to `labels`.
    fn loop_body(&mut self, keyword: T, labels: LoopLabels, loc: Loc) -> Checked<()> {
        let body = self.check.open_loop_body(labels);
        self.sub_statement(keyword, loc)?;
        self.check.close_loop_body(body);
        Ok(())
    }

    /// `'while' '(' expression ')' statement`
    fn while_statement(&mut self) -> Checked<()> {
        let outer = self.check.enter_statement_scope();
        let loc = self.advance();
        let head = self.check.unnamed_label(loc);
        let exit = self.check.unnamed_label(loc);
        self.check.place(head);
        let condition = self.parenthesized_condition()?;
        self.check
            .jump_if(condition, false, exit, self.check.loc(condition));
        self.loop_body(
            T::While,
            LoopLabels {
                head,
                next: head,
                exit,
            },
            loc,
        )?;
        self.check.jump(head, loc);
        self.check.place(exit);
        self.check.leave_statement_scope(outer);
        Ok(())
    }

    /// `'do' statement 'while' '(' expression ')' ';'`
    fn do_statement(&mut self) -> Checked<()> {
        let outer = self.check.enter_statement_scope();
        let loc = self.advance();
        let labels = self.check.loop_labels(loc);
        self.check.place(labels.head);
        self.loop_body(T::Do, labels, loc)?;
        self.check.place(labels.next);
        let loc = self.expect(T::While)?;
        let condition = self.parenthesized_condition()?;
        self.check.repeat_if(condition, labels.head, loc);
        self.check.place(labels.exit);
        self.check.leave_statement_scope(outer);
        self.semicolon()
    }

    /// `'for' '(' for-start expression? ';' expression? ')' statement`
    fn for_statement(&mut self) -> Checked<()> {
        self.check_nesting()?;
        let block = self.check.open_block(self.token.loc)?;
        let loc = self.advance();
        self.expect(T::LParen)?;
        self.for_start(loc)?;
        let labels = self.check.loop_labels(loc);
        self.check.place(labels.head);
        if !self.at(T::Semicolon) {
            let condition = self.controlling_expression()?;
            self.check
                .jump_if(condition, false, labels.exit, self.check.loc(condition));
        }
        self.semicolon()?;
        let gotos = self.check.goto_count();
        let advance = self.for_clause(T::RParen)?;
        self.check.note_late_gotos(gotos);
        self.loop_body(T::For, labels, loc)?;
        self.check.place(labels.next);
        let advance_loc = advance.map_or(loc, |advance| self.check.loc(advance));
        if let Some(advance) = advance {
            self.check.evaluate(advance, advance_loc);
        }
        self.check.jump(labels.head, advance_loc);
        self.check.place(labels.exit);
        self.check.close_block(block, self.previous);
        Ok(())
    }

    /// `declaration | expression? ';'`
    fn for_start(&mut self, loc: Loc) -> Checked<()> {
        if self.at(T::StaticAssert) {
            return self.static_assertion();
        }
        let is_declaration = self.at_declaration()
            || self.at_attributes()
            || self.at(T::Extension) && self.extension_starts_declaration();
        if is_declaration {
            let sizes = self.check.pending_sizes();
            let specs = self.specifiers()?;
            self.check.check_loop_declaration(&specs);
            return self.declarators(&specs, sizes);
        }
        if let Some(first) = self.for_clause(T::Semicolon)? {
            self.check.evaluate(first, loc);
        }
        Ok(())
    }

    /// `'return' expression? ';'`
    fn return_statement(&mut self) -> Checked<()> {
        let loc = self.advance();
        let value = if self.at(T::Semicolon) {
            None
        } else {
            Some(self.expression()?)
        };
        self.check.return_with(value, loc)?;
        self.semicolon()
    }

    /// `'goto' (name | '*' expression) ';'`
    fn goto_statement(&mut self) -> Checked<()> {
        let loc = self.advance();
        if self.eat(T::Star) {
            let address = self.expression()?;
            self.check.computed_goto(address, loc)?;
        } else {
            let (name, name_loc) = self.identifier()?;
            self.check.goto(name, name_loc, loc);
        }
        self.semicolon()
    }

    /// `('break' | 'continue') ';'`
    fn break_or_continue(&mut self) -> Checked<()> {
        let is_break = self.at(T::Break);
        let loc = self.advance();
        if is_break {
            self.check.break_out(loc)?;
        } else {
            self.check.continue_loop(loc)?;
        }
        self.semicolon()
    }

    /// `expression? end`
    fn for_clause(&mut self, end: T) -> Checked<Option<ExprId>> {
        if self.eat(end) {
            return Ok(None);
        }
        let expr = self.expression()?;
        self.expect(end)?;
        self.check.discarded(expr).map(Some)
    }
}
