//! Describes render passes and operations, and names each by its debug group or by what it evidently is.

use super::inventory::Inventory;
use analyzer::inspection::{Command, Inspection, Pass, Read, Target};
use glapi::{Class, f, gl};
use glstate::Image;
use optimizer::outline::{Kind, Node, Outline};
use reel::Size;
use std::collections::BTreeSet;

/// A pass of no more draws than this, each of a quad at most, works on whole pictures.
const FEW_DRAWS: usize = 4;

fn target(image: &Image) -> Target {
    let attachment = match image.point {
        0 => "window".to_owned(),
        gl::DEPTH_ATTACHMENT => "depth".to_owned(),
        gl::STENCIL_ATTACHMENT => "stencil".to_owned(),
        point => format!("colour{}", point.wrapping_sub(gl::COLOR_ATTACHMENT0)),
    };
    let (width, height) = image.size.map(|size| (size.width, size.height)).unzip();
    Target {
        attachment,
        object: image.object.to_string(),
        level: image.level,
        layer: image.layer,
        width,
        height,
        picture: None,
    }
}

/// With their calls and targets.
pub fn unnamed(outline: &Outline) -> Vec<Pass> {
    let pass = |(node, Node { kind, first_call, images, writes, .. }): (usize, &Node)| Pass {
        node,
        number: if let Kind::RenderPass(number) = kind { Some(*number) } else { None },
        first_call: *first_call,
        last_call: *first_call,
        targets: images.iter().map(target).collect(),
        writes: writes.iter().map(ToString::to_string).collect(),
        ..Pass::default()
    };
    let mut passes = Vec::from_iter(outline.nodes.iter().enumerate().map(pass));
    for command in outline.commands.iter().rev() {
        passes[command.node].first_call = command.calls.start;
    }
    for command in &outline.commands {
        passes[command.node].last_call = command.calls.end - 1;
    }
    passes
}

/// The debug groups that all of the commands are in.
fn shared_groups(commands: &[&Command]) -> Option<String> {
    let first = &commands.first()?.groups;
    let depth =
        commands.iter().map(|other| first.iter().zip(&other.groups).take_while(|(a, b)| a == b).count()).min()?;
    Some(first[..depth].join(" / ")).filter(|name| !name.is_empty())
}

fn has_colour(node: &Node) -> bool {
    node.images.iter().any(|image| !matches!(image.point, gl::DEPTH_ATTACHMENT | gl::STENCIL_ATTACHMENT))
}

/// `shadow map (depth only, 2048²)`
fn evident(outline: &Outline, place: usize, draws: &[&Command], inventory: &Inventory) -> String {
    let (node, later) = (&outline.nodes[place], &outline.nodes[place + 1..]);
    let Some(first) = node.images.first() else { return "no target".to_owned() };
    let size = match first.size {
        Some(Size { width, height }) if width == height => format!(", {width}²"),
        Some(Size { width, height }) => format!(", {width}×{height}"),
        None => String::new(),
    };
    let passes = || later.iter().filter(|other| matches!(other.kind, Kind::RenderPass(_)));
    let is_sampled = passes().any(|other| other.reads.iter().any(|(object, _)| *object == first.object));
    let is_drawn_against = passes().any(|other| has_colour(other) && other.images.contains(first));
    let reads_pictures = node.reads.iter().any(|(object, from)| object.class == Class::Texture && from.is_some());
    let are_quads = draws.len() <= FEW_DRAWS && draws.iter().all(|draw| draw.triangles.is_none_or(|count| count <= 2));
    let colours =
        node.images.iter().filter(|image| !matches!(image.point, gl::DEPTH_ATTACHMENT | gl::STENCIL_ATTACHMENT));
    let (kind, role) = match colours.count() {
        _ if draws.is_empty() => ("clear only".to_owned(), None),
        0 if is_drawn_against => ("depth only".to_owned(), Some("depth pre-pass")),
        0 => ("depth only".to_owned(), Some("shadow map").filter(|_| is_sampled && !(are_quads && reads_pictures))),
        _ if first.point == 0 => ("window".to_owned(), None),
        1 if are_quads && reads_pictures => ("post-processing".to_owned(), None),
        1 => ("colour".to_owned(), None),
        count => (format!("{count} colours"), None),
    };
    let role = inventory.label(first.object.class, first.object.name).or(role.map(str::to_owned));
    role.map_or(format!("{kind}{size}"), |role| format!("{role} ({kind}{size})"))
}

/// Also says what each reads, now that the driver has told which textures are sampled.
pub fn name(inspection: &mut Inspection, outline: &Outline, inventory: &Inventory) {
    let mut commands = vec![Vec::new(); outline.nodes.len()];
    inspection.commands.iter().for_each(|command| commands[command.node].push(command));
    let shading = |node: usize| Vec::from_iter(commands[node].iter().copied().filter(|it| it.program.is_some()));
    let group = |node: usize| match &shading(node)[..] {
        [] => shared_groups(&commands[node]),
        draws => shared_groups(draws),
    };
    let groups = Vec::from_iter(inspection.passes.iter().filter_map(|pass| group(pass.node)));
    for pass in inspection.passes.iter_mut().chain(&mut inspection.operations) {
        let (node, shading) = (&outline.nodes[pass.node], shading(pass.node));
        let sampled = BTreeSet::from_iter(shading.iter().flat_map(|command| &command.textures));
        let reads = node.reads.iter().filter(|(object, _)| {
            object.class != Class::Texture || shading.is_empty() || sampled.contains(&object.name)
        });
        pass.reads = reads.map(|&(object, from)| Read { object: object.to_string(), from }).collect();
        let (group, evident) = (group(pass.node), || evident(outline, pass.node, &shading, inventory));
        pass.name = match node.kind {
            Kind::RenderPass(_) => match group {
                // One around several passes does not tell them apart.
                Some(group) if groups.iter().filter(|other| **other == group).count() > 1 => {
                    format!("{group}: {}", evident())
                }
                group => group.unwrap_or_else(evident),
            },
            Kind::Operation(f::reelSwap) => "swap".to_owned(),
            Kind::Operation(func) => group.map_or(func.name.to_owned(), |group| format!("{group}: {}", func.name)),
            Kind::Uploads => "uploads".to_owned(),
        };
    }
}
