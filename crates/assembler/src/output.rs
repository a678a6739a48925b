//! Turns a program that has been laid out into an object.

use cranelift_entity::SecondaryMap;
use planum_object as object;
use planum_object::{
    Binding, Bytes, Group, Home, Object, Referent, Reloc, RelocKind, SectionFlags, SectionId,
    SectionKind, SymbolKind,
};

use crate::data::{fits, leb128_bytes};
use crate::dialect::Dialect;
use crate::evaluate::Value;
use crate::expression::Expr;
use crate::ids::SymbolId;
use crate::layout;
use crate::program::{Branch, Field, Fragment, Program, Tail};
use crate::source::{Outcome, Place};
use crate::symbol_directives::SymbolNotes;
use crate::symbols::Definition;

struct Output<'a> {
    program: &'a Program,
    dialect: &'a dyn Dialect,
    object: Object<'static>,
    symbols: SecondaryMap<SymbolId, Option<object::SymbolId>>,
    /// That of the statement in hand.
    place: &'a Place,
}

/// The first byte of a field.
#[derive(Clone, Copy)]
struct Site {
    section: SectionId,
    offset: u64,
}

pub fn object(
    program: &mut Program,
    dialect: &dyn Dialect,
    notes: &SymbolNotes,
) -> Outcome<Object<'static>> {
    let mut output = Output {
        program,
        dialect,
        object: Object::new(dialect.header()),
        symbols: SecondaryMap::new(),
        place: &program.place,
    };
    let outcome = output.fill(notes);
    let Output { object, place, .. } = output;
    // A failure is reported at the statement that was in hand.
    program.place = place.clone();
    outcome.map(|()| object)
}

impl<'a> Output<'a> {
    fn fill(&mut self, notes: &SymbolNotes) -> Outcome<()> {
        let program = self.program;
        for section in program.sections.values() {
            self.object.sections.push(object::Section {
                align: section.align,
                ..object::Section::new(section.name.clone())
            });
        }
        self.add_symbols(notes)?;
        for (id, section) in program.sections.iter() {
            for fragment in section.fragments() {
                self.add_fragment(&program.fragments[fragment])?;
            }
            self.link_section(id)?;
        }
        self.apply_fixups()?;
        for section in self.object.sections.values_mut() {
            section.relocs.sort_by_key(|reloc| reloc.offset);
        }
        self.dialect.finish(program, &mut self.object)
    }

    fn is_private(&self, name: &str) -> bool {
        name.starts_with(".L") || name.starts_with(self.dialect.syntax().private_prefix)
    }

    /// Adds those that the object has even if nothing refers to them.
    fn add_symbols(&mut self, notes: &SymbolNotes) -> Outcome<()> {
        if let Some(file) = &notes.file {
            self.object.symbols.push(object::Symbol {
                name: file.clone().into(),
                kind: SymbolKind::File,
                home: Home::Absolute,
                ..object::Symbol::default()
            });
        }
        for (id, symbol) in self.program.symbols.all.iter() {
            let Some(name) = &symbol.name else { continue };
            let is_kept = match &symbol.definition {
                Definition::None => symbol.binding == Some(Binding::Global),
                _ if symbol.is_global() => true,
                _ if self.is_private(name) => false,
                Definition::Equal(value) => {
                    self.program.home_of(id).is_some() || self.program.constant_value(value).is_ok()
                }
                _ => true,
            };
            if is_kept {
                self.symbol(id)?;
            }
        }
        for (id, name) in &notes.versions {
            self.add_version(*id, name)?;
        }
        Ok(())
    }

    /// A definition gets a further name, and a reference gets another one.
    fn add_version(&mut self, id: SymbolId, name: &str) -> Outcome<()> {
        let own = self.symbol(id)?;
        let mut symbol = self.object.symbols[own].clone();
        let is_defined = symbol.home != Home::Undefined;
        let separator = if is_defined { "@@" } else { "@" };
        symbol.name = name.replace("@@@", separator).into();
        if is_defined && !name.contains("@@@") {
            self.object.symbols.push(symbol);
        } else {
            self.object.symbols[own] = symbol;
        }
        Ok(())
    }

