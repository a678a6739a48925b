//! The `.cfi_` directives, and the `.eh_frame` or `.debug_frame` that they make.

use planum_object::dwarf::frame::*;
use planum_object::{Bytes, SectionFlags, SectionKind, SectionName};

use crate::cursor::Cursor;
use crate::data::each;
use crate::dialect::Dialect;
use crate::expression::Expr;
use crate::ids::Spot;
use crate::program::Program;
use crate::sections::Sections;
use crate::source::Outcome;

/// What functions share in a common entry.
#[derive(Clone, PartialEq, Eq)]
struct Common {
    return_column: u64,
    /// It starts with no rules.
    is_simple: bool,
    is_signal_frame: bool,
    personality: Option<(u8, Expr)>,
    data_encoding: Option<u8>,
}

struct Function {
    common: Common,
    start: Spot,
    end: Option<Spot>,
    /// Its language's own data.
    data: Option<Expr>,
    rules: Vec<(Spot, Vec<u8>)>,
}

#[derive(Default)]
pub struct Frames {
    functions: Vec<Function>,
    /// The offset of the frame's address from its register.
    offset: i64,
    remembered: Vec<i64>,
    omits_eh_frame: bool,
    has_debug_frame: bool,
}

/// Encodes one rule.
struct Rule {
    bytes: Bytes,
}

impl Rule {
    fn new(program: &Program) -> Rule {
        Rule {
            bytes: Bytes::new(program.target),
        }
    }

    fn add(&mut self, code: u8, operands: &[u64]) {
        self.bytes.data.push(code);
        for &operand in operands {
            self.bytes.unsigned(operand);
        }
    }

    /// Offsets count in words, downwards.
    fn factored(&self, offset: i64) -> Outcome<i64> {
        let word = i64::from(self.bytes.word_bytes());
        match offset % word {
            0 => Ok(offset / -word),
            _ => Err(format!("the offset {offset} is not a multiple of {word}")),
        }
    }

    fn add_factored(&mut self, code: u8, operands: &[u64], offset: i64) -> Outcome<()> {
        self.add(code, operands);
        self.bytes.signed(self.factored(offset)?);
        Ok(())
    }

    fn frame(&mut self, register: Option<u64>, offset: i64) -> Outcome<()> {
        match (register, u64::try_from(offset)) {
            (Some(register), Ok(offset)) => self.add(DEF_CFA, &[register, offset]),
            (None, Ok(offset)) => self.add(DEF_CFA_OFFSET, &[offset]),
            (Some(register), Err(_)) => self.add_factored(DEF_CFA_SF, &[register], offset)?,
            (None, Err(_)) => self.add_factored(DEF_CFA_OFFSET_SF, &[], offset)?,
        }
        Ok(())
    }

    fn saved(&mut self, register: u64, offset: i64) -> Outcome<()> {
        match u64::try_from(self.factored(offset)?) {
            Ok(words) if SHORT.contains(&register) => self.add(OFFSET | register as u8, &[words]),
            _ => self.add_factored(OFFSET_EXTENDED_SF, &[register], offset)?,
        }
        Ok(())
    }
}

fn register(program: &mut Program, dialect: &dyn Dialect, cursor: &mut Cursor<'_>) -> Outcome<u64> {
    let mut ahead = *cursor;
    match dialect.dwarf_register(&mut ahead) {
        Some(number) => {
            *cursor = ahead;
            Ok(number)
        }
        None => program.small(cursor),
    }
}

/// `encoding [, address]`
fn pointer(program: &mut Program, cursor: &mut Cursor<'_>) -> Outcome<Option<(u8, Expr)>> {
    let encoding = program.small(cursor)?;
    if encoding == OMITTED {
        return Ok(None);
    }
    cursor.expect(",")?;
    pointer_bytes(program, encoding)?;
    Ok(Some((encoding, program.expression(cursor)?)))
}

fn pointer_bytes(program: &Program, encoding: u8) -> Outcome<usize> {
    /// These bits of an encoding do not change its size.
    const SIGNED_RELATIVE_OR_INDIRECT: u8 = 0x98;
    const WORD: u8 = 0;
    const UNSIGNED_4: u8 = 3;
    const UNSIGNED_8: u8 = 4;
    match encoding & !SIGNED_RELATIVE_OR_INDIRECT {
        WORD => Ok(program.target.pointer_bytes() as usize),
        UNSIGNED_4 => Ok(4),
        UNSIGNED_8 => Ok(8),
        _ => Err(format!("unknown encoding {encoding:#x} of a pointer")),
    }
}

fn put_pointer(program: &mut Program, encoding: u8, mut address: Expr) -> Outcome<()> {
    if encoding & RELATIVE != 0 {
        address = address.minus(program.here());
    }
    program.put_value(address, pointer_bytes(program, encoding)?);
    Ok(())
}

