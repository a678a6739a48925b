//! LLVM's types, their layout, and the parts that stand for their values.

use std::rc::Rc;

use planum_ir::{Align, Lane, SlotKind, Type, VectorType};
use planum_target::Target;
use rustc_hash::FxHashMap;

use crate::lexer::{Lexer, Token, parse, show, unescape};
use crate::{Importer, MAX_DEPTH, Name, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Void,
    Int(u32),
    /// One of the IR's floating-point types.
    Float(Type),
    Ptr,
    Composite(u32),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Composite {
    Vector(Ty, u32),
    Array(Ty, u64),
    Struct { fields: Vec<Ty>, is_packed: bool },
}

/// A piece of a value that is not an aggregate.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub ty: Ty,
    pub offset: u32,
}

pub struct Layout {
    pub shape: Composite,
    size: u64,
    align: Align,
    pub offsets: Vec<u64>,
    parts: u64,
    depth: u32,
    slot_kind: SlotKind,
}

enum Named {
    /// Where its definition starts.
    Unread(usize),
    Reading,
    Read(Ty),
}

pub struct Types<'a> {
    target: Target,
    layouts: Vec<Rc<Layout>>,
    numbers: FxHashMap<Composite, u32>,
    named: FxHashMap<Name<'a>, Named>,
}

const MAX_INT_BITS: u32 = 1 << 14;
const MAX_LANES: u64 = 1024;
pub const MAX_PARTS: u64 = 4096;
const MAX_SIZE: u64 = 1 << 60;

