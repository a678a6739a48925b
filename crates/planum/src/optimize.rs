//! Runs the optimizer as the flags ask, and shows what it reports.

use planum_codegen::FunctionCode;
use planum_ir::{Function, Module, Sink};
use planum_opt::{Options, Remark, Report, Streamer};
use planum_target::Settings;

use crate::compile::place;
use crate::flags::Flags;
use crate::system;
use crate::threads::Threads;

/// Smaller modules, counted in IR values, are done before a thread would have started.
const WORK_PER_THREAD: usize = 4_000;

pub fn optimize(module: &mut Module, settings: &Settings, flags: &Flags) {
    let work: usize = module.functions.iter().map(Function::value_count).sum();
    let threads = Threads::acquire(1 + work / WORK_PER_THREAD);
    let options = Options {
        threads: 1 + threads.extra,
        ..flags.passes.clone()
    };
    let report = planum_opt::optimize(module, settings, &options);
    show(module, &report);
}

fn show(module: &Module, report: &Report) {
    let mut text = report.log.clone();
    for remark in &report.remarks {
        let function = || {
            module.globals[remark.function]
                .name
                .as_deref()
                .unwrap_or("planum")
                .to_string()
        };
        text += &place(module, remark.position).unwrap_or_else(function);
        let flag = if remark.missed {
            "-Rpass-missed"
        } else {
            "-Rpass"
        };
        text += &format!(": remark: {} [{flag}={}]\n", remark.message, remark.pass);
    }
    if !report.times.is_empty() {
        text += &format!("{:<28}{:>10}\n", "pass", "thread ms");
        report.times.iter().for_each(|(name, time)| {
            text += &format!("{name:<28}{:>10.2}\n", 1e3 * time.as_secs_f64())
        });
    }
    system::say(&text);
}

/// Shows what the TRIPS block splitter said.
pub fn show_splits(module: &Module, code: &[FunctionCode]) {
    let remarks = code.iter().flat_map(|code| {
        let remark = |(position, message): &(_, String)| Remark {
            function: code.id,
            position: *position,
            pass: planum_trips::SPLITTER,
            missed: false,
            message: message.clone(),
        };
        code.remarks.iter().map(remark)
    });
    show(
        module,
        &Report {
            remarks: remarks.collect(),
            ..Report::default()
        },
    );
}

/// Gives each body what little it needs at `-O0`, on its way to another sink.
pub struct Unoptimized<'a> {
    streamer: Streamer,
    next: &'a mut dyn Sink,
}

impl<'a> Unoptimized<'a> {
    pub fn new(settings: Settings, next: &'a mut dyn Sink) -> Unoptimized<'a> {
        Unoptimized {
            streamer: Streamer::new(settings),
            next,
        }
    }

    pub fn finish(mut self, module: &mut Module) {
        self.streamer
            .finish(module)
            .iter_mut()
            .for_each(|body| self.next.function(module, body));
    }
}

impl Sink for Unoptimized<'_> {
    fn function(&mut self, module: &mut Module, body: &mut Function) {
        if self.streamer.function(module, body) {
            self.next.function(module, body);
        }
    }
}
