//! GL's state as values that are cheap to keep and to compare.
//!
//! A piece of state is represented by the call that set it, so the model needs to know only which calls
//! overwrite each other. A piece that is absent is unknown: lowering leaves it as it is.

use super::matrix::{Matrices, Stack};
use glapi::state::Key;
pub use glapi::state::{
    ARRAY_BINDING, ARRAY_DIVISOR, ARRAY_FORMAT, ARRAY_POINTER, ARRAY_SWITCH, BINDING_DIVISOR, CURRENT_VALUE,
    INDEX_BUFFER, VERTEX_BUFFER, slot_key,
};
use glapi::{Conversion, Effect, Func, f, gl};
use glstate::digest::digest;
use reel::{Call, Calls, Value};
use rustc_hash::FxHasher;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

/// What has to be in place when a setting's call is made.
#[derive(Clone, Default)]
pub struct Needs {
    pub texture_unit: Option<u32>,
    pub client_unit: Option<u32>,
    pub array_buffer: Option<u32>,
    pub uniform_buffer: Option<u32>,
    pub modelview: Option<Rc<Stack>>,
}

pub struct Setting {
    calls: Calls,
    /// All that the call overwrites.
    pub keys: Vec<Key>,
    pub needs: Needs,
    pub digest: u64,
    is_partial: bool,
}

fn is_indexed(call: Call) -> bool {
    matches!(call.func.effect, Effect::SetIndexed { .. })
}

impl Setting {
    pub fn digest_of(call: Call, needs: &Needs) -> u64 {
        let modelview = needs.modelview.as_deref().map(Stack::top_digest);
        digest((call, needs.texture_unit, needs.client_unit, needs.array_buffer, needs.uniform_buffer, modelview))
    }

    pub fn new(call: Call, keys: Vec<Key>, needs: Needs) -> Rc<Setting> {
        let (digest, is_partial) = (Self::digest_of(call, &needs), is_indexed(call));
        Rc::new(Setting { digest, calls: [call].into_iter().collect(), keys, needs, is_partial })
    }

    /// For state that differs between draw buffers or viewports: the call that set it for all, if that is known, and
    /// then those that set it for some.
    pub fn indexed(key: Key, calls: Calls) -> Rc<Setting> {
        let digest = calls.iter().fold(0, |before, call| digest((before, call)));
        Rc::new(Setting {
            is_partial: is_indexed(calls.get(0)),
            calls,
            keys: vec![key],
            needs: Needs::default(),
            digest,
        })
    }

    /// The last of its calls. Only indexed state has several.
    pub fn call(&self) -> Call<'_> {
        self.calls.get(self.calls.len() - 1)
    }

    pub fn calls(&self) -> &Calls {
        &self.calls
    }

    pub fn is_indexed(&self) -> bool {
        is_indexed(self.call())
    }

    /// Whether some draw buffers or viewports have a value that is not known.
    pub fn is_partial(&self) -> bool {
        self.is_partial
    }
}

/// Settings by key. Clones share their entries until one changes.
#[derive(Clone, Default)]
pub struct Block {
    entries: Rc<Vec<(Key, Rc<Setting>)>>,
}

impl Block {
    fn position(&self, key: Key) -> Result<usize, usize> {
        self.entries.binary_search_by_key(&key, |entry| entry.0)
    }

