//! Demo scenes: real OpenGL programs for glreel to record. They need no display and no files, and a frame depends
//! only on its number.

mod engine;
mod mesh;
mod pbuffer;
mod town;

use anyhow::{Context, Result};

use pbuffer::Pbuffer;

/// Draws the frame of the given number.
type DrawFrame<'gl> = Box<dyn FnMut(u32) -> Result<()> + 'gl>;

#[derive(Clone, Copy, Debug)]
pub struct Scene {
    pub name: &'static str,
    pub about: &'static str,
    load: fn(&Pbuffer) -> Result<DrawFrame<'_>>,
}

pub const SCENES: &[Scene] = &[town::SCENE];

/// Draws the first `frames` frames of a scene into a 640×480 pbuffer, with `eglSwapBuffers` after each.
pub fn run(name: &str, frames: u32) -> Result<()> {
    let scene = SCENES.iter().find(|scene| scene.name == name).with_context(|| {
        let names: Vec<_> = SCENES.iter().map(|scene| scene.name).collect();
        format!("there is no scene {name:?}; the scenes are: {}", names.join(", "))
    })?;
    let pbuffer = Pbuffer::open()?;
    let mut draw = (scene.load)(&pbuffer).with_context(|| format!("cannot load the scene {name}"))?;
    for frame in 0..frames {
        draw(frame).and_then(|()| pbuffer.swap()).with_context(|| format!("cannot draw frame {frame} of {name}"))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use glow::HasContext;

    use super::*;
    use crate::pbuffer::{HEIGHT, WIDTH};

    /// The last of `frames`, drawn in a fresh context.
    fn pixels(scene: &Scene, frames: &[u32]) -> Vec<u8> {
        let pbuffer = Pbuffer::open().unwrap();
        let mut draw = (scene.load)(&pbuffer).unwrap();
        frames.iter().for_each(|&frame| draw(frame).unwrap());
        let mut rgba = vec![0; (WIDTH * HEIGHT * 4) as usize];
        let into = glow::PixelPackData::Slice(Some(&mut rgba));
        // SAFETY: the context is current, and `rgba` holds the whole rectangle.
        unsafe { pbuffer.gl().read_pixels(0, 0, WIDTH as i32, HEIGHT as i32, glow::RGBA, glow::UNSIGNED_BYTE, into) };
        rgba
    }

    /// One test, because contexts on different threads would share an EGL display.
    #[test]
    fn no_scene_is_blank_still_or_different_from_run_to_run() {
        for scene in SCENES {
            let picture = pixels(scene, &[30]);
            assert!(picture.chunks(4).collect::<BTreeSet<_>>().len() > 1000, "{} is blank", scene.name);
            assert!(picture != pixels(scene, &[31]), "{} does not move", scene.name);
            assert!(picture == pixels(scene, &[0, 29, 30]), "{} depends on more than the frame number", scene.name);
            run(scene.name, 2).unwrap();
        }
    }

    #[test]
    fn an_unknown_scene_is_answered_with_the_known_ones() {
        assert!(run("twon", 1).unwrap_err().to_string().contains("the scenes are: town"));
    }
}
