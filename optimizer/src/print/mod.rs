//! Frames of draws as text: `dump --draws`, and what the passes' tests compare.

pub(crate) mod graph;

use crate::ir::frame::{Frame, Geometry, Span, Step};
use crate::ir::mesh::Mesh;
use crate::ir::wants::Wants;
use crate::lens::layers;
use crate::lift::range::Lifting;
use crate::lower::emit::Emitter;
use crate::probe::Facts;
use anyhow::Result;
use glapi::{enum_name, f};
use reel::marks::Hud;
use reel::{FrameRange, Reel};

pub struct Line {
    pub frame: u64,
    /// The recorded call that the line comes from, or that needs the state which it sets.
    pub call: usize,
    /// `pass`, `operation`, `reads`, `set`, `draw`, `upload`, `idle` or `barrier`, which is also the first word of the text.
    pub kind: &'static str,
    pub text: String,
    /// For a draw of a probed frame: what the schedules that change the resolution take it for.
    pub layer: Option<&'static str>,
}

fn shape(mode: u32, meshes: &[&Mesh]) -> String {
    let mode_name = enum_name(&f::glDrawArrays.slots[0], mode).unwrap_or("?");
    let count: usize = meshes.iter().map(|mesh| mesh.list_len(mode)).sum();
    let inputs: Vec<_> =
        meshes[0].layout.0.iter().map(|attribute| format!("{}:{}", attribute.slot, attribute.size)).collect();
    format!("{mode_name} x{count} [{}]", inputs.join(" "))
}

/// The first GL call of some, and how many follow it.
fn summary(spans: &[Span]) -> String {
    let calls = || spans.iter().flat_map(Span::iter).filter(|call| call.func != f::reelClientMemory);
    let first = calls().next().map(|call| call.to_string()).unwrap_or_default();
    match calls().count() {
        ..2 => first,
        count => format!("{first} and {} more", count - 1),
    }
}

fn geometry(geometry: &Geometry) -> String {
    match geometry {
        Geometry::Shared { mode, meshes } => {
            format!("{} shared, in {}", shape(*mode, &Vec::from_iter(meshes.iter().map(|mesh| &**mesh))), meshes.len())
        }
        Geometry::Recorded(recorded) => match &recorded.mesh {
            Ok(mesh) => format!("{} from {}", shape(mesh.mode, &[mesh]), summary(&recorded.calls)),
            Err(reason) => format!("{} (one of the {reason})", summary(&recorded.calls)),
        },
    }
}

pub(crate) fn lines(frame: &Frame) -> Vec<Line> {
    let (mut lines, mut emitter) = (Vec::new(), Emitter::default());
    let mut add = |emitter: &mut Emitter, call: usize, kind: &'static str, text: String| {
        let sets = std::mem::take(&mut emitter.out);
        let texts = sets.iter().map(|set| ("set", set.to_string())).chain([(kind, text)]);
        lines.extend(texts.map(|(kind, text)| Line {
            frame: frame.number,
            call,
            kind,
            text: format!("{kind} {text}"),
            layer: None,
        }));
    };
    for run in &frame.runs {
        emitter.start(run);
        for step in &run.steps {
            emitter.prepare(step);
            match step {
                Step::Draw(draw) => add(&mut emitter, draw.origin, "draw", geometry(&draw.geometry)),
                Step::Upload(upload) => {
                    add(&mut emitter, upload.origin, "upload", summary(std::slice::from_ref(&upload.span)))
                }
                Step::Idle { origin, span, .. } => {
                    add(&mut emitter, *origin, "idle", summary(std::slice::from_ref(span)))
                }
            }
        }
        emitter.finish(run);
        add(&mut emitter, run.origin, "barrier", summary(&run.barrier));
    }
    lines
}

/// The lines of each frame of the range. With facts, each draw's layer ends its line.
pub fn print(reel: &Reel, range: FrameRange, facts: Option<&Facts>) -> impl Iterator<Item = Result<Vec<Line>>> {
    let mut lifting = Lifting::new(reel, range, Wants::OPEN_LISTS.and(Wants::GRAPH));
    std::iter::from_fn(move || {
        lifting.lifter.forget_meshes();
        Some(lifting.next()?.and_then(|(_, mut frame)| {
            let mut lines = lines(&frame);
            if let Some(facts) = facts {
                facts.attach(&mut frame)?;
                for (line, role) in lines
                    .iter_mut()
                    .filter(|line| line.kind == "draw")
                    .zip(layers(&frame, Hud::Auto, true).roles.values())
                {
                    line.text += &format!(" <{}>", line.layer.insert(role.name()));
                }
            }
            // A line of the graph comes before those of the call at which its node starts.
            let mut lines = graph::lines(&frame).into_iter().chain(lines).collect::<Vec<_>>();
            lines.sort_by_key(|line| line.call);
            Ok(lines)
        }))
    })
}
