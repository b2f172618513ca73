//! Steps through a frame, and notes each command's state, its fragments, and what it does to its target.

use super::passes;
use crate::likeness::in_rgb;
use analyzer::inspection::{CallState, Command, Film, Inspection, Pass, Resource, picture};
use anyhow::Result;
use glapi::{Drawn, Effect, gl};
use optimizer::outline::{self, Kind, Outline, unbroken};
use replayer::inspect::{Pixels, Section, State, Stepper, step_through};
use replayer::{Player, PreparedFrames};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

const TARGET_SIDE: u32 = 160;
const TEXTURE_SIDE: u32 = 64;
/// The pictures after each draw are as large as this many pixels in all allow, within these sides.
const PIXELS_READ: f64 = 2.5e8;
const FILM_SIDES: (u32, u32) = (128, 480);
/// The most pixels that all films may hold.
const PIXELS_KEPT: usize = 16 << 20;

#[derive(Clone, Copy, Default)]
pub struct Wanted {
    /// How long the pictures of single draws may take. `None` for no pictures at all.
    pub pictures: Option<Duration>,
    /// The call whose state is to be spelled out.
    pub call: Option<usize>,
}

struct Walk<'a> {
    outline: &'a Outline,
    wanted: Wanted,
    inspection: Inspection,
    nodes: Vec<Pass>,
    /// The last command's sections, with their numbers.
    last: Vec<(Rc<Section>, usize)>,
    film_side: u32,
    /// What the films have taken so far.
    pixels: usize,
    spent: Duration,
    /// What they may have taken by the end of this pass.
    allowed: Duration,
    seen_textures: BTreeSet<u32>,
}

impl Walk<'_> {
    fn numbered(&mut self, state: &State) -> Vec<usize> {
        let number = |section: &Rc<Section>| {
            let known = self.last.iter().find(|(last, _)| Rc::ptr_eq(last, section) || last == section);
            (
                section.clone(),
                known.map_or_else(|| self.inspection.states.add(&section.title, &section.rows), |known| known.1),
            )
        };
        self.last = state.sections.iter().map(number).collect();
        self.last.iter().map(|(_, number)| *number).collect()
    }

    /// A node's first target, while there is time and room for films.
    fn look(&mut self, stepper: &mut Stepper, node: usize) -> Option<Pixels> {
        let (start, image) = (Instant::now(), self.outline.nodes[node].images.first()?);
        // Depth is slow to copy, and has little detail.
        let side =
            if image.point == gl::DEPTH_ATTACHMENT { (self.film_side / 2).max(FILM_SIDES.0) } else { self.film_side };
        let pixels = self.has_room().then(|| stepper.look(image, side).map(Pixels::without_alpha))?;
        self.spent += start.elapsed();
        pixels
    }

    fn has_room(&self) -> bool {
        self.pixels < PIXELS_KEPT && self.spent < self.allowed
    }

    /// Gives a pass that starts its share of the time that is left, so that a long one does not take that of all others.
    fn allow(&mut self, node: usize) {
        let weights = self.nodes[node..].iter().filter(|pass| pass.number.is_some());
        let weights =
            Vec::from_iter(weights.map(|pass| ((pass.last_call.saturating_sub(pass.first_call) + 1) as f64).sqrt()));
        let left = self.wanted.pictures.unwrap_or_default().saturating_sub(self.spent);
        self.allowed = self.spent + left.mul_f64(weights[0] / weights.iter().sum::<f64>());
    }

    /// Adds the command that has just run to its node's film. Returns the patches so far.
    fn film(&mut self, stepper: &mut Stepper, node: usize, fragments: Option<u64>) -> Option<usize> {
        self.nodes[node].film.as_ref().filter(|_| self.has_room())?;
        let pixels = if fragments == Some(0) { None } else { Some(self.look(stepper, node)?) };
        let film = self.nodes[node].film.as_mut()?;
        self.pixels += pixels.map_or(0, |pixels| film.add(pixels.values));
        Some(film.patches)
    }

    fn command(&mut self, stepper: &mut Stepper, command: &outline::Command) -> Result<Command> {
        let outline::Command { calls, node, draw, triangles, groups, callers, .. } = command;
        let call = self.outline.calls.get(calls.start);
        stepper.play_to(calls.start)?;
        if self.nodes[*node].first_call == calls.start && self.nodes[*node].number.is_some() {
            self.allow(*node);
            let start = self.look(stepper, *node).inspect(|start| self.pixels += start.values.len());
            self.nodes[*node].film = start.map(|start| Film::new(start.size.width, start.is_depth, start.values));
        }
        let shades = draw.is_some() || call.func.effect == Effect::Dispatch;
        let state = (shades || call.func.effect == Effect::Clear).then(|| stepper.state());
        let textures = match &state {
            // A list may bind its own.
            _ if call.func.work.draws == Some(Drawn::Lists) => command.textures.iter().copied().collect(),
            // An assembly program samples its units whether they are enabled or not.
            Some(state) if shades && state.is_assembly => command.textures.iter().copied().collect(),
            Some(state) if shades => state.textures.clone(),
            _ => Vec::new(),
        };
        for &name in textures.iter().filter(|&&name| self.wanted.pictures.is_some() && self.seen_textures.insert(name))
        {
            let picture = stepper.texture(name).map(|whole| in_rgb(&whole).shrunk(TEXTURE_SIDE));
            self.inspection.textures.push(Resource { name, picture, ..Resource::default() });
        }
        let fragments = if draw.is_some() { stepper.count_fragments(calls.end)? } else { None };
        stepper.play_to(calls.end)?;
        Ok(Command {
            call: calls.start,
            function: call.func.name,
            text: call.to_string(),
            node: *node,
            draw: *draw,
            ms: None,
            triangles: *triangles,
            fragments,
            program: state.as_ref().filter(|_| shades).map(|state| state.program),
            textures,
            groups: groups.clone(),
            callers: callers.clone(),
            state: state.map(|state| self.numbered(&state)).unwrap_or_default(),
            patches: self.film(stepper, *node, fragments),
        })
    }

    fn thumbnails(&mut self, stepper: &mut Stepper, node: usize) {
        for (target, image) in self.nodes[node].targets.iter_mut().zip(&self.outline.nodes[node].images) {
            let pixels = self.wanted.pictures.and_then(|_| stepper.look(image, TARGET_SIDE));
            target.picture =
                pixels.map(|Pixels { size, is_depth, values }| picture(size.width, size.height, is_depth, &values));
        }
    }

    /// A call inside `glBegin` or `glNewList` gets the state before that.
    fn spell_out(&mut self, stepper: &mut Stepper, call: usize, start: usize) -> Result<()> {
        stepper.play_to(start)?;
        let State { program, sections, .. } = stepper.state();
        let command = self.outline.commands.iter().find(|command| command.calls.contains(&call));
        let pass = self.nodes.iter().filter(|pass| (pass.first_call..=pass.last_call).contains(&call));
        self.inspection.state = Some(CallState {
            call,
            text: self.outline.calls.get(call).to_string(),
            pass: pass.filter_map(|pass| pass.number).next(),
            draw: command.and_then(|command| command.draw),
            program,
            groups: command.map(|command| command.groups.clone()).unwrap_or_default(),
            callers: command.map(|command| command.callers.clone()).unwrap_or_default(),
            sources: Vec::new(),
            sections: sections.iter().map(|section| (section.title.clone(), section.rows.clone())).collect(),
        });
        Ok(())
    }
}

