//! The shared buffers: in each context, one of vertices for each layout and one of indices.
//!
//! A buffer starts with a region that is rewritten every frame, so that one draw can mix it with the
//! geometry after it, which repeats. What repeats is uploaded in the first frame that draws it. In the first
//! frame of all that counts as loading, since the program had that geometry before.

mod calls;
mod context;
mod pool;

use crate::ir::frame::{Frame, Group, Instances, Run};
use crate::ir::state::{INDIRECT_BUFFER, words_call};
use crate::lower::emit::Emitter;
pub use calls::on_names;
use context::{ContextPools, Shared, commands_id, index_count, indices_id, shared};
use glapi::{f, gl};
use glstate::ContextId;
use pool::{LASTING, PER_FRAME};
use reel::{Bytes, Calls, Value};
use rustc_hash::FxHashMap;

pub struct Pools {
    contexts: FxHashMap<ContextId, ContextPools>,
    next_name: u32,
    first_frame: u64,
    pub uploaded_once: u64,
    pub uploaded_per_use: u64,
}

impl Pools {
    /// `generation` counts how often the trace has been optimised, which keeps our names apart from older ones.
    pub fn new(first_frame: u64, generation: usize) -> Pools {
        let next_name = 0x7000_0000 + ((generation as u32 % 256) << 20);
        Pools { contexts: FxHashMap::default(), next_name, first_frame, uploaded_once: 0, uploaded_per_use: 0 }
    }

    /// Must see the frames before they are lowered.
    pub fn plan(&mut self, frames: &[Frame]) {
        for (context, _) in frames.iter().flat_map(Frame::draws) {
            self.contexts.entry(context).or_default();
        }
        self.contexts.iter_mut().for_each(|(&context, pools)| pools.plan(frames, context));
    }

    /// Makes what is emitted from here on fit to be run twice: nothing of the buffers' state is taken as known.
    pub fn settle(&mut self, emitter: &mut Emitter, frame: &Frame, context: ContextId) {
        self.upload(emitter, frame, context);
        let pools = self.contexts.entry(context).or_default();
        pools.bindings.clear();
        pools.groups.values_mut().for_each(|(_, held)| held.clear());
        pools.arrays.iter_mut().for_each(|(.., first)| *first = usize::MAX);
    }

    /// Uploads all that the frame draws in this context, unless that is done.
    fn upload(&mut self, emitter: &mut Emitter, frame: &Frame, context: ContextId) {
        let pools = self.contexts.entry(context).or_default();
        if pools.uploaded_for.replace(frame.number) == Some(frame.number) || shared(frame, context).next().is_none() {
            return;
        }
        let loading = |emitter: &mut Emitter, starts: bool| {
            (frame.number == self.first_frame).then(|| emitter.out.push_words(f::reelLoading, &[starts]))
        };
        loading(emitter, true);
        let mut name = || {
            self.next_name += 1;
            self.next_name
        };
        if std::mem::take(&mut pools.must_allocate) {
            pools.allocate(emitter, &mut name);
        }
        pools.pools().for_each(|pool| pool.this_frame.clear());
        for draw in shared(frame, context) {
            if pools.find_arrays(draw).is_none() {
                pools.make_arrays(emitter, draw, name());
            }
            pools.place(draw);
        }
        self.uploaded_once += pools.pools().map(|pool| pool.upload(emitter, LASTING)).sum::<u64>();
        loading(emitter, false);
        self.uploaded_per_use += pools.pools().map(|pool| pool.upload(emitter, PER_FRAME)).sum::<u64>();
    }

    /// Binds what the draw reads, and returns the calls that make it.
    pub fn draw(&mut self, emitter: &mut Emitter, frame: &Frame, run: &Run, draw: Shared) -> Calls {
        self.upload(emitter, frame, run.context);
        let (pools, (.., instances)) = (self.contexts.entry(run.context).or_default(), draw);
        let arrays = pools.find_arrays(draw).expect("uploading makes every draw's arrays");
        emitter.vertex_array(pools.arrays[arrays].2);
        let (mut calls, enables) = (Calls::default(), instances.map_or(&[][..], |instances| &instances.enables));
        enables.iter().for_each(|&cap| calls.push_words(f::glEnable, &[cap]));
        match commands_id(draw) {
            Some(id) => Self::multi_draw(pools, emitter, draw, id, &mut calls),
            None => Self::single_draw(pools, emitter, run, draw, arrays, &mut calls),
        }
        enables.iter().for_each(|&cap| calls.push_words(f::glDisable, &[cap]));
        calls
    }

