//! A current context: what it offers, and the state that decides how pointers are read.

use crate::Gl;
use crate::arrays::Arrays;
use glapi::pixels::{Layout, Store};
use glapi::{Extent, Param, Target, Version, buffer_binding, gl};
use std::ffi::CStr;

/// Asks only what this context can answer, so that it raises no GL error of its own.
pub struct Live {
    pub gl: &'static Gl,
    pub version: Version,
    pub extensions: Vec<String>,
    /// Whether the context has the fixed-function pipeline.
    pub fixed_function: bool,
    /// One bit for each [`Target`] that exists.
    targets: u8,
    /// Whether the row length and skips exist for packing and for unpacking.
    subimage: [bool; 2],
    pub(crate) arrays: Arrays,
}

impl Live {
    /// # Safety
    /// A context of `gl` is current now, and the same one is whenever a method is called.
    pub unsafe fn new(gl: &'static Gl) -> Live {
        let mut live = Live {
            gl,
            version: Version::default(),
            extensions: Vec::new(),
            fixed_function: true,
            targets: 0,
            subimage: [true; 2],
            arrays: Arrays::default(),
        };
        live.version = Version::parse(&live.string(gl::VERSION));
        live.extensions = if live.version.at_least(30, 30) {
            // SAFETY: the index is in range, and the answer is a C string.
            let name = |index| unsafe { text(gl!(live, glGetStringi(gl::EXTENSIONS, index))) };
            (0..live.integer(gl::NUM_EXTENSIONS)).map(name).collect()
        } else {
            live.string(gl::EXTENSIONS).split_whitespace().map(str::to_owned).collect()
        };
        live.fixed_function = match live.version {
            Version { es: true, number } => number < 20,
            Version { number: ..30, .. } => true,
            _ if live.integer(gl::CONTEXT_FLAGS) & gl::CONTEXT_FLAG_FORWARD_COMPATIBLE_BIT != 0 => false,
            Version { number: 30, .. } => true,
            Version { number: 31, .. } => live.has("GL_ARB_compatibility"),
            _ => live.integer(gl::CONTEXT_PROFILE_MASK) & gl::CONTEXT_CORE_PROFILE_BIT == 0,
        };
        let pixel_buffers = live.offers(21, 30, "GL_ARB_pixel_buffer_object");
        live.targets = [
            (Target::Array, live.offers(15, 10, "GL_ARB_vertex_buffer_object")),
            (Target::ElementArray, live.offers(15, 10, "GL_ARB_vertex_buffer_object")),
            (Target::PixelPack, pixel_buffers),
            (Target::PixelUnpack, pixel_buffers),
            (Target::DrawIndirect, live.offers(40, 31, "GL_ARB_draw_indirect")),
            (Target::Query, live.offers(44, 0, "GL_ARB_query_buffer_object")),
        ]
        .into_iter()
        .map(|(target, exists)| u8::from(exists) << target as u8)
        .sum();
        live.subimage = [live.offers(10, 30, "GL_NV_pack_subimage"), live.offers(10, 30, "GL_EXT_unpack_subimage")];
        live.arrays = Arrays::new(&live);
        live
    }

    pub fn has(&self, extension: &str) -> bool {
        self.extensions.iter().any(|name| name == extension)
    }

    /// Whether a feature is here through GL `gl`, GLES `es` (0 for none) or an extension.
    pub fn offers(&self, gl: u8, es: u8, extension: &str) -> bool {
        self.version.at_least(gl, es) || self.has(extension)
    }

    pub fn integers(&self, pname: u32) -> [i32; 16] {
        let mut values = [0; 16];
        // SAFETY: no state that we ask for is larger than a matrix.
        unsafe { gl!(self, glGetIntegerv(pname, values.as_mut_ptr())) };
        values
    }

    pub fn integer(&self, pname: u32) -> u32 {
        self.integers(pname)[0] as u32
    }

    pub fn is_enabled(&self, cap: u32) -> bool {
        // SAFETY: no pointers.
        unsafe { gl!(self, glIsEnabled(cap)) != 0 }
    }

    /// Whether a `glBegin` is open. If so this raises `GL_INVALID_OPERATION`, so it is only for use beside a call
    /// that would raise it too.
    pub fn is_in_primitive(&self) -> bool {
        self.integer(gl::MAX_TEXTURE_SIZE) == 0
    }

    pub fn string(&self, name: u32) -> String {
        // SAFETY: the answer is null or a C string.
        unsafe { text(gl!(self, glGetString(name))) }
    }

    pub fn rasterizes_on_cpu(&self) -> bool {
        ["llvmpipe", "softpipe"].iter().any(|name| self.string(gl::RENDERER).starts_with(name))
    }

    /// The buffer bound to a target; 0 for none.
    pub fn bound(&self, target: Target) -> u32 {
        let exists = self.targets >> target as u8 & 1 == 1;
        buffer_binding(target.name()).filter(|_| exists).map_or(0, |pname| self.integer(pname))
    }

