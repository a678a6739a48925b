//! Link-time optimization, apart from finding out which files a link reads.
//!
//! Under `-flto` an object is an ordinary one that also holds its bytecode. At the link, the
//! modules are merged, and every symbol that nothing else names becomes internal. An object that
//! cannot safely be merged simply keeps its native code.

use std::collections::HashSet;

use object::{Object, ObjectSection, ObjectSymbol};
use planum_codegen::output::IR_SECTION;
use planum_ir::{Data, Global, GlobalKind, Linkage, Module, Routine, Variable, Visibility};
use planum_target::{MipsIsa, OptLevel, Relocation, Rules, Settings, StackProtector};

use crate::error::Result;
use crate::flags::{DebugLevel, Flags, IrForm, LinkKind, Stage};
use crate::host::Hire;
use crate::modules;

/// The settings of an object, in the four bytes before its bytecode. Released objects hold these
/// bytes, so their meaning is fixed.
#[derive(Clone, Copy)]
struct Header {
    /// An index into [`LEVELS`].
    level: u8,
    /// An index into [`PROTECTORS`].
    protector: u8,
    /// The bits of [`RULE_BITS`], and the three below it.
    switches: u8,
    /// The settings in which the link and the object must agree.
    machine: u8,
}

/// From the least optimization to the most.
const LEVELS: [OptLevel; 4] = [OptLevel::O0, OptLevel::O1, OptLevel::Os, OptLevel::O2];
const PROTECTORS: [StackProtector; 4] = [
    StackProtector::Off,
    StackProtector::Buffers,
    StackProtector::Strong,
    StackProtector::All,
];
const RULE_BITS: [(u8, Rules); 5] = [
    (1 << 0, Rules::PROBE_STACK),
    (1 << 1, Rules::FRAME_POINTER),
    (1 << 2, Rules::NO_TAIL_CALLS),
    (1 << 6, Rules::KEEP_NULL_CHECKS),
    (1 << 7, Rules::ROUNDING_MATH),
];
const FUNCTION_SECTIONS_BIT: u8 = 1 << 3;
const DATA_SECTIONS_BIT: u8 = 1 << 4;
const LARGE_GOT_BIT: u8 = 1 << 5;

fn index_in<T: PartialEq>(scale: &[T], value: T) -> u8 {
    scale.iter().position(|step| *step == value).unwrap_or(0) as u8
}

impl Header {
    fn of(settings: &Settings) -> Header {
        let bit_if = |is_set: bool, bit: u8| if is_set { bit } else { 0 };
        let mut switches = bit_if(settings.function_sections, FUNCTION_SECTIONS_BIT)
            | bit_if(settings.data_sections, DATA_SECTIONS_BIT)
            | bit_if(settings.mips.large_got, LARGE_GOT_BIT);
        for (bit, rule) in RULE_BITS {
            switches |= bit_if(settings.rules.contains(rule), bit);
        }
        Header {
            level: index_in(&LEVELS, settings.opt_level),
            protector: index_in(&PROTECTORS, settings.stack_protector),
            switches,
            machine: bit_if(settings.mips.isa == MipsIsa::R1, 1 << 0)
                | bit_if(settings.mips.soft_float, 1 << 1)
                | bit_if(settings.mips.no_abicalls, 1 << 2)
                | bit_if(settings.mips.isa == MipsIsa::I, 1 << 3)
                | bit_if(settings.mips.isa == MipsIsa::II, 1 << 4)
                | bit_if(settings.mips.long_calls, 1 << 5)
                | bit_if(settings.is_kernel, 1 << 6),
        }
    }

    /// The header of a section, and the bytecode after it.
    fn split(section: &[u8]) -> Option<(Header, &[u8])> {
        let (&[level, protector, switches, machine], bytecode) = section.split_first_chunk()?;
        let header = Header {
            level,
            protector,
            switches,
            machine,
        };
        let is_valid =
            usize::from(level) < LEVELS.len() && usize::from(protector) < PROTECTORS.len();
        is_valid.then_some((header, bytecode))
    }

    /// Gives each function the choices of its object, where it has made none of its own. So a file
    /// that was compiled at `-O0` stays unoptimized beside others that were not.
    fn hand_down_to(self, module: &mut Module) {
        for function in &mut module.functions {
            let options = &mut function.options;
            options.level.get_or_insert(LEVELS[usize::from(self.level)]);
            let protector = PROTECTORS[usize::from(self.protector)];
            if protector != StackProtector::Off {
                options.stack_protector.get_or_insert(protector);
            }
            for (bit, rule) in RULE_BITS {
                if self.switches & bit != 0 {
                    options.rules |= rule;
                }
            }
        }
    }

    /// Turns on, for the merged module, what cannot differ between its functions.
    fn add_to(self, settings: &mut Settings) {
        let level = self.level.max(index_in(&LEVELS, settings.opt_level));
        settings.opt_level = LEVELS[usize::from(level)];
        settings.function_sections |= self.switches & FUNCTION_SECTIONS_BIT != 0;
        settings.data_sections |= self.switches & DATA_SECTIONS_BIT != 0;
        settings.mips.large_got |= self.switches & LARGE_GOT_BIT != 0;
    }
}

