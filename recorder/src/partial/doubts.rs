//! Finds out whether the frames after a start use something that could not be kept from before it.

use super::coverage::Coverage;
use glapi::{Class, Drawn, Effect, Operand, f, gl};
use glstate::{ContextId, Model, Object};
use reel::Call;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::rc::{Rc, Weak};

const COLOR: u32 = gl::COLOR_BUFFER_BIT;
const DEPTH: u32 = gl::DEPTH_BUFFER_BIT;
const STENCIL: u32 = gl::STENCIL_BUFFER_BIT;

/// Contents that the GPU wrote before a start, and that were not read back.
pub struct Lost {
    pub object: Weak<Object>,
    /// Those that have not been overwritten since, as bits for `glClear`.
    pub buffers: u32,
}

/// Results of drawing that GL has no way to put back.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Outcome {
    Query(u32),
    /// By the serial number of the transform feedback object.
    VertexCount(u64),
    Accumulation,
    RasterPosition,
}

struct Start {
    frame: u64,
    lost: Vec<Lost>,
    reasons: BTreeSet<String>,
}

#[derive(Default)]
pub struct Doubts {
    starts: VecDeque<Start>,
    /// The frame in which each was last begun anew.
    outcomes: HashMap<(ContextId, Outcome), u64>,
    /// What holds for every start from now on.
    lasting: BTreeSet<&'static str>,
}

pub fn is_surface(object: &Object) -> bool {
    object.id.class == Class::Framebuffer && object.id.name == 0
}

/// Hands `each` the images that a call which writes to a framebuffer may change, with the buffers that each one is.
pub fn each_target(call: Call, framebuffer: &Rc<Object>, mut each: impl FnMut(&Rc<Object>, u32)) {
    if is_surface(framebuffer) {
        return each(framebuffer, COLOR | DEPTH | STENCIL);
    }
    let (attached, only) = (framebuffer.attached.borrow(), call.named_u32("drawbuffer"));
    let draw_buffers = framebuffer.draw_buffers.borrow();
    let colors = (0..).zip(draw_buffers.iter()).filter(|(index, _)| only.is_none_or(|only| only == *index));
    let others = [(gl::DEPTH_ATTACHMENT, DEPTH), (gl::STENCIL_ATTACHMENT, STENCIL)];
    for (point, buffer) in colors.map(|(_, &point)| (point, COLOR)).chain(others) {
        if let Some(attachment) = attached.get(&point) {
            each(&attachment.object, buffer);
        }
    }
}

impl Doubts {
    /// A file may start after so many frames.
    pub fn add_start(&mut self, frame: u64, lost: Vec<Lost>, reason: Option<&str>) {
        let reasons = self.lasting.iter().copied().chain(reason).map(str::to_owned).collect();
        self.starts.push_back(Start { frame, lost, reasons });
    }

    /// Something that every later start lacks.
    pub fn add_lasting(&mut self, reason: &'static str) {
        self.lasting.insert(reason);
    }

    pub fn forget_before(&mut self, frame: u64) {
        self.starts.retain(|start| start.frame >= frame);
    }

    /// Why a file that starts there may not be exact, as far as is known by now.
    pub fn reasons(&self, frame: u64) -> impl Iterator<Item = &String> {
        self.starts.iter().filter(move |start| start.frame == frame).flat_map(|start| &start.reasons)
    }

    /// Whether no later call can add a reason to the starts so far.
    pub fn are_settled(&self) -> bool {
        let Some(last) = self.starts.back() else { return true };
        self.starts.iter().all(|start| start.lost.is_empty()) && self.outcomes.values().all(|&made| made >= last.frame)
    }

    /// Takes each call that runs in frame `frame`.
    pub fn follow(&mut self, model: &Model, coverage: &Coverage, call: Call, frame: u64) {
        self.follow_outcomes(model, call, frame);
        if call.func.work.touches_contents() && self.starts.iter().any(|start| !start.lost.is_empty()) {
            self.follow_contents(model, coverage, call);
        }
    }

