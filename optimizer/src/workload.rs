//! Some frames' work, summed up by render pass and program. Nothing in it depends on GL names, so two recordings compare.

use crate::ir::frame::{Draw, Frame, Geometry, Step};
use crate::ir::graph::{Graph, NodeKind};
use crate::ir::program::Program;
use crate::ir::texture::Sampled;
use crate::ir::wants::Wants;
use crate::lift::range::Lifting;
use crate::outline::unbroken;
use crate::survey::{Whereabouts, last_text};
use anyhow::Result;
use glapi::state::Key;
use glapi::{Class, DrawKind, Effect, Func, enum_name, f, gl};
use glstate::digest::digest;
use glstate::{Image, ObjectId, Target};
use reel::{Call, Calls, FrameRange, Reel, Size, event};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// A piece of state with this many values is taken to vary, and no more are kept.
pub const VARYING: usize = 3;

/// One that recurs in the frames, with the same kind of target.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RenderPass {
    /// Their roles, sizes and formats, in words.
    pub images: String,
    /// The attachment points, with 0 for the window.
    pub points: Vec<u32>,
    /// The debug group that it starts in.
    pub label: Option<String>,
    /// How many passes of a frame before it are like it.
    nth: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Work {
    /// With the program whose sources have this digest.
    Draws(u64),
    /// Clears, copies, dispatches, and draws that are not modelled.
    Calls(Func),
    TextureUploads,
    /// What follows a frame's last work.
    End,
}

/// Work of one kind in one pass, with the state calls and buffer uploads that lead up to it. Counts are of all frames.
pub struct Group {
    pub pass: Option<usize>,
    pub work: Work,
    /// For draws: `program 3 “blur”`, and each stage's kind and source.
    pub program: String,
    pub stages: Vec<(u32, Rc<str>)>,
    pub callers: Vec<String>,
    pub count: u64,
    pub vertices: u64,
    pub calls: u64,
    pub uploaded_bytes: u64,
    /// How many draws sample other textures than the draw before.
    pub texture_changes: u64,
    /// The size, format and filter of what is sampled, each with the digests of texels that were loaded earlier.
    pub textures: BTreeMap<String, BTreeSet<u64>>,
    /// The calls that set the state, and the values of the uniforms.
    pub state: BTreeMap<Key, BTreeSet<String>>,
    pub uniforms: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Default)]
pub struct FrameWork {
    /// The frame's calls from first to last: where each stretch ends, and its group.
    pub pieces: Vec<(usize, usize)>,
    /// Each pass, the place after its last draw, and the first image of its target.
    pub passes: Vec<(usize, usize, Image)>,
}

#[derive(Default)]
pub struct Workload {
    pub passes: Vec<RenderPass>,
    /// Of each, as `inspect` has it in the first frame with that pass.
    pub numbers: Vec<usize>,
    pub groups: Vec<Group>,
    pub frames: Vec<FrameWork>,
    /// The digest of every shader source up to the last frame, whether it is drawn with or not.
    sources: FxHashSet<u64>,
}

impl Workload {
    /// Whether the program has all these shaders too, if perhaps not in these frames.
    pub fn has_sources(&self, stages: &[(u32, Rc<str>)]) -> bool {
        stages.iter().all(|(_, source)| self.sources.contains(&digest(source.as_bytes())))
    }
}

#[derive(Default)]
struct Builder {
    workload: Workload,
    first_frame: u64,
    window_samples: u32,
    /// By recorded program.
    labels: FxHashMap<u32, String>,
    uniform_names: FxHashMap<(u32, u32), String>,
    /// Places in the workload.
    passes: FxHashMap<RenderPass, usize>,
    groups: FxHashMap<(Option<usize>, Work), usize>,
    /// Digests of contents, by the program's ID and by texture.
    programs: FxHashMap<u64, u64>,
    texels: FxHashMap<ObjectId, u64>,
    /// Each group with the digest of a setting or texture that it has taken in.
    seen: FxHashSet<(usize, u64)>,
    last_textures: Vec<ObjectId>,
}

