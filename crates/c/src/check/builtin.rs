//! The builtins that look like calls.

use std::ops::RangeInclusive;

use planum_base::{Loc, Symbol};
use planum_ir::{Align, Intrinsic};

use super::builtin_table::{BuiltinCall, Form, Operands};
use super::{Builtin, Purpose};
use crate::parse::{Binding, Parser};
use crate::report::Checked;
use crate::tree::{ExprId, ExprKind, Primitive};
use crate::types::{Class, Length, Type};

impl Builtin {
    /// How the arguments of one that looks like a call are read, and how many there may be.
    pub fn signature(self) -> (Operands, RangeInclusive<usize>) {
        let count = match self {
            Builtin::Listed(row) if let Form::Call(operands, arity, _) = row.form() => {
                return (*operands, arity.clone());
            }
            Builtin::Atomic(atomic) => return (Operands::Values, atomic.arity()),
            Builtin::FunctionName | Builtin::Listed(_) | Builtin::Infinity(_) => 0,
            Builtin::Bits(..) | Builtin::Nan { .. } | Builtin::FloatTest(_) => 1,
            Builtin::FloatCompare(_) | Builtin::PowerOfInteger(_) => 2,
            Builtin::Overflow { .. } => 3,
        };
        (Operands::Values, count..=count)
    }
}

