//! Attaches images of ours to the program's framebuffers in place of its own, from a frame's start to its swap.

use crate::ir::frame::{Frame, Run, Span};
use crate::ir::framebuffer::{Attached, Storage};
use crate::ir::load::{Load, own_name};
use crate::ir::reason::Reason;
use glapi::{Class, Effect, f, gl};
use glstate::{ContextId, ObjectId};
use reel::Calls;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub struct StandIn {
    pub class: Class,
    pub name: u32,
    pub loads: Vec<Rc<Load>>,
}

impl StandIn {
    pub fn renderbuffer(context: ContextId, object: ObjectId, storage: Storage) -> StandIn {
        let Storage { format, size, samples } = storage;
        let (name, mut calls) =
            (own_name(context, (object, format, size.width, size.height, samples)), Calls::default());
        calls.push_words(f::glBindRenderbuffer, &[gl::RENDERBUFFER, name]);
        let words = [gl::RENDERBUFFER, samples, format.internal, size.width, size.height];
        calls.push_words(f::glRenderbufferStorageMultisample, &words);
        calls.push_words(f::glBindRenderbuffer, &[gl::RENDERBUFFER, 0]);
        let load = Load { id: name.into(), makes: Some((Class::Renderbuffer, name)), calls };
        StandIn { class: Class::Renderbuffer, name, loads: vec![Rc::new(load)] }
    }
}

/// To the framebuffer that is bound to `target`. A texture's own target is 0 for a renderbuffer.
pub fn attach(calls: &mut Calls, target: u32, point: u32, (texture_target, name): (u32, u32)) {
    match texture_target {
        0 => calls.push_words(f::glFramebufferRenderbuffer, &[target, point, gl::RENDERBUFFER, name]),
        _ => calls.push_words(f::glFramebufferTexture2D, &[target, point, texture_target, name, 0]),
    }
}

/// The one context of a frame.
pub fn context(frame: &Frame) -> Result<ContextId, Reason> {
    let first = frame.runs.first().filter(|first| first.version.at_least(30, 30));
    let first = first.ok_or("frames of a context older than version 3.0")?;
    let is_alone = frame.runs.iter().all(|run| run.context == first.context);
    is_alone.then_some(first.context).ok_or("frames with several contexts")
}

/// These images and all that share a framebuffer with one of them, since those have to match.
pub fn with_neighbours(frame: &Frame, mut objects: BTreeSet<ObjectId>) -> Result<BTreeMap<ObjectId, Storage>, Reason> {
    let (attached, mut framebuffers) = (&frame.framebuffers.attached, BTreeSet::new());
    loop {
        let count = objects.len();
        framebuffers.extend(attached.iter().filter(|it| objects.contains(&it.object)).map(|it| it.framebuffer));
        objects.extend(attached.iter().filter(|it| framebuffers.contains(&it.framebuffer)).map(|it| it.object));
        if objects.len() == count {
            break;
        }
    }
    if attached.iter().any(|it| it.is_reused && objects.contains(&it.object)) {
        return Err("targets whose contents reuse keeps from frame to frame");
    }
    let mut calls = frame.runs.iter().flat_map(|run| &run.barrier).flat_map(Span::iter);
    let is_ours = |class, name| objects.iter().any(|object| (object.class, object.name) == (class, name));
    let is_moved = calls.any(|call| {
        let mut names = call.func.slots.iter().zip(call.words).filter(|(param, _)| param.pointer.is_none());
        call.func.effect == Effect::Attach
            && names.any(|(param, &name)| param.class.is_some_and(|class| is_ours(class, name as u32)))
    });
    let storage = |&object: &ObjectId| {
        let mut uses = attached.iter().filter(|it| it.object == object).map(|it| it.storage).peekable();
        let first = uses.peek().copied().flatten().filter(|_| !is_moved);
        let first = first.filter(|_| uses.all(|storage| storage.is_some()));
        first
            .map(|storage| (object, storage))
            .ok_or("targets that are mipmaps or layers, or are attached within the frame")
    };
    objects.iter().map(storage).collect()
}

pub fn substitute(frame: &mut Frame, stand_ins: &BTreeMap<ObjectId, StandIn>) {
    let attachments = |image: &dyn Fn(&Attached, &StandIn) -> (u32, u32), bound: u32| {
        let mut calls = Calls::default();
        for attached in &frame.framebuffers.attached {
            if let Some(stand_in) = stand_ins.get(&attached.object) {
                calls.push_words(f::glBindFramebuffer, &[gl::READ_FRAMEBUFFER, attached.framebuffer]);
                attach(&mut calls, gl::READ_FRAMEBUFFER, attached.point, image(attached, stand_in));
            }
        }
        calls.push_words(f::glBindFramebuffer, &[gl::READ_FRAMEBUFFER, bound]);
        Span { range: 0..calls.len(), calls: Rc::new(calls) }
    };
    let target = |stand_in: &StandIn| if stand_in.class == Class::Texture { gl::TEXTURE_2D } else { 0 };
    let ours = attachments(&|_, stand_in| (target(stand_in), stand_in.name), frame.framebuffers.read[0]);
    let theirs = attachments(&|attached, _| (attached.target, attached.object.name), frame.framebuffers.read[1]);
    let Some((first, last)) = frame.runs.first().zip(frame.runs.len().checked_sub(1)) else { return };
    let before = Run {
        start: first.start.clone(),
        end: first.start.clone(),
        objects: Vec::new(),
        loads: stand_ins.values().flat_map(|stand_in| stand_in.loads.clone()).collect(),
        steps: Vec::new(),
        barrier: vec![ours],
        origin: 0,
        operations: Vec::new(),
        ..*first
    };
    let calls =
        frame.runs[last].barrier.iter().flat_map(|span| span.range.clone().map(|at| Span::one(&span.calls, at)));
    let mut calls = Vec::from_iter(calls);
    let is_work = |span: &Span| span.iter().any(|call| !call.func.is_event());
    calls.insert(calls.iter().rposition(is_work).map_or(0, |last| last + 1), theirs);
    frame.runs[last].barrier = calls;
    frame.runs.insert(0, before);
}
