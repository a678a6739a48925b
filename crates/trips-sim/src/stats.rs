//! What a run counted, and the stats file.

use planum_trips_isa::Executable;

use crate::escape;

macro_rules! counts {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Of committed blocks only. Register reads and writes are not instructions.
        #[derive(Clone, Copy, Debug, Default)]
        pub struct Counts { $($(#[$doc])* pub $name: u64,)* }

        impl Counts {
            #[inline]
            pub(crate) fn add(&mut self, other: Counts) {
                $(self.$name += other.$name;)*
            }

            fn json_fields(&self) -> Vec<String> {
                vec![$(format!("\"{}\": {}", stringify!($name), self.$name),)*]
            }
        }
    };
}

counts! {
    blocks,
    /// Instructions, less padding.
    fetched,
    executed,
    /// Executed fan-out moves.
    moves,
    nulls,
    /// From the commit of the block before.
    cycles,
    mispredictions,
    /// Blocks that waited for the instruction cache.
    instruction_misses,
    /// Loads that missed the first-level cache.
    data_misses,
}

#[derive(Clone, Debug)]
pub struct Stats {
    pub total: Counts,
    pub functions: Vec<(String, Counts)>,
}

impl Stats {
    pub(crate) fn new(program: &Executable) -> Stats {
        Stats {
            total: Counts::default(),
            functions: program
                .functions
                .iter()
                .map(|function| (function.name.clone(), Counts::default()))
                .collect(),
        }
    }

    #[inline]
    pub(crate) fn add(&mut self, function: usize, counts: Counts) {
        self.total.add(counts);
        if let Some((_, own)) = self.functions.get_mut(function) {
            own.add(counts);
        }
    }

    /// The functions that ran, the slowest first.
    pub(crate) fn ranked(&self) -> Vec<&(String, Counts)> {
        let mut ran: Vec<_> = self
            .functions
            .iter()
            .filter(|(_, counts)| counts.blocks > 0)
            .collect();
        ran.sort_by_key(|(_, counts)| std::cmp::Reverse(counts.cycles));
        ran
    }

    /// The totals, and under `functions` those of each function that ran.
    pub fn to_json(&self) -> String {
        let ran = self.ranked();
        let row = |(name, counts): &&(String, Counts)| {
            format!(
                "    {{\"name\": {}, {}}}",
                escape::json(name),
                counts.json_fields().join(", ")
            )
        };
        let rows: Vec<String> = ran.iter().map(row).collect();
        format!(
            "{{\n  {},\n  \"functions\": [\n{}\n  ]\n}}\n",
            self.total.json_fields().join(",\n  "),
            rows.join(",\n")
        )
    }
}
