//! A few spheres under two large panels, which are painted again every few frames.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, Sender, channel};

use anyhow::{Context, Error, Result};
use glam::{Vec3, vec3};
use glow::HasContext;

use crate::assets::{self, Image};
use crate::overdraw::MARBLE;
use crate::pbuffer::Pbuffer;
use crate::shape::{Shape, around};
use crate::twin::Twin;
use crate::world::{Camera, Object, World, placed};
use crate::{DrawFrame, Scene, gouraud, renderer};

pub const SCENE: Scene = Scene {
    name: "hud",
    about: "a 3D view under two large panels that are painted and uploaded again every fourth frame",
    twins: &["async-upload"],
    load,
};

const PANELS: usize = 2;
const WIDTH: usize = 2048;
const HEIGHT: usize = 1024;
/// Three bytes a pixel, as a software painter without alpha has them.
const PANEL_BYTES: usize = 3 * WIDTH * HEIGHT;
const FRAMES_AN_EDITION: u32 = 4;
/// The twin's sets of textures.
const SETS: usize = 3;

const VERTEX_SHADER: &str = "#version 330 core
uniform float left;
out vec2 texel;
void main() {
    texel = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(vec2(left, -0.95) + texel * vec2(0.9, 0.6), -1.0, 1.0);
}";

const FRAGMENT_SHADER: &str = "#version 330 core
uniform sampler2D panel;
in vec2 texel;
out vec4 pixel;
void main() {
    pixel = texture(panel, texel);
}";

type Panels = [glow::Texture; PANELS];

fn world() -> World {
    let sphere = |no: u8| {
        let place = placed(around(f32::from(no) * 0.7, 4.0, 1.0), 0.0, 1.7);
        Object { tint: gouraud::colour(no.into()).extend(1.0), orbit: 0.6, ..Object::new(0, place) }
    };
    World {
        shapes: vec![(Shape::blob(300, |_| 1.0), 0)],
        textures: vec![Image::new(64, |u, v| Vec3::splat(1.0 - 0.3 * (8.0 * u).fract() * v))],
        fragment_shaders: vec![gouraud::fragment_shader(MARBLE)],
        objects: (0..9).map(sphere).collect(),
        ..gouraud::world(|_| Camera::new(vec3(0.0, 6.0, 12.0), Vec3::NEG_Y))
    }
}

/// Bars whose lengths follow the edition.
fn paint(canvas: &mut [u8], edition: u32) {
    for (no, band) in canvas.chunks_exact_mut(3 * WIDTH * HEIGHT / 8).enumerate() {
        let length = (WIDTH as f32 * (0.55 + 0.4 * (0.3 * edition as f32 + no as f32).sin())) as usize;
        let colour = (gouraud::colour(no) * 255.0).to_array().map(|channel| channel as u8);
        let row = [colour.repeat(length), [24, 28, 36].repeat(WIDTH - length)].concat();
        band.chunks_exact_mut(row.len()).for_each(|line| line.copy_from_slice(&row));
    }
}

/// A scene that times itself keeps each edition's canvas from its first lap, so that the later ones time only GL.
struct Canvases {
    keeps_all: bool,
    painted: BTreeMap<u32, Vec<u8>>,
}

impl Canvases {
    fn of(&mut self, edition: u32) -> &[u8] {
        let spare = if self.keeps_all { None } else { self.painted.pop_first() };
        self.painted.entry(edition).or_insert_with(|| {
            let mut canvas = spare.map_or_else(|| vec![0; PANELS * PANEL_BYTES], |(_, canvas)| canvas);
            paint(&mut canvas, edition);
            canvas
        })
    }
}

