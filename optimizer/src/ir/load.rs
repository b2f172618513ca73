//! Objects that a pass adds, and that a program would make while loading.

use super::frame::Run;
use super::state::{Block, Needs, words_call};
use super::texture::{Format, Parameters};
use glapi::state::{Key, keys};
use glapi::{Class, Func, f, gl};
use glstate::ContextId;
use glstate::digest::digest;
use reel::{Calls, Size, Value};
use std::hash::Hash;
use std::rc::Rc;

/// Calls that lowering makes once, untimed, before the first run that has them.
pub struct Load {
    pub id: u64,
    /// The object that is named before the calls, and deleted after the range. A 2D texture is bound for them.
    pub makes: Option<(Class, u32)>,
    pub calls: Calls,
}

/// The recorded name of an object of ours. Equal objects have equal names.
pub fn own_name(context: ContextId, identity: impl Hash) -> u32 {
    0x6000_0000 | (digest((context, identity)) >> 36) as u32
}

/// `funcs` set one float and several, of the target or object that `subject` is.
pub fn set_parameters(calls: &mut Calls, funcs: [Func; 2], subject: u32, parameters: &Parameters) {
    for (name, values) in parameters.iter() {
        let words = [subject, name].map(|word| Value::Word(word.into()));
        let (func, value) = match values[..] {
            [one] => (funcs[0], Value::Word(one.to_bits().into())),
            _ => (funcs[1], Value::Data(values.iter().flat_map(|value| value.to_le_bytes()).collect())),
        };
        calls.push(func, words.into_iter().chain([value]));
    }
}

pub fn level_size(size: Size, level: u32) -> Size {
    Size { width: (size.width >> level).max(1), height: (size.height >> level).max(1) }
}

impl Load {
    /// A 2D texture with undefined contents.
    pub fn texture(name: u32, format: Format, size: Size, levels: u32, parameters: &Parameters) -> Load {
        let (mut calls, target) = (Calls::default(), gl::TEXTURE_2D);
        match format.pixels {
            None => calls.push_words(f::glTexStorage2D, &[target, levels, format.internal, size.width, size.height]),
            Some([pixels, ty]) => (0..levels).for_each(|level| {
                let Size { width, height } = level_size(size, level);
                calls.push_words(f::glTexImage2D, &[target, level, format.internal, width, height, 0, pixels, ty, 0])
            }),
        }
        let mut parameters = parameters.only(|name| name != gl::GENERATE_MIPMAP);
        parameters.set(gl::TEXTURE_MAX_LEVEL, &[(levels - 1) as f32]);
        set_parameters(&mut calls, [f::glTexParameterf, f::glTexParameterfv], target, &parameters);
        Load { id: name.into(), makes: Some((Class::Texture, name)), calls }
    }

    /// Adds a copy of a rectangle from one 2D texture to the same level of another. Each end is a name and a corner.
    pub fn copy(&mut self, level: u32, ends: [(u32, [u32; 2]); 2], [width, height]: [u32; 2]) {
        let [from, to] = ends.map(|(name, [x, y])| [name, gl::TEXTURE_2D, level, x, y, 0]);
        self.calls.push_words(f::glCopyImageSubData, &[&from[..], &to, &[width, height, 1]].concat());
    }
}

/// Makes a call's setting a part of `settings`. `unit` is the texture unit that it is for, if it is for one.
pub fn assign(settings: &mut Block, func: Func, words: &[u32], unit: u32) {
    let call = words_call(func, words);
    let keys = keys(func, call.get(0).words, unit);
    let needs = Needs { texture_unit: keys[0].unit, ..Needs::default() };
    settings.assign(call.get(0), keys, needs);
}

pub fn texture_binding(unit: u32) -> Key {
    Key::on_unit(f::glBindTexture, unit, gl::TEXTURE_2D)
}

impl Run {
    pub fn load(&mut self, load: &Rc<Load>) {
        if self.loads.iter().all(|other| other.id != load.id) {
            self.loads.push(load.clone());
        }
    }
}
