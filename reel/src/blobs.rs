//! Data too large to stand among the calls: where it lies, and a cache for reading it back.

use crate::chunk::{self, Kind};
use anyhow::{Context, Result};
use bytes::Bytes;
use rustc_hash::FxHashMap;
use std::fs::File;
use std::hash::Hash;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug)]
pub struct BlobPlace {
    /// Counted among the blob chunks.
    pub chunk: u32,
    pub offset: u32,
    pub length: u32,
}

/// A map that forgets what has not been used while `capacity` of weight was added twice.
pub struct Recent<Key, Item> {
    young: FxHashMap<Key, Item>,
    old: FxHashMap<Key, Item>,
    weight: usize,
    capacity: usize,
    weigh: fn(&Item) -> usize,
}

impl<Key: Hash + Eq, Item: Clone> Recent<Key, Item> {
    pub fn new(capacity: usize, weigh: fn(&Item) -> usize) -> Self {
        Recent { young: FxHashMap::default(), old: FxHashMap::default(), weight: 0, capacity, weigh }
    }

    pub fn get_or<Error>(&mut self, key: Key, make: impl FnOnce() -> Result<Item, Error>) -> Result<Item, Error> {
        if let Some(item) = self.young.get(&key) {
            return Ok(item.clone());
        }
        let item = self.old.remove(&key).map_or_else(make, Ok)?;
        if self.weight > self.capacity {
            self.old = std::mem::take(&mut self.young);
            self.weight = 0;
        }
        self.weight += (self.weigh)(&item);
        self.young.insert(key, item.clone());
        Ok(item)
    }
}

/// Blobs are copied out of their chunks, so that one in long use does not keep its neighbours in memory.
pub struct BlobCache {
    chunks: Recent<u32, Bytes>,
    blobs: Recent<BlobPlace, Bytes>,
    /// The bytes of the blobs that were not in the cache when asked for.
    pub loaded: u64,
}

impl Default for BlobCache {
    fn default() -> Self {
        let blobs = Recent::new(64 << 20, |blob: &Bytes| blob.len() + 96);
        BlobCache { chunks: Recent::new(32 << 20, Bytes::len), blobs, loaded: 0 }
    }
}

impl BlobCache {
    pub fn get(&mut self, file: &File, offsets: &[u64], place: BlobPlace) -> Result<Bytes> {
        self.blobs.get_or(place, || {
            self.loaded += u64::from(place.length);
            let offset = *offsets.get(place.chunk as usize).context("a call refers to a blob chunk that is missing")?;
            let chunk =
                self.chunks.get_or(place.chunk, || chunk::contents(file, offset, Kind::Blobs).map(Bytes::from))?;
            let bytes = (chunk.get(place.offset as usize..place.offset as usize + place.length as usize))
                .with_context(|| format!("a blob lies outside the chunk at byte {offset}"))?;
            Ok(if bytes.len() == chunk.len() { chunk } else { Bytes::copy_from_slice(bytes) })
        })
    }
}
