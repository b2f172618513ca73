//! How an object moved over the whole play. A draw shows only motion relative to the camera, so a track says no more
//! than which others the object moved with.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

/// What a draw is known by in other frames.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ObjectKey {
    /// A digest of its mesh, its program and where it is drawn.
    pub mesh: u64,
    /// Its place among the frame's draws of that, and their number.
    pub nth: u32,
    pub copies: u32,
}

/// The number of a comparison of two frames, and a digest that is equal for objects that moved alike between them.
pub type Movement = (u32, u64);

#[derive(Clone, Default)]
pub enum Track {
    /// It was in no two frames that were compared.
    #[default]
    Unseen,
    Seen(Rc<[Movement]>),
    /// It is a copy of a mesh whose copies cannot be told apart, and some of them moved.
    Lost,
}

impl Track {
    pub fn is_lost(&self) -> bool {
        matches!(self, Track::Lost)
    }

    fn movements(&self) -> &[Movement] {
        if let Track::Seen(movements) = self { movements } else { &[] }
    }
}

/// Numbers the tracks so that two have the same number only if they never moved against each other.
pub fn rigid_groups(tracks: &[&Track]) -> Vec<usize> {
    // A window has the same track many times: once for each frame.
    let address = |track: &Track| track.movements().first().map(std::ptr::from_ref);
    let (mut distinct, mut numbers) = (Vec::new(), FxHashMap::default());
    distinct.extend(tracks.iter().filter(|track| numbers.insert(address(track), 0).is_none()).copied());
    // Those that were seen least fit in most groups, so they come last.
    distinct.sort_by_key(|track| Reverse(track.movements().len()));
    let mut groups = Vec::<BTreeMap<u32, u64>>::new();
    for track in distinct {
        let fits = |group: &BTreeMap<u32, u64>| {
            track.movements().iter().all(|(when, motion)| group.get(when).is_none_or(|theirs| theirs == motion))
        };
        let number = groups.iter().position(fits).unwrap_or(groups.len());
        groups.resize_with(groups.len().max(number + 1), BTreeMap::new);
        groups[number].extend(track.movements().iter().copied());
        numbers.insert(address(track), number);
    }
    tracks.iter().map(|track| numbers[&address(track)]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_that_fits_with_two_others_does_not_join_them_to_each_other() {
        let seen = |movements: &[Movement]| Track::Seen(movements.into());
        let tracks =
            [seen(&[(0, 7)]), seen(&[(0, 7), (1, 8)]), seen(&[(0, 7), (1, 9)]), seen(&[(2, 5)]), Track::Unseen];
        assert_eq!(rigid_groups(&tracks.each_ref()), [0, 0, 1, 0, 0]);
    }
}
