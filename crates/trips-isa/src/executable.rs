//! The executable file: a program's memory image, with the names of its functions and its lines.

use crate::Block;

const MAGIC: &[u8; 8] = b"\x7fTRIPS\r\n";
/// Version 1 ends after the image.
const VERSION: u32 = 2;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Executable {
    pub entry: u32,
    /// Where the blocks end, and where memory starts to be writable.
    pub code_end: u32,
    pub writable_start: u32,
    /// Where the zeroed memory after the image ends, and the heap begins.
    pub end: u32,
    /// Memory from [`Executable::BASE`] on.
    pub image: Vec<u8>,
    /// In order of address.
    pub functions: Vec<FunctionSymbol>,
    pub files: Vec<SourceFile>,
    /// In order of address. Each holds up to the next.
    pub lines: Vec<LineRow>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceFile {
    /// The folder that the compiler ran in, and the path as it was given there.
    pub folder: String,
    pub path: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineRow {
    pub address: u32,
    /// A place in [`Executable::files`].
    pub file: u32,
    /// Zero for code that has no line.
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionSymbol {
    pub address: u32,
    pub name: String,
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn word(&mut self) -> Option<u32> {
        Some(u32::from_be_bytes(self.0.split_off(..4)?.try_into().ok()?))
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.word()? as usize;
        self.0.split_off(..length)
    }

    fn text(&mut self) -> Option<String> {
        Some(String::from_utf8_lossy(self.bytes()?).into())
    }

    /// A count, and that many items.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.word()?).map(|_| item(self)).collect()
    }
}

struct Writer(Vec<u8>);

impl Writer {
    fn words(&mut self, words: &[u32]) {
        self.0
            .extend(words.iter().flat_map(|word| word.to_be_bytes()));
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.words(&[bytes.len() as u32]);
        self.0.extend_from_slice(bytes);
    }
}

impl Executable {
    /// Nothing is mapped below this, so that a null pointer faults.
    pub const BASE: u32 = 0x1_0000;
    /// The size of the address space. The stack is at its top.
    pub const MEMORY_BYTES: u32 = 1 << 30;
    pub const STACK_BYTES: u32 = 16 << 20;

    pub fn is_executable(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Writer(MAGIC.to_vec());
        out.words(&[
            VERSION,
            self.entry,
            self.code_end,
            self.writable_start,
            self.end,
        ]);
        out.words(&[self.functions.len() as u32]);
        for function in &self.functions {
            out.words(&[function.address]);
            out.bytes(function.name.as_bytes());
        }
        out.bytes(&self.image);
        out.words(&[self.files.len() as u32]);
        for file in &self.files {
            out.bytes(file.folder.as_bytes());
            out.bytes(file.path.as_bytes());
        }
        out.words(&[self.lines.len() as u32]);
        for row in &self.lines {
            out.words(&[row.address, row.file, row.line]);
        }
        out.words(&[crc32fast::hash(&out.0)]);
        out.0
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Executable, String> {
        let rest = bytes.strip_prefix(MAGIC);
        let mut reader = Reader(rest.ok_or("it is not a TRIPS executable")?);
        let version = reader.word().ok_or("it is damaged")?;
        if !(1..=VERSION).contains(&version) {
            return Err(format!(
                "it has format version {version}, and this planum reads up to version {VERSION}"
            ));
        }
        let is_intact = bytes
            .split_last_chunk()
            .is_some_and(|(body, sum)| crc32fast::hash(body) == u32::from_be_bytes(*sum));
        Self::read(&mut reader, version)
            .filter(|executable| is_intact && executable.is_consistent())
            .ok_or_else(|| "it is damaged".into())
    }

    fn read(reader: &mut Reader<'_>, version: u32) -> Option<Executable> {
        let mut program = Executable {
            entry: reader.word()?,
            code_end: reader.word()?,
            writable_start: reader.word()?,
            end: reader.word()?,
            functions: reader.list(|reader| {
                Some(FunctionSymbol {
                    address: reader.word()?,
                    name: reader.text()?,
                })
            })?,
            image: reader.bytes()?.into(),
            ..Executable::default()
        };
        if version >= 2 {
            program.files = reader.list(|reader| {
                Some(SourceFile {
                    folder: reader.text()?,
                    path: reader.text()?,
                })
            })?;
            program.lines = reader.list(|reader| {
                Some(LineRow {
                    address: reader.word()?,
                    file: reader.word()?,
                    line: reader.word()?,
                })
            })?;
        }
        Some(program)
    }

    fn is_consistent(&self) -> bool {
        let image_end = u64::from(Self::BASE) + self.image.len() as u64;
        let limit = Self::MEMORY_BYTES - Self::STACK_BYTES;
        [
            Self::BASE,
            self.code_end,
            self.writable_start,
            self.end,
            limit,
        ]
        .is_sorted()
            && [self.code_end.into(), image_end, self.end.into()].is_sorted()
            && self.functions.is_sorted_by_key(|function| function.address)
            && self.lines.is_sorted_by_key(|row| row.address)
            && self
                .lines
                .iter()
                .all(|row| (row.file as usize) < self.files.len())
    }

    /// The place in `functions` of the one that holds this address.
    pub fn function_at(&self, address: u64) -> Option<usize> {
        self.functions
            .partition_point(|function| u64::from(function.address) <= address)
            .checked_sub(1)
    }

    /// The row that gives the instruction at this address a line.
    pub fn line_at(&self, address: u64) -> Option<LineRow> {
        let count = self
            .lines
            .partition_point(|row| u64::from(row.address) <= address);
        self.lines[..count]
            .last()
            .copied()
            .filter(|row| row.line != 0)
    }

    /// `FILE:LINE` of the instruction at this address.
    pub fn place_of(&self, address: u64) -> Option<String> {
        let row = self.line_at(address)?;
        Some(format!(
            "{}:{}",
            self.files[row.file as usize].path, row.line
        ))
    }

    /// The blocks of one of `functions`, with their addresses.
    pub fn blocks_of(&self, function: usize) -> impl Iterator<Item = (u64, Block)> {
        let at = |address: u64| Some((address, Block::decode(self.code_at(address)?).ok()?));
        let first = at(self.functions[function].address.into());
        std::iter::successors(first, move |(address, block)| {
            at(address + block.size() as u64)
        })
        .take_while(move |&(address, _)| self.function_at(address) == Some(function))
    }

    /// A block has its function's name, with `$N` added for each block after the first.
    pub fn block_name(&self, address: u64) -> String {
        let Some(function) = self.function_at(address) else {
            return format!("{address:#x}");
        };
        let name = &self.functions[function].name;
        match self
            .blocks_of(function)
            .position(|(start, _)| start == address)
        {
            Some(0) => name.clone(),
            Some(number) => format!("{name}${number}"),
            None => format!("{address:#x}"),
        }
    }

    /// The places in `functions` of those that have this name, or share their address with one.
    pub fn functions_named(&self, name: &str) -> Result<Vec<usize>, String> {
        let named = self
            .functions
            .iter()
            .filter(|function| function.name == name);
        let places: Vec<usize> = named
            .filter_map(|function| self.function_at(function.address.into()))
            .collect();
        if places.is_empty() {
            return Err(format!("there is no function '{name}'"));
        }
        Ok(places)
    }

    /// The code from an address to its end.
    pub fn code_at(&self, address: u64) -> Option<&[u8]> {
        self.image.get(
            address.checked_sub(Self::BASE.into())? as usize..(self.code_end - Self::BASE) as usize,
        )
    }
}
