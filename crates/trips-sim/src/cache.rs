//! Which lines a cache holds.

pub const LINE_BYTES: u64 = 64;

/// Set-associative, replacing the least recently used line.
pub struct Cache {
    /// Each set has its most recent line first.
    lines: Vec<u64>,
    ways: usize,
}

impl Cache {
    pub fn new(bytes: u64, ways: u64) -> Cache {
        Cache {
            lines: vec![u64::MAX; (bytes / LINE_BYTES) as usize],
            ways: ways as usize,
        }
    }

    /// Brings in the line of `address`, and says whether it was there.
    #[inline]
    pub fn hits(&mut self, address: u64) -> bool {
        let line = address / LINE_BYTES;
        let first = (line as usize * self.ways) & (self.lines.len() - 1);
        let set = &mut self.lines[first..][..self.ways];
        let found = set.iter().position(|&held| held == line);
        if found != Some(0) {
            set[..=found.unwrap_or(self.ways - 1)].rotate_right(1);
            set[0] = line;
        }
        found.is_some()
    }
}

#[test]
fn the_least_recent_line_goes() {
    let mut cache = Cache::new(256, 2);
    assert_eq!(
        [0, 128, 0, 256, 0, 128].map(|address| cache.hits(address)),
        [false, false, true, false, true, false]
    );
}
