//! The entries of a unit: its types, variables, functions, blocks and inlined calls.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use planum_ir::debug::{
    DebugInfo, Encoding, FunctionType, Home, Member, Qualifier, Scope, SourceType, SourceVariable,
    Subprogram,
};
use planum_ir::{Align, EntityRef, GlobalId, GlobalKind, Linkage, Module, Pos};
use planum_target::DwarfVersion;
use rustc_hash::FxHashMap;

use super::entries::{At, Entries, Form, Key, Tag};
use super::ranges::RangeLists;
use super::{Fragment, Hole, LINES};
use crate::{DebugCode, FunctionCode, SlotLocation};

const LANGUAGE_C99: u64 = 0x0c;
const LANGUAGE_C11: u64 = 0x1d;
const OP_ADDR: u8 = 0x03;
const OP_DEREF: u8 = 0x06;
const OP_CONST4U: u8 = 0x0c;
const OP_CONSTS: u8 = 0x11;
const OP_AND: u8 = 0x1a;
const OP_PLUS_UCONST: u8 = 0x23;
const OP_REGX: u8 = 0x90;
const OP_FBREG: u8 = 0x91;
const OP_BREGX: u8 = 0x92;
const OP_CALL_FRAME_CFA: u8 = 0x9c;
const OP_GNU_PUSH_TLS_ADDRESS: u8 = 0xe0;

/// An inlined call: the function, and the position of the call.
type Instance = (GlobalId, Pos);

struct Unit<'a> {
    module: &'a Module,
    entries: Entries,
    ranges: RangeLists,
    subprograms: FxHashMap<GlobalId, &'a Subprogram>,
    inlined: BTreeSet<GlobalId>,
}

/// A function's code, in runs that each have one position.
struct Runs<'a> {
    id: GlobalId,
    debug: &'a DebugCode,
    runs: Vec<(Range<u32>, Pos)>,
}

/// Every section but the line table.
pub fn describe(
    module: &Module,
    debug: &DebugInfo,
    functions: &[FunctionCode],
    version: DwarfVersion,
) -> [Fragment; 3] {
    let mut unit = Unit {
        module,
        entries: Entries::new(module, version),
        ranges: RangeLists::new(module, version),
        subprograms: debug
            .functions
            .iter()
            .map(|function| (function.global, function))
            .collect(),
        inlined: BTreeSet::new(),
    };
    let described = || {
        functions
            .iter()
            .filter_map(|code| Some((code, &**code.debug.as_ref()?)))
    };
    let whole = |code: &FunctionCode| 0..code.text.len() as u32;
    let all_code = unit
        .ranges
        .add(described().map(|(code, _)| (code.id, [whole(code)])));
    let entry = unit.entries.begin(Tag::CompileUnit);
    entry
        .text(
            At::Producer,
            concat!("planum ", env!("CARGO_PKG_VERSION")).as_bytes(),
        )
        .number(
            At::Language,
            if version >= DwarfVersion::V5 {
                LANGUAGE_C11
            } else {
                LANGUAGE_C99
            },
        );
    entry
        .text(At::Name, &debug.path)
        .text(At::CompDir, &debug.directory);
    entry.attribute(At::LowPc, Form::Address).bytes.word(0);
    entry
        .section_offset(At::Ranges, all_code)
        .section_offset(At::StmtList, Hole::SectionOffset(LINES, 0))
        .open();
    for (id, ty) in debug.types.iter() {
        unit.entries.define(Key::Type(id));
        unit.source_type(ty);
    }
    for variable in debug.variables.iter() {
        unit.variable(variable, None);
    }
    for (code, debug) in described() {
        unit.function(code, debug);
    }
    for id in std::mem::take(&mut unit.inlined) {
        unit.entries.define(Key::Origin(id));
        unit.begin_subprogram(id).number(At::Inline, 1).end();
    }
    unit.entries.close();
    let (info, abbreviations) = unit.entries.finish();
    [info, abbreviations, unit.ranges.finish()]
}