impl Frames {
    /// Gives whether the directive was one of these.
    pub fn directive(
        &mut self,
        program: &mut Program,
        dialect: &dyn Dialect,
        name: &str,
        cursor: &mut Cursor<'_>,
    ) -> Outcome<bool> {
        let Some(name) = name.strip_prefix("cfi_") else {
            return Ok(false);
        };
        let open = self.functions.last_mut().filter(|last| last.end.is_none());
        match (name, open) {
            ("sections", _) => {
                let names = cursor.take_rest();
                self.omits_eh_frame = !names.contains(".eh_frame");
                self.has_debug_frame = names.contains(".debug_frame");
            }
            ("startproc", None) => self.start(program, dialect, cursor.eat("simple")),
            ("startproc", Some(_)) | (_, None) => {
                return Err(format!("'.cfi_{name}' is out of place"));
            }
            (_, Some(open)) if program.section_of(open.start) != program.part.0 => {
                return Err(format!("'.cfi_{name}' is outside its function's section"));
            }
            ("endproc", Some(open)) => open.end = Some(program.spot()),
            ("signal_frame", Some(open)) => open.common.is_signal_frame = true,
            ("return_column", Some(open)) => {
                open.common.return_column = register(program, dialect, cursor)?;
            }
            ("personality", Some(open)) => open.common.personality = pointer(program, cursor)?,
            ("lsda", Some(open)) => {
                (open.common.data_encoding, open.data) = pointer(program, cursor)?.unzip();
            }
            _ => {
                let rule = self.rule(program, dialect, name, cursor)?;
                let open = self.functions.last_mut().expect("it is open");
                open.rules.push((program.spot(), rule));
            }
        }
        Ok(true)
    }

    fn start(&mut self, program: &Program, dialect: &dyn Dialect, is_simple: bool) {
        let facts = dialect.frame_facts();
        self.offset = if is_simple { 0 } else { facts.pushed_bytes };
        self.remembered.clear();
        self.functions.push(Function {
            common: Common {
                return_column: facts.return_column,
                is_simple,
                is_signal_frame: false,
                personality: None,
                data_encoding: None,
            },
            start: program.spot(),
            end: None,
            data: None,
            rules: Vec::new(),
        });
    }

    fn rule(
        &mut self,
        program: &mut Program,
        dialect: &dyn Dialect,
        name: &str,
        cursor: &mut Cursor<'_>,
    ) -> Outcome<Vec<u8>> {
        let mut rule = Rule::new(program);
        match name {
            "def_cfa_offset" | "adjust_cfa_offset" => {
                let base = if name == "def_cfa_offset" {
                    0
                } else {
                    self.offset
                };
                self.offset = base.wrapping_add(program.constant(cursor)?);
                rule.frame(None, self.offset)?;
            }
            "def_cfa" | "offset" | "rel_offset" | "val_offset" => {
                let register = register(program, dialect, cursor)?;
                cursor.expect(",")?;
                let offset = program.constant(cursor)?;
                match name {
                    "offset" => rule.saved(register, offset)?,
                    "rel_offset" => rule.saved(register, offset.wrapping_sub(self.offset))?,
                    "val_offset" => rule.add_factored(VAL_OFFSET_SF, &[register], offset)?,
                    _ => {
                        self.offset = offset;
                        rule.frame(Some(register), offset)?;
                    }
                }
            }
            "def_cfa_register" | "restore" | "undefined" | "same_value" => {
                each(cursor, |cursor| {
                    let register = register(program, dialect, cursor)?;
                    match name {
                        "restore" if SHORT.contains(&register) => {
                            rule.add(RESTORE | register as u8, &[])
                        }
                        "restore" => rule.add(RESTORE_EXTENDED, &[register]),
                        "undefined" => rule.add(UNDEFINED, &[register]),
                        "same_value" => rule.add(SAME_VALUE, &[register]),
                        _ => rule.add(DEF_CFA_REGISTER, &[register]),
                    }
                    Ok(())
                })?
            }
            "register" => {
                let saved = register(program, dialect, cursor)?;
                cursor.expect(",")?;
                rule.add(REGISTER, &[saved, register(program, dialect, cursor)?]);
            }
            "remember_state" => {
                self.remembered.push(self.offset);
                rule.add(REMEMBER_STATE, &[]);
            }
            "restore_state" => {
                self.offset = self
                    .remembered
                    .pop()
                    .ok_or("no state has been remembered")?;
                rule.add(RESTORE_STATE, &[]);
            }
            "negate_ra_state" | "window_save" => rule.add(NEGATE_RA_STATE, &[]),
            "escape" => each(cursor, |cursor| {
                rule.add(program.constant(cursor)? as u8, &[]);
                Ok(())
            })?,
            _ => return Err(format!("unknown directive '.cfi_{name}'")),
        }
        Ok(rule.bytes.data)
    }

    /// The code must have been laid out.
    pub fn write(
        &self,
        program: &mut Program,
        sections: &mut Sections,
        dialect: &dyn Dialect,
    ) -> Outcome<()> {
        let tables = [
            (!self.omits_eh_frame, ".eh_frame", SectionFlags::ALLOC),
            (self.has_debug_frame, ".debug_frame", SectionFlags::empty()),
        ];
        for (is_wanted, name, flags) in tables {
            if !is_wanted || self.functions.is_empty() {
                continue;
            }
            sections.enter(program, SectionName::new(name, SectionKind::BITS, flags));
            program.align(program.target.pointer_bytes(), None, u64::MAX);
            let mut table = Table {
                program,
                dialect,
                is_loaded: !flags.is_empty(),
                commons: Vec::new(),
            };
            for function in &self.functions {
                table.function(function)?;
            }
        }
        Ok(())
    }
}

