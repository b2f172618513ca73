//! Finds the calls around which Mesa mishandles a current value or a material, so that they stay exactly as they are.
//!
//! Mesa keeps these values pending until the next draw. GL gives them no such state, and Mesa 22 and 25 both break its
//! rules (GL 4.6 compatibility, sections 12.2.1.4 and 21.6):
//!
//! - A pending value outlives a `glPopAttrib` that should restore it, and a push makes the outer pop overlook it.
//! - A pending material overwrites one that has just begun to follow the current colour.
//! - After a pop of only the colour or only the material, the material does not follow until the colour next changes.
//!
//! What such a program shows depends on its exact calls, from the draw before to the draw after.

use super::immediate::slot_of;
use glapi::{Drawn, Effect, Slot, f, gl};
use glstate::digest::digest;
use glstate::{ContextChange, Contexts};
use reel::event::list_offsets;
use reel::{Call, Calls};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// GL's own limit on the nesting of lists, and how many of their events are followed for one call.
const LIST_DEPTH: usize = 64;
const MOST_EVENTS: usize = 1 << 16;

/// What a call means here.
#[derive(Clone, Copy, PartialEq)]
enum Event {
    Draw,
    /// The current colour, as a digest. One between `glBegin` and `glEnd` is never pending.
    Color(u64),
    VertexColor,
    OtherValue,
    Material,
    Lighting(bool),
    Follow(bool),
    FollowIn(u64),
    Push(u32),
    Pop,
    List(u32),
}

/// A `glPushAttrib`, and the switches that it saves.
struct Pushed {
    mask: u32,
    /// Its place, if that is in this frame.
    at: usize,
    lighting: bool,
    follows: bool,
}

/// One context's calls, frame by frame.
#[derive(Default)]
struct Context {
    in_primitive: bool,
    /// The list that is being compiled, whether it also runs, and its events.
    compiling: Option<(u32, bool, Vec<Event>)>,
    pushed: Vec<Pushed>,
    lighting: bool,
    /// `GL_COLOR_MATERIAL`, and a digest of the last `glColorMaterial`.
    follows: bool,
    follows_in: Option<u64>,
    /// The attribute groups that have a value pending.
    pending: u32,
    /// Whether a material has changed that no lit draw has seen. Lowering sets it late, which makes it pending.
    has_unseen_material: bool,
    /// Whether there has been a barrier since the last draw. Lowering sets all late values for one.
    had_barrier: bool,
    /// Where the last draw starts, if that is in this frame.
    last_draw: usize,
    /// Calls stay as they are up to and with the next draw.
    holds: bool,
    /// The material may differ from the colour that it follows, until a draw has another colour than the draw before.
    lags: bool,
    color: Option<u64>,
    drawn_color: Option<u64>,
}

#[derive(Default)]
pub struct Pending {
    /// With the events of each display list.
    contexts: Contexts<Context, FxHashMap<u32, Rc<[Event]>>>,
}

const BOTH: u32 = gl::CURRENT_BIT | gl::LIGHTING_BIT;

impl Context {
    fn event(&mut self, call: Call) -> Option<Event> {
        let is_switch = matches!(call.func, f::glEnable | f::glDisable);
        match (call.func.effect, call.func) {
            (_, f::glBegin | f::glEnd) => {
                self.in_primitive = call.func == f::glBegin;
                (!self.in_primitive).then_some(Event::Draw)
            }
            (Effect::Attribute { .. }, _) => match (slot_of(call)?, self.in_primitive) {
                (Slot::COLOR, true) => Some(Event::VertexColor),
                (Slot::COLOR, false) => Some(Event::Color(digest(call))),
                (slot, in_primitive) => (!in_primitive && slot < Slot::GENERIC0).then_some(Event::OtherValue),
            },
            _ if self.in_primitive => None,
            _ if call.func.work.draws == Some(Drawn::Geometry) => Some(Event::Draw),
            (Effect::Set { family: f::glMaterialf, .. }, _) => Some(Event::Material),
            _ if is_switch && call.u32(0) == gl::LIGHTING => Some(Event::Lighting(call.func == f::glEnable)),
            _ if is_switch && call.u32(0) == gl::COLOR_MATERIAL => Some(Event::Follow(call.func == f::glEnable)),
            (_, f::glColorMaterial) => Some(Event::FollowIn(digest(call))),
            (_, f::glPushAttrib) => Some(Event::Push(call.u32(0))),
            (_, f::glPopAttrib) => Some(Event::Pop),
            (_, f::glCallList) => Some(Event::List(call.u32(0))),
            _ => None,
        }
    }

