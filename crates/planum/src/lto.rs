//! Link-time optimization.
//!
//! Under `-flto` an object is an ordinary one that also holds its bytecode. To link, planum first
//! lets the real linker try: that tells which archive members are wanted and which symbols the
//! output exports, whatever scripts and options are in play. The modules are then merged, and every
//! symbol that nothing else names becomes internal. An object that cannot safely be merged simply
//! keeps its native code.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol};
use planum_codegen::output::IR_SECTION;
use planum_ir::{Data, Global, GlobalKind, Linkage, Module, Routine, Variable, Visibility};
use planum_target::{MipsIsa, OptLevel, Relocation, Rules, Settings, StackProtector};

use crate::compile::Unit;
use crate::flags::{DebugLevel, Flags, IrForm, Language, LinkKind, Stage};
use crate::system::{self, Contents, cleanup};
use crate::timing::Timer;
use crate::{Error, Result, link, modules, toolchain};

/// The bytes before the bytecode in its section: a level, a stack protector, and two sets of
/// switches.
const HEADER_BYTES: usize = 4;
const LEVELS: [OptLevel; 4] = [OptLevel::O0, OptLevel::O1, OptLevel::Os, OptLevel::O2];
const PROTECTORS: [StackProtector; 4] = [
    StackProtector::Off,
    StackProtector::Buffers,
    StackProtector::Strong,
    StackProtector::All,
];

/// The flags that hold for the merged module if any object was compiled with them.
fn switches(settings: &Settings) -> [bool; 8] {
    [
        settings.rules.contains(Rules::PROBE_STACK),
        settings.rules.contains(Rules::FRAME_POINTER),
        settings.rules.contains(Rules::NO_TAIL_CALLS),
        settings.function_sections,
        settings.data_sections,
        settings.mips.large_got,
        settings.rules.contains(Rules::KEEP_NULL_CHECKS),
        settings.rules.contains(Rules::ROUNDING_MATH),
    ]
}

/// Turns on what `switches` gave, packed into `bits`.
fn add_switches(settings: &mut Settings, bits: u8) {
    let is_set = |bit: u8| bits >> bit & 1 != 0;
    let rules = [
        (0, Rules::PROBE_STACK),
        (1, Rules::FRAME_POINTER),
        (2, Rules::NO_TAIL_CALLS),
        (6, Rules::KEEP_NULL_CHECKS),
        (7, Rules::ROUNDING_MATH),
    ];
    for (bit, rule) in rules {
        if is_set(bit) {
            settings.rules |= rule;
        }
    }
    settings.function_sections |= is_set(3);
    settings.data_sections |= is_set(4);
    settings.mips.large_got |= is_set(5);
}

fn pack(bits: impl DoubleEndedIterator<Item = bool>) -> u8 {
    bits.rev().fold(0, |byte, bit| byte << 1 | u8::from(bit))
}

/// The settings in which the link and an object must agree.
fn machine_bits(settings: &Settings) -> u8 {
    pack(
        [
            settings.mips.isa == MipsIsa::R1,
            settings.mips.soft_float,
            settings.mips.no_abicalls,
        ]
        .into_iter(),
    )
}

/// The variable that carries a module in its own object.
pub fn stored_form(module: &Module, flags: &Flags) -> Result<Global> {
    let settings = flags.settings();
    let mut bytes = vec![
        LEVELS
            .iter()
            .position(|&level| level == settings.opt_level)
            .unwrap_or(0) as u8,
        PROTECTORS
            .iter()
            .position(|&protector| protector == settings.stack_protector)
            .unwrap_or(0) as u8,
        pack(switches(settings).into_iter()),
        machine_bits(settings),
    ];
    bytes.extend(modules::encode(module, IrForm::Bytecode)?);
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

type Names = HashSet<Vec<u8>>;

/// Adds whatever in a script, an argument or assembly text could be a symbol.
fn add_words(names: &mut Names, text: &[u8]) {
    let is_in_word =
        |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | 0x80..);
    names.extend(
        text.split(|byte| !is_in_word(byte))
            .filter(|word| !word.is_empty())
            .map(Vec::from),
    );
}

