//! The two kinds of hash table through which the loader finds a symbol.

use crate::elf::{self, Put};
use crate::state::State;
use crate::symbols::SymbolId;

const SYMBOLS_PER_BUCKET: usize = 4;
/// With two bits set for each symbol, about one absent name in forty gets past the filter.
const FILTER_BITS_PER_SYMBOL: usize = 12;
/// The filter's second bit comes from the hash shifted by this.
const FILTER_SHIFT: u32 = 26;

/// The table, and the symbols in the order that it needs. The first will have the index `first`.
pub fn gnu_table(
    state: &State<'_, '_>,
    symbols: Vec<SymbolId>,
    first: usize,
) -> (Vec<SymbolId>, Vec<u8>) {
    let bucket_count = (symbols.len() / SYMBOLS_PER_BUCKET + 1) as u32;
    let with_hash = |id: SymbolId| (id, elf::gnu_hash(state.symbols[id].split_name().0));
    let mut hashed: Vec<(SymbolId, u32)> = symbols.into_iter().map(with_hash).collect();
    hashed.sort_by_key(|&(_, hash)| hash % bucket_count);

    let word_count = (hashed.len() * FILTER_BITS_PER_SYMBOL / 64 + 1).next_power_of_two();
    let mut filter = vec![0u64; word_count];
    let mut buckets = vec![0u32; bucket_count as usize];
    let mut chains: Vec<u32> = Vec::with_capacity(hashed.len());
    let same_bucket =
        |a: &(SymbolId, u32), b: &(SymbolId, u32)| a.1 % bucket_count == b.1 % bucket_count;
    for run in hashed.chunk_by(same_bucket) {
        buckets[(run[0].1 % bucket_count) as usize] = (first + chains.len()) as u32;
        for (place, &(_, hash)) in (1..).zip(run) {
            let word = &mut filter[hash as usize / 64 % word_count];
            *word |= 1 << (hash % 64) | 1 << ((hash >> FILTER_SHIFT) % 64);
            // The low bit marks the last symbol of a bucket.
            chains.push(hash & !1 | u32::from(place == run.len()));
        }
    }

    let mut table = Vec::new();
    for field in [bucket_count, first as u32, word_count as u32, FILTER_SHIFT] {
        table.put_u32(field);
    }
    for word in filter {
        table.put_u64(word);
    }
    for word in buckets.into_iter().chain(chains) {
        table.put_u32(word);
    }
    (hashed.into_iter().map(|(id, _)| id).collect(), table)
}

/// `symbols` are all but the null one.
pub fn system_v_table(state: &State<'_, '_>, symbols: &[SymbolId]) -> Vec<u8> {
    let mut buckets = vec![0u32; symbols.len() / SYMBOLS_PER_BUCKET + 1];
    let mut next_in_bucket = vec![0u32];
    for (index, &id) in (1..).zip(symbols) {
        let bucket = elf::hash(state.symbols[id].split_name().0) as usize % buckets.len();
        next_in_bucket.push(std::mem::replace(&mut buckets[bucket], index));
    }
    let mut table = Vec::new();
    table.put_u32(buckets.len() as u32);
    table.put_u32(next_in_bucket.len() as u32);
    for word in buckets.into_iter().chain(next_in_bucket) {
        table.put_u32(word);
    }
    table
}
