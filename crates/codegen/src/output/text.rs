//! Assembly text for GNU `as`.
//!
//! Instructions are printed from their finished bytes, so the path to an object pays nothing for
//! text, and the two cannot disagree. Every address is printed as a label, since inline assembly
//! moves what follows it.

use std::collections::BTreeSet;
use std::fmt::Write;

use planum_ir::{
    Data, EntityRef, Global, GlobalId, GlobalKind, Linkage, Module, Position, Variable, Visibility,
};
use planum_object::{SectionFlags, SectionKind, SectionName};
use planum_target::DwarfVersion;
use rustc_hash::FxHashSet;

use super::dwarf::{self, Fragment, Hole};
use super::exceptions::{self, Field, INDIRECT_POINTERS};
use super::order::{self, Item};
use super::unwind::RELATIVE_POINTERS;
use super::{Format, PRODUCER, TableEntry, sections, unwind};
use crate::references::aliased;
use crate::{AsmPiece, AsmText, Cfi, FunctionCode, RelocTarget};

/// Writing to a `String` cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{ let _ = writeln!($out, $($format)*); }};
}

/// The assembly text of a unit whose functions are `functions`.
pub fn write_assembly(format: &dyn Format, module: &Module, functions: &[FunctionCode]) -> String {
    let mut writer = Writer {
        format,
        module,
        out: format.assembly_header(),
        section: None,
        debug_labels: FxHashSet::default(),
        unwind_home: unwind::Home::of(format, module, functions),
        pointers: BTreeSet::new(),
    };
    let settings = format.settings();
    if let Some(debug) = &module.debug {
        // A file 0 is what makes the assembler write version 5.
        if settings.dwarf_version >= DwarfVersion::V5
            && let Some(unit) = debug.units.values().next()
        {
            put!(
                writer.out,
                "\t.file 0 \"{}\" \"{}\"",
                escape(&unit.directory),
                escape(&unit.path)
            );
        }
        for (file, path) in module.files.iter() {
            put!(
                writer.out,
                "\t.file {} \"{}\"",
                file.index() + 1,
                escape(path)
            );
        }
    }
    if writer.unwind_home == Some(unwind::Home::Debugger) {
        put!(writer.out, "\t.cfi_sections .debug_frame");
    }
    for item in order::items(module, functions) {
        match item {
            Item::Assembly(text) => writer.file_scope_assembly(text),
            Item::Code(code) => writer.function(code),
            Item::Global(id) => writer.global(id, &module.globals[id]),
        }
    }
    // After the variables, as in an object.
    for code in functions {
        writer.pool(code);
    }
    if let Some(debug) = &module.debug {
        let lines = dwarf::LineTables::LeftToAssembler;
        for fragment in dwarf::describe(module, debug, functions, settings.dwarf_version, lines) {
            writer.debug_section(&fragment);
        }
        writer.begin_debug_section(dwarf::LINES);
    }
    if !settings.no_ident {
        put!(writer.out, "\t.ident \"{PRODUCER}\"");
    }
    writer.pointers();
    writer.enter(sections::stack_note(functions), 1);
    writer.out
}

/// The instructions of one function, as a machine reports them.
pub struct Listing<'a> {
    module: &'a Module,
    got_base: &'static str,
    function: GlobalId,
    instructions: Vec<(u32, String)>,
    directives: Vec<(u32, String)>,
    targets: BTreeSet<u32>,
}