/// What the files that the linker would read have to say.
#[derive(Default)]
struct Survey {
    /// Those of the link, with what the objects add to them.
    flags: Flags,
    modules: Vec<(String, Module)>,
    /// The operands whose modules have been taken.
    merged_operands: Vec<OsString>,
    /// The symbols that something outside the modules names.
    wanted: Names,
}

/// Replaces the objects among `inputs` that hold bytecode by one object for them all.
pub fn optimize(flags: &Flags, inputs: &mut Vec<OsString>, timer: &mut Timer) -> Result<()> {
    let has_argument = |name: &str| {
        inputs.iter().any(|input| {
            input
                .to_string_lossy()
                .trim_start_matches('-')
                .starts_with(name)
        })
    };
    // `--wrap` works on references between objects, which merging would hide.
    if flags.dry_run || flags.link.kind == LinkKind::Relocatable || has_argument("wrap") {
        return Ok(());
    }
    let Some((loaded, mut exported)) = trial_link(flags, inputs)? else {
        return Ok(());
    };
    if flags.target().is_mips() && exports_only_to_libc(flags, inputs, &loaded) {
        exported.clear();
    }
    timer.lap("linking");
    let mut survey = Survey {
        flags: flags.clone(),
        wanted: exported,
        ..Survey::default()
    };
    survey.read_all(&loaded, inputs, !has_argument("whole-archive"))?;
    if survey.modules.is_empty() || survey.flags.settings().opt_level == OptLevel::O0 {
        return Ok(());
    }
    let Survey {
        flags,
        modules,
        merged_operands,
        mut wanted,
    } = survey;
    let takes_members = modules.len() > merged_operands.len();
    let mut module = planum_bytecode::link(modules)?;
    // The linker has accepted clashes that the IR cannot hold.
    if planum_ir::verify_module(&module).is_err() {
        return Ok(());
    }
    wanted.extend(
        Routine::ALL
            .iter()
            .map(|routine| routine.name())
            .chain(["_start", "__start"])
            .map(Vec::from),
    );
    inputs
        .iter()
        .chain(&flags.link.arguments)
        .for_each(|argument| add_words(&mut wanted, argument.as_bytes()));
    internalize(&mut module, &wanted);
    timer.lap("merging modules");
    let path = compile_merged(flags, module, timer)?;
    let first = inputs
        .iter()
        .position(|input| merged_operands.contains(input))
        .filter(|_| !takes_members);
    inputs.insert(first.unwrap_or(0), path.into());
    inputs.retain(|input| !merged_operands.contains(input));
    Ok(())
}

/// Returns the path of the object.
fn compile_merged(mut flags: Flags, module: Module, timer: &mut Timer) -> Result<PathBuf> {
    flags.settings_mut().relocation = match flags.link.kind {
        LinkKind::Shared => Relocation::Pic,
        LinkKind::Fixed => Relocation::Static,
        LinkKind::Pie | LinkKind::StaticPie | LinkKind::Relocatable => Relocation::Pie,
    };
    // Objects that were compiled with `-g` keep their lines, whatever the link says.
    (flags.stage, flags.lto, flags.debug.level) = (Stage::Object, false, DebugLevel::Lines);
    let (name, language) = (Path::new("<merged>"), Language::Ir(IrForm::Bytecode));
    let object = Unit {
        flags: &flags,
        path: name,
        language,
        is_last: true,
        timer,
    }
    .compile_module(module, flags.settings())?;
    let path = cleanup::temporary("merged.o".as_ref())?;
    system::write(&path, &object).map(|()| path)
}

/// The lines in which the linker names what it has read, and the dynamic symbols of its output.
/// `None` if it fails; the real link will then say why.
fn trial_link(flags: &Flags, inputs: &[OsString]) -> Result<Option<(Vec<u8>, Names)>> {
    let Some(linker) = toolchain::find_tool(flags, &link::linker_name(flags)) else {
        return Ok(None);
    };
    let (output, trace) = (
        cleanup::temporary("trial".as_ref())?,
        cleanup::temporary("trace".as_ref())?,
    );
    let trace_file =
        std::fs::File::create(&trace).map_err(|error| Error::io("write", &trace, &error))?;
    let mut command = Command::new(&linker);
    command
        .args(link::arguments(flags, inputs, &output)?)
        .args(["-t", "-t", "-S"])
        .stdout(trace_file)
        .stderr(Stdio::null());
    if !cleanup::run(&mut command)?.success() || !output.exists() {
        return Ok(None);
    }
    let linked = Contents::of(&output)?;
    let Ok(linked) = object::File::parse(&*linked) else {
        return Ok(None);
    };
    let exported = linked
        .dynamic_symbols()
        .filter_map(|symbol| symbol.name_bytes().ok())
        .map(Vec::from)
        .collect();
    Ok(Some((system::read(&trace)?, exported)))
}

