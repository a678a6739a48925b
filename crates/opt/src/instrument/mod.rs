//! Adds the code that watches a program run. It calls gcc's run-time libraries in the way that
//! gcc's own code does, so objects from both compilers mix.
//!
//! There are two stages. What describes the source, such as the counts of lines, is added to bodies
//! as the front end made them. What describes the machine, such as the checks of memory, is added
//! after the optimizer, so an access that was removed or merged costs no check.

mod address;
mod counts;
mod editor;
mod frame;
mod globals;
mod hooks;
mod notes;
mod thread;

use planum_ir::{Function, FunctionFlags, GlobalKind, Linkage, Module};
use planum_target::{Instrumentation, OptLevel, Probes, Settings};

use self::counts::Counts;
use self::editor::{Editor, Runtime};

/// Where the files of `--coverage` go.
pub struct CoveragePaths<'a> {
    /// The file that the program is to write its counts to.
    pub counts: &'a [u8],
    /// The folder that the paths of sources start from.
    pub directory: &'a [u8],
}

/// The stage before the optimizer.
pub struct SourceInstrumenter {
    wanted: Instrumentation,
    runtime: Runtime,
    counts: Counts,
}

/// The stage after the optimizer.
pub struct MachineInstrumenter {
    settings: Settings,
    runtime: Runtime,
}

/// The probes that a function has not been exempted from.
fn probes_of(module: &Module, func: &Function, mut probes: Probes) -> Probes {
    let flags = flags_of(module, func);
    for (flag, exempted) in FunctionFlags::EXEMPTIONS {
        if flags.contains(flag) {
            probes -= exempted;
        }
    }
    probes
}

fn flags_of(module: &Module, func: &Function) -> FunctionFlags {
    match &module.globals[func.id].kind {
        GlobalKind::Function(info) => info.flags,
        _ => FunctionFlags::empty(),
    }
}

impl SourceInstrumenter {
    /// `None` if it would have nothing to do.
    pub fn new(settings: &Settings) -> Option<SourceInstrumenter> {
        let wanted = settings.instrumentation;
        let has_work = wanted.has(Probes::ARC_COUNTS | Probes::FUNCTION_HOOKS);
        has_work.then(|| SourceInstrumenter {
            wanted,
            runtime: Runtime::default(),
            counts: Counts::default(),
        })
    }

    pub fn function(&mut self, module: &mut Module, func: &mut Function) {
        if module.globals[func.id].linkage == Linkage::InlineOnly {
            return;
        }
        let probes = probes_of(module, func, self.wanted.probes);
        // A hook is given the function's address, and these may be unable to stand alone.
        let has_address = !flags_of(module, func).contains(FunctionFlags::ALWAYS_INLINE);
        let mut editor = Editor::new(module, func, &mut self.runtime);
        if probes.contains(Probes::ARC_COUNTS) {
            self.counts
                .add_counters(&mut editor, self.wanted.has_atomic_counts);
        }
        if probes.contains(Probes::FUNCTION_HOOKS) && has_address {
            hooks::announce_entry_and_exit(&mut editor);
        }
    }

    /// Gives the bodies that register the counters, and the notes that `gcov` reads beside them.
    pub fn finish(
        mut self,
        module: &mut Module,
        paths: &CoveragePaths<'_>,
    ) -> (Vec<Function>, Vec<u8>) {
        self.counts
            .finish(module, &mut self.runtime, paths.counts, paths.directory)
    }
}

impl MachineInstrumenter {
    /// `None` if it would have nothing to do.
    pub fn new(settings: &Settings) -> Option<MachineInstrumenter> {
        let own = Probes::ADDRESS | Probes::THREAD | Probes::TRACES | Probes::CALL_GRAPH;
        settings
            .instrumentation
            .has(own)
            .then(|| MachineInstrumenter {
                settings: *settings,
                runtime: Runtime::default(),
            })
    }

    pub fn function(&mut self, module: &mut Module, func: &mut Function) {
        let wanted = self.settings.instrumentation;
        let probes = probes_of(module, func, wanted.probes);
        let is_optimized = self.settings.for_function(&func.options).opt_level != OptLevel::O0;
        let mut editor = Editor::new(module, func, &mut self.runtime);
        editor.is_optimized = is_optimized;
        if probes.intersects(Probes::TRACES) {
            hooks::trace(&mut editor, probes);
        }
        if probes.contains(Probes::ADDRESS) {
            address::check_accesses(&mut editor, wanted);
        } else if wanted.has(Probes::ADDRESS) {
            address::leave_unchecked(&mut editor);
        }
        if probes.contains(Probes::THREAD) {
            thread::report_accesses(&mut editor);
        }
        if probes.contains(Probes::CALL_GRAPH) {
            hooks::count_calls(&mut editor);
        }
    }

    /// Gives the bodies that start the run-time libraries.
    pub fn finish(mut self, module: &mut Module) -> Vec<Function> {
        let wanted = self.settings.instrumentation;
        let mut bodies = Vec::new();
        if wanted.has(Probes::ADDRESS) {
            bodies.extend(globals::add_redzones(module, &mut self.runtime));
        }
        if wanted.has(Probes::THREAD) {
            bodies.push(thread::constructor(module, &mut self.runtime));
        }
        bodies
    }
}
