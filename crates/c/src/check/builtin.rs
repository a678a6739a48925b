//! The builtins that look like calls.

use std::ops::RangeInclusive;

use planum_base::{Loc, Symbol};
use planum_ir::{Align, Intrinsic, UnaryOp};

use super::{Builtin, Purpose};
use crate::globals::EntityFlags;
use crate::parse::{Binding, Parser};
use crate::report::Checked;
use crate::tree::{ExprId, ExprKind, Operator, Primitive};
use crate::types::{Class, Length, Type};

/// The bits of libgcc's `__cpu_model.__cpu_features[0]`, from the lowest.
const CPU_FEATURES: &str = "cmov mmx popcnt sse sse2 sse3 ssse3 sse4.1 sse4.2 avx avx2 sse4a fma4 xop fma avx512f bmi \
    bmi2 aes pclmul avx512vl avx512bw avx512dq avx512cd avx512er avx512pf avx512vbmi avx512ifma avx5124vnniw \
    avx5124fmaps avx512vpopcntdq avx512vbmi2";

impl Builtin {
    fn arity(self) -> RangeInclusive<usize> {
        use Builtin::*;
        match self {
            VaPack | VaPackLength | Unreachable | Trap | Line | File | Function | CpuInit | Infinity(_) => 0..=0,
            ObjectSize | VaCopy | Complex | FloatCompare(_) | PowerOfInteger(_) => 2..=2,
            VaStart => 1..=2,
            Expect | AllocaAligned | AssumeAligned | Shuffle => 2..=3,
            Prefetch => 1..=3,
            Overflow { .. } => 3..=3,
            FpClassify => 6..=6,
            Tgmath | ShuffleVector => 3..=usize::MAX,
            Atomic(atomic) => atomic.arity(),
            _ => 1..=1,
        }
    }
}

