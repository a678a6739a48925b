//! The checks of pointers and subscripts.

use planum_base::Loc;
use planum_ir::{self as ir, Align, BinaryOp, IntCond, Intrinsic, SizeQuery, Value};
use planum_target::Probes;

use super::report::{Fault, Field};
use crate::attributes::{AttributeFlags, Attributes};
use crate::lower::access::Place;
use crate::lower::function::FunctionLowering;
use crate::tree::{ExprId, ExprKind};
use crate::types::{Class, Length, Type};

/// What is done with a place. The numbers are libubsan's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Load = 0,
    Store = 1,
    MemberAccess = 3,
}

impl FunctionLowering<'_, '_, '_> {
    /// The place of an expression that must name an object.
    #[inline(always)]
    pub fn used_place(&mut self, expr: ExprId, usage: Use) -> Place {
        let place = self.place(expr);
        if self.has_checks {
            self.check_use(expr, &place, usage);
        }
        place
    }

    #[inline(never)]
    fn check_use(&mut self, expr: ExprId, place: &Place, usage: Use) {
        let ty = self.tree[expr].ty;
        let is_indirect = |expr: ExprId| matches!(self.tree[expr].kind, ExprKind::Deref(_));
        if !is_indirect(self.tree.whole_object(expr))
            || !self.types.is_complete(ty)
            || self.types.class(ty) == Class::Array
        {
            return;
        }
        let address = self.address(place);
        // An element of a packed array is not misaligned by the program's fault.
        let align = place.align.min(self.types.align(ty));
        let report_if = |this: &mut Self, is_fault: Value, probe: Probes, align: Align| {
            let fields = [
                Field::Type(ty),
                Field::Byte(align.log2()),
                Field::Byte(usage as u8),
            ];
            this.report_if(
                is_fault,
                Fault::new(probe, "type_mismatch_v1", this.tree[expr].loc),
                &fields,
                &[address],
            );
        };
        if let ExprKind::Deref(pointer) = self.tree[expr].kind
            && !self.points_into_array(pointer)
        {
            if self.checks(Probes::NULL) {
                let is_null = self.b.compare_imm(IntCond::Eq, address, 0);
                report_if(self, is_null, Probes::NULL, Align::BYTE);
            }
            if self.checks(Probes::ALIGNMENT) && align > Align::BYTE {
                let word = self.b.index_type();
                let bits = self.b.bitcast(address, word);
                let excess = self
                    .b
                    .binary_imm(BinaryOp::And, bits, i64::from(align.bytes()) - 1);
                let is_misaligned = self.b.compare_imm(IntCond::Ne, excess, 0);
                report_if(self, is_misaligned, Probes::ALIGNMENT, align);
            }
        }
        // Programs allocate less than a whole struct, so only what is touched must have room.
        let has_extent = usage != Use::MemberAccess && place.field.is_none();
        if self.checks(Probes::OBJECT_SIZE) && self.is_optimizing && has_extent {
            let word = self.b.index_type();
            let room =
                self.b
                    .intrinsic(word, Intrinsic::ObjectSize(SizeQuery::DYNAMIC), &[address]);
            let is_too_small = self
                .b
                .compare_imm(IntCond::ULt, room, self.types.size(ty) as i64);
            report_if(self, is_too_small, Probes::OBJECT_SIZE, Align::BYTE);
        }
    }

    /// Whether a pointer is an element of an array that has been found good already.
    fn points_into_array(&self, pointer: ExprId) -> bool {
        let ExprKind::Offset { pointer: start, .. } = self.tree[pointer].kind else {
            return false;
        };
        self.array_at(start)
            .is_some_and(|array| !matches!(self.tree[array].kind, ExprKind::Deref(_)))
    }

    /// The array that has decayed to a pointer.
    fn array_at(&self, pointer: ExprId) -> Option<ExprId> {
        let ExprKind::Address(array) = self.tree[pointer].kind else {
            return None;
        };
        let element = self.types.base(self.tree[pointer].ty);
        let ty = self.tree[array].ty;
        (self.types.class(ty) == Class::Array && self.types.base(ty) == element).then_some(array)
    }

    /// The address of an element. `first` is the place that the start of the `Offset` points to.
    #[inline(never)]
    pub fn checked_element(
        &mut self,
        first: &Place,
        offset: ExprId,
        may_be_past_end: bool,
    ) -> Value {
        let ExprKind::Offset {
            pointer,
            index,
            stride,
        } = self.tree[offset].kind
        else {
            unreachable!("the caller has seen an offset")
        };
        let loc = self.tree[offset].loc;
        let base = self.address(first);
        let position = self.value(index);
        let array = self
            .array_at(pointer)
            .filter(|&array| self.has_checked_bounds(array));
        let Some(array) = array else {
            return self.checked_offset(base, position, stride, loc);
        };
        let ty = self.tree[array].ty;
        // The index of an element whose size varies has been multiplied by that size.
        let is_in_bytes = self.types.is_variable_length(self.types.base(ty));
        let length = match self.types.length(ty) {
            Some(Length::Fixed(count)) if !is_in_bytes => self.b.size(count as i64),
            _ => {
                let bytes = self.size_of(ty);
                self.b
                    .binary_imm(BinaryOp::UDiv, bytes, stride.max(1).into())
            }
        };
        let cond = if may_be_past_end {
            IntCond::UGt
        } else {
            IntCond::UGe
        };
        let is_outside = self.b.compare(cond, position, length);
        let fields = [Field::Type(ty), Field::Type(self.tree[index].ty)];
        self.report_if(
            is_outside,
            Fault::new(Probes::BOUNDS, "out_of_bounds", loc),
            &fields,
            &[position],
        );
        self.b.index(base, position, stride)
    }

    fn has_checked_bounds(&self, array: ExprId) -> bool {
        let ty = self.tree[array].ty;
        let is_member = matches!(self.tree[array].kind, ExprKind::Member(..));
        let has_bound = match self.types.length(ty) {
            Some(Length::Fixed(1..)) if is_member && !self.checks(Probes::BOUNDS_STRICT) => {
                self.constants().member_bound(array).is_some()
            }
            Some(Length::Fixed(count)) => count > 0 || !is_member,
            Some(Length::Variable { .. }) => true,
            _ => false,
        };
        self.checks(Probes::BOUNDS) && has_bound
    }

    /// `values` are those of `args`.
    #[inline(never)]
    pub fn check_arguments(
        &mut self,
        callee: Attributes,
        args: &[ExprId],
        values: &[Value],
        loc: Loc,
    ) {
        if !self.checks(Probes::NONNULL_ARGUMENT) {
            return;
        }
        for (index, (&arg, &value)) in (0..u16::BITS).zip(args.iter().zip(values)) {
            let is_pointer = self.types.class(self.tree[arg].ty) == Class::Pointer;
            if is_pointer && callee.nonnull >> index & 1 != 0 {
                let is_null = self.b.compare_imm(IntCond::Eq, value, 0);
                let fields = [Field::Position(Loc::NONE), Field::Int(index + 1)];
                self.report_if(
                    is_null,
                    Fault::new(Probes::NONNULL_ARGUMENT, "nonnull_arg", loc),
                    &fields,
                    &[],
                );
            }
        }
    }

    #[inline(never)]
    pub fn check_result(&mut self, result: Value, ty: Type, loc: Loc) {
        let attributes = self.unit.globals[self.entity].attributes;
        let is_promised =
            attributes.has(AttributeFlags::RETURNS_NONNULL) && self.types[ty].ir == ir::Type::Ptr;
        if is_promised && self.types.class(ty).is_scalar() && self.checks(Probes::NONNULL_RESULT) {
            let is_null = self.b.compare_imm(IntCond::Eq, result, 0);
            let position = self.record_address(loc, &[]);
            let fault = Fault::new(Probes::NONNULL_RESULT, "nonnull_return_v1", self.body.loc);
            self.report_if(is_null, fault, &[], &[position]);
        }
    }
}
