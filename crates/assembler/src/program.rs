//! What has been assembled so far.

use cranelift_entity::PrimaryMap;
use planum_object::{Bytes, RelocKind, SectionId, SectionName, SymbolKind};
use planum_target::Target;
use smallvec::SmallVec;

use crate::expression::Expr;
use crate::ids::{FragmentId, Spot, SymbolId};
use crate::source::{Outcome, Place};
use crate::symbols::{Definition, Symbols};

/// A jump with two forms. Each is these bytes, and then a distance from its own end.
#[derive(Clone, Debug)]
pub struct Branch {
    /// Its distance takes one byte.
    pub short: SmallVec<[u8; 4]>,
    /// Its distance takes four, or is relocated.
    pub long: SmallVec<[u8; 4]>,
    pub target: Expr,
    pub reloc: RelocKind,
    /// Whether the short form may go to a global symbol, which another could replace.
    pub binds_globals: bool,
}

/// The end of a fragment, whose size depends on addresses.
#[derive(Clone, Debug, Default)]
pub(crate) enum Tail {
    #[default]
    None,
    Align {
        bytes: u32,
        /// `None` is what suits the section.
        fill: Option<u8>,
        most: u64,
    },
    Repeat {
        count: Expr,
        /// Empty for bytes of instructions that do nothing.
        pattern: SmallVec<[u8; 8]>,
    },
    /// Pads up to an offset in the section.
    Origin(Expr, u8),
    Leb128 {
        value: Expr,
        is_signed: bool,
    },
    Branch(Box<Branch>),
}

pub(crate) struct Fragment {
    pub section: SectionId,
    pub bytes: Vec<u8>,
    pub tail: Tail,
    /// That of the statement that made the tail.
    pub place: Place,
    pub address: u64,
    pub tail_size: u64,
}

impl Fragment {
    pub fn tail_address(&self) -> u64 {
        self.address + self.bytes.len() as u64
    }
}

pub(crate) struct Section {
    pub name: SectionName<'static>,
    pub align: u32,
    /// Its signature, and whether only one such group is kept.
    pub group: Option<(SymbolId, bool)>,
    pub follows: Option<SymbolId>,
    /// The fragments of each subsection, in the order of their numbers.
    pub parts: Vec<(i64, Vec<FragmentId>)>,
}

impl Section {
    pub fn fragments(&self) -> impl Iterator<Item = FragmentId> {
        self.parts.iter().flat_map(|(_, list)| list).copied()
    }
}

/// What a value is written into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// This many bytes of data.
    Plain(usize),
    Reloc(RelocKind),
    /// A relocation that stays even if its value is known.
    Kept(RelocKind),
}

/// A place that a dialect can come back to.
#[derive(Clone, Copy)]
pub struct Mark(Spot);

pub(crate) struct Fixup {
    pub spot: Spot,
    pub field: Field,
    pub value: Expr,
    pub place: Place,
}

/// A section, and the number of a subsection in it.
pub(crate) type Part = (SectionId, i64);

pub struct Program {
    pub(crate) target: Target,
    pub(crate) symbols: Symbols,
    pub(crate) sections: PrimaryMap<SectionId, Section>,
    pub(crate) fragments: PrimaryMap<FragmentId, Fragment>,
    pub(crate) fixups: Vec<Fixup>,
    /// The place that each `.reloc` names, with the index of its fixup.
    pub(crate) relocs_by_place: Vec<(Expr, usize)>,
    pub(crate) part: Part,
    /// The last of that part.
    pub(crate) fragment: FragmentId,
    /// The latest that `align_instruction` has begun.
    aligned_fragment: Option<FragmentId>,
    /// That of the statement in hand.
    pub(crate) place: Place,
    /// The labels that nothing has followed yet.
    pub(crate) fresh_labels: Vec<SymbolId>,
    /// Whether fragments have addresses.
    pub(crate) is_laid_out: bool,
    /// What followed an `@` in the latest expression.
    pub(crate) modifier: Option<String>,
}

impl Program {
    pub(crate) fn new(target: Target) -> Program {
        let mut program = Program {
            target,
            symbols: Symbols::default(),
            sections: PrimaryMap::new(),
            fragments: PrimaryMap::new(),
            fixups: Vec::new(),
            relocs_by_place: Vec::new(),
            part: (SectionId::from_u32(0), 0),
            fragment: FragmentId::from_u32(0),
            place: Place::default(),
            fresh_labels: Vec::new(),
            aligned_fragment: None,
            is_laid_out: false,
            modifier: None,
        };
        let text = program.add_section(SectionName::conventional(".text"));
        program.enter((text, 0));
        program
    }

    pub(crate) fn describe_place(&self) -> String {
        format!("{}:{}", self.place.file, self.place.line)
    }

    pub(crate) fn add_section(&mut self, name: SectionName<'static>) -> SectionId {
        self.sections.push(Section {
            name,
            align: 1,
            group: None,
            follows: None,
            parts: Vec::new(),
        })
    }

    pub(crate) fn enter(&mut self, part: Part) {
        self.part = part;
        self.fresh_labels.clear();
        let parts = &mut self.sections[part.0].parts;
        match parts.binary_search_by_key(&part.1, |&(number, _)| number) {
            Ok(at) => self.fragment = *parts[at].1.last().expect("a part is never empty"),
            Err(at) => {
                parts.insert(at, (part.1, Vec::new()));
                self.begin_fragment();
            }
        }
    }

    fn begin_fragment(&mut self) {
        let (section, number) = self.part;
        self.fragment = self.fragments.push(Fragment {
            section,
            bytes: Vec::new(),
            tail: Tail::None,
            place: self.place.clone(),
            address: 0,
            tail_size: 0,
        });
        let parts = &mut self.sections[section].parts;
        let at = parts.partition_point(|&(own, _)| own < number);
        parts[at].1.push(self.fragment);
    }

