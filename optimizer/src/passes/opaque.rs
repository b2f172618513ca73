//! Turns blending off where it does nothing. It goes by material, as a game would: one fragment with an alpha
//! below 1, in the range or elsewhere in the play, keeps blending on for every draw with those textures.

use super::pass::{Pass, PassContext};
use crate::ir::frame::{Draw, Frame};
use crate::ir::reason::Reason;
use crate::ir::state::{Needs, words_call};
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use glapi::state::Key;
use glapi::{f, gl};
use transform::{Advice, Entry, Findings, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::ALPHA.and(Wants::PREMISES), run: opaque };

pub const ENTRY: Entry = Entry {
    name: "opaque",
    about: "turn blending off where it does nothing, which lets the sorts and cull work",
    class: PictureClass::Near,
    options: &[],
    advice: &[Advice {
        name: "opaque",
        order: 40,
        eases: Side::Drawing,
        needs: &[],
        section: Section::Keeps,
        findings: Findings::Materials("draws blend although their alpha was always 1"),
        title: "Turn needless blending off",
        remedy: "Flag these materials as opaque, and draw them with blending off.",
        also_costs: None,
    }],
};

fn opaque(frames: &mut [Frame], _: &PassContext, outcome: &mut Outcome) {
    for draw in frames.iter_mut().flat_map(Frame::draws_mut) {
        outcome.tally(stop_blending(draw));
    }
}

fn stop_blending(draw: &mut Draw) -> Result<&'static str, Reason> {
    let (facts, key) = (draw.facts.as_mut().map_err(|reason| *reason)?, Key::new(f::glEnable, gl::BLEND, 0));
    let blend = facts.setup.blend.ok_or("draws that do not blend")?;
    if !blend.does_nothing(facts.is_solid) {
        return Err(if blend.does_nothing(true) {
            "draws whose material is translucent, or never in view"
        } else {
            "draws that blend whatever their alpha"
        });
    }
    if facts.is_ever_translucent && !blend.does_nothing(false) {
        return Err("draws that are opaque here, and translucent in other frames");
    }
    draw.state
        .settings
        .get(key)
        .filter(|setting| !setting.is_partial())
        .ok_or("draws whose state could not be set back")?;
    draw.state.settings.assign(words_call(f::glDisable, &[gl::BLEND]).get(0), vec![key], Needs::default());
    draw.state.settings.forget(|key, _| key.family == f::glBlendFunc);
    facts.setup.blend = None;
    Ok("draws no longer blended")
}
