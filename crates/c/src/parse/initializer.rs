//! Initializers and compound literals.

use planum_base::{Loc, Warning};
use planum_cpp::{Number, Standard, TokenKind as T, parse_number};

use super::Parser;
use crate::check::{Initialization, Mode, OpenList, Ranges, Subobject};
use crate::ids::{EntityId, LocalId};
use crate::report::Checked;
use crate::tree::ExprId;
use crate::types::Type;

impl Parser<'_> {
    /// `value` is an initializer that has already been read.
    pub(super) fn static_initializer(
        &mut self,
        entity: EntityId,
        value: Option<ExprId>,
    ) -> Checked<()> {
        let mut init = self
            .check
            .begin_static_initializer(entity, self.token.loc)?;
        let mode = Mode {
            in_static_initializer: true,
            ..self.check.mode
        };
        let count = self.in_mode(mode, |parser| parser.initializer(&mut init, value))?;
        self.check
            .finish_static_initializer(entity, init, count, self.previous)
    }

    pub(super) fn local_initializer(&mut self, local: LocalId) -> Checked<()> {
        let has_braces = self.at(T::LBrace);
        if !has_braces && !self.check.is_array(local) {
            let value = self.assignment_expression()?;
            return self.check.set_first_value(local, value);
        }
        let is_empty = has_braces && self.peek().kind == T::RBrace;
        let mut init = self
            .check
            .begin_local_initializer(local, is_empty, self.token.loc)?;
        let count = self.initializer(&mut init, None)?;
        self.check.finish_local_initializer(local, init, count)
    }

    /// `braced-list`, after a type in parentheses. `sizes` is the number of pending array sizes
    /// from before that type.
    pub(super) fn compound_literal(&mut self, ty: Type, sizes: usize, loc: Loc) -> Checked<ExprId> {
        if let Some(entity) = self.check.static_literal(ty, loc)? {
            self.static_initializer(entity, None)?;
            return Ok(self.check.entity_reference(entity, loc));
        }
        let local = self.check.temporary(ty, loc);
        let mut init = self
            .check
            .begin_local_initializer(local, false, self.token.loc)?;
        let count = self.initializer(&mut init, None)?;
        self.check.finish_literal(local, init, count, sizes)
    }

    /// `braced-list | assignment-expression`. Gives how many elements an array was given.
    fn initializer(&mut self, init: &mut Initialization, value: Option<ExprId>) -> Checked<u64> {
        let value = match value {
            Some(value) => value,
            None if self.at(T::LBrace) => return self.braced_list(init, init.whole),
            None => self.assignment_expression()?,
        };
        self.check.initialize_whole(init, value)
    }

    /// `'{' (list-element (',' list-element)* ','?)? '}'`. Gives how many elements an array was
    /// given.
    fn braced_list(&mut self, init: &mut Initialization, object: Subobject) -> Checked<u64> {
        self.check_nesting()?;
        let loc = self.open_brace()?;
        let is_empty = self.at(T::RBrace);
        let mut list = self.check.open_list(init, object, is_empty, loc)?;
        // gcc takes designators, and the idiom `{0}`, to mean that members are left out on purpose.
        let mut has_designators = false;
        let mut is_only_zero = self.at(T::Number) && self.pp().spelling(self.token) == b"0";
        while !self.at(T::RBrace) {
            if self.at(T::Number) && self.integer_run(init, &mut list) {
                continue;
            }
            let is_designated = self.at_designator();
            has_designators |= is_designated;
            is_only_zero &= list.count == 0;
            self.list_element(init, &mut list, is_designated)?;
            if !self.eat(T::Comma) {
                break;
            }
        }
        if self
            .check
            .context
            .may_warn(Warning::MissingFieldInitializers)
            && !has_designators
            && !is_only_zero
        {
            self.check.check_missing_member(&list, self.token.loc);
        }
        self.close_brace()?;
        Ok(self.check.close_list(init, list))
    }

    /// `(integer ',')*`: the tight loop for the tables of static arrays. Gives whether it has read
    /// any.
    fn integer_run(&mut self, init: &mut Initialization, list: &mut OpenList) -> bool {
        let Some(mut table) = self.check.integer_table(init, list) else {
            return false;
        };
        while self.at(T::Number) && self.peek().kind == T::Comma {
            let Ok(Number::Integer(integer)) = parse_number(self.pp().spelling(self.token)) else {
                break;
            };
            if integer.overflowed || integer.is_imaginary || !table.push(integer.value) {
                break;
            }
            self.advance();
            self.advance();
        }
        let count = table.count();
        self.check.skip_elements(init, list, count);
        count > 0
    }

    #[inline]
    fn at_designator(&mut self) -> bool {
        self.at(T::Dot)
            || self.at(T::LBracket)
            || self.at(T::Identifier) && self.peek().kind == T::Colon
    }

    /// `designation? (braced-list | assignment-expression)`
    fn list_element(
        &mut self,
        init: &mut Initialization,
        list: &mut OpenList,
        is_designated: bool,
    ) -> Checked<()> {
        let mut ranges = Ranges::new(init);
        if is_designated {
            self.designation(init, list, &mut ranges)?;
        }
        let loc = self.token.loc;
        if self.at(T::LBrace) {
            match self.check.braced_subobject(list, loc)? {
                Some(object) => _ = self.braced_list(init, object)?,
                None => self.skip_list()?,
            }
        } else {
            let mark = self.check.node_count();
            let value = self.assignment_expression()?;
            let is_whole_string = self.check.listed_value(init, list, value, mark, loc)?;
            if is_whole_string && self.at(T::Comma) && self.peek().kind == T::StringLiteral {
                bail!(
                    self.check,
                    loc,
                    "an array of characters takes only one string"
                );
            }
        }
        self.check
            .finish_element(init, list, &ranges, self.previous)
    }

    /// Passes over a list in braces.
    fn skip_list(&mut self) -> Checked<()> {
        let outside = self.open_braces;
        loop {
            match self.token.kind {
                T::LBrace => self.open_brace()?,
                T::RBrace | T::Eof => self.close_brace()?,
                _ => self.advance(),
            };
            if self.open_braces == outside {
                return Ok(());
            }
        }
    }

    /// `designator+ '='`, or gcc's old forms `name ':'` and `'[' constant ']'`.
    fn designation(
        &mut self,
        init: &mut Initialization,
        list: &OpenList,
        ranges: &mut Ranges,
    ) -> Checked<()> {
        self.check
            .needs_standard(Standard::C99, self.token.loc, "designators");
        self.check.begin_designation(list);
        if self.at(T::Identifier) {
            let (name, loc) = self.identifier()?;
            self.check.extension(loc, "the designator 'name:'");
            self.check.designate_member(init, name, loc)?;
            return self.expect(T::Colon).map(drop);
        }
        let mut is_lone_index = self.at(T::LBracket);
        self.designator(init, ranges)?;
        while self.at(T::Dot) || self.at(T::LBracket) {
            is_lone_index = false;
            self.check.enter_designated(init, self.token.loc)?;
            self.designator(init, ranges)?;
        }
        if is_lone_index && !self.at(T::Eq) {
            self.check
                .extension(self.token.loc, "a designator without '='");
            return Ok(());
        }
        self.expect(T::Eq).map(drop)
    }

    /// `'.' name | '[' constant ('...' constant)? ']'`
    fn designator(&mut self, init: &mut Initialization, ranges: &mut Ranges) -> Checked<()> {
        if self.eat(T::Dot) {
            let (name, loc) = self.identifier()?;
            return self.check.designate_member(init, name, loc);
        }
        let loc = self.advance();
        let first = self.integer_constant()?;
        let last = if self.eat(T::Ellipsis) {
            self.integer_constant()?
        } else {
            first
        };
        self.expect(T::RBracket)?;
        self.check
            .designate_indices(init, ranges, first..=last, loc)
    }
}
