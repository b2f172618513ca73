//! One worker's way through a split frame.

use super::binning::{Bins, Runs};
use super::copier::{Plane, make_copier, with_copier};
use super::dealing::{self, Dealer};
use super::exchange::{Exchange, Stages};
use super::scissor::Scissor;
use super::shared::PICTURE;
use super::sync::{Times, Work, WorkerSync};
use super::tiles::{self, Borders, Tiling};
use super::{Balance, Settings, Sorting};
use crate::commands::Frame;
use crate::execute::{Executor, FrameClock, FrameRequest, Session};
use crate::flight::Ending;
use crate::played::PlayedFrame;
use anyhow::{Result, ensure};
use reel::marks::{MOST_EXCHANGED_BYTES, Piece, RenderPass, SplitMark};
use reel::{Rectangle, Size};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;

/// Clearing a whole surface has a fast path, which only a small tile beats.
const TILES_TO_CLEAR_APART: usize = 4;
const ONE_PIXEL: Rectangle = Rectangle::from_gl([0, 0, 1, 1]);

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
    /// Those of the window or the render pass that took longest, each with its milliseconds.
    pub tiles: Vec<(Borders, f64)>,
}

/// A target that is split: the window from [`SplitMark::Split`] on, or that of a render pass.
#[derive(Default)]
struct Screen {
    /// The number of that pass.
    pass: Option<usize>,
    bins: Bins,
    size: Size,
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
    sync: WorkerSync,
    settings: Settings,
    level: Level,
    /// The first worker keeps the borders there, and moves them unless this is a trial.
    tiling: Option<(Rc<Tiling>, bool)>,
    scissor: Scissor,
    runs: Runs,
}

fn bits(mask: u64) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(mask), |mask| Some(mask & mask.wrapping_sub(1)))
        .take_while(|&mask| mask != 0)
        .map(|mask| mask.trailing_zeros() as usize)
}

/// What a worker needs at every step of a frame.
struct WorkerContext<'a> {
    session: &'a mut Session,
    request: FrameRequest<'a>,
    clock: &'a mut FrameClock,
}

impl Worker {
    pub(super) fn new(
        sync: WorkerSync,
        settings: Settings,
        level: Level,
        tiling: Option<(Rc<Tiling>, bool)>,
    ) -> Worker {
        let (scissor, runs) = Default::default();
        Worker { sync, settings, level, tiling, scissor, runs }
    }

    fn execute(&mut self, context: &mut WorkerContext, ops: Range<usize>, work: Work) -> Result<()> {
        let aside = context.clock.aside;
        context.session.execute(context.request, ops, context.clock)?;
        self.sync.leave_out(context.clock.aside - aside);
        self.sync.lap(work);
        Ok(())
    }

    fn release(&mut self, context: &mut WorkerContext) -> Result<()> {
        if self.scissor.is_held() {
            self.scissor.release(context.session.contexts.live()?);
        }
        Ok(())
    }

    /// A driver may put drawing off until here.
    fn finish(&mut self, context: &mut WorkerContext) {
        context.session.contexts.finish();
        self.sync.lap(if self.level == Level::Calls { Work::Serial } else { Work::Drawing });
    }

    fn fills_pixels(&self, context: &WorkerContext) -> bool {
        self.level == Level::Whole && !context.session.no_raster
    }

    fn work_so_far(&self) -> u64 {
        self.sync.spent(Work::State) + self.sync.spent(Work::Drawing)
    }

    /// Books the work since the last tile was taken to the one that is being drawn.
    fn close_tile(&mut self, screen: &mut Screen) {
        let work = self.work_so_far().saturating_sub(std::mem::replace(&mut screen.work_before, self.work_so_far()));
        let slots = self.sync.shared.counters().tiles(screen.pass);
        bits(screen.drawing).filter_map(|tile| slots.get(tile)).for_each(|(_, cost)| _ = cost.fetch_add(work, SeqCst));
    }

