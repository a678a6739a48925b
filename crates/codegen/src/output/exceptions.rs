//! The table that a personality routine reads: which calls an exception comes back to, and for
//! which types. Every field has a fixed size, so the layout is the same in assembly text.

use planum_ir::GlobalId;
use planum_object::{Bytes, SectionFlags, SectionKind, SectionName};
use planum_target::Target;

use crate::handlers::{Handlers, Selector, Site};

/// `DW_EH_PE_indirect | DW_EH_PE_pcrel | DW_EH_PE_sdata4`
pub const INDIRECT_POINTERS: u8 = 0x9b;
const OMITTED: u8 = 0xff;
const FOUR_BYTES: u8 = 0x03;
/// That of the three numbers that start a site.
const SITE_BYTES: usize = 12;
pub const ALIGN: u32 = 4;

pub enum Field {
    Bytes(Vec<u8>),
    /// Four bytes: the distance between two offsets in the function.
    Distance(u32, u32),
    /// Four bytes: the distance to a word that holds this address.
    Pointer(GlobalId),
}

pub fn section() -> SectionName<'static> {
    SectionName::new(".gcc_except_table", SectionKind::BITS, SectionFlags::ALLOC)
}

/// Where the words for [`Field::Pointer`] go.
pub fn pointer_section() -> SectionName<'static> {
    SectionName::new(".data.rel.ro", SectionKind::BITS, SectionFlags::DATA)
}

/// A number in LEB128 that takes four bytes, whatever its size.
fn padded(value: usize) -> [u8; 4] {
    [0, 1, 2, 3].map(|index| (value >> (7 * index)) as u8 & 0x7f | if index < 3 { 0x80 } else { 0 })
}

fn encoded(target: Target, write: impl FnOnce(&mut Bytes)) -> Vec<u8> {
    let mut bytes = Bytes::new(target);
    write(&mut bytes);
    bytes.data
}

/// The lists of the filters, and the selector of each.
fn filters(handlers: &Handlers, target: Target) -> (Vec<u8>, Vec<i64>) {
    let mut out = Bytes::new(target);
    let mut selectors = Vec::new();
    for filter in &handlers.filters {
        selectors.push(-1 - out.data.len() as i64);
        for &ty in filter {
            out.unsigned(ty.into());
        }
        out.unsigned(0);
    }
    (out.data, selectors)
}

/// The records of the actions, and the number by which a site names each.
fn actions(handlers: &Handlers, filters: &[i64], target: Target) -> (Vec<u8>, Vec<u64>) {
    let mut out = Bytes::new(target);
    let mut numbers = Vec::new();
    for action in &handlers.actions {
        numbers.push(1 + out.data.len() as u64);
        for (index, &selector) in action.iter().enumerate() {
            out.signed(match selector {
                Selector::Cleanup => 0,
                Selector::Type(ty) => ty.into(),
                Selector::Filter(filter) => filters[filter],
            });
            // The distance to the next record.
            out.signed((index + 1 < action.len()).into());
        }
    }
    (out.data, numbers)
}

/// A call that no site covers would end the program, so the gaps get sites that do nothing.
fn all_sites(handlers: &Handlers, size: u32) -> Vec<Site> {
    let gap = |code| Site {
        code,
        landing: 0,
        action: None,
    };
    let mut sites = Vec::new();
    let mut end = 0;
    for site in &handlers.sites {
        sites.extend([gap(end..site.code.start), site.clone()]);
        end = site.code.end;
    }
    sites.push(gap(end..size));
    sites.retain(|site| !site.code.is_empty());
    sites
}

/// For a function of this size.
pub fn table(handlers: &Handlers, size: u32, target: Target) -> Vec<Field> {
    let (filters, filter_selectors) = filters(handlers, target);
    let (mut actions, action_numbers) = actions(handlers, &filter_selectors, target);
    let mut sites = Vec::new();
    let mut sites_bytes = 0;
    for Site {
        code,
        landing,
        action,
    } in all_sites(handlers, size)
    {
        let action = encoded(target, |out| {
            out.unsigned(action.map_or(0, |action| action_numbers[action]))
        });
        sites_bytes += SITE_BYTES + action.len();
        sites.extend([
            Field::Distance(0, code.start),
            Field::Distance(code.start, code.end),
            Field::Distance(0, landing),
            Field::Bytes(action),
        ]);
    }
    let mut header = vec![OMITTED, INDIRECT_POINTERS, 0, 0, 0, 0, FOUR_BYTES];
    header.extend(padded(sites_bytes));
    let before_actions = header.len() + sites_bytes;
    let before_types = (before_actions + actions.len()).next_multiple_of(ALIGN as usize);
    actions.resize(before_types - before_actions, 0);
    // The distance to the end of the types counts from the end of its own field.
    let field = 2..6;
    let distance = before_types + size_of::<u32>() * handlers.types.len() - field.end;
    header[field].copy_from_slice(&padded(distance));

    let mut fields = vec![Field::Bytes(header)];
    fields.append(&mut sites);
    fields.push(Field::Bytes(actions));
    let types = handlers.types.iter().rev();
    fields
        .extend(types.map(|ty| ty.map_or(Field::Bytes(vec![0; size_of::<u32>()]), Field::Pointer)));
    fields.push(Field::Bytes(filters));
    fields
}
