//! For the fuzzer, which has no driver to say what is active in a program.

use super::constants::{Foldable, folded};
use super::fragment::FragmentStage;
use super::instancing::Instanced;
use super::reflection::Reflection;
use super::source::Source;
use super::sprites::Shaders;
use super::{grouping, lens, outputs, usage};
use crate::ir::program::{Stage, Usage};
use glapi::gl;
use glstate::live::{Interface, Uniform, UniformBlock, VertexInput};
use reel::Calls;
use std::rc::Rc;

/// Takes `text` for both stages of a program, and all that it declares for active.
pub fn rewrite_every_way(text: &str) {
    let stages = [gl::VERTEX_SHADER, gl::FRAGMENT_SHADER]
        .map(|kind| usage::Shader::new(Stage { kind, source: text.into() }, Rc::default()));
    let (mut program, source) = (usage::link(0, stages.into(), Calls::default()), Source::new(text));
    let mut interface = Interface::default();
    for (place, declared) in (0..).zip(&source.uniforms) {
        let name = source.at(declared.name).to_owned();
        let ty = if source.at(declared.ty.end - 1) == "mat4" { gl::FLOAT_MAT4 } else { gl::FLOAT_VEC3 };
        let (block, offset) = (declared.block, 64 * place);
        program.add_uniform(&name);
        interface.uniforms.push(Uniform { name, ty, block, offset, matrix_stride: 16, is_row_major: false });
    }
    let size = 64 * source.uniforms.len() as u32;
    interface.blocks.extend(source.blocks.iter().map(|block| UniformBlock {
        name: block.name.into(),
        binding: 0,
        size,
    }));
    let attribute =
        |(location, at)| VertexInput { name: source.at(at + 2).into(), ty: gl::FLOAT_VEC4, count: 1, location };
    interface.attributes.extend((0..4).zip(source.occurrences(&["in"])).map(attribute));

    _ = (program.code.has(Usage::WritesMemory), program.code.samplers());
    _ = lens::rewritten(&program);
    _ = (FragmentStage::of(&program), outputs::depth_only(&program), outputs::without(&program, !1));
    _ = folded(&program, &Vec::from_iter(Foldable::all(&program, &interface).iter().map(|it| (it, "vec3(0.0)"))));
    _ = Shaders::of(&program).map(|shaders| shaders.lookups(&program, &|_| true));
    for (index, block) in interface.blocks.iter().enumerate() {
        if let Ok(mut members) = grouping::members(&program, &interface, index) {
            let rest = members.split_off(members.len() / 2);
            _ = grouping::split_block(&program, &block.name, &[("frame", 1, members), ("draw", 2, rest)]);
        }
    }
    if let Ok(reflection) = Reflection::new(Rc::new(program), Rc::new(interface), Vec::new()) {
        _ = grouping::pack_loose(&reflection.program, "draw", &reflection.inputs);
        _ = Instanced::new(&reflection, reflection.inputs.clone(), 0);
    }
}
