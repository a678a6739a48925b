//! `.if` and its kin.

use super::Reader;
use crate::cursor::Cursor;
use crate::source::Outcome;
use crate::symbols::Definition;

/// The state of an `.if` that is open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    Holds,
    /// A later branch may still hold.
    Waits,
    Done,
}

impl Reader<'_> {
    pub(super) fn is_skipping(&self) -> bool {
        self.conditions
            .last()
            .is_some_and(|&own| own != Condition::Holds)
    }

    /// Obeys `.if` and its kin, and gives whether the directive was one.
    pub(super) fn conditional(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Outcome<bool> {
        let state_for = |holds| match holds {
            true => Condition::Holds,
            false => Condition::Waits,
        };
        if let Some(test) = name.strip_prefix("if") {
            let state = match self.is_skipping() {
                true => Condition::Done,
                false => state_for(self.holds(test, cursor)?),
            };
            self.conditions.push(state);
        } else if matches!(name, "else" | "elseif" | "endif") {
            let old = self.conditions.pop();
            let old = old.ok_or_else(|| format!("'.{name}' follows no '.if'"))?;
            let state = match (name, old) {
                ("endif", _) => return Ok(true),
                ("else", Condition::Waits) => Condition::Holds,
                (_, Condition::Waits) => state_for(self.holds("", cursor)?),
                _ => Condition::Done,
            };
            self.conditions.push(state);
        } else {
            return Ok(false);
        }
        if self.is_skipping() {
            cursor.take_rest();
        }
        Ok(true)
    }

    /// `test` is what follows `.if` in the name.
    fn holds(&mut self, test: &str, cursor: &mut Cursor<'_>) -> Outcome<bool> {
        let program = &mut self.program;
        Ok(match test {
            "" | "ne" => program.constant(cursor)? != 0,
            "eq" => program.constant(cursor)? == 0,
            "lt" => program.constant(cursor)? < 0,
            "le" => program.constant(cursor)? <= 0,
            "gt" => program.constant(cursor)? > 0,
            "ge" => program.constant(cursor)? >= 0,
            "b" | "nb" => cursor.take_rest().is_empty() == (test == "b"),
            "def" | "ndef" | "notdef" if !self.is_alone => {
                let found = program.symbols.find(&cursor.name()?);
                let is_defined = |id| program.symbols[id].definition != Definition::None;
                found.is_some_and(is_defined) == (test == "def")
            }
            "c" | "nc" => {
                let both = cursor.take_rest().split_once(',');
                let (first, second) = both.ok_or("'.ifc' needs two texts")?;
                let letters = |text: &str| text.replace(' ', "");
                (letters(first) == letters(second)) == (test == "c")
            }
            "eqs" | "nes" => {
                let first = cursor.string()?;
                cursor.expect(",")?;
                (first == cursor.string()?) == (test == "eqs")
            }
            _ => return Err(format!("unknown directive '.if{test}'")),
        })
    }
}
