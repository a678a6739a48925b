//! Short lists that share one vector, so that none needs an allocation of its own.

use std::marker::PhantomData;
use std::ops::Range;

/// Consecutive items in a pool.
#[derive(Debug)]
pub struct List<T> {
    start: u32,
    end: u32,
    item: PhantomData<T>,
}

impl<T> Clone for List<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for List<T> {}

impl<T> List<T> {
    pub const EMPTY: List<T> = List {
        start: 0,
        end: 0,
        item: PhantomData,
    };

    /// The items from `start` to the present end of the pool.
    #[inline]
    pub fn since(pool: &[T], start: usize) -> List<T> {
        List {
            start: start as u32,
            end: pool.len() as u32,
            item: PhantomData,
        }
    }

    #[inline]
    pub fn append(pool: &mut Vec<T>, items: &[T]) -> List<T>
    where
        T: Copy,
    {
        let start = pool.len();
        pool.extend(items.iter().copied());
        List::since(pool, start)
    }

    /// Moves the top of a stack, from `base` on, to the pool. Nested lists are gathered on such a
    /// stack.
    #[inline]
    pub fn pop_from(pool: &mut Vec<T>, stack: &mut Vec<T>, base: usize) -> List<T>
    where
        T: Copy,
    {
        let list = List::append(pool, &stack[base..]);
        stack.truncate(base);
        list
    }

    #[inline]
    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// The items' positions in the pool.
    #[inline]
    pub fn indices(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn of(self, pool: &[T]) -> &[T] {
        &pool[self.indices()]
    }
}
