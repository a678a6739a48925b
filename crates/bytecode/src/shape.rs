//! Shapes: all of an instruction that tends to repeat.
//!
//! A shape holds the opcode, the result's type, the flags, and a *form* for each operand: its type
//! plane and the mode in which it is named. What differs from one instance to the next follows the
//! shape's code, as its payload.

use planum_ir::{
    Access, AliasPath, AliasTag, AsmRef, CasesRef, CopyKind, EdgeId, Edges, EntityRef, GlobalId,
    Intrinsic, MachineOp, Mark, Op, RowName, SigRef, Value, ValueList,
};

use crate::Result;
use crate::bytes::{Input, Put};
use crate::codes::*;

/// How an operand is named. The numbers are the format's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The newest value of its plane, and the two before that.
    Last = 0,
    SecondLast = 1,
    ThirdLast = 2,
    Back = 3,
    Forward = 4,
    /// The implicit null of every scalar plane.
    Null = 5,
    One = 6,
    Integer = 7,
    Slot = 8,
    InSlot = 9,
    /// The next three name something of the module, and add it to the body's compaction table.
    Function = 10,
    Variable = 11,
    Pooled = 12,
    /// An entry of the compaction table.
    Compacted = 13,
    InGlobal = 14,
    Undef = 15,
}

pub const MODES: [Mode; 16] = {
    use Mode::*;
    [
        Last, SecondLast, ThirdLast, Back, Forward, Null, One, Integer, Slot, InSlot, Function,
        Variable, Pooled, Compacted, InGlobal, Undef,
    ]
};

/// Types below this number share a byte with the mode.
const SHORT_TYPES: usize = 15;

/// A shape in the table may have no more operands, so that a small file cannot stand for a huge
/// module.
pub const MAX_TABLE_OPERANDS: usize = 32;

#[derive(Clone, Copy)]
pub struct Form {
    pub ty: u16,
    pub mode: Mode,
}

impl Form {
    #[inline]
    pub fn write(self, out: &mut Vec<u8>) {
        let ty = usize::from(self.ty);
        out.push((self.mode as u8) << 4 | ty.min(SHORT_TYPES) as u8);
        if ty >= SHORT_TYPES {
            out.index(ty);
        }
    }

    fn read(input: &mut Input<'_>, types: usize) -> Result<Form> {
        let byte = input.byte()?;
        let ty = if usize::from(byte & 15) < SHORT_TYPES {
            u64::from(byte & 15)
        } else {
            input.number()?
        };
        Ok(Form {
            ty: input.check_below(ty, types)? as u16,
            mode: MODES[usize::from(byte >> 4)],
        })
    }
}

pub struct Shape {
    /// Its values, edges and other references are placeholders. An `offset` is 1 if the payload
    /// holds one, and `sig` is an index into the module's table.
    pub op: Op,
    pub ty: u16,
    pub forms: Vec<Form>,
    /// A copy of the first two, as far as it has any, which spares following the pointer.
    pub first_forms: [Form; 2],
    /// For a jump or branch, a bit for each edge that leads to the next block.
    pub next_edges: u8,
}

fn write_access(out: &mut Vec<u8>, access: Access, offset: i32) {
    let is_unusual = !access.is_plain();
    out.index(
        usize::from(access.align.log2()) << 2
            | usize::from(is_unusual) << 1
            | usize::from(offset != 0),
    );
    let marks = access.tag.path.marks();
    let present: usize = (0..)
        .zip(marks)
        .map(|(bit, mark)| usize::from(mark.is_known()) << bit)
        .sum();
    out.index(code(ALIAS_CLASSES, access.tag.class) + ALIAS_CLASSES.len() * present);
    if is_unusual {
        out.extend([
            access.volatile.into(),
            code(ORDERINGS, access.ordering) as u8,
        ]);
    }
}

/// The marks are in the payload. Here each that is present is 1.
fn read_tag(input: &mut Input<'_>) -> Result<AliasTag> {
    let number = input.below(ALIAS_CLASSES.len() << AliasPath::NAMES.len())?;
    let present = number / ALIAS_CLASSES.len();
    let marks = [0, 1, 2].map(|bit| Mark((present >> bit & 1) as u8));
    Ok(AliasTag {
        class: ALIAS_CLASSES[number % ALIAS_CLASSES.len()],
        path: AliasPath::from_marks(marks),
    })
}

