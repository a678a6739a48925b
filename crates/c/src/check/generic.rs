//! `_Generic` (C11 6.5.1.1).

use planum_base::Loc;
use smallvec::SmallVec;

use super::Checker;
use crate::report::Checked;
use crate::tree::ExprId;
use crate::types::Type;

/// A generic selection, as far as its associations have been read.
pub struct Selection {
    wanted: Type,
    seen: SmallVec<[Type; 8]>,
    chosen: Option<ExprId>,
    default: Option<ExprId>,
}

impl Checker<'_> {
    pub fn open_selection(&self, selector: ExprId) -> Selection {
        Selection {
            wanted: self.ty(selector).unqualified(),
            seen: SmallVec::new(),
            chosen: None,
            default: None,
        }
    }

    /// Checks the type of an association, and gives whether the selector has it.
    pub fn association_type(
        &mut self,
        selection: &mut Selection,
        ty: Type,
        loc: Loc,
    ) -> Checked<bool> {
        self.require_complete(ty, loc, "'_Generic' association has")?;
        if self.is_variably_modified(ty) {
            bail!(
                self,
                loc,
                "'_Generic' association has a variably modified type"
            );
        }
        if selection
            .seen
            .iter()
            .any(|&earlier| self.types.compatible(earlier, ty))
        {
            bail!(
                self,
                loc,
                "'_Generic' has two associations for '{}'",
                self.spell(ty)
            );
        }
        selection.seen.push(ty);
        Ok(self.types.compatible(ty, selection.wanted))
    }

    /// Takes the expression of the association that matches, or of the default one.
    pub fn associate(
        &mut self,
        selection: &mut Selection,
        expr: ExprId,
        is_default: bool,
        loc: Loc,
    ) -> Checked<()> {
        let place = if is_default {
            &mut selection.default
        } else {
            &mut selection.chosen
        };
        if place.replace(expr).is_some() {
            bail!(
                self,
                loc,
                "more than one association of this '_Generic' applies"
            );
        }
        Ok(())
    }

    pub fn close_selection(&mut self, selection: Selection, loc: Loc) -> Checked<ExprId> {
        match selection.chosen.or(selection.default) {
            Some(expr) => Ok(self.parenthesize(expr)),
            None => bail!(
                self,
                loc,
                "no association of this '_Generic' matches '{}'",
                self.spell(selection.wanted)
            ),
        }
    }
}