struct Table<'a> {
    program: &'a mut Program,
    dialect: &'a dyn Dialect,
    /// It is `.eh_frame`.
    is_loaded: bool,
    /// With their addresses.
    commons: Vec<(Common, Expr)>,
}

impl Table<'_> {
    /// Writes a padded entry behind its length.
    fn entry(&mut self, contents: impl FnOnce(&mut Self) -> Outcome<()>) -> Outcome<()> {
        let start = self.program.spot();
        self.program.put_number(0, 4);
        contents(self)?;
        let target = self.program.target;
        let bytes = &mut self.program.fragments[start.fragment].bytes;
        let start = start.offset as usize;
        let size = (bytes.len() - start).next_multiple_of(target.pointer_bytes() as usize);
        bytes.resize(start + size, 0);
        Bytes::store(&mut bytes[start..][..4], size as u64 - 4, target.endian());
        Ok(())
    }

    fn common(&mut self, common: &Common) -> Outcome<Expr> {
        if let Some((_, address)) = self.commons.iter().find(|(known, _)| known == common) {
            return Ok(address.clone());
        }
        let address = self.program.here();
        self.commons.push((common.clone(), address.clone()));
        self.entry(|table| table.common_contents(common))?;
        Ok(address)
    }

    fn common_contents(&mut self, common: &Common) -> Outcome<()> {
        const VERSION: u8 = 1;
        const CODE_UNIT: u8 = 1;
        let letters = [
            (self.is_loaded, b'z'),
            (self.is_loaded && common.personality.is_some(), b'P'),
            (self.is_loaded && common.data_encoding.is_some(), b'L'),
            (self.is_loaded, b'R'),
            (common.is_signal_frame, b'S'),
        ];
        let program = &mut *self.program;
        program.put_number(if self.is_loaded { 0 } else { u64::MAX }, 4);
        program.put(&[VERSION]);
        for (_, letter) in letters.into_iter().filter(|&(is_there, _)| is_there) {
            program.put(&[letter]);
        }
        // Minus a word, in LEB128.
        let data_unit = 0x80 - program.target.pointer_bytes() as u8;
        program.put(&[0, CODE_UNIT, data_unit, common.return_column as u8]);
        if self.is_loaded {
            let mut length = 1 + usize::from(common.data_encoding.is_some());
            if let Some((encoding, _)) = common.personality {
                length += 1 + pointer_bytes(program, encoding)?;
            }
            program.put(&[length as u8]);
            if let Some((encoding, address)) = common.personality.clone() {
                program.put(&[encoding]);
                put_pointer(program, encoding, address)?;
            }
            program.put(common.data_encoding.as_slice());
            program.put(&[RELATIVE | SIGNED_4]);
        }
        if !common.is_simple {
            let facts = self.dialect.frame_facts();
            let mut rule = Rule::new(program);
            rule.frame(Some(facts.stack_pointer), facts.pushed_bytes)?;
            if facts.pushed_bytes != 0 {
                rule.saved(facts.return_column, -facts.pushed_bytes)?;
            }
            program.put(&rule.bytes.data);
        }
        Ok(())
    }

    fn function(&mut self, function: &Function) -> Outcome<()> {
        let common = self.common(&function.common)?;
        let end = function.end.ok_or("'.cfi_endproc' is missing")?;
        self.entry(|table| {
            let program = &mut *table.program;
            let start = program.label_at(function.start);
            let size = program.label_at(end).minus(start.clone());
            if table.is_loaded {
                let back = program.here().minus(common);
                program.put_value(back, 4);
                put_pointer(program, RELATIVE | SIGNED_4, start)?;
                program.put_value(size, 4);
                match function.common.data_encoding.zip(function.data.clone()) {
                    Some((encoding, address)) => {
                        program.put(&[pointer_bytes(program, encoding)? as u8]);
                        put_pointer(program, encoding, address)?;
                    }
                    None => program.put(&[0]),
                }
            } else {
                let word = program.target.pointer_bytes() as usize;
                program.put_value(common, 4);
                program.put_value(start, word);
                program.put_value(size, word);
            }
            put_rules(program, function)
        })
    }
}

fn put_rules(program: &mut Program, function: &Function) -> Outcome<()> {
    let mut out = Bytes::new(program.target);
    let mut address = program.address_of(function.start);
    for (spot, rule) in &function.rules {
        let distance = program.address_of(*spot).checked_sub(address);
        let distance = distance.ok_or("the rules of a frame are out of order")?;
        advance(&mut out, distance as u32);
        out.data.extend_from_slice(rule);
        address += distance;
    }
    program.put(&out.data);
    Ok(())
}
