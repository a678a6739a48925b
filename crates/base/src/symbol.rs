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
const HEAD_MASKS: [u128; HEAD_BYTES + 1] = {
    let mut masks = [u128::MAX; HEAD_BYTES + 1];
    let mut len = 0;
    while len < HEAD_BYTES {
        masks[len] = (1 << (8 * len)) - 1;
        len += 1;
    }
    masks
};

#[derive(Clone, Copy)]
struct Entry {
    head: [u64; 2],
    start: u32,
    len: u32,
}

pub struct Interner {
    /// Open addressing with linear probing, at most a quarter full. 0 marks a free slot.
    slots: Vec<u32>,
    entries: Vec<Entry>,
    text: String,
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
            text: String::with_capacity(4 * INITIAL_SLOTS),
        }
    }

    #[inline]
    pub fn name(&self, symbol: Symbol) -> &str {
        let entry = &self.entries[symbol.index()];
        &self.text[entry.start as usize..][..entry.len as usize]
    }

    pub fn intern(&mut self, name: &str) -> Symbol {
        if name.is_empty() {
            return Symbol::EMPTY;
        }
        self.intern_with_head(name.as_bytes(), &padded_head(name))
    }

    /// Interns `name`, which must be UTF-8 and not empty. `window` starts with the name, or with
    /// its first 16 bytes; what follows a shorter name is ignored.
    #[inline(always)]
    pub fn intern_with_head(&mut self, name: &[u8], window: &[u8; HEAD_BYTES]) -> Symbol {
        let head = masked_head(window, name.len());
        match self.probe(name, head) {
            Ok(symbol) => symbol,
            Err(slot) => self.insert(name, head, slot),
        }
    }

    /// The name's symbol, or else the free slot where it belongs.
    #[inline(always)]
    fn probe(&self, name: &[u8], head: [u64; 2]) -> Result<Symbol, usize> {
        let mut slot = hash(name, head);
        loop {
            slot &= self.slots.len() - 1;
            let number = self.slots[slot];
            if number == 0 {
                return Err(slot);
            }
            let entry = &self.entries[number as usize];
            let differences = (entry.head[0] ^ head[0]) | (entry.head[1] ^ head[1]);
            if differences == 0
                && (name.len() < HEAD_BYTES || self.name(Symbol(number)).as_bytes() == name)
            {
                return Ok(Symbol(number));
            }
            slot += 1;
        }
    }

    #[inline(never)]
    fn insert(&mut self, name: &[u8], head: [u64; 2], slot: usize) -> Symbol {
        let number = self.entries.len() as u32;
        self.entries.push(Entry {
            head,
            start: self.text.len() as u32,
            len: name.len() as u32,
        });
        if name.is_ascii() {
            // SAFETY: every byte has just been seen to be ASCII, which is UTF-8.
            // With `from_utf8` here, checking Lua's lapi.c takes 1.4% more instructions.
            #[allow(unsafe_code)]
            self.text
                .push_str(unsafe { str::from_utf8_unchecked(name) });
        } else {
            self.text
                .push_str(str::from_utf8(name).expect("names are UTF-8"));
        }
        self.slots[slot] = number;
        if self.entries.len() * 4 > self.slots.len() {
            self.grow();
        }
        Symbol(number)
    }

    #[cold]
    fn grow(&mut self) {
        let mut slots = free_slots(self.slots.len() * 2);
        let mask = slots.len() - 1;
        for (entry, number) in self.entries.iter().zip(0..).skip(1) {
            let mut slot = hash(self.name(Symbol(number)).as_bytes(), entry.head) & mask;
            while slots[slot] != 0 {
                slot = (slot + 1) & mask;
            }
            slots[slot] = number;
        }
        self.slots = slots;
    }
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
    let len = name.len().min(HEAD_BYTES);
    window[..len].copy_from_slice(&name.as_bytes()[..len]);
    window
}

#[inline(always)]
fn masked_head(window: &[u8; HEAD_BYTES], len: usize) -> [u64; 2] {
    let head = u128::from_le_bytes(*window) & HEAD_MASKS[len.min(HEAD_BYTES)];
    [head as u64, (head >> 64) as u64]
}

#[inline(always)]
fn hash(name: &[u8], head: [u64; 2]) -> usize {
    let fold = |a: u64, b: u64| {
        let product = u128::from(a ^ 0x9e37_79b9_7f4a_7c15) * u128::from(b ^ 0xd6e8_feb8_6659_fd93);
        product as u64 ^ (product >> 64) as u64
    };
    let mut hash = fold(head[0], head[1]);
    let mut rest = name;
    while rest.len() > HEAD_BYTES
        && let Some((front, word)) = rest.split_last_chunk()
    {
        hash = fold(hash, u64::from_le_bytes(*word));
        rest = front;
    }
    hash as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_share_a_head_stay_apart_as_the_table_grows() {
        let mut names = Interner::new();
        let spellings: Vec<String> = (0..20_000)
            .map(|n| format!("{}{n}", "x".repeat(n % 40)))
            .collect();
        let symbols: Vec<Symbol> = spellings.iter().map(|name| names.intern(name)).collect();
        for (name, &symbol) in spellings.iter().zip(&symbols) {
            assert_eq!(names.intern(name), symbol);
            assert_eq!(names.name(symbol), name);
        }
        assert_eq!(names.intern("new").index(), 20_001);
    }
}
