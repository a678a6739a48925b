//! Times commands. Rivals take turns and the best round counts, so that noise falls on all alike.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::{ResUse, Wait4};

use crate::{Result, output};

/// Each rival runs again until it has had this many rounds, or this long.
const ROUNDS: usize = 9;
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub wall: Duration,
    pub cpu: Duration,
    pub peak_bytes: u64,
}

impl Cost {
    /// The cost of this and then that.
    pub fn then(self, next: Cost) -> Cost {
        Cost {
            wall: self.wall + next.wall,
            cpu: self.cpu + next.cpu,
            peak_bytes: self.peak_bytes.max(next.peak_bytes),
        }
    }
}

/// `None` if the command fails.
pub fn measure(command: &mut Command) -> Option<Cost> {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let start = Instant::now();
    let ResUse { status, rusage } = command.spawn().ok()?.wait4().ok()?;
    status.success().then(|| Cost {
        wall: start.elapsed(),
        cpu: rusage.utime + rusage.stime,
        peak_bytes: rusage.maxrss,
    })
}

/// Each rival's best round, or `None` if it fails.
pub fn race<T>(rivals: &[T], round: impl Fn(&T) -> Option<Cost>) -> Vec<Option<Cost>> {
    let mut costs: Vec<Vec<Cost>> = vec![Vec::new(); rivals.len()];
    for _ in 0..ROUNDS {
        for (rival, costs) in rivals.iter().zip(&mut costs) {
            if costs.iter().map(|cost| cost.wall).sum::<Duration>() < PATIENCE {
                costs.extend(round(rival));
            }
        }
    }
    let best = |costs: Vec<Cost>| costs.into_iter().min_by_key(|cost| cost.wall);
    costs.into_iter().map(best).collect()
}

/// The CPU times of builds of one program, which must all print the same.
pub fn run_times(builds: &[PathBuf], arguments: &[&str]) -> Result<Vec<Duration>> {
    let expected = output(Command::new(&builds[0]).args(arguments))?;
    for build in &builds[1..] {
        if output(Command::new(build).args(arguments))? != expected {
            let (one, other) = (builds[0].display(), build.display());
            return Err(format!("{one} and {other} print different things").into());
        }
    }
    let costs = race(builds, |build| measure(Command::new(build).args(arguments)));
    let times: Option<Vec<Duration>> = costs.iter().map(|&cost| Some(cost?.cpu)).collect();
    Ok(times.ok_or("a program failed while it was timed")?)
}

pub fn milliseconds(time: Duration) -> f64 {
    1e3 * time.as_secs_f64()
}
