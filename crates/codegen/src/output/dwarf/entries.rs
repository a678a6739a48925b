//! The encoding of entries. An entry's abbreviation follows from the attributes that it is given.

use planum_ir::debug::{MaybeType, TypeId};
use planum_ir::slots::Numbering;
use planum_ir::{FileId, GlobalId, Module, Position};
use planum_target::DwarfVersion;
use rustc_hash::FxHashMap;

use super::expression::Addresses;
use super::{Fragment, Hole};
use crate::code::Step;

#[derive(Clone, Copy)]
pub enum Tag {
    ArrayType = 0x01,
    EnumerationType = 0x04,
    FormalParameter = 0x05,
    Label = 0x0a,
    LexicalBlock = 0x0b,
    Member = 0x0d,
    PointerType = 0x0f,
    CompileUnit = 0x11,
    StructureType = 0x13,
    SubroutineType = 0x15,
    Typedef = 0x16,
    UnionType = 0x17,
    UnspecifiedParameters = 0x18,
    InlinedSubroutine = 0x1d,
    SubrangeType = 0x21,
    BaseType = 0x24,
    ConstType = 0x26,
    Enumerator = 0x28,
    Subprogram = 0x2e,
    Variable = 0x34,
    VolatileType = 0x35,
    RestrictType = 0x37,
    AtomicType = 0x47,
    CallSite = 0x48,
    CallSiteParameter = 0x49,
    SkeletonUnit = 0x4a,
    GnuCallSite = 0x4109,
    GnuCallSiteParameter = 0x410a,
}

#[derive(Clone, Copy)]
pub enum At {
    Location = 0x02,
    Name = 0x03,
    ByteSize = 0x0b,
    BitSize = 0x0d,
    StmtList = 0x10,
    LowPc = 0x11,
    HighPc = 0x12,
    Language = 0x13,
    CompDir = 0x1b,
    ConstValue = 0x1c,
    Inline = 0x20,
    Producer = 0x25,
    Prototyped = 0x27,
    AbstractOrigin = 0x31,
    Artificial = 0x34,
    Count = 0x37,
    DataMemberLocation = 0x38,
    DeclFile = 0x3a,
    DeclLine = 0x3b,
    Declaration = 0x3c,
    Encoding = 0x3e,
    External = 0x3f,
    FrameBase = 0x40,
    MacroInfo = 0x43,
    Type = 0x49,
    Ranges = 0x55,
    CallColumn = 0x57,
    CallFile = 0x58,
    CallLine = 0x59,
    DataBitOffset = 0x6b,
    AddrBase = 0x73,
    DwoName = 0x76,
    Macros = 0x79,
    CallAllCalls = 0x7a,
    CallReturnPc = 0x7d,
    CallValue = 0x7e,
    CallOrigin = 0x7f,
    CallTailCall = 0x82,
    GnuVector = 0x2107,
    GnuCallSiteValue = 0x2111,
    GnuTailCall = 0x2115,
    GnuAllCallSites = 0x2117,
}

#[derive(Clone, Copy)]
pub enum Form {
    Address = 0x01,
    Data4 = 0x06,
    Data8 = 0x07,
    String = 0x08,
    Block = 0x09,
    Flag = 0x0c,
    Signed = 0x0d,
    Unsigned = 0x0f,
    Reference = 0x13,
    SectionOffset = 0x17,
    Expression = 0x18,
    Present = 0x19,
    AddressIndex = 0x1b,
    PathOffset = 0x1f,
}

/// An entry that others refer to, perhaps before it is written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Type(TypeId),
    /// What the inlined copies of a function share.
    Origin(GlobalId),
    /// The definition of a function, or else a declaration.
    Function(GlobalId),
    /// Has no other name than its number.
    Other(u32),
}

#[derive(Clone, Copy)]
pub enum UnitKind {
    Whole,
    /// What stays in the object under `-gsplit-dwarf`, with the number that its other half has too.
    Skeleton(u64),
    Split(u64),
}

/// A tag, whether it has children, and pairs of an attribute and its form.
type Shape = Vec<u16>;

