//! Values that are taken for those of another type.

use planum_base::{Loc, Warning};

use crate::check::Checker;
use crate::tree::{ExprFlags, ExprId, ExprKind, LocalFlags};
use crate::types::{Class, Type, TypeFlags};

impl Checker<'_> {
    #[inline]
    pub(in crate::check) fn watches_enums(&self) -> bool {
        self.context.may_warn(Warning::EnumCompare)
            || self.context.may_warn(Warning::EnumConversion)
    }

    /// The enum of a variable or of a constant, though the latter has the type `int`.
    fn enum_of(&self, expr: ExprId) -> Option<Type> {
        let node = &self.tree[expr];
        match node.kind {
            _ if self.types.is_enum(node.ty) => Some(self.types.plain(node.ty)),
            ExprKind::Int(_) => self.clues.enums.get(&node.loc).copied(),
            _ => None,
        }
    }

    pub(super) fn check_enum_comparison(&mut self, left: ExprId, right: ExprId, loc: Loc) {
        if let Some(first) = self.enum_of(left)
            && let Some(second) = self.enum_of(right)
            && first != second
        {
            warn!(
                self,
                EnumCompare,
                loc,
                "comparison of '{}' and '{}'",
                self.spell(first),
                self.spell(second)
            );
        }
    }

    pub(in crate::check) fn check_enum_conversion(&mut self, value: ExprId, to: Type) {
        if self.types.is_enum(to)
            && let Some(from) = self.enum_of(value)
            && from != self.types.plain(to)
            && !self.mode.unevaluated
        {
            let loc = self.loc(value);
            warn!(
                self,
                EnumConversion,
                loc,
                "implicit conversion from '{}' to '{}'",
                self.spell(from),
                self.spell(to)
            );
        }
    }

    /// `sizeof p / sizeof *p`, for a division of two constants.
    pub(in crate::check) fn check_size_quotient(&mut self, left: ExprId, right: ExprId, loc: Loc) {
        let [(first, pointer), (second, element)] = self.clues.sizes;
        let Some((size, local)) = self.clues.pointer_size else {
            return;
        };
        let is_that = (first, second) == (self.loc(left), self.loc(right)) && size == first;
        if is_that
            && !self.tree[local].flags.contains(LocalFlags::WAS_ARRAY)
            && self
                .types
                .compatible_unqualified(self.types.base(pointer), element)
        {
            warn!(
                self,
                SizeofPointerDiv, loc, "this divides the size of a pointer, not of an array"
            );
        }
    }

    /// `*(T *)&variable`
    pub(in crate::check) fn check_punning(&mut self, pointer: ExprId, loc: Loc) {
        let ExprKind::Convert(address) = self.tree[pointer].kind else {
            return;
        };
        let ExprKind::Address(object) = self.tree[address].kind else {
            return;
        };
        let is_variable = matches!(
            self.tree[object].kind,
            ExprKind::Local(_) | ExprKind::Global(_)
        );
        let is_cast = self.tree[pointer].flags.contains(ExprFlags::CAST)
            && !self.tree[address].flags.contains(ExprFlags::CAST);
        let declared = self.ty(object);
        let accessed = self.types.base(self.ty(pointer));
        let is_strict = |ty: Type| {
            let class = self.types.class(ty);
            (class.is_real() || class == Class::Pointer)
                && self.types.size(ty) > 1
                && !self.types.has(ty, TypeFlags::MAY_ALIAS)
        };
        if is_variable
            && is_cast
            && is_strict(declared)
            && is_strict(accessed)
            && self.types[declared].ir != self.types[accessed].ir
            && self.code.has_strict_aliasing()
            && !self.mode.unevaluated
        {
            warn!(
                self,
                StrictAliasing,
                loc,
                "an object of type '{}' is accessed as '{}', which breaks the aliasing rules",
                self.spell(declared),
                self.spell(accessed)
            );
        }
    }
}
