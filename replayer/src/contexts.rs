//! The live contexts and surfaces of a replay, by their numbers in the trace.

use crate::front::{Copier, Side, Sides};
use crate::platform::{Context, GL, Platform, Surface};
use anyhow::{Context as _, Result, ensure};
use driver::{Live, gl};
use glapi::gl;
use reel::event::{ContextSpec, SurfaceSpec};
use rustc_hash::FxHashMap;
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
    contexts: FxHashMap<u32, (Context, Option<Live>)>,
    surfaces: FxHashMap<u32, Surface>,
    /// The stand-ins for front buffers.
    fronts: FxHashMap<u32, Surface>,
    copier: Option<Copier>,
    /// All 0 while nothing is current.
    binding: Binding,
    no_raster: bool,
}

impl Drop for Contexts {
    fn drop(&mut self) {
        self.release();
    }
}

impl Contexts {
    pub fn new(platform: Rc<Platform>) -> Contexts {
        Contexts {
            platform,
            contexts: FxHashMap::default(),
            surfaces: FxHashMap::default(),
            fronts: FxHashMap::default(),
            copier: None,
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
        let exists = self.contexts.contains_key(&binding.context)
            && [binding.draw, binding.read].iter().all(|id| *id == 0 || self.surfaces.contains_key(id));
        self.binding = Binding::default();
        if exists { self.bind(binding) } else { Ok(()) }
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

    /// The surface's format, if its back is what is being drawn to.
    pub fn shown(&self, id: u32) -> Option<SurfaceSpec> {
        let is_it = self.binding.draw == id && self.binding.sides.draw == Side::Back;
        self.surfaces.get(&id).filter(|_| is_it).map(|surface| surface.spec)
    }

    /// Makes another context current on the surface that is being drawn to. Returns what to resume afterwards.
    pub fn hand_to(&mut self, context: &Context) -> Result<(Binding, SurfaceSpec)> {
        let surface = self.surfaces.get(&self.binding.draw).context("no surface is current")?;
        self.platform.make_current(context, Some(surface), Some(surface))?;
        Ok((self.binding, surface.spec))
    }

    fn release(&mut self) {
        if std::mem::take(&mut self.binding) != Binding::default() {
            self.platform.release();
        }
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
        // The program's threads may have waited for each other in ways that the trace lacks, such as EGL fences.
        if binding.thread != self.binding.thread {
            self.finish();
        }
        if self.binding.sides.draw == Side::Both && binding.sides.draw != Side::Both {
            self.copy_to_front(self.binding.draw)?;
        }
        let wanted = [(binding.draw, binding.sides.draw == Side::Front), (binding.read, binding.sides.reads_front())];
        for (id, is_front) in wanted {
            if is_front && !self.fronts.contains_key(&id) {
                self.copy_to_front(id)?;
            }
        }
        let (context, live) = self
            .contexts
            .get_mut(&binding.context)
            .with_context(|| format!("there is no context {}", binding.context))?;
        let [draw, read] = wanted.map(|(id, is_front)| {
            let surface = self.fronts.get(&id).filter(|_| is_front).or(self.surfaces.get(&id));
            (id != 0).then(|| surface.with_context(|| format!("there is no surface {id}"))).transpose()
        });
        self.platform.make_current(context, draw?, read?)?;
        // SAFETY: it is handed out only while this binding holds.
        live.get_or_insert_with(|| unsafe { Live::new(&GL) });
        self.binding = binding;
        self.confine();
        Ok(())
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

    /// Gives the surface's stand-in for a front buffer, if it needs one, what its back buffer has.
    /// Nothing is current afterwards.
    fn copy_to_front(&mut self, id: u32) -> Result<()> {
        self.finish();
        self.release();
        let Some(back) = self.surfaces.get(&id).filter(|surface| surface.lacks_front()) else { return Ok(()) };
        let front = self.fronts.remove(&id).map_or_else(|| self.platform.surface(back.spec, None), Ok)?;
        let copier = self.copier.take().map_or_else(|| Copier::new(&self.platform), Ok)?;
        self.copier.insert(copier).copy(&self.platform, back, &front)?;
        self.fronts.insert(id, front);
        Ok(())
    }

    /// The size and pixels of the back buffer, if the surface is the current one for drawing and reading.
    pub fn picture(&mut self, id: u32) -> Result<Option<(SurfaceSpec, Vec<u8>)>> {
        let binding = self.binding;
        let Some(spec) =
            self.surfaces.get(&id).filter(|_| [binding.draw, binding.read] == [id; 2]).map(|surface| surface.spec)
        else {
            return Ok(None);
        };
        self.bind(Binding { sides: Sides { read: Side::Back, ..binding.sides }, ..binding })?;
        let rgba = self.live()?.read_window(spec.width, spec.height, 0);
        self.bind(binding).map(|()| Some((spec, rgba)))
    }

    pub fn swap(&mut self, id: u32) -> Result<()> {
        let binding = self.binding;
        self.surfaces.get(&id).filter(|_| binding.draw == id).inspect(|surface| surface.swap());
        if self.fronts.contains_key(&id) {
            self.copy_to_front(id)?;
        }
        self.bind(binding)
    }
}
