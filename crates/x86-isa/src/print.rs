//! Prints an instruction in AT&T syntax.

use std::fmt::{self, Write};

use crate::instruction::{Arg, Instruction, Memory};
use crate::opcode::{Base, Length, Scheme};
use crate::prefix;
use crate::register::{Kind, Register};
use crate::row::{Class, Place, Traits};

/// What to print in place of an instruction's numbers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Symbols<'a> {
    pub displacement: Option<&'a str>,
    /// Or the target of a branch.
    pub immediate: Option<&'a str>,
}

impl Instruction {
    pub fn text(&self, symbols: Symbols<'_>) -> String {
        let mut text = String::with_capacity(32);
        let printed = self.print(&mut text, symbols);
        printed.expect("writing to a string cannot fail");
        text
    }

    fn print(&self, out: &mut String, symbols: Symbols<'_>) -> fmt::Result {
        self.print_mnemonic(out);
        // The rounding stands before the first vector register.
        let mut rounding = self.decorations.rounding;
        let mut separator = " ";
        for &arg in self.args.iter().rev() {
            out.push_str(std::mem::replace(&mut separator, ","));
            let is_vector = matches!(arg, Arg::Reg(reg) if matches!(reg.kind, Kind::Vector(_)));
            if is_vector && let Some(rounding) = rounding.take() {
                write!(out, "{{{}}},", rounding.name())?;
            }
            if self.row.has(Traits::INDIRECT) {
                out.push('*');
            }
            match (arg, symbols.immediate) {
                (Arg::Reg(reg), _) => write!(out, "%{reg}")?,
                (Arg::Mem(memory), _) => self.print_memory(out, memory, symbols.displacement)?,
                (Arg::Distance(_), Some(target)) => out.push_str(target),
                (Arg::Distance(distance), None) => write!(out, ".{:+}", distance + self.len())?,
                (_, Some(symbol)) => write!(out, "${symbol}")?,
                (Arg::Imm(value), None) => write!(out, "${value}")?,
                (Arg::LateImm, None) => out.push_str("$0"),
            }
        }
        if self.decorations.mask != 0 {
            write!(out, "{{%k{}}}", self.decorations.mask)?;
        }
        if self.decorations.zeroes {
            out.push_str("{z}");
        }
        Ok(())
    }

    fn len(&self) -> i64 {
        let mut bytes = Vec::new();
        self.encode(&mut bytes);
        bytes.len() as i64
    }

    fn print_mnemonic(&self, out: &mut String) {
        let Instruction { row, form, .. } = *self;
        for &byte in &self.prefixes {
            out.push_str(match byte {
                prefix::LOCK => "lock ",
                prefix::NO_TRACK => "notrack ",
                _ => "rep ",
            });
        }
        if row.must_name(form.scheme) {
            out.push_str("{vex} ");
        }
        if matches!(form.scheme, Scheme::Vex | Scheme::Evex) && row.has_legacy_form() {
            out.push('v');
        }
        out.push_str(row.mnemonic());
        out.push_str(self.cc.map_or("", |cc| cc.name()));
        let places = || row.operands().iter().map(|operand| operand.place);
        let name = row.mnemonic();
        let takes_no_suffix = places().any(|place| place == Place::Relative)
            || matches!(name, "ret" | "call" | "jmp" | "rdrand" | "rdseed")
            || name.ends_with("base")
            || name.ends_with("usi");
        if row.is_sized() && !takes_no_suffix {
            out.push(form.size.suffix());
        }
        if self.is_length_open() {
            out.push(['x', 'y', 'z'][form.length as usize]);
        }
    }

    /// Whether the operands would be the same at another length.
    fn is_length_open(&self) -> bool {
        let Instruction { row, form, .. } = *self;
        let tells_length = |class: Class| match class {
            Class::Vector(0) => true,
            Class::Vector(_) => form.length == Length::Z,
            _ => false,
        };
        let mut pairs = row.written_operands(form.scheme).zip(&self.args);
        let is_told = pairs.any(|(operand, arg)| match arg {
            Arg::Mem(memory) => memory.vector_index.is_some(),
            _ => tells_length(operand.class),
        });
        let has_choice = form.scheme != Scheme::Legacy && form.scheme != Scheme::Mmx;
        has_choice && row.scales() && !is_told && !self.decorations.broadcasts
    }

    fn print_memory(&self, out: &mut String, memory: Memory, symbol: Option<&str>) -> fmt::Result {
        let address = memory.address;
        let general = |number| Register::new(Kind::General(memory.size), number);
        if let Some(segment) = memory.segment {
            write!(out, "%{}:", Register::new(Kind::Segment, segment))?;
        }
        match symbol {
            Some(symbol) => out.push_str(symbol),
            None if address.disp == 0 && address.base != Base::None => {}
            None => write!(out, "{}", address.disp)?,
        }
        match address.base {
            Base::None if address.index.is_none() => {}
            Base::None => out.push('('),
            Base::Rip => out.push_str("(%rip"),
            Base::Reg(base) => write!(out, "(%{}", general(base))?,
        }
        if let Some((number, log2_scale)) = address.index {
            let index = memory
                .vector_index
                .map_or(general(number), |kind| Register::new(kind, number));
            write!(out, ",%{index},{}", 1 << log2_scale)?;
        }
        if address.base != Base::None || address.index.is_some() {
            out.push(')');
        }
        if self.decorations.broadcasts {
            let whole = self.row.displacement_unit(self.form, false);
            write!(out, "{{1to{}}}", whole / self.row.element_bytes())?;
        }
        Ok(())
    }
}
