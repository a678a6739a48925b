//! The encoding of entries. An entry's abbreviation follows from the attributes that it is given.

use planum_ir::debug::MaybeType;
use planum_ir::{EntityRef, GlobalId, Module, Position};
use planum_target::DwarfVersion;
use rustc_hash::FxHashMap;

use super::{ABBREVIATIONS, Fragment, Hole, INFO};

#[derive(Clone, Copy)]
pub enum Tag {
    ArrayType = 0x01,
    EnumerationType = 0x04,
    FormalParameter = 0x05,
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
    Count = 0x37,
    DataMemberLocation = 0x38,
    DeclFile = 0x3a,
    DeclLine = 0x3b,
    Declaration = 0x3c,
    Encoding = 0x3e,
    External = 0x3f,
    FrameBase = 0x40,
    Type = 0x49,
    Ranges = 0x55,
    CallColumn = 0x57,
    CallFile = 0x58,
    CallLine = 0x59,
    DataBitOffset = 0x6b,
    GnuVector = 0x2107,
}

#[derive(Clone, Copy)]
pub enum Form {
    Address = 0x01,
    Data4 = 0x06,
    Data8 = 0x07,
    String = 0x08,
    Block1 = 0x0a,
    Flag = 0x0c,
    Signed = 0x0d,
    Unsigned = 0x0f,
    Reference = 0x13,
    SectionOffset = 0x17,
    Expression = 0x18,
    Present = 0x19,
}

/// An entry that others refer to, perhaps before it is written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Type(planum_ir::debug::TypeId),
    /// What the inlined copies of a function share.
    Origin(GlobalId),
}

const UNIT_COMPILE: u8 = 1;

/// A tag, whether it has children, and pairs of an attribute and its form.
type Shape = Vec<u16>;

pub struct Entries {
    pub out: Fragment,
    abbreviations: Fragment,
    codes: FxHashMap<Shape, u8>,
    /// Of the entry being written.
    shape: Shape,
    start: usize,
    offsets: FxHashMap<Key, u32>,
    references: Vec<(usize, Key)>,
    word_bytes: u32,
    pub version: DwarfVersion,
}

impl Entries {
    pub fn new(module: &Module, version: DwarfVersion) -> Entries {
        let mut out = Fragment::new(INFO, module);
        let word_bytes = module.target.pointer_bytes();
        out.bytes.u32(0);
        out.bytes.u16(version as u16);
        if version >= DwarfVersion::V5 {
            out.put(&[UNIT_COMPILE, word_bytes as u8]);
            out.hole(Hole::SectionOffset(ABBREVIATIONS, 0));
        } else {
            out.hole(Hole::SectionOffset(ABBREVIATIONS, 0));
            out.put(&[word_bytes as u8]);
        }
        Entries {
            out,
            abbreviations: Fragment::new(ABBREVIATIONS, module),
            codes: FxHashMap::default(),
            shape: Shape::new(),
            start: 0,
            offsets: FxHashMap::default(),
            references: Vec::new(),
            word_bytes,
            version,
        }
    }

    pub fn finish(mut self) -> (Fragment, Fragment) {
        for &(field, key) in &self.references {
            self.out.bytes.set_u32(field, self.offsets[&key]);
        }
        self.out.set_length(0);
        self.abbreviations.put(&[0]);
        (self.out, self.abbreviations)
    }

    /// Says that the next entry is the one with this key.
    pub fn define(&mut self, key: Key) {
        self.offsets.insert(key, self.out.len() as u32);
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
            let code = self.codes.len() as u8 + 1;
            assert!(
                code < 0x80,
                "there are fewer shapes than one byte can number"
            );
            self.abbreviations.put(&[code]);
            for &number in self.shape.iter().chain(&[0, 0]) {
                self.abbreviations.unsigned(number.into());
            }
            self.codes.insert(self.shape.clone(), code);
            code
        });
        self.out.bytes.data[self.start] = code;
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
        if let Some(ty) = ty {
            self.reference(At::Type, Key::Type(ty))
        } else {
            self
        }
    }

    pub fn declared_at(&mut self, position: Option<Position>) -> &mut Entries {
        let Some(position) = position else {
            return self;
        };
        self.number(At::DeclFile, position.file.index() as u64 + 1)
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
        self.attribute(At::LowPc, Form::Address)
            .hole(Hole::Address(function));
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

    /// An expression of fewer than 128 bytes.
    pub fn expression(
        &mut self,
        attribute: At,
        operations: impl FnOnce(&mut Fragment),
    ) -> &mut Entries {
        let out = self.attribute(
            attribute,
            if self.version >= DwarfVersion::V4 {
                Form::Expression
            } else {
                Form::Block1
            },
        );
        let start = out.len();
        out.put(&[0]);
        operations(out);
        out.bytes.data[start] = (out.len() - start - 1) as u8;
        self
    }
}
