//! How much of its data a `glUniform` call reads. GL ignores location -1, and the elements beyond an array's last
//! active one (GL 4.6, section 7.6.1).

use super::programs::Answers;
use crate::Live;
use glapi::{Class, Func, f, gl};
use std::collections::BTreeMap;
use std::sync::Arc;

/// For each program, the locations of its uniforms, each with the number of elements from there on.
pub type UniformArrays = Answers<Arc<BTreeMap<u32, u32>>>;

impl Live {
    /// The elements that a uniform call with a `count` reads, and that count, if it certainly reads fewer.
    pub fn uniform_elements(&self, func: Func, words: &[u64]) -> Option<[usize; 2]> {
        let named = usize::from(func.slots[0].class == Some(Class::Program));
        let (location, count) = (words[named] as u32, u32::try_from(words[func.position("count")?]).ok()?);
        if location as i32 == -1 {
            return Some([0, count as usize]);
        }
        if count <= 1 || !self.version.at_least(20, 20) {
            return None;
        }
        let program = if named == 1 { words[0] as u32 } else { self.integer(gl::CURRENT_PROGRAM) };
        let left = *self.arrays.uniforms.get_or(program, || Arc::new(self.uniform_arrays(program))).get(&location)?;
        // A display list may be called with another program.
        (left < count && !self.is_compiling_list()).then_some([left as usize, count as usize])
    }

    fn uniform_arrays(&self, program: u32) -> BTreeMap<u32, u32> {
        let mut arrays = BTreeMap::new();
        for uniform in self.active_variables(program, gl::ACTIVE_UNIFORMS, f::glGetActiveUniform).unwrap_or_default() {
            let locate = |element: u32| match uniform.name.strip_suffix("[0]") {
                Some(stem) => self.location(program, f::glGetUniformLocation, &format!("{stem}[{element}]")),
                None => self.location(program, f::glGetUniformLocation, &uniform.name).filter(|_| element == 0),
            };
            arrays.extend(
                (0..uniform.elements).map_while(|element| Some((locate(element)?, uniform.elements - element))),
            );
        }
        arrays
    }
}
