//! The System V calling convention (psABI, section 3.2.3), and that of Windows.

use planum_codegen::{
    Abi, ArgCursor, ArgLayout, IrBuilder, Piece, Pieces, Place, Reg, RegisterSaves, VarArgs, Width,
};
use planum_ir::{
    Access, AggregateKind, Align, BinaryOp, CastOp, Field, Function, IntCond, Lane, Passing,
    Signature, SlotData, SlotKind, Type, Value, VectorType,
};
use planum_target::Rules;
use smallvec::SmallVec;

use crate::code::X86;
use crate::regs::*;

/// The fields of a `va_list`.
const INT_OFFSET: i32 = 0;
const FLOAT_OFFSET: i32 = 4;
const OVERFLOW_AREA: i32 = 8;
const SAVE_AREA: i32 = 16;

/// The save area has no room for more of a register.
const WIDEST_UNNAMED: u32 = 16;

/// Where the integer registers end in the save area, and where the vector registers do.
const INT_SAVE_END: u32 = 48;
const FLOAT_SAVE_END: u32 = 176;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Class {
    None,
    Integer,
    Sse,
    SseUp,
    X87,
    X87Up,
}

/// The registers' worth of bytes that a value is passed as; `None` for the class MEMORY.
fn eightbytes(func: &Function, ty: Type, widest: u32) -> Option<SmallVec<[Field; 2]>> {
    let whole = [Field { offset: 0, ty }];
    let fields = match ty {
        Type::Aggregate(aggregate) => &func.aggregate(aggregate).fields[..],
        _ if ty.is_scalar() && ty != Type::I128 => return Some(whole[..].into()),
        _ => &whole,
    };
    let size = func.size_of(ty);
    if size > 16 {
        // Of longer values only a vector has a register, alone or as all that a record holds.
        let is_vector = |field: &Field| match field.ty {
            Type::Vector(vector) => vector.bytes() == size && vector.lane != Lane::I128,
            _ => false,
        };
        return (size <= widest && matches!(fields, [only] if is_vector(only)))
            .then(|| fields.into());
    }
    let mut classes = [Class::None; 2];
    for field in fields {
        if field.offset % func.align_of(field.ty).bytes() != 0 {
            return None;
        }
        let own: &[Class] = match (field.ty, func.size_of(field.ty)) {
            (Type::I128, _) => &[Class::Integer, Class::Integer],
            (Type::F80, _) => &[Class::X87, Class::X87Up],
            (Type::Vector(vector), ..16) if vector.lanes() == 1 && field.ty.lane().is_float() => {
                return None;
            }
            (_, 16) => &[Class::Sse, Class::SseUp],
            (Type::F32 | Type::F64, _) | (Type::Vector(_), 8) => &[Class::Sse],
            _ => &[Class::Integer],
        };
        for (class, &own) in classes[field.offset as usize / 8..].iter_mut().zip(own) {
            *class = if *class == Class::Integer {
                *class
            } else {
                own
            };
        }
    }
    let piece = |(offset, class): (u32, Class)| {
        let short = size.saturating_sub(offset) <= 4;
        let ty = match class {
            Class::Sse if classes[1] == Class::SseUp => Type::F128,
            Class::Sse => [Type::F64, Type::F32][usize::from(short)],
            Class::Integer => [Type::I64, Type::I32][usize::from(short)],
            Class::X87 => Type::F80,
            Class::None | Class::SseUp | Class::X87Up => return None,
        };
        Some(Field { offset, ty })
    };
    Some([0, 8].into_iter().zip(classes).filter_map(piece).collect())
}

/// The eightbytes of an argument that may travel in registers.
fn argument_eightbytes(
    func: &Function,
    ty: Type,
    passing: Passing,
    widest: u32,
) -> Option<SmallVec<[Field; 2]>> {
    eightbytes(func, ty, widest).filter(|parts| {
        !matches!(passing, Passing::ByValue { .. }) && parts.iter().all(|part| part.ty != Type::F80)
    })
}

