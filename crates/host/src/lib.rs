//! What planum reads from the machine that it runs on: files, the clock, the environment, and the
//! places of libraries. The command line and the library share it, so it changes nothing.

mod files;
mod libraries;
mod linker_files;
mod real;

pub use files::Contents;
pub use libraries::{libgcc_directory, library_directories};
pub use linker_files::LinkerFiles;
pub use real::RealHost;
