//! Decides which objects a frame draws, in what order, and which of them together.

use std::collections::BTreeMap;

use glam::{Mat4, Vec3, Vec4};

use crate::twin::{Order, Twin};
use crate::world::{Camera, Object, World};

pub struct Queue {
    objects: Vec<Object>,
    /// The objects of each draw: one, the instances of a shape, or those of several shapes, shape by shape.
    batches: Vec<Vec<usize>>,
    /// The centre and radius of a sphere round each shape.
    spheres: Vec<(Vec3, f32)>,
    twin: Twin,
}

pub struct Queued<'a> {
    pub object: &'a Object,
    pub model: Mat4,
    /// Along the line of sight, negated if the far ones are to come first.
    depth: f32,
}

impl Queue {
    pub fn new(world: &World, twin: Twin, joins_shapes: bool) -> Self {
        let (mut batches, mut places) = (Vec::<Vec<usize>>::new(), BTreeMap::new());
        for (no, object) in world.objects.iter().enumerate() {
            let key = (if twin.instance { (!joins_shapes).then_some(object.shape) } else { Some(no) }, object.material);
            let place = *places.entry(key).or_insert(batches.len());
            batches.resize(places.len(), Vec::new());
            batches[place].push(no);
        }
        batches.iter_mut().for_each(|batch| batch.sort_by_key(|&no| world.objects[no].shape));
        let sphere = |(low, high): (Vec3, Vec3)| (low.midpoint(high), low.distance(high) / 2.0);
        let spheres = world.shapes.iter().map(|(shape, _)| sphere(shape.bounds())).collect();
        Self { objects: world.objects.clone(), batches, spheres, twin }
    }

    /// Each batch's objects, and whether every frame draws just those, in that order and place.
    pub fn batches(&self) -> impl Iterator<Item = (Vec<&Object>, bool)> {
        self.batches.iter().map(|batch| {
            let objects: Vec<_> = batch.iter().map(|&no| &self.objects[no]).collect();
            let varies =
                self.twin.cull || self.twin.sort_depth.is_some() || objects.iter().any(|object| object.moves());
            (objects, !varies)
        })
    }

    /// The numbers of the batches to draw, each with at least one object.
    pub fn frame(&self, camera: &Camera, seconds: f32) -> Vec<(usize, Vec<Queued<'_>>)> {
        let planes = frustum(camera.projection * camera.view);
        let sign = if self.twin.sort_depth == Some(Order::BackToFront) { 1.0 } else { -1.0 };
        let queued = |&no: &usize| {
            let object = &self.objects[no];
            let (model, (centre, radius)) = (object.model(seconds), self.spheres[object.shape]);
            let centre = model.transform_point3(centre).extend(1.0);
            let scale = [model.x_axis, model.y_axis, model.z_axis].map(Vec4::length).into_iter().fold(0.0, f32::max);
            let is_culled = self.twin.cull && planes.iter().any(|plane| plane.dot(centre) < -radius * scale);
            (!is_culled).then(|| Queued { object, model, depth: sign * (camera.view * centre).z })
        };
        let mut draws: Vec<(usize, Vec<_>)> =
            self.batches.iter().map(|batch| batch.iter().filter_map(queued).collect()).enumerate().collect();
        draws.retain(|(_, objects)| !objects.is_empty());
        if self.twin.sort_depth.is_some() {
            for (_, objects) in &mut draws {
                objects.sort_by(|a, b| a.depth.total_cmp(&b.depth));
                let mut ranks = BTreeMap::new();
                for (rank, each) in objects.iter().enumerate() {
                    ranks.entry(each.object.shape).or_insert(rank);
                }
                objects.sort_by_key(|each| ranks[&each.object.shape]);
            }
            draws.sort_by(|(_, a), (_, b)| a[0].depth.total_cmp(&b[0].depth));
        }
        draws
    }
}

/// Planes that face inwards, with normals of unit length.
fn frustum(view_projection: Mat4) -> [Vec4; 6] {
    let [x, y, z, w] = [0, 1, 2, 3].map(|row| view_projection.row(row));
    [w + x, w - x, w + y, w - y, w + z, w - z].map(|plane| plane / plane.truncate().length())
}
