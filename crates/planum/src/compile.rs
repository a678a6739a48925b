//! Takes one source file through the stages.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use planum_base::activity;
use planum_codegen::{Backend, FunctionCode, Refusal, RelocTarget};
use planum_cpp::{InputKind, Preprocessor};
use planum_ir::{Function, GlobalKind, Module, Position, Sink};
use planum_target::{OptLevel, Settings};

use crate::assemble::{AssemblyInput, assemble};
use crate::flags::{Flags, IrForm, Language, Stage};
use crate::generate::{Generator, backend};
use crate::system::{self, RealHost};
use crate::timing::Timer;
use crate::{Error, Result, depfile, lto, modules, optimize, probes};

pub struct Unit<'a> {
    pub flags: &'a Flags,
    pub path: &'a Path,
    pub language: Language,
    /// The process ends soon after, so freeing this unit's memory would be a waste of time.
    pub is_last: bool,
    pub timer: &'a mut Timer,
}

/// Keeps every body in the module.
struct Collect;

impl Sink for Collect {
    fn function(&mut self, module: &mut Module, body: &mut Function) {
        module
            .functions
            .push(std::mem::replace(body, Function::new(body.id, body.target)));
    }
}

pub struct Discard;

impl Sink for Discard {
    fn function(&mut self, _: &mut Module, _: &mut Function) {}
}

/// `FILE:LINE:COLUMN`, if the position is known.
pub fn place(module: &Module, position: Position) -> Option<String> {
    let file = module
        .files
        .get(position.file)
        .filter(|_| position.line != 0)?;
    Some(format!(
        "{}:{}:{}",
        String::from_utf8_lossy(file),
        position.line,
        position.column
    ))
}

