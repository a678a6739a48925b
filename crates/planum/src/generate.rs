//! Turns bodies into machine code as they arrive, on as many threads as pay for themselves.
//!
//! The first bodies are compiled where they are made, so a small file never starts a thread. After
//! that they go to workers in batches. When the workers fall behind, the producing thread takes the
//! batch itself, which both bounds memory and shares the load. Results are put back in source
//! order, so the output never depends on the threads.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::JoinHandle;

use planum_base::activity;
use planum_codegen::{Backend, Compiler, FunctionCode, References, Refusal};
use planum_ir::{Function, Module, Sink};
use planum_target::{OptLevel, Settings, Target};

use crate::threads::Threads;
use crate::timing::Timer;

/// Work is counted in IR values at `-O0`. Above that, allocating registers costs several times as
/// much.
const OPTIMIZING_WEIGHT: usize = 8;
const WORK_BEFORE_THREADS: usize = 8_000;
const WORK_IN_BATCH: usize = 2_000;
const QUEUED_BATCHES_PER_WORKER: usize = 4;
/// Storage that has held a larger body is freed, or every spare would grow to the size of the
/// largest.
const LARGEST_RECYCLED_BODY: usize = 1024;
const WORKER_STACK_BYTES: usize = 64 << 20;

pub fn backend(settings: &Settings) -> Box<dyn Backend> {
    match settings.target {
        Target::X86_64 => planum_x86::backend(*settings),
        Target::MipsEl | Target::MipsEb => planum_mips::backend(*settings),
        Target::Trips => planum_trips::backend(*settings),
    }
}

struct Job {
    body: Function,
    references: References,
    name: String,
}

type Outcome = Result<FunctionCode, Refusal>;

#[derive(Default)]
struct Batch {
    /// The place of its first body among all.
    first: usize,
    jobs: Vec<Job>,
    outcomes: Vec<Outcome>,
}

pub fn compile(
    compiler: &mut dyn Compiler,
    name: &str,
    body: &mut Function,
    references: &References,
) -> Outcome {
    activity::set_function(name);
    activity::set_pass("code generation");
    compiler
        .compile(body, references)
        .map_err(|refusal| match refusal.position {
            Some(_) => refusal,
            None => Refusal::new(format!("in function '{name}': {}", refusal.message)),
        })
}

impl Batch {
    fn run(&mut self, compiler: &mut dyn Compiler) {
        self.outcomes.extend(
            self.jobs
                .iter_mut()
                .map(|job| compile(compiler, &job.name, &mut job.body, &job.references)),
        );
    }
}

#[derive(Default)]
struct Exchange {
    waiting: VecDeque<Batch>,
    done: Vec<Batch>,
    is_closed: bool,
}

#[derive(Default)]
struct Shared {
    exchange: Mutex<Exchange>,
    has_news: Condvar,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Exchange> {
        self.exchange.lock().expect("a panic ends the process")
    }

    /// Compiles batches until the exchange is closed and empty.
    fn work(&self, compiler: &mut dyn Compiler) {
        let mut exchange = self.lock();
        loop {
            if let Some(mut batch) = exchange.waiting.pop_front() {
                drop(exchange);
                batch.run(compiler);
                exchange = self.lock();
                exchange.done.push(batch);
            } else if exchange.is_closed {
                return;
            } else {
                exchange = self
                    .has_news
                    .wait(exchange)
                    .expect("a panic ends the process");
            }
        }
    }
}

pub struct Generator<'a> {
    backend: &'a dyn Backend,
    compiler: Box<dyn Compiler + Send>,
    references: References,
    timer: &'a mut Timer,
    /// The phase that makes the bodies.
    producer: &'static str,
    outcomes: Vec<Option<Outcome>>,
    /// Since the start if there are no workers, or else in the open batch.
    work: usize,
    threads: Option<Threads>,
    shared: Arc<Shared>,
    workers: Vec<JoinHandle<()>>,
    batch: Batch,
    spare_jobs: Vec<Job>,
    verifier: Option<planum_ir::Verifier>,
}