/// A draw or an operation.
struct Item<'a> {
    origin: usize,
    end: usize,
    target: Option<&'a Target>,
    draw: Option<&'a Draw>,
}

fn name_of(value: u32) -> String {
    enum_name(&f::glTexImage2D.slots[2], value).map_or_else(|| format!("{value:#x}"), str::to_owned)
}

fn uploaded_bytes(call: Call) -> u64 {
    let uploads = call.func.effect == Effect::Upload || call.func == f::reelBufferWrite;
    (0..call.words.len()).filter(|_| uploads).map(|slot| call.bytes(slot).len() as u64).sum()
}

fn is_texture_upload(func: Func) -> bool {
    func.effect == Effect::Upload && func.work.writes_to(Class::Texture)
}

fn items<'a>(frame: &'a Frame, calls: &Rc<Calls>) -> Vec<Item<'a>> {
    let (mut items, extents) = (Vec::new(), unbroken(calls));
    for run in &frame.runs {
        for draw in run.steps.iter().filter_map(Step::draw) {
            let last = if let Geometry::Recorded(recorded) = &draw.geometry { recorded.calls.last() } else { None };
            let end = last.filter(|span| Rc::ptr_eq(&span.calls, calls)).map_or(draw.origin + 1, |span| span.range.end);
            let target = draw.access.as_ref().and_then(|access| access.target.as_ref());
            items.push(Item { origin: draw.origin, end, target, draw: Some(draw) });
        }
        for operation in &run.operations {
            let (origin, func) = (operation.origin, operation.func);
            let renders = func.work.draws.is_some() || func.effect == Effect::Clear;
            if renders || is_texture_upload(func) || matches!(func.effect, Effect::Copy | Effect::Dispatch) {
                let target = operation.access.target.as_ref().filter(|_| renders);
                items.push(Item { origin, end: extents[origin].end, target, draw: None });
            }
        }
    }
    // A display list that stays closed is one call, whatever it holds.
    items.dedup_by(|next, last| next.draw.is_none() && next.origin == last.origin);
    items
}

fn vertices(draw: &Draw, call: Call) -> u64 {
    match call.func.effect {
        Effect::Draw(glapi::Draw {
            kind: DrawKind::Single | DrawKind::Multi, count: Some(count), instances, ..
        }) => {
            let each: u64 = call.elements(count.into()).map(|count| u64::from(count as u32)).sum();
            each.saturating_mul(instances.map_or(1, |slot| call.u32(slot.into()).into()))
        }
        _ => draw.meshes().map_or(0, |(mode, meshes)| meshes.iter().map(|mesh| mesh.list_len(mode) as u64).sum()),
    }
}

fn texture_text(sampled: &Sampled) -> String {
    let (Size { width, height }, sampling) = (sampled.texture.size, sampled.sampling());
    let format = sampled.texture.format.map_or(String::new(), |format| format!(" {}", name_of(format.internal)));
    let anisotropy = (sampling.anisotropy() > 1.0).then(|| format!(" and {}× anisotropy", sampling.anisotropy()));
    format!("{width}×{height}{format} with {}{}", name_of(sampling.min_filter()), anisotropy.unwrap_or_default())
}

fn keep(values: &mut BTreeSet<String>, value: impl FnOnce() -> String) {
    if values.len() < VARYING {
        values.insert(value());
    }
}

impl Builder {
    fn follow_names(&mut self, call: Call) {
        match call.func.canonical {
            f::glShaderSource | f::glCreateShaderProgramv => {
                let source = event::texts(call.bytes(2)).unwrap_or_default().concat();
                self.workload.sources.insert(digest(String::from_utf8_lossy(&source).as_bytes()));
            }
            f::glObjectLabel if call.u32(0) == gl::PROGRAM => _ = self.labels.insert(call.u32(1), last_text(call)),
            f::reelUniform => _ = self.uniform_names.insert((call.u32(0), call.u32(1)), last_text(call)),
            _ => {}
        }
    }

