//! The builtins that look like calls.

use std::ops::RangeInclusive;

use planum_base::{Loc, Symbol};
use planum_ir::{Align, Intrinsic};

use super::builtin_table::{BuiltinCall, Form, Operands};
use super::{Binding, Builtin, Checker, Purpose};
use crate::report::Checked;
use crate::tree::{ExprId, ExprKind, Primitive};
use crate::types::{Class, Quals, Type};

/// Each level of frames is a load of its own.
const MAX_FRAME_LEVEL: i128 = 4096;

impl Builtin {
    /// How the arguments of one that looks like a call are read, and how many there may be.
    pub fn signature(self) -> (Operands, RangeInclusive<usize>) {
        let count = match self {
            Builtin::Listed(row) if let Form::Call(operands, arity, _) = row.form() => {
                return (*operands, arity.clone());
            }
            // These count their own arguments.
            Builtin::Machine(_) => return (Operands::Values, 0..=usize::MAX),
            Builtin::Atomic(atomic) => return (Operands::Values, atomic.arity()),
            Builtin::FunctionName | Builtin::Listed(_) | Builtin::Infinity(_) => 0,
            Builtin::Bits(..) | Builtin::Nan { .. } | Builtin::FloatTest(_) => 1,
            Builtin::FloatCompare(_) | Builtin::PowerOfInteger(_) => 2,
            Builtin::Overflow { .. } => 3,
        };
        (Operands::Values, count..=count)
    }
}

