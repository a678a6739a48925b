//! Runs the optimizer as the flags ask, and shows what it reports.

use planum_codegen::FunctionCode;
use planum_ir::{Function, Module, Sink};
use planum_opt::{Options, Remark, Report, Streamer};
use planum_target::Settings;

use crate::flags::Flags;
use crate::system;
use crate::threads::Threads;

/// Smaller modules, counted in IR values, are done before a thread would have started.
const WORK_PER_THREAD: usize = 4_000;

pub fn optimize(module: &mut Module, settings: &Settings, flags: &Flags) {
    let work: usize = module.functions.iter().map(Function::value_count).sum();
    let threads = Threads::acquire(1 + work / WORK_PER_THREAD);
    let options = Options { threads: 1 + threads.extra, ..options(flags) };
    let report = planum_opt::optimize(module, settings, &options);
    show(module, &report);
}

pub fn options(flags: &Flags) -> Options {
    let passes = &flags.passes;
    let switches = [
        (passes.no_inline, "inline"),
        (passes.no_load_elimination, "load-elim"),
        (passes.no_loop_permutation, "loop-permute"),
        (passes.no_vectorize, "vectorize"),
        (passes.no_unroll, "unroll"),
    ];
    let switched_off = switches.into_iter().filter(|&(is_off, _)| is_off).map(|(_, name)| name.to_string());
    Options {
        threads: 1,
        disabled: switched_off.chain(passes.disabled.iter().cloned()).collect(),
        remarks: passes.remarks.clone(),
        missed_remarks: passes.missed_remarks.clone(),
        dump_after: passes.dump_after.clone(),
        dump_function: passes.dump_function.clone(),
        verify: passes.verify || cfg!(debug_assertions),
        time_passes: flags.time_report,
        bisect_limit: passes.bisect_limit,
        no_interposition: passes.no_interposition,
        rounding_math: flags.front_end.rounding_math,
        keeps_null_checks: passes.keeps_null_checks,
    }
}

pub fn show(module: &Module, report: &Report) {
    let mut text = report.log.clone();
    for remark in &report.remarks {
        let position = remark.position;
        text += &match module.files.get(position.file).filter(|_| position.line != 0) {
            Some(file) => format!("{}:{}:{}", String::from_utf8_lossy(file), position.line, position.column),
            None => module.globals[remark.function].name.as_deref().unwrap_or("planum").to_string(),
        };
        let flag = if remark.missed { "-Rpass-missed" } else { "-Rpass" };
        text += &format!(": remark: {} [{flag}={}]\n", remark.message, remark.pass);
    }
    if !report.times.is_empty() {
        text += &format!("{:<28}{:>10}\n", "pass", "thread ms");
        report.times.iter().for_each(|(name, time)| text += &format!("{name:<28}{:>10.2}\n", 1e3 * time.as_secs_f64()));
    }
    system::say(&text);
}

/// Shows what the TRIPS block splitter said.
pub fn show_splits(module: &Module, code: &[FunctionCode]) {
    let remarks = code.iter().flat_map(|code| {
        let remark = |(position, message): &(_, String)| Remark {
            function: code.id,
            position: *position,
            pass: "block-split",
            missed: false,
            message: message.clone(),
        };
        code.remarks.iter().map(remark)
    });
    show(module, &Report { remarks: remarks.collect(), ..Report::default() });
}

/// Gives each body what little it needs at `-O0`, on its way to another sink.
pub struct Unoptimized<'a> {
    streamer: Streamer,
    next: &'a mut dyn Sink,
}

impl<'a> Unoptimized<'a> {
    pub fn new(settings: Settings, next: &'a mut dyn Sink) -> Unoptimized<'a> {
        Unoptimized { streamer: Streamer::new(settings), next }
    }

    pub fn finish(mut self, module: &mut Module) {
        self.streamer.finish(module).iter_mut().for_each(|body| self.next.function(module, body));
    }
}

impl Sink for Unoptimized<'_> {
    fn function(&mut self, module: &mut Module, body: &mut Function) {
        if self.streamer.function(module, body) {
            self.next.function(module, body);
        }
    }
}
