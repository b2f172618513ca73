//! Tells the camera's motion from the objects'. A draw has only their product, so the camera is taken to be the
//! motion that most objects share, and whatever shares it stands still in the world.

use glam::{DMat4, DVec4};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// How far a baked corner may be from the recorded one, as a fraction of its distance. A pixel is about 0.002.
const TOLERANCE: f64 = 3e-5;
/// An object stands still if it is in one place in this many frames, or in all of a shorter window.
const FEWEST_FRAMES: usize = 16;
/// A frame's camera is guessed from some draws, and each guess is tried on some more.
const GUESSES: usize = 12;
const SAMPLE: usize = 48;

/// A matrix that moves an attribute, and two opposite corners of that attribute's values.
#[derive(Clone, Copy, PartialEq)]
pub struct Moving {
    pub matrix: DMat4,
    pub corners: [DVec4; 2],
}

/// A draw. All of one search have the same matrices, the one of the position first.
#[derive(Clone)]
pub struct Sighting {
    pub mesh: u64,
    pub pose: Vec<Moving>,
}

/// A mesh in the world.
pub struct Place {
    /// For each matrix, what is left of it without the camera.
    pub world: Vec<DMat4>,
    frames: usize,
    last_frame: usize,
}

#[derive(Default)]
pub struct World {
    /// Within which a sighting is in a place.
    tolerance: f64,
    pub places: Vec<Place>,
    /// Each mesh's places, by where they put one corner.
    index: FxHashMap<u64, BTreeSet<(i64, usize)>>,
    /// For each frame: the camera's matrices, and the place of each sighting.
    pub frames: Vec<(Vec<DMat4>, Vec<Option<usize>>)>,
}

/// A frame's matrices without the objects' own, and the inverse of the first.
struct Camera(Vec<DMat4>, DMat4);

fn affine(mut matrix: DMat4) -> DMat4 {
    (matrix.x_axis.w, matrix.y_axis.w, matrix.z_axis.w, matrix.w_axis.w) = (0.0, 0.0, 0.0, 1.0);
    matrix
}

impl Camera {
    fn new(matrices: Vec<DMat4>) -> Option<Camera> {
        let inverse = matrices.first()?.inverse();
        matrices.iter().all(|matrix| matrix.inverse().is_finite()).then_some(Camera(matrices, inverse))
    }

    fn explains(&self, sighting: &Sighting, world: &[DMat4], tolerance: f64) -> bool {
        sighting.pose.iter().zip(&self.0).zip(world).all(|((moving, camera), world)| {
            let [low, high] = moving.corners;
            let error = *camera * *world - moving.matrix;
            let reach =
                moving.corners.iter().map(|corner| (moving.matrix * *corner).truncate().length()).fold(0.0, f64::max);
            // A box's other corners follow from these.
            let corners = [low, high, low.with_x(high.x), low.with_y(high.y), low.with_z(high.z)];
            corners.iter().all(|corner| (error * *corner).length() <= tolerance * reach)
        })
    }

    /// A number that is nearly the same whenever a mesh is in the same place, and by how much it may differ.
    fn landmark(&self, sighting: &Sighting, tolerance: f64) -> (i64, i64) {
        const STEPS: f64 = 1e9;
        let corner = self.1 * (sighting.pose[0].matrix * sighting.pose[0].corners[1]);
        let slack = 4.0
            * tolerance
            * (corner - self.1.w_axis).truncate().length().min(1e4 * (1.0 + corner.truncate().length()));
        ((corner.dot(DVec4::new(0.72, 0.53, 0.44, 0.0)) * STEPS) as i64, (slack * STEPS) as i64)
    }
}

impl World {
    fn find(&self, camera: &Camera, sighting: &Sighting, tolerance: f64) -> Option<usize> {
        const NEAREST: usize = 4;
        let (places, (mark, slack)) = (self.index.get(&sighting.mesh)?, camera.landmark(sighting, tolerance));
        let above = places.range((mark, 0)..=(mark.saturating_add(slack), usize::MAX)).take(NEAREST);
        let below = places.range((mark.saturating_sub(slack), 0)..(mark, 0)).rev().take(NEAREST);
        above
            .chain(below)
            .map(|(_, place)| *place)
            .find(|&place| camera.explains(sighting, &self.places[place].world, tolerance))
    }