pub struct Entries {
    pub out: Fragment,
    abbreviations: Fragment,
    codes: FxHashMap<Shape, u16>,
    /// Of the entry being written.
    shape: Shape,
    start: usize,
    /// Of the unit being written, as are the next three.
    unit_start: usize,
    offsets: FxHashMap<Key, u32>,
    references: Vec<(usize, Key)>,
    pub files: Numbering<FileId>,
    /// How many of the references have been looked at for entries that are missing.
    checked_references: usize,
    other_keys: u32,
    pub addresses: Addresses,
    word_bytes: u32,
    pub version: DwarfVersion,
}

impl Entries {
    pub fn new(module: &Module, version: DwarfVersion, is_split: bool) -> Entries {
        let [info, abbreviations] = match is_split {
            true => [".debug_info.dwo", ".debug_abbrev.dwo"],
            false => [".debug_info", ".debug_abbrev"],
        };
        Entries {
            out: Fragment::new(info, module),
            abbreviations: Fragment::new(abbreviations, module),
            codes: FxHashMap::default(),
            shape: Shape::new(),
            start: 0,
            unit_start: 0,
            offsets: FxHashMap::default(),
            references: Vec::new(),
            files: Numbering::default(),
            checked_references: 0,
            other_keys: 0,
            addresses: Addresses::new(module, version, is_split),
            word_bytes: module.target.pointer_bytes(),
            version,
        }
    }

    pub fn begin_unit(&mut self, kind: UnitKind) {
        let out = &mut self.out;
        let name = self.abbreviations.name;
        let abbreviations = if out.is_split() {
            Hole::FinalOffset(name, 0)
        } else {
            Hole::SectionOffset(name, 0)
        };
        self.unit_start = out.len();
        out.bytes.u32(0);
        out.bytes.u16(self.version as u16);
        if self.version < DwarfVersion::V5 {
            out.hole(abbreviations);
            return out.put(&[self.word_bytes as u8]);
        }
        let (code, id) = match kind {
            UnitKind::Whole => (1, None),
            UnitKind::Skeleton(id) => (4, Some(id)),
            UnitKind::Split(id) => (5, Some(id)),
        };
        out.put(&[code, self.word_bytes as u8]);
        out.hole(abbreviations);
        if let Some(id) = id {
            out.bytes.number(id, size_of::<u64>());
        }
    }

    /// An entry that this unit refers to, and does not have yet.
    pub fn next_missing(&mut self) -> Option<Key> {
        while let Some(&(_, key)) = self.references.get(self.checked_references) {
            self.checked_references += 1;
            if !self.has(key) {
                return Some(key);
            }
        }
        None
    }

    pub fn has(&self, key: Key) -> bool {
        self.offsets.contains_key(&key)
    }

    pub fn end_unit(&mut self) {
        for (field, key) in self.references.drain(..) {
            self.out.bytes.set_u32(field, self.offsets[&key]);
        }
        self.offsets.clear();
        self.checked_references = 0;
        self.out.set_length(self.unit_start);
    }

    pub fn finish(mut self) -> ([Fragment; 2], Addresses) {
        self.abbreviations.put(&[0]);
        ([self.out, self.abbreviations], self.addresses)
    }

    /// Gives the next entry a key of its own.
    pub fn define_other(&mut self) -> Key {
        self.other_keys += 1;
        self.define(Key::Other(self.other_keys));
        Key::Other(self.other_keys)
    }

    /// As the unit's line table numbers it.
    pub fn file_number(&mut self, file: FileId) -> u64 {
        u64::from(self.files.add(file)) + 1
    }

    /// Says that the next entry is the one with this key.
    pub fn define(&mut self, key: Key) {
        self.offsets
            .insert(key, (self.out.len() - self.unit_start) as u32);
    }

    pub fn begin(&mut self, tag: Tag) -> &mut Entries {
        self.shape.clear();
        self.shape.push(tag as u16);
        self.shape.push(0);
        self.start = self.out.len();
        self.out.put(&[0]);
        self
    }

    /// Ends an entry whose children follow, up to a `close`.
    pub fn open(&mut self) {
        self.shape[1] = 1;
        self.end();
    }

    pub fn close(&mut self) {
        self.out.put(&[0]);
    }

