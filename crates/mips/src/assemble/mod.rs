//! MIPS's part in assembling.
//!
//! Under `.set reorder` a delay slot gets a `nop`. What GNU `as` would pad for the hazards of older
//! processors is left to it.

mod encode;
mod macros;
mod operands;

use planum_assembler::{Cursor, Dialect, Field, FrameFacts, Outcome, Program, SymbolId, Syntax};
use planum_codegen::Format;
use planum_object::reloc::mips as reloc;
use planum_object::{Binding, Header, Object, Referent, Reloc, RelocKind};
use planum_target::{MipsIsa, Relocation, Settings};
use rustc_hash::{FxHashMap, FxHashSet};

use self::encode::Encoded;
use self::macros::Expansion;
use self::operands::Operand;
use crate::format::MipsFormat;
use crate::isa::NOP;

/// What `.set` changes.
#[derive(Clone, Copy)]
struct Mode {
    reorders: bool,
    /// The register that macros may use.
    temporary: Option<u8>,
    isa: MipsIsa,
}

pub struct MipsDialect {
    format: MipsFormat,
    mode: Mode,
    pushed: Vec<Mode>,
    is_pic: bool,
    /// `.align 0` turns this off.
    aligns_data: bool,
    frame_base: u8,
    /// Its offset in the frame, from `.cprestore`.
    saved_gp: Option<i64>,
    /// The symbols that macros have taken to be global, before that could be known.
    taken_as_global: Vec<SymbolId>,
}

/// The instructions that a name in `.set` allows. Later processors have all of release 2.
fn isa_named(name: &str) -> Option<MipsIsa> {
    match name {
        "mips3" | "mips4" | "mips5" | "r4000" | "r5000" => Some(MipsIsa::II),
        "mips64" => Some(MipsIsa::R1),
        "mips64r2" => Some(MipsIsa::R2),
        _ => MipsIsa::of_processor(name),
    }
}

impl MipsDialect {
    pub fn new(settings: Settings) -> MipsDialect {
        MipsDialect {
            format: MipsFormat { settings },
            mode: Mode {
                reorders: true,
                temporary: Some(1),
                isa: settings.mips.isa,
            },
            pushed: Vec::new(),
            is_pic: !settings.mips.no_abicalls,
            aligns_data: true,
            frame_base: 29,
            saved_gp: None,
            taken_as_global: Vec::new(),
        }
    }

    fn put(&mut self, program: &mut Program, encoded: Encoded) -> Outcome<()> {
        let Mode { reorders, isa, .. } = self.mode;
        let name = encoded.row.name;
        if encoded.needs_release_2() && isa < MipsIsa::R2 {
            return Err(format!("'{name}' needs MIPS32 release 2"));
        }
        if reorders && isa < MipsIsa::R1 && encoded.has_old_hazard(isa == MipsIsa::I) {
            return Err(format!(
                "'{name}' may need a pause after it on this processor"
            ));
        }
        let needs_nop = reorders && encoded.has_delay_slot();
        program.require_alignment(4);
        if let Some((kind, value)) = encoded.late {
            let may_be_known = matches!(kind, reloc::HI16 | reloc::LO16 | reloc::PC16);
            let field = if may_be_known {
                Field::Reloc
            } else {
                Field::Kept
            };
            program.fix(0, field(kind), value);
        }
        program.put_number(encoded.word.0.into(), 4);
        if needs_nop {
            program.put_number(NOP.0.into(), 4);
        }
        Ok(())
    }

    fn take_as_global(&mut self, symbol: SymbolId) -> Outcome<()> {
        if self.format.settings.mips.large_got {
            return Err("macros cannot reach a large table of addresses".into());
        }
        self.taken_as_global.push(symbol);
        Ok(())
    }

    fn set(&mut self, option: &str) -> Outcome<()> {
        const IDLE: &str = "macro nomacro nomips16 nomicromips hardfloat softfloat volatile \
            novolatile move nomove oddspreg nooddspreg dsp dspr2 nodsp mt eva virt fp=32 fp=64 fp=xx";
        let mode = &mut self.mode;
        match option {
            "push" => self.pushed.push(*mode),
            "pop" => {
                *mode = self
                    .pushed
                    .pop()
                    .ok_or("'.set pop' follows no '.set push'")?
            }
            "reorder" | "noreorder" => mode.reorders = option == "reorder",
            "at" | "noat" => mode.temporary = (option == "at").then_some(1),
            "mips0" | "arch=default" => mode.isa = self.format.settings.mips.isa,
            _ if let Some(name) = option.strip_prefix("at=") => {
                mode.temporary = Some(operands::general(&mut Cursor::new(name))?);
            }
            _ if let Some(isa) = isa_named(option.trim_start_matches("arch=")) => mode.isa = isa,
            _ if IDLE.split_whitespace().any(|idle| idle == option) => {}
            _ => return Err(format!("unknown option '.set {option}'")),
        }
        Ok(())
    }

