//! `switch` statements and their case labels.

use planum_base::{Loc, Symbol, Warning};
use planum_cpp::TokenKind as T;
use planum_ir::Bits;

use super::Parser;
use super::function::FunctionState;
use crate::list::List;
use crate::report::Checked;
use crate::tree::{CaseRange, GuardId, LabelId, Step, StepKind};
use crate::types::Type;

#[derive(Clone, Copy)]
pub struct SwitchState {
    /// The promoted type of the value.
    ty: Type,
    guard: Option<GuardId>,
    pub default: Option<(LabelId, Loc)>,
    /// The latest case label, and how many steps there were after it.
    latest: Option<(LabelId, usize)>,
    /// A `fallthrough` attribute has been seen since the latest case label.
    pub may_fall: bool,
}

impl Parser<'_> {
    pub(super) fn switch_statement(&mut self) -> Checked<()> {
        let (outer_scope, loc) = (self.enter_statement_scope(), self.advance());
        self.expect(T::LParen)?;
        let value = self.expression()?;
        let (value, written_type) = (self.value(value)?, self.ty(value));
        self.expect(T::RParen)?;
        if !self.class(value).is_integer() {
            bail!(
                self,
                self.loc(value),
                "a switch needs an integer, not '{}'",
                self.spell(written_type)
            );
        }
        let value = self.promote(value);
        let (ty, exit) = (
            self.types.plain(self.ty(value)),
            self.new_label(Symbol::EMPTY, loc),
        );
        let (step, base) = (self.stacks.steps.len(), self.stacks.cases.len());
        self.place(exit);
        let FunctionState { targets, guard, .. } = self.state();
        let switch = SwitchState {
            ty,
            guard: *guard,
            default: None,
            latest: None,
            may_fall: false,
        };
        let outer = (
            targets.break_to.replace(exit),
            targets.switch.replace(switch),
        );
        self.sub_statement(T::Switch, loc)?;
        let targets = &mut self.state().targets;
        let default = targets
            .switch
            .and_then(|switch| switch.default)
            .map(|(label, _)| label);
        (targets.break_to, targets.switch) = outer;
        self.sort_cases(ty, base);
        let cases = List::pop_from(&mut self.tree.cases, &mut self.stacks.cases, base);
        if self.pp.context.may_warn(Warning::Switch) && self.types.is_enum(written_type) {
            self.check_enum_switch(written_type, ty, cases, default.is_some(), loc);
        }
        self.stacks.steps[step].kind = StepKind::Switch {
            value,
            cases,
            default: default.unwrap_or(exit),
        };
        self.place(exit);
        self.leave_statement_scope(outer_scope);
        Ok(())
    }

    /// Gives the label if falling into it deserves a warning.
    pub(super) fn case_label(&mut self) -> Checked<Option<LabelId>> {
        let (before, keyword, loc) = (self.previous, self.token.kind, self.advance());
        let Some(switch) = self.state().targets.switch else {
            bail!(
                self,
                loc,
                "'{}' label is not within a switch",
                keyword.text()
            );
        };
        let range = if keyword == T::Case {
            Some(self.case_range(switch.ty)?)
        } else {
            None
        };
        self.expect(T::Colon)?;
        let guard = self.state().guard;
        if guard != switch.guard {
            self.check_jump(switch.guard, guard, loc)?;
        }
        let is_marker =
            |step: &Step| !Self::does_work(step) && !matches!(step.kind, StepKind::Label(_));
        let shared = switch
            .latest
            .filter(|&(_, steps)| self.stacks.steps[steps..].iter().all(is_marker));
        let label = shared.map_or_else(|| self.new_label(Symbol::EMPTY, loc), |(label, _)| label);
        if shared.is_none() {
            self.place(label);
        }
        let mut updated = SwitchState {
            latest: Some((label, self.stacks.steps.len())),
            may_fall: false,
            ..switch
        };
        match (range, switch.default) {
            (Some((low, high)), _)
                if self.case_key(switch.ty, low) > self.case_key(switch.ty, high) =>
            {
                warn!(self, Unnamed, loc, "empty case range");
            }
            (Some((low, high)), _) => self.stacks.cases.push(CaseRange {
                low,
                high,
                label,
                loc,
            }),
            (None, None) => updated.default = Some((label, loc)),
            (None, Some((_, earlier))) => {
                self.fail_with_note(
                    loc,
                    "more than one 'default' in a switch".into(),
                    earlier,
                    "the first is here",
                );
            }
        }
        self.state().targets.switch = Some(updated);
        let is_suspect = self.pp.context.may_warn(Warning::ImplicitFallthrough)
            && switch
                .latest
                .is_some_and(|(_, steps)| self.stacks.steps[steps..].iter().any(Self::does_work))
            && !switch.may_fall
            && !self.has_fallthrough_comment(before, loc);
        // A `goto` to a label just before this one is no fall, so it is the way into that label
        // that counts.
        let named = self
            .stacks
            .steps
            .iter()
            .rev()
            .take_while(|step| !Self::does_work(step))
            .filter_map(|step| match step.kind {
                StepKind::Label(named) if self.tree[named].name != Symbol::EMPTY => Some(named),
                _ => None,
            });
        Ok(is_suspect.then(|| named.last().unwrap_or(label)))
    }

    fn case_range(&mut self, ty: Type) -> Checked<(Bits, Bits)> {
        let low = self.integer_constant()?;
        let mut high = low;
        if self.at(T::Ellipsis) {
            let loc = self.advance();
            self.extension(loc, "case ranges");
            high = self.integer_constant()?;
        }
        Ok((
            Bits::new(self.types.wrap(ty, low) as u128),
            Bits::new(self.types.wrap(ty, high) as u128),
        ))
    }

    /// A number that orders case values as their type does.
    fn case_key(&self, ty: Type, value: Bits) -> u128 {
        value.get() ^ u128::from(self.types.is_signed(ty)) << 127
    }

    fn sort_cases(&mut self, ty: Type, base: usize) {
        let mut cases = std::mem::take(&mut self.stacks.cases);
        cases[base..].sort_by_key(|case| self.case_key(ty, case.low));
        for pair in cases[base..].windows(2) {
            if self.case_key(ty, pair[0].high) >= self.case_key(ty, pair[1].low) {
                self.fail_with_note(
                    pair[1].loc,
                    "duplicate case value".into(),
                    pair[0].loc,
                    "the other case is here",
                );
            }
        }
        self.stacks.cases = cases;
    }
}
