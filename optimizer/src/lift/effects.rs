//! Works out just which texels and bytes a call uses. In doubt, a call reads and writes more, and replaces nothing.

use super::Lifter;
use super::storage::{builds_mipmaps, face, gives_storage, mapping_access};
use crate::ir::effects::{Effects, Role, Written};
use crate::ir::mesh::list_mode;
use crate::ir::part::{Axis, PLANES, Part};
use glapi::state::Key;
use glapi::{Area, Class, Drawn, Effect, Operand, f, gl};
use glstate::{Attachment, Object, buffers};
use reel::{Call, Rectangle, Size};
use std::rc::Rc;

const ALL_BUFFERS: u32 = PLANES[0] | PLANES[1] | PLANES[2];
const DEPTH_AND_STENCIL: [(u32, u32); 2] =
    [(gl::DEPTH_ATTACHMENT, gl::DEPTH_BUFFER_BIT), (gl::STENCIL_ATTACHMENT, gl::STENCIL_BUFFER_BIT)];

/// One colour, depth or stencil buffer of a framebuffer.
struct Image {
    part: Part,
    buffer: u32,
    draw_buffer: Option<usize>,
    /// Whether the part is the image and no more.
    is_exact: bool,
    /// Whether it has one layer and one sample.
    is_plain: bool,
}

/// How much of a pixel the write masks let through.
#[derive(Clone, Copy, PartialEq)]
enum Mask {
    Shut,
    Partly,
    Open,
}

fn is_surface(framebuffer: &Object) -> bool {
    framebuffer.id.name == 0
}

fn signed(call: Call, name: &str) -> Option<i32> {
    call.named_u32(name).map(|word| word as i32)
}

/// The source or the destination of a blit.
fn corners(call: Call, side: &str) -> Option<Rectangle> {
    let [x0, y0, x1, y1] = ["X0", "Y0", "X1", "Y1"].map(|corner| signed(call, &format!("{side}{corner}")));
    let ([x0, x1], [y0, y1]) = ([x0?, x1?], [y0?, y1?]);
    Some(Rectangle { left: x0.min(x1), bottom: y0.min(y1), right: x0.max(x1), top: y0.max(y1) })
}

/// The pixels that all of a framebuffer's images have.
fn area(framebuffer: &Object) -> Option<Rectangle> {
    let of_image = |Attachment { object, level, .. }: &Attachment| {
        let (Size { width, height }, shrink) = (object.size.get()?, |side: u32| side.unbounded_shr(*level).max(1));
        Some(Rectangle::from(Size { width: shrink(width), height: shrink(height) }))
    };
    let images = framebuffer.attached.borrow().values().map(of_image).reduce(|a, b| a?.overlap(b?));
    images.unwrap_or(framebuffer.size.get().map(Rectangle::from))
}

/// Whether a call has effects although its row in the table names no contents.
pub fn has_hidden_effects(call: Call) -> bool {
    matches!(call.func.effect, Effect::Map | Effect::Clobbers(Area::Everything))
        || matches!(call.func, f::glNewList | f::glGetSynciv)
        || call.func.work.waits
}

