//! Follows a frame's cues.

use super::aim::Aim;
use super::atlas::{Atlas, copy_colour, copy_depth, drawing_to};
use super::cells::Sheet;
use super::control::Controller;
use super::painter::Painter;
use super::shot::{self, Far, Plane, Shot};
use super::{Layout, Settings};
use crate::execute::{Session, Shown, Spent, Turn};
use crate::program::{Marked, Meaning};
use crate::schedules::Schedule;
use anyhow::{Context, Result};
use glam::IVec2;
use glapi::gl;
use optimizer::facts::{COLOUR_ATTACHMENTS, Formats};
use optimizer::lens::{Cue, Distances, Look, Opening, Role};
use reel::{FrameRange, Reel};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::time::Instant;

/// What a lens keeps in a session from play to play.
#[derive(Default)]
pub struct Kit {
    /// By context. An atlas for far parts is kept apart, since it lasts from frame to frame.
    tools: FxHashMap<u32, (Painter, Vec<(bool, Atlas)>)>,
    /// By the list of transforms.
    controllers: FxHashMap<String, Controller>,
}

pub struct Camera {
    settings: Settings,
    list: String,
    first_frame: u64,
    /// When each frame of the range started in the recording.
    seconds: Vec<f64>,
    aim: Aim,
    shot: Option<Shot>,
    /// The size of the window, once this frame has had a scene.
    window: Option<IVec2>,
    far_drawn_in: Option<u64>,
}

struct Job<'a> {
    session: &'a mut Session,
    kit: &'a mut Kit,
    turn: Turn<'a>,
    spent: &'a mut Spent,
}

fn cue(marked: &Marked) -> &Cue {
    if let Meaning::Lens(cue) = &marked.meaning { cue } else { &Cue::Native }
}

impl Job<'_> {
    fn execute(&mut self, ops: &Range<usize>) -> Result<()> {
        self.session.execute(self.turn, ops.clone(), self.spent)
    }

    fn framebuffer(&self, plane: &Plane) -> u32 {
        self.kit.tools[&self.session.contexts.current()].1[plane.atlas].1.framebuffer
    }

    /// Making an atlas is not timed: a game would have it.
    fn plane(&mut self, sheet: Sheet, formats: &Formats, is_far: bool) -> Result<Plane> {
        let (atlases, start) =
            (&mut self.kit.tools.entry(self.session.contexts.current()).or_default().1, Instant::now());
        let known =
            atlases.iter().position(|(far, atlas)| (*far, &atlas.formats, atlas.size) == (is_far, formats, sheet.size));
        if known.is_none() {
            let atlas = Atlas::new(self.session.contexts.live()?, *formats, sheet.size);
            atlases.push((
                is_far,
                atlas.with_context(|| {
                    format!("the driver cannot make a target of {}x{} for the scene", sheet.size.x, sheet.size.y)
                })?,
            ));
            self.spent.leave_out(start.elapsed());
        }
        Ok(Plane { sheet, atlas: known.unwrap_or(atlases.len() - 1) })
    }

    fn paint(&mut self, from: &Plane, to: u32, strokes: impl Iterator<Item = super::painter::Stroke>) -> Result<()> {
        let (context, fills_pixels) = (self.session.contexts.current(), !self.session.no_raster);
        let ((painter, atlases), live) = (self.kit.tools.entry(context).or_default(), self.session.contexts.live()?);
        let (_, atlas) = &atlases[from.atlas];
        if fills_pixels {
            atlas.resolve(
                live,
                from.sheet.cells.iter().fold(IVec2::ZERO, |corner, cell| corner.max(cell.at + cell.size)),
            );
        }
        drawing_to(live, to, atlas.formats.attachments(), || {
            painter.paint(live, atlas, strokes.filter(|_| fills_pixels))
        })
    }

    /// Whether pixels can be copied to and from the atlas. No blit can scale several samples a pixel.
    fn can_copy(&self, shot: &Shot) -> bool {
        !self.session.no_raster && shot.opening.formats.samples == 0
    }
}

