//! Which program draws, and which one `glUniform` sets. All are recorded names, with 0 for none.

use glapi::f;
use reel::Call;
use rustc_hash::FxHashMap;

#[derive(Clone, Default)]
pub struct Programs {
    /// That of `glUseProgram`. It goes before the pipeline, and stays in use when it is deleted.
    pub current: u32,
    pub pipeline: u32,
    /// By pipeline: that of `glActiveShaderProgram`.
    active: FxHashMap<u32, u32>,
}

impl Programs {
    /// Takes any call of the context.
    #[inline]
    pub fn follow(&mut self, call: Call) {
        match call.func.canonical {
            f::glUseProgram => self.current = call.u32(0),
            f::glBindProgramPipeline => self.pipeline = call.u32(0),
            f::glActiveShaderProgram => _ = self.active.insert(call.u32(0), call.u32(1)),
            f::glDeleteProgramPipelines => {
                for name in call.elements(1).map(|name| name as u32) {
                    self.active.remove(&name);
                    if self.pipeline == name {
                        self.pipeline = 0;
                    }
                }
            }
            _ => {}
        }
    }

    pub fn for_uniforms(&self) -> u32 {
        if self.current != 0 { self.current } else { self.active.get(&self.pipeline).copied().unwrap_or(0) }
    }
}
