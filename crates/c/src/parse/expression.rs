//! The grammar of expressions. Their meaning is in `check`.

use planum_base::{Loc, Symbol, Warning};
use planum_cpp::{Standard, TokenKind as T};
use smallvec::SmallVec;

use super::{Binding, Mode, Parser};
use crate::attributes::Availability;
use crate::check::BinaryOperator;
use crate::report::{Checked, Reported};
use crate::tree::{
    ExprFlags, ExprId, ExprKind, Gives, Local, LocalFlags, LocalId, Operator, Relation,
};
use crate::types::{Quals, Type};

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
    #[inline]
    pub(super) fn expression(&mut self) -> Checked<ExprId> {
        let first = self.assignment_expression()?;
        if self.at(T::Comma) {
            self.comma_expression(first)
        } else {
            Ok(first)
        }
    }

    fn comma_expression(&mut self, mut left: ExprId) -> Checked<ExprId> {
        while self.at(T::Comma) {
            let (loc, dropped) = (self.advance(), self.discarded(left)?);
            let right = self.assignment_value()?;
            left = self.node(
                ExprKind::Comma(dropped, right),
                self.ty(right).unqualified(),
                loc,
            );
        }
        Ok(left)
    }

    pub(super) fn assignment_expression(&mut self) -> Checked<ExprId> {
        let left = self.conditional_expression()?;
        if !(T::Eq..=T::ShrEq).contains(&self.token.kind) {
            return Ok(left);
        }
        let (operator, loc) = (self.token.kind, self.advance());
        let right = self.assignment_expression()?;
        if operator == T::Eq {
            self.assign(left, right, loc)
        } else {
            self.update(binary_operator(operator), left, right, Gives::New, loc)
        }
    }

    pub(super) fn assignment_value(&mut self) -> Checked<ExprId> {
        let expr = self.assignment_expression()?;
        self.value(expr)
    }

    /// An integer constant expression. As in gcc, whatever folds to an integer will do.
    pub(super) fn integer_constant(&mut self) -> Checked<i128> {
        let loc = self.token.loc;
        let expr = self.in_mode(
            Mode {
                needs_constant: true,
                ..self.mode
            },
            Self::conditional_expression,
        )?;
        self.integer_of(expr, loc)
    }

    pub fn integer_of(&mut self, expr: ExprId, loc: Loc) -> Checked<i128> {
        let expr = self.value(expr)?;
        match self.tree.int_value(expr) {
            Some(value) if self.class(expr).is_integer() => Ok(value),
            _ => bail!(self, loc, "expected an integer constant expression"),
        }
    }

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

    fn conditional_arms(&mut self, tested: ExprId) -> Checked<ExprId> {
        let (loc, tested) = (self.advance(), self.value(tested)?);
        let (truth, mode) = (self.truth(tested), self.mode);
        let arm_mode = |taken_if: bool| Mode {
            unevaluated: mode.unevaluated || truth == Some(!taken_if),
            ..mode
        };
        let then = if self.at(T::Colon) {
            None
        } else {
            Some(self.in_mode(arm_mode(true), Self::expression)?)
        };
        self.expect(T::Colon)?;
        let otherwise = self.in_mode(arm_mode(false), |parser| parser.conditional_expression())?;
        self.conditional(tested, then, otherwise, loc)
    }

    /// Precedence climbing: joins `left` with what follows, through operators that bind at least as
    /// tightly as `least`.
    fn binary_operators(&mut self, mut left: ExprId, least: u8) -> Checked<ExprId> {
        loop {
            let (kind, binding) = (self.token.kind, precedence(self.token.kind));
            if binding < least {
                return Ok(left);
            }
            let (loc, was_unevaluated) = (self.advance(), self.mode.unevaluated);
            if binding <= precedence(T::AmpAmp) && self.truth(left) == Some(kind == T::PipePipe) {
                self.mode.unevaluated = true;
            }
            let mut right = self.cast_expression()?;
            if precedence(self.token.kind) > binding {
                right = self.binary_operators(right, binding + 1)?;
            }
            self.mode.unevaluated = was_unevaluated;
            if self.pp.context.may_warn(Warning::Parentheses) {
                self.check_precedence(binary_operator(kind), left, right);
            }
            left = self.binary(binary_operator(kind), left, right, loc)?;
        }
    }

    /// A cast, unary or postfix expression. They share one dispatch on the first token.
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

    /// After the `(`.
    #[inline]
    fn parenthesized(&mut self, loc: Loc) -> Checked<ExprId> {
        let inner = if self.at(T::LBrace) {
            self.statement_expression(loc)?
        } else {
            self.expression()?
        };
        self.expect(T::RParen)?;
        self.tree[inner].flags |= ExprFlags::PARENTHESIZED;
        Ok(inner)
    }

    fn cast_or_literal(&mut self, loc: Loc) -> Checked<ExprId> {
        let sizes = self.pending_sizes();
        let ty = self.type_name()?;
        self.expect(T::RParen)?;
        if self.at(T::LBrace) {
            let literal = self.compound_literal(ty, sizes, loc)?;
            return self.postfix_operators(literal);
        }
        let operand = self.cast_expression()?;
        let cast = self.cast(operand, ty, loc)?;
        Ok(self.after_sizes(sizes, cast))
    }

    fn unary_expression(&mut self) -> Checked<ExprId> {
        let (kind, loc) = (self.token.kind, self.token.loc);
        let primary = match kind {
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
                self.advance();
                let operand = self.in_mode(
                    Mode {
                        in_address: self.mode.in_address || kind == T::Amp,
                        ..self.mode
                    },
                    Self::cast_expression,
                )?;
                return match kind {
                    T::Star => self.dereference(operand, loc),
                    T::Amp => self.address_of(operand, loc),
                    T::Bang => self.logical_not(operand, loc),
                    T::PlusPlus | T::MinusMinus => self.increment(kind, operand, Gives::New, loc),
                    T::Real | T::Imag => self.complex_part(operand, kind == T::Imag, loc),
                    _ => self.sign_or_complement(kind, operand, loc),
                };
            }
            T::Sizeof | T::Alignof => return self.size_or_alignment(),
            T::AmpAmp => return self.label_address(),
            T::Extension => {
                self.advance();
                return self.in_mode(
                    Mode {
                        in_extension: true,
                        ..self.mode
                    },
                    Self::cast_expression,
                );
            }
            T::StringLiteral => {
                let string = self.string_literal()?;
                self.string_reference(string, loc)
            }
            T::CharLiteral => self.character(),
            T::Generic => self.generic_selection()?,
            T::True | T::False | T::Nullptr => {
                self.advance();
                self.int(
                    (kind == T::True).into(),
                    if kind == T::Nullptr {
                        Type::NULLPTR
                    } else {
                        Type::BOOL
                    },
                    loc,
                )
            }
            _ => return Err(self.expected("an expression")),
        };
        self.postfix_operators(primary)
    }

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

    pub(super) fn postfix_operator(&mut self, expr: ExprId) -> Checked<ExprId> {
        let (kind, loc) = (self.token.kind, self.advance());
        match kind {
            T::Arrow | T::Dot => {
                let (name, loc) = self.identifier()?;
                if kind == T::Arrow {
                    self.pointed_member(expr, name, loc)
                } else {
                    self.member(expr, name, loc)
                }
            }
            T::LParen => {
                let mut args = self.arguments()?;
                self.call(expr, &mut args, self.loc(expr))
            }
            T::LBracket => {
                let index = self.expression()?;
                self.expect(T::RBracket)?;
                self.subscript(expr, index, loc)
            }
            _ => self.increment(kind, expr, Gives::Old, loc),
        }
    }

    /// After the `(`, and through the `)`.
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

    #[inline]
    fn identifier_expression(&mut self) -> Checked<ExprId> {
        let (name, loc) = (self.token.symbol(), self.advance());
        match self.scopes.lookup(name) {
            Binding::Local(local) => Ok(self.local_reference(local, loc)),
            Binding::Entity(entity) => Ok(self.entity_reference(entity, loc)),
            _ => self.other_identifier(name, loc),
        }
    }

    #[inline(always)]
    fn local_reference(&mut self, local: LocalId, loc: Loc) -> ExprId {
        let is_only_set = self.at(T::Eq)
            && self
                .function
                .as_ref()
                .is_some_and(|state| state.statement_start == loc);
        self.tree[local].flags |= if is_only_set {
            LocalFlags::ASSIGNED
        } else {
            LocalFlags::READ
        };
        let Local {
            name, ty, flags, ..
        } = self.tree[local];
        if flags.intersects(LocalFlags::DEPRECATED | LocalFlags::UNAVAILABLE) {
            let is_unavailable = flags.contains(LocalFlags::UNAVAILABLE);
            self.report_use(
                name,
                if is_unavailable {
                    Availability::Unavailable
                } else {
                    Availability::Deprecated
                },
                None,
                loc,
            );
        }
        self.node(ExprKind::Local(local), ty, loc)
    }

    fn other_identifier(&mut self, name: Symbol, loc: Loc) -> Checked<ExprId> {
        match self.scopes.lookup(name) {
            Binding::Local(local) => Ok(self.local_reference(local, loc)),
            Binding::Entity(entity) => Ok(self.entity_reference(entity, loc)),
            Binding::Enumerator(id) => {
                let enumerator = self.types[id];
                self.check_use(name, enumerator.availability, loc);
                Ok(self.int(self.types.value_of(&enumerator), enumerator.ty, loc))
            }
            Binding::Builtin(builtin) => {
                let expr = self.builtin_expression(builtin, name, loc)?;
                self.tree[expr].flags |= ExprFlags::PARENTHESIZED;
                Ok(expr)
            }
            Binding::Typedef { .. } => bail!(
                self,
                loc,
                "expected an expression, but '{}' is a type",
                self.name(name)
            ),
            Binding::Faulty => Err(Reported),
            Binding::None => {
                self.declare_unknown(name, loc)?;
                self.other_identifier(name, loc)
            }
        }
    }

    /// Gives an undeclared name a meaning, as a builtin or as a function that returns `int`.
    fn declare_unknown(&mut self, name: Symbol, loc: Loc) -> Checked<()> {
        if let Some(binding) = self.builtin_binding(name, loc)? {
            self.scopes.info_mut(name).binding = binding;
            return Ok(());
        }
        let is_value = |binding| {
            matches!(
                binding,
                Binding::Local(_) | Binding::Entity(_) | Binding::Enumerator(_)
            )
        };
        if !self.at(T::LParen) {
            error!(
                self,
                loc,
                "'{}' is undeclared{}",
                self.name(name),
                self.suggest_binding(name, is_value)
            );
            self.scopes.info_mut(name).binding = Binding::Faulty;
            return Err(Reported);
        }
        // Build scripts probe for an instruction set by compiling, but not linking, a call of one
        // of its intrinsics.
        if self.target == planum_target::Target::X86_64 && is_x86_intrinsic(self.name(name)) {
            error!(
                self,
                loc,
                "the intrinsic '{}' is undeclared; planum has those of SSE2 only",
                self.name(name)
            );
            self.scopes.bind(name, Binding::Faulty);
            return Err(Reported);
        }
        if self.standard() >= Standard::C99 && self.scopes.info(name).linked.is_none() {
            let is_function = |binding| matches!(binding, Binding::Entity(_));
            tolerate!(
                self,
                ImplicitFunctionDeclaration,
                loc,
                "implicit declaration of function '{}'{}",
                self.name(name),
                self.suggest_binding(name, is_function)
            );
        }
        let entity = self.implicit_function(name, loc);
        self.scopes.bind(name, Binding::Entity(entity));
        Ok(())
    }

    fn label_address(&mut self) -> Checked<ExprId> {
        let loc = self.advance();
        let (name, name_loc) = self.identifier()?;
        if self.function.is_none() {
            bail!(
                self,
                loc,
                "label '{}' is named outside any function",
                self.name(name)
            );
        }
        self.extension(loc, "taking the address of a label");
        let label = self.use_label(name, name_loc);
        let flags = crate::globals::EntityFlags::LABEL | crate::globals::EntityFlags::INTERNAL;
        let entity = *self.tree[label]
            .entity
            .get_or_insert_with(|| self.globals.add(name, Type::VOID, loc, flags));
        let place = self.node(ExprKind::Global(entity), Type::VOID, loc);
        Ok(self.node(ExprKind::Address(place), Type::VOID_POINTER, loc))
    }

    fn size_or_alignment(&mut self) -> Checked<ExprId> {
        self.check_keyword();
        let (is_size, loc, sizes) = (self.at(T::Sizeof), self.advance(), self.pending_sizes());
        let (ty, operand) = self.unevaluated(|parser| parser.type_or_operand(sizes))?;
        if !is_size {
            self.drop_sizes(sizes);
            return self.alignment_query(ty, operand, loc);
        }
        let size = self.size_query(ty, operand, loc)?;
        if self.tree.is_number(size) {
            self.drop_sizes(sizes);
        }
        Ok(self.after_sizes(sizes, size))
    }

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
        Ok((self.ty(operand), Some(operand)))
    }

    fn generic_selection(&mut self) -> Checked<ExprId> {
        self.check_keyword();
        let loc = self.advance();
        self.expect(T::LParen)?;
        let selector = self.unevaluated(Self::assignment_value)?;
        let wanted = self.ty(selector).unqualified();
        let (mut seen, mut chosen, mut default) = (SmallVec::<[Type; 8]>::new(), None, None);
        while self.eat(T::Comma) {
            let association = self.token.loc;
            let ty = if self.eat(T::Default) {
                None
            } else {
                Some(self.association_type(&seen)?)
            };
            self.expect(T::Colon)?;
            let matches = ty.is_some_and(|ty| self.types.compatible(ty, wanted));
            let expr = self.in_mode(
                Mode {
                    unevaluated: self.mode.unevaluated || !matches,
                    ..self.mode
                },
                Self::assignment_expression,
            )?;
            seen.extend(ty);
            if (matches && chosen.replace(expr).is_some())
                || (ty.is_none() && default.replace(expr).is_some())
            {
                bail!(
                    self,
                    association,
                    "more than one association of this '_Generic' applies"
                );
            }
        }
        self.expect(T::RParen)?;
        match chosen.or(default) {
            Some(expr) => {
                self.tree[expr].flags |= ExprFlags::PARENTHESIZED;
                Ok(expr)
            }
            None => bail!(
                self,
                loc,
                "no association of this '_Generic' matches '{}'",
                self.spell(wanted)
            ),
        }
    }

    fn association_type(&mut self, seen: &[Type]) -> Checked<Type> {
        let (loc, ty) = (self.token.loc, self.type_name()?);
        self.require_complete(ty, loc, "'_Generic' association has")?;
        if self.is_variably_modified(ty) {
            bail!(
                self,
                loc,
                "'_Generic' association has a variably modified type"
            );
        }
        if seen
            .iter()
            .any(|&earlier| self.types.compatible(earlier, ty))
        {
            bail!(
                self,
                loc,
                "'_Generic' has two associations for '{}'",
                self.spell(ty)
            );
        }
        Ok(ty)
    }

    fn string_reference(&mut self, string: crate::globals::StringId, loc: Loc) -> ExprId {
        let mut ty = self.globals.strings[string].ty;
        if self.pp.context.warns_at(Warning::WriteStrings, loc) {
            ty = self.types.qualify(ty, Quals::CONST);
        }
        self.node(ExprKind::String(string), ty, loc)
    }
}

fn is_x86_intrinsic(name: &str) -> bool {
    const FAMILIES: &str = "_mm_ _mm256_ _mm512_ _m_p _rdrand _rdseed _pdep_ _pext_ _bzhi_ _tzcnt_ _lzcnt_ _blsi_ _blsr_ \
        _bextr_ _mulx_ _addcarryx_ _xgetbv _xsave _xbegin _cvtsh_ _cvtss_sh __crc32 __rdtscp";
    FAMILIES.split(' ').any(|prefix| name.starts_with(prefix))
}