impl Listing<'_> {
    pub fn instruction(&mut self, offset: u32, text: String) {
        self.instructions.push((offset, text));
    }

    /// The name of a place in this function's text.
    pub fn label(&mut self, offset: u32) -> String {
        self.targets.insert(offset);
        code_label(self.function, offset)
    }

    /// Inline assembly, with its symbols named.
    pub fn assembly(&mut self, asm: &AsmText) -> String {
        let mut text = String::new();
        for piece in &asm.pieces {
            match *piece {
                AsmPiece::Text(ref plain) => text += plain,
                AsmPiece::Symbol(target, addend) => {
                    text += &self.address(target, "", addend.into())
                }
                AsmPiece::Frame(_) | AsmPiece::Label(_) => {
                    unreachable!("the code has been laid out")
                }
            }
        }
        let Some(position) = asm.position else {
            return text;
        };
        let file = escape(&self.module.files[position.file]);
        format!(
            "#APP\n# {} \"{file}\" 1\n\t{text}\n# 0 \"\" 2\n#NO_APP",
            position.line
        )
    }

    /// Something that takes no bytes as the code stands, but may once it is assembled again. It
    /// comes before the labels at its offset.
    pub fn directive(&mut self, offset: u32, text: String) {
        self.directives.push((offset, format!("\t{text}")));
    }

    /// An expression for an address; `suffix` follows the symbol, as `@PLT` does.
    pub fn address(&mut self, target: RelocTarget, suffix: &str, addend: i64) -> String {
        let name = match target {
            RelocTarget::Text => return self.label(addend as u32),
            RelocTarget::Global(global) => symbol(self.module, global),
            RelocTarget::Routine(routine) => routine.name().into(),
            RelocTarget::Pool => pool_label(self.function),
            RelocTarget::GotBase => self.got_base.into(),
        };
        format!("{name}{suffix}{}", plus(addend))
    }
}

fn code_label(function: GlobalId, offset: u32) -> String {
    format!(".L{}_{offset}", function.index())
}

fn pool_label(function: GlobalId) -> String {
    format!(".LP{}", function.index())
}

fn debug_label(function: GlobalId, offset: u32) -> String {
    format!(".LD{}_{offset}", function.index())
}

fn plus(addend: i64) -> String {
    if addend == 0 {
        String::new()
    } else {
        format!("{addend:+}")
    }
}

fn symbol(module: &Module, id: GlobalId) -> String {
    module.globals[id]
        .name
        .as_deref()
        .map_or_else(|| format!(".LG{}", id.index()), quote)
}

/// A name, in quotes if the assembler would read it as anything else.
fn quote(name: &str) -> String {
    let plain =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | 0x80..);
    if name.bytes().all(plain)
        && !name.starts_with(|first: char| first == '$' || first.is_ascii_digit())
    {
        return name.into();
    }
    format!(
        "\"{}\"",
        name.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('\n', "\\n")
    )
}

fn escape(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => text.extend([
                '\\',
                (b'0' + (byte >> 6)).into(),
                (b'0' + (byte >> 3 & 7)).into(),
                (b'0' + (byte & 7)).into(),
            ]),
        }
    }
    text
}

struct Writer<'a> {
    format: &'a dyn Format,
    module: &'a Module,
    out: String,
    section: Option<SectionName<'a>>,
    /// The places in functions that debug information can name.
    debug_labels: FxHashSet<(GlobalId, u32)>,
    unwind_home: Option<unwind::Home>,
    /// The personality routines and types, each of which needs a word with its address.
    pointers: BTreeSet<GlobalId>,
}

impl<'a> Writer<'a> {
    fn enter(&mut self, section: SectionName<'a>, align: u32) {
        if self.section.as_ref() != Some(&section) {
            let letters: String = SectionFlags::LETTERS
                .iter()
                .filter(|&&(flag, _)| section.flags.contains(flag))
                .map(|(_, letter)| letter)
                .collect();
            let named = SectionKind::NAMES.iter().find(|row| row.0 == section.kind);
            let kind = named.map_or("progbits", |&(_, name)| name);
            let entry_size = if section.entry_size == 0 {
                String::new()
            } else {
                format!(",{}", section.entry_size)
            };
            put!(
                self.out,
                "\t.section {},\"{letters}\",@{kind}{entry_size}",
                quote(&section.name)
            );
            self.section = Some(section);
        }
        if align > 1 {
            put!(self.out, "\t.balign {align}");
        }
    }

    fn file_scope_assembly(&mut self, text: &str) {
        put!(self.out, "\t.text\n{text}");
        // It may have left any section open.
        self.section = None;
    }