/// Types.
impl Unit<'_> {
    fn source_type(&mut self, ty: &SourceType) {
        let entries = &mut self.entries;
        match ty {
            SourceType::Base {
                name,
                encoding,
                size,
            } => {
                let encoding = match encoding {
                    Encoding::Boolean => 2,
                    Encoding::Complex => 3,
                    Encoding::Float => 4,
                    Encoding::Signed => 5,
                    Encoding::SignedCharacter => 6,
                    Encoding::Unsigned => 7,
                    Encoding::UnsignedCharacter => 8,
                };
                entries
                    .begin(Tag::BaseType)
                    .name(name)
                    .number(At::Encoding, encoding)
                    .number(At::ByteSize, *size)
                    .end();
            }
            SourceType::Pointer(target) => {
                entries
                    .begin(Tag::PointerType)
                    .number(At::ByteSize, self.module.target.pointer_bytes().into())
                    .ty(*target)
                    .end();
            }
            SourceType::Qualified(qualifier, ty) => {
                let tag = match qualifier {
                    Qualifier::Const => Tag::ConstType,
                    Qualifier::Volatile => Tag::VolatileType,
                    Qualifier::Restrict => Tag::RestrictType,
                    Qualifier::Atomic => Tag::AtomicType,
                };
                entries.begin(tag).ty(*ty).end();
            }
            SourceType::Typedef { name, ty, position } => entries
                .begin(Tag::Typedef)
                .name(name)
                .declared_at(*position)
                .ty(*ty)
                .end(),
            SourceType::Array {
                element,
                count,
                is_vector,
            } => {
                entries
                    .begin(Tag::ArrayType)
                    .flag(At::GnuVector, *is_vector)
                    .ty(*element)
                    .open();
                let range = entries.begin(Tag::SubrangeType);
                if let Some(count) = count {
                    range.number(At::Count, *count).end()
                } else {
                    range.end()
                }
                entries.close();
            }
            SourceType::Record {
                name,
                is_union,
                size,
                members,
            } => {
                entries
                    .begin(if *is_union {
                        Tag::UnionType
                    } else {
                        Tag::StructureType
                    })
                    .name(name);
                let Some(size) = size else {
                    return entries.flag(At::Declaration, true).end();
                };
                entries.number(At::ByteSize, *size).open();
                for member in members.iter() {
                    self.member(member);
                }
                self.entries.close();
            }
            SourceType::Enum {
                name,
                underlying,
                size,
                enumerators,
            } => {
                entries
                    .begin(Tag::EnumerationType)
                    .name(name)
                    .number(At::ByteSize, *size)
                    .ty(Some(*underlying))
                    .open();
                for (name, value) in enumerators {
                    entries.begin(Tag::Enumerator).name(name);
                    match u64::try_from(*value) {
                        Ok(value) => _ = entries.number(At::ConstValue, value),
                        Err(_) => entries
                            .attribute(At::ConstValue, Form::Signed)
                            .signed(*value as i64),
                    }
                    entries.end();
                }
                entries.close();
            }
            SourceType::Function(function) => {
                entries
                    .begin(Tag::SubroutineType)
                    .flag(At::Prototyped, function.has_prototype)
                    .ty(function.result)
                    .open();
                for &param in function.params.iter() {
                    entries.begin(Tag::FormalParameter).ty(param).end();
                }
                self.ellipsis(function);
                self.entries.close();
            }
        }
    }

    fn member(&mut self, member: &Member) {
        let entry = self
            .entries
            .begin(Tag::Member)
            .name(&member.name)
            .ty(member.ty);
        match member.bits {
            Some((first, width)) => {
                let position = member.offset.wrapping_mul(8) + u64::from(first);
                entry
                    .number(At::BitSize, width.into())
                    .number(At::DataBitOffset, position)
                    .end();
            }
            None if entry.version == DwarfVersion::V2 => {
                let add_offset = |out: &mut Fragment| {
                    out.put(&[OP_PLUS_UCONST]);
                    out.unsigned(member.offset);
                };
                entry.expression(At::DataMemberLocation, add_offset).end();
            }
            None => entry.number(At::DataMemberLocation, member.offset).end(),
        }
    }

    fn ellipsis(&mut self, function: &FunctionType) {
        if function.is_variadic {
            self.entries.begin(Tag::UnspecifiedParameters).end();
        }
    }
}

