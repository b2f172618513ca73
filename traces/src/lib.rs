//! Demo scenes: real OpenGL programs for glreel to record. They need no display and no files, and a frame depends
//! only on its number.

mod assets;
mod engine;
mod gouraud;
mod hud;
mod landscape;
mod mesh;
mod overdraw;
mod pbuffer;
mod queue;
mod renderer;
mod shape;
mod study;
mod swarm;
mod thrash;
mod town;
mod twin;
mod uniforms;
mod world;

use anyhow::{Context, Result};

use pbuffer::Pbuffer;
use twin::Twin;

/// Draws the frame of the given number.
type DrawFrame<'gl> = Box<dyn FnMut(u32) -> Result<()> + 'gl>;

#[derive(Clone, Copy, Debug)]
pub struct Scene {
    pub name: &'static str,
    pub about: &'static str,
    /// The optimisations that it can make in its own source, as lists for [`run`] and for `-t`.
    pub twins: &'static [&'static str],
    load: fn(&Pbuffer, Twin) -> Result<DrawFrame<'_>>,
}

pub const SCENES: &[Scene] = &[
    town::SCENE,
    study::SCENE,
    swarm::SCENE,
    overdraw::SCENE,
    thrash::SCENE,
    hud::SCENE,
    landscape::SCENE,
    landscape::SURGE,
];

pub fn find(name: &str) -> Result<&'static Scene> {
    SCENES.iter().find(|scene| scene.name == name).with_context(|| {
        let names: Vec<_> = SCENES.iter().map(|scene| scene.name).collect();
        format!("there is no scene {name:?}; the scenes are: {}", names.join(", "))
    })
}

/// Draws the first `frames` frames of a scene into a 640×480 pbuffer, with `eglSwapBuffers` after each.
/// `twin` lists the optimisations to make, and is empty for the scene as written.
pub fn run(name: &str, twin: &str, frames: u32) -> Result<()> {
    play(name, twin, frames, |_| {})
}

/// The same, with each frame finished. Returns their milliseconds.
pub fn time(name: &str, twin: &str, frames: u32) -> Result<Vec<f64>> {
    let mut ends = Vec::new();
    play(name, twin, frames + 1, |pbuffer| {
        pbuffer.finish();
        ends.push(std::time::Instant::now());
    })?;
    Ok(ends.windows(2).map(|pair| (pair[1] - pair[0]).as_secs_f64() * 1e3).collect())
}

fn play(name: &str, twin: &str, frames: u32, mut after_frame: impl FnMut(&Pbuffer)) -> Result<()> {
    let scene = find(name)?;
    let (twin, pbuffer) = (Twin::of(scene, twin)?, Pbuffer::open()?);
    let mut draw = (scene.load)(&pbuffer, twin).with_context(|| format!("cannot load the scene {name}"))?;
    for frame in 0..frames {
        draw(frame).and_then(|()| pbuffer.swap()).with_context(|| format!("cannot draw frame {frame} of {name}"))?;
        after_frame(&pbuffer);
    }
    Ok(())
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
        let pbuffer = Pbuffer::open()?;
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
                let is_exact = ["coalesce", "split-uniforms", "cull", "async-upload"].contains(&twin);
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
            let error = run(scene, twin, 1).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
        assert!(pixels(&overdraw::SCENE, "sort-depth", &[]).unwrap_err().to_string().contains("add the twin opaque"));
    }
}
