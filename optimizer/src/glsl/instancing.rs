//! Rewrites a program so that some of its inputs come from attributes that advance once for each instance.

use super::inputs::{Input, Place};
use super::reflection::Reflection;
use super::source::Source;
use crate::ir::frame::Draw;
use crate::ir::mesh::{Attribute, Layout};
use crate::ir::program::{Program, Stage, Usage};
use crate::ir::reason::Reason;
use glapi::{Slot, gl};
use std::ops::Range;
use std::rc::Rc;

/// Every driver has this many attributes.
const ATTRIBUTES: u32 = 16;

/// Built-in attributes, and the generic ones that some drivers keep in the same place.
const ALIASES: [(&str, u32); 4] = [("gl_Normal", 2), ("gl_Color", 3), ("gl_SecondaryColor", 4), ("gl_FogCoord", 5)];

pub struct Instanced {
    pub program: Rc<Program>,
    pub inputs: Vec<Input>,
    pub layout: Layout,
    /// Whether the modelview goes along with its product with the projection.
    has_eye_space: bool,
}

/// `count` floats of the packed vectors from `start` on, as a constructor's arguments.
pub fn components(vector: impl Fn(usize) -> String, floats: Range<usize>) -> String {
    Vec::from_iter(floats.map(|at| format!("{}.{}", vector(at / 4), &"xyzw"[at % 4..][..1]))).join(", ")
}

fn has_eye_space(reflection: &Reflection) -> bool {
    let mentions =
        |stage: &Stage| super::inputs::FROM_MODELVIEW[1..].iter().any(|name| Source::new(&stage.source).mentions(name));
    reflection.program.stages.iter().any(mentions)
}

fn floats_of(input: &Input, has_eye_space: bool) -> usize {
    input.len() + if input.place == Place::ModelView && has_eye_space { 12 } else { 0 }
}

/// `taken` has a bit for each slot of a mesh.
fn free_attributes(reflection: &Reflection, taken: u64) -> Vec<u32> {
    let source = Source::new(reflection.program.source(gl::VERTEX_SHADER).unwrap_or_default());
    let is_declared =
        |index: u32| reflection.interface.attributes.iter().any(|attribute| attribute.locations().contains(&index));
    let is_aliased = |index: u32| {
        ALIASES.iter().any(|&(name, alias)| alias == index && source.mentions(name))
            || index >= 8 && source.mentions(&format!("gl_MultiTexCoord{}", index - 8))
    };
    let is_taken = |index: u32| Slot::generic(index).is_none_or(|slot| taken & slot.bit() != 0);
    (1..ATTRIBUTES).filter(|&index| !is_declared(index) && !is_aliased(index) && !is_taken(index)).collect()
}

/// The matrices that derive from the modelview. A premultiplied projection gives fixed function's own bits.
fn replace_modelview(source: &mut Source, value: &dyn Fn(Range<usize>) -> String, has_eye_space: bool) -> bool {
    let mut is_used = source.replace_all(&["ftransform", "(", ")"], "(glreel_ModelViewProjectionMatrix * gl_Vertex)");
    for name in super::inputs::FROM_MODELVIEW {
        is_used |= source.replace_all(&[name], &name.replace("gl_", "glreel_"));
    }
    if is_used {
        source.declare_first("mat4 glreel_ModelViewProjectionMatrix, glreel_ModelViewMatrix;\nmat3 glreel_NormalMatrix;\nfloat glreel_NormalScale;");
        source.run_first(&format!("glreel_ModelViewProjectionMatrix = mat4({});", value(0..16)));
    }
    if is_used && has_eye_space {
        let [x, y, z, origin] = [16, 19, 22, 25].map(|at| format!("vec3({})", value(at..at + 3)));
        source.run_first(&format!(
            "glreel_ModelViewMatrix = mat4({x}, 0.0, {y}, 0.0, {z}, 0.0, {origin}, 1.0);\n\
             glreel_NormalMatrix = mat3(cross({y}, {z}), cross({z}, {x}), cross({x}, {y})) / dot({x}, cross({y}, {z}));\n\
             glreel_NormalScale = 1.0 / length(vec3(glreel_NormalMatrix[0].z, glreel_NormalMatrix[1].z, glreel_NormalMatrix[2].z));"
        ));
    }
    is_used
}

