//! What each GL function means for a buffer's shadow.

use glapi::{Class, Effect, Func, Operand, f};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Role {
    Map,
    Flush,
    Unmap,
    /// Asks where a buffer is mapped.
    Pointer,
    Delete,
    /// Gives a buffer new storage.
    Allocate,
    Upload,
    Invalidate,
    /// Writes to the operand's buffer what the program does not have: a copy, a clear, pixels or a query's result.
    Write(Operand),
    /// Binds buffers to an indexed target, through which shaders may write.
    BindIndexed,
    /// Attaches the buffer that is this argument to a transform feedback object, or to a texture.
    AttachToFeedback(usize),
    AttachToTexture(usize),
    BindImage,
}

impl Role {
    pub fn of(func: Func) -> Option<Role> {
        let written = func.work.writes.iter().find(|operand| operand.class() == Some(Class::Buffer));
        let buffer = func.position("buffer");
        Some(match func.canonical {
            _ if !func.recordable => return None,
            f::glMapBuffer | f::glMapBufferRange | f::glMapNamedBuffer | f::glMapNamedBufferRange => Role::Map,
            f::glFlushMappedBufferRange | f::glFlushMappedNamedBufferRange => Role::Flush,
            f::glUnmapBuffer | f::glUnmapNamedBuffer => Role::Unmap,
            f::glGetBufferPointerv | f::glGetNamedBufferPointerv => Role::Pointer,
            f::glDeleteBuffers => Role::Delete,
            f::glBufferData | f::glNamedBufferData | f::glBufferStorage | f::glNamedBufferStorage => Role::Allocate,
            f::glBufferSubData | f::glNamedBufferSubData => Role::Upload,
            f::glBindBufferBase | f::glBindBufferRange | f::glBindBufferOffsetEXT => Role::BindIndexed,
            f::glBindBuffersBase | f::glBindBuffersRange => Role::BindIndexed,
            f::glTransformFeedbackBufferBase | f::glTransformFeedbackBufferRange => Role::AttachToFeedback(buffer?),
            f::glBindImageTexture | f::glBindImageTextureEXT | f::glBindImageTextures => Role::BindImage,
            _ if func.work.configures.is_some_and(|it| it.class() == Some(Class::Texture)) => {
                Role::AttachToTexture(buffer?)
            }
            _ if func.effect == Effect::Invalidate => written.map(|_| Role::Invalidate)?,
            _ => Role::Write(*written?),
        })
    }
}

/// Whether what the program has written to persistent mappings has to be in the buffers before this call.
pub fn needs_writes(func: Func) -> bool {
    let synchronises = matches!(func.canonical, f::glFlush | f::glFinish | f::glFenceSync | f::glSetFenceNV)
        || matches!(func.canonical, f::glMemoryBarrier | f::glMemoryBarrierByRegion);
    let may_read = func.work.touches_contents() || func.work.draws.is_some() || func.canonical == f::glArrayElement;
    synchronises || may_read || !func.recordable
}

/// Whether the program may take it from this call that GL has finished some work.
pub fn may_wait(func: Func) -> bool {
    func.work.waits && Role::of(func) != Some(Role::Map)
        || matches!(func.canonical, f::glGetSynciv | f::glTestFenceNV | f::glGetFenceivNV)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_of_a_function_has_its_role() {
        let of = |name: &str| Role::of(Func::named(name).unwrap());
        assert_eq!(["glMapBufferOES", "glMapNamedBufferRangeEXT"].map(of), [Some(Role::Map); 2]);
        assert_eq!(["glBufferStorageEXT", "glNamedBufferStorageEXT"].map(of), [Some(Role::Allocate); 2]);
        assert_eq!(["glGetBufferPointervOES", "glGetNamedBufferPointervEXT"].map(of), [Some(Role::Pointer); 2]);
        assert_eq!(["glInvalidateBufferData", "glInvalidateBufferSubData"].map(of), [Some(Role::Invalidate); 2]);
        assert_eq!(["glTexBufferRangeOES", "glTextureBuffer"].map(of), [Some(Role::AttachToTexture(2)); 2]);
        assert_eq!(of("glMultiTexBufferEXT"), Some(Role::AttachToTexture(3)));
        for name in
            ["glNamedCopyBufferSubDataEXT", "glClearNamedBufferData", "glReadPixels", "glGetQueryBufferObjectiv"]
        {
            assert!(matches!(of(name), Some(Role::Write(_))), "{name}");
        }
        assert_eq!(["glTexParameteri", "glDrawArrays", "glInvalidateTexImage"].map(of), [None; 3]);
    }
}
