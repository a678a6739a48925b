//! The TRIPS back end, with its linker and the source of its C library.
//!
//! The shared back end selects instructions and assigns registers as for any RISC machine, and
//! gives a sequential program (`program`). Its basic blocks are cut until each fits a TRIPS block
//! (`split`), grown into hyperblocks (`region`), turned into predicated dataflow (`predicate`,
//! `graph`), given their fan-out (`netlist`), and placed on the grid (`place`).
//!
//! Registers are assigned first, so spill code and frames are there before any block is measured,
//! every measurement is exact, and no cut ever calls for another allocation.

mod abi;
mod algebra;
mod code;
mod extensions;
mod format;
mod graph;
mod header;
mod layout;
mod library;
mod limits;
mod link;
mod machine;
mod netlist;
mod place;
mod predicate;
mod program;
mod range;
mod region;
mod regs;
mod rename;
mod select;
mod split;
mod survey;
mod text;

pub use library::{C_HEADERS, C_LIBRARY};
pub use link::Linker;
pub use text::{TripsDialect, disassemble, is_trips_file};

use planum_codegen::{Backend, Compiler, Pipeline};
use planum_target::Settings;

/// The name under which `-Rpass` knows the block splitter.
pub const SPLITTER: &str = "block-split";

pub fn backend(settings: Settings) -> Box<dyn Backend> {
    Box::new(format::TripsFormat { settings })
}

impl Backend for format::TripsFormat {
    fn compiler(&self) -> Box<dyn Compiler + Send> {
        Box::new(Pipeline::new(code::Trips::new(self.settings)))
    }
}
