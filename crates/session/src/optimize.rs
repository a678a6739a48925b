//! Runs the optimizer as the flags ask, and shows what it reports.

use planum_codegen::FunctionCode;
use planum_ir::{Function, Module, Sink};
use planum_opt::{Options, Remark, Streamer};
use planum_target::Settings;

use crate::modules::{place, value_count};
use crate::session::Session;

/// Smaller modules, counted in IR values, are done before a thread would have started.
const WORK_PER_THREAD: usize = 4_000;

impl Session<'_> {
    pub(crate) fn optimize(&mut self, module: &mut Module, settings: &Settings) {
        let permit = (self.resources.hire)(1 + value_count(module) / WORK_PER_THREAD);
        let options = Options {
            threads: permit.threads,
            ..self.flags.passes.clone()
        };
        let report = planum_opt::optimize(module, settings, &options);
        self.messages += &report.log;
        for remark in &report.remarks {
            self.show_remark(module, remark);
        }
        if !report.times.is_empty() {
            self.messages += &format!("{:<28}{:>10}\n", "pass", "thread ms");
        }
        for (name, time) in &report.times {
            let milliseconds = 1e3 * time.as_secs_f64();
            self.messages += &format!("{name:<28}{milliseconds:>10.2}\n");
        }
    }

    /// Shows what the TRIPS block splitter said.
    pub(crate) fn show_splits(&mut self, module: &Module, code: &[FunctionCode]) {
        for function in code {
            for (position, message) in &function.remarks {
                let remark = Remark {
                    function: function.id,
                    position: *position,
                    pass: planum_trips::SPLITTER,
                    missed: false,
                    message: message.clone(),
                };
                self.show_remark(module, &remark);
            }
        }
    }

    fn show_remark(&mut self, module: &Module, remark: &Remark) {
        let function = module.globals[remark.function].name.as_deref();
        let place = place(module, remark.position);
        let place = place.as_deref().or(function).unwrap_or("planum");
        let flag = if remark.missed {
            "-Rpass-missed"
        } else {
            "-Rpass"
        };
        let Remark { message, pass, .. } = remark;
        self.messages += &format!("{place}: remark: {message} [{flag}={pass}]\n");
    }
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

    /// Passes on the bodies that were held back for inlining, and are needed after all.
    pub fn finish(mut self, module: &mut Module) {
        for mut body in self.streamer.finish(module) {
            self.next.function(module, &mut body);
        }
    }
}

impl Sink for Unoptimized<'_> {
    fn function(&mut self, module: &mut Module, body: &mut Function) {
        if self.streamer.function(module, body) {
            self.next.function(module, body);
        }
    }
}
