//! One worker's way through a split frame.

use super::binning::{Bins, Runs};
use super::board::PICTURE;
use super::dealing::{self, Dealer};
use super::porter::Plane;
use super::scissor::Scissor;
use super::team::{Team, Times, Work};
use super::tiles::{self, Borders, overlap};
use super::{Balance, Script, Settings, Sorting};
use crate::execute::{Session, Shown, Spent, Turn};
use crate::schedules::Schedule;
use anyhow::Result;
use optimizer::split::{Part, Piece, Rectangle};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;

/// Clearing a whole surface has a fast path, which only a small tile beats.
const TILES_TO_CLEAR_APART: usize = 4;
const ONE_PIXEL: Rectangle = [0, 0, 1, 1];

/// How much of the split draws is done. What each step adds is its cost.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Level {
    Calls,
    Geometry,
    Whole,
}

/// A play that is only for measuring. The workers take turns, and the borders stay as they last were in each frame.
#[derive(Clone, Copy)]
pub struct Trial {
    pub level: Level,
    pub is_solo: bool,
}

/// Where a frame's time went.
#[derive(Clone, Default)]
pub struct Shares {
    pub workers: Vec<Times>,
    /// Each with its milliseconds.
    pub tiles: Vec<(Borders, f64)>,
}

/// The frame from its [`Part::Split`] on.
struct Screen {
    size: [i32; 2],
    tiles: Vec<Rectangle>,
    /// A bit for each tile that this worker has taken, and for those that it is drawing now.
    owned: u64,
    drawing: u64,
    keeps: bool,
    /// The part after the split, and the work done when the current tile was taken.
    start: usize,
    work_before: u64,
    dealer: Option<Dealer>,
    ticket: Option<usize>,
    /// The merge has put our strip into the picture, and not into our surface.
    is_merged: bool,
}

pub struct Worker {
    team: Team,
    settings: Settings,
    level: Level,
    /// The first worker keeps the borders there, and moves them unless this is a trial.
    script: Option<(Rc<Script>, bool)>,
    scissor: Scissor,
    bins: Bins,
    runs: Runs,
}

fn bits(mask: u64) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(mask), |mask| Some(mask & mask.wrapping_sub(1)))
        .take_while(|&mask| mask != 0)
        .map(|mask| mask.trailing_zeros() as usize)
}

/// What a worker needs at every step of a frame.
struct Job<'a> {
    session: &'a mut Session,
    turn: Turn<'a>,
    spent: &'a mut Spent,
}

impl Worker {
    pub(super) fn new(team: Team, settings: Settings, level: Level, script: Option<(Rc<Script>, bool)>) -> Worker {
        let (scissor, bins, runs) = Default::default();
        Worker { team, settings, level, script, scissor, bins, runs }
    }

    fn execute(&mut self, job: &mut Job, ops: Range<usize>, work: Work) -> Result<()> {
        let aside = job.spent.aside;
        job.session.execute(job.turn, ops, job.spent)?;
        self.team.leave_out(job.spent.aside - aside);
        self.team.lap(work);
        Ok(())
    }

    fn release(&mut self, job: &mut Job) -> Result<()> {
        if self.scissor.is_held() {
            self.scissor.release(job.session.contexts.live()?);
        }
        Ok(())
    }

    /// A driver may put drawing off until here.
    fn finish(&mut self, job: &mut Job) {
        job.session.contexts.finish();
        self.team.lap(if self.level == Level::Calls { Work::Serial } else { Work::Drawing });
    }

    fn fills_pixels(&self, job: &Job) -> bool {
        self.level == Level::Whole && !job.session.no_raster
    }

    fn work_so_far(&self) -> u64 {
        self.team.spent(Work::State) + self.team.spent(Work::Drawing)
    }

    /// Books the work since the last tile was taken to the one that is being drawn.
    fn close_tile(&mut self, screen: &mut Screen) {
        let spent = self.work_so_far() - std::mem::replace(&mut screen.work_before, self.work_so_far());
        bits(screen.drawing).for_each(|tile| _ = self.team.board.notices().tiles[tile].1.fetch_add(spent, SeqCst));
    }

    /// Returns whether there was one left.
    fn take_tile(&mut self, screen: &mut Screen) -> Result<bool> {
        let tile = if self.settings.balance == Balance::Queue { self.team.ticket()? } else { self.team.index };
        screen.drawing = if tile < screen.tiles.len() { 1 << tile } else { 0 };
        screen.owned |= screen.drawing;
        Ok(screen.drawing != 0)
    }

