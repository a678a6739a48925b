//! The line table, with one sequence for each function.

use planum_ir::debug::DebugInfo;
use planum_ir::{EntityRef, Module, Pos};
use planum_target::DwarfVersion;

use super::entries::Form;
use super::{Fragment, Hole, LINES};
use crate::{DebugCode, FunctionCode};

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

pub fn table(
    module: &Module,
    unit: &DebugInfo,
    functions: &[FunctionCode],
    version: DwarfVersion,
) -> Fragment {
    let mut out = Fragment::new(LINES, module);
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
            file_table(out, module, unit, version);
        });
        for code in functions {
            if let Some(debug) = &code.debug {
                sequence(out, module, code, debug);
            }
        }
    });
    out
}

/// Files are numbered from 1, and all lie in folder 0. Version 5 spells out that folder, and the
/// unit as file 0.
fn file_table(out: &mut Fragment, module: &Module, unit: &DebugInfo, version: DwarfVersion) {
    let file = |out: &mut Fragment, path: &[u8], rest: &[u8]| {
        out.string(if path.is_empty() { b"<unknown>" } else { path });
        out.put(rest);
    };
    if version >= DwarfVersion::V5 {
        out.put(&[1, CONTENT_PATH, Form::String as u8, 1]);
        out.string(&unit.directory);
        out.put(&[
            2,
            CONTENT_PATH,
            Form::String as u8,
            CONTENT_DIRECTORY_INDEX,
            Form::Unsigned as u8,
        ]);
        out.unsigned(1 + module.files.len() as u64);
        for path in std::iter::once(&unit.path).chain(module.files.values()) {
            file(out, path, &[0]);
        }
    } else {
        // Each list ends with a zero. A file has a folder, a time and a size.
        out.put(&[0]);
        for path in module.files.values() {
            file(out, path, &[0, 0, 0]);
        }
        out.put(&[0]);
    }
}

fn sequence(out: &mut Fragment, module: &Module, code: &FunctionCode, debug: &DebugCode) {
    out.put(&[0, 1 + module.target.pointer_bytes() as u8, SET_ADDRESS]);
    out.hole(Hole::Address(code.id));
    let mut address = 0;
    let mut file = 0;
    let mut line = 1;
    let mut column = 0;
    for (index, &(offset, pos)) in debug.lines.iter().enumerate() {
        let position = debug.positions[pos];
        let has_code = debug
            .lines
            .get(index + 1)
            .map_or(code.text.len() as u32, |next| next.0)
            > offset;
        // A debugger takes the second row for the end of the prologue, so that one stays even on
        // the same line.
        let is_news =
            index < 2 || has_code && (position.file.index(), position.line) != (file, line);
        if pos == Pos::NONE || !is_news {
            continue;
        }
        if position.file.index() != file {
            out.put(&[SET_FILE]);
            out.unsigned(position.file.index() as u64 + 1);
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
        file = position.file.index();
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
