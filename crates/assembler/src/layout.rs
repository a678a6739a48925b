//! Gives each fragment its address, and each tail its size.
//!
//! Jumps start short and only ever grow, so the rounds come to an end. Only counts that depend on
//! their own effect can keep changing.

use planum_object::{Binding, SectionKind, SymbolKind, Visibility};

use crate::data::leb128_bytes;
use crate::expression::Expr;
use crate::ids::FragmentId;
use crate::program::{Branch, Fragment, Program, Tail};
use crate::source::Outcome;

const MOST_ROUNDS: u32 = 100;
/// An object is built in memory.
const MOST_STORED_BYTES: u64 = 1 << 31;
const MOST_ZEROS: u64 = 1 << 48;

pub fn settle(program: &mut Program) -> Outcome<()> {
    program.is_laid_out = true;
    let order: Vec<FragmentId> = (program.sections.values())
        .flat_map(|section| section.fragments())
        .collect();
    for _ in 0..MOST_ROUNDS {
        let has_moved = place(program, &order);
        let has_resized = resize(program, &order);
        if !has_moved && !has_resized {
            return check(program, &order);
        }
    }
    Err("the sizes in a section never settle".into())
}

/// Gives whether any address has changed.
fn place(program: &mut Program, order: &[FragmentId]) -> bool {
    let mut has_changed = false;
    let mut end = None;
    for &id in order {
        let fragment = &mut program.fragments[id];
        let address = match end {
            Some((section, address)) if section == fragment.section => address,
            _ => 0,
        };
        has_changed |= fragment.address != address;
        fragment.address = address;
        let fragment = &program.fragments[id];
        let size = match fragment.tail {
            Tail::Align { .. } | Tail::Origin(..) => wanted_size(program, fragment).unwrap_or(0),
            Tail::Branch(ref branch) => fragment.tail_size.max(short_size(branch)),
            _ => fragment.tail_size,
        };
        end = Some((fragment.section, fragment.tail_address() + size));
        program.fragments[id].tail_size = size;
    }
    has_changed
}

/// Gives whether any size has changed. A fault may pass once other addresses are right.
fn resize(program: &mut Program, order: &[FragmentId]) -> bool {
    let mut has_changed = false;
    for &id in order {
        let size = wanted_size(program, &program.fragments[id]).unwrap_or(0);
        has_changed |= size != program.fragments[id].tail_size;
        program.fragments[id].tail_size = size;
    }
    has_changed
}

fn check(program: &mut Program, order: &[FragmentId]) -> Outcome<()> {
    for &id in order {
        let fragment = &program.fragments[id];
        let name = &program.sections[fragment.section].name;
        let limit = match name.kind {
            SectionKind::ZEROS => MOST_ZEROS,
            _ => MOST_STORED_BYTES,
        };
        let fault = match wanted_size(program, fragment) {
            Ok(size) if fragment.tail_address() + size < limit => continue,
            Ok(_) => format!("the section '{}' is too large", name.name),
            Err(fault) => fault,
        };
        program.place = fragment.place.clone();
        return Err(fault);
    }
    Ok(())
}

pub fn short_size(branch: &Branch) -> u64 {
    branch.short.len() as u64 + 1
}

fn wanted_size(program: &Program, fragment: &Fragment) -> Outcome<u64> {
    let start = fragment.tail_address();
    let size = match &fragment.tail {
        Tail::None => 0,
        &Tail::Align { bytes, most, .. } => {
            let gap = start.wrapping_neg() % u64::from(bytes);
            if gap <= most { gap } else { 0 }
        }
        Tail::Repeat { count, pattern } => {
            let count = u64::try_from(program.constant_value(count)?);
            let count = count.or(Err("a count is negative"))?;
            count.saturating_mul(pattern.len().max(1) as u64)
        }
        Tail::Origin(offset, _) => {
            let gap = offset_in_section(program, fragment, offset)?.checked_sub(start);
            gap.ok_or("'.org' cannot move backwards")?
        }
        Tail::Leb128 { value, is_signed } => {
            let bytes = leb128_bytes(program, program.constant_value(value)?, *is_signed);
            fragment.tail_size.max(bytes.len() as u64)
        }
        Tail::Branch(branch) => match short_distance(program, fragment, branch) {
            Some(_) if fragment.tail_size <= short_size(branch) => short_size(branch),
            _ => branch.long.len() as u64 + 4,
        },
    };
    Ok(size.min(MOST_ZEROS))
}

fn offset_in_section(program: &Program, fragment: &Fragment, offset: &Expr) -> Outcome<u64> {
    let value = program.value(offset)?;
    let base = match value.plus.map(|symbol| program.home_of(symbol)) {
        None if value.minus.is_none() => 0,
        Some(Some((section, base))) if section == fragment.section && value.minus.is_none() => base,
        _ => return Err("'.org' needs a place in its own section".into()),
    };
    Ok(base.wrapping_add(value.number).max(0) as u64)
}

/// From the start of a jump to its target, if no linker can change that.
pub fn distance(program: &Program, fragment: &Fragment, branch: &Branch) -> Option<i64> {
    let (id, offset) = program.symbol_and_offset(&branch.target)?;
    let (section, address) = program.home_of(id)?;
    let symbol = &program.symbols[id];
    let is_bound = match symbol.binding {
        _ if symbol.kind == SymbolKind::IndirectFunction => false,
        None | Some(Binding::Local) => true,
        Some(Binding::Global) => branch.binds_globals || symbol.visibility != Visibility::Default,
        Some(Binding::Weak | Binding::Unique) => false,
    };
    let distance = (address.wrapping_add(offset)).wrapping_sub_unsigned(fragment.tail_address());
    (is_bound && section == fragment.section).then_some(distance)
}

pub fn short_distance(program: &Program, fragment: &Fragment, branch: &Branch) -> Option<i8> {
    let distance = distance(program, fragment, branch)?;
    i8::try_from(distance.wrapping_sub_unsigned(short_size(branch))).ok()
}
