//! Draws one render pass, and all others to its target, at a lower resolution. What samples the result needs no change,
//! as long as it does not count in texels.

use super::pass::{Pass, PassContext};
use super::stand_ins::{StandIn, attach, context, substitute, with_neighbours};
use crate::ir::frame::{Frame, Step};
use crate::ir::framebuffer::Storage;
use crate::ir::graph::{Graph, NodeKind};
use crate::ir::load::{Load, assign, own_name, texture_binding};
use crate::ir::program::Usage;
use crate::ir::reason::Reason;
use crate::ir::state::Block;
use crate::ir::texture::Texture;
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use glapi::state::Key;
use glapi::{Class, Func, f, gl};
use glstate::{ContextId, ObjectId, Target};
use reel::{Calls, Size};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use transform::{Advice, Entry, Findings, Kind, OptionSpec, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::OPEN_LISTS.and(Wants::TEXTURES), run: pass_scale };

const NUMBER: OptionSpec = OptionSpec::new(
    "pass",
    "largest",
    Kind::Or("largest", &Kind::Whole(1..=u16::MAX as u32)),
    "its number in dump --draws, or the one with the most pixels that can be scaled",
);
const FACTOR: OptionSpec = OptionSpec::new("factor", "0.5", Kind::Number(0.05..=1.0), "of its width and height");

pub const ENTRY: Entry = Entry {
    name: "pass-scale",
    about: "draw one render pass, such as a shadow map or a blur, at a lower resolution",
    class: PictureClass::Lossy,
    options: &[NUMBER, FACTOR],
    advice: &[Advice {
        name: "pass-scale",
        order: 108,
        eases: Side::Drawing,
        needs: &[],
        section: Section::Lossy,
        findings: Findings::Materials("draws fill or sample the largest texture that is drawn to"),
        title: "Halve a render target's resolution",
        remedy: "Make that texture half as wide and half as high, and scale the viewport to match.",
        also_costs: None,
    }],
};

type Images = BTreeMap<ObjectId, Storage>;
/// The objects that a frame reads as an earlier one left them. Only the frame that draws to a stand-in reads it.
type Carried = BTreeSet<ObjectId>;

fn has(target: Option<&Target>, images: &Images) -> bool {
    target.is_some_and(|target| target.0.iter().any(|image| images.contains_key(&image.object)))
}

/// All images that have to shrink with a target's.
fn scalable(frame: &Frame, target: &Target, carried: &Carried) -> Result<Images, Reason> {
    if target.0.iter().any(|image| image.object.class == Class::Framebuffer) {
        return Err("frames whose chosen pass draws to the window, which `scale` is for");
    }
    let images = with_neighbours(frame, target.0.iter().map(|image| image.object).collect())?;
    if images.keys().any(|object| carried.contains(object)) {
        return Err("frames whose target a later frame reads");
    }
    for work in frame.work().filter(|work| work.func.is_some()) {
        let mut used = work.reads().map(|version| &version.object).chain(&work.access.writes);
        let is_clear = work.renders_to().is_some() && work.func.is_some_and(|func| func.work.draws.is_none());
        let is_invalidation = work.func.is_some_and(|func| func.effect == glapi::Effect::Invalidate);
        if !is_clear && !is_invalidation && used.any(|object| images.contains_key(object)) {
            return Err("frames that copy the target, read it back, or draw to it in a way that is not modelled");
        }
    }
    for (_, draw) in frame.draws() {
        let uses = |usage| draw.program.as_ref().is_some_and(|program| program.code.has(usage));
        let reads = draw.access.iter().flat_map(|access| &access.reads).any(|read| images.contains_key(&read.object));
        let writes = has(draw.access.as_ref().and_then(|access| access.target.as_ref()), &images);
        if writes && uses(Usage::ReadsFragCoord) || reads && (uses(Usage::FetchesTexels) || draw.textures.is_err()) {
            return Err("frames whose shaders count the target's pixels");
        }
        let is_known = |key| draw.state.settings.get(key).is_some_and(|setting| !setting.is_indexed());
        let mut sampled = draw.textures.iter().flatten().filter(|sampled| images.contains_key(&sampled.texture.id));
        if writes && !is_known(Key::new(f::glViewport, 0, 0)) || sampled.any(|it| !is_known(texture_binding(it.unit))) {
            return Err("frames whose state could not be set back");
        }
    }
    Ok(images)
}

fn choose(frame: &Frame, number: Option<usize>, carried: &Carried) -> Result<Images, Reason> {
    let passes = Graph::of(frame).nodes.into_iter().filter_map(|node| match node.kind {
        NodeKind::RenderPass { number: own, target, .. } => number.is_none_or(|it| it == own).then_some(target),
        NodeKind::Operation(_) => None,
    });
    let pixels = |target: &Target| {
        let image = target.0.first().filter(|image| image.object.class != Class::Framebuffer);
        image.and_then(|image| image.size).map_or(0, |size| u64::from(size.width) * u64::from(size.height))
    };
    let mut targets = Vec::from_iter(passes);
    targets.sort_by_key(|target| std::cmp::Reverse(pixels(target)));
    targets.dedup();
    let mut attempts = targets.iter().map(|target| scalable(frame, target, carried));
    let first = attempts.next().ok_or("frames without such a pass")?;
    first.or_else(|reason| attempts.find_map(Result::ok).ok_or(reason))
}

