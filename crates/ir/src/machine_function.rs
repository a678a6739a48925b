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
    /// A typedef of the machine's header, by the function's own number for it. A struct is handed
    /// over by its address.
    Named(u8),
}

impl CType {
    pub fn ir(self) -> Type {
        match self {
            CType::Void => Type::Void,
            CType::Signed(lane) | CType::Unsigned(lane) => lane.ty(),
            CType::Vector(vector) => Type::Vector(vector),
            CType::Pointer => Type::Ptr,
            CType::Named(_) => unreachable!("only its function knows what it is"),
        }
    }
}

pub trait MachineFunction {
    fn result(&self) -> CType;

    fn parameters(&self) -> &[CType];

    /// The name of a [`CType::Named`].
    fn type_name(&self, _index: u8) -> String {
        String::new()
    }

    /// Adds what a call does. A fault is the rest of a sentence that begins with the name.
    fn build(&self, builder: &mut Builder<&mut Function>, args: &[Value]) -> Result<Value, String>;
}

/// Finds a machine's function by its name.
pub type MachineFunctions = fn(&str) -> Option<Box<dyn MachineFunction>>;
