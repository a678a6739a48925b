//! Macros and repetitions, whose statements become an input of their own.

use std::rc::Rc;

use super::{Reader, label};
use crate::cursor::Cursor;
use crate::macros::{Arguments, Macro, Parameter, substitute};
use crate::source::{self, Outcome, Statement};

/// The bytes of text that macros and repetitions may make in all.
const MOST_EXPANDED_BYTES: usize = 1 << 28;

/// The name of the directive that a statement is, without its dot.
fn directive_of(statement: &str) -> Option<String> {
    let mut cursor = Cursor::new(statement);
    while label(&mut cursor).is_some() {}
    Some(cursor.word().strip_prefix('.')?.to_ascii_lowercase())
}

impl Reader<'_> {
    /// Takes the statements up to the directive that closes the one just read.
    fn body(&mut self, openers: &[&str], closer: &str) -> Outcome<Vec<Statement>> {
        let input = self.inputs.last_mut().expect("a statement is being read");
        let mut body = Vec::new();
        let mut depth = 0;
        for mut statement in &mut input.statements {
            match directive_of(&statement.text).as_deref() {
                Some(name) if openers.contains(&name) => depth += 1,
                Some(name) if name == closer && depth > 0 => depth -= 1,
                Some(name) if name == closer => {
                    // Only its labels belong to the body.
                    let labels = statement.text.rfind(':').map_or(0, |colon| colon + 1);
                    statement.text.truncate(labels);
                    body.push(statement);
                    return Ok(body);
                }
                _ => {}
            }
            body.push(statement);
        }
        Err(format!("'.{closer}' is missing"))
    }

    fn arguments<'t>(&self, cursor: &mut Cursor<'t>) -> Arguments<'t> {
        Arguments {
            cursor: Cursor::new(cursor.take_rest()),
            signs: self.syntax.argument_signs,
        }
    }

    pub(super) fn define_macro(&mut self, cursor: &mut Cursor<'_>) -> Outcome<()> {
        let name = cursor.name()?.to_ascii_lowercase();
        let definition = Macro {
            parameters: self.arguments(cursor).parameters()?,
            body: self.body(&["macro"], "endm")?,
        };
        match self.macros.insert(name.clone(), Rc::new(definition)) {
            Some(_) => Err(format!("the macro '{name}' is already defined")),
            None => Ok(()),
        }
    }

    pub(super) fn call(&mut self, called: &Macro, mut cursor: Cursor<'_>) -> Outcome<()> {
        let arguments = self.arguments(&mut cursor).bind(&called.parameters)?;
        let mut statements = Vec::new();
        self.expand(&called.body, &arguments, &mut statements)?;
        self.macro_calls += 1;
        for statement in &mut statements {
            statement.place = self.program.place.clone();
        }
        self.push_input(statements, true)
    }

    pub(super) fn leave_macro(&mut self) -> Outcome<()> {
        let innermost = self.inputs.iter().rposition(|input| input.is_macro);
        let innermost = innermost.ok_or("'.exitm' is outside any macro")?;
        self.conditions.truncate(self.inputs[innermost].conditions);
        self.inputs.truncate(innermost);
        Ok(())
    }

    pub(super) fn repeat(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Outcome<()> {
        let mut statements = Vec::new();
        let body = self.body(&["rept", "irp", "irpc"], "endr")?;
        if name == "rept" {
            let count: usize = self.program.small(cursor)?;
            let size: usize = body.iter().map(cost).sum();
            self.spend(size.saturating_mul(count))?;
            statements.extend(std::iter::repeat_n(&body, count).flatten().cloned());
            return self.push_input(statements, false);
        }
        let parameter = cursor.name()?;
        cursor.eat(",");
        let mut arguments = self.arguments(cursor);
        let mut values = vec![arguments.next()?];
        while !arguments.cursor.is_at_end() {
            values.push(arguments.next()?);
        }
        if name == "irpc" {
            values = values.concat().chars().map(String::from).collect();
        }
        for value in values {
            self.expand(&body, &[Parameter::new(&parameter, value)], &mut statements)?;
        }
        self.push_input(statements, false)
    }

    fn expand(
        &mut self,
        body: &[Statement],
        arguments: &[Parameter],
        into: &mut Vec<Statement>,
    ) -> Outcome<()> {
        for statement in body {
            let start = into.len();
            if statement.text.contains('\\') {
                // An argument may hold several statements.
                let text = substitute(&statement.text, arguments, self.macro_calls);
                let place = statement.place.clone();
                into.extend(source::split(text.as_bytes(), place, self.syntax.comment)?);
            } else {
                into.push(statement.clone());
            }
            self.spend(into[start..].iter().map(cost).sum())?;
        }
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Outcome<()> {
        self.expanded_bytes = self.expanded_bytes.saturating_add(bytes);
        match self.expanded_bytes <= MOST_EXPANDED_BYTES {
            true => Ok(()),
            false => Err("macros and repetitions make too much text".into()),
        }
    }
}

fn cost(statement: &Statement) -> usize {
    size_of::<Statement>() + statement.text.len()
}
