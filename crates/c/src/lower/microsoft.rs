//! The forms in which values travel under `ms_abi`, where each takes one word.

use planum_ir::{self as ir};

use super::function::FunctionLowering;
use super::shape::{Shape, ShapeKind};
use crate::types::{Class, Type};

impl FunctionLowering<'_, '_, '_> {
    /// `None` for a record that is passed as the address of a copy, and returned through memory.
    #[cold]
    pub fn microsoft_type(&mut self, ty: Type) -> Option<ir::Type> {
        let (class, size) = (self.types.class(ty), self.types.size(ty));
        if class.is_record() {
            let bits = match size {
                _ if self.types.is_variable_length(ty) => return None,
                1 => ir::Type::I8,
                2 => ir::Type::I16,
                4 => ir::Type::I32,
                8 => ir::Type::I64,
                _ => return None,
            };
            let shape = Shape {
                size: size as u32,
                kind: ShapeKind::Scalar(bits),
            };
            return Some(self.intern(&shape.aggregate(self.types.align(ty))?));
        }
        if size > 8 || matches!(class, Class::Float16 | Class::Complex | Class::Vector) {
            error!(
                self.unit,
                self.unit.globals[self.entity].loc,
                "under 'ms_abi' only pointers, structs, unions, 'float', 'double' and integers of up \
                 to 64 bits can be passed"
            );
        }
        self.passed_type(ty)
    }
}
