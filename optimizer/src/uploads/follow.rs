//! Follows what is done to each texture, and the unpack state that its updates are made under.

use super::history::History;
use glapi::{Class, Effect, Operand, f, gl};
use glstate::{Contexts, GroupId, Model};
use reel::Call;
use reel::marks::{TextureChange, UNPACK};
use rustc_hash::FxHashMap;

/// A texture's share group and name.
pub type TextureId = (GroupId, u32);

/// The values of [`UNPACK`].
type Unpacking = [u32; 5];

struct PixelState {
    unpacking: Unpacking,
    /// The client attribute stack, with what a pop restores.
    pushed: Vec<Option<Unpacking>>,
    /// Pixels are changed on their way in, which another context would not do.
    transfers: bool,
}

impl Default for PixelState {
    fn default() -> Self {
        PixelState { unpacking: UNPACK.map(|(_, initial)| initial), pushed: Vec::new(), transfers: false }
    }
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
    pub model: Model,
    pixels: Contexts<PixelState>,
    pub textures: FxHashMap<TextureId, Texture>,
    made: u64,
}

/// Whether the call may read textures, or lets another context do so.
pub fn reads_textures(call: Call) -> bool {
    let is_texture = |operand: &Operand| matches!(operand.class(), None | Some(Class::Texture | Class::Tagged(_)));
    let copies_to_texture = call.func.effect == Effect::Copy && call.func.work.writes_to(Class::Texture);
    call.func.work.draws.is_some()
        || call.func == f::reelMakeCurrent
        || call.func.canonical != f::glGenerateMipmap
            && (copies_to_texture || call.func.work.reads.iter().any(is_texture))
}

/// Whether the call only says that a texture's contents are no longer needed.
pub fn invalidates(call: Call) -> bool {
    call.func.effect == Effect::Invalidate && call.func.work.writes_to(Class::Texture)
}

/// Whether the call gives a texture an image, or a part of one.
pub fn fills_texture(call: Call) -> bool {
    let has_level = call.func.position("level").is_some();
    matches!(call.func.effect, Effect::Upload | Effect::Copy) && call.func.work.writes_to(Class::Texture) && has_level
}

impl Follower {
    pub fn unpacking(&self) -> Unpacking {
        self.pixels.current.unpacking
    }

    pub fn unpack_buffer(&self) -> Option<u32> {
        self.model.bound(Class::Buffer, gl::PIXEL_UNPACK_BUFFER).map(|buffer| buffer.id.name)
    }

    fn texture(&mut self, name: u32) -> &mut Texture {
        self.textures.entry((self.model.group(), name)).or_insert_with(|| {
            self.made += 1;
            Texture { serial: self.made, ..Texture::default() }
        })
    }

    /// The texture that the call changes through a binding, and the change if another texture could get it too.
    pub fn change(&self, call: Call) -> Option<(TextureId, Option<TextureChange>)> {
        let is_binding = |operand: &&Operand| matches!(operand, Operand::Bound(Class::Texture, _) | Operand::OnUnit);
        let operand = call.func.work.writes.iter().chain(&call.func.work.configures).find(is_binding)?;
        let texture = self.model.operand(call, *operand).filter(|texture| !texture.is_deleted.get())?;
        let is_plain = |change: &TextureChange| {
            let is_unpacked_plainly = !self.pixels.current.transfers && self.unpack_buffer().is_none();
            !self.model.is_compiling_list() && (change.parameter().is_some() || is_unpacked_plainly)
        };
        Some(((self.model.group(), texture.id.name), TextureChange::of(call, self.unpacking()).filter(is_plain)))
    }

    fn follow_pixel_state(&mut self, call: Call) {
        self.pixels.follow(call);
        let PixelState { unpacking, pushed, transfers } = &mut self.pixels.current;
        match call.func.canonical {
            f::glPixelStorei | f::glPixelStoref => {
                let value = call.func.slots[1].ty.number(call.words[1]) as i32;
                let is_valid = value >= 0 && (call.u32(0) != gl::UNPACK_ALIGNMENT || [1, 2, 4, 8].contains(&value));
                if let Some(at) = UNPACK.iter().position(|(name, _)| *name == call.u32(0) && is_valid) {
                    unpacking[at] = value as u32;
                }
            }
            f::glPushClientAttrib => pushed.push((call.u32(0) & gl::CLIENT_PIXEL_STORE_BIT != 0).then_some(*unpacking)),
            f::glPopClientAttrib => *unpacking = pushed.pop().flatten().unwrap_or(*unpacking),
            f::glPixelTransferf | f::glPixelTransferi => *transfers = true,
            _ => {}
        }
    }

    /// Returns whether the call is a change that went into a texture's history.
    pub fn follow(&mut self, call: Call) -> bool {
        self.model.follow(call);
        self.follow_pixel_state(call);
        if let Some(((_, name), change)) = self.change(call) {
            let texture = self.texture(name);
            if change.is_none() {
                texture.obstacle =
                    Some("updates of textures that are compressed, or filled from buffers or by the GPU");
                texture.history = History::default();
            }
            return change.is_some_and(|change| texture.obstacle.is_none() && texture.history.add(change));
        }
        let is_texture =
            |slot: &usize| call.func.slots[*slot].class.map(|class| class.resolve(call.words)) == Some(Class::Texture);
        let slots = (0..call.words.len()).filter(is_texture).filter(|_| call.func.effect != Effect::Annotate);
        for name in slots.flat_map(|slot| call.elements(slot)).map(|name| name as u32) {
            match call.func.canonical {
                f::glGenTextures | f::glIsTexture => {}
                _ if invalidates(call) => {}
                f::glDeleteTextures => _ = self.textures.remove(&(self.model.group(), name)),
                f::glBindTexture if !self.model.is_compiling_list() => self.texture(name).target = call.u32(0),
                _ => {
                    self.texture(name).obstacle =
                        Some("updates of textures that framebuffers, lists or direct calls name")
                }
            }
        }
        false
    }
}
