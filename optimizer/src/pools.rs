//! The shared buffers: in each context, one of vertices for each layout and one of indices.
//!
//! A buffer starts with a region that is rewritten every frame, so that one draw can mix it with the
//! geometry after it, which repeats. What repeats is uploaded in the first frame that draws it. In the first
//! frame of all that counts as loading, since the program had that geometry before.

use crate::emit::Emitter;
use crate::form::{Frame, Geometry, Group, Instances, Run};
use crate::mesh::{Attribute, Layout, Mesh, Reading};
use crate::state::{digest, words_call};
use glapi::{Func, Slot, f, gl};
use reel::{Bytes, Calls, Value};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Bytes by content: vertices, or the indices of one draw.
#[derive(Default)]
struct Pool {
    buffer: u32,
    /// The sizes of the two regions, as allocated and as the planned frames need them.
    capacity: [usize; 2],
    needed: [usize; 2],
    lasting: FxHashMap<u64, usize>,
    lasting_end: usize,
    this_frame: FxHashMap<u64, usize>,
    /// What this frame adds to each region.
    pending: [Vec<u8>; 2],
}

const PER_FRAME: usize = 0;
const LASTING: usize = 1;

impl Pool {
    fn offset(&self, id: u64) -> Option<usize> {
        self.lasting.get(&id).or(self.this_frame.get(&id)).copied()
    }

    fn place(&mut self, id: u64, repeats: bool, bytes: impl FnOnce(&mut Vec<u8>)) {
        if self.offset(id).is_none() {
            let (places, start) = if repeats {
                (&mut self.lasting, self.capacity[PER_FRAME] + self.lasting_end)
            } else {
                (&mut self.this_frame, 0)
            };
            let pending = &mut self.pending[usize::from(repeats)];
            places.insert(id, start + pending.len());
            bytes(pending);
        }
    }

    /// Returns how many bytes that was.
    fn upload(&mut self, emitter: &mut Emitter, region: usize) -> u64 {
        let bytes = std::mem::take(&mut self.pending[region]);
        let length = bytes.len();
        if length > 0 {
            let offset = if region == LASTING { self.capacity[PER_FRAME] + self.lasting_end } else { 0 };
            self.lasting_end += if region == LASTING { length } else { 0 };
            emitter.array_buffer(self.buffer);
            let [target, offset, size] =
                [gl::ARRAY_BUFFER as usize, offset, length].map(|word| Value::Word(word as u64));
            emitter.out.push(f::glBufferSubData, [target, offset, size, Value::Data(bytes.into())]);
        }
        length as u64
    }
}

#[derive(Default)]
struct ContextPools {
    /// The attributes of instances are vertices too.
    vertices: Vec<(Layout, Pool)>,
    /// The vertex array object for each layout of vertices and of instances, and the instance that it starts at.
    arrays: Vec<(Layout, Option<Layout>, u32, usize)>,
    /// The uniform buffers with their contents, and the one at each binding point.
    groups: FxHashMap<u64, (u32, Bytes)>,
    bindings: FxHashMap<u32, u32>,
    indices: Pool,
    /// In how many of the planned frames each piece is drawn, and the last of them.
    uses: FxHashMap<u64, (u32, u64)>,
    must_allocate: bool,
    uploaded_for: Option<u64>,
}

pub struct Pools {
    contexts: FxHashMap<u32, ContextPools>,
    next_name: u32,
    first_frame: u64,
    pub uploaded_once: u64,
    pub uploaded_per_use: u64,
}

/// A draw from the shared buffers: its mode, its meshes and its instances.
type Shared<'a> = (u32, &'a [Rc<Mesh>], Option<&'a Instances>);

fn shared(frame: &Frame, context: u32) -> impl Iterator<Item = Shared<'_>> {
    frame.draws().filter(move |(other, _)| *other == context).filter_map(|(_, draw)| match &draw.geometry {
        Geometry::Shared { mode, meshes } => Some((*mode, &meshes[..], draw.instances.as_ref())),
        Geometry::Recorded(_) => None,
    })
}

