//! Declarators and parameter lists.
//!
//! A declarator reads from its name outward, but its type is built from the outside in. So the
//! parts wait on a stack, innermost first, until the whole has been read.

use planum_base::{Loc, Symbol, Warning};
use planum_cpp::{Standard, TokenKind as T};
use planum_ir::Align;

use super::specifiers::{SpecifierFlags, Specifiers, Storage};
use super::{Binding, Mode, Parser};
use crate::attributes::{AttributeFlags, Attributes};
use crate::list::List;
use crate::report::Checked;
use crate::tree::{ExprId, ExprKind, Local, LocalFlags, LocalId, Operator};
use crate::types::{Class, Length, Prototype, Quals, Type, TypeFlags};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    Required,
    Abstract,
    /// It may have a name or not, and an array may have qualifiers.
    Parameter,
}

#[derive(Clone, Copy)]
pub struct Declarator {
    pub name: Symbol,
    pub loc: Loc,
    pub ty: Type,
    /// Its own, with those of the specifiers.
    pub attributes: Attributes,
    /// Set if the name is followed by a parameter list.
    pub parameters: Option<Parameters>,
    /// What stood in the brackets of an array parameter.
    array_quals: Quals,
}

#[derive(Clone, Copy)]
pub struct Parameters {
    pub locals: List<LocalId>,
    /// What computes the sizes of their variable-length arrays.
    pub sizes: List<ExprId>,
    pub has_unspecified_length: bool,
}

#[derive(Clone, Copy)]
pub enum Derivation {
    Pointer(Quals, Loc),
    Array(ArraySuffix),
    Function(Prototype, Parameters, Loc),
}

#[derive(Clone, Copy)]
pub struct ArraySuffix {
    length: Option<ExprId>,
    is_unspecified: bool,
    is_static: bool,
    quals: Quals,
    loc: Loc,
}

impl Declarator {
    #[inline]
    pub fn unnamed(specs: &Specifiers, loc: Loc) -> Declarator {
        let Specifiers { ty, attributes, .. } = *specs;
        Declarator {
            name: Symbol::EMPTY,
            loc,
            ty,
            attributes,
            parameters: None,
            array_quals: Quals::empty(),
        }
    }
}

