//! Prints a table in Markdown, a row at a time, with planum's ratios to its peers.

use std::time::Duration;

use super::compilers::Compiler;
use super::timing::milliseconds;

pub struct Table {
    ratios: Vec<f64>,
}

impl Table {
    pub fn start(caption: &str, compilers: &[Compiler]) -> Table {
        let titles: Vec<&str> = compilers.iter().map(|compiler| compiler.name).collect();
        println!("{caption}\n");
        println!("| | {} | Ratio |", titles.join(" | "));
        println!("|---|{}", "---:|".repeat(titles.len() + 1));
        Table { ratios: Vec::new() }
    }

    pub fn row(&mut self, name: &str, cells: &[String], ratio: Option<f64>) {
        let ratio_text = ratio.map_or(String::new(), |ratio| format!("{ratio:.3}"));
        println!("| {name} | {} | {ratio_text} |", cells.join(" | "));
        self.ratios.extend(ratio);
    }

    /// The first time is planum's, and the ratio is to the least of the others.
    pub fn row_of_times(&mut self, name: &str, times: &[Duration]) {
        let cell = |&time: &Duration| format!("{:.0}", milliseconds(time));
        let cells: Vec<String> = times.iter().map(cell).collect();
        let best_peer = times[1..].iter().min();
        let ratio = best_peer.map(|&peer| times[0].div_duration_f64(peer));
        self.row(name, &cells, ratio);
    }

    pub fn finish(self) {
        let logarithms = self.ratios.iter().map(|ratio| ratio.ln());
        let mean = (logarithms.sum::<f64>() / self.ratios.len() as f64).exp();
        let worst = self.ratios.iter().copied().fold(0.0, f64::max);
        println!("\nThe geometric mean of the ratios is {mean:.3}, and the worst is {worst:.3}.");
    }
}