    /// Returns whether there was one left.
    fn take_tile(&mut self, screen: &mut Screen) -> Result<bool> {
        let tile = if self.settings.balance == Balance::Queue { self.sync.ticket()? } else { self.sync.index };
        screen.drawing = if tile < screen.tiles.len() { 1 << tile } else { 0 };
        screen.owned |= screen.drawing;
        Ok(screen.drawing != 0)
    }

    /// Cuts a target into its tiles, and bins its triangles to them.
    fn screen(&mut self, frame: &Frame, pass: Option<usize>, size: Size, grid: [usize; 2]) -> Result<Screen> {
        let mut borders = tiles::even(grid);
        for (borders, (bits, _)) in borders.iter_mut().zip(self.sync.shared.counters().tiles(pass)) {
            *borders = bits.each_ref().map(|bits| f32::from_bits(bits.load(SeqCst)));
        }
        let (tiles, mut bins) =
            (Vec::from_iter(borders.into_iter().map(|tile| tiles::pixels(tile, size))), Bins::default());
        if self.settings.sorting == Sorting::Triangles {
            let has_bins = bins.fill(&self.sync, &frame.parts, pass, &tiles, size);
            self.sync.lap(Work::Binning);
            if has_bins {
                self.sync.meet()?;
            }
        }
        Ok(Screen { pass, bins, size, tiles, work_before: self.work_so_far(), ..Screen::default() })
    }

    /// `None` if the frame does not end by showing the surface that is being drawn to.
    fn split(&mut self, context: &mut WorkerContext, keeps: bool, start: usize) -> Result<Option<Screen>> {
        let (frame, room) = (context.request.frame, self.sync.shared.pixels());
        let shown = context.session.contexts.shown(frame.surface);
        let Some(spec) = shown.filter(|spec| spec.width as usize * spec.height as usize <= room) else {
            return Ok(None);
        };
        // The samples of a pixel cannot be read one by one, and so not merged.
        let assign = self.settings.assign.filter(|_| spec.samples <= 1 && self.sync.size > 1);
        let dealer = assign.map(|assign| Dealer::new(assign, self.sync.size, &frame.parts));
        let mut screen = Screen { keeps, start, dealer, ..self.screen(frame, None, spec.size(), self.settings.grid)? };
        self.take_tile(&mut screen)?;
        Ok(Some(screen))
    }

    fn open(&mut self, frame: &Frame, pass: &RenderPass) -> Result<Screen> {
        let screen = self.screen(frame, Some(pass.number), pass.size, self.settings.grid_of_pass())?;
        Ok(Screen { owned: 1 << self.sync.index, drawing: 1 << self.sync.index, ..screen })
    }

    /// Afterwards every worker has all of the pass's images. Returns the work that the pass took.
    fn close(&mut self, context: &mut WorkerContext, pass: &RenderPass, mut screen: Screen) -> Result<u64> {
        self.release(context)?;
        self.finish(context);
        let work = self.work_so_far() - screen.work_before;
        self.close_tile(&mut screen);
        if !self.fills_pixels(context) || self.sync.size == 1 {
            return self.sync.meet().and(Ok(work));
        }
        ensure!(pass.bytes() <= MOST_EXCHANGED_BYTES, "a render pass is too large for the workers to exchange");
        let exchange = Exchange { pass, tiles: &screen.tiles, memory: self.sync.shared.exchange(pass.number) };
        let mut stages = context.session.schedule_state.remove::<Stages>().unwrap_or_default();
        let (current, live) = (context.session.contexts.current(), context.session.contexts.live()?);
        // SAFETY: the tiles cover the pass once. Before the barrier a worker writes only its own, and then none does.
        unsafe {
            exchange.give(live, self.sync.index);
            self.sync.lap(Work::Merging);
            self.sync.meet()?;
            exchange.take(live, self.sync.index, &mut stages, current);
        }
        context.session.schedule_state.insert(stages);
        context.session.contexts.finish();
        self.sync.lap(Work::Merging);
        Ok(work)
    }

