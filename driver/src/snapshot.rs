//! Reads whole buffers, textures, renderbuffers and surfaces, and leaves the program's state as it was.

use crate::Live;
use crate::texels::{Components, Transfer};
use glapi::pixels::pixel_bits;
use glapi::{gl, type_bytes};

/// The limit of a trace's blobs.
const MOST_BYTES: u64 = 1 << 30;
const MOST_LEVELS: u32 = 17;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Source {
    Buffer(u32),
    Texture {
        name: u32,
        target: u32,
    },
    Renderbuffer(u32),
    /// For an image whose own name has been deleted.
    Attachment {
        framebuffer: u32,
        point: u32,
        size: [u32; 2],
        is_texture: bool,
    },
    /// The colours that the current surface shows, or its depth and stencil.
    Surface {
        size: [u32; 2],
        is_depth: bool,
        shows_front: bool,
    },
}

impl Source {
    pub const WORDS: usize = 6;

    pub fn words(self) -> [u32; Source::WORDS] {
        match self {
            Source::Buffer(name) => [0, name, 0, 0, 0, 0],
            Source::Texture { name, target } => [1, name, target, 0, 0, 0],
            Source::Renderbuffer(name) => [2, name, 0, 0, 0, 0],
            Source::Attachment { framebuffer, point, size, is_texture } => {
                [3, framebuffer, point, size[0], size[1], is_texture.into()]
            }
            Source::Surface { size, is_depth, shows_front } => {
                [4, is_depth.into(), shows_front.into(), size[0], size[1], 0]
            }
        }
    }

    pub fn of([kind, a, b, width, height, c]: [u32; Source::WORDS]) -> Source {
        match kind {
            0 => Source::Buffer(a),
            1 => Source::Texture { name: a, target: b },
            2 => Source::Renderbuffer(a),
            3 => Source::Attachment { framebuffer: a, point: b, size: [width, height], is_texture: c != 0 },
            _ => Source::Surface { size: [width, height], is_depth: a != 0, shows_front: b != 0 },
        }
    }
}

/// The arguments of the call that uploads an image again. Its rows have no padding. A buffer has only zeros here.
#[derive(Clone, Copy, Default)]
pub struct Image {
    /// The texture's target, or the face.
    pub target: u32,
    pub level: u32,
    pub size: [u32; 3],
    /// A texture's own, or one in which any other image can be staged.
    pub internal: u32,
    pub format: u32,
    /// 0 for compressed blocks.
    pub ty: u32,
}

impl Image {
    pub const BYTES: usize = 32;

    pub fn to_bytes(self) -> impl Iterator<Item = u8> {
        let Image { target, level, size: [width, height, depth], internal, format, ty } = self;
        [target, level, width, height, depth, internal, format, ty].into_iter().flat_map(u32::to_le_bytes)
    }

    pub fn of(bytes: &[u8; Image::BYTES]) -> Image {
        let [target, level, width, height, depth, internal, format, ty] =
            std::array::from_fn(|at| u32::from_le_bytes(bytes.as_chunks().0[at]));
        Image { target, level, size: [width, height, depth], internal, format, ty }
    }
}

type Sink<'a> = &'a mut dyn FnMut(Image, &[u8]);

fn room(size: [u32; 3], format: u32, ty: u32) -> Option<Vec<u8>> {
    let bytes = size.into_iter().try_fold(pixel_bits(format, ty) / 8, |bytes, side| bytes.checked_mul(side.into()))?;
    (bytes <= MOST_BYTES).then(|| vec![0; bytes as usize])
}

