//! Compares witnesses with each other, and notes for each object which others it moved with.
//!
//! GL does not say which object a draw is. If a mesh is always drawn equally often, its nth draw is taken to be one
//! object. If the number varies, as it does under culling, its copies share one track, which is lost once one of them is
//! seen to move.

use crate::ir::facts::DrawFacts;
use crate::ir::footprint::Footprint;
use crate::ir::frame::Draw;
use crate::ir::track::{Movement, ObjectKey, Track};
use crate::passes::rigid::{Sighting, World};
use crate::passes::sighting::Sightings;
use crate::probe::premises::MeshTracks;
use glam::Vec2;
use glstate::digest::digest;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::rc::Rc;

/// As a fraction of an object's distance: a quarter of a pixel. One rounding error in all of the play must not make
/// it a mover.
const TOLERANCE: f64 = 5e-4;
/// Every nth witness is compared with the one n before it, so that slow motion adds up.
const STRIDES: [usize; 3] = [1, 8, 64];
/// The search for groups that move alike ends after this many, or after this many that have a single object.
const MOST_GROUPS: usize = 12;
const MOST_LONERS: usize = 3;
/// Culling takes objects away outside this part of the viewport's half width.
const MIDDLE: f32 = 0.85;
/// A mesh that was drawn equally often in this many witnesses is not being culled.
const STEADY_WITNESSES: u32 = 4;

/// Where a draw is in the picture.
#[derive(Clone, Copy)]
enum Spot {
    Unknown,
    OffScreen,
    /// The centre of its visible part, with the viewport going from -1 to 1.
    At(Vec2),
}

struct Seen {
    key: ObjectKey,
    /// Digests of the mesh alone, and of its matrices.
    geometry: u64,
    matrices: u64,
    sighting: Sighting,
    spot: Spot,
}

struct Witness {
    frame: u64,
    /// By the names of their matrices.
    kinds: BTreeMap<u64, Vec<Seen>>,
}

/// A group that moved alike between two frames, largest first, and a place in it.
type Match = Option<(usize, usize)>;

/// One frame's draws of a mesh.
type Copies<'a> = Vec<(&'a Seen, Match)>;

#[derive(Default)]
struct MeshHistory {
    /// For each copy. Empty once their number has varied.
    each: Vec<Vec<Movement>>,
    any: Vec<Movement>,
    witnesses: u32,
    /// Whether a copy has ever come, gone or moved, and whether one was seen to move.
    is_restless: bool,
    is_lost: bool,
}

#[derive(Default)]
pub struct Motions {
    reader: Sightings,
    /// For each stride, the last witness that it stopped at.
    earlier: [Option<Rc<Witness>>; STRIDES.len()],
    witnesses: usize,
    comparisons: u32,
    meshes: FxHashMap<u64, MeshHistory>,
    /// The geometry of the meshes that are restless and not yet lost.
    watched: FxHashSet<u64>,
}

impl Spot {
    fn of(footprint: &Footprint) -> Spot {
        match footprint.distance {
            None => Spot::Unknown,
            Some(_) if footprint.is_empty() => Spot::OffScreen,
            Some(_) => Spot::At(footprint.bounds[0].midpoint(footprint.bounds[1]).truncate()),
        }
    }

    fn centre(self) -> Option<Vec2> {
        if let Spot::At(centre) = self { Some(centre) } else { None }
    }
}

/// For the draws of two frames. One that moved like no other has no match.
fn find_matches(frames: [&[&Seen]; 2]) -> [Vec<Match>; 2] {
    let (mut matches, mut loners) = (frames.map(|frame| vec![None; frame.len()]), 0);
    let mut open = frames.map(|frame| Vec::from_iter(0..frame.len()));
    for group in 0..MOST_GROUPS {
        let sightings =
            [0, 1].map(|side| Vec::from_iter(open[side].iter().map(|&at| frames[side][at].sighting.clone())));
        let world = World::within(&sightings, TOLERANCE);
        let placed = |side: usize| {
            let places = open[side].iter().zip(&world.frames[side].1);
            Vec::from_iter(places.filter_map(|(&at, place)| Some((at, (*place)?))))
        };
        let placed = [0, 1].map(placed);
        let Some(&(first, _)) = placed[0].first() else { break };
        let is_loner = placed[0].iter().all(|&(at, _)| frames[0][at].matrices == frames[0][first].matrices);
        for side in [0, 1] {
            placed[side].iter().for_each(|&(at, place)| matches[side][at] = Some((group, place)));
            open[side].retain(|&at| matches[side][at].is_none());
        }
        loners += usize::from(is_loner);
        if loners == MOST_LONERS {
            break;
        }
    }
    matches
}