/// The variable that carries a module in its own object.
pub(crate) fn stored_form(module: &Module, settings: &Settings, hire: Hire) -> Result<Global> {
    let header = Header::of(settings);
    let mut bytes = vec![
        header.level,
        header.protector,
        header.switches,
        header.machine,
    ];
    bytes.extend(modules::encode(module, IrForm::Bytecode, hire)?);
    let data = Data {
        size: bytes.len() as u64,
        bytes,
        relocs: Vec::new(),
    };
    let kind = GlobalKind::Variable(Variable {
        data: Some(data),
        constant: true,
        ..Variable::default()
    });
    Ok(Global {
        section: Some(IR_SECTION.into()),
        used: true,
        ..Global::new(None, kind, Linkage::Internal)
    })
}

/// A set of symbols.
#[derive(Default)]
pub struct Names(HashSet<Vec<u8>>);

impl Names {
    pub fn add(&mut self, name: &[u8]) {
        self.0.insert(name.into());
    }

    /// Adds whatever in a script, an argument or assembly text could be a symbol.
    pub fn add_words(&mut self, text: &[u8]) {
        let is_in_word =
            |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | 0x80..);
        for word in text.split(|byte| !is_in_word(byte)) {
            if !word.is_empty() {
                self.add(word);
            }
        }
    }

    fn add_words_of_assembly(&mut self, module: &Module) {
        for function in &module.functions {
            for asm in function.asms.values() {
                self.add_words(asm.template.as_bytes());
            }
        }
    }

    fn has(&self, global: &Global) -> bool {
        let name = global.name.as_deref().unwrap_or_default();
        self.0.contains(name.as_bytes())
    }
}

/// Gathers the modules of a link.
pub struct Merger {
    /// Those of the link, with what the objects add to them.
    flags: Flags,
    modules: Vec<(String, Module)>,
}

/// One module for all the objects that were taken, and the flags to compile it with.
pub struct Merged {
    pub module: Module,
    pub flags: Flags,
}

impl Merger {
    pub fn new(flags: &Flags) -> Merger {
        Merger {
            flags: flags.clone(),
            modules: Vec::new(),
        }
    }

    /// Takes the module of an object, if it has one that can stand for it.
    pub fn take(&mut self, name: &str, object: &[u8]) -> bool {
        let Some((header, mut module)) = self.mergeable_module(object) else {
            return false;
        };
        header.hand_down_to(&mut module);
        header.add_to(self.flags.settings_mut());
        self.modules.push((name.into(), module));
        true
    }

    fn mergeable_module(&self, object: &[u8]) -> Option<(Header, Module)> {
        let file = object::File::parse(object).ok()?;
        let section = file.section_by_name(IR_SECTION)?.data().ok()?;
        let (header, bytecode) = Header::split(section)?;
        let module = planum_bytecode::read_module(bytecode).ok()?;
        let fits = module.target == self.flags.target()
            && header.machine == Header::of(self.flags.settings()).machine;
        let is_mergeable =
            fits && defines_the_same(&module, &file) && !assembly_names_symbols(&module);
        is_mergeable.then_some((header, module))
    }

    /// `wanted` holds the symbols that something outside the modules names. `None` if the link is
    /// to use the objects as they are.
    pub fn finish(self, mut wanted: Names) -> Result<Option<Merged>> {
        let mut flags = self.flags;
        if self.modules.is_empty() || flags.settings().opt_level == OptLevel::O0 {
            return Ok(None);
        }
        let Ok(mut module) = planum_bytecode::link(self.modules) else {
            // The linker reports such a clash better, and may have been told to allow it.
            return Ok(None);
        };
        // Linkers accept clashes that the IR cannot hold.
        if planum_ir::verify_module(&module).is_err() {
            return Ok(None);
        }
        // The back end may call these on its own.
        for routine in Routine::ALL {
            wanted.add(routine.name().as_bytes());
        }
        wanted.add_words_of_assembly(&module);
        internalize(&mut module, &wanted);

        flags.settings_mut().relocation = match flags.link.kind {
            LinkKind::Shared => Relocation::Pic,
            LinkKind::Fixed => Relocation::Static,
            LinkKind::Pie | LinkKind::StaticPie | LinkKind::Relocatable => Relocation::Pie,
        };
        flags.stage = Stage::Object;
        flags.lto = false;
        // Each object has had the probes that it was compiled with.
        flags.settings_mut().instrumentation = Default::default();
        // Objects that were compiled with `-g` stay described, whatever the link says.
        flags.debug.level = DebugLevel::Full;
        flags.debug.is_split = false;
        Ok(Some(Merged { module, flags }))
    }
}

/// Tools such as `ld -r` and `objcopy` change an object but not its bytecode, so the two are
/// compared.
fn defines_the_same(module: &Module, file: &object::File<'_>) -> bool {
    let in_module: HashSet<&str> = module
        .globals
        .values()
        .filter(|global| global.is_defined() && global.linkage != Linkage::Internal)
        .filter_map(|global| global.name.as_deref())
        .collect();
    let in_object: HashSet<&str> = file
        .symbols()
        .filter(|symbol| symbol.is_global() && !symbol.is_undefined())
        .filter_map(|symbol| symbol.name().ok())
        .collect();
    in_module == in_object
}

/// Assembly text may name internal symbols, which merging can rename.
fn assembly_names_symbols(module: &Module) -> bool {
    let mut words = Names::default();
    words.add_words_of_assembly(module);
    !module.assembly.is_empty() || module.globals.values().any(|global| words.has(global))
}

fn internalize(module: &mut Module, wanted: &Names) {
    for global in module.globals.values_mut() {
        let is_pinned = global.used || global.section.is_some() || wanted.has(global);
        if global.is_defined() && !is_pinned {
            global.linkage = Linkage::Internal;
            global.visibility = Visibility::Default;
        }
    }
}
