//! The report: one page of HTML that needs no network and runs no script.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use planum_trips_isa::{Block, Executable, SourceFile, instruction_offset};

use crate::escape::markup;
use crate::machine::Machine;
use crate::picture;
use crate::profile::{BlockProfile, Path, Profile, Sender};
use crate::stats::{Counts, Stats};
use crate::time::Cause;

const MOST_FUNCTIONS: usize = 20;
const MOST_BLOCKS: usize = 20;
/// Of a source line, so that generated code cannot swamp the page.
const MOST_LETTERS: usize = 200;
const COUNT_HEADINGS: &str = "<th>Share of cycles<th>Cycles<th>Blocks run<th>Cycles a block<th>Fired a block\
    <th>Of those, moves<th>Instructions a cycle<th>Mispredicted";

/// Writing to a `String` cannot fail.
macro_rules! put {
    ($page:expr, $($format:tt)*) => {{ let _ = writeln!($page.html, $($format)*); }};
}

/// What was run.
pub struct Subject<'a> {
    pub program: &'a Executable,
    pub command: String,
    pub machine: &'a Machine,
    pub result: &'a Result<u8, String>,
}

struct HotBlock<'a> {
    address: u64,
    name: String,
    block: Block,
    profile: &'a BlockProfile,
}

/// What a block holds of one source line.
#[derive(Default)]
struct LineUse {
    instructions: usize,
    is_critical: bool,
}

struct Page<'a> {
    html: String,
    program: &'a Executable,
    total: Counts,
    /// The lines of each file that has been read.
    sources: BTreeMap<u32, Vec<String>>,
}

pub fn page(subject: &Subject<'_>, stats: &Stats, profile: &Profile) -> String {
    let program = subject.program;
    let mut page = Page {
        html: String::new(),
        program,
        total: stats.total,
        sources: BTreeMap::new(),
    };
    page.summary(subject);
    page.causes(&profile.last_commit.spent.map(|cycles| cycles as i64));
    page.functions(stats);
    let blocks = hottest_blocks(program, profile);
    page.blocks(&blocks);
    for (rank, block) in blocks.iter().enumerate() {
        page.block(rank, block);
    }
    put!(
        page,
        "<h2>The machine</h2>\n<pre>{}</pre>\n</html>",
        markup(&subject.machine.to_toml())
    );
    page.html
}

fn hottest_blocks<'a>(program: &Executable, profile: &'a Profile) -> Vec<HotBlock<'a>> {
    let mut ran: Vec<_> = profile.blocks.iter().collect();
    ran.sort_by_key(|(address, own)| (Reverse(own.counts.cycles), **address));
    let hot = ran
        .into_iter()
        .take(MOST_BLOCKS)
        .filter_map(|(&address, profile)| {
            let block = Block::decode(program.code_at(address)?).ok()?;
            Some(HotBlock {
                address,
                name: program.block_name(address),
                block,
                profile,
            })
        });
    hot.collect()
}

fn ratio(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * ratio(part, whole))
}

/// A number with commas between its thousands.
fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// A bar with a part for each cause.
fn bar(spent: &[i64], class: &str) -> String {
    let whole: i64 = spent.iter().filter(|&&cycles| cycles > 0).sum();
    let mut html = format!("<div class='bar {class}'>");
    for (number, (&cycles, (name, _))) in spent.iter().zip(Cause::ALL).enumerate() {
        if cycles > 0 {
            let share = percent(cycles as u64, whole as u64);
            html += &format!(
                "<span class=cause{number} style='width:{share}' title='{name}: {share}'></span>"
            );
        }
    }
    html + "</div>"
}