/// The query for what is bound to a target. `None` for multisample textures, which GL has no call to read.
fn texture_binding(target: u32) -> Option<u32> {
    Some(match target {
        gl::TEXTURE_1D => gl::TEXTURE_BINDING_1D,
        gl::TEXTURE_2D => gl::TEXTURE_BINDING_2D,
        gl::TEXTURE_3D => gl::TEXTURE_BINDING_3D,
        gl::TEXTURE_1D_ARRAY => gl::TEXTURE_BINDING_1D_ARRAY,
        gl::TEXTURE_2D_ARRAY => gl::TEXTURE_BINDING_2D_ARRAY,
        gl::TEXTURE_RECTANGLE => gl::TEXTURE_BINDING_RECTANGLE,
        gl::TEXTURE_CUBE_MAP => gl::TEXTURE_BINDING_CUBE_MAP,
        gl::TEXTURE_CUBE_MAP_ARRAY => gl::TEXTURE_BINDING_CUBE_MAP_ARRAY,
        _ => return None,
    })
}

impl Live {
    /// Hands `each` the images of a source, and says whether that was all of its contents. GL must have no error waiting,
    /// and has none afterwards.
    pub fn snapshot(&self, source: Source, each: Sink) -> bool {
        let read = || match source {
            Source::Buffer(name) => self.read_buffer(name, each),
            _ if !self.version.at_least(30, 30) => None,
            Source::Texture { name, target } => self.read_texture(name, target, each),
            Source::Renderbuffer(name) => self.read_renderbuffer(name, each),
            Source::Attachment { framebuffer, point, size, is_texture } => self.reading_from(framebuffer, || {
                let (image, pixels) = self.with_read_buffer(point, || self.read_attached(point, size, !is_texture))?;
                each(image, &pixels);
                Some(())
            }),
            Source::Surface { size, is_depth, shows_front } => {
                self.with_shown_buffer(shows_front, || self.read_surface(size, is_depth, each))
            }
        };
        let mut is_whole = false;
        self.with_plain_packing(|| is_whole = self.without_conversions(read).is_some());
        (self.take_error() == 0) & is_whole
    }

    /// Switches off what would change the values on their way, and the reports of our errors to the program.
    fn without_conversions<T>(&self, work: impl FnOnce() -> T) -> T {
        let (is_desktop, is_modern) = (!self.version.es, self.version.at_least(30, 0));
        let caps = [(gl::DEBUG_OUTPUT, self.offers(43, 32, "GL_KHR_debug")), (gl::FRAMEBUFFER_SRGB, is_modern)];
        let caps = Vec::from_iter(caps.into_iter().filter(|&(cap, exists)| exists && self.is_enabled(cap)));
        let swaps = is_desktop && self.integer(gl::PACK_SWAP_BYTES) != 0;
        let clamp = is_modern.then(|| self.integer(gl::CLAMP_READ_COLOR));
        let neutral = [gl::DEPTH_BIAS, gl::INDEX_SHIFT, gl::INDEX_OFFSET, gl::MAP_STENCIL].map(|pname| (pname, 0f32));
        // SAFETY: each answer is one number.
        unsafe {
            let mut transfer = Vec::new();
            for (pname, neutral) in neutral.into_iter().chain([(gl::DEPTH_SCALE, 1.0)]) {
                let mut value = neutral;
                if is_desktop && self.fixed_function {
                    gl!(self, glGetFloatv(pname, &raw mut value));
                }
                transfer.extend((value != neutral).then_some((pname, [neutral, value])));
            }
            let apply = |restore: bool| {
                for &(cap, _) in &caps {
                    _ = if restore { gl!(self, glEnable(cap)) } else { gl!(self, glDisable(cap)) };
                }
                if swaps {
                    gl!(self, glPixelStorei(gl::PACK_SWAP_BYTES, restore));
                }
                if let Some(clamp) = clamp {
                    gl!(self, glClampColor(gl::CLAMP_READ_COLOR, if restore { clamp } else { 0 }));
                }
                for &(pname, values) in &transfer {
                    gl!(self, glPixelTransferf(pname, values[usize::from(restore)]));
                }
            };
            apply(false);
            let result = work();
            apply(true);
            result
        }
    }

