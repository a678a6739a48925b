//! Lists of items under dense keys, in one allocation.

pub(super) struct Groups<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T> Default for Groups<T> {
    fn default() -> Self {
        Groups {
            starts: Vec::new(),
            items: Vec::new(),
        }
    }
}

impl<T: Copy> Groups<T> {
    /// Groups `pairs` by their keys, which are below `keys`, keeping their order.
    pub fn fill(&mut self, keys: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) {
        super::refill(&mut self.starts, keys + 2, 0);
        self.items.clear();
        for (key, item) in pairs.clone() {
            self.starts[key + 2] += 1;
            self.items.push(item);
        }
        for key in 2..self.starts.len() {
            self.starts[key] += self.starts[key - 1];
        }
        // Filling a group moves its cursor to the start of the next one.
        for (key, item) in pairs {
            self.items[self.starts[key + 1] as usize] = item;
            self.starts[key + 1] += 1;
        }
    }

    pub fn sort_each(&mut self)
    where
        T: Ord,
    {
        for bounds in self.starts.windows(2) {
            self.items[bounds[0] as usize..bounds[1] as usize].sort_unstable();
        }
    }

    #[inline]
    pub fn get(&self, key: usize) -> &[T] {
        &self.items[self.starts[key] as usize..self.starts[key + 1] as usize]
    }
}
