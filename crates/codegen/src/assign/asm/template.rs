//! The text of inline assembly, with its operands filled in.

use planum_ir::{AsmRole, InlineAsm};

use super::{AsmDialect, Request};
use crate::{AsmText, Emitter};

/// The template, followed by the instructions that turn its flag outputs into values.
pub(super) fn with_conditions<M: AsmDialect>(asm: &InlineAsm) -> Result<String, String> {
    let mut template = asm.template.clone();
    for (number, operand) in asm
        .operands
        .iter()
        .enumerate()
        .filter(|(_, operand)| operand.constraint.starts_with('@'))
    {
        let condition = operand
            .constraint
            .strip_prefix("@cc")
            .filter(|_| matches!(operand.role, AsmRole::Output { .. }));
        let capture = condition.and_then(|condition| M::capture_condition(condition, number));
        template += &capture
            .ok_or_else(|| format!("impossible constraint '{}' in 'asm'", operand.constraint))?;
    }
    Ok(template)
}

impl<M: AsmDialect> Emitter<'_, M> {
    pub(super) fn fill_template(
        &mut self,
        template: &str,
        requests: &[Request<'_>],
    ) -> Result<AsmText, String> {
        let mut out = AsmText::default();
        let mut rest = template.chars().peekable();
        let unique = format!(
            "{}{:06}",
            planum_ir::EntityRef::index(self.func.id),
            self.new_label().index()
        );
        while let Some(next) = rest.next() {
            match next {
                '{' | '}' if M::HAS_DIALECTS => {}
                '|' if M::HAS_DIALECTS
                    && rest.clone().find(|&later| matches!(later, '{' | '}')) == Some('}') =>
                {
                    while rest.next_if(|&other| other != '}').is_some() {}
                }
                '%' if let Some(literal) =
                    rest.next_if(|&next| matches!(next, '%' | '{' | '|' | '}')) =>
                {
                    out.text.push(literal)
                }
                '%' if rest.next_if_eq(&'=').is_some() => out.text.push_str(&unique),
                '%' => {
                    let modifier = rest.next_if(char::is_ascii_alphabetic);
                    let digits: String =
                        std::iter::from_fn(|| rest.next_if(char::is_ascii_digit)).collect();
                    let place = digits
                        .parse()
                        .ok()
                        .and_then(|number: usize| requests.get(number)?.place);
                    if place
                        .and_then(|place| M::print(self, place, modifier, &mut out))
                        .is_none()
                    {
                        return Err(format!(
                            "invalid operand '%{}{digits}' in 'asm'",
                            modifier.map(String::from).unwrap_or_default()
                        ));
                    }
                }
                _ => out.text.push(next),
            }
        }
        Ok(out)
    }
}