impl Camera {
    pub fn new(settings: Settings, list: String, reel: &Reel, range: FrameRange) -> Camera {
        let start =
            |frame: u64| frame.checked_sub(1).map_or(0, |before| reel.index.nanoseconds[before as usize]) as f64 / 1e9;
        let seconds = (range.first..=range.last).map(|frame| start(frame) - start(range.first)).collect();
        Camera {
            settings,
            list,
            first_frame: range.first,
            seconds,
            aim: Aim::default(),
            shot: None,
            window: None,
            far_drawn_in: None,
        }
    }

    fn release(&mut self, job: &mut Job) {
        job.session.contexts.live().into_iter().for_each(|live| self.aim.release(live));
    }

    fn open(&mut self, job: &mut Job, opening: &Opening) -> Result<()> {
        let (settings, number, mouse) = (&self.settings, job.turn.frame.number, job.session.contexts.platform.mouse());
        let Some(surface) = job.session.contexts.drawn_to() else {
            job.session.notes.insert("a scene stayed as recorded, since its context has no window".to_owned());
            return Ok(());
        };
        let size = IVec2::new(surface.width as i32, surface.height as i32).max(IVec2::ONE);
        let when = (number, self.seconds.get((number - self.first_frame) as usize).copied().unwrap_or(0.0));
        let gaze =
            settings.fovea.as_ref().map_or(Ok([0.5; 2]), |fovea| fovea.gaze.at(when, mouse, size.into()))?.into();
        let factors = settings
            .control
            .map_or([1.0; 2], |control| [job.kit.controllers[&self.list].factor as f32, control.range[1] as f32]);
        let mut shot = Shot {
            target: self.aim.target(job.session.contexts.live()?),
            size,
            opening: opening.clone(),
            views: job.plane(
                Sheet::new(settings, size, settings.views.count, factors, gaze),
                &opening.formats,
                false,
            )?,
            far: None,
            stale_colours: opening.formats.colours.map(|format| format != 0),
            stale_bits: opening.tests,
        };
        if let Some((reuse, Distances { split, nearness })) = settings.reuse.zip(opening.far) {
            // A far part that is kept has to fit the cells of later frames.
            let is_steady = settings.control.is_none() && settings.fovea.is_none();
            let sheet = Sheet::new(settings, size, 1, factors.map(|factor| factor * reuse.scale), gaze);
            let plane = job.plane(sheet, &opening.formats, true)?;
            let is_due =
                !is_steady || self.far_drawn_in.is_none_or(|drawn| drawn == number || number - drawn >= reuse.every);
            self.far_drawn_in = if is_due { Some(number) } else { self.far_drawn_in };
            shot.far = Some(Far { plane, split, overlap: reuse.overlap, nearness, is_due, is_drawing: false });
        }
        (self.shot, self.window) = (Some(shot), Some(size));
        Ok(())
    }

    /// Fills those of the atlas's buffers that are about to be used, and that no clear has covered, from the target.
    fn inherit(&mut self, job: &mut Job, shot: &mut Shot, attachments: impl Iterator<Item = usize>) -> Result<()> {
        let attachments = Vec::from_iter(attachments.filter(|&number| shot.stale_colours.get(number) == Some(&true)));
        attachments.iter().for_each(|&number| shot.stale_colours[number] = false);
        let bits = std::mem::take(&mut shot.stale_bits);
        if attachments.is_empty() && bits == 0 || !job.can_copy(shot) {
            return Ok(());
        }
        for plane in shot.planes() {
            let (atlas, live) = (job.framebuffer(plane), job.session.contexts.live()?);
            for cell in &plane.sheet.cells {
                let from = (shot.target, cell.bounds().map(|part| (part * shot.size.as_vec2()).round().as_ivec2()));
                let to = (atlas, [cell.at, cell.at + cell.size]);
                attachments.iter().for_each(|&number| copy_colour(live, from, to, number));
                if bits != 0 {
                    copy_depth(live, from, to, bits);
                }
            }
        }
        Ok(())
    }

