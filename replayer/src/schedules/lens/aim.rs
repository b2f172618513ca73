//! Points the program's draws at a cell: its framebuffer, viewport, scissor, widths and projection.

use super::cells::Cell;
use crate::probe::draw_buffers;
use crate::schedules::framebuffers::set_draw_buffers;
use driver::{Live, gl};
use glam::{IVec2, Mat4, Vec4};
use glapi::gl;
use reel::marks::{COLOUR_ATTACHMENTS, FRAGMENT_UNIFORM, VERTEX_UNIFORM};
use rustc_hash::FxHashMap;

/// A change of clip-space positions.
#[derive(Clone, Copy, PartialEq)]
pub struct Warp {
    /// Adds so much of w, and then a constant, to x.
    pub shift: [f32; 2],
    /// The part of the depth range, from -1 to 1, that is not clipped.
    pub depths: [f32; 2],
}

impl Warp {
    pub const NONE: Warp = Warp { shift: [0.0; 2], depths: [-1.0, 1.0] };

    /// As [`VERTEX_UNIFORM`] takes it.
    fn vector(self) -> [f32; 4] {
        let (middle, half) = (self.depths[0].midpoint(self.depths[1]), (self.depths[1] - self.depths[0]) / 2.0);
        [self.shift[0], self.shift[1], 1.0 / half - 1.0, -middle / half]
    }
}

/// The program's own state.
#[derive(Clone, Copy)]
struct Own {
    framebuffer: u32,
    draw_buffers: [u32; COLOUR_ATTACHMENTS],
    viewport: [IVec2; 2],
    is_scissored: bool,
    scissor: [IVec2; 2],
    depth_range: [f32; 2],
    /// Of lines and of points.
    widths: [f32; 2],
}

#[derive(Default)]
pub struct Aim {
    /// While ours is set, with the framebuffer that is bound.
    held: Option<(Own, u32)>,
    /// The locations of a lens's two uniforms, by program.
    locations: FxHashMap<u32, [u32; 2]>,
}

fn floats(live: &Live, pname: u32) -> [f32; 16] {
    let mut values = [0f32; 16];
    // SAFETY: no state is larger than a matrix.
    unsafe { gl!(live, glGetFloatv(pname, values.as_mut_ptr())) };
    values
}

fn corners(live: &Live, pname: u32) -> [IVec2; 2] {
    let [x, y, width, height, ..] = live.integers(pname);
    [IVec2::new(x, y), IVec2::new(x, y).saturating_add(IVec2::new(width, height))]
}

fn set_areas(live: &Live, viewport: [IVec2; 2], scissor: [IVec2; 2]) {
    for (func, [low, high]) in [(glapi::f::glViewport, viewport), (glapi::f::glScissor, scissor)] {
        let size = high.saturating_sub(low).max(IVec2::ZERO);
        // SAFETY: no pointers.
        unsafe { live.gl.call(func, &[low.x, low.y, size.x, size.y].map(|number| number as u64)) };
    }
}

fn set_widths(live: &Live, [line, point]: [f32; 2]) {
    // SAFETY: no pointers.
    unsafe {
        gl!(live, glLineWidth(line));
        if !live.version.es {
            gl!(live, glPointSize(point));
        }
    }
}

fn set_depth_range(live: &Live, [near, far]: [f32; 2]) {
    // SAFETY: no pointers.
    unsafe {
        if live.version.es {
            gl!(live, glDepthRangef(near, far))
        } else {
            gl!(live, glDepthRange(f64::from(near), f64::from(far)))
        }
    };
}

impl Aim {
    fn own(&mut self, live: &Live) -> Own {
        let (own, _) = self.held.get_or_insert_with(|| {
            let ([near, far, ..], point) =
                (floats(live, gl::DEPTH_RANGE), if live.version.es { 1.0 } else { floats(live, gl::POINT_SIZE)[0] });
            let own = Own {
                framebuffer: live.integer(gl::DRAW_FRAMEBUFFER_BINDING),
                draw_buffers: draw_buffers(live),
                viewport: corners(live, gl::VIEWPORT),
                is_scissored: live.is_enabled(gl::SCISSOR_TEST),
                scissor: corners(live, gl::SCISSOR_BOX),
                depth_range: [near, far],
                widths: [floats(live, gl::LINE_WIDTH)[0], point],
            };
            (own, own.framebuffer)
        });
        *own
    }

    /// Binds a framebuffer. One of ours gets the program's draw buffers.
    fn hold(&mut self, live: &Live, framebuffer: u32) -> Own {
        let own = self.own(live);
        if self.held.replace((own, framebuffer)).is_some_and(|(_, bound)| bound != framebuffer) {
            // SAFETY: no pointers.
            unsafe { gl!(live, glBindFramebuffer(gl::DRAW_FRAMEBUFFER, framebuffer)) };
            if ![0, own.framebuffer].contains(&framebuffer) && draw_buffers(live) != own.draw_buffers {
                set_draw_buffers(live, own.draw_buffers);
            }
        }
        own
    }

    /// For each of the program's draw buffers, the number of its attachment.
    pub fn attachments(&mut self, live: &Live) -> [Option<usize>; COLOUR_ATTACHMENTS] {
        self.own(live).draw_buffers.map(|buffer| Some(buffer.checked_sub(gl::COLOR_ATTACHMENT0)? as usize))
    }

