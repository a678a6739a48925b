//! Applies the calling convention to calls, parameters and returns that are not simple, and to
//! `va_arg`.

use planum_ir::{
    Access, Aggregate, AggregateKind, Align, AsmOperand, AsmRef, AsmRole, CallFlags, Field,
    Function, Intrinsic, Op, Passing, SigRef, Signature, SlotData, SlotKind, Type, Value,
    ValueList,
};

use super::bytes::Image;
use super::parts::{Leaves, Parts};
use super::{Fate, Legalizer};
use crate::abi::Placement;
use crate::{ArgCursor, ArgLayout, Machine, Piece, Pieces, Place, VarArgs};

/// How the function being legalized returns, and finds its unnamed arguments.
#[derive(Default)]
pub(super) struct OwnSignature {
    /// The pointer that the result goes through.
    hidden: Option<Value>,
    /// The registers of a result that is not simple.
    pieces: Option<Pieces>,
    var_args: Option<VarArgs>,
}

impl OwnSignature {
    pub fn returns_simply(&self) -> bool {
        self.hidden.is_none() && self.pieces.is_none()
    }
}

#[inline]
pub(super) fn is_simple<M: Machine>(
    machine: &M,
    func: &Function,
    sig: SigRef,
    args: &[Value],
    result: Type,
) -> bool {
    (sig == SigRef::PLAIN
        || !func.signatures[sig]
            .passing
            .iter()
            .any(|passing| matches!(passing, Passing::ByValue { .. })))
        && machine.is_simple_result(result)
        && args.iter().all(|&arg| machine.is_simple_arg(func.ty(arg)))
}

pub(super) fn has_simple_signature<M: Machine>(machine: &M, func: &Function) -> bool {
    let sig = &func.signatures[func.sig];
    sig.fixed.is_none()
        && sig.passing(0) != Passing::Result
        && is_simple(
            machine,
            func,
            func.sig,
            func.params(func.entry()),
            func.result,
        )
}

fn result_regs(pieces: &[Piece]) -> impl Iterator<Item = crate::Reg> {
    pieces.iter().map(|piece| match piece.place {
        Place::Reg(reg) => reg,
        Place::Stack(_) => unreachable!("a result is in registers or behind a pointer"),
    })
}

