//! Checks what every pass has to keep true of a frame. Debug builds, and so all tests, run it after each pass.

use super::frame::{Draw, Frame, Geometry};
use anyhow::{Context, Result, ensure};
use glstate::{ObjectId, Target};
use rustc_hash::{FxHashMap, FxHashSet};

fn verify_draw(draw: &Draw) -> Result<()> {
    if let Geometry::Shared { meshes, .. } = &draw.geometry {
        let first = meshes.first().context("it has no mesh")?;
        ensure!(meshes.iter().all(|mesh| mesh.layout == first.layout), "its meshes differ in their layout");
        let parted = draw.instances.as_ref().map(|instances| instances.parts.iter().map(|part| part.meshes).sum());
        ensure!(parted.is_none_or(|parted: usize| parted == meshes.len()), "its instances are of other meshes");
    } else {
        ensure!(draw.instances.is_none(), "it has instances, and is not in the shared buffers");
    }
    let is_selected = |name: u32| name == draw.state.selectors.program;
    ensure!(
        draw.program.as_ref().is_none_or(|program| !program.is_ours || is_selected(program.name())),
        "its rewritten program is not the one in use"
    );
    Ok(())
}

/// The latest recorded calls among those so far that have used an object.
#[derive(Default)]
struct Uses<'a> {
    read: usize,
    /// For each target through which it was drawn to, and for `None`.
    writes: Vec<(Option<&'a Target>, usize)>,
}

/// Draws to one target may change places. Any other two uses of an object keep their order, unless both only read.
fn verify_order(frame: &Frame) -> Result<()> {
    let mut objects = FxHashMap::<ObjectId, Uses>::default();
    for work in frame.work() {
        let (origin, target) = (work.origin, work.renders_to());
        let is_own = |object: ObjectId| target.is_some_and(|target| target.has(object));
        for object in work.reads().map(|version| version.object).filter(|&object| !is_own(object)) {
            let uses = objects.entry(object).or_default();
            let latest = uses.writes.iter().map(|(_, call)| *call).max().unwrap_or(0);
            ensure!(latest <= origin, "call {origin} reads {object} after call {latest} has written to it");
            uses.read = uses.read.max(origin);
        }
        for &object in &work.access.writes {
            let (uses, through) = (objects.entry(object).or_default(), target.filter(|_| is_own(object)));
            ensure!(uses.read <= origin, "call {origin} writes to {object} after call {} has read it", uses.read);
            let others = uses.writes.iter().filter(|(other, _)| through.is_none() || *other != through);
            let latest = others.map(|(_, call)| *call).max().unwrap_or(0);
            ensure!(latest <= origin, "call {origin} writes to {object} after call {latest} has");
            match uses.writes.iter_mut().find(|(other, _)| *other == through) {
                Some((_, call)) => *call = origin.max(*call),
                None => uses.writes.push((through, origin)),
            }
        }
    }
    Ok(())
}

pub fn verify(frame: &Frame) -> Result<()> {
    let mut seen = FxHashSet::default();
    for (_, draw) in frame.draws() {
        ensure!(seen.insert(draw.id()), "the draw of call {} is there twice", draw.origin);
        verify_draw(draw).with_context(|| format!("the draw of call {}", draw.origin))?;
    }
    verify_order(frame)
}
