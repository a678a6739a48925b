//! Applies the calling convention to calls, parameters and returns that are not simple, and to
//! `va_arg`.

use planum_ir::{
    Access, Align, CallFlags, Field, Function, Intrinsic, Op, Passing, SigRef, Signature, SlotData,
    SlotKind, Type, Value, ValueList,
};

use super::bytes::Image;
use super::parts::{Leaves, Parts};
use super::{Fate, Legalizer};
use crate::abi::{ArgLayout, Piece, Pieces, Place, VarArgs};
use crate::lowered::Placement;
use crate::machine::Machine;
use crate::regs::Reg;

/// How the function being legalized returns, and finds its unnamed arguments.
#[derive(Default)]
pub(super) struct OwnSignature {
    /// The pointer that the result goes through.
    hidden: Option<Value>,
    /// The registers of a result that is not simple.
    pieces: Option<Pieces>,
    var_args: Option<VarArgs>,
    /// The slots for the arguments that it passes by address. All its calls share them.
    copies: Vec<planum_ir::Slot>,
}

impl OwnSignature {
    pub fn returns_simply(&self) -> bool {
        self.hidden.is_none() && self.pieces.is_none()
    }
}

/// Whose stack arguments are meant.
#[derive(Clone, Copy)]
enum Side {
    /// Those of this function.
    Incoming,
    /// Those of its callees.
    Outgoing,
}

#[inline]
pub(super) fn is_simple<M: Machine>(
    machine: &M,
    func: &Function,
    sig: SigRef,
    args: &[Value],
    result: Type,
) -> bool {
    let is_plain = |passing: &Passing| {
        *passing == Passing::Direct || (*passing == Passing::Result && M::RESULT_ADDRESS.is_none())
    };
    let is_usual = |sig: &Signature| !sig.is_microsoft && sig.passing.iter().all(is_plain);
    (sig == SigRef::PLAIN || is_usual(&func.signatures[sig]))
        && machine.is_simple_result(result)
        && args.iter().all(|&arg| machine.is_simple_arg(func.ty(arg)))
}

pub(super) fn has_simple_signature<M: Machine>(machine: &M, func: &Function) -> bool {
    let sig = &func.signatures[func.sig];
    let params = func.params(func.entry());
    sig.fixed.is_none()
        && sig.passing(0) != Passing::Result
        && is_simple(machine, func, func.sig, params, func.result)
}

fn uses_va_start(func: &Function) -> bool {
    func.values()
        .any(|(_, op, _)| matches!(op, Op::Intrinsic { kind, .. } if *kind == Intrinsic::VaStart))
}

fn places(pieces: &[Piece]) -> impl Iterator<Item = Place> {
    pieces.iter().map(|piece| piece.place)
}

fn result_regs(pieces: &[Piece]) -> impl Iterator<Item = Reg> {
    places(pieces).map(|place| match place {
        Place::Reg(reg) => reg,
        Place::Stack(_) => unreachable!("a result is in registers or behind a pointer"),
    })
}