    /// Supposes that a sighting is one of the same mesh's in the last frame, at about the same place in the order.
    fn follow(&self, sightings: &[Sighting], last: &[Sighting]) -> Option<Camera> {
        let mut earlier = FxHashMap::<u64, Vec<usize>>::default();
        last.iter()
            .zip(&self.frames.last()?.1)
            .for_each(|(sighting, place)| earlier.entry(sighting.mesh).or_default().extend(place));
        let mut counts = FxHashMap::<u64, usize>::default();
        let mut objects = Vec::from_iter(sightings.iter().map(|sighting| {
            let count = counts.entry(sighting.mesh).or_default();
            (sighting, std::mem::replace(count, *count + 1))
        }));
        objects.dedup_by(|next, last| next.0.pose[0].matrix == last.0.pose[0].matrix);
        let some = |count: usize| objects.iter().step_by(objects.len().div_ceil(count).max(1));
        let mut best: Option<(usize, Camera)> = None;
        for (shift, (sighting, nth)) in
            [0, 1, -1, 2, -2].into_iter().flat_map(|shift| some(GUESSES).map(move |object| (shift, object)))
        {
            let Some(&place) =
                earlier.get(&sighting.mesh).and_then(|places| places.get(nth.checked_add_signed(shift)?))
            else {
                continue;
            };
            let matrices = sighting
                .pose
                .iter()
                .zip(&self.places[place].world)
                .map(|(moving, world)| moving.matrix * world.inverse());
            let Some(camera) = Camera::new(matrices.collect()) else { continue };
            // Places that have held before count more, so that the camera stays with one group of objects.
            let found =
                Vec::from_iter(some(SAMPLE).filter_map(|(sighting, _)| self.find(&camera, sighting, TOLERANCE)));
            let score = found.iter().map(|&place| self.places[place].frames.min(4)).sum();
            if 2 * found.len() > some(SAMPLE).count() {
                return Some(camera);
            }
            best = best.filter(|(best, _)| *best >= score).or(Some((score, camera)));
        }
        best.map(|(_, camera)| camera)
    }

    fn settle(&mut self, camera: &Camera, sighting: &Sighting) -> Option<usize> {
        let frame = self.frames.len();
        if let Some(found) = self.find(camera, sighting, self.tolerance) {
            let place = &mut self.places[found];
            place.frames += usize::from(std::mem::replace(&mut place.last_frame, frame) != frame);
            return Some(found);
        }
        let world = Vec::from_iter(
            sighting.pose.iter().zip(&camera.0).map(|(moving, camera)| affine(camera.inverse() * moving.matrix)),
        );
        camera.explains(sighting, &world, self.tolerance).then_some(())?;
        self.index
            .entry(sighting.mesh)
            .or_default()
            .insert((camera.landmark(sighting, self.tolerance).0, self.places.len()));
        self.places.push(Place { world, frames: 1, last_frame: frame });
        Some(self.places.len() - 1)
    }

    /// Keeps the places of only the sightings that stand still.
    pub fn of(frames: &[Vec<Sighting>]) -> World {
        World::within(frames, TOLERANCE)
    }

    /// The same for another tolerance. The camera is still the one that fits most closely, so that it is not taken
    /// from an object that moves slowly.
    pub fn within(frames: &[Vec<Sighting>], tolerance: f64) -> World {
        let mut world = World { tolerance, ..World::default() };
        for (index, sightings) in frames.iter().enumerate() {
            // The world's own axes are those of some object when it is first seen.
            let any = || {
                sightings
                    .iter()
                    .skip(sightings.len() / 2)
                    .find_map(|sighting| Camera::new(sighting.pose.iter().map(|moving| moving.matrix).collect()))
            };
            let camera = world.follow(sightings, &frames[index.saturating_sub(1)]).or_else(any);
            let places = sightings.iter().map(|sighting| world.settle(camera.as_ref()?, sighting)).collect();
            world.frames.push((camera.map(|camera| camera.0).unwrap_or_default(), places));
        }
        let enough = frames.len().clamp(2, FEWEST_FRAMES);
        for place in world.frames.iter_mut().flat_map(|(_, places)| places) {
            place.take_if(|place| world.places[*place].frames < enough);
        }
        world
    }
}