/// Uploads `rows` at a time.
///
/// # Safety
/// The context is current, and `pixels` gives the canvas from an offset on.
unsafe fn upload<'a>(
    gl: &glow::Context,
    panels: Panels,
    rows: usize,
    pixels: impl Fn(usize) -> glow::PixelUnpackData<'a>,
) {
    for (no, first) in (0..PANELS).flat_map(|no| (0..HEIGHT).step_by(rows).map(move |first| (no, first))) {
        let (target, pixels) = (glow::TEXTURE_2D, pixels(no * PANEL_BYTES + 3 * WIDTH * first));
        // SAFETY: the caller's.
        unsafe {
            gl.bind_texture(target, Some(panels[no]));
            gl.tex_sub_image_2d(
                target,
                0,
                0,
                first as i32,
                WIDTH as i32,
                rows as i32,
                glow::RGB,
                glow::UNSIGNED_BYTE,
                pixels,
            );
        }
    }
}

fn panels(pbuffer: &Pbuffer) -> Result<Panels> {
    let (gl, target, none) = (pbuffer.gl(), glow::TEXTURE_2D, || glow::PixelUnpackData::Slice(None));
    // SAFETY: the context is current, and no pixels are read.
    let panel = || unsafe {
        let panel = gl.create_texture().map_err(Error::msg)?;
        gl.bind_texture(target, Some(panel));
        gl.tex_image_2d(
            target,
            0,
            glow::RGB8 as i32,
            WIDTH as i32,
            HEIGHT as i32,
            0,
            glow::RGB,
            glow::UNSIGNED_BYTE,
            none(),
        );
        gl.tex_parameter_i32(target, glow::TEXTURE_MIN_FILTER, glow::LINEAR as i32);
        anyhow::Ok(panel)
    };
    Ok([panel()?, panel()?])
}

/// A sync object, which belongs to all the contexts that share.
struct Fence(glow::Fence);

// SAFETY: it is a name, and never dereferenced.
unsafe impl Send for Fence {}

impl Fence {
    /// # Safety
    /// A context is current.
    unsafe fn new(gl: &glow::Context) -> Result<Fence> {
        // SAFETY: the caller's.
        unsafe {
            gl.fence_sync(glow::SYNC_GPU_COMMANDS_COMPLETE, 0).inspect(|_| gl.flush()).map(Fence).map_err(Error::msg)
        }
    }

    /// # Safety
    /// A context that shares it is current.
    unsafe fn wait(self, gl: &glow::Context) {
        // SAFETY: the caller's.
        unsafe {
            gl.client_wait_sync(self.0, 0, i32::MAX);
            gl.delete_sync(self.0);
        }
    }
}

/// An edition, the textures that it goes to, and a fence behind whoever last used those.
type Command = (u32, Panels, Fence);

/// The twin's second thread: paints, copies the canvas into a pixel buffer, and uploads from that.
fn painter(
    gl: &glow::Context,
    mut canvases: Canvases,
    commands: Receiver<Command>,
    done: Sender<Command>,
) -> Result<()> {
    const TARGET: u32 = glow::PIXEL_UNPACK_BUFFER;
    const BYTES: usize = PANELS * PANEL_BYTES;
    // SAFETY: the context is current, and the mapping is as long as the canvas.
    unsafe {
        gl.bind_buffer(TARGET, Some(gl.create_buffer().map_err(Error::msg)?));
        gl.buffer_data_size(TARGET, BYTES as i32, glow::STREAM_DRAW);
        for (edition, panels, fence) in commands {
            let mapped = gl.map_buffer_range(TARGET, 0, BYTES as i32, glow::MAP_WRITE_BIT);
            let mapped = std::ptr::slice_from_raw_parts_mut(mapped, BYTES).as_mut().context("cannot map a buffer")?;
            mapped.copy_from_slice(canvases.of(edition));
            gl.unmap_buffer(TARGET);
            fence.wait(gl);
            // Mesa makes draws wait during an upload, so they are let in between bands.
            upload(gl, panels, 64, |offset| {
                std::thread::sleep(std::time::Duration::from_micros(10));
                glow::PixelUnpackData::BufferOffset(offset as u32)
            });
            _ = done.send((edition, panels, Fence::new(gl)?));
        }
    }
    Ok(())
}