    fn read_buffer(&self, name: u32, each: Sink) -> Option<()> {
        // SAFETY: there is room for one name.
        let bytes = unsafe {
            let before = self.bound(glapi::Target::Array);
            if gl!(self, glIsBuffer(name)) == 0 || before != 0 && gl!(self, glIsBuffer(before)) == 0 {
                return None;
            }
            self.with_buffer(name, |target| {
                let size = u64::from(self.buffer_parameter(target, gl::BUFFER_SIZE));
                if size > MOST_BYTES {
                    return None;
                } else if !self.version.at_least(0, 30) {
                    return self.buffer_bytes(target, 0, size);
                }
                // GLES reads only through a mapping, which this buffer may have already or may not allow.
                let (mut copy, before) = (0u32, self.integer(gl::COPY_WRITE_BUFFER));
                gl!(self, glGenBuffers(1, &raw mut copy));
                gl!(self, glBindBuffer(gl::COPY_WRITE_BUFFER, copy));
                gl!(self, glBufferData(gl::COPY_WRITE_BUFFER, size, 0, gl::STREAM_READ));
                gl!(self, glCopyBufferSubData(target, gl::COPY_WRITE_BUFFER, 0, 0, size));
                let bytes = self.buffer_bytes(gl::COPY_WRITE_BUFFER, 0, size);
                gl!(self, glBindBuffer(gl::COPY_WRITE_BUFFER, before));
                gl!(self, glDeleteBuffers(1, &raw const copy));
                bytes
            })?
        };
        each(Image::default(), &bytes);
        Some(())
    }

    fn read_texture(&self, name: u32, target: u32, each: Sink) -> Option<()> {
        let before = self.integer(texture_binding(target).filter(|_| self.version.at_least(30, 31))?);
        // SAFETY: no pointers.
        unsafe {
            // Binding a name that another context has deleted would make a new texture.
            if gl!(self, glIsTexture(name)) == 0 || before != 0 && gl!(self, glIsTexture(before)) == 0 {
                return None;
            }
            gl!(self, glBindTexture(target, name));
        }
        let (faces, largest) = match target {
            gl::TEXTURE_CUBE_MAP => {
                (gl::TEXTURE_CUBE_MAP_POSITIVE_X..=gl::TEXTURE_CUBE_MAP_NEGATIVE_Z, gl::MAX_CUBE_MAP_TEXTURE_SIZE)
            }
            gl::TEXTURE_CUBE_MAP_ARRAY => (target..=target, gl::MAX_CUBE_MAP_TEXTURE_SIZE),
            gl::TEXTURE_3D => (target..=target, gl::MAX_3D_TEXTURE_SIZE),
            _ => (target..=target, gl::MAX_TEXTURE_SIZE),
        };
        let levels = if target == gl::TEXTURE_RECTANGLE { 1 } else { self.integer(largest).max(1).ilog2() + 1 };
        let mut images = (0..levels.min(MOST_LEVELS)).flat_map(|level| faces.clone().map(move |face| (face, level)));
        let result = images.try_for_each(|(face, level)| self.read_level(name, face, level, each));
        // SAFETY: no pointers.
        unsafe { gl!(self, glBindTexture(target, before)) };
        result
    }