    /// Whether a material is pending, as recorded or once lowered.
    fn material_is_pending(&self) -> bool {
        self.pending & gl::LIGHTING_BIT != 0 || self.has_unseen_material && self.had_barrier
    }

    /// Takes in an event of the call at `at`. Returns the place from which calls have to stay, if they do.
    fn follow(&mut self, event: Event, at: usize) -> Option<usize> {
        let mut from = self.last_draw;
        let is_hazard = match event {
            Event::Draw => {
                let is_new_color = self.color.zip(self.drawn_color).is_some_and(|(now, before)| now != before);
                self.lags &= self.follows && !is_new_color;
                self.has_unseen_material &= !self.lighting;
                (self.pending, self.had_barrier, self.holds, self.drawn_color) = (0, false, false, self.color);
                false
            }
            Event::Color(color) => {
                (self.color, self.pending) = (Some(color), self.pending | gl::CURRENT_BIT);
                return self.lags.then_some(at);
            }
            Event::VertexColor => {
                self.color = None;
                return self.lags.then_some(at);
            }
            Event::OtherValue => {
                self.pending |= gl::CURRENT_BIT;
                false
            }
            Event::Material => {
                (self.has_unseen_material, self.pending) = (true, self.pending | gl::LIGHTING_BIT);
                false
            }
            Event::Lighting(is_on) => {
                self.lighting = is_on;
                false
            }
            Event::Follow(is_on) if is_on == self.follows => false,
            Event::Follow(is_on) => {
                let is_hazard = self.lags || is_on && self.material_is_pending();
                (self.follows, self.lags) = (is_on, is_on && is_hazard);
                self.has_unseen_material |= !is_on;
                is_hazard
            }
            Event::FollowIn(parts) => {
                let is_hazard = self.follows_in.replace(parts) != Some(parts) && self.follows;
                self.lags |= is_hazard;
                is_hazard
            }
            Event::Push(mask) => {
                let outer = self.pushed.iter().fold(0, |outer, pushed| outer | pushed.mask);
                let is_hazard = mask & BOTH != 0 && outer & self.pending != 0;
                if self.pushed.len() < super::attrib_stacks::DEPTH {
                    self.pushed.push(Pushed { mask, at, lighting: self.lighting, follows: self.follows });
                }
                self.had_barrier = true;
                is_hazard
            }
            Event::Pop => {
                let pushed = self.pushed.pop()?;
                let (restored, followed) = (pushed.mask & BOTH, self.follows);
                if pushed.mask & (gl::LIGHTING_BIT | gl::ENABLE_BIT) != 0 {
                    (self.lighting, self.follows) = (pushed.lighting, pushed.follows);
                }
                if restored & gl::CURRENT_BIT != 0 {
                    (self.color, self.drawn_color) = (None, None);
                }
                let parts_them = self.follows && restored != 0 && restored != BOTH;
                if parts_them {
                    // Mesa skips the groups in which no call has changed anything since the push.
                    (from, self.drawn_color) = (from.min(pushed.at), self.color);
                }
                let is_pending = restored & self.pending != 0 || restored != 0 && self.had_barrier;
                let switches = followed != self.follows && (self.lags || self.pending != 0 || self.has_unseen_material);
                let is_hazard = parts_them || is_pending || switches;
                self.lags = self.follows && (self.lags || is_hazard);
                self.had_barrier = true;
                is_hazard
            }
            Event::List(_) => false,
        };
        self.holds |= is_hazard;
        is_hazard.then_some(from)
    }
}

