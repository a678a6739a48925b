//! Treating a value as the bytes that it would be in memory.

use planum_target::Endian;

use super::{Builder, Subject};
use crate::{BinaryOp, CastOp, Function, Type, Value};

impl Function {
    /// The integer type with the same bytes.
    pub fn int_like(&self, ty: Type) -> Option<Type> {
        match ty {
            Type::F80 | Type::Aggregate(_) => None,
            _ => Type::int_of_bytes(self.size_of(ty)),
        }
    }

    /// Whether [`Builder::bytes_of`] and [`Builder::with_bytes`] can work on these types.
    pub fn can_reinterpret(&self, whole: Type, part: Type) -> bool {
        let can_shift = self.size_of(whole) <= 8 || whole == Type::I128;
        let is_cheap = can_shift || self.size_of(whole) == self.size_of(part);
        whole == part || self.int_like(whole).is_some() && self.int_like(part).is_some() && is_cheap
    }

    /// The shift that brings `size` bytes at `offset` in a word of `whole` bytes to its low end.
    fn byte_shift(&self, whole: u32, offset: u32, size: u32) -> i64 {
        let bytes = match self.target.endian() {
            Endian::Big => whole - offset - size,
            Endian::Little => offset,
        };
        8 * i64::from(bytes)
    }
}

impl<F: Subject> Builder<F> {
    /// What a load of `ty` would find `offset` bytes into a stored `value`.
    pub fn bytes_of(&mut self, value: Value, offset: u32, ty: Type) -> Value {
        let func = self.read();
        let whole = func.size_of(func.ty(value));
        let size = func.size_of(ty);
        let (Some(wide), Some(narrow), true) =
            (Type::int_of_bytes(whole), func.int_like(ty), size < whole)
        else {
            return self.bitcast(value, ty);
        };
        let shift = func.byte_shift(whole, offset, size);
        let word = self.bitcast(value, wide);
        let shifted = self.binary_imm(BinaryOp::LShr, word, shift);
        let part = self.cast(CastOp::Trunc, shifted, narrow);
        self.bitcast(part, ty)
    }

    /// What a stored `value` would become if `part` were stored `offset` bytes into it.
    pub fn with_bytes(&mut self, value: Value, offset: u32, part: Value) -> Value {
        let func = self.read();
        let ty = func.ty(value);
        let whole = func.size_of(ty);
        let size = func.size_of(func.ty(part));
        let (Some(wide), Some(narrow), true) =
            (func.int_like(ty), Type::int_of_bytes(size), size < whole)
        else {
            return self.bitcast(part, ty);
        };
        let shift = func.byte_shift(whole, offset, size);
        let word = self.bitcast(value, wide);
        let part = self.bitcast(part, narrow);
        let replaced_bits = (u128::MAX >> (128 - 8 * size)) << shift;
        let kept_bits = self.constant(wide, !replaced_bits);
        let kept = self.binary(BinaryOp::And, word, kept_bits);
        let part = self.cast(CastOp::ZExt, part, wide);
        let part = self.binary_imm(BinaryOp::Shl, part, shift);
        let merged = self.binary(BinaryOp::Or, kept, part);
        self.bitcast(merged, ty)
    }

    /// A value whose every byte is the `i8` `byte`. Its type must have an integer like it.
    pub fn repeat_byte(&mut self, byte: Value, ty: Type) -> Value {
        let int = self
            .read()
            .int_like(ty)
            .expect("the caller checked the type");
        let wide = self.cast(CastOp::ZExt, byte, int);
        let one_in_each_byte = self.constant(int, u128::MAX / 255);
        let repeated = self.binary(BinaryOp::Mul, wide, one_in_each_byte);
        self.bitcast(repeated, ty)
    }
}