    /// The object's symbol for one of the program's. It is made if there is none.
    fn symbol(&mut self, id: SymbolId) -> Outcome<object::SymbolId> {
        if let Some(known) = self.symbols[id] {
            return Ok(known);
        }
        let program = self.program;
        let symbol = &program.symbols[id];
        let (home, value) = self.home(id)?;
        // Another name for something has its type and its size.
        let original = match &symbol.definition {
            Definition::Equal(value) => program.symbol_and_offset(value),
            _ => None,
        };
        let original = original.filter(|&(_, offset)| offset == 0);
        let original = original.map_or(symbol, |(id, _)| &program.symbols[id]);
        let size = symbol.size.as_ref().or(original.size.as_ref());
        let kind = match (home, symbol.kind) {
            (Home::Section(section), _) if self.has_flag(section, SectionFlags::TLS) => {
                SymbolKind::ThreadLocal
            }
            (_, SymbolKind::None) => original.kind,
            (_, kind) => kind,
        };
        let binding = match (home, symbol.binding) {
            (Home::Undefined, None) if symbol.is_only_weakly_named => Binding::Weak,
            (Home::Undefined, None | Some(Binding::Local)) => Binding::Global,
            (_, binding) => binding.unwrap_or_default(),
        };
        let made = self.object.symbols.push(object::Symbol {
            name: symbol.name.as_deref().unwrap_or(".L").to_owned().into(),
            binding,
            kind,
            visibility: symbol.visibility,
            home,
            value,
            size: size.map_or(Ok(0), |size| program.constant_value(size))? as u64,
        });
        self.symbols[id] = Some(made);
        Ok(made)
    }

    fn has_flag(&self, section: SectionId, flag: SectionFlags) -> bool {
        self.program.sections[section].name.flags.contains(flag)
    }

    fn home(&self, id: SymbolId) -> Outcome<(Home, u64)> {
        let program = self.program;
        let symbol = &program.symbols[id];
        if let Some((section, offset)) = program.home_of(id) {
            return Ok((Home::Section(section), offset as u64));
        }
        let is_public = symbol
            .name
            .as_deref()
            .is_some_and(|name| !name.starts_with(".L"));
        match &symbol.definition {
            Definition::None if is_public => Ok((Home::Undefined, 0)),
            Definition::Common { align, .. } => Ok((Home::Common, (*align).into())),
            Definition::Equal(value) if let Ok(number) = program.constant_value(value) => {
                Ok((Home::Absolute, number as u64))
            }
            _ => Err(format!("'{}' is not defined", program.symbols.describe(id))),
        }
    }

    fn link_section(&mut self, id: SectionId) -> Outcome<()> {
        let program = self.program;
        let section = &program.sections[id];
        if let Some((signature, is_comdat)) = section.group {
            let is_mere_name = program.symbols[signature].definition == Definition::None;
            let signature = match is_mere_name {
                true => self.group_name(signature, id),
                false => self.symbol(signature)?,
            };
            self.object.sections[id].group = Some(Group {
                signature,
                is_comdat,
            });
        }
        if let Some(symbol) = section.follows {
            let home = program.home_of(symbol);
            let (other, _) = home.ok_or("a section follows a symbol that is not defined")?;
            self.object.sections[id].follows = Some(other);
        }
        Ok(())
    }

    /// A local symbol that only names a group.
    fn group_name(&mut self, id: SymbolId, section: SectionId) -> object::SymbolId {
        let name = self.program.symbols.describe(id);
        let symbols = &mut self.object.symbols;
        *self.symbols[id].get_or_insert_with(|| {
            symbols.push(object::Symbol {
                name: name.to_owned().into(),
                home: Home::Section(section),
                ..object::Symbol::default()
            })
        })
    }

