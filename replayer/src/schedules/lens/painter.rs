//! Paints cells of an atlas into the bound target, in the program's context and leaving its state as it was.

use super::Layout;
use super::atlas::Atlas;
use super::cells::Cell;
use crate::undo::{Undo, generate};
use anyhow::{Result, ensure};
use driver::{Live, gl};
use glam::{IVec2, Vec2};
use glapi::{f, gl};
use reel::marks::COLOUR_ATTACHMENTS;
use rustc_hash::FxHashMap;

/// What the shader does. It is made for that alone, since a software renderer pays for every instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Style {
    /// Side by side, each view is painted by itself.
    pub layout: Layout,
    pub is_round: bool,
    pub fades: bool,
    pub blurs: bool,
    /// Each pixel takes one texel. Filtering would add an error that formats of few bits round into a whole step.
    pub copies: bool,
}

pub struct Stroke {
    pub style: Style,
    /// For views that share pixels, the first one's.
    pub cell: Cell,
    /// The corners that the whole view would have in the target, and those of the pixels to paint.
    pub view: [Vec2; 2],
    pub area: [IVec2; 2],
    pub edge: f32,
    /// In texels.
    pub blur: f32,
    /// The step from view to view, how many are in a row, and how many there are.
    pub views: (IVec2, usize, usize),
    pub slant_and_phase: [f32; 2],
    /// The rows of the screen, which count from its top, start at the bottom of the target.
    pub is_flipped: bool,
}

/// Which attachments are painted. Each is read from the texture unit of its number, and goes to the output of that.
type Colours = [bool; COLOUR_ATTACHMENTS];

fn count(colours: Colours) -> usize {
    colours.iter().rposition(|&is_painted| is_painted).map_or(0, |last| last + 1)
}

#[derive(Default)]
pub struct Painter {
    /// The program, and the location of its numbers.
    programs: FxHashMap<(Style, Colours), (u32, u32)>,
    vertex_array: u32,
}

const VERTEX_SHADER: &str =
    "void main() { gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0); }";

fn fragment_shader(style: Style, painted: Colours) -> String {
    let colours = count(painted);
    let mut text = format!(
        "uniform vec4 n[6];\nuniform sampler2D image[{colours}];\nlayout(location = 0) out vec4 pixel[{colours}];\n\
         vec2 block(float view) {{ view = floor(mod(view + 0.001, n[2].w)); float row = floor((view + 0.5) / n[2].z);\n\
         return vec2(view - row * n[2].z, row) * n[2].xy; }}\n\
         void main() {{\nvec2 at = gl_FragCoord.xy * n[0].xy + n[0].zw, off = abs(gl_FragCoord.xy - n[3].xy) * n[3].zw;\n\
         float row = floor(n[5].z + n[5].w * gl_FragCoord.y), first = 3.0 * floor(gl_FragCoord.x) + n[5].x * row + n[5].y;\n\
         float out_by = {};\n",
        if style.is_round { "length(off)" } else { "max(off.x, off.y)" }
    );
    text.extend(style.is_round.then_some("if (out_by > 1.0) discard;\n"));
    for colour in (0..colours).filter(|&colour| painted[colour]) {
        let sample = |block: &str| {
            let tap = |step: &str| format!("texture(image[{colour}], clamp(at{step}, n[1].xy, n[1].zw){block})");
            let taps = [" + n[4].zw", " - n[4].zw", " + vec2(n[4].z, -n[4].w)", " - vec2(n[4].z, -n[4].w)"].map(tap);
            if style.blurs { format!("(0.25 * ({}))", taps.join(" + ")) } else { tap("") }
        };
        let [red, green, blue] = [0, 1, 2].map(|subpixel| sample(&format!(" + block(first + {subpixel}.0)")));
        text += &match style.layout {
            Layout::SideBySide if style.copies => format!(
                "pixel[{colour}] = texelFetch(image[{colour}], \
                 ivec2(clamp(at, n[1].xy, n[1].zw) * vec2(textureSize(image[{colour}], 0))), 0);\n"
            ),
            Layout::SideBySide => format!("pixel[{colour}] = {};\n", sample("")),
            Layout::Interlaced => format!("pixel[{colour}] = {};\n", sample(" + block(row + n[5].y)")),
            Layout::Lenticular => format!("pixel[{colour}] = vec4({red}.r, {green}.g, {blue}.ba);\n"),
        };
        text.extend(style.fades.then(|| format!("pixel[{colour}].a = smoothstep(0.0, n[4].x, 1.0 - out_by);\n")));
    }
    text + "}\n"
}

/// Leaves it in use.
fn link(live: &Live, style: Style, colours: Colours) -> Result<(u32, u32)> {
    let head = if live.version.es { "#version 300 es\nprecision highp float;\n" } else { "#version 330\n" };
    let (mut status, units) = (0u32, Vec::from_iter(0..count(colours) as u32));
    // SAFETY: each text ends in a NUL, the status is one integer, and the count is the list's.
    unsafe {
        let program = gl!(live, glCreateProgram()) as u32;
        for (kind, source) in
            [(gl::VERTEX_SHADER, VERTEX_SHADER), (gl::FRAGMENT_SHADER, &fragment_shader(style, colours))]
        {
            let (shader, text) = (gl!(live, glCreateShader(kind)), format!("{head}{source}\0"));
            gl!(live, glShaderSource(shader, 1, [text.as_ptr()].as_ptr(), 0));
            gl!(live, glCompileShader(shader));
            gl!(live, glAttachShader(program, shader));
            gl!(live, glDeleteShader(shader));
        }
        gl!(live, glLinkProgram(program));
        gl!(live, glGetProgramiv(program, gl::LINK_STATUS, &raw mut status));
        ensure!(status != 0, "the driver refuses the shader that puts the views together");
        gl!(live, glUseProgram(program));
        gl!(
            live,
            glUniform1iv(gl!(live, glGetUniformLocation(program, c"image".as_ptr())), units.len(), units.as_ptr())
        );
        Ok((program, gl!(live, glGetUniformLocation(program, c"n".as_ptr())) as u32))
    }
}

