//! The numbers of the timing model, and the TOML file that changes them.

use std::fmt::Write;
use std::ops::RangeInclusive;

use planum_trips_isa::Opcode;
use toml::de::{DeTable, DeValue};

use crate::cache::LINE_BYTES;

/// Which guess of the exit the predictor takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PredictorKind {
    Tournament,
    Local,
    Global,
    Perfect,
}

const PREDICTOR_KINDS: [(PredictorKind, &str); 4] = [
    (PredictorKind::Tournament, "tournament"),
    (PredictorKind::Local, "local"),
    (PredictorKind::Global, "global"),
    (PredictorKind::Perfect, "perfect"),
];
const KIND_KEY: &str = "predictor.kind";

/// The values that a key may have.
#[derive(Clone, Copy)]
enum Allowed {
    Between(u64, u64),
    PowerOfTwo(u64, u64),
}

const DELAY: Allowed = Allowed::Between(0, 10_000);
const LATENCY: Allowed = Allowed::Between(1, 10_000);
const CACHE_BYTES: Allowed = Allowed::PowerOfTwo(LINE_BYTES, 1 << 30);
const WAYS: Allowed = Allowed::PowerOfTwo(1, 64);
const ENTRIES: Allowed = Allowed::PowerOfTwo(1, 1 << 24);

struct Key {
    /// `TABLE.KEY`
    name: &'static str,
    field: fn(&mut Machine) -> &mut u64,
    allowed: Allowed,
    meaning: &'static str,
}

macro_rules! machine {
    ($($field:ident $name:literal $default:expr, $allowed:expr, $meaning:literal;)*) => {
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct Machine {
            pub(crate) predictor_kind: PredictorKind,
            $(pub(crate) $field: u64,)*
        }

        impl Default for Machine {
            fn default() -> Machine {
                Machine { predictor_kind: PredictorKind::Tournament, $($field: $default,)* }
            }
        }

        const KEYS: &[Key] = &[$(
            Key { name: $name, field: |machine| &mut machine.$field, allowed: $allowed, meaning: $meaning },
        )*];
    };
}

// `docs/trips.md` gives the source of each default.
machine! {
    blocks_in_flight "core.blocks_in_flight" 8, Allowed::Between(1, 1024), "Fetched and not yet committed";
    fetch_interval "core.fetch_interval" 8, LATENCY, "Cycles from one fetch to the next";
    dispatch_delay "core.dispatch_delay" 5, DELAY, "From a fetch to its first instruction in a tile";
    commit_delay "core.commit_delay" 4, DELAY, "From a block's last output to its commit";
    hop "core.hop_latency" 1, DELAY, "For an operand to go from one tile to the next";
    integer "latency.integer" 1, LATENCY, "Also moves, constants, addresses and branches";
    multiply "latency.multiply" 3, LATENCY, "Of integers";
    divide "latency.divide" 24, LATENCY, "Of integers";
    float "latency.float" 4, LATENCY, "fadd, fsub and fmul";
    float_divide "latency.float_divide" 24, LATENCY, "fdiv";
    float_compare "latency.float_compare" 2, LATENCY, "feq and its kin";
    convert "latency.convert" 3, LATENCY, "fitod, fdtoi, fstod and fdtos";
    instruction_bytes "instruction_cache.bytes" 64 << 10, CACHE_BYTES, "Every cache has lines of 64 bytes";
    instruction_ways "instruction_cache.ways" 2, WAYS, "Lines in a set";
    data_bytes "data_cache.bytes" 32 << 10, CACHE_BYTES, "Of the four banks together";
    data_ways "data_cache.ways" 2, WAYS, "Lines in a set";
    data_latency "data_cache.latency" 2, DELAY, "Cycles for a hit";
    second_bytes "second_level_cache.bytes" 2 << 20, CACHE_BYTES, "For instructions and data";
    second_ways "second_level_cache.ways" 8, WAYS, "Lines in a set";
    second_latency "second_level_cache.latency" 12, DELAY, "Cycles more for a hit here";
    memory_latency "memory.latency" 60, DELAY, "Cycles more for a miss in the second level";
    prediction "predictor.latency" 3, DELAY, "From a mispredicted branch to the next fetch";
    histories "predictor.local_histories" 512, ENTRIES, "Blocks whose own exits are remembered";
    local_entries "predictor.local_entries" 1024, ENTRIES, "Guesses from a block's own history";
    global_entries "predictor.global_entries" 4096, ENTRIES, "Guesses from the history of all blocks";
    targets "predictor.targets" 2048, ENTRIES, "Addresses of exits";
    return_depth "predictor.return_stack" 128, ENTRIES, "Addresses of returns";
}

/// What is wrong with a machine file, and the offset of the fault in it.
type Fault = (usize, String);

impl Machine {
    /// The defaults, with the changes that `text` makes. An error starts with its line's number.
    pub fn from_toml(text: &str) -> Result<Machine, String> {
        Machine::read(text).map_err(|(offset, message)| {
            let before = text.bytes().take(offset);
            let line = 1 + before.filter(|&byte| byte == b'\n').count();
            format!("{line}: error: {message}")
        })
    }