impl Lifter {
    /// The call that set a piece of state: `Ok(None)` if none has, and `Err` if its value is not known.
    pub(super) fn setting(&self, key: Key) -> Result<Option<Call<'_>>, ()> {
        let context = &self.contexts.current;
        match context.state.settings.get(key) {
            Some(setting) if !setting.is_indexed() => Ok(Some(setting.call())),
            None if !context.ever_set.contains(&key) && !context.has_unknown_state => Ok(None),
            _ => Err(()),
        }
    }

    fn rectangle_of(&self, family: glapi::Func) -> Option<Rectangle> {
        let call = self.setting(Key::new(family, 0, 0)).ok()??;
        Some(Rectangle::from_gl(std::array::from_fn(|slot| call.u32(slot) as i32)))
    }

    /// What the scissor lets through. `None` if that is not known.
    fn scissor(&self) -> Option<Rectangle> {
        match self.setting(Key::new(f::glEnable, gl::SCISSOR_TEST, 0)).ok()? {
            Some(call) if call.func == f::glEnable => self.rectangle_of(f::glScissor),
            _ => Some(Rectangle::from_gl([0, 0, i32::MAX, i32::MAX])),
        }
    }

    fn mask(&self, buffer: u32) -> Mask {
        let of = |key: Key, all: u64| match self.setting(key) {
            Ok(None) => Mask::Open,
            Ok(Some(call)) => {
                let words = &call.words[usize::from(call.func.slots[0].name == "face")..];
                match [all, 0].map(|bits| words.iter().all(|word| word & all == bits)) {
                    [true, _] => Mask::Open,
                    _ if words.iter().all(|&word| word == 0) => Mask::Shut,
                    _ => Mask::Partly,
                }
            }
            Err(()) => Mask::Partly,
        };
        match buffer {
            gl::COLOR_BUFFER_BIT => of(Key::new(f::glColorMask, 0, 0), 1),
            gl::DEPTH_BUFFER_BIT => of(Key::new(f::glDepthMask, 0, 0), 1),
            _ => match [gl::FRONT, gl::BACK].map(|face| of(Key::new(f::glStencilMask, face, 0), 0xff)) {
                [front, back] if front == back => front,
                _ => Mask::Partly,
            },
        }
    }

    pub(super) fn whole(&self, object: &Rc<Object>) -> Part {
        Part::whole(self.records.storage(&object.holder()))
    }

    /// Whether the levels, layers and rows that calls name are those of the object's [`Part`]s.
    fn is_addressable(&mut self, object: &Rc<Object>) -> bool {
        Rc::ptr_eq(&object.holder(), object)
            && object.target.get() != gl::TEXTURE_1D_ARRAY
            && !self.records.of(object).is_multiview
            && self.records.is_alone(object)
    }

    /// Those that a call with this mask writes to, or else reads from.
    fn images(&mut self, framebuffer: &Rc<Object>, mask: u32, writes: bool) -> Vec<Image> {
        let colours =
            if writes { framebuffer.draw_buffers.borrow().clone() } else { vec![framebuffer.read_buffer.get()] };
        if is_surface(framebuffer) {
            let (whole, is_plain) = (self.whole(framebuffer), !self.records.of(framebuffer).is_multisampled);
            let image = |(buffer, part): (u32, Part)| {
                let is_exact = buffer != gl::COLOR_BUFFER_BIT || writes && colours == [gl::BACK];
                let part = if is_exact { part.cut(Axis::Layer, 0, 1) } else { part };
                Image { part, buffer, draw_buffer: None, is_exact, is_plain }
            };
            return whole.planes(mask).map(image).collect();
        }
        let colours = colours.iter().enumerate().map(|(place, &point)| ((point, gl::COLOR_BUFFER_BIT), Some(place)));
        let points = colours.chain(DEPTH_AND_STENCIL.map(|point| (point, None)));
        let image = |((point, buffer), draw_buffer)| {
            let Attachment { object, level, layer } = framebuffer.attached.borrow().get(&point)?.clone();
            let (_, mut part) = self.whole(&object).planes(mask & buffer).next()?;
            let is_exact = self.is_addressable(&object);
            if is_exact {
                part = part.cut(Axis::Level, level.into(), 1);
                part = layer.map_or(part, |layer| part.cut(Axis::Layer, layer.into(), 1));
            }
            let is_flat = layer.is_some() || matches!(object.target.get(), 0 | gl::TEXTURE_2D | gl::TEXTURE_RECTANGLE);
            let is_plain = is_flat && !self.records.of(&object).is_multisampled;
            Some(Image { part, buffer, draw_buffer, is_exact, is_plain })
        };
        points.filter_map(image).collect()
    }

    /// The same for writing, each cut down to the framebuffer's pixels within the scissor and `bounds`.
    fn images_within(&mut self, framebuffer: &Rc<Object>, mask: u32, bounds: Option<Rectangle>) -> Vec<Image> {
        let (area, scissor) = (area(framebuffer), self.scissor());
        let is_sure = area.is_some()
            && scissor.is_some()
            && self.is_disabled(gl::RASTERIZER_DISCARD)
            && self.contexts.current.open_queries == 0
            && !self.contexts.current.captures_vertices;
        let mut images = self.images(framebuffer, mask, true);
        for image in images.iter_mut().filter(|image| image.is_exact) {
            image.part = [area, scissor, bounds].into_iter().flatten().fold(image.part, Part::within);
            image.is_exact = is_sure;
        }
        images.retain(|image| !image.part.is_empty());
        images
    }

    /// Lets a pass switch the colour attachments of a framebuffer object off.
    fn offer_draw_buffers(&self, framebuffer: &Object, effects: &mut Effects) -> bool {
        effects.draw_buffers = framebuffer.draw_buffers.borrow().clone();
        !is_surface(framebuffer) && self.contexts.current.version.at_least(20, 30)
    }

    /// Filled triangles stay within the viewport. Points and lines need not.
    fn draws_triangles(&self, call: Call) -> bool {
        let mode = call.func.slots.first().filter(|slot| slot.name == "mode" && slot.pointer.is_none());
        let is_rectangle = call.func.position("x1").or(call.func.position("v1")).is_some();
        (is_rectangle || mode.is_some() && list_mode(call.u32(0)) == Some(gl::TRIANGLES))
            && self.fills_polygons()
            && self.is_disabled(gl::POLYGON_SMOOTH)
            && (self.is_fixed_function() || self.program().is_some_and(|(program, _)| program.copyable().is_ok()))
    }

    fn draw_to(&mut self, call: Call, framebuffer: &Rc<Object>, effects: &mut Effects) {
        let (is_geometry, traits) = (call.func.work.draws == Some(Drawn::Geometry), self.traits());
        let is_triangles = is_geometry && self.draws_triangles(call);
        let viewport = self.rectangle_of(f::glViewport).filter(|_| is_triangles);
        let can_switch = self.offer_draw_buffers(framebuffer, effects) && !traits.reads_target;
        let needs_alpha = !self.is_disabled(gl::ALPHA_TEST) || !self.is_disabled(gl::SAMPLE_ALPHA_TO_COVERAGE);
        let images = self.images_within(framebuffer, ALL_BUFFERS, viewport);
        for &Image { part, buffer, draw_buffer, .. } in &images {
            let is_tested = match buffer {
                gl::COLOR_BUFFER_BIT => false,
                gl::DEPTH_BUFFER_BIT => {
                    !self.is_disabled(gl::DEPTH_TEST) || !self.is_disabled(gl::DEPTH_BOUNDS_TEST_EXT)
                }
                _ => !is_geometry || !self.is_disabled(gl::STENCIL_TEST),
            };
            if is_tested || traits.reads_target {
                effects.read(part);
            }
            if (is_tested || buffer == gl::COLOR_BUFFER_BIT) && self.mask(buffer) != Mask::Shut {
                let draw_buffer = draw_buffer.filter(|&place| can_switch && (place > 0 || !needs_alpha));
                effects.writes.push(Written { part, replaces: false, buffer, draw_buffer });
            }
        }
        let colours = Vec::from_iter(images.iter().filter(|image| image.buffer == gl::COLOR_BUFFER_BIT));
        effects.is_opaque = matches!(colours[..], [Image { is_exact: true, is_plain: true, .. }])
            && is_triangles
            && !traits.reads_target
            && self.mask(gl::COLOR_BUFFER_BIT) == Mask::Open
            && self.is_disabled(gl::BLEND)
            && self.is_disabled(gl::COLOR_LOGIC_OP);
    }

    fn clear(&mut self, call: Call, framebuffer: &Rc<Object>, effects: &mut Effects) {
        let mask = match call.func.position("drawbuffer") {
            Some(_) if call.named_u32("buffer") == Some(gl::DEPTH_STENCIL) => PLANES[1] | PLANES[2],
            _ => buffers(call, true),
        };
        if mask & !ALL_BUFFERS != 0 {
            effects.pin("clears of the accumulation buffer");
        }
        let chosen = call.named_u32("drawbuffer").map(|place| place as usize);
        let can_switch = self.offer_draw_buffers(framebuffer, effects) && chosen.is_none();
        for Image { part, buffer, draw_buffer, is_exact, .. } in self.images_within(framebuffer, mask, None) {
            let is_chosen = chosen.zip(draw_buffer).is_none_or(|(chosen, place)| chosen == place);
            if is_chosen && self.mask(buffer) != Mask::Shut {
                let replaces = is_exact && self.mask(buffer) == Mask::Open;
                effects.writes.push(Written {
                    part,
                    replaces,
                    buffer,
                    draw_buffer: draw_buffer.filter(|_| can_switch),
                });
            }
        }
    }

    /// Notes what a copy reads of a framebuffer. Returns those of the buffers that have all the pixels which it asks for.
    fn copy_from(&mut self, call: Call, mask: u32, effects: &mut Effects) -> u32 {
        let operand = call.func.work.reads.iter().find(|operand| operand.class() == Some(Class::Framebuffer));
        let Some(source) = operand.and_then(|&operand| self.model.operand(call, operand)) else { return 0 };
        let images = self.images(&source, mask, false);
        images.iter().for_each(|image| effects.read(image.part));
        let place = || Some([signed(call, "x")?, signed(call, "y")?, signed(call, "width")?, signed(call, "height")?]);
        let wanted = corners(call, "src").or(place().map(Rectangle::from_gl));
        let is_inside = wanted.zip(area(&source)).is_some_and(|(wanted, area)| wanted.overlap(area) == Some(wanted));
        // A window need not have depth or stencil.
        let is_there = |image: &&Image| is_inside && (image.buffer == gl::COLOR_BUFFER_BIT || !is_surface(&source));
        images.iter().filter(is_there).fold(0, |all, image| all | image.buffer)
    }

    fn blit(&mut self, call: Call, framebuffer: &Rc<Object>, effects: &mut Effects) {
        let Some(bounds) = corners(call, "dst") else {
            effects.role = Role::Unknown;
            return;
        };
        let mask = buffers(call, true);
        let complete = self.copy_from(call, mask, effects);
        for Image { part, buffer, is_exact, is_plain, .. } in self.images_within(framebuffer, mask, Some(bounds)) {
            let replaces = is_exact && is_plain && complete & buffer != 0;
            effects.writes.push(Written { part, replaces, buffer, draw_buffer: None });
        }
    }

    /// The levels from the base to the last that is in use.
    fn levels(&mut self, texture: &Rc<Object>) -> [i64; 2] {
        let known = self.textures.entry(texture);
        let [base, last] = [(gl::TEXTURE_BASE_LEVEL, 0.0), (gl::TEXTURE_MAX_LEVEL, 1000.0)]
            .map(|(name, initial)| known.parameters.get(name).unwrap_or(initial) as i64);
        let base = base.clamp(0, known.levels.checked_ilog2().unwrap_or(0).into());
        [base, last.clamp(base, 1000)]
    }

    fn has_known_levels(&mut self, texture: &Rc<Object>) -> bool {
        self.is_addressable(texture) && !self.records.of(texture).has_popped_parameters
    }

    /// What a lookup on the unit can reach.
    pub(super) fn sampled_part(&mut self, unit: u32, texture: &Rc<Object>) -> Part {
        if !self.has_known_levels(texture) {
            return self.whole(texture);
        }
        let ([base, last], fetches_texels) = (self.levels(texture), self.traits().fetches_texels);
        let uses_mipmaps = match self.model.bindings().samplers.get(&unit) {
            Some(sampler) => self.textures.sampler(sampler).uses_mipmaps(),
            None => self.textures.entry(texture).parameters.uses_mipmaps(),
        };
        self.whole(texture).cut(Axis::Level, base, if uses_mipmaps || fetches_texels { last + 1 - base } else { 1 })
    }

    fn build_mipmaps(&mut self, texture: &Rc<Object>, effects: &mut Effects) {
        let whole = self.whole(texture);
        if !self.has_known_levels(texture) {
            effects.read(whole);
            return effects.write(whole, false);
        }
        let [base, last] = self.levels(texture);
        effects.read(whole.cut(Axis::Level, base, 1));
        effects.write(whole.cut(Axis::Level, base + 1, last - base), true);
    }

    fn write_texture(&mut self, call: Call, texture: &Rc<Object>, effects: &mut Effects) {
        let func = call.func;
        if builds_mipmaps(func) {
            if !self.records.of(texture).has_mipmaps {
                effects.pin("mipmap builds that give a texture its levels");
            }
            return self.build_mipmaps(texture, effects);
        }
        let has_format = ["format", "internalformat"].iter().any(|name| func.position(name).is_some());
        let mask = if has_format { Some(buffers(call, true)) } else { self.records.of(texture).buffers };
        let is_complete = match func.work.reads.iter().any(|operand| operand.class() == Some(Class::Framebuffer)) {
            true => Some(self.copy_from(call, mask.unwrap_or(ALL_BUFFERS), effects)) == mask,
            false => func.effect != Effect::Invalidate,
        };
        let mut part = self.whole(texture);
        let level = signed(call, "level").filter(|_| signed(call, "border").unwrap_or(0) == 0);
        let Some(level) = level.filter(|_| self.is_addressable(texture)) else { return effects.write(part, false) };
        part = part.cut(Axis::Level, level.into(), 1);
        for (axis, offset, size) in
            [(Axis::X, "xoffset", "width"), (Axis::Y, "yoffset", "height"), (Axis::Layer, "zoffset", "depth")]
        {
            let start = signed(call, offset);
            if let Some(length) = signed(call, size).or(start.and(Some(1))) {
                part = part.cut(axis, start.unwrap_or(0).into(), length.into());
            }
        }
        part = face(call).map_or(part, |face| part.cut(Axis::Layer, face.into(), 1));
        part.planes(mask.unwrap_or(ALL_BUFFERS)).for_each(|(_, plane)| effects.write(plane, is_complete));
        let regenerates =
            self.textures.entry(texture).parameters.get(gl::GENERATE_MIPMAP).is_some_and(|is_on| is_on != 0.0);
        if regenerates || self.records.of(texture).has_popped_parameters {
            let whole = self.whole(texture);
            if !is_complete || !gives_storage(func) {
                effects.read(whole.cut(Axis::Level, level.into(), 1));
            }
            effects.write(whole.cut(Axis::Level, i64::from(level) + 1, i64::MAX), regenerates);
        }
    }

    fn write_buffer_part(&mut self, call: Call, buffer: &Rc<Object>, effects: &mut Effects) {
        let word = |name: &str| call.func.position(name).map(|slot| call.words[slot] as i64);
        let length = if call.func.is_event() { Some(call.bytes(2).len() as i64) } else { word("size") };
        let (start, whole) = (word("offset").or(word("writeOffset")).unwrap_or(0), self.whole(buffer));
        let length = length.filter(|_| call.func.effect != Effect::ReadBack && self.records.is_alone(buffer));
        let lifted = self.contexts.shared.buffers.get(&buffer.id.name).filter(|lifted| lifted.holds_uniforms);
        let record = self.records.of(buffer);
        // Lowering counts on the bytes of uniform buffers, and may leave a later upload of the same ones out.
        let Some(lifted) = lifted else {
            if record.was_mapped {
                effects.pin("writes to buffers that the program maps");
            }
            return effects.write(length.map_or(whole, |length| whole.cut(Axis::X, start, length)), length.is_some());
        };
        let data =
            call.func.position("data").and_then(|slot| call.data(slot)).filter(|_| call.func.effect == Effect::Upload);
        let is_known = !lifted.written_by_gpu && !record.is_computed && !record.was_mapped && !buffer.is_deleted.get();
        let fills_it = |data: &[u8]| !gives_storage(call.func) || length == Some(data.len() as i64);
        if effects.role == Role::Removable
            && data.is_some_and(|data| is_known && fills_it(data) && lifted.memory.holds(start as u64, data))
        {
            effects.role = Role::Repeats;
        } else {
            effects.pin("writes to uniform buffers");
            effects.write(whole, false);
        }
    }

    fn write_object(&mut self, call: Call, object: &Rc<Object>, effects: &mut Effects) {
        if gives_storage(call.func) && !self.records.of(object).has_shape_of(call) {
            effects.pin("calls that give an object new storage");
        }
        let brings_nothing = call.func.effect == Effect::Upload
            && effects.reads.is_empty()
            && (0..call.words.len()).all(|slot| call.data(slot).is_none());
        if brings_nothing && effects.role == Role::Removable {
            effects.role = Role::Discards;
        }
        match object.id.class {
            Class::Buffer => self.write_buffer_part(call, object, effects),
            _ => self.write_texture(call, object, effects),
        }
    }

    /// For an operand that is no framebuffer.
    fn read_objects(&mut self, call: Call, operand: Operand, effects: &mut Effects) {
        if operand == Operand::ShaderResources {
            return self.read_shader_resources(effects);
        }
        let mut objects = Vec::new();
        self.model.contents(call, operand, false, |object| objects.push(object.clone()));
        objects.iter().for_each(|object| self.read_whole(object, effects));
    }

    fn write_operand(&mut self, call: Call, operand: Operand, effects: &mut Effects) {
        let func = call.func;
        if operand == Operand::ShaderResources {
            let mut objects = Vec::new();
            self.model.contents(call, operand, true, |object| objects.push(object.holder()));
            for object in objects.iter().filter(|_| self.may_write(operand)) {
                effects.write(self.whole(object), false);
            }
            return;
        }
        match self.model.operand(call, operand) {
            Some(object) if object.id.class != Class::Framebuffer => self.write_object(call, &object, effects),
            Some(framebuffer) if func.work.draws.is_some() => self.draw_to(call, &framebuffer, effects),
            Some(framebuffer) if func.effect == Effect::Clear => self.clear(call, &framebuffer, effects),
            Some(framebuffer) if func.effect == Effect::Copy => self.blit(call, &framebuffer, effects),
            Some(framebuffer) => self.spoil(&framebuffer, effects),
            None => effects.pin("writes to objects that are not followed, such as texture 0"),
        }
    }

    /// For a call after which a framebuffer's images may hold anything.
    fn spoil(&mut self, framebuffer: &Rc<Object>, effects: &mut Effects) {
        let mut attached = Vec::from_iter(framebuffer.attached.borrow().values().map(|image| image.object.clone()));
        for Image { part, is_exact, .. } in self.images(framebuffer, ALL_BUFFERS, true) {
            attached.retain(|object| self.whole(object).storage != part.storage);
            effects.write(area(framebuffer).filter(|_| is_exact).map_or(part, |area| part.within(area)), false);
        }
        attached.iter().for_each(|object| effects.write(self.whole(object), false));
    }

    fn role(&self, call: Call) -> Role {
        let (func, context) = (call.func, &self.contexts.current);
        let is_counted = func.work.draws.is_some() || func.effect == Effect::Dispatch;
        match func.effect {
            _ if context.lost => Role::Unknown,
            Effect::Clobbers(_) => Role::Unknown,
            _ if is_counted && (context.open_queries > 0 || context.captures_vertices) => Role::Shows,
            Effect::Invalidate => Role::Discards,
            Effect::Clear | Effect::Copy if context.open_queries > 0 => {
                Role::Pinned("clears and copies inside a query")
            }
            Effect::Clear | Effect::Copy | Effect::Upload | Effect::Dispatch => Role::Removable,
            _ if is_counted || func == f::reelBufferWrite => Role::Removable,
            _ => Role::Shows,
        }
    }

    /// Before the call is taken in.
    pub(super) fn effects_of(&mut self, call: Call) -> Effects {
        let (func, work) = (call.func, &call.func.work);
        let mut effects = Effects { role: self.role(call), inputs: Ok(0), ..Effects::default() };
        let is_copy = func.effect == Effect::Copy;
        for &operand in work.reads.iter().filter(|_| !builds_mipmaps(func)) {
            match self.model.operand(call, operand).filter(|object| object.id.class == Class::Framebuffer) {
                Some(window) if operand == Operand::Window => {
                    self.whole(&window).planes(gl::COLOR_BUFFER_BIT).for_each(|(_, part)| effects.read(part));
                    self.spoil(&window, &mut effects);
                }
                Some(_) if is_copy => {}
                Some(_) => _ = self.copy_from(call, buffers(call, false), &mut effects),
                None => self.read_objects(call, operand, &mut effects),
            }
        }
        work.writes.iter().for_each(|&operand| self.write_operand(call, operand, &mut effects));
        if mapping_access(call).is_some() {
            work.configures.into_iter().for_each(|operand| self.read_objects(call, operand, &mut effects));
        } else if func == f::glNewList {
            // A list takes the vertices and pixels that its calls point to while it is compiled.
            self.records.buffers().for_each(|buffer| effects.read(Part::whole(buffer)));
        }
        if func != f::reelBufferWrite
            && effects.role != Role::Unknown
            && effects.writes.iter().any(|write| self.records.is_exposed(write.part.storage))
        {
            effects.role = Role::Shows;
        }
        self.digest_call(call, &mut effects);
        effects.stall = self.stall(call);
        effects
    }
}
