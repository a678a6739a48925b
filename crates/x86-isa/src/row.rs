//! A row of the table: one operation, with all its encodings.

use planum_target::Extensions;

use crate::opcode::{Length, Opcode, Prefix, Scheme, Size, Sizing};

/// Where an operand is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The `reg` field.
    Reg,
    /// The `r/m` field.
    RegOrMemory,
    OnlyMemory,
    OnlyReg,
    /// Memory, with a vector of indices.
    Gathered,
    /// The `vvvv` field. A legacy form has no such operand, and overwrites its first source.
    Vvvv,
    InOpcode,
    /// The upper half of a last byte.
    InImmediate,
    /// It is always this register.
    Fixed(u8),
    /// Likewise, and assembly does not name it.
    HiddenInput(u8),
    HiddenOutput(u8),
    Immediate,
    /// The target of a branch.
    Relative,
}

/// What an operand holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    General(Size),
    /// A general register or an immediate with the size of the operation.
    Sized,
    /// A 32-bit register, which assembly may also name with 64 bits.
    AnyWidth,
    /// A vector that is as long as the operation, halved this many times. Its register is at least
    /// an `xmm`.
    Vector(u8),
    FixedVector(Length),
    Mask,
    Mmx,
    Segment,
    Control,
    Debug,
    X87,
    /// Memory whose size does not matter.
    Unsized,
    /// An immediate byte that is extended by its sign.
    SignedByte,
    /// The number 1, which takes no room.
    One,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub place: Place,
    pub class: Class,
    /// The size of its form in memory, or zero if that is the register's.
    pub(crate) memory_bytes: u8,
}

impl Operand {
    pub fn is_hidden(self) -> bool {
        matches!(self.place, Place::HiddenInput(_) | Place::HiddenOutput(_))
    }

    pub fn is_in_rm(self) -> bool {
        use Place::*;
        matches!(self.place, RegOrMemory | OnlyMemory | OnlyReg | Gathered)
    }

    pub fn is_vector(self) -> bool {
        matches!(self.class, Class::Vector(_) | Class::FixedVector(_))
    }
}

bitflags::bitflags! {
    /// The notation spells these in small letters.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u32 {
        /// The first operand is read as well as written.
        const UPDATES = 1;
        /// It writes only flags.
        const TESTS = 1 << 1;
        /// Its two sources may change places.
        const COMMUTES = 1 << 2;
        /// A condition code is added to its opcode and to its name.
        const CC = 1 << 3;
        /// The sizes that the operation may have, other than 32 and 64 bits.
        const BYTE = 1 << 4;
        const WORD = 1 << 5;
        /// It has a size although no operand does.
        const SIZED = 1 << 6;
        /// It works on 64 bits without a prefix, and never on 32.
        const STACK = 1 << 7;
        /// Its operand is written behind a star.
        const INDIRECT = 1 << 8;
        /// EVEX can repeat one element of memory.
        const BROADCAST = 1 << 9;
        const ROUND = 1 << 10;
        /// It can suppress exceptions, but does not round.
        const SAE = 1 << 11;
        const NO_MASK = 1 << 12;
        /// Under EVEX its register-only operand may be in memory.
        const EVEX_MEMORY = 1 << 13;
        /// At 16 bytes it reads only eight.
        const DUP = 1 << 14;
        /// Its legacy form takes memory that is not aligned.
        const UNALIGNED = 1 << 15;
        /// `fwait` comes before it.
        const WAIT = 1 << 16;
        /// Its VEX form is newer than its EVEX form, so assembly must ask for it with `{vex}`.
        const LATE_VEX = 1 << 17;
    }
}

/// The instruction set that one form needs: none, or the one with this bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    NoSuchForm,
    Baseline,
    Set(u8),
}

impl Need {
    #[inline]
    fn sets(self) -> Option<Extensions> {
        match self {
            Need::NoSuchForm => None,
            Need::Baseline => Some(Extensions::empty()),
            Need::Set(bit) => Some(Extensions::from_bits_retain(1 << bit)),
        }
    }
}

