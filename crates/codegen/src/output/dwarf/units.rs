//! The units: one for each source file that went into the module.

use std::hash::BuildHasher;

use planum_ir::debug::{DebugInfo, SourceUnit, Subprogram, UnitId};
use planum_ir::{GlobalId, Module, SecondaryMap};
use planum_target::DwarfVersion;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::entries::{At, Entries, Form, Key, Tag, UnitKind};
use super::lists::{ListKind, Lists};
use super::{Fragment, Hole, LINES, lines, macros};
use crate::FunctionCode;

const LANGUAGE_C99: u64 = 0x0c;
const LANGUAGE_C11: u64 = 0x1d;
const PRODUCER: &str = concat!("planum ", env!("CARGO_PKG_VERSION"));

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineTables {
    /// Each unit gets one, with the files that it names.
    Own,
    /// An assembler makes one for all, with every file of the module.
    LeftToAssembler,
}

pub(super) struct Writer<'a> {
    pub module: &'a Module,
    pub debug: &'a DebugInfo,
    pub entries: Entries,
    pub ranges: Lists,
    pub locations: Lists,
    pub subprograms: FxHashMap<GlobalId, &'a Subprogram>,
    line_tables: LineTables,
    lines: Fragment,
    paths: Fragment,
    macros: Fragment,
}

/// Every section.
pub fn describe(
    module: &Module,
    debug: &DebugInfo,
    functions: &[FunctionCode],
    version: DwarfVersion,
    line_tables: LineTables,
) -> Vec<Fragment> {
    let is_split = debug.split_path.is_some();
    let mut writer = Writer {
        module,
        debug,
        entries: Entries::new(module, version, is_split),
        ranges: Lists::new(module, ListKind::Ranges, version, is_split),
        locations: Lists::new(module, ListKind::Locations, version, is_split),
        subprograms: debug
            .functions
            .iter()
            .map(|function| (function.global, function))
            .collect(),
        line_tables,
        lines: Fragment::new(LINES, module),
        paths: Fragment::new(".debug_line_str", module),
        macros: Fragment::new(macros::section_name(version, is_split), module),
    };
    let mut code_of = SecondaryMap::<UnitId, Vec<&FunctionCode>>::new();
    for code in functions.iter().filter(|code| code.debug.is_some()) {
        let unit = writer
            .subprograms
            .get(&code.id)
            .map(|function| function.unit);
        code_of[unit.unwrap_or_default()].push(code);
    }
    // The two halves of a split unit are matched by a number that differs when the code does.
    let split_id = is_split.then(|| {
        let texts: Vec<&[u8]> = functions.iter().map(|code| &code.text[..]).collect();
        FxBuildHasher.hash_one((texts, &debug.split_path, debug.types.len()))
    });
    for (unit, source) in debug.units.iter() {
        writer.unit(source, &code_of[unit], split_id);
    }
    let (main, addresses) = writer.entries.finish();
    let mut fragments = Vec::from(main);
    fragments.extend(
        [writer.ranges, writer.locations]
            .into_iter()
            .filter_map(Lists::finish),
    );
    fragments.extend(
        [writer.lines, writer.paths, writer.macros]
            .into_iter()
            .filter(|out| out.len() > 0),
    );
    if let Some(id) = split_id
        && let Some((table, first_address)) = addresses.finish()
    {
        fragments.push(table);
        fragments.extend(skeleton(
            module,
            debug,
            &code_of[UnitId::default()],
            id,
            first_address,
        ));
    }
    fragments
}

/// Says where a unit's code and its line table are.
fn locate_code(
    entries: &mut Entries,
    ranges: &mut Lists,
    functions: &[&FunctionCode],
    lines: Hole,
) {
    let whole = |code: &FunctionCode| 0..code.text.len() as u32;
    let all_code = functions.iter().map(|code| (code.id, [whole(code)]));
    let all_code = ranges.add_ranges(&mut entries.addresses, all_code);
    entries.attribute(At::LowPc, Form::Address).bytes.word(0);
    entries
        .section_offset(At::Ranges, all_code)
        .section_offset(At::StmtList, lines);
}

