//! The builtins that take types or otherwise do not look like calls.

use planum_base::{Loc, Symbol};
use planum_cpp::{Standard, TokenKind as T};

use super::{Mode, Parser};
use crate::check::{Builtin, Form, Operands};
use crate::report::Checked;
use crate::tree::{ExprId, Primitive};
use crate::types::{Class, Type};

impl Parser<'_> {
    /// After the builtin's name.
    pub(super) fn builtin_expression(
        &mut self,
        builtin: Builtin,
        name: Symbol,
        loc: Loc,
    ) -> Checked<ExprId> {
        let form = match builtin {
            Builtin::FunctionName => {
                if self.name(name) == "__func__" {
                    self.needs_standard(Standard::C99, loc, "'__func__'");
                }
                return Ok(self.function_name(loc));
            }
            Builtin::Listed(row) => Some(row.form()),
            _ => None,
        };
        if let Some(Form::Unsupported) = form {
            bail!(self, loc, "'{}' is not supported", self.name(name));
        }
        if !self.eat(T::LParen) {
            bail!(
                self,
                loc,
                "builtin '{}' must be called directly",
                self.name(name)
            );
        }
        let mut args = match form {
            Some(Form::Syntax(parse)) => {
                let result = parse(self, loc)?;
                return self.expect(T::RParen).map(|_| result);
            }
            Some(Form::Call(Operands::Unevaluated, ..)) => self.unevaluated(Self::arguments)?,
            _ => self.arguments()?,
        };
        self.builtin_call(builtin, name, &mut args, loc)
    }

    /// `type , type`
    pub fn types_compatible(&mut self, loc: Loc) -> Checked<ExprId> {
        let (sizes, first) = (self.pending_sizes(), self.type_name()?);
        self.expect(T::Comma)?;
        let second = self.type_name()?;
        self.drop_sizes(sizes);
        Ok(self.int(
            self.types.compatible_unqualified(first, second).into(),
            Type::INT,
            loc,
        ))
    }

    /// `expression , type`
    pub fn with_operand_and_type(
        &mut self,
        loc: Loc,
        check: fn(&mut Self, ExprId, Type, Loc) -> Checked<ExprId>,
    ) -> Checked<ExprId> {
        let (sizes, operand) = (self.pending_sizes(), self.assignment_expression()?);
        self.expect(T::Comma)?;
        let ty = self.type_name()?;
        let result = check(self, operand, ty, loc)?;
        Ok(self.after_sizes(sizes, result))
    }

    pub fn function_name(&mut self, loc: Loc) -> ExprId {
        let name = self
            .function
            .as_ref()
            .map_or(Symbol::EMPTY, |state| self.globals[state.entity].name);
        let text = self.name(name).as_bytes().to_vec();
        self.synthesized_string(&text, loc)
    }

    /// `type , member-designator`, read as the address of that member in an object at address zero.
    pub fn offset_of(&mut self, loc: Loc) -> Checked<ExprId> {
        let ty = self.type_name()?;
        self.expect(T::Comma)?;
        let pointer = self.types.pointer_to(ty);
        let null = self.int(0, pointer, loc);
        let (name, name_loc) = self.identifier()?;
        let mut place = self.pointed_member(null, name, name_loc)?;
        loop {
            if self.at(T::Dot) || self.at(T::Arrow) {
                place = self.postfix_operator(place)?;
            } else if self.at(T::LBracket) && self.class(place) == Class::Array {
                let (bracket, index) = (self.advance(), self.expression()?);
                self.expect(T::RBracket)?;
                place = self.unevaluated(|parser| parser.subscript(place, index, bracket))?;
            } else {
                let address = self.address_of(place, loc)?;
                return Ok(self.convert(address, self.types.size_t));
            }
        }
    }

    pub fn choose_expr(&mut self) -> Checked<ExprId> {
        let (takes_first, mode) = (self.integer_constant()? != 0, self.mode);
        let mut arm = |is_taken: bool| {
            self.expect(T::Comma)?;
            self.in_mode(
                Mode {
                    unevaluated: mode.unevaluated || !is_taken,
                    ..mode
                },
                Self::assignment_expression,
            )
        };
        let (first, second) = (arm(takes_first)?, arm(!takes_first)?);
        Ok(if takes_first { first } else { second })
    }

    pub fn va_arg(&mut self, list: ExprId, ty: Type, loc: Loc) -> Checked<ExprId> {
        let list = self.va_list_address(list)?;
        self.require_complete(ty, loc, "'va_arg' of")?;
        if self.types.class(ty) == Class::Array {
            bail!(self, loc, "'va_arg' of an array type");
        }
        let is_record = self.types.class(ty).is_record();
        let passed = if is_record {
            ty.unqualified()
        } else {
            self.types.argument_type(ty)
        };
        if self.types.size(passed) != self.types.size(ty) {
            warn!(
                self,
                Unnamed,
                loc,
                "'{}' is promoted to '{}' when passed through '...'",
                self.spell(ty),
                self.spell(passed)
            );
        }
        let value = self.primitive(Primitive::VaArg, &[list], passed, loc);
        Ok(self.convert(value, ty))
    }
}