    fn image_text(&self, frame: &Frame, image: &Image) -> String {
        let role = match image.point {
            0 => "the window",
            gl::DEPTH_ATTACHMENT => "depth",
            gl::STENCIL_ATTACHMENT => "stencil",
            _ => "colour",
        };
        let attached = frame.framebuffers.attached.iter().filter(|attached| attached.object == image.object);
        let storage = attached.filter_map(|attached| attached.storage).next();
        let samples = if image.point == 0 { self.window_samples } else { storage.map_or(0, |storage| storage.samples) };
        let words = [
            image.size.map(|Size { width, height }| format!(" {width}×{height}")),
            storage.map(|storage| format!(" {}", name_of(storage.format.internal))),
            (samples > 1).then(|| format!(" with {samples} samples")),
        ];
        format!("{role}{}", String::from_iter(words.into_iter().flatten()))
    }

    /// `earlier` counts the frame's passes so far.
    fn pass(&mut self, frame: &Frame, target: &Target, label: Option<&String>, earlier: &mut Counts) -> usize {
        let mut pass = RenderPass {
            images: Vec::from_iter(target.0.iter().map(|image| self.image_text(frame, image))).join(", "),
            points: target.0.iter().map(|image| image.point).collect(),
            label: label.cloned(),
            nth: 0,
        };
        let count = earlier.entry(pass.clone()).or_default();
        pass.nth = std::mem::replace(count, *count + 1);
        *self.passes.entry(pass).or_insert_with_key(|pass| {
            self.workload.passes.push(pass.clone());
            self.workload.passes.len() - 1
        })
    }

    fn content(&mut self, program: Option<&Program>) -> u64 {
        let Some(program) = program else { return 0 };
        let stages = || digest(BTreeSet::from_iter(program.stages.iter().map(|stage| (stage.kind, &stage.source))));
        *self.programs.entry(program.id).or_insert_with(stages)
    }

    fn group(&mut self, pass: Option<usize>, work: Work) -> usize {
        *self.groups.entry((pass, work)).or_insert_with(|| {
            self.workload.groups.push(Group {
                pass,
                work,
                program: String::new(),
                stages: Vec::new(),
                callers: Vec::new(),
                count: 0,
                vertices: 0,
                calls: 0,
                uploaded_bytes: 0,
                texture_changes: 0,
                textures: BTreeMap::new(),
                state: BTreeMap::new(),
                uniforms: BTreeMap::new(),
            });
            self.workload.groups.len() - 1
        })
    }

    fn add_draw(&mut self, place: usize, draw: &Draw, call: Call, callers: &[String]) {
        let (group, name) = (&mut self.workload.groups[place], draw.state.selectors.program);
        if group.program.is_empty() {
            let label = self.labels.get(&name).map_or(String::new(), |label| format!(" “{label}”"));
            group.program = if name == 0 { "no program".to_owned() } else { format!("program {name}{label}") };
            let stages = draw.program.iter().flat_map(|program| &program.stages);
            group.stages = stages.map(|stage| (stage.kind, stage.source.clone())).collect();
            group.callers = callers.to_vec();
        }
        group.vertices = group.vertices.saturating_add(vertices(draw, call));
        for (key, setting) in draw.state.settings.iter().filter(|(_, it)| self.seen.insert((place, it.digest))) {
            let call = setting.call();
            let is_unseen = matches!(key.family, f::glPixelStorei | f::glClearColor | f::glClearDepth);
            if !is_unseen && call.func.slots.iter().all(|slot| slot.class.is_none()) {
                keep(group.state.entry(key).or_default(), || call.to_string());
            }
        }
        for (key, setting) in draw.uniforms.iter().filter(|(_, it)| self.seen.insert((place, it.digest))) {
            let (call, Some(uniform)) = (setting.call(), self.uniform_names.get(&(name, key.which[0]))) else {
                continue;
            };
            let values = (0..call.words.len()).filter(|&slot| call.func.slots[slot].name.starts_with('v'));
            let text = || Vec::from_iter(values.map(|slot| call.arg_text(slot).to_string())).join(", ");
            keep(group.uniforms.entry(uniform.clone()).or_default(), text);
        }
        let textures = draw.textures.as_deref().unwrap_or_default();
        let ids = Vec::from_iter(textures.iter().map(|sampled| sampled.texture.id));
        group.texture_changes += u64::from(ids != self.last_textures);
        self.last_textures = ids;
        for sampled in textures.iter().filter(|it| self.seen.insert((place, digest((it.texture.id, it.sampling()))))) {
            let texture = &sampled.texture;
            let is_loaded = texture.written.is_some_and(|write| write.at.frame < self.first_frame);
            let texels = texture.uploads.as_ref().filter(|_| is_loaded).map(|uploads| {
                let pixels = uploads.iter().map(|upload| upload.call.get(0)).map(|it| it.bytes(it.words.len() - 1));
                *self.texels.entry(texture.id).or_insert_with(|| digest(Vec::from_iter(pixels)))
            });
            group.textures.entry(texture_text(sampled)).or_default().extend(texels);
        }
    }

