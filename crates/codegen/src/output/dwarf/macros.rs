//! The macros of `-g3`: `.debug_macinfo`, or from version 5 `.debug_macro`.

use planum_ir::debug::MacroEvent;
use planum_target::DwarfVersion;

use super::entries::Entries;
use super::{Fragment, Hole};

const END: u8 = 0;
const DEFINE: u8 = 1;
const UNDEFINE: u8 = 2;
const START_FILE: u8 = 3;
const END_FILE: u8 = 4;
const HAS_LINE_TABLE: u8 = 2;

pub fn section_name(version: DwarfVersion, is_split: bool) -> &'static str {
    match version {
        _ if is_split => ".debug_macro.dwo",
        DwarfVersion::V5 => ".debug_macro",
        _ => ".debug_macinfo",
    }
}

/// Writes those of a unit whose line table is `lines`, and returns the reference to them.
pub fn add(
    out: &mut Fragment,
    entries: &mut Entries,
    events: &[MacroEvent],
    lines: Option<Hole>,
) -> Hole {
    let start = out.anchor();
    if entries.version >= DwarfVersion::V5 {
        out.bytes.u16(entries.version as u16);
        out.put(&[if lines.is_some() { HAS_LINE_TABLE } else { 0 }]);
        if let Some(lines) = lines {
            out.hole(lines);
        }
    }
    for event in events {
        let (code, line) = match *event {
            MacroEvent::Define { line, .. } => (DEFINE, Some(line)),
            MacroEvent::Undefine { line, .. } => (UNDEFINE, Some(line)),
            MacroEvent::Enter { line, .. } => (START_FILE, Some(line)),
            MacroEvent::Leave => (END_FILE, None),
        };
        out.put(&[code]);
        if let Some(line) = line {
            out.unsigned(line.into());
        }
        match event {
            MacroEvent::Define { text, .. } | MacroEvent::Undefine { name: text, .. } => {
                out.string(text)
            }
            MacroEvent::Enter { file, .. } => out.unsigned(entries.file_number(*file)),
            MacroEvent::Leave => {}
        }
    }
    out.put(&[END]);
    start
}
