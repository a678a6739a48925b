//! Keeps a program's names and source lines text, in each form that the simulator writes.

/// For HTML and SVG, between tags or in a quoted attribute.
pub fn markup(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '&' | '<' | '>' | '"' | '\'' => escaped += &format!("&#{};", u32::from(letter)),
            '\t' | '\n' => escaped.push(letter),
            _ if letter.is_control() => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(letter),
        }
    }
    escaped
}

/// A JSON string, with its quotes.
pub fn json(text: &str) -> String {
    let mut escaped = String::from('"');
    for letter in text.chars() {
        match letter {
            ..' ' | '"' | '\\' => escaped += &format!("\\u{:04x}", u32::from(letter)),
            _ => escaped.push(letter),
        }
    }
    escaped + "\""
}