    fn multi_draw(pools: &ContextPools, emitter: &Emitter, (mode, _, instances): Shared, id: u64, calls: &mut Calls) {
        let bound = emitter.real.settings.get(INDIRECT_BUFFER).map_or(0, |bind| bind.call().u32(1));
        let (offset, count) = (pools.indices.offset(id).unwrap_or(0), instances.map_or(0, |each| each.parts.len()));
        calls.push_words(f::glBindBuffer, &[gl::DRAW_INDIRECT_BUFFER, pools.indices.buffer]);
        calls.push_words(
            f::glMultiDrawElementsIndirect,
            &[mode.into(), gl::UNSIGNED_INT.into(), offset as u64, count as u64, 0],
        );
        calls.push_words(f::glBindBuffer, &[gl::DRAW_INDIRECT_BUFFER, bound]);
    }

    fn single_draw(
        pools: &mut ContextPools,
        emitter: &mut Emitter,
        run: &Run,
        (mode, meshes, instances): Shared,
        arrays: usize,
        calls: &mut Calls,
    ) {
        let (funcs, mut words) = match indices_id(mode, meshes) {
            None => (
                [f::glDrawArrays, f::glDrawArraysInstanced, f::glDrawArraysInstancedBaseInstance],
                vec![mode as usize, pools.first(&meshes[0]), meshes[0].count()],
            ),
            Some(id) => (
                [f::glDrawElements, f::glDrawElementsInstanced, f::glDrawElementsInstancedBaseInstance],
                vec![
                    mode as usize,
                    index_count(mode, meshes),
                    gl::UNSIGNED_INT as usize,
                    pools.indices.offset(id).unwrap_or(0),
                ],
            ),
        };
        let plain = words.len();
        if let Some(Instances { data, .. }) = instances {
            let first = pools.first(data);
            words.push(data.vertex_count());
            if run.version.at_least(42, 0) {
                words.push(first);
            } else if std::mem::replace(&mut pools.arrays[arrays].3, first) != first {
                pools.point(emitter, &data.layout, first);
            }
        }
        calls.push(funcs[words.len() - plain], words.iter().map(|&word| Value::Word(word as u64)));
    }

    /// Uploads the groups of uniforms that have changed, and binds those that are not bound.
    pub fn send_groups(&mut self, emitter: &mut Emitter, context: ContextId, groups: &[Group]) {
        for Group { buffer, binding, bytes } in groups {
            let pools = self.contexts.entry(context).or_default();
            let (name, held) = pools.groups.entry(*buffer).or_insert_with(|| {
                self.next_name += 1;
                on_names(&mut emitter.out, f::glGenBuffers, &[self.next_name]);
                (self.next_name, Bytes::new())
            });
            if pools.bindings.insert(*binding, *name) != Some(*name) {
                emitter.bind_uniform_buffer(&words_call(f::glBindBufferBase, &[gl::UNIFORM_BUFFER, *binding, *name]));
            }
            if held != bytes {
                emitter.uniform_buffer(*name);
                let [target, size, usage] =
                    [gl::UNIFORM_BUFFER, bytes.len() as u32, gl::DYNAMIC_DRAW].map(|word| Value::Word(word.into()));
                match std::mem::replace(held, bytes.clone()).is_empty() {
                    true => emitter.out.push(f::glBufferData, [target, size, Value::Data(bytes.clone()), usage]),
                    false => {
                        emitter.out.push(f::glBufferSubData, [target, Value::Word(0), size, Value::Data(bytes.clone())])
                    }
                }
                emitter.uniforms.add(emitter.out.get(emitter.out.len() - 1));
            }
        }
    }

    /// The calls that delete a context's buffers, so that a range can be played again and again.
    pub fn release(&mut self, context: ContextId) -> Calls {
        let mut calls = Calls::default();
        if let Some(mut pools) =
            self.contexts.remove(&context).filter(|pools| pools.indices.buffer != 0 || !pools.groups.is_empty())
        {
            calls.push_words(f::reelLoading, &[true]);
            on_names(
                &mut calls,
                f::glDeleteVertexArrays,
                &Vec::from_iter(pools.arrays.iter().map(|(_, _, object, _)| *object)),
            );
            let mut buffers = Vec::from_iter(pools.groups.values().map(|(name, _)| *name));
            buffers.extend(pools.pools().map(|pool| pool.buffer));
            on_names(&mut calls, f::glDeleteBuffers, &buffers);
            calls.push_words(f::reelLoading, &[false]);
        }
        calls
    }
}
