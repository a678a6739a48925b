//! Calls of a machine's intrinsics, which are declared when they are first named.

use planum_base::{Loc, Symbol};
use planum_ir::{CType, Lane};
use planum_target::Rules;

use super::{Binding, Checker};
use crate::ids::MachineFunctionId;
use crate::report::Checked;
use crate::tree::{ExprId, Primitive};
use crate::types::Type;

/// The headers declare this, since without them their names belong to the program.
const HEADER_MARK: &str = "__planum_intrinsics";

fn number_type(lane: Lane, is_signed: bool) -> Type {
    match (lane, is_signed) {
        (Lane::I8, true) => Type::CHAR,
        (Lane::I8, false) => Type::UCHAR,
        (Lane::I16, true) => Type::SHORT,
        (Lane::I16, false) => Type::USHORT,
        (Lane::I32, true) => Type::INT,
        (Lane::I32, false) => Type::UINT,
        (Lane::I64 | Lane::I128, true) => Type::LONG_LONG,
        (Lane::I64 | Lane::I128, false) => Type::ULONG_LONG,
        (Lane::F32, _) => Type::FLOAT,
        (Lane::F64, _) => Type::DOUBLE,
    }
}

impl Checker<'_> {
    pub(super) fn machine_function(&mut self, symbol: Symbol) -> Option<MachineFunctionId> {
        let is_builtin = self.name(symbol).starts_with("__builtin_");
        let mark = self.context.names.intern(HEADER_MARK);
        let name = self.name(symbol);
        let has_header = !matches!(self.lookup(mark), Binding::None);
        if !is_builtin && !has_header {
            return None;
        }
        let mut known = self.globals.machine_functions.iter();
        if let Some((id, _)) = known.find(|(_, known)| known.0 == symbol) {
            return Some(id);
        }
        let function = (self.options.machine_functions)(name)?;
        Some(self.globals.machine_functions.push((symbol, function)))
    }

    pub(super) fn has_own_math(&self, name: Symbol) -> bool {
        let name = self.name(name).trim_start_matches("__builtin_");
        let mut own = self.target.record().features.own_math.iter();
        own.any(|own| matches!(name.strip_prefix(own), Some("" | "f")))
    }

    /// The machine's instruction for a call of a function of the math library, if it has one.
    pub(super) fn own_math(
        &mut self,
        name: Symbol,
        args: &[ExprId],
        result: Type,
        loc: Loc,
    ) -> Option<ExprId> {
        let hindrances = Rules::ROUNDING_MATH | Rules::SIGNALING_NANS | Rules::NO_IMPLICIT_FLOAT;
        if !self.has_own_math(name)
            || !self.is_optimizing()
            || self.code.recorded.rules.intersects(hindrances)
            || args
                .iter()
                .any(|&arg| self.types.plain(self.ty(arg)) != result)
        {
            return None;
        }
        let own = format!(
            "__builtin_own_{}",
            self.name(name).trim_start_matches("__builtin_")
        );
        let own = self.context.names.intern(&own);
        let id = self.machine_function(own)?;
        let fits = self.globals.machine_functions[id].1.parameters().len() == args.len();
        fits.then(|| self.primitive(Primitive::Machine(id), args, result, loc))
    }

    fn machine_type(&mut self, id: MachineFunctionId, ty: CType, loc: Loc) -> Checked<Type> {
        Ok(match ty {
            CType::Named(index) => {
                let name = self.globals.machine_functions[id].1.type_name(index);
                let symbol = self.context.names.intern(&name);
                let Binding::Typedef { ty, .. } = self.lookup(symbol) else {
                    bail!(
                        self,
                        loc,
                        "this intrinsic needs the type '{name}' of its header"
                    );
                };
                self.types.plain(ty)
            }
            CType::Void => Type::VOID,
            CType::Pointer => Type::VOID_POINTER,
            CType::Signed(lane) => number_type(lane, true),
            CType::Unsigned(lane) => number_type(lane, false),
            CType::Vector(vector) => {
                let lane = number_type(vector.lane, true);
                let ty = self.types.vector_of(lane, vector.lanes().into());
                ty.expect("it is a vector of the IR")
            }
        })
    }

    pub(super) fn machine_call(
        &mut self,
        id: MachineFunctionId,
        args: &mut [ExprId],
        loc: Loc,
    ) -> Checked<ExprId> {
        let (name, function) = &self.globals.machine_functions[id];
        let (name, result) = (*name, function.result());
        let parameters = function.parameters().to_vec();
        if args.len() != parameters.len() {
            bail!(
                self,
                loc,
                "'{}' takes {} arguments, and is given {}",
                self.name(name),
                parameters.len(),
                args.len()
            );
        }
        for (index, parameter) in parameters.into_iter().enumerate() {
            let ty = self.machine_type(id, parameter, loc)?;
            args[index] = match parameter {
                CType::Pointer => self.pointer_argument(args, index)?,
                _ => self.argument(args, index, ty)?,
            };
        }
        let result = self.machine_type(id, result, loc)?;
        Ok(self.primitive(Primitive::Machine(id), args, result, loc))
    }
}
