//! Writes a function's body as text.

use super::floats;
use super::names::{
    CALL_FLAGS, EFFECTS, LEVELS, SCALARS, SIZE_QUERIES, STACK_PROTECTORS, WRAPS, name_in,
};
use super::print::{Printer, put};
use crate::{
    Access, AliasClass, AliasPath, AliasTag, AsmRole, Block, CopyKind, EdgeId, EntityRef, Function,
    InlineAsm, Intrinsic, Likely, Local, Op, Ordering, Passing, Pos, SigRef, Slot, SlotKind, Type,
    Value,
};

impl Printer<'_> {
    pub fn function(&mut self, func: &Function) {
        self.slots.compute(func);
        self.out.push_str("define ");
        self.global(func.id, 0);
        self.out.push_str(" -> ");
        self.ty(func, func.result);
        self.signature(func, func.sig);
        self.options(func);
        self.pos(func.pos);
        self.out.push_str(" {\n");
        self.tables(func);
        for &block in &func.layout {
            self.block(func, block);
            if !func.params(block).is_empty() {
                self.list(["(", ")"], func.params(block), |this, &param| {
                    this.definition(func, param)
                });
            }
            self.out.push_str(":\n");
            for inst in func.insts(block) {
                self.inst(func, inst);
            }
        }
        self.out.push_str("}\n");
    }

    fn options(&mut self, func: &Function) {
        if let Some(level) = func.options.level {
            put!(self, " {}", name_in(LEVELS, level));
        }
        if let Some(protector) = func.options.stack_protector {
            put!(self, " {}", name_in(STACK_PROTECTORS, protector));
        }
        for (name, _) in func.options.rules.iter_names() {
            put!(self, " {}", name.to_ascii_lowercase());
        }
        if func.options.fixed_registers != 0 {
            put!(self, " fixed_registers {:#x}", func.options.fixed_registers);
        }
        if let Some(sets) = func.options.extensions {
            self.out.push_str(" extensions");
            for (name, _) in sets.iter_names() {
                put!(self, " {}", name.to_ascii_lowercase());
            }
        }
    }

    fn tables(&mut self, func: &Function) {
        for (slot, data) in &func.slots {
            self.out.push_str("    ");
            self.slot(func, slot);
            put!(self, " = slot {}", data.size);
            self.align(data.align);
            self.word_if(data.kind != SlotKind::Plain, data.kind.name());
            self.out.push('\n');
        }
        for number in 0..self.slots.positions.order().len() {
            let position = func.positions[self.slots.positions.order()[number]];
            put!(
                self,
                "    !{number} = {}:{}:{}",
                position.file.index(),
                position.line,
                position.column
            );
            if let Some((from, call)) = position.inlined {
                self.out.push_str(" in ");
                self.global(from, 0);
                self.pos(call);
            }
            self.out.push('\n');
        }
        for &(label, block) in &func.labels {
            self.out.push_str("    ");
            self.global(label, 0);
            self.out.push_str(" = ");
            self.block(func, block);
            self.out.push('\n');
        }
    }

    fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        items: impl IntoIterator<Item = T>,
        each: impl Fn(&mut Self, T),
    ) {
        self.out.push_str(open);
        for (index, item) in items.into_iter().enumerate() {
            self.out.push_str(if index == 0 { "" } else { ", " });
            each(self, item);
        }
        self.out.push_str(close);
    }

    fn ty(&mut self, func: &Function, ty: Type) {
        match ty {
            Type::Vector(vector) => put!(
                self,
                "<{} x {}>",
                vector.lanes(),
                name_in(SCALARS, ty.lane())
            ),
            Type::Aggregate(id) => {
                let aggregate = func.aggregate(id);
                put!(self, "{} {}", aggregate.kind.name(), aggregate.size);
                self.align(aggregate.align);
                self.list([" {", "}"], &aggregate.fields, |this, field| {
                    put!(this, "{}: ", field.offset);
                    this.ty(func, field.ty);
                });
            }
            scalar => self.out.push_str(name_in(SCALARS, scalar)),
        }
    }

    fn signature(&mut self, func: &Function, sig: SigRef) {
        let signature = &func.signatures[sig];
        if signature.is_microsoft {
            put!(self, " ms_abi");
        }
        if let Some(fixed) = signature.fixed {
            put!(self, " variadic {fixed}");
        }
        if !signature.passing.is_empty() {
            self.list(
                [" passing(", ")"],
                &signature.passing,
                |this, passing| match passing {
                    Passing::Direct => this.out.push_str("direct"),
                    Passing::ByValue { size, align } => {
                        put!(this, "by_value {size} align {}", align.bytes())
                    }
                    Passing::Result => this.out.push_str("result"),
                    Passing::Chain => this.out.push_str("chain"),
                    Passing::Clause => this.out.push_str("clause"),
                },
            );
        }
    }

    fn pos(&mut self, pos: Pos) {
        if let Some(number) = self.slots.positions.get(pos) {
            put!(self, " !{number}");
        }
    }

    fn slot(&mut self, func: &Function, slot: Slot) {
        match func.names.get(Local::Slot(slot)) {
            Some(name) => put!(self, "${name}"),
            None => put!(self, "${}", slot.index()),
        }
    }

    fn block(&mut self, func: &Function, block: Block) {
        if let Some(name) = func.names.get(Local::Block(block)) {
            return self.out.push_str(name);
        }
        self.out.push('b');
        self.number(self.slots.blocks.get(block));
    }

    fn edge(&mut self, func: &Function, edge: EdgeId) {
        self.block(func, func.edges[edge].target);
        if !func.edge_args(edge).is_empty() {
            self.values(func, ["(", ")"], func.edge_args(edge));
        }
    }

    fn definition(&mut self, func: &Function, value: Value) {
        self.value(func, value);
        self.out.push_str(": ");
        self.ty(func, func.ty(value));
    }

    fn values(&mut self, func: &Function, brackets: [&str; 2], values: &[Value]) {
        self.list(brackets, values, |this, &value| this.value(func, value));
    }

    fn value(&mut self, func: &Function, value: Value) {
        match *func.op(value) {
            Op::Undef => {
                self.out.push_str("undef ");
                self.ty(func, func.ty(value));
            }
            Op::Const(bits) => {
                let ty = func.ty(value);
                self.ty(func, ty);
                match func.as_int(value) {
                    Some(number) if ty == Type::I1 => put!(self, " {}", -number),
                    Some(number) if !ty.is_float() => put!(self, " {number}"),
                    _ => put!(self, " {}", floats::print(bits.get(), ty)),
                }
            }
            Op::Global { global, offset } => self.global(global, offset.into()),
            Op::Routine(routine) => put!(self, "routine {}", routine.name()),
            Op::Slot { slot, offset } => {
                self.slot(func, slot);
                self.offset(offset.into());
            }
            _ if let Some(name) = func.names.get(Local::Value(value)) => put!(self, "%{name}"),
            _ => {
                self.out.push('%');
                self.number(self.slots.values.get(value));
            }
        }
    }

    fn inst(&mut self, func: &Function, inst: Value) {
        self.out.push_str("    ");
        if func.ty(inst) != Type::Void {
            self.definition(func, inst);
            self.out.push_str(" = ");
        }
        let op = *func.op(inst);
        self.out.push_str(op.name());
        self.word_if(self.callees.mismatch(func, inst).is_some(), "unchecked");
        self.modifiers(func, op);
        self.operands(func, inst);
        self.pos(func.pos_of(inst));
        self.out.push('\n');
    }

    /// The words between an instruction's name and its operands.
    fn modifiers(&mut self, func: &Function, op: Op) {
        match op {
            Op::Binary { wrap, .. } => {
                for &(flag, name) in WRAPS.iter() {
                    self.word_if(wrap.contains(flag), name);
                }
            }
            Op::IntCompare { cond, .. } => put!(self, " {}", cond.name()),
            Op::FloatCompare { cond, signals, .. } => {
                self.word_if(signals, "signals");
                put!(self, " {}", cond.name());
            }
            Op::Intrinsic {
                kind: Intrinsic::ObjectSize(query),
                ..
            } => {
                for &(flag, name) in SIZE_QUERIES {
                    self.word_if(query.contains(flag), name);
                }
            }
            Op::Intrinsic {
                kind: Intrinsic::Machine(op),
                ..
            } => {
                put!(self, " {} {}", op.row, op.variant());
                for &(effect, name) in EFFECTS {
                    self.word_if(op.effect == effect, name);
                }
            }
            Op::Load { access, .. } | Op::Store { access, .. } => self.access(access),
            Op::Copy {
                align,
                kind,
                volatile,
                ..
            } => {
                self.word_if(kind == CopyKind::Overlapping, kind.name());
                self.access(Access {
                    volatile,
                    ..Access::aligned(align)
                });
            }
            Op::Fill {
                align, volatile, ..
            } => self.access(Access {
                volatile,
                ..Access::aligned(align)
            }),
            Op::Atomic { op, ordering, .. } => put!(self, " {} {}", op.name(), ordering.name()),
            Op::CompareSwap { ordering, .. } | Op::Fence(ordering) => {
                put!(self, " {}", ordering.name())
            }
            Op::Call { sig, flags, .. } => {
                for &(flag, name) in CALL_FLAGS.iter() {
                    self.word_if(flags.contains(flag), name);
                }
                self.signature(func, sig);
            }
            Op::Asm { asm, .. } => self.asm(&func.asms[asm]),
            Op::Intrinsic {
                kind: Intrinsic::Alloca(align) | Intrinsic::VaArgByValue(align),
                ..
            } => self.align(align),
            Op::Branch { likely, .. } => self.word_if(likely != Likely::Unknown, likely.name()),
            _ => {}
        }
    }

    fn operands(&mut self, func: &Function, inst: Value) {
        let op = *func.op(inst);
        match op {
            Op::ThreadLocal(global) => {
                self.out.push(' ');
                self.global(global, 0);
            }
            Op::Call { callee, args, .. } => {
                self.values(func, [" ", ""], &[callee]);
                self.values(func, ["(", ")"], func.list(args));
            }
            Op::Build(args) | Op::Asm { args, .. } | Op::Intrinsic { args, .. } => {
                self.values(func, [" (", ")"], func.list(args));
            }
            Op::Load { addr, offset, .. } | Op::Store { addr, offset, .. } => {
                if let Op::Store { value, .. } = op {
                    self.values(func, [" ", ","], &[value]);
                }
                self.values(func, [" [", ""], &[addr]);
                if offset != 0 {
                    put!(self, ", {offset}");
                }
                self.out.push(']');
            }
            _ => {
                let mut separator = " ";
                func.for_each_operand(inst, |value| {
                    self.out.push_str(std::mem::replace(&mut separator, ", "));
                    self.value(func, value);
                });
                if !op.edges().is_empty() {
                    self.list([separator, ""], op.edges().iter(), |this, edge| {
                        this.edge(func, edge)
                    });
                }
            }
        }
        match op {
            Op::Index { stride: number, .. } | Op::Extract { index: number, .. } => {
                put!(self, ", {number}")
            }
            Op::Switch { cases, .. } => self.list([" {", "}"], &func.cases[cases], |this, case| {
                match case.high {
                    high if high == case.low => put!(this, "{high}: {}", case.edge),
                    high => put!(this, "{} to {high}: {}", case.low, case.edge),
                }
            }),
            _ => {}
        }
    }

    fn access(&mut self, access: Access) {
        self.word_if(access.volatile, "volatile");
        self.word_if(
            access.ordering != Ordering::NotAtomic,
            access.ordering.name(),
        );
        let AliasTag { class, path } = access.tag;
        self.word_if(class != AliasClass::Any, class.name());
        for (mark, name) in path.marks().into_iter().zip(AliasPath::NAMES) {
            if mark.is_known() && class != AliasClass::Any {
                put!(self, " {name} {}", mark.0);
            }
        }
        self.align(access.align);
    }

    fn asm(&mut self, asm: &InlineAsm) {
        self.word_if(asm.volatile, "volatile");
        self.word_if(asm.clobbers_memory, "memory");
        self.out.push(' ');
        self.string(asm.template.as_bytes());
        self.list([" [", "]"], &asm.operands, |this, operand| {
            match operand.role {
                AsmRole::Output { early } => {
                    this.out.push_str(if early { "early_out " } else { "out " })
                }
                AsmRole::Input => this.out.push_str("in "),
                AsmRole::Tied(number) => put!(this, "tied {number} "),
                AsmRole::Memory { written } => {
                    this.out
                        .push_str(if written { "writes " } else { "reads " })
                }
            }
            this.string(operand.constraint.as_bytes());
        });
        for name in asm.clobbers.iter() {
            self.keyed_string("clobber", Some(name));
        }
    }
}
