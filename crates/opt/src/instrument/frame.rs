//! The stack under the address sanitizer.
//!
//! Slots that a wrong pointer could reach move into one frame, with redzones between them. Its
//! shadow is clear when the function starts, and must be clear again when it returns.
//!
//! ```text
//! frame    | header, 32 bytes | int a[3] | redzone   | char c | redzone  |
//! shadow     f1 f1 f1 f1        00 04      f2 f2 ...   01       f3 f3 ...
//! ```
//!
//! To catch uses after a return, the library may hand out a frame from the heap instead.

use std::ops::Range;

use planum_ir::debug::{Formula, Meaning, Term};
use planum_ir::*;

use super::editor::{Editor, add_data, exposed_slots, marked_slot};

/// How many bytes one byte of shadow describes.
pub const GRANULE: u32 = 8;
/// The size of the header, of the redzones of `alloca`, and of most others.
const REDZONE: u32 = 32;
/// A variable up to this size shares 16 bytes with its redzone, as in gcc's frames.
const TINY_VARIABLE: u32 = 4;
/// A redzone grows with its variable up to this, since large arrays have large strides.
const MAX_REDZONE: u32 = 256;

// What the shadow says of bytes that must not be touched.
const LEFT_REDZONE: u8 = 0xf1;
const MIDDLE_REDZONE: u8 = 0xf2;
const RIGHT_REDZONE: u8 = 0xf3;
const OUT_OF_SCOPE: u8 = 0xf8;

// The first word of a frame.
const LIVE_FRAME: i64 = 0x41b5_8ab3;
const RETIRED_FRAME: i64 = 0x45e0_360e;

/// The library's frames have this size and alignment, doubled up to ten times.
const SMALLEST_HEAP_FRAME: u32 = 64;
const LARGEST_HEAP_FRAME: u32 = SMALLEST_HEAP_FRAME << 10;
/// Up to this many bytes of shadow are set by stores, and more by a call.
const MAX_STORED_SHADOW: u32 = 64;

#[derive(Clone, Copy)]
struct Member {
    slot: Slot,
    offset: u32,
    size: u32,
    /// Where its redzone ends.
    end: u32,
    has_lifetime: bool,
}

impl Member {
    /// The granules that hold any of it.
    fn granules(&self) -> Range<u32> {
        self.offset / GRANULE..(self.offset + self.size).div_ceil(GRANULE)
    }
}

pub struct Frame {
    members: Vec<Member>,
    /// For each slot, its index among the members.
    member_of: Vec<Option<usize>>,
    data: SlotData,
    /// Set on entry, if there are members.
    place: Option<Place>,
    has_alloca: bool,
    /// Where the memory of `alloca` begins.
    dynamic_start: Option<Value>,
}

#[derive(Clone, Copy)]
struct Place {
    on_stack: Value,
    /// The frame that is in use, which may be the one on the stack.
    base: Value,
}

/// The address and offset of the shadow of `address`.
pub fn shadow_of(editor: &mut Editor<'_>, address: Value) -> (Value, i32) {
    let start = editor
        .module
        .target
        .shadow_offset()
        .expect("other targets refuse the flag");
    let word = editor.b.index_type();
    let bits = editor.b.bitcast(address, word);
    let granule = editor
        .b
        .binary_imm(BinaryOp::LShr, bits, GRANULE.ilog2().into());
    let scaled = editor.b.bitcast(granule, Type::Ptr);
    match i32::try_from(start) {
        Ok(offset) => (scaled, offset),
        Err(_) => (editor.b.offset(scaled, start as i64), 0),
    }
}

