//! The directives that add data and padding.

use planum_object::Bytes;
use planum_target::Endian;
use smallvec::SmallVec;

use crate::cursor::Cursor;
use crate::dialect::Dialect;
use crate::expression::Expr;
use crate::parse;
use crate::program::{Field, Program, Tail};
use crate::source::Outcome;

/// Up to this many repeated bytes are stored at once, so that labels around them keep a known
/// distance.
const MOST_STORED_BYTES: i64 = 1 << 16;

/// Gives whether the directive was one of these.
pub fn directive(
    program: &mut Program,
    dialect: &dyn Dialect,
    name: &str,
    cursor: &mut Cursor<'_>,
) -> Outcome<bool> {
    let syntax = dialect.syntax();
    let mut integers = |bytes| each(cursor, |cursor| integer(program, dialect, bytes, cursor));
    match name {
        "byte" => integers(1),
        "2byte" | "short" | "hword" | "half" | "value" => integers(2),
        "4byte" | "long" | "int" => integers(4),
        "8byte" | "quad" | "dword" | "xword" => integers(8),
        "word" => integers(syntax.word_bytes),
        "octa" => each(cursor, |cursor| octa(program, cursor)),
        "float" | "single" => each(cursor, |cursor| float(program, 4, cursor)),
        "double" => each(cursor, |cursor| float(program, 8, cursor)),
        "ascii" => each(cursor, |cursor| string(program, &[], cursor)),
        "asciz" | "asciiz" | "string" => each(cursor, |cursor| string(program, &[0], cursor)),
        "uleb128" => each(cursor, |cursor| leb128(program, false, cursor)),
        "sleb128" => each(cursor, |cursor| leb128(program, true, cursor)),
        "zero" | "skip" | "space" => space(program, cursor),
        "fill" => fill(program, cursor),
        "nops" => {
            let count = program.expression(cursor)?;
            let pattern = SmallVec::new();
            program.end_fragment(Tail::Repeat { count, pattern });
            Ok(())
        }
        "org" => origin(program, cursor),
        "align" => align(program, syntax.aligns_by_powers, cursor),
        "balign" => align(program, false, cursor),
        "p2align" => align(program, true, cursor),
        "reloc" => reloc(program, cursor),
        _ => return Ok(false),
    }?;
    Ok(true)
}

/// Reads a list with commas, which may be empty.
pub fn each<'t>(
    cursor: &mut Cursor<'t>,
    mut read: impl FnMut(&mut Cursor<'t>) -> Outcome<()>,
) -> Outcome<()> {
    if cursor.is_at_end() {
        return Ok(());
    }
    loop {
        read(cursor)?;
        if !cursor.eat(",") {
            return Ok(());
        }
    }
}

/// A further constant, which may be left out.
fn optional(program: &mut Program, cursor: &mut Cursor<'_>) -> Outcome<Option<i64>> {
    if !cursor.eat(",") || matches!(cursor.peek(), None | Some(b',')) {
        return Ok(None);
    }
    program.constant(cursor).map(Some)
}

/// Whether a number fits some bytes, with a sign or without.
pub fn fits(number: i64, bytes: usize) -> bool {
    bytes >= 8 || matches!(number >> (8 * bytes), 0 | -1)
}

fn integer(
    program: &mut Program,
    dialect: &dyn Dialect,
    bytes: usize,
    cursor: &mut Cursor<'_>,
) -> Outcome<()> {
    match program.modified_expression(cursor)? {
        (Expr::Number(number), None) if fits(number, bytes) => {
            program.put_number(number as u64, bytes);
        }
        (value, None) => program.put_value(value, bytes),
        (value, Some(modifier)) => {
            let kind = dialect.data_reloc(bytes, Some(&modifier));
            let kind = kind.ok_or_else(|| format!("'@{modifier}' cannot stand here"))?;
            program.fix(0, Field::Kept(kind), value);
            program.put_number(0, bytes);
        }
    }
    Ok(())
}

fn octa(program: &mut Program, cursor: &mut Cursor<'_>) -> Outcome<()> {
    let number = parse::number(cursor.word()).ok_or("'.octa' needs a plain number")?;
    program.put(&match program.target.endian() {
        Endian::Little => number.to_le_bytes(),
        Endian::Big => number.to_be_bytes(),
    });
    Ok(())
}

fn float(program: &mut Program, bytes: usize, cursor: &mut Cursor<'_>) -> Outcome<()> {
    let text = cursor.take_while(|byte| byte != b',').trim_end();
    let bits = match bytes {
        4 => text.parse().map(|number: f32| number.to_bits().into()),
        _ => text.parse().map(f64::to_bits),
    };
    // Assemblers differ on the bits of a NaN.
    let has_digits = text.contains(|c: char| c.is_ascii_digit());
    match bits {
        Ok(bits) if has_digits => program.put_number(bits, bytes),
        _ => return Err(format!("'{text}' is not a number")),
    }
    Ok(())
}