    fn add_fragment(&mut self, fragment: &'a Fragment) -> Outcome<()> {
        self.place = &fragment.place;
        let is_code = self.has_flag(fragment.section, SectionFlags::EXECUTE);
        let section = &mut self.object.sections[fragment.section];
        section.size = fragment.tail_address() + fragment.tail_size;
        if section.name.kind == SectionKind::ZEROS {
            return check_zeros(fragment);
        }
        section.bytes.extend_from_slice(&fragment.bytes);
        match &fragment.tail {
            Tail::None => {}
            Tail::Align { fill, .. } if is_code && self.is_padding(*fill) => self.pad(fragment),
            Tail::Align { fill, .. } => self.repeat(fragment, &[fill.unwrap_or(0)]),
            Tail::Origin(_, byte) => self.repeat(fragment, &[*byte]),
            Tail::Repeat { pattern, .. } if pattern.is_empty() => self.pad(fragment),
            Tail::Repeat { pattern, .. } => self.repeat(fragment, pattern),
            Tail::Leb128 { value, is_signed } => self.add_leb128(fragment, value, *is_signed)?,
            Tail::Branch(branch) => self.add_branch(fragment, branch)?,
        }
        Ok(())
    }

    fn is_padding(&self, fill: Option<u8>) -> bool {
        fill.is_none_or(|byte| byte == self.object.header.padding)
    }

    /// Fills a tail with instructions that do nothing.
    fn pad(&mut self, fragment: &Fragment) {
        let bytes = &mut self.object.sections[fragment.section].bytes;
        self.dialect.pad_code(bytes, fragment.tail_size as usize);
    }

    fn repeat(&mut self, fragment: &Fragment, pattern: &[u8]) {
        let repeated = pattern.iter().cycle().take(fragment.tail_size as usize);
        self.object.sections[fragment.section]
            .bytes
            .extend(repeated);
    }

    /// It may have been given more room than it needs in the end.
    fn add_leb128(&mut self, fragment: &Fragment, value: &Expr, is_signed: bool) -> Outcome<()> {
        const MORE: u8 = 0x80;
        let number = self.program.constant_value(value)?;
        let mut digits = leb128_bytes(self.program, number, is_signed);
        let extension = if is_signed && number < 0 { !MORE } else { 0 };
        while digits.len() < fragment.tail_size as usize {
            *digits.last_mut().expect("a number has a digit") |= MORE;
            digits.push(extension);
        }
        self.repeat(fragment, &digits);
        Ok(())
    }

    fn add_branch(&mut self, fragment: &Fragment, branch: &Branch) -> Outcome<()> {
        const FIELD_BYTES: i64 = 4;
        let bytes = &mut self.object.sections[fragment.section].bytes;
        let distance = layout::distance(self.program, fragment, branch);
        let from_end = distance.map(|distance| distance - fragment.tail_size as i64);
        if fragment.tail_size == layout::short_size(branch) {
            bytes.extend_from_slice(&branch.short);
            bytes.extend(from_end.map(|distance| distance as u8));
            return Ok(());
        }
        bytes.extend_from_slice(&branch.long);
        let site = Site {
            section: fragment.section,
            offset: bytes.len() as u64,
        };
        bytes.extend([0; FIELD_BYTES as usize]);
        match from_end {
            Some(distance) => self.dialect.fill(branch.reloc, self.field(site)?, distance),
            None => {
                let value = branch.target.clone().plus(-FIELD_BYTES);
                self.apply(site, Field::Reloc(branch.reloc), &value)
            }
        }
    }

    fn apply_fixups(&mut self) -> Outcome<()> {
        let program = self.program;
        let mut placed = program.relocs_by_place.iter().peekable();
        for (index, fixup) in program.fixups.iter().enumerate() {
            self.place = &fixup.place;
            let mut site = Site {
                section: program.section_of(fixup.spot),
                offset: program.address_of(fixup.spot),
            };
            if let Some((place, _)) = placed.next_if(|&&(_, own)| own == index) {
                site = self.site_of(place).ok_or("'.reloc' needs a place")?;
            }
            self.apply(site, fixup.field, &fixup.value)?;
        }
        Ok(())
    }

    fn site_of(&self, place: &Expr) -> Option<Site> {
        let (symbol, more) = self.program.symbol_and_offset(place)?;
        let (section, offset) = self.program.home_of(symbol)?;
        let offset = offset.checked_add(more)?.try_into().ok()?;
        Some(Site { section, offset })
    }

    /// All bytes from a site on.
    fn field(&mut self, site: Site) -> Outcome<&mut [u8]> {
        let bytes = &mut self.object.sections[site.section].bytes;
        let field = bytes
            .get_mut(site.offset as usize..)
            .filter(|rest| !rest.is_empty());
        field.ok_or_else(|| "a value lies where the section has no contents".into())
    }