impl Frame {
    /// `is_stale` tells the slots that are accessed by name when their scope may have ended.
    pub fn lay_out(func: &Function, is_stale: &[bool]) -> Frame {
        let is_exposed = exposed_slots(func);
        let mut has_lifetime = vec![false; func.slots.len()];
        let mut has_alloca = false;
        for inst in func.all_insts() {
            if let Some(slot) = marked_slot(func, inst) {
                has_lifetime[slot.index()] = true;
            }
            has_alloca |= matches!(
                func.op(inst),
                Op::Intrinsic {
                    kind: Intrinsic::Alloca(_),
                    ..
                }
            );
        }
        let mut frame = Frame {
            members: Vec::new(),
            member_of: vec![None; func.slots.len()],
            data: SlotData::plain(REDZONE, Align::of(func.target.max_align().into())),
            place: None,
            has_alloca,
            dynamic_start: None,
        };
        for (slot, data) in func.slots.iter() {
            if is_exposed[slot.index()] || is_stale[slot.index()] {
                frame.add(slot, data, has_lifetime[slot.index()]);
            }
        }
        if let Some(last) = frame.members.last_mut() {
            last.end = last.end.next_multiple_of(REDZONE);
            frame.data.size = last.end;
        }
        frame
    }

    /// A slot that would take the frame past the range of offsets stays where it is.
    fn add(&mut self, slot: Slot, data: &SlotData, has_lifetime: bool) {
        let offset = data.align.round_up(self.data.size.into());
        let size = data.size.max(1);
        let redzone = if size <= TINY_VARIABLE {
            1
        } else {
            (size / 4).clamp(REDZONE, MAX_REDZONE)
        };
        let end =
            (offset + u64::from(size) + u64::from(redzone)).next_multiple_of((REDZONE / 2).into());
        let Ok(end) = i32::try_from(end) else { return };
        if let Some(previous) = self.members.last_mut() {
            previous.end = offset as u32;
        }
        self.member_of[slot.index()] = Some(self.members.len());
        self.members.push(Member {
            slot,
            offset: offset as u32,
            size,
            end: end as u32,
            has_lifetime,
        });
        self.data.size = end as u32;
        self.data.align = self.data.align.max(data.align);
        self.data.kind = self.data.kind.max(data.kind);
    }

    pub fn has_exit_code(&self) -> bool {
        !self.members.is_empty() || self.has_alloca
    }

    /// Which of the library's sizes holds the frame.
    fn heap_class(&self) -> Option<u32> {
        let fits =
            self.data.size <= LARGEST_HEAP_FRAME && self.data.align.bytes() <= SMALLEST_HEAP_FRAME;
        fits.then(|| {
            self.data
                .size
                .div_ceil(SMALLEST_HEAP_FRAME)
                .next_power_of_two()
                .ilog2()
        })
    }

    pub fn enter(&mut self, editor: &mut Editor<'_>) {
        if self.has_alloca {
            self.dynamic_start = Some(dynamic_top(editor));
        }
        if self.members.is_empty() {
            return;
        }
        let on_stack = editor.b.new_slot(self.data);
        let base = match self.heap_class() {
            Some(class) => self.choose_frame(editor, on_stack, class),
            None => on_stack,
        };
        self.place = Some(Place { on_stack, base });
        let description = self.description(editor);
        self.tell_debugger(&mut editor.b, base);
        let header = [editor.b.size(LIVE_FRAME), description, editor.own_address()];
        let word = editor.module.target.pointer_bytes();
        for (field, offset) in header.into_iter().zip((0..).step_by(word as usize)) {
            editor
                .b
                .store(field, base, offset, Access::aligned(Align::of(word.into())));
        }
        let shadow = Shadow::of(editor, base);
        shadow.fill(editor, 0..self.members[0].offset / GRANULE, LEFT_REDZONE);
        for member in &self.members {
            let is_last = member.end == self.data.size;
            let redzone = member.granules().end..member.end / GRANULE;
            let mark = if is_last {
                RIGHT_REDZONE
            } else {
                MIDDLE_REDZONE
            };
            shadow.mark_last_granule(editor, member);
            shadow.fill(editor, redzone, mark);
        }
    }

    fn tell_debugger(&self, func: &mut Function, base: Value) {
        let bits = Term::bits_of(func, base);
        let Some(tracking) = &mut func.tracking else {
            return;
        };
        let base = tracking.term_for(base, bits);
        let mut add = |formula| {
            tracking.terms.push(Term {
                bits,
                meaning: Meaning::Formula(formula),
            })
        };
        let one = add(Formula::Bits(Bits::new(1)));
        tracking.move_slots(|slot, offset| {
            let start = self.members[(*self.member_of.get(slot.index())?)?].offset;
            Some(Formula::Index(base, one, start.checked_add_signed(offset)?))
        });
    }

