//! The buffers and vertex array objects of one context: how large they have to be, and what goes where.

use super::calls::{enable, on_names, point_at};
use super::pool::{LASTING, PER_FRAME, Pool};
use crate::ir::frame::{Frame, Geometry, Instances};
use crate::ir::mesh::{Layout, Mesh};
use crate::lower::emit::Emitter;
use glapi::{f, gl};
use glstate::ContextId;
use glstate::digest::digest;
use reel::Bytes;
use rustc_hash::FxHashMap;
use std::rc::Rc;

#[derive(Default)]
pub struct ContextPools {
    /// The attributes of instances are vertices too.
    vertices: Vec<(Layout, Pool)>,
    /// The vertex array object for each layout of vertices and of instances, and the instance that it starts at.
    pub arrays: Vec<(Layout, Option<Layout>, u32, usize)>,
    /// The uniform buffers with their contents, and the one at each binding point.
    pub groups: FxHashMap<u64, (u32, Bytes)>,
    pub bindings: FxHashMap<u32, u32>,
    pub indices: Pool,
    /// In how many of the planned frames each piece is drawn, and the last of them.
    uses: FxHashMap<u64, (u32, u64)>,
    pub must_allocate: bool,
    pub uploaded_for: Option<u64>,
}

/// As `glMultiDrawElementsIndirect` takes it: count, instances, first index, base vertex and base instance.
type Command = [u32; 5];

/// A draw from the shared buffers: its mode, its meshes and its instances.
pub type Shared<'a> = (u32, &'a [Rc<Mesh>], Option<&'a Instances>);

pub fn shared(frame: &Frame, context: ContextId) -> impl Iterator<Item = Shared<'_>> {
    frame.draws().filter(move |(other, _)| *other == context).filter_map(|(_, draw)| match &draw.geometry {
        Geometry::Shared { mode, meshes } => Some((*mode, &meshes[..], draw.instances.as_ref())),
        Geometry::Recorded(_) => None,
    })
}

fn list_id(mode: u32, meshes: &[Rc<Mesh>]) -> u64 {
    meshes.iter().fold(mode.into(), |id, mesh| digest((id, mesh.digest)))
}

/// `None` for a draw that takes its vertices in order.
pub fn indices_id(mode: u32, meshes: &[Rc<Mesh>]) -> Option<u64> {
    let in_order = matches!(meshes, [mesh] if mesh.indices.is_none() && mesh.mode == mode);
    (!in_order).then(|| list_id(mode, meshes))
}

/// `None` unless the draw is an indirect multi-draw. Its commands lie among the indices.
pub fn commands_id((mode, meshes, instances): Shared) -> Option<u64> {
    let Instances { data, parts, .. } = instances.filter(|instances| instances.parts.len() > 1)?;
    Some(digest((list_id(mode, meshes), parts, data.vertices_digest)))
}

/// The lists of indices that a draw takes, each with its id. A multi-draw has one for each command.
fn index_lists(draw @ (mode, meshes, instances): Shared<'_>) -> Vec<(u64, &[Rc<Mesh>])> {
    match commands_id(draw).and(instances) {
        Some(instances) => instances.split(meshes).map(|(meshes, _)| (list_id(mode, meshes), meshes)).collect(),
        None => Vec::from_iter(indices_id(mode, meshes).map(|id| (id, meshes))),
    }
}

pub fn index_count(mode: u32, meshes: &[Rc<Mesh>]) -> usize {
    meshes.iter().map(|mesh| mesh.list_len(mode)).sum()
}

impl ContextPools {
    fn of_layout(&mut self, layout: &Layout) -> &mut Pool {
        let at = self.vertices.iter().position(|(other, ..)| other == layout).unwrap_or(self.vertices.len());
        self.vertices.extend((at == self.vertices.len()).then(|| (layout.clone(), Pool::default())));
        &mut self.vertices[at].1
    }

    pub fn pools(&mut self) -> impl Iterator<Item = &mut Pool> {
        self.vertices.iter_mut().map(|(.., pool)| pool).chain([&mut self.indices])
    }

    fn repeats(&self, id: u64) -> bool {
        self.uses.get(&id).is_some_and(|(frames, _)| *frames > 1)
    }

    /// Works out what repeats in `frames`, and whether it fits in the buffers as they are.
    pub fn plan(&mut self, frames: &[Frame], context: ContextId) {
        // Each piece: its layout, or none for indices; its id; its size; and the frame that first draws it.
        let mut pieces = Vec::new();
        self.uses.clear();
        for frame in frames {
            for draw @ (mode, meshes, instances) in shared(frame, context) {
                let vertices = meshes
                    .iter()
                    .chain(instances.map(|instances| &instances.data))
                    .map(|mesh| (Some(&mesh.layout), mesh.vertices_digest, mesh.vertices.len()));
                let lists = index_lists(draw);
                let indices = lists.iter().map(|(id, meshes)| (None, *id, 4 * index_count(mode, meshes)));
                let commands = commands_id(draw).map(|id| (None, id, size_of::<Command>() * lists.len()));
                for (layout, id, bytes) in vertices.chain(indices).chain(commands) {
                    let (count, last) = self.uses.entry(id).or_insert_with(|| {
                        pieces.push((layout, id, bytes, frame.number));
                        (1, frame.number)
                    });
                    *count += u32::from(std::mem::replace(last, frame.number) != frame.number);
                }
            }
        }
        // For each pool: the bytes that are new and repeat, and those of each frame's own.
        let mut sums: FxHashMap<(Option<&Layout>, Option<u64>), usize> = FxHashMap::default();
        self.pools().for_each(|pool| pool.needed = [0; 2]);
        for (layout, id, bytes, frame) in pieces {
            let repeats = self.repeats(id);
            let pool = match layout {
                Some(layout) => self.of_layout(layout),
                None => &mut self.indices,
            };
            let sum = sums.entry((layout, (!repeats).then_some(frame))).or_default();
            let overflows = if repeats {
                pool.needed[LASTING] += bytes;
                *sum += if pool.lasting.contains_key(&id) { 0 } else { bytes };
                pool.lasting_end + *sum > pool.capacity[LASTING]
            } else {
                *sum += bytes;
                pool.needed[PER_FRAME] = pool.needed[PER_FRAME].max(*sum);
                *sum > pool.capacity[PER_FRAME]
            };
            self.must_allocate |= overflows;
        }
    }

