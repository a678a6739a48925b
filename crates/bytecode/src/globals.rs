//! The sections that hold a module's symbols and its data.

use planum_ir::{
    Alias, AllocSize, Assembly, Data, DataReloc, EntityRef, FunctionInfo, Global, GlobalId,
    GlobalKind, Module, Rank, Variable, Visibility,
};

use crate::Result;
use crate::bytes::{Input, Put};
use crate::codes::*;

// The first byte of a global has its kind in bits 0 and 1, its linkage in bits 2 to 4, and these.
const HAS_NAME: u8 = 1 << 5;
const IS_DEFINED: u8 = 1 << 6;
const HAS_RARE_FIELDS: u8 = 1 << 7;

// The rare fields have a byte with these.
const IS_USED: u8 = 1;
const HAS_RANK: u8 = 2;
/// A function's `alloc_size`, or a variable's declared size.
const HAS_SIZE: u8 = 4;

/// A name borrows at most this much from the one before it.
const MAX_SHARED_PREFIX: usize = 200;

fn write_optional_text(out: &mut Vec<u8>, text: &Option<Box<str>>) {
    out.push(text.is_some().into());
    for text in text.iter() {
        out.string(text.as_bytes());
    }
}

fn read_optional_text(input: &mut Input<'_>) -> Result<Option<Box<str>>> {
    input
        .switch()?
        .then(|| input.text().map(Box::from))
        .transpose()
}

/// Symbols, less their data. The names come first, apart from the rest, which suits compressors.
pub fn write_globals(module: &Module) -> Vec<u8> {
    let mut names = Vec::new();
    let mut previous = &[][..];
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
    for global in module.globals.values() {
        write_global(&mut out, global);
    }
    out.index(module.files.len());
    for path in module.files.values() {
        out.string(path);
    }
    out.index(module.assembly.len());
    for assembly in &module.assembly {
        out.string(assembly.text.as_bytes());
    }
    if module
        .assembly
        .iter()
        .any(|assembly| assembly.rank != Rank::default())
    {
        for assembly in &module.assembly {
            out.number(assembly.rank.0.into());
        }
    }
    out
}

/// The bit if the condition holds.
fn bit_if(condition: bool, bit: u8) -> u8 {
    if condition { bit } else { 0 }
}

fn write_global(out: &mut Vec<u8>, global: &Global) {
    let (kind_code, is_defined) = match &global.kind {
        GlobalKind::Function(info) => (0, info.has_body),
        GlobalKind::Variable(variable) => (1, variable.data.is_some()),
        GlobalKind::Alias(_) => (2, false),
        GlobalKind::Label => (3, false),
    };
    let is_rare = has_rare_fields(global);
    let linkage_code = code(LINKAGES, global.linkage) as u8;
    let bits = bit_if(global.name.is_some(), HAS_NAME)
        | bit_if(is_defined, IS_DEFINED)
        | bit_if(is_rare, HAS_RARE_FIELDS);
    out.push(kind_code | linkage_code << 2 | bits);
    out.push(global.align.log2());
    if is_rare {
        let has_rank = global.rank != Rank::default();
        out.index(code(VISIBILITIES, global.visibility));
        out.push(
            bit_if(global.used, IS_USED)
                | bit_if(has_rank, HAS_RANK)
                | bit_if(has_size(global), HAS_SIZE),
        );
        write_optional_text(out, &global.section);
        if has_rank {
            out.number(global.rank.0.into());
        }
    }
    match &global.kind {
        GlobalKind::Function(info) => write_function(out, info, is_rare),
        GlobalKind::Variable(variable) => write_variable(out, variable),
        GlobalKind::Alias(alias) => {
            out.index(alias.target.index());
            out.signed(alias.offset);
        }
        GlobalKind::Label => {}
    }
}

fn has_size(global: &Global) -> bool {
    match &global.kind {
        GlobalKind::Function(info) => info.alloc_size.is_some(),
        GlobalKind::Variable(variable) => variable.declared_size.is_some(),
        GlobalKind::Alias(_) | GlobalKind::Label => false,
    }
}

fn has_rare_fields(global: &Global) -> bool {
    let is_rare_function = |info: &FunctionInfo| {
        let plain = FunctionInfo {
            has_body: info.has_body,
            flags: info.flags,
            ..FunctionInfo::default()
        };
        *info != plain
    };
    matches!(&global.kind, GlobalKind::Function(info) if is_rare_function(info))
        || global.visibility != Visibility::Default
        || global.section.is_some()
        || global.used
        || global.rank != Rank::default()
        || has_size(global)
}

fn write_function(out: &mut Vec<u8>, info: &FunctionInfo, is_rare: bool) {
    out.index(bits_of(FUNCTION_FLAGS, info.flags));
    if is_rare {
        out.optional(info.constructor.map(usize::from));
        out.optional(info.destructor.map(usize::from));
        write_optional_text(out, &info.call_error);
        write_optional_text(out, &info.call_warning);
    }
    if let Some(alloc_size) = info.alloc_size {
        out.push(alloc_size.size);
        out.optional(alloc_size.count.map(usize::from));
    }
}

