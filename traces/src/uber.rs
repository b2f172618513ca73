//! One shader with every feature that a material might want, most of which no material does.

use anyhow::Result;
use glow::HasContext;

use crate::cards::{Cards, SQUARE, drifting};
use crate::pbuffer::Pbuffer;
use crate::twin::Twin;
use crate::{DrawFrame, Scene};

pub const SCENE: Scene = Scene {
    name: "uber",
    about: "6 large cards whose shader has features that uniforms always turn off",
    twins: &["specialize"],
    load,
};

const SETTINGS: [(&str, f32); 4] = [("marble", 0.0), ("ripple", 0.0), ("sheen", 0.0), ("gamma", 1.0)];

const MAIN: &str = "void main() {
    vec2 p = texel * 12.0;
    vec3 shade = vec3(texel, 0.5 + 0.5 * sin(p.x + p.y));
    shade += marble * sin(p + sin(p.yx + sin(2.0 * p))).xyx;
    shade += ripple * cos(40.0 * length(texel - 0.5)) * exp(-p.x);
    shade += sheen * pow(abs(sin(p.x) * cos(p.y)), 12.5);
    colour = vec4(pow(shade, vec3(gamma)), 1.0);
}";

fn load(pbuffer: &Pbuffer, twin: Twin) -> Result<DrawFrame<'_>> {
    let declare = |(name, value): (&str, f32)| match twin.specialize {
        true => format!("const float {name} = {value:?};\n"),
        false => format!("uniform float {name};\n"),
    };
    let (gl, cards) = (pbuffer.gl(), Cards::new(pbuffer, &SQUARE, &(SETTINGS.map(declare).concat() + MAIN))?);
    for (name, value) in SETTINGS {
        // SAFETY: the context is current, and the program is in use.
        unsafe { gl.uniform_1_f32(gl.get_uniform_location(cards.program, name).as_ref(), value) };
    }
    Ok(Box::new(move |frame| {
        // SAFETY: the context is current.
        unsafe { gl.clear(glow::COLOR_BUFFER_BIT) };
        cards.draw(drifting(6, 0.6, frame));
        Ok(())
    }))
}