    fn inherit_for_draw(&mut self, job: &mut Job, shot: &mut Shot) -> Result<()> {
        let attachments = self.aim.attachments(job.session.contexts.live()?);
        self.inherit(job, shot, attachments.into_iter().flatten())
    }

    /// `ops` are one clear of `bits`, in all draw buffers or in one.
    fn clear(
        &mut self,
        job: &mut Job,
        shot: &mut Shot,
        ops: &Range<usize>,
        bits: u32,
        only: Option<u32>,
    ) -> Result<()> {
        let live = job.session.contexts.live()?;
        let covered = self.aim.wholly_cleared(live, bits, shot.size);
        shot.stale_bits &= !covered;
        for (draw_buffer, attachment) in (0..).zip(self.aim.attachments(live)) {
            if covered & gl::COLOR_BUFFER_BIT != 0
                && only.is_none_or(|only| only == draw_buffer)
                && let Some(is_stale) = attachment.and_then(|number| shot.stale_colours.get_mut(number))
            {
                *is_stale = false;
            }
        }
        for plane in shot.planes() {
            let (atlas, one_pixel) = (job.framebuffer(plane), job.session.no_raster);
            if self.aim.at_all(job.session.contexts.live()?, atlas) {
                job.execute(ops)?;
                continue;
            }
            for cell in &plane.sheet.cells {
                self.aim.at(job.session.contexts.live()?, (atlas, cell), shot.size, false, one_pixel);
                job.execute(ops)?;
            }
        }
        Ok(())
    }

    fn draw(&mut self, job: &mut Job, shot: &Shot, look: &Look, ops: &Range<usize>) -> Result<()> {
        let (atlas, sheet, one_pixel) = (job.framebuffer(shot.plane()), &shot.plane().sheet, job.session.no_raster);
        for cell in &sheet.cells {
            let Some(warp) = shot.warp(&self.settings, cell, look) else { continue };
            let live = job.session.contexts.live()?;
            self.aim.at(live, (atlas, cell), shot.size, look.has_width, one_pixel);
            let has_pushed = self.aim.warp(live, warp, cell, [shot.size, sheet.size]);
            job.execute(ops)?;
            if has_pushed {
                Aim::unwarp(job.session.contexts.live()?);
            }
        }
        Ok(())
    }

    /// Side by side, each view gets the HUD, flat.
    fn draw_hud(&mut self, job: &mut Job, look: &Look, ops: &Range<usize>) -> Result<()> {
        let views = &self.settings.views;
        let Some(size) =
            self.window.filter(|_| look.role == Role::Hud && views.layout == Layout::SideBySide && views.count > 1)
        else {
            self.release(job);
            return job.execute(ops);
        };
        for view in 0..views.count {
            let one_pixel = job.session.no_raster;
            self.aim.at(
                job.session.contexts.live()?,
                (0, &shot::column(size, view, views.count)),
                size,
                look.has_width,
                one_pixel,
            );
            job.execute(ops)?;
        }
        Ok(())
    }

    fn close(&mut self, job: &mut Job, shot: &Shot) -> Result<()> {
        job.paint(&shot.views, shot.target, shot.strokes(&self.settings))?;
        if shot.opening.keeps != 0 && job.can_copy(shot) {
            let (atlas, cell) = (job.framebuffer(&shot.views), shot.views.sheet.cells[0]);
            let (from, to) = ((atlas, [cell.at, cell.at + cell.size]), (shot.target, [IVec2::ZERO, shot.size]));
            copy_depth(job.session.contexts.live()?, from, to, shot.opening.keeps);
        }
        Ok(())
    }

    /// Puts the far part behind each view.
    fn paint_far(&mut self, job: &mut Job, shot: &Shot, far: &Far) -> Result<()> {
        self.release(job);
        let (from, to) = (job.framebuffer(&far.plane), job.framebuffer(&shot.views));
        job.paint(&far.plane, to, shot.far_strokes(&self.settings, far))?;
        // The scene's depth reaches the target from the first cell.
        if shot.opening.keeps & gl::DEPTH_BUFFER_BIT != 0 && job.can_copy(shot) {
            let [from, to] = [(from, &far.plane), (to, &shot.views)].map(|(framebuffer, plane)| {
                (framebuffer, [plane.sheet.cells[0].at, plane.sheet.cells[0].at + plane.sheet.cells[0].size])
            });
            copy_depth(job.session.contexts.live()?, from, to, gl::DEPTH_BUFFER_BIT);
        }
        Ok(())
    }