    /// Runs `work` with `buffer` bound to the array target, which every API has and no draw reads.
    pub fn with_buffer<T>(&self, buffer: u32, work: impl FnOnce(u32) -> T) -> T {
        let before = self.bound(Target::Array);
        // SAFETY: no pointers.
        let bind = |name: u32| unsafe { gl!(self, glBindBuffer(gl::ARRAY_BUFFER, name)) };
        bind(buffer);
        let result = work(gl::ARRAY_BUFFER);
        bind(before);
        result
    }

    pub fn buffer_parameter(&self, target: u32, pname: u32) -> u32 {
        let mut value = 0u32;
        // SAFETY: every buffer parameter is one integer.
        unsafe { gl!(self, glGetBufferParameteriv(target, pname, &raw mut value)) };
        value
    }

    /// The contents of the buffer bound to `target`, cut short where the buffer ends. `None` while the
    /// program has it mapped.
    pub fn buffer_bytes(&self, target: u32, offset: u64, length: u64) -> Option<Vec<u8>> {
        let length = length.min(u64::from(self.buffer_parameter(target, gl::BUFFER_SIZE)).saturating_sub(offset));
        if length == 0 {
            return Some(Vec::new());
        }
        let can_map = !self.version.es || self.offers(0, 30, "GL_EXT_map_buffer_range");
        if !can_map
            || self.buffer_parameter(target, gl::BUFFER_MAPPED) != 0
                && (self.version.es
                    || !self.version.at_least(30, 0)
                    || self.buffer_parameter(target, gl::BUFFER_ACCESS_FLAGS) & gl::MAP_PERSISTENT_BIT == 0)
        {
            return None;
        }
        let mut bytes = vec![0u8; length as usize];
        // SAFETY: the range lies in the buffer, and `bytes` is as long.
        unsafe {
            if !self.version.es {
                gl!(self, glGetBufferSubData(target, offset, length, bytes.as_mut_ptr()));
                return Some(bytes);
            }
            let mapped = gl!(self, glMapBufferRange(target, offset, length, gl::MAP_READ_BIT)) as *const u8;
            bytes.copy_from_slice(std::ptr::slice_from_raw_parts(mapped, length as usize).as_ref()?);
            gl!(self, glUnmapBuffer(target));
        }
        Some(bytes)
    }

    /// The pixel-store parameters that exist here, in the order of [`Store`]'s fields.
    pub(crate) fn store_names(&self, pack: bool) -> &'static [u32] {
        const PACK: [u32; 10] = [
            gl::PACK_ALIGNMENT,
            gl::PACK_ROW_LENGTH,
            gl::PACK_SKIP_PIXELS,
            gl::PACK_SKIP_ROWS,
            gl::PACK_SKIP_IMAGES,
            gl::PACK_IMAGE_HEIGHT,
            gl::PACK_COMPRESSED_BLOCK_WIDTH,
            gl::PACK_COMPRESSED_BLOCK_HEIGHT,
            gl::PACK_COMPRESSED_BLOCK_DEPTH,
            gl::PACK_COMPRESSED_BLOCK_SIZE,
        ];
        const UNPACK: [u32; 10] = [
            gl::UNPACK_ALIGNMENT,
            gl::UNPACK_ROW_LENGTH,
            gl::UNPACK_SKIP_PIXELS,
            gl::UNPACK_SKIP_ROWS,
            gl::UNPACK_SKIP_IMAGES,
            gl::UNPACK_IMAGE_HEIGHT,
            gl::UNPACK_COMPRESSED_BLOCK_WIDTH,
            gl::UNPACK_COMPRESSED_BLOCK_HEIGHT,
            gl::UNPACK_COMPRESSED_BLOCK_DEPTH,
            gl::UNPACK_COMPRESSED_BLOCK_SIZE,
        ];
        let count = match self.subimage[usize::from(!pack)] {
            false => 1,
            true if self.version.at_least(42, 0) => 10,
            true if self.version.at_least(12, if pack { 0 } else { 30 }) => 6,
            true => 4,
        };
        if pack { &PACK[..count] } else { &UNPACK[..count] }
    }

    pub fn store(&self, pack: bool) -> Store {
        let mut values = [0; 10];
        for (value, &pname) in values.iter_mut().zip(self.store_names(pack)) {
            *value = self.integer(pname);
        }
        let [alignment, row_length, x, y, z, image_height, across, down, deep, block_bytes] = values;
        Store { alignment, row_length, image_height, skip: [x, y, z], block: [across, down, deep], block_bytes }
    }

    /// The bytes that the driver touches through a pointer to the program's memory, if a rule gives them.
    pub fn layout(&self, param: &Param, words: &[u64]) -> Option<Layout> {
        let pointer = param.pointer?;
        match pointer.extent {
            Extent::Image { .. } | Extent::Bitmap { .. } | Extent::Compressed { .. } => {
                Layout::of(pointer.extent, words, &self.store(pointer.buffer == Some(Target::PixelPack)))
            }
            _ => param.bytes(words).map(Layout::dense),
        }
    }
}

/// # Safety
/// `address` is 0 or that of a C string.
unsafe fn text(address: u64) -> String {
    match address {
        0 => String::new(),
        // SAFETY: the caller's.
        _ => unsafe { CStr::from_ptr(address as *const _) }.to_string_lossy().into_owned(),
    }
}
