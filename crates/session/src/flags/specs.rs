//! `-specs=FILE`, as far as distributions use it: text added to a few of gcc's specs, made of
//! flags and of conditions such as `%{!shared:-pie}`.

use std::ffi::OsString;

use crate::error::Result;
use crate::host::Host;

/// Their words are flags for the compiler.
const COMPILER_SPECS: [&str; 5] = ["self_spec", "cc1", "cc1_options", "cpp", "cpp_options"];

/// Fails with what is not understood.
type Understood<T> = std::result::Result<T, String>;

const MAX_DEPTH: u32 = 64;

/// Replaces each `-specs=` with the words that its file gives, after all the others.
pub fn expand(words: Vec<OsString>, host: &dyn Host) -> Result<Vec<OsString>> {
    let (files, mut words): (Vec<_>, Vec<_>) =
        words.into_iter().partition(|word| path_in(word).is_some());
    for path in files.iter().filter_map(path_in) {
        let text = host
            .read(path.as_ref())
            .map_err(|error| format!("cannot read spec file '{path}': {error}"))?;
        add_specs(&String::from_utf8_lossy(&text), &mut words)
            .map_err(|what| format!("{path}: {what} is not supported in a spec file"))?;
    }
    Ok(words)
}

fn path_in(word: &OsString) -> Option<&str> {
    let word = word.to_str()?;
    word.strip_prefix("-specs=")
        .or(word.strip_prefix("--specs="))
}

fn add_specs(text: &str, words: &mut Vec<OsString>) -> Understood<()> {
    let mut lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with('#'));
    while let Some(heading) = lines.find(|line| !line.is_empty()) {
        let name = heading
            .strip_prefix('*')
            .and_then(|rest| rest.strip_suffix(':'));
        let name = name.filter(|name| *name == "link" || COMPILER_SPECS.contains(name));
        let name = name.ok_or_else(|| format!("'{heading}'"))?;
        let body: Vec<&str> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
        let body = body.join(" ");
        let added = body
            .strip_prefix('+')
            .ok_or_else(|| format!("replacing '{name}'"))?;
        for word in evaluate(added, words, 0)?.split_whitespace() {
            words.extend((name == "link").then(|| "-Xlinker".into()));
            words.push(word.into());
        }
    }
    Ok(())
}

fn evaluate(mut text: &str, words: &[OsString], depth: u32) -> Understood<String> {
    let mut result = String::new();
    while let Some((plain, rest)) = text.split_once('%') {
        result += plain;
        let (condition, then, after) = match split_condition(rest) {
            Some(parts) if depth < MAX_DEPTH => parts,
            _ => return Err(format!("'%{}'", rest.split(' ').next().unwrap_or_default())),
        };
        if holds(condition, words) {
            result += &evaluate(then, words, depth + 1)?;
        }
        text = after;
    }
    Ok(result + text)
}

/// Cuts `{CONDITION:THEN}AFTER` into its parts.
fn split_condition(text: &str) -> Option<(&str, &str, &str)> {
    let (condition, rest) = text.strip_prefix('{')?.split_once(':')?;
    if condition.contains(['%', '}', '&']) || condition.starts_with(['.', ',', '<']) {
        return None;
    }
    let mut depth = 1;
    for (at, sign) in rest.char_indices() {
        match sign {
            '{' => depth += 1,
            '}' if depth == 1 => return Some((condition, &rest[..at], &rest[at + 1..])),
            '}' => depth -= 1,
            ';' => break,
            _ => {}
        }
    }
    None
}

fn holds(condition: &str, words: &[OsString]) -> bool {
    let is_given = |pattern: &str| {
        let mut flags = words
            .iter()
            .filter_map(|word| word.to_str()?.strip_prefix('-'));
        flags.any(|flag| match pattern.strip_suffix('*') {
            Some(start) => flag.starts_with(start),
            None => flag == pattern,
        })
    };
    condition
        .split('|')
        .any(|test| match test.strip_prefix('!') {
            Some(pattern) => !is_given(pattern),
            None => is_given(test),
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_specs(text: &str, given: &str) -> Understood<String> {
        let mut words: Vec<OsString> = given.split(' ').map(Into::into).collect();
        add_specs(text, &mut words)?;
        Ok(words.join(" ".as_ref()).display().to_string())
    }

    #[test]
    fn flags_are_added_where_their_conditions_hold() {
        let text = "*self_spec:\n+ %{!static:%{!shared:-pie}} %{O*|g:-DX}\n\n*link:\n+ -z now\n";
        let linker = "-Xlinker -z -Xlinker now";
        assert_eq!(
            with_specs(text, "-O2"),
            Ok(format!("-O2 -pie -DX {linker}"))
        );
        assert_eq!(with_specs(text, "-shared"), Ok(format!("-shared {linker}")));
    }

    #[test]
    fn the_rest_of_the_language_is_refused() {
        for (text, fault) in [
            ("%rename link old_link", "'%rename link old_link'"),
            ("*link:\n-z now", "replacing 'link'"),
            ("*cc1:\n+ %{!g:%:find-plugindir()}", "'%:find-plugindir()'"),
            ("*cc1:\n+ %{g:", "'%{g:'"),
        ] {
            assert_eq!(with_specs(text, "-c"), Err(fault.into()));
        }
    }
}
