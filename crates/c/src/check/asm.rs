//! `asm` statements, and `asm` outside functions.

use planum_base::{Loc, Symbol};
use planum_ir::{AsmOperand, AsmRole, Assembly, InlineAsm, Rank};
use planum_target::OptLevel;

use super::Checker;
use crate::report::Checked;
use crate::tree::{Asm, ExprId, ExprKind, StepKind};
use crate::types::{Class, Quals};

/// gcc's limit.
const MAX_OPERANDS: usize = 30;

pub struct WrittenOperand {
    pub name: Option<Symbol>,
    pub constraint: String,
    pub expr: ExprId,
    pub loc: Loc,
}

#[derive(Default)]
pub struct WrittenAsm {
    pub template: String,
    /// It has no colon, so nothing in its template is special.
    pub is_basic: bool,
    pub is_volatile: bool,
    /// The outputs come first.
    pub operands: Vec<WrittenOperand>,
    pub outputs: usize,
    pub clobbers: Vec<String>,
}

impl Checker<'_> {
    pub fn file_scope_assembly(&mut self, text: String) {
        // As in gcc, assembly comes before everything else if definitions may be reordered.
        let is_optimizing = self.context.options().settings.opt_level != OptLevel::O0;
        let rank = if is_optimizing && !self.options.keeps_order {
            Rank::default()
        } else {
            self.globals.next_rank()
        };
        self.globals.assembly.push(Assembly { text, rank });
    }

    pub fn assembly_statement(&mut self, written: WrittenAsm, loc: Loc) -> Checked<()> {
        if written.operands.len() > MAX_OPERANDS {
            bail!(self, loc, "more than {MAX_OPERANDS} operands in 'asm'");
        }
        self.check_operand_names(&written.operands)?;
        let template = if written.is_basic {
            self.escape_template(&written.template)
        } else {
            self.number_operands(&written.template, &written.operands, loc)?
        };
        let mut asm = InlineAsm {
            template,
            volatile: written.is_volatile || written.outputs == 0,
            clobbers_memory: written.is_basic,
            ..InlineAsm::default()
        };
        for clobber in &written.clobbers {
            match clobber.as_str() {
                "memory" => asm.clobbers_memory = true,
                "cc" | "flags" | "fpsr" | "dirflag" | "" => {}
                register => asm
                    .clobbers
                    .push(register.trim_start_matches(['%', '#']).into()),
            }
        }
        let operands = self.classify_operands(&mut asm, &written.operands, written.outputs)?;
        let id = self.tree.add_asm(Asm { asm, operands });
        self.step(StepKind::Asm(id), loc);
        Ok(())
    }

    fn check_operand_names(&mut self, operands: &[WrittenOperand]) -> Checked<()> {
        for (index, operand) in operands.iter().enumerate() {
            let is_taken = operands[..index]
                .iter()
                .any(|earlier| earlier.name == operand.name);
            if operand.name.is_some() && is_taken {
                bail!(self, operand.loc, "two 'asm' operands have the same name");
            }
        }
        Ok(())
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
        let mut numbered = String::new();
        let mut rest = template;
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
        let mut exprs = Vec::new();
        let mut updated = Vec::new();
        for (number, operand) in written.iter().enumerate() {
            let is_output = number < outputs;
            let text = operand.constraint.as_str();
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
