//! Structs, unions and enums.

use planum_base::{Loc, Symbol};
use planum_cpp::{Standard, TokenKind as T};

use super::Parser;
use crate::attributes::Attributes;
use crate::check::{Declarator, Naming, Specifiers, TagUse};
use crate::report::Checked;
use crate::types::{TagKind, Type};

impl Parser<'_> {
    /// `attributes name?`. Without a name, the position is the keyword's.
    fn tag_name(&mut self, attributes: &mut Attributes, keyword: Loc) -> Checked<(Symbol, Loc)> {
        self.attributes(attributes)?;
        match self.token.kind {
            T::Identifier => self.identifier(),
            T::LBrace | T::Colon => Ok((Symbol::EMPTY, keyword)),
            _ => Err(self.expected("a tag or '{'")),
        }
    }

    /// What the token after a tag makes of it.
    fn tag_use(&self) -> TagUse {
        match self.token.kind {
            T::LBrace => TagUse::Definition,
            T::Semicolon => TagUse::Declaration,
            _ => TagUse::Reference,
        }
    }

    /// `tag-name ('{' member-declaration* '}' attributes)?`, after `struct` or `union`.
    pub(super) fn record_specifier(&mut self, kind: TagKind, keyword: Loc) -> Checked<Type> {
        let mut attributes = Attributes::default();
        let (name, loc) = self.tag_name(&mut attributes, keyword)?;
        let record = self.check.tagged_type(kind, name, self.tag_use(), loc)?;
        if !self.at(T::LBrace) && name != Symbol::EMPTY {
            return Ok(record);
        }
        self.open_brace()?;
        let base = self.check.pending_members();
        while !self.at(T::RBrace) && !self.at(T::Eof) {
            let checkpoint = self.checkpoint();
            if self.member_declaration().is_err() {
                self.recover(checkpoint);
            }
        }
        // A pragma after the brace is obeyed as soon as that is passed.
        let pack = self.check.packing();
        self.tag_end = self.close_brace()?;
        self.attributes(&mut attributes)?;
        self.check
            .complete_record(record, base, pack, attributes, loc)?;
        Ok(record)
    }

    /// `specifier-qualifier-list (member-declarator (',' member-declarator)*)? ';'`, or a static
    /// assertion.
    fn member_declaration(&mut self) -> Checked<()> {
        match self.token.kind {
            T::Semicolon => {
                let loc = self.advance();
                self.check
                    .extension(loc, "an extra ';' in a struct or union");
                return Ok(());
            }
            T::StaticAssert => return self.static_assertion(),
            T::Extension => return self.extended(Self::member_declaration),
            _ => {}
        }
        let specs = self.specifier_qualifier_list()?;
        if self.at(T::Semicolon) || self.at(T::RBrace) {
            self.check.anonymous_member(&specs)?;
        } else {
            self.member_declarator(&specs)?;
            while self.eat(T::Comma) {
                self.member_declarator(&specs)?;
            }
        }
        if self.at(T::RBrace) {
            tolerate!(
                self.check,
                Unnamed,
                self.token.loc,
                "no semicolon at the end of a struct or union"
            );
            return Ok(());
        }
        self.semicolon()
    }

    /// `declarator | declarator? ':' constant attributes`
    fn member_declarator(&mut self, specs: &Specifiers) -> Checked<()> {
        let mut declarator = Declarator::unnamed(specs, self.token.loc);
        if !self.at(T::Colon) {
            self.read_declarator(&mut declarator, Naming::Member)?;
        }
        let mut width = None;
        if self.eat(T::Colon) {
            let written = self.integer_constant()?;
            self.attributes(&mut declarator.attributes)?;
            width = Some(
                self.check
                    .bit_field_width(specs, &mut declarator, written)?,
            );
        }
        self.check.add_member(specs, &declarator, width)
    }

    /// `tag-name fixed-type? ('{' enumerator (',' enumerator)* ','? '}' attributes)?`, after
    /// `enum`. An enumerator is `name attributes ('=' constant)?`.
    pub(super) fn enum_specifier(&mut self, keyword: Loc) -> Checked<Type> {
        let mut attributes = Attributes::default();
        let (name, loc) = self.tag_name(&mut attributes, keyword)?;
        let fixed = self.fixed_enum_type()?;
        let ty = self
            .check
            .tagged_type(TagKind::Enum, name, self.tag_use(), loc)?;
        let mut enumeration = self.check.open_enum(ty, fixed, loc)?;
        if !self.at(T::LBrace) && name != Symbol::EMPTY {
            self.check.check_enum_reference(ty, loc);
            return Ok(ty);
        }
        self.open_brace()?;
        loop {
            let (name, loc) = self.identifier()?;
            let mut attributes = Attributes::default();
            self.attributes(&mut attributes)?;
            let value = if self.eat(T::Eq) {
                Some(self.integer_constant()?)
            } else {
                None
            };
            self.check
                .add_enumerator(&mut enumeration, name, value, attributes, loc)?;
            if !self.eat(T::Comma) {
                break;
            }
            if self.at(T::RBrace) {
                self.check.needs_standard(
                    Standard::C99,
                    self.previous,
                    "a comma at the end of an enum",
                );
                break;
            }
        }
        self.tag_end = self.close_brace()?;
        self.attributes(&mut attributes)?;
        self.check.close_enum(&enumeration, attributes, loc)?;
        Ok(ty)
    }

    /// `(':' specifier-qualifier-list)?`. A colon that no type follows belongs to a bit-field or a
    /// generic association.
    fn fixed_enum_type(&mut self) -> Checked<Option<Type>> {
        if !self.at(T::Colon) {
            return Ok(None);
        }
        let next = self.peek();
        if !self.starts_type(next) {
            return Ok(None);
        }
        let loc = self.advance();
        self.check
            .needs_standard(Standard::C23, loc, "an enum with a fixed type");
        let ty = self.specifier_qualifier_list()?.ty;
        self.check.underlying_type(ty, loc).map(Some)
    }
}