impl<M: Machine> Legalizer<'_, M> {
    fn stack_align(&self) -> Align {
        Align::of(self.builder.target.max_align().into())
    }

    fn stack_access(&self, offset: u32) -> Access {
        Access::aligned(self.stack_align().at(offset.into()))
    }

    /// An address among the stack arguments of this function, or else of its callees.
    fn stack_arguments(&mut self, incoming: bool, offset: u32) -> Value {
        let data = SlotData {
            size: 0,
            align: self.stack_align(),
            kind: SlotKind::Plain,
        };
        let slot = if incoming {
            &mut self.lowered.incoming
        } else {
            &mut self.lowered.outgoing
        };
        let slot = *slot.get_or_insert_with(|| self.builder.slots.push(data));
        self.builder.slot_address(slot, offset as i32)
    }

    fn record(&mut self, sig: &Signature, mut placement: Placement) -> SigRef {
        placement.cursor.stack = placement.cursor.stack.max(M::HOME_BYTES);
        let sig = self.builder.signatures.push(Signature {
            fixed: sig.fixed,
            passing: Vec::new(),
        });
        self.lowered.placements[sig] = Some(placement);
        sig
    }

    /// The type of several values that an instruction defines or returns together.
    fn tuple(&mut self, types: impl Iterator<Item = Type>) -> Type {
        let fields: super::parts::Fields = types.map(|ty| Field { offset: 0, ty }).collect();
        match fields[..] {
            [] => Type::Void,
            [only] => only.ty,
            _ => {
                let shape = Aggregate {
                    kind: AggregateKind::Struct,
                    size: 0,
                    align: Align::BYTE,
                    fields,
                };
                self.builder
                    .intern_aggregate(&shape)
                    .expect("a function has room for the few shapes of results")
            }
        }
    }

    /// Emits an instruction that stays as it is, and gives its `count` results.
    fn push_final(&mut self, op: Op, ty: Type, count: usize) -> Parts {
        let inst = self.builder.push(op, ty);
        let results: Parts = if count == 1 {
            [inst][..].into()
        } else {
            (0..count as u32)
                .map(|at| self.builder.extract(inst, at))
                .collect()
        };
        for &value in results.iter().chain([&inst]) {
            self.fates[value] = Fate::Final;
        }
        results
    }

    fn cut(&mut self, value: Value, pieces: &[Piece]) -> Parts {
        let leaves = self.leaves(value);
        let mut image = Image::new(&leaves, self.builder.size_of(self.builder.ty(value)));
        pieces
            .iter()
            .map(|piece| {
                self.read(
                    &mut image,
                    Field {
                        offset: piece.offset,
                        ty: piece.ty,
                    },
                )
            })
            .collect()
    }

    pub(super) fn lower_call(&mut self, op: Op, ty: Type) -> Option<Value> {
        let Op::Call {
            callee,
            args,
            sig,
            mut flags,
        } = op
        else {
            unreachable!("the instruction is a call")
        };
        let sig = self.builder.signatures[sig].clone();
        let args = self.builder.list(args).to_vec();
        let mut placement = Placement::default();
        let mut flat = Vec::new();
        let pieces = if ty == Type::Void {
            Some(Pieces::new())
        } else {
            self.machine.place_result(&self.builder, ty)
        };
        let hidden = pieces
            .is_none()
            .then(|| self.temporary(self.builder.size_of(ty)));
        let passed = args
            .iter()
            .enumerate()
            .map(|(at, &arg)| (arg, sig.passing(at)));
        for (arg, passing) in hidden
            .map(|hidden| (hidden, Passing::Result))
            .into_iter()
            .chain(passed)
        {
            let layout = self.machine.place_arg(
                &self.builder,
                &mut placement.cursor,
                &sig,
                self.builder.ty(arg),
                passing,
            );
            flat.extend(self.pass(arg, passing, &layout));
            placement
                .args
                .extend(layout.pieces.iter().map(|piece| piece.place));
        }
        if hidden.is_some() {
            flags -= CallFlags::TAIL;
        }
        let pieces = pieces.unwrap_or_default();
        placement.results.extend(result_regs(&pieces));
        let sig = self.record(&sig, placement);
        let args = self.builder.make_list(&flat);
        let tuple = self.tuple(pieces.iter().map(|piece| piece.ty));
        let results = self.push_final(
            Op::Call {
                callee,
                args,
                sig,
                flags,
            },
            tuple,
            pieces.len(),
        );
        if let Some(hidden) = hidden {
            let access = Access::aligned(self.builder.align_of(ty).min(self.stack_align()));
            return Some(self.builder.load(ty, hidden, 0, access));
        }
        let leaves: Leaves = pieces
            .iter()
            .map(|piece| piece.offset)
            .zip(results)
            .collect();
        (ty != Type::Void).then(|| self.reinterpret(&leaves, ty))
    }

    /// Writes what goes on the stack as memory, and gives the pieces.
    fn pass(&mut self, arg: Value, passing: Passing, layout: &ArgLayout) -> Parts {
        let Passing::ByValue { size, align } = passing else {
            if let Some(offset) = layout.memory {
                let to = self.stack_arguments(false, offset);
                let access = self.stack_access(offset);
                self.builder.store(arg, to, 0, access);
            }
            return self.cut(arg, &layout.pieces);
        };
        let in_pieces = layout
            .pieces
            .last()
            .map_or(0, |last| last.offset + self.builder.size_of(last.ty));
        let mut source = arg;
        if in_pieces > size {
            // The last piece would read past the object.
            source = self.temporary(in_pieces);
            self.builder.copy(source, arg, size.into(), Align::BYTE);
        }
        if let Some(offset) = layout.memory.filter(|_| size > in_pieces) {
            let to = self.stack_arguments(false, offset + in_pieces);
            let from = self.builder.offset(arg, in_pieces.into());
            let align = align
                .at(in_pieces.into())
                .min(self.stack_access(offset + in_pieces).align);
            self.builder
                .copy(to, from, (size - in_pieces).into(), align);
        }
        layout
            .pieces
            .iter()
            .map(|piece| {
                self.builder.load(
                    piece.ty,
                    source,
                    piece.offset as i32,
                    Access::aligned(align.at(piece.offset.into())),
                )
            })
            .collect()
    }

    pub(super) fn lower_params(&mut self) {
        if has_simple_signature(self.machine, &self.builder) {
            return;
        }
        let entry = self.builder.entry();
        let result = self.builder.result;
        let sig = self.builder.signatures[self.builder.sig].clone();
        self.builder.block = entry;
        self.builder.before = self.builder.first(entry);
        self.builder.pos = self.builder.func.pos;
        let params = self.take_params(entry);
        let mut placement = Placement::default();
        let pieces = if result == Type::Void {
            Some(Pieces::new())
        } else {
            self.machine.place_result(&self.builder, result)
        };
        if pieces.is_none() {
            self.own.hidden = Some(self.receive(&mut placement, &sig, Type::Ptr, Passing::Result));
        }
        for (at, param) in params.into_iter().enumerate() {
            let value = self.receive(
                &mut placement,
                &sig,
                self.builder.ty(param),
                sig.passing(at),
            );
            self.fates[param] = Fate::Replaced(value);
            if sig.passing(at) == Passing::Result {
                self.own.hidden = Some(value);
            }
        }
        if sig.fixed.is_some()
            && self.builder.values().any(|(_, op, _)| {
                matches!(
                    op,
                    Op::Intrinsic {
                        kind: Intrinsic::VaStart,
                        ..
                    }
                )
            })
        {
            self.save_unnamed_registers(&mut placement);
        }
        match pieces.filter(|_| self.own.hidden.is_none()) {
            Some(pieces) => {
                placement.results.extend(result_regs(&pieces));
                self.own.pieces = Some(pieces).filter(|_| !self.machine.is_simple_result(result));
            }
            None => placement.results.push(M::INT_RESULT),
        }
        self.builder.sig = self.record(&sig, placement);
    }

    fn add_params(&mut self, placement: &mut Placement, pieces: &[Piece]) -> Leaves {
        let entry = self.builder.entry();
        placement
            .args
            .extend(pieces.iter().map(|piece| piece.place));
        pieces
            .iter()
            .map(|piece| (piece.offset, self.builder.add_param(entry, piece.ty)))
            .collect()
    }

    fn store_leaves(&mut self, leaves: Leaves, base: Value, base_offset: u32) {
        for (offset, leaf) in leaves {
            let access = self.stack_access(base_offset + offset);
            self.builder.store(leaf, base, offset as i32, access);
        }
    }

    fn receive(
        &mut self,
        placement: &mut Placement,
        sig: &Signature,
        ty: Type,
        passing: Passing,
    ) -> Value {
        let layout = self
            .machine
            .place_arg(&self.builder, &mut placement.cursor, sig, ty, passing);
        let leaves = self.add_params(placement, &layout.pieces);
        let Some(offset) = layout.memory else {
            return self.reinterpret(&leaves, ty);
        };
        let address = self.stack_arguments(true, offset);
        let access = self.stack_access(offset);
        self.store_leaves(leaves, address, offset);
        if matches!(passing, Passing::ByValue { .. }) {
            address
        } else {
            self.builder.load(ty, address, 0, access)
        }
    }

    fn save_unnamed_registers(&mut self, placement: &mut Placement) {
        let cursor: ArgCursor = placement.cursor;
        let saves = self.machine.register_saves(cursor);
        let incoming = self.stack_arguments(true, 0);
        let saved = saves.area.map_or(incoming, |size| self.temporary(size));
        let leaves = self.add_params(placement, &saves.pieces);
        self.store_leaves(leaves, saved, 0);
        self.own.var_args = Some(VarArgs {
            cursor,
            incoming,
            saved,
        });
    }

    pub(super) fn lower_return(&mut self, value: Option<Value>) {
        let parts = match (self.own.hidden, value, self.own.pieces.clone()) {
            (Some(hidden), _, _) => {
                if let Some(value) = value {
                    let access = Access::aligned(self.builder.align_of(self.builder.ty(value)));
                    self.builder.store(value, hidden, 0, access);
                }
                [hidden][..].into()
            }
            (None, Some(value), Some(pieces)) => self.cut(value, &pieces),
            (None, _, _) => Parts::new(),
        };
        let types: Vec<Type> = parts.iter().map(|&part| self.builder.ty(part)).collect();
        let value = match parts[..] {
            [] | [_] => parts.first().copied(),
            _ => {
                let tuple = self.tuple(types.into_iter());
                let list = self.builder.make_list(&parts);
                Some(self.push_final(Op::Build(list), tuple, 1)[0])
            }
        };
        self.push_final(Op::Return(value), Type::Void, 0);
    }

    pub(super) fn intrinsic(
        &mut self,
        kind: Intrinsic,
        args: ValueList,
        ty: Type,
    ) -> Option<Value> {
        let args: Parts = self.builder.list(args).into();
        match (kind, self.own.var_args) {
            (Intrinsic::VaStart, Some(var_args)) => {
                self.machine.va_start(&mut self.builder, args[0], var_args)
            }
            (Intrinsic::VaArg, _) => {
                let address = self
                    .machine
                    .va_arg(&mut self.builder, args[0], ty, Passing::Direct);
                let word = Align::of(self.builder.target.pointer_bytes().into());
                let access =
                    Access::aligned(self.builder.align_of(ty).min(self.stack_align()).max(word));
                return Some(self.builder.load(ty, address, 0, access));
            }
            (Intrinsic::VaArgByValue(align), _) => {
                let size = self.builder.as_bits(args[1]).unwrap_or_default() as u32;
                return Some(self.machine.va_arg(
                    &mut self.builder,
                    args[0],
                    Type::Ptr,
                    Passing::ByValue { size, align },
                ));
            }
            (Intrinsic::VaStart, None) => {
                self.refuse("'va_start' is used in a function with fixed arguments")
            }
            _ => self.refuse("a builtin is left that only the optimizer can settle"),
        }
        (ty != Type::Void).then(|| self.builder.undef(ty))
    }

    /// Makes several outputs follow their `asm`. An operand that needs more than one register
    /// becomes that many operands, which only an empty template can bear.
    pub(super) fn lower_asm(&mut self, asm: AsmRef, args: ValueList, ty: Type) -> Option<Value> {
        let mut statement = self.builder.asms[asm].clone();
        let args = self.builder.list(args).to_vec();
        let is_output = |operand: &AsmOperand| matches!(operand.role, AsmRole::Output { .. });
        let outputs: Vec<Type> = match statement
            .operands
            .iter()
            .filter(|operand| is_output(operand))
            .count()
        {
            0 => Vec::new(),
            1 => vec![ty],
            _ => self.fields(ty).iter().map(|field| field.ty).collect(),
        };
        let mut outputs = outputs.into_iter();
        let mut args = args.into_iter();
        let mut operands = Vec::new();
        let mut first_of = Vec::new();
        let mut flat = Vec::new();
        let mut types = Vec::new();
        for operand in &statement.operands {
            let value = if is_output(operand) {
                outputs.next().map(|ty| self.builder.undef(ty))
            } else {
                args.next()
            };
            first_of.push(operands.len() as u8);
            for (at, (_, leaf)) in
                (0..).zip(self.leaves(value.expect("the verifier has counted the operands")))
            {
                let role = match operand.role {
                    AsmRole::Tied(output) => AsmRole::Tied(
                        first_of
                            .get(usize::from(output))
                            .map_or(output, |first| first + at),
                    ),
                    role => role,
                };
                operands.push(AsmOperand {
                    role,
                    constraint: operand.constraint.clone(),
                });
                if is_output(operand) {
                    types.push(self.builder.ty(leaf))
                } else {
                    flat.push(leaf)
                }
            }
        }
        if operands.len() != statement.operands.len() && statement.template.contains('%') {
            self.refuse("an operand of 'asm' does not fit in one register");
        }
        statement.operands = operands;
        let asm = self.builder.asms.push(statement);
        let args = self.builder.make_list(&flat);
        let tuple = self.tuple(types.iter().copied());
        let mut results = self
            .push_final(Op::Asm { asm, args }, tuple, types.len())
            .into_iter();
        (ty != Type::Void).then(|| {
            self.assemble(ty, 0, &mut |this, leaf| {
                results
                    .next()
                    .unwrap_or_else(|| this.builder.undef(leaf.ty))
            })
        })
    }
}
