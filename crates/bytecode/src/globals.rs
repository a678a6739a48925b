//! The sections that hold a module's symbols and its data.

use planum_ir::{
    Alias, Data, DataReloc, EntityRef, FunctionInfo, Global, GlobalId, GlobalKind, Module,
    Variable, Visibility,
};

use crate::Result;
use crate::bytes::{Input, Put};
use crate::codes::*;

// The first byte of a global has its kind in bits 0 and 1, its linkage in bits 2 to 4, and these.
const HAS_NAME: u8 = 1 << 5;
const IS_DEFINED: u8 = 1 << 6;
const HAS_RARE_FIELDS: u8 = 1 << 7;

/// A name borrows at most this much from the one before it.
const MAX_SHARED_PREFIX: usize = 200;

fn write_optional_text(out: &mut Vec<u8>, text: &Option<Box<str>>) {
    out.push(text.is_some().into());
    text.iter().for_each(|text| out.string(text.as_bytes()));
}

fn read_optional_text(input: &mut Input<'_>) -> Result<Option<Box<str>>> {
    input
        .switch()?
        .then(|| input.text().map(Box::from))
        .transpose()
}

/// Symbols, less their data. The names come first, apart from the rest, which suits compressors.
pub fn write_globals(module: &Module) -> Vec<u8> {
    let (mut names, mut previous) = (Vec::new(), &[][..]);
    for name in module
        .globals
        .values()
        .filter_map(|global| global.name.as_deref())
        .map(str::as_bytes)
    {
        let shared = name
            .iter()
            .zip(previous)
            .take_while(|(a, b)| a == b)
            .count()
            .min(MAX_SHARED_PREFIX);
        names.index(shared);
        names.string(&name[shared..]);
        previous = name;
    }
    let mut out = Vec::new();
    out.string(&names);
    out.index(module.globals.len());
    module
        .globals
        .values()
        .for_each(|global| write_global(&mut out, global));
    out.index(module.files.len());
    module.files.values().for_each(|path| out.string(path));
    out.index(module.assembly.len());
    module
        .assembly
        .iter()
        .for_each(|text| out.string(text.as_bytes()));
    out
}

fn write_global(
    out: &mut Vec<u8>,
    Global {
        name,
        kind,
        linkage,
        visibility,
        align,
        section,
        used,
    }: &Global,
) {
    let (kind_code, is_defined, kind_is_rare) = match kind {
        GlobalKind::Function(info) => {
            let plain = FunctionInfo {
                has_body: info.has_body,
                flags: info.flags,
                ..FunctionInfo::default()
            };
            (0, info.has_body, *info != plain)
        }
        GlobalKind::Variable(variable) => (1, variable.data.is_some(), false),
        GlobalKind::Alias(_) => (2, false, false),
        GlobalKind::Label => (3, false, false),
    };
    let is_rare = kind_is_rare || *visibility != Visibility::Default || section.is_some() || *used;
    let bits = [
        (name.is_some(), HAS_NAME),
        (is_defined, IS_DEFINED),
        (is_rare, HAS_RARE_FIELDS),
    ];
    let bits: u8 = bits
        .into_iter()
        .map(|(is_set, bit)| u8::from(is_set) * bit)
        .sum();
    out.extend([
        kind_code | (code(LINKAGES, *linkage) as u8) << 2 | bits,
        align.log2(),
    ]);
    if is_rare {
        out.extend([code(VISIBILITIES, *visibility) as u8, u8::from(*used)]);
        write_optional_text(out, section);
    }
    match kind {
        GlobalKind::Function(FunctionInfo {
            has_body: _,
            flags,
            constructor,
            destructor,
            call_error,
            call_warning,
        }) => {
            out.index(bits_of(FUNCTION_FLAGS, *flags));
            if is_rare {
                [constructor, destructor]
                    .into_iter()
                    .for_each(|priority| out.optional(priority.map(usize::from)));
                [call_error, call_warning]
                    .into_iter()
                    .for_each(|text| write_optional_text(out, text));
            }
        }
        GlobalKind::Variable(Variable {
            data,
            constant,
            mergeable,
            thread_local,
        }) => {
            out.index(
                code(TLS_MODELS, *thread_local) << 2
                    | usize::from(*mergeable) << 1
                    | usize::from(*constant),
            );
            data.iter().for_each(|data| out.number(data.size));
        }
        GlobalKind::Alias(alias) => {
            out.index(alias.target.index());
            out.signed(alias.offset);
        }
        GlobalKind::Label => {}
    }
}