/// Copies a texture's contents to its smaller stand-in, since a frame may draw only a part of it anew.
fn shrinking(context: ContextId, point: u32, ends: [(u32, Size); 2]) -> [Load; 2] {
    let targets = [gl::READ_FRAMEBUFFER, gl::DRAW_FRAMEBUFFER];
    let is_depth = matches!(point, gl::DEPTH_ATTACHMENT | gl::STENCIL_ATTACHMENT);
    let (point, bit) = if is_depth {
        (gl::DEPTH_ATTACHMENT, gl::DEPTH_BUFFER_BIT)
    } else {
        (gl::COLOR_ATTACHMENT0, gl::COLOR_BUFFER_BIT)
    };
    let mut loads = [0, 1].map(|end| {
        let (name, mut calls) = (own_name(context, (ends[1].0, end)), Calls::default());
        calls.push_words(f::glBindFramebuffer, &[targets[end], name]);
        attach(&mut calls, targets[end], point, (gl::TEXTURE_2D, ends[end].0));
        Load { id: name.into(), makes: Some((Class::Framebuffer, name)), calls }
    });
    let [from, to] = ends.map(|(_, size)| [0, 0, size.width, size.height]);
    loads[1].calls.push_words(f::glDisable, &[gl::SCISSOR_TEST]);
    loads[1].calls.push_words(f::glBlitFramebuffer, &[&from[..], &to, &[bit, gl::NEAREST]].concat());
    loads[1].calls.push_words(f::glBindFramebuffer, &[gl::FRAMEBUFFER, 0]);
    loads
}

fn stand_in(frame: &Frame, context: ContextId, (object, storage): (ObjectId, Storage), factor: f32) -> StandIn {
    let side = |side: u32| ((side as f32 * factor).round() as u32).max(1);
    let size = Size { width: side(storage.size.width), height: side(storage.size.height) };
    let mut sampled = frame.draws().flat_map(|(_, draw)| draw.textures.iter().flatten());
    let Some(Texture { parameters, .. }) = sampled.find(|it| it.texture.id == object).map(|it| &*it.texture) else {
        return StandIn::renderbuffer(context, object, Storage { size, ..storage });
    };
    let name = own_name(context, (object, size.width, size.height));
    let point = frame.framebuffers.attached.iter().find(|it| it.object == object).map_or(0, |it| it.point);
    let copies = shrinking(context, point, [(object.name, storage.size), (name, size)]);
    let loads = [Load::texture(name, storage.format, size, 1, parameters)].into_iter().chain(copies);
    StandIn { class: Class::Texture, name, loads: loads.map(Rc::new).collect() }
}

fn scale_rectangle(settings: &mut Block, func: Func, factor: f32) {
    let Some(call) = settings.get(Key::new(func, 0, 0)).map(|it| it.call()).filter(|call| call.func == func) else {
        return;
    };
    let [x, y, width, height] = [0, 1, 2, 3].map(|slot| call.u32(slot) as i32 as f32);
    let [left, bottom, right, top] = [x, y, x + width, y + height].map(|edge| (edge * factor).round() as i32);
    assign(settings, func, &[left, bottom, right - left, top - bottom].map(|word| word as u32), 0);
}

fn scale(frame: &mut Frame, number: Option<usize>, factor: f32, carried: &Carried) -> Result<&'static str, Reason> {
    let (context, images) = (context(frame)?, choose(frame, number, carried)?);
    let stand_in = |(&object, &storage)| (object, stand_in(frame, context, (object, storage), factor));
    let (stand_ins, mut is_scaled) = (BTreeMap::from_iter(images.iter().map(stand_in)), false);
    let last = frame.runs.len() - 1;
    for (index, run) in frame.runs.iter_mut().enumerate() {
        if is_scaled {
            run.start.settings.forget(|key, _| key.family == f::glScissor);
        }
        for step in &mut run.steps {
            let Step::Draw(draw) = step else { continue };
            if has(draw.access.as_ref().and_then(|access| access.target.as_ref()), &images) {
                for func in [f::glViewport, f::glScissor] {
                    scale_rectangle(&mut draw.state.settings, func, factor);
                }
            }
            for sampled in draw.textures.iter().flatten() {
                if let Some(stand_in) = stand_ins.get(&sampled.texture.id) {
                    assign(&mut draw.state.settings, f::glBindTexture, &[gl::TEXTURE_2D, stand_in.name], sampled.unit);
                }
            }
        }
        is_scaled = index < last && run.operations.iter().any(|clear| has(clear.access.target.as_ref(), &images));
        if is_scaled {
            scale_rectangle(&mut run.end.settings, f::glScissor, factor);
        }
    }
    substitute(frame, &stand_ins);
    Ok("frames with a smaller target")
}

fn pass_scale(frames: &mut [Frame], context: &PassContext, outcome: &mut Outcome) {
    let chosen = context.chosen(&ENTRY);
    let (number, factor) = (chosen.number(&NUMBER), chosen.number(&FACTOR).unwrap_or(1.0));
    let from_earlier = |frame: &Frame| {
        let reads = frame.work().flat_map(|work| &work.access.reads);
        let reads = reads.filter(|read| read.written.is_some_and(|write| write.at.frame < frame.number));
        Vec::from_iter(reads.map(|read| read.object))
    };
    let carried = frames.iter().flat_map(from_earlier).collect();
    frames.iter_mut().for_each(|frame| _ = outcome.tally(scale(frame, number, factor, &carried)));
}
