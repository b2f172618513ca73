//! Follows a frame's marks.

use super::aim::Aim;
use super::atlas::Atlas;
use super::cells::Sheet;
use super::control::Controller;
use super::painter::Painter;
use super::scene_pass::{self, Far, Plane, ScenePass};
use super::{Layout, Settings};
use crate::commands::Marked;
use crate::execute::{Executor, FrameClock, FrameRequest, Session};
use crate::flight::Ending;
use crate::played::PlayedFrame;
use crate::schedules::framebuffers::{copy_colour, copy_depth, drawing_to};
use anyhow::{Context, Result};
use glam::{IVec2, Vec2};
use glapi::gl;
use reel::marks::{COLOUR_ATTACHMENTS, Distances, Formats, LensMark, Mark, Role, SceneDraw, SceneStart};
use reel::{FrameRange, Reel};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::time::Instant;

/// What a lens keeps in a session from play to play.
#[derive(Default)]
struct LensResources {
    /// By context. An atlas for far parts is kept apart, since it lasts from frame to frame.
    tools: FxHashMap<u32, (Painter, Vec<(bool, Atlas)>)>,
    /// By the list of transforms.
    controllers: FxHashMap<String, Controller>,
}

pub struct LensExecutor {
    settings: Settings,
    list: String,
    first_frame: u64,
    /// When each frame of the range started in the recording.
    seconds: Vec<f64>,
    aim: Aim,
    pass: Option<ScenePass>,
    /// The size of the window, once this frame has had a scene.
    window: Option<IVec2>,
    far_drawn_in: Option<u64>,
    /// The framebuffer of the last atlas that had depth or stencil.
    last_depth: Option<u32>,
}

struct LensContext<'a> {
    session: &'a mut Session,
    resources: &'a mut LensResources,
    request: FrameRequest<'a>,
    clock: &'a mut FrameClock,
}

fn mark(marked: &Marked) -> &LensMark {
    if let Mark::Lens(mark) = &marked.mark { mark } else { &LensMark::Native }
}

impl LensContext<'_> {
    fn execute(&mut self, ops: &Range<usize>) -> Result<()> {
        self.session.execute(self.request, ops.clone(), self.clock)
    }

    fn framebuffer(&self, plane: &Plane) -> u32 {
        self.resources.tools[&self.session.contexts.current()].1[plane.atlas].1.framebuffer
    }

    /// Making an atlas is not timed: a game would have it.
    fn plane(&mut self, sheet: Sheet, formats: &Formats, is_far: bool) -> Result<Plane> {
        let (atlases, start) =
            (&mut self.resources.tools.entry(self.session.contexts.current()).or_default().1, Instant::now());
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
            self.clock.leave_out(start.elapsed());
        }
        Ok(Plane { sheet, atlas: known.unwrap_or(atlases.len() - 1) })
    }

    fn paint(&mut self, from: &Plane, to: u32, strokes: impl Iterator<Item = super::painter::Stroke>) -> Result<()> {
        let (current, fills_pixels) = (self.session.contexts.current(), !self.session.no_raster);
        let ((painter, atlases), live) =
            (self.resources.tools.entry(current).or_default(), self.session.contexts.live()?);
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
    fn can_copy(&self, pass: &ScenePass) -> bool {
        !self.session.no_raster && pass.scene_start.formats.samples == 0
    }
}

impl LensExecutor {
    pub fn new(settings: Settings, list: String, reel: &Reel, range: FrameRange) -> LensExecutor {
        let start =
            |frame: u64| frame.checked_sub(1).map_or(0, |before| reel.index.nanoseconds[before as usize]) as f64 / 1e9;
        let seconds = (range.first..=range.last).map(|frame| start(frame) - start(range.first)).collect();
        LensExecutor {
            settings,
            list,
            first_frame: range.first,
            seconds,
            aim: Aim::default(),
            pass: None,
            window: None,
            far_drawn_in: None,
            last_depth: None,
        }
    }

    fn release(&mut self, context: &mut LensContext) {
        context.session.contexts.live().into_iter().for_each(|live| self.aim.release(live));
    }

