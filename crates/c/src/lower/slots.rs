//! The stack slots of locals and temporaries.
//!
//! A local gets its slot when code first names it. The large locals of blocks that never overlap
//! share stack: without optimization they are given the same slot, and with it each has its own,
//! and markers that tell the optimizer when it is in use.

use planum_ir::{self as ir, Align, EntityRef, Intrinsic, Slot, SlotData, SlotKind, Value};
use planum_target::{Probes, StackProtector};

use super::function::FunctionLowering;
use crate::ids::LocalId;
use crate::tree::{GuardId, GuardKind, LocalFlags, StorageId};
use crate::types::{Class, Type, TypeFlags};

/// How many of the newest shared slots are tried for a local, which keeps the search linear.
const MAX_TRIED_SLOTS: usize = 64;

#[derive(Clone, Copy)]
pub struct SharedSlot {
    slot: Slot,
    /// The scope of the latest local to get it.
    owner: GuardId,
}

impl FunctionLowering<'_, '_, '_> {
    pub fn temporary(&mut self, ty: Type) -> Value {
        if self.types.is_variable_length(ty) {
            let size = self.size_of(ty);
            let align = self
                .types
                .align(ty)
                .max(Align::of(self.types.target.max_align().into()));
            return self
                .b
                .intrinsic(ir::Type::Ptr, Intrinsic::Alloca(align), &[size]);
        }
        let slot = self.new_slot(self.slot_data(ty, self.types.align(ty)));
        self.b.slot_address(slot, 0)
    }

    pub fn new_slot(&mut self, data: SlotData) -> Slot {
        self.frame_bytes += u64::from(data.size) + u64::from(data.align.bytes());
        self.b.slots.push(data)
    }

    fn local_slot_data(&self, local: LocalId) -> SlotData {
        let local = &self.tree[local];
        self.slot_data(local.ty, self.unit.object_align(local.ty).max(local.align))
    }

    /// A size that does not fit makes the frame too large, which is reported at the end.
    #[inline]
    fn slot_data(&self, ty: Type, align: Align) -> SlotData {
        let has_array = self.types.has(ty, TypeFlags::HAS_ARRAY);
        SlotData {
            size: self.types.size(ty).try_into().unwrap_or(u32::MAX),
            align,
            kind: if has_array {
                self.array_kind(ty)
            } else {
                SlotKind::Plain
            },
        }
    }

    /// Buffers lie next to the canary. Where every array is protected anyway, gcc keeps that place
    /// for plain arrays of characters, of any length, so that they cannot run over a struct.
    fn array_kind(&self, ty: Type) -> SlotKind {
        let text = self.types[ty].longest_text;
        let is_buffer = match self.body.options.stack_protector() {
            StackProtector::Strong | StackProtector::All => text > 0 && !self.holds_record(ty),
            StackProtector::Off | StackProtector::Buffers => {
                u32::from(text) >= self.unit.options.ssp_buffer_size.max(1)
            }
        };
        if is_buffer {
            SlotKind::Buffer
        } else {
            SlotKind::Array
        }
    }

    fn holds_record(&self, mut ty: Type) -> bool {
        while self.types.class(ty) == Class::Array {
            ty = self.types.base(ty);
        }
        self.types.class(ty).is_record()
    }

    /// Runs where a guard of large locals begins, even if control cannot be there.
    pub fn reserve_storage(&mut self, guard: GuardId) {
        let GuardKind::Storage(storage) = self.tree[guard].kind else {
            unreachable!("only storage is reserved")
        };
        if self.marks_lifetimes() {
            self.mark_storage(storage, Intrinsic::LifetimeStart);
        } else if !self.has_alias_classes {
            // With alias classes, a later optimizer could reorder two types' accesses to one slot.
            for local in self.tree.unshared_locals(storage) {
                let slot = self.shared_slot(self.local_slot_data(local), guard);
                let address = self.b.slot_address(slot, 0);
                self.set_local_address(local, address);
            }
        }
    }

    /// Whether the optimizer is told when these locals are in use.
    pub fn has_markers(&self, storage: StorageId) -> bool {
        self.marks_lifetimes() && !self.tree[storage].is_bypassed
    }

    fn marks_lifetimes(&self) -> bool {
        self.is_optimizing || self.body.options.probes.contains(Probes::ADDRESS)
    }

    pub fn mark_storage(&mut self, storage: StorageId, marker: Intrinsic) {
        if self.has_markers(storage) && self.live {
            for local in self.tree.unshared_locals(storage) {
                // The sanitizer has even the smallest listed, but only a pointer can outlast one.
                if !self.is_optimizing && !self.tree[local].flags.contains(LocalFlags::ADDRESSED) {
                    continue;
                }
                let address = self.local_address(local);
                self.b.intrinsic(ir::Type::Void, marker, &[address]);
            }
        }
    }

    /// The free slot that is closest in size, grown to fit, or else a new one.
    fn shared_slot(&mut self, wanted: SlotData, owner: GuardId) -> Slot {
        let shared = &self.scratch.shared_slots;
        let is_free = |&index: &usize| !self.tree.encloses(shared[index].owner, Some(owner));
        let misfit = |&index: &usize| {
            let size = self.b.slots[shared[index].slot].size;
            (size < wanted.size, size.abs_diff(wanted.size))
        };
        let tried = shared.len().saturating_sub(MAX_TRIED_SLOTS)..shared.len();
        let Some(index) = tried.filter(is_free).min_by_key(misfit) else {
            let slot = self.new_slot(wanted);
            self.scratch.shared_slots.push(SharedSlot { slot, owner });
            return slot;
        };
        let shared = &mut self.scratch.shared_slots[index];
        shared.owner = owner;
        let data = &mut self.b.slots[shared.slot];
        self.frame_bytes += u64::from(wanted.size.saturating_sub(data.size));
        data.size = data.size.max(wanted.size);
        data.align = data.align.max(wanted.align);
        data.kind = data.kind.max(wanted.kind);
        shared.slot
    }

    /// Builds probe for the stack protector with an array that nothing uses, which gcc guards.
    pub fn place_unused_arrays(&mut self) {
        for local in self.body.locals.indices().map(LocalId::new) {
            let ty = self.tree[local].ty;
            let is_array = self.types.class(ty) == Class::Array && self.types.is_complete(ty);
            if is_array && !self.types.is_variable_length(ty) && self.known_address(local).is_none()
            {
                self.new_slot(self.local_slot_data(local));
            }
        }
    }

    /// For a variable-length array, this is where the pointer to it is kept.
    #[inline]
    pub fn local_address(&mut self, local: LocalId) -> Value {
        self.known_address(local)
            .unwrap_or_else(|| self.allocate_local(local))
    }

    /// `None` if no code has named the local.
    #[inline]
    pub fn known_address(&self, local: LocalId) -> Option<Value> {
        self.scratch
            .addresses
            .get(local.index().wrapping_sub(self.body.locals.indices().start))?
            .expand()
    }

    #[inline(never)]
    fn allocate_local(&mut self, id: LocalId) -> Value {
        let local = &self.tree[id];
        let address = if self.types.is_variable_length(local.ty) {
            self.temporary(Type::VOID_POINTER)
        } else {
            let slot = self.new_slot(self.local_slot_data(id));
            self.b.slot_address(slot, 0)
        };
        self.set_local_address(id, address);
        if local.flags.contains(LocalFlags::PINNED) {
            self.fill_from_register(id);
        }
        address
    }

    /// A size from another function's prototype is not among this body's locals, and has no value
    /// to keep.
    pub fn set_local_address(&mut self, local: LocalId, address: Value) {
        if let Some(entry) = self
            .scratch
            .addresses
            .get_mut(local.index().wrapping_sub(self.body.locals.indices().start))
        {
            *entry = address.into();
        }
    }
}