    /// `None` if the frame does not end by showing the surface that is being drawn to.
    fn split(&mut self, job: &mut Job, keeps: bool, start: usize) -> Result<Option<Screen>> {
        let (parts, board) = (&job.turn.frame.parts, self.team.board.clone());
        let shown = job.session.contexts.shown(job.turn.frame.surface);
        let Some(spec) = shown.filter(|spec| spec.width as usize * spec.height as usize <= board.pixels()) else {
            return Ok(None);
        };
        let (size, [across, down]) = ([spec.width as i32, spec.height as i32], self.settings.grid);
        let borders = board.notices().tiles[..across * down].iter().map(|(borders, _)| borders.each_ref());
        let tiles =
            Vec::from_iter(borders.map(|bits| tiles::pixels(bits.map(|bits| f32::from_bits(bits.load(SeqCst))), size)));
        if self.settings.sorting == Sorting::Triangles {
            let has_bins = self.bins.fill(&self.team, parts, &tiles, size);
            self.team.lap(Work::Binning);
            has_bins.then(|| self.team.meet()).transpose()?;
        }
        // The samples of a pixel cannot be read one by one, and so not merged.
        let assign = self.settings.assign.filter(|_| spec.samples <= 1 && self.team.size > 1);
        let (dealer, work_before) =
            (assign.map(|assign| Dealer::new(assign, self.team.size, parts)), self.work_so_far());
        let mut screen = Screen {
            size,
            tiles,
            owned: 0,
            drawing: 0,
            keeps,
            start,
            work_before,
            dealer,
            ticket: None,
            is_merged: false,
        };
        self.take_tile(&mut screen)?;
        Ok(Some(screen))
    }

    fn draw_in_tiles(&mut self, job: &mut Job, screen: &Screen, piece: &Piece, index: usize) -> Result<()> {
        let is_sorted = self.settings.sorting != Sorting::Nothing;
        for tile in
            bits(screen.drawing).filter(|&tile| !is_sorted || overlap(screen.tiles[tile], piece.bounds).is_some())
        {
            let area = if self.fills_pixels(job) { screen.tiles[tile] } else { ONE_PIXEL };
            let live = job.session.contexts.live()?;
            self.scissor.confine(live, area);
            let Some((place, triangles)) = self.bins.place(index).zip(piece.triangles.as_ref()) else {
                self.execute(job, job.turn.frame.parts[index].ops.clone(), Work::Drawing)?;
                continue;
            };
            self.runs.of_tile(&self.team.board.bins()[place], tile);
            self.team.lap(Work::Binning);
            self.runs.draw(live, triangles);
            self.team.lap(Work::Drawing);
        }
        Ok(())
    }

    fn draw_dealt(&mut self, job: &mut Job, screen: &mut Screen, piece: &Piece, index: usize) -> Result<()> {
        let Some(dealer) = &mut screen.dealer else { return Ok(()) };
        for (triangles, weight) in dealing::batches(piece) {
            let lot = dealer.lot(weight);
            while dealer.has_queue() && screen.ticket.is_none_or(|ticket| ticket < lot) {
                self.finish(job);
                screen.ticket = Some(self.team.ticket()?);
            }
            if lot != screen.ticket.unwrap_or(self.team.index) {
                continue;
            }
            let (fills_pixels, live) = (self.fills_pixels(job), job.session.contexts.live()?);
            if fills_pixels {
                self.scissor.release(live)
            } else {
                self.scissor.confine(live, ONE_PIXEL)
            }
            match triangles.zip(piece.triangles.as_ref()) {
                Some((batch, triangles)) => {
                    self.runs.set([batch].into_iter());
                    self.runs.draw(live, triangles);
                    self.team.lap(Work::Drawing);
                }
                None => self.execute(job, job.turn.frame.parts[index].ops.clone(), Work::Drawing)?,
            }
        }
        Ok(())
    }

    /// Afterwards each worker's strip is right in colour and in depth.
    fn merge(&mut self, job: &mut Job, screen: &mut Screen, sign: i8, is_last: bool) -> Result<()> {
        self.finish(job);
        if !self.fills_pixels(job) {
            return self.team.meet();
        }
        let (team, [width, height]) = (&mut self.team, screen.size);
        let (strip, planes) =
            (screen.tiles[team.index], [Plane::Colour, Plane::Depth].into_iter().zip(team.board.layers_of(team.index)));
        screen.is_merged = is_last;
        // SAFETY: the surface fits the layers. Before the barrier a worker writes only its own, and then only its strip.
        job.session.with_porter(|porter| unsafe {
            planes.clone().for_each(|(plane, layer)| porter.read(plane, [0, 0, width, height], layer));
            team.lap(Work::Merging);
            team.meet()?;
            dealing::merge(&team.board, (team.index, team.size), strip, sign);
            porter.flip(strip, team.board.layers_of(team.index)[0]);
            if is_last {
                let (start, length) = ((strip[1] * width) as usize, ((strip[3] - strip[1]) * width) as usize);
                team.board.layer(PICTURE).add(start).copy_from(team.board.layers_of(team.index)[0].add(start), length);
            } else {
                planes.for_each(|(plane, layer)| porter.write(plane, strip, layer));
            }
            Ok(())
        })?;
        self.team.lap(Work::Merging);
        Ok(())
    }

