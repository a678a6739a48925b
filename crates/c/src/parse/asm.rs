//! `asm` statements, and `asm` outside functions.

use planum_base::Symbol;
use planum_cpp::TokenKind as T;

use super::Parser;
use crate::check::{Declarator, WrittenAsm, WrittenOperand};
use crate::report::Checked;

impl Parser<'_> {
    /// `'asm' '(' string ')' ';'`
    pub(super) fn file_scope_asm(&mut self) -> Checked<()> {
        self.advance();
        self.eat(T::Volatile);
        self.expect(T::LParen)?;
        let text = self.string_text()?;
        self.expect(T::RParen)?;
        self.check.file_scope_assembly(text);
        self.semicolon()
    }

    /// `'asm' qualifier* '(' string (':' outputs (':' inputs (':' clobbers (':' labels)?)?)?)? ')' ';'`
    pub(super) fn asm_statement(&mut self) -> Checked<()> {
        let loc = self.advance();
        let mut asm = WrittenAsm::default();
        let mut may_jump = false;
        while matches!(self.token.kind, T::Volatile | T::Inline | T::Goto) {
            may_jump |= self.at(T::Goto);
            asm.is_volatile |= self.at(T::Volatile);
            self.advance();
        }
        self.expect(T::LParen)?;
        asm.template = self.string_text()?;
        asm.is_basic = !self.at(T::Colon);
        asm.operands = self.asm_section(Self::asm_operand)?;
        asm.outputs = asm.operands.len();
        asm.operands.extend(self.asm_section(Self::asm_operand)?);
        asm.clobbers = self.asm_section(Self::string_text)?;
        if may_jump {
            asm.labels = self.asm_section(Self::identifier)?;
            if asm.labels.is_empty() {
                return Err(self.expected("the labels of 'asm goto'"));
            }
        }
        self.expect(T::RParen)?;
        self.check.assembly_statement(asm, loc)?;
        self.semicolon()
    }

    /// `(':' (item (',' item)*)?)?`
    fn asm_section<Item>(&mut self, item: fn(&mut Self) -> Checked<Item>) -> Checked<Vec<Item>> {
        let mut items = Vec::new();
        if self.eat(T::Colon) && !self.at(T::Colon) && !self.at(T::RParen) {
            items.push(item(self)?);
            while self.eat(T::Comma) {
                items.push(item(self)?);
            }
        }
        Ok(items)
    }

    /// `('[' name ']')? string '(' expression ')'`
    fn asm_operand(&mut self) -> Checked<WrittenOperand> {
        let mut name = None;
        if self.eat(T::LBracket) {
            name = Some(self.identifier()?.0);
            self.expect(T::RBracket)?;
        }
        let loc = self.token.loc;
        let constraint = self.string_text()?;
        self.expect(T::LParen)?;
        let expr = self.expression()?;
        self.expect(T::RParen)?;
        Ok(WrittenOperand {
            name,
            constraint,
            expr,
            loc,
        })
    }

    /// `'asm' '(' string ')' attributes`, after a declarator.
    pub(super) fn asm_label(&mut self, declarator: &mut Declarator) -> Checked<Symbol> {
        let loc = self.advance();
        self.expect(T::LParen)?;
        let text = self.string_text()?;
        self.expect(T::RParen)?;
        self.attributes(&mut declarator.attributes)?;
        self.check.symbol_named(&text, loc)
    }
}