/// It holds no pointers, so the table costs nothing until it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    /// In small letters.
    pub(crate) name: [u8; Row::LONGEST_NAME],
    pub(crate) name_len: u8,
    pub(crate) operands: [Operand; Row::MOST_OPERANDS],
    pub(crate) operand_count: u8,
    /// That of the legacy form, or else of the VEX form, for 32 bits.
    pub opcode: Opcode,
    pub(crate) has_digit: bool,
    /// A ModRM byte that is part of the opcode.
    pub last_byte: Option<u8>,
    pub(crate) vex_w: bool,
    pub(crate) evex_w: bool,
    pub(crate) legacy: Need,
    pub(crate) has_mmx_form: bool,
    pub(crate) vex: [Need; 2],
    pub(crate) evex: [Need; 3],
    /// What a one-byte displacement counts in under EVEX, or zero if that is the operand's size.
    pub(crate) unit: u8,
    pub traits: Traits,
}

/// One encoding of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    pub scheme: Scheme,
    pub length: Length,
    /// Only for a row that has a size.
    pub size: Size,
}

impl Row {
    pub(crate) const LONGEST_NAME: usize = 18;
    pub const MOST_OPERANDS: usize = 6;

    /// What tells it from all other rows: its mnemonic, and perhaps an underscore and more.
    pub fn name(&self) -> &str {
        str::from_utf8(&self.name[..usize::from(self.name_len)]).expect("names are ASCII")
    }

    /// That of its first form. VEX and EVEX put a `v` before the mnemonic of a legacy form.
    pub fn mnemonic(&self) -> &str {
        self.name().split('_').next().unwrap_or_default()
    }

    /// With the destination first.
    #[inline]
    pub fn operands(&self) -> &[Operand] {
        &self.operands[..usize::from(self.operand_count)]
    }

    /// Those that assembly names in one form.
    pub fn written_operands(&self, scheme: Scheme) -> impl Iterator<Item = Operand> {
        let has_vvvv = matches!(scheme, Scheme::Vex | Scheme::Evex);
        let is_written = move |operand: &Operand| {
            !operand.is_hidden() && (has_vvvv || operand.place != Place::Vvvv)
        };
        self.operands().iter().copied().filter(is_written)
    }

    #[inline]
    pub const fn at(&self, size: Size) -> Opcode {
        self.opcode.at(size)
    }

