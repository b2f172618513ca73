//! The live contexts and surfaces of a replay, by their numbers in the trace.

use crate::blitter::Blitter;
use crate::front::{self, Side, Sides};
use crate::platform::{Context, GL, Platform, Surface};
use crate::side_thread::SideThread;
use crate::srgb::StandIns;
use anyhow::{Context as _, Result, ensure};
use driver::{Live, gl};
use glapi::gl;
use reel::event::{ContextSpec, SurfaceSpec};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::hash_map::Entry;
use std::rc::Rc;

const MAX_LIVE: usize = 1024;

/// The arguments of a `reelMakeCurrent`, and the sides of the surfaces.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub struct Binding {
    pub context: u32,
    pub draw: u32,
    pub read: u32,
    pub thread: u32,
    pub sides: Sides,
}

pub struct Contexts {
    pub platform: Rc<Platform>,
    /// By context, for those that are current on one. They go before the contexts.
    side_threads: FxHashMap<u32, Rc<SideThread>>,
    /// Whether the trace marks where another thread may count on a context's work, and the contexts that have such work.
    pub trusts_syncs: bool,
    synced: FxHashSet<u32>,
    contexts: FxHashMap<u32, (Context, Option<Live>)>,
    surfaces: FxHashMap<u32, Surface>,
    /// The stand-ins for front buffers.
    fronts: FxHashMap<u32, Surface>,
    srgb: StandIns,
    blitter: Option<Blitter>,
    /// All 0 while nothing is current.
    binding: Binding,
    no_raster: bool,
    /// Asked only once, since a query makes a threaded driver wait.
    is_zink: Option<bool>,
}

fn has_both_sides(surface: &Surface) -> bool {
    surface.is_window() && surface.spec.double
}

impl Drop for Contexts {
    fn drop(&mut self) {
        if self.binding != Binding::default() {
            self.platform.release();
        }
    }
}

impl Contexts {
    pub fn new(platform: Rc<Platform>) -> Contexts {
        Contexts {
            platform,
            side_threads: FxHashMap::default(),
            trusts_syncs: false,
            synced: FxHashSet::default(),
            contexts: FxHashMap::default(),
            surfaces: FxHashMap::default(),
            fronts: FxHashMap::default(),
            srgb: StandIns::default(),
            is_zink: None,
            blitter: None,
            binding: Binding::default(),
            no_raster: false,
        }
    }

    pub fn live(&mut self) -> Result<&mut Live> {
        self.contexts
            .get_mut(&self.binding.context)
            .and_then(|(_, live)| live.as_mut())
            .context("no context is current")
    }

    /// Makes `binding` current whatever another replay on this thread has done, unless it has been destroyed.
    pub fn resume(&mut self, binding: Binding) -> Result<()> {
        self.binding = Binding::default();
        if self.exists(binding) { self.bind(binding) } else { Ok(()) }
    }

    fn exists(&self, binding: Binding) -> bool {
        self.contexts.contains_key(&binding.context)
            && [binding.draw, binding.read].iter().all(|id| *id == 0 || self.surfaces.contains_key(id))
    }

    pub fn binding(&self) -> Binding {
        self.binding
    }

    /// Runs `work` in the context of `binding`, if there still is one.
    pub fn in_binding<T>(&mut self, binding: Binding, work: impl FnOnce(&Live) -> T) -> Option<T> {
        let before = self.binding;
        if before.context != binding.context {
            self.exists(binding).then(|| self.bind(binding).ok())??;
        }
        let result = self.live().ok().map(|live| work(live));
        self.bind(before).ok().and(result)
    }

    /// At a `reelSync`.
    pub fn note_sync(&mut self) {
        self.synced.insert(self.binding.context);
    }

    /// Before another of the program's threads has its turn, which may have waited for this one in a way that is no GL
    /// call, such as an EGL fence.
    pub fn yield_thread(&mut self) {
        if self.synced.remove(&self.binding.context) || !self.trusts_syncs {
            self.finish();
        }
    }

