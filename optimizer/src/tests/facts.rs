//! What a probe would find, as text. A line `where WORD...` stands for the facts of the frame's next draw, in order.
//!
//! Without words, a draw fills the left half of a 640x480 window at depth 0, is opaque, tests and writes depth, and
//! shows. A draw with no such line is not probed.
//!
//! | word | says |
//! |---|---|
//! | `x=A..B`, `z=Z` | where it is, with the viewport and the depth range going from -1 to 1 |
//! | `blends`, `adds`, `stencil`, `no-depth` | how it is combined with what is there |
//! | `solid`, `fades` | its alpha is always 1; it is below 1 in other frames |
//! | `hidden`, `covered` | no sample passed; none would after the later draws |
//! | `ties`, `self-ties`, `multipass` | its depths equal those of other draws, or its own |
//! | `moved=X` | its modelview is a translation along x |
//! | `uniform=NAME`, `int=NAME` | its program has this active `vec4` or `int` |
//! | `samples=N`, `shown=N`, `triangles=N` | how many samples passed, and would at last; how many triangles it has |
//! | `on-cleared`, `on-drawn`, `opaque-in-front`, `depth-only` | how it lies over the draws before it |
//! | `sprite=N` | it is two large triangles, N pixels high |

use crate::ir::facts::{Cover, DrawFacts};
use crate::ir::footprint::Footprint;
use crate::ir::frame::Frame;
use crate::ir::triangles::LargeTriangle;
use glam::{Mat4, Vec3, Vec4};
use glapi::gl;
use glstate::live::{Blend, DepthState, Factors, FixedVertex, Interface, Matrices, Setup, Uniform};
use std::rc::Rc;

fn blend(source: u32, destination: u32) -> Option<Blend> {
    Some(Blend { source: [source; 2], destination: [destination; 2], equation: [gl::FUNC_ADD; 2] })
}

fn facts(words: &str, has_program: bool) -> DrawFacts {
    let mut facts = DrawFacts {
        context: glstate::ContextId(1),
        setup: Setup {
            color_mask: [true; 4],
            depth_func: Some(gl::LESS),
            writes_depth: true,
            depth: DepthState {
                has_buffer: true,
                is_tested: true,
                func: gl::LESS,
                mask: true,
                clear_value: 1.0,
                range: [0.0, 1.0],
                ..DepthState::default()
            },
            has_color: true,
            outputs: 1,
            has_plain_target: true,
            viewport: reel::Rectangle::from_gl([0, 0, 640, 480]),
            fills_polygons: true,
            ..Setup::default()
        },
        matrices: None,
        fixed: (!has_program).then(Rc::default),
        interface: None,
        footprint: Footprint::unknown(),
        large_triangles: Vec::new(),
        placement: None,
        samples: 1000,
        shows_at_last: true,
        cover: Cover { triangles: 1, final_samples: 1000, ..Cover::default() },
        ties: false,
        is_multipass: false,
        ties_with_itself: false,
        is_solid: false,
        is_ever_translucent: false,
        material: Default::default(),
        object: None,
        track: Default::default(),
        variety: None,
    };
    let (mut interface, mut across, mut depth, mut moved) = (Interface::default(), [-1.0, -0.1], 0.0, 0.0);
    for word in words.split_whitespace() {
        match word.split_once('=').unwrap_or((word, "")) {
            ("x", range) => across = <[&str; 2]>::from(range.split_once("..").unwrap()).map(|end| end.parse().unwrap()),
            ("z", value) => depth = value.parse().unwrap(),
            ("moved", value) => moved = value.parse().unwrap(),
            ("blends", _) => facts.setup.blend = blend(gl::SRC_ALPHA, gl::ONE_MINUS_SRC_ALPHA),
            ("adds", _) => (facts.setup.blend, facts.setup.writes_depth) = (blend(gl::ONE, gl::ONE), false),
            ("stencil", _) => facts.setup.tests_stencil = true,
            ("no-depth", _) => {
                (facts.setup.depth_func, facts.setup.writes_depth, facts.setup.depth.is_tested) = (None, false, false)
            }
            ("solid", _) => facts.is_solid = true,
            ("fades", _) => facts.is_ever_translucent = true,
            ("hidden", _) => (facts.samples, facts.shows_at_last) = (0, false),
            ("covered", _) => facts.shows_at_last = false,
            ("ties", _) => facts.ties = true,
            ("self-ties", _) => facts.ties_with_itself = true,
            ("multipass", _) => facts.is_multipass = true,
            ("samples", count) => [facts.samples, facts.cover.final_samples] = [count.parse().unwrap(); 2],
            ("shown", count) => facts.cover.final_samples = count.parse().unwrap(),
            ("triangles", count) => facts.cover.triangles = count.parse().unwrap(),
            ("on-cleared", _) => facts.cover.is_all_on_cleared = true,
            ("on-drawn", _) => facts.cover.is_all_on_drawn = true,
            ("opaque-in-front", _) => facts.cover.is_opaque_in_front = true,
            ("depth-only", _) => facts.setup.has_color = false,
            ("sprite", height) => {
                let (units, factors) = (vec![(0, [0; 4])], vec![[Factors { texel: true, previous: true }; 2]]);
                let triangle = |nth| LargeTriangle {
                    nth,
                    area: 20000.0,
                    height: height.parse().unwrap(),
                    reaches_behind_eye: false,
                };
                (facts.large_triangles, facts.cover.triangles) = ([0, 1].map(triangle).into(), 2);
                facts.fixed = Some(Rc::new(FixedVertex { units, factors, ..FixedVertex::default() }));
            }
            (kind @ ("uniform" | "int"), name) => interface.uniforms.push(Uniform {
                name: name.to_owned(),
                ty: if kind == "int" { gl::INT } else { gl::FLOAT_VEC4 },
                block: None,
                offset: 0,
                matrix_stride: 0,
                is_row_major: false,
            }),
            _ => panic!("{word} is no fact"),
        }
    }
    let corners = [(across[0], -1.0), (across[1], -1.0), (across[1], 1.0)].map(|(x, y)| Vec4::new(x, y, depth, 1.0));
    let modelview = Mat4::from_translation(Vec3::X * moved);
    DrawFacts {
        footprint: Footprint::of(&corners, 3, &facts.setup),
        matrices: Some(Rc::new(Matrices { modelview, projection: Mat4::IDENTITY, normal: Vec3::Z })),
        interface: has_program.then(|| Rc::new(interface)),
        ..facts
    }
}

/// A draw that the lifter has pinned stays without facts, as it would in a real probe.
pub fn attach(text: &str, frame: &mut Frame) {
    let lines = text.split(['\n', ';']).filter_map(|line| line.trim().strip_prefix("where"));
    for (draw, words) in frame.draws_mut().zip(lines) {
        if draw.facts().err() == Some(crate::ir::facts::UNPROBED) {
            draw.facts = Ok(facts(words, draw.program.is_some()));
        }
    }
}