    /// `.module`, `.option` and their like, which speak of the whole file.
    fn describe_file(&mut self, option: &str) -> Outcome<()> {
        let settings = &mut self.format.settings;
        match option {
            "pic0" => {
                self.is_pic = false;
                settings.relocation = Relocation::Static;
            }
            "pic2" => {
                self.is_pic = true;
                settings.mips.no_abicalls = false;
                settings.relocation = Relocation::Pic;
            }
            "softfloat" => settings.mips.soft_float = true,
            "fp=xx" | "fp=32" => settings.mips.has_paired_floats = option == "fp=32",
            "legacy" | "nooddspreg" => {}
            _ if let Some(isa) = option.strip_prefix("arch=").and_then(MipsIsa::of_processor) => {
                settings.mips.isa = isa;
                self.mode.isa = isa;
            }
            _ => return Err(format!("unknown option '{option}' of the file")),
        }
        Ok(())
    }

    fn put_word(program: &mut Program, kind: RelocKind, cursor: &mut Cursor<'_>) -> Outcome<()> {
        let value = program.expression(cursor)?;
        program.fix(0, Field::Kept(kind), value);
        program.put_number(0, 4);
        Ok(())
    }

    /// Data is aligned to its size, and the labels before it go with it. The rest is as on any machine.
    fn prepare_for(
        &mut self,
        program: &mut Program,
        name: &str,
        mut cursor: Cursor<'_>,
    ) -> Outcome<()> {
        let bytes = match name {
            "half" | "short" | "hword" => 2,
            "word" | "long" | "int" | "float" | "single" | "gpword" => 4,
            "dword" | "quad" | "double" => 8,
            "octa" => 16,
            "align" => {
                let power = program.constant(&mut cursor)?;
                self.aligns_data = power != 0;
                if cursor.is_at_end() {
                    1 << power.clamp(0, 28)
                } else {
                    1
                }
            }
            _ => {
                self.aligns_data |=
                    name.ends_with("section") || matches!(name, "text" | "data" | "rdata");
                1
            }
        };
        if self.aligns_data && bytes > 1 {
            program.align_with_labels(bytes);
        }
        Ok(())
    }
}

impl Dialect for MipsDialect {
    fn syntax(&self) -> Syntax {
        Syntax {
            comment: "#",
            word_bytes: 4,
            aligns_by_powers: true,
            argument_signs: "",
            private_prefix: "$",
        }
    }

    fn header(&self) -> Header {
        self.format.elf().header
    }

    fn frame_facts(&self) -> FrameFacts {
        FrameFacts {
            return_column: 31,
            stack_pointer: 29,
            pushed_bytes: 0,
        }
    }

    fn dwarf_register(&self, cursor: &mut Cursor<'_>) -> Option<u64> {
        match operands::register(cursor)? {
            Operand::General(number) => Some(number.into()),
            Operand::Float(number) => Some(32 + u64::from(number)),
            _ => None,
        }
    }