/// How far the picture has shifted: the median over the largest group.
fn pan(frames: [&[&Seen]; 2], matches: &[Vec<Match>; 2]) -> f32 {
    let centres = |side: usize| {
        let matched = frames[side].iter().zip(&matches[side]);
        matched.filter_map(|(seen, found)| Some((found.filter(|(group, _)| *group == 0)?, seen.spot.centre()?)))
    };
    let before = FxHashMap::from_iter(centres(0));
    let mut shifts =
        Vec::from_iter(centres(1).filter_map(|(place, centre)| Some(before.get(&place)?.distance(centre))));
    shifts.sort_unstable_by(f32::total_cmp);
    shifts.get(shifts.len() / 2).copied().unwrap_or(0.0)
}

/// Each object that is in both frames: its key, a digest of its matrices in both, and its group if it has one.
fn objects<'a>([before, after]: &'a [Copies; 2]) -> impl Iterator<Item = (ObjectKey, u64, Option<usize>)> + 'a {
    let after = FxHashMap::from_iter(after.iter().map(|copy| (copy.0.key.nth, copy)));
    before.iter().filter_map(move |(was, old)| {
        let (is, new) = after.get(&was.key.nth)?;
        let [old, new] = [old, new].map(|found| found.map(|(group, _)| group));
        Some((was.key, digest((was.matrices, is.matrices)), old.filter(|_| old == new)))
    })
}

impl MeshHistory {
    /// For neighbouring frames. A copy has moved if one leaves its place in mid-screen while another turns up there.
    fn follow_any(&mut self, comparison: u32, copies: &[Copies; 2], pan: f32) {
        let group = copies[0].iter().filter_map(|(_, found)| Some((*found)?.0)).min();
        let is_steady = !self.each.is_empty() && self.witnesses >= STEADY_WITNESSES;
        let strays = |side: usize| {
            let strays = copies[side].iter().filter(|(_, found)| found.is_none_or(|(own, _)| Some(own) != group));
            strays.map(|(seen, _)| seen.spot)
        };
        let is_in_middle = |spot: Spot| match spot {
            Spot::Unknown => is_steady,
            Spot::OffScreen => false,
            Spot::At(centre) => centre.abs().max_element() + 2.0 * pan < MIDDLE,
        };
        self.is_restless |= strays(0).chain(strays(1)).next().is_some();
        self.is_lost |= strays(0).any(is_in_middle) && strays(1).any(is_in_middle);
        let alone = || digest(copies.each_ref().map(|frame| frame[0].0.matrices));
        self.any.push((comparison, group.map_or_else(alone, |group| group as u64)));
    }
}

impl Motions {
    fn compare_kind(&mut self, frames: [&[Seen]; 2], are_neighbours: bool) {
        let meshes = frames.map(|frame| FxHashSet::from_iter(frame.iter().map(|seen| seen.key.mesh)));
        // Far apart, only copies that can be told from each other say anything.
        let counts = |seen: &&Seen| {
            meshes.iter().all(|meshes| meshes.contains(&seen.key.mesh))
                && (are_neighbours || !self.meshes[&seen.key.mesh].each.is_empty())
        };
        let frames = frames.map(|frame| Vec::from_iter(frame.iter().filter(counts)));
        let frames = frames.each_ref().map(Vec::as_slice);
        let (matches, mut by_mesh) = (find_matches(frames), FxHashMap::<u64, [Copies; 2]>::default());
        for side in [0, 1] {
            for (seen, found) in frames[side].iter().zip(&matches[side]) {
                by_mesh.entry(seen.key.mesh).or_default()[side].push((seen, *found));
            }
        }
        // The parts of one object have the same matrices, and stay together even if only some are within the tolerance.
        let mut groups = FxHashMap::<u64, usize>::default();
        for (_, matrices, group) in by_mesh.values().flat_map(objects) {
            if let Some(group) = group {
                groups.entry(matrices).and_modify(|other| *other = group.min(*other)).or_insert(group);
            }
        }
        let pan = pan(frames, &matches);
        for (mesh, copies) in by_mesh {
            let history = self.meshes.entry(mesh).or_default();
            for (key, matrices, _) in objects(&copies) {
                if let Some(track) = history.each.get_mut(key.nth as usize) {
                    track.push((self.comparisons, groups.get(&matrices).map_or(matrices, |&group| group as u64)));
                }
            }
            if are_neighbours {
                history.follow_any(self.comparisons, &copies, pan);
            }
        }
        self.comparisons += 1;
    }

