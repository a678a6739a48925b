//! Version scripts, which say what is exported and under which version.
//!
//! ```text
//! script:  (NAME? '{' entry* '}' PARENT* ';')*
//! entry:   global ':' | local ':' | PATTERN ';' | '"' NAME '"' ';'
//! ```

use rustc_hash::FxHashMap;

use super::tokens::{self, Token};

pub struct Node<'a> {
    /// Empty for a script that only says what is exported.
    pub name: &'a [u8],
    pub parents: Vec<&'a [u8]>,
}

/// What a script says of a symbol, and the node that says it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Verdict {
    pub is_global: bool,
    pub node: usize,
}

#[derive(Default)]
pub struct VersionScript<'a> {
    pub nodes: Vec<Node<'a>>,
    /// For each name, in the order of the script.
    names: FxHashMap<&'a [u8], Vec<Verdict>>,
    patterns: Vec<(&'a [u8], Verdict)>,
}

impl<'a> VersionScript<'a> {
    /// Adds the nodes of a file. `None` if it has what the grammar above lacks, or makes no sense.
    pub fn read(&mut self, text: &'a [u8]) -> Option<()> {
        let tokens = tokens::split(text, b"{};:")?;
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            rest = self.node(rest)?;
        }
        let has_nameless = self.nodes.iter().any(|node| node.name.is_empty());
        (self.nodes.len() == 1 || !has_nameless && !tokens.is_empty()).then_some(())
    }

    fn node<'t>(&mut self, tokens: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
        let (name, body) = match *tokens {
            [Token::Word(name), Token::Mark(b'{'), ref body @ ..] => (name, body),
            [Token::Mark(b'{'), ref body @ ..] => (&[][..], body),
            _ => return None,
        };
        if self.node_named(name).is_some() {
            return None;
        }
        let mut rest = self.entries(body)?;
        let mut parents = Vec::new();
        while let [Token::Word(parent), ref after @ ..] = *rest {
            self.node_named(parent)?;
            parents.push(parent);
            rest = after;
        }
        self.nodes.push(Node { name, parents });
        rest.strip_prefix(&[Token::Mark(b';')])
    }

    /// Reads up to the brace that ends a node, and returns what follows it.
    fn entries<'t>(&mut self, mut rest: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
        let mut verdict = Verdict {
            is_global: true,
            node: self.nodes.len(),
        };
        loop {
            match *rest {
                [Token::Mark(b'}'), ref after @ ..] => return Some(after),
                [Token::Word(b"global"), Token::Mark(b':'), ..] if verdict.is_global => {}
                [Token::Word(b"local"), Token::Mark(b':'), ..] => verdict.is_global = false,
                [Token::Word(word), Token::Mark(b';'), ..] if is_pattern(word) => {
                    self.patterns.push((word, verdict));
                }
                [
                    Token::Word(name) | Token::Quoted(name),
                    Token::Mark(b';'),
                    ..,
                ] => {
                    self.names.entry(name).or_default().push(verdict);
                }
                _ => return None,
            }
            rest = &rest[2..];
        }
    }

    pub fn node_named(&self, name: &[u8]) -> Option<usize> {
        self.nodes.iter().position(|node| node.name == name)
    }

    pub fn has_versions(&self) -> bool {
        self.nodes.iter().any(|node| !node.name.is_empty())
    }

    fn exact_verdicts(&self, symbol: &[u8]) -> &[Verdict] {
        self.names.get(symbol).map_or(&[], Vec::as_slice)
    }

    /// As in GNU ld, a name beats a pattern, which beats a lone `*`. Between patterns, `global`
    /// beats `local`, and then the later one wins.
    pub fn verdict(&self, symbol: &[u8]) -> Option<Verdict> {
        if let Some(&first) = self.exact_verdicts(symbol).first() {
            return Some(first);
        }
        let matching = self
            .patterns
            .iter()
            .filter(|(pattern, _)| fits(pattern, symbol));
        let best = matching.max_by_key(|(pattern, verdict)| (*pattern != b"*", verdict.is_global));
        best.map(|&(_, verdict)| verdict)
    }

    /// Whether one node, taken alone, makes a symbol local.
    pub fn node_hides(&self, node: usize, symbol: &[u8]) -> bool {
        let says = |is_global: bool| {
            let wanted = Verdict { is_global, node };
            let mut patterns = self.patterns.iter();
            self.exact_verdicts(symbol).contains(&wanted)
                || patterns.any(|&(pattern, verdict)| verdict == wanted && fits(pattern, symbol))
        };
        says(false) && !says(true)
    }
}

fn is_pattern(word: &[u8]) -> bool {
    word.iter().any(|byte| matches!(byte, b'*' | b'?' | b'['))
}

fn fits(pattern: &[u8], symbol: &[u8]) -> bool {
    pattern == b"*" || fast_glob::glob_match(pattern, symbol)
}
