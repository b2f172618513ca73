//! The driver's side of a probe replay: it answers the optimizer's questions about each draw.

mod interface;
mod scratch;
mod setup;
mod target;

pub use target::draw_buffers;

use crate::commands::{CommandBuffer, Frame};
use crate::execute::{FrameClock, FrameRequest, Session};
use crate::flight::Ending;
use crate::played::Watch;
use crate::undo::{Undo, delete, generate};
use anyhow::Result;
use driver::{Live, gl};
use glam::Vec4;
use glapi::{f, gl};
use glstate::live::{DepthState, Driver, FixedVertex, Interface, Matrices, Setup, Trial};
use reel::event::SurfaceSpec;
use reel::{Calls, Rectangle};
use scratch::Scratch;

/// Room for the positions of one draw. A larger one has no known footprint.
const CAPTURE_BYTES: usize = 64 << 20;
/// The least alpha that comes to 255 in eight bits.
const NEARLY_OPAQUE: f32 = 254.6 / 255.0;

pub struct Probe<'a> {
    session: &'a mut Session,
    on_frame: &'a dyn Fn(u64),
    /// Objects of ours in the current context. None outlives a stretch, so none meets a name of the program's.
    queries: Vec<u32>,
    scratch: Option<Scratch>,
    capture: Option<(u32, usize)>,
}

pub fn query_result(live: &Live, query: u32) -> u64 {
    let mut result = 0u32;
    // SAFETY: with no query buffer bound, the driver writes one integer.
    unsafe {
        let buffer = live.bound(glapi::Target::Query);
        let bind = |name: u32| (buffer != 0).then(|| gl!(live, glBindBuffer(gl::QUERY_BUFFER, name)));
        bind(0);
        gl!(live, glGetQueryObjectuiv(query, gl::QUERY_RESULT, &raw mut result));
        bind(buffer);
    }
    result.into()
}

impl<'a> Probe<'a> {
    /// `on_frame` is told the number of each frame that is done.
    pub fn new(session: &'a mut Session, on_frame: &'a dyn Fn(u64)) -> Probe<'a> {
        Probe { session, on_frame, queries: Vec::new(), scratch: None, capture: None }
    }

    fn live(&mut self) -> Result<&Live> {
        Ok(self.session.contexts.live()?)
    }

    /// Makes the draw inside a query, which it returns.
    fn queried(&mut self, target: u32, draw: impl FnOnce(&mut Self) -> Result<()>) -> Result<u32> {
        let query = generate(self.live()?, f::glGenQueries);
        // SAFETY: no pointers.
        unsafe { gl!(self.live()?, glBeginQuery(target, query)) };
        draw(self)?;
        // SAFETY: no pointers.
        unsafe { gl!(self.live()?, glEndQuery(target)) };
        Ok(query)
    }

    /// Captures into a buffer of `bytes`. `None` if the positions may not have fitted.
    fn capture_into(&mut self, draw: &Calls, mode: u32, bytes: usize) -> Result<Option<Vec<Vec4>>> {
        const TARGET: u32 = gl::TRANSFORM_FEEDBACK_BUFFER;
        let (known, mut undo) = (self.capture, Undo::default());
        let live = self.live()?;
        let (buffer, size) = known.unwrap_or_else(|| (generate(live, f::glGenBuffers), 0));
        undo.switch(live, gl::RASTERIZER_DISCARD, true);
        undo.set(
            live,
            f::glBindBuffer,
            &[TARGET, buffer],
            &[TARGET, live.integer(gl::TRANSFORM_FEEDBACK_BUFFER_BINDING)],
        );
        undo.set(live, f::glBindBufferBase, &[TARGET, 0, buffer], &[TARGET, 0, 0]);
        if size < bytes {
            // SAFETY: there is no data to read.
            unsafe { gl!(live, glBufferData(TARGET, bytes, 0, gl::STREAM_READ)) };
        }
        self.capture = Some((buffer, size.max(bytes)));
        let query = self.queried(gl::TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN, |probe| {
            // SAFETY: no pointers.
            unsafe { gl!(probe.live()?, glBeginTransformFeedback(mode)) };
            probe.run(draw)?;
            // SAFETY: no pointers.
            unsafe { gl!(probe.live()?, glEndTransformFeedback()) };
            Ok(())
        })?;
        let (live, corners) =
            (self.live()?, [gl::POINTS, gl::LINES, gl::TRIANGLES].iter().take_while(|&&kind| kind <= mode).count());
        let written = query_result(live, query) as usize * corners * size_of::<Vec4>();
        delete(live, f::glDeleteQueries, &[query]);
        let fits = written + corners * size_of::<Vec4>() <= size.max(bytes);
        let captured = live.buffer_bytes(TARGET, 0, written as u64).filter(|_| fits);
        undo.run(live);
        let position =
            |bytes: &[u8; 16]| Vec4::from_array(std::array::from_fn(|at| f32::from_le_bytes(bytes.as_chunks().0[at])));
        Ok(captured.map(|bytes| bytes.as_chunks().0.iter().map(position).collect()))
    }

    /// Makes the draw into cleared pixels of our own, under `change`, and reads the rectangle.
    fn aside(&mut self, draw: &Calls, rectangle: Rectangle, change: impl FnOnce(&Live, &mut Undo)) -> Result<Vec<u8>> {
        let (live, mut undo) = (self.session.contexts.live()?, Undo::default());
        let rectangle =
            self.scratch.get_or_insert_with(|| Scratch::new(live)).enter(live, rectangle.to_gl(), &mut undo);
        change(live, &mut undo);
        self.run(draw)?;
        let live = self.live()?;
        let pixels = live.read_rgba(rectangle, 0);
        undo.run(live);
        Ok(pixels)
    }
}

