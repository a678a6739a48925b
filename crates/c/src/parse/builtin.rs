//! The builtins that take types or otherwise do not look like calls.

use planum_base::{Loc, Symbol};
use planum_cpp::TokenKind as T;

use super::{Mode, Parser};
use crate::check::Builtin;
use crate::report::Checked;
use crate::tree::{ExprId, ExprKind, Primitive};
use crate::types::{Class, Type};

impl Parser<'_> {
    /// After the builtin's name.
    pub(super) fn builtin_expression(&mut self, builtin: Builtin, name: Symbol, loc: Loc) -> Checked<ExprId> {
        if builtin == Builtin::FunctionName {
            return Ok(self.function_name(loc));
        }
        if !self.eat(T::LParen) {
            bail!(self, loc, "builtin '{}' must be called directly", self.name(name));
        }
        let sizes = self.pending_sizes();
        let result = match builtin {
            Builtin::Offsetof => self.offset_of(loc)?,
            Builtin::ChooseExpr => self.choose_expr()?,
            Builtin::TypesCompatible => {
                let first = self.type_name()?;
                self.expect(T::Comma)?;
                let second = self.type_name()?;
                self.drop_sizes(sizes);
                self.int(self.types.compatible_unqualified(first, second).into(), Type::INT, loc)
            }
            Builtin::VaArg | Builtin::ConvertVector => {
                let operand = self.assignment_expression()?;
                self.expect(T::Comma)?;
                let ty = self.type_name()?;
                let is_va_arg = builtin == Builtin::VaArg;
                let result =
                    if is_va_arg { self.va_arg(operand, ty, loc)? } else { self.convert_lanes(operand, ty, loc)? };
                self.after_sizes(sizes, result)
            }
            Builtin::ClassifyType if self.starts_type(self.token) => return Err(self.expected("an expression")),
            _ => {
                let is_query = matches!(builtin, Builtin::ConstantP | Builtin::ObjectSize | Builtin::ClassifyType);
                let mut args = if is_query { self.unevaluated(Self::arguments)? } else { self.arguments()? };
                return self.builtin_call(builtin, name, &mut args, loc);
            }
        };
        self.expect(T::RParen)?;
        Ok(result)
    }

    pub fn function_name(&mut self, loc: Loc) -> ExprId {
        let name = self.function.as_ref().map_or(Symbol::EMPTY, |state| self.globals[state.entity].name);
        let text = self.name(name).as_bytes().to_vec();
        self.synthesized_string(&text, loc)
    }

    /// `type , member-designator`, read as the address of that member in an object at address zero.
    fn offset_of(&mut self, loc: Loc) -> Checked<ExprId> {
        let ty = self.type_name()?;
        self.expect(T::Comma)?;
        let pointer = self.types.pointer_to(ty);
        let null = self.int(0, pointer, loc);
        let (name, name_loc) = self.identifier()?;
        let mut place = self.member(null, name, true, name_loc)?;
        loop {
            if self.at(T::Dot) || self.at(T::Arrow) {
                let is_arrow = self.at(T::Arrow);
                self.advance();
                let (name, name_loc) = self.identifier()?;
                place = self.member(place, name, is_arrow, name_loc)?;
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

    fn choose_expr(&mut self) -> Checked<ExprId> {
        let (takes_first, mode) = (self.integer_constant()? != 0, self.mode);
        let mut arm = |is_taken: bool| {
            self.expect(T::Comma)?;
            self.in_mode(Mode { unevaluated: mode.unevaluated || !is_taken, ..mode }, Self::assignment_expression)
        };
        let (first, second) = (arm(takes_first)?, arm(!takes_first)?);
        Ok(if takes_first { first } else { second })
    }

    fn va_arg(&mut self, list: ExprId, ty: Type, loc: Loc) -> Checked<ExprId> {
        let list = self.va_list_address(list)?;
        self.require_complete(ty, loc, "'va_arg' of")?;
        if self.types.class(ty) == Class::Array {
            bail!(self, loc, "'va_arg' of an array type");
        }
        let passed = self.types.argument_type(ty);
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

    fn convert_lanes(&mut self, vector: ExprId, ty: Type, loc: Loc) -> Checked<ExprId> {
        let (vector, types) = (self.value(vector)?, &self.types);
        let from = self.ty(vector);
        if types.class(from) != Class::Vector
            || types.class(ty) != Class::Vector
            || types.lanes(from) != types.lanes(ty)
        {
            bail!(self, loc, "'__builtin_convertvector' needs two vector types with the same number of lanes");
        }
        let args = crate::list::List::append(&mut self.tree.args, &[vector]);
        Ok(self.node(ExprKind::Builtin(Primitive::ConvertLanes, args), ty.unqualified(), loc))
    }
}
