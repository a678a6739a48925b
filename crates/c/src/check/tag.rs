//! Tags, structs and unions.

use planum_base::{Loc, Symbol};
use planum_cpp::Standard;
use planum_ir::Align;
use rustc_hash::FxHashSet;

use super::Checker;
use super::declarator::Declarator;
use super::specifiers::{SpecifierFlags, Specifiers};
use crate::attributes::{AttributeFlags, Attributes, RareFlags};
use crate::report::Checked;
use crate::types::{
    Class, DeclaredMember, LayoutRules, Length, Quals, TagKind, Type, TypeFlags, Types,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TagUse {
    /// A body follows the tag.
    Definition,
    /// The tag stands alone, as in `struct s;`.
    Declaration,
    Reference,
}

pub fn type_flags(attributes: Attributes) -> TypeFlags {
    let mut flags = TypeFlags::empty();
    flags.set(
        TypeFlags::MAY_ALIAS,
        attributes.has(AttributeFlags::MAY_ALIAS),
    );
    flags.set(
        TypeFlags::TRANSPARENT,
        attributes.has(AttributeFlags::TRANSPARENT_UNION),
    );
    flags.set(
        TypeFlags::MAYBE_UNUSED,
        attributes.has(AttributeFlags::UNUSED),
    );
    flags
}

impl Checker<'_> {
    /// Finds or declares a tag. A definition, or a declaration that stands alone, hides those of
    /// outer scopes.
    pub fn tagged_type(
        &mut self,
        kind: TagKind,
        name: Symbol,
        usage: TagUse,
        loc: Loc,
    ) -> Checked<Type> {
        let known = if name == Symbol::EMPTY {
            None
        } else {
            self.scopes.lookup_tag(name)
        };
        let ty = match known {
            Some((ty, is_local)) if is_local || usage == TagUse::Reference => ty,
            _ => self.declare_tag(kind, name, loc),
        };
        let tag = self.types.tag_mut(ty).expect("tags name tagged types");
        let earlier = tag.loc;
        let availability = tag.availability;
        if tag.kind != kind {
            let message = format!("'{}' was declared as another kind of tag", self.name(name));
            return Err(self.fail_with_note(
                loc,
                message,
                earlier,
                "the earlier declaration is here",
            ));
        }
        if usage == TagUse::Definition {
            tag.loc = loc;
            if std::mem::replace(&mut tag.is_defined, true) {
                let message = format!("redefinition of '{}'", self.spell(ty));
                return Err(self.fail_with_note(
                    loc,
                    message,
                    earlier,
                    "the earlier definition is here",
                ));
            }
        } else if usage == TagUse::Reference {
            self.check_use(name, availability, loc);
        }
        Ok(ty)
    }

    fn declare_tag(&mut self, kind: TagKind, name: Symbol, loc: Loc) -> Type {
        let ty = self.types.new_tag(kind, name, loc);
        if name != Symbol::EMPTY {
            self.scopes.bind_tag(name, ty);
            if self.mode.in_prototype {
                warn!(
                    self,
                    Unnamed,
                    loc,
                    "'{}' will not be visible outside this parameter list",
                    self.spell(ty)
                );
            }
        }
        ty
    }

    #[inline]
    pub fn pending_members(&self) -> usize {
        self.stacks.members.len()
    }

    /// The limit that `#pragma pack` or `-fpack-struct` now puts on the alignment of members.
    pub fn packing(&self) -> Option<Align> {
        let by_flag = self
            .options
            .pack_struct
            .map(|bytes| Align::of(bytes.into()));
        self.pragmas.pack.or(by_flag)
    }

    /// Lays out the members that have been added since there were `base`.
    pub fn complete_record(
        &mut self,
        record: Type,
        base: usize,
        pack: Option<Align>,
        attributes: Attributes,
        loc: Loc,
    ) -> Checked<()> {
        let kind = self.types.tag(record).expect("a record has a tag").kind;
        self.check_members(kind, base, loc);
        let is_packed = attributes.has(AttributeFlags::PACKED);
        let rules = LayoutRules {
            is_packed,
            max_member_align: pack,
            min_align: attributes.align,
            has_ms_bit_fields: attributes.rare.contains(RareFlags::MS_STRUCT)
                || self.options.ms_bit_fields && !attributes.rare.contains(RareFlags::GCC_STRUCT),
        };
        let fits = self
            .types
            .lay_out(record, &self.stacks.members[base..], rules);
        if self.is_variably_modified(record) {
            self.place_variable_members(record, loc);
        }
        self.check_member_names(record, base);
        self.stacks.members.truncate(base);
        if !fits {
            bail!(self, loc, "'{}' is too large", self.spell(record));
        }
        self.check_type_depth(record, loc)?;
        self.finish_tag(record, attributes, loc);
        Ok(())
    }

    pub(super) fn finish_tag(&mut self, ty: Type, attributes: Attributes, loc: Loc) {
        let mut flags = type_flags(attributes);
        if flags.contains(TypeFlags::TRANSPARENT) && self.transparent_member(ty).is_none() {
            warn!(
                self,
                Unnamed,
                loc,
                "'{}' cannot be made transparent",
                self.spell(ty)
            );
            flags -= TypeFlags::TRANSPARENT;
        }
        self.types.add_flags(ty, flags);
        self.types.tag_mut(ty).expect("it has a tag").availability = attributes.availability();
    }

    /// The type in which a union would be passed if it were transparent.
    pub(super) fn transparent_member(&self, union: Type) -> Option<Type> {
        let first = self
            .types
            .members_of(union)
            .of(&self.types.members)
            .first()?;
        let fits = self.types.size(first.ty) == self.types.size(union)
            && self.types.class(first.ty).is_scalar();
        (fits && self.types.class(union) == Class::Union).then_some(self.types.plain(first.ty))
    }

    pub fn anonymous_member(&mut self, specs: &Specifiers) -> Checked<()> {
        let is_untagged = self
            .types
            .tag(specs.ty)
            .is_some_and(|tag| tag.name == Symbol::EMPTY);
        let is_anonymous =
            is_untagged && specs.has(SpecifierFlags::TAG) || self.options.ms_extensions;
        if !(is_anonymous && self.types.class(specs.ty).is_record()) {
            tolerate!(
                self,
                Unnamed,
                specs.loc,
                "declaration does not declare anything"
            );
            return Ok(());
        }
        self.needs_standard(Standard::C11, specs.loc, "anonymous structs and unions");
        self.add_member(specs, &Declarator::unnamed(specs, specs.loc), None)
    }

    pub fn bit_field_width(
        &mut self,
        specs: &Specifiers,
        declarator: &mut Declarator,
        width: i128,
    ) -> Checked<u8> {
        let loc = declarator.loc;
        let ty = declarator.ty;
        let name = self.member_label(declarator.name);
        if !self.types.class(ty).is_integer() || ty.is(Quals::ATOMIC) {
            bail!(
                self,
                loc,
                "bit-field {name} has invalid type '{}'",
                self.spell(ty)
            );
        }
        if self.is_pedantic() && !matches!(self.types.class(ty), Class::Int | Class::UInt) {
            self.needs_standard(Standard::C99, loc, "a bit-field of a type other than 'int'");
        }
        let most = if self.types.class(ty) == Class::Bool {
            1
        } else {
            self.types.bits(ty)
        };
        if width < 0 || width > most.into() {
            bail!(
                self,
                loc,
                "width of bit-field {name} is {width}, which '{}' cannot have",
                self.spell(ty)
            );
        }
        if width == 0 && declarator.name != Symbol::EMPTY {
            bail!(self, loc, "bit-field {name} has a name but no width");
        }
        if specs.has(SpecifierFlags::ALIGNAS) {
            bail!(
                self,
                loc,
                "'_Alignas' cannot be applied to bit-field {name}"
            );
        }
        if self.options.unsigned_bitfields
            && !specs.has(SpecifierFlags::SIGNED)
            && !self.types.is_enum(ty)
        {
            declarator.ty = self.types.unsigned(ty).with(ty.quals());
        }
        Ok(width as u8)
    }

    fn member_label(&self, name: Symbol) -> String {
        if name == Symbol::EMPTY {
            "<anonymous>".into()
        } else {
            format!("'{}'", self.name(name))
        }
    }

    pub fn add_member(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
        width: Option<u8>,
    ) -> Checked<()> {
        let Declarator {
            name,
            ty,
            loc,
            attributes,
            ..
        } = *declarator;
        if self.types.class(ty) == Class::Function {
            bail!(
                self,
                loc,
                "member {} is declared as a function",
                self.member_label(name)
            );
        }
        if !self.types.is_complete(ty) && self.types.length(ty) != Some(Length::Unknown) {
            bail!(
                self,
                loc,
                "member {} has incomplete type '{}'",
                self.member_label(name),
                self.spell(ty)
            );
        }
        let align = self.declared_alignment(specs, declarator);
        self.stacks.members.push(DeclaredMember {
            name,
            ty,
            loc,
            width,
            align,
            is_packed: attributes.has(AttributeFlags::PACKED),
            availability: attributes.availability(),
        });
        Ok(())
    }

    fn check_members(&mut self, kind: TagKind, base: usize, loc: Loc) {
        let end = self.stacks.members.len();
        let is_named =
            |member: &DeclaredMember| member.name != Symbol::EMPTY || member.width.is_none();
        if !self.stacks.members[base..].iter().any(is_named) {
            self.extension(loc, "a struct or union with no named members");
        }
        for index in base..end {
            let member = self.stacks.members[index];
            if kind == TagKind::Struct {
                self.check_not_flexible(member.ty, member.loc);
            }
            if self.types.length(member.ty) != Some(Length::Unknown) {
                continue;
            }
            self.needs_standard(Standard::C99, member.loc, "flexible array members");
            let fault = match kind {
                TagKind::Union => "in a union",
                _ if index + 1 != end => "that is not at the end of its struct",
                _ if !self.stacks.members[base..index].iter().any(is_named) => {
                    "in a struct with no other member"
                }
                _ => continue,
            };
            error!(self, member.loc, "flexible array member {fault}");
        }
    }

    /// Finds duplicates through each name's hint, which it also sets for later look-ups.
    fn check_member_names(&mut self, record: Type, base: usize) {
        let members = self.types.members_of(record).indices();
        let mut has_anonymous = false;
        for index in members.clone() {
            let member = self.types.members[index];
            if member.name == Symbol::EMPTY {
                has_anonymous |= member.bits.is_none();
                continue;
            }
            let earlier =
                std::mem::replace(&mut self.scopes.info_mut(member.name).member, index as u32)
                    as usize;
            if (members.start..index).contains(&earlier)
                && self.types.members[earlier].name == member.name
            {
                let loc = self.stacks.members[base + index - members.start].loc;
                error!(self, loc, "duplicate member '{}'", self.name(member.name));
                return;
            }
        }
        if has_anonymous {
            let mut seen = FxHashSet::default();
            for index in base..self.stacks.members.len() {
                let DeclaredMember { name, ty, loc, .. } = self.stacks.members[index];
                if let Some(name) = self.repeated_name(name, ty, &mut seen) {
                    error!(self, loc, "duplicate member '{}'", self.name(name));
                }
            }
        }
    }

    fn repeated_name(
        &self,
        name: Symbol,
        ty: Type,
        seen: &mut FxHashSet<Symbol>,
    ) -> Option<Symbol> {
        if name != Symbol::EMPTY {
            return (!seen.insert(name)).then_some(name);
        }
        let members = self.types.members_of(ty).of(&self.types.members);
        members
            .iter()
            .find_map(|member| self.repeated_name(member.name, member.ty, seen))
    }

    pub(super) fn check_type_depth(&mut self, ty: Type, loc: Loc) -> Checked<()> {
        if self.types[ty].depth > Types::MAX_DEPTH {
            let message = format!(
                "this type is nested more than {} levels deep",
                Types::MAX_DEPTH
            );
            self.context
                .report(planum_base::Diagnostic::fatal(loc, message));
            return Err(crate::report::Reported);
        }
        Ok(())
    }
}