/// Of the textures, the result has only the pictures.
pub fn walk(player: &mut Player, frames: &PreparedFrames, outline: &Outline, wanted: Wanted) -> Result<Inspection> {
    let (progress, count) = (player.progress.clone(), outline.commands.len());
    let mut walk = Walk {
        outline,
        wanted,
        inspection: Inspection::default(),
        nodes: passes::unnamed(outline),
        last: Vec::new(),
        film_side: ((PIXELS_READ / count as f64).sqrt() as u32).clamp(FILM_SIDES.0, FILM_SIDES.1),
        pixels: 0,
        spent: Duration::ZERO,
        allowed: Duration::ZERO,
        seen_textures: BTreeSet::new(),
    };
    let mut stop = wanted.call.map(|call| (call, unbroken(&outline.calls)[call].start));
    step_through(player, frames, player.range.middle(), |stepper| {
        for (done, command) in (0..).zip(&outline.commands) {
            progress("looking at each draw", done, count as u64);
            if let Some((call, start)) = stop.take_if(|(_, start)| *start <= command.calls.start) {
                walk.spell_out(stepper, call, start)?;
            }
            let found = walk.command(stepper, command)?;
            walk.inspection.commands.push(found);
            if walk.nodes[command.node].last_call + 1 == command.calls.end {
                walk.thumbnails(stepper, command.node);
            }
        }
        stop.take().map_or(Ok(()), |(call, start)| walk.spell_out(stepper, call, start))
    })?;

    let Walk { mut inspection, mut nodes, .. } = walk;
    for command in inspection.commands.iter().filter(|command| command.draw.is_some()) {
        let pass = &mut nodes[command.node];
        let so_far = if pass.draws == 0 { Some(0) } else { pass.fragments };
        (pass.draws, pass.fragments) = (pass.draws + 1, so_far.zip(command.fragments).map(|(some, more)| some + more));
        inspection.draws += 1;
    }
    let is_pass = |pass: &Pass| matches!(outline.nodes[pass.node].kind, Kind::RenderPass(_));
    (inspection.passes, inspection.operations) = nodes.into_iter().partition(is_pass);
    Ok(inspection)
}
