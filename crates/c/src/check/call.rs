//! Function calls.

use planum_base::{Loc, Warning};

use super::{Checker, Purpose};
use crate::globals::EntityFlags;
use crate::ids::EntityId;
use crate::list::List;
use crate::report::{Checked, Reported};
use crate::tree::{ExprId, ExprKind};
use crate::types::{Class, Type};

impl Checker<'_> {
    pub fn call(&mut self, callee: ExprId, args: &mut [ExprId], loc: Loc) -> Checked<ExprId> {
        let direct = match self.tree[callee].kind {
            ExprKind::Global(entity) if self.globals[entity].is(EntityFlags::FUNCTION) => {
                Some(entity)
            }
            _ => None,
        };
        let function = match direct {
            Some(_) => self.ty(callee),
            None => self.called_type(callee, loc)?,
        };
        let prototype = self.types.prototype(function);
        let result = self.types.base(function);
        let named = if prototype.is_declared {
            prototype.params.len()
        } else {
            0
        };
        if args.len() < named || args.len() > named && prototype.is_declared && !prototype.variadic
        {
            return Err(self.wrong_argument_count(direct, args.len(), named, loc));
        }
        for (index, arg) in args.iter_mut().enumerate() {
            *arg = if index < named {
                let param = self.types.params[prototype.params.indices().start + index];
                self.argument_conversion(*arg, param, Purpose::Argument(index as u32 + 1))?
            } else {
                self.default_argument(*arg)?
            };
        }
        if self.types.class(result) != Class::Void {
            self.require_complete(result, loc, "call of a function that returns")?;
        }
        if let Some(entity) = direct {
            if [
                Warning::Format,
                Warning::FormatSecurity,
                Warning::Nonnull,
                Warning::SizeofPointerMemaccess,
                Warning::StringopOverflow,
                Warning::FreeNonheapObject,
                Warning::UseAfterFree,
                Warning::MemsetTransposedArgs,
            ]
            .into_iter()
            .any(|w| self.context.may_warn(w))
            {
                self.check_call_arguments(entity, args, loc);
            }
            if self.globals[entity].is(EntityFlags::FOLDABLE)
                && let Some(folded) = self.fold_library_call(entity, callee, args, result, loc)
            {
                return Ok(folded);
            }
        }
        Ok(self.call_node(callee, args, result, loc))
    }

    /// The callee is a function designator or a pointer to a function.
    #[inline]
    pub(super) fn call_node(
        &mut self,
        callee: ExprId,
        args: &[ExprId],
        result: Type,
        loc: Loc,
    ) -> ExprId {
        let args = List::append(&mut self.tree.args, args);
        self.node(ExprKind::Call(callee, args), result, loc)
    }

    fn called_type(&mut self, callee: ExprId, loc: Loc) -> Checked<Type> {
        match self.ty(callee) {
            ty if self.types.class(ty) == Class::Function => Ok(ty),
            ty if self.points_to(ty, Class::Function) => Ok(self.types.base(ty)),
            ty => bail!(
                self,
                loc,
                "a value of type '{}' cannot be called",
                self.spell(ty)
            ),
        }
    }

    #[cold]
    fn wrong_argument_count(
        &mut self,
        callee: Option<EntityId>,
        given: usize,
        wanted: usize,
        loc: Loc,
    ) -> Reported {
        let name = callee.map_or("this function".into(), |entity| {
            format!("'{}'", self.name(self.globals[entity].name))
        });
        let amount = if given < wanted { "few" } else { "many" };
        let message =
            format!("too {amount} arguments to {name}: it takes {wanted}, and is given {given}");
        self.fail_with_note(
            loc,
            message,
            callee.map_or(Loc::NONE, |entity| self.globals[entity].loc),
            "it is declared here",
        )
    }

    /// An argument that no parameter gives a type.
    fn default_argument(&mut self, arg: ExprId) -> Checked<ExprId> {
        let value = self.value(arg)?;
        match self.class(value) {
            Class::Void => bail!(
                self,
                self.loc(value),
                "an argument needs a value, but this expression is void"
            ),
            Class::Float => Ok(self.convert(value, Type::DOUBLE)),
            _ => Ok(self.promote(value)),
        }
    }
}
