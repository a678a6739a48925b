//! Turns bodies into machine code as they arrive, on as many threads as pay for themselves.
//!
//! The first bodies are compiled where they are made, so a small file never starts a thread. After
//! that they go to helpers in batches. When the helpers fall behind, the producing thread takes a
//! batch itself, which both bounds memory and shares the load.

use planum_base::activity;
use planum_base::threads::{Queue, with_queue};
use planum_codegen::{Backend, Compiler, FunctionCode, References, Refusal};
use planum_ir::{Function, MachineFunctions, Module, Sink};
use planum_target::{Architecture, OptLevel, Settings};

use crate::error::Result;
use crate::host::{Hire, Permit};
use crate::timing::Timer;

/// Work is counted in IR values at `-O0`. Above that, allocating registers costs several times as
/// much.
const OPTIMIZING_WEIGHT: usize = 8;
/// Less work than this is done before a thread would have started.
const WORK_BEFORE_THREADS: usize = 8_000;
const WORK_IN_BATCH: usize = 2_000;
const QUEUED_BATCHES_PER_HELPER: usize = 4;
/// The front end cannot keep more one-pass back ends than this busy.
const USEFUL_THREADS: usize = 3;
/// Storage that has held a larger body is freed, or every spare would grow to the size of the
/// largest.
const LARGEST_RECYCLED_BODY: usize = 1024;

/// The code of all the bodies in their order, or the first refusal.
pub type Code = std::result::Result<Vec<FunctionCode>, Refusal>;
pub type Outcome = std::result::Result<FunctionCode, Refusal>;

pub fn backend(settings: &Settings) -> Box<dyn Backend> {
    match settings.target.architecture() {
        Architecture::X86_64 => planum_x86::backend(*settings),
        Architecture::Arm64 => planum_arm64::backend(*settings),
        Architecture::Mips => planum_mips::backend(*settings),
        Architecture::Trips => planum_trips::backend(*settings),
    }
}

pub fn machine_functions(settings: &Settings) -> MachineFunctions {
    match settings.target.architecture() {
        Architecture::X86_64 => planum_x86::intrinsic,
        Architecture::Arm64 => planum_arm64::intrinsic,
        Architecture::Mips | Architecture::Trips => |_| None,
    }
}

pub fn compile_body(
    compiler: &mut dyn Compiler,
    name: &str,
    body: &mut Function,
    references: &References,
) -> Outcome {
    activity::set_function(name);
    activity::set_pass("code generation");
    compiler.compile(body, references).map_err(|refusal| {
        if refusal.position.is_some() {
            refusal
        } else {
            Refusal::new(format!("in function '{name}': {}", refusal.message))
        }
    })
}

/// Runs `produce`, and makes code of the bodies that it hands to its sink. The time between two
/// bodies is charged to `phase`.
pub fn with_generator(
    backend: &dyn Backend,
    hire: Hire,
    timer: &mut Timer,
    phase: &'static str,
    produce: impl FnOnce(&mut dyn Sink) -> Result<Module>,
) -> Result<(Module, Code)> {
    let make_compiler = || backend.compiler();
    with_queue(make_compiler, compile_batch, |queue| {
        let mut generator = Generator {
            settings: backend.settings(),
            queue,
            hire,
            permit: None,
            timer,
            phase,
            references: References::default(),
            outcomes: Vec::new(),
            work: 0,
            batch: Vec::new(),
            spare_jobs: Vec::new(),
            verifier: cfg!(debug_assertions).then(Default::default),
        };
        let module = produce(&mut generator)?;
        Ok((module, generator.finish()))
    })
}

/// A body, with all that another thread needs to compile it.
struct Job {
    body: Function,
    references: References,
    name: String,
}

type BoxedCompiler = Box<dyn Compiler + Send>;

/// The jobs come back, so that their storage can be used again.
type DoneBatch = (Vec<Job>, Vec<Outcome>);