/// `None` for a draw that takes its vertices in order.
fn indices_id(mode: u32, meshes: &[Rc<Mesh>]) -> Option<u64> {
    let in_order = matches!(meshes, [mesh] if mesh.indices.is_none() && mesh.mode == mode);
    (!in_order).then(|| meshes.iter().fold(mode.into(), |id, mesh| digest((id, mesh.digest))))
}

fn index_count(mode: u32, meshes: &[Rc<Mesh>]) -> usize {
    meshes.iter().map(|mesh| mesh.list_len(mode)).sum()
}

fn point_at(emitter: &mut Emitter, Attribute { slot, size, ty, reading }: Attribute, stride: u32, offset: u32) {
    let index = slot.generic_index().unwrap_or(0);
    let (func, args): (Func, &[u32]) = match (slot, reading) {
        (Slot::VERTEX, _) => (f::glVertexPointer, &[size, ty]),
        (Slot::NORMAL, _) => (f::glNormalPointer, &[ty]),
        (Slot::COLOR, _) => (f::glColorPointer, &[size, ty]),
        (Slot::SECONDARY_COLOR, _) => (f::glSecondaryColorPointer, &[size, ty]),
        (Slot::FOG_COORD, _) => (f::glFogCoordPointer, &[ty]),
        _ if slot.texture_unit().is_some() => (f::glTexCoordPointer, &[size, ty]),
        (_, Reading::Integer) => (f::glVertexAttribIPointer, &[index, size, ty]),
        (_, Reading::Double) => (f::glVertexAttribLPointer, &[index, size, ty]),
        _ => (f::glVertexAttribPointer, &[index, size, ty, u32::from(reading == Reading::Normalised)]),
    };
    slot.texture_unit().inspect(|&unit| emitter.client_unit(unit));
    emitter.out.push_words(func, &[args, &[stride, offset]].concat());
}

fn enable(emitter: &mut Emitter, slot: Slot) {
    slot.texture_unit().inspect(|&unit| emitter.client_unit(unit));
    let (func, name) = slot
        .cap()
        .map_or((f::glEnableVertexAttribArray, slot.generic_index().unwrap_or(0)), |cap| (f::glEnableClientState, cap));
    emitter.out.push_words(func, &[name]);
}

fn on_names(out: &mut Calls, func: Func, names: &[u32]) {
    out.push(
        func,
        [Value::Word(names.len() as u64), Value::Data(names.iter().flat_map(|name| name.to_le_bytes()).collect())],
    );
}

impl ContextPools {
    fn of_layout(&mut self, layout: &Layout) -> &mut Pool {
        let at = self.vertices.iter().position(|(other, ..)| other == layout).unwrap_or(self.vertices.len());
        self.vertices.extend((at == self.vertices.len()).then(|| (layout.clone(), Pool::default())));
        &mut self.vertices[at].1
    }

    fn pools(&mut self) -> impl Iterator<Item = &mut Pool> {
        self.vertices.iter_mut().map(|(.., pool)| pool).chain([&mut self.indices])
    }

    fn repeats(&self, id: u64) -> bool {
        self.uses.get(&id).is_some_and(|(frames, _)| *frames > 1)
    }

