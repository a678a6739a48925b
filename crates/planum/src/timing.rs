//! `-ftime-report`

use std::time::{Duration, Instant};

/// Wall time on the main thread, by phase.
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
        let Some(start) = &mut self.lap_start else {
            return;
        };
        let now = Instant::now();
        let time = now - std::mem::replace(start, now);
        match self.phases.iter_mut().find(|(name, _)| *name == phase) {
            Some((_, total)) => *total += time,
            None => self.phases.push((phase, time)),
        }
    }

    pub fn report(&self) {
        if self.phases.is_empty() {
            return;
        }
        let total: Duration = self.phases.iter().map(|&(_, time)| time).sum();
        let mut text = format!("{:<28}{:>10}{:>7}\n", "phase", "wall ms", "share");
        for &(name, time) in self.phases.iter().chain([&("total", total)]) {
            text += &format!(
                "{name:<28}{:>10.2}{:>6.0}%\n",
                1e3 * time.as_secs_f64(),
                100.0 * time.div_duration_f64(total)
            );
        }
        crate::system::say(&text);
    }
}
