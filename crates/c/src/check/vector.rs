//! gcc's vectors: their operands, comparisons and builtins.

use planum_base::Loc;
use planum_ir::UnaryOp;

use super::builtin_table::BuiltinCall;
use super::{BinaryOperator, Checker};
use crate::report::Checked;
use crate::tree::{ExprId, ExprKind, Primitive, Relation};
use crate::types::{Class, Type};

impl Checker<'_> {
    /// Two vectors of one shape. A scalar operand goes to every lane.
    pub(super) fn vector_operands(
        &mut self,
        left: ExprId,
        right: ExprId,
    ) -> Option<(ExprId, ExprId, Type)> {
        let ty = [left, right]
            .into_iter()
            .map(|operand| self.types.plain(self.ty(operand)))
            .find(|&ty| self.types.class(ty) == Class::Vector)?;
        let lane = self.types.base(ty);
        if self.types.class(lane).is_half() {
            return None;
        }
        let mut widen = |operand: ExprId| match self.class(operand) {
            Class::Vector => self
                .are_interchangeable_vectors(self.ty(operand), ty)
                .then(|| self.convert(operand, ty)),
            class
                if class.is_integer() || class.is_float() && self.types.class(lane).is_float() =>
            {
                let scalar = self.convert(operand, lane);
                Some(self.primitive(Primitive::Splat, &[scalar], ty, self.loc(operand)))
            }
            _ => None,
        };
        Some((widen(left)?, widen(right)?, ty))
    }

    pub(super) fn vector_comparison(
        &mut self,
        relation: Relation,
        left: ExprId,
        right: ExprId,
        loc: Loc,
    ) -> Checked<ExprId> {
        // Lanes that differ only in sign are compared as unsigned.
        let is_signed = |operand| {
            self.class(operand) != Class::Vector || self.types.is_signed(self.ty(operand))
        };
        let operands = match is_signed(left) && !is_signed(right) {
            true => self
                .vector_operands(right, left)
                .map(|(right, left, ty)| (left, right, ty)),
            false => self.vector_operands(left, right),
        };
        let compared = operands.and_then(|(left, right, ty)| {
            let lane = self
                .types
                .integer(self.types.size(self.types.base(ty)), true)?;
            let mask = self.types.vector_of(lane, self.types.lanes(ty))?;
            Some(self.node(ExprKind::Compare(relation, left, right), mask, loc))
        });
        compared.ok_or_else(|| {
            self.invalid_operands(BinaryOperator::Comparison(relation), left, right, loc)
        })
    }

    /// gcc gives comparisons a vector type that converts freely. Here any two with lanes of one
    /// shape do.
    pub(super) fn are_interchangeable_vectors(&self, a: Type, b: Type) -> bool {
        self.types[a].ir == self.types[b].ir
    }

    pub(super) fn convert_lanes(&mut self, vector: ExprId, ty: Type, loc: Loc) -> Checked<ExprId> {
        let vector = self.value(vector)?;
        let types = &self.types;
        let from = self.ty(vector);
        if types.class(from) != Class::Vector
            || types.class(ty) != Class::Vector
            || types.lanes(from) != types.lanes(ty)
        {
            bail!(
                self,
                loc,
                "'__builtin_convertvector' needs two vector types with the same number of lanes"
            );
        }
        if [from, ty]
            .iter()
            .any(|&own| types.class(types.base(own)).is_half())
        {
            bail!(
                self,
                loc,
                "'__builtin_convertvector' of '_Float16' is not supported"
            );
        }
        Ok(self.primitive(Primitive::ConvertLanes, &[vector], ty.unqualified(), loc))
    }

    pub(super) fn shuffle(&mut self, args: &[ExprId], loc: Loc) -> Checked<ExprId> {
        let ty = self.ty(args[0]).unqualified();
        let mask = self.ty(args[args.len() - 1]);
        let types = &self.types;
        let is_valid = args.iter().all(|&arg| self.class(arg) == Class::Vector)
            && types.class(types.base(mask)).is_integer()
            && (types.size(mask), types.lanes(mask)) == (types.size(ty), types.lanes(ty))
            && self.are_interchangeable_vectors(ty, self.ty(args[args.len() - 2]));
        if !is_valid {
            bail!(
                self,
                loc,
                "'__builtin_shuffle' needs vectors of one type, and an integer mask \
                 of the same shape"
            );
        }
        Ok(self.primitive(Primitive::Shuffle, args, ty, loc))
    }

    pub(super) fn shuffle_vector(&mut self, args: &[ExprId], loc: Loc) -> Checked<ExprId> {
        let a = self.ty(args[0]);
        let b = self.ty(args[1]);
        let are_vectors = [a, b]
            .iter()
            .all(|&ty| self.types.class(ty) == Class::Vector)
            && self.types.base(a) == self.types.base(b);
        let Some(ty) = are_vectors
            .then(|| {
                self.types
                    .vector_of(self.types.base(a), args.len() as u64 - 2)
            })
            .flatten()
        else {
            bail!(
                self,
                loc,
                "'__builtin_shufflevector' needs two vectors of one lane type, and a power \
                 of two of indices"
            );
        };
        for &index in &args[2..] {
            if !(-1..i128::from(self.types.lanes(a) + self.types.lanes(b)))
                .contains(&self.integer_of(index, self.loc(index))?)
            {
                bail!(self, self.loc(index), "this lane does not exist");
            }
        }
        Ok(self.primitive(Primitive::ShuffleConstant, args, ty, loc))
    }

    /// A scalar goes to every lane only if the lanes are wide enough for it.
    pub(super) fn check_scalar_operand(&mut self, scalar: ExprId, vector: Type) {
        let ty = self.ty(scalar);
        let lane = self.types.base(vector);
        let may_lose_bits = match (self.types.class(ty), self.types.class(lane)) {
            // The operand of a compound assignment has been promoted, and its own type is
            // forgotten.
            _ if matches!(self.tree[scalar].kind, ExprKind::Operand) => false,
            (from, to) if from.is_integer() && to.is_integer() => {
                self.needed_bits(scalar) > self.types.bits(lane)
            }
            (from, _) => {
                from.is_float()
                    && self.types.size(ty) > self.types.size(lane)
                    && !self.tree.is_number(scalar)
            }
        };
        if may_lose_bits {
            error!(
                self,
                self.loc(scalar),
                "'{}' may not fit the lanes of '{}'",
                self.spell(ty),
                self.spell(vector)
            );
        }
    }

    pub(super) fn square_roots(
        &mut self,
        BuiltinCall { name, args, loc }: BuiltinCall<'_>,
    ) -> Checked<ExprId> {
        let ty = self.ty(args[0]).unqualified();
        if self.types.class(ty) != Class::Vector
            || !self.types.class(self.types.base(ty)).is_float()
        {
            bail!(
                self,
                loc,
                "'{}' needs a floating-point vector",
                self.name(name)
            );
        }
        Ok(self.primitive(Primitive::Unary(UnaryOp::FSqrt), args, ty, loc))
    }
}
