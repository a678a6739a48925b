//! The linker scripts that stand in for a library, such as glibc's `libc.so`.
//!
//! ```text
//! script:  (OUTPUT_FORMAT '(' format ')' | INPUT list | GROUP list)*
//! list:    '(' (PATH | -lNAME | AS_NEEDED list | ',')* ')'
//! ```

use super::tokens::{self, Token};
use crate::files::as_path;
use crate::options::{Input, Mode, Source};

/// The inputs that a script names. `None` if it says anything else.
pub fn parse(text: &[u8], mode: Mode) -> Option<Vec<Input<'_>>> {
    let tokens = tokens::split(text, b"(),;")?;
    let mut rest = &tokens[..];
    let mut inputs = Vec::new();
    loop {
        rest = match rest {
            [] => return Some(inputs),
            [Token::Mark(b';'), rest @ ..] => rest,
            [
                Token::Word(b"OUTPUT_FORMAT"),
                Token::Mark(b'('),
                Token::Word(b"elf64-x86-64" | b"elf64-littleaarch64")
                | Token::Quoted(b"elf64-x86-64" | b"elf64-littleaarch64"),
                Token::Mark(b')'),
                rest @ ..,
            ] => rest,
            [Token::Word(b"INPUT"), Token::Mark(b'('), rest @ ..] => list(rest, mode, &mut inputs)?,
            [Token::Word(b"GROUP"), Token::Mark(b'('), rest @ ..] => {
                inputs.push(Input::StartGroup);
                let rest = list(rest, mode, &mut inputs)?;
                inputs.push(Input::EndGroup);
                rest
            }
            _ => return None,
        };
    }
}

/// Reads up to the parenthesis that ends a list, and returns what follows it.
fn list<'t, 'a>(
    mut rest: &'t [Token<'a>],
    mode: Mode,
    inputs: &mut Vec<Input<'a>>,
) -> Option<&'t [Token<'a>]> {
    let mut open_as_needed = 0;
    loop {
        let (&token, after) = rest.split_first()?;
        rest = after;
        let source = match token {
            Token::Mark(b')') if open_as_needed == 0 => return Some(rest),
            Token::Mark(b')') => {
                open_as_needed -= 1;
                continue;
            }
            Token::Word(b"AS_NEEDED") => {
                rest = rest.strip_prefix(&[Token::Mark(b'(')])?;
                open_as_needed += 1;
                continue;
            }
            Token::Mark(b',') => continue,
            Token::Mark(_) | Token::Word([b'=' | b'$', ..]) => return None,
            Token::Word([b'-', b'l', name @ ..]) => Source::Library(name),
            Token::Word(path) | Token::Quoted(path) => Source::Path(as_path(path)),
        };
        let as_needed = mode.as_needed || open_as_needed > 0;
        inputs.push(Input::File(source, Mode { as_needed, ..mode }));
    }
}
