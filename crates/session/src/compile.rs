//! Takes one source file through the stages.

use std::borrow::Cow;

use std::path::Path;

use planum_base::activity;

use planum_ir::{Function, Module, Sink};
use planum_opt::instrument::MachineInstrumenter;
use planum_target::{OptLevel, Settings};

use crate::error::{Error, Result};
use crate::flags::{DebugLevel, IrForm, Language, Stage, is_dash};
use crate::generate::{backend, machine_functions, with_generator};

use crate::instrument::{add_machine_probes, with_machine_probes};
use crate::modules::{self, Discard, Stream};
use crate::optimize::Unoptimized;
use crate::session::{Product, Session, Source};
use crate::timing::Timer;
use crate::{lto, stored};

/// The contents of a precompiled header.
const HEADER_STAND_IN: &[u8] = b"planum reads the header itself, and has no use for this file.\n";

/// Keeps every body in the module.
struct Collect;

impl Sink for Collect {
    fn function(&mut self, module: &mut Module, body: &mut Function) {
        let empty = Function::new(body.id, body.target);
        module.functions.push(std::mem::replace(body, empty));
    }
}

impl Session<'_> {
    /// Takes a source as far as the flags say, short of linking.
    pub fn translate(&mut self, source: Source<'_>) -> Result<Product> {
        use Language::{Assembly, AssemblyWithCpp, C, Header, Ir, Preprocessed};
        let is_assembly = matches!(source.language, Assembly | AssemblyWithCpp);
        if self.flags.settings().is_i386 && !is_assembly {
            return Err("'-m32' and '-m16' are not supported, but for files of assembly".into());
        }
        match (source.language, self.flags.stage) {
            (Assembly | Preprocessed | Ir(_), Stage::Preprocess)
            | (Assembly | AssemblyWithCpp, Stage::SyntaxOnly)
            | (Assembly, Stage::Assembly) => Ok(Product::Nothing),
            (_, Stage::Preprocess) | (AssemblyWithCpp, Stage::Assembly) => {
                self.preprocess(source).map(Product::Bytes)
            }
            (Assembly | AssemblyWithCpp, _) if self.flags.emit_ir => {
                Err(Error::in_file(source.path, "assembly cannot become IR"))
            }
            (Assembly, _) => {
                let text = self.contents(source)?;
                self.assemble_source(source, text.into())
            }
            (AssemblyWithCpp, _) => {
                let text = self.preprocess(source)?;
                self.assemble_source(source, text)
            }
            (Ir(form), Stage::SyntaxOnly) => {
                modules::parse(source.path, &self.contents(source)?, form)?;
                Ok(Product::Nothing)
            }
            (Ir(form), _) => self.compile_ir(source, form),
            (_, Stage::SyntaxOnly) => {
                self.parse(source, &mut Discard)?;
                Ok(Product::Nothing)
            }
            (Header, _) => {
                self.parse(source, &mut Discard)?;
                Ok(Product::Bytes(HEADER_STAND_IN.into()))
            }
            (C | Preprocessed, _) => self.compile_c(source),
        }
    }

    fn contents<'t>(&self, source: Source<'t>) -> Result<Cow<'t, [u8]>> {
        if let Some(text) = source.text {
            return Ok(text.into());
        }
        match self.host.read(source.path) {
            Ok(text) => Ok(text.into()),
            Err(error) => Err(Error::io("read", source.path, &error)),
        }
    }

    fn parse(&mut self, source: Source<'_>, sink: &mut dyn Sink) -> Result<Module> {
        self.with_source_probes(source.path, sink, |session, sink| {
            session.run_front_end(source, sink)
        })
    }

    fn run_front_end(&mut self, source: Source<'_>, sink: &mut dyn Sink) -> Result<Module> {
        activity::set_pass("front end");
        let mut preprocessor = self.open_preprocessor(source);
        let options = planum_c::Options {
            machine_functions: machine_functions(self.flags.settings()),
            stack_bytes: self.resources.stack_bytes,
            ..self.flags.front_end.clone()
        };
        let debug = &self.flags.debug;
        if debug.level == DebugLevel::Macros {
            preprocessor.log_macros();
        }
        let mut module = planum_c::compile(&mut preprocessor, &options, sink);
        self.describe_source(&mut preprocessor, &mut module);
        self.close_preprocessor(source, preprocessor)?;
        for path in module.files.values_mut() {
            *path = debug.mapped(path);
        }
        Ok(module)
    }

    /// The IR of a C source, with all its bodies.
    pub fn parse_whole(&mut self, source: Source<'_>) -> Result<Module> {
        let module = self.parse(source, &mut Collect)?;
        self.timer.lap("front end");
        if cfg!(debug_assertions) {
            planum_ir::verify_module(&module).expect("the front end makes valid IR");
        }
        Ok(module)
    }

    /// Whether each body can become code as soon as it exists.
    fn streams(&self) -> bool {
        self.flags.settings().opt_level == OptLevel::O0 && !self.flags.emit_ir && !self.flags.lto
    }

    /// Under `-save-temps`, has what `make` gives written beside the output.
    pub(crate) fn keep_stage(
        &mut self,
        source: &Path,
        extension: &str,
        make: impl FnOnce(&mut Self) -> Option<Vec<u8>>,
    ) {
        let Some(folder) = &self.flags.kept_stages else {
            return;
        };
        let mut path = self.flags.companion_path(source, extension);
        if let (Some(folder), Some(name)) = (folder, path.file_name()) {
            path = folder.join(name);
        }
        if let Some(bytes) = make(self) {
            self.companions.push((path, bytes));
        }
    }

    fn compile_c(&mut self, source: Source<'_>) -> Result<Product> {
        let settings = self.flags.settings();
        if source.language == Language::C && !is_dash(source.path) {
            self.keep_stage(source.path, "i", |session| {
                // The compilation itself is about to say the same.
                let mut quiet = Session::new(session.flags, session.host, session.resources);
                quiet.preprocess(source).ok()
            });
        }
        if self.streams() {
            let parse = |session: &mut Self, sink: &mut dyn Sink| session.parse(source, sink);
            return self.compile_stream(source.path, settings, "front end", parse);
        }
        let module = self.parse_whole(source)?;
        self.compile_module(source.path, module)
    }

    /// Makes code of the bodies that `produce` hands to its sink, during `phase`.
    fn compile_stream(
        &mut self,
        path: &Path,
        settings: &Settings,
        phase: &'static str,
        produce: impl FnOnce(&mut Self, &mut dyn Sink) -> Result<Module>,
    ) -> Result<Product> {
        let backend = backend(settings);
        let mut timer = Timer::new(self.flags.time_report);
        let hire = self.resources.hire;
        let (module, code) = with_generator(&*backend, hire, &mut timer, phase, |generator| {
            with_machine_probes(settings, generator, |next| {
                let mut sink = Unoptimized::new(*settings, next);
                let mut module = produce(self, &mut sink)?;
                sink.finish(&mut module);
                Ok(module)
            })
        })?;
        self.timer.absorb(timer);
        self.emit(path, &*backend, module, code)
    }

    fn compile_ir(&mut self, source: Source<'_>, form: IrForm) -> Result<Product> {
        let contents = self.contents(source)?;
        let path = source.path;
        if form != IrForm::Bytecode || !self.streams() {
            let (module, needs) = modules::parse_with_needs(path, &contents, form)?;
            self.timer.lap("reading IR");
            let mut settings = self.settings_for(path, &module)?;
            needs.apply(&mut settings);
            return self.compile_under(settings, path, module);
        }
        let stream = Stream::open(path, &contents)?;
        let settings = self.settings_for(path, &stream.module)?;
        let has_probes = !settings.instrumentation.probes.is_empty();
        if has_probes || !planum_opt::Streamer::takes_in_any_order(&stream.module) {
            let drain = |_: &mut Self, sink: &mut dyn Sink| stream.drain(sink);
            return self.compile_stream(path, &settings, "reading IR", drain);
        }
        let backend = backend(&settings);
        let (module, code) = stored::compile(stream, &*backend, self.resources.hire)?;
        self.timer.lap("reading and code generation");
        self.emit(path, &*backend, module, code)
    }

    /// A module brings its own target, which the flags may only confirm.
    fn settings_for(&self, path: &Path, module: &Module) -> Result<Settings> {
        let wanted = self.flags.target();
        let must_match = self.flags.is_target_explicit || self.flags.stage == Stage::Link;
        if must_match && module.target != wanted {
            let path = path.display();
            let actual = module.target;
            return Err(format!("{path} is for {actual}, but the target is {wanted}").into());
        }
        Ok(Settings {
            target: module.target,
            ..*self.flags.settings()
        })
    }

    /// Optimizes a whole module and makes the output of it. Messages call it `path`.
    pub fn compile_module(&mut self, path: &Path, module: Module) -> Result<Product> {
        let settings = self.settings_for(path, &module)?;
        self.compile_under(settings, path, module)
    }

    fn compile_under(
        &mut self,
        settings: Settings,
        path: &Path,
        mut module: Module,
    ) -> Result<Product> {
        let hire = self.resources.hire;
        let mut stored_form = None;
        // Probes that follow the optimizer are not in the IR, so such an object keeps its own code.
        let has_late_probes = MachineInstrumenter::new(&settings).is_some();
        if self.flags.lto && !self.flags.emit_ir && !has_late_probes {
            stored_form = Some(lto::stored_form(&module, &settings, hire)?);
        }
        self.optimize(&mut module, &settings);
        add_machine_probes(&settings, &mut module);
        self.timer.lap("optimization");
        if self.flags.emit_ir {
            let form = match self.flags.stage {
                Stage::Assembly => IrForm::Text,
                _ => IrForm::Bytecode,
            };
            return modules::encode(&module, form, hire).map(Product::Bytes);
        }
        if let Some(global) = stored_form {
            module.globals.push(global);
        }
        let backend = backend(&settings);
        backend.survey(&mut module);
        let phase = "code generation";
        let (module, code) =
            with_generator(&*backend, hire, &mut self.timer, phase, |generator| {
                for mut body in std::mem::take(&mut module.functions) {
                    generator.function(&mut module, &mut body);
                }
                Ok(module)
            })?;
        self.emit(path, &*backend, module, code)
    }
}