/// Strings with no comma between them are one.
fn string(program: &mut Program, end: &[u8], cursor: &mut Cursor<'_>) -> Outcome<()> {
    program.put(&cursor.string()?);
    while cursor.peek() == Some(b'"') {
        program.put(&cursor.string()?);
    }
    program.put(end);
    Ok(())
}

pub fn leb128_bytes(program: &Program, number: i64, is_signed: bool) -> Vec<u8> {
    let mut bytes = Bytes::new(program.target);
    match is_signed {
        true => bytes.signed(number),
        false => bytes.unsigned(number as u64),
    }
    bytes.data
}

fn leb128(program: &mut Program, is_signed: bool, cursor: &mut Cursor<'_>) -> Outcome<()> {
    match program.expression(cursor)? {
        Expr::Number(number) => program.put(&leb128_bytes(program, number, is_signed)),
        value => program.end_fragment(Tail::Leb128 { value, is_signed }),
    }
    Ok(())
}

pub fn repeat(program: &mut Program, count: Expr, pattern: &[u8]) {
    match count {
        _ if pattern.is_empty() => {}
        Expr::Number(count @ 0..MOST_STORED_BYTES) => program.put(&pattern.repeat(count as usize)),
        _ => program.end_fragment(Tail::Repeat {
            count,
            pattern: pattern.into(),
        }),
    }
}

/// `size [, byte]`
fn space(program: &mut Program, cursor: &mut Cursor<'_>) -> Outcome<()> {
    let count = program.expression(cursor)?;
    let byte = optional(program, cursor)?.unwrap_or(0);
    repeat(program, count, &[byte as u8]);
    Ok(())
}

/// `count [, size [, value]]`. Only four bytes of the value count, and they come first.
fn fill(program: &mut Program, cursor: &mut Cursor<'_>) -> Outcome<()> {
    let count = program.expression(cursor)?;
    let size = optional(program, cursor)?.unwrap_or(1).clamp(0, 8) as usize;
    let value = optional(program, cursor)?.unwrap_or(0);
    let mut pattern = [0; 8];
    let endian = program.target.endian();
    Bytes::store(&mut pattern[..size.min(4)], value as u64, endian);
    repeat(program, count, &pattern[..size]);
    Ok(())
}

/// `offset [, byte]`
fn origin(program: &mut Program, cursor: &mut Cursor<'_>) -> Outcome<()> {
    let offset = program.expression(cursor)?;
    let byte = optional(program, cursor)?.unwrap_or(0);
    program.end_fragment(Tail::Origin(offset, byte as u8));
    Ok(())
}

pub fn alignment(number: i64, is_power: bool) -> Outcome<u32> {
    const MOST_BITS: i64 = 28;
    match (number, is_power) {
        (0..=MOST_BITS, true) => Ok(1 << number),
        (0, false) => Ok(1),
        (_, false) if number.count_ones() == 1 && number >> MOST_BITS <= 1 && number > 0 => {
            Ok(number as u32)
        }
        _ => Err(format!("{number} is not an alignment")),
    }
}

/// `alignment [, byte [, most]]`
fn align(program: &mut Program, is_power: bool, cursor: &mut Cursor<'_>) -> Outcome<()> {
    let bytes = alignment(program.constant(cursor)?, is_power)?;
    let byte = optional(program, cursor)?.map(|byte| byte as u8);
    let most = optional(program, cursor)?.filter(|&most| most > 0);
    program.align(bytes, byte, most.map_or(u64::MAX, |most| most as u64));
    Ok(())
}

/// `place, kind [, value]`
fn reloc(program: &mut Program, cursor: &mut Cursor<'_>) -> Outcome<()> {
    let place = program.expression(cursor)?;
    cursor.expect(",")?;
    let name = cursor.word();
    let kind = planum_object::RelocKind::from_name(program.target.architecture(), name);
    let kind = kind.ok_or_else(|| format!("unknown relocation '{name}'"))?;
    let value = match cursor.eat(",") {
        true => program.expression(cursor)?,
        false => Expr::Number(0),
    };
    program.relocs_by_place.push((place, program.fixups.len()));
    program.fix(0, Field::Kept(kind), value);
    Ok(())
}

/// The rest of an `.incbin`: `[, skip [, count]]`.
pub fn part_of_file(program: &mut Program, file: &[u8], cursor: &mut Cursor<'_>) -> Outcome<()> {
    let skipped = optional(program, cursor)?.unwrap_or(0);
    let mut part = file.get(skipped as usize..);
    if let Some(count) = optional(program, cursor)?.filter(|&count| count != 0) {
        part = part.and_then(|part| part.get(..count as usize));
    }
    program.put(part.ok_or("'.incbin' reaches outside its file")?);
    Ok(())
}