/// On MIPS the dynamic symbols include every one with a GOT entry, so they overstate what is
/// exported. They can be set aside if nothing asks for exports and the only shared libraries are
/// the C library's, whose needs are all seen.
fn exports_only_to_libc(flags: &Flags, inputs: &[OsString], trace: &[u8]) -> bool {
    const LIBC: [&str; 6] = [
        "libc.so",
        "libm.so",
        "libgcc_s.so",
        "libatomic.so",
        "libpthread.so",
        "ld.so",
    ];
    let asks = |word: &OsString| {
        let word = word.to_string_lossy();
        word.starts_with('-')
            && (word == "-E"
                || ["export", "dynamic", "shared", "script", "-T"]
                    .iter()
                    .any(|part| word.contains(part)))
    };
    let is_other_library = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_shared = |bytes: Contents| {
            object::File::parse(&*bytes).is_ok_and(|file| file.kind() == ObjectKind::Dynamic)
        };
        !LIBC.iter().any(|known| name.starts_with(known))
            && path.is_file()
            && Contents::of(path).is_ok_and(is_shared)
    };
    flags.link.kind != LinkKind::Shared
        && !inputs.iter().chain(&flags.link.arguments).any(asks)
        && !trace
            .split(|&byte| byte == b'\n')
            .any(|line| is_other_library(Path::new(OsStr::from_bytes(line))))
}

/// The archive and member of a line such as `(ARCHIVE)MEMBER` or `ARCHIVE(MEMBER)`.
fn split_member(line: &[u8]) -> Option<(&Path, &[u8])> {
    let last = |text: &[u8], mark: u8| text.iter().rposition(|&byte| byte == mark);
    let (archive, member) = match (line.strip_prefix(b"("), line.strip_suffix(b")")) {
        (Some(rest), _) => last(rest, b')').map(|close| (&rest[..close], &rest[close + 1..]))?,
        (_, Some(rest)) => last(rest, b'(').map(|open| (&rest[..open], &rest[open + 1..]))?,
        _ => return None,
    };
    Some((Path::new(OsStr::from_bytes(archive)), member))
}

impl Survey {
    fn read_all(
        &mut self,
        trace: &[u8],
        inputs: &[OsString],
        may_take_members: bool,
    ) -> Result<()> {
        let mut archives: HashMap<PathBuf, Contents> = HashMap::new();
        let mut seen = HashSet::new();
        for line in trace
            .split(|&byte| byte == b'\n')
            .filter(|line| !line.is_empty() && seen.insert(*line))
        {
            let path = Path::new(OsStr::from_bytes(line));
            let name = path.display().to_string();
            if path.is_file() {
                let is_operand = inputs.iter().any(|input| input == path);
                if self.read_file(name, &Contents::of(path)?, is_operand)? {
                    self.merged_operands.push(path.into());
                }
            } else if let Some((archive, member)) = split_member(line) {
                if !archives.contains_key(archive) {
                    archives.insert(archive.into(), Contents::of(archive)?);
                }
                let bytes = &*archives[archive];
                let members = ArchiveFile::parse(bytes)
                    .map_err(|error| modules::fault(archive, error))?
                    .members();
                let namesakes: Vec<_> = members
                    .flatten()
                    .filter(|other| other.name() == member)
                    .collect();
                for contents in namesakes
                    .iter()
                    .filter_map(|member| member.data(bytes).ok())
                {
                    self.read_file(
                        name.clone(),
                        contents,
                        may_take_members && namesakes.len() == 1,
                    )?;
                }
            }
        }
        Ok(())
    }

