//! Changes a draw's state, and sees that it is put back although the program may never have set it.

use crate::ir::frame::{Run, Step};
use crate::ir::state::{Block, Needs, Setting, words_call};
use glapi::state::keys;
use glapi::{Func, Version, f, gl};
use glstate::live::Setup;
use reel::Calls;
use std::rc::Rc;

/// For the draws of one run.
pub struct Settings {
    version: Version,
    /// What the driver had, of the state that was changed and that the model did not know.
    unknown: Block,
}

fn setting(call: &Calls) -> Rc<Setting> {
    Setting::new(call.get(0), keys(call.get(0).func, call.get(0).words, 0), Needs::default())
}

fn switch(cap: u32, is_on: bool) -> Calls {
    words_call(if is_on { f::glEnable } else { f::glDisable }, &[cap])
}

impl Settings {
    pub fn new(version: Version) -> Settings {
        Settings { version, unknown: Block::default() }
    }

    fn calls(&self, Setup { depth, color_mask, .. }: &Setup) -> [Calls; 7] {
        let floats = |func: Func, values: [f32; 2]| words_call(func, &values.map(f32::to_bits));
        let mut range = Calls::default();
        if self.version.es {
            range = floats(f::glDepthRangef, depth.range);
        } else {
            range.push_words(f::glDepthRange, &depth.range.map(|end| f64::from(end).to_bits()));
        }
        [
            switch(gl::DEPTH_TEST, depth.is_tested),
            words_call(f::glDepthFunc, &[depth.func]),
            words_call(f::glDepthMask, &[depth.mask.into()]),
            range,
            switch(gl::POLYGON_OFFSET_FILL, depth.has_offset),
            floats(f::glPolygonOffset, depth.offset),
            words_call(f::glColorMask, &color_mask.map(u32::from)),
        ]
    }

    /// Makes `settings` follow a change to the depth state and the colour mask of `setup`.
    pub fn change(&mut self, settings: &mut Block, setup: &mut Setup, change: impl FnOnce(&mut Setup)) {
        let before = self.calls(setup);
        change(setup);
        setup.depth_func = setup.depth.is_tested.then_some(setup.depth.func);
        setup.writes_depth = setup.depth.is_tested && setup.depth.mask;
        for (old, new) in before.iter().zip(self.calls(setup)).filter(|(old, new)| old.get(0) != new.get(0)) {
            let new = setting(&new);
            if !settings.knows(&new.keys) {
                self.unknown.apply(&setting(old));
            }
            settings.apply(&new);
        }
    }

    /// State that the model lacks anywhere in a run is as it was at the run's start.
    pub fn put_back(self, run: &mut Run) {
        let draws = run.steps.iter_mut().filter_map(|step| match step {
            Step::Draw(draw) => Some(&mut draw.state),
            _ => None,
        });
        for state in draws.chain([&mut run.end]) {
            for (key, setting) in self.unknown.iter() {
                if state.settings.get(key).is_none() {
                    state.settings.insert(key, setting);
                }
            }
        }
    }
}
