//! Calls, parameters and results.
//!
//! Back ends apply the calling convention. The front end only chooses the form in which a record
//! travels: as a flat aggregate value if it is small enough to go in registers anywhere, and else
//! by its address.

use planum_ir::{
    self as ir, Access, Aggregate, CallFlags, CastOp, Op, Passing, SigRef, Signature, Value,
};
use smallvec::SmallVec;

use super::access::Place;
use super::exits::Exit;
use super::function::FunctionLowering;
use super::record_shape::{aggregate_for, unpassable_halves};
use super::sanitize::Use;
use crate::attributes::{AttributeFlags, AttributeValue, Attributes, RareFlags};
use crate::globals::EntityFlags;
use crate::ids::EntityId;
use crate::list::List;
use crate::tree::{Body, ExprId, ExprKind, GuardId, LocalFlags};
use crate::types::{Class, Prototype, Quals, Type, TypeFlags};

/// The arguments of a call are part of a frame, whose offsets have 32 bits.
const MAX_ARGUMENT_BYTES: u64 = 1 << 30;

/// A record's value, before it is put where it belongs.
#[derive(Clone, Copy)]
pub enum RecordSource {
    Memory(Place),
    Aggregate(Value),
}

/// A call whose callee and arguments have been evaluated.
pub struct PreparedCall {
    expr: ExprId,
    /// `None` for a function that is called by its name.
    pointer: Option<Value>,
    values: SmallVec<[Value; 8]>,
    signature: Signature,
    /// `None` for a result that goes to memory, at the first of the values.
    returned: Option<ir::Type>,
}

impl PreparedCall {
    #[inline]
    pub fn new(expr: ExprId) -> PreparedCall {
        PreparedCall {
            expr,
            pointer: None,
            values: SmallVec::new(),
            signature: Signature::default(),
            returned: None,
        }
    }
}

fn may_throw(callee: Attributes) -> bool {
    !callee.rare.contains(RareFlags::NO_THROW)
        && !callee.has(AttributeFlags::CONST | AttributeFlags::PURE)
}

