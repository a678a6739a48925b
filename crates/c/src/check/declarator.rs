//! The types that declarators derive, and parameters.
//!
//! A declarator reads from its name outward, but its type is built from the outside in. So the
//! parts wait on a stack, innermost first, until the whole has been read.

use planum_base::{Loc, Symbol, Warning};
use planum_cpp::Standard;
use planum_ir::Align;

use super::scope::Scope;
use super::specifiers::{SpecifierFlags, Specifiers, Storage};
use super::{Binding, Checker};
use crate::attributes::{AttributeFlags, Attributes};
use crate::ids::LocalId;
use crate::list::List;
use crate::report::Checked;
use crate::tree::{ExprId, ExprKind, Local, LocalFlags, Operator, Primitive};
use crate::types::{Class, Length, Prototype, Quals, Type, TypeFlags};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    /// A variable, a function or a typedef.
    Ordinary,
    Member,
    Abstract,
    /// It may have a name or not, and an array may have qualifiers.
    Parameter,
}

impl Naming {
    pub fn needs_name(self) -> bool {
        matches!(self, Naming::Ordinary | Naming::Member)
    }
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
    pub length: Option<ExprId>,
    /// It is `[*]`.
    pub is_unspecified: bool,
    pub is_static: bool,
    pub quals: Quals,
    pub loc: Loc,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ParameterStyle {
    /// There is no prototype: the list is empty, or has only names.
    Names,
    Typed,
    Variadic,
}

/// Where the parts of a parameter list begin on their stacks.
pub struct OpenParameterList {
    outer: Scope,
    first_param: usize,
    first_size: usize,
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

impl Checker<'_> {
    #[inline]
    pub fn derive_pointer(&mut self, base: Type, quals: Quals, loc: Loc) -> Checked<Type> {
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

    pub fn apply_derivations(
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
                    self.derive_array(ty, suffix, naming)?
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

    fn derive_array(
        &mut self,
        element: Type,
        suffix: ArraySuffix,
        naming: Naming,
    ) -> Checked<Type> {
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
            None => self.variable_array(element, length, naming),
        }
    }

    pub(super) fn fixed_array(&mut self, element: Type, count: u64, loc: Loc) -> Checked<Type> {
        if self.types.size(element).max(1).saturating_mul(count) > self.types.max_size() {
            bail!(self, loc, "this array is too large");
        }
        Ok(self.types.array_of(element, Length::Fixed(count)))
    }

    fn variable_array(&mut self, element: Type, length: ExprId, naming: Naming) -> Checked<Type> {
        let loc = self.loc(length);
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
        let mut length = length;
        // As in gcc, `void f(int n, int a[n])` may be given no elements.
        if naming == Naming::Ordinary && self.code.probes.contains(planum_target::Probes::VLA_BOUND)
        {
            length = self.primitive(
                Primitive::ArrayLength,
                &[length],
                self.ty(length).unqualified(),
                loc,
            );
        }
        let count = self.temporary(size_t, loc);
        let length = self.convert(length, size_t);
        let length = self.set_temporary(count, length);
        let element_size = self.size_of(element, loc);
        let bytes = self.arithmetic(Operator::Mul, length, element_size, size_t, loc);
        let size = self.size_variable(bytes, loc);
        Ok(self
            .types
            .array_of(element, Length::Variable { size, count }))
    }

    #[inline]
    pub(super) fn is_variably_modified(&self, ty: Type) -> bool {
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

    #[inline]
    pub fn pending_derivations(&self) -> usize {
        self.stacks.derivations.len()
    }

    #[inline]
    pub fn push_derivation(&mut self, derivation: Derivation) {
        self.stacks.derivations.push(derivation);
    }

    #[inline]
    pub fn open_parameter_list(&mut self) -> OpenParameterList {
        OpenParameterList {
            outer: self.scopes.enter(),
            first_param: self.stacks.params.len(),
            first_size: self.stacks.sizes.len(),
        }
    }

    /// Leaves the function's derivation pending.
    #[inline]
    pub fn close_parameter_list(
        &mut self,
        list: OpenParameterList,
        style: ParameterStyle,
        has_body: bool,
        loc: Loc,
    ) {
        if has_body {
            self.scopes.save_prototype(list.outer);
        }
        self.scopes.leave(list.outer);
        let first_type = self.types.params.len();
        let mut has_unspecified_length = false;
        if style != ParameterStyle::Names {
            for &param in &self.stacks.params[list.first_param..] {
                let Local { ty, flags, .. } = self.tree[param];
                has_unspecified_length |= flags.contains(LocalFlags::UNSPECIFIED_LENGTH);
                self.types.params.push(ty.unqualified());
            }
        }
        let prototype = Prototype {
            params: List::since(&self.types.params, first_type),
            variadic: style == ParameterStyle::Variadic,
            is_declared: style != ParameterStyle::Names,
            is_microsoft: false,
        };
        let stacks = &mut self.stacks;
        let parameters = Parameters {
            locals: List::pop_from(
                &mut stacks.param_lists,
                &mut stacks.params,
                list.first_param,
            ),
            sizes: List::pop_from(&mut self.tree.args, &mut stacks.sizes, list.first_size),
            has_unspecified_length,
        };
        self.push_derivation(Derivation::Function(prototype, parameters, loc));
    }

    /// A name in an old-style list, which is an `int` until a declaration says otherwise.
    pub fn untyped_parameter(&mut self, name: Symbol, loc: Loc) -> Checked<()> {
        self.add_parameter(name, Type::INT, loc, LocalFlags::UNTYPED)
    }

    /// `is_alone` says that the list holds nothing else, so that it may be `void`.
    #[inline]
    pub fn typed_parameter(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
        is_alone: bool,
    ) -> Checked<()> {
        if self.types.class(declarator.ty) == Class::Void && declarator.name == Symbol::EMPTY {
            if !is_alone || !declarator.ty.quals().is_empty() || specs.storage != Storage::None {
                bail!(
                    self,
                    specs.loc,
                    "'void' must be the only parameter, and unqualified"
                );
            }
            return Ok(());
        }
        let (ty, flags) = self.parameter_type(specs, declarator)?;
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
    pub(super) fn has_unspecified_length(&self, mut ty: Type) -> bool {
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
        if self.context.may_warn(Warning::StrictPrototypes)
            && !self.types.prototype(declarator.ty).is_declared
        {
            warn!(
                self,
                StrictPrototypes, declarator.loc, "function declaration is not a prototype"
            );
        }
    }
}
