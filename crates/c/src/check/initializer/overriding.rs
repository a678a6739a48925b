//! Which values of an initializer are left when later ones override earlier ones (C11 6.7.9p19).
//!
//! As in gcc, an aggregate starts again from zero when a later value is for another member of a
//! union, or for a part of a struct that an expression has filled. An overridden value is not
//! evaluated, and the rest are evaluated in the order of their places.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::tree::InitItem;
use crate::types::{Type, Types};

/// What an aggregate has been given so far, if not values for its first member onward.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    /// It is a union, and this is the index of the member that it holds.
    Member(u64),
    /// The value of one expression.
    Whole,
}

/// The contents of a whole object's aggregates, by their offsets and by how deep they lie.
#[derive(Default)]
pub struct History(BTreeMap<(u64, usize), Contents>);

impl History {
    pub fn get(&self, offset: u64, depth: usize) -> Option<Contents> {
        self.0.get(&(offset, depth)).copied()
    }

    pub fn set(&mut self, offset: u64, depth: usize, contents: Contents) {
        self.0.insert((offset, depth), contents);
    }

    /// Forgets an aggregate that fills `bytes`, and those inside it.
    pub fn forget(&mut self, bytes: Range<u64>, depth: usize) {
        let inside = (bytes.start, depth)..(bytes.end, 0);
        while !bytes.is_empty()
            && let Some((&key, _)) = self.0.range(inside.clone()).next()
        {
            self.0.remove(&key);
        }
    }
}

fn bits_of(item: &InitItem, types: &Types) -> Range<u128> {
    let start = u128::from(item.offset) * 8;
    match item.bits {
        Some(bits) => {
            let start = start + u128::from(bits.first_bit);
            start..start + u128::from(bits.width)
        }
        None => start..start + u128::from(types.size(item.ty)) * 8,
    }
}

/// The items that no later one covers, by their places. A string comes before the characters that
/// change it.
pub fn surviving_items(items: &[InitItem], types: &Types) -> Vec<InitItem> {
    let mut survivors = Vec::new();
    // By first bit and then by age.
    let mut writes: BTreeMap<(u128, usize), InitItem> = BTreeMap::new();
    for (age, item) in items.iter().enumerate() {
        if item.ty == Type::VOID {
            survivors.push(*item);
            continue;
        }
        let bits = bits_of(item, types);
        let covered: Vec<_> = writes
            .range((bits.start, 0)..(bits.end, 0))
            .filter(|(_, earlier)| bits_of(earlier, types).end <= bits.end)
            .map(|(&key, _)| key)
            .collect();
        for key in covered {
            writes.remove(&key);
        }
        // The object starts as zeros, so only a character of a string needs to be made zero.
        if item.value.is_some() || types.class(item.ty).is_scalar() {
            writes.insert((bits.start, age), *item);
        }
    }
    survivors.extend(writes.into_values());
    survivors
}