    pub fn end(&mut self) {
        let code = self.codes.get(&self.shape).copied().unwrap_or_else(|| {
            let code = self.codes.len() as u16 + 1;
            self.abbreviations.unsigned(code.into());
            for &number in self.shape.iter().chain(&[0, 0]) {
                self.abbreviations.unsigned(number.into());
            }
            self.codes.insert(self.shape.clone(), code);
            code
        });
        self.out.bytes.data[self.start] = code as u8;
        if code >= 0x80 {
            // In LEB128 it takes a second byte, for which there is no room yet.
            self.out.bytes.data[self.start] |= 0x80;
            self.out.insert(self.start + 1, &[(code >> 7) as u8]);
            let own = self
                .references
                .iter_mut()
                .rev()
                .take_while(|(field, _)| *field > self.start);
            for (field, _) in own {
                *field += 1;
            }
        }
    }

    /// Declares an attribute, whose value the caller writes.
    pub fn attribute(&mut self, attribute: At, form: Form) -> &mut Fragment {
        self.shape.push(attribute as u16);
        self.shape.push(form as u16);
        &mut self.out
    }

    pub fn text(&mut self, attribute: At, text: &[u8]) -> &mut Entries {
        if !text.is_empty() {
            self.attribute(attribute, Form::String).string(text);
        }
        self
    }

    pub fn name(&mut self, name: &str) -> &mut Entries {
        self.text(At::Name, name.as_bytes())
    }

    pub fn number(&mut self, attribute: At, value: u64) -> &mut Entries {
        self.attribute(attribute, Form::Unsigned).unsigned(value);
        self
    }

    pub fn flag(&mut self, attribute: At, holds: bool) -> &mut Entries {
        if holds && self.version >= DwarfVersion::V4 {
            self.attribute(attribute, Form::Present);
        } else if holds {
            self.attribute(attribute, Form::Flag).put(&[1]);
        }
        self
    }

    pub fn reference(&mut self, attribute: At, key: Key) -> &mut Entries {
        self.references.push((self.out.len(), key));
        self.attribute(attribute, Form::Reference).bytes.u32(0);
        self
    }

    pub fn ty(&mut self, ty: MaybeType) -> &mut Entries {
        self.type_key(ty.map(Key::Type))
    }

    pub fn type_key(&mut self, key: Option<Key>) -> &mut Entries {
        match key {
            Some(key) => self.reference(At::Type, key),
            None => self,
        }
    }

    pub fn declared_at(&mut self, position: Option<Position>) -> &mut Entries {
        let Some(position) = position else {
            return self;
        };
        let file = self.file_number(position.file);
        self.number(At::DeclFile, file)
            .number(At::DeclLine, position.line.into())
    }

    /// A reference to another debug section.
    pub fn section_offset(&mut self, attribute: At, hole: Hole) -> &mut Entries {
        let form = if self.version >= DwarfVersion::V4 {
            Form::SectionOffset
        } else {
            Form::Data4
        };
        self.attribute(attribute, form).hole(hole);
        self
    }

    /// The extent of a function. From version 4 its end needs no relocation.
    pub fn extent(&mut self, function: GlobalId, size: u32) -> &mut Entries {
        self.address(At::LowPc, Hole::Address(function));
        if self.version >= DwarfVersion::V4 {
            let form = if self.word_bytes == 8 {
                Form::Data8
            } else {
                Form::Data4
            };
            self.attribute(At::HighPc, form)
                .hole(Hole::CodeOffset(function, size));
        } else {
            self.attribute(At::HighPc, Form::Address)
                .hole(Hole::CodeAddress(function, size));
        }
        self
    }

    pub fn address(&mut self, attribute: At, address: Hole) -> &mut Entries {
        match self.addresses.index_of(address) {
            Some(index) => self
                .attribute(attribute, Form::AddressIndex)
                .unsigned(index),
            None => self.attribute(attribute, Form::Address).hole(address),
        }
        self
    }

    pub fn steps(&mut self, attribute: At, steps: &[Step]) -> &mut Entries {
        self.expression(attribute, |out, addresses| {
            addresses.write_steps(out, steps)
        })
    }

    pub fn expression(
        &mut self,
        attribute: At,
        write: impl FnOnce(&mut Fragment, &mut Addresses),
    ) -> &mut Entries {
        let form = if self.version >= DwarfVersion::V4 {
            Form::Expression
        } else {
            Form::Block
        };
        let start = self.attribute(attribute, form).len();
        write(&mut self.out, &mut self.addresses);
        self.out.insert_length(start);
        self
    }
}
