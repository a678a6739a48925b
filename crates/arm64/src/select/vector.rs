//! Vectors that are constant or have one value in every lane, and single lanes. `expand` has made
//! rows of the other operations on vectors.

use planum_codegen::{Bank, Reg, constant_bytes};
use planum_ir::{Op, Value};

use super::{Emitter, size_of};
use crate::code::Arm64;
use crate::isa::*;

/// The one instruction that repeats these 8 bytes in a whole register, if there is one.
fn repeating(bits: u64) -> Option<Word> {
    let word = |row: &Row, code: u32| {
        row.shaped(Shape::new(Size::Byte, Length::Full))
            .with(immediates::split_byte(code), 0)
    };
    let repeats = |size: Size| bits.rotate_left(size.bits()) == bits;
    if let Some(code) = immediates::byte_mask(bits) {
        return Some(word(&V_MOVI_MASK, code));
    }
    if repeats(Size::Byte) {
        return Some(word(&V_MOVI_BYTES, bits as u32 & 0xff));
    }
    let shifted_bytes = [
        (Size::Half, &V_MOVI_HALVES, bits),
        (Size::Half, &V_MVNI_HALVES, !bits),
        (Size::Single, &V_MOVI_SINGLES, bits),
        (Size::Single, &V_MVNI_SINGLES, !bits),
    ];
    for (size, row, wanted) in shifted_bytes {
        let lane = wanted & immediates::ones(size);
        let position = lane.trailing_zeros() % 64 / 8;
        if repeats(size) && lane >> (8 * position) <= 0xff {
            return Some(word(row, (lane >> (8 * position)) as u32).with(position, 13));
        }
    }
    let (size, row) = if repeats(Size::Single) {
        (Size::Single, &V_FMOV_SINGLES)
    } else {
        (Size::Double, &V_FMOV_DOUBLES)
    };
    Some(word(row, immediates::small_float_of_bits(bits, size)?))
}

/// Of 8 or 16 bytes.
pub fn constant(machine: &mut Arm64, to: Reg, bytes: &[u8]) {
    let (halves, _) = bytes.as_chunks();
    let is_repeated = halves.iter().all(|half| *half == halves[0]);
    match repeating(u64::from_le_bytes(halves[0])) {
        Some(word) if is_repeated => machine.emit(word.d(to)),
        _ => machine.load_pooled(to, bytes),
    }
}

/// A `Build` of constants, or a `Splat`.
pub fn make(emitter: &mut Emitter, inst: Value) {
    if let Some(bytes) = constant_bytes(emitter.func, inst) {
        let to = emitter.def(inst);
        return constant(emitter.machine, to, &bytes);
    }
    let Op::Splat(lane) = *emitter.func.op(inst) else {
        unreachable!("any other vector has been expanded")
    };
    let shape = Shape::new(size_of(emitter.func, emitter.func.ty(lane)), Length::Full);
    let from = emitter.reg(lane);
    let to = emitter.def(inst);
    let row = if from.bank() == Bank::Int {
        &V_DUP
    } else {
        &V_DUP_LANE
    };
    emitter.machine.emit(row.shaped(shape).dn(to, from));
}

pub fn extract(emitter: &mut Emitter, inst: Value, vector: Value, index: u32) {
    let size = size_of(emitter.func, emitter.func.ty(inst));
    let from = emitter.reg(vector);
    let to = emitter.def(inst);
    let word = match to.bank() {
        Bank::Float if index == 0 && to == from => return,
        Bank::Float => V_MOV_LANE.at(size),
        Bank::Int if size == Size::Double => V_UMOV.shaped(Shape::new(size, Length::Full)),
        Bank::Int => V_UMOV.shaped(Shape::new(size, Length::Short)),
    };
    emitter
        .machine
        .emit(word.dn(to, from).with(index, 17 + size.log2()));
}
