//! The float values that a draw hands its vertex stage, whether as uniforms, in a block or as fixed-function state.

use super::source::Source;
use crate::ir::frame::Draw;
use crate::ir::matrix::{Matrix, StackId};
use crate::ir::program::Program;
use crate::ir::region::Bound;
use crate::ir::state::{CURRENT_VALUE, Needs, floats, floats_call, slot_key};
use glam::Mat4;
use glapi::state::Key;
use glapi::{Func, Scalar, Slot, f, gl};
use glstate::live::{Interface, Uniform};
use reel::Call;
use std::rc::Rc;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Place {
    Loose(u32),
    /// The strides are from one column and from one row to the next.
    Member {
        block: String,
        binding: u32,
        offset: u64,
        strides: [usize; 2],
    },
    ModelView,
    Color,
    /// Its key, and its tokens in GLSL.
    Material(Key, [&'static str; 3]),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Input {
    pub name: String,
    pub columns: usize,
    pub rows: usize,
    pub place: Place,
}

/// The float types: columns, rows, and the call that sets one.
const TYPES: [(u32, usize, usize, Func); 7] = [
    (gl::FLOAT, 1, 1, f::glUniform1fv),
    (gl::FLOAT_VEC2, 1, 2, f::glUniform2fv),
    (gl::FLOAT_VEC3, 1, 3, f::glUniform3fv),
    (gl::FLOAT_VEC4, 1, 4, f::glUniform4fv),
    (gl::FLOAT_MAT2, 2, 2, f::glUniformMatrix2fv),
    (gl::FLOAT_MAT3, 3, 3, f::glUniformMatrix3fv),
    (gl::FLOAT_MAT4, 4, 4, f::glUniformMatrix4fv),
];

/// What `instance` can make of the modelview. Other matrices that depend on it keep it as state.
pub const FROM_MODELVIEW: [&str; 4] =
    ["gl_ModelViewProjectionMatrix", "gl_ModelViewMatrix", "gl_NormalMatrix", "gl_NormalScale"];

/// The numbers of a call from a slot on, if they are all of one type.
fn numbers(call: Call, first: usize, ty: Scalar) -> Option<Vec<f32>> {
    let slots = || first..call.words.len();
    let numbers = slots().flat_map(|slot| call.elements(slot)).map(|word| ty.number(word) as f32);
    slots().all(|slot| call.func.slots[slot].ty == ty).then(|| numbers.collect())
}

impl Input {
    pub fn len(&self) -> usize {
        self.columns * self.rows
    }

    pub fn glsl_type(&self) -> String {
        match (self.columns, self.rows) {
            (_, 1) => "float".to_owned(),
            (1, rows) => format!("vec{rows}"),
            (columns, _) => format!("mat{columns}"),
        }
    }

    pub fn block(&self) -> Option<&str> {
        if let Place::Member { block, .. } = &self.place { Some(block) } else { None }
    }

    /// For a member of a block: its bytes, and where each of its floats is in them.
    fn member<'a>(&self, draw: &'a Draw) -> Option<(Bound<'a>, Vec<usize>)> {
        let Place::Member { binding, offset, strides, .. } = self.place else { return None };
        let places =
            Vec::from_iter((0..self.len()).map(|at| at / self.rows * strides[0] + at % self.rows * strides[1]));
        let bytes = offset..offset + *places.last()? as u64 + 4;
        Some((Bound::find(&draw.state.settings, &draw.state.regions, binding, bytes)?, places))
    }

    /// Column by column. `None` if the model does not know it.
    pub fn read(&self, draw: &Draw) -> Option<Vec<f32>> {
        let value = match self.place {
            Place::Loose(location) => {
                let call = draw.uniforms.get(Key::new(f::glUniform1f, location, 0))?.call();
                let first = call.func.position("value").or(call.func.position("v0"))?;
                let value = numbers(call, first, Scalar::F32).filter(|value| value.len() == self.len())?;
                let is_transposed = call.func.position("transpose").is_some_and(|slot| call.words[slot] != 0);
                let from = |at: usize| if is_transposed { at % self.rows * self.columns + at / self.rows } else { at };
                (0..self.len()).map(|at| value[from(at)]).collect()
            }
            Place::Member { .. } => {
                let (bound, places) = self.member(draw)?;
                let float = |at: usize| Some(f32::from_le_bytes(*bound.bytes()[at..].first_chunk()?));
                places.into_iter().map(float).collect::<Option<_>>()?
            }
            Place::ModelView => {
                draw.state.matrices.get(StackId::MODELVIEW).top_digest()?;
                draw.facts().ok()?.matrices.as_ref()?.modelview.to_cols_array().to_vec()
            }
            Place::Color => floats(draw.state.current.get(slot_key(CURRENT_VALUE, Slot::COLOR))?.call())?.to_vec(),
            Place::Material(key, _) => {
                let call = draw.state.settings.get(key)?.call();
                let unit = if self.len() == 1 { 1.0 } else { i32::MAX as f32 };
                let whole = || {
                    numbers(call, 2, Scalar::I32)
                        .filter(|_| matches!(call.func.canonical, f::glMateriali | f::glMaterialiv))
                };
                numbers(call, 2, Scalar::F32)
                    .or_else(|| Some(whole()?.into_iter().map(|part| part / unit).collect()))?
            }
        };
        Some(value).filter(|value| value.len() == self.len())
    }

    /// Gives the draw another value, of a uniform or of the modelview.
    pub fn write(&self, draw: &mut Draw, value: &[f32]) {
        match self.place {
            Place::Loose(location) => {
                let Some(&(.., func)) = TYPES.iter().find(|ty| (ty.1, ty.2) == (self.columns, self.rows)) else {
                    return;
                };
                let call = floats_call(func, &[location, 1, 0][..func.slots.len() - 1], value);
                draw.uniforms.assign(call.get(0), vec![Key::new(f::glUniform1f, location, 0)], Needs::default());
            }
            Place::Member { .. } => {
                let Some((bound, places)) = self.member(draw) else { return };
                let (upload, needs) = bound.changed(|bytes| {
                    places
                        .iter()
                        .zip(value)
                        .for_each(|(&at, float)| bytes[at..][..4].copy_from_slice(&float.to_le_bytes()))
                });
                let key = bound.key;
                draw.state.regions.assign(upload.get(0), vec![key], needs);
            }
            Place::ModelView => {
                draw.state
                    .matrices
                    .replace_modelview(Matrix::new(None, floats_call(f::glLoadMatrixf, &[], value).get(0)));
                if let Ok(Some(matrices)) = draw.facts.as_mut().map(|facts| &mut facts.matrices) {
                    Rc::make_mut(matrices).modelview = Mat4::from_cols_slice(value);
                }
            }
            Place::Color | Place::Material(..) => {}
        }
    }

    /// Makes the draw's state the same whatever the value was.
    pub fn clear(&self, draw: &mut Draw) {
        match self.place {
            Place::Loose(location) => draw.uniforms.forget(|key, _| key.which[0] == location),
            Place::Member { .. } => self.write(draw, &vec![0.0; self.len()]),
            Place::ModelView => draw.state.matrices.replace_modelview(None),
            Place::Color => draw.state.forget_current(Slot::COLOR.bit()),
            Place::Material(key, _) => draw.state.settings.forget(|other, _| other == key),
        }
    }

    /// `None` for an array, a part of a structure, a type that is not floats, or a declaration that is hidden in a macro.
    pub fn of_uniform(
        uniform: &Uniform,
        interface: &Interface,
        program: &Program,
        sources: &[Source],
    ) -> Option<Input> {
        let &(_, columns, rows, _) = TYPES.iter().find(|ty| ty.0 == uniform.ty)?;
        let (name, place) = match uniform.block.map(|block| &interface.blocks[block]) {
            None => (&*uniform.name, Place::Loose(program.location(&uniform.name)?)),
            Some(block) => {
                let strides = [uniform.matrix_stride as usize, 4];
                let strides = if uniform.is_row_major && columns > 1 { [strides[1], strides[0]] } else { strides };
                let place = Place::Member {
                    block: block.name.clone(),
                    binding: block.binding,
                    offset: uniform.offset.into(),
                    strides,
                };
                (uniform.member_name(&block.name), place)
            }
        };
        let input = Input { name: name.to_owned(), columns, rows, place };
        let is_declared = |source: &Source| !source.declarations(input.block(), name).is_empty();
        sources.iter().any(is_declared).then_some(input)
    }
}