/// The size and alignment of an argument on the stack.
fn stack_shape(func: &Function, ty: Type, passing: Passing) -> (u32, Align) {
    let (size, align) = match passing {
        Passing::ByValue { size, align } => (size, align),
        _ if matches!(ty, Type::Vector(_)) => {
            (func.size_of(ty), Align::of(func.size_of(ty).into()))
        }
        _ => (func.size_of(ty), func.align_of(ty)),
    };
    (size.next_multiple_of(8), align.max(Align::of(8)))
}

fn is_in_vector_register(ty: Type) -> bool {
    Width::of(ty) != Width::Word
}

fn float_count(parts: &[Field]) -> usize {
    parts
        .iter()
        .filter(|part| is_in_vector_register(part.ty))
        .count()
}

fn aligned(bytes: u64) -> Access {
    Access::aligned(Align::of(bytes))
}

const MICROSOFT_ARGS: [Reg; 4] = [RCX, RDX, R8, R9];

/// Each argument has a word of the stack, and the first four travel in a register instead. An
/// unnamed number travels in the registers of both banks.
fn place_microsoft_arg(cursor: &mut ArgCursor, ty: Type, is_named: bool) -> ArgLayout {
    let index = cursor.count as usize;
    cursor.count += 1;
    cursor.stack = 8 * cursor.count;
    let Some(&general) = MICROSOFT_ARGS.get(index) else {
        return ArgLayout {
            pieces: Pieces::new(),
            memory: Some(cursor.stack - 8),
        };
    };
    let piece = |ty, reg| Piece {
        offset: 0,
        ty,
        place: Place::Reg(reg),
    };
    let mut pieces = Pieces::new();
    if ty.is_float() {
        pieces.push(piece(ty, X86::FLOAT_ARGS[index]));
    }
    if !(ty.is_float() && is_named) {
        let is_integer = ty.is_scalar() && !ty.is_float();
        pieces.push(piece(if is_integer { ty } else { Type::I64 }, general));
    }
    ArgLayout {
        pieces,
        memory: None,
    }
}

impl X86 {
    fn widest_in_register(&self) -> u32 {
        self.settings.widest_vector_bytes().unwrap_or_default()
    }
}

impl Abi for X86 {
    const INT_ARGS: &[Reg] = &[RDI, RSI, RDX, RCX, R8, R9];
    const FLOAT_ARGS: &[Reg] = &[
        xmm(0),
        xmm(1),
        xmm(2),
        xmm(3),
        xmm(4),
        xmm(5),
        xmm(6),
        xmm(7),
    ];
    const INT_RESULT: Reg = RAX;
    const FLOAT_RESULT: Reg = xmm(0);
    const HOME_BYTES: u32 = 0;
    const CHAIN: Option<Reg> = Some(R10);
    const EXCEPTION: Option<[Reg; 2]> = Some([RAX, RDX]);

    fn home_bytes(sig: &Signature) -> u32 {
        8 * MICROSOFT_ARGS.len() as u32 * u32::from(sig.is_microsoft)
    }

