//! Demo scenes: real OpenGL programs for glreel to record. They need no display and no files, and a frame depends
//! only on its number.

mod assets;
mod cards;
mod context;
mod engine;
mod gouraud;
mod hud;
mod landscape;
mod mesh;
mod monitors;
mod overdraw;
mod pbuffer;
mod queue;
mod renderer;
mod shape;
mod smoke;
mod sprites;
mod study;
mod swarm;
mod thrash;
mod town;
mod twin;
mod uber;
mod uniforms;
mod walls;
mod world;

use std::time::Instant;

use anyhow::{Context, Result};

use pbuffer::Pbuffer;
use twin::Twin;

/// Draws the frame of the given number.
type DrawFrame<'gl> = Box<dyn FnMut(u32) -> Result<()> + 'gl>;

#[derive(Clone, Copy, Debug)]
pub struct Scene {
    pub name: &'static str,
    pub about: &'static str,
    /// The optimisations that it can make in its own source, as lists for a [`Run`] and for `-t`.
    pub twins: &'static [&'static str],
    load: fn(&Pbuffer, Twin) -> Result<DrawFrame<'_>>,
}

pub const SCENES: &[Scene] = &[
    town::SCENE,
    study::SCENE,
    swarm::SCENE,
    overdraw::SCENE,
    thrash::SCENE,
    sprites::SCENE,
    walls::SCENE,
    smoke::SCENE,
    uber::SCENE,
    hud::SCENE,
    monitors::SCENE,
    landscape::SCENE,
    landscape::SURGE,
];

pub fn find(name: &str) -> Result<&'static Scene> {
    SCENES.iter().find(|scene| scene.name == name).with_context(|| {
        let names: Vec<_> = SCENES.iter().map(|scene| scene.name).collect();
        format!("there is no scene {name:?}; the scenes are: {}", names.join(", "))
    })
}

/// A scene as it is to be run.
pub struct Run<'a> {
    pub name: &'a str,
    /// The optimisations to make; empty for the scene as written.
    pub twin: &'a str,
    pub frames: u32,
    /// An index among EGL's devices.
    pub device: Option<usize>,
    /// Wraps the making of its context.
    pub around_context: fn(&mut dyn FnMut()),
}

