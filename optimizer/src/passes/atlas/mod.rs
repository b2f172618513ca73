//! Puts textures that alternate between otherwise equal draws side by side in one, and moves the draws' coordinates to
//! match. `merge` can then join the draws in their order. No shader changes, so the coordinates have to go straight from
//! an attribute to the lookups, and stay within one repeat of the texture.

mod page;

use super::merge;
use super::pass::{Pass, PassContext};
use crate::ir::frame::{Draw, DrawId, Frame, Run, Step};
use crate::ir::load::{assign, texture_binding};
use crate::ir::reason::Reason;
use crate::ir::texture::{SAMPLER_PARAMETERS, Sampled, Texture};
use crate::ir::wants::Wants;
use crate::outcome::{Outcome, Pattern};
use glam::{Vec2, Vec4Swizzles};
use glapi::{f, gl};
use glstate::ObjectId;
use glstate::digest::digest;
use page::{Kind, Pages, Tile};
use reel::Size;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use transform::{Advice, Entry, Findings, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::OPEN_LISTS.and(Wants::TEXTURES), run: atlas };

pub const ENTRY: Entry = Entry {
    name: "atlas",
    about: "pack textures that alternate between otherwise equal draws into one, and merge the draws",
    class: PictureClass::Near,
    options: &[],
    advice: &[Advice {
        name: "atlas",
        order: 35,
        eases: Side::Calls,
        needs: &["coalesce", "merge"],
        section: Section::Keeps,
        findings: Findings::Materials("draws differ from a neighbour only in their texture"),
        title: "Pack the textures into an atlas",
        remedy: "Put these textures into one while loading, with a border of one texel each, and batch the draws in their order.",
        also_costs: None,
    }],
};

/// A larger texture gains little from sharing one.
const LARGEST_SIDE: u32 = 1024;
/// By how much coordinates may be outside the texture. The border hides that.
const SLACK: f32 = 0.25 / LARGEST_SIDE as f32;

/// Which repeat of the texture all of a draw's coordinates are in.
fn repeat(draw: &Draw, sampled: &Sampled) -> Result<Vec2, Reason> {
    let (slot, (mode, meshes)) = (sampled.coordinates?, draw.meshes()?);
    let (mut low, mut high) = (Vec2::INFINITY, Vec2::NEG_INFINITY);
    for mesh in meshes {
        let values = mesh.values(slot).filter(|values| values.iter().all(|value| value.w == 1.0 && value.is_finite()));
        for value in values.filter(|_| mode != gl::POINTS).ok_or("draws without plain texture coordinates")? {
            (low, high) = (low.min(value.xy()), high.max(value.xy()));
        }
    }
    let repeats = sampled.sampling().wraps().map(|wrap| f32::from(wrap == gl::REPEAT));
    let start = (low + SLACK).floor() * Vec2::from(repeats);
    let is_inside = (low - start).min_element() >= -SLACK && (high - start).max_element() <= 1.0 + SLACK;
    if is_inside { Ok(start) } else { Err("draws whose texture repeats, or is clamped, within them") }
}

