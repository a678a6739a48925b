//! Evaluates the expression of `#if` (C11 6.10.1).

use planum_base::{Loc, Symbol, Warning};

use crate::{Number, Preprocessor, Standard, Token, TokenKind, limits, parse_number};

/// An `intmax_t` or `uintmax_t`.
#[derive(Clone, Copy)]
struct Value {
    bits: i64,
    is_unsigned: bool,
}

impl Value {
    fn signed(bits: impl Into<i64>) -> Value {
        Value {
            bits: bits.into(),
            is_unsigned: false,
        }
    }

    fn widened(self) -> i128 {
        if self.is_unsigned {
            (self.bits as u64).into()
        } else {
            self.bits.into()
        }
    }
}

/// An error that has been reported.
struct Reported;

type Evaluated = Result<Value, Reported>;

struct Evaluator<'a> {
    pp: &'a mut Preprocessor,
    token: Token,
    depth: u32,
    /// False in an operand that `&&`, `||` or `?:` passes over.
    is_live: bool,
    /// How many operands and operators have been read, and the last name that `defined` was applied
    /// to.
    parts: u32,
    tested: Option<Symbol>,
}

impl Preprocessor {
    /// Evaluates the rest of the line. If that is `!defined NAME`, also returns the name.
    pub(crate) fn evaluate_condition(&mut self) -> (bool, Option<Symbol>) {
        let outer_call = std::mem::replace(&mut self.expander.outermost, Loc::NONE);
        let mut evaluator = Evaluator::new(self);
        let first = evaluator.token;
        let holds = evaluator.whole().is_ok_and(|value| value.bits != 0);
        let tested = evaluator.tested;
        // The two parts are `!` and the `defined` with its operand.
        let is_lone_negation = first.kind == TokenKind::Bang && evaluator.parts == 2;
        let has_macros = std::mem::replace(&mut self.expander.outermost, outer_call) != Loc::NONE;
        if is_lone_negation && !has_macros {
            (holds, tested)
        } else {
            (holds, None)
        }
    }

    /// Evaluates tokens that are not in the flow of the file.
    pub(crate) fn evaluate_tokens(&mut self, tokens: &[Token], end: Token) -> Option<i128> {
        let base = self.expander.pending.len();
        self.expander
            .pending
            .push(Token::new(TokenKind::EndOfLine, end.loc));
        self.expander.pending.extend(tokens.iter().rev());
        let value = Evaluator::new(self).whole();
        while !self.next_raw().ends_line() {}
        self.expander.pending.truncate(base);
        value.ok().map(Value::widened)
    }
}

fn precedence(kind: TokenKind) -> u8 {
    use TokenKind::*;
    match kind {
        Star | Slash | Percent => 12,
        Plus | Minus => 11,
        Shl | Shr => 10,
        Less | Greater | LessEq | GreaterEq => 9,
        EqEq | BangEq => 8,
        Amp => 7,
        Caret => 6,
        Pipe => 5,
        AmpAmp => 4,
        PipePipe => 3,
        Question => 2,
        Comma => 1,
        _ => 0,
    }
}

