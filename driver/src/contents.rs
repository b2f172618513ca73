//! The contents of buffers and textures that a call hands to the program. They are results, as pictures are.

use crate::Live;
use glapi::{Func, Scalar, Target, buffer_binding, f, gl};

/// No pixel format takes more.
const MOST_PIXEL_BYTES: u64 = 16;
const MOST_BYTES: u64 = 1 << 30;

/// The part of a buffer that a call reads or maps for reading.
#[derive(Clone, Copy, PartialEq)]
pub struct BufferRead {
    pub offset: u64,
    pub length: u64,
    /// As `glMapBufferRange` takes it.
    pub access: u32,
}

impl BufferRead {
    pub fn of(func: Func, words: &[u64]) -> Option<BufferRead> {
        let (offset, length, access) = match func.canonical {
            f::glGetBufferSubData | f::glGetNamedBufferSubData => (words[1], words[2], gl::MAP_READ_BIT),
            f::glMapBufferRange | f::glMapNamedBufferRange => (words[1], words[2], words[3] as u32),
            f::glMapBuffer | f::glMapNamedBuffer => match words[1] as u32 {
                gl::READ_ONLY => (0, u64::MAX, gl::MAP_READ_BIT),
                gl::READ_WRITE => (0, u64::MAX, gl::MAP_READ_BIT | gl::MAP_WRITE_BIT),
                _ => return None,
            },
            _ => return None,
        };
        (access & gl::MAP_READ_BIT != 0).then_some(BufferRead { offset, length, access })
    }

    /// The program may then read at any time, with no call.
    pub fn is_persistent(self) -> bool {
        self.access & gl::MAP_PERSISTENT_BIT != 0
    }

    /// Programs also ask for such a mapping only to fill a buffer, whose contents are undefined until then.
    pub fn may_only_write(self) -> bool {
        self.access & gl::MAP_WRITE_BIT != 0
    }
}

pub fn reads_texture(func: Func) -> bool {
    matches!(func.canonical, f::glGetTexImage | f::glGetnTexImage | f::glGetTextureImage)
}

impl Live {
    /// The buffer that a call means by its first argument, which is a name or a target.
    pub fn buffer_of(&self, func: Func, words: &[u64]) -> Option<u32> {
        match func.slots[0].ty {
            Scalar::Enum => buffer_binding(words[0] as u32).map(|pname| self.integer(pname)),
            _ => Some(words[0] as u32),
        }
    }

    /// `None` for a buffer that does not exist, or that has a mapping which is not persistent.
    pub fn buffer_contents(&self, buffer: u32, read: BufferRead) -> Option<Vec<u8>> {
        // SAFETY: no pointers.
        if unsafe { gl!(self, glIsBuffer(buffer)) } == 0 {
            return None;
        }
        self.with_buffer(buffer, |target| self.buffer_bytes(target, read.offset, read.length.min(MOST_BYTES)))
    }

    /// What a call that has yet to run will hand to the program. `None` if that is nothing, or not known yet.
    pub fn contents_read_by(&self, func: Func, words: &[u64]) -> Option<Vec<u8>> {
        if reads_texture(func) {
            return self.texture_contents(func, words);
        }
        let read = BufferRead::of(func, words).filter(|read| !read.is_persistent())?;
        self.buffer_contents(self.buffer_of(func, words)?, read)
    }

    /// The texels, tightly packed and followed by zeros.
    fn texture_contents(&self, func: Func, words: &[u64]) -> Option<Vec<u8>> {
        if self.bound(Target::PixelPack) != 0 {
            return None;
        }
        let is_named = func.canonical == f::glGetTextureImage;
        let query = if is_named { f::glGetTextureLevelParameteriv } else { f::glGetTexLevelParameteriv };
        let sides = [gl::TEXTURE_WIDTH, gl::TEXTURE_HEIGHT, gl::TEXTURE_DEPTH].map(|pname| {
            let mut side = 0u32;
            // SAFETY: the answer is one integer.
            unsafe { self.gl.call(query, &[words[0], words[1], pname.into(), &raw mut side as u64]) };
            u64::from(side)
        });
        // A cube map that is read by name gives all of its faces.
        let faces = if is_named && sides[0] == sides[1] && sides[2] == 1 { 6 } else { 1 };
        let length = sides.iter().product::<u64>() * faces * MOST_PIXEL_BYTES;
        let mut bytes = vec![0u8; Some(length).filter(|length| (1..=MOST_BYTES).contains(length))? as usize];
        let ([texture, level, format, ty], to) = (*words.first_chunk()?, bytes.as_mut_ptr());
        // SAFETY: with the pack state at its defaults, the level fits in any format.
        self.with_plain_packing(|| unsafe {
            if is_named {
                gl!(self, glGetTextureImage(texture, level, format, ty, length, to));
            } else {
                gl!(self, glGetTexImage(texture, level, format, ty, to));
            }
        });
        Some(bytes)
    }
}