/// What both sides of a call need.
impl<M: Machine> Legalizer<'_, M> {
    fn stack_align(&self) -> Align {
        Align::of(self.builder.target.max_align().into())
    }

    fn stack_access(&self, offset: u32) -> Access {
        Access::aligned(self.stack_align().at(offset.into()))
    }

    /// An address among the stack arguments.
    fn stack_arguments(&mut self, side: Side, offset: u32) -> Value {
        let data = SlotData {
            size: 0,
            align: self.stack_align(),
            kind: SlotKind::Plain,
        };
        let slot = match side {
            Side::Incoming => &mut self.lowered.incoming,
            Side::Outgoing => &mut self.lowered.outgoing,
        };
        let slot = *slot.get_or_insert_with(|| self.builder.slots.push(data));
        self.builder.slot_address(slot, offset as i32)
    }

    /// Makes a signature that stands for `placement`.
    fn record(&mut self, sig: &Signature, mut placement: Placement) -> SigRef {
        placement.cursor.stack = placement.cursor.stack.max(M::home_bytes(sig));
        let sig = self.builder.signatures.push(Signature {
            passing: Vec::new(),
            ..*sig
        });
        self.lowered.placements[sig] = Some(placement);
        sig
    }

    fn place_arg(
        &self,
        placement: &mut Placement,
        sig: &Signature,
        ty: Type,
        passing: Passing,
    ) -> ArgLayout {
        let cursor = &mut placement.cursor;
        let own_register = match passing {
            Passing::Chain => M::CHAIN,
            Passing::Result => M::RESULT_ADDRESS,
            Passing::Direct | Passing::ByValue { .. } | Passing::Clause => None,
        };
        let layout = match own_register {
            Some(reg) => ArgLayout::whole(ty, Place::Reg(reg)),
            _ => self
                .machine
                .place_arg(&self.builder, cursor, sig, ty, passing),
        };
        placement.args.extend(places(&layout.pieces));
        layout
    }

    /// `None` if the result goes through a hidden pointer.
    fn place_result(&self, ty: Type) -> Option<Pieces> {
        match ty {
            Type::Void => Some(Pieces::new()),
            _ => self.machine.place_result(&self.builder, ty),
        }
    }

    fn cut(&mut self, value: Value, pieces: &[Piece]) -> Parts {
        let own_type = self.builder.ty(value);
        if let [Piece { offset: 0, ty, .. }] = *pieces
            && ty == own_type
            && self.machine.is_legal(ty)
        {
            return Parts::from_slice(&[self.resolve(value)]);
        }
        let leaves = self.leaves(value);
        let size = self.builder.size_of(own_type);
        let mut image = Image::new(&leaves, size);
        let read = |&Piece { offset, ty, .. }| self.read(&mut image, Field { offset, ty });
        pieces.iter().map(read).collect()
    }
}

/// The caller's side.
impl<M: Machine> Legalizer<'_, M> {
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
        let mut args = self.builder.list(args).to_vec();
        let clauses = args.split_off(args.len() - sig.clause_count());
        let mut placement = Placement {
            args: Vec::with_capacity(2 * args.len()),
            landing: self.landing_for(&clauses),
            ..Placement::default()
        };
        let mut flat_args = Vec::with_capacity(2 * args.len());
        let mut hidden = None;
        let pieces = self.place_result(ty);
        if pieces.is_none() {
            let room = self.temporary_for(ty);
            flat_args.extend(self.pass(&mut placement, &sig, room, Passing::Result));
            flags -= CallFlags::TAIL;
            hidden = Some(room);
        }
        let mut copies = 0;
        for (at, &arg) in args.iter().enumerate() {
            let (mut arg, mut passing) = (arg, sig.passing(at));
            if self
                .machine
                .passes_by_address(&self.builder, self.builder.ty(arg), passing)
            {
                (arg, passing) = (self.copy_for_callee(arg, passing, copies), Passing::Direct);
                copies += 1;
                flags -= CallFlags::TAIL;
            }
            flat_args.extend(self.pass(&mut placement, &sig, arg, passing));
        }
        let pieces = pieces.unwrap_or_default();
        placement.results.extend(result_regs(&pieces));
        let call = Op::Call {
            callee,
            sig: self.record(&sig, placement),
            args: self.builder.make_list(&flat_args),
            flags,
        };
        let tuple = self.tuple(pieces.iter().map(|piece| piece.ty));
        let call = self.push_final(call, tuple);
        let results = self.take_apart(call, pieces.len());
        if let Some(hidden) = hidden {
            let access = Access::aligned(self.builder.align_of(ty).min(self.stack_align()));
            return Some(self.builder.load(ty, hidden, 0, access));
        }
        let offsets = pieces.iter().map(|piece| piece.offset);
        let leaves: Leaves = offsets.zip(results).collect();
        (ty != Type::Void).then(|| self.reinterpret(&leaves, ty))
    }

    /// Gives the address of a copy of an argument, which is the call's copy with this number.
    fn copy_for_callee(&mut self, arg: Value, passing: Passing, number: usize) -> Value {
        let stack_align = self.stack_align();
        if self.own.copies.len() == number {
            let data = SlotData {
                size: 0,
                align: stack_align,
                kind: SlotKind::Plain,
            };
            self.own.copies.push(self.builder.slots.push(data));
        }
        let slot = self.own.copies[number];
        let copy = self.builder.slot_address(slot, 0);
        let size = if let Passing::ByValue { size, align } = passing {
            self.builder
                .copy(copy, arg, size.into(), align.min(stack_align));
            size
        } else {
            self.builder
                .store(arg, copy, 0, Access::aligned(stack_align));
            self.builder.size_of(self.builder.ty(arg))
        };
        let room = &mut self.builder.slots[slot].size;
        *room = size.max(*room);
        copy
    }

    /// Writes what goes on the stack as memory, and gives the pieces.
    fn pass(
        &mut self,
        placement: &mut Placement,
        sig: &Signature,
        arg: Value,
        passing: Passing,
    ) -> Parts {
        let layout = self.place_arg(placement, sig, self.builder.ty(arg), passing);
        if let Passing::ByValue { size, align } = passing {
            return self.pass_copy(arg, size, align, &layout);
        }
        if let Some(offset) = layout.memory {
            let to = self.stack_arguments(Side::Outgoing, offset);
            let access = self.stack_access(offset);
            self.builder.store(arg, to, 0, access);
        }
        self.cut(arg, &layout.pieces)
    }

    /// Passes the `size` bytes at `object`: the first as pieces, and the rest as memory.
    fn pass_copy(&mut self, object: Value, size: u32, align: Align, layout: &ArgLayout) -> Parts {
        let end_of = |piece: &Piece| piece.offset + self.builder.size_of(piece.ty);
        let in_pieces = layout.pieces.last().map_or(0, end_of);
        let mut source = object;
        if in_pieces > size {
            // The last piece would read past the object.
            source = self.temporary(in_pieces);
            self.builder.copy(source, object, size.into(), Align::BYTE);
        }
        if let Some(start) = layout.memory
            && size > in_pieces
        {
            let to = self.stack_arguments(Side::Outgoing, start + in_pieces);
            let from = self.builder.offset(object, in_pieces.into());
            let to_align = self.stack_access(start + in_pieces).align;
            let align = align.at(in_pieces.into()).min(to_align);
            let rest = size - in_pieces;
            self.builder.copy(to, from, rest.into(), align);
        }
        let load = |&Piece { offset, ty, .. }| {
            let access = Access::aligned(align.at(offset.into()));
            self.builder.load(ty, source, offset as i32, access)
        };
        layout.pieces.iter().map(load).collect()
    }
}