impl Page<'_> {
    fn summary(&mut self, subject: &Subject<'_>) {
        let command = markup(&subject.command);
        put!(
            self,
            "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>"
        );
        put!(self, "<meta name=viewport content='width=device-width'>");
        put!(
            self,
            "<title>{command} on TRIPS</title>\n<style>\n{}</style>",
            include_str!("report.css")
        );
        put!(self, "<h1>{command} on TRIPS</h1>");
        match subject.result {
            Ok(status) => put!(self, "<p>It ended with status {status}."),
            Err(why) => put!(self, "<p class=fault>It was stopped: {}", markup(why)),
        }
        let total = self.total;
        put!(
            self,
            "<p>It ran {} blocks and {} instructions in <b>{} cycles</b>, which is {:.2} instructions a cycle. \
             {} of them were fan-out moves, and {} of the blocks were mispredicted.",
            grouped(total.blocks),
            grouped(total.executed),
            grouped(total.cycles),
            ratio(total.executed, total.cycles),
            percent(total.moves, total.executed),
            percent(total.mispredictions, total.blocks)
        );
    }

    fn causes(&mut self, spent: &[i64]) {
        put!(self, "<h2>Where the cycles went</h2>");
        put!(
            self,
            "<p>These are the cycles of the critical path: the chain of waits from the first fetch to the last commit."
        );
        put!(self, "{}", bar(spent, "total"));
        put!(
            self,
            "<table><thead><tr><th>Cause<th>Share<th>Cycles<th class=words>Meaning<tbody>"
        );
        for (number, (&cycles, (name, meaning))) in spent.iter().zip(Cause::ALL).enumerate() {
            let share = percent(cycles as u64, self.total.cycles);
            let cycles = grouped(cycles as u64);
            put!(
                self,
                "<tr><td><span class='key cause{number}'></span>{name}<td>{share}<td>{cycles}<td class=words>{meaning}"
            );
        }
        put!(self, "</table>");
    }

    fn count_cells(&mut self, counts: &Counts) {
        put!(
            self,
            "<td>{}<td>{}<td>{}<td>{:.1}<td>{:.0}<td>{:.0}<td>{:.2}<td>{}",
            percent(counts.cycles, self.total.cycles),
            grouped(counts.cycles),
            grouped(counts.blocks),
            ratio(counts.cycles, counts.blocks),
            ratio(counts.executed, counts.blocks),
            ratio(counts.moves, counts.blocks),
            ratio(counts.executed, counts.cycles),
            percent(counts.mispredictions, counts.blocks)
        );
    }

    fn functions(&mut self, stats: &Stats) {
        put!(self, "<h2>The hottest functions</h2>");
        put!(
            self,
            "<div class=wide><table><thead><tr><th>Function{COUNT_HEADINGS}<tbody>"
        );
        for (name, counts) in stats.ranked().into_iter().take(MOST_FUNCTIONS) {
            put!(self, "<tr><td><code>{}</code>", markup(name));
            self.count_cells(counts);
        }
        put!(self, "</table></div>");
    }

    fn blocks(&mut self, blocks: &[HotBlock<'_>]) {
        put!(self, "<h2>The hottest blocks</h2>");
        put!(
            self,
            "<p>A block is charged the cycles since the commit before its own, so a misprediction shows in the block after it."
        );
        put!(
            self,
            "<div class=wide><table><thead><tr><th>Block{COUNT_HEADINGS}<th class=words>Causes<tbody>"
        );
        for (rank, hot) in blocks.iter().enumerate() {
            put!(
                self,
                "<tr><td><a href='#block{rank}'><code>{}</code></a>",
                markup(&hot.name)
            );
            self.count_cells(&hot.profile.counts);
            put!(self, "<td>{}", bar(&hot.profile.spent, ""));
        }
        put!(self, "</table></div>");
    }

    fn block(&mut self, rank: usize, hot: &HotBlock<'_>) {
        let HotBlock { block, profile, .. } = hot;
        put!(
            self,
            "<h3 id=block{rank}><code>{}</code></h3>",
            markup(&hot.name)
        );
        put!(
            self,
            "<p>It takes {} of the cycles. It has {} instructions, {} reads and {} writes. What ended it: <b>{}</b>.",
            percent(profile.counts.cycles, self.total.cycles),
            block.numbered().count(),
            block.reads.iter().flatten().count(),
            block.writes.iter().flatten().count(),
            block.ending.meaning()
        );
        put!(self, "{}", bar(&profile.spent, ""));
        let no_path = Path::new();
        let (path, runs) = profile.usual_path().unwrap_or((&no_path, 0));
        let share = percent(runs, profile.counts.blocks);
        put!(
            self,
            "<p>The critical path in {share} of its runs: <code>{}</code>",
            describe_path(block, path)
        );
        self.source_lines(hot, path);
        if let Ok(picture) = picture::draw(&hot.name, block, path) {
            let open = if rank == 0 { " open" } else { "" };
            put!(
                self,
                "<details{open}><summary>Its picture</summary><div class=picture>{picture}</div></details>"
            );
        }
    }

    fn source_lines(&mut self, hot: &HotBlock<'_>, path: &Path) {
        let mut lines: BTreeMap<(u32, u32), LineUse> = BTreeMap::new();
        for (number, _) in hot.block.numbered() {
            if let Some(row) = self
                .program
                .line_at(hot.address + instruction_offset(number) as u64)
            {
                let line = lines.entry((row.file, row.line)).or_default();
                line.instructions += 1;
                line.is_critical |= path
                    .iter()
                    .any(|step| step.0 == Sender::Instruction(number));
            }
        }
        if lines.is_empty() {
            return put!(
                self,
                "<p>It has no source lines. Code that is compiled with <code>-g</code> has them."
            );
        }
        put!(
            self,
            "<div class=wide><table class=source><thead><tr><th>Line<th>Instructions"
        );
        put!(
            self,
            "<th class=words>Source, in red where it is on the critical path<tbody>"
        );
        for ((number, line), usage) in lines {
            let file = &self.program.files[number as usize];
            let source = self
                .sources
                .entry(number)
                .or_insert_with(|| read_lines(file));
            let text = source.get(line as usize - 1).map_or("", String::as_str);
            let class = if usage.is_critical {
                " class=critical"
            } else {
                ""
            };
            put!(
                self,
                "<tr{class}><td><code>{}:{line}</code><td>{}<td class=words><code>{}</code>",
                markup(file.path.rsplit('/').next().unwrap_or_default()),
                usage.instructions,
                markup(text)
            );
        }
        put!(self, "</table></div>");
    }
}

/// A file that has gone has no lines, and neither has a pipe or a device.
fn read_lines(file: &SourceFile) -> Vec<String> {
    let path = PathBuf::from_iter([&file.folder, &file.path]);
    if !path.is_file() {
        return Vec::new();
    }
    let bytes = std::fs::read(path).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    text.lines()
        .map(|line| line.chars().take(MOST_LETTERS).collect())
        .collect()
}

fn describe_path(block: &Block, path: &Path) -> String {
    let mut steps = Vec::new();
    for &(sender, _) in path.iter().rev() {
        steps.push(match sender {
            Sender::Read(register) => format!("read G[{}]", register.0),
            Sender::Instruction(number) => block.instructions[usize::from(number)].mnemonic(),
        });
    }
    if let Some((_, Some(write))) = path.first()
        && let Some(register) = block.writes[usize::from(write.number)]
    {
        steps.push(format!("write G[{}]", register.0));
    }
    steps.join(" → ")
}
