//! Numbered entries that are filled and read in place.
//!
//! A slab moves a whole value in and out, which for a request cost more than the rest of a short message. Here an
//! entry keeps its last contents, and its user sets the fields that it needs and clears those that own something.

use std::ops::{Index, IndexMut};

pub struct Arena<T> {
    entries: Vec<T>,
    free: Vec<u32>,
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), free: Vec::new() }
    }
}

impl<T: Default> Arena<T> {
    #[inline(always)]
    pub fn take(&mut self) -> u32 {
        self.free.pop().unwrap_or_else(|| self.grow())
    }

    #[cold]
    fn grow(&mut self) -> u32 {
        self.entries.push(T::default());
        self.entries.len() as u32 - 1
    }
}

impl<T> Arena<T> {
    #[inline(always)]
    pub fn give_back(&mut self, id: u32) {
        self.free.push(id);
    }

    /// Free entries too.
    #[inline(always)]
    pub fn get(&self, id: u32) -> Option<&T> {
        self.entries.get(id as usize)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, id: u32) -> Option<&mut T> {
        self.entries.get_mut(id as usize)
    }

    /// Free entries too.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.entries.iter()
    }

    pub fn in_use(&self) -> usize {
        self.entries.len() - self.free.len()
    }
}

impl<T> Index<u32> for Arena<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: u32) -> &T {
        &self.entries[id as usize]
    }
}

impl<T> IndexMut<u32> for Arena<T> {
    #[inline(always)]
    fn index_mut(&mut self, id: u32) -> &mut T {
        &mut self.entries[id as usize]
    }
}