fn numbers(stroke: &Stroke, atlas: Vec2) -> [[f32; 4]; 6] {
    let Stroke { cell, view: [low, high], views: (block, columns, count), slant_and_phase: [slant, phase], .. } =
        *stroke;
    let pair = |a: Vec2, b: Vec2| [a.x, a.y, b.x, b.y];
    let (texels, start) = (cell.whole.as_vec2() / (high - low), cell.at.as_vec2());
    let [from, to] = cell.bounds().map(|part| low + part * (high - low));
    [
        pair(texels / atlas, (start - cell.corner.as_vec2() - low * texels) / atlas),
        pair((start + 0.5) / atlas, (start + cell.size.as_vec2() - 0.5) / atlas),
        pair(block.as_vec2() / atlas, Vec2::new(columns as f32, count as f32)),
        pair(from.midpoint(to), 2.0 / (to - from)),
        pair(Vec2::splat(stroke.edge), stroke.blur / atlas),
        if stroke.is_flipped { [slant, phase, 0.0, 1.0] } else { [slant, phase, high.y, -1.0] },
    ]
}

/// Turns off all that would keep a fragment from reaching the target as it is.
fn clear_the_way(live: &Live, undo: &mut Undo) {
    let everywhere = [
        gl::DEPTH_TEST,
        gl::STENCIL_TEST,
        gl::CULL_FACE,
        gl::RASTERIZER_DISCARD,
        gl::SAMPLE_ALPHA_TO_COVERAGE,
        gl::SAMPLE_COVERAGE,
    ];
    let desktop = [gl::COLOR_LOGIC_OP, gl::POLYGON_SMOOTH]
        .into_iter()
        .chain(gl::CLIP_DISTANCE0..=gl::CLIP_DISTANCE7)
        .filter(|_| !live.version.es);
    let fixed = [gl::ALPHA_TEST, gl::POLYGON_STIPPLE].into_iter().filter(|_| live.fixed_function);
    everywhere.into_iter().chain(desktop).chain(fixed).for_each(|cap| undo.switch(live, cap, false));
    undo.switch(live, gl::SCISSOR_TEST, true);
    undo.state(live, f::glColorMask, &[1; 4], gl::COLOR_WRITEMASK);
    if !live.version.es {
        undo.bind(live, f::glPolygonMode, [gl::FRONT_AND_BACK, gl::FILL], gl::POLYGON_MODE);
    }
}

impl Painter {
    pub fn paint(&mut self, live: &Live, atlas: &Atlas, strokes: impl Iterator<Item = Stroke>) -> Result<()> {
        let (mut undo, colours) = (Undo::default(), atlas.textures.map(|texture| texture != 0));
        if self.vertex_array == 0 {
            self.vertex_array = generate(live, f::glGenVertexArrays);
        }
        clear_the_way(live, &mut undo);
        undo.state(live, f::glBindVertexArray, &[self.vertex_array], gl::VERTEX_ARRAY_BINDING);
        undo.state(live, f::glUseProgram, &[0], gl::CURRENT_PROGRAM);
        for (unit, &texture) in (0..).zip(&atlas.textures).filter(|(_, texture)| **texture != 0) {
            undo.state(live, f::glActiveTexture, &[gl::TEXTURE0 + unit], gl::ACTIVE_TEXTURE);
            undo.bind(live, f::glBindTexture, [gl::TEXTURE_2D, texture], gl::TEXTURE_BINDING_2D);
            undo.bind(live, f::glBindSampler, [unit, 0], gl::SAMPLER_BINDING);
        }
        for stroke in strokes {
            let known = self.programs.get(&(stroke.style, colours)).copied();
            let (program, location) = known.map_or_else(|| link(live, stroke.style, colours), Ok)?;
            self.programs.insert((stroke.style, colours), (program, location));
            let area = [stroke.area[0], stroke.area[1] - stroke.area[0]]
                .map(|pair| pair.to_array().map(|number| number as u32));
            undo.state(live, f::glViewport, area.as_flattened(), gl::VIEWPORT);
            undo.state(live, f::glScissor, area.as_flattened(), gl::SCISSOR_BOX);
            undo.switch(live, gl::BLEND, stroke.style.fades);
            if stroke.style.fades {
                let factors = [gl::BLEND_SRC_RGB, gl::BLEND_DST_RGB, gl::BLEND_SRC_ALPHA, gl::BLEND_DST_ALPHA]
                    .map(|pname| live.integer(pname));
                undo.set(
                    live,
                    f::glBlendFuncSeparate,
                    &[gl::SRC_ALPHA, gl::ONE_MINUS_SRC_ALPHA, gl::ZERO, gl::ONE],
                    &factors,
                );
                let equations = [gl::BLEND_EQUATION_RGB, gl::BLEND_EQUATION_ALPHA].map(|pname| live.integer(pname));
                undo.set(live, f::glBlendEquationSeparate, &[gl::FUNC_ADD; 2], &equations);
            }
            // SAFETY: the count is the array's, and the draw reads no array.
            unsafe {
                gl!(live, glUseProgram(program));
                gl!(live, glUniform4fv(location, 6, numbers(&stroke, atlas.size.as_vec2()).as_ptr()));
                gl!(live, glDrawArrays(gl::TRIANGLES, 0, 3));
                gl!(live, glUseProgram(0));
            }
        }
        undo.run(live);
        Ok(())
    }
}
