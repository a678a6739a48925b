//! Inline assembly, once the frame is known.

use planum_codegen::{AsmPiece, AsmText, Bank, FrameAddr, Reg};
use planum_x86_isa::{Kind, Length, Register, Size};

use super::frame::FrameLayout;
use crate::assemble::X86Dialect;
use crate::padding::Padding;
use crate::regs::RBP;

pub fn register_name(reg: Reg, size: Size) -> String {
    let kind = match reg.bank() {
        Bank::Int => Kind::General(size),
        Bank::Float => Kind::Vector(Length::X),
    };
    Register::new(kind, reg.number()).to_string()
}

pub fn based(reg: Reg, offset: i32) -> String {
    let name = register_name(reg, Size::Quad);
    match offset {
        0 => format!("(%{name})"),
        _ => format!("{offset}(%{name})"),
    }
}

/// What a statement becomes in its function's code.
pub enum Encoding {
    Bytes(Vec<u8>),
    Padding(Padding),
    /// It must be assembled with its whole unit.
    Deferred,
}

/// Fills in the operands that lie in the frame, and encodes the statement if it stands alone.
pub fn encode(text: &mut AsmText, frame: &FrameLayout) -> Encoding {
    for piece in &mut text.pieces {
        if let AsmPiece::Frame(addr) = *piece {
            *piece = AsmPiece::Text(frame_operand(addr, frame));
        }
    }
    if text.texts().count() < text.pieces.len() {
        return Encoding::Deferred;
    }
    let text: String = text.texts().collect();
    if let Some(padding) = alignment(&text) {
        return Encoding::Padding(padding);
    }
    let bytes = planum_assembler::assemble_alone(&mut X86Dialect::default(), &text);
    bytes.map_or(Encoding::Deferred, Encoding::Bytes)
}

/// The frame pointer is the better base, since a statement may push something.
fn frame_operand(FrameAddr { area, offset }: FrameAddr, frame: &FrameLayout) -> String {
    const ABOVE_FRAME_POINTER: i32 = 16;
    match frame.start_from_caller(area) {
        Some(start) if frame.has_pointer => based(RBP, ABOVE_FRAME_POINTER + start + offset),
        _ => based(frame.base_of(area), frame.start_of(area) + offset),
    }
}

/// The padding of a statement that is one `.p2align N`.
fn alignment(text: &str) -> Option<Padding> {
    let log2: u32 = text.trim().strip_prefix(".p2align ")?.parse().ok()?;
    let align = (log2 <= 12).then(|| 1 << log2)?;
    Some(Padding {
        align,
        most: align - 1,
    })
}
