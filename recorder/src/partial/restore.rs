//! The ordinary GL calls that put back what was read from the GPU.
//!
//! They are made in a context of their own, which shares the program's objects. So they start from GL's initial state,
//! and leave the program's as it is.

use anyhow::Result;
use driver::Image;
use glapi::{Func, f, gl};
use reel::event::ContextSpec;
use reel::{Bytes, Calls, Value};
use std::sync::{Arc, Mutex, PoisonError};

/// The number of that context, and the name of each object that it makes. No program counts so far.
const OURS: u32 = 0x3fff_ffff;

#[derive(Clone, Copy)]
pub enum Destination {
    Buffer(u32),
    /// `sizes` if its levels have no storage yet. `image` is the face and level, if only one was read.
    Texture {
        name: u32,
        target: u32,
        sizes: bool,
        image: Option<(u32, u32)>,
    },
    Renderbuffer(u32),
    Surface {
        id: u32,
        has_front: bool,
    },
}

struct Pixels {
    bytes: Bytes,
    /// The length, if the bytes are compressed.
    unpacked: Option<usize>,
}

/// One object's.
pub struct Contents {
    destination: Destination,
    images: Vec<(Image, Mutex<Pixels>)>,
    pub is_whole: bool,
}

pub struct Restore {
    pub contents: Arc<Contents>,
    /// A context that has the object.
    pub share: u32,
    pub spec: ContextSpec,
    /// The number of the call that deleted the object's name.
    pub deletion: Option<u64>,
}

#[derive(Default)]
pub struct Snapshot {
    pub restores: Vec<Restore>,
    /// The arguments of the `reelMakeCurrent` that held.
    pub binding: [u32; 4],
}

fn with_data(out: &mut Calls, func: Func, before: &[u32], data: Bytes, after: &[u32]) {
    let words = |words: &[u32]| Vec::from_iter(words.iter().map(|&word| Value::Word(word.into())));
    out.push(func, [words(before), vec![Value::Data(data)], words(after)].concat());
}

/// Makes or deletes our one object of a class.
fn name_ours(out: &mut Calls, func: Func) {
    with_data(out, func, &[1], OURS.to_le_bytes().to_vec().into(), &[]);
}

/// Into the bound texture.
fn upload(out: &mut Calls, image: Image, data: Bytes, sizes: bool) {
    let Image { target, level, size, internal, format, ty } = image;
    let dimensions = match target {
        gl::TEXTURE_1D => 1,
        gl::TEXTURE_3D | gl::TEXTURE_2D_ARRAY | gl::TEXTURE_CUBE_MAP_ARRAY => 3,
        _ => 2,
    };
    let (origin, size, length) = (&[0; 3][..dimensions], &size[..dimensions], data.len() as u32);
    let (funcs, rest) = match (sizes, ty) {
        (true, 0) => (
            [f::glCompressedTexImage1D, f::glCompressedTexImage2D, f::glCompressedTexImage3D],
            [&[internal], size, &[0, length]].concat(),
        ),
        (true, _) => {
            ([f::glTexImage1D, f::glTexImage2D, f::glTexImage3D], [&[internal], size, &[0, format, ty]].concat())
        }
        (false, 0) => (
            [f::glCompressedTexSubImage1D, f::glCompressedTexSubImage2D, f::glCompressedTexSubImage3D],
            [origin, size, &[internal, length]].concat(),
        ),
        (false, _) => {
            ([f::glTexSubImage1D, f::glTexSubImage2D, f::glTexSubImage3D], [origin, size, &[format, ty]].concat())
        }
    };
    with_data(out, funcs[dimensions - 1], &[&[target, level], &rest[..]].concat(), data, &[]);
}

/// Into a renderbuffer, or else into these buffers of the current surface.
fn blit(out: &mut Calls, image: Image, data: Bytes, renderbuffer: Option<u32>, has_front: bool) {
    let (point, mask) = match image.format {
        gl::DEPTH_COMPONENT => (gl::DEPTH_ATTACHMENT, gl::DEPTH_BUFFER_BIT),
        gl::STENCIL_INDEX => (gl::STENCIL_ATTACHMENT, gl::STENCIL_BUFFER_BIT),
        gl::DEPTH_STENCIL => (gl::DEPTH_STENCIL_ATTACHMENT, gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT),
        _ => (gl::COLOR_ATTACHMENT0, gl::COLOR_BUFFER_BIT),
    };
    let (source, target, [width, height, _]) = (OURS, OURS - 1, image.size);
    let framebuffers = Bytes::from([source, target].map(u32::to_le_bytes).concat());
    name_ours(out, f::glGenTextures);
    out.push_words(f::glBindTexture, &[gl::TEXTURE_2D, OURS]);
    upload(out, image, data, true);
    with_data(out, f::glGenFramebuffers, &[2], framebuffers.clone(), &[]);
    out.push_words(f::glBindFramebuffer, &[gl::READ_FRAMEBUFFER, source]);
    out.push_words(f::glFramebufferTexture2D, &[gl::READ_FRAMEBUFFER, point, gl::TEXTURE_2D, OURS, 0]);
    if let Some(name) = renderbuffer {
        out.push_words(f::glBindFramebuffer, &[gl::DRAW_FRAMEBUFFER, target]);
        out.push_words(f::glFramebufferRenderbuffer, &[gl::DRAW_FRAMEBUFFER, point, gl::RENDERBUFFER, name]);
    }
    let whole = [0, 0, width, height, 0, 0, width, height, mask, gl::NEAREST];
    out.push_words(f::glBlitFramebuffer, &whole);
    if has_front {
        out.push_words(f::glDrawBuffer, &[gl::FRONT]);
        out.push_words(f::glBlitFramebuffer, &whole);
        out.push_words(f::glDrawBuffer, &[gl::BACK]);
    }
    with_data(out, f::glDeleteFramebuffers, &[2], framebuffers, &[]);
    name_ours(out, f::glDeleteTextures);
}

