//! The frame's graph as lines: each render pass or operation, and then what it reads and where that comes from.

use super::Line;
use crate::ir::frame::Frame;
use crate::ir::graph::{Graph, Node, NodeKind};
use glapi::{Class, Effect, Func, gl};
use glstate::{Image, ObjectId, Version};
use reel::Size;
use std::collections::{BTreeMap, BTreeSet};

fn image(image: &Image) -> String {
    let role = match image.point {
        0 => String::new(),
        gl::DEPTH_ATTACHMENT => "depth ".to_owned(),
        gl::STENCIL_ATTACHMENT => "stencil ".to_owned(),
        point => format!("colour{} ", point.wrapping_sub(gl::COLOR_ATTACHMENT0)),
    };
    let level = (image.level > 0).then(|| format!(" level {}", image.level));
    let layer = image.layer.map(|layer| format!(" layer {layer}"));
    let size = image.size.map(|Size { width, height }| format!(" {width}x{height}"));
    format!("{role}{}{}", image.object, String::from_iter([level, layer, size].into_iter().flatten()))
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

/// Whether the call brings contents from the program.
fn uploads(func: Func) -> bool {
    matches!(func.effect, Effect::Upload | Effect::Event) && !func.work.writes.is_empty()
}

/// Words that follow the names of the objects.
fn source(graph: &Graph, version: &Version, frame: u64) -> String {
    match (graph.producer(version), version.written) {
        (Some(Node { kind: NodeKind::RenderPass { number, .. }, .. }), _) => format!("from pass {number}"),
        (_, None) => "with no contents in the trace".to_owned(),
        (_, Some(write)) if uploads(write.func) => {
            format!("uploaded in {} frame", if write.at.frame == frame { "this" } else { "an earlier" })
        }
        (_, Some(write)) => format!("from {:?} at {}:{}", write.func, write.at.frame, write.at.call),
    }
}

/// `None` for an upload from the program's memory, which its own line says all about.
fn headline(node: &Node) -> Option<(&'static str, String)> {
    match &node.kind {
        NodeKind::RenderPass { number, target, draws, clears } => {
            let count = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
            let images = if target.0.is_empty() { "no image".to_owned() } else { list(target.0.iter().map(image)) };
            Some(("pass", format!("{number}: {} and {} to {images}", count(*draws, "draw"), count(*clears, "clear"))))
        }
        NodeKind::Operation(func) if node.reads.is_empty() && (uploads(*func) || node.writes.is_empty()) => None,
        NodeKind::Operation(func) => {
            let writes =
                (!node.writes.is_empty()).then(|| format!(" to {}", list(node.writes.iter().map(ObjectId::to_string))));
            let waits = if func.work.waits && writes.is_none() { ", which waits for the GPU" } else { "" };
            Some(("operation", format!("{func:?}{}{waits}", writes.unwrap_or_default())))
        }
    }
}

/// `buffer 2, textures 4 5`
fn objects(objects: &BTreeSet<ObjectId>) -> String {
    let objects = Vec::from_iter(objects);
    list(objects.chunk_by(|a, b| a.class == b.class && a.class != Class::Framebuffer).map(|some| match some {
        [one] => one.to_string(),
        _ => {
            let names = Vec::from_iter(some.iter().map(|object| object.name.to_string())).join(" ");
            format!("{}s {names}", format!("{:?}", some[0].class).to_lowercase())
        }
    }))
}

/// In the order of their calls.
pub fn lines(frame: &Frame) -> Vec<Line> {
    let (graph, mut lines) = (Graph::of(frame), Vec::new());
    for node in &graph.nodes {
        let Some(headline) = headline(node) else { continue };
        let mut sources = BTreeMap::<String, BTreeSet<ObjectId>>::new();
        for version in &node.reads {
            sources.entry(source(&graph, version, frame.number)).or_default().insert(version.object);
        }
        let reads = sources.iter().map(|(source, read)| ("reads", format!("{} {source}", objects(read))));
        for (kind, text) in [headline].into_iter().chain(reads) {
            lines.push(Line {
                frame: frame.number,
                call: *node.calls.start(),
                kind,
                text: format!("{kind} {text}"),
                layer: None,
            });
        }
    }
    lines
}