    fn open(&mut self, context: &mut LensContext, scene_start: &SceneStart) -> Result<()> {
        let (settings, number, mouse) =
            (&self.settings, context.request.frame.number, context.session.contexts.platform.mouse());
        let Some(surface) = context.session.contexts.drawn_to() else {
            context.session.notes.insert("a scene stayed as recorded, since its context has no window".to_owned());
            return Ok(());
        };
        let size = IVec2::new(surface.width as i32, surface.height as i32).max(IVec2::ONE);
        let when = (number, self.seconds.get((number - self.first_frame) as usize).copied().unwrap_or(0.0));
        let [x, y] = settings.fovea.as_ref().map_or(Ok([0.5; 2]), |fovea| fovea.gaze.at(when, mouse, size.into()))?;
        let gaze = Vec2::new(x, if scene_start.is_flipped { 1.0 - y } else { y });
        let factors = settings.control.map_or([1.0; 2], |control| {
            [context.resources.controllers[&self.list].factor as f32, control.range[1] as f32]
        });
        let mut pass = ScenePass {
            target: self.aim.target(context.session.contexts.live()?),
            size,
            scene_start: scene_start.clone(),
            views: context.plane(
                Sheet::new(settings, size, settings.views.count, factors, gaze),
                &scene_start.formats,
                false,
            )?,
            far: None,
            stale_colours: scene_start.formats.colours.map(|format| format != 0 && !scene_start.overwrites),
            stale_bits: scene_start.tests & !scene_start.carries,
        };
        if scene_start.formats.depth != 0 {
            let (atlas, all) = (context.framebuffer(&pass.views), [IVec2::ZERO, pass.views.sheet.size]);
            let last = self.last_depth.replace(atlas).filter(|&last| last != atlas && !context.session.no_raster);
            if let Some(last) = last.filter(|_| scene_start.carries != 0) {
                copy_depth(context.session.contexts.live()?, (last, all), (atlas, all), scene_start.carries);
            }
        }
        if let Some((reuse, Distances { split, nearness })) = settings.reuse.zip(scene_start.far) {
            // A far part that is kept has to fit the cells of later frames.
            let is_steady = settings.control.is_none() && settings.fovea.is_none();
            let sheet = Sheet::new(settings, size, 1, factors.map(|factor| factor * reuse.scale), gaze);
            let plane = context.plane(sheet, &scene_start.formats, true)?;
            let is_due =
                !is_steady || self.far_drawn_in.is_none_or(|drawn| drawn == number || number - drawn >= reuse.every);
            self.far_drawn_in = if is_due { Some(number) } else { self.far_drawn_in };
            pass.far = Some(Far { plane, split, overlap: reuse.overlap, nearness, is_due, is_drawing: false });
        }
        (self.pass, self.window) = (Some(pass), Some(size));
        Ok(())
    }

    /// Fills those of the atlas's buffers that are about to be used, and that no clear has covered, from the target.
    fn inherit(
        &mut self,
        context: &mut LensContext,
        pass: &mut ScenePass,
        attachments: impl Iterator<Item = usize>,
    ) -> Result<()> {
        let attachments = Vec::from_iter(attachments.filter(|&number| pass.stale_colours.get(number) == Some(&true)));
        attachments.iter().for_each(|&number| pass.stale_colours[number] = false);
        let bits = std::mem::take(&mut pass.stale_bits);
        if attachments.is_empty() && bits == 0 || !context.can_copy(pass) {
            return Ok(());
        }
        for plane in pass.planes() {
            let (atlas, live) = (context.framebuffer(plane), context.session.contexts.live()?);
            for cell in &plane.sheet.cells {
                let from = (pass.target, cell.bounds().map(|part| (part * pass.size.as_vec2()).round().as_ivec2()));
                let to = (atlas, [cell.at, cell.at + cell.size]);
                attachments.iter().for_each(|&number| copy_colour(live, from, to, number));
                if bits != 0 {
                    copy_depth(live, from, to, bits);
                }
            }
        }
        Ok(())
    }

    fn inherit_for_draw(&mut self, context: &mut LensContext, pass: &mut ScenePass) -> Result<()> {
        let attachments = self.aim.attachments(context.session.contexts.live()?);
        self.inherit(context, pass, attachments.into_iter().flatten())
    }

