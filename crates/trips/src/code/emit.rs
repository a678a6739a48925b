//! Writes operations and endings into the sequential program.

use planum_codegen::Label;
use planum_trips_isa::{Opcode, Register};

use super::Trips;
use crate::program::{BasicBlock, BlockId, End, LoadKind, Op, Promise};
use crate::regs::TEMPORARIES;

impl Trips {
    fn new_block(&mut self) -> BlockId {
        self.program.blocks.push(BasicBlock {
            ops: Vec::new(),
            end: End::Abort,
            end_pos: self.pos,
            cut_for: None,
            frequency: self.frequency,
            live_in: 0,
            fresh: 0,
            pos: self.pos,
        });
        BlockId(self.program.blocks.len() - 1)
    }

    pub fn block_of(&mut self, label: Label) -> BlockId {
        self.of_label
            .resize(self.of_label.len().max(label.index() + 1), None);
        let block = self.of_label[label.index()].unwrap_or_else(|| self.new_block());
        self.of_label[label.index()] = Some(block);
        block
    }

    /// The block that is being written, which is new if the last has ended.
    pub fn open(&mut self) -> BlockId {
        let block = self.current.unwrap_or_else(|| self.new_block());
        *self.current.insert(block)
    }

    pub fn push(&mut self, op: Op) {
        let block = self.open();
        self.program.blocks[block.0].ops.push((op, self.pos));
    }

    pub fn end(&mut self, end: End) {
        let block = self.open();
        self.program.blocks[block.0].end = end;
        self.program.blocks[block.0].end_pos = self.pos;
        self.current = None;
    }

    /// Ends the block in a way that may come to a new one, and goes on there.
    pub fn end_before(&mut self, end: impl FnOnce(BlockId) -> End) {
        self.open();
        let next = self.new_block();
        self.end(end(next));
        self.current = Some(next);
    }

    /// Emits an operation into the next temporary, which lasts until they have all been used again.
    pub fn temporary(&mut self, op: impl FnOnce(Register) -> Op) -> Register {
        self.next_temporary = (self.next_temporary + 1) % TEMPORARIES.len() as u8;
        let to = Register(TEMPORARIES.start + self.next_temporary);
        self.push(op(to));
        to
    }

    pub fn constant(&mut self, value: i64) -> Register {
        self.temporary(|to| Op::Constant { to, value })
    }

    pub fn unary(&mut self, opcode: Opcode, left: Register) -> Register {
        self.temporary(|to| Op::Compute {
            opcode,
            to,
            left,
            right: None,
            promise: Promise::default(),
        })
    }

    pub fn binary(&mut self, opcode: Opcode, left: Register, right: Register) -> Register {
        self.promised(opcode, left, right, Promise::default())
    }

    pub fn promised(
        &mut self,
        opcode: Opcode,
        left: Register,
        right: Register,
        promise: Promise,
    ) -> Register {
        self.temporary(|to| Op::Compute {
            opcode,
            to,
            left,
            right: Some(right),
            promise,
        })
    }

    pub fn with(&mut self, opcode: Opcode, left: Register, constant: i64) -> Register {
        let right = self.constant(constant);
        self.binary(opcode, left, right)
    }

    pub fn load(&mut self, opcode: Opcode, address: Register, volatile: bool) -> Register {
        let kind = if volatile {
            LoadKind::Volatile
        } else {
            LoadKind::Plain
        };
        self.temporary(|to| Op::Load {
            opcode,
            to,
            address,
            kind,
        })
    }

    pub fn assign(&mut self, to: Register, from: Register) {
        self.push(Op::Copy { to, from });
    }
}