    /// Gives a group the frame's calls from the last piece up to `end`. The draws of one display list are one piece.
    fn add_piece(&mut self, frame: &mut FrameWork, calls: &Calls, end: usize, place: usize) {
        let (start, group) = (frame.pieces.last().map_or(0, |(end, _)| *end), &mut self.workload.groups[place]);
        group.count += 1;
        if start < end {
            group.calls += calls.range(start..end).filter(|call| !call.func.is_event()).count() as u64;
            group.uploaded_bytes += calls.range(start..end).map(uploaded_bytes).sum::<u64>();
            frame.pieces.pop_if(|(_, last)| *last == place);
            frame.pieces.push((end, place));
        }
    }

    fn add_frame(&mut self, calls: &Rc<Calls>, frame: &Frame) {
        let (mut workload, mut earlier, mut open) = (FrameWork::default(), Counts::default(), None);
        let starts = BTreeMap::from_iter(Graph::of(frame).nodes.iter().filter_map(|node| match node.kind {
            NodeKind::RenderPass { number, .. } => Some((*node.calls.start(), number)),
            NodeKind::Operation(_) => None,
        }));
        let mut at = Whereabouts::default();
        for Item { origin, end, target, draw } in items(frame, calls) {
            at.move_to(calls, origin);
            if let Some(target) = target.filter(|&target| open.is_none_or(|(open, _)| open != target)) {
                open = Some((target, self.pass(frame, target, at.groups.last(), &mut earlier)));
                let number = starts.range(..=origin).next_back().map_or(0, |(_, &number)| number);
                self.workload.numbers.resize(self.workload.passes.len(), number);
            }
            let (call, pass) = (calls.get(origin), target.and(open).map(|(_, pass)| pass));
            let work = match draw {
                Some(draw) => Work::Draws(self.content(draw.program.as_deref())),
                None if is_texture_upload(call.func) => Work::TextureUploads,
                None => Work::Calls(call.func.canonical),
            };
            let place = self.group(pass, work);
            draw.into_iter().for_each(|draw| self.add_draw(place, draw, call, &at.callers));
            self.add_piece(&mut workload, calls, end, place);
            if let Some((pass, &image)) = pass.zip(target.and_then(|target| target.0.first())) {
                workload.passes.pop_if(|(last, ..)| *last == pass);
                workload.passes.push((pass, end, image));
            }
        }
        let place = self.group(None, Work::End);
        self.add_piece(&mut workload, calls, calls.len(), place);
        self.workload.frames.push(workload);
    }
}

type Counts = FxHashMap<RenderPass, usize>;

pub fn workload(reel: &Reel, range: FrameRange) -> Result<Workload> {
    let window = reel.index.surfaces.iter().rfind(|surface| surface.window).or(reel.index.surfaces.last());
    let window_samples = window.map_or(0, |surface| surface.samples);
    let mut builder = Builder { first_frame: range.first, window_samples, ..Builder::default() };
    for calls in reel.frames(FrameRange { first: 0, ..range }) {
        calls?.iter().for_each(|call| builder.follow_names(call));
    }
    let mut lifting = Lifting::new(reel, range, Wants::OPEN_LISTS.and(Wants::TEXTURES));
    while let Some((calls, frame)) = lifting.next().transpose()? {
        builder.add_frame(&calls, &frame);
        lifting.lifter.forget_meshes();
    }
    Ok(builder.workload)
}