    fn compare(&mut self, before: &Witness, after: &Witness) {
        for (old, new) in before.kinds.iter().filter_map(|(kind, old)| Some((old, after.kinds.get(kind)?))) {
            self.compare_kind([old, new], before.frame + 1 == after.frame);
        }
    }

    /// Where a shader puts a draw is slow to find, and matters only once copies of its mesh come and go.
    pub fn needs_footprint(&self, draw: &Draw) -> bool {
        draw.meshes().is_ok_and(|(_, meshes)| draw.program.is_none() || self.watched.contains(&meshes[0].digest))
    }

    /// With the kind of its matrices.
    fn see(&mut self, draw: &Draw, facts: DrawFacts) -> Option<(u64, Seen)> {
        let (key, spot, geometry) = (facts.object?, Spot::of(&facts.footprint), draw.meshes().ok()?.1[0].digest);
        let (kind, Sighting { pose, .. }) = self.reader.of(&Draw { facts: Ok(facts), ..draw.clone() }).ok()?;
        let new = || MeshHistory { each: vec![Vec::new(); key.copies as usize], ..MeshHistory::default() };
        let history = self.meshes.entry(key.mesh).or_insert_with(new);
        history.witnesses += u32::from(key.nth == 0);
        if history.each.len() != key.copies as usize {
            (history.each, history.is_restless) = (Vec::new(), true);
        }
        let matrices =
            digest(Vec::from_iter(pose.iter().map(|moving| moving.matrix.to_cols_array().map(f64::to_bits))));
        Some((kind, Seen { key, geometry, matrices, sighting: Sighting { mesh: key.mesh, pose }, spot }))
    }

    pub fn witness(&mut self, frame: u64, draws: Vec<(&Draw, DrawFacts)>) {
        let mut kinds = BTreeMap::<u64, Vec<Seen>>::new();
        for (kind, seen) in draws.into_iter().filter_map(|(draw, facts)| self.see(draw, facts)) {
            kinds.entry(kind).or_default().push(seen);
        }
        let witness = Rc::new(Witness { frame, kinds });
        for (at, stride) in STRIDES.into_iter().enumerate() {
            if self.witnesses.is_multiple_of(stride)
                && let Some(before) = self.earlier[at].replace(witness.clone())
            {
                self.compare(&before, &witness);
            }
        }
        self.witnesses += 1;
        let (watched, settled): (Vec<_>, Vec<_>) = witness.kinds.values().flatten().partition(|seen| {
            let history = &self.meshes[&seen.key.mesh];
            history.is_restless && !history.is_lost
        });
        for seen in settled {
            self.watched.remove(&seen.geometry);
        }
        self.watched.extend(watched.iter().map(|seen| seen.geometry));
    }

    pub fn finish(mut self) -> FxHashMap<u64, MeshTracks> {
        if let [Some(last), others @ ..] = std::mem::take(&mut self.earlier) {
            let others = others.into_iter().flatten().filter(|other| other.frame + 1 < last.frame);
            others.for_each(|other| self.compare(&other, &last));
        }
        // Equal tracks are kept once, which makes grouping them quick.
        let mut known = FxHashSet::<Rc<[Movement]>>::default();
        let mut track = |movements: Vec<Movement>| {
            let movements = known.get(&movements[..]).cloned().unwrap_or_else(|| movements.into());
            known.insert(movements.clone());
            Track::Seen(movements)
        };
        let tracks = |(mesh, history): (u64, MeshHistory)| {
            let any = if history.is_lost { Track::Lost } else { track(history.any) };
            (mesh, MeshTracks { each: history.each.into_iter().map(&mut track).collect(), any })
        };
        self.meshes.into_iter().map(tracks).collect()
    }
}
