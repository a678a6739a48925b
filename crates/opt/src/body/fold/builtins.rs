//! Folds that read constant data: loads, and calls of the C library.

use planum_ir::*;
use planum_target::Endian;

use super::fast_math::fold_mathematics;
use crate::body::{Body, Context};
use crate::unit::library::Library;

impl<'a> Context<'a> {
    /// The unchanging data at a constant address, and the offset into it.
    fn constant_data(&self, addr: Value, offset: i64) -> Option<(&'a Data, u64)> {
        let Op::Global {
            global,
            offset: more,
        } = *self.op(addr)
        else {
            return None;
        };
        Some((
            self.unit.constant_data(global)?,
            u64::try_from(offset.checked_add(more.into())?).ok()?,
        ))
    }

    /// The characters of a constant string, without its null.
    fn constant_string(&self, addr: Value) -> Option<&'a [u8]> {
        let (data, start) = self
            .constant_data(addr, 0)
            .filter(|(data, _)| data.relocs.is_empty())?;
        let rest = data.bytes.get(start as usize..).unwrap_or_default();
        let length = rest
            .iter()
            .position(|&byte| byte == 0)
            .unwrap_or(rest.len());
        (start + (length as u64) < data.size).then(|| &rest[..length])
    }
}

pub fn fold_load(body: &mut Body, addr: Value, offset: i64, ty: Type) -> Option<Value> {
    let (data, start) = body.constant_data(addr, offset)?;
    let end = start + u64::from(body.size_of(ty));
    if end > data.size || !ty.is_scalar() {
        return None;
    }
    let next = data
        .relocs
        .partition_point(|reloc| reloc.offset + u64::from(reloc.size) <= start);
    if let Some(reloc) = data.relocs.get(next).filter(|reloc| reloc.offset < end) {
        let is_whole =
            reloc.offset == start && u64::from(reloc.size) == end - start && reloc.minus.is_none();
        if !is_whole {
            return None;
        }
        let offset = i32::try_from(reloc.addend).ok()?;
        let address = body.global_address(reloc.target, offset);
        return Some(body.bitcast(address, ty));
    }
    let bytes =
        (start..end).map(|at| u128::from(data.bytes.get(at as usize).copied().unwrap_or(0)));
    let append = |bits: u128, byte| bits << 8 | byte;
    let bits = if body.target.endian() == Endian::Big {
        bytes.fold(0, append)
    } else {
        bytes.rev().fold(0, append)
    };
    Some(body.constant(ty, bits))
}

/// What a call of the C library gives. Any effect that it has is put at the cursor.
pub fn fold_library_call(
    body: &mut Body,
    routine: Library,
    args: &[Value],
    ty: Type,
) -> Option<Value> {
    if let [x, y] = *args
        && ty.is_float()
        && body.ty(x) == ty
        && body.ty(y) == ty
    {
        return fold_mathematics(body, routine, x, y);
    }
    let is_size = |body: &Body, value| body.ty(value) == body.index_type();
    if args
        .first()
        .is_none_or(|&first| body.ty(first) != Type::Ptr)
    {
        return None;
    }
    match (routine, args) {
        (Library::Strlen, &[text]) if ty.is_int() => {
            Some(body.int(ty, body.constant_string(text)?.len() as i64))
        }
        (Library::Strcmp, &[a, b]) if ty.is_int() => Some(body.int(
            ty,
            body.constant_string(a)?.cmp(body.constant_string(b)?) as i64,
        )),
        (Library::Memcmp, &[a, b, size]) if ty.is_int() => {
            let size = body.as_size(size)? as usize;
            let prefix = |text| body.constant_string(text)?.get(..size);
            let order = if size == 0 {
                0
            } else {
                prefix(a)?.cmp(prefix(b)?) as i64
            };
            Some(body.int(ty, order))
        }
        (Library::Strcpy, &[to, from]) if ty == Type::Ptr => {
            let size = body.size(body.constant_string(from)?.len() as i64 + 1);
            fold_library_call(body, Library::Memcpy, &[to, from, size], ty)
        }
        (Library::Memcpy | Library::Memmove, &[to, from, size])
            if ty == Type::Ptr && body.ty(from) == ty && is_size(body, size) =>
        {
            let kind = if routine == Library::Memcpy {
                CopyKind::Disjoint
            } else {
                CopyKind::Overlapping
            };
            body.copy_bytes(to, from, size, Align::BYTE, kind);
            Some(to)
        }
        (Library::Memset, &[to, byte, size])
            if ty == Type::Ptr && body.ty(byte) == Type::I32 && is_size(body, size) =>
        {
            let byte = body.cast(CastOp::Trunc, byte, Type::I8);
            body.fill(to, byte, size, Align::BYTE);
            Some(to)
        }
        _ => None,
    }
}
