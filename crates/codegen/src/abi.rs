//! How a machine describes its calling convention.
//!
//! A *simple* call has only scalars that fit a register: each takes the next register of its bank,
//! or else the next word of the stack. The legalizer cuts every other call into such scalars, and
//! records where each goes.

use planum_ir::{Builder, Function, Passing, Signature, Type, Value};
use smallvec::SmallVec;

use crate::regs::Reg;

/// Where a scalar argument travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Reg(Reg),
    /// At this offset among the stack arguments.
    Stack(u32),
}

/// The bytes of an argument or result from `offset` on, travelling as a `ty`.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub offset: u32,
    pub ty: Type,
    pub place: Place,
}

pub type Pieces = SmallVec<[Piece; 4]>;

#[derive(Clone, Debug, Default)]
pub struct ArgLayout {
    pub pieces: Pieces,
    /// If the bytes after the pieces lie on the stack: the offset that the first byte of the whole
    /// argument has there, or would have.
    pub memory: Option<u32>,
}

impl ArgLayout {
    /// An argument that travels in one piece.
    pub fn whole(ty: Type, place: Place) -> ArgLayout {
        ArgLayout {
            pieces: [Piece {
                offset: 0,
                ty,
                place,
            }][..]
                .into(),
            memory: None,
        }
    }
}

/// How much of the argument registers and the stack the arguments so far have taken.
#[derive(Clone, Copy, Debug, Default)]
pub struct ArgCursor {
    pub ints: u8,
    pub floats: u8,
    pub stack: u32,
    /// How many they are, if the convention counts them.
    pub count: u32,
    /// What the stack pointer must be aligned to, if that is more than at any other call.
    pub realign: Option<planum_ir::Align>,
}

/// What `va_start` needs to know of its function.
#[derive(Clone, Copy, Debug)]
pub struct VarArgs {
    /// After the named parameters.
    pub cursor: ArgCursor,
    /// The address of the first stack argument.
    pub incoming: Value,
    /// The address where the argument registers were saved.
    pub saved: Value,
}

/// Where the unnamed argument registers of a variadic function go.
pub struct RegisterSaves {
    /// Offsets are in the save area.
    pub pieces: Vec<Piece>,
    /// The size of the save area; `None` if it is the caller's stack arguments.
    pub area: Option<u32>,
}

pub type IrBuilder<'a> = Builder<&'a mut Function>;

pub trait Abi {
    const INT_ARGS: &[Reg];
    const FLOAT_ARGS: &[Reg];
    const INT_RESULT: Reg;
    const FLOAT_RESULT: Reg;
    /// The stack that a caller reserves even for arguments in registers.
    const HOME_BYTES: u32;
    /// For the static chain of a nested function. Without one, it is an argument like any other.
    const CHAIN: Option<Reg> = None;
    /// For the address of a result in memory. Without one, that is the first argument.
    const RESULT_ADDRESS: Option<Reg> = None;
    /// Where the unwinder leaves an exception and its selector, if the machine has an unwinder.
    const EXCEPTION: Option<[Reg; 2]> = None;

    /// The same as `HOME_BYTES`, for a call that is not simple.
    fn home_bytes(_sig: &Signature) -> u32 {
        Self::HOME_BYTES
    }

    /// Does what `Intrinsic::Trampoline` says, or gives false if the machine cannot.
    fn write_trampoline(
        &self,
        _b: &mut IrBuilder<'_>,
        _room: Value,
        _function: Value,
        _chain: Value,
    ) -> bool {
        false
    }

    /// Whether a scalar of this type can be an argument of a simple call.
    fn is_simple_arg(&self, ty: Type) -> bool;
    fn is_simple_result(&self, ty: Type) -> bool;

    /// Whether the caller makes a copy of an argument, and passes the address of that.
    fn passes_by_address(&self, _func: &Function, _ty: Type, _passing: Passing) -> bool {
        false
    }

    /// Places the next argument. One passed by value has the type of its pointer.
    fn place_arg(
        &self,
        func: &Function,
        cursor: &mut ArgCursor,
        sig: &Signature,
        ty: Type,
        passing: Passing,
    ) -> ArgLayout;

    /// The registers of a result; `None` if it goes through a hidden pointer.
    fn place_result(&self, func: &Function, ty: Type) -> Option<Pieces>;

    fn register_saves(&self, named: ArgCursor) -> RegisterSaves;
    fn va_start(&self, b: &mut IrBuilder<'_>, list: Value, var_args: VarArgs);

    /// Steps past the next argument, and gives the address of its bytes.
    fn va_arg(&self, b: &mut IrBuilder<'_>, list: Value, ty: Type, passing: Passing) -> Value;
}
