//! Takes the drawing out of calls, and keeps all that they do to state and to objects.

use crate::lift::slot_of;
use glapi::{Class, Drawn, Effect, Slot, f, gl};
use reel::{Call, Calls};

#[derive(Clone, Copy, Default)]
pub struct Undrawn {
    /// Draws that go into a display list or a buffer stay.
    is_compiling: bool,
    is_capturing: bool,
    in_primitive: bool,
}

fn only_fills_pixels(call: Call) -> bool {
    match call.func.effect {
        Effect::Draw(_) | Effect::Rasterize => true,
        Effect::Attribute { .. } => slot_of(call).is_some_and(Slot::is_position),
        Effect::Copy => call.func.work.writes_to(Class::Framebuffer),
        _ => matches!(call.func.canonical, f::reelClientMemory | f::glArrayElement),
    }
}

impl Undrawn {
    /// Follows the call, and says whether drawing has to stay after it.
    fn keeps_drawing(&mut self, call: Call) -> bool {
        match call.func.canonical {
            f::glNewList | f::glEndList => self.is_compiling = call.func == f::glNewList,
            f::glBeginTransformFeedback | f::glResumeTransformFeedback => self.is_capturing = true,
            f::glEndTransformFeedback | f::glPauseTransformFeedback => self.is_capturing = false,
            f::glBegin | f::glEnd if !self.is_compiling => self.in_primitive = call.func == f::glBegin,
            _ => {}
        }
        self.is_compiling || self.is_capturing
    }

    /// Of each run of attribute calls after a `glBegin`, only the last for each attribute stays. The draws are all still
    /// there, so a model of the state that follows the result knows what they wrote.
    pub fn without_vertices(mut self, calls: &Calls) -> Calls {
        let (mut kept, mut last) = (Calls::default(), Vec::<(Slot, Call)>::new());
        for call in calls.iter() {
            let is_dropped = !self.keeps_drawing(call) && self.in_primitive;
            match slot_of(call).filter(|_| is_dropped) {
                Some(slot) if slot.is_position() => {}
                Some(slot) => {
                    last.retain(|(other, _)| *other != slot);
                    last.push((slot, call));
                }
                None => kept.extend(last.drain(..).map(|(_, call)| call).chain([call])),
            }
        }
        kept
    }

    pub fn copy<'a>(&mut self, calls: impl Iterator<Item = Call<'a>>, out: &mut Calls) {
        for call in calls {
            if self.keeps_drawing(call) {
                out.extend([call]);
            } else if call.func.work.draws == Some(Drawn::Lists) && !self.in_primitive {
                // A list may set state too. Before GL 3.0 this is an error, and the list draws.
                out.push_words(f::glEnable, &[gl::RASTERIZER_DISCARD]);
                out.extend([call]);
                out.push_words(f::glDisable, &[gl::RASTERIZER_DISCARD]);
            } else if !only_fills_pixels(call) {
                out.extend([call]);
            }
        }
    }
}
