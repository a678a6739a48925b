//! Declarators and parameter lists.

use planum_base::Loc;
use planum_cpp::{Standard, TokenKind as T};

use super::Parser;
use crate::attributes::Attributes;
use crate::check::{
    ArraySuffix, Declarator, Derivation, Mode, Naming, ParameterStyle, SpecifierFlags, Specifiers,
};
use crate::report::Checked;
use crate::types::Quals;

impl Parser<'_> {
    /// Where declarations abound, [`Parser::read_declarator`] is called instead, since copying the
    /// result must wait for the stores that have just made it.
    pub(super) fn declarator(&mut self, specs: &Specifiers, naming: Naming) -> Checked<Declarator> {
        let mut declarator = Declarator::unnamed(specs, self.token.loc);
        self.read_declarator(&mut declarator, naming)?;
        Ok(declarator)
    }

    /// `attributes ('*' pointer-qualifiers)* direct-declarator attributes`
    pub(super) fn read_declarator(
        &mut self,
        declarator: &mut Declarator,
        naming: Naming,
    ) -> Checked<()> {
        self.attributes(&mut declarator.attributes)?;
        while self.at(T::Star) {
            let loc = self.advance();
            let quals = self.pointer_qualifiers(&mut declarator.attributes)?;
            declarator.ty = self.check.derive_pointer(declarator.ty, quals, loc)?;
        }
        let base = self.check.pending_derivations();
        self.direct_declarator(declarator, naming)?;
        if self.check.pending_derivations() > base {
            self.check.apply_derivations(declarator, base, naming)?;
        }
        if self.at(T::Attribute) {
            let loc = self.token.loc;
            self.attributes(&mut declarator.attributes)?;
            if self.at(T::LBrace) && declarator.parameters.is_some() {
                error!(
                    self.check,
                    loc, "in a function's definition, attributes must come before the declarator"
                );
            }
        }
        declarator.ty = self.check.apply_type_attributes(
            declarator.ty,
            declarator.attributes,
            declarator.loc,
        )?;
        Ok(())
    }

    /// `(qualifier | attributes)*`
    #[inline]
    fn pointer_qualifiers(&mut self, attributes: &mut Attributes) -> Checked<Quals> {
        let mut quals = Quals::empty();
        loop {
            quals |= match self.kind() {
                T::Const => Quals::CONST,
                T::Volatile => Quals::VOLATILE,
                T::Restrict => Quals::RESTRICT,
                T::Atomic => {
                    self.check_keyword();
                    Quals::ATOMIC
                }
                T::Attribute | T::LBracket if self.at_attributes() => {
                    self.inner_attributes(attributes)?;
                    continue;
                }
                _ => return Ok(quals),
            };
            self.advance();
        }
    }

    /// `(name | '(' nested-declarator)? ('(' function-suffix | array-suffix)*`
    fn direct_declarator(&mut self, declarator: &mut Declarator, naming: Naming) -> Checked<()> {
        match self.token.kind {
            T::Identifier if naming != Naming::Abstract => {
                declarator.name = self.token.symbol();
                declarator.loc = self.advance();
            }
            T::LParen => {
                let loc = self.advance();
                if self.at_attributes() {
                    self.inner_attributes(&mut declarator.attributes)?;
                }
                if !naming.needs_name()
                    && (self.at(T::RParen) || self.starts_declaration(self.token))
                {
                    self.function_suffix(loc)?;
                } else {
                    self.nested_declarator(declarator, naming)?;
                }
            }
            _ if naming.needs_name() => return Err(self.expected("an identifier or '('")),
            _ => {}
        }
        loop {
            match self.kind() {
                T::LParen => {
                    let loc = self.advance();
                    self.function_suffix(loc)?;
                }
                T::LBracket if self.at_attributes() => {
                    self.attribute_specifier(&mut declarator.attributes)?
                }
                T::LBracket => self.array_suffix()?,
                _ => return Ok(()),
            }
        }
    }

    /// `('*' pointer-qualifiers)* direct-declarator attributes ')'`
    fn nested_declarator(&mut self, declarator: &mut Declarator, naming: Naming) -> Checked<()> {
        self.check_nesting()?;
        let mut pointers = smallvec::SmallVec::<[(Quals, Loc); 2]>::new();
        while self.at(T::Star) {
            let loc = self.advance();
            pointers.push((self.pointer_qualifiers(&mut declarator.attributes)?, loc));
        }
        self.direct_declarator(declarator, naming)?;
        for &(quals, loc) in pointers.iter().rev() {
            self.check.push_derivation(Derivation::Pointer(quals, loc));
        }
        self.attributes(&mut declarator.attributes)?;
        self.expect(T::RParen).map(drop)
    }

    /// `'[' qualifier* 'static'? qualifier* ('*' | assignment-expression)? ']'`
    fn array_suffix(&mut self) -> Checked<()> {
        let loc = self.advance();
        let mut ignored = Attributes::default();
        let mut quals = self.pointer_qualifiers(&mut ignored)?;
        let is_static = self.eat(T::Static);
        quals |= self.pointer_qualifiers(&mut ignored)?;
        let is_unspecified =
            !is_static && self.at(T::Star) && self.peek().kind == T::RBracket && self.eat(T::Star);
        if is_unspecified && !self.check.mode.in_prototype {
            bail!(
                self.check,
                loc,
                "'[*]' is allowed only in a function prototype"
            );
        }
        if is_unspecified || is_static || !quals.is_empty() {
            self.check.needs_standard(
                Standard::C99,
                loc,
                "'static', qualifiers or '*' in an array's brackets",
            );
        }
        let length = if self.at(T::RBracket) && !is_static {
            None
        } else {
            let mode = Mode {
                in_static_initializer: false,
                ..self.check.mode
            };
            Some(self.in_mode(mode, Self::assignment_value)?)
        };
        self.expect(T::RBracket)?;
        self.check.push_derivation(Derivation::Array(ArraySuffix {
            length,
            is_unspecified,
            is_static,
            quals,
            loc,
        }));
        Ok(())
    }

    /// `parameter-list ')'`
    fn function_suffix(&mut self, loc: Loc) -> Checked<()> {
        self.check_nesting()?;
        let list = self.check.open_parameter_list();
        let mode = Mode {
            in_prototype: true,
            in_static_initializer: false,
            ..self.check.mode
        };
        let style = self.in_mode(mode, Self::parameter_list)?;
        self.expect(T::RParen)?;
        let has_body = self.at(T::LBrace);
        self.check.close_parameter_list(list, style, has_body, loc);
        Ok(())
    }

    /// `identifier-list? | parameter-declaration (',' parameter-declaration)* (',' '...')?`
    fn parameter_list(&mut self) -> Checked<ParameterStyle> {
        let is_c23 = self.check.standard() >= Standard::C23;
        if self.at(T::RParen) {
            return Ok(if is_c23 {
                ParameterStyle::Typed
            } else {
                ParameterStyle::Names
            });
        }
        if self.at(T::Identifier)
            && !self.starts_type(self.token)
            && matches!(self.peek().kind, T::Comma | T::RParen)
        {
            self.identifier_list()?;
            return Ok(ParameterStyle::Names);
        }
        let mut is_first = true;
        loop {
            if self.at(T::Ellipsis) {
                if is_first && !is_c23 {
                    bail!(
                        self.check,
                        self.token.loc,
                        "a named parameter must come before '...'"
                    );
                }
                self.advance();
                return Ok(ParameterStyle::Variadic);
            }
            self.parameter_declaration(is_first)?;
            if !self.eat(T::Comma) {
                return Ok(ParameterStyle::Typed);
            }
            is_first = false;
        }
    }

    /// `name (',' name)*`
    fn identifier_list(&mut self) -> Checked<()> {
        loop {
            if self.starts_type(self.token) {
                return Err(self.expected("a parameter's name"));
            }
            let (name, loc) = self.identifier()?;
            self.check.untyped_parameter(name, loc)?;
            if !self.eat(T::Comma) {
                return Ok(());
            }
        }
    }

    /// `specifiers declarator`, which need not have a name.
    fn parameter_declaration(&mut self, is_first: bool) -> Checked<()> {
        let mut specs = Specifiers::default();
        self.read_specifiers(&mut specs)?;
        if specs.has(SpecifierFlags::IMPLICIT_INT) && specs.loc == self.token.loc {
            return Err(match self.token.kind {
                T::Identifier => error!(
                    self.check,
                    specs.loc,
                    "unknown type name '{}'",
                    self.check.name(self.token.symbol())
                ),
                _ => self.expected("a parameter's type"),
            });
        }
        let mut declarator = Declarator::unnamed(&specs, self.token.loc);
        self.read_declarator(&mut declarator, Naming::Parameter)?;
        let is_alone = is_first && self.at(T::RParen);
        self.check.typed_parameter(&specs, &declarator, is_alone)
    }
}
