//! Makes the objects that passes have added, and deletes them after the range.

use super::emit::Emitter;
use super::pools::on_names;
use crate::ir::frame::Run;
use crate::ir::load::assign;
use crate::ir::state::Needs;
use glapi::state::{Key, keys};
use glapi::{Class, Effect, Func, f, gl};
use glstate::ContextId;
use reel::Calls;
use rustc_hash::FxHashSet;

/// Textures are set up on this unit, which every context with `glCopyImageSubData` has and few programs use.
const SPARE_UNIT: u32 = 31;

#[derive(Default)]
pub struct Loaded {
    ids: FxHashSet<u64>,
    objects: Vec<(ContextId, Class, u32)>,
}

/// Those that name and that delete an object.
fn functions(class: Class) -> [Func; 2] {
    match class {
        Class::Sampler => [f::glGenSamplers, f::glDeleteSamplers],
        Class::Renderbuffer => [f::glGenRenderbuffers, f::glDeleteRenderbuffers],
        Class::Framebuffer => [f::glGenFramebuffers, f::glDeleteFramebuffers],
        _ => [f::glGenTextures, f::glDeleteTextures],
    }
}

impl Emitter {
    /// The next draw or barrier puts the program's own binding back.
    fn bind(&mut self, func: Func, target: u32, name: u32) {
        self.out.push_words(func, &[target, name]);
        assign(&mut self.real.settings, func, &[target, name], self.real.selectors.texture_unit);
    }

    pub(super) fn load(&mut self, run: &Run) {
        let due = Vec::from_iter(run.loads.iter().filter(|load| self.loaded.ids.insert(load.id)));
        if due.is_empty() {
            return;
        }
        self.out.push_words(f::reelLoading, &[true]);
        if self.real.settings.get(Key::new(f::glBindBuffer, gl::PIXEL_UNPACK_BUFFER, 0)).is_some() {
            self.bind(f::glBindBuffer, gl::PIXEL_UNPACK_BUFFER, 0);
        }
        for load in due {
            if let Some((class, name)) = load.makes {
                on_names(&mut self.out, functions(class)[0], &[name]);
                self.loaded.objects.push((run.context, class, name));
            }
            if let Some((Class::Texture, name)) = load.makes {
                self.texture_unit(SPARE_UNIT);
                self.bind(f::glBindTexture, gl::TEXTURE_2D, name);
                self.out.extend(load.calls.iter());
                self.bind(f::glBindTexture, gl::TEXTURE_2D, 0);
            } else {
                self.out.extend(load.calls.iter());
                for call in load.calls.iter().filter(|call| matches!(call.func.effect, Effect::Set { .. })) {
                    self.real.settings.assign(call, keys(call.func, call.words, 0), Needs::default());
                }
            }
        }
        self.out.push_words(f::reelLoading, &[false]);
    }
}

impl Loaded {
    pub fn release(&mut self, context: ContextId) -> Calls {
        let mut calls = Calls::default();
        for (_, class, name) in self.objects.extract_if(.., |(owner, ..)| *owner == context) {
            calls.push_words(f::reelLoading, &[true]);
            on_names(&mut calls, functions(class)[1], &[name]);
            calls.push_words(f::reelLoading, &[false]);
        }
        calls
    }
}
