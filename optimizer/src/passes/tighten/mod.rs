//! Cuts each sprite down to an octagon around the texels that show. The rest of it was shaded, and then dropped or blended
//! to no effect. Its triangles keep their order.

mod clear;
mod outline;
mod quads;

use super::pass::{Pass, PassContext};
use crate::glsl::fragment::FragmentStages;
use crate::ir::facts::DrawFacts;
use crate::ir::frame::{Draw, Frame};
use crate::ir::mesh::Mesh;
use crate::ir::reason::Reason;
use crate::ir::triangles::area;
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use clear::{Mask, Masks, interpolates};
use glam::DVec2;
use glapi::{Slot, gl};
use outline::Outlines;
use quads::{Quads, Sprite};
use std::rc::Rc;
use transform::{Advice, Entry, Findings, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::PLACE.and(Wants::TEXTURES), run: tighten };

pub const ENTRY: Entry = Entry {
    name: "tighten",
    about: "cut sprites to the part of their texture that shows",
    class: PictureClass::Near,
    options: &[],
    advice: &[Advice {
        name: "tighten",
        order: 16,
        eases: Side::Drawing,
        needs: &["prepass"],
        section: Section::Keeps,
        findings: Findings::Materials("draws have sprites with a clear border, whose pixels are shaded to no effect"),
        title: "Cut sprites to what shows",
        remedy: "Fit a polygon of up to eight corners around each image's visible texels when it is loaded, with a margin \
                 for the filter, and draw that in place of the quad.",
        also_costs: None,
    }],
};

/// What a triangle costs, in pixels, and the least share of a sprite that is worth cutting off.
const TRIANGLE_COST: f64 = 40.0;
const LEAST_SHARE: f64 = 0.05;

#[derive(Default)]
struct Cutter {
    masks: Masks,
    outlines: Outlines,
    stages: FragmentStages,
}

fn is_candidate(draw: &Draw, may_discard: bool) -> Result<&Mesh, Reason> {
    let facts = draw.facts()?;
    let setup = &facts.setup;
    match draw.meshes() {
        _ if facts.footprint.is_empty() => Err("draws off screen"),
        _ if draw.textures.as_ref().is_ok_and(Vec::is_empty) => Err("draws without a texture"),
        _ if setup.blend.is_none() && setup.alpha_test.is_none() && !may_discard => Err("opaque draws"),
        _ if facts.large_triangles.is_empty() || !setup.fills_polygons => Err("draws with no sprite large enough"),
        // New corners give other depths, by a bit or two.
        _ if facts.ties || facts.is_multipass && setup.writes_depth => {
            Err("draws that are one of several passes over a surface")
        }
        Ok((_, [mesh])) => draw.decomposable.and(Ok(mesh)),
        other => other.and(Err("draws of several meshes")),
    }
}

fn used_slots(facts: &DrawFacts) -> u64 {
    let Some(fixed) = &facts.fixed else { return u64::MAX };
    let is_on = |unit: u32| fixed.units.iter().any(|(other, _)| *other == unit);
    Slot::each(u64::MAX >> (64 - Slot::COUNT)).filter(|slot| slot.texture_unit().is_none_or(is_on)).map(Slot::bit).sum()
}

impl Cutter {
    fn polygon(&mut self, quads: &Quads, sprite: &Sprite, mask: &Mask, frame: u64) -> Result<Vec<DVec2>, Reason> {
        mask.sampled.texture.is_settled(frame)?;
        let polygon = self.outlines.of(mask.sampled, mask.clear, mask.corners(quads, sprite)?, sprite.height)?;
        let (saved, cost) = (1.0 - area(&polygon), TRIANGLE_COST * polygon.len().saturating_sub(3) as f64);
        let pays = saved >= LEAST_SHARE && saved * f64::from(sprite.area) > cost;
        if pays { Ok(polygon) } else { Err("sprites with too little that is clear") }
    }

    /// The new mesh, and the pixels that its cut sprites had and have.
    fn cut(&mut self, draw: &Draw, frame: u64) -> Result<(Rc<Mesh>, [f64; 2]), Reason> {
        let (mesh, facts) = (is_candidate(draw, self.stages.of(draw).discards)?, draw.facts()?);
        let quads = Quads::new(mesh, used_slots(facts));
        let mut sprites = quads.sprites(&facts.large_triangles);
        if let Some(fixed) = &facts.fixed {
            sprites.retain(|sprite| interpolates(fixed, &quads, sprite));
        }
        if sprites.is_empty() || quads.triangle_count() as u64 != facts.cover.triangles {
            return Err("draws whose triangles do not pair up into sprites");
        }
        // A parallelogram looks the same along either diagonal.
        if mesh.mode == gl::QUADS && !quads.are_all_parallelograms() {
            draw.may_become_list(mesh.mode)?;
        }
        let (varying, mut why_not) = (quads.varying(&sprites), "draws without a texture");
        for mask in self.masks.of(draw, &varying)? {
            let mut cuts = Vec::new();
            for sprite in &sprites {
                match mask.as_ref().map_err(|reason| *reason).and_then(|mask| self.polygon(&quads, sprite, mask, frame))
                {
                    Ok(polygon) => cuts.push((sprite, polygon)),
                    Err(reason) => why_not = reason,
                }
            }
            if !cuts.is_empty() {
                let before = cuts.iter().map(|(sprite, _)| f64::from(sprite.area)).sum();
                let after = cuts.iter().map(|(sprite, polygon)| f64::from(sprite.area) * area(polygon)).sum();
                return Ok((quads.with(&cuts, &varying), [before, after]));
            }
        }
        Err(why_not)
    }
}

fn tighten(frames: &mut [Frame], _: &PassContext, outcome: &mut Outcome) {
    let mut cutter = Cutter::default();
    for frame in frames {
        let (number, mut pixels) = (frame.number, [0.0; 2]);
        for draw in frame.draws_mut() {
            let Some((mesh, [before, after])) = outcome.unless_left(cutter.cut(draw, number)) else { continue };
            pixels = [pixels[0] + before, pixels[1] + after];
            if let Ok(facts) = &mut draw.facts {
                facts.cover.triangles = mesh.count() as u64 / 3;
            }
            draw.share(gl::TRIANGLES, vec![mesh]);
            outcome.tally(Ok("draws with sprites cut"));
        }
        outcome.measure("pixels a frame in the sprites that were cut", pixels.map(|sum| sum as u64), 1);
    }
}
