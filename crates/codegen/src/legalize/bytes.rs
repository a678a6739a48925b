//! Reading the bytes of some values as other values: for bit casts, and for arguments in registers.

use planum_ir::{Access, Align, BinaryOp, CastOp, Field, Op, Type, Value};
use planum_target::Endian;

use super::Legalizer;
use super::parts::Leaves;
use crate::Machine;

/// The bytes of an object, held in legal values.
pub(super) struct Image<'a> {
    leaves: &'a [(u32, Value)],
    /// A copy in memory, made when some read needs one.
    memory: Option<Value>,
    size: u32,
}

impl<'a> Image<'a> {
    pub fn new(leaves: &'a [(u32, Value)], size: u32) -> Image<'a> {
        Image {
            leaves,
            memory: None,
            size,
        }
    }
}

impl<M: Machine> Legalizer<'_, M> {
    pub(super) fn bitcast(&mut self, arg: Value, ty: Type) -> Value {
        let leaves = self.leaves(arg);
        if self.machine.is_legal(ty) && self.machine.is_legal(self.builder.ty(arg)) {
            return self.read_from_memory(
                &mut Image::new(&leaves, self.builder.size_of(ty)),
                Field { offset: 0, ty },
            );
        }
        self.reinterpret(&leaves, ty)
    }

    pub(super) fn reinterpret(&mut self, leaves: &[(u32, Value)], ty: Type) -> Value {
        let mut image = Image::new(leaves, self.builder.size_of(ty));
        self.assemble(ty, 0, &mut |this, field| this.read(&mut image, field))
    }

    /// The bytes at a field's offset, as its legal type. Those that no leaf covers are unspecified.
    pub(super) fn read(&mut self, image: &mut Image<'_>, field: Field) -> Value {
        let size = self.builder.size_of(field.ty);
        let word = self.builder.target.pointer_bytes();
        let mut sources = Leaves::new();
        for &(offset, leaf) in image.leaves {
            let end = offset + self.builder.size_of(self.builder.ty(leaf));
            if offset < field.offset + size && field.offset < end {
                sources.push((offset, leaf));
            }
        }
        match sources[..] {
            [] => self.builder.undef(field.ty),
            [(offset, leaf)]
                if offset == field.offset
                    && self.builder.size_of(self.builder.ty(leaf)) == size =>
            {
                self.builder.bitcast(leaf, field.ty)
            }
            _ if size > word
                || sources
                    .iter()
                    .any(|&(_, leaf)| self.builder.size_of(self.builder.ty(leaf)) > word) =>
            {
                self.read_from_memory(image, field)
            }
            _ => {
                let mut bits = None;
                for (offset, leaf) in sources {
                    let part = self.shift_into_place(leaf, offset, field.offset, size);
                    bits = Some(
                        bits.map_or(part, |bits| self.builder.binary(BinaryOp::Or, bits, part)),
                    );
                }
                self.builder
                    .bitcast(bits.expect("some leaf overlaps"), field.ty)
            }
        }
    }

    /// What the leaf at `offset` adds to the integer of `size` bytes at `start`.
    fn shift_into_place(&mut self, leaf: Value, offset: u32, start: u32, size: u32) -> Value {
        let leaf_size = self.builder.size_of(self.builder.ty(leaf));
        let ty = self.int_type(size);
        if *self.builder.op(leaf) == Op::Undef {
            return self.builder.int(ty, 0);
        }
        let up = 8 * match self.builder.target.endian() {
            Endian::Little => i64::from(offset) - i64::from(start),
            Endian::Big => i64::from(start + size) - i64::from(offset + leaf_size),
        };
        let leaf_type = self.int_type(leaf_size);
        let mut bits = self.builder.bitcast(leaf, leaf_type);
        if up < 0 {
            bits = self.builder.binary_imm(BinaryOp::LShr, bits, -up);
        }
        bits = self.builder.resize(CastOp::ZExt, bits, ty);
        if up > 0 {
            self.builder.binary_imm(BinaryOp::Shl, bits, up)
        } else {
            bits
        }
    }

    fn read_from_memory(&mut self, image: &mut Image<'_>, field: Field) -> Value {
        let align = Align::of(self.builder.target.max_align().into());
        let memory = *image.memory.get_or_insert_with(|| {
            let memory = self.temporary(align.round_up(image.size.into()) as u32);
            for &(offset, leaf) in image.leaves {
                self.builder.store(
                    leaf,
                    memory,
                    offset as i32,
                    Access::aligned(align.at(offset.into())),
                );
            }
            memory
        });
        self.builder.load(
            field.ty,
            memory,
            field.offset as i32,
            Access::aligned(align.at(field.offset.into())),
        )
    }
}