impl Unit<'_> {
    /// The bytes of the output file, if this stage makes one from this language.
    pub fn translate(&mut self) -> Result<Option<Vec<u8>>> {
        let flags = self.flags;
        match (self.language, flags.stage) {
            (Language::Assembly | Language::Preprocessed | Language::Ir(_), Stage::Preprocess) => {
                Ok(None)
            }
            (Language::Assembly | Language::AssemblyWithCpp, Stage::SyntaxOnly) => Ok(None),
            (Language::Assembly, Stage::Assembly) => Ok(None),
            (_, Stage::Preprocess) | (Language::AssemblyWithCpp, Stage::Assembly) => {
                self.preprocess().map(Some)
            }
            (Language::Assembly | Language::AssemblyWithCpp, _) if flags.emit_ir => {
                Err(format!("{}: assembly cannot become IR", self.path.display()).into())
            }
            (Language::Assembly, _) => assemble(flags, AssemblyInput::File(self.path)).map(Some),
            (Language::AssemblyWithCpp, _) => {
                assemble(flags, AssemblyInput::Preprocessed(&self.preprocess()?)).map(Some)
            }
            (Language::Ir(form), Stage::SyntaxOnly) => modules::read(self.path, form).map(|_| None),
            (Language::Ir(form), _) => self.compile_ir(form).map(Some),
            (_, Stage::SyntaxOnly) => self.parse(&mut Discard).map(|_| None),
            (Language::Header, _) => {
                self.parse(&mut Discard)?;
                Ok(Some(
                    b"planum reads the header itself, and has no use for this file.\n".into(),
                ))
            }
            (Language::C | Language::Preprocessed, _) => self.compile_c().map(Some),
        }
    }

    fn release<T>(&self, value: T) {
        if self.is_last {
            std::mem::forget(value);
        }
    }

    fn open(&self) -> Preprocessor {
        let mut options = self.flags.preprocessor.clone();
        options.input_kind = match self.language {
            Language::Preprocessed => InputKind::Preprocessed,
            Language::AssemblyWithCpp => InputKind::Assembly,
            _ => InputKind::C,
        };
        if self.flags.verbose {
            probes::say_search_path(self.flags);
        }
        let name = if system::is_dash(self.path) {
            b"<stdin>"
        } else {
            self.path.as_os_str().as_bytes()
        };
        Preprocessor::new(
            self.path,
            name,
            options,
            self.flags.diagnostics.clone(),
            Box::new(RealHost),
        )
    }

    /// Shows the messages and writes the dependency file. Returns the rule if that is to be the
    /// output.
    fn close(&self, mut preprocessor: Preprocessor) -> Result<Option<Vec<u8>>> {
        let flags = self.flags;
        if flags.lists_headers {
            let headers = preprocessor
                .dependencies()
                .iter()
                .filter(|file| file.depth > 0);
            system::say(
                &headers
                    .map(|file| format!("{} {}\n", ".".repeat(file.depth), file.path.display()))
                    .collect::<String>(),
            );
        }
        system::say(&preprocessor.context.diagnostics.take_output());
        if preprocessor.context.diagnostics.has_errors() {
            return Err(Error::Reported);
        }
        let is_wanted = flags.dependencies.is_wanted && self.language != Language::Preprocessed;
        let rule = is_wanted.then(|| depfile::rule(flags, self.path, preprocessor.dependencies()));
        self.release(preprocessor);
        match rule {
            Some(rule) if !flags.dependencies.is_only_output => {
                system::write(&depfile::path(flags, self.path), &rule).map(|()| None)
            }
            rule => Ok(rule),
        }
    }

    fn preprocess(&mut self) -> Result<Vec<u8>> {
        activity::set_pass("preprocess");
        let mut preprocessor = self.open();
        let print = if self.flags.stage == Stage::Preprocess {
            self.flags.print
        } else {
            Default::default()
        };
        let text = system::with_deep_stack(planum_c::Options::FULL_STACK_BYTES, |_| {
            preprocessor.print(print)
        });
        self.timer.lap("preprocessing");
        Ok(self.close(preprocessor)?.unwrap_or(text))
    }

    fn parse(&self, sink: &mut dyn Sink) -> Result<Module> {
        activity::set_pass("front end");
        let mut preprocessor = self.open();
        let mut module =
            system::with_deep_stack(planum_c::Options::FULL_STACK_BYTES, |stack_bytes| {
                let options = planum_c::Options {
                    stack_bytes,
                    ..self.flags.front_end.clone()
                };
                planum_c::compile(&mut preprocessor, &options, sink)
            });
        if self.flags.debug.is_wanted() {
            // Under distcc the input is a temporary file, whose first marker names the source.
            module.debug.get_or_insert_default().path =
                self.flags.debug.mapped(preprocessor.main_file_name());
        }
        self.close(preprocessor)?;
        for path in module.files.values_mut() {
            *path = self.flags.debug.mapped(path);
        }
        Ok(module)
    }

    pub fn parse_whole(&self) -> Result<Module> {
        self.parse(&mut Collect)
    }

    /// Whether each body can become code as soon as it exists.
    fn streams(&self) -> bool {
        self.flags.settings().opt_level == OptLevel::O0 && !self.flags.emit_ir && !self.flags.lto
    }

    fn compile_c(&mut self) -> Result<Vec<u8>> {
        let settings = *self.flags.settings();
        if !self.streams() {
            let module = self.parse_whole()?;
            self.timer.lap("front end");
            if cfg!(debug_assertions) {
                planum_ir::verify_module(&module).expect("the front end makes valid IR");
            }
            return self.compile_module(module, &settings);
        }
        self.compile_stream(&settings, "front end", Self::parse)
    }

    /// Makes code of the bodies that `produce` hands to its sink.
    fn compile_stream(
        &mut self,
        settings: &Settings,
        phase: &'static str,
        produce: impl FnOnce(&Self, &mut dyn Sink) -> Result<Module>,
    ) -> Result<Vec<u8>> {
        let backend = backend(settings);
        let mut timer = std::mem::replace(self.timer, Timer::new(false));
        let mut generator = Generator::new(&*backend, &mut timer, phase);
        let mut sink = optimize::Unoptimized::new(*settings, &mut generator);
        let mut produced = produce(self, &mut sink);
        if let Ok(module) = &mut produced {
            sink.finish(module);
        }
        let produced = produced.map(|module| (module, generator.finish()));
        *self.timer = timer;
        let (module, code) = produced?;
        self.emit(&*backend, module, code)
    }

    fn compile_ir(&mut self, form: IrForm) -> Result<Vec<u8>> {
        let contents = system::Contents::of(self.path)?;
        if form == IrForm::Bytecode && self.streams() {
            let stream = modules::Stream::open(self.path, &contents)?;
            let settings = self.settings_for(&stream.module)?;
            if !planum_opt::Streamer::takes_in_any_order(&stream.module) {
                return self.compile_stream(&settings, "reading IR", |_, sink| stream.drain(sink));
            }
            let backend = backend(&settings);
            let (module, code) = crate::stored::compile(stream, &*backend)?;
            self.timer.lap("reading and code generation");
            return self.emit(&*backend, module, code);
        }
        let module = modules::parse(self.path, &contents, form)?;
        self.timer.lap("reading IR");
        let settings = self.settings_for(&module)?;
        self.compile_module(module, &settings)
    }

    /// A module brings its own target, which the flags may only confirm.
    fn settings_for(&self, module: &Module) -> Result<Settings> {
        let is_free = !self.flags.is_target_explicit && self.flags.stage != Stage::Link;
        if module.target != self.flags.target() && !is_free {
            let (path, actual, wanted) = (self.path.display(), module.target, self.flags.target());
            return Err(format!("{path} is for {actual}, but the target is {wanted}").into());
        }
        Ok(Settings {
            target: module.target,
            ..*self.flags.settings()
        })
    }

    pub fn compile_module(&mut self, mut module: Module, settings: &Settings) -> Result<Vec<u8>> {
        let stored = (self.flags.lto && !self.flags.emit_ir)
            .then(|| lto::stored_form(&module, self.flags))
            .transpose()?;
        optimize::optimize(&mut module, settings, self.flags);
        self.timer.lap("optimization");
        if self.flags.emit_ir {
            let form = if self.flags.stage == Stage::Assembly {
                IrForm::Text
            } else {
                IrForm::Bytecode
            };
            return modules::encode(&module, form);
        }
        stored
            .into_iter()
            .for_each(|global| _ = module.globals.push(global));
        let backend = backend(settings);
        let mut generator = Generator::new(&*backend, self.timer, "code generation");
        for mut body in std::mem::take(&mut module.functions) {
            generator.function(&mut module, &mut body);
        }
        let code = generator.finish();
        self.emit(&*backend, module, code)
    }

    fn emit(
        &mut self,
        backend: &dyn Backend,
        mut module: Module,
        code: std::result::Result<Vec<FunctionCode>, Refusal>,
    ) -> Result<Vec<u8>> {
        activity::set_function("");
        activity::set_pass("output");
        let code = code.map_err(|refusal| self.refuse(&module, &refusal))?;
        self.check_forbidden_calls(&module, &code)?;
        optimize::show_splits(&module, &code);
        self.name_unit_for_debugger(&mut module);
        let product = if self.flags.stage == Stage::Assembly {
            planum_codegen::write_assembly(backend, &module, &code).into_bytes()
        } else if !self.flags.assembler_arguments.is_empty()
            || planum_codegen::needs_assembler(&module, &code)
        {
            let mut flags = self.flags.clone();
            flags.settings_mut().target = module.target;
            assemble(
                &flags,
                AssemblyInput::Generated(
                    planum_codegen::write_assembly(backend, &module, &code).as_bytes(),
                ),
            )?
        } else {
            planum_codegen::write_object(backend, &module, &code)
                .map_err(|refusal| self.refuse(&module, &refusal))?
        };
        self.release((module, code));
        self.timer.lap("laying out the output");
        Ok(product)
    }

    /// Asks for debug information, if that is wanted and there is anything to describe.
    fn name_unit_for_debugger(&self, module: &mut Module) {
        if self.flags.debug.is_wanted() && !module.files.is_empty() {
            let (debug, directory) = (
                module.debug.get_or_insert_default(),
                std::env::current_dir().unwrap_or_default(),
            );
            if debug.path.is_empty() {
                debug.path = self
                    .flags
                    .debug
                    .mapped(self.path.as_os_str().as_encoded_bytes());
            }
            debug.directory = self
                .flags
                .debug
                .mapped(directory.as_os_str().as_encoded_bytes());
        } else {
            module.debug = None;
        }
    }

    fn refuse(&self, module: &Module, refusal: &Refusal) -> Error {
        let place = refusal
            .position
            .and_then(|position| place(module, position));
        system::say(&format!(
            "{}: error: {}\n",
            place.unwrap_or(self.path.display().to_string()),
            refusal.message
        ));
        Error::Reported
    }

    /// Reports the calls that are left to functions with the attribute `error` or `warning`.
    fn check_forbidden_calls(&self, module: &Module, code: &[FunctionCode]) -> Result<()> {
        let complaint = |kind: &GlobalKind| match kind {
            GlobalKind::Function(info) => {
                let warning = info.call_warning.clone().filter(|_| {
                    self.flags
                        .diagnostics
                        .shows(planum_base::Warning::AttributeWarning)
                });
                info.call_error
                    .clone()
                    .map(|text| ("error", text))
                    .or(warning.map(|text| ("warning", text)))
            }
            _ => None,
        };
        if module
            .globals
            .values()
            .all(|global| complaint(&global.kind).is_none())
        {
            return Ok(());
        }
        let mut has_failed = false;
        for function in code {
            for reloc in &function.relocs {
                let RelocTarget::Global(callee) = reloc.target else {
                    continue;
                };
                let Some((attribute, text)) = complaint(&module.globals[callee].kind) else {
                    continue;
                };
                let is_error = attribute == "error" || self.flags.diagnostics.warnings_are_errors;
                let [caller, callee] = [function.id, callee]
                    .map(|id| module.globals[id].name.as_deref().unwrap_or_default());
                let (path, severity) = (
                    self.path.display(),
                    if is_error { "error" } else { "warning" },
                );
                system::say(&format!(
                    "{path}: {severity}: '{caller}' calls '{callee}', declared with attribute {attribute}: {text}\n"
                ));
                has_failed |= is_error;
            }
        }
        if has_failed {
            Err(Error::Reported)
        } else {
            Ok(())
        }
    }
}
