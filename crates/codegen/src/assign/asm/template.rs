//! The text of inline assembly, with its operands filled in.

use std::borrow::Cow;
use std::iter::Peekable;
use std::str::Chars;

use planum_ir::{AsmOperand, AsmRole, EntityRef, InlineAsm, Type};

use super::{AsmDialect, AsmPlace, Request};
use crate::assign::Emitter;
use crate::code::{AsmPiece, AsmText};
use crate::machine::Label;

/// The operand whose place this one has.
fn holder(role: AsmRole, number: usize) -> usize {
    match role {
        AsmRole::Tied(output) => output.into(),
        _ => number,
    }
}

/// The name of an operand's register, if that is of a kind which holds no values. Each such operand
/// gets the first that is neither clobbered nor an earlier one's.
fn special_register<M: AsmDialect>(
    asm: &InlineAsm,
    number: usize,
) -> Result<Option<&'static str>, String> {
    let Some(operand) = asm.operands.get(number) else {
        return Ok(None);
    };
    let names = M::special_registers(&operand.constraint);
    if names.is_empty() {
        return Ok(None);
    }
    let takes_one = |other: &&AsmOperand| {
        !matches!(other.role, AsmRole::Tied(_)) && M::special_registers(&other.constraint) == names
    };
    let earlier = asm.operands[..holder(operand.role, number)].iter();
    let is_clobbered = |name: &str| asm.clobbers.iter().any(|clobber| clobber == name);
    let mut free = names.iter().copied().filter(|name| !is_clobbered(name));
    match free.nth(earlier.filter(takes_one).count()) {
        Some(name) => Ok(Some(name)),
        None => Err(format!(
            "impossible constraint '{}' in 'asm'",
            operand.constraint
        )),
    }
}

/// The template, with the instructions that turn its flag outputs and its operands in special
/// registers into values.
fn with_moves<'a, M: AsmDialect>(
    asm: &'a InlineAsm,
    requests: &[Request<'_>],
) -> Result<Cow<'a, str>, String> {
    let mut template = Cow::from(&asm.template);
    for (number, operand) in asm.operands.iter().enumerate() {
        let request = requests
            .iter()
            .rfind(|own| usize::from(own.part.operand) == number);
        let ty = match request {
            Some(request) if request.part.index == 0 => request.ty,
            _ => Type::I64,
        };
        let is_output = matches!(operand.role, AsmRole::Output { .. });
        match M::move_text(
            &operand.constraint,
            holder(operand.role, number),
            ty,
            is_output,
        ) {
            Some(text) if is_output => template = format!("{template}\n\t{text}").into(),
            Some(text) => template = format!("{text}\n\t{template}").into(),
            None => {}
        }
        if !operand.constraint.starts_with('@') || operand.constraint.starts_with(InlineAsm::GOTO) {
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

/// What follows the template of an `asm goto` that keeps its switch.
fn ways_out<M: AsmDialect>(asm: &InlineAsm) -> String {
    const END: &str = ".Lgoto%=_0";
    let operand = asm.operands.len() - 1;
    let mut text = format!("\n\t{}", M::set_text(operand, 0));
    for number in 1..=asm.label_count() {
        let set = M::set_text(operand, number);
        text += &format!("\n\t{}\n%l{number}:\n\t{set}", M::jump_text(END));
    }
    format!("{text}\n{END}:")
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

fn take_digits(rest: &mut Peekable<Chars<'_>>) -> String {
    std::iter::from_fn(|| rest.next_if(char::is_ascii_digit)).collect()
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
        takes_edges: bool,
    ) -> Result<AsmText, String> {
        let mut template = with_moves::<M>(asm, requests)?;
        let label_count = asm.label_count();
        if label_count > 0 && !takes_edges {
            template.to_mut().push_str(&ways_out::<M>(asm));
        }
        let unique = format!("{}{:06}", self.func.id.index(), self.new_label().index());
        let mut text = AsmText::default();
        let mut rest = template.chars().peekable();
        while let Some(next) = rest.next() {
            match next {
                '{' | '}' if M::HAS_DIALECTS => {}
                '|' if M::HAS_DIALECTS && is_within_braces(&rest) => {
                    while rest.next_if(|&other| other != '}').is_some() {}
                }
                '%' if rest.next_if_eq(&'=').is_some() => text.push(&unique),
                '%' if label_count > 0 && rest.next_if_eq(&'l').is_some() => {
                    let number = take_digits(&mut rest).parse().ok();
                    let number =
                        number.filter(|&number| (1..=label_count as u32).contains(&number));
                    match number.ok_or("invalid label in 'asm goto'")? {
                        number if takes_edges => text.pieces.push(AsmPiece::Label(Label(number))),
                        number => text.push(&format!(".Lgoto{unique}_{number}")),
                    }
                }
                '%' => self.fill_escape(asm, &mut rest, requests, &mut text)?,
                _ => text.push_char(next),
            }
        }
        Ok(text)
    }

    /// Reads what follows a `%`: a sign, or the number of an operand behind an optional letter.
    fn fill_escape(
        &self,
        asm: &InlineAsm,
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
        let digits = take_digits(rest);
        if modifier.is_none()
            && let Ok(number) = digits.parse()
            && let Some(name) = special_register::<M>(asm, number)?
        {
            text.push(&format!("%{name}"));
            return Ok(());
        }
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
