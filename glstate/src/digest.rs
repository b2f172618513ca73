//! Hashes that stand for values.

use std::hash::{Hash, Hasher};
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub fn digest(value: impl Hash) -> u64 {
    struct Chain(u64);
    impl Hasher for Chain {
        fn write(&mut self, bytes: &[u8]) {
            self.0 = xxh3_64_with_seed(bytes, self.0);
        }

        fn finish(&self) -> u64 {
            self.0
        }
    }
    let mut hasher = Chain(0);
    value.hash(&mut hasher);
    hasher.finish()
}