    fn apply(&mut self, site: Site, field: Field, value: &Expr) -> Outcome<()> {
        const NO_RELOC: &str = "no relocation can give this value";
        let dialect = self.dialect;
        let mut value = self.program.value(value)?;
        let mut kind = match (field, value.constant()) {
            (Field::Plain(bytes), Some(number)) => return self.store(site, bytes, number),
            (Field::Plain(bytes), None) => dialect.data_reloc(bytes, None).ok_or(NO_RELOC)?,
            (Field::Reloc(kind) | Field::Kept(kind), _) => kind,
        };
        let mut is_relative = dialect.relative_twin(kind) == Some(kind);
        if let Some(minus) = value.minus.take() {
            if is_relative {
                return Err(NO_RELOC.into());
            }
            let home = self.program.home_of(minus);
            let (_, base) = home.filter(|home| home.0 == site.section).ok_or(NO_RELOC)?;
            value.number = value.number.wrapping_add(site.offset as i64 - base);
            kind = dialect.relative_twin(kind).ok_or(NO_RELOC)?;
            is_relative = true;
        }
        let is_kept = matches!(field, Field::Kept(_));
        if !is_kept && let Some(number) = self.known(site, value, is_relative) {
            return dialect.fill(kind, self.field(site)?, number);
        }
        if self.field(site)?.len() < kind.field_bytes() {
            return Err("a relocation reaches past its section".into());
        }
        let (referent, base) = self.referent(kind, value.plus)?;
        let reloc = Reloc {
            offset: site.offset as u32,
            kind,
            referent,
            addend: value.number.wrapping_add(base),
        };
        self.object.relocate(site.section, reloc);
        Ok(())
    }

    fn store(&mut self, site: Site, bytes: usize, number: i64) -> Outcome<()> {
        if !fits(number, bytes) {
            return Err(format!("{number} does not fit its {bytes} bytes"));
        }
        let endian = self.program.target.endian();
        Bytes::store(&mut self.field(site)?[..bytes], number as u64, endian);
        Ok(())
    }

    /// What a field gets, if that needs no linker.
    fn known(&self, site: Site, value: Value, is_relative: bool) -> Option<i64> {
        let Some(symbol) = value.plus else {
            return (!is_relative).then_some(value.number);
        };
        let (section, offset) = self.local_home(symbol)?;
        let distance = value.number.wrapping_add(offset - site.offset as i64);
        (is_relative && section == site.section).then_some(distance)
    }

    /// The place of a symbol that stands for nothing but that.
    fn local_home(&self, id: SymbolId) -> Option<(SectionId, i64)> {
        let symbol = &self.program.symbols[id];
        if symbol.is_global() || symbol.kind == SymbolKind::IndirectFunction {
            return None;
        }
        self.program.home_of(id)
    }

    /// What a relocation names, and what it must add to that.
    fn referent(&mut self, kind: RelocKind, symbol: Option<SymbolId>) -> Outcome<(Referent, i64)> {
        let Some(symbol) = symbol else {
            return Ok((Referent::Nothing, 0));
        };
        if let Some((section, offset)) = self.local_home(symbol)
            && !self.dialect.needs_symbol(kind)
            && !self.has_flag(section, SectionFlags::MERGE)
        {
            return Ok((Referent::Section(section), offset));
        }
        let own = self.symbol(symbol)?;
        if kind.is_for_thread_local() {
            self.object.symbols[own].kind = SymbolKind::ThreadLocal;
        }
        Ok((Referent::Symbol(own), 0))
    }
}

fn check_zeros(fragment: &Fragment) -> Outcome<()> {
    let are_zeros = |bytes: &[u8]| bytes.iter().all(|&byte| byte == 0);
    let is_tail_zero = match &fragment.tail {
        Tail::None | Tail::Align { .. } | Tail::Origin(..) => true,
        Tail::Repeat { pattern, .. } => are_zeros(pattern),
        Tail::Leb128 { .. } | Tail::Branch(_) => false,
    };
    match is_tail_zero && are_zeros(&fragment.bytes) {
        true => Ok(()),
        false => Err("a section of zeros is given other contents".into()),
    }
}