impl Parser<'_> {
    /// Also reads the attributes that follow it.
    pub(super) fn declarator(&mut self, specs: &Specifiers, naming: Naming) -> Checked<Declarator> {
        let mut declarator = Declarator::unnamed(specs, self.token.loc);
        self.attributes(&mut declarator.attributes)?;
        while self.at(T::Star) {
            let loc = self.advance();
            let quals = self.pointer_qualifiers(&mut declarator.attributes)?;
            declarator.ty = self.derive_pointer(declarator.ty, quals, loc)?;
        }
        let base = self.stacks.derivations.len();
        self.direct_declarator(&mut declarator, naming)?;
        if self.stacks.derivations.len() > base {
            self.apply_derivations(&mut declarator, base, naming)?;
        }
        if self.at(T::Attribute) {
            let loc = self.token.loc;
            self.attributes(&mut declarator.attributes)?;
            if self.at(T::LBrace) && declarator.parameters.is_some() {
                error!(
                    self,
                    loc, "in a function's definition, attributes must come before the declarator"
                );
            }
        }
        declarator.ty =
            self.apply_type_attributes(declarator.ty, declarator.attributes, declarator.loc)?;
        Ok(declarator)
    }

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

    #[inline]
    fn derive_pointer(&mut self, base: Type, quals: Quals, loc: Loc) -> Checked<Type> {
        let pointer = self.types.pointer_to(base);
        self.check_type_depth(pointer, loc)?;
        if quals.contains(Quals::RESTRICT) && self.types.class(base) == Class::Function {
            bail!(
                self,
                loc,
                "'restrict' needs a pointer to an object, not '{}'",
                self.spell(pointer)
            );
        }
        Ok(pointer.with(quals))
    }

    fn direct_declarator(&mut self, declarator: &mut Declarator, naming: Naming) -> Checked<()> {
        match self.token.kind {
            T::Identifier if naming != Naming::Abstract => {
                (declarator.name, declarator.loc) = (self.token.symbol(), self.advance());
            }
            T::LParen => {
                let loc = self.advance();
                if self.at_attributes() {
                    self.inner_attributes(&mut declarator.attributes)?;
                }
                if naming != Naming::Required
                    && (self.at(T::RParen) || self.starts_declaration(self.token))
                {
                    self.function_suffix(loc)?;
                } else {
                    self.nested_declarator(declarator, naming)?;
                }
            }
            _ if naming == Naming::Required => return Err(self.expected("an identifier or '('")),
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

    /// What stands between parentheses.
    fn nested_declarator(&mut self, declarator: &mut Declarator, naming: Naming) -> Checked<()> {
        self.check_nesting()?;
        let mut pointers = smallvec::SmallVec::<[(Quals, Loc); 2]>::new();
        while self.at(T::Star) {
            let loc = self.advance();
            pointers.push((self.pointer_qualifiers(&mut declarator.attributes)?, loc));
        }
        self.direct_declarator(declarator, naming)?;
        self.stacks.derivations.extend(
            pointers
                .iter()
                .rev()
                .map(|&(quals, loc)| Derivation::Pointer(quals, loc)),
        );
        self.attributes(&mut declarator.attributes)?;
        self.expect(T::RParen).map(drop)
    }

    fn array_suffix(&mut self) -> Checked<()> {
        let (loc, mut ignored) = (self.advance(), Attributes::default());
        let mut quals = self.pointer_qualifiers(&mut ignored)?;
        let is_static = self.eat(T::Static);
        quals |= self.pointer_qualifiers(&mut ignored)?;
        let is_unspecified =
            !is_static && self.at(T::Star) && self.peek().kind == T::RBracket && self.eat(T::Star);
        if is_unspecified && !self.mode.in_prototype {
            bail!(self, loc, "'[*]' is allowed only in a function prototype");
        }
        if is_unspecified || is_static || !quals.is_empty() {
            self.needs_standard(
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
                ..self.mode
            };
            Some(self.in_mode(mode, Self::assignment_value)?)
        };
        self.expect(T::RBracket)?;
        self.stacks.derivations.push(Derivation::Array(ArraySuffix {
            length,
            is_unspecified,
            is_static,
            quals,
            loc,
        }));
        Ok(())
    }

    fn apply_derivations(
        &mut self,
        declarator: &mut Declarator,
        base: usize,
        naming: Naming,
    ) -> Checked<()> {
        for index in (base..self.stacks.derivations.len()).rev() {
            let ty = declarator.ty;
            declarator.parameters = None;
            declarator.ty = match self.stacks.derivations[index] {
                Derivation::Pointer(quals, loc) => self.derive_pointer(ty, quals, loc)?,
                Derivation::Array(suffix) => {
                    if (suffix.is_static || !suffix.quals.is_empty())
                        && (naming != Naming::Parameter || index != base)
                    {
                        bail!(
                            self,
                            suffix.loc,
                            "'static' and qualifiers belong only in a parameter's first brackets"
                        );
                    }
                    declarator.array_quals = suffix.quals;
                    self.derive_array(ty, suffix)?
                }
                Derivation::Function(prototype, parameters, loc) => {
                    if matches!(self.types.class(ty), Class::Array | Class::Function) {
                        bail!(self, loc, "a function cannot return '{}'", self.spell(ty));
                    }
                    declarator.parameters = Some(parameters);
                    self.types.function_returning(ty.unqualified(), prototype)
                }
            };
            self.check_type_depth(declarator.ty, declarator.loc)?;
        }
        self.stacks.derivations.truncate(base);
        Ok(())
    }

    fn derive_array(&mut self, element: Type, suffix: ArraySuffix) -> Checked<Type> {
        if !self.types.is_complete(element) {
            let fault = if self.types.class(element) == Class::Function {
                "function"
            } else {
                "incomplete"
            };
            bail!(
                self,
                suffix.loc,
                "array has elements of {fault} type '{}'",
                self.spell(element)
            );
        }
        if !self
            .types
            .size(element)
            .is_multiple_of(self.types.align(element).bytes().into())
        {
            bail!(
                self,
                suffix.loc,
                "the alignment of these array elements does not divide their size"
            );
        }
        self.check_not_flexible(element, suffix.loc);
        let Some(length) = suffix.length else {
            let length = if suffix.is_unspecified {
                Length::Unspecified
            } else {
                Length::Unknown
            };
            return Ok(self.types.array_of(element, length));
        };
        let loc = self.loc(length);
        if !self.class(length).is_integer() {
            bail!(
                self,
                loc,
                "the size of an array has non-integer type '{}'",
                self.spell(self.ty(length))
            );
        }
        match self.tree.int_value(length) {
            Some(..0) if self.types.is_signed(self.ty(length)) => {
                bail!(self, loc, "the size of this array is negative")
            }
            Some(count) => {
                if count == 0 {
                    self.extension(loc, "an array of size zero");
                }
                self.fixed_array(element, u64::try_from(count).unwrap_or(u64::MAX), loc)
            }
            None => self.variable_array(element, length, loc),
        }
    }

    pub(super) fn fixed_array(&mut self, element: Type, count: u64, loc: Loc) -> Checked<Type> {
        if self.types.size(element).max(1).saturating_mul(count) > self.types.max_size() {
            bail!(self, loc, "this array is too large");
        }
        Ok(self.types.array_of(element, Length::Fixed(count)))
    }

    fn variable_array(&mut self, element: Type, length: ExprId, loc: Loc) -> Checked<Type> {
        if self.function.is_none()
            && !self.mode.in_prototype
            && !self.mode.unevaluated
            && !self.mode.in_static_initializer
        {
            bail!(
                self,
                loc,
                "the size of an array outside a function must be constant"
            );
        }
        warn!(self, Vla, loc, "variable-length array is used");
        self.needs_standard(Standard::C99, loc, "variable-length arrays");
        let size_t = self.types.size_t;
        let (count, element_size) = (self.convert(length, size_t), self.size_of(element, loc));
        let bytes = self.arithmetic(Operator::Mul, count, element_size, size_t, loc);
        let size = self.temporary(size_t, loc);
        let assignment = self.set_temporary(size, bytes);
        self.stacks.sizes.push(assignment);
        Ok(self.types.array_of(element, Length::Variable(size)))
    }

    #[inline]
    pub fn is_variably_modified(&self, ty: Type) -> bool {
        self.types.has(ty, TypeFlags::VARIABLY_MODIFIED)
    }

    #[inline]
    pub fn pending_sizes(&self) -> usize {
        self.stacks.sizes.len()
    }

    /// Makes `value` first compute the array sizes that have been met since there were `base`.
    #[inline]
    pub fn after_sizes(&mut self, base: usize, mut value: ExprId) -> ExprId {
        if self.mode.in_static_initializer && self.class(value) == Class::Pointer {
            self.drop_sizes(base);
        }
        while self.stacks.sizes.len() > base {
            let size = self
                .stacks
                .sizes
                .pop()
                .expect("the stack is above its base");
            value = self.node(
                ExprKind::Comma(size, value),
                self.ty(value).unqualified(),
                self.loc(value),
            );
        }
        value
    }

    pub fn drop_sizes(&mut self, base: usize) {
        self.stacks.sizes.truncate(base);
    }

    /// A parameter list, after its `(`.
    fn function_suffix(&mut self, loc: Loc) -> Checked<()> {
        self.check_nesting()?;
        let (first_param, first_size) = (self.stacks.params.len(), self.stacks.sizes.len());
        let outer = self.scopes.enter();
        let mode = Mode {
            in_prototype: true,
            in_static_initializer: false,
            ..self.mode
        };
        let mut prototype = self.in_mode(mode, Self::parameter_list)?;
        self.expect(T::RParen)?;
        if self.at(T::LBrace) {
            self.scopes.save_prototype(outer);
        }
        self.scopes.leave(outer);
        let (first_type, mut has_unspecified_length) = (self.types.params.len(), false);
        for &param in self.stacks.params[first_param..]
            .iter()
            .filter(|_| prototype.is_declared)
        {
            let Local { ty, flags, .. } = self.tree[param];
            has_unspecified_length |= flags.contains(LocalFlags::UNSPECIFIED_LENGTH);
            self.types.params.push(ty.unqualified());
        }
        prototype.params = List::since(&self.types.params, first_type);
        let parameters = Parameters {
            locals: List::pop_from(
                &mut self.stacks.param_lists,
                &mut self.stacks.params,
                first_param,
            ),
            sizes: List::pop_from(&mut self.tree.args, &mut self.stacks.sizes, first_size),
            has_unspecified_length,
        };
        self.stacks
            .derivations
            .push(Derivation::Function(prototype, parameters, loc));
        Ok(())
    }

    /// The result has no parameters yet: they are on their stack.
    fn parameter_list(&mut self) -> Checked<Prototype> {
        let declared = Prototype {
            params: List::EMPTY,
            variadic: false,
            is_declared: true,
        };
        if self.at(T::RParen) {
            return Ok(Prototype {
                is_declared: self.standard() >= Standard::C23,
                ..declared
            });
        }
        if self.at(T::Identifier)
            && !self.starts_type(self.token)
            && matches!(self.peek().kind, T::Comma | T::RParen)
        {
            return self.identifier_list().map(|()| Prototype {
                is_declared: false,
                ..declared
            });
        }
        let first = self.stacks.params.len();
        loop {
            if self.at(T::Ellipsis) {
                if self.stacks.params.len() == first && self.standard() < Standard::C23 {
                    bail!(
                        self,
                        self.token.loc,
                        "a named parameter must come before '...'"
                    );
                }
                self.advance();
                return Ok(Prototype {
                    variadic: true,
                    ..declared
                });
            }
            self.parameter_declaration(self.stacks.params.len() == first)?;
            if !self.eat(T::Comma) {
                return Ok(declared);
            }
        }
    }

    fn identifier_list(&mut self) -> Checked<()> {
        loop {
            if self.starts_type(self.token) {
                return Err(self.expected("a parameter's name"));
            }
            let (name, loc) = self.identifier()?;
            self.add_parameter(name, Type::INT, loc, LocalFlags::UNTYPED)?;
            if !self.eat(T::Comma) {
                return Ok(());
            }
        }
    }

    fn parameter_declaration(&mut self, is_first: bool) -> Checked<()> {
        let specs = self.specifiers()?;
        if specs.has(SpecifierFlags::IMPLICIT_INT) && specs.loc == self.token.loc {
            return Err(match self.token.kind {
                T::Identifier => error!(
                    self,
                    specs.loc,
                    "unknown type name '{}'",
                    self.name(self.token.symbol())
                ),
                _ => self.expected("a parameter's type"),
            });
        }
        let declarator = self.declarator(&specs, Naming::Parameter)?;
        if self.types.class(declarator.ty) == Class::Void && declarator.name == Symbol::EMPTY {
            if !is_first
                || !self.at(T::RParen)
                || !declarator.ty.quals().is_empty()
                || specs.storage != Storage::None
            {
                bail!(
                    self,
                    specs.loc,
                    "'void' must be the only parameter, and unqualified"
                );
            }
            return Ok(());
        }
        let (ty, flags) = self.parameter_type(&specs, &declarator)?;
        self.add_parameter(declarator.name, ty, declarator.loc, flags)
    }

    /// Checks a parameter's declaration, and adjusts an array or function to a pointer (C11
    /// 6.7.6.3p7).
    #[inline]
    pub(super) fn parameter_type(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
    ) -> Checked<(Type, LocalFlags)> {
        let Declarator {
            ty,
            loc,
            attributes,
            ..
        } = *declarator;
        if !matches!(specs.storage, Storage::None | Storage::Register)
            || specs.has(SpecifierFlags::ONLY_IN_DECLARATIONS)
            || specs.has(SpecifierFlags::ALIGNAS)
        {
            bail!(
                self,
                specs.loc,
                "this specifier is not allowed on a parameter"
            );
        }
        if specs.has(SpecifierFlags::IMPLICIT_INT) {
            self.warn_implicit_int(declarator.name, loc);
        }
        let mut flags = LocalFlags::empty();
        flags.set(LocalFlags::REGISTER, specs.storage == Storage::Register);
        flags.set(
            LocalFlags::MAYBE_UNUSED,
            attributes.has(AttributeFlags::UNUSED),
        );
        flags.set(
            LocalFlags::UNSPECIFIED_LENGTH,
            self.has_unspecified_length(ty),
        );
        Ok(match self.types.class(ty) {
            Class::Array => {
                let pointer = self.types.pointer_to(self.types.base(ty));
                (
                    pointer.with(declarator.array_quals),
                    flags | LocalFlags::WAS_ARRAY,
                )
            }
            Class::Function => (self.types.pointer_to(ty), flags),
            _ => (ty, flags),
        })
    }

    #[inline]
    fn has_unspecified_length(&self, mut ty: Type) -> bool {
        while self.is_variably_modified(ty) && !self.types.class(ty).is_record() {
            if self.types.length(ty) == Some(Length::Unspecified) {
                return true;
            }
            ty = self.types.base(ty);
        }
        false
    }

    #[inline]
    fn add_parameter(
        &mut self,
        name: Symbol,
        ty: Type,
        loc: Loc,
        flags: LocalFlags,
    ) -> Checked<()> {
        let flags = flags | LocalFlags::PARAMETER | LocalFlags::WRITTEN;
        let param = self.tree.add_local(Local {
            name,
            ty,
            loc,
            flags,
            align: Align::BYTE,
            register: Symbol::EMPTY,
        });
        if name != Symbol::EMPTY {
            self.check_new_name(name, loc)?;
            self.scopes.bind(name, Binding::Local(param));
        }
        self.stacks.params.push(param);
        Ok(())
    }

    /// `-Wstrict-prototypes`
    #[inline]
    pub(super) fn check_strict_prototype(&mut self, declarator: &Declarator) {
        if self.pp.context.may_warn(Warning::StrictPrototypes)
            && !self.types.prototype(declarator.ty).is_declared
        {
            warn!(
                self,
                StrictPrototypes, declarator.loc, "function declaration is not a prototype"
            );
        }
    }
}
