//! Puts the two stages of instrumentation in the way of bodies.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use planum_ir::{Function, Module, Sink};
use planum_opt::instrument::{CoveragePaths, MachineInstrumenter, SourceInstrumenter};
use planum_target::Settings;

use crate::error::Result;
use crate::flags::Stage;
use crate::session::Session;

/// Edits each body on its way to another sink.
struct Through<'a, Edit>(Edit, &'a mut dyn Sink);

impl<Edit: FnMut(&mut Module, &mut Function)> Sink for Through<'_, Edit> {
    fn function(&mut self, module: &mut Module, body: &mut Function) {
        (self.0)(module, body);
        self.1.function(module, body);
    }
}

impl Session<'_> {
    /// Runs a front end, and adds to its bodies what describes their source.
    pub(crate) fn with_source_probes(
        &mut self,
        source: &Path,
        sink: &mut dyn Sink,
        produce: impl FnOnce(&mut Self, &mut dyn Sink) -> Result<Module>,
    ) -> Result<Module> {
        let flags = self.flags;
        let Some(mut instrumenter) = SourceInstrumenter::new(flags.settings()) else {
            return produce(self, sink);
        };
        let edit = |module: &mut Module, body: &mut Function| instrumenter.function(module, body);
        let mut module = produce(self, &mut Through(edit, sink))?;

        let directory = self.host.current_directory();
        let mut counts = flags.companion_path(source, "gcda");
        if let Some(folder) = &flags.probes.counts_directory {
            counts = folder.join(counts.strip_prefix("/").unwrap_or(&counts));
        }
        let counts = directory.join(counts);
        let paths = CoveragePaths {
            counts: counts.as_os_str().as_bytes(),
            directory: directory.as_os_str().as_bytes(),
        };
        let (bodies, notes) = instrumenter.finish(&mut module, &paths);
        for mut body in bodies {
            sink.function(&mut module, &mut body);
        }
        if flags.probes.writes_notes && flags.stage != Stage::SyntaxOnly {
            self.companions
                .push((flags.companion_path(source, "gcno"), notes));
        }
        Ok(module)
    }
}

/// Runs `produce`, whose bodies are ready for a back end, and adds what describes the machine.
pub(crate) fn with_machine_probes(
    settings: &Settings,
    sink: &mut dyn Sink,
    produce: impl FnOnce(&mut dyn Sink) -> Result<Module>,
) -> Result<Module> {
    let Some(mut instrumenter) = MachineInstrumenter::new(settings) else {
        return produce(sink);
    };
    let edit = |module: &mut Module, body: &mut Function| instrumenter.function(module, body);
    let mut module = produce(&mut Through(edit, sink))?;
    for mut body in instrumenter.finish(&mut module) {
        sink.function(&mut module, &mut body);
    }
    Ok(module)
}

/// The same for a module that holds its bodies.
pub(crate) fn add_machine_probes(settings: &Settings, module: &mut Module) {
    let Some(mut instrumenter) = MachineInstrumenter::new(settings) else {
        return;
    };
    let mut bodies = std::mem::take(&mut module.functions);
    for body in &mut bodies {
        instrumenter.function(module, body);
    }
    bodies.extend(instrumenter.finish(module));
    module.functions = bodies;
}
