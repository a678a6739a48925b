//! The first values of automatic objects.

use planum_ir::{self as ir, Align, Op, Value};

use super::access::Place;
use super::function::FunctionLowering;
use crate::constant::DataBuilder;
use crate::ids::LocalId;
use crate::list::List;
use crate::options::AutoInit;
use crate::tree::{ExprId, ExprKind, InitItem};
use crate::types::{Class, Quals, Type};

/// From this many constants on, copying them from static data takes less code than storing each.
const MIN_TEMPLATE_ITEMS: usize = 16;

/// What gcc's `-ftrivial-auto-var-init=pattern` fills with.
const PATTERN_BYTE: i64 = 0xfe;

impl FunctionLowering<'_, '_, '_> {
    /// Stores a value in an object that nothing can be reading yet, so a call may build its result
    /// there.
    #[inline]
    pub fn initialize_place(&mut self, place: Place, value: ExprId) {
        match self.types.class(place.ty) {
            Class::Struct | Class::Union => self.initialize_record(place, value),
            Class::Array => {
                let from = self.place(value);
                let size = self.types.size(self.tree[value].ty);
                self.copy(&place, &from, size.min(self.types.size(place.ty)));
            }
            _ => {
                let value = self.value(value);
                self.store(&place, value);
            }
        }
    }

    fn initialize_record(&mut self, place: Place, value: ExprId) {
        let is_suitable = place.align >= self.types.align(self.types.plain(place.ty))
            && !place.ty.is(Quals::VOLATILE);
        match self.tree[value].kind {
            ExprKind::Call(..) if is_suitable && self.direct_type(place.ty).is_none() => {
                let destination = self.address(&place);
                self.call(value, Some(destination));
            }
            _ => {
                let source = self.record_source(value);
                self.store_record(&place, source);
            }
        }
    }

    pub fn initialize(&mut self, local: LocalId, items: List<InitItem>) {
        let object = self.local_place(local);
        let mut items = items.of(&self.tree.items);
        while let [
            InitItem {
                ty: Type::VOID,
                value: Some(shared),
                ..
            },
            rest @ ..,
        ] = items
        {
            self.discard(*shared);
            items = rest;
        }
        if self.types.is_variable_length(object.ty) {
            return self.fill_local(local, 0);
        }
        let size = self.types.size(object.ty);
        let (is_ordered, covered) = self.coverage(items);
        let is_number =
            |item: &InitItem| item.value.is_some_and(|value| self.tree.is_number(value));
        let has_template = is_ordered
            && items.len() >= MIN_TEMPLATE_ITEMS
            && items.iter().filter(|item| is_number(item)).count() >= MIN_TEMPLATE_ITEMS;
        let copied = if has_template {
            self.copy_template(&object, items)
        } else {
            None
        };
        let is_zeroed = copied.is_some() || !is_ordered || covered < size;
        if is_zeroed {
            let rest = self.displaced(object, copied.unwrap_or(0) as i64);
            self.zero(&rest, size - copied.unwrap_or(0));
        }
        for item in items {
            let ty = item
                .ty
                .unqualified()
                .with(object.ty.quals() & Quals::VOLATILE);
            let is_done = |value| {
                copied.is_some() && self.tree.is_number(value)
                    || is_ordered && is_zeroed && self.tree.int_value(value) == Some(0)
            };
            if !self.live || item.value.is_some_and(is_done) {
                continue;
            }
            // Nothing says here whether the way to the member led through a union.
            let place = Place {
                is_punned: true,
                ..self.subobject(object, item.offset, ty, item.bits)
            };
            match item.value {
                Some(value) => {
                    if !is_ordered && self.types.class(ty) == Class::Array {
                        self.zero(&place, self.types.size(ty));
                    }
                    self.initialize_place(place, value);
                }
                None if item.bits.is_some() => {
                    let zero = self.b.int(self.types[ty].ir, 0);
                    self.store(&place, zero);
                }
                None => self.zero(&place, self.types.size(ty)),
            }
        }
    }

    /// Whether no item overrides another, and if so how many whole bytes they write.
    fn coverage(&self, items: &[InitItem]) -> (bool, u64) {
        let mut end_bit = 0;
        let mut covered = 0;
        for item in items {
            let start =
                u128::from(item.offset) * 8 + item.bits.map_or(0, |bits| bits.first_bit.into());
            let value = match item.value {
                Some(value) if start >= end_bit => value,
                _ => return (false, 0),
            };
            let size = self.types.size(item.ty);
            end_bit = start
                + item
                    .bits
                    .map_or(u128::from(size) * 8, |bits| bits.width.into());
            covered += match self.types.class(item.ty) {
                _ if item.bits.is_some() => 0,
                Class::Array => size.min(self.types.size(self.tree[value].ty)),
                _ => size,
            };
        }
        (true, covered)
    }

    /// Copies all the numbers at once. Gives how many bytes that reached.
    fn copy_template(&mut self, object: &Place, items: &[InitItem]) -> Option<u64> {
        let constants = self.constants();
        let mut data = DataBuilder::default();
        for item in items
            .iter()
            .filter(|item| item.value.is_some_and(|value| self.tree.is_number(value)))
        {
            data.write(&constants, item).ok()?;
        }
        let bytes = data.finish(0).bytes;
        let size = bytes.len() as u64;
        if size > 0 {
            let template = self.unit.constant_data(bytes, object.align);
            let base = self.b.global_address(template, 0);
            self.copy(
                object,
                &Place {
                    base,
                    ty: Type::CHAR,
                    ..*object
                },
                size,
            );
        }
        Some(size)
    }

    fn zero(&mut self, place: &Place, bytes: u64) {
        if bytes > 0 {
            let to = self.address(place);
            let size = self.b.size(bytes as i64);
            self.fill(to, 0, size, place.align, place.ty.is(Quals::VOLATILE));
        }
    }

    fn fill(&mut self, to: Value, byte: i64, size: Value, align: Align, volatile: bool) {
        let byte = self.b.int(ir::Type::I8, byte);
        self.b.push(
            Op::Fill {
                to,
                byte,
                size,
                align,
                volatile,
            },
            ir::Type::Void,
        );
    }

    fn fill_local(&mut self, local: LocalId, byte: i64) {
        let place = self.local_place(local);
        let size = self.size_of(place.ty);
        self.fill(place.base, byte, size, place.align, false);
    }

    pub fn size_of(&mut self, ty: Type) -> Value {
        match self.types.length(ty) {
            _ if let Some(size) = self.types.size_variable(ty) => {
                let place = self.local_place(size);
                self.load(&place)
            }
            Some(crate::types::Length::Fixed(count)) if self.types.is_variable_length(ty) => {
                let element = self.size_of(self.types.base(ty));
                self.b.binary_imm(ir::BinaryOp::Mul, element, count as i64)
            }
            _ => self.b.size(self.types.size(ty) as i64),
        }
    }

    pub fn scrub(&mut self, local: LocalId) {
        let is_zero = self.body.options.auto_init == AutoInit::Zero
            || self.types.class(self.tree[local].ty) == Class::Bool;
        self.fill_local(local, if is_zero { 0 } else { PATTERN_BYTE });
    }
}