impl Run<'_> {
    /// Lends the loaded scene to `work`, with a function that draws a frame and swaps.
    fn with_scene(&self, is_timed: bool, work: impl FnOnce(&Pbuffer, DrawFrame) -> Result<()>) -> Result<()> {
        let (scene, name) = (find(self.name)?, self.name);
        let (twin, mut opened) = (Twin { is_timed, ..Twin::of(scene, self.twin)? }, None);
        (self.around_context)(&mut || opened = Some(Pbuffer::open(self.device, is_timed)));
        let pbuffer = opened.context("no context was made")??;
        let mut draw = (scene.load)(&pbuffer, twin).with_context(|| format!("cannot load the scene {name}"))?;
        let show = |frame| {
            draw(frame).and_then(|()| pbuffer.swap()).with_context(|| format!("cannot draw frame {frame} of {name}"))
        };
        work(&pbuffer, Box::new(show))
    }

    /// Draws the frames into a 640×480 pbuffer, with `eglSwapBuffers` after each.
    pub fn play(&self) -> Result<()> {
        self.with_scene(false, |_, show| (0..self.frames).try_for_each(show))
    }

    /// Draws them once for each of the `laps`, and reports the milliseconds from each frame to the next. As in a game,
    /// a frame is waited for once the next has been submitted, unless `is_serial`.
    pub fn time(
        &self,
        is_serial: bool,
        laps: impl Iterator,
        mut report: impl FnMut(Vec<f32>) -> Result<()>,
    ) -> Result<()> {
        self.with_scene(true, |pbuffer, mut show| {
            for _ in laps {
                let (mut ms, mut in_flight) = (Vec::new(), None);
                for frame in 0..self.frames {
                    let (start, fence) = (Instant::now(), show(frame).and_then(|()| pbuffer.fence())?);
                    let due = if is_serial { Some(fence) } else { in_flight.replace(fence) };
                    due.into_iter().for_each(|fence| pbuffer.wait_for(fence));
                    ms.push(start.elapsed().as_secs_f32() * 1e3);
                }
                in_flight.into_iter().for_each(|fence| pbuffer.wait_for(fence));
                report(ms)?;
            }
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::sync::Mutex;

    use glow::HasContext;

    use super::*;
    use crate::pbuffer::{HEIGHT, WIDTH};

    /// Contexts on different threads would share an EGL display.
    static DISPLAY: Mutex<()> = Mutex::new(());

    /// The last of `frames`, drawn in a fresh context.
    fn pixels(scene: &Scene, twin: &str, frames: &[u32]) -> Result<Vec<u8>> {
        let _alone = DISPLAY.lock();
        let pbuffer = Pbuffer::open(None, false)?;
        let mut draw = (scene.load)(&pbuffer, Twin::of(scene, twin)?)?;
        frames.iter().try_for_each(|&frame| draw(frame))?;
        let mut rgba = vec![0; (WIDTH * HEIGHT * 4) as usize];
        let (gl, into) = (pbuffer.gl(), glow::PixelPackData::Slice(Some(&mut rgba)));
        // SAFETY: the context is current, and `rgba` holds the whole rectangle.
        unsafe {
            gl.read_pixels(0, 0, WIDTH as i32, HEIGHT as i32, glow::RGBA, glow::UNSIGNED_BYTE, into);
            assert_eq!(gl.get_error(), glow::NO_ERROR);
        }
        Ok(rgba)
    }

    #[test]
    fn no_scene_is_blank_still_or_different_from_run_to_run() {
        for scene in SCENES {
            let shown = |frames| pixels(scene, "", frames).unwrap();
            let picture = shown(&[30]);
            assert!(picture.chunks(4).collect::<BTreeSet<_>>().len() > 1000, "{} is blank", scene.name);
            assert!(picture != shown(&[31]), "{} does not move", scene.name);
            assert!(picture == shown(&[0, 29, 30]), "{} depends on more than the frame number", scene.name);
        }
    }

    #[test]
    fn twins_alone_and_together_show_their_scenes_picture() {
        for scene in SCENES.iter().filter(|scene| !scene.twins.is_empty()) {
            let expected = pixels(scene, "", &[90]).unwrap();
            let all: Vec<_> = scene.twins.iter().copied().filter(|twin| !twin.ends_with("=back")).collect();
            for twin in scene.twins.iter().copied().chain([&*all.join(",")]) {
                let picture = pixels(scene, twin, &[0, 90]).unwrap();
                let is_off = |(a, b): &(&[u8], &[u8])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 2);
                let off = picture.chunks(4).zip(expected.chunks(4)).filter(is_off).count() as u32;
                assert!(off <= WIDTH * HEIGHT / 1000, "{off} pixels of {} differ with {twin}", scene.name);
                let is_exact = ["dead-work", "reuse", "unstall", "coalesce", "split-uniforms", "cull", "async-upload"]
                    .contains(&twin);
                assert!(!is_exact || picture == expected, "{} is not exact with {twin}", scene.name);
            }
        }
    }

    #[test]
    fn an_unknown_scene_or_twin_is_answered_with_the_known_ones() {
        for (scene, twin, cause) in [
            ("twon", "", "the scenes are: town, study"),
            ("swarm", "instance,opaque", "no twin \"opaque\"; it has: cull, instance, pretransform"),
            ("town", "instance", "has no twins"),
            ("study", "sort-depth:order=up", "no twin"),
            ("study", "Sort-Depth:order=front, sort-depth:order=back", "one order"),
        ] {
            let error = Run { name: scene, twin, frames: 1, device: None, around_context: |make| make() }
                .play()
                .unwrap_err()
                .to_string();
            assert!(error.contains(cause), "{error}");
        }
        assert!(pixels(&overdraw::SCENE, "sort-depth", &[]).unwrap_err().to_string().contains("add the twin opaque"));
    }
}