impl Evaluator<'_> {
    fn new(pp: &mut Preprocessor) -> Evaluator<'_> {
        Evaluator {
            token: pp.next_expanded(),
            pp,
            depth: 0,
            is_live: true,
            parts: 0,
            tested: None,
        }
    }

    fn advance(&mut self) -> Token {
        self.parts += 1;
        std::mem::replace(&mut self.token, self.pp.next_expanded())
    }

    fn fail<T>(&mut self, at: Token, message: impl std::fmt::Display) -> Result<T, Reported> {
        self.pp.context.error(at.loc, message);
        Err(Reported)
    }

    fn expect(&mut self, kind: TokenKind) -> Result<(), Reported> {
        if self.token.kind != kind {
            let found = self.pp.display(self.token);
            return self.fail(
                self.token,
                format!(
                    "expected '{}' in the expression, found '{found}'",
                    kind.text()
                ),
            );
        }
        self.advance();
        Ok(())
    }

    /// `expression end-of-line`
    fn whole(&mut self) -> Evaluated {
        let value = self.operators(1)?;
        if !self.token.ends_line() {
            return self.fail(
                self.token,
                format!(
                    "missing binary operator before token '{}'",
                    self.pp.display(self.token)
                ),
            );
        }
        Ok(value)
    }

    fn nested(&mut self, is_live: bool, parse: impl FnOnce(&mut Self) -> Evaluated) -> Evaluated {
        if self.depth == limits::CONDITION_DEPTH {
            self.pp.exceed(
                "nested operators in #if",
                limits::CONDITION_DEPTH as usize,
                self.token.loc,
            );
            return Err(Reported);
        }
        let was_live = self.is_live;
        self.depth += 1;
        self.is_live = was_live && is_live;
        let value = parse(self);
        self.depth -= 1;
        self.is_live = was_live;
        value
    }

    /// `unary (binary-operator unary | '?' expression ':' unary)*`, through the operators that
    /// bind at least as tightly as `weakest`.
    fn operators(&mut self, weakest: u8) -> Evaluated {
        let mut left = self.unary()?;
        while precedence(self.token.kind) >= weakest {
            let operator = self.advance();
            let level = precedence(operator.kind);
            let is_true = left.bits != 0;
            if operator.kind == TokenKind::Question {
                let then = self.nested(is_true, |this| this.operators(1))?;
                self.expect(TokenKind::Colon)?;
                let otherwise = self.nested(!is_true, |this| this.operators(level))?;
                let bits = if is_true { then.bits } else { otherwise.bits };
                left = Value {
                    bits,
                    is_unsigned: then.is_unsigned || otherwise.is_unsigned,
                };
                continue;
            }
            let is_live = match operator.kind {
                TokenKind::AmpAmp => is_true,
                TokenKind::PipePipe => !is_true,
                _ => true,
            };
            let right = self.nested(is_live, |this| this.operators(level + 1))?;
            left = self.apply(operator, left, right)?;
        }
        Ok(left)
    }

    fn apply(&mut self, operator: Token, left: Value, right: Value) -> Evaluated {
        use TokenKind::*;
        let is_unsigned = left.is_unsigned || right.is_unsigned;
        let a = Value {
            is_unsigned,
            ..left
        }
        .widened();
        let b = Value {
            is_unsigned,
            ..right
        }
        .widened();
        let exact = match operator.kind {
            Comma => return Ok(right),
            AmpAmp => return Ok(Value::signed(a != 0 && b != 0)),
            PipePipe => return Ok(Value::signed(a != 0 || b != 0)),
            Less => return Ok(Value::signed(a < b)),
            Greater => return Ok(Value::signed(a > b)),
            LessEq => return Ok(Value::signed(a <= b)),
            GreaterEq => return Ok(Value::signed(a >= b)),
            EqEq => return Ok(Value::signed(a == b)),
            BangEq => return Ok(Value::signed(a != b)),
            Shl | Shr => {
                let count = if operator.kind == Shl {
                    right.widened()
                } else {
                    -right.widened()
                }
                .clamp(-64, 64);
                let shifted = if count >= 0 {
                    left.widened() << count
                } else {
                    left.widened() >> -count
                };
                return Ok(Value {
                    bits: shifted as i64,
                    ..left
                });
            }
            Slash | Percent if b == 0 && self.is_live => {
                return self.fail(operator, "division by zero in #if");
            }
            Slash => a.checked_div(b).unwrap_or(0),
            Percent => a.checked_rem(b).unwrap_or(0),
            Star => a.wrapping_mul(b),
            Plus => a + b,
            Minus => a - b,
            Amp => a & b,
            Caret => a ^ b,
            _ => a | b,
        };
        if !is_unsigned && self.is_live && i64::try_from(exact).is_err() {
            let message = "integer overflow in preprocessor expression";
            self.pp
                .context
                .tolerate(Warning::Unnamed, operator.loc, message);
        }
        Ok(Value {
            bits: exact as i64,
            is_unsigned,
        })
    }

    /// `unary-operator unary | '(' expression ')' | number | character | defined | name`
    fn unary(&mut self) -> Evaluated {
        let token = self.token;
        let value = match token.kind {
            TokenKind::Plus | TokenKind::Minus | TokenKind::Tilde | TokenKind::Bang => {
                self.advance();
                let operand = self.nested(true, Self::unary)?;
                return Ok(match token.kind {
                    TokenKind::Minus => Value {
                        bits: operand.bits.wrapping_neg(),
                        ..operand
                    },
                    TokenKind::Tilde => Value {
                        bits: !operand.bits,
                        ..operand
                    },
                    TokenKind::Bang => Value::signed(operand.bits == 0),
                    _ => operand,
                });
            }
            TokenKind::LParen => {
                self.advance();
                let value = self.nested(true, |this| this.operators(1))?;
                self.expect(TokenKind::RParen)?;
                return Ok(value);
            }
            TokenKind::Number => self.number(token)?,
            TokenKind::CharLiteral => {
                let is_unsigned = self.pp.is_unsigned(self.pp.encoding(token));
                Value {
                    bits: self.pp.char_value(token),
                    is_unsigned,
                }
            }
            TokenKind::Identifier if token.symbol() == self.pp.macros.defined => self.defined()?,
            TokenKind::Identifier => self.name(token),
            TokenKind::EndOfLine => return self.fail(token, "expected a value in the expression"),
            _ => {
                let text = self.pp.display(token);
                return self.fail(
                    token,
                    format!("token '{text}' is not valid here in a preprocessor expression"),
                );
            }
        };
        self.advance();
        Ok(value)
    }

    fn number(&mut self, token: Token) -> Evaluated {
        match parse_number(self.pp.spelling(token)) {
            Ok(Number::Integer(integer)) if !integer.is_imaginary => {
                if integer.overflowed {
                    self.pp.context.tolerate(
                        Warning::Unnamed,
                        token.loc,
                        "integer constant is too large for its type",
                    );
                }
                let bits = integer.value as i64;
                Ok(Value {
                    bits,
                    is_unsigned: integer.is_unsigned || bits < 0,
                })
            }
            Ok(_) => self.fail(token, "a preprocessor expression may hold only integers"),
            Err(message) => self.fail(token, message),
        }
    }

    fn name(&mut self, token: Token) -> Value {
        let name = self.pp.context.names.name(token.symbol());
        if self.pp.options.language.dialect.standard >= Standard::C23
            && matches!(name, "true" | "false")
        {
            return Value::signed(name == "true");
        }
        if self.is_live && self.pp.context.may_warn(Warning::Undef) {
            let message = format!("'{name}' is not defined, and evaluates to 0");
            self.pp.context.warn(Warning::Undef, token.loc, message);
        }
        Value::signed(0)
    }

    /// `'defined' (name | '(' name ')')`
    fn defined(&mut self) -> Evaluated {
        let has_parens = self.pp.take_open_paren();
        let name = self.pp.next_raw();
        if name.kind != TokenKind::Identifier {
            return self.fail(name, "operator 'defined' requires an identifier");
        }
        if has_parens && self.pp.next_raw().kind != TokenKind::RParen {
            return self.fail(name, "missing ')' after 'defined'");
        }
        self.tested = Some(name.symbol());
        Ok(Value::signed(self.pp.macros.is_defined(name.symbol())))
    }
}
