//! Why a block holds no more than it does. The machine ignores this; reports show it.

macro_rules! endings {
    ($($variant:ident $number:literal $name:literal $meaning:literal,)*) => {
        /// Its number is part of the file format.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum Ending {
            #[default]
            Unknown = 0,
            $($variant = $number,)*
        }

        impl Ending {
            pub const ALL: &[Ending] = &[Ending::Unknown, $(Ending::$variant,)*];

            /// Its word in assembly text.
            pub fn name(self) -> &'static str {
                match self { Ending::Unknown => "unknown", $(Ending::$variant => $name,)* }
            }

            pub fn meaning(self) -> &'static str {
                match self { Ending::Unknown => "not recorded", $(Ending::$variant => $meaning,)* }
            }
        }
    };
}

endings! {
    Instructions 1 "instructions" "the limit on instructions",
    MemoryIds 2 "memory_ids" "the limit on load/store ids",
    Exits 3 "exits" "the limit on exits",
    Reads 4 "reads" "the limit on reads of a bank",
    Writes 5 "writes" "the limit on writes to a bank",
    BasicBlocks 6 "basic_blocks" "the limit on basic blocks",
    Leaves 7 "leaves" "a call, a return or an indirect jump",
    Unlikely 8 "unlikely" "no exit being likely enough to take in",
    NoHyperblocks 9 "no_hyperblocks" "hyperblocks being off",
    Stall 10 "stall" "more would make a register wait for late tests",
}