/// What stays in the object of a unit that is split.
fn skeleton(
    module: &Module,
    debug: &DebugInfo,
    functions: &[&FunctionCode],
    id: u64,
    first_address: Hole,
) -> impl Iterator<Item = Fragment> + use<> {
    let mut entries = Entries::new(module, DwarfVersion::V5, false);
    let mut ranges = Lists::new(module, ListKind::Ranges, DwarfVersion::V5, false);
    entries.begin_unit(UnitKind::Skeleton(id));
    entries
        .begin(Tag::SkeletonUnit)
        .text(At::DwoName, debug.split_path.as_deref().unwrap_or_default())
        .text(At::CompDir, &debug.units[UnitId::default()].directory)
        .section_offset(At::AddrBase, first_address);
    locate_code(
        &mut entries,
        &mut ranges,
        functions,
        Hole::SectionOffset(LINES, 0),
    );
    entries.end();
    entries.end_unit();
    entries.finish().0.into_iter().chain(ranges.finish())
}

impl Writer<'_> {
    fn unit(&mut self, source: &SourceUnit, functions: &[&FunctionCode], split_id: Option<u64>) {
        self.entries.files.clear();
        if self.line_tables == LineTables::LeftToAssembler {
            for file in self.module.files.keys() {
                self.entries.files.add(file);
            }
        }
        self.entries
            .begin_unit(split_id.map_or(UnitKind::Whole, UnitKind::Split));
        self.open_unit(source, functions, split_id.is_some());
        for variable in &source.variables {
            self.static_variable(variable);
        }
        for code in functions {
            self.function(code);
        }
        for &ty in &source.named_types {
            if !self.entries.has(Key::Type(ty)) {
                self.add(Key::Type(ty));
            }
        }
        while let Some(key) = self.entries.next_missing() {
            self.add(key);
        }
        self.entries.close();
        self.entries.end_unit();
        if self.line_tables == LineTables::Own {
            let Entries { files, version, .. } = &mut self.entries;
            lines::add_table(
                [&mut self.lines, &mut self.paths],
                self.module,
                source,
                functions,
                files,
                *version,
            );
        }
    }

    fn open_unit(&mut self, source: &SourceUnit, functions: &[&FunctionCode], is_split: bool) {
        let entries = &mut self.entries;
        let is_recent = entries.version >= DwarfVersion::V5;
        let producer = [PRODUCER.as_bytes(), b" ", &source.flags].concat();
        entries
            .begin(Tag::CompileUnit)
            .text(At::Producer, producer.trim_ascii_end())
            .number(
                At::Language,
                if is_recent {
                    LANGUAGE_C11
                } else {
                    LANGUAGE_C99
                },
            );
        for (attribute, path) in [(At::Name, &source.path), (At::CompDir, &source.directory)] {
            if is_recent && !is_split && self.line_tables == LineTables::Own {
                entries
                    .attribute(attribute, Form::PathOffset)
                    .hole(self.paths.shared_string(path));
            } else {
                entries.text(attribute, path);
            }
        }
        let lines = (!is_split).then(|| self.lines.anchor());
        if let Some(lines) = lines {
            locate_code(entries, &mut self.ranges, functions, lines);
        }
        if !source.macros.is_empty() {
            let macros = macros::add(&mut self.macros, entries, &source.macros, lines);
            entries.section_offset(if is_recent { At::Macros } else { At::MacroInfo }, macros);
        }
        entries.open();
    }

    /// Writes an entry that stands by itself.
    fn add(&mut self, key: Key) {
        self.entries.define(key);
        match key {
            Key::Type(ty) => self.source_type(&self.debug.types[ty]),
            Key::Origin(id) => self.begin_subprogram(id).number(At::Inline, 1).end(),
            Key::Function(id) => {
                let name = self.module.globals[id].name.as_deref().unwrap_or_default();
                self.entries
                    .begin(Tag::Subprogram)
                    .name(name)
                    .flag(At::Declaration, true)
                    .end();
            }
            Key::Other(_) => unreachable!("such an entry is written before it is named"),
        }
    }
}
