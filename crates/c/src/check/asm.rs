//! `asm` statements, and `asm` outside functions.

use planum_base::{Loc, Symbol};
use planum_ir::{AsmOperand, AsmRole, Assembly, InlineAsm, Rank};
use planum_target::OptLevel;

use super::Checker;
use super::builtin_table::BuiltinCall;
use crate::report::Checked;
use crate::tree::{Asm, ExprId, ExprKind, StepKind};
use crate::types::{Class, Quals, Type};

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
    pub labels: Vec<(Symbol, Loc)>,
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
        if written.operands.len() + written.labels.len() > MAX_OPERANDS {
            bail!(self, loc, "more than {MAX_OPERANDS} operands in 'asm'");
        }
        self.check_operand_names(&written.operands)?;
        let template = if written.is_basic {
            self.escape_template(&written.template)
        } else {
            self.number_operands(&written, loc)?
        };
        let mut asm = InlineAsm {
            template,
            volatile: written.is_volatile || written.outputs == 0 || !written.labels.is_empty(),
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
        let mut operands = self.classify_operands(&mut asm, &written.operands, written.outputs)?;
        self.fill_size_suffixes(&mut asm, &operands);
        let mut way_out = None;
        if !written.labels.is_empty() {
            asm.operands.push(AsmOperand {
                role: AsmRole::Output { early: false },
                constraint: format!("{}{}", InlineAsm::GOTO, written.labels.len()),
            });
            let local = self.temporary(Type::INT, loc);
            operands.push(self.node(ExprKind::Local(local), Type::INT, loc));
            way_out = operands.last().copied();
        }
        let id = self.tree.add_asm(Asm { asm, operands });
        self.step(StepKind::Asm(id), loc);
        match way_out {
            Some(way_out) => self.switch_to_labels(way_out, &written.labels, loc),
            None => Ok(()),
        }
    }

    /// `switch (number) { case 1: goto first; case 2: goto second; }`
    fn switch_to_labels(
        &mut self,
        number: ExprId,
        labels: &[(Symbol, Loc)],
        loc: Loc,
    ) -> Checked<()> {
        let switch = self.open_switch(number, loc)?;
        for (number, &(name, name_loc)) in (1..).zip(labels) {
            self.add_case(Some(number..=number), loc)?;
            self.goto(name, name_loc, loc);
        }
        self.close_switch(switch, loc);
        Ok(())
    }

    /// The IR does not know the size of an operand in memory, which x86's `%z` asks for.
    fn fill_size_suffixes(&self, asm: &mut InlineAsm, operands: &[ExprId]) {
        let suffixes = self.target.record().inline_assembly.size_suffixes;
        // From the last, since `%z1` begins `%z10`.
        for (number, (operand, &expr)) in asm.operands.iter().zip(operands).enumerate().rev() {
            if !matches!(operand.role, AsmRole::Memory { .. }) || self.class(expr).is_float() {
                continue;
            }
            let size = self.types.size(self.ty(expr));
            if let Some(suffix) = suffixes.get(size.trailing_zeros() as usize) {
                asm.template = asm.template.replace(&format!("%z{number}"), suffix);
            }
        }
    }

    /// `__builtin_mips_cache(operation, address)`
    pub(super) fn cache_operation(&mut self, call: BuiltinCall<'_>) -> Checked<ExprId> {
        let operation = self.argument(call.args, 0, Type::INT)?;
        let address = self.pointer_argument(call.args, 1)?;
        let input = |constraint: &str| AsmOperand {
            role: AsmRole::Input,
            constraint: constraint.into(),
        };
        let asm = InlineAsm {
            template: "cache %0, 0(%1)".into(),
            operands: vec![input("n"), input("r")],
            volatile: true,
            clobbers_memory: true,
            ..InlineAsm::default()
        };
        let operands = vec![operation, address];
        Ok(self.asm_expression(Asm { asm, operands }, call.loc))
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

    /// Replaces each `%[name]` by the operand's number, and checks the numbers. Labels come after all
    /// operands, and are numbered again from 1.
    fn number_operands(&mut self, asm: &WrittenAsm, loc: Loc) -> Checked<String> {
        let (template, written) = (asm.template.as_str(), &asm.operands);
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
            if after.starts_with('l') && !asm.labels.is_empty() {
                let (label, length) = self.label_in_template(asm, rest, count, loc)?;
                numbered += &(label + 1).to_string();
                rest = &rest[length..];
            } else if let Some((name, after)) = rest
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

    /// The position of the label that `text` begins with, and the length of its name or number.
    fn label_in_template(
        &mut self,
        asm: &WrittenAsm,
        text: &str,
        operand_count: usize,
        loc: Loc,
    ) -> Checked<(usize, usize)> {
        let digits = &text[..text.bytes().take_while(u8::is_ascii_digit).count()];
        let name = text
            .strip_prefix('[')
            .and_then(|inside| inside.split_once(']'));
        let (position, length) = match name {
            Some((name, _)) => {
                let mut labels = asm.labels.iter();
                (
                    labels.position(|label| self.name(label.0) == name),
                    name.len() + 2,
                )
            }
            None => {
                let number = digits.parse::<usize>().ok();
                (
                    number.and_then(|number| number.checked_sub(operand_count)),
                    digits.len(),
                )
            }
        };
        match position.filter(|&position| position < asm.labels.len()) {
            Some(position) => Ok((position, length)),
            None => bail!(self, loc, "'asm goto' has no label '%l{}'", &text[..length]),
        }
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
            // A global register holds its value already, and tools cannot follow a stack pointer
            // that is put back. A constant keeps the numbers of later operands.
            if let ExprKind::Local(local) = self.tree[exprs[output]].kind
                && self.tree[local]
                    .flags
                    .contains(crate::tree::LocalFlags::PINNED)
            {
                asm.operands.push(AsmOperand {
                    role: AsmRole::Input,
                    constraint: "i".into(),
                });
                exprs.push(self.int(0, crate::types::Type::INT, self.loc(exprs[output])));
                continue;
            }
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
            && !(allows_register
                && (fits_register
                    || constraint.chars().any(|c| {
                        self.target
                            .record()
                            .inline_assembly
                            .float_constraints
                            .contains(c)
                    })))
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