/// Fills in all but the bodies, and the bytes and relocations of variables.
pub fn read_globals(mut input: Input<'_>, module: &mut Module) -> Result<()> {
    let len = input.count()?;
    let (mut names, mut name) = (input.part(len)?, Vec::new());
    let count = input.count()?;
    module.globals.reserve_exact(count);
    for _ in 0..count {
        let first = input.byte()?;
        let mut global = read_global(&mut input, first, count)?;
        if first & HAS_NAME != 0 {
            name.truncate(names.below(name.len().min(MAX_SHARED_PREFIX) + 1)?);
            name.extend_from_slice(names.string()?);
            global.name = Some(
                str::from_utf8(&name)
                    .map_err(|_| names.error("a name is not UTF-8"))?
                    .into(),
            );
        }
        module.globals.push(global);
    }
    names.finish()?;
    module.files = input
        .list(|input| input.string().map(Vec::from))?
        .into_iter()
        .collect();
    module.assembly = input.list(|input| input.text().map(String::from))?;
    input.finish()
}

fn read_global(input: &mut Input<'_>, first: u8, count: usize) -> Result<Global> {
    let linkage = LINKAGES[input.check_below((first >> 2 & 7).into(), LINKAGES.len())?];
    let (is_defined, is_rare) = (first & IS_DEFINED != 0, first & HAS_RARE_FIELDS != 0);
    let mut global = Global {
        align: input.align()?,
        ..Global::new(None, GlobalKind::Label, linkage)
    };
    if is_rare {
        (global.visibility, global.used) = (input.one_of(VISIBILITIES)?, input.switch()?);
        global.section = read_optional_text(input)?;
    }
    global.kind = match first & 3 {
        0 => {
            let mut info = FunctionInfo {
                has_body: is_defined,
                flags: input.flags(FUNCTION_FLAGS)?,
                ..FunctionInfo::default()
            };
            if is_rare {
                info.constructor = input
                    .optional_below(1 << 16)?
                    .map(|priority| priority as u16);
                info.destructor = input
                    .optional_below(1 << 16)?
                    .map(|priority| priority as u16);
                (info.call_error, info.call_warning) =
                    (read_optional_text(input)?, read_optional_text(input)?);
            }
            GlobalKind::Function(info)
        }
        1 => {
            let bits = input.below(TLS_MODELS.len() << 2)?;
            let data = is_defined
                .then(|| input.number())
                .transpose()?
                .map(|size| Data {
                    size,
                    ..Data::default()
                });
            GlobalKind::Variable(Variable {
                data,
                constant: bits & 1 != 0,
                mergeable: bits & 2 != 0,
                thread_local: TLS_MODELS[bits >> 2],
            })
        }
        2 => GlobalKind::Alias(Alias {
            target: GlobalId::new(input.below(count)?),
            offset: input.signed()?,
        }),
        _ => GlobalKind::Label,
    };
    Ok(global)
}

/// The defined variables in the order of their data: strings first, so that like bytes lie
/// together.
fn data_order(module: &Module) -> Vec<GlobalId> {
    let with = |is_string: bool| {
        module
            .globals
            .iter()
            .filter_map(move |(id, global)| match &global.kind {
                GlobalKind::Variable(variable)
                    if variable.data.is_some() && variable.mergeable == is_string =>
                {
                    Some(id)
                }
                _ => None,
            })
    };
    with(true).chain(with(false)).collect()
}

// How a variable's first number says that it is stored. The rest of that number counts the zeros
// that lie between its bytes and its size.
const IS_PACKED: u64 = 1;
const HAS_RELOCS: u64 = 2;
/// With this many zeros or more, the number of bytes follows.
const FAR_FROM_SIZE: u64 = 59;

