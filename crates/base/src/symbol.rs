//! Names, each stored once and known by a dense number.
//!
//! Interning is the hottest path of the lexer. An entry keeps the first 16 bytes of its name as two
//! words, so nearly every name is hashed and compared without a loop.

/// An interned name. Numbers are dense and start at 0, so other tables can be indexed by them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u32);

impl Symbol {
    /// The empty name, which every interner holds.
    pub const EMPTY: Symbol = Symbol(0);

    #[inline]
    pub const fn from_u32(number: u32) -> Symbol {
        Symbol(number)
    }

    #[inline]
    pub const fn as_u32(self) -> u32 {
        self.0
    }

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

const HEAD_BYTES: usize = 16;
const INITIAL_SLOTS: usize = 1 << 14;

/// `HEAD_MASKS[n]` keeps the first `n` bytes of a head.
const HEAD_MASKS: [u128; HEAD_BYTES] = {
    let mut masks = [0; HEAD_BYTES];
    let mut len = 0;
    while len < HEAD_BYTES {
        masks[len] = (1 << (8 * len)) - 1;
        len += 1;
    }
    masks
};

/// The bits of a word that no ASCII byte has.
const HIGH_BITS: u64 = u64::from_le_bytes([0x80; 8]);

/// The first bytes of a name, and zeros after a short one.
type Head = [u64; 2];

#[derive(Clone, Copy)]
struct Entry {
    head: Head,
    start: u32,
    len: u32,
}

impl Entry {
    #[inline(always)]
    fn has_head(&self, head: Head) -> bool {
        (self.head[0] ^ head[0]) | (self.head[1] ^ head[1]) == 0
    }
}

pub struct Interner {
    /// Open addressing with linear probing, at most three eighths full. 0 marks a free slot. The
    /// bits that an index of a slot needs hold a name's number, and the others are those of its
    /// hash, so the entries of other names are seldom fetched.
    slots: Vec<u32>,
    entries: Vec<Entry>,
    /// The names, each of which is UTF-8.
    text: Vec<u8>,
}

impl Default for Interner {
    fn default() -> Interner {
        Interner::new()
    }
}

impl Interner {
    pub fn new() -> Interner {
        let mut entries = Vec::with_capacity(INITIAL_SLOTS / 4);
        entries.push(Entry {
            head: [0; 2],
            start: 0,
            len: 0,
        });
        Interner {
            slots: free_slots(INITIAL_SLOTS),
            entries,
            text: Vec::with_capacity(4 * INITIAL_SLOTS),
        }
    }

    #[inline]
    pub fn name(&self, symbol: Symbol) -> &str {
        let bytes = self.bytes_of(&self.entries[symbol.index()]);
        // SAFETY: the bytes of each entry were checked to be UTF-8 when they were added. With a
        // `String` as the text, checking Lua's lstring.c mispredicts 5% more branches.
        #[allow(unsafe_code)]
        unsafe {
            str::from_utf8_unchecked(bytes)
        }
    }

    #[inline]
    fn bytes_of(&self, entry: &Entry) -> &[u8] {
        &self.text[entry.start as usize..][..entry.len as usize]
    }

    pub fn intern(&mut self, name: &str) -> Symbol {
        if name.is_empty() {
            return Symbol::EMPTY;
        }
        if name.len() < HEAD_BYTES {
            return self.intern_short(&padded_head(name), name.len());
        }
        self.intern_long(name.as_bytes())
    }

    /// Interns the first `len` bytes of `window`, which must be UTF-8, and from 1 to 15.
    #[inline(always)]
    pub fn intern_short(&mut self, window: &[u8; HEAD_BYTES], len: usize) -> Symbol {
        let head = words(u128::from_le_bytes(*window) & HEAD_MASKS[len]);
        let hash = fold(head) as u32;
        match self.probe(hash, |entry| entry.has_head(head)) {
            Ok(symbol) => symbol,
            Err(slot) => self.insert_short(head, len, hash, slot),
        }
    }

    /// Interns `name`, which must be UTF-8 of at least 16 bytes. In line, this would crowd the
    /// registers of the lexer's loop, and double the cost of a short name.
    #[inline(never)]
    pub fn intern_long(&mut self, name: &[u8]) -> Symbol {
        let head = words(u128::from_le_bytes(
            *name.first_chunk().expect("it is long"),
        ));
        let hash = hash(name, head);
        let is_same =
            |entry: &Entry| entry.has_head(head) && has_same_rest(self.bytes_of(entry), name);
        match self.probe(hash, is_same) {
            Ok(symbol) => symbol,
            Err(slot) => {
                self.append_long(name);
                self.add_entry(head, name.len(), hash, slot)
            }
        }
    }