    fn instruction(&mut self, program: &mut Program, mut cursor: Cursor<'_>) -> Outcome<()> {
        let name = cursor.take_while(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte));
        let operands = operands::read(program, cursor)?;
        let dialect = self;
        Expansion { dialect, program }.statement(&name.to_ascii_lowercase(), &operands)
    }

    fn directive(
        &mut self,
        program: &mut Program,
        name: &str,
        cursor: &mut Cursor<'_>,
    ) -> Outcome<bool> {
        self.prepare_for(program, name, *cursor)?;
        let dialect = self;
        match name {
            "set" if !cursor.rest().contains(',') => {
                dialect.set(&cursor.take_rest().replace(' ', ""))?
            }
            "module" | "option" | "nan" => dialect.describe_file(cursor.take_rest())?,
            "abicalls" => dialect.describe_file("pic2")?,
            "ent" | "aent" => {
                let function = program.symbol(&cursor.name()?);
                program.mark_function(function);
                dialect.saved_gp = None;
                cursor.take_rest();
            }
            "end" if !cursor.is_at_end() => {
                let function = program.symbol(&cursor.name()?);
                program.end_symbol(function);
            }
            "frame" => {
                dialect.frame_base = operands::general(cursor)?;
                cursor.take_rest();
            }
            "cpload" if dialect.is_pic => {
                Expansion { dialect, program }.find_got(operands::general(cursor)?)?;
            }
            "cprestore" if dialect.is_pic => {
                let offset = program.constant(cursor)?;
                Expansion { dialect, program }.save_gp(offset)?;
            }
            "gpword" if dialect.is_pic => MipsDialect::put_word(program, reloc::GPREL32, cursor)?,
            "dtprelword" => MipsDialect::put_word(program, reloc::TLS_DTPREL32, cursor)?,
            "mask" | "fmask" | "insn" | "cpload" | "cprestore" | "end" => _ = cursor.take_rest(),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn data_reloc(&self, bytes: usize, modifier: Option<&str>) -> Option<RelocKind> {
        (bytes == 4 && modifier.is_none()).then_some(reloc::ABSOLUTE32)
    }

    fn relative_twin(&self, kind: RelocKind) -> Option<RelocKind> {
        match kind {
            reloc::ABSOLUTE32 | reloc::PC32 => Some(reloc::PC32),
            reloc::PC16 => Some(kind),
            _ => None,
        }
    }

    /// A branch has too few bits for an offset in a section.
    fn needs_symbol(&self, kind: RelocKind) -> bool {
        use reloc::*;
        !matches!(
            kind,
            ABSOLUTE32 | PC32 | JUMP26 | HI16 | LO16 | GOT16 | GPREL32
        )
    }

    fn fill(&self, kind: RelocKind, field: &mut [u8], value: i64) -> Outcome<()> {
        const REACH: std::ops::Range<i64> = -0x2_0000..0x2_0000;
        if kind == reloc::PC16 && (!REACH.contains(&value) || value % 4 != 0) {
            return Err("a branch does not reach its target".into());
        }
        kind.store_addend(field, value, self.format.settings.target.endian());
        Ok(())
    }

    fn pad_code(&self, code: &mut Vec<u8>, count: usize) {
        code.resize(code.len() + count, 0);
    }

    fn finish(&self, program: &Program, object: &mut Object<'static>) -> Outcome<()> {
        let mut taken = self.taken_as_global.iter();
        if taken.any(|&symbol| program.is_known_as_local(symbol)) {
            return Err("a macro names a local symbol before its definition".into());
        }
        let symbols = &object.symbols;
        let is_local = |referent| match referent {
            Referent::Symbol(symbol) => symbols[symbol].binding == Binding::Local,
            Referent::Section(_) | Referent::Nothing => true,
        };
        for section in object.sections.values_mut() {
            if section.name.name.starts_with(".debug_") {
                section.name.kind = self.format.elf().debug_section;
            }
            section.relocs = paired(&section.relocs, is_local)?;
        }
        self.format.add_sections(object);
        Ok(())
    }
}

/// Moves each upper half of an address to just before a lower half, where the linker finds the rest
/// of its addend.
fn paired(relocs: &[Reloc], is_local: impl Fn(Referent) -> bool) -> Outcome<Vec<Reloc>> {
    let is_upper = |own: &Reloc| {
        own.kind == reloc::HI16 || (own.kind == reloc::GOT16 && is_local(own.referent))
    };
    let key = |own: &Reloc| (own.referent, own.addend);
    let lower = relocs.iter().filter(|own| own.kind == reloc::LO16);
    let known: FxHashSet<_> = lower.map(key).collect();
    let mut waiting = FxHashMap::<_, Vec<Reloc>>::default();
    let mut sorted = Vec::with_capacity(relocs.len());
    for own in relocs {
        if is_upper(own) {
            if !known.contains(&key(own)) {
                return Err("the upper half of an address has no lower half".into());
            }
            waiting.entry(key(own)).or_default().push(*own);
            continue;
        }
        if own.kind == reloc::LO16 {
            sorted.extend(waiting.remove(&key(own)).unwrap_or_default());
        }
        sorted.push(*own);
    }
    // Those that come after all their lower halves go before the last one.
    let mut result = Vec::with_capacity(relocs.len());
    for own in sorted.into_iter().rev() {
        result.push(own);
        if own.kind == reloc::LO16 {
            result.extend(waiting.remove(&key(&own)).unwrap_or_default());
        }
    }
    result.reverse();
    Ok(result)
}
