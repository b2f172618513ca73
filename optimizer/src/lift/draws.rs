//! Takes a draw's snapshot of the model, and says what the passes may do with it.

use super::Lifter;
use crate::ir::frame::{Draw, Geometry, Step};
use crate::ir::program::Usage;
use crate::ir::reason::Reason;
use crate::ir::state::{Block, Owner};
use crate::ir::wants::Wants;
use glapi::state::Key;
use glapi::{f, gl};
use reel::Call;
use std::rc::Rc;

impl Lifter {
    /// Whether `test` holds for the call that set `key`, or nothing has ever set it.
    pub(super) fn is_initial_or(&self, key: Key, test: impl Fn(Call) -> bool) -> bool {
        self.contexts
            .current
            .state
            .settings
            .get(key)
            .map_or(!self.contexts.current.ever_set.contains(&key), |setting| test(setting.call()))
    }

    pub(super) fn is_disabled(&self, cap: u32) -> bool {
        self.is_initial_or(Key::new(f::glEnable, cap, 0), |call| call.func == f::glDisable)
    }

    pub(super) fn fills_polygons(&self) -> bool {
        let is_filled = |face| self.is_initial_or(Key::new(f::glPolygonMode, face, 0), |call| call.u32(1) == gl::FILL);
        is_filled(gl::FRONT) && is_filled(gl::BACK)
    }

    pub(super) fn may_restart(&self) -> bool {
        [gl::PRIMITIVE_RESTART, gl::PRIMITIVE_RESTART_FIXED_INDEX].iter().any(|&cap| !self.is_disabled(cap))
    }

    /// Whether a draw's vertices could be moved to other indices of other buffers without its showing.
    pub(super) fn movable(&self) -> Result<(), Reason> {
        if self.wants.has(Wants::MESHES) || self.effects_need_mesh() {
            self.can_move()
        } else {
            Err("geometry not looked at")
        }
    }

    /// The same, whether or not geometry is wanted.
    pub(super) fn can_move(&self) -> Result<(), Reason> {
        let program = self.contexts.shared.programs.get(&self.contexts.current.state.selectors.program);
        if self.muted {
            return Err("geometry not looked at");
        }
        let obstacles = [
            (!self.contexts.current.version.at_least(30, 30), "draws in a context without vertex array objects"),
            (self.contexts.current.captures_vertices, "draws whose vertices are captured"),
            (
                program.is_some_and(|program| program.numbers_vertices()),
                "draws whose shader numbers its vertices or primitives",
            ),
            (self.may_restart(), "draws with primitive restart"),
        ];
        obstacles.iter().find(|(applies, _)| *applies).map_or(Ok(()), |(_, reason)| Err(reason))
    }

    /// Why nothing may be tried out on a draw, and it has to stay in its place.
    fn pin(&self) -> Option<Reason> {
        let (context, program) = (&self.contexts.current, self.contexts.current.state.selectors.program);
        let shader = self.contexts.shared.programs.get(&program).and_then(|program| program.program.as_ref());
        if !self.wants.has(Wants::OPEN_LISTS) {
            return None;
        }
        let obstacles = [
            (!context.version.at_least(30, 30), "draws in a context older than version 3.0"),
            (context.captures_vertices || context.open_queries > 0, "draws inside a query or a capture"),
            (context.has_unknown_state, "draws in a context with state that is not modelled"),
            (if program == 0 { self.has_pipeline() } else { shader.is_none() }, "draws whose shader is not known"),
            (shader.is_some_and(|shader| shader.code.has(Usage::WritesMemory)), "draws whose shader writes memory"),
            (context.program_is_pinned, "draws whose program may be deleted or changed"),
        ];
        obstacles.iter().find(|(applies, _)| *applies).map(|(_, reason)| *reason).or_else(|| self.indexed_pin())
    }

    fn has_pipeline(&self) -> bool {
        self.model.bindings().programs.pipeline != 0
    }

    /// Whether no shader or assembly program is in use.
    pub(super) fn is_fixed_function(&self) -> bool {
        self.contexts.current.state.selectors.program == 0
            && !self.has_pipeline()
            && [gl::VERTEX_PROGRAM_ARB, gl::FRAGMENT_PROGRAM_ARB].iter().all(|&cap| self.is_disabled(cap))
    }

    /// The settings without those of features that are off.
    fn seen_settings(&mut self) -> Block {
        let (context, mut settings) = (&self.contexts.current, self.contexts.current.state.settings.clone());
        let is_fixed = self.is_fixed_function();
        let (all, seen, was_fixed) = &self.last_seen;
        if all.is_same_object(&settings) && *was_fixed == is_fixed {
            return seen.clone();
        }
        let is_off =
            |key: Key| context.state.settings.get(key).is_some_and(|setting| setting.call().func == f::glDisable);
        let [blend, alpha_test, lighting] =
            [gl::BLEND, gl::ALPHA_TEST, gl::LIGHTING].map(|cap| is_off(Key::new(f::glEnable, cap, 0)));
        settings.forget(|key, _| match key.family {
            f::glBlendFunc => blend,
            f::glAlphaFunc => alpha_test,
            f::glMaterialf => is_fixed && lighting,
            f::glBindTexture => is_fixed && is_off(Key { family: f::glEnable, ..key }),
            _ => false,
        });
        self.last_seen = (context.state.settings.clone(), settings.clone(), is_fixed);
        settings
    }

    /// `supplied` has a bit for each slot whose current value the geometry overrides.
    pub(super) fn draw(&mut self, origin: usize, supplied: u64, geometry: Geometry) {
        if self.muted {
            return;
        }
        let last_provokes =
            self.is_initial_or(Key::new(f::glProvokingVertex, 0, 0), |call| call.u32(0) == gl::LAST_VERTEX_CONVENTION);
        let is_plain = self.fills_polygons() && last_provokes;
        let decomposable = is_plain && self.is_disabled(gl::LINE_STIPPLE) && self.is_disabled(gl::POLYGON_SMOOTH);
        let mut state = self.contexts.current.state.clone();
        state.forget_current(supplied);
        state.settings = self.seen_settings();
        let program = state.selectors.program;
        self.last_draw = (origin, if self.last_draw.0 == origin { self.last_draw.1 + 1 } else { 0 });
        let mut draw = Draw {
            origin,
            nth: self.last_draw.1,
            stretch: self.stretch,
            state,
            uniforms: self.block(Owner::Program(program)).clone(),
            decomposable: if decomposable { Ok(()) } else { Err("strips, fans or quads whose edges or order show") },
            geometry,
            access: self.access.take().map(Rc::new),
            program: self.contexts.shared.programs.get(&program).and_then(|program| program.program.clone()),
            textures: if self.wants.has(Wants::TEXTURES) { self.sampled() } else { Err("textures not looked at") },
            facts: Err(self.pin().unwrap_or(crate::ir::facts::UNPROBED)),
            instances: None,
            groups: Vec::new(),
        };
        self.digest_draw(&mut draw, supplied);
        self.step(Step::Draw(Box::new(draw)));
    }
}
