//! `-ftime-report`

use std::time::{Duration, Instant};

/// Wall time on one thread, by phase.
pub struct Timer {
    /// `None` if no report is wanted.
    lap_start: Option<Instant>,
    phases: Vec<(&'static str, Duration)>,
}

impl Timer {
    pub fn new(is_wanted: bool) -> Timer {
        Timer {
            lap_start: is_wanted.then(Instant::now),
            phases: Vec::new(),
        }
    }

    /// Charges the time since the last lap to `phase`.
    #[inline]
    pub fn lap(&mut self, phase: &'static str) {
        let Some(start) = self.lap_start else {
            return;
        };
        let now = Instant::now();
        self.lap_start = Some(now);
        self.charge(phase, now - start);
    }

    /// Takes over the laps of a timer that has run since this one's last lap.
    pub fn absorb(&mut self, other: Timer) {
        for (phase, time) in other.phases {
            self.charge(phase, time);
        }
        self.lap_start = other.lap_start;
    }

    fn charge(&mut self, phase: &'static str, time: Duration) {
        match self.phases.iter_mut().find(|(name, _)| *name == phase) {
            Some((_, total)) => *total += time,
            None => self.phases.push((phase, time)),
        }
    }

    /// The table of phases, which is empty if no report is wanted.
    pub fn report(&self) -> String {
        if self.phases.is_empty() {
            return String::new();
        }
        let total: Duration = self.phases.iter().map(|&(_, time)| time).sum();
        let mut text = format!("{:<28}{:>10}{:>7}\n", "phase", "wall ms", "share");
        for &(name, time) in self.phases.iter().chain([&("total", total)]) {
            let milliseconds = 1e3 * time.as_secs_f64();
            let percent = 100.0 * time.div_duration_f64(total);
            text += &format!("{name:<28}{milliseconds:>10.2}{percent:>6.0}%\n");
        }
        text
    }
}
