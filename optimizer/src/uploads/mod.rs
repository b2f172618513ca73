//! Finds the textures that are updated while in use, and puts marks in place of their updates.

mod follow;
mod history;

use crate::outcome::Outcome;
use anyhow::Result;
use follow::{Follower, TextureId, fills_texture, invalidates, reads_textures};
use glapi::{f, gl};
use glstate::ContextId;
use reel::marks::{Mark, RING_MEMBERS, RingStep, UNPACK, Uploads};
use reel::{Call, Calls, FrameRange, Reel};
use std::collections::{BTreeMap, BTreeSet};

/// A texture's updates in the range.
#[derive(Default)]
struct Usage {
    context: ContextId,
    frames: u64,
    last_frame: u64,
    /// Of all updates, of those in the last frame, and the most in one frame.
    bytes: u64,
    frame_bytes: u64,
    most_bytes: u64,
    storage: u64,
    obstacle: Option<&'static str>,
}

struct Ring {
    context: ContextId,
    /// The number of the last change that each member has.
    has: [u64; RING_MEMBERS],
    current: usize,
    opened_in: u64,
    moved_in: Option<u64>,
    /// No draw has come since the moved update, so further ones join it.
    is_gathering: bool,
    /// The frame in which a late update has to show.
    due: Option<u64>,
}

pub struct UploadMarker {
    settings: Uploads,
    range: FrameRange,
    spared: BTreeSet<u64>,
    /// By the texture's serial: the size of its pixel buffers, or why it gets no ring.
    verdicts: BTreeMap<u64, (ContextId, Result<u64, &'static str>)>,
    follower: Follower,
    rings: BTreeMap<TextureId, Ring>,
    frame: u64,
    /// For the last frame and this one: the marks at its start, its calls, and the context that it starts in.
    last: Option<(Calls, Calls, ContextId)>,
    front: Calls,
    out: Calls,
    starts_in: ContextId,
    outcome: Outcome,
}

fn survey(reel: &Reel, range: FrameRange) -> Result<BTreeMap<u64, Usage>> {
    let (mut follower, mut usages) = (Follower::default(), BTreeMap::<u64, Usage>::new());
    for (number, frame) in (0..=range.last).zip(reel.frames_from(0)) {
        for call in frame?.iter() {
            let change = follower.change(call).filter(|_| number >= range.first && fills_texture(call));
            follower.follow(call);
            let Some(texture) = change.and_then(|(id, _)| follower.textures.get(&id)) else { continue };
            let usage = usages
                .entry(texture.serial)
                .or_insert_with(|| Usage { context: follower.model.context(), ..Usage::default() });
            if usage.frames == 0 || usage.last_frame != number {
                (usage.frames, usage.last_frame, usage.frame_bytes) = (usage.frames + 1, number, 0);
            }
            let bytes = call.bytes(call.words.len() - 1).len() as u64;
            (usage.bytes, usage.frame_bytes) = (usage.bytes + bytes, usage.frame_bytes + bytes.next_multiple_of(64));
            (usage.most_bytes, usage.storage) =
                (usage.most_bytes.max(usage.frame_bytes), usage.storage.max(texture.history.storage()));
            usage.obstacle = usage
                .obstacle
                .or((usage.context != follower.model.context()).then_some("updates from several contexts"));
        }
        for texture in follower.textures.values().filter(|texture| texture.obstacle.is_some()) {
            usages.entry(texture.serial).and_modify(|usage| usage.obstacle = texture.obstacle);
        }
    }
    Ok(usages)
}

impl UploadMarker {
    /// Updates in `spared` frames stay as they are.
    pub fn new(reel: &Reel, range: FrameRange, settings: Uploads, spared: BTreeSet<u64>) -> Result<UploadMarker> {
        let mut usages = Vec::from_iter(survey(reel, range)?);
        usages.sort_by_key(|(_, usage)| std::cmp::Reverse(usage.bytes));
        let (mut added, mut context, mut verdicts) = (0, None, BTreeMap::new());
        for (serial, usage) in usages {
            // A member also gets what it has missed, which is at most the whole texture.
            let catching_up = (RING_MEMBERS as u64 * usage.most_bytes).min(usage.storage).max(usage.most_bytes);
            let buffer = if settings.has_buffers { catching_up } else { 0 };
            let bytes = (RING_MEMBERS as u64 - 1) * usage.storage + RING_MEMBERS as u64 * buffer;
            let verdict = match usage.obstacle {
                _ if usage.frames < 2 => Err("uploads to textures that change in only one frame"),
                Some(obstacle) => Err(obstacle),
                None if added + bytes > settings.most_bytes => Err("updates that would take more memory than allowed"),
                None if *context.get_or_insert(usage.context) != usage.context => Err("updates from several contexts"),
                None => Ok(buffer),
            };
            added += verdict.map_or(0, |_| bytes);
            verdicts.insert(serial, (usage.context, verdict));
        }
        let (mut follower, mut outcome) = (Follower::default(), Outcome::default());
        outcome.measure("kB of extra textures and pixel buffers", [0, added], 1000);
        outcome.extra_bytes = added;
        for frame in reel.frames_from(0).take(range.first as usize) {
            frame?.iter().for_each(|call| _ = follower.follow(call));
        }
        let (rings, last, front, out) = Default::default();
        Ok(UploadMarker {
            settings,
            range,
            spared,
            verdicts,
            follower,
            rings,
            frame: range.first,
            last,
            front,
            out,
            starts_in: ContextId::NONE,
            outcome,
        })
    }