fn read_access(input: &mut Input<'_>) -> Result<(Access, i32)> {
    let bits = input.below((usize::from(planum_ir::Align::MAX.log2()) + 1) << 2)?;
    let mut access = Access {
        tag: read_tag(input)?,
        ..Access::aligned(planum_ir::Align::of(1 << (bits >> 2)))
    };
    if bits & 2 != 0 {
        access.volatile = input.switch()?;
        access.ordering = input.one_of(ORDERINGS)?;
    }
    Ok((access, (bits & 1) as i32))
}

fn write_intrinsic(out: &mut Vec<u8>, kind: Intrinsic) {
    match kind {
        Intrinsic::VaStart => out.push(0),
        Intrinsic::VaArg => out.push(1),
        Intrinsic::VaArgByValue(align) => out.extend([2, align.log2()]),
        Intrinsic::VaPack => out.push(3),
        Intrinsic::VaPackLength => out.push(4),
        Intrinsic::Alloca(align) => out.extend([5, align.log2()]),
        Intrinsic::StackSave => out.push(6),
        Intrinsic::StackRestore => out.push(7),
        Intrinsic::FrameAddress => out.push(8),
        Intrinsic::ReturnAddress => out.push(9),
        Intrinsic::Prefetch => out.push(10),
        Intrinsic::Trap => out.push(11),
        Intrinsic::IsConstant => out.push(12),
        Intrinsic::ObjectSize(query) => out.extend([13, bits_of(SIZE_QUERIES, query) as u8]),
        Intrinsic::MemberBound => out.push(14),
        Intrinsic::LifetimeStart => out.push(15),
        Intrinsic::LifetimeEnd => out.push(16),
        Intrinsic::Unwound => out.push(32),
        Intrinsic::TakeException => out.push(33),
        Intrinsic::ExceptionSelector => out.push(34),
        Intrinsic::SelectorOf => out.push(35),
        Intrinsic::Trampoline => out.push(36),
        Intrinsic::Vector(op) => out.extend([17, code(VECTOR_OPS, op) as u8]),
        Intrinsic::Machine(op) => {
            out.extend([18, code(EFFECTS, op.effect) as u8]);
            out.number(op.variant().into());
            out.string(op.row.to_string().as_bytes());
        }
    }
}

fn read_machine_op(input: &mut Input<'_>) -> Result<MachineOp> {
    let effect = input.one_of(EFFECTS)?;
    let variant = input.narrow()?;
    match RowName::new(input.text()?) {
        Some(row) => Ok(MachineOp::new(row, variant, effect)),
        None => Err(input.error("an instruction has an impossible name")),
    }
}

fn read_intrinsic(input: &mut Input<'_>) -> Result<Intrinsic> {
    Ok(match input.byte()? {
        0 => Intrinsic::VaStart,
        1 => Intrinsic::VaArg,
        2 => Intrinsic::VaArgByValue(input.align()?),
        3 => Intrinsic::VaPack,
        4 => Intrinsic::VaPackLength,
        5 => Intrinsic::Alloca(input.align()?),
        6 => Intrinsic::StackSave,
        7 => Intrinsic::StackRestore,
        8 => Intrinsic::FrameAddress,
        9 => Intrinsic::ReturnAddress,
        10 => Intrinsic::Prefetch,
        11 => Intrinsic::Trap,
        12 => Intrinsic::IsConstant,
        13 => Intrinsic::ObjectSize(input.flags(SIZE_QUERIES)?),
        14 => Intrinsic::MemberBound,
        15 => Intrinsic::LifetimeStart,
        16 => Intrinsic::LifetimeEnd,
        17 => Intrinsic::Vector(input.one_of(VECTOR_OPS)?),
        18 => Intrinsic::Machine(read_machine_op(input)?),
        32 => Intrinsic::Unwound,
        33 => Intrinsic::TakeException,
        34 => Intrinsic::ExceptionSelector,
        35 => Intrinsic::SelectorOf,
        36 => Intrinsic::Trampoline,
        _ => return Err(input.error("an intrinsic is unknown")),
    })
}

/// What a shape holds that the instruction alone does not tell.
pub struct Head {
    pub ty: u16,
    pub signature: usize,
    pub operands: usize,
    pub next_edges: u8,
}

