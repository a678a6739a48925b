//! What the driver asks of the optimizer, and what it hears back.

use std::time::Duration;

use planum_ir::{GlobalId, Position};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How many threads may work; 0 means 1. The result never depends on it.
    pub threads: usize,
    /// The names of passes to leave out, such as `load-elim`, `loop-permute` or `inline`.
    pub disabled: Vec<String>,
    /// The passes that say what they did, and those that say what stopped them. `.*` names all.
    pub remarks: Vec<String>,
    pub missed_remarks: Vec<String>,
    /// The passes after which the IR is printed, or `all`; and the one function to print, if not
    /// all.
    pub dump_after: Vec<String>,
    pub dump_function: Option<String>,
    /// Verifies each function after each pass.
    pub verify: bool,
    pub time_passes: bool,
    /// Runs only this many optional passes, on one thread, and logs the last of them.
    pub bisect_limit: Option<u64>,
    /// Whatever replaces a definition at load time is promised to behave alike.
    pub no_interposition: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// In the order of the module's functions.
    pub remarks: Vec<Remark>,
    /// Dumps and the result of a bisection, for the standard error stream.
    pub log: String,
    /// The time in each pass, summed over the threads.
    pub times: Vec<(&'static str, Duration)>,
}

#[derive(Clone, Debug)]
pub struct Remark {
    pub pass: &'static str,
    pub missed: bool,
    pub function: GlobalId,
    /// Its line is 0 if the front end recorded none.
    pub position: Position,
    pub message: String,
}

impl Report {
    pub(crate) fn add_time(&mut self, pass: &'static str, time: Duration) {
        match self.times.iter_mut().find(|(name, _)| *name == pass) {
            Some((_, total)) => *total += time,
            None => self.times.push((pass, time)),
        }
    }

    pub(crate) fn append(&mut self, other: Report) {
        self.remarks.extend(other.remarks);
        self.log.push_str(&other.log);
        for (pass, time) in other.times {
            self.add_time(pass, time);
        }
    }
}
