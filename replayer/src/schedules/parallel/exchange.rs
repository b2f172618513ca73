//! Carries the tiles of a render pass between a framebuffer object and the shared memory. It works in the program's
//! context, since no other has that framebuffer, and leaves its state as it was.

use crate::schedules::framebuffers::{attach_texture, copy_colour, copy_depth, drawing_to};
use crate::undo::{Undo, generate};
use driver::{Live, gl};
use glam::IVec2;
use glapi::{f, gl};
use reel::marks::{Plane, RenderPass};
use reel::{Rectangle, Size};

/// A texture that pixels pass through, since they cannot be uploaded to a renderbuffer.
struct Stage {
    context: u32,
    plane: Plane,
    size: Size,
    framebuffer: u32,
    texture: u32,
}

/// They last from play to play.
#[derive(Default)]
pub struct Stages(Vec<Stage>);

fn colour_number(plane: Plane) -> Option<usize> {
    (!plane.has(gl::DEPTH_ATTACHMENT)).then(|| (plane.attachment - gl::COLOR_ATTACHMENT0) as usize)
}

impl Stages {
    fn of(&mut self, live: &Live, context: u32, plane: Plane, size: Size) -> &Stage {
        let known = self.0.iter().position(|stage| (stage.context, stage.plane, stage.size) == (context, plane, size));
        if known.is_none() {
            let (framebuffer, sides) =
                (generate(live, f::glGenFramebuffers), IVec2::new(size.width as i32, size.height as i32));
            let texture = drawing_to(live, framebuffer, colour_number(plane).into_iter(), || {
                attach_texture(live, plane.attachment, plane.internal, sides)
            });
            self.0.push(Stage { context, plane, size, framebuffer, texture });
        }
        &self.0[known.unwrap_or(self.0.len() - 1)]
    }
}

/// The tiles of a pass in memory: plane by plane, and in each tile by tile.
pub struct Exchange<'a> {
    pub pass: &'a RenderPass,
    pub tiles: &'a [Rectangle],
    pub memory: *mut u8,
}

impl Exchange<'_> {
    /// Each plane of each tile that has pixels, with the tile's number and its place in memory.
    fn pieces(&self) -> impl Iterator<Item = (Plane, usize, Rectangle, *mut u8)> {
        let all =
            self.pass.planes.iter().flat_map(|&plane| self.tiles.iter().enumerate().map(move |tile| (plane, tile)));
        let with_pixels = all.filter(|(_, (_, tile))| tile.width() > 0 && tile.height() > 0);
        with_pixels.scan(self.memory, |next, (plane, (number, &tile))| {
            let end = next.wrapping_add(tile.width() as usize * tile.height() as usize * plane.bytes as usize);
            Some((plane, number, tile, std::mem::replace(next, end)))
        })
    }

    /// Reads a tile of the framebuffer that is bound for drawing.
    ///
    /// # Safety
    /// The memory has room for all tiles, and nobody else touches this one's.
    pub unsafe fn give(&self, live: &Live, ours: usize) {
        let mut undo = Undo::default();
        let target = live.integer(gl::DRAW_FRAMEBUFFER_BINDING);
        undo.bind(live, f::glBindFramebuffer, [gl::READ_FRAMEBUFFER, target], gl::READ_FRAMEBUFFER_BINDING);
        if !live.version.es {
            undo.bind(live, f::glPixelStorei, [gl::PACK_SWAP_BYTES, 0], gl::PACK_SWAP_BYTES);
            undo.bind(live, f::glClampColor, [gl::CLAMP_READ_COLOR, gl::FIXED_ONLY], gl::CLAMP_READ_COLOR);
        }
        live.with_plain_packing(|| {
            for (plane, _, tile, pixels) in self.pieces().filter(|(_, number, ..)| *number == ours) {
                if colour_number(plane).is_some() {
                    undo.state(live, f::glReadBuffer, &[plane.attachment], gl::READ_BUFFER);
                }
                let [x, y, width, height] = tile.to_gl();
                // SAFETY: rows are packed tightly, and the rest is the caller's.
                unsafe { gl!(live, glReadPixels(x, y, width, height, plane.format, plane.ty, pixels)) };
            }
        });
        undo.run(live);
    }

    /// Writes all other tiles into that framebuffer.
    ///
    /// # Safety
    /// The memory has all tiles, and nobody writes to it.
    pub unsafe fn take(&self, live: &Live, ours: usize, stages: &mut Stages, context: u32) {
        let (mut undo, target) = (Undo::default(), live.integer(gl::DRAW_FRAMEBUFFER_BINDING));
        let layout = [gl::UNPACK_ALIGNMENT, gl::UNPACK_ROW_LENGTH, gl::UNPACK_SKIP_PIXELS, gl::UNPACK_SKIP_ROWS];
        for pname in layout.into_iter().chain((!live.version.es).then_some(gl::UNPACK_SWAP_BYTES)) {
            undo.bind(live, f::glPixelStorei, [pname, u32::from(pname == gl::UNPACK_ALIGNMENT)], pname);
        }
        undo.bind(live, f::glBindBuffer, [gl::PIXEL_UNPACK_BUFFER, 0], gl::PIXEL_UNPACK_BUFFER_BINDING);
        undo.switch(live, gl::RASTERIZER_DISCARD, false);
        if !live.version.es {
            undo.switch(live, gl::FRAMEBUFFER_SRGB, false);
        }
        // This also turns off the pixel transfer, which acts on uploads too.
        live.with_plain_packing(|| {
            for (plane, _, tile, pixels) in self.pieces().filter(|(_, number, ..)| *number != ours) {
                let (stage, [x, y, width, height]) = (stages.of(live, context, plane, self.pass.size), tile.to_gl());
                undo.bind(live, f::glBindTexture, [gl::TEXTURE_2D, stage.texture], gl::TEXTURE_BINDING_2D);
                // SAFETY: rows are packed tightly, and the rest is the caller's.
                unsafe {
                    gl!(live, glTexSubImage2D(gl::TEXTURE_2D, 0, x, y, width, height, plane.format, plane.ty, pixels))
                };
                let corners = [IVec2::new(tile.left, tile.bottom), IVec2::new(tile.right, tile.top)];
                let (from, to) = ((stage.framebuffer, corners), (target, corners));
                let stencil = if plane.has(gl::STENCIL_ATTACHMENT) { gl::STENCIL_BUFFER_BIT } else { 0 };
                match colour_number(plane) {
                    Some(number) => copy_colour(live, from, to, number),
                    None => copy_depth(live, from, to, gl::DEPTH_BUFFER_BIT | stencil),
                }
            }
        });
        undo.run(live);
    }
}