/// Code and variables.
impl Unit<'_> {
    fn variable(&mut self, variable: &SourceVariable, code: Option<&DebugCode>) {
        let tag = if variable.is_parameter {
            Tag::FormalParameter
        } else {
            Tag::Variable
        };
        let entry = self
            .entries
            .begin(tag)
            .name(&variable.name)
            .declared_at(variable.position)
            .ty(variable.ty);
        match variable.home {
            Home::Global(id) if self.module.globals[id].is_defined() => {
                let global = &self.module.globals[id];
                entry.flag(At::External, global.linkage != Linkage::Internal).expression(At::Location, |out| {
                    let is_thread_local =
                        matches!(&global.kind, GlobalKind::Variable(variable) if variable.thread_local.is_some());
                    out.put(&[if is_thread_local { OP_CONST4U } else { OP_ADDR }]);
                    out.hole(if is_thread_local { Hole::ThreadOffset(id) } else { Hole::Address(id) });
                    out.put(if is_thread_local { &[OP_GNU_PUSH_TLS_ADDRESS] } else { &[] });
                });
            }
            Home::Slot(slot) | Home::Indirect(slot)
                if let Some(&Some(location)) = code.and_then(|code| code.slots.get(slot)) =>
            {
                let is_indirect = matches!(variable.home, Home::Indirect(_));
                let mut rounded = code.iter().flat_map(|code| &code.rounded_slots);
                let rounding = rounded.find(|&&(other, _)| other == slot);
                let rounding = rounding.map(|&(_, align)| align);
                entry.expression(At::Location, |out| {
                    slot_expression(out, location, rounding, is_indirect)
                });
            }
            _ => {}
        }
        entry.end();
    }

    /// Without a description from the front end, a function is known by its symbol.
    fn begin_subprogram(&mut self, id: GlobalId) -> &mut Entries {
        let entry = self.entries.begin(Tag::Subprogram);
        match self.subprograms.get(&id) {
            Some(Subprogram { name, ty, .. }) => entry
                .name(name)
                .flag(At::Prototyped, ty.has_prototype)
                .ty(ty.result),
            None => entry.name(
                self.module.globals[id]
                    .name
                    .as_deref()
                    .unwrap_or("<unnamed>"),
            ),
        }
    }

    fn function(&mut self, code: &FunctionCode, debug: &DebugCode) {
        let id = code.id;
        let size = code.text.len() as u32;
        let position = debug.lines.first().map(|&(_, pos)| debug.positions[pos]);
        let is_external = self.module.globals[id].linkage != Linkage::Internal;
        let entry = self
            .begin_subprogram(id)
            .flag(At::External, is_external)
            .declared_at(position);
        entry
            .extent(id, size)
            .expression(At::FrameBase, |out| out.put(&[OP_CALL_FRAME_CFA]))
            .open();
        let ends = debug
            .lines
            .iter()
            .skip(1)
            .map(|&(offset, _)| offset)
            .chain([size]);
        let runs = debug
            .lines
            .iter()
            .zip(ends)
            .map(|(&(start, pos), end)| (start..end, pos));
        let runs = Runs {
            id,
            debug,
            runs: runs.filter(|(range, _)| !range.is_empty()).collect(),
        };
        let mut calls = runs.inlined_calls();
        if let Some(&subprogram) = self.subprograms.get(&id) {
            self.scopes(subprogram, &runs, &mut calls);
        }
        self.inlined_calls(
            &runs,
            &mut calls,
            Pos::NONE..Pos::new(debug.positions.len()),
        );
        self.entries.close();
    }

    /// A block is described if it has both variables and code.
    fn scopes(&mut self, subprogram: &Subprogram, runs: &Runs<'_>, calls: &mut Calls) {
        let Some((own, blocks)) = subprogram.scopes.split_first() else {
            return;
        };
        let (params, locals) = own.variables.split_at(
            own.variables
                .partition_point(|variable| variable.is_parameter),
        );
        for param in params.iter() {
            self.variable(param, Some(runs.debug));
        }
        self.ellipsis(&subprogram.ty);
        for local in locals.iter() {
            self.variable(local, Some(runs.debug));
        }
        let mut by_position: Vec<_> = runs
            .runs
            .iter()
            .map(|(range, pos)| (runs.outermost(*pos), range.clone()))
            .collect();
        by_position.sort_by_key(|&(pos, _)| pos);
        let mut open: Vec<&Scope> = Vec::new();
        for block in blocks.iter().map(Some).chain([None]) {
            while let Some(done) = open.pop_if(|outer| {
                block.is_none_or(|block| outer.positions.end <= block.positions.start)
            }) {
                self.inlined_calls(runs, calls, done.positions.clone());
                self.entries.close();
            }
            let Some(block) = block else { break };
            let [first, end] = [block.positions.start, block.positions.end]
                .map(|limit| by_position.partition_point(|&(pos, _)| pos < limit));
            let mut pieces: Vec<_> = by_position[first..end]
                .iter()
                .map(|(_, range)| range.clone())
                .collect();
            pieces.sort_by_key(|range| range.start);
            let mut ranges = Vec::new();
            for piece in pieces {
                extend(&mut ranges, piece);
            }
            if !ranges.is_empty() {
                let list = self.ranges.add([(runs.id, ranges)]);
                self.entries
                    .begin(Tag::LexicalBlock)
                    .section_offset(At::Ranges, list)
                    .open();
                for variable in block.variables.iter() {
                    self.variable(variable, Some(runs.debug));
                }
                open.push(block);
            }
        }
    }

    /// Describes the calls that the function itself makes at these positions, with those inlined
    /// into them.
    fn inlined_calls(&mut self, runs: &Runs<'_>, calls: &mut Calls, within: Range<Pos>) {
        let key = |parent, pos| (parent, pos, GlobalId::new(0));
        let mut open: Vec<Instance> = Vec::new();
        loop {
            let parent = open.last().copied();
            let positions = if parent.is_none() {
                within.clone()
            } else {
                Pos::NONE..Pos::new(runs.debug.positions.len())
            };
            let Some((&(_, call, callee), _)) = calls
                .range(key(parent, positions.start)..key(parent, positions.end))
                .next()
            else {
                if open.pop().is_none() {
                    return;
                }
                self.entries.close();
                continue;
            };
            let ranges = calls.remove(&(parent, call, callee)).unwrap_or_default();
            let list = self.ranges.add([(runs.id, ranges)]);
            let position = runs.debug.positions[call];
            let entry = self
                .entries
                .begin(Tag::InlinedSubroutine)
                .reference(At::AbstractOrigin, Key::Origin(callee));
            entry
                .section_offset(At::Ranges, list)
                .number(At::CallFile, position.file.index() as u64 + 1);
            entry
                .number(At::CallLine, position.line.into())
                .number(At::CallColumn, position.column.into())
                .open();
            self.inlined.insert(callee);
            open.push((callee, call));
        }
    }
}

