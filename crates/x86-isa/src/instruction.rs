//! One instruction with all its operands, and its bytes.

use smallvec::SmallVec;

use crate::opcode::{Address, Base, Cc, Decorations, Fields, Rm, Scheme, Size, Sizing, put};
use crate::prefix;
use crate::register::{Kind, Register};
use crate::row::{Form, Place, Row, Traits};
use crate::table::FWAIT;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    pub address: Address,
    /// The size of the address's general registers.
    pub size: Size,
    /// The kind of its index, if that is a vector.
    pub vector_index: Option<Kind>,
    pub segment: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    Reg(Register),
    Mem(Memory),
    Imm(i64),
    /// An immediate that is filled in later.
    LateImm,
    /// The distance to a branch's target, from the end of the instruction.
    Distance(i64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub row: &'static Row,
    pub form: Form,
    pub cc: Option<Cc>,
    /// One for each written operand, with the destination first.
    pub args: SmallVec<[Arg; 4]>,
    pub decorations: Decorations,
    /// Those that are written as words, such as `lock`.
    pub prefixes: SmallVec<[u8; 4]>,
}

/// Some bytes of the output that can be filled in later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub offset: usize,
    pub bytes: usize,
}

/// Where the numbers of an encoded instruction lie.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    /// Only one that has four bytes for sure.
    pub displacement: Option<Field>,
    /// The last immediate, or a branch's distance.
    pub immediate: Option<Field>,
}

impl Instruction {
    pub fn memory(&self) -> Option<Memory> {
        self.args.iter().find_map(|arg| match *arg {
            Arg::Mem(memory) => Some(memory),
            _ => None,
        })
    }

    pub fn encode(&self, out: &mut Vec<u8>) -> Layout {
        self.put_prefixes(out);
        self.put_opcode(out);
        let mut layout = Layout::default();
        if let Some(Memory { address, .. }) = self.memory()
            && (address.is_late || !matches!(address.base, Base::Reg(_)))
        {
            layout.displacement = Some(Field {
                offset: out.len() - 4,
                bytes: 4,
            });
        }
        for (operand, arg) in self.row.written_operands(self.form.scheme).zip(&self.args) {
            let value = match (operand.place, *arg) {
                (Place::InImmediate, Arg::Reg(reg)) => i64::from(reg.number) << 4,
                (_, Arg::Imm(value) | Arg::Distance(value)) => value,
                (_, Arg::LateImm) => 0,
                _ => continue,
            };
            let bytes = self.row.immediate_bytes(operand, self.form);
            let offset = out.len();
            layout.immediate = Some(Field { offset, bytes });
            put(out, value as u64, bytes);
        }
        layout
    }

    fn put_prefixes(&self, out: &mut Vec<u8>) {
        if self.row.has(Traits::WAIT) {
            FWAIT.opcode.put_short(out, 0);
        }
        if let Some(memory) = self.memory() {
            let segment = memory.segment.map(usize::from);
            out.extend(segment.map(|number| prefix::SEGMENTS[number]));
            if memory.size == Size::Long {
                out.push(prefix::ADDRESS_SIZE);
            }
        }
        // GNU `as` puts this one before those that are written as words.
        if self.row.opcode_of(self.form).sizing.contains(Sizing::WORD) {
            out.push(prefix::OPERAND_SIZE);
        }
        out.extend_from_slice(&self.prefixes);
    }

    /// Adds all from the opcode's own prefixes to the displacement.
    fn put_opcode(&self, out: &mut Vec<u8>) {
        let Instruction { row, form, .. } = *self;
        let mut opcode = row.opcode_of(form).when(self.cc.unwrap_or(Cc(0)));
        opcode.sizing -= Sizing::WORD;
        let mut fields = Fields {
            length: form.length,
            reg: opcode.digit,
            vvvv: 0,
            rm: Rm::Reg(0),
        };
        let mut in_opcode = 0;
        for (operand, arg) in row.written_operands(form.scheme).zip(&self.args) {
            match (operand.place, *arg) {
                (Place::Reg, Arg::Reg(reg)) => fields.reg = reg.number,
                (Place::Vvvv, Arg::Reg(reg)) => fields.vvvv = reg.number,
                (Place::InOpcode, Arg::Reg(reg)) => in_opcode = reg.number,
                (_, Arg::Reg(reg)) if operand.is_in_rm() => fields.rm = Rm::Reg(reg.number),
                (_, Arg::Mem(memory)) => fields.rm = Rm::Mem(memory.address),
                _ => {}
            }
            if matches!(arg, Arg::Reg(reg) if reg.kind == Kind::HighByte) {
                opcode.sizing -= Sizing::BYTE_REG | Sizing::BYTE_RM;
            }
        }
        match (form.scheme, row.has_modrm()) {
            (Scheme::Legacy | Scheme::Mmx, true) => opcode.put_legacy(out, fields.reg, fields.rm),
            (Scheme::Legacy | Scheme::Mmx, false) => opcode.put_short(out, in_opcode),
            (Scheme::Vex, true) => opcode.put_vex(out, fields),
            (Scheme::Vex, false) => opcode.put_bare_vex(out, form.length),
            (Scheme::Evex, _) => {
                let unit = row.displacement_unit(form, self.decorations.broadcasts);
                opcode.put_evex(out, fields, self.decorations, unit);
            }
        }
        out.extend(row.last_byte);
    }
}