    pub fn into_outcome(mut self) -> (&'static str, Outcome) {
        if self.outcome.changed.is_empty() && self.outcome.left.is_empty() {
            self.outcome.left.insert("frames that update no texture", self.range.count());
        }
        (self.settings.name, self.outcome)
    }

    /// The marks for the changes after `since`, and then `step`.
    fn marks(&mut self, id: TextureId, since: u64, step: RingStep) -> Calls {
        let (mut calls, history) =
            (Calls::default(), self.follower.textures.get_mut(&id).map(|texture| &mut texture.history));
        let changes = history.into_iter().flat_map(|history| history.since(since)).map(RingStep::Change);
        changes.chain([step]).for_each(|step| Mark::Upload(id.1, step).write(&mut calls));
        calls
    }

    /// Adds a step that uses the program's context: sets the state that it counts on, and afterwards the program's.
    fn step(&mut self, id: TextureId, since: u64, step: RingStep) {
        let (marks, follower, out) = (self.marks(id, since, step), &self.follower, &mut self.out);
        let unpack = |out: &mut Calls, restores: bool| {
            for ((name, initial), value) in
                UNPACK.into_iter().zip(follower.unpacking()).filter(|(pair, value)| pair.1 != *value)
            {
                out.push_words(f::glPixelStorei, &[name, if restores { value } else { initial }]);
            }
            if let Some(buffer) = follower.unpack_buffer() {
                out.push_words(f::glBindBuffer, &[gl::PIXEL_UNPACK_BUFFER, if restores { buffer } else { 0 }]);
            }
        };
        unpack(out, false);
        out.extend(marks.iter());
        unpack(out, true);
        let (units, target) = (
            &follower.model.bindings().units,
            self.follower.textures.get(&id).map_or(gl::TEXTURE_2D, |texture| texture.target),
        );
        for (&(unit, _), _) in
            units.textures.iter().filter(|((unit, _), texture)| texture.id.name == id.1 && *unit != units.active)
        {
            out.push_words(f::glActiveTexture, &[gl::TEXTURE0 + unit]);
            out.push_words(f::glBindTexture, &[target, id.1]);
            out.push_words(f::glActiveTexture, &[gl::TEXTURE0 + units.active]);
        }
        out.push_words(
            f::glBindTexture,
            &[target, units.textures.get(&(units.active, target)).map_or(0, |texture| texture.id.name)],
        );
    }

    fn verdict(&self, id: TextureId) -> Option<Result<u64, &'static str>> {
        let (context, verdict) = self.verdicts.get(&self.follower.textures.get(&id)?.serial)?;
        (*context == self.follower.model.context()).then_some(*verdict)
    }

    fn open(&mut self, id: TextureId) {
        let Some((Ok(bytes), texture)) = self.verdict(id).zip(self.follower.textures.get(&id)) else { return };
        let (context, has, target) =
            (self.follower.model.context(), [texture.history.latest; RING_MEMBERS], texture.target);
        self.step(id, 0, RingStep::Open { target, bytes });
        self.rings.insert(
            id,
            Ring { context, has, current: 0, opened_in: self.frame, moved_in: None, is_gathering: false, due: None },
        );
    }

    /// Those of the current context for which `test` holds.
    fn those(&self, test: impl Fn(TextureId, &Ring) -> bool) -> Vec<TextureId> {
        let ours =
            self.rings.iter().filter(|(id, ring)| ring.context == self.follower.model.context() && test(**id, ring));
        ours.map(|(id, _)| *id).collect()
    }

    fn switch(&mut self, id: TextureId, is_due: bool) {
        self.rings.entry(id).and_modify(|ring| ring.due = ring.due.filter(|_| !is_due));
        self.step(id, u64::MAX, RingStep::Switch { is_due });
    }

