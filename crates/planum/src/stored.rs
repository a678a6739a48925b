//! Turns bytecode into machine code at `-O0`, with each thread reading the bodies that it compiles.
//!
//! Handing decoded bodies from one thread to another, as a front end must, moves them between the
//! caches of two cores. On SQLite's and QuickJS's modules that took up to 30% more CPU time than
//! one thread does.

use planum_base::activity;
use planum_bytecode::BodyDecoder;
use planum_codegen::{Backend, Compiler, FunctionCode, References, Refusal};
use planum_ir::{Claims, Definitions, EntityRef, Function, GlobalId, Module};
use planum_opt::Streamer;

use crate::Result;
use crate::generate;
use crate::modules::{Stream, fault};
use crate::threads::Threads;

/// Less bytecode than this is done before a thread would have started.
const BYTES_PER_THREAD: usize = 30_000;

type Code<T> = std::result::Result<T, Refusal>;

/// The storage of one thread.
struct Worker {
    decoder: BodyDecoder,
    body: Function,
    streamer: Streamer,
    references: References,
    compiler: Box<dyn Compiler + Send>,
}

/// The module must be one whose bodies [`Streamer::takes_in_any_order`].
pub fn compile(
    mut stream: Stream<'_>,
    backend: &dyn Backend,
) -> Result<(Module, Code<Vec<FunctionCode>>)> {
    stream
        .reader
        .read_globals(&mut stream.module)
        .map_err(|error| fault(stream.path, error))?;
    let mut definitions = Definitions::new(&stream.module);
    let outcomes = Threads::acquire(1 + stream.reader.file_len() / BYTES_PER_THREAD).map_with(
        stream.reader.bodies().len(),
        || Worker::new(&stream.module, backend),
        |worker, index| worker.compile(&stream, &definitions, backend, index),
    );
    let mut code = Vec::with_capacity(outcomes.len());
    for outcome in outcomes {
        let (claims, function) = outcome?;
        definitions
            .grant(&stream.module, claims)
            .map_err(|error| fault(stream.path, error))?;
        code.push(function);
    }
    definitions
        .finish(&stream.module)
        .map_err(|error| fault(stream.path, error))?;
    Ok((stream.module, code.into_iter().collect()))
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
        Stream {
            path,
            reader,
            module,
        }: &Stream<'_>,
        definitions: &Definitions,
        backend: &dyn Backend,
        index: usize,
    ) -> Result<(Claims, Code<FunctionCode>)> {
        activity::set_function("");
        activity::set_pass("reading IR");
        let body = &mut self.body;
        reader
            .read_body(module, index, &mut self.decoder, body)
            .map_err(|error| fault(path, error))?;
        let claims = definitions.claims_of(module, body);
        assert!(
            self.streamer.function(module, body),
            "only bodies that are to be inlined are held back"
        );
        self.references.gather(body, module, backend.settings());
        let name = module.globals[body.id].name.as_deref().unwrap_or_default();
        Ok((
            claims,
            generate::compile(&mut *self.compiler, name, body, &self.references),
        ))
    }
}