impl Driver for Probe<'_> {
    fn run(&mut self, calls: &Calls) -> Result<()> {
        let mut commands = CommandBuffer::partial();
        if !calls.is_empty() {
            self.session.compile(&mut commands, calls)?;
        }
        let execute = |session: &mut Session, frame: &Frame| {
            let request = FrameRequest {
                commands: &commands,
                frame,
                checked: true,
                watch: Watch::default(),
                ending: Ending::Submitted,
            };
            session.execute(request, frame.ops.clone(), &mut FrameClock::default())
        };
        match commands.frames.first() {
            Some(frame) if calls.is_frame() => {
                execute(self.session, frame)?;
                self.session.contexts.swap(frame.surface)?;
                (self.on_frame)(frame.number);
            }
            Some(part) => {
                self.session.cursor.frame = part.number;
                execute(self.session, part)?;
            }
            None => {}
        }
        Ok(())
    }

    fn setup(&mut self) -> Result<Setup> {
        let window = self.session.contexts.drawn_to().map(SurfaceSpec::size).unwrap_or_default();
        Ok(setup::setup(self.live()?, window))
    }

    fn matrices(&mut self) -> Result<Option<Matrices>> {
        self.live().map(setup::matrices)
    }

    fn fixed_vertex(&mut self) -> Result<Option<FixedVertex>> {
        self.live().map(setup::fixed_vertex)
    }

    fn interface(&mut self) -> Result<Interface> {
        self.live().map(interface::interface)
    }

    fn capture(&mut self, draw: &Calls, mode: u32) -> Result<Option<Vec<Vec4>>> {
        let (is_unlinked, live) = (!self.session.unlinked.is_empty(), self.live()?);
        // Before version 3.2, GLES captures only some draws. The binding of a program that captures is left alone.
        if is_unlinked
            || !live.version.at_least(30, 32)
            || setup::indexed(live, gl::TRANSFORM_FEEDBACK_BUFFER_BINDING, 0) != 0
        {
            return Ok(None);
        }
        self.capture_into(draw, mode, 1 << 20)?
            .map_or_else(|| self.capture_into(draw, mode, CAPTURE_BYTES), |found| Ok(Some(found)))
    }

    fn count(&mut self, draw: &Calls, trial: Trial) -> Result<usize> {
        let (live, mut undo) = (self.live()?, Undo::default());
        if let Trial::Ghost(func) | Trial::AtClearDepth(func) | Trial::Translucent(func) = trial {
            undo.state(live, f::glDepthFunc, &[func], gl::DEPTH_FUNC);
            undo.state(live, f::glDepthMask, &[0], gl::DEPTH_WRITEMASK);
            undo.state(live, f::glColorMask, &[0; 4], gl::COLOR_WRITEMASK);
            undo.switch(live, gl::STENCIL_TEST, false);
        }
        match trial {
            Trial::AtClearDepth(_) => {
                let DepthState { clear_value, range, .. } = setup::depth_state(live, true);
                undo.set(live, f::glDepthRangef, &[clear_value.to_bits(); 2], &range.map(f32::to_bits));
                undo.switch(live, gl::DEPTH_TEST, true);
                undo.switch(live, gl::POLYGON_OFFSET_FILL, false);
            }
            Trial::Translucent(_) => {
                let (func, reference) = setup::alpha_func(live);
                undo.set(live, f::glAlphaFunc, &[gl::LESS, NEARLY_OPAQUE.to_bits()], &[func, reference.to_bits()]);
                undo.switch(live, gl::ALPHA_TEST, true);
            }
            Trial::Real | Trial::Ghost(_) => {}
        }
        let target = if live.version.es { gl::ANY_SAMPLES_PASSED } else { gl::SAMPLES_PASSED };
        let query = self.queried(target, |probe| probe.run(draw))?;
        undo.run(self.live()?);
        self.queries.push(query);
        Ok(self.queries.len() - 1)
    }

    fn counts(&mut self) -> Result<Vec<u64>> {
        let (live, queries) = (self.session.contexts.live()?, std::mem::take(&mut self.queries));
        let counts = queries.iter().map(|&query| query_result(live, query)).collect();
        delete(live, f::glDeleteQueries, &queries);
        if let Some((buffer, _)) = self.capture.take() {
            delete(live, f::glDeleteBuffers, &[buffer]);
        }
        if let Some(scratch) = self.scratch.take() {
            scratch.delete(live);
        }
        Ok(counts)
    }

    fn is_translucent(&mut self, draw: &Calls, rectangle: Rectangle) -> Result<bool> {
        let pixels = self.aside(draw, rectangle, |live, undo| {
            let equations = [gl::BLEND_EQUATION_RGB, gl::BLEND_EQUATION_ALPHA].map(|pname| live.integer(pname));
            undo.set(live, f::glBlendEquationSeparate, &[gl::MIN; 2], &equations);
            undo.switch(live, gl::DEPTH_TEST, false);
        })?;
        Ok(pixels.as_chunks::<4>().0.iter().any(|pixel| pixel[3] < u8::MAX))
    }

    fn own_ties(&mut self, draw: &Calls, rectangle: Rectangle) -> Result<u64> {
        let [first, last] = [gl::LESS, gl::LEQUAL].map(|func| {
            self.aside(draw, rectangle, |live, undo| {
                undo.state(live, f::glDepthFunc, &[func], gl::DEPTH_FUNC);
                undo.switch(live, gl::BLEND, false);
            })
        });
        Ok(first?.as_chunks::<4>().0.iter().zip(last?.as_chunks::<4>().0).filter(|(first, last)| first != last).count()
            as u64)
    }
}