/// The callee's side.
impl<M: Machine> Legalizer<'_, M> {
    pub(super) fn lower_params(&mut self) {
        if has_simple_signature(self.machine, &self.builder) {
            return;
        }
        let entry = self.builder.entry();
        self.builder.block = entry;
        self.builder.before = self.builder.first(entry);
        self.builder.pos = self.builder.func.pos;

        let sig = self.builder.signatures[self.builder.sig].clone();
        let params = self.take_params(entry);
        let mut placement = Placement::default();
        let pieces = self.place_result(self.builder.result);
        if pieces.is_none() {
            self.own.hidden = Some(self.receive(&mut placement, &sig, Type::Ptr, Passing::Result));
        }
        for (at, param) in params.into_iter().enumerate() {
            let passing = sig.passing(at);
            let value = self.receive(&mut placement, &sig, self.builder.ty(param), passing);
            self.set_fate(param, Fate::Replaced(value));
            if passing == Passing::Result {
                self.own.hidden = Some(value);
            }
        }
        if sig.fixed.is_some() && uses_va_start(&self.builder) {
            if sig.is_microsoft {
                self.refuse("'va_start' in a function with 'ms_abi' is not supported");
            }
            self.save_unnamed_registers(&mut placement);
        }
        match pieces {
            Some(pieces) if self.own.hidden.is_none() => {
                placement.results.extend(result_regs(&pieces));
                if !self.machine.is_simple_result(self.builder.result) {
                    self.own.pieces = Some(pieces);
                }
            }
            // The hidden pointer is handed back.
            _ => placement.results.push(M::INT_RESULT),
        }
        self.builder.sig = self.record(&sig, placement);
    }

    fn add_params(&mut self, pieces: &[Piece]) -> Leaves {
        let entry = self.builder.entry();
        let add = |piece: &Piece| (piece.offset, self.builder.add_param(entry, piece.ty));
        pieces.iter().map(add).collect()
    }

    /// `base` is `base_offset` bytes from an address that is as aligned as the stack.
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
        if self.machine.passes_by_address(&self.builder, ty, passing) {
            let address = self.receive(placement, sig, Type::Ptr, Passing::Direct);
            let access = Access::aligned(self.builder.align_of(ty).min(self.stack_align()));
            return match passing {
                Passing::ByValue { .. } => address,
                _ => self.builder.load(ty, address, 0, access),
            };
        }
        let layout = self.place_arg(placement, sig, ty, passing);
        let leaves = self.add_params(&layout.pieces);
        let Some(offset) = layout.memory else {
            return self.reinterpret(&leaves, ty);
        };
        let address = self.stack_arguments(Side::Incoming, offset);
        self.store_leaves(leaves, address, offset);
        if matches!(passing, Passing::ByValue { .. }) {
            return address;
        }
        let access = self.stack_access(offset);
        self.builder.load(ty, address, 0, access)
    }

    fn save_unnamed_registers(&mut self, placement: &mut Placement) {
        let cursor = placement.cursor;
        let saves = self.machine.register_saves(cursor);
        let incoming = self.stack_arguments(Side::Incoming, 0);
        let saved = match saves.area {
            Some(size) => self.temporary(size),
            None => incoming,
        };
        placement.args.extend(places(&saves.pieces));
        let leaves = self.add_params(&saves.pieces);
        self.store_leaves(leaves, saved, 0);
        self.own.var_args = Some(VarArgs {
            cursor,
            incoming,
            saved,
        });
    }

    pub(super) fn lower_return(&mut self, value: Option<Value>) {
        let mut parts = Parts::new();
        if let Some(hidden) = self.own.hidden {
            if let Some(value) = value {
                let align = self.builder.align_of(self.builder.ty(value));
                self.builder.store(value, hidden, 0, Access::aligned(align));
            }
            parts.push(hidden);
        } else if let Some(value) = value
            && let Some(pieces) = self.own.pieces.clone()
        {
            parts = self.cut(value, &pieces);
        }
        let mut value = parts.first().copied();
        if parts.len() > 1 {
            let types: Vec<Type> = parts.iter().map(|&part| self.builder.ty(part)).collect();
            let tuple = self.tuple(types.into_iter());
            let list = self.builder.make_list(&parts);
            value = Some(self.push_final(Op::Build(list), tuple));
        }
        self.push_final(Op::Return(value), Type::Void);
    }

    pub(super) fn intrinsic(
        &mut self,
        kind: Intrinsic,
        args: ValueList,
        ty: Type,
    ) -> Option<Value> {
        let args: Parts = self.builder.list(args).into();
        let machine = self.machine;
        match (kind, self.own.var_args) {
            (Intrinsic::VaStart, Some(var_args)) => {
                machine.va_start(&mut self.builder, args[0], var_args);
            }
            (Intrinsic::VaStart, None) => {
                self.refuse("'va_start' is used in a function with fixed arguments");
            }
            (Intrinsic::VaArg, _) => {
                let address = machine.va_arg(&mut self.builder, args[0], ty, Passing::Direct);
                let word = Align::of(self.builder.target.pointer_bytes().into());
                let align = self.builder.align_of(ty).min(self.stack_align()).max(word);
                return Some(self.builder.load(ty, address, 0, Access::aligned(align)));
            }
            (Intrinsic::VaArgByValue(align), _) => {
                let size = self.builder.as_bits(args[1]).unwrap_or_default() as u32;
                let passing = Passing::ByValue { size, align };
                return Some(machine.va_arg(&mut self.builder, args[0], Type::Ptr, passing));
            }
            (Intrinsic::Trampoline, _) => {
                self.lowered.has_trampoline = true;
                if !machine.write_trampoline(&mut self.builder, args[0], args[1], args[2]) {
                    self.refuse(
                        "on this target a nested function that uses outer names has no address",
                    );
                }
            }
            (Intrinsic::Unwound, _) => return Some(self.has_unwound()),
            (Intrinsic::TakeException, _) => return Some(self.take_exception()),
            (Intrinsic::ExceptionSelector, _) => return Some(self.exception_selector()),
            (Intrinsic::SelectorOf, _) => return Some(self.selector_of(args[0])),
            (Intrinsic::Machine(op), _) => {
                self.refuse(&format!("the registers for '{}' are not enabled", op.row));
            }
            _ => self.refuse("a builtin is left that only the optimizer can settle"),
        }
        (ty != Type::Void).then(|| self.builder.undef(ty))
    }
}