/// Whether lifting takes the call in as state, or drops it.
fn is_state(call: Call) -> bool {
    match call.func.effect {
        Effect::Set { family, .. } => family != f::glTexParameterf,
        Effect::Query | Effect::Select | Effect::Matrix(_) | Effect::Uniform | Effect::Array(_) => true,
        Effect::SetIndexed { .. }
        | Effect::BindUnits
        | Effect::ArrayFormat
        | Effect::Attribute { .. }
        | Effect::Draw(_) => true,
        _ => matches!(
            call.func.canonical,
            f::glBegin | f::glEnd | f::glEnableClientState | f::glDisableClientState | f::glPushAttrib | f::glPopAttrib
        ),
    }
}

impl Pending {
    /// For each call of the next frame, whether it has to stay as it is.
    pub fn frame(&mut self, calls: &Calls) -> Vec<bool> {
        let mut stays = vec![false; calls.len()];
        for context in self.contexts.iter_mut() {
            context.last_draw = 0;
            context.pushed.iter_mut().for_each(|pushed| pushed.at = 0);
        }
        // Where the open `glBegin` is, or the client memory of the draw that follows.
        let mut start = 0;
        // All calls from here to the last that was found to stay do so too.
        let mut settled = 0..0;
        for (at, call) in calls.iter().enumerate() {
            let continues =
                self.contexts.current.in_primitive || at > 0 && calls.get(at - 1).func == f::reelClientMemory;
            start = if continues { start } else { at };
            let held = self.contexts.current.holds.then_some(start);
            if let Some(from) = self.call(call, start).into_iter().chain(held).min() {
                let fresh = if settled.contains(&from) { settled.end } else { from };
                stays[fresh..=at].fill(true);
                settled = if fresh == from { from } else { settled.start }..at + 1;
            }
        }
        stays
    }

    fn call(&mut self, call: Call, at: usize) -> Option<usize> {
        if self.contexts.follow(call) == Some(ContextChange::Switched) {
            return None;
        }
        let context = &mut self.contexts.current;
        match call.func {
            f::glNewList => context.compiling = Some((call.u32(0), call.u32(1) == gl::COMPILE_AND_EXECUTE, Vec::new())),
            f::glEndList => {
                self.contexts.shared.extend(context.compiling.take().map(|(name, _, events)| (name, events.into())))
            }
            _ => {}
        }
        context.had_barrier |= !is_state(call);
        let event = context.event(call);
        let names = if call.func == f::glCallLists { list_offsets(call) } else { Vec::new() };
        let events = event.into_iter().chain(names.into_iter().map(Event::List));
        if let Some((_, runs_now, compiled)) = &mut context.compiling {
            for event in events.clone() {
                if compiled.last() != Some(&event) || matches!(event, Event::Push(_) | Event::Pop | Event::List(_)) {
                    compiled.push(event);
                }
            }
            if !*runs_now {
                return None;
            }
        }
        let mut budget = MOST_EVENTS;
        events.filter_map(|event| self.follow(event, at, 0, &mut budget)).min()
    }

    fn follow(&mut self, event: Event, at: usize, depth: usize, budget: &mut usize) -> Option<usize> {
        *budget = budget.checked_sub(1)?;
        if let Event::List(name) = event {
            let events = self.contexts.shared.get(&name).filter(|_| depth < LIST_DEPTH)?.clone();
            let events = events.iter().take(*budget);
            return events.filter_map(|&event| self.follow(event, at, depth + 1, budget)).min();
        }
        let from = self.contexts.current.follow(event, at);
        // What was pending before a list can still matter after its draws.
        if event == Event::Draw && depth == 0 {
            self.contexts.current.last_draw = at;
        }
        from
    }
}