    fn read_level(&self, name: u32, target: u32, level: u32, each: Sink) -> Option<()> {
        let ask = |pname: u32| {
            let mut value = 0u32;
            // SAFETY: the answer is one integer.
            unsafe { gl!(self, glGetTexLevelParameteriv(target, level, pname, &raw mut value)) };
            value
        };
        let size = [gl::TEXTURE_WIDTH, gl::TEXTURE_HEIGHT, gl::TEXTURE_DEPTH].map(ask);
        if size[0] == 0 {
            return Some(());
        }
        let image = Image { target, level, size, internal: ask(gl::TEXTURE_INTERNAL_FORMAT), format: 0, ty: 0 };
        if ask(gl::TEXTURE_COMPRESSED) != 0 {
            let mut blocks = vec![0u8; (!self.version.es).then(|| ask(gl::TEXTURE_COMPRESSED_IMAGE_SIZE))? as usize];
            // SAFETY: with the pack state at its defaults, the driver writes as much as it has said.
            unsafe { gl!(self, glGetCompressedTexImage(target, level, blocks.as_mut_ptr())) };
            each(image, &blocks);
            return Some(());
        }
        let mut sizes = vec![
            (gl::TEXTURE_RED_SIZE, gl::TEXTURE_RED_TYPE),
            (gl::TEXTURE_ALPHA_SIZE, gl::TEXTURE_ALPHA_TYPE),
            (gl::TEXTURE_DEPTH_SIZE, gl::TEXTURE_DEPTH_TYPE),
        ];
        let mut color =
            [gl::TEXTURE_RED_SIZE, gl::TEXTURE_GREEN_SIZE, gl::TEXTURE_BLUE_SIZE, gl::TEXTURE_ALPHA_SIZE].map(ask);
        let mut luminance = 0;
        if self.fixed_function {
            sizes.push((gl::TEXTURE_LUMINANCE_SIZE, gl::TEXTURE_LUMINANCE_TYPE));
            sizes.push((gl::TEXTURE_INTENSITY_SIZE, gl::TEXTURE_INTENSITY_TYPE));
            luminance = ask(gl::TEXTURE_LUMINANCE_SIZE).max(ask(gl::TEXTURE_INTENSITY_SIZE));
            color[0] = color[0].max(luminance);
        }
        let components = Components {
            color,
            is_luminance: luminance != 0,
            is_srgb: false,
            depth: ask(gl::TEXTURE_DEPTH_SIZE),
            stencil: ask(gl::TEXTURE_STENCIL_SIZE),
            kind: sizes.into_iter().find(|&(size, _)| ask(size) != 0).map_or(0, |(_, kind)| ask(kind)),
        };
        let Transfer { format, ty, .. } = components.transfer(self.version.es)?;
        let pixels = if self.version.es {
            self.read_layers(name, image, components)?
        } else {
            let mut pixels = room(size, format, ty)?;
            // SAFETY: with the pack state at its defaults, the driver writes exactly `pixels`.
            unsafe { gl!(self, glGetTexImage(target, level, format, ty, pixels.as_mut_ptr())) };
            components.guard_against_truncation(&mut pixels);
            pixels
        };
        each(Image { format, ty, ..image }, &pixels);
        Some(())
    }

    /// GLES reads a texture only through a framebuffer.
    fn read_layers(&self, name: u32, image: Image, components: Components) -> Option<Vec<u8>> {
        let Image { target, level, size: [width, height, layers], .. } = image;
        let point = attachment_point(components.depth, components.stencil);
        let read_layer = |layer: u32| {
            // SAFETY: no pointers.
            _ = unsafe {
                if matches!(target, gl::TEXTURE_3D | gl::TEXTURE_2D_ARRAY | gl::TEXTURE_CUBE_MAP_ARRAY) {
                    gl!(self, glFramebufferTextureLayer(gl::READ_FRAMEBUFFER, point, name, level, layer))
                } else {
                    gl!(self, glFramebufferTexture2D(gl::READ_FRAMEBUFFER, point, target, name, level))
                }
            };
            self.read_components([width, height], components)
        };
        self.with_own_framebuffer(|| Some((0..layers).map(read_layer).collect::<Option<Vec<_>>>()?.concat()))
    }