    /// Takes the file's module, or else notes the symbols that it names. Returns whether the module
    /// was taken.
    fn read_file(&mut self, name: String, bytes: &[u8], may_take: bool) -> Result<bool> {
        let Ok(file) = object::File::parse(bytes) else {
            if !bytes.starts_with(b"!<") {
                add_words(&mut self.wanted, bytes);
            }
            return Ok(false);
        };
        let stored = file
            .section_by_name(IR_SECTION)
            .and_then(|section| section.data().ok());
        if let Some((header, bytecode)) = stored
            .filter(|_| may_take)
            .and_then(<[u8]>::split_first_chunk::<HEADER_BYTES>)
            && let Some(module) = self.mergeable_module(&file, header, bytecode)
        {
            self.adopt(header);
            self.modules.push((name, module));
            return Ok(true);
        }
        if file.kind() == ObjectKind::Relocatable {
            let names = file
                .symbols()
                .filter(|symbol| symbol.is_global())
                .filter_map(|symbol| symbol.name_bytes().ok());
            self.wanted.extend(names.map(Vec::from));
        } else if self.flags.target().is_mips() {
            self.wanted.extend(
                file.dynamic_symbols()
                    .filter_map(|symbol| symbol.name_bytes().ok())
                    .map(Vec::from),
            );
        }
        Ok(false)
    }

    /// Tools such as `ld -r` and `objcopy` change an object but not its bytecode, so the two are
    /// compared.
    fn mergeable_module(
        &self,
        file: &object::File<'_>,
        header: &[u8; HEADER_BYTES],
        bytecode: &[u8],
    ) -> Option<Module> {
        let module = planum_bytecode::read_module(bytecode).ok()?;
        planum_ir::verify_module(&module).ok()?;
        let is_exported =
            |global: &&Global| global.is_defined() && global.linkage != Linkage::Internal;
        let in_module: HashSet<&str> = module
            .globals
            .values()
            .filter(is_exported)
            .filter_map(|global| global.name.as_deref())
            .collect();
        let in_object = file
            .symbols()
            .filter(|symbol| symbol.is_global() && !symbol.is_undefined())
            .filter_map(|symbol| symbol.name().ok());
        let is_same = in_module == in_object.collect();
        let fits = module.target == self.flags.target()
            && header[3] == machine_bits(self.flags.settings());
        // Assembly text may name internal symbols, which merging can rename.
        let mut words = Names::new();
        assembly_texts(&module).for_each(|text| add_words(&mut words, text.as_bytes()));
        let is_named = |global: &Global| {
            global
                .name
                .as_ref()
                .is_some_and(|name| words.contains(name.as_bytes()))
        };
        (is_same && fits && module.assembly.is_empty() && !module.globals.values().any(is_named))
            .then_some(module)
    }

    fn adopt(&mut self, header: &[u8; HEADER_BYTES]) {
        fn raise<T: Copy + PartialEq>(setting: &mut T, scale: &[T], code: u8) {
            let current = scale.iter().position(|step| step == setting).unwrap_or(0);
            *setting = scale[current.max(code.into()).min(scale.len() - 1)];
        }
        raise(&mut self.flags.settings_mut().opt_level, &LEVELS, header[0]);
        raise(
            &mut self.flags.settings_mut().stack_protector,
            &PROTECTORS,
            header[1],
        );
        add_switches(&mut self.flags.preprocessor.settings, header[2]);
    }
}

fn assembly_texts(module: &Module) -> impl Iterator<Item = &str> {
    module
        .functions
        .iter()
        .flat_map(|func| func.asms.values())
        .map(|asm| asm.template.as_str())
}

fn internalize(module: &mut Module, wanted: &Names) {
    let mut in_assembly = Names::new();
    assembly_texts(module).for_each(|text| add_words(&mut in_assembly, text.as_bytes()));
    for global in module
        .globals
        .values_mut()
        .filter(|global| global.is_defined() && !global.used && global.section.is_none())
    {
        let name = global.name.as_deref().unwrap_or_default().as_bytes();
        if !wanted.contains(name) && !in_assembly.contains(name) {
            (global.linkage, global.visibility) = (Linkage::Internal, Visibility::Default);
        }
    }
}
