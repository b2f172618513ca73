//! Follows the images and parameters of textures, and says which of them a draw samples.

use super::Lifter;
use super::access::units;
use crate::ir::framebuffer::Storage;
use crate::ir::matrix::StackId;
use crate::ir::reason::Reason;
use crate::ir::texture::{Format, Parameters, Sampled, Texels, Texture};
use glapi::pixels::Store;
use glapi::state::Key;
use glapi::{Class, Effect, Scalar, Slot, enum_name, f, gl};
use glstate::{Object, ObjectId};
use reel::limits::MAX_SIDE;
use reel::{Call, Size};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// A texture that is updated more often than this has its texels forgotten.
const MOST_UPLOADS: usize = 64;
/// Where several targets of a unit are enabled, fixed function samples the first of these.
const PRECEDENCE: [u32; 5] =
    [gl::TEXTURE_CUBE_MAP, gl::TEXTURE_3D, gl::TEXTURE_RECTANGLE, gl::TEXTURE_2D, gl::TEXTURE_1D];
const COMPUTED: Reason = "draws that compute their texture coordinates, or use them for more than one texture";

/// A unit, a target, and where the coordinates come from.
type Lookup = (u32, u32, Result<Slot, Reason>);

#[derive(Default)]
pub struct Textures {
    textures: FxHashMap<ObjectId, Rc<Texture>>,
    samplers: FxHashMap<ObjectId, Rc<Parameters>>,
    /// Of renderbuffers too.
    pub storage: FxHashMap<ObjectId, Storage>,
    /// Those whose parameters were set while the attribute stack had them.
    popped: FxHashSet<ObjectId>,
}

impl Textures {
    pub fn sampler(&mut self, object: &Object) -> &Parameters {
        self.samplers.entry(object.id).or_default()
    }

    pub fn entry(&mut self, object: &Object) -> &mut Rc<Texture> {
        self.textures.entry(object.id).or_insert_with(|| {
            Rc::new(Texture {
                id: object.id,
                target: object.target.get(),
                size: Size::default(),
                format: None,
                levels: 0,
                parameters: Parameters::default(),
                written: None,
                is_drawn: false,
                uploads: None,
            })
        })
    }

    /// As it is now, also if something has written to it that is not followed here.
    fn current(&mut self, object: &Rc<Object>) -> Rc<Texture> {
        let (texture, written) = (self.entry(object), object.version().written);
        if texture.written != written {
            let texture = Rc::make_mut(texture);
            (texture.written, texture.is_drawn, texture.uploads) = (written, true, None);
        }
        texture.clone()
    }
}

fn set_parameter(parameters: &mut Parameters, call: Call) {
    let (Some(name), last) = (call.named_u32("pname"), call.words.len() - 1) else { return };
    let ty = call.func.slots[last].ty;
    let is_normalised = name == gl::TEXTURE_BORDER_COLOR && ty != Scalar::F32;
    let unit = if is_normalised { i32::MAX.into() } else { 1.0 };
    let values = Vec::from_iter(call.elements(last).map(|word| (ty.number(word) / unit) as f32));
    if name == gl::TEXTURE_SWIZZLE_RGBA {
        (gl::TEXTURE_SWIZZLE_R..).zip(values).for_each(|(name, value)| parameters.set(name, &[value]));
    } else {
        parameters.set(name, &values);
    }
}

/// For a call that gives level 0 its storage.
fn format(call: Call, target: u32) -> Option<Format> {
    let slot = call.func.position("internalformat")?;
    let pixels = call.named_u32("format").zip(call.named_u32("type")).map(<[u32; 2]>::from);
    let is_plain = match enum_name(&call.func.slots[slot], call.u32(slot)) {
        _ if (1..=4).contains(&call.u32(slot)) => true,
        Some(name) => {
            let is_integer = name.trim_end_matches("_EXT").ends_with('I');
            !is_integer && !["COMPRESSED", "S3TC", "DEPTH", "STENCIL"].iter().any(|kind| name.contains(kind))
        }
        None => false,
    };
    let is_known = pixels.is_some() || call.named_u32("levels").is_some();
    let has_border = call.named_u32("border").is_some_and(|border| border != 0);
    (target == gl::TEXTURE_2D && is_plain && is_known && !has_border)
        .then_some(Format { internal: call.u32(slot), pixels })
}

impl Lifter {
    fn unpacking(&self) -> Store {
        let value = |name: u32, initial: u32| {
            let setting = self.contexts.current.state.settings.get(Key::new(f::glPixelStorei, name, 0));
            setting.map_or(initial, |set| set.call().func.slots[1].ty.number(set.call().words[1]) as u32)
        };
        Store {
            alignment: value(gl::UNPACK_ALIGNMENT, 4),
            row_length: value(gl::UNPACK_ROW_LENGTH, 0),
            skip: [value(gl::UNPACK_SKIP_PIXELS, 0), value(gl::UNPACK_SKIP_ROWS, 0), 0],
            ..Store::default()
        }
    }

    /// Takes in a call after the model has.
    pub(super) fn follow_textures(&mut self, call: Call) {
        let work = &call.func.work;
        if call.func.name.starts_with("glSamplerParameter") {
            let Some(sampler) = self.model.named(Class::Sampler, call.u32(0)) else { return };
            set_parameter(Rc::make_mut(self.textures.samplers.entry(sampler.id).or_default()), call);
        } else if let Some(object) = work.configures.and_then(|operand| self.model.operand(call, operand)) {
            if object.id.class == Class::Texture && call.named_u32("pname").is_some() {
                set_parameter(&mut Rc::make_mut(self.textures.entry(&object)).parameters, call);
                let is_pushed = self.model.bindings().pushed_textures().any(|pushed| Rc::ptr_eq(pushed, &object));
                self.textures.popped.extend(is_pushed.then_some(object.id));
            }
        } else if let &[operand] = work.writes
            && operand.class() == Some(Class::Texture)
            && let Some(object) = self.model.operand(call, operand)
        {
            self.follow_image(call, &object);
        }
    }