    /// Sends a gathered update to the ring's next member.
    fn send(&mut self, id: TextureId) {
        let (Some(ring), Some(texture)) = (self.rings.get_mut(&id), self.follower.textures.get(&id)) else { return };
        (ring.current, ring.is_gathering) = ((ring.current + 1) % RING_MEMBERS, false);
        ring.due = (self.settings.late > 0).then_some(self.frame + self.settings.late);
        let since = std::mem::replace(&mut ring.has[ring.current], texture.history.latest);
        // A ring that is opened at the start of the range comes before the marks there.
        let was_open_at = |frame: u64| ring.opened_in < frame || ring.opened_in == u64::MAX;
        let (ahead, own) = (was_open_at(self.frame.saturating_sub(1)), was_open_at(self.frame));
        let (context, is_late, member) = (ring.context, ring.due.is_some(), ring.current);
        let start = self.marks(id, since, RingStep::Start { member });
        let place = match &mut self.last {
            _ if is_late => &mut self.out,
            Some((front, _, starts_in)) if ahead && *starts_in == context => front,
            _ if own && self.starts_in == context => &mut self.front,
            _ => &mut self.out,
        };
        place.extend(start.iter());
        if !is_late {
            self.switch(id, true);
        }
    }

    fn close(&mut self, id: TextureId) {
        self.those(|other, ring| other == id && ring.is_gathering).into_iter().for_each(|id| self.send(id));
        self.switch(id, true);
        let since = self.rings.remove(&id).map_or(0, |ring| ring.has[0]);
        self.step(id, since, RingStep::Close);
    }

    /// Returns whether the call stays.
    fn change(&mut self, call: Call, id: TextureId, is_update: bool) -> bool {
        let is_pushed = self.follower.model.bindings().pushed_textures().any(|texture| texture.id.name == id.1);
        let (changes, frame) = (self.follower.follow(call), self.frame);
        let Some(ring) = self.rings.get_mut(&id).filter(|_| changes) else {
            if is_update {
                let reason = self.verdict(id).and_then(Result::err).unwrap_or("first uploads of a texture");
                self.outcome.tally(Err(reason));
            }
            return true;
        };
        let obstacles = [
            (ring.moved_in == Some(frame), "further updates of a texture in one frame"),
            (is_pushed, "updates of a texture that is on the attribute stack"),
            (self.spared.contains(&frame), "updates in frames that fell back"),
        ];
        let obstacle = obstacles.iter().find(|(applies, _)| *applies && !ring.is_gathering).map(|(_, reason)| *reason);
        let (is_moved, was_pending) = (obstacle.is_none() && (is_update || ring.is_gathering), ring.due.is_some());
        match is_moved {
            true => (ring.is_gathering, ring.moved_in) = (true, Some(frame)),
            false => ring.has[ring.current] = self.follower.textures[&id].history.latest,
        }
        if was_pending {
            self.switch(id, true);
        }
        if is_update {
            self.outcome.tally(obstacle.map_or(Ok("updates moved"), Err));
        }
        !is_moved
    }

    fn call(&mut self, call: Call) {
        // It would hit a member that is in use, and keeping the contents is always allowed.
        if invalidates(call) && self.rings.contains_key(&(self.follower.model.group(), call.u32(0))) {
            return;
        }
        if !self.rings.is_empty()
            && !self.follower.model.is_compiling_list()
            && (reads_textures(call) || call.func == f::glNewList)
        {
            self.those(|_, ring| ring.is_gathering).into_iter().for_each(|id| self.send(id));
        }
        let is_last =
            self.frame == self.range.last && matches!(call.func, f::reelChecksum | f::reelSwap | f::reelMakeCurrent);
        let deletes = |id: TextureId| {
            call.func.canonical == f::glDeleteTextures && call.elements(1).any(|name| name as u32 == id.1)
        };
        if is_last || call.func.canonical == f::glDeleteTextures {
            self.those(|id, _| is_last || deletes(id)).into_iter().for_each(|id| self.close(id));
        }
        let Some((id, change)) = self.follower.change(call) else {
            if fills_texture(call) {
                self.outcome.tally(Err("updates by direct state access, of cube maps, or of a texture without a name"));
            }
            self.follower.follow(call);
            return self.out.extend((call.func != f::reelPart).then_some(call));
        };
        let is_update = fills_texture(call) && change.is_none_or(|change| change.has_pixels());
        if self.change(call, id, is_update) {
            self.out.extend([call]);
        }
        if is_update && !self.rings.contains_key(&id) && self.frame < self.range.last {
            self.open(id);
        }
    }

    /// Takes the next frame, or `None` after the last, and returns the one before.
    pub fn push(&mut self, frame: Option<Calls>) -> Option<Calls> {
        let Some(frame) = frame else {
            return self.last.take().map(|(front, rest, _)| front.iter().chain(rest.iter()).collect());
        };
        self.starts_in = self.follower.model.context();
        if self.frame == self.range.first {
            Vec::from_iter(self.follower.textures.keys().copied()).into_iter().for_each(|id| self.open(id));
            self.rings.values_mut().for_each(|ring| ring.opened_in = u64::MAX);
            self.front = std::mem::take(&mut self.out);
        }
        for id in self.those(|_, ring| ring.due.is_some()) {
            self.switch(id, self.rings[&id].due <= Some(self.frame));
        }
        frame.iter().for_each(|call| self.call(call));
        self.frame += 1;
        let before = self.push(None);
        self.last = Some((std::mem::take(&mut self.front), std::mem::take(&mut self.out), self.starts_in));
        before
    }
}