    /// States the binding and visibility of a symbol.
    fn declare(&mut self, name: &str, global: &Global) {
        match global.linkage {
            Linkage::Weak => put!(self.out, "\t.weak {name}"),
            Linkage::External if global.is_defined() => put!(self.out, "\t.globl {name}"),
            _ => {}
        }
        if global.visibility != Visibility::Default && global.linkage != Linkage::Internal {
            put!(self.out, "\t.{} {name}", global.visibility.name());
        }
    }

    fn function(&mut self, code: &FunctionCode) {
        let global = &self.module.globals[code.id];
        let name = symbol(self.module, code.id);
        let got_base = self.format.elf().got_base;
        let mut listing = Listing {
            module: self.module,
            got_base,
            function: code.id,
            instructions: Vec::new(),
            directives: Vec::new(),
            targets: BTreeSet::new(),
        };
        self.format.disassemble(code, &mut listing);
        for table in &code.tables {
            listing.targets.extend(&table.targets);
        }
        self.handlers(code, &mut listing);
        self.enter(
            sections::of_function(global, self.format.settings()),
            code.align.max(global.align).bytes(),
        );
        self.declare(&name, global);
        put!(self.out, "\t.type {name},@function\n{name}:");
        let unwinds = self.unwind_home.is_some();
        let mut notes = self
            .notes(code, &mut listing, unwinds)
            .into_iter()
            .peekable();
        for (offset, text) in &listing.instructions {
            while let Some((_, note)) = notes.next_if(|(at, _)| at <= offset) {
                put!(self.out, "{note}");
            }
            put!(self.out, "\t{text}");
        }
        for (_, note) in notes {
            put!(self.out, "{note}");
        }
        put!(self.out, "\t.size {name},.-{name}");
    }

    /// The labels and directives that go between the instructions, in order.
    fn notes(
        &mut self,
        code: &FunctionCode,
        listing: &mut Listing<'_>,
        unwinds: bool,
    ) -> Vec<(u32, String)> {
        let mut notes = std::mem::take(&mut listing.directives);
        if unwinds {
            notes.push((0, "\t.cfi_startproc".into()));
            if let Some(routine) = code
                .handlers
                .as_ref()
                .and_then(|handlers| handlers.personality)
            {
                self.pointers.insert(routine);
                notes.push((
                    0,
                    format!(
                        "\t.cfi_personality {INDIRECT_POINTERS},.LW{}",
                        routine.index()
                    ),
                ));
                notes.push((
                    0,
                    format!("\t.cfi_lsda {RELATIVE_POINTERS},.LE{}", code.id.index()),
                ));
            }
            notes.extend(
                code.unwind
                    .iter()
                    .map(|&(offset, rule)| (offset, directive(rule))),
            );
        }
        notes.extend(
            listing
                .targets
                .clone()
                .into_iter()
                .map(|offset| (offset, listing.label(offset) + ":")),
        );
        notes.extend(
            code.labels
                .iter()
                .map(|&(label, offset)| (offset, symbol(self.module, label) + ":")),
        );
        if let Some(debug) = &code.debug
            && self.module.debug.is_some()
        {
            let mut edges: Vec<u32> = debug
                .lines
                .iter()
                .map(|&(offset, _)| offset)
                .chain([code.text.len() as u32])
                .collect();
            edges.dedup();
            self.debug_labels
                .extend(edges.iter().map(|&offset| (code.id, offset)));
            notes.extend(
                edges
                    .into_iter()
                    .map(|offset| (offset, debug_label(code.id, offset) + ":")),
            );
            for (
                offset,
                Position {
                    file, line, column, ..
                },
            ) in debug.rows(code.text.len() as u32)
            {
                notes.push((
                    offset,
                    format!("\t.loc {} {line} {column}", file.index() + 1),
                ));
            }
        }
        if unwinds {
            notes.push((u32::MAX, "\t.cfi_endproc".into()));
        }
        notes.sort_by_key(|&(offset, _)| offset);
        notes
    }

    fn begin_debug_section(&mut self, name: &str) {
        let flags = if name.ends_with(".dwo") { "e" } else { "" };
        put!(
            self.out,
            "\t.section {name},\"{flags}\",@progbits\n.L{name}_0:"
        );
    }

