//! Gives mipmaps to textures that have none. Draws get a copy, so the program's own texture stays as it is.

use super::pass::{Pass, PassContext};
use super::sampling::{Resampling, resample};
use crate::ir::frame::Frame;
use crate::ir::load::{Load, assign, own_name, texture_binding};
use crate::ir::texture::{Format, REWRITTEN, SAMPLER_PARAMETERS, Texture};
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use glapi::{f, gl};
use glstate::ObjectId;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;
use transform::{Advice, Entry, Findings, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::OPEN_LISTS.and(Wants::TEXTURES), run: mipmap };

pub const ENTRY: Entry = Entry {
    name: "mipmap",
    about: "give mipmaps to textures that are sampled without",
    class: PictureClass::Lossy,
    options: &[],
    advice: &[Advice {
        name: "mipmap",
        order: 107,
        eases: Side::Drawing,
        needs: &[],
        section: Section::Lossy,
        findings: Findings::Materials("draws sample a large texture without mipmaps"),
        title: "Give textures mipmaps",
        remedy: "Call glGenerateMipmap while loading, and use a filter with mipmaps. Distant surfaces then shimmer less, too.",
        also_costs: None,
    }],
};

/// A smaller texture stays in the cache however it is sampled.
const FEWEST_TEXELS: u32 = 128 * 128;

fn with_mipmaps(name: u32, texture: &Texture, format: Format) -> Load {
    let mut parameters = texture.parameters.only(|name| !SAMPLER_PARAMETERS.contains(&name));
    parameters.set(gl::TEXTURE_MIN_FILTER, &[gl::NEAREST as f32]);
    let mut load = Load::texture(name, format, texture.size, texture.full_chain(), &parameters);
    load.copy(0, [(texture.id.name, [0, 0]), (name, [0, 0])], [texture.size.width, texture.size.height]);
    load.calls.push_words(f::glGenerateMipmap, &[gl::TEXTURE_2D]);
    load
}

/// The game would have to build their mipmaps again after each upload.
fn changing_textures(frames: &[Frame]) -> FxHashSet<ObjectId> {
    let mut first = FxHashMap::default();
    let sampled = frames.iter().flat_map(Frame::draws).flat_map(|(_, draw)| draw.textures.iter().flatten());
    let textures = sampled.map(|sampled| &sampled.texture);
    textures.filter(|it| *first.entry(it.id).or_insert(it.written) != it.written).map(|texture| texture.id).collect()
}

fn mipmap(frames: &mut [Frame], _: &PassContext, outcome: &mut Outcome) {
    let (mut copies, mut bytes, changing) = (FxHashMap::default(), 0, changing_textures(frames));
    resample(frames, outcome, |draw, sampled, (frame, context)| {
        let mut parameters = sampled.sampling().clone();
        if parameters.uses_mipmaps() {
            return Err("lookups that have mipmaps");
        }
        let (format, texture) = (sampled.copyable(frame)?, sampled.texture.clone());
        if changing.contains(&texture.id) {
            return Err(REWRITTEN);
        }
        let texels = texture.size.width * texture.size.height;
        if texels < FEWEST_TEXELS {
            return Err("lookups in a small texture");
        }
        draw.state.settings.get(texture_binding(sampled.unit)).ok_or("draws whose state could not be set back")?;
        let name = own_name(context, (texture.id, texture.written.map(|write| write.at), &texture.parameters));
        let load = copies.entry(name).or_insert_with(|| {
            bytes += u64::from(texels) * 4 / 3;
            Rc::new(with_mipmaps(name, &texture, format))
        });
        let is_linear = parameters.min_filter() == gl::LINEAR;
        let filter = if is_linear { gl::LINEAR_MIPMAP_NEAREST } else { gl::NEAREST_MIPMAP_NEAREST };
        parameters.set(gl::TEXTURE_MIN_FILTER, &[filter as f32]);
        assign(&mut draw.state.settings, f::glBindTexture, &[gl::TEXTURE_2D, name], sampled.unit);
        // Later passes are not to take the program's texture for the one that is bound.
        sampled.coordinates = Err("draws whose texture has been given mipmaps");
        Ok(Resampling { what: "lookups given mipmaps", parameters, load: Some(load.clone()) })
    });
    outcome.extra_bytes = outcome.extra_bytes.max(bytes);
}