    /// Those of `bits` that a clear would overwrite wholly, in a target of `size`.
    pub fn wholly_cleared(&mut self, live: &Live, bits: u32, size: IVec2) -> u32 {
        let Own { is_scissored, scissor: [low, high], .. } = self.own(live);
        if is_scissored && (low.max_element() > 0 || high.cmplt(size).any()) {
            return 0;
        }
        let masks = [
            (gl::COLOR_BUFFER_BIT, !live.integers(gl::COLOR_WRITEMASK)[..4].contains(&0)),
            (gl::DEPTH_BUFFER_BIT, live.integer(gl::DEPTH_WRITEMASK) != 0),
            (gl::STENCIL_BUFFER_BIT, live.integer(gl::STENCIL_WRITEMASK) as u8 == u8::MAX),
        ];
        masks.into_iter().filter(|(_, is_open)| *is_open).map(|(bit, _)| bit & bits).sum()
    }

    /// The framebuffer that the program has bound.
    pub fn target(&self, live: &Live) -> u32 {
        self.held.map_or_else(|| live.integer(gl::DRAW_FRAMEBUFFER_BINDING), |(own, _)| own.framebuffer)
    }

    /// Binds a framebuffer for clearing. Returns whether the program's scissor is off, so that all of it can be.
    pub fn at_all(&mut self, live: &Live, framebuffer: u32) -> bool {
        // SAFETY: no pointers.
        unsafe {
            (!self.hold(live, framebuffer).is_scissored).then(|| gl!(live, glDisable(gl::SCISSOR_TEST))).is_some()
        }
    }

    /// `size` is the program's target's. With `one_pixel`, the rest is not filled.
    pub fn at(
        &mut self,
        live: &Live,
        (framebuffer, cell): (u32, &Cell),
        size: IVec2,
        has_width: bool,
        one_pixel: bool,
    ) {
        let own = self.hold(live, framebuffer);
        let [low, high] =
            if own.is_scissored { own.scissor } else { [IVec2::ZERO, size] }.map(|corner| cell.place(corner, size));
        let scissor =
            if one_pixel { [cell.at, cell.at + 1] } else { [low.max(cell.at), high.min(cell.at + cell.size)] };
        set_areas(live, own.viewport.map(|corner| cell.place(corner, size)), scissor);
        // SAFETY: no pointers.
        unsafe { gl!(live, glEnable(gl::SCISSOR_TEST)) };
        if has_width {
            set_widths(
                live,
                own.widths.map(|width| width * (cell.whole.as_vec2() / size.as_vec2()).element_product().sqrt()),
            );
        }
    }

    /// Sets the warp for one draw at `cell`. The sizes are those of the program's target and of the atlas. Returns
    /// whether [`Aim::unwarp`] has to follow the draw.
    pub fn warp(&mut self, live: &Live, warp: Warp, cell: &Cell, [size, atlas]: [IVec2; 2]) -> bool {
        let (program, vector, ratio) =
            (live.integer(gl::CURRENT_PROGRAM), warp.vector(), size.as_vec2() / cell.whole.as_vec2());
        // SAFETY: the names are C strings, and each count is its array's.
        unsafe {
            let find = || {
                [VERTEX_UNIFORM, FRAGMENT_UNIFORM]
                    .map(|name| gl!(live, glGetUniformLocation(program, name.as_ptr())) as u32)
            };
            let [lens, pixel] =
                if program == 0 { [u32::MAX; 2] } else { *self.locations.entry(program).or_insert_with(find) };
            // Depths stay what they would be without the warp.
            if let Some((Own { depth_range: [near, far], .. }, _)) =
                self.held.filter(|_| program == 0 || lens != u32::MAX)
            {
                set_depth_range(live, warp.depths.map(|depth| near + (far - near) * (depth + 1.0) / 2.0));
            }
            if program != 0 {
                let (growth, origin) =
                    (ratio.element_product().sqrt().recip() - 1.0, (cell.corner - cell.at).as_vec2() * ratio);
                gl!(live, glUniform4fv(lens, 2, [vector, [growth; 4]].as_ptr()));
                let from_top = size.y as f32 - atlas.y as f32 * ratio.y - origin.y;
                let vectors = [origin.y, from_top].map(|y| [ratio.x - 1.0, ratio.y - 1.0, origin.x, y]);
                gl!(live, glUniform4fv(pixel, 2, vectors.as_ptr()));
            }
            if program != 0 || !live.fixed_function || warp == Warp::NONE {
                return false;
            }
            let rows = Mat4::from_cols_array(&floats(live, gl::PROJECTION_MATRIX)).transpose();
            let x = rows.x_axis + vector[0] * rows.w_axis + vector[1] * Vec4::W;
            let z = rows.z_axis * (1.0 + vector[2]) + vector[3] * rows.w_axis;
            with_projection(live, || {
                gl!(live, glPushMatrix());
                gl!(live, glLoadMatrixf(Mat4 { x_axis: x, z_axis: z, ..rows }.transpose().to_cols_array().as_ptr()));
            });
        }
        true
    }

    pub fn unwarp(live: &Live) {
        // SAFETY: no pointers.
        with_projection(live, || _ = unsafe { gl!(live, glPopMatrix()) });
    }

    /// Gives the program its own back.
    pub fn release(&mut self, live: &Live) {
        let Some((own, _)) = self.held else { return };
        self.hold(live, own.framebuffer);
        set_areas(live, own.viewport, own.scissor);
        set_widths(live, own.widths);
        set_depth_range(live, own.depth_range);
        // SAFETY: no pointers.
        unsafe {
            if own.is_scissored {
                gl!(live, glEnable(gl::SCISSOR_TEST))
            } else {
                gl!(live, glDisable(gl::SCISSOR_TEST))
            }
        };
        self.held = None;
    }
}

fn with_projection(live: &Live, work: impl FnOnce()) {
    // SAFETY: no pointers.
    let (mode, select) = (live.integer(gl::MATRIX_MODE), |mode: u32| unsafe { gl!(live, glMatrixMode(mode)) });
    select(gl::PROJECTION);
    work();
    select(mode);
}