    fn draw_in_tiles(
        &mut self,
        context: &mut WorkerContext,
        screen: &Screen,
        piece: &Piece,
        index: usize,
    ) -> Result<()> {
        let is_sorted = self.settings.sorting != Sorting::Nothing;
        for tile in
            bits(screen.drawing).filter(|&tile| !is_sorted || screen.tiles[tile].overlap(piece.bounds).is_some())
        {
            let area = if self.fills_pixels(context) { screen.tiles[tile] } else { ONE_PIXEL };
            let live = context.session.contexts.live()?;
            self.scissor.confine(live, area);
            let Some((place, triangles)) = screen.bins.place(index).zip(piece.triangles.as_ref()) else {
                self.execute(context, context.request.frame.parts[index].ops.clone(), Work::Drawing)?;
                continue;
            };
            self.runs.of_tile(&self.sync.shared.bins()[place], tile);
            self.sync.lap(Work::Binning);
            self.runs.draw(live, triangles);
            self.sync.lap(Work::Drawing);
        }
        Ok(())
    }

    fn draw_dealt(
        &mut self,
        context: &mut WorkerContext,
        screen: &mut Screen,
        piece: &Piece,
        index: usize,
    ) -> Result<()> {
        let Some(dealer) = &mut screen.dealer else { return Ok(()) };
        for (triangles, weight) in dealing::batches(piece) {
            let lot = dealer.lot(weight);
            while dealer.has_queue() && screen.ticket.is_none_or(|ticket| ticket < lot) {
                self.finish(context);
                screen.ticket = Some(self.sync.ticket()?);
            }
            if lot != screen.ticket.unwrap_or(self.sync.index) {
                continue;
            }
            let (fills_pixels, live) = (self.fills_pixels(context), context.session.contexts.live()?);
            if fills_pixels {
                self.scissor.release(live)
            } else {
                self.scissor.confine(live, ONE_PIXEL)
            }
            match triangles.zip(piece.triangles.as_ref()) {
                Some((batch, triangles)) => {
                    self.runs.set([batch].into_iter());
                    self.runs.draw(live, triangles);
                    self.sync.lap(Work::Drawing);
                }
                None => self.execute(context, context.request.frame.parts[index].ops.clone(), Work::Drawing)?,
            }
        }
        Ok(())
    }

    /// Afterwards each worker's strip is right in colour and in depth.
    fn merge(&mut self, context: &mut WorkerContext, screen: &mut Screen, sign: i8, is_last: bool) -> Result<()> {
        self.finish(context);
        if !self.fills_pixels(context) {
            return self.sync.meet();
        }
        let (sync, whole, width) = (&mut self.sync, Rectangle::from(screen.size), screen.size.width as i32);
        let (strip, planes) = (
            screen.tiles[sync.index],
            [Plane::Colour, Plane::Depth].into_iter().zip(sync.shared.layers_of(sync.index)),
        );
        screen.is_merged = is_last;
        // SAFETY: the surface fits the layers. Before the barrier a worker writes only its own, and then only its strip.
        with_copier(context.session, |copier| unsafe {
            planes.clone().for_each(|(plane, layer)| copier.read(plane, whole, layer));
            sync.lap(Work::Merging);
            sync.meet()?;
            dealing::merge(&sync.shared, (sync.index, sync.size), strip, sign);
            copier.flip(strip, sync.shared.layers_of(sync.index)[0]);
            if is_last {
                let (start, length) = ((strip.bottom * width) as usize, (strip.height() * width) as usize);
                sync.shared
                    .layer(PICTURE)
                    .add(start)
                    .copy_from(sync.shared.layers_of(sync.index)[0].add(start), length);
            } else {
                planes.for_each(|(plane, layer)| copier.write(plane, strip, layer));
            }
            Ok(())
        })?;
        self.sync.lap(Work::Merging);
        Ok(())
    }