/// The code of each inlined call: by the call that holds it, its position, and its function.
type Calls = BTreeMap<(Option<Instance>, Pos, GlobalId), Vec<Range<u32>>>;

/// Calls that are inlined more deeply than this are not shown, which keeps the work linear.
const MAX_INLINE_DEPTH: usize = 64;

impl Runs<'_> {
    /// The calls through which a position was inlined, from the inside out.
    fn chain(&self, pos: Pos) -> impl Iterator<Item = Instance> {
        std::iter::successors(self.debug.positions[pos].inlined, |&(_, call)| {
            self.debug.positions[call].inlined
        })
        .take(MAX_INLINE_DEPTH + 1)
    }

    /// The position in the function's own source.
    fn outermost(&self, pos: Pos) -> Pos {
        self.chain(pos).last().map_or(pos, |(_, call)| call)
    }

    fn inlined_calls(&self) -> Calls {
        let mut calls = Calls::new();
        for (range, pos) in self
            .runs
            .iter()
            .filter(|&&(_, pos)| self.chain(pos).count() <= MAX_INLINE_DEPTH)
        {
            for (callee, call) in self.chain(*pos) {
                extend(
                    calls
                        .entry((self.debug.positions[call].inlined, call, callee))
                        .or_default(),
                    range.clone(),
                );
            }
        }
        calls
    }
}

/// Adds a range that comes after all the others.
fn extend(ranges: &mut Vec<Range<u32>>, next: Range<u32>) {
    match ranges.last_mut() {
        Some(last) if last.end == next.start => last.end = next.end,
        _ => ranges.push(next),
    }
}

/// Where a variable is, if it lies in a slot at `location` or that slot holds its address.
fn slot_expression(
    out: &mut Fragment,
    location: SlotLocation,
    rounding: Option<Align>,
    is_indirect: bool,
) {
    match location {
        SlotLocation::Register(reg) if is_indirect => return out.put(&[OP_BREGX, reg, 0]),
        SlotLocation::Register(reg) => return out.put(&[OP_REGX, reg]),
        SlotLocation::Frame(offset) => {
            out.put(&[OP_FBREG]);
            out.signed(offset.into());
        }
        SlotLocation::Based(reg, offset) => {
            out.put(&[OP_BREGX, reg]);
            out.signed(offset.into());
        }
    }
    if let Some(align) = rounding {
        out.put(&[OP_PLUS_UCONST]);
        out.unsigned(u64::from(align.bytes()) - 1);
        out.put(&[OP_CONSTS]);
        out.signed(-i64::from(align.bytes()));
        out.put(&[OP_AND]);
    }
    if is_indirect {
        out.put(&[OP_DEREF]);
    }
}