    /// Works out what repeats in `frames`, and whether it fits in the buffers as they are.
    fn plan(&mut self, frames: &[Frame], context: u32) {
        // Each piece: its layout, or none for indices; its id; its size; and the frame that first draws it.
        let mut pieces = Vec::new();
        self.uses.clear();
        for frame in frames {
            for (mode, meshes, instances) in shared(frame, context) {
                let vertices = meshes
                    .iter()
                    .chain(instances.map(|instances| &instances.data))
                    .map(|mesh| (Some(mesh), mesh.vertices_digest));
                for (mesh, id) in vertices.chain(indices_id(mode, meshes).map(|id| (None, id))) {
                    let (count, last) = self.uses.entry(id).or_insert_with(|| {
                        let bytes = mesh.map_or_else(|| 4 * index_count(mode, meshes), |mesh| mesh.vertices.len());
                        pieces.push((mesh.map(|mesh| &mesh.layout), id, bytes, frame.number));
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
    fn allocate(&mut self, emitter: &mut Emitter, mut name: impl FnMut() -> u32) {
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
    fn point(&mut self, emitter: &mut Emitter, layout: &Layout, first: usize) {
        emitter.array_buffer(self.of_layout(layout).buffer);
        for (attribute, offset) in layout.offsets() {
            point_at(emitter, attribute, layout.stride() as u32, (first * layout.stride() + offset) as u32);
        }
    }

    /// The place in `arrays` of the object for a draw.
    fn find_arrays(&self, (_, meshes, instances): Shared) -> Option<usize> {
        let wanted = (&meshes[0].layout, instances.map(|instances| &instances.data.layout));
        self.arrays.iter().position(|(vertices, instances, ..)| (vertices, instances.as_ref()) == wanted)
    }

    fn make_arrays(&mut self, emitter: &mut Emitter, (_, meshes, instances): Shared, name: u32) {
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
    fn first(&mut self, mesh: &Mesh) -> usize {
        self.of_layout(&mesh.layout).offset(mesh.vertices_digest).unwrap_or(0) / mesh.layout.stride()
    }

    fn place(&mut self, (mode, meshes, instances): Shared) {
        let mut firsts = Vec::new();
        for mesh in meshes.iter().chain(instances.map(|instances| &instances.data)) {
            let (id, repeats) = (mesh.vertices_digest, self.repeats(mesh.vertices_digest));
            self.of_layout(&mesh.layout).place(id, repeats, |pending| pending.extend_from_slice(&mesh.vertices));
            firsts.push(self.first(mesh) as u32);
        }
        if let Some(id) = indices_id(mode, meshes) {
            let indices = meshes
                .iter()
                .zip(firsts)
                .flat_map(|(mesh, first)| mesh.list(mode).into_iter().map(move |index| first + index));
            let repeats = self.repeats(id);
            self.indices.place(id, repeats, |pending| pending.extend(indices.flat_map(u32::to_le_bytes)));
        }
    }
}

impl Pools {
    /// `generation` counts how often the trace has been optimised, which keeps our names apart from older ones.
    pub fn new(first_frame: u64, generation: usize) -> Pools {
        let next_name = 0x7000_0000 + ((generation as u32 % 256) << 20);
        Pools { contexts: FxHashMap::default(), next_name, first_frame, uploaded_once: 0, uploaded_per_use: 0 }
    }

    /// Must see the frames before they are lowered.
    pub fn plan(&mut self, frames: &[Frame]) {
        for (context, _) in frames.iter().flat_map(Frame::draws) {
            self.contexts.entry(context).or_default();
        }
        self.contexts.iter_mut().for_each(|(&context, pools)| pools.plan(frames, context));
    }

    /// Makes what is emitted from here on fit to be run twice: nothing of the buffers' state is taken as known.
    pub fn settle(&mut self, emitter: &mut Emitter, frame: &Frame, context: u32) {
        self.upload(emitter, frame, context);
        let pools = self.contexts.entry(context).or_default();
        pools.bindings.clear();
        pools.groups.values_mut().for_each(|(_, held)| held.clear());
        pools.arrays.iter_mut().for_each(|(.., first)| *first = usize::MAX);
    }

    /// Uploads all that the frame draws in this context, unless that is done.
    fn upload(&mut self, emitter: &mut Emitter, frame: &Frame, context: u32) {
        let pools = self.contexts.entry(context).or_default();
        if pools.uploaded_for.replace(frame.number) == Some(frame.number) || shared(frame, context).next().is_none() {
            return;
        }
        let loading = |emitter: &mut Emitter, starts: bool| {
            (frame.number == self.first_frame).then(|| emitter.out.push_words(f::reelLoading, &[starts]))
        };
        loading(emitter, true);
        let mut name = || {
            self.next_name += 1;
            self.next_name
        };
        if std::mem::take(&mut pools.must_allocate) {
            pools.allocate(emitter, &mut name);
        }
        pools.pools().for_each(|pool| pool.this_frame.clear());
        for draw in shared(frame, context) {
            if pools.find_arrays(draw).is_none() {
                pools.make_arrays(emitter, draw, name());
            }
            pools.place(draw);
        }
        self.uploaded_once += pools.pools().map(|pool| pool.upload(emitter, LASTING)).sum::<u64>();
        loading(emitter, false);
        self.uploaded_per_use += pools.pools().map(|pool| pool.upload(emitter, PER_FRAME)).sum::<u64>();
    }

    /// Binds what the draw reads, and returns the calls that make it.
    pub fn draw(&mut self, emitter: &mut Emitter, frame: &Frame, run: &Run, draw: Shared) -> Calls {
        self.upload(emitter, frame, run.context);
        let (pools, (mode, meshes, instances)) = (self.contexts.entry(run.context).or_default(), draw);
        let arrays = pools.find_arrays(draw).expect("uploading makes every draw's arrays");
        emitter.vertex_array(pools.arrays[arrays].2);
        let (funcs, mut words) = match indices_id(mode, meshes) {
            None => (
                [f::glDrawArrays, f::glDrawArraysInstanced, f::glDrawArraysInstancedBaseInstance],
                vec![mode as usize, pools.first(&meshes[0]), meshes[0].count()],
            ),
            Some(id) => (
                [f::glDrawElements, f::glDrawElementsInstanced, f::glDrawElementsInstancedBaseInstance],
                vec![
                    mode as usize,
                    index_count(mode, meshes),
                    gl::UNSIGNED_INT as usize,
                    pools.indices.offset(id).unwrap_or(0),
                ],
            ),
        };
        let plain = words.len();
        if let Some(Instances { data, .. }) = instances {
            let first = pools.first(data);
            words.push(data.vertex_count());
            if run.version.at_least(42, 0) {
                words.push(first);
            } else if std::mem::replace(&mut pools.arrays[arrays].3, first) != first {
                pools.point(emitter, &data.layout, first);
            }
        }
        let (mut calls, enables) = (Calls::default(), instances.map_or(&[][..], |instances| &instances.enables));
        enables.iter().for_each(|&cap| calls.push_words(f::glEnable, &[cap]));
        calls.push(funcs[words.len() - plain], words.iter().map(|&word| Value::Word(word as u64)));
        enables.iter().for_each(|&cap| calls.push_words(f::glDisable, &[cap]));
        calls
    }

    /// Uploads the groups of uniforms that have changed, and binds those that are not bound.
    pub fn send_groups(&mut self, emitter: &mut Emitter, context: u32, groups: &[Group]) {
        for Group { buffer, binding, bytes } in groups {
            let pools = self.contexts.entry(context).or_default();
            let (name, held) = pools.groups.entry(*buffer).or_insert_with(|| {
                self.next_name += 1;
                on_names(&mut emitter.out, f::glGenBuffers, &[self.next_name]);
                (self.next_name, Bytes::new())
            });
            if pools.bindings.insert(*binding, *name) != Some(*name) {
                emitter.bind_uniform_buffer(&words_call(f::glBindBufferBase, &[gl::UNIFORM_BUFFER, *binding, *name]));
            }
            if held != bytes {
                emitter.uniform_buffer(*name);
                let [target, size, usage] =
                    [gl::UNIFORM_BUFFER, bytes.len() as u32, gl::DYNAMIC_DRAW].map(|word| Value::Word(word.into()));
                match std::mem::replace(held, bytes.clone()).is_empty() {
                    true => emitter.out.push(f::glBufferData, [target, size, Value::Data(bytes.clone()), usage]),
                    false => {
                        emitter.out.push(f::glBufferSubData, [target, Value::Word(0), size, Value::Data(bytes.clone())])
                    }
                }
                emitter.uniforms.add(emitter.out.get(emitter.out.len() - 1));
            }
        }
    }

    /// The calls that delete a context's buffers, so that a range can be played again and again.
    pub fn release(&mut self, context: u32) -> Calls {
        let mut calls = Calls::default();
        if let Some(mut pools) =
            self.contexts.remove(&context).filter(|pools| pools.indices.buffer != 0 || !pools.groups.is_empty())
        {
            calls.push_words(f::reelLoading, &[true]);
            on_names(
                &mut calls,
                f::glDeleteVertexArrays,
                &Vec::from_iter(pools.arrays.iter().map(|(_, _, object, _)| *object)),
            );
            let mut buffers = Vec::from_iter(pools.groups.values().map(|(name, _)| *name));
            buffers.extend(pools.pools().map(|pool| pool.buffer));
            on_names(&mut calls, f::glDeleteBuffers, &buffers);
            calls.push_words(f::reelLoading, &[false]);
        }
        calls
    }
}