impl FunctionLowering<'_, '_, '_> {
    pub fn intern(&mut self, aggregate: &Aggregate) -> ir::Type {
        self.b.intern_aggregate(aggregate).unwrap_or_else(|| {
            error!(
                self.unit,
                self.unit.globals[self.entity].loc,
                "this function uses too many shapes of small struct"
            );
            ir::Type::I32
        })
    }

    /// The type in which a record is passed, or `None` if that is by its address.
    pub fn direct_type(&mut self, record: Type) -> Option<ir::Type> {
        let record = self.types.plain(record);
        if let Some((_, known)) = self.last_aggregate.filter(|&(last, _)| last == record) {
            return Some(known);
        }
        if let Some(kind) = unpassable_halves(self.types, record) {
            let loc = self.unit.globals[self.entity].loc;
            error!(self.unit, loc, "passing {kind} is not supported");
            return None;
        }
        let aggregate = self
            .unit
            .output
            .aggregates
            .entry(record)
            .or_insert_with(|| aggregate_for(self.types, record))
            .clone()?;
        let ty = self.intern(&aggregate);
        self.last_aggregate = Some((record, ty));
        Some(ty)
    }

    /// The type in which any value is passed, or `None` if that is by its address.
    #[inline]
    pub fn passed_type(&mut self, ty: Type) -> Option<ir::Type> {
        match (self.types.class(ty), self.types[ty].ir) {
            (Class::Struct | Class::Union, _) => self.direct_type(ty),
            (Class::Complex, _) => Some(self.complex_type(ty)),
            (Class::Fp16 | Class::Float16, _) => Some(ir::Type::F32),
            (_, ir::Type::I8 | ir::Type::I16) => Some(ir::Type::I32),
            (_, ty) => Some(ty),
        }
    }

    /// The same for an argument, whose alignment may decide its register.
    #[inline]
    fn argument_type(&mut self, ty: Type, is_microsoft: bool) -> Option<ir::Type> {
        if is_microsoft {
            return Some(self.microsoft_type(ty).unwrap_or(ir::Type::Ptr));
        }
        // As in gcc, a record of variable size is passed as the address of a copy.
        if self.types.is_variable_length(ty) {
            return Some(ir::Type::Ptr);
        }
        if self.types.has(ty, TypeFlags::USER_ALIGNED)
            && self.argument_align(ty) != self.types.align(self.types.plain(ty))
        {
            return None;
        }
        self.passed_type(ty)
    }

    #[inline]
    fn returned_type(&mut self, ty: Type, is_microsoft: bool) -> Option<ir::Type> {
        match is_microsoft {
            true => self.microsoft_type(ty),
            false => self.passed_type(ty),
        }
    }

    fn argument_align(&self, ty: Type) -> ir::Align {
        let obeys_typedef = self
            .types
            .target
            .record()
            .convention
            .typedefs_align_arguments;
        if obeys_typedef && self.types.class(ty).is_record() {
            self.types[ty].align
        } else {
            self.types.align(self.types.plain(ty))
        }
    }

    fn by_value(&mut self, ty: Type) -> Passing {
        let loc = self.unit.globals[self.entity].loc;
        if self.types.size(ty) > MAX_ARGUMENT_BYTES {
            error!(
                self.unit,
                loc, "an argument of more than 1 GiB cannot be passed by value"
            );
        }
        Passing::ByValue {
            size: self.types.size(ty) as u32,
            align: self.argument_align(ty),
        }
    }

    fn signature(&mut self, signature: Signature) -> SigRef {
        if signature.fixed.is_none() && signature.passing.is_empty() && !signature.is_microsoft {
            SigRef::PLAIN
        } else {
            self.b.intern_signature(signature)
        }
    }

    /// A value as it is passed or returned directly.
    #[inline]
    fn outgoing(&mut self, expr: ExprId, passed: ir::Type) -> Value {
        let ty = self.tree[expr].ty;
        if self.types.class(ty).is_record() {
            return match self.record_source(expr) {
                source if passed == ir::Type::Ptr => {
                    let ty = self.types.plain(ty);
                    let copy = self.temporary(ty);
                    self.store_record(&self.place_at(copy, ty), source);
                    copy
                }
                RecordSource::Aggregate(value) if self.b.ty(value) == passed => value,
                // It comes from a call with another convention.
                RecordSource::Aggregate(value) => {
                    let copy = self.call_value(value, self.types.plain(ty));
                    self.b
                        .load(passed, copy, 0, Access::aligned(ir::Align::BYTE))
                }
                RecordSource::Memory(place) => {
                    self.b
                        .load(passed, place.base, place.offset, self.access(&place))
                }
            };
        }
        if let ExprKind::Int(bits) = self.tree[expr].kind {
            return self.b.constant(passed, bits.get());
        }
        let value = self.value(expr);
        if self.b.ty(value) == passed {
            value
        } else if self.is_half(ty) {
            self.pack_half(value)
        } else {
            self.b.cast(
                if self.types.is_signed(ty) {
                    CastOp::SExt
                } else {
                    CastOp::ZExt
                },
                value,
                passed,
            )
        }
    }

    /// Makes an expression's value of what a call, or `va_arg`, gave.
    #[inline]
    pub fn call_value(&mut self, result: Value, ty: Type) -> Value {
        match (self.types.class(ty), self.b.ty(result)) {
            (Class::Struct | Class::Union, ir::Type::Aggregate(_)) => {
                let temporary = self.temporary(ty);
                self.store_record(
                    &self.place_at(temporary, ty),
                    RecordSource::Aggregate(result),
                );
                temporary
            }
            (Class::Fp16 | Class::Float16, ir::Type::F32) => self.unpack_half(result),
            (class, ir::Type::I32) if class.is_integer() => {
                self.b.resize(CastOp::Trunc, result, self.types[ty].ir)
            }
            _ => result,
        }
    }

    pub fn record_source(&mut self, expr: ExprId) -> RecordSource {
        let ty = self.tree[expr].ty;
        let address = match self.tree[expr].kind {
            ExprKind::Call(..) => {
                let result = self.call(expr, None);
                return self.returned_record(result, ty);
            }
            _ if ty.is(Quals::ATOMIC) => self.value(expr),
            _ => return RecordSource::Memory(self.used_place(expr, Use::Load)),
        };
        RecordSource::Memory(self.place_at(address, self.types.plain(ty)))
    }

    pub fn returned_record(&self, result: Value, ty: Type) -> RecordSource {
        if self.b.ty(result) == ir::Type::Ptr {
            RecordSource::Memory(self.place_at(result, self.types.plain(ty)))
        } else {
            RecordSource::Aggregate(result)
        }
    }

    pub fn store_record(&mut self, place: &Place, source: RecordSource) {
        match source {
            _ if place.ty.is(Quals::ATOMIC) => {
                let address = match source {
                    RecordSource::Aggregate(value) => {
                        self.call_value(value, self.types.plain(place.ty))
                    }
                    RecordSource::Memory(from) => self.load(&from),
                };
                self.store_atomic(place, address);
            }
            RecordSource::Aggregate(value) => {
                _ = self
                    .b
                    .store(value, place.base, place.offset, self.access(place))
            }
            RecordSource::Memory(from) => self.copy(place, &from, self.types.size(place.ty)),
        }
    }

    /// Gives the result as it was passed: for a record in memory its address, which is
    /// `destination` if there is one.
    pub fn call(&mut self, expr: ExprId, destination: Option<Value>) -> Value {
        let mut call = PreparedCall::new(expr);
        self.prepare_call(&mut call, destination);
        self.make_call(call)
    }

    #[inline]
    fn parts_of_call(&self, call: ExprId) -> (ExprId, List<ExprId>) {
        let ExprKind::Call(callee, args) = self.tree[call].kind else {
            unreachable!("the caller has seen that it is a call")
        };
        (callee, args)
    }

    #[inline(always)]
    pub fn prepare_call(&mut self, call: &mut PreparedCall, destination: Option<Value>) {
        let (callee, args) = self.parts_of_call(call.expr);
        let args = args.of(&self.tree.args);
        let prototype = self.called_prototype(callee);
        let convention = &self.types.target.record().convention;
        if self.named_function(callee).is_none() {
            call.pointer = Some(self.value(callee));
        }
        let result = self.tree[call.expr].ty;
        call.signature.is_microsoft = prototype.is_microsoft;
        call.returned = self.returned_type(result, prototype.is_microsoft);
        if call.returned.is_none() {
            call.values
                .push(destination.unwrap_or_else(|| self.temporary(result)));
            call.signature.passing.push(Passing::Result);
        }
        if self.body.nest.is_some()
            && let Some(chain) = self.chain_for(self.named_function(callee))
        {
            call.values.push(chain);
            call.signature.passing.push(Passing::Chain);
        }
        let hidden = call.values.len();
        let is_backward = convention.evaluates_last_argument_first;
        for step in 0..args.len() {
            let index = if is_backward {
                args.len() - 1 - step
            } else {
                step
            };
            let mut ty = self.tree[args[index]].ty;
            if self.types.class(ty).is_record()
                && prototype.is_declared
                && index < prototype.params.len()
            {
                ty = prototype.params.of(&self.types.params)[index];
            }
            let value = match self.argument_type(ty, prototype.is_microsoft) {
                Some(passed) => self.outgoing(args[index], passed),
                None => {
                    let passing = &mut call.signature.passing;
                    passing.resize(passing.len().max(hidden + index + 1), Passing::Direct);
                    passing[hidden + index] = self.by_value(ty);
                    self.argument_in_memory(args[index], ty)
                }
            };
            call.values.push(value);
        }
        if is_backward {
            call.values[hidden..].reverse();
        }
        if prototype.variadic {
            call.signature.fixed = Some((hidden + prototype.params.len()) as u32);
        } else if !prototype.is_declared && convention.unprototyped_calls_are_variadic {
            call.signature.fixed = Some(call.values.len() as u32);
        }
    }

    #[inline(always)]
    pub fn make_call(&mut self, mut call: PreparedCall) -> Value {
        let (callee, args) = self.parts_of_call(call.expr);
        let (target, attributes) = match (call.pointer, self.named_function(callee)) {
            (None, Some(function)) => (
                self.function_address(function),
                self.unit.globals[function].attributes,
            ),
            (pointer, _) => (
                pointer.expect("it has been prepared"),
                Attributes::default(),
            ),
        };
        let mut flags = CallFlags::empty();
        flags.set(
            CallFlags::RETURNS_TWICE,
            attributes.has(AttributeFlags::RETURNS_TWICE),
        );
        let returned = call.returned.unwrap_or(ir::Type::Void);
        let loc = self.tree[call.expr].loc;
        if self.has_checks {
            let values = &call.values[call.values.len() - args.len()..];
            self.check_arguments(attributes, args.of(&self.tree.args), values, loc);
        }
        let landing = match self.protected {
            Some(landing) if may_throw(attributes) => Some(landing),
            _ => None,
        };
        if landing.is_some() {
            self.add_cleanup_clause(&mut call.values, &mut call.signature);
        }
        let sig = self.signature(call.signature);
        let result = if attributes.has_values() && self.is_reported(attributes) {
            self.with_position(loc, |this| {
                this.b.call(returned, target, &call.values, sig, flags)
            })
        } else {
            self.at(loc);
            self.b.call(returned, target, &call.values, sig, flags)
        };
        if let Some(guard) = landing {
            self.leave_if_unwound(guard);
        }
        if attributes.has(AttributeFlags::NO_RETURN) {
            self.unreachable();
        }
        if call.returned.is_some() {
            result
        } else {
            call.values[0]
        }
    }

    /// The address of an argument that is passed as a `ty`, and is aligned as that is passed.
    fn argument_in_memory(&mut self, arg: ExprId, ty: Type) -> Value {
        let address = self.value(arg);
        let plain = self.types.plain(ty);
        if self.argument_align(ty) <= self.types.align(plain) {
            return address;
        }
        let copy = self.temporary(ty);
        self.copy(
            &self.place_at(copy, ty),
            &self.place_at(address, plain),
            self.types.size(ty),
        );
        copy
    }

    /// Whether a call that outlasts optimization gets an error or a warning.
    fn is_reported(&self, callee: Attributes) -> bool {
        let mut values = self.unit.globals.attribute_values.of(callee);
        values.any(|value| {
            matches!(
                value,
                AttributeValue::CallError(_) | AttributeValue::CallWarning(_)
            )
        })
    }

    #[inline]
    fn called_prototype(&self, callee: ExprId) -> Prototype {
        let ty = self.tree[callee].ty;
        let is_pointer = self.types.class(ty) == Class::Pointer;
        self.types
            .prototype(if is_pointer { self.types.base(ty) } else { ty })
    }

    #[inline]
    fn named_function(&self, callee: ExprId) -> Option<EntityId> {
        match self.tree[callee].kind {
            ExprKind::Global(entity) if self.unit.globals[entity].is(EntityFlags::FUNCTION) => {
                Some(entity)
            }
            _ => None,
        }
    }

    #[inline]
    fn function_address(&mut self, function: EntityId) -> Value {
        let global = self.unit.callee(function);
        self.names_itself |= global == self.b.id && function != self.entity;
        self.b.global_address(global, 0)
    }

    pub fn receive_parameters(&mut self, body: &Body) {
        let entry = self.b.block;
        let is_microsoft = self.types.prototype(body.ty).is_microsoft;
        let mut signature = Signature {
            is_microsoft,
            ..Signature::default()
        };
        match self.returned_type(self.result_type(), is_microsoft) {
            Some(result) => self.b.result = result,
            None => {
                self.result_address = Some(self.b.add_param(entry, ir::Type::Ptr));
                signature.passing.push(Passing::Result);
            }
        }
        if let Some(nest) = body.nest {
            self.begin_nest(nest, &mut signature);
        }
        for &param in body.params.of(&self.tree.args) {
            let (ExprKind::Local(local), ty) = (self.tree[param].kind, self.tree[param].ty) else {
                unreachable!("parameters are locals")
            };
            let Some(passed) = self.argument_type(ty, is_microsoft) else {
                signature
                    .passing
                    .resize(self.b.params(entry).len(), Passing::Direct);
                signature.passing.push(self.by_value(ty));
                let address = self.b.add_param(entry, ir::Type::Ptr);
                let place = self.types.plain(ty);
                if self.tree[local].flags.contains(LocalFlags::CAPTURED)
                    || self.types.align(self.tree[local].ty)
                        > self
                            .argument_align(ty)
                            .min(ir::Align::of(self.types.target.max_align().into()))
                {
                    let from = Place {
                        align: ir::Align::BYTE,
                        ..self.place_at(address, place)
                    };
                    let to = self.local_place(local);
                    self.copy(&to, &from, self.types.size(ty));
                } else {
                    self.set_local_address(local, address);
                }
                continue;
            };
            let value = self.b.add_param(entry, passed);
            if self.types.is_variable_length(ty) {
                let pointer = self.local_address(local);
                self.store(&self.place_at(pointer, Type::VOID_POINTER), value);
                continue;
            }
            let place = self.local_place(local);
            self.store_parameter(place, value, ty);
        }
        signature.fixed = self
            .types
            .prototype(body.ty)
            .variadic
            .then(|| self.b.params(entry).len() as u32);
        self.b.sig = self.signature(signature);
    }

    /// `passed` differs from the place's type for a transparent union, and for a promoted old-style
    /// parameter.
    fn store_parameter(&mut self, mut place: Place, mut value: Value, passed: Type) {
        if place.ty.is(Quals::RESTRICT) && self.is_optimizing {
            value = self.b.push(Op::Restrict(value), ir::Type::Ptr);
        }
        place.ty = place
            .ty
            .unqualified()
            .with(place.ty.quals() & Quals::VOLATILE);
        if self.types.class(passed).is_record() {
            return self.store_record(&place, self.returned_record(value, passed));
        }
        value = self.call_value(value, passed);
        if self.types.class(place.ty).is_record() {
            self.b
                .store(value, place.base, 0, Access::aligned(place.align));
            return;
        }
        if self.types.class(passed) != self.types.class(place.ty) {
            value = self.convert(value, passed, place.ty);
        }
        self.store(&place, value);
    }

    pub fn return_step(&mut self, value: Option<ExprId>, guards: Option<GuardId>) {
        let ty = self.b.result;
        let position = self.b.pos;
        let result = match (value, self.result_address) {
            (Some(value), Some(address)) => {
                self.initialize_place(
                    self.place_at(address, self.types.plain(self.result_type())),
                    value,
                );
                None
            }
            (Some(value), None) => {
                let result = self.outgoing(value, ty);
                if self.has_checks {
                    self.check_result(result, self.result_type(), self.tree[value].loc);
                }
                Some(result)
            }
            (None, _) => (ty != ir::Type::Void).then(|| self.b.undef(ty)),
        };
        let result = if guards.is_some() {
            self.exit_through(guards, Exit::Return, result)
        } else {
            result
        };
        if self.live {
            self.b.pos = position;
            self.b.ret(result);
            self.end_block();
        }
    }

    pub fn va_arg(&mut self, list: Value, ty: Type) -> Value {
        let result = match self.argument_type(ty, false) {
            Some(passed) => self.b.intrinsic(passed, ir::Intrinsic::VaArg, &[list]),
            None => {
                let size = self.b.size(self.types.size(ty) as i64);
                let align = self.argument_align(ty);
                let address = self.b.intrinsic(
                    ir::Type::Ptr,
                    ir::Intrinsic::VaArgByValue(align),
                    &[list, size],
                );
                let align = align.min(ir::Align::of(self.types.target.max_align().into()));
                self.load(&Place {
                    align,
                    ..self.place_at(address, ty)
                })
            }
        };
        self.call_value(result, ty)
    }
}