    /// An offset that has no label of its own is one past a label.
    fn code_address(&self, function: GlobalId, offset: u32) -> String {
        if self.debug_labels.contains(&(function, offset)) {
            debug_label(function, offset)
        } else {
            debug_label(function, offset - 1) + "+1"
        }
    }

    fn debug_section(&mut self, fragment: &Fragment) {
        self.begin_debug_section(fragment.name);
        let bytes = &fragment.bytes.data;
        let word = self.module.target.pointer_bytes();
        let mut at = 0;
        let name = fragment.name;
        for &(ref place, hole) in &fragment.holes {
            self.bytes(bytes, at, place.start as u64);
            match hole {
                Hole::Address(global) => {
                    put!(self.out, "\t.{word}byte {}", symbol(self.module, global))
                }
                Hole::CodeOffset(function, offset) => {
                    put!(
                        self.out,
                        "\t.{word}byte {}-{}",
                        self.code_address(function, offset),
                        debug_label(function, 0)
                    );
                }
                Hole::ShortCodeOffset(function, offset) => {
                    put!(
                        self.out,
                        "\t.uleb128 {}-{}",
                        self.code_address(function, offset),
                        debug_label(function, 0)
                    );
                }
                Hole::ShortCodeLength(function, start, end) => {
                    let [start, end] =
                        [start, end].map(|offset| self.code_address(function, offset));
                    put!(self.out, "\t.uleb128 {end}-({start})");
                }
                Hole::CodeAddress(function, offset) => {
                    put!(
                        self.out,
                        "\t.{word}byte {}",
                        self.code_address(function, offset)
                    )
                }
                Hole::Anchor => put!(self.out, ".L{name}_{}:", place.start),
                Hole::RestOfSection => put!(self.out, "\t.4byte .L{name}_end-.-4"),
                Hole::FinalOffset(section, offset) => {
                    put!(self.out, "\t.4byte .L{section}_{offset}-.L{section}_0")
                }
                Hole::SectionOffset(section, offset) => {
                    put!(self.out, "\t.4byte .L{section}_{offset}")
                }
                Hole::ThreadOffset(global) if self.module.target.is_mips() => {
                    put!(
                        self.out,
                        "\t.dtprelword {}+{}",
                        symbol(self.module, global),
                        dwarf::thread_bias(self.module)
                    );
                }
                Hole::ThreadOffset(global) => {
                    put!(self.out, "\t.long {}@dtpoff", symbol(self.module, global))
                }
            }
            at = place.end as u64;
        }
        self.bytes(bytes, at, bytes.len() as u64);
        put!(self.out, ".L{name}_end:");
    }

    fn handlers(&mut self, code: &FunctionCode, listing: &mut Listing<'_>) {
        let Some(handlers) = &code.handlers else {
            return;
        };
        self.enter(exceptions::section(), exceptions::ALIGN);
        put!(self.out, ".LE{}:", code.id.index());
        for field in exceptions::table(handlers, code.text.len() as u32, self.module.target) {
            match field {
                Field::Bytes(bytes) => self.bytes(&bytes, 0, bytes.len() as u64),
                Field::Distance(from, to) => put!(
                    self.out,
                    "\t.4byte {}-{}",
                    listing.label(to),
                    listing.label(from)
                ),
                Field::Pointer(global) => {
                    self.pointers.insert(global);
                    put!(self.out, "\t.4byte .LW{}-.", global.index());
                }
            }
        }
    }

    fn pointers(&mut self) {
        let word = self.module.target.pointer_bytes();
        for global in std::mem::take(&mut self.pointers) {
            self.enter(exceptions::pointer_section(), word);
            put!(
                self.out,
                ".LW{}:\n\t.{word}byte {}",
                global.index(),
                symbol(self.module, global)
            );
        }
    }