    /// The thread on which the context of `binding` can be current, with no surface, while this one keeps its own.
    /// `None` for a context that has yet to be made current for the first time, which gives it its viewport.
    pub fn side_thread(&mut self, binding: Binding) -> Result<Option<Rc<SideThread>>> {
        let id = binding.context;
        let Some((context, Some(_))) = self.contexts.get(&id).filter(|_| id != self.binding.context) else {
            return Ok(None);
        };
        Ok(Some(match self.side_threads.entry(id) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new.insert(SideThread::start(context.lend())?.into()).clone(),
        }))
    }

    /// Says which context the calls now go to, on a side thread or back from one.
    pub fn assume(&mut self, binding: Binding) {
        self.binding = binding;
    }

    /// The number of the current context.
    pub fn current(&self) -> u32 {
        self.binding.context
    }

    /// A new context like the current one, which shares its objects.
    pub fn sibling(&self) -> Result<Context> {
        let (current, _) = self.contexts.get(&self.binding.context).context("no context is current")?;
        self.platform.context(current.spec, Some(current))
    }

    pub fn drawn_to(&self) -> Option<SurfaceSpec> {
        self.surfaces.get(&self.binding.draw).map(|surface| surface.spec)
    }

    /// Whether the program's swap of this surface waited for the frame to be drawn, on this driver. A software
    /// rasteriser copies the picture to the window.
    pub fn swap_waits(&self, id: u32) -> bool {
        self.platform.traits().rasterizes_on_cpu && self.surfaces.get(&id).is_some_and(|surface| surface.spec.window)
    }

    /// The surface's format, if its back is what is being drawn to.
    pub fn shown(&self, id: u32) -> Option<SurfaceSpec> {
        let is_it = self.binding.draw == id && self.binding.sides.draw == Side::Back;
        self.surfaces.get(&id).filter(|_| is_it).map(|surface| surface.spec)
    }

    /// Makes another context current on the surface that is being drawn to. Returns what to resume afterwards.
    pub fn hand_to(&mut self, context: &Context) -> Result<(Binding, SurfaceSpec)> {
        self.leave_surfaces();
        let surface = self.surfaces.get(&self.binding.draw).context("no surface is current")?;
        self.platform.make_current(context, Some(surface), Some(surface))?;
        Ok((self.binding, surface.spec))
    }

    /// Before the current context stops being current on its surfaces.
    fn leave_surfaces(&mut self) {
        let Binding { context, draw, read, .. } = self.binding;
        if let Some((_, Some(live))) = self.contexts.get(&context) {
            self.srgb.leave(live, context, [draw, read]);
        }
    }

    fn release(&mut self) {
        self.leave_surfaces();
        if std::mem::take(&mut self.binding) != Binding::default() {
            self.platform.release();
        }
    }

    /// Nothing of the program's is current afterwards.
    fn with_blitter(&mut self, work: impl FnOnce(&Blitter, &Contexts) -> Result<()>) -> Result<()> {
        self.release();
        let blitter = self.blitter.take().map_or_else(|| Blitter::new(&self.platform), Ok)?;
        let result = work(&blitter, self);
        self.platform.release();
        self.blitter = Some(blitter);
        result
    }

    /// Makes the current context anew if it is not of the profile that the program got. Asking for the same does not
    /// ensure that: Mesa gives GL 3.1 with compatibility through GLX, and without through EGL. Nothing has been done in
    /// the context yet.
    pub fn ensure_profile(&mut self, is_core: bool) -> Result<()> {
        let (binding, has_fixed_function) = (self.binding, self.live()?.fixed_function);
        let (old, _) = &self.contexts[&binding.context];
        if has_fixed_function != is_core || old.spec.flags & ContextSpec::FORWARD_COMPATIBLE != 0 {
            return Ok(());
        }
        // Profiles can be asked for from 3.2 on.
        let (major, minor) = (old.spec.major, old.spec.minor).max((3, 2));
        let spec = ContextSpec { major, minor, profile: if is_core { 1 } else { 2 }, ..old.spec };
        let context = self.platform.context(spec, Some(old))?;
        self.destroy(binding.context);
        self.contexts.insert(binding.context, (context, None));
        self.bind(binding)
    }

    pub fn create(&mut self, id: u32, share: u32, spec: ContextSpec) -> Result<()> {
        ensure!(self.contexts.len() < MAX_LIVE, "the trace is over the limit of {MAX_LIVE} contexts at one time");
        self.destroy(id);
        let context = self.platform.context(spec, self.contexts.get(&share).map(|(context, _)| context))?;
        self.contexts.insert(id, (context, None));
        Ok(())
    }

    pub fn destroy(&mut self, id: u32) {
        if self.binding.context == id {
            self.release();
        }
        self.srgb.forget_context(id);
        self.side_threads.remove(&id);
        self.contexts.remove(&id);
    }

    /// Makes a surface, or resizes it.
    pub fn surface(&mut self, id: u32, spec: SurfaceSpec) -> Result<()> {
        ensure!(self.surfaces.len() < MAX_LIVE, "the trace is over the limit of {MAX_LIVE} surfaces at one time");
        if self.surfaces.get(&id).is_some_and(|surface| surface.spec == spec) {
            return Ok(());
        }
        let binding = self.binding;
        let old = self.destroy_surface(id);
        self.surfaces.insert(id, self.platform.surface(spec, old)?);
        self.with_blitter(|blitter, contexts| blitter.clear(&contexts.platform, &contexts.surfaces[&id]))?;
        self.bind(binding)
    }

    pub fn destroy_surface(&mut self, id: u32) -> Option<Surface> {
        if [self.binding.draw, self.binding.read].contains(&id) {
            self.release();
        }
        self.fronts.remove(&id);
        self.surfaces.remove(&id)
    }

    pub fn bind(&mut self, binding: Binding) -> Result<()> {
        if binding == self.binding || binding.context == 0 {
            return Ok(());
        }
        if binding.thread != self.binding.thread {
            self.yield_thread();
        }
        self.side_threads.remove(&binding.context);
        if self.binding.sides.draw == Side::Both && binding.sides.draw != Side::Both {
            self.copy_to_front(self.binding.draw)?;
        }
        let wanted = [(binding.draw, binding.sides.draw == Side::Front), (binding.read, binding.sides.reads_front())];
        for (id, is_front) in wanted {
            if is_front && !self.fronts.contains_key(&id) {
                self.copy_to_front(id)?;
            }
        }
        self.leave_surfaces();
        let (context, live) = self
            .contexts
            .get_mut(&binding.context)
            .with_context(|| format!("there is no context {}", binding.context))?;
        let [draw, read] = wanted.map(|(id, is_front)| {
            let surface = self.fronts.get(&id).filter(|_| is_front).or(self.surfaces.get(&id));
            (id != 0).then(|| surface.with_context(|| format!("there is no surface {id}"))).transpose()
        });
        let (draw, read) = (draw?, read?);
        self.platform.make_current(context, draw, read)?;
        // SAFETY: it is handed out only while this binding holds.
        let live = live.get_or_insert_with(|| unsafe { Live::new(&GL) });
        if live.version.es {
            let lacking = [(binding.draw, draw), (binding.read, read)]
                .map(|(id, surface)| surface.filter(|surface| surface.lacks_srgb()).map(|surface| (id, surface.spec)));
            self.srgb.enter(live, binding.context, lacking);
        } else if let Some(surface) = draw.filter(|_| self.platform.has_windows()) {
            live.with_window(|| front::redirect(live, binding.sides, has_both_sides(surface)));
        }
        self.binding = binding;
        self.confine();
        Ok(())
    }

    /// After the program has chosen the front or the back.
    pub fn redirect_sides(&mut self) -> Result<()> {
        let (sides, has_both) = (self.binding.sides, self.surfaces.get(&self.binding.draw).is_some_and(has_both_sides));
        self.live().map(|live| front::redirect(live, sides, has_both))
    }

    /// From now on, every context draws one pixel at most. Unlike an empty scissor or discarding primitives,
    /// that gives a driver no excuse to skip the geometry, and it works in every version of GL.
    pub fn suppress_raster(&mut self) {
        self.no_raster = true;
    }

    fn confine(&mut self) {
        if let (true, Ok(live)) = (self.no_raster, self.live()) {
            // SAFETY: no pointers.
            unsafe {
                gl!(live, glEnable(gl::SCISSOR_TEST));
                gl!(live, glScissor(0, 0, 1, 1));
            }
        }
    }

    pub fn finish(&mut self) {
        if let Ok(live) = self.live() {
            // SAFETY: no pointers.
            unsafe { gl!(live, glFinish()) };
        }
    }

    /// Call before a texture upload. zink lets one overtake earlier draws and blits that use the texture, if they are
    /// still queued for its driver thread (Mesa 25.0).
    pub fn keep_upload_in_order(&mut self) {
        if self.is_zink.is_none() {
            self.is_zink = self.live().ok().map(|live| live.string(gl::RENDERER).starts_with("zink"));
        }
        if self.is_zink == Some(true) {
            self.finish();
        }
    }

    /// Gives the surface's stand-in for a front buffer, if it needs one, what its back buffer has.
    /// Nothing is current afterwards.
    fn copy_to_front(&mut self, id: u32) -> Result<()> {
        self.finish();
        self.release();
        let Some(back) = self.surfaces.get(&id).filter(|surface| surface.lacks_front()) else { return Ok(()) };
        let front = self.fronts.remove(&id).map_or_else(|| self.platform.surface(back.spec, None), Ok)?;
        self.with_blitter(|blitter, contexts| blitter.copy(&contexts.platform, &contexts.surfaces[&id], &front))?;
        self.fronts.insert(id, front);
        Ok(())
    }

    /// Runs `work` with the current context on one side of a surface, whichever it was on. `None` without either.
    fn on_surface<T>(&mut self, id: u32, read: Side, work: impl FnOnce(&Live, &Surface) -> T) -> Result<Option<T>> {
        let binding = self.binding;
        if binding.context == 0 || !self.surfaces.contains_key(&id) {
            return Ok(None);
        }
        self.bind(Binding { draw: id, read: id, sides: Sides { read, ..binding.sides }, ..binding })?;
        let (_, live) = &self.contexts[&binding.context];
        let result = live.as_ref().map(|live| work(live, &self.surfaces[&id]));
        self.bind(binding).map(|()| result)
    }

    /// The format and the pixels of a surface's back buffer, or of its `front` buffer.
    pub fn picture(&mut self, id: u32, front: bool) -> Result<Option<(SurfaceSpec, Vec<u8>)>> {
        let sides = self.binding.sides;
        // Headless, the front is a surface of its own. A window has both, and its read buffer is chosen below.
        let side = if self.surfaces.get(&id).is_some_and(Surface::lacks_front) {
            if front { Side::Front } else { Side::Back }
        } else {
            sides.read
        };
        let picture = self.on_surface(id, side, |live, surface| {
            let whole = [0, 0, surface.spec.width as i32, surface.spec.height as i32];
            let rgba = live.with_shown_buffer(front && has_both_sides(surface), || {
                live.take_error();
                // A surface that cannot be read has no picture. A black one would equal every other.
                Some(live.read_rgba(whole, 0)).filter(|_| live.take_error() == 0)
            });
            Some((surface.spec, rgba?))
        });
        Ok(picture?.flatten())
    }

    pub fn swap(&mut self, id: u32) -> Result<()> {
        let binding = self.binding;
        // EGL swaps only the surface that is being drawn to.
        if self.surfaces.get(&id).is_some_and(Surface::is_window) && binding.context != 0 {
            self.bind(Binding { draw: id, read: if binding.read == 0 { id } else { binding.read }, ..binding })?;
            if let Some((_, Some(live))) = self.contexts.get(&binding.context) {
                self.srgb.write_back(live, binding.context, id);
            }
            self.surfaces[&id].swap();
        } else if let Ok(live) = self.live() {
            // As a window's swap does.
            // SAFETY: no pointers.
            unsafe { gl!(live, glFlush()) };
        }
        if self.fronts.contains_key(&id) {
            self.copy_to_front(id)?;
        }
        self.bind(binding)
    }
}