    fn write_trampoline(
        &self,
        b: &mut IrBuilder<'_>,
        room: Value,
        function: Value,
        chain: Value,
    ) -> bool {
        // The two loads are relative to the code, and find their words right behind it.
        const CODE: [u8; 24] = [
            0xf3, 0x0f, 0x1e, 0xfa, // endbr64
            0x4c, 0x8b, 0x15, 21, 0, 0, 0, // mov chain(%rip), %r10
            0xff, 0x25, 7, 0, 0, 0, // jmp *function(%rip)
            0, 0, 0, 0, 0, 0, 0,
        ];
        let words = CODE
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| b.int(Type::I64, i64::from_le_bytes(bytes)));
        let words: SmallVec<[Value; 5]> = words.chain([function, chain]).collect();
        for (word, offset) in words.into_iter().zip((0..).step_by(8)) {
            b.store(word, room, offset, Access::aligned(Align::of(8)));
        }
        true
    }

    #[inline]
    fn is_simple_arg(&self, ty: Type) -> bool {
        !matches!(
            ty,
            Type::I128 | Type::F80 | Type::F128 | Type::Vector(_) | Type::Aggregate(_)
        )
    }

    #[inline]
    fn is_simple_result(&self, ty: Type) -> bool {
        self.is_simple_arg(ty)
    }

    fn place_arg(
        &self,
        func: &Function,
        cursor: &mut ArgCursor,
        sig: &Signature,
        ty: Type,
        passing: Passing,
    ) -> ArgLayout {
        let is_named = sig.fixed.is_none_or(|named| cursor.count < named);
        if sig.is_microsoft {
            return place_microsoft_arg(cursor, ty, is_named);
        }
        let fits = |parts: &SmallVec<[Field; 2]>| {
            usize::from(cursor.floats) + float_count(parts) <= Self::FLOAT_ARGS.len()
                && usize::from(cursor.ints) + parts.len() - float_count(parts)
                    <= Self::INT_ARGS.len()
        };
        let widest = if is_named {
            self.widest_in_register()
        } else {
            WIDEST_UNNAMED
        };
        let parts = argument_eightbytes(func, ty, passing, widest).filter(fits);
        cursor.count += 1;
        if let Some(parts) = parts {
            let piece = |&Field { offset, ty }: &Field| {
                let (regs, taken) = if is_in_vector_register(ty) {
                    (Self::FLOAT_ARGS, &mut cursor.floats)
                } else {
                    (Self::INT_ARGS, &mut cursor.ints)
                };
                *taken += 1;
                Piece {
                    offset,
                    ty,
                    place: Place::Reg(regs[usize::from(*taken) - 1]),
                }
            };
            return ArgLayout {
                pieces: parts.iter().map(piece).collect(),
                memory: None,
            };
        }
        let (size, align) = stack_shape(func, ty, passing);
        let offset = align.round_up(cursor.stack.into()) as u32;
        cursor.stack = offset.saturating_add(size);
        cursor.realign = cursor
            .realign
            .max(Some(align).filter(|align| align.bytes() > 16));
        ArgLayout {
            pieces: Pieces::new(),
            memory: Some(offset),
        }
    }

    fn place_result(&self, func: &Function, ty: Type) -> Option<Pieces> {
        let parts = match ty {
            Type::Aggregate(aggregate)
                if let complex = func.aggregate(aggregate)
                    && complex.kind == AggregateKind::Complex
                    && complex.fields.len() == 2
                    && complex.fields.iter().all(|field| field.ty == Type::F80) =>
            {
                complex.fields[..].into()
            }
            _ => eightbytes(func, ty, self.widest_in_register())?,
        };
        let mut ints = [RAX, RDX].into_iter();
        let mut floats = [xmm(0), xmm(1)].into_iter();
        let mut x87 = X87_RESULTS.into_iter();
        let piece = |&Field { offset, ty }: &Field| {
            let regs = if ty == Type::F80 {
                &mut x87
            } else if is_in_vector_register(ty) {
                &mut floats
            } else {
                &mut ints
            };
            Some(Piece {
                offset,
                ty,
                place: Place::Reg(regs.next()?),
            })
        };
        parts.iter().map(piece).collect()
    }

    fn register_saves(&self, named: ArgCursor) -> RegisterSaves {
        let vector = Type::Vector(VectorType::new(Lane::I64, 2).expect("two lanes are a vector"));
        let save = |ty: Type| {
            move |(offset, &reg): (u32, &Reg)| Piece {
                offset,
                ty,
                place: Place::Reg(reg),
            }
        };
        let ints = (0..)
            .step_by(8)
            .zip(Self::INT_ARGS)
            .skip(named.ints.into())
            .map(save(Type::I64));
        let floats = (INT_SAVE_END..)
            .step_by(16)
            .zip(Self::FLOAT_ARGS)
            .skip(named.floats.into())
            .map(save(vector));
        let mut pieces: Vec<Piece> = ints.collect();
        if !self.settings.rules.contains(Rules::NO_IMPLICIT_FLOAT) {
            pieces.extend(floats);
        }
        RegisterSaves {
            pieces,
            area: Some(FLOAT_SAVE_END),
        }
    }

    fn va_start(
        &self,
        b: &mut IrBuilder<'_>,
        list: Value,
        VarArgs {
            cursor,
            incoming,
            saved,
        }: VarArgs,
    ) {
        let ints = b.int(Type::I32, 8 * i64::from(cursor.ints));
        let floats = b.int(
            Type::I32,
            i64::from(INT_SAVE_END) + 16 * i64::from(cursor.floats),
        );
        let overflow = b.offset(incoming, cursor.stack.into());
        for (value, field) in [
            (ints, INT_OFFSET),
            (floats, FLOAT_OFFSET),
            (overflow, OVERFLOW_AREA),
            (saved, SAVE_AREA),
        ] {
            b.store(value, list, field, aligned(4));
        }
    }

    /// It selects between the save area and the stack, since the legalizer adds no branches.
    fn va_arg(&self, b: &mut IrBuilder<'_>, list: Value, ty: Type, passing: Passing) -> Value {
        let (size, align) = stack_shape(b, ty, passing);
        let overflow = b.load(Type::Ptr, list, OVERFLOW_AREA, aligned(8));
        let on_stack = if align.bytes() > 8 {
            b.align_pointer(overflow, align)
        } else {
            overflow
        };
        let after = b.offset(on_stack, size.into());
        let Some(parts) = argument_eightbytes(b, ty, passing, WIDEST_UNNAMED) else {
            b.store(after, list, OVERFLOW_AREA, aligned(8));
            return on_stack;
        };
        let floats = float_count(&parts) as u32;
        let banks = [
            (INT_OFFSET, parts.len() as u32 - floats, 8, INT_SAVE_END),
            (FLOAT_OFFSET, floats, 16, FLOAT_SAVE_END),
        ];
        let mut offsets = [overflow; 2];
        let mut fits = None;
        for (offset, (field, count, step, end)) in
            offsets.iter_mut().zip(banks).filter(|(_, bank)| bank.1 > 0)
        {
            *offset = b.load(Type::I32, list, field, aligned(4));
            let has_room = b.compare_imm(IntCond::ULe, *offset, (end - count * step).into());
            fits = Some(fits.map_or(has_room, |fits| b.binary(BinaryOp::And, fits, has_room)));
        }
        let Some(fits) = fits else { return on_stack };
        let in_registers = gather_saved(b, list, &parts, offsets);
        for (offset, (field, count, step, _)) in offsets
            .into_iter()
            .zip(banks)
            .filter(|(_, bank)| bank.1 > 0)
        {
            let advanced = b.binary_imm(BinaryOp::Add, offset, (count * step).into());
            let offset = b.select(fits, advanced, offset);
            b.store(offset, list, field, aligned(4));
        }
        let overflow = b.select(fits, overflow, after);
        b.store(overflow, list, OVERFLOW_AREA, aligned(8));
        let source = |b: &mut IrBuilder<'_>, at: usize| {
            let stacked = b.offset(on_stack, parts[at].offset.into());
            b.select(fits, in_registers[at], stacked)
        };
        if parts.len() == 1 && parts[0].offset == 0 {
            return source(b, 0);
        }
        let copy = b.new_slot(SlotData {
            size: 16,
            align: Align::of(16),
            kind: SlotKind::Plain,
        });
        for (at, part) in parts.iter().enumerate() {
            let from = source(b, at);
            let bits = b.load(Type::I64, from, 0, aligned(8));
            b.store(bits, copy, part.offset as i32, aligned(8));
        }
        copy
    }
}

/// The address of each part in the save area, given the list's offsets for the two banks.
fn gather_saved(
    b: &mut IrBuilder<'_>,
    list: Value,
    parts: &[Field],
    offsets: [Value; 2],
) -> SmallVec<[Value; 2]> {
    let area = b.load(Type::Ptr, list, SAVE_AREA, aligned(8));
    let mut taken = [0; 2];
    let address = |part: &Field| {
        let bank = usize::from(is_in_vector_register(part.ty));
        let offset = b.cast(CastOp::ZExt, offsets[bank], Type::I64);
        let first = b.index(area, offset, 1);
        taken[bank] += 1;
        b.offset(first, (taken[bank] - 1) * [8, 16][bank])
    };
    parts.iter().map(address).collect()
}
