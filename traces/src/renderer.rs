//! Draws a [`World`], as written or as a twin. It repeats no state call within a frame, so what a twin gains is not
//! that of tidying up.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::{Error, Result, ensure};
use bytemuck::cast_slice;
use glow::HasContext;

use crate::pbuffer::{HEIGHT, MultiDrawIndirect, Pbuffer, WIDTH};
use crate::queue::{Queue, Queued};
use crate::shape::{Shape, Vertex};
use crate::twin::Twin;
use crate::uniforms::{FIRST_INSTANCE_ATTRIBUTE, Locations, Uniforms};
use crate::world::{Camera, World};
use crate::{DrawFrame, assets};

const FRAMES_A_SECOND: f32 = 60.0;

/// What one draw call needs.
struct Batch {
    /// The world's number for it, and whether it is the instanced version.
    program: (usize, bool),
    texture: glow::Texture,
    vertex_array: glow::VertexArray,
    /// The buffer of instances, unless it has been filled for good.
    streamed: Option<glow::Buffer>,
    /// For several shapes, the buffer of commands. It is filled when that of instances is.
    commands: Option<(glow::Buffer, MultiDrawIndirect)>,
}

/// Borrows the pbuffer, so its context is current in every method. GL objects live as long as that context.
struct Renderer<'gl> {
    gl: &'gl glow::Context,
    camera: fn(f32) -> Camera,
    queue: Queue,
    batches: Vec<Batch>,
    /// By shape.
    ranges: Vec<IndexRange>,
    programs: BTreeMap<(usize, bool), (glow::Program, Locations)>,
    uniforms: Uniforms<'gl>,
}

/// The first index, and how many there are.
type IndexRange = [u32; 2];

/// Count, instances, first index, base vertex and base instance.
type Command = [u32; 5];

/// A frame's draws: each one's batch, the values of its objects, and a command for each of their shapes.
type Draws = Vec<(usize, Vec<f32>, Vec<Command>)>;

fn commands(ranges: &[IndexRange], shapes: &[usize]) -> Vec<Command> {
    let command = |base: &mut u32, same: &[usize]| {
        let ([first, count], instances) = (ranges[same[0]], same.len() as u32);
        Some([count, instances, first, 0, std::mem::replace(base, *base + instances)])
    };
    shapes.chunk_by(|a, b| a == b).scan(0, command).collect()
}

pub fn load(pbuffer: &Pbuffer, mut world: World, twin: Twin) -> Result<DrawFrame<'_>> {
    world.optimise(twin);
    ensure!(!world.blending || twin.sort_depth.is_none(), "blended draws must keep their order: add the twin opaque");
    let mut renderer = Renderer::new(pbuffer, &world, twin)?;
    set_fixed_state(pbuffer, &world)?;
    let mut known = BTreeMap::new();
    Ok(Box::new(move |frame| {
        let seconds = frame as f32 / FRAMES_A_SECOND;
        known.retain(|_, _| twin.is_timed);
        let draws = known.entry(frame).or_insert_with(|| renderer.draws(seconds));
        renderer.submit(seconds, draws);
        Ok(())
    }))
}

fn set_fixed_state(pbuffer: &Pbuffer, world: &World) -> Result<()> {
    let gl = pbuffer.gl();
    // SAFETY: the context is current, and no call takes a pointer.
    let error = unsafe {
        gl.viewport(0, 0, WIDTH as i32, HEIGHT as i32);
        gl.clear_color(world.sky.x, world.sky.y, world.sky.z, 1.0);
        gl.enable(glow::DEPTH_TEST);
        gl.enable(glow::CULL_FACE);
        if world.blending {
            gl.enable(glow::BLEND);
            gl.blend_func(glow::SRC_ALPHA, glow::ONE_MINUS_SRC_ALPHA);
        }
        gl.get_error()
    };
    ensure!(error == glow::NO_ERROR, "OpenGL reported error {error:#06x}");
    Ok(())
}

/// A vertex buffer, an index buffer, and a vertex array for drawing from them without instances.
struct Buffers {
    pair: [glow::Buffer; 2],
    vertex_array: glow::VertexArray,
}

