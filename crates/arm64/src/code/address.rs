//! Reaching memory: offsets near and far, the frame, and symbols.

use planum_codegen::{Area, Bank, FrameAddr, Reg, RelocTarget, Width};
use planum_ir::Align;
use planum_object::reloc::arm64 as reloc;

use super::{Arm64, Item};
use crate::isa::*;
use crate::regs::*;

#[derive(Clone, Copy, Debug)]
pub struct Symbol {
    pub target: RelocTarget,
    pub offset: i32,
    pub is_in_got: bool,
    /// Of the symbol itself.
    pub align: Align,
}

impl Symbol {
    /// A relocation's page must lie within 4 GiB of the code, which farther offsets could spoil.
    pub const NEAR: std::ops::Range<i32> = -0x10_0000..0x10_0000;

    pub fn in_pool(offset: u32, size: Size) -> Symbol {
        Symbol {
            target: RelocTarget::Pool,
            offset: offset as i32,
            is_in_got: false,
            align: Align::of(size.bytes().into()),
        }
    }

    fn takes_addend(self) -> bool {
        !self.is_in_got && (Symbol::NEAR.contains(&self.offset) || self.target == RelocTarget::Pool)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Address {
    Based(Reg, i32),
    /// The index may be scaled by the size of the access.
    Indexed {
        base: Reg,
        index: Reg,
        extension: Extension,
        is_scaled: bool,
    },
    Frame(FrameAddr),
    /// For an access, its offset is near.
    Symbol(Symbol),
}

/// What is done with an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    /// It is only put in a register.
    Address,
    /// `word` lacks its operands. An access that is not plain is never merged with another.
    Access {
        word: Word,
        size: Size,
        is_plain: bool,
    },
}

fn size_of_width(width: Width) -> Size {
    match width {
        Width::Single => Size::Single,
        Width::Word | Width::Double => Size::Double,
        Width::Quad | Width::Vector32 | Width::Vector64 => Size::Quad,
    }
}

impl Transfer {
    #[inline]
    pub fn of(row: &Row, size: Size, is_plain: bool) -> Transfer {
        Transfer::Access {
            word: row.at(size),
            size,
            is_plain,
        }
    }

    #[inline]
    pub fn load(bank: Bank, size: Size, is_plain: bool) -> Transfer {
        match bank {
            Bank::Int => Transfer::of(&LDR, size, is_plain),
            Bank::Float => Transfer::of(&LDR_FLOAT, size, is_plain),
        }
    }

    #[inline]
    pub fn store(bank: Bank, size: Size, is_plain: bool) -> Transfer {
        match bank {
            Bank::Int => Transfer::of(&STR, size, is_plain),
            Bank::Float => Transfer::of(&STR_FLOAT, size, is_plain),
        }
    }

    #[inline]
    pub fn reload(width: Width) -> Transfer {
        Transfer::load(width.bank(), size_of_width(width), true)
    }

    #[inline]
    pub fn spill(width: Width) -> Transfer {
        Transfer::store(width.bank(), size_of_width(width), true)
    }
}

/// A load or store with an offset, if that fits.
#[inline]
fn with_offset(word: Word, size: Size, offset: i32) -> Option<Word> {
    let steps = offset >> size.log2();
    if (0..0x1000).contains(&steps) && steps << size.log2() == offset {
        return Some(word.with(mode::SCALED, 0).with(steps as u32, 10));
    }
    (-0x100..0x100)
        .contains(&offset)
        .then(|| word.with_signed(offset, 12, 9))
}

impl Arm64 {
    #[inline]
    pub fn access(&mut self, transfer: Transfer, reg: Reg, address: Address) {
        match address {
            Address::Based(base, offset) => self.based(transfer, reg, base, offset),
            Address::Frame(addr) => match addr.area {
                Area::Outgoing => self.based(transfer, reg, SP, addr.offset),
                Area::Low => self.based(transfer, reg, self.frame_base, addr.offset),
                Area::High | Area::Incoming => self.items.push(Item::Late(transfer, reg, addr)),
            },
            Address::Indexed {
                base,
                index,
                extension,
                is_scaled,
            } => {
                let Transfer::Access { word, is_plain, .. } = transfer else {
                    unreachable!("only an access has an index")
                };
                let word = word
                    .with(mode::INDEXED | extension.bits(), 0)
                    .with(is_scaled.into(), 12);
                self.emit_access(word.dnm(reg, base, index), is_plain);
            }
            Address::Symbol(symbol) => self.at_symbol(transfer, reg, symbol),
        }
    }

    #[inline]
    fn emit_access(&mut self, word: Word, is_plain: bool) {
        self.items.push(if is_plain {
            Item::Plain(word)
        } else {
            Item::Fixed(word)
        });
    }

    #[inline]
    pub(super) fn based(&mut self, transfer: Transfer, reg: Reg, base: Reg, offset: i32) {
        let Transfer::Access {
            word,
            size,
            is_plain,
        } = transfer
        else {
            return self.add_constant(reg, base, offset.into(), Size::Double);
        };
        let word = match with_offset(word, size, offset) {
            Some(word) => word.n(base),
            None => self.reach_far(word, size, base, offset),
        };
        self.emit_access(word.d(reg), is_plain);
    }

    /// Brings `IP1` close to a far address, and gives the access that counts from there.
    #[cold]
    fn reach_far(&mut self, word: Word, size: Size, base: Reg, offset: i32) -> Word {
        let low = offset & 0xfff;
        let rest = if offset > 0 && with_offset(word, size, low).is_some() {
            low
        } else {
            0
        };
        self.add_constant(IP1, base, (offset - rest).into(), Size::Double);
        with_offset(word, size, rest).expect("the rest fits").n(IP1)
    }

    fn at_symbol(&mut self, transfer: Transfer, reg: Reg, symbol: Symbol) {
        let Symbol { target, offset, .. } = symbol;
        let base = if transfer == Transfer::Address {
            reg
        } else {
            IP1
        };
        if symbol.is_in_got {
            self.load_from_got(base, target);
            return self.based(transfer, reg, base, offset);
        }
        let addend = if symbol.takes_addend() { offset } else { 0 };
        self.emit_relocated(ADRP.word().d(base), reloc::ADR_PREL_PG_HI21, target, addend);
        // The low bits of an access are scaled, so the linker refuses them unless they are aligned.
        if let Transfer::Access { word, size, .. } = transfer
            && addend == offset
            && symbol.align.at(offset.into()).bytes() >= size.bytes()
        {
            let word = word.with(mode::SCALED, 0).dn(reg, base);
            return self.emit_relocated(word, relocations::low_bits_for(size), target, addend);
        }
        let add_low = ADD_IMM.at(Size::Double).dn(base, base);
        self.emit_relocated(add_low, reloc::ADD_LO12, target, addend);
        self.based(transfer, reg, base, offset - addend);
    }

    pub fn load_from_got(&mut self, to: Reg, target: RelocTarget) {
        self.emit_relocated(ADRP.word().d(to), reloc::ADR_GOT_PAGE, target, 0);
        let load = LDR.at(Size::Double).with(mode::SCALED, 0).dn(to, to);
        self.emit_relocated(load, reloc::GOT_LO12, target, 0);
    }

    /// Loads 4, 8 or 16 bytes of constant into a vector register.
    pub fn load_pooled(&mut self, to: Reg, bytes: &[u8]) {
        let size = Size::of_bytes(bytes.len() as u32);
        let symbol = Symbol::in_pool(self.code.pool_constant(bytes), size);
        self.at_symbol(Transfer::load(Bank::Float, size, true), to, symbol);
    }
}