impl<'a> Types<'a> {
    pub fn new(target: Target) -> Types<'a> {
        Types {
            target,
            layouts: Vec::new(),
            numbers: FxHashMap::default(),
            named: FxHashMap::default(),
        }
    }

    pub fn declare(&mut self, name: Name<'a>, definition: usize) {
        self.named.insert(name, Named::Unread(definition));
    }

    pub fn layout(&self, ty: Ty) -> Option<&Rc<Layout>> {
        if let Ty::Composite(number) = ty {
            Some(&self.layouts[number as usize])
        } else {
            None
        }
    }

    /// The type and number of a vector's lanes.
    pub fn vector(&self, ty: Ty) -> Option<(Ty, u32)> {
        if let Composite::Vector(lane, count) = self.layout(ty)?.shape {
            Some((lane, count))
        } else {
            None
        }
    }

    pub fn lane(&self, ty: Ty) -> Ty {
        self.vector(ty).map_or(ty, |(lane, _)| lane)
    }

    pub fn is_aggregate(&self, ty: Ty) -> bool {
        self.layout(ty).is_some() && self.vector(ty).is_none()
    }

    /// Whether an integer of this width is held in limbs.
    pub fn is_wide(&self, bits: u32) -> bool {
        bits > if self.target.has_int128() { 128 } else { 64 }
    }

    /// The one IR type that holds a value of `ty`, if there is one.
    #[inline]
    pub fn single(&self, ty: Ty) -> Option<Type> {
        match ty {
            Ty::Void => None,
            Ty::Int(1) => Some(Type::I1),
            Ty::Int(bits) if self.is_wide(bits) => None,
            Ty::Int(bits) => Type::int_of_bytes(bits.div_ceil(8).next_power_of_two()),
            Ty::Float(ty) => Some(ty),
            Ty::Ptr => Some(Type::Ptr),
            Ty::Composite(_) => {
                let (lane, count) = self.vector(ty)?;
                let is_exact = matches!(lane, Ty::Int(8 | 16 | 32 | 64) | Ty::Float(_));
                let is_register = self
                    .target
                    .vector_bytes()
                    .is_some_and(|most| self.size(ty) <= most.into());
                if !is_exact || !is_register || count <= 1 {
                    return None;
                }
                VectorType::new(Lane::of(self.single(lane)?)?, count).map(Type::Vector)
            }
        }
    }

    /// The width of a scalar or a vector.
    pub fn bits(&self, ty: Ty) -> u32 {
        match ty {
            Ty::Void => 0,
            Ty::Int(bits) => bits,
            Ty::Float(Type::F32) => 32,
            Ty::Float(Type::F64) => 64,
            Ty::Float(Type::F80) => 80,
            Ty::Float(_) => 128,
            Ty::Ptr => 8 * self.target.pointer_bytes(),
            Ty::Composite(_) => self
                .vector(ty)
                .map_or(0, |(lane, count)| self.bits(lane) * count),
        }
    }

    pub fn align(&self, ty: Ty) -> Align {
        let natural = || {
            self.bits(ty)
                .div_ceil(8)
                .next_power_of_two()
                .min(self.target.max_align())
        };
        self.layout(ty)
            .map_or_else(|| Align::of(natural().into()), |layout| layout.align)
    }

    /// The distance between elements of an array.
    pub fn size(&self, ty: Ty) -> u64 {
        self.layout(ty).map_or_else(
            || self.align(ty).round_up(self.bits(ty).div_ceil(8).into()),
            |layout| layout.size,
        )
    }

    pub fn part_count(&self, ty: Ty) -> u64 {
        match ty {
            Ty::Void => 0,
            _ if self.single(ty).is_some() => 1,
            Ty::Composite(number) => self.layouts[number as usize].parts,
            _ => self.bits(ty).div_ceil(64).into(),
        }
    }

    pub fn slot_kind(&self, ty: Ty) -> SlotKind {
        self.layout(ty)
            .map_or(SlotKind::Plain, |layout| layout.slot_kind)
    }

    /// The type, offset and first part of an element.
    pub fn element(&self, ty: Ty, index: u64) -> Option<(Ty, u64, u64)> {
        let layout = self.layout(ty)?;
        let uniform = |element: Ty, count: u64| {
            (index < count).then(|| {
                (
                    element,
                    index * self.size(element),
                    index.saturating_mul(self.part_count(element)),
                )
            })
        };
        match &layout.shape {
            Composite::Vector(lane, count) => uniform(*lane, (*count).into()),
            Composite::Array(element, count) => uniform(*element, *count),
            Composite::Struct { fields, .. } => {
                let field = *fields.get(index as usize)?;
                let before = &fields[..index as usize];
                let is_value = layout.parts <= MAX_PARTS;
                let first = if is_value {
                    before.iter().map(|&field| self.part_count(field)).sum()
                } else {
                    0
                };
                Some((field, layout.offsets[index as usize], first))
            }
        }
    }

    pub fn element_count(&self, ty: Ty) -> u64 {
        match self.layout(ty).map(|layout| &layout.shape) {
            Some(Composite::Vector(_, count)) => (*count).into(),
            Some(Composite::Array(_, count)) => *count,
            Some(Composite::Struct { fields, .. }) => fields.len() as u64,
            None => 0,
        }
    }

    /// The leaves of a type that has at most [`MAX_PARTS`] parts.
    pub fn leaves(&self, ty: Ty) -> Vec<Leaf> {
        if !self.is_aggregate(ty) {
            return Vec::from_iter((ty != Ty::Void).then_some(Leaf { ty, offset: 0 }));
        }
        let count = if self.part_count(ty) == 0 {
            0
        } else {
            self.element_count(ty)
        };
        let elements = (0..count).filter_map(|index| self.element(ty, index));
        let shifted = |(element, offset, _): (Ty, u64, u64)| {
            self.leaves(element).into_iter().map(move |leaf| Leaf {
                offset: leaf.offset.wrapping_add(offset as u32),
                ..leaf
            })
        };
        elements.flat_map(shifted).collect()
    }

    /// The IR types of the parts of a type that has at most [`MAX_PARTS`] of them.
    pub fn part_types(&self, ty: Ty) -> smallvec::SmallVec<[Type; 2]> {
        match (self.single(ty), self.vector(ty), ty) {
            (Some(single), ..) => smallvec::smallvec![single],
            (_, Some((lane, count)), _) => (0..count).flat_map(|_| self.part_types(lane)).collect(),
            (_, _, Ty::Int(bits)) => smallvec::smallvec![Type::I64; bits.div_ceil(64) as usize],
            _ => self
                .leaves(ty)
                .into_iter()
                .flat_map(|leaf| self.part_types(leaf.ty))
                .collect(),
        }
    }

    /// `None` if it is too large or too deep.
    pub fn intern(&mut self, shape: Composite) -> Option<Ty> {
        if let Some(&number) = self.numbers.get(&shape) {
            return Some(Ty::Composite(number));
        }
        let layout = self
            .lay_out(shape.clone())
            .filter(|layout| layout.size <= MAX_SIZE && layout.depth <= MAX_DEPTH)?;
        self.numbers.insert(shape, self.layouts.len() as u32);
        self.layouts.push(Rc::new(layout));
        Some(Ty::Composite(self.layouts.len() as u32 - 1))
    }

    fn lay_out(&self, shape: Composite) -> Option<Layout> {
        let depth = |ty: Ty| self.layout(ty).map_or(0, |layout| layout.depth) + 1;
        let mut offsets = Vec::new();
        let mut size = 0u64;
        let mut align = Align::BYTE;
        let mut parts = 0u64;
        let (depth, slot_kind) = match &shape {
            &Composite::Vector(lane, count) => {
                size = u64::from(self.bits(lane) * count)
                    .div_ceil(8)
                    .next_power_of_two();
                align = Align::of(size);
                parts = self.part_count(lane) * u64::from(count);
                (1, SlotKind::Plain)
            }
            &Composite::Array(element, count) => {
                size = self.size(element).checked_mul(count)?;
                align = self.align(element);
                parts = self.part_count(element).saturating_mul(count);
                let own = if element == Ty::Int(8) && count >= 8 {
                    SlotKind::Buffer
                } else {
                    SlotKind::Array
                };
                (depth(element), own.max(self.slot_kind(element)))
            }
            Composite::Struct { fields, is_packed } => {
                for &field in fields {
                    let field_align = if *is_packed {
                        Align::BYTE
                    } else {
                        self.align(field)
                    };
                    offsets.push(field_align.round_up(size));
                    size = Some(field_align.round_up(size) + self.size(field))
                        .filter(|&size| size <= MAX_SIZE)?;
                    align = align.max(field_align);
                    parts = parts.saturating_add(self.part_count(field));
                }
                size = align.round_up(size);
                let kind = fields.iter().map(|&field| self.slot_kind(field)).max();
                (
                    fields.iter().map(|&field| depth(field)).max().unwrap_or(1),
                    kind.unwrap_or(SlotKind::Plain),
                )
            }
        };
        Some(Layout {
            shape,
            size,
            align,
            offsets,
            parts,
            depth,
            slot_kind,
        })
    }
}