    fn pool(&mut self, code: &FunctionCode) {
        if code.pool.is_empty() {
            return;
        }
        self.enter(
            sections::of_pool(&self.module.globals[code.id], self.format.settings()),
            code.pool_align.bytes(),
        );
        let pool = pool_label(code.id);
        let mut at = 0;
        put!(self.out, "{pool}:");
        for table in &code.tables {
            self.bytes(&code.pool, at, table.offset.into());
            for &target in &table.targets {
                let label = code_label(code.id, target);
                match self.format.elf().table_entry {
                    TableEntry::FromTable => {
                        put!(self.out, "\t.long {label}-{pool}-{}", table.offset)
                    }
                    TableEntry::Relocated(_, directive) => put!(self.out, "\t{directive} {label}"),
                }
            }
            at = u64::from(table.offset) + 4 * table.targets.len() as u64;
        }
        self.bytes(&code.pool, at, code.pool.len() as u64);
    }

    /// Prints the range `from..to` of contents that begin with `bytes` and go on with zeros.
    fn bytes(&mut self, bytes: &[u8], from: u64, to: u64) {
        let clamp = |offset: u64| offset.min(bytes.len() as u64) as usize;
        let stored = &bytes[clamp(from)..clamp(to)];
        let stored = &stored[..stored
            .iter()
            .rposition(|&byte| byte != 0)
            .map_or(0, |last| last + 1)];
        for line in stored.chunks(64) {
            put!(self.out, "\t.ascii \"{}\"", escape(line));
        }
        if to - from > stored.len() as u64 {
            put!(self.out, "\t.zero {}", to - from - stored.len() as u64);
        }
    }

    fn global(&mut self, id: GlobalId, global: &'a Global) {
        let name = symbol(self.module, id);
        match &global.kind {
            GlobalKind::Variable(
                variable @ Variable {
                    data: Some(data), ..
                },
            ) if global.is_defined() => self.variable(&name, global, variable, data),
            GlobalKind::Alias(_) => {
                let (target, offset) = aliased(self.module, id).unwrap_or((id, 0));
                self.declare(&name, global);
                put!(
                    self.out,
                    "\t.set {name},{}{}",
                    symbol(self.module, target),
                    plus(offset)
                );
            }
            _ if !global.is_defined() => self.declare(&name, global),
            _ => {}
        }
        for array in sections::of_startup(global) {
            let word = self.module.target.pointer_bytes();
            self.enter(array, word);
            put!(self.out, "\t.{word}byte {name}");
        }
    }

    fn variable(&mut self, name: &str, global: &'a Global, variable: &Variable, data: &Data) {
        self.declare(name, global);
        if global.linkage == Linkage::Common {
            put!(
                self.out,
                "\t.comm {name},{},{}",
                data.size,
                global.align.bytes()
            );
            return;
        }
        self.enter(
            sections::of_variable(global, variable, data, self.format.settings()),
            global.align.bytes(),
        );
        put!(
            self.out,
            "\t.type {name},@object\n\t.size {name},{}\n{name}:",
            data.size
        );
        let mut at = 0;
        for reloc in &data.relocs {
            self.bytes(&data.bytes, at, reloc.offset);
            let minus = reloc
                .minus
                .map(|minus| format!("-{}", symbol(self.module, minus)))
                .unwrap_or_default();
            let directive = if reloc.size == 1 {
                "byte".into()
            } else {
                format!("{}byte", reloc.size)
            };
            put!(
                self.out,
                "\t.{directive} {}{minus}{}",
                symbol(self.module, reloc.target),
                plus(reloc.addend)
            );
            at = reloc.offset + u64::from(reloc.size);
        }
        self.bytes(&data.bytes, at, data.size);
    }
}

fn directive(rule: Cfi) -> String {
    match rule {
        Cfi::Cfa(register, offset) => format!("\t.cfi_def_cfa {register},{offset}"),
        Cfi::CfaOffset(offset) => format!("\t.cfi_def_cfa_offset {offset}"),
        Cfi::CfaRegister(register) => format!("\t.cfi_def_cfa_register {register}"),
        Cfi::Saved(register, below) => format!("\t.cfi_offset {register},-{below}"),
        Cfi::Unsaved(register) => format!("\t.cfi_restore {register}"),
        Cfi::ToggleSigning => "\t.cfi_negate_ra_state".into(),
        Cfi::Remember => "\t.cfi_remember_state".into(),
        Cfi::Restore => "\t.cfi_restore_state".into(),
    }
}
