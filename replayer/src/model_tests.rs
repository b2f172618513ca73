//! Holds `glstate` against the driver: both get the same random calls, and have to agree on what is bound after each.

use crate::devices;
use crate::execute::Session;
use driver::{Live, gl};
use fastrand::Rng;
use glapi::{Class, Func, f, gl};
use glstate::{Model, Object};
use reel::{Calls, Value};
use std::rc::Rc;

const UNITS: u32 = 3;
const NAMES: u32 = 4;
const TEXTURES: [(u32, u32); 2] =
    [(gl::TEXTURE_2D, gl::TEXTURE_BINDING_2D), (gl::TEXTURE_CUBE_MAP, gl::TEXTURE_BINDING_CUBE_MAP)];
const BUFFERS: [u32; 5] =
    [gl::ARRAY_BUFFER, gl::ELEMENT_ARRAY_BUFFER, gl::UNIFORM_BUFFER, gl::PIXEL_UNPACK_BUFFER, gl::COPY_READ_BUFFER];
const POINTS: [u32; 2] = [gl::COLOR_ATTACHMENT0, gl::DEPTH_ATTACHMENT];
const CLASSES: [(Class, Func, Func); 6] = [
    (Class::Texture, f::glCreateTextures, f::glDeleteTextures),
    (Class::Buffer, f::glCreateBuffers, f::glDeleteBuffers),
    (Class::Sampler, f::glCreateSamplers, f::glDeleteSamplers),
    (Class::Renderbuffer, f::glCreateRenderbuffers, f::glDeleteRenderbuffers),
    (Class::Framebuffer, f::glCreateFramebuffers, f::glDeleteFramebuffers),
    (Class::VertexArray, f::glCreateVertexArrays, f::glDeleteVertexArrays),
];

struct Stream {
    rng: Rng,
    session: Session,
    model: Model,
    contexts: Vec<u32>,
    made: u32,
    log: Vec<String>,
}

fn words(words: &[u32]) -> impl Iterator<Item = Value> {
    words.iter().map(|&word| Value::Word(word.into()))
}

fn names(names: &[u32]) -> Value {
    Value::Data(names.iter().flat_map(|name| name.to_le_bytes()).collect())
}

fn indexed(live: &Live, pname: u32, index: u32) -> u32 {
    let mut value = 0u32;
    // SAFETY: the answer is one integer.
    unsafe { gl!(live, glGetIntegeri_v(pname, index, &raw mut value)) };
    value
}

fn attached(live: &Live, point: u32, pname: u32) -> u32 {
    let mut value = 0u32;
    // SAFETY: the answer is one integer.
    unsafe { gl!(live, glGetFramebufferAttachmentParameteriv(gl::DRAW_FRAMEBUFFER, point, pname, &raw mut value)) };
    value
}

impl Stream {
    fn send(&mut self, func: Func, values: impl IntoIterator<Item = Value>) {
        let mut calls = Calls::default();
        calls.push(func, values);
        self.log.push(calls.get(0).to_string());
        self.model.follow(calls.get(0));
        self.session.play_part(&calls).unwrap();
    }