    fn read_renderbuffer(&self, name: u32, each: Sink) -> Option<()> {
        let before = self.integer(gl::RENDERBUFFER_BINDING);
        // SAFETY: each answer is one integer.
        unsafe {
            if gl!(self, glIsRenderbuffer(name)) == 0 || before != 0 && gl!(self, glIsRenderbuffer(before)) == 0 {
                return None;
            }
            gl!(self, glBindRenderbuffer(gl::RENDERBUFFER, name));
            let ask = |pname: u32| {
                let mut value = 0u32;
                gl!(self, glGetRenderbufferParameteriv(gl::RENDERBUFFER, pname, &raw mut value));
                value
            };
            let size = [gl::RENDERBUFFER_WIDTH, gl::RENDERBUFFER_HEIGHT].map(ask);
            let point = attachment_point(ask(gl::RENDERBUFFER_DEPTH_SIZE), ask(gl::RENDERBUFFER_STENCIL_SIZE));
            let samples = ask(gl::RENDERBUFFER_SAMPLES);
            gl!(self, glBindRenderbuffer(gl::RENDERBUFFER, before));
            if samples > 0 {
                return None;
            }
            let (image, pixels) = self.with_own_framebuffer(|| {
                gl!(self, glFramebufferRenderbuffer(gl::READ_FRAMEBUFFER, point, gl::RENDERBUFFER, name));
                self.read_attached(point, size, true)
            })?;
            each(image, &pixels);
        }
        Some(())
    }

    /// Of a multisampled surface, this gives the resolved colours, which are not all of its contents.
    fn read_surface(&self, size: [u32; 2], is_depth: bool, each: Sink) -> Option<()> {
        let is_multisampled = self.integer(gl::SAMPLES) > 0;
        let point = match (is_depth, self.version.es) {
            (true, _) if self.attachment(gl::DEPTH, gl::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) == gl::NONE => gl::STENCIL,
            (true, _) => gl::DEPTH,
            (_, true) => gl::BACK,
            _ if self.integer(gl::DOUBLEBUFFER) != 0 => gl::BACK_LEFT,
            _ => gl::FRONT_LEFT,
        };
        // GLES could not put them back.
        if is_multisampled && (is_depth || self.version.es) {
            return None;
        }
        let (image, pixels) = self.read_attached(point, size, true)?;
        each(image, &pixels);
        (!is_multisampled).then_some(())
    }

    /// Runs `work` with a framebuffer bound for reading.
    fn reading_from<T>(&self, framebuffer: u32, work: impl FnOnce() -> T) -> T {
        let before = self.integer(gl::READ_FRAMEBUFFER_BINDING);
        // SAFETY: no pointers.
        let bind = |name: u32| unsafe { gl!(self, glBindFramebuffer(gl::READ_FRAMEBUFFER, name)) };
        bind(framebuffer);
        let result = work();
        bind(before);
        result
    }