fn tile(draw: &Draw, sampled: &Sampled, frame: u64) -> Result<Tile, Reason> {
    let (format, texture, sampling) = (sampled.copyable(frame)?, &sampled.texture, sampled.sampling());
    let (levels, size, wraps) = (texture.levels_in_use(sampling).unwrap_or(1), texture.size, sampling.wraps());
    let has_plain_edges =
        wraps.iter().all(|&wrap| matches!(wrap, gl::REPEAT | gl::MIRRORED_REPEAT | gl::CLAMP_TO_EDGE));
    let obstacles = [
        (size.width.min(size.height) == 0, "draws whose texture lacks levels"),
        (size.width.max(size.height) > LARGEST_SIDE, "draws whose texture is too large to share one"),
        (sampling.anisotropy() > 1.0, "draws with anisotropic filtering, which reaches past a border"),
        (sampling.is_linear() && !has_plain_edges, "draws whose texture blends with its border colour"),
        (
            levels > 1 && !(size.width.is_power_of_two() && size.height.is_power_of_two()),
            "draws whose mipmaps do not halve exactly",
        ),
        (draw.state.settings.get(texture_binding(sampled.unit)).is_none(), "draws whose state could not be set back"),
    ];
    if let Some((_, reason)) = obstacles.iter().find(|(applies, _)| *applies) {
        return Err(reason);
    }
    let is_shared = |name| !matches!(name, gl::TEXTURE_WRAP_S | gl::TEXTURE_WRAP_T | gl::TEXTURE_WRAP_R);
    let is_overruled = |name| sampled.sampler.is_some() && SAMPLER_PARAMETERS.contains(&name);
    let parameters = texture.parameters.only(|name| is_shared(name) && !is_overruled(name));
    let side = (levels > 1).then_some(size.width.max(size.height));
    repeat(draw, sampled)?;
    Ok(Tile { kind: Kind { format, parameters, levels, side }, texture: texture.clone(), wraps })
}

struct Bound {
    unit: u32,
    texture: Rc<Texture>,
    /// What can stand for it.
    tile: Result<Tile, Reason>,
}

/// A draw, as far as the choice of textures goes.
struct Candidate {
    step: usize,
    id: DrawId,
    /// Equal for draws that `merge` would join if they had the same textures.
    rest: u64,
    textures: Vec<Bound>,
}

impl Candidate {
    fn of(step: usize, draw: &Draw, frame: u64) -> Option<Candidate> {
        let (sampled, mut state) = (draw.textures.as_ref().ok()?, draw.state.clone());
        state.settings.forget(|key, _| sampled.iter().any(|sampled| key == texture_binding(sampled.unit)));
        let units = Vec::from_iter(sampled.iter().map(|sampled| sampled.unit));
        let texture = |sampled: &Sampled| Bound {
            unit: sampled.unit,
            texture: sampled.texture.clone(),
            tile: tile(draw, sampled, frame),
        };
        Some(Candidate {
            step,
            id: draw.id(),
            rest: digest((state.digest(), draw.uniforms.digest(|_| true), merge::kind(draw), units)),
            textures: sampled.iter().map(texture).collect(),
        })
    }

    /// `None` if more than textures keeps the two apart.
    fn joins(&self, next: &Candidate) -> Option<Result<(), Reason>> {
        let shares = |(ours, theirs): (&Bound, &Bound)| match (&ours.tile, &theirs.tile) {
            (Ok(ours), Ok(theirs)) if ours.kind == theirs.kind => Ok(()),
            (Ok(_), Ok(_)) => Err("draws whose textures differ in format, filtering or mipmaps"),
            (Err(_), Err(_)) if ours.texture.id == theirs.texture.id => Ok(()),
            (Err(reason), _) | (_, Err(reason)) => Err(*reason),
        };
        (self.rest == next.rest && self.step + 1 == next.step)
            .then(|| self.textures.iter().zip(&next.textures).try_for_each(shares))
    }
}

/// The draws of a frame that differ from a neighbour only in a texture, and those textures' sizes.
#[derive(Default)]
struct Alternation {
    draws: BTreeSet<DrawId>,
    textures: BTreeMap<ObjectId, Size>,
}

/// By what keeps them out of an atlas.
type Alternations = BTreeMap<Option<Reason>, Alternation>;

impl Alternation {
    fn text(&self) -> String {
        let sizes = Vec::from_iter(self.textures.values());
        let size = sizes.first().filter(|first| sizes.iter().all(|size| size == *first));
        let size = size.map_or(String::new(), |size| format!(" of {}×{}", size.width, size.height));
        format!("{} draws alternate among {} textures{size}", self.draws.len(), sizes.len())
    }
}

