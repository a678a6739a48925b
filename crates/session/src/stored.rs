//! Turns bytecode into machine code at `-O0`, with each thread reading the bodies that it compiles.
//!
//! Handing decoded bodies from one thread to another, as a front end must, moves them between the
//! caches of two cores. On SQLite's and QuickJS's modules that took up to 30% more CPU time than
//! one thread does.

use planum_base::{activity, threads};
use planum_bytecode::BodyDecoder;
use planum_codegen::{Backend, Compiler, References};
use planum_ir::{Claims, Definitions, EntityRef, Function, GlobalId, Module};
use planum_opt::Streamer;

use crate::error::{Error, Result};
use crate::generate::{Code, Outcome, compile_body};
use crate::host::Hire;
use crate::modules::Stream;

/// Less bytecode than this is done before a thread would have started.
const BYTES_PER_THREAD: usize = 30_000;

/// The module must be one whose bodies [`Streamer::takes_in_any_order`].
pub fn compile(
    mut stream: Stream<'_>,
    backend: &dyn Backend,
    hire: Hire,
) -> Result<(Module, Code)> {
    let path = stream.path;
    let globals = stream.reader.read_globals(&mut stream.module);
    globals.map_err(|error| Error::in_file(path, error))?;
    let mut definitions = Definitions::new(&stream.module);
    let permit = hire(1 + stream.reader.file_len() / BYTES_PER_THREAD);
    let outcomes = threads::map(
        permit.threads,
        0..stream.reader.bodies().len(),
        || Worker::new(&stream.module, backend),
        |worker, index| worker.compile(&stream, &definitions, backend, index),
    );
    let grant = |outcome: Result<(Claims, Outcome)>| {
        let (claims, function) = outcome?;
        let granted = definitions.grant(&stream.module, claims);
        granted.map_err(|error| Error::in_file(path, error))?;
        Ok(function)
    };
    // Collecting reuses the memory of the outcomes.
    let code: Vec<Outcome> = outcomes.into_iter().map(grant).collect::<Result<_>>()?;
    definitions
        .finish(&stream.module)
        .map_err(|error| Error::in_file(path, error))?;
    Ok((stream.module, code.into_iter().collect()))
}

/// The storage of one thread.
struct Worker {
    decoder: BodyDecoder,
    body: Function,
    streamer: Streamer,
    references: References,
    compiler: Box<dyn Compiler + Send>,
}

impl Worker {
    fn new(module: &Module, backend: &dyn Backend) -> Worker {
        Worker {
            decoder: BodyDecoder::default(),
            body: Function::new(GlobalId::new(0), module.target),
            streamer: Streamer::new(*backend.settings()),
            references: References::default(),
            compiler: backend.compiler(),
        }
    }

    fn compile(
        &mut self,
        stream: &Stream<'_>,
        definitions: &Definitions,
        backend: &dyn Backend,
        index: usize,
    ) -> Result<(Claims, Outcome)> {
        activity::set_function("");
        activity::set_pass("reading IR");
        let module = &stream.module;
        let body = &mut self.body;
        stream
            .reader
            .read_body(module, index, &mut self.decoder, body)
            .map_err(|error| Error::in_file(stream.path, error))?;
        let claims = definitions.claims_of(module, body);
        // With nothing to inline, only these can give the streamer work.
        if self.decoder.has_intrinsics() {
            let is_ready = self.streamer.function(module, body);
            assert!(is_ready, "only bodies that are to be inlined are held back");
        }
        self.references
            .gather_once(body, module, backend.settings());
        let name = module.globals[body.id].name.as_deref().unwrap_or_default();
        let outcome = compile_body(&mut *self.compiler, name, body, &self.references);
        Ok((claims, outcome))
    }
}
