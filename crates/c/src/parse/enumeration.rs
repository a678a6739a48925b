//! Enums and their constants.

use cranelift_entity::EntityRef;
use planum_base::{Loc, Symbol};
use planum_cpp::{Standard, TokenKind as T};

use super::{Binding, Parser};
use crate::attributes::{AttributeFlags, AttributeValue, Attributes};
use crate::list::List;
use crate::report::Checked;
use crate::types::EnumeratorId;
use crate::types::{Enumerator, TagKind, Type};

impl Parser<'_> {
    pub(super) fn enum_specifier(&mut self, keyword: Loc) -> Checked<Type> {
        let mut attributes = Attributes::default();
        let (name, loc) = self.tag_name(&mut attributes, keyword)?;
        let fixed = self.fixed_enum_type()?;
        let ty = self.tagged_type(TagKind::Enum, name, loc)?;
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
        if !self.at(T::LBrace) && name != Symbol::EMPTY {
            if !self.types.is_complete(ty) {
                self.extension(loc, "a forward reference to an enum");
            }
            return Ok(ty);
        }
        self.open_brace()?;
        let mut enumerators = smallvec::SmallVec::<[EnumeratorId; 32]>::new();
        let mut next = 0;
        loop {
            let (id, value) = self.enumerator(next, fixed.map(|_| ty))?;
            enumerators.push(id);
            next = value + 1;
            if !self.eat(T::Comma) {
                break;
            }
            if self.at(T::RBrace) {
                self.needs_standard(
                    Standard::C99,
                    self.previous,
                    "a comma at the end of an enum",
                );
                break;
            }
        }
        self.close_brace()?;
        self.attributes(&mut attributes)?;
        if fixed.is_none() {
            self.choose_enum_type(ty, &enumerators, attributes, loc)?;
        }
        // An enum defined inside one of the values breaks the run of indices, and then the list is
        // a copy.
        let mut start = enumerators[0].index();
        if start + enumerators.len() != self.types.enumerators.len() {
            start = self.types.enumerators.len();
            for &id in &enumerators {
                self.types.enumerators.push(self.types[id]);
            }
        }
        let list = List::since(&self.types.enumerators, start);
        self.types
            .tag_mut(ty)
            .expect("an enum has a tag")
            .enumerators = list;
        self.finish_tag(ty, attributes, loc);
        Ok(ty)
    }

    /// C23's `enum name : type`. A colon that no type follows belongs to a bit-field or a generic
    /// association.
    fn fixed_enum_type(&mut self) -> Checked<Option<Type>> {
        if !self.at(T::Colon) {
            return Ok(None);
        }
        let next = self.peek();
        if !self.starts_type(next) {
            return Ok(None);
        }
        let loc = self.advance();
        self.needs_standard(Standard::C23, loc, "an enum with a fixed type");
        let ty = self.specifier_qualifier_list()?.ty;
        if !self.types.class(ty).is_integer() || self.types.is_enum(ty) || self.types.size(ty) > 8 {
            bail!(
                self,
                loc,
                "'{}' cannot be the underlying type of an enum",
                self.spell(ty)
            );
        }
        Ok(Some(Type::basic(self.types.class(ty))))
    }

    fn enumerator(&mut self, next: i128, fixed: Option<Type>) -> Checked<(EnumeratorId, i128)> {
        let (name, loc) = self.identifier()?;
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let is_explicit = self.eat(T::Eq);
        let value = if is_explicit {
            self.integer_constant()?
        } else {
            next
        };
        let fits = |ty: &Type| self.types.wrap(*ty, value) == value;
        let ty = match fixed {
            Some(fixed) => Some(fixed).filter(fits),
            None if !is_explicit && value == 1 << 31 => None,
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
            value: value as u64,
            availability,
            is_marked_unused: attributes.has(AttributeFlags::UNUSED),
        });
        self.scopes.bind(name, Binding::Enumerator(id));
        Ok((id, value))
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
        let candidates = sizes
            .iter()
            .filter_map(|&bytes| self.types.integer(bytes, least < 0));
        let holds_all = |&ty: &Type| {
            [least, most]
                .into_iter()
                .all(|value| self.types.wrap(ty, value) == value)
        };
        let Some(mut underlying) = { candidates }.find(holds_all) else {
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