impl Contents {
    pub fn new(destination: Destination, images: Vec<(Image, Vec<u8>)>, is_whole: bool) -> Contents {
        let hold =
            |(image, bytes): (Image, Vec<u8>)| (image, Mutex::new(Pixels { bytes: bytes.into(), unpacked: None }));
        Contents { destination, images: images.into_iter().map(hold).collect(), is_whole }
    }

    /// For contents that have to wait.
    pub fn compress(&self) -> Result<()> {
        for (_, pixels) in &self.images {
            let mut pixels = pixels.lock().unwrap_or_else(PoisonError::into_inner);
            let packed = Bytes::copy_from_slice(&zstd::bulk::compress(&pixels.bytes, 1)?);
            *pixels = Pixels { unpacked: Some(pixels.bytes.len()), bytes: packed };
        }
        Ok(())
    }

    fn put_back(&self, out: &mut Calls) -> Result<()> {
        for (image, pixels) in &self.images {
            let data = match &*pixels.lock().unwrap_or_else(PoisonError::into_inner) {
                Pixels { bytes, unpacked: Some(length) } => zstd::bulk::decompress(bytes, *length)?.into(),
                Pixels { bytes, .. } => bytes.clone(),
            };
            match self.destination {
                // A copy also works on a buffer that is mapped, or whose storage takes no uploads.
                Destination::Buffer(name) => {
                    let length = data.len() as u32;
                    name_ours(out, f::glGenBuffers);
                    out.push_words(f::glBindBuffer, &[gl::COPY_READ_BUFFER, OURS]);
                    with_data(out, f::glBufferData, &[gl::COPY_READ_BUFFER, length], data, &[gl::STREAM_COPY]);
                    out.push_words(f::glBindBuffer, &[gl::COPY_WRITE_BUFFER, name]);
                    out.push_words(
                        f::glCopyBufferSubData,
                        &[gl::COPY_READ_BUFFER, gl::COPY_WRITE_BUFFER, 0, 0, length],
                    );
                    name_ours(out, f::glDeleteBuffers);
                }
                Destination::Texture { name, target, sizes, image: only } => {
                    let (face, level) = only.unwrap_or((image.target, image.level));
                    out.push_words(f::glBindTexture, &[target, name]);
                    upload(out, Image { target: face, level, ..*image }, data, sizes);
                }
                Destination::Renderbuffer(name) => blit(out, *image, data, Some(name), false),
                Destination::Surface { has_front, .. } => blit(out, *image, data, None, has_front),
            }
        }
        Ok(())
    }
}

impl Restore {
    /// Restores that can be made in one context have the same.
    fn place(&self, [context, draw, ..]: [u32; 4]) -> (u32, u32) {
        let share = if self.deletion.is_some() { context } else { self.share };
        (share, if let Destination::Surface { id, .. } = self.contents.destination { id } else { draw })
    }
}

impl Snapshot {
    /// Appends the calls for the objects that lose their names in that deletion, or else for those that still have them.
    /// `binding` holds before and after.
    pub fn put_back(&self, deletion: Option<u64>, binding: [u32; 4], out: &mut Calls) -> Result<()> {
        let restores = Vec::from_iter(self.restores.iter().filter(|restore| restore.deletion == deletion));
        for together in restores.chunk_by(|a, b| a.place(binding) == b.place(binding)) {
            let ((share, surface), spec) = (together[0].place(binding), together[0].spec);
            out.push(f::glFinish, []);
            out.push_words(
                f::reelContext,
                &[OURS, share, spec.es.into(), spec.major, spec.minor, spec.profile, spec.flags],
            );
            out.push_words(f::reelMakeCurrent, &[OURS, surface, surface, binding[3]]);
            out.push_words(f::glPixelStorei, &[gl::UNPACK_ALIGNMENT, 1]);
            out.push_words(f::glDisable, &[gl::DITHER]);
            together.iter().try_for_each(|restore| restore.contents.put_back(out))?;
            out.push(f::glFinish, []);
            out.push_words(f::reelMakeCurrent, &binding);
            out.push_words(f::reelDestroyContext, &[OURS]);
        }
        Ok(())
    }
}
