//! `switch` statements and their case labels.

use std::ops::RangeInclusive;

use planum_base::{Loc, Symbol, Warning};
use planum_ir::Bits;

use super::Checker;
use super::function::FunctionState;
use crate::list::List;
use crate::report::Checked;
use crate::tree::{CaseRange, ExprId, GuardId, LabelFlags, LabelId, Step, StepKind};
use crate::types::Type;

#[derive(Clone, Copy)]
pub struct SwitchState {
    /// The promoted type of the value.
    ty: Type,
    guard: Option<GuardId>,
    pub default: Option<(LabelId, Loc)>,
    /// The latest case label, and how many steps there were after it.
    latest: Option<(LabelId, usize)>,
    /// An attribute or comment has allowed falling through since the latest case label.
    may_fall: bool,
}

/// A `switch` whose body is being read.
pub struct OpenSwitch {
    value: ExprId,
    /// The value's type before its promotion.
    written_type: Type,
    exit: LabelId,
    /// The index of the step that is to choose among the cases.
    step: usize,
    first_case: usize,
    outer_break: Option<LabelId>,
    outer_switch: Option<SwitchState>,
}

impl Checker<'_> {
    pub fn open_switch(&mut self, value: ExprId, loc: Loc) -> Checked<OpenSwitch> {
        let written_type = self.ty(value);
        let value = self.value(value)?;
        if !self.class(value).is_integer() {
            bail!(
                self,
                self.loc(value),
                "a switch needs an integer, not '{}'",
                self.spell(written_type)
            );
        }
        let value = self.promote(value);
        let ty = self.types.plain(self.ty(value));
        let exit = self.unnamed_label(loc);
        // This holds the place of the step that chooses, until the cases are known.
        let step = self.stacks.steps.len();
        self.place(exit);
        let first_case = self.stacks.cases.len();
        let FunctionState { targets, guard, .. } = self.state();
        let switch = SwitchState {
            ty,
            guard: *guard,
            default: None,
            latest: None,
            may_fall: false,
        };
        let outer_break = targets.break_to.replace(exit);
        let outer_switch = targets.switch.replace(switch);
        Ok(OpenSwitch {
            value,
            written_type,
            exit,
            step,
            first_case,
            outer_break,
            outer_switch,
        })
    }

    pub fn close_switch(&mut self, open: OpenSwitch, loc: Loc) {
        let targets = &mut self.state().targets;
        targets.break_to = open.outer_break;
        let switch = std::mem::replace(&mut targets.switch, open.outer_switch);
        let SwitchState { ty, default, .. } = switch.expect("it is open");
        self.sort_cases(ty, open.first_case);
        let cases = List::pop_from(
            &mut self.tree.cases,
            &mut self.stacks.cases,
            open.first_case,
        );
        if self.context.may_warn(Warning::Switch) && self.types.is_enum(open.written_type) {
            self.check_enum_switch(open.written_type, ty, cases, default.is_some(), loc);
        }
        let default = default.map_or(open.exit, |(label, _)| label);
        self.stacks.steps[open.step].kind = StepKind::Switch {
            value: open.value,
            cases,
            default,
        };
        self.place(open.exit);
    }

    pub fn allow_fallthrough(&mut self) {
        if let Some(switch) = &mut self.state().targets.switch {
            switch.may_fall = true;
        }
    }

    /// The lowering gives the warning, since only it knows whether control gets there.
    pub fn warn_if_fallen_into(&mut self, label: LabelId) {
        self.tree[label].flags |= LabelFlags::WARN_FALLTHROUGH;
    }

    /// A case that is the body of an `if` is fallen into on purpose.
    fn is_after_condition(&self) -> bool {
        let last = self
            .stacks
            .steps
            .iter()
            .rfind(|step| !matches!(step.kind, StepKind::OpenScope));
        last.is_some_and(|step| matches!(step.kind, StepKind::JumpIf { .. }))
    }

    /// `values` is `None` for `default`. Gives the label if falling into it deserves a warning.
    pub fn add_case(
        &mut self,
        values: Option<RangeInclusive<i128>>,
        loc: Loc,
    ) -> Checked<Option<LabelId>> {
        let Some(mut switch) = self.state().targets.switch else {
            let keyword = if values.is_some() { "case" } else { "default" };
            bail!(self, loc, "'{keyword}' label is not within a switch");
        };
        let guard = self.state().guard;
        if guard != switch.guard {
            self.check_jump(switch.guard, guard, loc)?;
        }
        let is_suspect = self.context.may_warn(Warning::ImplicitFallthrough)
            && !switch.may_fall
            && !self.is_after_condition()
            && switch
                .latest
                .is_some_and(|(_, steps)| self.stacks.steps[steps..].iter().any(Self::does_work));
        let label = self.label_for_case(switch, loc);
        match (values, switch.default) {
            (Some(values), _) => self.add_case_range(switch.ty, values, label, loc),
            (None, None) => switch.default = Some((label, loc)),
            (None, Some((_, earlier))) => {
                let message = "more than one 'default' in a switch".into();
                self.fail_with_note(loc, message, earlier, "the first is here");
            }
        }
        switch.latest = Some((label, self.stacks.steps.len()));
        switch.may_fall = false;
        self.state().targets.switch = Some(switch);
        Ok(is_suspect.then(|| self.first_named_label_here().unwrap_or(label)))
    }

    /// Cases with nothing between them share one label, unless each is to be counted.
    fn label_for_case(&mut self, switch: SwitchState, loc: Loc) -> LabelId {
        let is_marker =
            |step: &Step| !Self::does_work(step) && !matches!(step.kind, StepKind::Label(_));
        if let Some((label, steps)) = switch.latest
            && !self.code.probes.contains(planum_target::Probes::ARC_COUNTS)
            && self.stacks.steps[steps..].iter().all(is_marker)
        {
            return label;
        }
        let label = self.unnamed_label(loc);
        self.tree[label].flags |= LabelFlags::CASE;
        self.place(label);
        label
    }

    /// A `goto` to a label just before a case is no fall, so it is the way into that label that
    /// counts.
    fn first_named_label_here(&self) -> Option<LabelId> {
        let idle = self
            .stacks
            .steps
            .iter()
            .rev()
            .take_while(|step| !Self::does_work(step));
        let named = idle.filter_map(|step| match step.kind {
            StepKind::Label(label) if self.tree[label].name != Symbol::EMPTY => Some(label),
            _ => None,
        });
        named.last()
    }

    fn add_case_range(&mut self, ty: Type, values: RangeInclusive<i128>, label: LabelId, loc: Loc) {
        let low = Bits::new(self.types.wrap(ty, *values.start()) as u128);
        let high = Bits::new(self.types.wrap(ty, *values.end()) as u128);
        if self.case_key(ty, low) > self.case_key(ty, high) {
            warn!(self, Unnamed, loc, "empty case range");
        } else {
            self.stacks.cases.push(CaseRange {
                low,
                high,
                label,
                loc,
            });
        }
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
