//! The grammar of expressions. Their meaning is in `check`.

use planum_base::{Loc, Symbol, Warning};
use planum_cpp::TokenKind as T;
use smallvec::SmallVec;

use super::Parser;
use crate::check::{BinaryOperator, Binding, Mode, Selection, UnaryOperator};
use crate::report::{Checked, Reported};
use crate::tree::{ExprId, Gives, Operator, Relation};
use crate::types::Type;

pub type Arguments = SmallVec<[ExprId; 8]>;

/// How tightly a binary operator binds; 0 for other tokens.
#[inline]
fn precedence(kind: T) -> u8 {
    match kind {
        T::PipePipe => 1,
        T::AmpAmp => 2,
        T::Pipe => 3,
        T::Caret => 4,
        T::Amp => 5,
        T::EqEq | T::BangEq => 6,
        T::Less | T::Greater | T::LessEq | T::GreaterEq => 7,
        T::Shl | T::Shr => 8,
        T::Plus | T::Minus => 9,
        T::Star | T::Slash | T::Percent => 10,
        _ => 0,
    }
}

/// For a binary operator or a compound assignment.
#[inline]
fn binary_operator(kind: T) -> BinaryOperator {
    use BinaryOperator::*;
    match kind {
        T::Plus | T::PlusEq => Arithmetic(Operator::Add),
        T::Minus | T::MinusEq => Arithmetic(Operator::Sub),
        T::Star | T::StarEq => Arithmetic(Operator::Mul),
        T::Slash | T::SlashEq => Arithmetic(Operator::Div),
        T::Percent | T::PercentEq => Arithmetic(Operator::Rem),
        T::Amp | T::AmpEq => Arithmetic(Operator::And),
        T::Pipe | T::PipeEq => Arithmetic(Operator::Or),
        T::Caret | T::CaretEq => Arithmetic(Operator::Xor),
        T::Shl | T::ShlEq => Arithmetic(Operator::Shl),
        T::Shr | T::ShrEq => Arithmetic(Operator::Shr),
        T::EqEq => Comparison(Relation::Eq),
        T::BangEq => Comparison(Relation::Ne),
        T::Less => Comparison(Relation::Lt),
        T::LessEq => Comparison(Relation::Le),
        T::Greater => Comparison(Relation::Gt),
        T::GreaterEq => Comparison(Relation::Ge),
        T::AmpAmp => And,
        _ => Or,
    }
}

