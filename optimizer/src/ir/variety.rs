//! How many different values a program's draws gave each of its uniforms.

use super::frame::Draw;
use super::region::Bound;
use super::state::Block;
use glapi::{f, gl};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// More values than this are not told apart.
pub const FEW: usize = 4;
/// How far into a uniform block values are followed.
const BLOCK_BYTES: usize = 4096;
/// Stands for the value that a uniform has from linking.
const INITIAL: u64 = 0;

#[derive(Clone, Default)]
struct Values(Vec<u64>);

impl Values {
    fn add(&mut self, value: u64) {
        if self.0.len() <= FEW && !self.0.contains(&value) {
            self.0.push(value);
        }
    }
}

/// The words of a uniform block, as far as every draw's were known.
struct Words {
    last: Vec<u8>,
    values: Vec<Values>,
}

impl Words {
    fn new(bytes: &[u8]) -> Words {
        let values = bytes.as_chunks().0.iter().map(|word| Values(vec![u32::from_le_bytes(*word).into()]));
        Words { last: bytes.to_vec(), values: values.collect() }
    }

    fn add(&mut self, bytes: &[u8]) {
        self.values.truncate(bytes.len() / 4);
        if bytes != self.last {
            for (values, word) in self.values.iter_mut().zip(bytes.as_chunks().0) {
                values.add(u32::from_le_bytes(*word).into());
            }
            bytes.clone_into(&mut self.last);
        }
    }
}

#[derive(Default)]
pub struct Variety {
    /// By location, and by binding point.
    loose: FxHashMap<u32, Values>,
    blocks: FxHashMap<u32, Words>,
    /// The last draw's uniforms, settings and regions.
    last: Option<[Block; 3]>,
}

impl Variety {
    pub fn observe(&mut self, draw: &Draw) {
        let (settings, regions, unknown) = (&draw.state.settings, &draw.state.regions, Block::default());
        let last = self.last.replace([draw.uniforms.clone(), settings.clone(), regions.clone()]);
        for setting in draw.uniforms.missing_from(last.as_ref().map_or(&unknown, |[uniforms, ..]| uniforms)) {
            for key in &setting.keys {
                let before = || Values(Vec::from_iter(last.is_some().then_some(INITIAL)));
                self.loose.entry(key.which[0]).or_insert_with(before).add(setting.digest);
            }
        }
        let bytes = |binding: u32| {
            let bytes = Bound::find(settings, regions, binding, 0..4).map_or(&[][..], |bound| bound.onwards());
            &bytes[..bytes.len().min(BLOCK_BYTES)]
        };
        match last {
            Some([_, old, filled]) if old.is_same_object(settings) && filled.is_same_object(regions) => {}
            Some(_) => self.blocks.iter_mut().for_each(|(&binding, words)| words.add(bytes(binding))),
            None => {
                let keys = settings.iter().map(|(key, _)| key);
                let bound = keys.filter(|key| key.family == f::glBindBufferBase && key.which[0] == gl::UNIFORM_BUFFER);
                self.blocks.extend(bound.map(|key| (key.which[1], Words::new(bytes(key.which[1])))));
            }
        }
    }

    /// `None` if no draw was observed. Any number above [`FEW`] means many.
    pub fn of_loose(&self, location: u32) -> Option<usize> {
        self.last.as_ref().map(|_| self.loose.get(&location).map_or(1, |values| values.0.len()))
    }

    /// The most that one of the words had. `None` if some draw's are not known.
    pub fn of_words(&self, binding: u32, words: Range<usize>) -> Option<usize> {
        self.blocks.get(&binding)?.values.get(words)?.iter().map(|values| values.0.len()).max()
    }
}