    fn with_own_framebuffer<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut framebuffer = 0u32;
        // SAFETY: there is room for one name.
        unsafe { gl!(self, glGenFramebuffers(1, &raw mut framebuffer)) };
        let result = self.reading_from(framebuffer, work);
        // SAFETY: it reads one name.
        unsafe { gl!(self, glDeleteFramebuffers(1, &raw const framebuffer)) };
        result
    }

    fn with_read_buffer<T>(&self, point: u32, work: impl FnOnce() -> T) -> T {
        let before = self.integer(gl::READ_BUFFER);
        let is_color = !matches!(point, gl::DEPTH_ATTACHMENT | gl::STENCIL_ATTACHMENT);
        // SAFETY: no pointers.
        let choose = |buffer: u32| unsafe { gl!(self, glReadBuffer(buffer)) };
        choose(if is_color { point } else { before });
        let result = work();
        choose(before);
        result
    }

    fn attachment(&self, point: u32, pname: u32) -> u32 {
        let mut value = 0u32;
        // SAFETY: the answer is one integer.
        unsafe { gl!(self, glGetFramebufferAttachmentParameteriv(gl::READ_FRAMEBUFFER, point, pname, &raw mut value)) };
        value
    }

    /// An image of the read framebuffer. One that `is_staged` goes back by a blit, so it gets all four colours.
    fn read_attached(&self, point: u32, size: [u32; 2], is_staged: bool) -> Option<(Image, Vec<u8>)> {
        let point = if point == gl::DEPTH_STENCIL_ATTACHMENT { gl::DEPTH_ATTACHMENT } else { point };
        let ask = |pname: u32| self.attachment(point, pname);
        let stencil = match point {
            gl::DEPTH if self.attachment(gl::STENCIL, gl::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) == gl::NONE => 0,
            gl::DEPTH => self.attachment(gl::STENCIL, gl::FRAMEBUFFER_ATTACHMENT_STENCIL_SIZE),
            _ => ask(gl::FRAMEBUFFER_ATTACHMENT_STENCIL_SIZE),
        };
        let color = [
            gl::FRAMEBUFFER_ATTACHMENT_RED_SIZE,
            gl::FRAMEBUFFER_ATTACHMENT_GREEN_SIZE,
            gl::FRAMEBUFFER_ATTACHMENT_BLUE_SIZE,
            gl::FRAMEBUFFER_ATTACHMENT_ALPHA_SIZE,
        ];
        let components = Components {
            color: color.map(ask),
            is_luminance: false,
            is_srgb: ask(gl::FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING) == gl::SRGB,
            depth: ask(gl::FRAMEBUFFER_ATTACHMENT_DEPTH_SIZE),
            stencil,
            kind: ask(gl::FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE),
        };
        let components = if is_staged && components.is_color() { components.as_rgba() } else { components };
        let Transfer { internal, format, ty } = components.transfer(self.version.es)?;
        let image = Image { target: gl::TEXTURE_2D, level: 0, size: [size[0], size[1], 1], internal, format, ty };
        Some((image, self.read_components(size, components)?))
    }

    /// Reads colours as RGBA and integers at 32 bits, which is all that GLES is sure to allow, and keeps what is wanted.
    fn read_components(&self, [width, height]: [u32; 2], components: Components) -> Option<Vec<u8>> {
        // SAFETY: no pointers.
        let status = unsafe { gl!(self, glCheckFramebufferStatus(gl::READ_FRAMEBUFFER)) } as u32;
        let is_red_first = !components.is_color() || components.color[0] != 0 && !components.is_luminance;
        if status != gl::FRAMEBUFFER_COMPLETE || !is_red_first {
            return None;
        }
        let wanted = components.transfer(self.version.es)?;
        let (format, ty) = match components.kind {
            _ if !components.is_color() || wanted.ty == gl::UNSIGNED_INT_2_10_10_10_REV => (wanted.format, wanted.ty),
            gl::INT | gl::UNSIGNED_INT => (gl::RGBA_INTEGER, components.kind),
            _ => (gl::RGBA, wanted.ty),
        };
        let mut pixels = room([width, height, 1], format, ty)?;
        // SAFETY: with the pack state at its defaults, the driver writes exactly `pixels`.
        unsafe { gl!(self, glReadPixels(0, 0, width, height, format, ty, pixels.as_mut_ptr())) };
        if (format, ty) != (wanted.format, wanted.ty) {
            let [read, kept] = [ty, wanted.ty].map(|ty| type_bytes(ty) as usize);
            let channels = pixel_bits(wanted.format, wanted.ty) as usize / 8 / kept;
            let values = pixels.chunks(4 * read).flat_map(|pixel| pixel.chunks(read).take(channels));
            pixels = values.flat_map(|value| &value[..kept]).copied().collect();
        }
        components.guard_against_truncation(&mut pixels);
        (self.take_error() == 0).then_some(pixels)
    }
}

fn attachment_point(depth_bits: u32, stencil_bits: u32) -> u32 {
    match (depth_bits, stencil_bits) {
        (0, 0) => gl::COLOR_ATTACHMENT0,
        (0, _) => gl::STENCIL_ATTACHMENT,
        (_, 0) => gl::DEPTH_ATTACHMENT,
        _ => gl::DEPTH_STENCIL_ATTACHMENT,
    }
}