    /// Gives the first worker the others' tiles, and all of them each other's if the next frame may build on them.
    fn gather(&mut self, job: &mut Job, screen: &Screen) -> Result<()> {
        if !self.fills_pixels(job) || self.team.size == 1 {
            return self.team.meet();
        }
        let (is_first, team) = (self.team.index == 0, &mut self.team);
        let (picture, held) = (team.board.layer(PICTURE), if screen.is_merged { 0 } else { screen.owned });
        let tiles = |mask: u64| bits(mask).filter_map(|tile| screen.tiles.get(tile).copied());
        // SAFETY: the surface fits the layer. Before the barrier a worker writes only its own tiles, and then none does.
        job.session.with_porter(|porter| unsafe {
            for tile in tiles(held).filter(|_| !is_first || screen.keeps) {
                porter.read(Plane::Colour, tile, picture);
                porter.flip(tile, picture);
            }
            team.lap(Work::Merging);
            team.meet()?;
            tiles(!held)
                .filter(|_| is_first || screen.keeps)
                .for_each(|tile| porter.write(Plane::Colour, tile, picture));
            Ok(())
        })?;
        self.team.lap(Work::Merging);
        Ok(())
    }

    fn work(&mut self, job: &mut Job) -> Result<()> {
        let (frame, mut screen, mut next) = (job.turn.frame, None::<Screen>, 0);
        self.execute(job, frame.unmarked(), Work::Serial)?;
        while let Some(marked) = frame.parts.get(next) {
            let (index, ops) = (next, marked.ops.clone());
            next += 1;
            match (marked.split().unwrap_or(&Part::Serial), &mut screen) {
                (&Part::Split { keeps }, _) => screen = self.split(job, keeps, next)?,
                (Part::State { scissors: false }, _) => self.execute(job, ops, Work::State)?,
                (Part::State { .. }, _) => self.release(job).and_then(|()| self.execute(job, ops, Work::State))?,
                (Part::Clear, Some(screen))
                    if screen.dealer.is_none()
                        && screen.drawing.count_ones() == 1
                        && screen.tiles.len() >= TILES_TO_CLEAR_APART
                        && !job.session.no_raster =>
                {
                    self.scissor.confine(job.session.contexts.live()?, screen.tiles[screen.drawing.ilog2() as usize]);
                    self.execute(job, ops, Work::Serial)?;
                }
                (Part::Serial | Part::Clear, _) | (Part::Draw(_), None) => {
                    self.release(job).and_then(|()| self.execute(job, ops, Work::Serial))?
                }
                (Part::Draw(_), _) if self.level == Level::Calls => {}
                (Part::Draw(piece), Some(screen)) if piece.is_dealt && screen.dealer.is_some() => {
                    self.draw_dealt(job, screen, piece, index)?
                }
                (Part::Draw(piece), Some(screen)) => self.draw_in_tiles(job, screen, piece, index)?,
                (&Part::Merge { sign, is_last }, Some(screen)) if screen.dealer.is_some() => {
                    self.merge(job, screen, sign, is_last)?
                }
                (Part::Restore, Some(screen)) => {
                    self.finish(job);
                    self.close_tile(screen);
                    if self.take_tile(screen)? {
                        self.release(job).and_then(|()| self.execute(job, ops, Work::State))?;
                        next = screen.start;
                    } else {
                        screen.drawing = screen.owned;
                    }
                }
                (Part::Merge { .. } | Part::Restore, _) => {}
            }
        }
        self.release(job)?;
        self.finish(job);
        let Some(mut screen) = screen else { return self.team.meet() };
        if self.settings.balance != Balance::Queue {
            self.close_tile(&mut screen);
        }
        self.gather(job, &screen)
    }
}

impl Schedule for Worker {
    fn frame(&mut self, session: &mut Session, turn: Turn) -> Result<Shown> {
        let (board, number) = (self.team.board.clone(), turn.frame.number);
        let borders =
            self.script.as_ref().map(|(script, is_trial)| script.borders(number, self.settings.grid, *is_trial));
        for (borders, (bits, cost)) in borders.iter().flatten().zip(&board.notices().tiles) {
            bits.iter().zip(borders).for_each(|(bits, border)| bits.store(border.to_bits(), SeqCst));
            cost.store(0, SeqCst);
        }
        session.hire_porter()?;
        self.team.start()?;
        let mut clock = 0;
        let mut shown = session.timed(turn, |session, spent| {
            self.work(&mut Job { session, turn, spent })?;
            clock = self.team.clock();
            Ok(())
        })?;
        shown.ms = clock as f64 / 1e6 + shown.swap_ms;
        let workers = self.team.end()?;
        // The other workers' processes are not in this one's time.
        let busy = |times: &Times| times.state + times.serial + times.drawing + times.binning + times.merging;
        shown.cpu_ms += workers[1..].iter().filter(|_| self.settings.in_processes).map(busy).sum::<f64>();
        let costs = board.notices().tiles.iter().map(|(_, cost)| cost.load(SeqCst) as f64 / 1e6);
        let tiles = Vec::from_iter(borders.into_iter().flatten().zip(costs));
        if let (Some((script, false)), Balance::Adaptive) = (&self.script, self.settings.balance) {
            script.move_borders(tiles::adapt(&tiles, self.settings.grid[0]));
        }
        shown.shares = Some(Shares { workers, tiles });
        Ok(shown)
    }
}
