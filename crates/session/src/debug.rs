//! What debug information says of a unit as a whole: its paths, its flags and its macros.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use planum_codegen::output::FLAGS_SECTION;
use planum_cpp::{MacroStep, Preprocessor};
use planum_ir::debug::MacroEvent;
use planum_ir::{DataWriter, Global, GlobalKind, Linkage, Module, Variable};

use crate::session::Session;

impl Session<'_> {
    /// Runs after the front end, when the preprocessor has reached the end of its input.
    pub(crate) fn describe_source(&self, preprocessor: &mut Preprocessor, module: &mut Module) {
        let flags = &self.flags.debug;
        if flags.keeps_flags_in_section {
            add_flags_section(module, &flags.code_flags);
        }
        if !flags.is_wanted() {
            return;
        }
        let macros = macro_events(preprocessor, module);
        let unit = module.debug.get_or_insert_default().first_unit();
        // Under distcc the input is a temporary file, whose first marker names the source.
        unit.path = flags.mapped(preprocessor.main_file_name());
        unit.directory = self.directory_for_debugger();
        unit.macros = macros;
        if !flags.omits_flags {
            unit.flags = flags.code_flags.trim_start().into();
        }
    }

    fn directory_for_debugger(&self) -> Vec<u8> {
        self.flags
            .debug
            .mapped(self.host.current_directory().as_os_str().as_bytes())
    }

    /// Asks for debug information, if that is wanted and there is anything to describe.
    pub(crate) fn settle_debug_info(&self, path: &Path, module: &mut Module) {
        let flags = &self.flags.debug;
        if !flags.is_wanted() || module.files.is_empty() {
            module.debug = None;
            return;
        }
        let debug = module.debug.get_or_insert_default();
        let unit = debug.first_unit();
        if unit.path.is_empty() {
            unit.path = flags.mapped(path.as_os_str().as_bytes());
            unit.directory = self.directory_for_debugger();
        }
        if flags.is_split && debug.units.len() == 1 {
            let split = self.flags.companion_path(path, "dwo");
            debug.split_path = Some(flags.mapped(split.as_os_str().as_bytes()));
        }
    }
}

fn add_flags_section(module: &mut Module, flags: &str) {
    let mut data = DataWriter::new(module.target);
    data.text(format!("planum {}{flags}", env!("CARGO_PKG_VERSION")).as_bytes());
    let kind = GlobalKind::Variable(Variable {
        data: Some(data.finish()),
        constant: true,
        ..Variable::default()
    });
    module.globals.push(Global {
        section: Some(FLAGS_SECTION.into()),
        used: true,
        ..Global::new(None, kind, Linkage::Internal)
    });
}

/// What is read before the main file counts as given on the command line, which DWARF puts first.
fn macro_events(preprocessor: &mut Preprocessor, module: &mut Module) -> Vec<MacroEvent> {
    let Some(log) = preprocessor.take_macro_log() else {
        return Vec::new();
    };
    let sources = &preprocessor.context.sources;
    let mut known: HashMap<_, _> = module
        .files
        .iter()
        .map(|(id, path)| (path.clone(), id))
        .collect();
    let mut file_named = |path: &[u8]| {
        *known
            .entry(path.to_vec())
            .or_insert_with(|| module.files.push(path.to_vec()))
    };
    let mut preludes = Vec::new();
    let mut events = vec![MacroEvent::Enter {
        line: 0,
        file: file_named(preprocessor.main_file_name()),
    }];
    let mut prelude_depth = 0;
    for step in log {
        let is_prelude = prelude_depth > 0;
        let line_of = |loc| match sources.position(loc) {
            Some(position) if !is_prelude => position.line,
            _ => 0,
        };
        let list = if is_prelude {
            &mut preludes
        } else {
            &mut events
        };
        match step {
            MacroStep::Define(loc, text) => list.push(MacroEvent::Define {
                line: line_of(loc),
                text,
            }),
            MacroStep::Undefine(loc, name) => list.push(MacroEvent::Undefine {
                line: line_of(loc),
                name,
            }),
            MacroStep::Enter(from, _) if line_of(from) == 0 => prelude_depth += 1,
            MacroStep::Enter(from, file) => {
                list.push(MacroEvent::Enter {
                    line: line_of(from),
                    file: file_named(sources.file_name(file)),
                });
            }
            MacroStep::Leave if is_prelude => prelude_depth -= 1,
            MacroStep::Leave => list.push(MacroEvent::Leave),
        }
    }
    events.push(MacroEvent::Leave);
    preludes.append(&mut events);
    preludes
}