impl Parser<'_> {
    /// What an undeclared name means as a builtin.
    pub fn builtin_binding(&mut self, symbol: Symbol, loc: Loc) -> Checked<Option<Binding>> {
        let name = self.name(symbol);
        match (
            Builtin::named(name, self.target),
            name.strip_prefix("__builtin_").map(str::to_owned),
        ) {
            (Some(builtin), _) => Ok(Some(Binding::Builtin(builtin))),
            (None, Some(function)) => match self.library_builtin(&function) {
                Some(entity) => Ok(Some(Binding::Entity(entity))),
                None if function.starts_with("ia32_") || function.starts_with("mips_") => {
                    bail!(self, loc, "'__builtin_{function}' is not supported")
                }
                None => bail!(self, loc, "unknown builtin '__builtin_{function}'"),
            },
            (None, None) => Ok(None),
        }
    }

    pub fn builtin_call(
        &mut self,
        builtin: Builtin,
        name: Symbol,
        args: &mut [ExprId],
        loc: Loc,
    ) -> Checked<ExprId> {
        let (operands, arity) = builtin.signature();
        if !arity.contains(&args.len()) {
            let amount = if args.len() < *arity.start() {
                "few"
            } else {
                "many"
            };
            bail!(self, loc, "too {amount} arguments to '{}'", self.name(name));
        }
        if operands != Operands::AsWritten {
            for arg in args.iter_mut() {
                *arg = self.value(*arg)?;
            }
        }
        match builtin {
            Builtin::Listed(row) if let Form::Call(.., check) = row.form() => {
                check(self, BuiltinCall { name, args, loc })
            }
            Builtin::Atomic(atomic) => self.atomic_builtin(atomic, args, loc),
            _ => self.numeric_builtin(builtin, name, args, loc),
        }
    }

    fn require_variadic(&mut self, call: &BuiltinCall<'_>) -> Checked<()> {
        if !self
            .function
            .as_ref()
            .is_some_and(|function| function.is_variadic)
        {
            bail!(
                self,
                call.loc,
                "'{}' is used in a function that has no '...'",
                self.name(call.name)
            );
        }
        Ok(())
    }

    pub(super) fn va_start(&mut self, call: BuiltinCall<'_>) -> Checked<ExprId> {
        self.require_variadic(&call)?;
        let list = self.va_list_address(call.args[0])?;
        Ok(self.primitive(
            Primitive::Intrinsic(Intrinsic::VaStart),
            &[list],
            Type::VOID,
            call.loc,
        ))
    }

    pub(super) fn va_copy(
        &mut self,
        BuiltinCall { args, loc, .. }: BuiltinCall<'_>,
    ) -> Checked<ExprId> {
        let (to, from) = (
            self.va_list_address(args[0])?,
            self.va_list_address(args[1])?,
        );
        let (to, from) = (self.dereference(to, loc)?, self.dereference(from, loc)?);
        let copy = self.node(ExprKind::Assign(to, from), self.ty(to).unqualified(), loc);
        Ok(self.convert(copy, Type::VOID))
    }

    pub(super) fn va_pack(&mut self, kind: Intrinsic, call: BuiltinCall<'_>) -> Checked<ExprId> {
        self.require_variadic(&call)?;
        Ok(self.primitive(Primitive::Intrinsic(kind), &[], Type::INT, call.loc))
    }

    pub(super) fn expectation(
        &mut self,
        BuiltinCall { args, loc, .. }: BuiltinCall<'_>,
    ) -> Checked<ExprId> {
        let (value, expected) = (
            self.argument(args, 0, Type::LONG)?,
            self.argument(args, 1, Type::LONG)?,
        );
        if self.tree.is_number(expected) && !self.tree.is_number(value) && args.len() == 2 {
            return Ok(self.primitive(Primitive::Expect, &[value, expected], Type::LONG, loc));
        }
        Ok(self.first_of(&[value, expected]))
    }

    pub(super) fn assume_aligned(
        &mut self,
        BuiltinCall { name, args, .. }: BuiltinCall<'_>,
    ) -> Checked<ExprId> {
        if let Some(&offset) = args
            .get(2)
            .filter(|&&offset| !self.class(offset).is_integer())
        {
            bail!(
                self,
                self.loc(offset),
                "the third argument of '{}' must be an integer",
                self.name(name)
            );
        }
        (args[0], args[1]) = (
            self.pointer_argument(args, 0)?,
            self.argument(args, 1, self.types.size_t)?,
        );
        Ok(self.first_of(args))
    }

    pub(super) fn prefetch(
        &mut self,
        BuiltinCall { args, loc, .. }: BuiltinCall<'_>,
    ) -> Checked<ExprId> {
        for &hint in &args[1..] {
            self.integer_of(hint, loc)?;
        }
        let address = self.pointer_argument(args, 0)?;
        Ok(self.primitive(
            Primitive::Intrinsic(Intrinsic::Prefetch),
            &[address],
            Type::VOID,
            loc,
        ))
    }

    pub(super) fn aligned_alloca(
        &mut self,
        BuiltinCall { args, loc, .. }: BuiltinCall<'_>,
    ) -> Checked<ExprId> {
        let (size, bits) = (
            self.argument(args, 0, self.types.size_t)?,
            self.integer_of(args[1], loc)?,
        );
        if bits < 8 || bits % 8 != 0 {
            bail!(
                self,
                loc,
                "an alignment of {bits} bits is not a whole number of bytes"
            );
        }
        let align = self.alignment(bits / 8, loc)?;
        Ok(self.alloca(size, align, loc))
    }

    pub(super) fn argument(&mut self, args: &[ExprId], index: usize, ty: Type) -> Checked<ExprId> {
        let value =
            self.assignment_conversion(args[index], ty, Purpose::Argument(index as u32 + 1))?;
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
        values[1..].iter().fold(first, |result, &other| {
            if self.has_side_effects(other) {
                self.sequence(other, result)
            } else {
                result
            }
        })
    }

    pub(super) fn alloca(&mut self, size: ExprId, align: Option<Align>, loc: Loc) -> ExprId {
        let align = Align::of(self.target.max_align().into()).max(align.unwrap_or(Align::BYTE));
        self.primitive(
            Primitive::Intrinsic(Intrinsic::Alloca(align)),
            &[size],
            Type::VOID_POINTER,
            loc,
        )
    }

    /// The address of the state in a `va_list`, which may be an array that has decayed.
    pub fn va_list_address(&mut self, list: ExprId) -> Checked<ExprId> {
        let (loc, is_array) = (
            self.loc(list),
            self.types.class(self.va_list) == Class::Array,
        );
        let address = if is_array {
            self.value(list)?
        } else {
            self.address_of(list, loc)?
        };
        let state = if is_array {
            self.types.base(self.va_list)
        } else {
            self.va_list
        };
        if self.class(address) != Class::Pointer
            || !self
                .types
                .compatible_unqualified(self.types.base(self.ty(address)), state)
        {
            bail!(
                self,
                loc,
                "expected a 'va_list', not '{}'",
                self.spell(self.ty(list))
            );
        }
        Ok(address)
    }

    fn may_wait_for_optimizer(&self, operand: ExprId) -> bool {
        let is_needed_now =
            self.function.is_none() || self.mode.needs_constant || self.mode.in_static_initializer;
        self.is_optimizing() && !is_needed_now && !self.has_side_effects(operand)
    }

    pub(super) fn constant_p(&mut self, operand: ExprId, loc: Loc) -> ExprId {
        let is_constant = self.tree.is_number(operand)
            || self.complex_constant(operand).is_some()
            || self.literal_text(operand).is_some();
        if !is_constant && self.class(operand).is_real() && self.may_wait_for_optimizer(operand) {
            return self.primitive(
                Primitive::Intrinsic(Intrinsic::IsConstant),
                &[operand],
                Type::INT,
                loc,
            );
        }
        self.int(is_constant.into(), Type::INT, loc)
    }

    /// The numbers are gcc's.
    pub(super) fn classify_type(&mut self, operand: ExprId, loc: Loc) -> ExprId {
        let number = match self.class(operand) {
            Class::Void => 0,
            Class::Pointer => 5,
            Class::Complex => 9,
            Class::Struct => 12,
            Class::Union => 13,
            class if class.is_integer() => 1,
            class if class.is_float() => 8,
            _ => -1,
        };
        self.int(number, Type::INT, loc)
    }

    pub(super) fn object_size(
        &mut self,
        BuiltinCall { args, loc, .. }: BuiltinCall<'_>,
    ) -> Checked<ExprId> {
        let (kind, size_t) = (self.integer_of(args[1], loc)?, self.types.size_t);
        if !(0..4).contains(&kind) {
            bail!(
                self,
                loc,
                "the second argument of '__builtin_object_size' must be from 0 to 3"
            );
        }
        let (pointer, minimum) = (self.pointer_argument(args, 0)?, kind & 2 != 0);
        Ok(
            match self
                .bytes_after(pointer, kind & 1 != 0, 32)
                .filter(|_| !self.has_side_effects(pointer))
            {
                Some((size, offset)) => self.int(
                    if offset < 0 {
                        0
                    } else {
                        (size - offset).max(0)
                    },
                    size_t,
                    loc,
                ),
                None if kind != 3 && self.may_wait_for_optimizer(pointer) => self.primitive(
                    Primitive::Intrinsic(Intrinsic::ObjectSize(if minimum {
                        planum_ir::SizeQuery::MINIMUM
                    } else {
                        planum_ir::SizeQuery::empty()
                    })),
                    &[pointer],
                    size_t,
                    loc,
                ),
                None => self.int(
                    if minimum {
                        0
                    } else {
                        self.types.wrap(size_t, -1)
                    },
                    size_t,
                    loc,
                ),
            },
        )
    }

    /// The size of the object that a pointer is seen to point into, or of the closest member, and
    /// the offset in it.
    fn bytes_after(&self, pointer: ExprId, closest: bool, depth: u32) -> Option<(i128, i128)> {
        let depth = depth.checked_sub(1)?;
        match self.tree[pointer].kind {
            ExprKind::Convert(inner) if self.class(inner) == Class::Pointer => {
                self.bytes_after(inner, closest, depth)
            }
            ExprKind::Offset {
                pointer,
                index,
                stride,
            } => {
                let (size, offset) = self.bytes_after(pointer, closest, depth)?;
                Some((
                    size,
                    offset + self.tree.int_value(index)? * i128::from(stride),
                ))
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
        let is_trailing = |record: ExprId, member: usize| {
            self.types.members_of(self.ty(record)).indices().end == member + 1
        };
        match self.tree[place].kind {
            ExprKind::Global(entity)
                if self.globals[entity]
                    .data()
                    .is_some_and(|data| data.bytes.len() as u64 > self.types.size(ty)) =>
            {
                None
            }
            ExprKind::Local(_) | ExprKind::Global(_) | ExprKind::String(_) => own_size,
            ExprKind::Member(record, member)
                if closest
                    && self.class(record) == Class::Struct
                    && !is_trailing(record, member.as_u32() as usize) =>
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

    /// Outer frames cannot be found without frame pointers, so they give null, as gcc's do on many
    /// machines.
    pub(super) fn frame_query(
        &mut self,
        kind: Intrinsic,
        BuiltinCall { args, loc, .. }: BuiltinCall<'_>,
    ) -> Checked<ExprId> {
        Ok(match self.integer_of(args[0], loc)? {
            0 => self.primitive(Primitive::Intrinsic(kind), &[], Type::VOID_POINTER, loc),
            _ => self.int(0, Type::VOID_POINTER, loc),
        })
    }

    pub(super) fn source_line(&mut self, loc: Loc) -> ExprId {
        let line = self
            .pp
            .context
            .sources
            .position(loc)
            .map_or(0, |position| position.line);
        self.int((line as i32).into(), Type::INT, loc)
    }

    pub(super) fn source_file(&mut self, loc: Loc) -> Checked<ExprId> {
        let sources = &self.pp.context.sources;
        let path = sources
            .position(loc)
            .map(|position| sources.file_name(position.file).to_vec());
        let text = self.synthesized_string(&path.unwrap_or_default(), loc);
        self.value(text)
    }

    pub(super) fn source_function(&mut self, loc: Loc) -> Checked<ExprId> {
        let text = self.function_name(loc);
        self.value(text)
    }
}
