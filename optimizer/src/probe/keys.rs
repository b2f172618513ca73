//! What a draw's material and object are known by in other frames. Only state that the draw uses goes into a key, since an
//! excerpt may lack the rest.

use crate::glsl::{Input, Place};
use crate::ir::facts::{DrawFacts, Material};
use crate::ir::frame::Draw;
use crate::ir::track::ObjectKey;
use glapi::state::Key;
use glapi::{Class, f, gl};
use glstate::Version;
use glstate::digest::digest;
use rustc_hash::FxHashMap;

/// Those that it samples, if the graph is wanted.
pub fn textures(draw: &Draw) -> impl Iterator<Item = &Version> {
    draw.access.iter().flat_map(|access| &access.reads).filter(|read| read.object.class == Class::Texture)
}

fn mesh(draw: &Draw) -> Option<u64> {
    draw.meshes().ok().map(|(_, meshes)| meshes[0].digest)
}

pub fn material(draw: &Draw) -> Material {
    let alpha_test = draw.state.settings.get(Key::new(f::glEnable, gl::ALPHA_TEST, 0));
    let tests_alpha = alpha_test.is_some_and(|setting| setting.call().func == f::glEnable);
    let names = Vec::from_iter(textures(draw).map(|texture| texture.object.name));
    let shading = digest((draw.state.selectors.program, names, tests_alpha));
    let diffuse = Place::Material(Key::new(f::glMaterialf, gl::FRONT, gl::DIFFUSE), [""; 3]);
    let alpha =
        |place| Input { name: String::new(), columns: 1, rows: 4, place }.read(draw).map_or(1.0, |color| color[3]);
    Material {
        id: digest((shading, [Place::Color, diffuse].map(alpha).map(f32::to_bits), has_vertex_colors(draw))),
        on_mesh: mesh(draw).map(|mesh| digest((shading, mesh, "on a mesh"))),
    }
}

/// The keys of programs. Each is worked out once, since it takes in the sources.
#[derive(Default)]
pub struct Programs(FxHashMap<u64, u64>);

impl Programs {
    pub fn key(&mut self, draw: &Draw) -> Option<u64> {
        let (program, name) = (draw.program.as_ref()?, draw.state.selectors.program);
        Some(*self.0.entry(program.id).or_insert_with(|| digest((name, &program.stages))))
    }
}

fn has_vertex_colors(draw: &Draw) -> bool {
    draw.meshes().is_ok_and(|(_, meshes)| meshes[0].layout.slots() & glapi::Slot::COLOR.bit() != 0)
}

/// `draws` are all of a frame's that were probed.
pub fn number_objects(draws: &mut [(&Draw, DrawFacts)]) {
    let mut counts = FxHashMap::<u64, u32>::default();
    for (draw, facts) in draws.iter_mut() {
        // A shadow map or a mirror has the same objects under another camera.
        let view = (facts.setup.is_window, facts.setup.viewport.to_gl(), facts.setup.tests_stencil);
        facts.object = mesh(draw).map(|mesh| {
            let mesh = digest((mesh, draw.state.selectors.program, view));
            let count = counts.entry(mesh).or_default();
            ObjectKey { mesh, nth: std::mem::replace(count, *count + 1), copies: 0 }
        });
    }
    for object in draws.iter_mut().filter_map(|(_, facts)| facts.object.as_mut()) {
        object.copies = counts[&object.mesh];
    }
}
