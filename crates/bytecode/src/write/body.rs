//! Drafts one body: everything but the codes of its shapes, which depend on the whole module.

use planum_ir::{
    Block, EdgeId, EntityRef, Function, GlobalKind, Module, Op, Pos, Position, SlotKind, Type,
    Value,
};

use super::Omit;
use crate::bytes::{Put, fits_a_byte, zigzag};
use crate::codes::{SIMPLE_SLOTS, SLOT_KINDS, code};
use crate::shape::{Form, Head, MAX_TABLE_OPERANDS, Mode, write_head};
use crate::slots::{BodySlots, Compactable, ModuleSlots, pooled_constant, small_integer};

#[derive(Default)]
pub struct Draft {
    pub prologue: Vec<u8>,
    shapes: Vec<u8>,
    payloads: Vec<u8>,
    /// For each instruction, the ends of its shape and its payload, and whether the shape may be
    /// shared.
    ends: Vec<(usize, usize, bool)>,
    pub names: Vec<u8>,
    pub positions: Vec<u8>,
}

pub struct DraftInst<'a> {
    pub shape: &'a [u8],
    pub payload: &'a [u8],
    pub may_share: bool,
}

impl Draft {
    pub fn insts(&self) -> impl Iterator<Item = DraftInst<'_>> {
        let starts = std::iter::once(&(0, 0, false)).chain(&self.ends);
        starts.zip(&self.ends).map(|(start, end)| DraftInst {
            shape: &self.shapes[start.0..end.0],
            payload: &self.payloads[start.1..end.1],
            may_share: end.2,
        })
    }
}

struct BodyWriter<'a> {
    module: &'a Module,
    module_slots: &'a ModuleSlots,
    slots: &'a mut BodySlots,
    func: &'a Function,
    omit: Omit,
    draft: Draft,
    last_slot: usize,
    last_variable: usize,
    /// For each block, by number, the latest edge to it.
    last_edges: Vec<Option<EdgeId>>,
}

pub fn draft(
    module: &Module,
    module_slots: &ModuleSlots,
    slots: &mut BodySlots,
    func: &Function,
    omit: Omit,
) -> Draft {
    slots.incorporate(module_slots, func, omit != Omit::Planes);
    let draft = Draft::default();
    let last_edges = vec![None; func.layout.len()];
    let mut writer = BodyWriter {
        module,
        module_slots,
        slots,
        func,
        omit,
        draft,
        last_slot: 0,
        last_variable: 0,
        last_edges,
    };
    writer.prologue();
    for (number, &block) in func.layout.iter().enumerate() {
        for &param in func.params(block).iter() {
            writer.slots.define(param);
        }
        for inst in func.insts(block) {
            writer.inst(number, inst);
        }
    }
    writer.names();
    writer.positions();
    writer.draft
}

