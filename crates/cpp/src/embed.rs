//! `#embed` and `__has_embed` (C23 6.10.4).

use planum_base::{Diagnostic, Loc};

use crate::files::describe;
use crate::{Preprocessor, Token, TokenFlags, TokenKind, limits};

#[derive(Default)]
struct Parameters {
    limit: Option<usize>,
    prefix: Vec<Token>,
    suffix: Vec<Token>,
    if_empty: Vec<Token>,
    unknown: Option<Token>,
}

impl Preprocessor {
    pub(crate) fn embed(&mut self, loc: Loc) {
        let request = self
            .header_name()
            .and_then(|name| Some((name, self.embed_parameters(TokenKind::EndOfLine)?)));
        self.end_directive();
        let Some((name, parameters)) = request else {
            return;
        };
        if let Some(unknown) = parameters.unknown {
            return self.context.error(
                unknown.loc,
                format!("unknown embed parameter '{}'", self.display(unknown)),
            );
        }
        let Some(path) = self.find_resource(&name) else {
            return self.report_missing(&name);
        };
        let mut bytes = Vec::new();
        if let Err(error) = self.host.read(&path, &mut bytes) {
            return self.context.report(Diagnostic::fatal(
                name.loc,
                format!("{}: {}", path.display(), describe(&error)),
            ));
        }
        self.add_dependency(path, self.files.current().is_system);
        bytes.truncate(parameters.limit.unwrap_or(usize::MAX));
        if bytes.len() > limits::EMBED_BYTES {
            return self.exceed("embedded bytes", limits::EMBED_BYTES, name.loc);
        }
        if bytes.is_empty() {
            return self
                .expander
                .pending
                .extend(parameters.if_empty.iter().rev());
        }
        let comma = Token::new(TokenKind::Comma, loc);
        let numbers: Vec<Token> = (0..=255)
            .map(|n: u8| self.make_token(comma, TokenKind::Number, n.to_string().as_bytes()))
            .collect();
        let pending = &mut self.expander.pending;
        pending.extend(parameters.suffix.iter().rev());
        pending.extend(
            bytes
                .iter()
                .rev()
                .flat_map(|&byte| [comma, numbers[usize::from(byte)]])
                .skip(1),
        );
        pending.extend(parameters.prefix.iter().rev());
        self.expander.carried = TokenFlags::SPACING;
    }

    /// The value of `__has_embed`, whose opening parenthesis has been read.
    pub(crate) fn has_embed(&mut self) -> Option<u32> {
        let name = self.header_name()?;
        let parameters = self.embed_parameters(TokenKind::RParen)?;
        let mut bytes = Vec::new();
        let is_readable = self
            .find_resource(&name)
            .is_some_and(|path| self.host.read(&path, &mut bytes).is_ok());
        Some(match is_readable && parameters.unknown.is_none() {
            false => 0,
            true if bytes.is_empty() || parameters.limit == Some(0) => 2,
            true => 1,
        })
    }

    fn embed_parameters(&mut self, end: TokenKind) -> Option<Parameters> {
        let mut parameters = Parameters::default();
        let mut name = self.next_expanded();
        while name.kind != end {
            if name.kind != TokenKind::Identifier {
                self.context
                    .error(name.loc, "expected the name of an embed parameter");
                return None;
            }
            let mut next = self.next_expanded();
            let mut is_scoped = false;
            while next.kind == TokenKind::Colon {
                self.next_expanded();
                is_scoped = true;
                next = self.next_expanded();
                if next.kind == TokenKind::Identifier {
                    next = self.next_expanded();
                }
            }
            let mut operand = Vec::new();
            if next.kind == TokenKind::LParen {
                operand = self.parenthesized(next)?;
                next = self.next_expanded();
            }
            match self.display(name).trim_matches('_') {
                _ if is_scoped => parameters.unknown = Some(name),
                "limit" => {
                    parameters.limit = usize::try_from(self.evaluate_tokens(&operand, name)?).ok();
                    if parameters.limit.is_none() {
                        self.context.error(name.loc, "the limit is negative");
                        return None;
                    }
                }
                "prefix" => parameters.prefix = operand,
                "suffix" => parameters.suffix = operand,
                "if_empty" => parameters.if_empty = operand,
                _ => parameters.unknown = Some(name),
            }
            name = next;
        }
        Some(parameters)
    }

    /// The expanded tokens up to the parenthesis that closes `open`.
    pub(crate) fn parenthesized(&mut self, open: Token) -> Option<Vec<Token>> {
        let mut tokens = Vec::new();
        let mut depth = 0usize;
        loop {
            let token = self.next_expanded();
            match token.kind {
                TokenKind::RParen if depth == 0 => return Some(tokens),
                TokenKind::RParen => depth -= 1,
                TokenKind::LParen => depth += 1,
                TokenKind::EndOfLine | TokenKind::Eof => {
                    self.context.error(open.loc, "missing ')'");
                    return None;
                }
                _ => {}
            }
            tokens.push(token);
        }
    }
}
