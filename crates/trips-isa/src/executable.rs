//! The executable file: a program's memory image, with the names of its functions.

const MAGIC: &[u8; 8] = b"\x7fTRIPS\r\n";
const VERSION: u32 = 1;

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
        let mut out = MAGIC.to_vec();
        let words = [
            VERSION,
            self.entry,
            self.code_end,
            self.writable_start,
            self.end,
            self.functions.len() as u32,
        ];
        out.extend(words.into_iter().flat_map(u32::to_be_bytes));
        for function in &self.functions {
            out.extend(
                [function.address, function.name.len() as u32]
                    .into_iter()
                    .flat_map(u32::to_be_bytes),
            );
            out.extend_from_slice(function.name.as_bytes());
        }
        out.extend((self.image.len() as u32).to_be_bytes());
        out.extend_from_slice(&self.image);
        out.extend(crc32fast::hash(&out).to_be_bytes());
        out
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Executable, String> {
        let mut reader = Reader(
            bytes
                .strip_prefix(MAGIC)
                .ok_or("it is not a TRIPS executable")?,
        );
        if let Some(version) = reader.word().filter(|&version| version != VERSION) {
            return Err(format!(
                "it has format version {version}, and this planum reads version {VERSION}"
            ));
        }
        let is_intact = bytes
            .split_last_chunk()
            .is_some_and(|(body, sum)| crc32fast::hash(body) == u32::from_be_bytes(*sum));
        Self::read(&mut reader)
            .filter(|executable| is_intact && executable.is_consistent())
            .ok_or_else(|| "it is damaged".into())
    }

    fn read(reader: &mut Reader<'_>) -> Option<Executable> {
        let [entry, code_end, writable_start, end, count] = [(); 5].map(|()| reader.word());
        let function = |_| {
            Some(FunctionSymbol {
                address: reader.word()?,
                name: String::from_utf8_lossy(reader.bytes()?).into(),
            })
        };
        let functions = (0..count?).map(function).collect::<Option<_>>()?;
        Some(Executable {
            entry: entry?,
            code_end: code_end?,
            writable_start: writable_start?,
            end: end?,
            functions,
            image: reader.bytes()?.into(),
        })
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
    }

    /// The place in `functions` of the one that holds this address.
    pub fn function_at(&self, address: u64) -> Option<usize> {
        self.functions
            .partition_point(|function| u64::from(function.address) <= address)
            .checked_sub(1)
    }

    /// The code from an address to its end.
    pub fn code_at(&self, address: u64) -> Option<&[u8]> {
        self.image.get(
            address.checked_sub(Self::BASE.into())? as usize..(self.code_end - Self::BASE) as usize,
        )
    }
}
