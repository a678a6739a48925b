//! The text of inline assembly, with its operands filled in.

use std::borrow::Cow;
use std::iter::Peekable;
use std::str::Chars;

use planum_ir::{AsmRole, EntityRef, InlineAsm};

use super::{AsmDialect, AsmPlace, Request};
use crate::assign::Emitter;
use crate::code::AsmText;

/// The template, followed by the instructions that turn its flag outputs into values.
fn with_conditions<M: AsmDialect>(asm: &InlineAsm) -> Result<Cow<'_, str>, String> {
    let mut template = Cow::from(&asm.template);
    for (number, operand) in asm.operands.iter().enumerate() {
        if !operand.constraint.starts_with('@') {
            continue;
        }
        let capture = match (operand.role, operand.constraint.strip_prefix("@cc")) {
            (AsmRole::Output { .. }, Some(condition)) => M::capture_condition(condition, number),
            _ => None,
        };
        let impossible = || format!("impossible constraint '{}' in 'asm'", operand.constraint);
        template.to_mut().push_str(&capture.ok_or_else(impossible)?);
    }
    Ok(template)
}

/// The place of the operand with this number, put together from those of its parts.
fn place_of(requests: &[Request<'_>], number: u8) -> Result<Option<AsmPlace>, String> {
    let parts = requests
        .iter()
        .filter(|request| request.part.operand == number);
    let places: Vec<AsmPlace> = parts.filter_map(|request| request.place).collect();
    match places[..] {
        [] => Ok(None),
        [whole] => Ok(Some(whole)),
        [AsmPlace::Reg(first, _), AsmPlace::Reg(second, _)] => {
            Ok(Some(AsmPlace::Pair(first, second)))
        }
        _ => Err("an operand of 'asm' does not fit in two registers".into()),
    }
}

/// Whether the next brace closes one, so that a bar before it lies between alternatives.
fn is_within_braces(rest: &Peekable<Chars<'_>>) -> bool {
    rest.clone().find(|&later| matches!(later, '{' | '}')) == Some('}')
}

impl<M: AsmDialect> Emitter<'_, M> {
    pub(super) fn fill_template(
        &mut self,
        asm: &InlineAsm,
        requests: &[Request<'_>],
    ) -> Result<AsmText, String> {
        let template = with_conditions::<M>(asm)?;
        let statement_number = self.new_label().index();
        let mut text = AsmText::default();
        let mut rest = template.chars().peekable();
        while let Some(next) = rest.next() {
            match next {
                '{' | '}' if M::HAS_DIALECTS => {}
                '|' if M::HAS_DIALECTS && is_within_braces(&rest) => {
                    while rest.next_if(|&other| other != '}').is_some() {}
                }
                '%' if rest.next_if_eq(&'=').is_some() => {
                    text.push(&format!("{}{statement_number:06}", self.func.id.index()));
                }
                '%' => self.fill_escape(&mut rest, requests, &mut text)?,
                _ => text.push_char(next),
            }
        }
        Ok(text)
    }

    /// Reads what follows a `%`: a sign, or the number of an operand behind an optional letter.
    fn fill_escape(
        &self,
        rest: &mut Peekable<Chars<'_>>,
        requests: &[Request<'_>],
        text: &mut AsmText,
    ) -> Result<(), String> {
        if let Some(meaning) = rest.peek().and_then(|&sign| M::punctuation(sign)) {
            rest.next();
            text.push(meaning);
            return Ok(());
        }
        if let Some(literal) = rest.next_if(|next| matches!(next, '%' | '{' | '|' | '}')) {
            text.push_char(literal);
            return Ok(());
        }
        let modifier = rest.next_if(char::is_ascii_alphabetic);
        let digits: String = std::iter::from_fn(|| rest.next_if(char::is_ascii_digit)).collect();
        let place = match digits.parse() {
            Ok(number) => place_of(requests, number)?,
            Err(_) => None,
        };
        let printed = place.and_then(|place| M::print(self, place, modifier, text));
        printed.ok_or_else(|| {
            let letter = modifier.map(String::from).unwrap_or_default();
            format!("invalid operand '%{letter}{digits}' in 'asm'")
        })
    }
}
