//! Function definitions.

use planum_cpp::TokenKind as T;

use super::Parser;
use crate::check::{Declarator, Mode, Naming, Specifiers, Start};
use crate::ids::EntityId;
use crate::report::Checked;
use crate::tree::Body;

/// A function that is ready to be lowered, if there is one.
pub type Finished = Option<(EntityId, Body)>;

impl Parser<'_> {
    /// `old-style-declaration* '{' block-items '}'`, after the declarator.
    pub(super) fn function_definition(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
        start: Start,
    ) -> Checked<()> {
        if !self.check.is_in_function() {
            return self.body(specs, declarator).map(drop);
        }
        let outer = self.check.enter_nested(start, declarator.loc)?;
        let entity = self.body(specs, declarator);
        self.check
            .leave_nested(outer, entity.as_ref().ok().copied());
        entity.map(drop)
    }

    fn body(&mut self, specs: &Specifiers, declarator: &Declarator) -> Checked<EntityId> {
        let mut definition = self.check.begin_definition(declarator)?;
        if let Some(list) = self.check.open_old_style_list(&definition) {
            let mode = Mode {
                in_prototype: true,
                ..self.check.mode
            };
            while !self.at(T::LBrace) {
                self.in_mode(mode, Self::old_style_declaration)?;
            }
            self.check.close_old_style_list(list, &mut definition)?;
        }
        let body = self.check.open_body(specs, &mut definition)?;
        let start = self.open_brace()?;
        self.block_items();
        // What follows the brace is not looked at until the body has been checked.
        let body = self.check.close_body(body, &definition, self.token.loc);
        self.close_block(start)?;
        self.check.finish_function(body);
        Ok(body.0)
    }

    /// `specifiers (declarator (',' declarator)*)? ';'`
    fn old_style_declaration(&mut self) -> Checked<()> {
        if !self.starts_declaration(self.token) {
            return Err(self.expected("a declaration or '{'"));
        }
        let specs = self.specifiers()?;
        while !self.at(T::Semicolon) {
            let declarator = self.declarator(&specs, Naming::Parameter)?;
            self.check.give_parameter_type(&specs, &declarator)?;
            if !self.eat(T::Comma) {
                break;
            }
        }
        self.semicolon()
    }
}