    fn follow_outcomes(&mut self, model: &Model, call: Call, frame: u64) {
        let context = model.context();
        let query = || Outcome::Query(call.named_u32("id").unwrap_or(0));
        let count = |feedback: Option<Rc<Object>>| Outcome::VertexCount(feedback.map_or(0, |object| object.id.serial));
        let mut begin = |outcome: Outcome| _ = self.outcomes.insert((context, outcome), frame);
        let used = match (call.func.effect, call.func.canonical) {
            (_, f::glBeginQuery | f::glBeginQueryIndexed | f::glQueryCounter) => return begin(query()),
            (_, f::glBeginTransformFeedback) => return begin(count(model.bound(Class::TransformFeedback, 0))),
            (_, f::glClear) if call.u32(0) & gl::ACCUM_BUFFER_BIT != 0 => return begin(Outcome::Accumulation),
            (_, f::glAccum) if call.u32(0) == gl::LOAD => return begin(Outcome::Accumulation),
            (_, f::glDeleteQueries) => {
                return call
                    .elements(1)
                    .for_each(|name| _ = self.outcomes.remove(&(context, Outcome::Query(name as u32))));
            }
            (Effect::RasterPos { .. }, _) => {
                self.outcomes.remove(&(context, Outcome::RasterPosition));
                return;
            }
            (Effect::Clobbers(glapi::Area::Matrices), _) => {
                return self.add_lasting("matrices that were set by direct state access before its start may be wrong");
            }
            (Effect::Copy, _) if call.func.work.writes.iter().any(|&to| is_default_texture(model, call, to)) => {
                return self.add_lasting("what was copied into texture 0 before its start is missing");
            }
            (_, f::glBeginConditionalRender) => query(),
            (Effect::ReadBack, _) if call.func.position("id").is_some() => {
                let mut buffers = call.func.work.writes.iter().filter_map(|&buffer| model.operand(call, buffer));
                let Some(_) = buffers.next() else { return };
                query()
            }
            (Effect::Draw(draw), _) if draw.kind == glapi::DrawKind::Feedback => {
                count(model.named(Class::TransformFeedback, call.u32(1)).cloned())
            }
            (_, f::glAccum) => Outcome::Accumulation,
            _ if call.func.work.draws == Some(Drawn::Pixels) => Outcome::RasterPosition,
            _ => return,
        };
        if let Some(&made) = self.outcomes.get(&(context, used)) {
            let what = match used {
                Outcome::Query(_) => "the result of a query",
                Outcome::VertexCount(_) => "the vertex count of a transform feedback",
                Outcome::Accumulation => "the accumulation buffer",
                Outcome::RasterPosition => "the raster position that glBitmap left",
            };
            for start in self.starts.iter_mut().filter(|start| made < start.frame) {
                start.reasons.insert(format!("it lacks {what} from before its start, and uses that"));
            }
        } else if matches!(call.func.canonical, f::glBitmap | f::glAccum) {
            self.outcomes.insert((context, used), frame);
        }
    }

    fn follow_contents(&mut self, model: &Model, coverage: &Coverage, call: Call) {
        for &operand in call.func.work.reads {
            let buffers = match operand {
                Operand::Window => COLOR,
                _ if operand.class() == Some(Class::Framebuffer) => glstate::buffers(call, false),
                _ => COLOR | DEPTH,
            };
            model.contents(call, operand, false, |object| self.read(object, buffers));
        }
        for &operand in call.func.work.writes {
            let Some(object) = model.operand(call, operand) else { continue };
            if object.id.class == Class::Framebuffer {
                each_target(call, &object, |image, buffers| {
                    if call.func.work.draws.is_some() {
                        self.read(image, buffers & coverage.tested());
                    }
                    let has_one_image = matches!(image.target.get(), 0 | gl::TEXTURE_2D | gl::TEXTURE_2D_MULTISAMPLE);
                    if has_one_image {
                        self.overwrite(image, buffers & coverage.overwritten(call, image.size.get()));
                    }
                });
            } else if gives_storage(call) && object.target.get() != gl::TEXTURE_CUBE_MAP {
                self.overwrite(&object, u32::MAX);
            }
        }
    }

    fn read(&mut self, object: &Rc<Object>, buffers: u32) {
        let holder = object.holder();
        for Start { lost, reasons, .. } in &mut self.starts {
            let is_read = |lost: &mut Lost| lost.object.as_ptr() == Rc::as_ptr(&holder) && lost.buffers & buffers != 0;
            if lost.extract_if(.., is_read).count() > 0 {
                let what = if is_surface(&holder) { "a window or pbuffer".to_owned() } else { holder.id.to_string() };
                reasons.insert(format!("what the GPU wrote to {what} before its start could not be read back"));
            }
        }
    }

    fn overwrite(&mut self, object: &Rc<Object>, buffers: u32) {
        for start in &mut self.starts {
            start.lost.retain_mut(|lost| {
                lost.buffers &= if lost.object.as_ptr() == Rc::as_ptr(object) { !buffers } else { u32::MAX };
                lost.buffers != 0 && lost.object.strong_count() > 0
            });
        }
    }
}

/// Whether the call replaces a buffer's or a renderbuffer's storage, or that of a texture's first level.
pub fn gives_storage(call: Call) -> bool {
    let sizes_it = call.func.position("internalformat").or(call.func.position("usage")).is_some();
    matches!(call.func.effect, Effect::Upload | Effect::Copy) && sizes_it && call.named_u32("level").unwrap_or(0) == 0
}

fn is_default_texture(model: &Model, call: Call, operand: Operand) -> bool {
    operand.class() == Some(Class::Texture)
        && call.func.work.reads != [operand]
        && model.operand(call, operand).is_none()
}
