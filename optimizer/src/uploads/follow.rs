//! Follows which texture each call acts on.

use super::history::History;
use glapi::{Class, Effect, f, gl};
use reel::Call;
use reel::marks::{TextureChange, UNPACK};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A texture's share group and name.
pub type TextureId = (u32, u32);

#[derive(Clone, Default)]
pub struct Units {
    pub active: u32,
    /// By unit and target.
    pub bound: BTreeMap<(u32, u32), u32>,
}

#[derive(Clone, Copy)]
pub struct Unpacking {
    pub values: [u32; 5],
    pub buffer: u32,
}

impl Default for Unpacking {
    fn default() -> Self {
        Unpacking { values: UNPACK.map(|(_, initial)| initial), buffer: 0 }
    }
}

#[derive(Default)]
pub struct Context {
    pub id: u32,
    pub group: u32,
    pub units: Units,
    pub unpacking: Unpacking,
    /// The attribute stacks, with what a pop restores.
    pub pushed: Vec<Option<Units>>,
    pushed_unpacking: Vec<Option<Unpacking>>,
    pub in_list: bool,
    /// Pixels are changed on their way in, which another context would not do.
    transfers: bool,
}

#[derive(Default)]
pub struct Texture {
    /// Tells it from others that have had its name.
    pub serial: u64,
    pub target: u32,
    pub history: History,
    /// Why no copy of it can be made.
    pub obstacle: Option<&'static str>,
}

#[derive(Default)]
pub struct Follower {
    pub context: Context,
    others: FxHashMap<u32, Context>,
    pub textures: FxHashMap<TextureId, Texture>,
    made: u64,
}

/// Whether the call may read textures.
pub fn draws(call: Call) -> bool {
    matches!(call.func.effect, Effect::Draw(_))
        || matches!(
            call.func.canonical,
            f::glBegin | f::glCallList | f::glCallLists | f::glBitmap | f::reelSwap | f::reelMakeCurrent
        )
        || ["glRect", "glEval", "glDraw", "glDispatch", "glCopy", "glGet"]
            .iter()
            .any(|stem| call.func.name.starts_with(stem))
            && call.func.effect != Effect::Query
}

/// Whether the call only says that a texture's contents are no longer needed.
pub fn invalidates(call: Call) -> bool {
    matches!(call.func.canonical, f::glInvalidateTexImage | f::glInvalidateTexSubImage)
}

impl Follower {
    fn texture(&mut self, name: u32) -> &mut Texture {
        self.textures.entry((self.context.group, name)).or_insert_with(|| {
            self.made += 1;
            Texture { serial: self.made, ..Texture::default() }
        })
    }

    /// The texture that the call changes through the active unit, and the change if another texture could get it too.
    pub fn change(&self, call: Call) -> Option<(TextureId, Option<TextureChange>)> {
        const STEMS: [&str; 5] = ["glTex", "glCompressedTex", "glCopyTex", "glGenerateMipmap", "glEGLImageTargetTex"];
        let Context { group, units, unpacking, in_list, transfers, .. } = &self.context;
        let takes_target = call.func.slots.first().is_some_and(|param| param.name == "target");
        let is_change = takes_target && STEMS.iter().any(|stem| call.func.name.starts_with(stem));
        let name = *units
            .bound
            .get(&(units.active, *call.words.first().filter(|_| is_change)? as u32))
            .filter(|&&name| name != 0)?;
        let is_plain =
            |change: &TextureChange| !in_list && (change.parameter().is_some() || !transfers && unpacking.buffer == 0);
        Some(((*group, name), TextureChange::of(call, unpacking.values).filter(is_plain)))
    }

    fn follow_context(&mut self, call: Call) {
        let context = &mut self.context;
        match call.func.canonical {
            f::reelContext => {
                let shared = if call.u32(1) == context.id { Some(&*context) } else { self.others.get(&call.u32(1)) };
                let group = shared.filter(|_| call.u32(1) != 0).map_or(call.u32(0), |shared| shared.group);
                self.others.insert(call.u32(0), Context { id: call.u32(0), group, ..Context::default() });
            }
            f::reelMakeCurrent if call.u32(0) != context.id => {
                let last = std::mem::replace(context, self.others.remove(&call.u32(0)).unwrap_or_default());
                self.others.insert(last.id, last);
            }
            f::glNewList | f::glEndList => context.in_list = call.func == f::glNewList,
            f::glBindBuffer if call.u32(0) == gl::PIXEL_UNPACK_BUFFER => context.unpacking.buffer = call.u32(1),
            f::glPixelStorei | f::glPixelStoref => {
                let value = call.func.slots[1].ty.number(call.words[1]) as i32;
                let is_valid = value >= 0 && (call.u32(0) != gl::UNPACK_ALIGNMENT || [1, 2, 4, 8].contains(&value));
                let at = UNPACK.iter().position(|(name, _)| *name == call.u32(0) && is_valid);
                at.inspect(|&at| context.unpacking.values[at] = value as u32);
            }
            f::glPushClientAttrib => context
                .pushed_unpacking
                .push((call.u32(0) & gl::CLIENT_PIXEL_STORE_BIT != 0).then_some(context.unpacking)),
            f::glPopClientAttrib => {
                context.unpacking = context.pushed_unpacking.pop().flatten().unwrap_or(context.unpacking)
            }
            f::glPixelTransferf | f::glPixelTransferi => context.transfers = true,
            _ if context.in_list => {}
            f::glActiveTexture => context.units.active = call.u32(0).wrapping_sub(gl::TEXTURE0),
            f::glPushAttrib => context.pushed.push((call.u32(0) & gl::TEXTURE_BIT != 0).then(|| context.units.clone())),
            f::glPopAttrib => context.pushed.pop().flatten().into_iter().for_each(|units| context.units = units),
            _ => {}
        }
    }

    /// Returns whether the call is a change that went into a texture's history.
    pub fn follow(&mut self, call: Call) -> bool {
        self.follow_context(call);
        if let Some(((_, name), change)) = self.change(call) {
            let texture = self.texture(name);
            if change.is_none() {
                texture.obstacle =
                    Some("updates of textures that are compressed, or filled from buffers or by the GPU");
                texture.history = History::default();
            }
            return change.is_some_and(|change| texture.obstacle.is_none() && texture.history.add(change));
        }
        let slots = (0..call.words.len()).filter(|&slot| call.func.slots[slot].class == Some(Class::Texture));
        for name in slots.flat_map(|slot| call.elements(slot)).map(|name| name as u32) {
            match call.func.canonical {
                f::glGenTextures | f::glIsTexture => {}
                _ if invalidates(call) => {}
                f::glDeleteTextures => {
                    self.textures.remove(&(self.context.group, name));
                    self.context.units.bound.retain(|_, bound| *bound != name);
                }
                f::glBindTexture if !self.context.in_list => {
                    self.context.units.bound.insert((self.context.units.active, call.u32(0)), name);
                    self.texture(name).target = call.u32(0);
                }
                _ => {
                    self.texture(name).obstacle =
                        Some("updates of textures that framebuffers, lists or direct calls name")
                }
            }
        }
        false
    }
}
