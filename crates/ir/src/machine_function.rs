//! The functions through which C reaches a machine's own instructions, such as `_mm_add_ps`.
//!
//! A back end describes them and a front end calls them, and neither knows the other.

use crate::{Builder, Function, Lane, Type, Value, VectorType};

/// The type in C of a parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CType {
    Void,
    /// An integer or a float.
    Signed(Lane),
    Unsigned(Lane),
    Vector(VectorType),
    /// To anything.
    Pointer,
}

impl CType {
    pub fn ir(self) -> Type {
        match self {
            CType::Void => Type::Void,
            CType::Signed(lane) | CType::Unsigned(lane) => lane.ty(),
            CType::Vector(vector) => Type::Vector(vector),
            CType::Pointer => Type::Ptr,
        }
    }
}

pub trait MachineFunction {
    fn result(&self) -> CType;

    fn parameters(&self) -> &[CType];

    /// Adds what a call does. A fault is the rest of a sentence that begins with the name.
    fn build(&self, builder: &mut Builder<&mut Function>, args: &[Value]) -> Result<Value, String>;
}

/// Finds a machine's function by its name.
pub type MachineFunctions = fn(&str) -> Option<Box<dyn MachineFunction>>;