fn compile_batch(compiler: &mut BoxedCompiler, mut jobs: Vec<Job>) -> DoneBatch {
    let mut outcomes = Vec::with_capacity(jobs.len());
    for job in &mut jobs {
        let outcome = compile_body(&mut **compiler, &job.name, &mut job.body, &job.references);
        outcomes.push(outcome);
    }
    (jobs, outcomes)
}

struct Generator<'a, 'scope, 'env> {
    settings: &'a Settings,
    queue: Queue<'scope, 'env, BoxedCompiler, Vec<Job>, DoneBatch>,
    hire: Hire,
    /// `None` until there has been work enough to ask for threads.
    permit: Option<Permit>,
    timer: &'a mut Timer,
    /// The phase that makes the bodies.
    phase: &'static str,
    references: References,
    outcomes: Vec<Outcome>,
    /// The work since the start if there are no helpers, or else that in `batch`.
    work: usize,
    batch: Vec<Job>,
    spare_jobs: Vec<Job>,
    verifier: Option<planum_ir::Verifier>,
}

impl Generator<'_, '_, '_> {
    fn weight(&self) -> usize {
        match self.settings.opt_level {
            OptLevel::O0 | OptLevel::O1 => 1,
            OptLevel::O2 | OptLevel::Os => OPTIMIZING_WEIGHT,
        }
    }

    fn start_helpers(&mut self) {
        let permit = (self.hire)(USEFUL_THREADS * self.weight());
        self.queue.start_helpers(permit.threads - 1);
        self.permit = Some(permit);
        self.work = 0;
    }

    /// Takes the body, and leaves spare storage in its place.
    fn add_to_batch(&mut self, name: &str, body: &mut Function) {
        let mut job = self.spare_jobs.pop().unwrap_or_else(|| Job {
            body: Function::new(body.id, body.target),
            references: References::default(),
            name: String::new(),
        });
        std::mem::swap(&mut job.body, body);
        std::mem::swap(&mut job.references, &mut self.references);
        name.clone_into(&mut job.name);
        self.batch.push(job);
        if self.work >= WORK_IN_BATCH {
            self.hand_over();
        }
    }

    fn hand_over(&mut self) {
        self.work = 0;
        self.queue.submit(std::mem::take(&mut self.batch));
        let most_waiting = QUEUED_BATCHES_PER_HELPER * self.queue.helper_count();
        self.queue.work_down_to(most_waiting);
        while let Some((mut jobs, outcomes)) = self.queue.collect_next() {
            self.outcomes.extend(outcomes);
            jobs.retain(|job| job.body.value_count() <= LARGEST_RECYCLED_BODY);
            self.spare_jobs.extend(jobs);
        }
    }

    fn finish(mut self) -> Code {
        self.timer.lap(self.phase);
        if self.queue.helper_count() > 0 {
            self.queue.submit(self.batch);
            for (_, outcomes) in self.queue.finish() {
                self.outcomes.extend(outcomes);
            }
        }
        self.timer.lap("code generation");
        self.outcomes.into_iter().collect()
    }
}

impl Sink for Generator<'_, '_, '_> {
    fn function(&mut self, module: &mut Module, body: &mut Function) {
        self.timer.lap(self.phase);
        let name = module.globals[body.id].name.as_deref().unwrap_or_default();
        if let Some(verifier) = &mut self.verifier
            && let Err(error) = verifier.body(body)
        {
            panic!("invalid IR in '{name}': {error}");
        }
        self.references.gather(body, module, self.settings);
        self.work += body.value_count() * self.weight();
        if self.permit.is_none() && self.work > WORK_BEFORE_THREADS {
            self.start_helpers();
        }
        if self.queue.helper_count() == 0 {
            let compiler = &mut **self.queue.storage();
            let outcome = compile_body(compiler, name, body, &self.references);
            self.outcomes.push(outcome);
        } else {
            self.add_to_batch(name, body);
        }
        activity::set_function("");
        activity::set_pass(self.phase);
        self.timer.lap("code generation");
    }
}
