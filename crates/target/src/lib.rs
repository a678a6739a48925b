//! What front ends and back ends must agree on about a machine: its [`Record`], and the
//! [`Settings`] that shape its code. It also holds the facts about the C [`library`]. Nothing
//! here knows about instructions.

mod abilities;
mod arm;
mod environment;
mod extensions;
mod flags;
mod function;
mod instrumentation;
pub mod library;
mod record;
mod records;
mod settings;
mod target;
mod vectors;

pub use abilities::VectorAbilities;
pub use environment::Environment;
pub use extensions::{ExtensionChoices, ExtensionFault, Extensions};
pub use flags::is_tuning_flag;
pub use function::{FunctionOptions, OptLevel, Rules, StackProtector};
pub use instrumentation::{Instrumentation, Probes};
pub use record::{
    Architecture, Convention, Endian, ExtraAlignment, Features, Half, InlineAssembly, Layout,
    LongDouble, Macros, Profiler, Record, System, VaList,
};
pub use settings::{
    DwarfVersion, MipsIsa, MipsSettings, Relocation, Settings, TlsModel, TripsSettings,
};
pub use target::Target;
pub use vectors::VectorUnit;
