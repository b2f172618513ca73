//! A costly sky, and costly walls that cover most of it and of each other.

use anyhow::Result;
use glow::HasContext;

use crate::cards::{Cards, SQUARE, drifting};
use crate::pbuffer::Pbuffer;
use crate::twin::Twin;
use crate::{DrawFrame, Scene};

pub const SCENE: Scene = Scene {
    name: "walls",
    about: "a costly sky drawn first, and 10 costly walls from back to front",
    twins: &["prepass"],
    load,
};

const SKY: [f32; 4] = [0.0, 0.0, 1.0, 1.0];

fn swirls(tint: &str) -> String {
    format!(
        "void main() {{
            vec2 p = texel * 9.0;
            for (int bend = 1; bend <= 8; bend++) p += 0.5 / float(bend) * sin(1.3 * p.yx + float(bend));
            colour = vec4({tint} * (0.7 + 0.3 * sin(vec3(p, p.x + p.y))), 1.0);
        }}"
    )
}

fn load(pbuffer: &Pbuffer, twin: Twin) -> Result<DrawFrame<'_>> {
    let program = |code: &str| Cards::new(pbuffer, &SQUARE, code);
    let (sky, walls) = (program(&swirls("vec3(0.5, 0.7, 1.0)"))?, program(&swirls("vec3(0.9, 0.6, 0.4)"))?);
    let (gl, depth_only) = (pbuffer.gl(), twin.prepass.then(|| program("void main() {}")).transpose()?);
    // SAFETY: the context is current, and no call takes a pointer.
    Ok(Box::new(move |frame| unsafe {
        gl.clear(glow::COLOR_BUFFER_BIT | glow::DEPTH_BUFFER_BIT);
        match &depth_only {
            None => {
                gl.disable(glow::DEPTH_TEST);
                sky.draw([SKY]);
                gl.enable(glow::DEPTH_TEST);
                walls.draw(drifting(10, 0.55, frame));
            }
            Some(depth_only) => {
                gl.enable(glow::DEPTH_TEST);
                gl.depth_func(glow::LEQUAL);
                gl.color_mask(false, false, false, false);
                depth_only.draw(drifting(10, 0.55, frame));
                gl.color_mask(true, true, true, true);
                walls.draw(drifting(10, 0.55, frame));
                sky.draw([SKY]);
            }
        }
        Ok(())
    }))
}
