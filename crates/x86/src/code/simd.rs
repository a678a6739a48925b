//! Encodes the instructions that may have a VEX or an EVEX prefix.

use planum_codegen::{Reg, Width};
use planum_target::Extensions;
use planum_x86_isa::table::*;
use planum_x86_isa::{self as isa, Decorations, Fields, Form, Length, Row, Scheme, Size};

use super::X86;
use super::encode::Rm;
use crate::regs::xmm;

/// What stands in the `vvvv` field of an instruction that has no such operand.
pub const NO_SOURCE: Reg = xmm(0);

/// One form of a row, with what it needs besides its registers.
#[derive(Clone, Copy)]
pub struct Simd {
    pub row: &'static Row,
    pub form: Form,
    pub decorations: Decorations,
    pub immediate: Option<u8>,
}

impl Simd {
    #[inline]
    pub fn at(mut self, size: Size) -> Simd {
        self.form.size = size;
        self
    }

    #[inline]
    pub fn with(self, immediate: u8) -> Simd {
        Simd {
            immediate: Some(immediate),
            ..self
        }
    }
}

impl X86 {
    /// The best form of a row that the function may use at this length.
    #[inline]
    pub fn form(&self, row: &'static Row, length: Length) -> Simd {
        let scheme = row.scheme_for(length, self.settings.extensions);
        let form = Form {
            scheme: scheme.expect("the function has the row's instruction set"),
            length,
            size: Size::Long,
        };
        Simd {
            row,
            form,
            decorations: Decorations::default(),
            immediate: None,
        }
    }

    /// Likewise, at 16 bytes or for a scalar.
    #[inline]
    pub fn sse(&self, row: &'static Row) -> Simd {
        self.form(row, Length::X)
    }

    /// A legacy form leaves out `vvvv`, which must then be the destination.
    #[inline]
    pub fn simd(&mut self, simd: Simd, reg: Reg, vvvv: Reg, rm: impl Into<Rm>) {
        self.encode_simd(simd, reg.number(), vvvv.number(), rm.into());
    }

    pub fn encode_simd(&mut self, simd: Simd, reg: u8, vvvv: u8, rm: Rm) {
        let Simd { row, form, .. } = simd;
        let opcode = row.opcode_of(form);
        let encode = |out: &mut Vec<u8>, rm: isa::Rm| {
            let fields = Fields {
                length: form.length,
                reg,
                vvvv,
                rm,
            };
            match form.scheme {
                Scheme::Legacy | Scheme::Mmx => opcode.put_legacy(out, reg, rm),
                Scheme::Vex => opcode.put_vex(out, fields),
                Scheme::Evex => {
                    let unit = row.displacement_unit(form, false);
                    opcode.put_evex(out, fields, simd.decorations, unit);
                }
            }
        };
        match rm {
            Rm::Reg(rm) => encode(&mut self.body, isa::Rm::Reg(rm.number())),
            Rm::Mem(mem) => self.with_memory(mem, simd.immediate.iter().len(), encode),
        }
        self.body.extend(simd.immediate);
    }

    /// An instruction on a register and one other operand.
    #[inline]
    pub fn simd_unary(&mut self, row: &'static Row, length: Length, reg: Reg, rm: impl Into<Rm>) {
        // Scalar code without AVX comes here often, and need not look for a form.
        if !self.has(Extensions::AVX) {
            return self.op(row.opcode, reg, rm);
        }
        self.simd(self.form(row, length), reg, NO_SOURCE, rm);
    }

    #[inline]
    pub fn copy_vector(&mut self, to: Reg, from: Reg, width: Width) {
        self.simd_unary(&MOVAPS, length_of(width), to, from);
    }

    /// Loads a whole float or vector.
    #[inline]
    pub fn load_vector(&mut self, to: Reg, from: impl Into<Rm>, width: Width) {
        let row = match width {
            Width::Single => &MOVSS_LOAD,
            Width::Double => &MOVSD_LOAD,
            _ => &MOVUPS,
        };
        self.simd_unary(row, length_of(width), to, from);
    }

    #[inline]
    pub fn store_vector(&mut self, to: impl Into<Rm>, from: Reg, width: Width) {
        let row = match width {
            Width::Single => &MOVSS_TO,
            Width::Double => &MOVSD_TO,
            _ => &MOVUPS_TO,
        };
        self.simd_unary(row, length_of(width), from, to);
    }

    /// Clears a whole register, however long.
    pub fn clear_vector(&mut self, reg: Reg) {
        self.simd(self.sse(&XORPS), reg, reg, reg);
    }

    pub fn clear_upper_halves(&mut self) {
        VZEROUPPER.opcode.put_bare_vex(&mut self.body, Length::X);
    }
}

#[inline]
fn length_of(width: Width) -> Length {
    match width {
        Width::Vector32 => Length::Y,
        Width::Vector64 => Length::Z,
        _ => Length::X,
    }
}
