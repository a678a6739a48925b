//! Structs and unions whose size is known only at run time.
//!
//! They are laid out as if each member of variable size were empty. Each member after such a one then
//! gets a local that holds the offset which its own counts from, and the record one for its size.

use planum_base::Loc;
use planum_ir::Align;

use super::Checker;
use crate::ids::LocalId;
use crate::tree::{ExprId, ExprKind, Operator};
use crate::types::{Class, Member, MemberId, Type, TypeFlags};

impl Checker<'_> {
    /// A local that the declaration being read is to compute, before it does anything else.
    pub(super) fn size_variable(&mut self, value: ExprId, loc: Loc) -> LocalId {
        let local = self.temporary(self.types.size_t, loc);
        let assignment = self.set_temporary(local, value);
        self.stacks.sizes.push(assignment);
        self.nesting.sizes.push(local);
        local
    }

    fn size_plus(&mut self, size: ExprId, bytes: u64, loc: Loc) -> ExprId {
        let size_t = self.types.size_t;
        let bytes = self.int(bytes.into(), size_t, loc);
        self.arithmetic(Operator::Add, size, bytes, size_t, loc)
    }

    fn rounded_up(&mut self, size: ExprId, align: Align, loc: Loc) -> ExprId {
        let size_t = self.types.size_t;
        let raised = self.size_plus(size, u64::from(align.bytes()) - 1, loc);
        let mask = self.int(
            self.types.wrap(size_t, -i128::from(align.bytes())),
            size_t,
            loc,
        );
        self.arithmetic(Operator::And, raised, mask, size_t, loc)
    }

    /// The offset just after a member.
    fn end_of_member(&mut self, member: Member, loc: Loc) -> ExprId {
        let size_t = self.types.size_t;
        let size = match member.bits {
            Some(bits) => self.int(bits.bytes().into(), size_t, loc),
            None => self.size_of(member.ty, loc),
        };
        let end = self.size_plus(size, member.offset, loc);
        let Some(base) = member.base else { return end };
        let base = self.node(ExprKind::Local(base), size_t, loc);
        self.arithmetic(Operator::Add, base, end, size_t, loc)
    }

    #[cold]
    pub(super) fn place_variable_members(&mut self, record: Type, loc: Loc) {
        let members = self.types.members_of(record).indices();
        let is_variable =
            |&index: &usize| self.types.is_variable_length(self.types.members[index].ty);
        let Some(first) = members.clone().find(is_variable) else {
            return;
        };
        let end = if self.types.class(record) == Class::Union {
            self.largest_member(record, loc)
        } else {
            self.place_after_variable(first + 1..members.end, loc);
            self.end_of_member(self.types.members[members.end - 1], loc)
        };
        let size = self.rounded_up(end, self.types.align(record), loc);
        let size = self.size_variable(size, loc);
        self.types
            .tag_mut(record)
            .expect("a record has a tag")
            .variable_size = Some(size);
    }

    /// Adjacent bit-fields keep their places among each other, from the start of a byte on.
    fn place_after_variable(&mut self, members: std::ops::Range<usize>, loc: Loc) {
        let mut run_start = 0;
        for index in members {
            let [before, own] = [index - 1, index].map(|index| self.types.members[index]);
            let mut base = before.base;
            if own.bits.is_none() || before.bits.is_none() {
                let end = self.end_of_member(before, loc);
                let start = self.rounded_up(end, own.align, loc);
                base = Some(self.size_variable(start, loc));
                run_start = own.offset;
            }
            let member = &mut self.types.members[index];
            member.base = base;
            member.offset -= run_start;
            // What lies around it now is not what the layout has seen.
            if let Some(bits) = &mut member.bits {
                bits.room_before = 0;
                bits.room_after = bits.bytes() as u8;
            }
        }
    }

    fn largest_member(&mut self, union: Type, loc: Loc) -> ExprId {
        let size_t = self.types.size_t;
        let mut largest = self.int(0, size_t, loc);
        for index in self.types.members_of(union).indices() {
            let so_far = self.size_variable(largest, loc);
            let so_far = self.node(ExprKind::Local(so_far), size_t, loc);
            let size = self.end_of_member(self.types.members[index], loc);
            let is_larger = self.node(
                ExprKind::Compare(crate::tree::Relation::Gt, size, so_far),
                Type::INT,
                loc,
            );
            largest = self.node(ExprKind::Conditional(is_larger, size, so_far), size_t, loc);
        }
        largest
    }

    /// A record moved so far on that the member's offset, which counts from `base`, is right for it.
    #[cold]
    pub(super) fn shifted_for(
        &mut self,
        record: ExprId,
        member: MemberId,
        base: LocalId,
        loc: Loc,
    ) -> ExprId {
        let ty = self.types.variant(
            self.ty(record),
            TypeFlags::MAY_ALIAS,
            Some(self.types[member].align),
        );
        let pointer_type = self.types.pointer_to(ty);
        self.note_addressed(record);
        let address = self.node(ExprKind::Address(record), Type::VOID_POINTER, loc);
        // The conversion hides from the lowering how well the record itself is aligned.
        let pointer = self.node(ExprKind::Convert(address), pointer_type, loc);
        let distance = self.node(ExprKind::Local(base), self.types.size_t, loc);
        let index = self.convert(distance, self.types.ptrdiff_t);
        let moved = self.node(
            ExprKind::Offset {
                pointer,
                index,
                stride: 1,
            },
            pointer_type,
            loc,
        );
        self.node(ExprKind::Deref(moved), ty, loc)
    }
}
