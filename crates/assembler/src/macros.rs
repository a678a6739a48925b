//! The parameters and arguments of `.macro` and `.irp`, and their substitution.

use crate::cursor::{Cursor, is_name_byte};
use crate::source::{Outcome, Statement, string_length};

#[derive(Clone, Debug, Default)]
pub struct Parameter {
    pub name: String,
    pub value: String,
    is_required: bool,
    takes_rest: bool,
}

impl Parameter {
    pub fn new(name: &str, value: String) -> Parameter {
        Parameter {
            name: name.into(),
            value,
            ..Parameter::default()
        }
    }
}

pub struct Macro {
    /// With their defaults.
    pub parameters: Vec<Parameter>,
    pub body: Vec<Statement>,
}

/// Reads the arguments of one statement.
pub struct Arguments<'a> {
    pub cursor: Cursor<'a>,
    /// See [`crate::Syntax::argument_signs`].
    pub signs: &'static str,
}

impl Arguments<'_> {
    /// Reads one, and any comma after it. It loses its quotes.
    pub fn next(&mut self) -> Outcome<String> {
        let text = self.cursor.rest();
        let argument = if text.starts_with('"') {
            let quoted = self.cursor.take(string_length(text.as_bytes())?);
            quoted[1..quoted.len() - 1].into()
        } else {
            self.cursor.take(self.plain_length()?).trim_end().into()
        };
        self.cursor.eat(",");
        Ok(argument)
    }

    /// A space ends an argument only between two words, and outside parentheses.
    fn plain_length(&self) -> Outcome<usize> {
        let bytes = self.cursor.rest().as_bytes();
        let is_wordlike =
            |byte: u8| is_name_byte(byte) || byte == b'"' || self.signs.as_bytes().contains(&byte);
        let mut depth = 0;
        let mut at = 0;
        while at < bytes.len() {
            match bytes[at] {
                b'"' => at += string_length(&bytes[at..])? - 1,
                b'(' | b'[' => depth += 1,
                b')' | b']' => depth -= 1,
                b',' => break,
                b' ' if depth == 0 && bytes.get(at + 1).copied().is_some_and(is_wordlike) => {
                    if bytes[at - 1] == b')' && is_name_byte(bytes[at + 1]) {
                        return Err("the arguments of a macro need a comma here".into());
                    }
                    if is_wordlike(bytes[at - 1]) {
                        break;
                    }
                }
                _ => {}
            }
            at += 1;
        }
        Ok(at)
    }

    /// Those of a definition: `name[:req|:vararg][=default]`.
    pub fn parameters(&mut self) -> Outcome<Vec<Parameter>> {
        let mut parameters = Vec::new();
        self.cursor.eat(",");
        while !self.cursor.is_at_end() {
            let mut parameter = Parameter::new(&self.cursor.name()?, String::new());
            if self.cursor.eat(":") {
                match self.cursor.word() {
                    "req" => parameter.is_required = true,
                    "vararg" => parameter.takes_rest = true,
                    other => return Err(format!("a parameter cannot be '{other}'")),
                }
            }
            if self.cursor.eat("=") {
                parameter.value = self.next()?;
            } else {
                self.cursor.eat(",");
            }
            parameters.push(parameter);
        }
        Ok(parameters)
    }

    /// Those of a call, by position or as `name=value`.
    pub fn bind(&mut self, parameters: &[Parameter]) -> Outcome<Vec<Parameter>> {
        let mut bound = parameters.to_vec();
        let mut positions = 0..bound.len();
        while !self.cursor.is_at_end() {
            let position = match self.keyword() {
                Some(name) => bound.iter().position(|parameter| parameter.name == name),
                None => positions.next(),
            };
            let parameter = &mut bound[position.ok_or("a macro has no such parameter")?];
            let value = match parameter.takes_rest {
                true => self.cursor.take_rest().into(),
                false => self.next()?,
            };
            if !value.is_empty() {
                parameter.value = value;
            }
        }
        let is_missing = |own: &&Parameter| own.is_required && own.value.is_empty();
        match bound.iter().find(is_missing) {
            Some(missing) => Err(format!("a macro needs its argument '{}'", missing.name)),
            None => Ok(bound),
        }
    }

    fn keyword(&mut self) -> Option<String> {
        let mut ahead = self.cursor;
        let name = ahead.word();
        if name.is_empty() || !ahead.eat("=") || ahead.peek() == Some(b'=') {
            return None;
        }
        self.cursor = ahead;
        Some(name.into())
    }
}

/// A statement of a body with its arguments in it. `count` is what `\@` stands for.
pub fn substitute(mut text: &str, arguments: &[Parameter], count: u32) -> String {
    let mut result = String::with_capacity(text.len());
    while let Some((before, after)) = text.split_once('\\') {
        result += before;
        let length = after.bytes().take_while(|&byte| is_name_byte(byte)).count();
        let name = &after[..length];
        text = if let Some(argument) = arguments.iter().find(|own| own.name == name) {
            result += &argument.value;
            &after[length..]
        } else if let Some(rest) = after.strip_prefix("()") {
            rest
        } else if let Some(rest) = after.strip_prefix('@') {
            result += &count.to_string();
            rest
        } else {
            result.push('\\');
            after
        };
    }
    result + text
}