/// Gives the panels of a frame.
type Source<'gl> = Box<dyn FnMut(u32) -> Result<Panels> + 'gl>;

fn in_place(pbuffer: &Pbuffer, mut canvases: Canvases) -> Result<Source<'_>> {
    let (panels, mut shown) = (panels(pbuffer)?, None);
    Ok(Box::new(move |frame| {
        let edition = frame / FRAMES_AN_EDITION;
        if shown.replace(edition) != Some(edition) {
            let canvas = canvases.of(edition);
            // SAFETY: the context is current, and the canvas has all panels.
            unsafe {
                upload(pbuffer.gl(), panels, HEIGHT, |at| {
                    glow::PixelUnpackData::Slice(Some(&canvas[at..][..PANEL_BYTES]))
                })
            };
        }
        Ok(panels)
    }))
}

/// An edition is asked for one frame before it is due.
fn in_background(pbuffer: &Pbuffer, canvases: Canvases) -> Result<Source<'_>> {
    let sets = (0..SETS).map(|_| panels(pbuffer)).collect::<Result<Vec<_>>>()?;
    let ((commands, incoming), (outgoing, done)) = (channel(), channel::<Command>());
    let thread = pbuffer.beside(move |gl| painter(gl, canvases, incoming, outgoing))?;
    // The channel is closed before the thread is waited for.
    let (line, gl, mut asked, mut shown) = ((commands, thread), pbuffer.gl(), (0, None), None);
    Ok(Box::new(move |frame| {
        let (line, edition) = (&line, frame / FRAMES_AN_EDITION);
        let mut ask = |edition: u32| {
            if asked.1.replace(edition) != Some(edition) {
                asked.0 += 1;
                // SAFETY: the context is current.
                _ = line.0.send((edition, sets[asked.0 % SETS], unsafe { Fence::new(gl) }?));
            }
            anyhow::Ok(())
        };
        loop {
            if let Some((_, panels)) = shown.filter(|(shown, _)| *shown == edition) {
                return ask((frame + 1) / FRAMES_AN_EDITION).and(Ok(panels));
            }
            ask(edition)?;
            // SAFETY: the context is current.
            unsafe { gl.flush() };
            let (edition, panels, fence) = done.recv().context("the painter has ended")?;
            // SAFETY: as above.
            unsafe { fence.wait(gl) };
            shown = Some((edition, panels));
        }
    }))
}

fn load(pbuffer: &Pbuffer, twin: Twin) -> Result<DrawFrame<'_>> {
    let (gl, mut view) = (pbuffer.gl(), renderer::load(pbuffer, world(), twin)?);
    let program = assets::program(pbuffer, VERTEX_SHADER, FRAGMENT_SHADER)?;
    // SAFETY: the context is current.
    let (left, no_arrays) =
        unsafe { (gl.get_uniform_location(program, "left"), gl.create_vertex_array().map_err(Error::msg)?) };
    let canvases = Canvases { keeps_all: twin.is_timed, painted: BTreeMap::new() };
    let mut source = if twin.async_upload { in_background(pbuffer, canvases) } else { in_place(pbuffer, canvases) }?;
    Ok(Box::new(move |frame| {
        view(frame)?;
        let panels = source(frame)?;
        // SAFETY: the context is current, and the draw reads no array.
        unsafe {
            gl.use_program(Some(program));
            gl.bind_vertex_array(Some(no_arrays));
            for (panel, x) in panels.into_iter().zip([-0.95, 0.05]) {
                gl.bind_texture(glow::TEXTURE_2D, Some(panel));
                gl.uniform_1_f32(left.as_ref(), x);
                gl.draw_arrays(glow::TRIANGLE_STRIP, 0, 4);
            }
        }
        Ok(())
    }))
}
