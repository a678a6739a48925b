//! The AAPCS64. The rules that the comments name are those of its section 6.8.2.

use planum_codegen::{
    Abi, ArgCursor, ArgLayout, Bank, IrBuilder, Piece, Pieces, Place, Reg, RegisterSaves, VarArgs,
    Width,
};
use planum_ir::{
    Access, Align, BinaryOp, CastOp, Field, Function, IntCond, Lane, Passing, Routine, Signature,
    SlotData, SlotKind, Type, Value,
};
use planum_target::Rules;
use smallvec::SmallVec;

use crate::code::Arm64;
use crate::isa::*;
use crate::regs::{self, *};

const ARGUMENT_REGISTERS: u8 = 8;
const MOST_HOMOGENEOUS_MEMBERS: usize = 4;
const MOST_GENERAL_BYTES: u32 = 16;

/// The fields of a `va_list`.
const STACK: i32 = 0;

/// Where a `va_list` says how to find the saved registers of one bank.
#[derive(Clone, Copy)]
struct SaveArea {
    /// The field with the address of its end.
    top: i32,
    /// The field with the next register's offset from there, which is negative while there is one.
    offset: i32,
    register_bytes: u32,
    /// Where it ends in the room for both.
    end: u32,
}

const GENERAL_AREA: SaveArea = SaveArea {
    top: 8,
    offset: 24,
    register_bytes: 8,
    end: 64,
};
const VECTOR_AREA: SaveArea = SaveArea {
    top: 16,
    offset: 28,
    register_bytes: 16,
    end: 192,
};

/// A value as it travels in the registers of one bank.
struct Class {
    bank: Bank,
    parts: SmallVec<[Field; 4]>,
}

/// What a float or a vector of 8 or 16 bytes is to a homogeneous aggregate: its size, and whether it
/// is a vector.
fn fundamental(func: &Function, ty: Type) -> Option<(u32, bool)> {
    let size = func.size_of(ty);
    match ty {
        Type::Vector(_) => matches!(size, 8 | 16).then_some((size, true)),
        _ => ty.is_float().then_some((size, false)),
    }
}

/// `None` for what is passed by the address of a copy (B.4).
fn classify(func: &Function, ty: Type) -> Option<Class> {
    let whole = [Field { offset: 0, ty }];
    let fields = match ty {
        Type::Aggregate(aggregate) => &func.aggregate(aggregate).fields[..],
        _ => &whole,
    };
    let size = func.size_of(ty);
    if let Some(kind) = fields.first().and_then(|first| fundamental(func, first.ty))
        && fields.len() <= MOST_HOMOGENEOUS_MEMBERS
        && kind.0 * fields.len() as u32 == size
        && fields
            .iter()
            .all(|field| fundamental(func, field.ty) == Some(kind))
    {
        let held = |&Field { offset, ty }: &Field| match ty {
            Type::Vector(vector) if vector.lane == Lane::I128 => Field {
                offset,
                ty: Type::F128,
            },
            _ => Field { offset, ty },
        };
        return Some(Class {
            bank: Bank::Float,
            parts: fields.iter().map(held).collect(),
        });
    }
    let word = |offset: u32| match ty {
        _ if ty.is_scalar() && ty != Type::I128 => Field { offset, ty },
        _ if size - offset <= 4 => Field {
            offset,
            ty: Type::I32,
        },
        _ => Field {
            offset,
            ty: Type::I64,
        },
    };
    (size <= MOST_GENERAL_BYTES).then(|| Class {
        bank: Bank::Int,
        parts: (0..size).step_by(8).map(word).collect(),
    })
}

impl Class {
    fn pieces(&self, first: u8) -> Pieces {
        let reg = |number| {
            if self.bank == Bank::Int {
                x(number)
            } else {
                v(number)
            }
        };
        let piece = |(&Field { offset, ty }, number)| Piece {
            offset,
            ty,
            place: Place::Reg(reg(number)),
        };
        self.parts.iter().zip(first..).map(piece).collect()
    }

    /// C.10: such a pair begins at an even register.
    fn starts_even(&self, align: Align) -> bool {
        self.bank == Bank::Int && self.parts.len() == 2 && align.bytes() == 16
    }
}