    /// `ops` are one clear of `bits`, in all draw buffers or in one.
    fn clear(
        &mut self,
        context: &mut LensContext,
        pass: &mut ScenePass,
        ops: &Range<usize>,
        bits: u32,
        only: Option<u32>,
    ) -> Result<()> {
        let live = context.session.contexts.live()?;
        let covered = self.aim.wholly_cleared(live, bits, pass.size);
        pass.stale_bits &= !covered;
        for (draw_buffer, attachment) in (0..).zip(self.aim.attachments(live)) {
            if covered & gl::COLOR_BUFFER_BIT != 0
                && only.is_none_or(|only| only == draw_buffer)
                && let Some(is_stale) = attachment.and_then(|number| pass.stale_colours.get_mut(number))
            {
                *is_stale = false;
            }
        }
        for plane in pass.planes() {
            let (atlas, one_pixel) = (context.framebuffer(plane), context.session.no_raster);
            if self.aim.at_all(context.session.contexts.live()?, atlas) {
                context.execute(ops)?;
                continue;
            }
            for cell in &plane.sheet.cells {
                self.aim.at(context.session.contexts.live()?, (atlas, cell), pass.size, false, one_pixel);
                context.execute(ops)?;
            }
        }
        Ok(())
    }

    fn draw(
        &mut self,
        context: &mut LensContext,
        pass: &ScenePass,
        scene_draw: &SceneDraw,
        ops: &Range<usize>,
    ) -> Result<()> {
        let (atlas, sheet, one_pixel) =
            (context.framebuffer(pass.plane()), &pass.plane().sheet, context.session.no_raster);
        for cell in &sheet.cells {
            let Some(warp) = pass.warp(&self.settings, cell, scene_draw) else { continue };
            let live = context.session.contexts.live()?;
            self.aim.at(live, (atlas, cell), pass.size, scene_draw.has_width, one_pixel);
            let has_pushed = self.aim.warp(live, warp, cell, [pass.size, sheet.size]);
            context.execute(ops)?;
            if has_pushed {
                Aim::unwarp(context.session.contexts.live()?);
            }
        }
        Ok(())
    }

    /// Side by side, each view gets the HUD, flat.
    fn draw_hud(&mut self, context: &mut LensContext, scene_draw: &SceneDraw, ops: &Range<usize>) -> Result<()> {
        let views = &self.settings.views;
        let Some(size) = self
            .window
            .filter(|_| scene_draw.role == Role::Hud && views.layout == Layout::SideBySide && views.count > 1)
        else {
            self.release(context);
            return context.execute(ops);
        };
        let (target, one_pixel) = (self.aim.target(context.session.contexts.live()?), context.session.no_raster);
        for view in 0..views.count {
            self.aim.at(
                context.session.contexts.live()?,
                (target, &scene_pass::column(size, view, views.count)),
                size,
                scene_draw.has_width,
                one_pixel,
            );
            context.execute(ops)?;
        }
        Ok(())
    }

    fn close(&mut self, context: &mut LensContext, pass: &ScenePass) -> Result<()> {
        if pass.scene_start.formats.attachments().next().is_some() {
            context.paint(&pass.views, pass.target, pass.strokes(&self.settings))?;
        }
        if pass.scene_start.keeps != 0 && context.can_copy(pass) {
            let (atlas, cell) = (context.framebuffer(&pass.views), pass.views.sheet.cells[0]);
            let (from, to) = ((atlas, [cell.at, cell.at + cell.size]), (pass.target, [IVec2::ZERO, pass.size]));
            copy_depth(context.session.contexts.live()?, from, to, pass.scene_start.keeps);
        }
        Ok(())
    }

    /// Puts the far part behind each view.
    fn paint_far(&mut self, context: &mut LensContext, pass: &ScenePass, far: &Far) -> Result<()> {
        self.release(context);
        let (from, to) = (context.framebuffer(&far.plane), context.framebuffer(&pass.views));
        context.paint(&far.plane, to, pass.far_strokes(&self.settings, far))?;
        // The scene's depth reaches the target from the first cell.
        if pass.scene_start.keeps & gl::DEPTH_BUFFER_BIT != 0 && context.can_copy(pass) {
            let [from, to] = [(from, &far.plane), (to, &pass.views)].map(|(framebuffer, plane)| {
                (framebuffer, [plane.sheet.cells[0].at, plane.sheet.cells[0].at + plane.sheet.cells[0].size])
            });
            copy_depth(context.session.contexts.live()?, from, to, gl::DEPTH_BUFFER_BIT);
        }
        Ok(())
    }

