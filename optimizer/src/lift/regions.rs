//! Uploads to uniform buffers. One that fills the same region as an earlier one only changes state.

use super::Lifter;
use crate::ir::frame::Span;
use crate::ir::region;
use crate::ir::state::Needs;
use glapi::gl;
use glapi::state::Key;
use reel::Call;

/// Every draw carries all regions, and a ring of uploads would bring a new one each time.
const MOST_REGIONS: usize = 32;

impl Lifter {
    fn is_stale(&self, key: Key) -> bool {
        self.contexts.shared.buffers.get(&key.which[0]).is_none_or(|buffer| buffer.written_by_gpu)
    }

    pub(super) fn has_stale_regions(&self) -> bool {
        self.contexts.current.state.regions.iter().any(|(key, _)| self.is_stale(key))
    }

    pub(super) fn forget_stale_regions(&mut self) {
        if self.has_stale_regions() {
            let mut regions = self.contexts.current.state.regions.clone();
            regions.forget(|key, _| self.is_stale(key));
            self.contexts.current.state.regions = regions;
        }
    }

    /// Any other upload is a barrier.
    pub(super) fn upload_uniforms(&mut self, span: Span, call: Call) {
        let is_named = call.func.slots[0].class.is_some();
        let bound = self.buffer_at(gl::UNIFORM_BUFFER).filter(|_| call.u32(0) == gl::UNIFORM_BUFFER);
        let (buffer, bytes) = (if is_named { Some(call.u32(0)) } else { bound }, region::span(call));
        let holds_uniforms =
            |name: &u32| self.contexts.shared.buffers.get(name).is_some_and(|buffer| buffer.holds_uniforms);
        let Some(buffer) = buffer.filter(holds_uniforms).filter(|_| !bytes.is_empty() && bytes.end <= u32::MAX.into())
        else {
            return self.barrier(span, |lifter| lifter.follow_objects(call));
        };
        self.uniforms.add(call);
        let (key, mut regions) = (region::key(buffer, bytes.start), self.contexts.current.state.regions.clone());
        let repeats =
            regions.get(key).is_some_and(|last| last.call().func == call.func && region::span(last.call()) == bytes);
        regions.forget(|other, last| {
            let filled = region::span(last.call());
            let overlaps = region::replaces_all(call) || filled.start < bytes.end && bytes.start < filled.end;
            other.which[0] == buffer && overlaps
        });
        if regions.iter().count() < MOST_REGIONS {
            regions.assign(
                call,
                vec![key],
                Needs { uniform_buffer: (!is_named).then_some(buffer), ..Needs::default() },
            );
        }
        self.change(span, !repeats || self.is_stale(key), |lifter| {
            lifter.follow_objects(call);
            lifter.contexts.current.state.regions = regions;
        });
    }
}