fn stack_align(func: &Function, ty: Type) -> Align {
    func.align_of(ty).clamp(Align::of(8), Align::of(16))
}

fn aligned(bytes: u64) -> Access {
    Access::aligned(Align::of(bytes))
}

impl Abi for Arm64 {
    const INT_ARGS: &[Reg] = &[x(0), x(1), x(2), x(3), x(4), x(5), x(6), x(7)];
    const FLOAT_ARGS: &[Reg] = &[v(0), v(1), v(2), v(3), v(4), v(5), v(6), v(7)];
    const INT_RESULT: Reg = x(0);
    const FLOAT_RESULT: Reg = v(0);
    const HOME_BYTES: u32 = 0;
    const CHAIN: Option<Reg> = Some(regs::CHAIN);
    const RESULT_ADDRESS: Option<Reg> = Some(regs::RESULT_ADDRESS);
    const EXCEPTION: Option<[Reg; 2]> = Some([x(0), x(1)]);

    fn write_trampoline(
        &self,
        b: &mut IrBuilder<'_>,
        room: Value,
        function: Value,
        chain: Value,
    ) -> bool {
        // The two loads find their words right behind the code.
        let code = [
            BTI_CALL.word(),
            LDR_LITERAL.at(Size::Double).d(IP1).skipping(3),
            LDR_LITERAL.at(Size::Double).d(regs::CHAIN).skipping(4),
            BR.word().n(IP1),
        ];
        for (word, offset) in code.into_iter().zip((0..).step_by(4)) {
            let word = b.constant(Type::I32, word.0.into());
            b.store(word, room, offset, aligned(4));
        }
        b.store(function, room, 16, aligned(8));
        b.store(chain, room, 24, aligned(8));
        let end = b.offset(room, 16);
        b.call_routine(Type::Void, Routine::ClearCache, &[room, end]);
        true
    }

    #[inline]
    fn is_simple_arg(&self, ty: Type) -> bool {
        !matches!(
            ty,
            Type::I128 | Type::F128 | Type::Vector(_) | Type::Aggregate(_)
        )
    }

    #[inline]
    fn is_simple_result(&self, ty: Type) -> bool {
        self.is_simple_arg(ty)
    }

    fn passes_by_address(&self, func: &Function, ty: Type, passing: Passing) -> bool {
        matches!(passing, Passing::ByValue { .. }) || classify(func, ty).is_none()
    }

    fn place_arg(
        &self,
        func: &Function,
        cursor: &mut ArgCursor,
        _: &Signature,
        ty: Type,
        _: Passing,
    ) -> ArgLayout {
        let class = classify(func, ty).expect("a large argument has become its address");
        let taken = if class.bank == Bank::Int {
            &mut cursor.ints
        } else {
            &mut cursor.floats
        };
        if class.starts_even(func.align_of(ty)) {
            *taken = taken.next_multiple_of(2);
        }
        let first = *taken;
        let end = first + class.parts.len() as u8;
        // C.3 and C.13: once an argument has gone to the stack, no later one gets such a register.
        *taken = end.min(ARGUMENT_REGISTERS);
        if end <= ARGUMENT_REGISTERS {
            return ArgLayout {
                pieces: class.pieces(first),
                memory: None,
            };
        }
        let offset = stack_align(func, ty).round_up(cursor.stack.into()) as u32;
        cursor.stack = offset + func.size_of(ty).next_multiple_of(8);
        ArgLayout {
            pieces: Pieces::new(),
            memory: Some(offset),
        }
    }

    fn place_result(&self, func: &Function, ty: Type) -> Option<Pieces> {
        Some(classify(func, ty)?.pieces(0))
    }