    fn read(text: &str) -> Result<Machine, Fault> {
        let document = DeTable::parse(text).map_err(|error| {
            (
                error.span().unwrap_or_default().start,
                error.message().into(),
            )
        })?;
        let mut machine = Machine::default();
        let mut places = Vec::new();
        for (table, contents) in document.get_ref() {
            let is_known = KEYS.iter().any(|key| key.table() == table.get_ref());
            let (DeValue::Table(entries), true) = (contents.get_ref(), is_known) else {
                let message = format!("'{table}' is no table of the machine; {ADVICE}");
                return Err((table.span().start, message));
            };
            for (key, value) in entries {
                let name = format!("{table}.{key}");
                let offset = key.span().start;
                machine
                    .set(&name, value.get_ref())
                    .map_err(|message| (offset, message))?;
                places.push((name, offset));
            }
        }
        machine.check_caches(&places)?;
        Ok(machine)
    }

    fn set(&mut self, name: &str, value: &DeValue<'_>) -> Result<(), String> {
        if name == KIND_KEY {
            let row = PREDICTOR_KINDS
                .iter()
                .find(|row| Some(row.1) == value.as_str());
            self.predictor_kind = row
                .ok_or(format!("'{name}' must be one of {}", kind_names()))?
                .0;
            return Ok(());
        }
        let Some(key) = KEYS.iter().find(|key| key.name == name) else {
            return Err(format!("unknown key '{name}'; {ADVICE}"));
        };
        let number = value
            .as_integer()
            .and_then(|n| u64::from_str_radix(n.as_str(), n.radix()).ok());
        let (what, range) = key.allowed.describe();
        match number {
            Some(number) if key.allowed.admits(number) => *(key.field)(self) = number,
            _ => {
                return Err(format!(
                    "'{name}' must be {what} from {} to {}",
                    range.start(),
                    range.end()
                ));
            }
        }
        Ok(())
    }

    fn check_caches(&self, places: &[(String, usize)]) -> Result<(), Fault> {
        for (table, bytes, ways) in [
            (
                "instruction_cache",
                self.instruction_bytes,
                self.instruction_ways,
            ),
            ("data_cache", self.data_bytes, self.data_ways),
            ("second_level_cache", self.second_bytes, self.second_ways),
        ] {
            let least = ways * LINE_BYTES;
            if bytes < least {
                let place = places.iter().find(|(name, _)| name.starts_with(table));
                let message =
                    format!("'{table}.bytes' must be at least {least}, to hold {ways} ways");
                return Err((place.map_or(0, |place| place.1), message));
            }
        }
        Ok(())
    }

    pub fn to_toml(&self) -> String {
        let mut text =
            String::from("# A machine for `planum sim --machine`. Any key may be left out.\n");
        let mut values = self.clone();
        for table in KEYS.chunk_by(|a, b| a.table() == b.table()) {
            let name = table[0].table();
            let _ = writeln!(text, "\n[{name}]");
            if KIND_KEY.starts_with(name) {
                let line = format!(
                    "kind = \"{}\"",
                    PREDICTOR_KINDS[self.predictor_kind as usize].1
                );
                let _ = writeln!(text, "{line:24}# One of {}", kind_names());
            }
            for key in table {
                let line = format!(
                    "{} = {}",
                    &key.name[name.len() + 1..],
                    (key.field)(&mut values)
                );
                let _ = writeln!(text, "{line:24}# {}", key.meaning);
            }
        }
        text
    }

    /// The cycles that an instruction spends in its tile.
    pub(crate) fn latency(&self, opcode: Opcode) -> u64 {
        use Opcode::*;
        match opcode {
            Mul => self.multiply,
            Divs | Divu => self.divide,
            Fadd | Fsub | Fmul => self.float,
            Fdiv => self.float_divide,
            Feq | Fne | Flt | Fle | Fgt | Fge => self.float_compare,
            Fitod | Fdtoi | Fstod | Fdtos => self.convert,
            _ => self.integer,
        }
    }
}

const ADVICE: &str = "'planum sim --print-machine' lists what there is";

fn kind_names() -> String {
    PREDICTOR_KINDS
        .map(|(_, name)| format!("\"{name}\""))
        .join(", ")
}

impl Key {
    fn table(&self) -> &'static str {
        self.name.split('.').next().unwrap_or_default()
    }
}

impl Allowed {
    fn describe(self) -> (&'static str, RangeInclusive<u64>) {
        match self {
            Allowed::Between(least, most) => ("a whole number", least..=most),
            Allowed::PowerOfTwo(least, most) => ("a power of two", least..=most),
        }
    }

    fn admits(self, number: u64) -> bool {
        let has_form = matches!(self, Allowed::Between(..)) || number.is_power_of_two();
        has_form && self.describe().1.contains(&number)
    }
}

#[test]
fn the_compiler_plans_for_the_default_latencies() {
    for opcode in (1..128).filter_map(Opcode::from_number) {
        assert_eq!(
            Machine::default().latency(opcode),
            u64::from(opcode.latency())
        );
    }
}
