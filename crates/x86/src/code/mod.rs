//! The code of the function that is being written, and all that writes it without choosing any
//! instruction.

mod assembly;
mod encode;
mod frame;
mod layout;
mod simd;

pub use assembly::{based, register_name};
pub use encode::{Alu, Base, Mem, Rm, Shift, condition_code, operand_size};
pub use frame::FrameLayout;
pub use layout::{Mark, MarkKind, Spot};
pub use simd::{NO_SOURCE, Simd};

use planum_codegen::{Area, FunctionCode, Label, Shape};
use planum_ir::{EntityRef, GlobalId, Pos, SecondaryMap, Value};
use planum_target::{Extensions, Settings};

use self::layout::Layout;
use crate::regs::RSP;

pub struct X86 {
    pub settings: Settings,
    pub shape: Shape,
    pub frame: FrameLayout,
    /// The function so far. Its offsets are those of `body` until it is laid out.
    pub code: FunctionCode,
    pub body: Vec<u8>,
    pub marks: Vec<Mark>,
    pub labels: Vec<Spot>,
    /// The labels whose address is taken.
    pub addressed: Vec<Label>,
    /// The displacements that lack the start of their area.
    pub late_offsets: Vec<(u32, Area)>,
    pub lines: Vec<(Spot, Pos)>,
    pub layout: Layout,
    /// A comparison awaits its user, so zero cannot be made with `xor`.
    pub flags_live: bool,
    /// The value that the zero and sign flags describe, as long as the body has this length.
    pub zero_flag: Option<(Value, usize)>,
    /// The value that the working mask register holds too, until the next label or call.
    pub known_mask: Option<Value>,
    /// The calls and returns that `vzeroupper` goes before.
    pub clears_upper_halves: SecondaryMap<Value, bool>,
    /// Other than by tail calls, which need no aligned stack.
    pub makes_calls: bool,
    /// How many marks a label has counted, which therefore must stay.
    pub counted_marks: u32,
}

impl X86 {
    pub fn new(settings: Settings) -> X86 {
        X86 {
            settings,
            shape: Shape::default(),
            frame: FrameLayout::new(&Shape::default(), &settings, 0, RSP),
            code: FunctionCode::new(GlobalId::new(0)),
            body: Vec::new(),
            marks: Vec::new(),
            labels: Vec::new(),
            addressed: Vec::new(),
            late_offsets: Vec::new(),
            lines: Vec::new(),
            layout: Layout::default(),
            flags_live: false,
            zero_flag: None,
            known_mask: None,
            clears_upper_halves: SecondaryMap::new(),
            makes_calls: false,
            counted_marks: 0,
        }
    }

    /// Whether the present function may use these instruction sets.
    #[inline]
    pub fn has(&self, sets: Extensions) -> bool {
        self.settings.extensions.contains(sets)
    }
}