    /// Acts on a mark within a scene pass. Returns whether to go back to [`LensMark::Again`].
    fn follow(&mut self, context: &mut LensContext, pass: &mut ScenePass, marked: &Marked) -> Result<bool> {
        let (is_ours, ops) = (self.aim.target(context.session.contexts.live()?) == pass.target, &marked.ops);
        match mark(marked) {
            LensMark::Setting => context.execute(ops)?,
            LensMark::SceneDraw(scene_draw) if is_ours => {
                self.inherit_for_draw(context, pass)?;
                self.draw(context, pass, scene_draw, ops)?;
            }
            LensMark::Once if is_ours => {
                self.inherit_for_draw(context, pass)?;
                let (atlas, cell, one_pixel) =
                    (context.framebuffer(&pass.views), &pass.views.sheet.cells[0], context.session.no_raster);
                self.aim.at(context.session.contexts.live()?, (atlas, cell), pass.size, true, one_pixel);
                context.execute(ops)?;
            }
            step @ (LensMark::Again | LensMark::Back) => {
                self.inherit(context, pass, 0..COLOUR_ATTACHMENTS)?;
                let Some(far) = &mut pass.far else { return Ok(false) };
                let is_start = matches!(step, LensMark::Again);
                let was_drawing = std::mem::replace(&mut far.is_drawing, is_start && far.is_due);
                if let Some(far) = pass.far.as_ref().filter(|far| was_drawing || is_start && !far.is_due) {
                    self.paint_far(context, pass, far)?;
                    return context.execute(ops).and(Ok(was_drawing));
                }
            }
            other => {
                self.release(context);
                context.execute(ops)?;
                if let (&LensMark::Clear { bits, draw_buffer }, true) = (other, is_ours) {
                    self.clear(context, pass, ops, bits, draw_buffer)?;
                }
            }
        }
        Ok(false)
    }

    fn work(&mut self, context: &mut LensContext) -> Result<()> {
        let (frame, mut next, mut again) = (context.request.frame, 0, 0);
        self.window = None;
        context.execute(&frame.unmarked())?;
        while let Some(marked) = frame.parts.get(next) {
            next += 1;
            match (mark(marked), self.pass.take()) {
                (LensMark::Open(scene_start), _) => {
                    self.release(context);
                    self.open(context, scene_start)?;
                }
                (LensMark::Close, Some(pass)) => {
                    self.release(context);
                    self.close(context, &pass)?;
                }
                (mark, Some(mut pass)) => {
                    again = if matches!(mark, LensMark::Again) { next } else { again };
                    next = if self.follow(context, &mut pass, marked)? { again } else { next };
                    self.pass = Some(pass);
                }
                (LensMark::Back, None) => {}
                (LensMark::Setting, None) => context.execute(&marked.ops)?,
                (LensMark::SceneDraw(scene_draw), None) => self.draw_hud(context, scene_draw, &marked.ops)?,
                (_, None) => {
                    self.release(context);
                    context.execute(&marked.ops)?;
                }
            }
        }
        Ok(())
    }
}

impl Executor for LensExecutor {
    fn submit(&mut self, session: &mut Session, request: FrameRequest) -> Result<PlayedFrame> {
        let mut resources = session.schedule_state.remove::<LensResources>().unwrap_or_default();
        if let Some(control) = self.settings.control.filter(|_| !resources.controllers.contains_key(&self.list)) {
            resources.controllers.insert(self.list.clone(), Controller::new(control));
        }
        // The controller needs each frame's time before the next.
        let steers = self.settings.control.is_some() && request.ending != Ending::Submitted;
        let request = FrameRequest { ending: if steers { Ending::Finished } else { request.ending }, ..request };
        let mut played = session.timed(request, |session, clock| {
            self.work(&mut LensContext { session, resources: &mut resources, request, clock })
        })?;
        let controller = self.settings.control.and(resources.controllers.get_mut(&self.list));
        if let Some(adjustment) = controller.and_then(|controller| controller.observe(played.ms)) {
            played.reports.insert(adjustment);
        }
        session.schedule_state.insert(resources);
        Ok(played)
    }
}
