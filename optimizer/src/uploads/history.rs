//! The calls that made a texture what it is, so that another can be made the same.

use glapi::f;
use reel::marks::TextureChange;

/// How many later updates each is compared with.
const LOOK_AHEAD: usize = 32;

#[derive(Default)]
pub struct History {
    /// Each with its number, from 1 on.
    changes: Vec<(u64, TextureChange)>,
    pub latest: u64,
    pruned_to: usize,
}

impl History {
    /// Returns whether it changes anything.
    pub fn add(&mut self, change: TextureChange) -> bool {
        let last = |name: u32| self.changes.iter().rfind(|(_, other)| other.parameter() == Some(name));
        if change.parameter().and_then(last).is_some_and(|(_, last)| *last == change) {
            return false;
        }
        self.latest += 1;
        self.changes.push((self.latest, change));
        if self.changes.len() > 2 * self.pruned_to {
            self.prune();
        }
        true
    }

    fn prune(&mut self) {
        // From the latest back. The mipmaps show what there was when they were last made.
        let (mut kept, mut mipmaps) = (Vec::<(u64, TextureChange)>::new(), None);
        for (number, change) in self.changes.drain(..).rev() {
            let later = &kept[mipmaps.filter(|_| change.area().is_some()).unwrap_or(0)..];
            let is_undone = later.iter().rev().take(LOOK_AHEAD).any(|(_, later)| later.undoes(&change));
            if change.func() == f::glGenerateMipmap && *mipmaps.get_or_insert(kept.len()) < kept.len() || is_undone {
                continue;
            }
            kept.push((number, change));
        }
        kept.reverse();
        (self.pruned_to, self.changes) = (kept.len(), kept);
    }

    /// What a texture needs that has had the changes up to a number.
    pub fn since(&mut self, number: u64) -> impl Iterator<Item = TextureChange> {
        self.prune();
        self.changes.iter().filter(move |(other, _)| *other > number).map(|(_, change)| change.clone())
    }

    pub fn storage(&self) -> u64 {
        self.changes.iter().map(|(_, change)| change.storage()).max().unwrap_or(0)
    }
}