    /// Acts on a cue within a shot. Returns whether to go back to [`Cue::Again`].
    fn follow(&mut self, job: &mut Job, shot: &mut Shot, marked: &Marked) -> Result<bool> {
        let (is_ours, ops) = (self.aim.target(job.session.contexts.live()?) == shot.target, &marked.ops);
        match cue(marked) {
            Cue::Setting => job.execute(ops)?,
            Cue::Look(look) if is_ours => {
                self.inherit_for_draw(job, shot)?;
                self.draw(job, shot, look, ops)?;
            }
            Cue::Once if is_ours => {
                self.inherit_for_draw(job, shot)?;
                let (atlas, cell, one_pixel) =
                    (job.framebuffer(&shot.views), &shot.views.sheet.cells[0], job.session.no_raster);
                self.aim.at(job.session.contexts.live()?, (atlas, cell), shot.size, true, one_pixel);
                job.execute(ops)?;
            }
            step @ (Cue::Again | Cue::Back) => {
                self.inherit(job, shot, 0..COLOUR_ATTACHMENTS)?;
                let Some(far) = &mut shot.far else { return Ok(false) };
                let is_start = matches!(step, Cue::Again);
                let was_drawing = std::mem::replace(&mut far.is_drawing, is_start && far.is_due);
                if let Some(far) = shot.far.as_ref().filter(|far| was_drawing || is_start && !far.is_due) {
                    self.paint_far(job, shot, far)?;
                    return job.execute(ops).and(Ok(was_drawing));
                }
            }
            other => {
                self.release(job);
                job.execute(ops)?;
                if let (&Cue::Clear { bits, draw_buffer }, true) = (other, is_ours) {
                    self.clear(job, shot, ops, bits, draw_buffer)?;
                }
            }
        }
        Ok(false)
    }

    fn work(&mut self, job: &mut Job) -> Result<()> {
        let (frame, mut next, mut again) = (job.turn.frame, 0, 0);
        self.window = None;
        job.execute(&frame.unmarked())?;
        while let Some(marked) = frame.parts.get(next) {
            next += 1;
            match (cue(marked), self.shot.take()) {
                (Cue::Open(opening), _) => {
                    self.release(job);
                    self.open(job, opening)?;
                }
                (Cue::Close, Some(shot)) => {
                    self.release(job);
                    self.close(job, &shot)?;
                }
                (cue, Some(mut shot)) => {
                    again = if matches!(cue, Cue::Again) { next } else { again };
                    next = if self.follow(job, &mut shot, marked)? { again } else { next };
                    self.shot = Some(shot);
                }
                (Cue::Back, None) => {}
                (Cue::Setting, None) => job.execute(&marked.ops)?,
                (Cue::Look(look), None) => self.draw_hud(job, look, &marked.ops)?,
                (_, None) => {
                    self.release(job);
                    job.execute(&marked.ops)?;
                }
            }
        }
        Ok(())
    }
}

impl Schedule for Camera {
    fn frame(&mut self, session: &mut Session, turn: Turn) -> Result<Shown> {
        let mut kit = std::mem::take(&mut session.lens);
        if let Some(control) = self.settings.control.filter(|_| !kit.controllers.contains_key(&self.list)) {
            kit.controllers.insert(self.list.clone(), Controller::new(control));
        }
        let shown =
            session.timed(turn, |session, spent| self.work(&mut Job { session, kit: &mut kit, turn, spent }))?;
        let controller = self.settings.control.and(kit.controllers.get_mut(&self.list));
        let adjustment = controller.and_then(|controller| controller.observe(shown.ms));
        session.lens = kit;
        Ok(Shown { adjustment, ..shown })
    }
}