    fn register_saves(&self, named: ArgCursor) -> RegisterSaves {
        let saves = |area: SaveArea, regs: &'static [Reg], named: u8, ty: Type| {
            (named..ARGUMENT_REGISTERS).map(move |number| Piece {
                offset: area.end - area.register_bytes * u32::from(ARGUMENT_REGISTERS - number),
                ty,
                place: Place::Reg(regs[usize::from(number)]),
            })
        };
        let mut pieces: Vec<Piece> =
            saves(GENERAL_AREA, Self::INT_ARGS, named.ints, Type::I64).collect();
        if self.follows(Rules::GENERAL_REGISTERS_ONLY) {
            return RegisterSaves {
                pieces,
                area: Some(GENERAL_AREA.end),
            };
        }
        pieces.extend(saves(
            VECTOR_AREA,
            Self::FLOAT_ARGS,
            named.floats,
            Type::F128,
        ));
        RegisterSaves {
            pieces,
            area: Some(VECTOR_AREA.end),
        }
    }

    fn va_start(&self, b: &mut IrBuilder<'_>, list: Value, var_args: VarArgs) {
        let VarArgs {
            mut cursor,
            incoming,
            saved,
        } = var_args;
        if self.follows(Rules::GENERAL_REGISTERS_ONLY) {
            cursor.floats = ARGUMENT_REGISTERS;
        }
        let stack = b.offset(incoming, cursor.stack.into());
        b.store(stack, list, STACK, aligned(8));
        for (area, named) in [(GENERAL_AREA, cursor.ints), (VECTOR_AREA, cursor.floats)] {
            let top = b.offset(saved, area.end.into());
            b.store(top, list, area.top, aligned(8));
            let left = area.register_bytes * u32::from(ARGUMENT_REGISTERS - named);
            let offset = b.int(Type::I32, -i64::from(left));
            b.store(offset, list, area.offset, aligned(4));
        }
    }

    /// It selects between the save area and the stack, since the legalizer adds no branches.
    fn va_arg(&self, b: &mut IrBuilder<'_>, list: Value, ty: Type, passing: Passing) -> Value {
        if self.passes_by_address(b, ty, passing) {
            let address = self.va_arg(b, list, Type::Ptr, Passing::Direct);
            return b.load(Type::Ptr, address, 0, aligned(8));
        }
        let class = classify(b, ty).expect("it is passed as it is");
        let area = if class.bank == Bank::Int {
            GENERAL_AREA
        } else {
            VECTOR_AREA
        };
        let mut offset = b.load(Type::I32, list, area.offset, aligned(4));
        if class.starts_even(b.align_of(ty)) {
            offset = b.binary_imm(BinaryOp::Add, offset, 15);
            offset = b.binary_imm(BinaryOp::And, offset, -16);
        }
        let needed = area.register_bytes * class.parts.len() as u32;
        let advanced = b.binary_imm(BinaryOp::Add, offset, needed.into());
        let top = b.load(Type::Ptr, list, area.top, aligned(8));
        let wide_offset = b.cast(CastOp::SExt, offset, Type::I64);
        let in_registers = b.index(top, wide_offset, 1);
        b.store(advanced, list, area.offset, aligned(4));

        let stack = b.load(Type::Ptr, list, STACK, aligned(8));
        let align = stack_align(b, ty);
        let on_stack = if align.bytes() > 8 {
            b.align_pointer(stack, align)
        } else {
            stack
        };
        let after = b.offset(on_stack, b.size_of(ty).next_multiple_of(8).into());
        let fits = b.compare_imm(IntCond::SLe, advanced, 0);
        let stack = b.select(fits, stack, after);
        b.store(stack, list, STACK, aligned(8));

        let is_spread = class.bank == Bank::Float
            && class.parts.len() > 1
            && Width::of(class.parts[0].ty) != Width::Quad;
        if !is_spread {
            return b.select(fits, in_registers, on_stack);
        }
        let copy = b.new_slot(SlotData {
            size: b.size_of(ty),
            align: Align::of(16),
            kind: SlotKind::Plain,
        });
        for (part, saved_offset) in class.parts.iter().zip((0..).step_by(16)) {
            let saved = b.offset(in_registers, saved_offset);
            let stacked = b.offset(on_stack, part.offset.into());
            let from = b.select(fits, saved, stacked);
            let member = b.load(part.ty, from, 0, aligned(4));
            b.store(member, copy, part.offset as i32, aligned(4));
        }
        copy
    }
}
