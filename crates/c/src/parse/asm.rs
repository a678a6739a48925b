//! `asm` statements, and `asm` outside functions.

use planum_base::{Loc, Symbol};
use planum_cpp::TokenKind as T;
use planum_ir::{AsmOperand, AsmRole, InlineAsm};

use super::Parser;
use crate::report::Checked;
use crate::tree::{Asm, ExprId, ExprKind, StepKind};
use crate::types::{Class, Quals};

/// gcc's limit.
const MAX_OPERANDS: usize = 30;

struct WrittenOperand {
    name: Option<Symbol>,
    constraint: String,
    expr: ExprId,
    loc: Loc,
}

impl Parser<'_> {
    pub(super) fn file_scope_asm(&mut self) -> Checked<()> {
        self.advance();
        self.eat(T::Volatile);
        self.expect(T::LParen)?;
        let text = self.string_text()?;
        self.expect(T::RParen)?;
        // As in gcc, assembly comes before everything else if definitions may be reordered.
        let rank = if self.options.keeps_order
            || self.pp.options.settings.opt_level == planum_target::OptLevel::O0
        {
            self.globals.next_rank()
        } else {
            planum_ir::Rank::default()
        };
        self.output
            .module
            .assembly
            .push(planum_ir::Assembly { text, rank });
        self.expect(T::Semicolon).map(drop)
    }

    pub(super) fn asm_statement(&mut self) -> Checked<()> {
        let (loc, mut asm) = (self.advance(), InlineAsm::default());
        while matches!(self.token.kind, T::Volatile | T::Inline | T::Goto) {
            if self.at(T::Goto) {
                bail!(self, self.token.loc, "'asm goto' is not supported");
            }
            asm.volatile |= self.at(T::Volatile);
            self.advance();
        }
        self.expect(T::LParen)?;
        let (template, is_basic) = (self.string_text()?, !self.at(T::Colon));
        let mut written = Vec::new();
        self.asm_operands(&mut written)?;
        let outputs = written.len();
        self.asm_operands(&mut written)?;
        if self.eat(T::Colon) && !self.at(T::RParen) {
            self.asm_clobbers(&mut asm)?;
        }
        self.expect(T::RParen)?;
        if written.len() > MAX_OPERANDS {
            bail!(self, loc, "more than {MAX_OPERANDS} operands in 'asm'");
        }
        asm.volatile |= outputs == 0;
        asm.clobbers_memory |= is_basic;
        asm.template = if is_basic {
            self.escape_template(&template)
        } else {
            self.number_operands(&template, &written, loc)?
        };
        let operands = self.classify_operands(&mut asm, &written, outputs)?;
        let id = self.tree.add_asm(Asm { asm, operands });
        self.step(StepKind::Asm(id), loc);
        self.expect(T::Semicolon).map(drop)
    }

    fn asm_operands(&mut self, written: &mut Vec<WrittenOperand>) -> Checked<()> {
        if !self.eat(T::Colon) || self.at(T::Colon) || self.at(T::RParen) {
            return Ok(());
        }
        loop {
            let mut name = None;
            if self.eat(T::LBracket) {
                name = Some(self.identifier()?.0);
                self.expect(T::RBracket)?;
            }
            let (loc, constraint) = (self.token.loc, self.string_text()?);
            if name.is_some() && written.iter().any(|operand| operand.name == name) {
                bail!(self, loc, "two 'asm' operands have the same name");
            }
            self.expect(T::LParen)?;
            written.push(WrittenOperand {
                name,
                constraint,
                expr: self.expression()?,
                loc,
            });
            self.expect(T::RParen)?;
            if !self.eat(T::Comma) {
                return Ok(());
            }
        }
    }

    fn asm_clobbers(&mut self, asm: &mut InlineAsm) -> Checked<()> {
        loop {
            match self.string_text()?.as_str() {
                "memory" => asm.clobbers_memory = true,
                "cc" | "flags" | "fpsr" | "dirflag" | "" => {}
                register => asm
                    .clobbers
                    .push(register.trim_start_matches(['%', '#']).into()),
            }
            if !self.eat(T::Comma) {
                return Ok(());
            }
        }
    }

    /// In a basic `asm` no character is special.
    fn escape_template(&self, template: &str) -> String {
        let special = self.target.record().inline_assembly.special_characters;
        let is_special = |c| special.contains(c);
        template
            .chars()
            .flat_map(|c| is_special(c).then_some('%').into_iter().chain([c]))
            .collect()
    }

    /// Replaces each `%[name]` by the operand's number, and checks the numbers.
    fn number_operands(
        &mut self,
        template: &str,
        written: &[WrittenOperand],
        loc: Loc,
    ) -> Checked<String> {
        let (mut numbered, mut rest) = (String::new(), template);
        let count = written.len()
            + written
                .iter()
                .filter(|operand| operand.constraint.contains('+'))
                .count();
        while let Some((text, after)) = rest.split_once('%') {
            let modifier =
                usize::from(after.starts_with(|c: char| c == '%' || c.is_ascii_alphabetic()));
            numbered.extend([text, "%", &after[..modifier]]);
            rest = &after[modifier..];
            if after.starts_with('%') {
                continue;
            }
            let digits = &rest[..rest.bytes().take_while(u8::is_ascii_digit).count()];
            if let Some((name, after)) = rest
                .strip_prefix('[')
                .and_then(|inside| inside.split_once(']'))
            {
                numbered += &self.operand_named(name, written, loc)?.to_string();
                rest = after;
            } else if !digits.is_empty()
                && !digits.parse().is_ok_and(|number: usize| number < count)
            {
                bail!(self, loc, "'asm' has no operand {digits}");
            }
        }
        Ok(numbered + rest)
    }

    fn operand_named(
        &mut self,
        name: &str,
        written: &[WrittenOperand],
        loc: Loc,
    ) -> Checked<usize> {
        match written
            .iter()
            .position(|operand| operand.name.is_some_and(|symbol| self.name(symbol) == name))
        {
            Some(number) => Ok(number),
            None => bail!(self, loc, "'asm' has no operand named '{name}'"),
        }
    }

    fn classify_operands(
        &mut self,
        asm: &mut InlineAsm,
        written: &[WrittenOperand],
        outputs: usize,
    ) -> Checked<Vec<ExprId>> {
        let (mut exprs, mut updated) = (Vec::new(), Vec::new());
        for (number, operand) in written.iter().enumerate() {
            let (is_output, text) = (number < outputs, operand.constraint.as_str());
            if is_output != text.contains(['=', '+']) {
                bail!(
                    self,
                    operand.loc,
                    "the constraint of an output, and only of an output, has '=' or '+'"
                );
            }
            let mut constraint: String =
                text.chars().filter(|c| !"=+&%,?!* ".contains(*c)).collect();
            let mut expr = operand.expr;
            if is_output {
                expr = self.without_idle_casts(expr);
            }
            let role = if self.is_memory_operand(&constraint, expr) {
                self.check_memory_operand(expr, is_output)?;
                AsmRole::Memory { written: is_output }
            } else if is_output {
                self.check_modifiable(expr, "an 'asm' output")?;
                if text.contains('+') {
                    updated.push(number);
                }
                AsmRole::Output {
                    early: text.contains('&'),
                }
            } else {
                expr = self.value(expr)?;
                match self.tied_output(&constraint, written, outputs, operand.loc)? {
                    Some(output) if let AsmRole::Output { .. } = asm.operands[output].role => {
                        AsmRole::Tied(output as u8)
                    }
                    Some(_) => bail!(
                        self,
                        operand.loc,
                        "a matching constraint needs an output in a register"
                    ),
                    None => AsmRole::Input,
                }
            };
            if !matches!(role, AsmRole::Memory { .. }) {
                self.check_register_operand(expr, operand.loc)?;
                if let ExprKind::Local(local) = self.tree[expr].kind
                    && self.tree[local].register != Symbol::EMPTY
                {
                    let label = self.name(self.tree[local].register);
                    constraint = crate::tree::operand_in_register(role, label).constraint;
                }
            }
            if let AsmRole::Tied(output) = role {
                constraint = asm.operands[usize::from(output)].constraint.clone();
            }
            asm.operands.push(AsmOperand { role, constraint });
            exprs.push(expr);
        }
        for output in updated {
            let constraint = asm.operands[output].constraint.clone();
            asm.operands.push(AsmOperand {
                role: AsmRole::Tied(output as u8),
                constraint,
            });
            exprs.push(exprs[output]);
        }
        Ok(exprs)
    }

    /// gcc lets an output be cast to a type of the same size, as old arithmetic headers do.
    fn without_idle_casts(&self, mut expr: ExprId) -> ExprId {
        while let ExprKind::Convert(inner) = self.tree[expr].kind {
            let is_word =
                |expr| self.class(expr).is_integer() || self.class(expr) == Class::Pointer;
            let keeps_size = self.types.size(self.ty(inner)) == self.types.size(self.ty(expr));
            if !(is_word(inner) && is_word(expr) && keeps_size) {
                break;
            }
            expr = inner;
        }
        expr
    }

    /// Where a constraint allows both, a register is chosen for whatever fits one.
    fn is_memory_operand(&self, constraint: &str, expr: ExprId) -> bool {
        let memory_letters = self.target.record().inline_assembly.memory_constraints;
        let is_memory = |c| memory_letters.contains(c);
        let fits_register = self.fits_register(expr)
            && self.types.size(self.ty(expr)) <= self.target.pointer_bytes().into();
        let allows_register = constraint
            .chars()
            .any(|c| !is_memory(c) && !"in".contains(c));
        let allows_memory = constraint.chars().any(|c| is_memory(c) || "gX".contains(c));
        let decays = matches!(self.class(expr), Class::Array | Class::Function) && allows_register;
        allows_memory
            && !decays
            && !(allows_register && (fits_register || constraint.contains(['x', 'f'])))
    }

    fn fits_register(&self, expr: ExprId) -> bool {
        let ty = self.ty(expr);
        match self.types.class(ty) {
            Class::Void | Class::Array | Class::Function => false,
            Class::Struct | Class::Union | Class::Complex => {
                matches!(self.types.size(ty), 1 | 2 | 4 | 8)
            }
            _ => true,
        }
    }

    fn check_register_operand(&mut self, expr: ExprId, loc: Loc) -> Checked<()> {
        if !self.fits_register(expr) {
            bail!(
                self,
                loc,
                "an 'asm' operand of type '{}' does not fit a register",
                self.spell(self.ty(expr))
            );
        }
        Ok(())
    }

    fn check_memory_operand(&mut self, expr: ExprId, is_output: bool) -> Checked<()> {
        if self.bit_field(expr).is_some()
            || !self.tree.is_lvalue(expr) && (is_output || self.class(expr) == Class::Void)
        {
            bail!(self, self.loc(expr), "this 'asm' operand has no address");
        }
        if is_output && self.ty(expr).is(Quals::CONST) {
            bail!(self, self.loc(expr), "this 'asm' output is read-only");
        }
        self.note_addressed(expr);
        Ok(())
    }

    fn tied_output(
        &mut self,
        constraint: &str,
        written: &[WrittenOperand],
        outputs: usize,
        loc: Loc,
    ) -> Checked<Option<usize>> {
        let number = match constraint
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'))
        {
            Some(name) => self.operand_named(name, written, loc)?,
            None => match constraint
                .trim_matches(|c: char| !c.is_ascii_digit())
                .parse()
            {
                Ok(number) => number,
                Err(_) => return Ok(None),
            },
        };
        if number >= outputs {
            bail!(self, loc, "a matching constraint must name an output");
        }
        Ok(Some(number))
    }
}
