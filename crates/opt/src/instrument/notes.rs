//! The `.gcno` file of gcc 12, which tells `gcov` the flow graph that the counts belong to.
//!
//! It is a header and a list of records, each a tag and a length in bytes. Numbers have 32 bits.
//! Readers find the byte order from the first of them.

/// "B22*", which is how gcc 12.2 spells its version.
pub const VERSION: u32 = 0x4232_322a;
const MAGIC: u32 = u32::from_be_bytes(*b"gcno");

const FUNCTION: u32 = 0x0100_0000;
const BLOCKS: u32 = 0x0141_0000;
const ARCS: u32 = 0x0143_0000;
const LINES: u32 = 0x0145_0000;

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub struct ArcFlags: u32 {
        /// It has no counter, since its count follows from the others.
        const ON_TREE = 1;
        /// No jump takes it: a call does not return, or returns again.
        const FAKE = 2;
        const FALLS_THROUGH = 4;
    }
}

/// What both the notes and the counts say of a function, so that `gcov` can pair them.
#[derive(Clone, Copy)]
pub struct Identity {
    pub number: u32,
    pub source_checksum: u32,
    pub graph_checksum: u32,
}

pub struct Definition<'a> {
    pub name: &'a str,
    pub file: &'a [u8],
    /// A line and a column each.
    pub start: (u32, u32),
    pub end: (u32, u32),
}

#[derive(Default)]
pub struct Notes(Vec<u8>);

impl Notes {
    fn number(&mut self, number: u32) {
        self.0.extend(number.to_le_bytes());
    }

    fn string(&mut self, text: &[u8]) {
        self.number(text.len() as u32 + 1);
        self.0.extend(text);
        self.0.push(0);
    }

    fn record(&mut self, tag: u32, write: impl FnOnce(&mut Notes)) {
        let mut contents = Notes::default();
        write(&mut contents);
        self.number(tag);
        self.number(contents.0.len() as u32);
        self.0.append(&mut contents.0);
    }

    pub fn function(&mut self, identity: Identity, definition: &Definition<'_>, blocks: u32) {
        self.record(FUNCTION, |out| {
            out.number(identity.number);
            out.number(identity.source_checksum);
            out.number(identity.graph_checksum);
            out.string(definition.name.as_bytes());
            let is_artificial = 0;
            out.number(is_artificial);
            out.string(definition.file);
            for (line, column) in [definition.start, definition.end] {
                out.number(line);
                out.number(column);
            }
        });
        self.record(BLOCKS, |out| out.number(blocks));
    }

    pub fn arcs(&mut self, from: u32, arcs: impl Iterator<Item = (u32, ArcFlags)>) {
        self.record(ARCS, |out| {
            out.number(from);
            for (to, flags) in arcs {
                out.number(to);
                out.number(flags.bits());
            }
        });
    }

    /// Line zero comes before each new file, and before the empty name that ends the list.
    pub fn lines<'a>(&mut self, block: u32, lines: impl Iterator<Item = (&'a [u8], u32)>) {
        self.record(LINES, |out| {
            out.number(block);
            let mut current = None;
            for (file, line) in lines {
                if current.replace(file) != Some(file) {
                    out.number(0);
                    out.string(file);
                }
                out.number(line);
            }
            out.number(0);
            out.number(0);
        });
    }

    pub fn records(&self) -> &[u8] {
        &self.0
    }

    /// The whole file. `stamp` must be that of the counts.
    pub fn finish(mut self, stamp: u32, directory: &[u8]) -> Vec<u8> {
        let mut file = Notes::default();
        let checksum = 0;
        for number in [MAGIC, VERSION, stamp, checksum] {
            file.number(number);
        }
        file.string(directory);
        let tells_unexecuted_blocks = 1;
        file.number(tells_unexecuted_blocks);
        file.0.append(&mut self.0);
        file.0
    }
}
