//! Calls to the C library: recognizing its functions, and folding those that gcc folds.

use planum_base::{Loc, Symbol};
use planum_ir::{self as ir, UnaryOp};
use planum_target::Probes;
use smallvec::SmallVec;

use super::Checker;
use crate::attributes::{AttributeFlags, AttributeValue};
use crate::float::{Exactness, Float};
use crate::globals::{Base, EntityFlags};
use crate::ids::EntityId;
use crate::library::{self, Folding, LibraryFunction};
use crate::math;
use crate::tree::{ExprId, ExprKind, Operator, Primitive, Relation};
use crate::types::{Class, Quals, Type};

/// Without optimization, a copy or fill up to this size is still cheaper inline than as a call.
const SMALL_BYTES: i128 = 32;

impl Checker<'_> {
    fn library_type(&mut self, function: &LibraryFunction) -> Type {
        let letters = function.signature.trim_end_matches('.');
        let types: SmallVec<[Type; 8]> = letters
            .bytes()
            .map(|letter| self.lettered_type(letter, function.real))
            .collect();
        self.types
            .function_of(types[0], &types[1..], function.signature.ends_with('.'))
    }

    fn lettered_type(&mut self, letter: u8, real: Type) -> Type {
        match letter {
            b'v' => Type::VOID,
            b'i' => Type::INT,
            b'l' => Type::LONG,
            b'L' => Type::LONG_LONG,
            b'j' => self
                .types
                .integer(8, true)
                .expect("every target has 64-bit integers"),
            b'z' => self.types.size_t,
            b'd' => Type::DOUBLE,
            b'e' => Type::LONG_DOUBLE,
            b'p' => Type::VOID_POINTER,
            b'P' => self.types.pointer_to(Type::VOID.with(Quals::CONST)),
            b's' => self.types.pointer_to(Type::CHAR),
            b'S' => self.types.pointer_to(Type::CHAR.with(Quals::CONST)),
            b'a' if self.types.class(self.va_list) == Class::Array => {
                self.types.pointer_to(self.types.base(self.va_list))
            }
            b'a' => self.va_list,
            b'x' => real,
            _ => self.types.complex_of(real),
        }
    }

    /// The library's function that an unprefixed name stands for, as far as the options allow.
    fn library_function(&self, name: Symbol) -> Option<LibraryFunction> {
        let name = self.name(name);
        let language = &self.context.options().language;
        if self.options.no_builtin
            || language.freestanding
            || self.options.no_builtin_names.iter().any(|off| off == name)
        {
            return None;
        }
        library::lookup(name, self.target)
            .filter(|function| function.is_standard || language.dialect.gnu)
    }

    /// Runs when a function is first named.
    pub(super) fn recognize_library_function(&mut self, id: EntityId) {
        self.globals[id].flags |= EntityFlags::LOOKED_UP;
        let name = self.globals[id].name;
        let declared = self.globals[id].ty;
        if self.globals[id].is(EntityFlags::INTERNAL) {
            return;
        }
        if library::returns_twice(self.name(name)) {
            self.globals[id].attributes.flags |= AttributeFlags::RETURNS_TWICE;
        }
        let Some(function) = self.library_function(name) else {
            return;
        };
        let expected = self.library_type(&function);
        if self.is_passed_alike(declared, expected) {
            self.mark_library_function(id, &function);
        } else if !self.types.prototype(declared).is_declared
            && self.types.compatible(declared, expected)
        {
            self.globals[id].attributes.flags |= function.flags & AttributeFlags::NO_RETURN;
        }
    }

    fn is_passed_alike(&self, a: Type, b: Type) -> bool {
        let types = &self.types;
        let shape = |ty: Type| (types[ty].ir, types.size(ty), types.class(ty).is_scalar());
        let shapes = |function| {
            types
                .prototype(function)
                .params
                .of(&types.params)
                .iter()
                .map(|&param| shape(param))
        };
        types.prototype(a).is_declared
            && types.prototype(a).variadic == types.prototype(b).variadic
            && shape(types.base(a)) == shape(types.base(b))
            && shapes(a).eq(shapes(b))
    }

    fn mark_library_function(&mut self, id: EntityId, function: &LibraryFunction) {
        let has_own_math = self.has_own_math(self.globals[id].name);
        let entity = &mut self.globals.entities[id];
        entity.flags |= EntityFlags::LOOKED_UP | EntityFlags::LIBRARY;
        entity.flags.set(
            EntityFlags::FOLDABLE,
            function.folding != Folding::None || has_own_math,
        );
        entity.attributes.flags |= function.flags;
        if let Some((style, format)) = function.format {
            let first = if function.signature.ends_with('.') {
                format + 1
            } else {
                0
            };
            self.globals.attribute_values.add(
                &mut entity.attributes,
                AttributeValue::Format {
                    style,
                    format,
                    first,
                },
            );
        }
    }

    /// The function that a call to an undeclared name declares.
    pub(super) fn implicit_function(&mut self, name: Symbol, loc: Loc) -> EntityId {
        if let Some(known) = self.scopes.info(name).linked.expand() {
            return known;
        }
        let function = self.library_function(name);
        let ty = match &function {
            Some(function) => self.library_type(function),
            None => self.types.function_without_prototype(Type::INT),
        };
        let id = self.new_linked(name, ty, loc, EntityFlags::FUNCTION | EntityFlags::IMPLICIT);
        if let Some(function) = function {
            self.mark_library_function(id, &function);
        }
        id
    }

    /// What `__builtin_NAME` means. It shares only its symbol with any declaration of `NAME`, so it
    /// is never replaced by an inline definition.
    pub(super) fn library_builtin(&mut self, name: &str) -> Option<EntityId> {
        let function = library::lookup(name, self.target)?;
        let ty = self.library_type(&function);
        let id = self.runtime_function(name, ty);
        self.mark_library_function(id, &function);
        Some(id)
    }

    /// A function of the C library or of libgcc that is in no scope.
    fn runtime_function(&mut self, name: &str, ty: Type) -> EntityId {
        let name = self.context.names.intern(name);
        let id = self.globals.add(
            name,
            ty,
            Loc::NONE,
            EntityFlags::FUNCTION | EntityFlags::LOOKED_UP,
        );
        if let Some(declared) = self.scopes.info(name).linked.expand() {
            self.globals[id].symbol = self.globals[declared].symbol;
        }
        id
    }

    /// Calls such a function with arguments that already have its parameters' types.
    pub(super) fn runtime_call(
        &mut self,
        name: &str,
        args: &[ExprId],
        result: Type,
        loc: Loc,
    ) -> ExprId {
        let params: SmallVec<[Type; 8]> =
            args.iter().map(|&arg| self.ty(arg).unqualified()).collect();
        let ty = self.types.function_of(result, &params, false);
        let function = self.runtime_function(name, ty);
        let callee = self.node(ExprKind::Global(function), ty, loc);
        self.call_node(callee, args, result, loc)
    }

    /// The characters from a pointer into a string literal up to the next zero.
    pub(super) fn literal_text(&self, pointer: ExprId) -> Option<&[u8]> {
        let address = self.constants().address(pointer)?;
        let Some(Base::String(string)) = address.base else {
            return None;
        };
        let is_narrow = self
            .types
            .size(self.types.base(self.globals.strings[string].ty))
            == 1;
        if !is_narrow {
            return None;
        }
        let start = usize::try_from(address.offset).ok()?;
        let bytes = self.globals.string_bytes(string).get(start..)?;
        Some(&bytes[..bytes.iter().position(|&byte| byte == 0)?])
    }

    pub(super) fn is_optimizing(&self) -> bool {
        self.code.is_optimizing()
    }

    pub(super) fn fold_library_call(
        &mut self,
        id: EntityId,
        callee: ExprId,
        args: &[ExprId],
        result: Type,
        loc: Loc,
    ) -> Option<ExprId> {
        // A fortified header's inline definition must get its call.
        if self.globals[id].is(EntityFlags::DEFINED) {
            return None;
        }
        let folding = library::lookup(self.name(self.globals[id].name), self.target)?.folding;
        let folded = match (folding, args) {
            (Folding::Memcpy | Folding::Memmove | Folding::Memset, &[_, _, size]) => {
                let is_worthwhile = self.is_optimizing()
                    || self
                        .tree
                        .int_value(size)
                        .is_some_and(|size| size <= SMALL_BYTES);
                // A sanitizer checks a call more closely: for null pointers, and for an overlap.
                let is_watched = self
                    .code
                    .probes
                    .intersects(Probes::NONNULL_ARGUMENT | Probes::ADDRESS)
                    && !self
                        .tree
                        .int_value(size)
                        .is_some_and(|size| (1..=SMALL_BYTES).contains(&size));
                (is_worthwhile && !is_watched).then(|| self.memory_primitive(folding, args, loc))?
            }
            (Folding::CheckedMemory, &[to, source, size, room]) => {
                self.checked_memory(id, callee, [to, source, size, room], loc)?
            }
            (Folding::Strlen, &[text]) => {
                self.int(self.literal_text(text)?.len() as i128, result, loc)
            }
            (Folding::Strcmp, &[a, b]) => self.int(
                self.literal_text(a)?.cmp(self.literal_text(b)?) as i128,
                result,
                loc,
            ),
            (Folding::Abs, &[value]) => self.with_value(value, |checker, value| {
                let zero = checker.int(0, result, loc);
                let is_negative = checker.comparison(Relation::Lt, value, zero, loc);
                let negated = checker.negation(value, loc);
                checker.selection(is_negative, negated, value, loc)
            }),
            (Folding::IsDigit, &[letter]) => {
                let letter = self.convert(letter, Type::UINT);
                let digit =
                    self.with_constant(crate::tree::Operator::Sub, letter, b'0'.into(), loc);
                let base = self.int(10, Type::UINT, loc);
                self.comparison(Relation::Lt, digit, base, loc)
            }
            (Folding::Fabs, &[value]) => self.magnitude(value),
            (Folding::Copysign, &[value, sign]) => self.copy_sign(value, sign, loc),
            (Folding::Constant, _) => self
                .fold_math(id, args, result, loc)
                .or_else(|| self.own_math(self.globals[id].name, args, result, loc))?,
            (Folding::Sqrt, &[value]) => self
                .fold_math(id, args, result, loc)
                .or_else(|| self.square_root(callee, value, loc))?,
            (Folding::Real | Folding::Imaginary, &[value]) => self
                .complex_part(value, folding == Folding::Imaginary, loc)
                .ok()?,
            (Folding::Conjugate, &[value]) => self.complement(value, loc),
            (Folding::Alloca, &[size]) => {
                self.keep_stack();
                self.alloca(size, None, loc)
            }
            _ => self.own_math(self.globals[id].name, args, result, loc)?,
        };
        Some(self.rvalue(folded, result))
    }

    fn fold_math(
        &mut self,
        id: EntityId,
        args: &[ExprId],
        result: Type,
        loc: Loc,
    ) -> Option<ExprId> {
        let number = |&arg: &ExprId| match self.tree.int_value(arg) {
            Some(exponent) => Some(Float::from_integer(ir::Type::F64, exponent, true).0),
            None => self.float_value(arg),
        };
        let args = args
            .iter()
            .map(number)
            .collect::<Option<SmallVec<[Float; 2]>>>()?;
        let (function, _) = library::split_float_suffix(
            self.name(self.globals[id].name),
            self.target,
            math::Function::named,
        )?;
        self.folded_float(function.apply(&args, self.types[result].ir)?, result, loc)
    }

    fn memory_primitive(&mut self, folding: Folding, args: &[ExprId], loc: Loc) -> ExprId {
        let primitive = match folding {
            Folding::Memset => Primitive::Fill,
            _ => Primitive::Copy {
                may_overlap: folding == Folding::Memmove,
            },
        };
        self.primitive(primitive, args, Type::VOID_POINTER, loc)
    }

    /// `size <= room ? the plain operation : the checking call`. Where the room is unknown it is
    /// the largest size, so the optimizer drops the call.
    fn checked_memory(
        &mut self,
        id: EntityId,
        callee: ExprId,
        args: [ExprId; 4],
        loc: Loc,
    ) -> Option<ExprId> {
        let plain = self
            .name(self.globals[id].name)
            .strip_prefix("__")?
            .strip_suffix("_chk")?;
        if !self.is_optimizing() {
            return None;
        }
        let folding = library::lookup(plain, self.target)?.folding;
        let kept = args.map(|arg| self.keep(arg));
        let args @ [.., size, room] = kept.map(|(_, read)| read);
        let fits = self.comparison(Relation::Le, size, room, loc);
        let unchecked = self.memory_primitive(folding, &args[..3], loc);
        let checked = self.call_node(callee, &args, Type::VOID_POINTER, loc);
        let choice = self.selection(fits, unchecked, checked, loc);
        Some(
            kept.into_iter()
                .rfold(choice, |rest, (set, _)| self.sequence(set, rest)),
        )
    }

    fn copy_sign(&mut self, value: ExprId, sign: ExprId, loc: Loc) -> ExprId {
        let ty = self.types.plain(self.ty(value));
        let magnitude = self.magnitude(value);
        let bits = self.sign_bits(sign, loc);
        let integer = self.ty(bits);
        let magnitude = self.bitcast(magnitude, integer);
        let joined = self.arithmetic(Operator::Or, magnitude, bits, integer, loc);
        self.bitcast(joined, ty)
    }

    /// The instruction, and the library only for the arguments that set `errno`.
    fn square_root(&mut self, callee: ExprId, value: ExprId, loc: Loc) -> Option<ExprId> {
        let ty = self.types.plain(self.ty(value));
        let has_instruction = matches!(self.types[ty].ir, ir::Type::F32 | ir::Type::F64);
        // A root can lie too near a tie for `fold_math` to be sure, but IEEE 754 has every host
        // round it correctly.
        if let Some(Float { format, bits }) = self
            .float_value(value)
            .filter(|x| has_instruction && !x.is_negative() && !x.is_nan())
        {
            let bits = match format {
                ir::Type::F32 => f32::from_bits(bits as u32).sqrt().to_bits().into(),
                _ => f64::from_bits(bits as u64).sqrt().to_bits().into(),
            };
            return self.folded_float((Float { format, bits }, Exactness::Rounded), ty, loc);
        }
        (has_instruction && self.is_optimizing()).then(|| {
            self.with_value(value, |checker, value| {
                let root = checker.primitive(Primitive::Unary(UnaryOp::FSqrt), &[value], ty, loc);
                if !checker.code.sets_math_errno {
                    return root;
                }
                let zero = checker.number_of(0, ty, loc);
                let is_negative = checker.quiet_comparison(ir::FloatCond::OLt, value, zero, loc);
                let never = checker.int(0, Type::INT, loc);
                let call = checker.call_node(callee, &[value], ty, loc);
                let is_negative =
                    checker.primitive(Primitive::Expect, &[is_negative, never], Type::INT, loc);
                checker.selection(is_negative, call, root, loc)
            })
        })
    }
}