    /// The name's symbol, or else the free slot where it belongs.
    #[inline(always)]
    fn probe(&self, hash: u32, is_same: impl Fn(&Entry) -> bool) -> Result<Symbol, u32> {
        let mask = (self.slots.len() - 1) as u32;
        let mut slot = hash & mask;
        loop {
            let contents = self.slots[slot as usize];
            if contents == 0 {
                return Err(slot);
            }
            // Where the bits of the hashes differ, this is too large to be a number.
            let number = contents ^ (hash & !mask);
            if self.entries.get(number as usize).is_some_and(&is_same) {
                return Ok(Symbol(number));
            }
            slot = (slot + 1) & mask;
        }
    }

    /// The whole head is copied, since a copy of the exact length would branch on that length.
    #[inline(never)]
    fn insert_short(&mut self, head: Head, len: usize, hash: u32, slot: u32) -> Symbol {
        let start = self.text.len();
        self.text
            .extend_from_slice(head.map(u64::to_le_bytes).as_flattened());
        self.text.truncate(start + len);
        if (head[0] | head[1]) & HIGH_BITS != 0 {
            assert_utf8(&self.text[start..]);
        }
        self.add_entry(head, len, hash, slot)
    }

    #[inline(always)]
    fn append_long(&mut self, name: &[u8]) {
        self.text.extend_from_slice(name);
        let blocks = name
            .as_chunks::<HEAD_BYTES>()
            .0
            .iter()
            .chain(name.last_chunk());
        let all_bits = words(blocks.fold(0, |bits, block| bits | u128::from_le_bytes(*block)));
        if (all_bits[0] | all_bits[1]) & HIGH_BITS != 0 {
            assert_utf8(name);
        }
    }

    /// Makes a name of the last `len` bytes of the text.
    #[inline(always)]
    fn add_entry(&mut self, head: Head, len: usize, hash: u32, slot: u32) -> Symbol {
        let number = self.entries.len() as u32;
        self.slots[slot as usize] = slot_contents(&self.slots, hash, number);
        self.entries.push(Entry {
            head,
            start: (self.text.len() - len) as u32,
            len: len as u32,
        });
        if self.entries.len() * 8 > self.slots.len() * 3 {
            self.grow();
        }
        Symbol(number)
    }

    #[cold]
    fn grow(&mut self) {
        let mut slots = free_slots(self.slots.len() * 2);
        let mask = slots.len() - 1;
        for (entry, number) in self.entries.iter().zip(0..).skip(1) {
            let hash = hash(self.bytes_of(entry), entry.head);
            let mut slot = hash as usize & mask;
            while slots[slot] != 0 {
                slot = (slot + 1) & mask;
            }
            slots[slot] = slot_contents(&slots, hash, number);
        }
        self.slots = slots;
    }
}

#[inline(always)]
fn slot_contents(slots: &[u32], hash: u32, number: u32) -> u32 {
    hash & !(slots.len() as u32 - 1) | number
}

#[cold]
fn assert_utf8(name: &[u8]) {
    str::from_utf8(name).expect("names are UTF-8");
}

/// Fresh memory is zero already, but in no cache. Writing it in order fetches it far sooner than
/// probes at random would.
fn free_slots(count: usize) -> Vec<u32> {
    let mut slots = Vec::new();
    slots.resize(count, std::hint::black_box(0));
    slots
}

fn padded_head(name: &str) -> [u8; HEAD_BYTES] {
    let mut window = [0; HEAD_BYTES];
    window[..name.len()].copy_from_slice(name.as_bytes());
    window
}

#[inline(always)]
fn words(block: u128) -> [u64; 2] {
    [block as u64, (block >> 64) as u64]
}

/// Whether two names with the same full head are the same. Few are longer than two blocks.
#[inline(always)]
fn has_same_rest(known: &[u8], name: &[u8]) -> bool {
    known.len() == name.len()
        && known.last_chunk::<HEAD_BYTES>() == name.last_chunk()
        && (name.len() <= 2 * HEAD_BYTES || known == name)
}

#[inline(always)]
fn fold([low, high]: [u64; 2]) -> u64 {
    let product =
        u128::from(low ^ 0x9e37_79b9_7f4a_7c15) * u128::from(high ^ 0xd6e8_feb8_6659_fd93);
    product as u64 ^ (product >> 64) as u64
}

#[inline(always)]
fn hash(name: &[u8], head: Head) -> u32 {
    let mut hash = fold(head);
    let mut rest = name;
    while rest.len() > HEAD_BYTES
        && let Some((front, block)) = rest.split_last_chunk()
    {
        let [low, high] = words(u128::from_le_bytes(*block));
        hash = fold([hash ^ low, high]);
        rest = front;
    }
    hash as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_share_a_head_stay_apart_as_the_table_grows() {
        let mut names = Interner::new();
        let spellings: Vec<String> = (0..20_000)
            .map(|n| format!("{}{n}{}", "x".repeat(n % 40), "é".repeat(n % 11)))
            .collect();
        let symbols: Vec<Symbol> = spellings.iter().map(|name| names.intern(name)).collect();
        for (name, &symbol) in spellings.iter().zip(&symbols) {
            assert_eq!(names.intern(name), symbol);
            assert_eq!(names.name(symbol), name);
        }
        assert_eq!(names.intern("new").index(), 20_001);
    }
}