    /// Before the model takes in a call that deletes or writes textures.
    pub(super) fn settle_textures(&mut self, call: Call) {
        if call.func.canonical == f::glDeleteTextures {
            let objects = call.elements(1).filter_map(|name| self.model.named(Class::Texture, name as u32));
            for object in objects {
                self.textures.textures.remove(&object.id);
                self.textures.storage.remove(&object.id);
            }
        } else if let &[operand] = call.func.work.writes
            && operand.class() == Some(Class::Texture)
            && let Some(object) = self.model.operand(call, operand)
        {
            self.textures.current(&object);
        }
    }

    fn follow_image(&mut self, call: Call, object: &Rc<Object>) {
        let (store, has_buffer) =
            (self.unpacking(), self.model.bound(Class::Buffer, gl::PIXEL_UNPACK_BUFFER).is_some());
        let texture = Rc::make_mut(self.textures.entry(object));
        let (level, is_upload) = (call.named_u32("level").unwrap_or(0), call.func.effect == Effect::Upload);
        let generates = call.func.name.starts_with("glGenerate");
        (texture.written, texture.target) = (object.version().written, object.target.get());
        if call.named_u32("internalformat").is_some() {
            if level == 0 {
                let size = object.size.get().unwrap_or_default();
                let keeps_levels = size == texture.size;
                texture.format = format(call, texture.target).filter(|_| size.width.max(size.height) <= MAX_SIDE);
                (texture.size, texture.uploads, texture.is_drawn) = (size, Some(Vec::new()), false);
                texture.levels = if keeps_levels { texture.levels } else { 0 };
            }
            let count = call.named_u32("levels").map(|count| !u32::MAX.unbounded_shl(count));
            texture.levels |= count.unwrap_or(1u32.unbounded_shl(level));
        }
        if generates || level == 0 && texture.parameters.get(gl::GENERATE_MIPMAP).is_some_and(|is_on| is_on != 0.0) {
            texture.levels |= !u32::MAX.unbounded_shl(texture.full_chain());
        }
        texture.is_drawn |= !is_upload && !generates;
        if generates {
            return texture.uploads.iter_mut().for_each(|uploads| uploads.retain(|upload| upload.level() == 0));
        }
        let has_texels = call.func.position("pixels").is_some_and(|slot| call.data(slot).is_some());
        let is_known = is_upload && !has_buffer && (has_texels || call.named_u32("internalformat").is_some());
        texture.uploads.take_if(|uploads| !is_known || uploads.len() >= MOST_UPLOADS);
        if let Some(uploads) = texture.uploads.as_mut().filter(|_| has_texels) {
            uploads.push(Rc::new(Texels { call: [call].into_iter().collect(), store }));
        }
    }

    fn fixed_coordinates(&self, unit: u32) -> Result<Slot, Reason> {
        let matrix = StackId::of(gl::TEXTURE, unit).and_then(|id| self.contexts.current.state.matrices.get(id).top());
        let is_plain = matrix.is_some_and(|matrix| matrix.is_identity()) && !self.generates_coordinates(unit);
        Slot::tex_coord(unit).filter(|_| is_plain).ok_or(COMPUTED)
    }

    /// `None` if they are not all known.
    fn lookups(&self) -> Option<Vec<Lookup>> {
        if self.is_fixed_function() {
            let on_unit = |unit: u32| {
                let is_on = |&target: &u32| {
                    !self.is_initial_or(Key::on_unit(f::glEnable, unit, target), |call| call.func == f::glDisable)
                };
                PRECEDENCE.into_iter().find(is_on).map(|target| (unit, target, self.fixed_coordinates(unit)))
            };
            let mut units = Vec::from_iter(self.model.bindings().units.textures.keys().map(|(unit, _)| *unit));
            units.dedup();
            return Some(units.into_iter().filter_map(on_unit).collect());
        }
        let ((program, uniforms), mut lookups) = (self.program()?, Vec::<Lookup>::new());
        for sampler in program.code.samplers()? {
            let attribute = program.code.coordinates(&sampler.name);
            let coordinates = attribute.and_then(|name| program.attribute(name)).ok_or(COMPUTED);
            for unit in units(sampler, program, uniforms) {
                match lookups.iter_mut().find(|lookup| (lookup.0, lookup.1) == (unit, sampler.target)) {
                    Some(shared) => shared.2 = Err(COMPUTED),
                    None => lookups.push((unit, sampler.target, coordinates)),
                }
            }
        }
        Some(lookups)
    }

    /// For the next draw.
    pub(super) fn sampled(&mut self) -> Result<Vec<Sampled>, Reason> {
        let context = &self.contexts.current;
        let can_copy = context.version.at_least(43, 32) || context.dialect.extensions.contains("GL_ARB_copy_image");
        let lookups = self.lookups().ok_or("draws whose shader is not known")?;
        let sampled = lookups.into_iter().filter_map(|(unit, target, coordinates)| {
            let texture = self.textures.current(&self.model.texture_on(unit, target)?);
            let sampler = self.model.bindings().samplers.get(&unit);
            let sampler = sampler.map(|sampler| self.textures.samplers.entry(sampler.id).or_default().clone());
            Some(Sampled { unit, texture, sampler, coordinates, can_copy })
        });
        let sampled = Vec::from_iter(sampled);
        if sampled.iter().any(|sampled| self.textures.popped.contains(&sampled.texture.id)) {
            return Err("draws whose texture's parameters glPopAttrib may have set back");
        }
        Ok(sampled)
    }
}