impl Parser<'_> {
    /// `assignment-expression (',' assignment-expression)*`
    #[inline]
    pub(super) fn expression(&mut self) -> Checked<ExprId> {
        let first = self.assignment_expression()?;
        if self.at(T::Comma) {
            self.comma_expression(first)
        } else {
            Ok(first)
        }
    }

    /// `(',' assignment-expression)*`, after the first operand.
    fn comma_expression(&mut self, mut left: ExprId) -> Checked<ExprId> {
        while self.at(T::Comma) {
            let loc = self.advance();
            let dropped = self.check.discarded(left)?;
            let right = self.assignment_value()?;
            left = self.check.comma(dropped, right, loc);
        }
        Ok(left)
    }

    /// `conditional-expression (assignment-operator assignment-expression)?`
    pub(super) fn assignment_expression(&mut self) -> Checked<ExprId> {
        let left = self.conditional_expression()?;
        if !(T::Eq..=T::ShrEq).contains(&self.token.kind) {
            return Ok(left);
        }
        let operator = self.token.kind;
        let loc = self.advance();
        let right = self.assignment_expression()?;
        if operator == T::Eq {
            self.check.assign(left, right, loc)
        } else {
            self.check
                .update(binary_operator(operator), left, right, Gives::New, loc)
        }
    }

    /// An assignment expression whose value is wanted, so that an array decays.
    pub(super) fn assignment_value(&mut self) -> Checked<ExprId> {
        let expr = self.assignment_expression()?;
        self.check.value(expr)
    }

    /// An integer constant expression. As in gcc, whatever folds to an integer will do.
    pub(super) fn integer_constant(&mut self) -> Checked<i128> {
        let loc = self.token.loc;
        let expr = self.in_mode(
            Mode {
                needs_constant: true,
                ..self.check.mode
            },
            Self::conditional_expression,
        )?;
        self.check.integer_of(expr, loc)
    }

    /// `cast-expression (binary-operator cast-expression)* conditional-arms?`
    #[inline(always)]
    fn conditional_expression(&mut self) -> Checked<ExprId> {
        let mut expr = self.cast_expression()?;
        if precedence(self.token.kind) > 0 {
            expr = self.binary_operators(expr, 1)?;
        }
        if self.at(T::Question) {
            self.conditional_arms(expr)
        } else {
            Ok(expr)
        }
    }

    /// `'?' expression? ':' conditional-expression`
    fn conditional_arms(&mut self, tested: ExprId) -> Checked<ExprId> {
        let loc = self.advance();
        let tested = self.check.value(tested)?;
        let truth = self.check.truth(tested);
        let mode = self.check.mode;
        let then = if self.at(T::Colon) {
            None
        } else {
            Some(self.in_mode(mode.skipped_if(truth == Some(false)), Self::expression)?)
        };
        self.expect(T::Colon)?;
        let otherwise = self.in_mode(
            mode.skipped_if(truth == Some(true)),
            Self::conditional_expression,
        )?;
        self.check.conditional(tested, then, otherwise, loc)
    }

    /// Precedence climbing: joins `left` with what follows, through operators that bind at least as
    /// tightly as `least`.
    fn binary_operators(&mut self, mut left: ExprId, least: u8) -> Checked<ExprId> {
        loop {
            let kind = self.token.kind;
            let binding = precedence(self.token.kind);
            if binding < least {
                return Ok(left);
            }
            let flags = self.token.flags;
            let loc = self.advance();
            let was_unevaluated = self.check.mode.unevaluated;
            if binding <= precedence(T::AmpAmp)
                && self.check.truth(left) == Some(kind == T::PipePipe)
            {
                self.check.mode.unevaluated = true;
            }
            let mut right = self.cast_expression()?;
            if precedence(self.token.kind) > binding {
                right = self.binary_operators(right, binding + 1)?;
            }
            self.check.mode.unevaluated = was_unevaluated;
            if self.check.context.may_warn(Warning::Parentheses) {
                self.check
                    .check_precedence(binary_operator(kind), left, right);
            }
            self.check.operator_flags = flags;
            left = self.check.binary(binary_operator(kind), left, right, loc)?;
        }
    }

    /// `'(' type-name ')' cast-expression | unary-expression`
    ///
    /// The commonest primary expressions are read here too, to save a dispatch on the first token.
    fn cast_expression(&mut self) -> Checked<ExprId> {
        self.check_nesting()?;
        let primary = match self.token.kind {
            T::Identifier => self.identifier_expression()?,
            T::Number => self.number()?,
            T::LParen => {
                let loc = self.advance();
                if self.starts_type(self.token) {
                    return self.cast_or_literal(loc);
                }
                self.parenthesized(loc)?
            }
            _ => return self.unary_expression(),
        };
        self.postfix_operators(primary)
    }

    /// `'(' (expression | compound-statement) ')'`, after the `(`.
    #[inline]
    fn parenthesized(&mut self, loc: Loc) -> Checked<ExprId> {
        let inner = if self.at(T::LBrace) {
            self.statement_expression(loc)?
        } else {
            self.expression()?
        };
        self.expect(T::RParen)?;
        Ok(self.check.parenthesize(inner))
    }

    /// `'(' type-name ')' (cast-expression | braced-list postfix-operator*)`, after the `(`.
    fn cast_or_literal(&mut self, loc: Loc) -> Checked<ExprId> {
        let sizes = self.check.pending_sizes();
        let ty = self.type_name()?;
        self.expect(T::RParen)?;
        if self.at(T::LBrace) {
            let literal = self.compound_literal(ty, sizes, loc)?;
            return self.postfix_operators(literal);
        }
        let operand = self.cast_expression()?;
        let cast = self.check.cast(operand, ty, loc)?;
        Ok(self.check.after_sizes(sizes, cast))
    }

    /// `unary-operator cast-expression | size-or-alignment | '&&' name | primary postfix-operator*`
    fn unary_expression(&mut self) -> Checked<ExprId> {
        let loc = self.token.loc;
        let primary = match self.token.kind {
            T::Star
            | T::Amp
            | T::Bang
            | T::Minus
            | T::Plus
            | T::Tilde
            | T::PlusPlus
            | T::MinusMinus
            | T::Real
            | T::Imag => {
                return self.prefix_operation();
            }
            T::Sizeof | T::Alignof => return self.size_or_alignment(),
            T::AmpAmp => {
                self.advance();
                let (name, name_loc) = self.identifier()?;
                return self.check.label_address(name, name_loc, loc);
            }
            T::Extension => return self.extended(Self::cast_expression),
            T::StringLiteral => {
                let string = self.string_literal()?;
                self.check.string_reference(string, loc)
            }
            T::CharLiteral => self.character(),
            T::Generic => self.generic_selection()?,
            T::True => self.keyword_constant(1, Type::BOOL),
            T::False => self.keyword_constant(0, Type::BOOL),
            T::Nullptr => self.keyword_constant(0, Type::NULLPTR),
            _ => return Err(self.expected("an expression")),
        };
        self.postfix_operators(primary)
    }

    /// `'true' | 'false' | 'nullptr'`
    fn keyword_constant(&mut self, value: i128, ty: Type) -> ExprId {
        let loc = self.advance();
        self.check.int(value, ty, loc)
    }

    /// `unary-operator cast-expression`
    #[inline(always)]
    fn prefix_operation(&mut self) -> Checked<ExprId> {
        let kind = self.token.kind;
        let loc = self.advance();
        let mut mode = self.check.mode;
        mode.in_address |= kind == T::Amp;
        let operand = self.in_mode(mode, Self::cast_expression)?;
        let check = &mut self.check;
        match kind {
            T::Star => check.dereference(operand, loc),
            T::Amp => check.address_of(operand, loc),
            T::Bang => check.logical_not(operand, loc),
            T::PlusPlus => check.increment(Operator::Add, operand, Gives::New, loc),
            T::MinusMinus => check.increment(Operator::Sub, operand, Gives::New, loc),
            T::Real | T::Imag => check.complex_part(operand, kind == T::Imag, loc),
            T::Minus => check.sign_or_complement(UnaryOperator::Minus, operand, loc),
            T::Tilde => check.sign_or_complement(UnaryOperator::Complement, operand, loc),
            _ => check.sign_or_complement(UnaryOperator::Plus, operand, loc),
        }
    }

    /// `postfix-operator*`
    #[inline(always)]
    fn postfix_operators(&mut self, mut expr: ExprId) -> Checked<ExprId> {
        while matches!(
            self.token.kind,
            T::LParen | T::LBracket | T::Dot | T::Arrow | T::PlusPlus | T::MinusMinus
        ) {
            expr = self.postfix_operator(expr)?;
        }
        Ok(expr)
    }

    /// `('.' | '->') name | '(' arguments | '[' expression ']' | '++' | '--'`
    pub(super) fn postfix_operator(&mut self, expr: ExprId) -> Checked<ExprId> {
        let kind = self.token.kind;
        let loc = self.advance();
        match kind {
            T::Arrow | T::Dot => {
                let (name, loc) = self.identifier()?;
                if kind == T::Arrow {
                    self.check.pointed_member(expr, name, loc)
                } else {
                    self.check.member(expr, name, loc)
                }
            }
            T::LParen => {
                let mut args = self.arguments()?;
                self.check.call(expr, &mut args, self.check.loc(expr))
            }
            T::LBracket => {
                let index = self.expression()?;
                self.expect(T::RBracket)?;
                self.check.subscript(expr, index, loc)
            }
            T::PlusPlus => self.check.increment(Operator::Add, expr, Gives::Old, loc),
            _ => self.check.increment(Operator::Sub, expr, Gives::Old, loc),
        }
    }

    /// `(assignment-expression (',' assignment-expression)*)? ')'`
    #[inline]
    pub(super) fn arguments(&mut self) -> Checked<Arguments> {
        let mut args = Arguments::new();
        if !self.at(T::RParen) {
            args.push(self.assignment_expression()?);
            while self.eat(T::Comma) {
                args.push(self.assignment_expression()?);
            }
        }
        self.expect(T::RParen)?;
        Ok(args)
    }

    /// `name`, or a builtin with its operands.
    #[inline]
    fn identifier_expression(&mut self) -> Checked<ExprId> {
        let name = self.token.symbol();
        let loc = self.advance();
        match self.check.lookup(name) {
            Binding::Local(local) => {
                let is_only_set = self.at(T::Eq) && self.statement_start == loc;
                Ok(self.check.local_reference(local, is_only_set, loc))
            }
            Binding::Entity(entity) => Ok(self.check.entity_reference(entity, loc)),
            _ => self.other_identifier(name, loc),
        }
    }

    /// The rarer meanings of a name that has just been read.
    fn other_identifier(&mut self, name: Symbol, loc: Loc) -> Checked<ExprId> {
        match self.check.lookup(name) {
            Binding::Local(local) => Ok(self.check.local_reference(local, false, loc)),
            Binding::Entity(entity) => Ok(self.check.entity_reference(entity, loc)),
            Binding::Enumerator(id) => Ok(self.check.enumerator_reference(id, loc)),
            Binding::Builtin(builtin) => {
                let expr = self.builtin_expression(builtin, name, loc)?;
                Ok(self.check.parenthesize(expr))
            }
            Binding::Typedef { .. } => bail!(
                self.check,
                loc,
                "expected an expression, but '{}' is a type",
                self.check.name(name)
            ),
            Binding::Faulty => Err(Reported),
            Binding::None => {
                self.check.declare_unknown(name, self.at(T::LParen), loc)?;
                self.other_identifier(name, loc)
            }
        }
    }

    /// `('sizeof' | '_Alignof') type-or-operand`
    fn size_or_alignment(&mut self) -> Checked<ExprId> {
        self.check_keyword();
        let is_size = self.at(T::Sizeof);
        let loc = self.advance();
        let sizes = self.check.pending_sizes();
        let (ty, operand) = self.unevaluated(|parser| parser.type_or_operand(sizes))?;
        if !is_size {
            self.check.drop_sizes(sizes);
            return self.check.alignment_query(ty, operand, loc);
        }
        self.check.sizeof_expression(ty, operand, sizes, loc)
    }

    /// `'(' type-name ')' | unary-expression`
    fn type_or_operand(&mut self, sizes: usize) -> Checked<(Type, Option<ExprId>)> {
        let operand = if self.at(T::LParen) {
            let loc = self.advance();
            let primary = if self.starts_type(self.token) {
                let ty = self.type_name()?;
                self.expect(T::RParen)?;
                if !self.at(T::LBrace) {
                    return Ok((ty, None));
                }
                self.compound_literal(ty, sizes, loc)?
            } else {
                self.parenthesized(loc)?
            };
            self.postfix_operators(primary)?
        } else {
            self.cast_expression()?
        };
        Ok((self.check.ty(operand), Some(operand)))
    }

    /// `'_Generic' '(' assignment-expression (',' association)* ')'`
    fn generic_selection(&mut self) -> Checked<ExprId> {
        self.check_keyword();
        let loc = self.advance();
        self.expect(T::LParen)?;
        let selector = self.unevaluated(Self::assignment_value)?;
        let mut selection = self.check.open_selection(selector);
        while self.eat(T::Comma) {
            self.association(&mut selection)?;
        }
        self.expect(T::RParen)?;
        self.check.close_selection(selection, loc)
    }

    /// `(type-name | 'default') ':' assignment-expression`
    fn association(&mut self, selection: &mut Selection) -> Checked<()> {
        let loc = self.token.loc;
        let is_default = self.eat(T::Default);
        let mut matches = false;
        if !is_default {
            let ty = self.type_name()?;
            matches = self.check.association_type(selection, ty, loc)?;
        }
        self.expect(T::Colon)?;
        let expr = self.in_mode(
            self.check.mode.skipped_if(!matches),
            Self::assignment_expression,
        )?;
        if matches || is_default {
            self.check.associate(selection, expr, is_default, loc)?;
        }
        Ok(())
    }
}
