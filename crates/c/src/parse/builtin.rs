//! The builtins that take types or otherwise do not look like calls.

use planum_base::{Loc, Symbol};
use planum_cpp::{Standard, TokenKind as T};

use super::Parser;
use crate::check::{Builtin, Form, Operands, Syntax};
use crate::report::Checked;
use crate::tree::ExprId;
use crate::types::Class;

impl Parser<'_> {
    /// `'(' arguments`, or whatever else follows this builtin's name.
    pub(super) fn builtin_expression(
        &mut self,
        builtin: Builtin,
        name: Symbol,
        loc: Loc,
    ) -> Checked<ExprId> {
        let form = match builtin {
            Builtin::FunctionName => {
                if self.check.name(name) == "__func__" {
                    self.check.needs_standard(Standard::C99, loc, "'__func__'");
                }
                return Ok(self.check.function_name(loc));
            }
            Builtin::Listed(row) => Some(row.form()),
            _ => None,
        };
        if let Some(Form::Unsupported) = form {
            bail!(
                self.check,
                loc,
                "'{}' is not supported",
                self.check.name(name)
            );
        }
        if !self.eat(T::LParen) {
            bail!(
                self.check,
                loc,
                "builtin '{}' must be called directly",
                self.check.name(name)
            );
        }
        let mut args = match form {
            Some(Form::Syntax(syntax)) => {
                let result = self.builtin_operands(*syntax, loc)?;
                return self.expect(T::RParen).map(|_| result);
            }
            Some(Form::Call(Operands::Unevaluated, ..)) => self.unevaluated(Self::arguments)?,
            _ => self.arguments()?,
        };
        self.check.builtin_call(builtin, name, &mut args, loc)
    }

    /// What stands between the parentheses of a builtin that takes more than expressions.
    fn builtin_operands(&mut self, syntax: Syntax, loc: Loc) -> Checked<ExprId> {
        let sizes = self.check.pending_sizes();
        match syntax {
            Syntax::OffsetOf => self.offset_of(loc),
            Syntax::ChooseExpr => self.choose_expr(),
            Syntax::TypesCompatible => {
                let first = self.type_name()?;
                self.expect(T::Comma)?;
                let second = self.type_name()?;
                self.check.drop_sizes(sizes);
                Ok(self.check.types_compatible(first, second, loc))
            }
            Syntax::OperandAndType(check) => {
                let operand = self.assignment_expression()?;
                self.expect(T::Comma)?;
                let ty = self.type_name()?;
                let result = check(&mut self.check, operand, ty, loc)?;
                Ok(self.check.after_sizes(sizes, result))
            }
        }
    }

    /// `type-name ',' name ('.' name | '[' expression ']')*`, read as the address of that member in
    /// an object at address zero.
    fn offset_of(&mut self, loc: Loc) -> Checked<ExprId> {
        let ty = self.type_name()?;
        self.expect(T::Comma)?;
        let (name, name_loc) = self.identifier()?;
        let mut place = self.check.member_at_zero(ty, name, name_loc, loc)?;
        loop {
            if self.at(T::Dot) || self.at(T::Arrow) {
                place = self.postfix_operator(place)?;
            } else if self.at(T::LBracket) && self.check.class(place) == Class::Array {
                let bracket = self.advance();
                let index = self.expression()?;
                self.expect(T::RBracket)?;
                place = self.unevaluated(|parser| parser.check.subscript(place, index, bracket))?;
            } else {
                return self.check.offset_from_zero(place, loc);
            }
        }
    }

    /// `constant ',' assignment-expression ',' assignment-expression`
    fn choose_expr(&mut self) -> Checked<ExprId> {
        let takes_first = self.integer_constant()? != 0;
        let mode = self.check.mode;
        self.expect(T::Comma)?;
        let first = self.in_mode(mode.skipped_if(!takes_first), Self::assignment_expression)?;
        self.expect(T::Comma)?;
        let second = self.in_mode(mode.skipped_if(takes_first), Self::assignment_expression)?;
        Ok(if takes_first { first } else { second })
    }
}