    #[inline]
    pub fn has(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    pub fn has_legacy_form(&self) -> bool {
        self.legacy != Need::NoSuchForm
    }

    pub fn has_modrm(&self) -> bool {
        self.operands().iter().any(|operand| operand.is_in_rm())
    }

    pub fn is_sized(&self) -> bool {
        let mut operands = self.operands().iter();
        self.has(Traits::SIZED) || operands.any(|operand| operand.class == Class::Sized)
    }

    pub fn has_size(&self, size: Size) -> bool {
        match size {
            _ if !self.is_sized() => size == Size::Long,
            Size::Byte => self.has(Traits::BYTE),
            Size::Word => self.has(Traits::WORD | Traits::BYTE),
            Size::Long => !self.has(Traits::STACK),
            Size::Quad => true,
        }
    }

    /// Whether any operand grows with the length.
    pub fn scales(&self) -> bool {
        let mut operands = self.operands().iter();
        operands.any(|operand| matches!(operand.class, Class::Vector(_)))
    }

    /// The length that a row is encoded with, if no operand depends on that.
    pub fn only_length(&self) -> Length {
        match self.vex {
            [Need::NoSuchForm, Need::Baseline | Need::Set(_)] => Length::Y,
            _ => Length::X,
        }
    }

    /// The instruction sets that a form needs; `None` if there is no such form.
    #[inline]
    pub fn needs(&self, scheme: Scheme, length: Length) -> Option<Extensions> {
        match scheme {
            Scheme::Legacy | Scheme::Mmx if length != Length::X => None,
            Scheme::Legacy => self.legacy.sets(),
            Scheme::Mmx => self.has_mmx_form.then(Extensions::empty),
            Scheme::Vex => {
                let own = self.vex.get(length as usize)?.sets()?;
                // The instructions of BMI have a VEX prefix, and need no AVX.
                let is_general = own.intersects(Extensions::BMI | Extensions::BMI2);
                Some(if is_general {
                    own
                } else {
                    own | Extensions::AVX
                })
            }
            Scheme::Evex => {
                let own = self.evex[length as usize].sets()? | Extensions::AVX512F;
                let is_shortened = length != Length::Z && self.evex[2] != Need::NoSuchForm;
                Some(if is_shortened {
                    own | Extensions::AVX512VL
                } else {
                    own
                })
            }
        }
    }

    /// Whether assembly gets this scheme only by naming it.
    pub(crate) fn must_name(&self, scheme: Scheme) -> bool {
        scheme == Scheme::Vex && self.has(Traits::LATE_VEX)
    }

    #[inline]
    pub fn allows(&self, scheme: Scheme, length: Length, sets: Extensions) -> bool {
        let needs = self.needs(scheme, length);
        needs.is_some_and(|needs| sets.contains(needs))
    }

    /// The best scheme that some instruction sets allow. VEX comes first, since mixing it with
    /// legacy vector instructions is slow.
    #[inline]
    pub fn scheme_for(&self, length: Length, sets: Extensions) -> Option<Scheme> {
        let schemes = [Scheme::Vex, Scheme::Legacy, Scheme::Evex];
        let mut schemes = schemes.into_iter();
        schemes.find(|&scheme| self.allows(scheme, length, sets))
    }

    /// Every form, with the shorter encodings first.
    pub fn forms(&self) -> impl Iterator<Item = Form> {
        let schemes = [Scheme::Legacy, Scheme::Mmx, Scheme::Vex, Scheme::Evex];
        let shapes = schemes
            .into_iter()
            .flat_map(|scheme| Length::ALL.map(|length| (scheme, length)))
            .filter(|&(scheme, length)| self.needs(scheme, length).is_some());
        shapes.flat_map(|(scheme, length)| {
            let sizes = Size::ALL.into_iter().filter(|&size| self.has_size(size));
            sizes.map(move |size| Form {
                scheme,
                length,
                size,
            })
        })
    }

    pub fn opcode_of(&self, form: Form) -> Opcode {
        let mut opcode = self.opcode;
        match form.scheme {
            Scheme::Mmx => opcode.prefix = Prefix::None,
            Scheme::Evex => opcode.sizing.set(Sizing::W, self.evex_w),
            Scheme::Vex => opcode.sizing.set(Sizing::W, self.vex_w),
            Scheme::Legacy => {}
        }
        match form.size {
            Size::Quad if self.has(Traits::STACK) => opcode,
            size => opcode.at(size),
        }
    }

    /// The size of an element that is broadcast or gathered.
    pub fn element_bytes(&self) -> u32 {
        if self.evex_w { 8 } else { 4 }
    }

    /// The bytes that an operand takes in memory.
    pub fn memory_bytes(&self, operand: Operand, form: Form) -> u32 {
        match operand.class {
            _ if operand.memory_bytes != 0 => operand.memory_bytes.into(),
            _ if operand.place == Place::Gathered => self.element_bytes(),
            Class::General(size) => size.bytes() as u32,
            Class::Sized => form.size.bytes() as u32,
            Class::AnyWidth => 4,
            Class::Vector(_) if self.has(Traits::DUP) && form.length == Length::X => 8,
            Class::Vector(halvings) => form.length.bytes() >> halvings,
            Class::FixedVector(length) => length.bytes(),
            _ => 1,
        }
    }

    /// What a one-byte displacement counts in under EVEX.
    pub fn displacement_unit(&self, form: Form, broadcasts: bool) -> u32 {
        let mut operands = self.operands().iter();
        match operands.find(|operand| operand.is_in_rm()) {
            _ if broadcasts => self.element_bytes(),
            _ if self.unit != 0 => self.unit.into(),
            Some(&operand) => self.memory_bytes(operand, form),
            None => 1,
        }
    }

    /// The bytes that an immediate or a branch's distance takes.
    pub fn immediate_bytes(&self, operand: Operand, form: Form) -> usize {
        match operand.class {
            Class::General(size) => size.bytes(),
            Class::Sized => form.size.bytes().min(4),
            Class::One => 0,
            _ => 1,
        }
    }
}
