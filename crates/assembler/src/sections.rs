//! The directives that choose a section.

use planum_object::{SectionFlags, SectionId, SectionKind, SectionName};
use rustc_hash::FxHashMap;

use crate::cursor::Cursor;
use crate::ids::SymbolId;
use crate::program::{Part, Program};
use crate::source::Outcome;

/// All that tells one section from another.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Key {
    name: String,
    group: Option<(SymbolId, bool)>,
    follows: Option<SymbolId>,
    unique: Option<i64>,
}

#[derive(Default)]
pub struct Sections {
    known: FxHashMap<Key, SectionId>,
    previous: Option<Part>,
    /// Each current part, with its previous one.
    pushed: Vec<(Part, Option<Part>)>,
}

impl Sections {
    /// Gives whether the directive was one of these.
    pub fn directive(
        &mut self,
        program: &mut Program,
        name: &str,
        cursor: &mut Cursor<'_>,
    ) -> Outcome<bool> {
        let part = match name {
            "text" | "data" | "bss" | "rdata" | "sdata" => {
                let name = if name == "rdata" { "rodata" } else { name };
                let section = self.plain(program, SectionName::conventional(format!(".{name}")));
                match cursor.is_at_end() {
                    true => (section, 0),
                    false => (section, program.constant(cursor)?),
                }
            }
            "section" => self.described(program, cursor)?,
            "pushsection" => {
                self.pushed.push((program.part, self.previous));
                self.described(program, cursor)?
            }
            "popsection" => {
                let (part, previous) = self.pushed.pop().ok_or("no section has been pushed")?;
                program.enter(part);
                self.previous = previous;
                return Ok(true);
            }
            "subsection" => (program.part.0, program.constant(cursor)?),
            "previous" => self.previous.ok_or("there is no previous section")?,
            _ => return Ok(false),
        };
        self.previous = Some(program.part);
        program.enter(part);
        Ok(true)
    }

    /// For what the assembler adds by itself.
    pub fn enter(&mut self, program: &mut Program, name: SectionName<'static>) {
        let section = self.plain(program, name);
        program.enter((section, 0));
    }

    pub fn enter_named(&mut self, program: &mut Program, name: &'static str) {
        self.enter(program, SectionName::conventional(name));
    }

    fn plain(&mut self, program: &mut Program, name: SectionName<'static>) -> SectionId {
        let key = Key {
            name: name.name.to_string(),
            ..Key::default()
        };
        self.find(program, key, name)
    }

    fn find(&mut self, program: &mut Program, key: Key, name: SectionName<'static>) -> SectionId {
        if self.known.is_empty() {
            let text = Key {
                name: ".text".into(),
                ..Key::default()
            };
            self.known.insert(text, SectionId::from_u32(0));
        }
        if let Some(&id) = self.known.get(&key) {
            return id;
        }
        let id = program.add_section(name);
        program.sections[id].group = key.group;
        program.sections[id].follows = key.follows;
        self.known.insert(key, id);
        id
    }

    /// `name [, subsection] [, "flags" [, @type [, what the flags need]]]`
    fn described(&mut self, program: &mut Program, cursor: &mut Cursor<'_>) -> Outcome<Part> {
        let name = match cursor.peek() {
            Some(b'"') => cursor.text()?,
            _ => cursor.take_while(|byte| !b", ".contains(&byte)).into(),
        };
        let mut key = Key {
            name,
            ..Key::default()
        };
        if key.name.is_empty() {
            return Err(cursor.unexpected("a section's name"));
        }
        let mut name = SectionName::conventional(key.name.clone());
        let mut subsection = 0;
        let mut has_more = cursor.eat(",");
        if has_more && cursor.peek() != Some(b'"') {
            subsection = program.constant(cursor)?;
            has_more = cursor.eat(",");
        }
        let mut given = SectionFlags::empty();
        if has_more {
            given = flags(&cursor.text()?)?;
            let access = SectionFlags::CODE | SectionFlags::DATA;
            if !name.flags.contains(given & access) {
                name.flags = SectionFlags::empty();
            }
            name.flags |= given;
            read_details(program, &mut name, &mut key, cursor)?;
        }
        let section = self.find(program, key, name);
        program.sections[section].name.flags |= given;
        Ok((section, subsection))
    }
}

fn flags(letters: &str) -> Outcome<SectionFlags> {
    let flag = |letter: char| {
        let row = SectionFlags::LETTERS.iter().find(|row| row.1 == letter);
        row.map(|&(flag, _)| flag)
            .ok_or_else(|| format!("unknown flag '{letter}' of a section"))
    };
    letters.chars().map(flag).collect()
}

fn read_details(
    program: &mut Program,
    name: &mut SectionName<'static>,
    key: &mut Key,
    cursor: &mut Cursor<'_>,
) -> Outcome<()> {
    if cursor.eat(",") {
        let kind = kind(cursor)?;
        // Old compilers call the arrays of constructors plain bits.
        if kind != SectionKind::BITS || matches!(name.kind, SectionKind::ZEROS | SectionKind::NOTE)
        {
            name.kind = kind;
        }
    }
    if name.flags.contains(SectionFlags::MERGE) {
        cursor.expect(",")?;
        name.entry_size = program.small(cursor)?;
    }
    if name.flags.contains(SectionFlags::LINK_ORDER) {
        cursor.expect(",")?;
        key.follows = Some(program.symbol(&cursor.name()?));
    }
    if name.flags.contains(SectionFlags::GROUP) {
        cursor.expect(",")?;
        let signature = program.symbol(&cursor.name()?);
        let mut ahead = *cursor;
        let is_comdat = ahead.eat(",") && ahead.eat("comdat");
        if is_comdat {
            *cursor = ahead;
        }
        key.group = Some((signature, is_comdat));
    }
    if cursor.eat(",") {
        cursor.expect("unique")?;
        cursor.expect(",")?;
        key.unique = Some(program.constant(cursor)?);
    }
    Ok(())
}

fn kind(cursor: &mut Cursor<'_>) -> Outcome<SectionKind> {
    cursor.take_while(|byte| b"@%".contains(&byte));
    let word = cursor.name()?;
    let row = SectionKind::NAMES.iter().find(|row| row.1 == word);
    row.map(|&(kind, _)| kind)
        .ok_or_else(|| format!("unknown type '{word}' of a section"))
}
