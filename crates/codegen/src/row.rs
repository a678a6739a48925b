//! Calling conventions that lay all arguments out as one row of words, whose first few travel in
//! registers.

use planum_ir::{Access, Align, Function, Passing, Type, Value};

use crate::{ArgCursor, ArgLayout, IrBuilder, Piece, Place, Reg, RegisterSaves, VarArgs};

/// The caller reserves stack for the whole row, so a variadic callee can store the registers beside
/// the rest.
pub struct ArgumentRow {
    pub word_bytes: u32,
    /// No argument is aligned further than this.
    pub max_align: Align,
    pub regs: &'static [Reg],
}

impl ArgumentRow {
    /// The part of the row that travels in registers.
    pub const fn home_bytes(&self) -> u32 {
        self.word_bytes * self.regs.len() as u32
    }

    fn word(&self) -> Type {
        Type::int_of_bytes(self.word_bytes).expect("a word is an integer")
    }

    fn word_align(&self) -> Align {
        Align::of(self.word_bytes.into())
    }

    /// The size of an argument in whole words, and the alignment of its first one.
    fn shape(&self, func: &Function, ty: Type, passing: Passing) -> (u32, Align) {
        let (size, align) = match passing {
            Passing::ByValue { size, align } => (size, align),
            _ => (func.size_of(ty), func.align_of(ty)),
        };
        (
            size.next_multiple_of(self.word_bytes),
            align.clamp(self.word_align(), self.max_align),
        )
    }

    pub fn place_at(&self, offset: u32) -> Place {
        self.regs
            .get((offset / self.word_bytes) as usize)
            .map_or(Place::Stack(offset), |&reg| Place::Reg(reg))
    }

    /// Gives the next argument its stretch of the row.
    pub fn take(
        &self,
        func: &Function,
        cursor: &mut ArgCursor,
        ty: Type,
        passing: Passing,
    ) -> std::ops::Range<u32> {
        let (size, align) = self.shape(func, ty, passing);
        let start = align.round_up(cursor.stack.into()) as u32;
        cursor.stack = start.saturating_add(size);
        start..cursor.stack
    }

    /// An argument cut into words. Of one passed by value, what lies beyond the registers is copied
    /// as memory.
    pub fn in_words(&self, stretch: std::ops::Range<u32>, passing: Passing) -> ArgLayout {
        let by_value = matches!(passing, Passing::ByValue { .. });
        let end = if by_value {
            stretch.end.min(self.home_bytes())
        } else {
            stretch.end
        };
        let piece = |at: u32| Piece {
            offset: at - stretch.start,
            ty: self.word(),
            place: self.place_at(at),
        };
        let pieces = (stretch.start..end)
            .step_by(self.word_bytes as usize)
            .map(piece)
            .collect();
        ArgLayout {
            pieces,
            memory: by_value.then_some(stretch.start),
        }
    }

    pub fn register_saves(&self, named: ArgCursor) -> RegisterSaves {
        let save = |offset: u32| Piece {
            offset,
            ty: self.word(),
            place: self.place_at(offset),
        };
        let offsets = (named.stack..self.home_bytes()).step_by(self.word_bytes as usize);
        RegisterSaves {
            pieces: offsets.map(save).collect(),
            area: None,
        }
    }

    /// A `va_list` is a pointer into the row.
    pub fn va_start(&self, b: &mut IrBuilder<'_>, list: Value, var_args: VarArgs) {
        let next = b.offset(var_args.incoming, var_args.cursor.stack.into());
        b.store(next, list, 0, Access::aligned(self.word_align()));
    }

    /// Steps past the next argument, and gives the address of its first word.
    pub fn va_arg(&self, b: &mut IrBuilder<'_>, list: Value, ty: Type, passing: Passing) -> Value {
        let (size, align) = self.shape(b, ty, passing);
        let access = Access::aligned(self.word_align());
        let next = b.load(Type::Ptr, list, 0, access);
        let argument = if align > self.word_align() {
            b.align_pointer(next, align)
        } else {
            next
        };
        let after = b.offset(argument, size.into());
        b.store(after, list, 0, access);
        argument
    }
}
