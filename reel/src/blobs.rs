//! Data too large to stand among the calls: where it lies, and what readers and writers remember of it.

use crate::chunk::{self, Kind};
use anyhow::{Context, Result};
use bytes::Bytes;
use rustc_hash::FxHashMap;
use std::fs::File;
use std::hash::Hash;
use xxhash_rust::xxh3::xxh3_128;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug)]
pub struct BlobPlace {
    /// Counted among the blob chunks.
    pub chunk: u32,
    pub offset: u32,
    pub length: u32,
}

/// A map that forgets what has not been used while `capacity` of weight was added twice.
struct Recent<Key, Item> {
    young: FxHashMap<Key, Item>,
    old: FxHashMap<Key, Item>,
    weight: usize,
    capacity: usize,
    weigh: fn(&Item) -> usize,
}

impl<Key: Hash + Eq, Item: Clone> Recent<Key, Item> {
    fn new(capacity: usize, weigh: fn(&Item) -> usize) -> Self {
        Recent { young: FxHashMap::default(), old: FxHashMap::default(), weight: 0, capacity, weigh }
    }

    fn get_or<Error>(&mut self, key: Key, make: impl FnOnce() -> Result<Item, Error>) -> Result<Item, Error> {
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

/// The weight of blobs that a reader is sure to keep, and what each weighs beyond its length.
const KEPT_BYTES: usize = 64 << 20;
const ENTRY_BYTES: usize = 96;

impl Default for BlobCache {
    fn default() -> Self {
        let blobs = Recent::new(KEPT_BYTES, |blob: &Bytes| blob.len() + ENTRY_BYTES);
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

/// Where a writer has put blobs, by their hashes.
///
/// A reader decompresses a whole chunk for a blob that it no longer has. In a long trace that would come to take most of its
/// time, so the writer forgets a small blob when a reader does, and stores it again.
pub struct Stored {
    kept: Recent<[u64; 2], BlobPlace>,
    large: Recent<[u64; 2], BlobPlace>,
}

const LARGE_BYTES: usize = 64 << 10;
const REMEMBERED_LARGE_BLOBS: usize = 100_000;

impl Default for Stored {
    fn default() -> Self {
        let kept = Recent::new(KEPT_BYTES, |place: &BlobPlace| place.length as usize + ENTRY_BYTES);
        Stored { kept, large: Recent::new(REMEMBERED_LARGE_BLOBS, |_| 1) }
    }
}

impl Stored {
    pub fn place(&mut self, data: &[u8], store: impl FnOnce() -> Result<BlobPlace>) -> Result<BlobPlace> {
        let hash = xxh3_128(data);
        let key = [hash as u64, (hash >> 64) as u64];
        self.kept.get_or(key, || if data.len() < LARGE_BYTES { store() } else { self.large.get_or(key, store) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_blob_is_stored_again_once_a_reader_has_forgotten_it() {
        let (mut stored, mut chunks) = (Stored::default(), 0..);
        let mut chunk_of = |data: &[u8]| {
            let store = || Ok(BlobPlace { chunk: chunks.next().unwrap(), offset: 0, length: data.len() as u32 });
            stored.place(data, store).unwrap().chunk
        };
        let (in_use, small, large) = ([1; 100], [2; 100], vec![3; LARGE_BYTES]);
        assert_eq!([&in_use[..], &small, &large].map(&mut chunk_of), [0, 1, 2]);
        for other in 0..=2 * (KEPT_BYTES >> 20) as u8 {
            chunk_of(&vec![other; 1 << 20]);
            assert_eq!(chunk_of(&in_use), 0);
        }
        assert_eq!([&small[..], &large].map(chunk_of), [132, 2]);
    }
}