    /// The library's frame, if it is asked to give them and has one left.
    fn choose_frame(&self, editor: &mut Editor<'_>, on_stack: Value, class: u32) -> Value {
        let name = "__asan_option_detect_stack_use_after_return";
        let option = editor.runtime.variable(editor.module, name);
        let option = editor.b.global_address(option, 0);
        let option = editor
            .b
            .load(Type::I32, option, 0, Access::aligned(Align::of(4)));
        let is_wanted = editor.b.compare_imm(IntCond::Ne, option, 0);
        let plain = editor.new_block();
        let chosen = editor.new_block();
        let base = editor.b.add_param(chosen, Type::Ptr);

        editor.enter_rarely_if(is_wanted, plain);
        let size = editor.b.size(self.data.size.into());
        let on_heap = editor.call(Type::Ptr, &format!("__asan_stack_malloc_{class}"), &[size]);
        let is_null = editor.b.compare_imm(IntCond::Eq, on_heap, 0);
        let either = editor.b.select(is_null, on_stack, on_heap);
        editor.b.jump(chosen, &[either]);

        editor.b.start_block(plain);
        editor.b.jump(chosen, &[on_stack]);
        editor.b.start_block(chosen);
        base
    }

    /// The text from which a report names the variable: their number, and then for each its
    /// offset, its size, and its name after the length of that.
    fn description(&self, editor: &mut Editor<'_>) -> Value {
        let mut names = editor.names_of_slots();
        let mut text = self.members.len().to_string();
        for member in &self.members {
            let name = names.remove(&member.slot).unwrap_or("<unknown>".into());
            text += &format!(" {} {} {} {name}", member.offset, member.size, name.len());
        }
        let mut data = DataWriter::new(editor.module.target);
        data.text(text.as_bytes());
        let global = add_data(editor.module, data.finish());
        editor.b.global_address(global, 0)
    }

    /// Runs before each return.
    pub fn leave(&self, editor: &mut Editor<'_>) {
        if let Some(start) = self.dynamic_start {
            let top = dynamic_top(editor);
            editor.notify("__asan_allocas_unpoison", &[top, start]);
        }
        let Some(Place { on_stack, base }) = self.place else {
            return;
        };
        let Some(class) = self.heap_class() else {
            return self.clear_shadow(editor, base);
        };
        let plain = editor.new_block();
        let done = editor.new_block();
        let is_on_heap = editor.b.compare(IntCond::Ne, base, on_stack);
        editor.enter_rarely_if(is_on_heap, plain);
        let retired = editor.b.size(RETIRED_FRAME);
        editor
            .b
            .store(retired, base, 0, Access::aligned(Align::of(GRANULE.into())));
        let size = editor.b.size(self.data.size.into());
        editor.notify(&format!("__asan_stack_free_{class}"), &[base, size]);
        editor.b.jump(done, &[]);

        editor.b.start_block(plain);
        self.clear_shadow(editor, base);
        editor.b.jump(done, &[]);
        editor.b.start_block(done);
    }

    /// The inside of a large variable without a lifetime is clear already.
    fn clear_shadow(&self, editor: &mut Editor<'_>, base: Value) {
        let shadow = Shadow::of(editor, base);
        let mut start = 0;
        for member in &self.members {
            let whole = member.offset / GRANULE..(member.offset + member.size) / GRANULE;
            if !member.has_lifetime && whole.len() > size_of::<u64>() {
                shadow.fill(editor, start..whole.start, 0);
                start = whole.end;
            }
        }
        shadow.fill(editor, start..self.data.size / GRANULE, 0);
    }

