//! Enums and their constants.

use cranelift_entity::EntityRef;
use planum_base::{Loc, Symbol};
use planum_cpp::Standard;

use super::{Binding, Checker};
use crate::attributes::{AttributeFlags, AttributeValue, Attributes};
use crate::list::List;
use crate::report::Checked;
use crate::types::{Enumerator, EnumeratorId, Type};

/// An enum whose constants are being read.
pub struct OpenEnum {
    ty: Type,
    has_fixed_type: bool,
    enumerators: smallvec::SmallVec<[EnumeratorId; 32]>,
    /// The value of the next constant, unless it is given one.
    next: i128,
}

impl Checker<'_> {
    /// Checks the type in C23's `enum name : type`.
    pub fn underlying_type(&mut self, ty: Type, loc: Loc) -> Checked<Type> {
        let is_too_wide = self.types.size(ty) > self.types.size(Type::LONG_LONG);
        if !self.types.class(ty).is_integer() || self.types.is_enum(ty) || is_too_wide {
            bail!(
                self,
                loc,
                "'{}' cannot be the underlying type of an enum",
                self.spell(ty)
            );
        }
        Ok(Type::basic(self.types.class(ty)))
    }

    pub fn open_enum(&mut self, ty: Type, fixed: Option<Type>, loc: Loc) -> Checked<OpenEnum> {
        match fixed {
            Some(fixed) if !self.types.is_complete(ty) => self.types.complete_enum(ty, fixed),
            Some(fixed) if self.types.class(fixed) != self.types.class(ty) => {
                bail!(
                    self,
                    loc,
                    "'{}' was declared with another underlying type",
                    self.spell(ty)
                );
            }
            _ => {}
        }
        Ok(OpenEnum {
            ty,
            has_fixed_type: fixed.is_some(),
            enumerators: Default::default(),
            next: 0,
        })
    }

    pub fn check_enum_reference(&mut self, ty: Type, loc: Loc) {
        if !self.types.is_complete(ty) {
            self.extension(loc, "a forward reference to an enum");
        }
    }

    pub fn close_enum(
        &mut self,
        enumeration: &OpenEnum,
        attributes: Attributes,
        loc: Loc,
    ) -> Checked<()> {
        let OpenEnum {
            ty,
            ref enumerators,
            ..
        } = *enumeration;
        if !enumeration.has_fixed_type {
            self.choose_enum_type(ty, enumerators, attributes, loc)?;
        }
        // An enum defined inside one of the values breaks the run of indices, and then the list is
        // a copy.
        let mut start = enumerators[0].index();
        if start + enumerators.len() != self.types.enumerators.len() {
            start = self.types.enumerators.len();
            for &id in enumerators {
                self.types.enumerators.push(self.types[id]);
            }
        }
        let list = List::since(&self.types.enumerators, start);
        self.types
            .tag_mut(ty)
            .expect("an enum has a tag")
            .enumerators = list;
        self.finish_tag(ty, attributes, loc);
        Ok(())
    }

    pub fn add_enumerator(
        &mut self,
        enumeration: &mut OpenEnum,
        name: Symbol,
        written: Option<i128>,
        attributes: Attributes,
        loc: Loc,
    ) -> Checked<()> {
        let value = written.unwrap_or(enumeration.next);
        let fixed = enumeration.has_fixed_type.then_some(enumeration.ty);
        let fits = |ty: &Type| self.types.wrap(*ty, value) == value;
        let ty = match fixed {
            Some(fixed) => Some(fixed).filter(fits),
            // Counting on past the greatest `int` is an overflow.
            None if written.is_none() && value == i128::from(i32::MAX) + 1 => None,
            None => [
                Type::INT,
                Type::UINT,
                Type::LONG,
                Type::LONG_LONG,
                Type::ULONG_LONG,
            ]
            .into_iter()
            .find(fits),
        };
        let Some(ty) = ty else {
            bail!(
                self,
                loc,
                "the value of '{}' is too large for its enum",
                self.name(name)
            )
        };
        if ty != Type::INT && fixed.is_none() {
            self.needs_standard(
                Standard::C23,
                loc,
                "an enumerator outside the range of 'int'",
            );
        }
        self.check_new_name(name, loc)?;
        let id = EnumeratorId::new(self.types.enumerators.len());
        let availability = attributes.availability();
        self.types.enumerators.push(Enumerator {
            name,
            ty,
            owner: enumeration.ty,
            value: value as u64,
            availability,
            is_marked_unused: attributes.has(AttributeFlags::UNUSED),
        });
        self.scopes.bind(name, Binding::Enumerator(id));
        enumeration.enumerators.push(id);
        enumeration.next = value.wrapping_add(1);
        Ok(())
    }

    fn choose_enum_type(
        &mut self,
        ty: Type,
        enumerators: &[EnumeratorId],
        attributes: Attributes,
        loc: Loc,
    ) -> Checked<()> {
        let values = enumerators
            .iter()
            .map(|&id| self.types.value_of(&self.types[id]));
        let (least, most) = values.fold((0, 0), |(least, most), value| {
            (value.min(least), value.max(most))
        });
        let is_short = self.options.short_enums || attributes.has(AttributeFlags::PACKED);
        let sizes = if is_short { &[1, 2, 4, 8][..] } else { &[4, 8] };
        let mut candidates = sizes
            .iter()
            .filter_map(|&bytes| self.types.integer(bytes, least < 0));
        let holds_all = |&ty: &Type| {
            [least, most]
                .into_iter()
                .all(|value| self.types.wrap(ty, value) == value)
        };
        let Some(mut underlying) = candidates.find(holds_all) else {
            bail!(
                self,
                loc,
                "no integer type holds all the values of this enum"
            );
        };
        if self
            .globals
            .attribute_values
            .of(attributes)
            .any(|value| matches!(value, AttributeValue::Mode(_)))
        {
            underlying = self.apply_type_attributes(underlying, attributes, loc)?;
            if !self.types.class(underlying).is_integer()
                || [least, most]
                    .iter()
                    .any(|&value| self.types.wrap(underlying, value) != value)
            {
                bail!(self, loc, "this mode cannot hold the values of the enum");
            }
        }
        self.types.complete_enum(ty, underlying);
        for &id in enumerators {
            let enumerator = &mut self.types.enumerators[id.index()];
            if enumerator.ty != Type::INT {
                enumerator.ty = ty;
            }
        }
        Ok(())
    }
}