impl Instanced {
    /// Takes as many of `wanted` as there are attributes for, from the first on.
    pub fn new(reflection: &Reflection, wanted: Vec<Input>, taken: u64) -> Result<Instanced, Reason> {
        if reflection.program.code.has(Usage::NumbersInstances) {
            return Err("draws whose shader numbers its instances");
        }
        let (free, has_eye_space, mut inputs, mut floats) =
            (free_attributes(reflection, taken), has_eye_space(reflection), Vec::new(), 0);
        for input in wanted {
            if floats + floats_of(&input, has_eye_space) <= 4 * free.len() {
                floats += floats_of(&input, has_eye_space);
                inputs.push(input);
            }
        }
        if floats == 0 {
            return Err("copies that differ in nothing that an instance can carry");
        }
        let slots = free.iter().take(floats.div_ceil(4)).filter_map(|&index| Slot::generic(index));
        let layout = Layout(slots.map(|slot| Attribute::floats(slot, 4)).collect());
        let mut instanced = Instanced { program: reflection.program.clone(), inputs, layout, has_eye_space };

        let fragment = reflection.program.stages.iter().find(|stage| stage.kind == gl::FRAGMENT_SHADER);
        let (fragment, passed) = fragment.map(|stage| instanced.rewrite(stage, &[])).transpose()?.unwrap_or_default();
        let mut program = reflection.program.rewritten(|stage| match stage.kind {
            gl::VERTEX_SHADER => Ok(instanced.rewrite(stage, &passed)?.0),
            _ => Ok(fragment.clone()),
        })?;
        (0..floats.div_ceil(4))
            .for_each(|vector| program.bind_attribute(free[vector], &format!("glreel_instance{vector}")));
        instanced.program = Rc::new(program);
        Ok(instanced)
    }

    /// Returns the new source, and the vectors that it reads. A vertex shader sends those of `passed` on.
    fn rewrite(&self, stage: &Stage, passed: &[usize]) -> Result<(String, Vec<usize>), Reason> {
        let (mut source, is_vertex) = (Source::new(&stage.source), stage.kind == gl::VERTEX_SHADER);
        let stem = if is_vertex { "glreel_instance" } else { "glreel_passed" };
        let (mut start, mut read) = (0, passed.to_vec());
        for input in &self.inputs {
            let end = start + floats_of(input, self.has_eye_space);
            let part = |floats: Range<usize>| {
                components(|vector| format!("{stem}{vector}"), start + floats.start..start + floats.end)
            };
            let value = format!("{}({})", input.glsl_type(), part(0..input.len()));
            let mut built_in = |words: &[&str]| {
                let variable = format!("glreel_{}", input.name);
                let is_used = source.replace_all(words, &variable);
                if is_used {
                    source.declare_first(&format!("{} {variable};", input.glsl_type()));
                    source.run_first(&format!("{variable} = {value};"));
                }
                is_used
            };
            let is_used = match input.place {
                Place::Color => is_vertex && built_in(&["gl_Color"]),
                Place::Material(_, words) => built_in(&words),
                Place::ModelView => replace_modelview(&mut source, &part, self.has_eye_space),
                Place::Loose(_) | Place::Member { .. } => source.substitute(input.block(), &input.name, &value)?,
            };
            read.extend((start / 4..end.div_ceil(4)).filter(|_| is_used));
            start = end;
        }
        read.sort_unstable();
        read.dedup();
        let ([attribute, sent, received], precision) =
            (source.qualifiers(self.program.is_es), source.full_precision(self.program.is_es));
        for vector in &read {
            source
                .declare(&format!("{} {precision}vec4 {stem}{vector};", if is_vertex { attribute } else { received }));
        }
        for vector in passed {
            source.declare(&format!("{sent} {precision}vec4 glreel_passed{vector};"));
            source.run_first(&format!("glreel_passed{vector} = glreel_instance{vector};"));
        }
        Ok((source.finish()?, read))
    }

    /// The attributes of one instance. An input that the draw does not have from state, the mesh or GL supplies.
    pub fn pack(&self, draw: &Draw) -> Result<Vec<u8>, Reason> {
        let mut floats = Vec::new();
        for input in self.inputs.iter().filter(|input| input.len() > 0) {
            let value = input.read(draw).ok_or("copies with a value that is not known")?;
            let matrices = draw.facts()?.matrices.as_ref().filter(|_| input.place == Place::ModelView);
            let Some(matrices) = matrices else {
                floats.extend(value);
                continue;
            };
            floats.extend((matrices.projection * matrices.modelview).to_cols_array());
            if self.has_eye_space {
                if matrices.modelview.row(3) != glam::Vec4::W {
                    return Err("copies whose modelview projects");
                }
                floats.extend(value.chunks(4).flat_map(|column| &column[..3]));
            }
        }
        floats.resize(self.layout.stride() / 4, 0.0);
        Ok(floats.into_iter().flat_map(f32::to_le_bytes).collect())
    }
}