    /// Gives the first worker the others' tiles, and all of them each other's if the next frame may build on them.
    fn gather(&mut self, context: &mut WorkerContext, screen: &Screen) -> Result<()> {
        if !self.fills_pixels(context) || self.sync.size == 1 {
            return self.sync.meet();
        }
        let (is_first, sync) = (self.sync.index == 0, &mut self.sync);
        let (picture, held) = (sync.shared.layer(PICTURE), if screen.is_merged { 0 } else { screen.owned });
        let tiles = |mask: u64| bits(mask).filter_map(|tile| screen.tiles.get(tile).copied());
        // SAFETY: the surface fits the layer. Before the barrier a worker writes only its own tiles, and then none does.
        with_copier(context.session, |copier| unsafe {
            for tile in tiles(held).filter(|_| !is_first || screen.keeps) {
                copier.read(Plane::Colour, tile, picture);
                copier.flip(tile, picture);
            }
            sync.lap(Work::Merging);
            sync.meet()?;
            tiles(!held)
                .filter(|_| is_first || screen.keeps)
                .for_each(|tile| copier.write(Plane::Colour, tile, picture));
            Ok(())
        })?;
        self.sync.lap(Work::Merging);
        Ok(())
    }

    fn work(&mut self, context: &mut WorkerContext) -> Result<()> {
        let (frame, mut screen, mut next) = (context.request.frame, None::<Screen>, 0);
        let mut open = None::<(&RenderPass, Screen)>;
        self.execute(context, frame.unmarked(), Work::Serial)?;
        while let Some(marked) = frame.parts.get(next) {
            let (index, ops) = (next, marked.ops.clone());
            next += 1;
            let target = open.as_mut().map(|(_, screen)| screen).or(screen.as_mut());
            match (marked.mark.split().unwrap_or(&SplitMark::Serial), target) {
                (&SplitMark::Split { keeps }, _) => screen = self.split(context, keeps, next)?,
                (SplitMark::Open(pass), _) => open = Some((pass, self.open(frame, pass)?)),
                (SplitMark::Close, _) => {
                    let work = open.take().map_or(Ok(0), |(pass, screen)| self.close(context, pass, screen))?;
                    screen.iter_mut().for_each(|window| window.work_before += work);
                }
                (SplitMark::State { scissors: false }, _) => self.execute(context, ops, Work::State)?,
                (SplitMark::State { .. }, _) => {
                    self.release(context).and_then(|()| self.execute(context, ops, Work::State))?
                }
                (&SplitMark::Clear { is_scissored }, Some(screen))
                    if screen.dealer.is_none()
                        && screen.drawing.count_ones() == 1
                        && (is_scissored || screen.tiles.len() >= TILES_TO_CLEAR_APART)
                        && !context.session.no_raster =>
                {
                    self.scissor
                        .confine(context.session.contexts.live()?, screen.tiles[screen.drawing.ilog2() as usize]);
                    self.execute(context, ops, if is_scissored { Work::Drawing } else { Work::Serial })?;
                }
                (SplitMark::Serial | SplitMark::Clear { .. }, _) | (SplitMark::Draw(_), None) => {
                    self.release(context).and_then(|()| self.execute(context, ops, Work::Serial))?
                }
                (SplitMark::Draw(_), _) if self.level == Level::Calls => {}
                (SplitMark::Draw(piece), Some(screen)) if piece.is_dealt && screen.dealer.is_some() => {
                    self.draw_dealt(context, screen, piece, index)?
                }
                (SplitMark::Draw(piece), Some(screen)) => self.draw_in_tiles(context, screen, piece, index)?,
                (&SplitMark::Merge { sign, is_last }, Some(screen)) if screen.dealer.is_some() => {
                    self.merge(context, screen, sign, is_last)?
                }
                (SplitMark::Restore, Some(screen)) => {
                    self.finish(context);
                    self.close_tile(screen);
                    if self.take_tile(screen)? {
                        self.release(context).and_then(|()| self.execute(context, ops, Work::State))?;
                        next = screen.start;
                    } else {
                        screen.drawing = screen.owned;
                    }
                }
                (SplitMark::Merge { .. } | SplitMark::Restore, _) => {}
            }
        }
        self.release(context)?;
        self.finish(context);
        let Some(mut screen) = screen else { return self.sync.meet() };
        if self.settings.balance != Balance::Queue {
            self.close_tile(&mut screen);
        }
        self.gather(context, &screen)
    }
}