impl BodyWriter<'_> {
    fn type_number(&self, ty: Type) -> u16 {
        self.module_slots.type_number(self.func, ty)
    }

    fn block_number(&self, block: Block) -> usize {
        self.slots
            .order
            .blocks
            .get(block)
            .expect("the block is in the layout") as usize
    }

    fn prologue(&mut self) {
        let func = self.func;
        let mut out = Vec::new();
        out.number(self.type_number(func.result).into());
        let signature = self.module_slots.signatures[&func.signatures[func.sig]];
        let options = self.module_slots.options[&func.options];
        out.index(signature + options * self.module_slots.shared.signatures.len());
        out.index(func.slots.len());
        for slot in func.slots.values() {
            let log2 = usize::from(slot.align.log2());
            if slot.kind == SlotKind::Plain
                && slot.size == slot.align.bytes()
                && log2 < SIMPLE_SLOTS
            {
                out.index(log2);
            } else {
                out.index(SIMPLE_SLOTS + log2 * SLOT_KINDS.len() + code(SLOT_KINDS, slot.kind));
                out.number(slot.size.into());
            }
        }
        out.index(func.layout.len());
        let with_params = || {
            func.layout
                .iter()
                .enumerate()
                .filter(|&(_, &block)| !func.params(block).is_empty())
        };
        out.index(with_params().count());
        let mut next = 0;
        for (number, &block) in with_params() {
            out.index(number - std::mem::replace(&mut next, number + 1));
            out.index(func.params(block).len());
            for &param in func.params(block).iter() {
                out.number(self.type_number(func.ty(param)).into());
            }
        }
        out.index(func.labels.len());
        for &(label, block) in &func.labels {
            out.index(label.index());
            out.index(self.block_number(block));
        }
        self.draft.prologue = out;
    }

    fn inst(&mut self, block: usize, inst: Value) {
        let func = self.func;
        let op = *self.func.op(inst);
        let mut operands = 0;
        func.for_each_operand(inst, |_| operands += 1);
        let is_next = |edge: EdgeId| self.block_number(func.edges[edge].target) == block + 1;
        let next_edges = match op {
            Op::Jump(_) | Op::Branch { .. } => op
                .edges()
                .iter()
                .rev()
                .fold(0, |bits, edge| bits << 1 | u8::from(is_next(edge))),
            _ => 0,
        };
        let signature = if let Op::Call { sig, .. } = op {
            self.module_slots.signatures[&func.signatures[sig]]
        } else {
            0
        };
        let head = Head {
            ty: self.type_number(func.ty(inst)),
            signature,
            operands,
            next_edges,
        };
        write_head(&mut self.draft.shapes, op, head);
        func.for_each_operand(inst, |value| {
            let is_typeless = self.omit == Omit::Planes && !func.op(value).is_constant();
            let ty = if is_typeless {
                0
            } else {
                self.type_number(func.ty(value))
            };
            Form {
                ty,
                mode: self.operand(value),
            }
            .write(&mut self.draft.shapes);
        });
        self.details(op);
        for (index, edge) in op.edges().iter().enumerate() {
            self.edge(block, edge, index < 2 && next_edges >> index & 1 != 0);
        }
        if func.ty(inst) != Type::Void {
            self.slots.define(inst);
        }
        self.draft.ends.push((
            self.draft.shapes.len(),
            self.draft.payloads.len(),
            operands <= MAX_TABLE_OPERANDS,
        ));
    }

    /// The part of the payload that lies between the operands and the edges.
    fn details(&mut self, op: Op) {
        let out = &mut self.draft.payloads;
        match op {
            Op::Load { offset, access, .. } | Op::Store { offset, access, .. } => {
                if offset != 0 {
                    out.number((offset as u32).into());
                }
                let marks = access.tag.path.marks().into_iter();
                out.extend(marks.filter(|mark| mark.is_known()).map(|mark| mark.0));
            }
            Op::ThreadLocal(global) => out.index(global.index()),
            Op::Asm { asm, .. } => out.index(self.module_slots.asms[&self.func.asms[asm]]),
            Op::IndirectJump { edges, .. } => out.index(edges.len()),
            Op::Switch { cases, edges, .. } => {
                out.index(edges.len());
                out.index(self.func.cases[cases].len());
                let mut high = 0i64;
                let mut edge = 0;
                for case in &self.func.cases[cases] {
                    out.signed(case.low.wrapping_sub(high));
                    let step = zigzag(
                        i64::from(case.edge) - std::mem::replace(&mut edge, case.edge.into()),
                    );
                    out.number(step << 1 | u64::from(case.high != case.low));
                    if case.high != case.low {
                        out.number(case.high.wrapping_sub(case.low) as u64);
                    }
                    high = case.high;
                }
            }
            _ => {}
        }
    }

    /// Writes the payload of an operand, and returns its mode.
    fn operand(&mut self, value: Value) -> Mode {
        let func = self.func;
        let out = &mut self.draft.payloads;
        let is_function =
            |global| matches!(self.module.globals[global].kind, GlobalKind::Function(_));
        let item = match (*func.op(value), pooled_constant(func, value)) {
            (Op::Global { global, offset: 0 }, _) => Some(Compactable::Global(global)),
            (_, constant) => {
                constant.map(|constant| Compactable::Constant(func.ty(value), constant))
            }
        };
        // Only a distant variable is named through the table. A function or a constant is always
        // spelled alike, and a second name for it would hide that from compressors.
        let is_long = |item: Compactable| {
            let step = |global: planum_ir::GlobalId| {
                zigzag(global.index() as i64 - self.last_variable as i64)
            };
            match item {
                Compactable::Global(global) => !is_function(global) && !fits_a_byte(step(global)),
                _ => false,
            }
        };
        let known = item.and_then(|item| {
            self.slots
                .compact(item, self.omit != Omit::Compaction && is_long(item))
        });
        let (mode, payload) = match (*func.op(value), item, known) {
            (_, _, Some(number)) => (Mode::Compacted, number as u64),
            (_, Some(Compactable::Constant(_, constant)), _) => {
                (Mode::Pooled, self.module_slots.constants[&constant] as u64)
            }
            (_, Some(Compactable::Global(global)), _) => {
                if !is_function(global) {
                    out.delta(&mut self.last_variable, global.index());
                    return Mode::Variable;
                }
                (Mode::Function, global.index() as u64)
            }
            (Op::Global { global, offset }, ..) => {
                out.index(global.index());
                (Mode::InGlobal, zigzag(offset.into()))
            }
            (Op::Slot { slot, offset }, ..) => {
                out.delta(&mut self.last_slot, slot.index());
                if offset == 0 {
                    return Mode::Slot;
                }
                (Mode::InSlot, zigzag(offset.into()))
            }
            (Op::Undef, ..) => return Mode::Undef,
            _ => match (small_integer(func, value), func.op(value).is_constant()) {
                (Some(0), _) => return Mode::Null,
                (Some(1), _) => return Mode::One,
                (Some(integer), _) => (Mode::Integer, zigzag(integer)),
                (None, _) => match self.slots.distance(value) {
                    0 => return Mode::Last,
                    1 => return Mode::SecondLast,
                    2 => return Mode::ThirdLast,
                    distance @ 3.. => (Mode::Back, distance as u64),
                    distance => (Mode::Forward, !distance as u64),
                },
            },
        };
        out.number(payload);
        mode
    }

    fn edge(&mut self, block: usize, edge: EdgeId, is_next: bool) {
        let func = self.func;
        let target = self.block_number(func.edges[edge].target);
        if !is_next {
            self.draft.payloads.signed(target as i64 - block as i64);
        }
        let previous = self.last_edges[target]
            .replace(edge)
            .map_or(&[][..], |previous| func.edge_args(previous));
        for (index, &arg) in func.edge_args(edge).iter().enumerate() {
            let is_same = |&other: &Value| {
                other == arg || func.op(arg).is_constant() && func.op(arg) == func.op(other)
            };
            let distance = (!func.op(arg).is_constant())
                .then(|| self.slots.distance(arg))
                .filter(|&distance| distance >= 0);
            match (
                previous.get(index).is_some_and(is_same),
                distance,
                small_integer(func, arg),
            ) {
                (true, ..) => self.draft.payloads.push(0),
                (_, Some(distance), _) => self.draft.payloads.number(2 * distance as u64 + 1),
                (_, _, Some(integer)) => self.draft.payloads.number(4 * zigzag(integer) + 2),
                _ => {
                    let at = self.draft.payloads.len();
                    self.draft.payloads.push(0);
                    self.draft.payloads[at] = 4 * self.operand(arg) as u8 + 4;
                }
            }
        }
    }

    /// Nothing is written for a body without positions.
    fn names(&mut self) {
        let names = &self.func.names;
        if names.is_empty() {
            return;
        }
        let out = &mut self.draft.names;
        // A list of positions is never empty, so this cannot be the start of one.
        out.index(0);
        for local in self.func.locals() {
            out.string(names.get(local).unwrap_or_default().as_bytes());
        }
    }

    fn positions(&mut self) {
        let func = self.func;
        let numbering = &self.slots.order.positions;
        let out = &mut self.draft.positions;
        if numbering.order().is_empty() {
            return;
        }
        let number = |pos: Pos| numbering.get(pos).map_or(0, |number| number as usize + 1);
        out.index(numbering.order().len());
        let mut last_line = 0;
        let mut last_origin = None;
        for &pos in numbering.order() {
            let Position {
                file,
                line,
                column,
                inlined,
            } = func.positions[pos];
            let is_new_origin = last_origin.replace((file, inlined)) != Some((file, inlined));
            out.number(
                zigzag(i64::from(line) - std::mem::replace(&mut last_line, line.into())) << 1
                    | u64::from(is_new_origin),
            );
            out.number(column.into());
            if is_new_origin {
                out.index(file.index());
                out.optional(inlined.map(|(function, _)| function.index()));
                if let Some((_, call)) = inlined {
                    out.index(number(call));
                }
            }
        }
        let insts = func.layout.iter().flat_map(|&block| func.insts(block));
        let mut last = 0;
        for pos in std::iter::once(func.pos).chain(insts.map(|inst| func.pos_of(inst))) {
            out.delta(&mut last, number(pos));
        }
        if let Some(tracking) = &func.tracking {
            crate::debug::write_tracking(out, func, tracking, &self.slots.order);
        }
    }
}