/// The buffers by their numbers, and each shape's indices in its own.
fn upload(pbuffer: &Pbuffer, world: &World) -> Result<(BTreeMap<usize, Buffers>, Vec<IndexRange>)> {
    let (mut joined, mut ranges) = (BTreeMap::<usize, Shape>::new(), Vec::new());
    for (shape, buffers) in &world.shapes {
        let all = joined.entry(*buffers).or_default();
        ranges.push([all.indices.len() as u32, shape.indices.len() as u32]);
        all.append(shape);
    }
    let upload = |(no, shape): (usize, Shape)| {
        let fill = |bytes| assets::buffer(pbuffer, glow::ARRAY_BUFFER, bytes, glow::STATIC_DRAW);
        let pair = [fill(cast_slice(&shape.vertices))?, fill(cast_slice(&shape.indices))?];
        Ok((no, Buffers { pair, vertex_array: vertex_array(pbuffer, pair)? }))
    };
    Ok((joined.into_iter().map(upload).collect::<Result<_>>()?, ranges))
}

/// It is left bound.
fn vertex_array(pbuffer: &Pbuffer, [vertices, indices]: [glow::Buffer; 2]) -> Result<glow::VertexArray> {
    let gl = pbuffer.gl();
    // SAFETY: the context is current, and the attributes are offsets within a `Vertex` of the bound buffer.
    unsafe {
        let vertex_array = gl.create_vertex_array().map_err(Error::msg)?;
        gl.bind_vertex_array(Some(vertex_array));
        gl.bind_buffer(glow::ELEMENT_ARRAY_BUFFER, Some(indices));
        gl.bind_buffer(glow::ARRAY_BUFFER, Some(vertices));
        for (location, floats, offset) in [(0, 3, 0), (1, 3, 12), (2, 2, 24)] {
            gl.enable_vertex_attrib_array(location);
            gl.vertex_attrib_pointer_f32(location, floats, glow::FLOAT, false, size_of::<Vertex>() as i32, offset);
        }
        Ok(vertex_array)
    }
}

/// Adds a buffer of instances, of `floats` floats each, to the bound vertex array.
fn attach_instances(pbuffer: &Pbuffer, values: &[f32], floats: usize, is_fixed: bool) -> Result<glow::Buffer> {
    let usage = if is_fixed { glow::STATIC_DRAW } else { glow::STREAM_DRAW };
    let (gl, buffer) = (pbuffer.gl(), assets::buffer(pbuffer, glow::ARRAY_BUFFER, cast_slice(values), usage)?);
    let stride = 4 * floats as i32;
    for (location, offset) in (FIRST_INSTANCE_ATTRIBUTE..).zip((0..stride).step_by(16)) {
        // SAFETY: the context is current, and the attributes are offsets within an instance of the bound buffer.
        unsafe {
            gl.enable_vertex_attrib_array(location);
            gl.vertex_attrib_pointer_f32(location, 4, glow::FLOAT, false, stride, offset);
            gl.vertex_attrib_divisor(location, 1);
        }
    }
    Ok(buffer)
}

impl<'gl> Renderer<'gl> {
    fn new(pbuffer: &'gl Pbuffer, world: &World, twin: Twin) -> Result<Self> {
        let multi_draw = pbuffer.multi_draw_indirect();
        let (uniforms, queue) = (Uniforms::new(pbuffer, world, twin)?, Queue::new(world, twin, multi_draw.is_some()));
        let textures: Vec<_> =
            world.textures.iter().map(|image| assets::texture(pbuffer, image)).collect::<Result<_>>()?;
        let (buffers, ranges) = upload(pbuffer, world)?;
        let (mut batches, mut programs) = (Vec::new(), BTreeMap::new());
        for (objects, is_fixed) in queue.batches() {
            let (first, instanced) = (objects[0], objects.len() > 1);
            let (_, pair) = &world.shapes[first.shape];
            let mut batch = Batch {
                program: (first.material.program, instanced),
                texture: textures[first.material.texture],
                vertex_array: buffers[pair].vertex_array,
                streamed: None,
                commands: None,
            };
            if instanced {
                let values: Vec<_> =
                    objects.iter().flat_map(|object| uniforms.object_values(object.place, object.tint)).collect();
                batch.vertex_array = vertex_array(pbuffer, buffers[pair].pair)?;
                let instances = attach_instances(pbuffer, &values, uniforms.object_floats(), is_fixed)?;
                batch.streamed = (!is_fixed).then_some(instances);
                let commands = commands(&ranges, &Vec::from_iter(objects.iter().map(|object| object.shape)));
                if let Some(multi_draw) = multi_draw.filter(|_| commands.len() > 1) {
                    let bytes = cast_slice(&commands);
                    let buffer = assets::buffer(pbuffer, glow::DRAW_INDIRECT_BUFFER, bytes, glow::STATIC_DRAW)?;
                    batch.commands = Some((buffer, multi_draw));
                }
            }
            if let Entry::Vacant(entry) = programs.entry(batch.program) {
                let fragment_shader = uniforms.shader(&world.fragment_shaders[first.material.program], false);
                let program =
                    assets::program(pbuffer, &uniforms.shader(world.vertex_shader, instanced), &fragment_shader)?;
                entry.insert((program, uniforms.locate(program)));
            }
            batches.push(batch);
        }
        Ok(Self { gl: pbuffer.gl(), camera: world.camera, queue, batches, ranges, programs, uniforms })
    }