/// Writes a shape up to its forms.
pub fn write_head(out: &mut Vec<u8>, op: Op, head: Head) {
    let start = out.len();
    out.push(0);
    let mut fields = |fields: &[usize], opcode: u8| {
        for &field in fields.iter() {
            out.index(field);
        }
        opcode
    };
    let opcode = match op {
        Op::Undef
        | Op::Const(_)
        | Op::Global { .. }
        | Op::Routine(_)
        | Op::Slot { .. }
        | Op::Param => {
            unreachable!("no block holds a constant or a parameter")
        }
        Op::Unary { op, .. } => fields(&[code(UNARY_OPS, op)], 0),
        Op::Binary { op, wrap, .. } => {
            fields(&[code(BINARY_OPS, op), bits_of(WRAP_FLAGS, wrap)], 1)
        }
        Op::IntCompare { cond, .. } => fields(&[code(INT_CONDS, cond)], 2),
        Op::FloatCompare { cond, signals, .. } => {
            fields(&[code(FLOAT_CONDS, cond)], if signals { 19 } else { 3 })
        }
        Op::Cast { op, .. } => fields(&[code(CAST_OPS, op)], 4),
        Op::Select { .. } => 5,
        Op::Index { stride, .. } => fields(&[stride as usize], 6),
        Op::Move(_) => 7,
        Op::Restrict(_) => 8,
        Op::ThreadLocal(_) => 9,
        Op::Build(_) => fields(&[head.operands], 10),
        Op::Splat(_) => 11,
        Op::Extract { index, .. } => fields(&[index as usize], 12),
        Op::Load { access, offset, .. } => {
            write_access(out, access, offset);
            13
        }
        Op::Atomic { op, ordering, .. } => {
            fields(&[code(ATOMIC_OPS, op), code(ORDERINGS, ordering)], 14)
        }
        Op::CompareSwap { ordering, .. } => fields(&[code(ORDERINGS, ordering)], 15),
        Op::Call { flags, .. } => fields(
            &[
                head.signature,
                bits_of(CALL_FLAGS, flags),
                head.operands - 1,
            ],
            16,
        ),
        Op::Asm { .. } => fields(&[head.operands], 17),
        Op::Intrinsic { kind, .. } => {
            write_intrinsic(out, kind);
            out.index(head.operands);
            18
        }
        Op::Store { access, offset, .. } => {
            write_access(out, access, offset);
            FIRST_VOID_OPCODE
        }
        Op::Copy {
            align,
            kind,
            volatile,
            ..
        } => fields(
            &[
                align.log2().into(),
                (kind == CopyKind::Overlapping).into(),
                volatile.into(),
            ],
            33,
        ),
        Op::Fill {
            align, volatile, ..
        } => fields(&[align.log2().into(), volatile.into()], 34),
        Op::Fence(ordering) => fields(&[code(ORDERINGS, ordering)], 35),
        Op::Jump(_) => fields(&[head.next_edges.into()], 36),
        Op::Branch { likely, .. } => {
            fields(&[head.next_edges.into(), code(LIKELIHOODS, likely)], 37)
        }
        Op::Switch { .. } => 38,
        Op::IndirectJump { .. } => 39,
        Op::Return(None) => 40,
        Op::Return(Some(_)) => 41,
        Op::Unreachable => 42,
    };
    out[start] = opcode;
    if opcode < FIRST_VOID_OPCODE {
        out.number(head.ty.into());
    }
}

/// Shapes from this opcode on have no type.
const FIRST_VOID_OPCODE: u8 = 32;

impl Default for Shape {
    fn default() -> Shape {
        Shape {
            op: Op::Unreachable,
            ty: 0,
            forms: Vec::new(),
            first_forms: [Form {
                ty: 0,
                mode: Mode::Undef,
            }; 2],
            next_edges: 0,
        }
    }
}