    fn call(&mut self, func: Func, args: &[u32]) {
        self.send(func, words(args));
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    /// The name of an object, which is made if need be. Odd textures are 2D, and even ones cube maps.
    fn object(&mut self, class: Class) -> u32 {
        let name = self.rng.u32(1..=NAMES);
        if self.model.named(class, name).is_none() {
            let (_, create, _) = CLASSES.into_iter().find(|(other, ..)| *other == class).unwrap();
            let target = [TEXTURES[1 - name as usize % 2].0];
            let target = if class == Class::Texture { &target[..] } else { &[] };
            self.send(create, words(target).chain([Value::Word(1), names(&[name])]));
            if class == Class::Buffer {
                self.call(f::glNamedBufferData, &[name, 64, 0, gl::STATIC_DRAW]);
            }
        }
        name
    }

    fn object_or_0(&mut self, class: Class) -> u32 {
        if self.rng.u32(..5) == 0 { 0 } else { self.object(class) }
    }

    fn new_context(&mut self) {
        let share = if self.rng.bool() { self.model.context().0 } else { 0 };
        self.made += 1;
        self.call(f::reelContext, &[self.made, share, 0, 4, 5, 2, 0]);
        self.contexts.push(self.made);
        self.call(f::reelMakeCurrent, &[self.made, 1, 1, 0]);
    }

    /// Any target, so that GL refuses some of these.
    fn bind_texture(&mut self, name: u32) {
        let (unit, (target, _)) = (self.rng.u32(..UNITS), self.pick(&TEXTURES));
        self.call(f::glActiveTexture, &[gl::TEXTURE0 + unit]);
        self.call(f::glBindTexture, &[target, name]);
    }

    fn step(&mut self) {
        let unit = self.rng.u32(..UNITS);
        match self.rng.u32(..20) {
            0 if self.contexts.len() < 3 => self.new_context(),
            0 => {
                let context = self.contexts.swap_remove(self.rng.usize(..self.contexts.len()));
                self.call(f::reelDestroyContext, &[context]);
                self.call(f::reelMakeCurrent, &[self.contexts[0], 1, 1, 0]);
            }
            1 => {
                let context = self.pick(&self.contexts.clone());
                self.call(f::reelMakeCurrent, &[context, 1, 1, 0]);
            }
            2 | 3 => {
                let (class, _, delete) = self.pick(&CLASSES);
                let name = self.object(class);
                self.send(delete, [Value::Word(1), names(&[name])]);
                // Where Mesa unbinds a buffer from an indexed point, it clears the general binding too, whatever that has.
                if class == Class::Buffer {
                    self.call(f::glBindBuffer, &[gl::UNIFORM_BUFFER, 0]);
                }
            }
            4 => {
                let name = self.object_or_0(Class::Texture);
                self.bind_texture(name);
            }
            5 => {
                let name = self.object_or_0(Class::Texture);
                self.call(f::glBindTextureUnit, &[unit, name]);
            }
            6 => {
                let (func, class) =
                    self.pick(&[(f::glBindTextures, Class::Texture), (f::glBindSamplers, Class::Sampler)]);
                let two = [(); 2].map(|()| self.object_or_0(class));
                let two = if self.rng.u32(..4) == 0 { Value::Word(0) } else { names(&two) };
                self.send(func, words(&[unit % 2, 2]).chain([two]));
            }
            7 | 8 => {
                let args = [self.pick(&BUFFERS), self.object_or_0(Class::Buffer)];
                self.call(f::glBindBuffer, &args);
            }
            9 => {
                let name = self.object_or_0(Class::Buffer);
                self.call(f::glBindBufferBase, &[gl::UNIFORM_BUFFER, unit, name]);
            }
            10 => {
                let name = self.object_or_0(Class::Buffer);
                self.send(f::glBindBuffersBase, words(&[gl::UNIFORM_BUFFER, unit, 1]).chain([names(&[name])]));
            }
            11 => {
                let name = self.object_or_0(Class::VertexArray);
                self.call(f::glBindVertexArray, &[name]);
            }
            12 => {
                let [arrays, buffer] = [self.object(Class::VertexArray), self.object_or_0(Class::Buffer)];
                match self.rng.bool() {
                    true => self.call(f::glVertexArrayVertexBuffer, &[arrays, unit, buffer, 0, 16]),
                    false => self.call(f::glVertexArrayElementBuffer, &[arrays, buffer]),
                }
            }
            13 if self.model.bound(Class::Buffer, gl::ARRAY_BUFFER).is_some() => {
                self.call(f::glVertexAttribPointer, &[unit, 2, gl::FLOAT, 0, 0, 0])
            }
            14 => {
                let target = self.pick(&[gl::FRAMEBUFFER, gl::DRAW_FRAMEBUFFER, gl::READ_FRAMEBUFFER]);
                let name = self.object_or_0(Class::Framebuffer);
                self.call(f::glBindFramebuffer, &[target, name]);
            }
            15 | 16 => {
                let (framebuffer, point) = (self.object(Class::Framebuffer), self.pick(&POINTS));
                let [texture, renderbuffer] =
                    [Class::Texture, Class::Renderbuffer].map(|class| self.object_or_0(class));
                match self.rng.bool() {
                    true => self.call(f::glNamedFramebufferTexture, &[framebuffer, point, texture, 0]),
                    false => self
                        .call(f::glNamedFramebufferRenderbuffer, &[framebuffer, point, gl::RENDERBUFFER, renderbuffer]),
                }
            }
            17 => {
                let (name, mode) =
                    (self.object_or_0(Class::Texture), self.pick(&[gl::COMPILE, gl::COMPILE_AND_EXECUTE]));
                self.call(f::glNewList, &[1, mode]);
                self.bind_texture(name);
                self.call(f::glEndList, &[]);
                if self.rng.bool() {
                    self.call(f::glCallList, &[1]);
                }
            }
            // Drivers differ in what they pop in place of an object that is deleted.
            18 if self.model.bindings().units.textures.values().all(|texture| !texture.is_deleted.get()) => {
                let (name, mask) = (self.object_or_0(Class::Texture), self.pick(&[gl::TEXTURE_BIT, gl::FOG_BIT]));
                self.call(f::glPushAttrib, &[mask]);
                self.bind_texture(name);
                self.call(f::glPopAttrib, &[]);
            }
            19 if self
                .model
                .bound(Class::Buffer, gl::PIXEL_UNPACK_BUFFER)
                .is_none_or(|buffer| !buffer.is_deleted.get()) =>
            {
                let name = self.object_or_0(Class::Buffer);
                self.call(f::glPushClientAttrib, &[gl::CLIENT_PIXEL_STORE_BIT]);
                self.call(f::glBindBuffer, &[gl::PIXEL_UNPACK_BUFFER, name]);
                self.call(f::glPopClientAttrib, &[]);
            }
            _ => {}
        }
    }

    /// Each binding as the model has it, and the name that the driver gives for it.
    fn bindings(&mut self) -> Vec<(String, Option<Rc<Object>>, u32)> {
        let (model, live, mut all) = (&self.model, &*self.session.contexts.live().unwrap(), Vec::new());
        let (bindings, arrays) = (model.bindings(), model.bound(Class::VertexArray, 0));
        assert_eq!(live.integer(gl::ACTIVE_TEXTURE), gl::TEXTURE0 + bindings.units.active);
        for unit in (0..UNITS).chain([bindings.units.active]) {
            // SAFETY: no pointers.
            unsafe { gl!(live, glActiveTexture(gl::TEXTURE0 + unit)) };
            for (target, binding) in TEXTURES {
                all.push((
                    format!("texture {target:#x} of unit {unit}"),
                    model.texture_on(unit, target),
                    live.integer(binding),
                ));
            }
            all.push((
                format!("sampler {unit}"),
                bindings.samplers.get(&unit).cloned(),
                live.integer(gl::SAMPLER_BINDING),
            ));
            let uniforms = bindings.indexed_buffers.get(&(gl::UNIFORM_BUFFER, unit)).cloned();
            all.push((format!("uniform buffer {unit}"), uniforms, indexed(live, gl::UNIFORM_BUFFER_BINDING, unit)));
            let vertices = arrays.as_ref().and_then(|arrays| arrays.at(unit));
            all.push((format!("vertex buffer {unit}"), vertices, indexed(live, gl::VERTEX_BINDING_BUFFER, unit)));
        }
        let buffers = BUFFERS.map(|target| (Class::Buffer, target, glapi::buffer_binding(target).unwrap()));
        for (class, target, binding) in buffers.into_iter().chain([
            (Class::VertexArray, 0, gl::VERTEX_ARRAY_BINDING),
            (Class::Framebuffer, gl::DRAW_FRAMEBUFFER, gl::DRAW_FRAMEBUFFER_BINDING),
            (Class::Framebuffer, gl::READ_FRAMEBUFFER, gl::READ_FRAMEBUFFER_BINDING),
        ]) {
            let bound = model.bound(class, target).filter(|object| object.id.name != 0);
            all.push((format!("{class:?} {target:#x}"), bound, live.integer(binding)));
        }
        let framebuffer = model.bound(Class::Framebuffer, gl::DRAW_FRAMEBUFFER).filter(|object| object.id.name != 0);
        for (framebuffer, point) in framebuffer.iter().flat_map(|framebuffer| POINTS.map(|point| (framebuffer, point)))
        {
            let name = attached(live, point, gl::FRAMEBUFFER_ATTACHMENT_OBJECT_NAME);
            all.push((format!("attachment {point:#x}"), framebuffer.at(point), name));
        }
        all
    }

    /// Returns how many objects were compared whose names are deleted, and how many others.
    fn compare(&mut self, seed: u64) -> [usize; 2] {
        let mut counts = [0; 2];
        for (place, object, real) in self.bindings() {
            let agrees = match &object {
                None => real == 0,
                Some(object) if object.is_deleted.get() => real != 0,
                Some(object) => real == self.session.live_name(object.id.class, object.id.name),
            };
            let modelled = object.as_ref().map(|object| (object.id, object.is_deleted.get()));
            assert!(
                agrees,
                "seed {seed}: {place} is {real}, and {modelled:?} in the model, after\n{}",
                self.log.join("\n")
            );
            object.iter().for_each(|object| counts[usize::from(!object.is_deleted.get())] += 1);
        }
        counts
    }
}

#[test]
fn the_model_and_the_driver_agree_on_random_calls() {
    let (platform, mut counts) = (devices::choose(None, &[]).unwrap().platform, [0; 2]);
    let last = std::env::var("GLREEL_SEEDS").map_or(8, |last| last.parse().unwrap());
    for seed in 1..=last {
        let session = Session::new(platform.clone()).unwrap();
        let (rng, model) = (Rng::with_seed(seed), Model::default());
        let mut stream = Stream { rng, session, model, contexts: Vec::new(), made: 0, log: Vec::new() };
        stream.call(f::reelSurface, &[1, 0, 8, 8, 8, 8, 8, 8, 24, 8, 0, 0, 0, 0]);
        stream.new_context();
        for _ in 0..400 {
            stream.step();
            let [deleted, named] = stream.compare(seed);
            counts = [counts[0] + deleted, counts[1] + named];
        }
    }
    assert!(counts[0] > 100 && counts[1] > 10_000, "the streams have to bind something: {counts:?}");
}
