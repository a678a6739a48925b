//! Input that a back end cannot compile, such as an impossible `asm` constraint.

use planum_ir::{Function, Pos, Position};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub message: String,
    pub position: Option<Position>,
}

impl Refusal {
    pub fn new(message: impl Into<String>) -> Refusal {
        Refusal {
            message: message.into(),
            position: None,
        }
    }

    pub fn at(func: &Function, pos: Pos, message: impl Into<String>) -> Refusal {
        let position = func.positions[pos];
        Refusal {
            message: message.into(),
            position: (position.line != 0).then_some(position),
        }
    }
}
