//! The line table, with one sequence for each function.

use planum_ir::debug::SourceUnit;
use planum_ir::slots::Numbering;
use planum_ir::{FileId, Module, Position};
use planum_target::DwarfVersion;

use super::entries::Form;
use super::{Fragment, Hole};
use crate::FunctionCode;

const LINE_BASE: i64 = -5;
const LINE_RANGE: i64 = 14;
const OPCODE_BASE: i64 = 13;

const COPY: u8 = 1;
const ADVANCE_PC: u8 = 2;
const ADVANCE_LINE: u8 = 3;
const SET_FILE: u8 = 4;
const SET_COLUMN: u8 = 5;
const END_SEQUENCE: u8 = 1;
const SET_ADDRESS: u8 = 2;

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
            // The least length of an instruction, from version 4 the operations in one, and that
            // rows are statements.
            out.put(if version >= DwarfVersion::V4 {
                &[1, 1, 1]
            } else {
                &[1, 1]
            });
            out.put(&[LINE_BASE as u8, LINE_RANGE as u8, OPCODE_BASE as u8]);
            // The operands of each standard opcode.
            out.put(&[0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1]);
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
    out.put(&[0, 1 + out.bytes.word_bytes() as u8, SET_ADDRESS]);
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
        row(
            out,
            offset - address,
            i64::from(position.line) - i64::from(line),
        );
        address = offset;
        line = position.line;
        column = position.column;
    }
    out.put(&[ADVANCE_PC]);
    out.unsigned(code.text.len() as u64 - u64::from(address));
    out.put(&[0, 1, END_SEQUENCE]);
}

fn row(out: &mut Fragment, bytes: u32, mut lines: i64) {
    if !(LINE_BASE..LINE_BASE + LINE_RANGE).contains(&lines) {
        out.put(&[ADVANCE_LINE]);
        out.signed(std::mem::take(&mut lines));
    }
    let special = |bytes: u32| {
        u8::try_from(lines - LINE_BASE + LINE_RANGE * i64::from(bytes) + OPCODE_BASE).ok()
    };
    if special(bytes).is_none() {
        out.put(&[ADVANCE_PC]);
        out.unsigned(bytes.into());
    }
    out.put(&[special(bytes).or(special(0)).unwrap_or(COPY)]);
}