impl Checker<'_> {
    /// What an undeclared name means as a builtin.
    pub(super) fn builtin_binding(&mut self, symbol: Symbol, loc: Loc) -> Checked<Option<Binding>> {
        if let Some(id) = self.machine_function(symbol) {
            return Ok(Some(Binding::Builtin(Builtin::Machine(id))));
        }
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
            Builtin::Machine(id) => self.machine_call(id, args, loc),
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
        Ok(self.intrinsic(Intrinsic::VaStart, &[list], Type::VOID, call.loc))
    }

    pub(super) fn va_copy(
        &mut self,
        BuiltinCall { args, loc, .. }: BuiltinCall<'_>,
    ) -> Checked<ExprId> {
        let to = self.va_list_address(args[0])?;
        let from = self.va_list_address(args[1])?;
        let to = self.dereference(to, loc)?;
        let from = self.dereference(from, loc)?;
        let copy = self.node(ExprKind::Assign(to, from), self.ty(to).unqualified(), loc);
        Ok(self.convert(copy, Type::VOID))
    }

    pub(super) fn intrinsic(
        &mut self,
        kind: Intrinsic,
        args: &[ExprId],
        ty: Type,
        loc: Loc,
    ) -> ExprId {
        let kind = self.tree.add_intrinsic(kind);
        self.primitive(Primitive::Intrinsic(kind), args, ty, loc)
    }

    pub(super) fn va_pack(&mut self, kind: Intrinsic, call: BuiltinCall<'_>) -> Checked<ExprId> {
        self.require_variadic(&call)?;
        Ok(self.intrinsic(kind, &[], Type::INT, call.loc))
    }

    pub(super) fn expectation(
        &mut self,
        BuiltinCall { args, loc, .. }: BuiltinCall<'_>,
    ) -> Checked<ExprId> {
        let value = self.argument(args, 0, Type::LONG)?;
        let expected = self.argument(args, 1, Type::LONG)?;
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
        args[0] = self.pointer_argument(args, 0)?;
        args[1] = self.argument(args, 1, self.types.size_t)?;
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
        Ok(self.intrinsic(Intrinsic::Prefetch, &[address], Type::VOID, loc))
    }

    pub(super) fn set_jump(
        &mut self,
        BuiltinCall { args, loc, .. }: BuiltinCall<'_>,
    ) -> Checked<ExprId> {
        let buffer = self.pointer_argument(args, 0)?;
        if let Some(function) = &mut self.function {
            function.is_entered_again = true;
        }
        Ok(self.primitive(Primitive::SetJump, &[buffer], Type::INT, loc))
    }

    pub(super) fn long_jump(
        &mut self,
        BuiltinCall { name, args, loc }: BuiltinCall<'_>,
    ) -> Checked<ExprId> {
        let buffer = self.pointer_argument(args, 0)?;
        if self.tree.int_value(args[1]) != Some(1) {
            bail!(
                self,
                loc,
                "the second argument of '{}' must be 1",
                self.name(name)
            );
        }
        Ok(self.primitive(Primitive::LongJump, &[buffer], Type::VOID, loc))
    }

    pub(super) fn aligned_alloca(
        &mut self,
        BuiltinCall { args, loc, .. }: BuiltinCall<'_>,
    ) -> Checked<ExprId> {
        let size = self.argument(args, 0, self.types.size_t)?;
        let bits = self.integer_of(args[1], loc)?;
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
        self.intrinsic(Intrinsic::Alloca(align), &[size], Type::VOID_POINTER, loc)
    }

    /// The address of the state in a `va_list`, which may be an array that has decayed.
    pub(super) fn va_list_address(&mut self, list: ExprId) -> Checked<ExprId> {
        let loc = self.loc(list);
        let is_array = self.types.class(self.va_list) == Class::Array;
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

    pub(super) fn may_wait_for_optimizer(&self, operand: ExprId) -> bool {
        let is_needed_now =
            self.function.is_none() || self.mode.needs_constant || self.mode.in_static_initializer;
        self.is_optimizing() && !is_needed_now && !self.has_side_effects(operand)
    }

    pub(super) fn constant_p(&mut self, operand: ExprId, loc: Loc) -> ExprId {
        let is_constant = self.tree.is_number(operand)
            || self.complex_constant(operand).is_some()
            || self.literal_text(operand).is_some();
        if !is_constant && self.class(operand).is_real() && self.may_wait_for_optimizer(operand) {
            return self.intrinsic(Intrinsic::IsConstant, &[operand], Type::INT, loc);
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

    /// `__builtin_frame_address` and `__builtin_return_address`. Where frames form no chain, the
    /// outer ones give null, as in gcc.
    pub(super) fn frame_query(
        &mut self,
        kind: Intrinsic,
        call: BuiltinCall<'_>,
    ) -> Checked<ExprId> {
        let loc = call.loc;
        let level = self.integer_of(call.args[0], loc)?;
        if !(0..=MAX_FRAME_LEVEL).contains(&level) {
            bail!(
                self,
                loc,
                "the argument of '{}' must be from 0 to {MAX_FRAME_LEVEL}",
                self.name(call.name)
            );
        }
        if level == 0 {
            return Ok(self.intrinsic(kind, &[], Type::VOID_POINTER, loc));
        }
        warn!(
            self,
            FrameAddress,
            loc,
            "'{}' is unsafe with an argument above 0",
            self.name(call.name)
        );
        if !self.target.record().convention.has_frame_chain {
            return Ok(self.int(0, Type::VOID_POINTER, loc));
        }
        let own_frame = Intrinsic::FrameAddress;
        let mut frame = self.intrinsic(own_frame, &[], Type::VOID_POINTER, loc);
        for _ in 0..level {
            frame = self.word_in_frame(frame, 0, loc)?;
        }
        if kind == Intrinsic::ReturnAddress {
            frame = self.word_in_frame(frame, 1, loc)?;
        }
        Ok(self.rvalue(frame, Type::VOID_POINTER))
    }

    /// The read is volatile, since no store that the optimizer can see has put the word there.
    fn word_in_frame(&mut self, frame: ExprId, index: i128, loc: Loc) -> Checked<ExprId> {
        let words = self
            .types
            .pointer_to(Type::VOID_POINTER.with(Quals::VOLATILE));
        let words = self.convert(frame, words);
        let index = self.int(index, Type::INT, loc);
        self.subscript(words, index, loc)
    }

    pub(super) fn source_line(&mut self, loc: Loc) -> ExprId {
        let line = self
            .context
            .sources
            .position(loc)
            .map_or(0, |position| position.line);
        self.int((line as i32).into(), Type::INT, loc)
    }

    pub(super) fn source_file(&mut self, loc: Loc) -> Checked<ExprId> {
        let sources = &self.context.sources;
        let path = sources.position(loc).map(|position| {
            self.context
                .options()
                .with_prefix_mapped(sources.file_name(position.file))
        });
        let text = self.synthesized_string(&path.unwrap_or_default(), loc);
        self.value(text)
    }

    pub(super) fn source_function(&mut self, loc: Loc) -> Checked<ExprId> {
        let text = self.function_name(loc);
        self.value(text)
    }

    pub(super) fn va_arg(&mut self, list: ExprId, ty: Type, loc: Loc) -> Checked<ExprId> {
        let list = self.va_list_address(list)?;
        self.require_complete(ty, loc, "'va_arg' of")?;
        if self.types.class(ty) == Class::Array {
            bail!(self, loc, "'va_arg' of an array type");
        }
        let is_record = self.types.class(ty).is_record();
        let passed = if is_record {
            ty.unqualified()
        } else {
            self.types.argument_type(ty)
        };
        if self.types.size(passed) != self.types.size(ty) {
            warn!(
                self,
                Unnamed,
                loc,
                "'{}' is promoted to '{}' when passed through '...'",
                self.spell(ty),
                self.spell(passed)
            );
        }
        let value = self.primitive(Primitive::VaArg, &[list], passed, loc);
        Ok(self.convert(value, ty))
    }

    pub fn types_compatible(&mut self, first: Type, second: Type, loc: Loc) -> ExprId {
        let are_compatible = self.types.compatible_unqualified(first, second);
        self.int(are_compatible.into(), Type::INT, loc)
    }
}
