//! The line table, with one sequence for each function.

use planum_ir::debug::SourceUnit;
use planum_ir::slots::Numbering;
use planum_ir::{FileId, Module, Position};
use planum_object::dwarf::line::{self, SET_COLUMN, SET_FILE};
use planum_target::DwarfVersion;

use super::entries::Form;
use super::{Fragment, Hole};
use crate::FunctionCode;

const CONTENT_PATH: u8 = 1;
const CONTENT_DIRECTORY_INDEX: u8 = 2;

/// `files` has those that the unit's entries name.
pub fn add_table(
    [out, strings]: [&mut Fragment; 2],
    module: &Module,
    unit: &SourceUnit,
    functions: &[&FunctionCode],
    files: &mut Numbering<FileId>,
    version: DwarfVersion,
) {
    let rows_of = |code: &&FunctionCode| {
        code.debug
            .as_ref()
            .map(|debug| debug.rows(code.text.len() as u32))
    };
    let rows: Vec<_> = functions
        .iter()
        .map(|code| rows_of(code).unwrap_or_default())
        .collect();
    for (_, position) in rows.iter().flatten() {
        files.add(position.file);
    }
    let paths: Vec<&Vec<u8>> = files
        .order()
        .iter()
        .map(|&file| &module.files[file])
        .collect();
    out.sized(|out| {
        out.bytes.u16(version as u16);
        if version >= DwarfVersion::V5 {
            // The sizes of an address and a segment.
            out.put(&[module.target.pointer_bytes() as u8, 0]);
        }
        out.sized(|out| {
            out.put(&line::parameters(version as u16));
            file_table(out, strings, &paths, unit, version);
        });
        for (code, rows) in functions.iter().zip(&rows) {
            sequence(out, code, rows, files);
        }
    });
}

/// Files are numbered from 1, and all lie in folder 0. Version 5 spells out that folder, and the
/// unit as file 0. Its paths go to `strings`, where packagers' tools can rewrite them.
fn file_table(
    out: &mut Fragment,
    strings: &mut Fragment,
    paths: &[&Vec<u8>],
    unit: &SourceUnit,
    version: DwarfVersion,
) {
    let mut file = |out: &mut Fragment, path: &[u8], rest: &[u8]| {
        let path = if path.is_empty() { b"<unknown>" } else { path };
        if version >= DwarfVersion::V5 {
            out.hole(strings.shared_string(path));
        } else {
            out.string(path);
        }
        out.put(rest);
    };
    if version >= DwarfVersion::V5 {
        out.put(&[1, CONTENT_PATH, Form::PathOffset as u8, 1]);
        file(out, &unit.directory, &[]);
        out.put(&[
            2,
            CONTENT_PATH,
            Form::PathOffset as u8,
            CONTENT_DIRECTORY_INDEX,
            Form::Unsigned as u8,
        ]);
        out.unsigned(1 + paths.len() as u64);
        for path in std::iter::once(&unit.path).chain(paths.iter().copied()) {
            file(out, path, &[0]);
        }
    } else {
        // Each list ends with a zero. A file has a folder, a time and a size.
        out.put(&[0]);
        for path in paths {
            file(out, path, &[0, 0, 0]);
        }
        out.put(&[0]);
    }
}

fn sequence(
    out: &mut Fragment,
    code: &FunctionCode,
    rows: &[(u32, Position)],
    files: &mut Numbering<FileId>,
) {
    out.put(&line::start_of_sequence(out.bytes.word_bytes()));
    out.hole(Hole::Address(code.id));
    let mut address = 0;
    let mut file = 0;
    let mut line = 1;
    let mut column = 0;
    for &(offset, position) in rows {
        if files.add(position.file) != file {
            file = files.add(position.file);
            out.put(&[SET_FILE]);
            out.unsigned(u64::from(file) + 1);
        }
        if position.column != column {
            out.put(&[SET_COLUMN]);
            out.unsigned(position.column.into());
        }
        let lines = i64::from(position.line) - i64::from(line);
        line::add_row(&mut out.bytes, (offset - address).into(), lines);
        address = offset;
        line = position.line;
        column = position.column;
    }
    line::end_sequence(&mut out.bytes, code.text.len() as u64 - u64::from(address));
}