/// Each group of eight bytes becomes a mask of those that are not zero, and those bytes.
fn pack(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    for group in bytes.chunks(8) {
        packed.push(
            group
                .iter()
                .rev()
                .fold(0, |mask, &byte| mask << 1 | u8::from(byte != 0)),
        );
        packed.extend(group.iter().filter(|&&byte| byte != 0));
    }
    packed
}

fn unpack(input: &mut Input<'_>, len: usize) -> Result<Vec<u8>> {
    input.check_below((len / 8) as u64, input.rest().len() + 1)?;
    let mut bytes = vec![0; len];
    for group in bytes.chunks_mut(8) {
        let mask = input.byte()?;
        for (_, byte) in group
            .iter_mut()
            .enumerate()
            .filter(|(bit, _)| mask >> bit & 1 != 0)
        {
            *byte = input.byte()?;
        }
    }
    Ok(bytes)
}

pub fn write_data(module: &Module) -> Vec<u8> {
    let (mut records, mut contents, mut last_target) = (Vec::new(), Vec::new(), 0);
    for id in data_order(module) {
        let GlobalKind::Variable(Variable {
            data: Some(data), ..
        }) = &module.globals[id].kind
        else {
            continue;
        };
        let bytes = &data.bytes[..];
        let packed =
            Some(pack(bytes)).filter(|packed| packed.len() < bytes.len() - bytes.len() / 8);
        let flags = u64::from(packed.is_some()) * IS_PACKED
            + u64::from(!data.relocs.is_empty()) * HAS_RELOCS;
        records.number((data.size - bytes.len() as u64).min(FAR_FROM_SIZE) << 2 | flags);
        if data.size - bytes.len() as u64 >= FAR_FROM_SIZE {
            records.index(bytes.len());
        }
        contents.extend_from_slice(packed.as_deref().unwrap_or(bytes));
        if flags & HAS_RELOCS != 0 {
            records.index(data.relocs.len());
        }
        let mut end = 0;
        for &DataReloc {
            offset,
            size,
            target,
            addend,
            minus,
        } in &data.relocs
        {
            let is_rare = addend != 0 || minus.is_some();
            records.number((offset - end) << 1 | u64::from(is_rare));
            records.delta(&mut last_target, target.index());
            if is_rare {
                records.signed(addend);
                records.optional(minus.map(GlobalId::index));
                records.push(size);
            }
            end = offset + u64::from(size);
        }
    }
    let mut out = Vec::new();
    out.string(&records);
    out.extend(contents);
    out
}

pub fn read_data(mut contents: Input<'_>, module: &mut Module) -> Result<()> {
    let len = contents.count()?;
    let (mut records, mut last_target) = (contents.part(len)?, 0);
    let (count, pointer) = (module.globals.len(), module.target.pointer_bytes() as u8);
    for id in data_order(module) {
        let GlobalKind::Variable(Variable {
            data: Some(data), ..
        }) = &mut module.globals[id].kind
        else {
            continue;
        };
        let first = records.number()?;
        let len = if first >> 2 < FAR_FROM_SIZE {
            data.size.wrapping_sub(first >> 2)
        } else {
            records.number()?
        };
        let len = usize::try_from(len).unwrap_or(usize::MAX);
        data.bytes = if first & IS_PACKED != 0 {
            unpack(&mut contents, len)?
        } else {
            contents.take(len)?.into()
        };
        if first & HAS_RELOCS == 0 {
            continue;
        }
        let mut end = 0u64;
        data.relocs = records.list(|input| {
            let (gap, target) = (
                input.number()?,
                GlobalId::new(input.delta_below(&mut last_target, count)?),
            );
            let mut reloc = DataReloc {
                offset: end.saturating_add(gap >> 1),
                size: pointer,
                target,
                addend: 0,
                minus: None,
            };
            if gap & 1 != 0 {
                (reloc.addend, reloc.minus) = (
                    input.signed()?,
                    input.optional_below(count)?.map(GlobalId::new),
                );
                reloc.size = input.byte()?;
            }
            end = reloc.offset.saturating_add(reloc.size.into());
            Ok(reloc)
        })?;
    }
    records.finish().and(contents.finish())
}