    fn draws(&self, seconds: f32) -> Draws {
        let values = |each: &Queued| self.uniforms.object_values(each.model, each.object.tint);
        let queued = self.queue.frame(&(self.camera)(seconds), seconds);
        let draw = |(no, objects): &(usize, Vec<Queued>)| {
            let shapes = Vec::from_iter(objects.iter().map(|each| each.object.shape));
            (*no, objects.iter().flat_map(values).collect(), commands(&self.ranges, &shapes))
        };
        queued.iter().map(draw).collect()
    }

    fn submit(&mut self, seconds: f32, draws: &Draws) {
        let (gl, uniforms, camera) = (self.gl, &mut self.uniforms, (self.camera)(seconds));
        uniforms.begin_frame(&camera, self.programs.values_mut().map(|(_, locations)| locations));
        // SAFETY: the context is current. A batch's indices are in its vertex array's index buffer, and its buffer of
        // instances holds as many as are drawn.
        unsafe {
            gl.clear(glow::COLOR_BUFFER_BIT | glow::DEPTH_BUFFER_BIT);
            let mut last: Option<&Batch> = None;
            for (no, values, commands) in draws {
                let batch = &self.batches[*no];
                let (program, locations) = self.programs.get_mut(&batch.program).expect("each batch made its program");
                if last.is_none_or(|last| last.program != batch.program) {
                    gl.use_program(Some(*program));
                }
                if last.is_none_or(|last| last.texture != batch.texture) {
                    gl.bind_texture(glow::TEXTURE_2D, Some(batch.texture));
                }
                if last.replace(batch).is_none_or(|last| last.vertex_array != batch.vertex_array) {
                    gl.bind_vertex_array(Some(batch.vertex_array));
                }
                if let Some(buffer) = batch.streamed {
                    gl.bind_buffer(glow::ARRAY_BUFFER, Some(buffer));
                    gl.buffer_data_u8_slice(glow::ARRAY_BUFFER, cast_slice(values), glow::STREAM_DRAW);
                }
                let [count, instances, first, ..] = commands[0].map(|word| word as i32);
                let offset = 4 * first;
                if let Some((buffer, multi_draw)) = batch.commands {
                    uniforms.send(locations);
                    gl.bind_buffer(glow::DRAW_INDIRECT_BUFFER, Some(buffer));
                    if batch.streamed.is_some() {
                        gl.buffer_data_u8_slice(glow::DRAW_INDIRECT_BUFFER, cast_slice(commands), glow::STREAM_DRAW);
                    }
                    multi_draw(glow::TRIANGLES, glow::UNSIGNED_INT, 0, commands.len() as i32, 0);
                } else if let (_, true) = batch.program {
                    uniforms.send(locations);
                    gl.draw_elements_instanced(glow::TRIANGLES, count, glow::UNSIGNED_INT, offset, instances);
                } else {
                    uniforms.set_object(values);
                    uniforms.send(locations);
                    gl.draw_elements(glow::TRIANGLES, count, glow::UNSIGNED_INT, offset);
                }
            }
        }
    }
}