    pub fn get(&self, key: Key) -> Option<&Rc<Setting>> {
        self.position(key).ok().map(|at| &self.entries[at].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Key, &Rc<Setting>)> {
        self.entries.iter().map(|(key, setting)| (*key, setting))
    }

    pub fn holds(&self, keys: &[Key], digest: u64) -> bool {
        keys.iter().all(|&key| self.get(key).is_some_and(|setting| setting.digest == digest))
    }

    pub fn insert(&mut self, key: Key, setting: &Rc<Setting>) {
        match self.position(key) {
            Ok(at) => Rc::make_mut(&mut self.entries)[at].1 = setting.clone(),
            Err(at) => Rc::make_mut(&mut self.entries).insert(at, (key, setting.clone())),
        }
    }

    pub fn apply(&mut self, setting: &Rc<Setting>) {
        setting.keys.iter().for_each(|&key| self.insert(key, setting));
    }

    pub fn forget(&mut self, unknown: impl Fn(Key, &Setting) -> bool) {
        if self.iter().any(|(key, setting)| unknown(key, setting)) {
            Rc::make_mut(&mut self.entries).retain(|(key, setting)| !unknown(*key, setting));
        }
    }

    /// Sets `keys`, unless they are so already.
    pub fn assign(&mut self, call: Call, keys: Vec<Key>, needs: Needs) {
        if !self.holds(&keys, Setting::digest_of(call, &needs)) {
            self.apply(&Setting::new(call, keys, needs));
        }
    }

    pub fn knows(&self, keys: &[Key]) -> bool {
        keys.iter().all(|&key| self.get(key).is_some())
    }

    /// Stands for the values of the keys that count.
    pub fn digest(&self, counts: impl Fn(Key) -> bool) -> u64 {
        let mut hasher = FxHasher::default();
        self.iter().filter(|(key, _)| counts(*key)).for_each(|(key, setting)| (key, setting.digest).hash(&mut hasher));
        hasher.finish()
    }

    pub fn is_same_object(&self, other: &Block) -> bool {
        Rc::ptr_eq(&self.entries, &other.entries)
    }

    /// The entries that `real` lacks, or has another value for.
    pub fn missing_from<'a>(&'a self, real: &'a Block) -> impl Iterator<Item = &'a Rc<Setting>> {
        let mut others = real.iter().peekable();
        let differs = move |&(key, setting): &(Key, &Rc<Setting>)| {
            while others.next_if(|other| other.0 < key).is_some() {}
            others.peek().is_none_or(|other| other.0 != key || other.1.digest != setting.digest)
        };
        self.iter().filter(differs).map(|(_, setting)| setting)
    }
}

impl PartialEq for Block {
    fn eq(&self, other: &Block) -> bool {
        self.is_same_object(other)
            || self.entries.len() == other.entries.len() && self.missing_from(other).next().is_none()
    }
}

pub const INDIRECT_BUFFER: Key = Key::new(f::glBindBuffer, gl::DRAW_INDIRECT_BUFFER, 0);
pub const UNIFORM_BUFFER: Key = Key::new(f::glBindBuffer, gl::UNIFORM_BUFFER, 0);

/// A call that takes some enums and then an array of floats.
pub fn floats_call(func: Func, enums: &[u32], floats: &[f32]) -> Calls {
    let mut call = Calls::default();
    let data = Value::Data(floats.iter().flat_map(|float| float.to_le_bytes()).collect());
    call.push(func, enums.iter().map(|&word| Value::Word(word.into())).chain([data]));
    call
}

/// The four components that an attribute call sets, if it converts them as every driver does.
pub fn floats(call: Call) -> Option<[f32; 4]> {
    let Effect::Attribute { input, conversion, .. } = call.func.effect else { return None };
    let divisor = match conversion {
        Conversion::Plain => 1.0,
        Conversion::UnitByte => 255.0,
        Conversion::Other => return None,
    };
    let slots = usize::from(input.takes_index())..call.words.len();
    let given = slots
        .flat_map(|slot| call.elements(slot).map(move |word| call.func.slots[slot].ty.number(word) as f32 / divisor));
    let mut value = [0.0, 0.0, 0.0, 1.0];
    value.iter_mut().zip(given).for_each(|(to, from)| *to = from);
    Some(value)
}

pub fn words_call(func: Func, words: &[u32]) -> Calls {
    let mut call = Calls::default();
    call.push_words(func, words);
    call
}

/// State that decides what other calls mean, and so is always known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Selectors {
    pub texture_unit: u32,
    pub client_unit: u32,
    pub matrix_mode: u32,
    pub program: u32,
    pub vertex_array: u32,
    pub array_buffer: u32,
    pub color_material: bool,
    /// The arguments of `glColorMaterial`.
    pub tracking: [u32; 2],
}

impl Default for Selectors {
    fn default() -> Self {
        Selectors {
            texture_unit: 0,
            client_unit: 0,
            matrix_mode: gl::MODELVIEW,
            program: 0,
            vertex_array: 0,
            array_buffer: 0,
            color_material: false,
            tracking: [gl::FRONT_AND_BACK, gl::AMBIENT_AND_DIFFUSE],
        }
    }
}

/// A context's own state. Uniforms belong to programs and arrays to vertex array objects, so are kept apart.
#[derive(Clone, Default)]
pub struct State {
    pub selectors: Selectors,
    pub settings: Block,
    /// The current colour, normal and so on.
    pub current: Block,
    pub matrices: Matrices,
    /// The parts of uniform buffers that the program writes again and again. See [`super::region`].
    pub regions: Block,
}

impl State {
    /// Material that follows the current colour has no value of its own.
    pub fn forget_tracked_material(&mut self) {
        if self.selectors.color_material {
            let tracked = glapi::state::tracked_material(self.selectors.tracking[0], self.selectors.tracking[1]);
            self.settings.forget(|key, _| tracked.contains(&key));
        }
    }

    pub fn has_indexed_settings(&self) -> bool {
        self.settings.iter().any(|(_, setting)| setting.is_indexed())
    }

    /// Whether a setting has a value, or follows the current colour.
    pub fn knows(&self, key: Key) -> bool {
        let Selectors { color_material, tracking: [face, mode], .. } = self.selectors;
        self.settings.get(key).is_some() || color_material && glapi::state::tracked_material(face, mode).contains(&key)
    }

    /// For a draw whose geometry has values of its own for these slots.
    pub fn forget_current(&mut self, slots: u64) {
        self.current.forget(|key, _| slots >> key.which[0] & 1 == 1);
    }

    /// Whether a draw gives the same pixels under both.
    pub fn looks_like(&self, other: &State) -> bool {
        let seen = |selectors: Selectors| (selectors.program, selectors.color_material.then_some(selectors.tracking));
        seen(self.selectors) == seen(other.selectors)
            && self.matrices.have_same_tops(&other.matrices)
            && self.current == other.current
            && self.settings == other.settings
            && self.regions == other.regions
    }

    /// Equal for states that look like each other.
    pub fn digest(&self) -> u64 {
        let Selectors { program, color_material, tracking, .. } = self.selectors;
        let blocks = [&self.settings, &self.current, &self.regions].map(|block| block.digest(|_| true));
        digest((program, color_material.then_some(tracking), blocks, self.matrices.tops()))
    }
}

/// An object that has state of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    Program(u32),
    VertexArray(u32),
}