    /// Starts every buffer afresh, since indices depend on where the vertices are. There is room to spare,
    /// so that later frames seldom need this again.
    pub fn allocate(&mut self, emitter: &mut Emitter, mut name: impl FnMut() -> u32) {
        for pool in self.pools() {
            if pool.buffer == 0 {
                pool.buffer = name();
                on_names(&mut emitter.out, f::glGenBuffers, &[pool.buffer]);
            }
            let capacity = [0, 1].map(|region| pool.capacity[region].max(2 * pool.needed[region]));
            *pool = Pool { buffer: pool.buffer, capacity, ..Pool::default() };
            emitter.array_buffer(pool.buffer);
            emitter.out.push_words(
                f::glBufferData,
                &[gl::ARRAY_BUFFER.into(), capacity.iter().sum::<usize>() as u64, 0, gl::DYNAMIC_DRAW.into()],
            );
        }
    }

    /// Points the bound vertex array object at a layout's buffer, from a vertex on.
    pub fn point(&mut self, emitter: &mut Emitter, layout: &Layout, first: usize) {
        emitter.array_buffer(self.of_layout(layout).buffer);
        for (attribute, offset) in layout.offsets() {
            point_at(emitter, attribute, layout.stride() as u32, (first * layout.stride() + offset) as u32);
        }
    }

    /// The place in `arrays` of the object for a draw.
    pub fn find_arrays(&self, (_, meshes, instances): Shared) -> Option<usize> {
        let wanted = (&meshes[0].layout, instances.map(|instances| &instances.data.layout));
        self.arrays.iter().position(|(vertices, instances, ..)| (vertices, instances.as_ref()) == wanted)
    }

    pub fn make_arrays(&mut self, emitter: &mut Emitter, (_, meshes, instances): Shared, name: u32) {
        let (vertices, instances) =
            (meshes[0].layout.clone(), instances.map(|instances| instances.data.layout.clone()));
        on_names(&mut emitter.out, f::glGenVertexArrays, &[name]);
        emitter.vertex_array(name);
        for layout in [&vertices].into_iter().chain(&instances) {
            self.point(emitter, layout, 0);
            layout.0.iter().for_each(|attribute| enable(emitter, attribute.slot));
        }
        for index in
            instances.iter().flat_map(|layout| &layout.0).filter_map(|attribute| attribute.slot.generic_index())
        {
            emitter.out.push_words(f::glVertexAttribDivisor, &[index, 1]);
        }
        emitter.out.push_words(f::glBindBuffer, &[gl::ELEMENT_ARRAY_BUFFER, self.indices.buffer]);
        self.arrays.push((vertices, instances, name, 0));
    }

    /// The number of a mesh's first vertex in its buffer.
    pub fn first(&mut self, mesh: &Mesh) -> usize {
        self.of_layout(&mesh.layout).offset(mesh.vertices_digest).unwrap_or(0) / mesh.layout.stride()
    }

    fn place_indices(&mut self, id: u64, mode: u32, meshes: &[Rc<Mesh>]) {
        let firsts = Vec::from_iter(meshes.iter().map(|mesh| self.first(mesh) as u32));
        let indices = meshes
            .iter()
            .zip(firsts)
            .flat_map(|(mesh, first)| mesh.list(mode).into_iter().map(move |index| first + index));
        let repeats = self.repeats(id);
        self.indices.place(id, repeats, |pending| pending.extend(indices.flat_map(u32::to_le_bytes)));
    }

    fn place_commands(&mut self, id: u64, mode: u32, meshes: &[Rc<Mesh>], instances: &Instances) {
        let (mut base_instance, mut commands) = (self.first(&instances.data), Vec::<Command>::new());
        for (meshes, count) in instances.split(meshes) {
            let first_index = self.indices.offset(list_id(mode, meshes)).unwrap_or(0) / 4;
            commands.push([index_count(mode, meshes), count, first_index, 0, base_instance].map(|word| word as u32));
            base_instance += count;
        }
        let (repeats, bytes) = (self.repeats(id), commands.into_iter().flatten().flat_map(u32::to_le_bytes));
        self.indices.place(id, repeats, |pending| pending.extend(bytes));
    }

    pub fn place(&mut self, draw @ (mode, meshes, instances): Shared) {
        for mesh in meshes.iter().chain(instances.map(|instances| &instances.data)) {
            let (id, repeats) = (mesh.vertices_digest, self.repeats(mesh.vertices_digest));
            self.of_layout(&mesh.layout).place(id, repeats, |pending| pending.extend_from_slice(&mesh.vertices));
        }
        index_lists(draw).into_iter().for_each(|(id, meshes)| self.place_indices(id, mode, meshes));
        if let Some((id, instances)) = commands_id(draw).zip(instances) {
            self.place_commands(id, mode, meshes, instances);
        }
    }
}