    pub(crate) fn end_fragment(&mut self, tail: Tail) {
        let fragment = &mut self.fragments[self.fragment];
        fragment.tail = tail;
        fragment.place = self.place.clone();
        self.fresh_labels.clear();
        self.begin_fragment();
    }

    pub(crate) fn spot(&self) -> Spot {
        Spot {
            fragment: self.fragment,
            offset: self.fragments[self.fragment].bytes.len() as u32,
        }
    }

    pub(crate) fn address_of(&self, spot: Spot) -> u64 {
        self.fragments[spot.fragment].address + u64::from(spot.offset)
    }

    pub(crate) fn section_of(&self, spot: Spot) -> SectionId {
        self.fragments[spot.fragment].section
    }

    pub(crate) fn label_at(&mut self, spot: Spot) -> Expr {
        Expr::Symbol(self.symbols.nameless(Definition::Label(spot)))
    }

    /// The address of the next byte.
    pub fn here(&mut self) -> Expr {
        self.label_at(self.spot())
    }

    pub(crate) fn define_label(&mut self, symbol: SymbolId) -> Outcome<()> {
        self.fresh_labels.push(symbol);
        self.symbols.define(symbol, Definition::Label(self.spot()))
    }

    pub fn symbol(&mut self, name: &str) -> SymbolId {
        self.symbols.named(name)
    }

    /// Whether the unit has defined it by now, and not made it global.
    pub fn is_known_as_local(&self, symbol: SymbolId) -> bool {
        let symbol = &self.symbols[symbol];
        let is_defined = symbol.definition != Definition::None;
        let is_private = (symbol.name.as_deref())
            .is_none_or(|name| name.starts_with(".L") || name.starts_with('$'));
        !symbol.is_global() && (is_defined || is_private)
    }

    pub fn mark_function(&mut self, symbol: SymbolId) {
        self.symbols[symbol].kind = SymbolKind::Function;
    }

    /// Gives a symbol the size of all since its label.
    pub fn end_symbol(&mut self, symbol: SymbolId) {
        self.symbols[symbol].size = Some(self.here().minus(Expr::Symbol(symbol)));
    }

    pub fn put(&mut self, bytes: &[u8]) {
        self.fresh_labels.clear();
        let own = &mut self.fragments[self.fragment].bytes;
        own.extend_from_slice(bytes);
    }

    /// Adds the low bytes of a number, in the target's order.
    pub fn put_number(&mut self, number: u64, bytes: usize) {
        let field = &mut [0; 8][..bytes];
        Bytes::store(field, number, self.target.endian());
        self.put(field);
    }

    pub(crate) fn put_unsigned(&mut self, number: u64) {
        let mut bytes = Bytes::new(self.target);
        bytes.unsigned(number);
        self.put(&bytes.data);
    }

    /// Asks for a value in the field that begins `ahead` bytes past the next one.
    pub fn fix(&mut self, ahead: usize, field: Field, value: Expr) {
        self.fix_after(self.mark(), ahead, field, value);
    }

    /// The place of the next byte.
    pub fn mark(&self) -> Mark {
        Mark(self.spot())
    }

    /// All since a mark, to be changed, if that is one run of known bytes.
    pub fn bytes_since(&mut self, Mark(spot): Mark) -> Option<&mut [u8]> {
        let is_one_run = spot.fragment == self.fragment;
        is_one_run.then(|| &mut self.fragments[spot.fragment].bytes[spot.offset as usize..])
    }

    /// Makes a symbol a label for the next byte, unless it has just been made one.
    pub fn define_unless_here(&mut self, symbol: SymbolId) -> Outcome<()> {
        if self.symbols[symbol].definition == Definition::Label(self.spot()) {
            return Ok(());
        }
        self.define_label(symbol)
    }

    /// Like `fix`, from a mark.
    pub fn fix_after(&mut self, Mark(mut spot): Mark, ahead: usize, field: Field, value: Expr) {
        spot.offset += ahead as u32;
        self.fixups.push(Fixup {
            spot,
            field,
            value,
            place: self.place.clone(),
        });
    }

    pub(crate) fn put_value(&mut self, value: Expr, bytes: usize) {
        self.fix(0, Field::Plain(bytes), value);
        self.put_number(0, bytes);
    }

    pub fn put_branch(&mut self, branch: Branch) {
        self.end_fragment(Tail::Branch(Box::new(branch)));
    }

    /// Makes sure that the section is aligned this far, without any padding here.
    pub fn require_alignment(&mut self, bytes: u32) {
        let section = &mut self.sections[self.part.0];
        section.align = section.align.max(bytes);
    }

    /// Pads with zeros before an instruction that must be aligned, if data may have come before it.
    pub fn align_instruction(&mut self, bytes: u32) {
        let own = &self.fragments[self.fragment].bytes;
        let follows_instruction = self.aligned_fragment == Some(self.fragment);
        if !follows_instruction || !own.len().is_multiple_of(bytes as usize) {
            self.align(bytes, None, u64::MAX);
            self.aligned_fragment = Some(self.fragment);
        }
    }

    pub(crate) fn align(&mut self, bytes: u32, fill: Option<u8>, most: u64) {
        self.require_alignment(bytes);
        if bytes > 1 {
            self.end_fragment(Tail::Align { bytes, fill, most });
        }
    }

    /// Pads, and takes along the labels that stand just before.
    pub fn align_with_labels(&mut self, bytes: u32) {
        let labels = std::mem::take(&mut self.fresh_labels);
        self.align(bytes, None, u64::MAX);
        for &label in &labels {
            self.symbols[label].definition = Definition::Label(self.spot());
        }
        self.fresh_labels = labels;
    }
}
