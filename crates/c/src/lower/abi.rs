//! Calls, parameters and results.
//!
//! Back ends apply the calling convention. The front end only chooses the form in which a record
//! travels: as a flat aggregate value if it is small enough to go in registers anywhere, and else
//! by its address.

use planum_ir::{
    self as ir, Access, Aggregate, CallFlags, CastOp, Op, Passing, SigRef, Signature, Value,
};
use planum_target::Target;
use smallvec::SmallVec;

use super::access::Place;
use super::flatten::flatten;
use super::function::FunctionLowering;
use crate::attributes::{AttributeFlags, AttributeValue};
use crate::globals::EntityFlags;
use crate::list::List;
use crate::tree::{Body, ExprId, ExprKind, GuardId};
use crate::types::{Class, Quals, Type};

/// A record's value, before it is put where it belongs.
#[derive(Clone, Copy)]
pub enum RecordSource {
    Memory(Place),
    Aggregate(Value),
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
        let aggregate = self
            .unit
            .output
            .aggregates
            .entry(record)
            .or_insert_with(|| flatten(self.types, record))
            .clone()?;
        let ty = self.intern(&aggregate);
        self.last_aggregate = Some((record, ty));
        Some(ty)
    }

    /// The type in which any value is passed, or `None` if that is by its address.
    #[inline]
    fn passed_type(&mut self, ty: Type) -> Option<ir::Type> {
        match (self.types.class(ty), self.types[ty].ir) {
            (Class::Struct | Class::Union, _) => self.direct_type(ty),
            (Class::Complex, _) => Some(self.complex_type(ty)),
            (_, ir::Type::I8 | ir::Type::I16) => Some(ir::Type::I32),
            (_, ty) => Some(ty),
        }
    }

    fn by_value(&mut self, ty: Type) -> Passing {
        let (ty, loc) = (self.types.plain(ty), self.unit.globals[self.entity].loc);
        if self.types.size(ty) > 1 << 30 {
            error!(
                self.unit,
                loc, "an argument of more than 1 GiB cannot be passed by value"
            );
        }
        Passing::ByValue {
            size: self.types.size(ty) as u32,
            align: self.types.align(ty),
        }
    }

    fn signature(&mut self, signature: Signature) -> SigRef {
        if signature.fixed.is_none() && signature.passing.is_empty() {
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
                RecordSource::Aggregate(value) => value,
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
            (class, ir::Type::I32) if class.is_integer() => {
                self.b.resize(CastOp::Trunc, result, self.types[ty].ir)
            }
            _ => result,
        }
    }

    pub fn record_source(&mut self, expr: ExprId) -> RecordSource {
        let ty = self.tree[expr].ty;
        let address = match self.tree[expr].kind {
            ExprKind::Call(callee, args) => match self.call(expr, callee, args, None) {
                result if self.b.ty(result) == ir::Type::Ptr => result,
                result => return RecordSource::Aggregate(result),
            },
            _ if ty.is(Quals::ATOMIC) => self.value(expr),
            _ => return RecordSource::Memory(self.place(expr)),
        };
        RecordSource::Memory(self.place_at(address, self.types.plain(ty)))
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
    pub fn call(
        &mut self,
        expr: ExprId,
        callee: ExprId,
        args: List<ExprId>,
        destination: Option<Value>,
    ) -> Value {
        let (result, loc) = (self.tree[expr].ty, self.tree[expr].loc);
        let (mut values, mut signature) = (SmallVec::<[Value; 8]>::new(), Signature::default());
        let returned = self.passed_type(result);
        if returned.is_none() {
            values.push(destination.unwrap_or_else(|| self.temporary(result)));
            signature.passing.push(Passing::Result);
        }
        let hidden = values.len();
        for &arg in args.of(&self.tree.args) {
            let ty = self.tree[arg].ty;
            if let Some(passed) = self.passed_type(ty) {
                values.push(self.outgoing(arg, passed));
            } else {
                signature.passing.resize(values.len(), Passing::Direct);
                signature.passing.push(self.by_value(ty));
                values.push(self.value(arg));
            }
        }
        let (target, attributes) = self.callee(callee);
        let ty = self.tree[callee].ty;
        let prototype = self
            .types
            .prototype(if self.types.class(ty) == Class::Pointer {
                self.types.base(ty)
            } else {
                ty
            });
        if prototype.variadic {
            signature.fixed = Some((hidden + prototype.params.len()) as u32);
        } else if !prototype.is_declared && self.types.target == Target::X86_64 {
            signature.fixed = Some(values.len() as u32);
        }
        let flags = if attributes.has(AttributeFlags::RETURNS_TWICE) {
            CallFlags::RETURNS_TWICE
        } else {
            CallFlags::empty()
        };
        let (sig, returned) = (
            self.signature(signature),
            returned.unwrap_or(ir::Type::Void),
        );
        let is_reported = |value| {
            matches!(
                value,
                AttributeValue::CallError(_) | AttributeValue::CallWarning(_)
            )
        };
        let call = if attributes.has_values()
            && self
                .unit
                .globals
                .attribute_values
                .of(attributes)
                .any(is_reported)
        {
            self.with_position(loc, |this| {
                this.b.call(returned, target, &values, sig, flags)
            })
        } else {
            self.at(loc);
            self.b.call(returned, target, &values, sig, flags)
        };
        if attributes.has(AttributeFlags::NO_RETURN) {
            self.unreachable();
        }
        if hidden == 1 { values[0] } else { call }
    }

    #[inline]
    fn callee(&mut self, callee: ExprId) -> (Value, crate::attributes::Attributes) {
        match self.tree[callee].kind {
            ExprKind::Global(entity) if self.unit.globals[entity].is(EntityFlags::FUNCTION) => {
                let global = self.unit.callee(entity);
                self.names_itself |= global == self.b.id && entity != self.entity;
                (
                    self.b.global_address(global, 0),
                    self.unit.globals[entity].attributes,
                )
            }
            _ => (self.value(callee), Default::default()),
        }
    }

    pub fn receive_parameters(&mut self, body: &Body) {
        let (entry, mut signature) = (self.b.block, Signature::default());
        match self.passed_type(self.result_type()) {
            Some(result) => self.b.result = result,
            None => {
                self.result_address = Some(self.b.add_param(entry, ir::Type::Ptr));
                signature.passing.push(Passing::Result);
            }
        }
        for &param in body.params.of(&self.tree.args) {
            let (ExprKind::Local(local), ty) = (self.tree[param].kind, self.tree[param].ty) else {
                unreachable!("parameters are locals")
            };
            let Some(passed) = self.passed_type(ty) else {
                signature
                    .passing
                    .resize(self.b.params(entry).len(), Passing::Direct);
                signature.passing.push(self.by_value(ty));
                let (address, place) =
                    (self.b.add_param(entry, ir::Type::Ptr), self.types.plain(ty));
                if self.types.align(self.tree[local].ty)
                    > self
                        .types
                        .align(place)
                        .min(ir::Align::of(self.types.target.max_align().into()))
                {
                    let (from, to) = (
                        Place {
                            align: ir::Align::BYTE,
                            ..self.place_at(address, place)
                        },
                        self.local_place(local),
                    );
                    self.copy(&to, &from, self.types.size(ty));
                } else {
                    self.set_local_address(local, address);
                    self.keep_for_debugger(local, address);
                }
                continue;
            };
            let (value, place) = (self.b.add_param(entry, passed), self.local_place(local));
            self.store_parameter(place, value, ty);
        }
        signature.fixed = self
            .types
            .prototype(body.ty)
            .variadic
            .then(|| self.b.params(entry).len() as u32);
        self.b.sig = self.signature(signature);
    }

    /// A debugger finds a parameter in memory through a slot. That is stored even without `-g`,
    /// which must not change the code.
    fn keep_for_debugger(&mut self, param: crate::tree::LocalId, address: Value) {
        if !self.is_optimizing {
            let slot = self.temporary(Type::VOID_POINTER);
            self.store(&self.place_at(slot, Type::VOID_POINTER), address);
            self.blocks.indirect.push((param, slot));
        }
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
            return self.store_record(&place, RecordSource::Aggregate(value));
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
        let (ty, position) = (self.b.result, self.b.pos);
        let result = match (value, self.result_address) {
            (Some(value), Some(address)) => {
                self.initialize_place(
                    self.place_at(address, self.types.plain(self.result_type())),
                    value,
                );
                None
            }
            (Some(value), None) => Some(self.outgoing(value, ty)),
            (None, _) => (ty != ir::Type::Void).then(|| self.b.undef(ty)),
        };
        self.leave_guards(guards, None);
        if self.live {
            self.b.pos = position;
            self.b.ret(result);
            self.end_block();
        }
    }

    pub fn va_arg(&mut self, list: Value, ty: Type) -> Value {
        let result = match self.passed_type(ty) {
            Some(passed) => self.b.intrinsic(passed, ir::Intrinsic::VaArg, &[list]),
            None => {
                let (size, align) = (
                    self.b.size(self.types.size(ty) as i64),
                    self.types.align(ty),
                );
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