/// The tiles that a frame's window or one of its render passes has.
struct Tiled {
    pass: Option<usize>,
    key: tiles::Key,
    columns: usize,
    borders: Vec<Borders>,
}

impl Worker {
    /// The first worker tells the others the frame's borders.
    fn publish_borders(&self, frame: &Frame) -> Vec<Tiled> {
        let Some((tiling, is_trial)) = &self.tiling else { return Vec::new() };
        let passes = frame.parts.iter().filter_map(|marked| match marked.mark.split()? {
            SplitMark::Open(pass) => Some((Some(pass.number), Some(pass.key), self.settings.grid_of_pass())),
            _ => None,
        });
        let publish = |(pass, key, grid): (Option<usize>, tiles::Key, [usize; 2])| {
            let borders = tiling.borders(frame.number, key, grid, *is_trial);
            for (borders, (bits, cost)) in borders.iter().zip(self.sync.shared.counters().tiles(pass)) {
                bits.iter().zip(borders).for_each(|(bits, border)| bits.store(border.to_bits(), SeqCst));
                cost.store(0, SeqCst);
            }
            Tiled { pass, key, columns: grid[0], borders }
        };
        [(None, None, self.settings.grid)].into_iter().chain(passes).map(publish).collect()
    }

    /// Lets the borders follow the frame's costs. Returns the tiles of the target that took longest, with those.
    fn move_borders(&self, targets: Vec<Tiled>) -> Vec<(Borders, f64)> {
        let with_costs = |Tiled { pass, key, columns, borders }| {
            let costs = self.sync.shared.counters().tiles(pass).iter().map(|(_, cost)| cost.load(SeqCst) as f64 / 1e6);
            let (tiles, balance) = (Vec::from_iter(borders.into_iter().zip(costs)), self.settings.balance);
            if let Some((tiling, false)) = &self.tiling
                && (balance == Balance::Adaptive || balance == Balance::Queue && pass.is_some())
                && !tiles.is_empty()
            {
                tiling.move_borders(key, tiles::adapt(&tiles, columns));
            }
            tiles
        };
        let total = |tiles: &[(Borders, f64)]| tiles.iter().map(|(_, cost)| cost).sum::<f64>();
        targets.into_iter().map(with_costs).max_by(|a, b| total(a).total_cmp(&total(b))).unwrap_or_default()
    }
}

impl Executor for Worker {
    fn submit(&mut self, session: &mut Session, request: FrameRequest) -> Result<PlayedFrame> {
        let targets = self.publish_borders(request.frame);
        make_copier(session)?;
        self.sync.start()?;
        let (mut nanoseconds, request) = (0, FrameRequest { ending: Ending::Finished, ..request });
        let mut played = session.timed(request, |session, clock| {
            self.work(&mut WorkerContext { session, request, clock })?;
            nanoseconds = self.sync.clock();
            Ok(())
        })?;
        played.ms = nanoseconds as f64 / 1e6 + played.swap_ms;
        played.submit_ms = played.ms;
        let workers = self.sync.end()?;
        // The other workers' processes are not in this one's time.
        let busy = |times: &Times| times.state + times.serial + times.drawing + times.binning + times.merging;
        played.all_cores_ms += workers[1..].iter().filter(|_| self.settings.in_processes).map(busy).sum::<f64>();
        let tiles = self.move_borders(targets);
        played.reports.insert(Shares { workers, tiles });
        Ok(played)
    }
}