impl<'a> Generator<'a> {
    pub fn new(
        backend: &'a dyn Backend,
        timer: &'a mut Timer,
        producer: &'static str,
    ) -> Generator<'a> {
        Generator {
            backend,
            compiler: backend.compiler(),
            references: References::default(),
            timer,
            producer,
            outcomes: Vec::new(),
            work: 0,
            threads: None,
            shared: Arc::default(),
            workers: Vec::new(),
            batch: Batch::default(),
            spare_jobs: Vec::new(),
            verifier: cfg!(debug_assertions).then(Default::default),
        }
    }

    fn weight(&self) -> usize {
        if matches!(
            self.backend.settings().opt_level,
            OptLevel::O0 | OptLevel::O1
        ) {
            1
        } else {
            OPTIMIZING_WEIGHT
        }
    }

    fn start_workers(&mut self) {
        // The front end cannot keep more than a few one-pass back ends busy.
        let threads = Threads::acquire(3 * self.weight());
        for _ in 0..threads.extra {
            let (shared, mut compiler) = (Arc::clone(&self.shared), self.backend.compiler());
            let builder = std::thread::Builder::new().stack_size(WORKER_STACK_BYTES);
            self.workers
                .extend(builder.spawn(move || shared.work(&mut *compiler)));
        }
        (self.threads, self.work) = (Some(threads), 0);
    }

    fn add_to_batch(&mut self, name: &str, body: &mut Function) {
        let mut job = self.spare_jobs.pop().unwrap_or_else(|| Job {
            body: Function::new(body.id, body.target),
            references: References::default(),
            name: String::new(),
        });
        std::mem::swap(&mut job.body, body);
        std::mem::swap(&mut job.references, &mut self.references);
        name.clone_into(&mut job.name);
        if self.batch.jobs.is_empty() {
            self.batch.first = self.outcomes.len();
        }
        self.batch.jobs.push(job);
        self.outcomes.push(None);
        if self.work >= WORK_IN_BATCH {
            self.hand_over();
        }
    }

    fn hand_over(&mut self) {
        self.work = 0;
        let mut exchange = self.shared.lock();
        let mut done = std::mem::take(&mut exchange.done);
        let mut batch = std::mem::take(&mut self.batch);
        if exchange.waiting.len() < QUEUED_BATCHES_PER_WORKER * self.workers.len() {
            exchange.waiting.push_back(batch);
            drop(exchange);
            self.shared.has_news.notify_one();
        } else {
            drop(exchange);
            batch.run(&mut *self.compiler);
            done.push(batch);
        }
        done.into_iter().for_each(|batch| self.absorb(batch));
    }

    fn absorb(&mut self, batch: Batch) {
        for (place, outcome) in self.outcomes[batch.first..].iter_mut().zip(batch.outcomes) {
            *place = Some(outcome);
        }
        self.spare_jobs.extend(
            batch
                .jobs
                .into_iter()
                .filter(|job| job.body.value_count() <= LARGEST_RECYCLED_BODY),
        );
    }

    fn close(&mut self) {
        self.shared.lock().is_closed = true;
        self.shared.has_news.notify_all();
    }

    /// The code of all the bodies in their order, or the first refusal.
    pub fn finish(mut self) -> Result<Vec<FunctionCode>, Refusal> {
        self.timer.lap(self.producer);
        if !self.workers.is_empty() {
            self.shared
                .lock()
                .waiting
                .push_back(std::mem::take(&mut self.batch));
            self.close();
            self.shared.work(&mut *self.compiler);
            self.workers
                .drain(..)
                .for_each(|worker| worker.join().expect("a panic ends the process"));
            let done = std::mem::take(&mut self.shared.lock().done);
            done.into_iter().for_each(|batch| self.absorb(batch));
        }
        self.timer.lap("code generation");
        self.outcomes
            .drain(..)
            .map(|outcome| outcome.expect("every batch has been run"))
            .collect()
    }
}

impl Drop for Generator<'_> {
    fn drop(&mut self) {
        if !self.workers.is_empty() {
            self.shared.lock().waiting.clear();
            self.close();
        }
    }
}

impl Sink for Generator<'_> {
    fn function(&mut self, module: &mut Module, body: &mut Function) {
        self.timer.lap(self.producer);
        let name = module.globals[body.id].name.as_deref().unwrap_or_default();
        if let Some(Err(error)) = self.verifier.as_mut().map(|verifier| verifier.body(body)) {
            panic!("invalid IR in '{name}': {error}");
        }
        self.references
            .gather(body, module, self.backend.settings());
        self.work += body.value_count() * self.weight();
        if self.threads.is_none() && self.work > WORK_BEFORE_THREADS {
            self.start_workers();
        }
        if self.workers.is_empty() {
            self.outcomes.push(Some(compile(
                &mut *self.compiler,
                name,
                body,
                &self.references,
            )));
        } else {
            self.add_to_batch(name, body);
        }
        activity::set_function("");
        activity::set_pass(self.producer);
        self.timer.lap("code generation");
    }
}