impl Parser<'_> {
    /// What an undeclared name means as a builtin.
    pub fn builtin_binding(&mut self, symbol: Symbol, loc: Loc) -> Checked<Option<Binding>> {
        let name = self.name(symbol);
        match (Builtin::named(name, self.target), name.strip_prefix("__builtin_").map(str::to_owned)) {
            (Some(Builtin::Unsupported), _) => bail!(self, loc, "'{name}' is not supported"),
            (Some(builtin), _) => Ok(Some(Binding::Builtin(builtin))),
            (None, Some(function)) => match self.library_builtin(&function) {
                Some(entity) => Ok(Some(Binding::Entity(entity))),
                None => bail!(self, loc, "unknown builtin '__builtin_{function}'"),
            },
            (None, None) => Ok(None),
        }
    }

    pub fn builtin_call(&mut self, builtin: Builtin, name: Symbol, args: &mut [ExprId], loc: Loc) -> Checked<ExprId> {
        if !builtin.arity().contains(&args.len()) {
            let amount = if args.len() < *builtin.arity().start() { "few" } else { "many" };
            bail!(self, loc, "too {amount} arguments to '{}'", self.name(name));
        }
        if !matches!(builtin, Builtin::VaStart | Builtin::VaCopy | Builtin::VaEnd | Builtin::Tgmath) {
            for arg in args.iter_mut() {
                *arg = self.value(*arg)?;
            }
        }
        let intrinsic = |kind| Primitive::Intrinsic(kind);
        Ok(match builtin {
            Builtin::ConstantP => self.constant_p(args[0], loc),
            Builtin::ClassifyType => self.int(self.type_class_number(self.ty(args[0])), Type::INT, loc),
            Builtin::ObjectSize => self.object_size(args[0], args[1], loc)?,
            Builtin::VaStart | Builtin::VaPack | Builtin::VaPackLength
                if !self.function.as_ref().is_some_and(|function| function.is_variadic) =>
            {
                bail!(self, loc, "'{}' is used in a function that has no '...'", self.name(name));
            }
            Builtin::VaStart => {
                let list = self.va_list_address(args[0])?;
                self.primitive(intrinsic(Intrinsic::VaStart), &[list], Type::VOID, loc)
            }
            Builtin::VaCopy => {
                let (to, from) = (self.va_list_address(args[0])?, self.va_list_address(args[1])?);
                let (to, from) = (self.dereference(to, loc)?, self.dereference(from, loc)?);
                let copy = self.node(ExprKind::Assign(to, from), self.ty(to).unqualified(), loc);
                self.convert(copy, Type::VOID)
            }
            Builtin::VaEnd => {
                let list = self.va_list_address(args[0])?;
                self.convert(list, Type::VOID)
            }
            Builtin::VaPack => self.primitive(intrinsic(Intrinsic::VaPack), &[], Type::INT, loc),
            Builtin::VaPackLength => self.primitive(intrinsic(Intrinsic::VaPackLength), &[], Type::INT, loc),
            Builtin::Expect => {
                let (value, expected) = (self.argument(args, 0, Type::LONG)?, self.argument(args, 1, Type::LONG)?);
                let is_hint = self.tree.is_number(expected) && !self.tree.is_number(value) && args.len() == 2;
                if is_hint {
                    self.primitive(Primitive::Expect, &[value, expected], Type::LONG, loc)
                } else {
                    self.first_of(&[value, expected])
                }
            }
            Builtin::Unreachable => self.primitive(Primitive::Unreachable, &[], Type::VOID, loc),
            Builtin::Trap => self.primitive(Primitive::Trap, &[], Type::VOID, loc),
            Builtin::AllocaAligned => {
                let (size, bits) = (self.argument(args, 0, self.types.size_t)?, self.integer_of(args[1], loc)?);
                let align = self.alignment(bits / 8, loc)?;
                self.alloca(size, align, loc)
            }
            Builtin::AssumeAligned => {
                args[0] = self.pointer_argument(args, 0)?;
                self.first_of(args)
            }
            Builtin::Identity => self.first_of(args),
            Builtin::Prefetch => {
                for &hint in &args[1..] {
                    self.integer_of(hint, loc)?;
                }
                let address = self.pointer_argument(args, 0)?;
                self.primitive(intrinsic(Intrinsic::Prefetch), &[address], Type::VOID, loc)
            }
            Builtin::FrameAddress | Builtin::ReturnAddress => self.frame_query(builtin, args[0], loc)?,
            Builtin::Line | Builtin::File | Builtin::Function => self.source_query(builtin, loc)?,
            Builtin::CpuInit => self.runtime_call("__cpu_indicator_init", &[], Type::INT, loc),
            Builtin::CpuSupports => self.cpu_supports(args[0], loc)?,
            Builtin::Shuffle => self.shuffle(args, loc)?,
            Builtin::ShuffleVector => self.shuffle_vector(args, loc)?,
            Builtin::SquareRoots => {
                let ty = self.ty(args[0]).unqualified();
                if self.types.class(ty) != Class::Vector || !self.types.class(self.types.base(ty)).is_float() {
                    bail!(self, loc, "'{}' needs a floating-point vector", self.name(name));
                }
                self.primitive(Primitive::Unary(UnaryOp::FSqrt), args, ty, loc)
            }
            Builtin::Atomic(atomic) => self.atomic_builtin(atomic, args, loc)?,
            _ => self.numeric_builtin(builtin, name, args, loc)?,
        })
    }

    pub(super) fn argument(&mut self, args: &[ExprId], index: usize, ty: Type) -> Checked<ExprId> {
        let value = self.assignment_conversion(args[index], ty, Purpose::Argument(index as u32 + 1))?;
        Ok(self.convert(value, ty))
    }

    pub(super) fn pointer_argument(&mut self, args: &[ExprId], index: usize) -> Checked<ExprId> {
        match self.class(args[index]) {
            Class::Pointer => Ok(self.convert(args[index], Type::VOID_POINTER)),
            _ => self.argument(args, index, Type::VOID_POINTER),
        }
    }

    /// The first value, after the side effects of the others.
    pub(super) fn first_of(&mut self, values: &[ExprId]) -> ExprId {
        let first = self.rvalue(values[0], self.ty(values[0]));
        values[1..].iter().fold(
            first,
            |result, &other| if self.has_side_effects(other) { self.sequence(other, result) } else { result },
        )
    }

    pub(super) fn alloca(&mut self, size: ExprId, align: Option<Align>, loc: Loc) -> ExprId {
        let align = Align::of(self.target.max_align().into()).max(align.unwrap_or(Align::BYTE));
        self.primitive(Primitive::Intrinsic(Intrinsic::Alloca(align)), &[size], Type::VOID_POINTER, loc)
    }

    /// The address of the state in a `va_list`, which may be an array that has decayed.
    pub fn va_list_address(&mut self, list: ExprId) -> Checked<ExprId> {
        let (loc, is_array) = (self.loc(list), self.types.class(self.va_list) == Class::Array);
        let address = if is_array { self.value(list)? } else { self.address_of(list, loc)? };
        let state = if is_array { self.types.base(self.va_list) } else { self.va_list };
        if self.class(address) != Class::Pointer
            || !self.types.compatible_unqualified(self.types.base(self.ty(address)), state)
        {
            bail!(self, loc, "expected a 'va_list', not '{}'", self.spell(self.ty(list)));
        }
        Ok(address)
    }

    fn may_wait_for_optimizer(&self, operand: ExprId) -> bool {
        let is_needed_now = self.function.is_none() || self.mode.needs_constant || self.mode.in_static_initializer;
        self.is_optimizing() && !is_needed_now && !self.has_side_effects(operand)
    }

    fn constant_p(&mut self, operand: ExprId, loc: Loc) -> ExprId {
        let is_constant = self.tree.is_number(operand)
            || self.complex_constant(operand).is_some()
            || self.literal_text(operand).is_some();
        if !is_constant && self.class(operand).is_real() && self.may_wait_for_optimizer(operand) {
            return self.primitive(Primitive::Intrinsic(Intrinsic::IsConstant), &[operand], Type::INT, loc);
        }
        self.int(is_constant.into(), Type::INT, loc)
    }

    fn type_class_number(&self, ty: Type) -> i128 {
        match self.types.class(ty) {
            Class::Void => 0,
            Class::Pointer => 5,
            Class::Complex => 9,
            Class::Struct => 12,
            Class::Union => 13,
            class if class.is_integer() => 1,
            class if class.is_float() => 8,
            _ => -1,
        }
    }

    fn object_size(&mut self, pointer: ExprId, kind: ExprId, loc: Loc) -> Checked<ExprId> {
        let (kind, size_t) = (self.integer_of(kind, loc)?, self.types.size_t);
        if !(0..4).contains(&kind) {
            bail!(self, loc, "the second argument of '__builtin_object_size' must be from 0 to 3");
        }
        let (pointer, minimum) = (self.pointer_argument(&[pointer], 0)?, kind & 2 != 0);
        Ok(match self.bytes_after(pointer, kind & 1 != 0, 32).filter(|_| !self.has_side_effects(pointer)) {
            Some((size, offset)) => self.int(if offset < 0 { 0 } else { (size - offset).max(0) }, size_t, loc),
            None if kind != 3 && self.may_wait_for_optimizer(pointer) => {
                self.primitive(Primitive::Intrinsic(Intrinsic::ObjectSize { minimum }), &[pointer], size_t, loc)
            }
            None => self.int(if minimum { 0 } else { self.types.wrap(size_t, -1) }, size_t, loc),
        })
    }

    /// The size of the object that a pointer is seen to point into, or of the closest member, and the offset in it.
    fn bytes_after(&self, pointer: ExprId, closest: bool, depth: u32) -> Option<(i128, i128)> {
        let depth = depth.checked_sub(1)?;
        match self.tree[pointer].kind {
            ExprKind::Convert(inner) if self.class(inner) == Class::Pointer => self.bytes_after(inner, closest, depth),
            ExprKind::Offset { pointer, index, stride } => {
                let (size, offset) = self.bytes_after(pointer, closest, depth)?;
                Some((size, offset + self.tree.int_value(index)? * i128::from(stride)))
            }
            ExprKind::Address(place) => self.bytes_in(place, closest, depth),
            _ => None,
        }
    }

    fn bytes_in(&self, place: ExprId, closest: bool, depth: u32) -> Option<(i128, i128)> {
        let (ty, depth) = (self.ty(place), depth.checked_sub(1)?);
        let has_size = self.types.is_complete(ty) && !self.types.is_variable_length(ty);
        let own_size = has_size.then(|| (self.types.size(ty).into(), 0));
        // An array at the end of a struct is often allocated longer than it is declared.
        let is_trailing =
            |record: ExprId, member: usize| self.types.members_of(self.ty(record)).indices().end == member + 1;
        match self.tree[place].kind {
            ExprKind::Global(entity)
                if self.globals[entity].data().is_some_and(|data| data.bytes.len() as u64 > self.types.size(ty)) =>
            {
                None
            }
            ExprKind::Local(_) | ExprKind::Global(_) | ExprKind::String(_) => own_size,
            ExprKind::Member(record, member)
                if closest && self.class(record) == Class::Struct && !is_trailing(record, member.as_u32() as usize) =>
            {
                own_size
            }
            ExprKind::Member(record, member) if self.types.length(ty) != Some(Length::Unknown) => {
                let (size, offset) = self.bytes_in(record, closest, depth)?;
                Some((size, offset + i128::from(self.types[member].offset)))
            }
            ExprKind::Deref(pointer) => self.bytes_after(pointer, closest, depth),
            _ => None,
        }
    }

    /// Outer frames cannot be found without frame pointers, so they give null, as gcc's do on many machines.
    fn frame_query(&mut self, builtin: Builtin, level: ExprId, loc: Loc) -> Checked<ExprId> {
        let kind = if builtin == Builtin::FrameAddress { Intrinsic::FrameAddress } else { Intrinsic::ReturnAddress };
        Ok(match self.integer_of(level, loc)? {
            0 => self.primitive(Primitive::Intrinsic(kind), &[], Type::VOID_POINTER, loc),
            _ => self.int(0, Type::VOID_POINTER, loc),
        })
    }

    fn source_query(&mut self, builtin: Builtin, loc: Loc) -> Checked<ExprId> {
        let sources = &self.pp.context.sources;
        let position = sources.position(loc);
        let text = match builtin {
            Builtin::Line => return Ok(self.int(position.map_or(0, |position| position.line.into()), Type::INT, loc)),
            Builtin::Function => self.function_name(loc),
            _ => {
                let path = position.map(|position| sources.file_name(position.file).to_vec());
                self.synthesized_string(&path.unwrap_or_default(), loc)
            }
        };
        self.value(text)
    }

    fn cpu_supports(&mut self, feature: ExprId, loc: Loc) -> Checked<ExprId> {
        let name = self.literal_text(feature).unwrap_or_default();
        let Some(bit) = CPU_FEATURES.split(' ').position(|known| known.as_bytes() == name) else {
            bail!(self, loc, "'__builtin_cpu_supports' does not know the feature \"{}\"", name.escape_ascii());
        };
        let (name, ty) =
            (self.pp.context.names.intern("__cpu_model"), self.types.array_of(Type::UINT, Length::Fixed(4)));
        let model = self.globals.add(name, ty, loc, EntityFlags::empty());
        let (model, index) = (self.node(ExprKind::Global(model), ty, loc), self.int(3, Type::INT, loc));
        let (features, mask) = (self.subscript(model, index, loc)?, self.int(1 << bit, Type::UINT, loc));
        let set = self.arithmetic(Operator::And, features, mask, Type::UINT, loc);
        let truth = self.convert(set, Type::BOOL);
        Ok(self.convert(truth, Type::INT))
    }

    fn shuffle(&mut self, args: &[ExprId], loc: Loc) -> Checked<ExprId> {
        let (ty, mask) = (self.ty(args[0]).unqualified(), self.ty(args[args.len() - 1]));
        let types = &self.types;
        let is_valid = args.iter().all(|&arg| self.class(arg) == Class::Vector)
            && types.class(types.base(mask)).is_integer()
            && (types.size(mask), types.lanes(mask)) == (types.size(ty), types.lanes(ty))
            && self.are_interchangeable_vectors(ty, self.ty(args[args.len() - 2]));
        if !is_valid {
            bail!(self, loc, "'__builtin_shuffle' needs vectors of one type, and an integer mask of the same shape");
        }
        Ok(self.primitive(Primitive::Shuffle, args, ty, loc))
    }

    fn shuffle_vector(&mut self, args: &[ExprId], loc: Loc) -> Checked<ExprId> {
        let (a, b) = (self.ty(args[0]), self.ty(args[1]));
        let are_vectors =
            [a, b].iter().all(|&ty| self.types.class(ty) == Class::Vector) && self.types.base(a) == self.types.base(b);
        let Some(ty) = are_vectors.then(|| self.types.vector_of(self.types.base(a), args.len() as u64 - 2)).flatten()
        else {
            bail!(
                self,
                loc,
                "'__builtin_shufflevector' needs two vectors of one lane type, and a power of two of indices"
            );
        };
        for &index in &args[2..] {
            if !(-1..i128::from(self.types.lanes(a) + self.types.lanes(b)))
                .contains(&self.integer_of(index, self.loc(index))?)
            {
                bail!(self, self.loc(index), "this lane does not exist");
            }
        }
        Ok(self.primitive(Primitive::ShuffleConstant, args, ty, loc))
    }
}