impl Shape {
    /// Reads a shape into this storage, given the sizes of the module's tables.
    pub fn read(&mut self, input: &mut Input<'_>, types: usize, signatures: usize) -> Result<()> {
        let v = Value::new(0);
        let list = ValueList::new();
        let edges = Edges::default();
        let opcode = input.byte()?;
        let operands;
        (self.op, operands) = match opcode {
            0 => (
                Op::Unary {
                    op: input.one_of(UNARY_OPS)?,
                    arg: v,
                },
                1,
            ),
            1 => (
                Op::Binary {
                    op: input.one_of(BINARY_OPS)?,
                    wrap: input.flags(WRAP_FLAGS)?,
                    lhs: v,
                    rhs: v,
                },
                2,
            ),
            2 => (
                Op::IntCompare {
                    cond: input.one_of(INT_CONDS)?,
                    lhs: v,
                    rhs: v,
                },
                2,
            ),
            3 | 19 => (
                Op::FloatCompare {
                    signals: opcode == 19,
                    cond: input.one_of(FLOAT_CONDS)?,
                    lhs: v,
                    rhs: v,
                },
                2,
            ),
            4 => (
                Op::Cast {
                    op: input.one_of(CAST_OPS)?,
                    arg: v,
                },
                1,
            ),
            5 => (
                Op::Select {
                    cond: v,
                    then: v,
                    otherwise: v,
                },
                3,
            ),
            6 => (
                Op::Index {
                    base: v,
                    index: v,
                    stride: input.narrow()?,
                },
                2,
            ),
            7 => (Op::Move(v), 1),
            8 => (Op::Restrict(v), 1),
            9 => (Op::ThreadLocal(GlobalId::new(0)), 0),
            10 => (Op::Build(list), input.count()?),
            11 => (Op::Splat(v), 1),
            12 => (
                Op::Extract {
                    from: v,
                    index: input.narrow()?,
                },
                1,
            ),
            13 => (
                read_access(input).map(|(access, offset)| Op::Load {
                    addr: v,
                    offset,
                    access,
                })?,
                1,
            ),
            14 => (
                Op::Atomic {
                    op: input.one_of(ATOMIC_OPS)?,
                    addr: v,
                    value: v,
                    ordering: input.one_of(ORDERINGS)?,
                },
                2,
            ),
            15 => (
                Op::CompareSwap {
                    addr: v,
                    expected: v,
                    new: v,
                    ordering: input.one_of(ORDERINGS)?,
                },
                3,
            ),
            16 => {
                let sig = SigRef::new(input.below(signatures)?);
                let flags = input.flags(CALL_FLAGS)?;
                (
                    Op::Call {
                        callee: v,
                        args: list,
                        sig,
                        flags,
                    },
                    1 + input.count()?,
                )
            }
            17 => (
                Op::Asm {
                    asm: AsmRef::new(0),
                    args: list,
                },
                input.count()?,
            ),
            18 => (
                Op::Intrinsic {
                    kind: read_intrinsic(input)?,
                    args: list,
                },
                input.count()?,
            ),
            32 => (
                read_access(input).map(|(access, offset)| Op::Store {
                    addr: v,
                    offset,
                    value: v,
                    access,
                })?,
                2,
            ),
            33 => {
                let align = input.align()?;
                let kind = input.one_of(&[CopyKind::Disjoint, CopyKind::Overlapping])?;
                (
                    Op::Copy {
                        to: v,
                        from: v,
                        size: v,
                        align,
                        kind,
                        volatile: input.switch()?,
                    },
                    3,
                )
            }
            34 => (
                Op::Fill {
                    to: v,
                    byte: v,
                    size: v,
                    align: input.align()?,
                    volatile: input.switch()?,
                },
                3,
            ),
            35 => (Op::Fence(input.one_of(ORDERINGS)?), 0),
            36 => {
                self.next_edges = input.below(2)? as u8;
                (Op::Jump(EdgeId::new(0)), 0)
            }
            37 => {
                self.next_edges = input.below(4)? as u8;
                (
                    Op::Branch {
                        cond: v,
                        edges,
                        likely: input.one_of(LIKELIHOODS)?,
                    },
                    1,
                )
            }
            38 => (
                Op::Switch {
                    value: v,
                    cases: CasesRef::new(0),
                    edges,
                },
                1,
            ),
            39 => (Op::IndirectJump { addr: v, edges }, 1),
            40 => (Op::Return(None), 0),
            41 => (Op::Return(Some(v)), 1),
            42 => (Op::Unreachable, 0),
            _ => return Err(input.error("an opcode is unknown")),
        };
        self.ty = if opcode < FIRST_VOID_OPCODE {
            input.below(types)? as u16
        } else {
            0
        };
        self.forms.clear();
        for _ in 0..operands {
            self.forms.push(Form::read(input, types)?);
        }
        for (copy, &form) in self.first_forms.iter_mut().zip(&self.forms) {
            *copy = form;
        }
        Ok(())
    }
}
