//! Writes a module's globals as text.

use super::callees::Callees;
use super::names::{ESCAPES, FUNCTION_FLAGS, TLS_MODELS, name_in};
use crate::function::names::is_name_byte;
use crate::slots::{FunctionSlots, Numbering, unnamed_globals};
use crate::{
    Align, EntityRef, Function, FunctionInfo, GlobalId, GlobalKind, Module, Rank, Variable,
    Visibility,
};

/// Appends formatted text to a printer's output.
macro_rules! put {
    ($printer:expr, $($format:tt)*) => {{
        std::fmt::Write::write_fmt(&mut $printer.out, format_args!($($format)*)).expect("a string takes any text")
    }};
}
pub(super) use put;

pub fn print_module(module: &Module) -> String {
    let mut printer = Printer::new(module);
    printer.header();
    for func in &module.functions {
        printer.out.push('\n');
        printer.function(func);
    }
    printer.out
}

/// One body. To print many, keep a [`Printer`].
pub fn print_function(module: &Module, func: &Function) -> String {
    let mut printer = Printer::new(module);
    printer.function(func);
    printer.out
}

/// Writes parts of one module. A body need not be valid, but its indices must be in range.
pub struct Printer<'a> {
    pub out: String,
    module: &'a Module,
    unnamed: Numbering<GlobalId>,
    pub(super) slots: FunctionSlots,
    pub(super) callees: Callees<'a>,
}

impl<'a> Printer<'a> {
    pub fn new(module: &'a Module) -> Printer<'a> {
        Printer {
            out: String::new(),
            module,
            unnamed: unnamed_globals(module),
            slots: FunctionSlots::default(),
            callees: Callees::of(module),
        }
    }

    /// Everything but the bodies.
    pub fn header(&mut self) {
        put!(self, "target \"{}\"\n", self.module.target);
        for (file, path) in &self.module.files {
            put!(self, "file {} ", file.index());
            self.string(path);
            self.out.push('\n');
        }
        for assembly in &self.module.assembly {
            self.out.push_str("assembly ");
            self.string(assembly.text.as_bytes());
            self.rank(assembly.rank);
            self.out.push('\n');
        }
        for id in self.module.globals.keys() {
            self.declaration(id);
        }
    }

    pub fn declaration(&mut self, id: GlobalId) {
        let global = &self.module.globals[id];
        self.out.push_str(match global.kind {
            GlobalKind::Function(_) => "function ",
            GlobalKind::Variable(_) => "variable ",
            GlobalKind::Alias(_) => "alias ",
            GlobalKind::Label => "label ",
        });
        self.global(id, 0);
        put!(self, " {}", global.linkage.name());
        if global.visibility != Visibility::Default {
            put!(self, " visibility {}", global.visibility.name());
        }
        if global.align != Align::BYTE {
            self.align(global.align);
        }
        self.keyed_string("section", global.section.as_deref());
        self.word_if(global.used, "used");
        self.rank(global.rank);
        match &global.kind {
            GlobalKind::Function(info) => self.function_info(info),
            GlobalKind::Variable(variable) => self.variable(variable),
            GlobalKind::Alias(alias) => {
                self.out.push_str(" of ");
                self.global(alias.target, alias.offset);
            }
            GlobalKind::Label => {}
        }
        self.out.push('\n');
    }

    fn rank(&mut self, rank: Rank) {
        if rank != Rank::default() {
            put!(self, " rank {}", rank.0);
        }
    }

    fn function_info(&mut self, info: &FunctionInfo) {
        self.word_if(info.has_body, "defined");
        for &(flag, name) in FUNCTION_FLAGS.iter() {
            self.word_if(info.flags.contains(flag), name);
        }
        for (key, priority) in [
            ("constructor", info.constructor),
            ("destructor", info.destructor),
        ] {
            if let Some(priority) = priority {
                put!(self, " {key} {priority}");
            }
        }
        self.keyed_string("call_error", info.call_error.as_deref());
        self.keyed_string("call_warning", info.call_warning.as_deref());
        if let Some(alloc_size) = info.alloc_size {
            put!(self, " alloc_size {}", alloc_size.size);
            if let Some(count) = alloc_size.count {
                put!(self, ", {count}");
            }
        }
    }

    fn variable(&mut self, variable: &Variable) {
        self.word_if(variable.constant, "constant");
        self.word_if(variable.mergeable, "mergeable");
        if let Some(model) = variable.thread_local {
            put!(self, " thread_local {}", name_in(TLS_MODELS, model));
        }
        if let Some(size) = variable.declared_size {
            put!(self, " declared_size {size}");
        }
        let Some(data) = &variable.data else { return };
        put!(self, " size {}", data.size);
        if !data.bytes.is_empty() {
            self.out.push_str(" bytes ");
            self.string(&data.bytes);
        }
        for reloc in &data.relocs {
            put!(self, "\n    reloc {}, {}, ", reloc.offset, reloc.size);
            self.global(reloc.target, reloc.addend);
            if let Some(minus) = reloc.minus {
                self.out.push_str(" minus ");
                self.global(minus, 0);
            }
        }
    }

    pub(super) fn word_if(&mut self, condition: bool, word: &str) {
        if condition {
            self.out.push(' ');
            self.out.push_str(word);
        }
    }

    pub(super) fn align(&mut self, align: Align) {
        put!(self, " align {}", align.bytes());
    }

    pub(super) fn keyed_string(&mut self, key: &str, text: Option<&str>) {
        if let Some(text) = text {
            put!(self, " {key} ");
            self.string(text.as_bytes());
        }
    }

    pub(super) fn string(&mut self, bytes: &[u8]) {
        self.out.push('"');
        for &byte in bytes {
            if let Some(&(letter, _)) = ESCAPES.iter().find(|row| row.1 == byte) {
                self.out.extend(['\\', letter.into()]);
            } else if matches!(byte, b' '..=b'~') {
                self.out.push(byte.into());
            } else {
                let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
                self.out.extend(['\\', digit(byte >> 4), digit(byte & 15)]);
            }
        }
        self.out.push('"');
    }

    pub(super) fn global(&mut self, id: GlobalId, offset: i64) {
        self.out.push('@');
        match self
            .module
            .globals
            .get(id)
            .and_then(|global| global.name.as_deref())
        {
            Some(name)
                if name.bytes().all(is_name_byte)
                    && name.starts_with(|c: char| !c.is_ascii_digit()) =>
            {
                self.out.push_str(name);
            }
            Some(name) => self.string(name.as_bytes()),
            None => self.number(self.unnamed.get(id)),
        }
        self.offset(offset);
    }

    pub(super) fn offset(&mut self, offset: i64) {
        if offset != 0 {
            put!(self, "{offset:+}");
        }
    }

    /// Something without a number is a fault, which a dump should show rather than hide.
    pub(super) fn number(&mut self, number: Option<u32>) {
        match number {
            Some(number) => put!(self, "{number}"),
            None => self.out.push('?'),
        }
    }
}