fn scalar(word: &[u8]) -> Option<Ty> {
    Some(match word {
        b"ptr" => Ty::Ptr,
        b"i32" => Ty::Int(32),
        b"void" => Ty::Void,
        b"float" => Ty::Float(Type::F32),
        b"double" => Ty::Float(Type::F64),
        b"x86_fp80" => Ty::Float(Type::F80),
        b"fp128" => Ty::Float(Type::F128),
        [b'i', digits @ ..] => {
            Ty::Int(parse(digits).filter(|bits| (1..=MAX_INT_BITS).contains(bits))?)
        }
        _ => return None,
    })
}

impl Importer<'_> {
    pub(crate) fn ty(&mut self) -> Result<Ty> {
        if let Some(ty) = self.lexer.eat_known(scalar) {
            return match self.lexer.token {
                Token::Word(b"addrspace") => self.unsupported("an address space"),
                Token::Mark(b'*') => self.unsupported("a typed pointer"),
                _ => Ok(ty),
            };
        }
        match self.lexer.token {
            Token::Local(name) => self.named_type(unescape(name)),
            Token::Mark(b'[' | b'<' | b'{') => self.nested(Self::composite),
            Token::Word(word) => self.unsupported(format_args!("the type '{}'", show(word))),
            _ => self.lexer.expected("a type"),
        }
    }

    /// The type of a value.
    pub(crate) fn value_type(&mut self) -> Result<Ty> {
        let ty = self.ty()?;
        match self.types.part_count(ty) {
            0 | 1 if !self.types.is_aggregate(ty) => {}
            parts if parts <= MAX_PARTS && self.types.size(ty) < 1 << 30 => {
                self.spend(1024 * parts + 64 * self.types.element_count(ty).min(1 << 20))?
            }
            _ => return self.unsupported(format_args!("a value of more than {MAX_PARTS} scalars")),
        }
        Ok(ty)
    }

    fn named_type(&mut self, name: Name<'_>) -> Result<Ty> {
        let definition = match self.types.named.get_mut(&*name) {
            Some(&mut Named::Read(ty)) => {
                self.lexer.advance();
                return Ok(ty);
            }
            Some(state @ &mut Named::Unread(definition)) => {
                *state = Named::Reading;
                definition
            }
            Some(Named::Reading) => {
                return self.fail(format!("the type %{} holds itself", show(&name)));
            }
            None => return self.fail(format!("the type %{} is not defined", show(&name))),
        };
        let saved = self.lexer;
        self.lexer = Lexer::at(saved.source, definition);
        let ty = if self.lexer.eat_word("opaque") {
            self.intern(Composite::Array(Ty::Int(8), 0))?
        } else {
            self.nested(Self::ty)?
        };
        self.lexer = saved;
        self.lexer.advance();
        if let Some(state) = self.types.named.get_mut(&*name) {
            *state = Named::Read(ty);
        }
        Ok(ty)
    }

    pub(crate) fn intern(&mut self, shape: Composite) -> Result<Ty> {
        self.types.intern(shape).map_or_else(
            || self.fail("the type is too large or too deeply nested"),
            Ok,
        )
    }

    fn composite(&mut self) -> Result<Ty> {
        let is_angled = self.lexer.eat(b'<');
        let shape = if self.lexer.eat(b'{') {
            Composite::Struct {
                fields: self.list(b'}', Self::ty)?,
                is_packed: is_angled,
            }
        } else {
            if !is_angled {
                self.lexer.mark(b'[')?;
            } else if self.lexer.token == Token::Word(b"vscale") {
                return self.unsupported("a scalable vector");
            }
            let count: u64 = self.lexer.number()?;
            self.lexer.keyword("x")?;
            let element = self.ty()?;
            if !is_angled {
                self.lexer.mark(b']')?;
                Composite::Array(element, count)
            } else if (1..=MAX_LANES).contains(&count)
                && self.types.layout(element).is_none()
                && self.types.single(element).is_some()
            {
                Composite::Vector(element, count as u32)
            } else {
                return self.unsupported("a vector of this shape");
            }
        };
        if is_angled {
            self.lexer.mark(b'>')?;
        }
        self.intern(shape)
    }

    /// Items parted by commas, up to and with `close`.
    pub(crate) fn list<T>(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.lexer.eat(close) {
            if !items.is_empty() {
                self.lexer.mark(b',')?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}