/// The step, the unit and the tile of each texture that is to be replaced.
fn choose(run: &Run, frame: u64, found: &mut Alternations, outcome: &mut Outcome) -> Vec<(usize, u32, Tile)> {
    let draws = run.steps.iter().enumerate().filter_map(|(step, it)| Candidate::of(step, it.draw()?, frame));
    let (candidates, mut chosen) = (Vec::from_iter(draws), Vec::new());
    for (last, next) in candidates.iter().zip(candidates.iter().skip(1)) {
        let Some(joins) = last.joins(next) else { continue };
        let pairs =
            last.textures.iter().zip(&next.textures).filter(|(ours, theirs)| ours.texture.id != theirs.texture.id);
        let differing = Vec::from_iter(pairs.flat_map(<[&Bound; 2]>::from).map(|it| (it.texture.id, it.texture.size)));
        if !differing.is_empty() {
            let alternation = found.entry(joins.err()).or_default();
            alternation.draws.extend([last.id, next.id]);
            alternation.textures.extend(differing);
            outcome.unless_left(joins);
        }
    }
    for chain in candidates.chunk_by(|last, next| last.joins(next) == Some(Ok(()))) {
        let varies =
            |&at: &usize| chain.iter().any(|draw| draw.textures[at].texture.id != chain[0].textures[at].texture.id);
        for at in (0..chain[0].textures.len()).filter(varies) {
            let tile =
                |draw: &Candidate| Some((draw.step, draw.textures[at].unit, draw.textures[at].tile.clone().ok()?));
            chosen.extend(chain.iter().filter_map(tile));
        }
    }
    chosen
}

fn move_to_page(draw: &mut Draw, unit: u32, place: &page::Place) -> Result<&'static str, Reason> {
    let at = draw.textures.as_ref().map_err(|reason| *reason)?.iter().position(|sampled| sampled.unit == unit);
    let sampled = at.and_then(|at| Some(draw.textures.as_mut().ok()?.remove(at))).ok_or("textures not looked at")?;
    let (start, slot, (mode, meshes)) = (repeat(draw, &sampled)?, sampled.coordinates?, draw.meshes()?);
    let moved = meshes.iter().map(|mesh| {
        let mut values = mesh.values(slot).unwrap_or_default();
        values.iter_mut().for_each(|value| *value = value.with_xy(place.corner + place.size * (value.xy() - start)));
        mesh.with_values(slot, 2, &values)
    });
    draw.share(mode, moved.collect());
    assign(&mut draw.state.settings, f::glBindTexture, &[gl::TEXTURE_2D, place.page], unit);
    Ok("draws moved to an atlas")
}

fn atlas(frames: &mut [Frame], _: &PassContext, outcome: &mut Outcome) {
    let mut runs = Vec::new();
    for Frame { number: frame, runs: own, .. } in frames {
        let mut found = Alternations::new();
        runs.extend(own.iter_mut().map(|run| (choose(run, *frame, &mut found, outcome), run)));
        let pattern =
            |(obstacle, it): (_, Alternation)| Pattern { frame: *frame, text: it.text(), draws: it.draws, obstacle };
        outcome.patterns.extend(found.into_iter().map(pattern));
    }
    let wanted = runs.iter().flat_map(|(chosen, run)| chosen.iter().map(|(.., tile)| (run.context, tile)));
    let pages = Pages::pack(wanted);
    outcome.extra_bytes = outcome.extra_bytes.max(pages.bytes);
    for (chosen, run) in runs {
        let mut loaded = BTreeSet::new();
        for (step, unit, tile) in chosen {
            let place = pages.place(run.context, &tile);
            if loaded.insert(place.loads[1].id) {
                place.loads.iter().for_each(|load| run.load(load));
            }
            if let Step::Draw(draw) = &mut run.steps[step] {
                outcome.tally(move_to_page(draw, unit, place));
            }
        }
    }
}