    /// Says in the shadow that a slot's scope starts or ends.
    pub fn set_scope(&self, editor: &mut Editor<'_>, slot: Slot, is_open: bool) {
        let Some(place) = self.place else { return };
        let Some(index) = self.member_of[slot.index()] else {
            return;
        };
        let member = &self.members[index];
        let shadow = Shadow::of(editor, place.base);
        if is_open {
            shadow.fill(editor, member.granules(), 0);
            shadow.mark_last_granule(editor, member);
        } else {
            shadow.fill(editor, member.granules(), OUT_OF_SCOPE);
        }
    }

    /// Makes an instruction name the new places of slots. Each address is computed where it is
    /// used, so that none takes a register for long.
    pub fn relocate(&self, editor: &mut Editor<'_>, inst: Value) {
        let Some(place) = self.place else { return };
        let mut moved = smallvec::SmallVec::<[(Value, i64); 4]>::new();
        editor.b.for_each_use(inst, |value| {
            if let Op::Slot { slot, offset } = *editor.b.op(value)
                && let Some(index) = self.member_of[slot.index()]
            {
                moved.push((
                    value,
                    i64::from(self.members[index].offset) + i64::from(offset),
                ));
            }
        });
        for (old, offset) in moved {
            let new = editor.b.offset(place.base, offset);
            editor
                .b
                .map_uses(inst, |value| if value == old { new } else { value });
        }
    }

    /// Keeps an `alloca`, with redzones around what it gives.
    pub fn allocate(&self, editor: &mut Editor<'_>, inst: Value, size: Value, align: Align) {
        let align = align.max(Align::of(REDZONE.into()));
        let left = i64::from(align.bytes());
        // The right redzone starts at the next multiple of its size.
        let padded = editor
            .b
            .binary_imm(BinaryOp::Add, size, left + 2 * i64::from(REDZONE));
        let memory = editor
            .b
            .intrinsic(Type::Ptr, Intrinsic::Alloca(align), &[padded]);
        let inside = editor.b.offset(memory, left);
        editor.notify("__asan_alloca_poison", &[inside, size]);
        *editor.b.op_mut(inst) = Op::Move(inside);
        editor.keep(inst);
    }

    /// Keeps a `StackRestore`, and clears the redzones that it gives up.
    pub fn restore(&self, editor: &mut Editor<'_>, inst: Value) {
        let top = dynamic_top(editor);
        editor.keep(inst);
        let bottom = dynamic_top(editor);
        editor.notify("__asan_allocas_unpoison", &[top, bottom]);
    }
}

/// The lowest address that `alloca` has given, which need not be the stack pointer.
fn dynamic_top(editor: &mut Editor<'_>) -> Value {
    let nothing = editor.b.size(0);
    editor
        .b
        .intrinsic(Type::Ptr, Intrinsic::Alloca(Align::BYTE), &[nothing])
}

/// The address of the shadow of a frame.
#[derive(Clone, Copy)]
struct Shadow(Value);

impl Shadow {
    fn of(editor: &mut Editor<'_>, base: Value) -> Shadow {
        let (scaled, offset) = shadow_of(editor, base);
        Shadow(editor.b.offset(scaled, offset.into()))
    }

    fn fill(self, editor: &mut Editor<'_>, mut granules: Range<u32>, byte: u8) {
        if granules.len() > MAX_STORED_SHADOW as usize {
            let start = editor.b.offset(self.0, granules.start.into());
            let count = editor.b.size(granules.len() as i64);
            return editor.notify(&format!("__asan_set_shadow_{byte:02x}"), &[start, count]);
        }
        while !granules.is_empty() {
            let bytes = (1 << granules.len().ilog2()).min(editor.module.target.pointer_bytes());
            let ty = Type::int_of_bytes(bytes).expect("it is a power of two");
            let value = editor.b.constant(ty, u128::from_ne_bytes([byte; 16]));
            editor.b.store(
                value,
                self.0,
                granules.start as i32,
                Access::aligned(Align::BYTE),
            );
            granules.start += bytes;
        }
    }

    /// The shadow of a granule that is used in part says how many of its bytes are.
    fn mark_last_granule(self, editor: &mut Editor<'_>, member: &Member) {
        let used = member.size % GRANULE;
        if used != 0 {
            let end = member.granules().end;
            self.fill(editor, end - 1..end, used as u8);
        }
    }
}
