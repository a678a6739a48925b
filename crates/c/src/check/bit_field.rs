//! The types of bit-fields' values.
//!
//! As in gcc, a field that is wider than `int` but narrower than its declared type has a type of
//! exactly its width, in which arithmetic wraps. Such a value is held extended in a standard type,
//! so whatever could set its upper bits is followed by an operation that cuts them off.

use planum_base::Loc;

use super::Checker;
use crate::tree::{ExprId, ExprKind, Operator};
use crate::types::Type;

impl Checker<'_> {
    /// The promoted type of an expression that gives a bit-field's value.
    pub(super) fn promoted_bit_field(&mut self, mut expr: ExprId) -> Option<Type> {
        while let ExprKind::Assign(source, _)
        | ExprKind::Update { target: source, .. }
        | ExprKind::Comma(_, source)
        | ExprKind::Statements(_, Some(source)) = self.tree[expr].kind
        {
            expr = source;
        }
        let width = self.bit_field(expr)?.width;
        let declared = self.ty(expr);
        let is_signed = self.types.is_signed(declared);
        match u32::from(width) {
            bits if bits < self.types.bits(Type::INT) => Some(Type::INT),
            bits if bits == self.types.bits(declared) => None,
            _ => Some(self.types.integer_of_width(width, is_signed)),
        }
    }

    /// Wraps a value of a type with an odd width, whose upper bits may be anything.
    #[cold]
    fn cut_to_width(&mut self, value: ExprId, loc: Loc) -> ExprId {
        let ty = self.ty(value);
        let width = self.types.width(ty);
        if !self.types.is_signed(ty) {
            let mask = self.int((u128::MAX >> (128 - width)) as i128, ty, loc);
            return self.node(ExprKind::Binary(Operator::And, value, mask), ty, loc);
        }
        let unused = self.int((self.types.bits(ty) - width).into(), ty, loc);
        let raised = self.node(ExprKind::Binary(Operator::Shl, value, unused), ty, loc);
        self.node(ExprKind::Binary(Operator::Shr, raised, unused), ty, loc)
    }

    /// Adds the node of an operation whose result may not fit an odd width.
    #[inline(always)]
    pub(super) fn wrapping_node(&mut self, kind: ExprKind, ty: Type, loc: Loc) -> ExprId {
        let node = self.node(kind, ty, loc);
        if self.types.has_odd_width(ty) {
            self.cut_to_width(node, loc)
        } else {
            node
        }
    }
}