fn write_variable(out: &mut Vec<u8>, variable: &Variable) {
    let model = code(TLS_MODELS, variable.thread_local);
    out.index(model << 2 | usize::from(variable.mergeable) << 1 | usize::from(variable.constant));
    if let Some(data) = &variable.data {
        out.number(data.size);
    }
    if let Some(size) = variable.declared_size {
        out.number(size);
    }
}

/// Fills in all but the bodies, and the bytes and relocations of variables.
pub fn read_globals(mut input: Input<'_>, module: &mut Module) -> Result<()> {
    let len = input.count()?;
    let mut names = input.part(len)?;
    let mut name = Vec::new();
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
    module.assembly = input.list(|input| {
        Ok(Assembly {
            text: input.text()?.into(),
            rank: Rank::default(),
        })
    })?;
    if !input.rest().is_empty() {
        for assembly in &mut module.assembly {
            assembly.rank = Rank(input.narrow()?);
        }
    }
    input.finish()
}

/// `first` is the global's first byte, and `count` the number of globals.
fn read_global(input: &mut Input<'_>, first: u8, count: usize) -> Result<Global> {
    let linkage = LINKAGES[input.check_below((first >> 2 & 7).into(), LINKAGES.len())?];
    let mut global = Global::new(None, GlobalKind::Label, linkage);
    global.align = input.align()?;
    let mut rare_bits = 0;
    if first & HAS_RARE_FIELDS != 0 {
        global.visibility = input.one_of(VISIBILITIES)?;
        rare_bits = input.below(usize::from(HAS_SIZE) * 2)? as u8;
        global.used = rare_bits & IS_USED != 0;
        global.section = read_optional_text(input)?;
        if rare_bits & HAS_RANK != 0 {
            global.rank = Rank(input.narrow()?);
        }
    }
    let has_size = rare_bits & HAS_SIZE != 0;
    global.kind = match first & 3 {
        0 => GlobalKind::Function(read_function(input, first, has_size)?),
        1 => GlobalKind::Variable(read_variable(input, first, has_size)?),
        2 => GlobalKind::Alias(Alias {
            target: GlobalId::new(input.below(count)?),
            offset: input.signed()?,
        }),
        _ => GlobalKind::Label,
    };
    Ok(global)
}

fn read_function(input: &mut Input<'_>, first: u8, has_size: bool) -> Result<FunctionInfo> {
    let mut info = FunctionInfo {
        has_body: first & IS_DEFINED != 0,
        flags: input.flags(FUNCTION_FLAGS)?,
        ..FunctionInfo::default()
    };
    if first & HAS_RARE_FIELDS != 0 {
        info.constructor = input
            .optional_below(1 << 16)?
            .map(|priority| priority as u16);
        info.destructor = input
            .optional_below(1 << 16)?
            .map(|priority| priority as u16);
        info.call_error = read_optional_text(input)?;
        info.call_warning = read_optional_text(input)?;
    }
    if has_size {
        let size = input.byte()?;
        let count = input.optional_below(1 << 8)?.map(|count| count as u8);
        info.alloc_size = Some(AllocSize { size, count });
    }
    Ok(info)
}

fn read_variable(input: &mut Input<'_>, first: u8, has_size: bool) -> Result<Variable> {
    let bits = input.below(TLS_MODELS.len() << 2)?;
    let mut variable = Variable {
        constant: bits & 1 != 0,
        mergeable: bits & 2 != 0,
        thread_local: TLS_MODELS[bits >> 2],
        ..Variable::default()
    };
    if first & IS_DEFINED != 0 {
        variable.data = Some(Data {
            size: input.number()?,
            ..Data::default()
        });
    }
    if has_size {
        variable.declared_size = Some(input.number()?);
    }
    Ok(variable)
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
    let mut records = Vec::new();
    let mut contents = Vec::new();
    let mut last_target = 0;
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
    let mut records = contents.part(len)?;
    let mut last_target = 0;
    let count = module.globals.len();
    let pointer = module.target.pointer_bytes() as u8;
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
            let gap = input.number()?;
            let target = GlobalId::new(input.delta_below(&mut last_target, count)?);
            let mut reloc = DataReloc {
                offset: end.saturating_add(gap >> 1),
                size: pointer,
                target,
                addend: 0,
                minus: None,
            };
            if gap & 1 != 0 {
                reloc.addend = input.signed()?;
                reloc.minus = input.optional_below(count)?.map(GlobalId::new);
                reloc.size = input.byte()?;
            }
            end = reloc.offset.saturating_add(reloc.size.into());
            Ok(reloc)
        })?;
    }
    records.finish().and(contents.finish())
}
