//! Rewrites a program so that a schedule can shift its view and change its resolution. With the new uniforms at 0, it
//! does what it did.

use super::shader::{Shader, Stage};
use super::source::Source;
use crate::form::Reason;
use glapi::gl;

/// Two vectors. The first adds x × w + y to the position's x, and z × z + w × w to its z. The second's x is the part
/// by which points grow.
pub const VERTEX_UNIFORM: &std::ffi::CStr = c"glreel_lens";
/// Takes `gl_FragCoord` back to the program's pixels: adds xy × itself + zw.
pub const FRAGMENT_UNIFORM: &std::ffi::CStr = c"glreel_pixel";

pub fn depends_on_resolution(shader: &Shader) -> bool {
    shader.stages.iter().any(|stage| ["gl_FragCoord", "gl_PointSize"].iter().any(|word| stage.source.contains(word)))
}

pub fn rewritten(shader: &Shader) -> Result<Shader, Reason> {
    shader.copyable()?;
    let [lens, pixel] = [VERTEX_UNIFORM, FRAGMENT_UNIFORM].map(|name| name.to_string_lossy());
    shader.rewritten(|stage: &Stage| {
        let mut source = Source::new(&stage.source);
        let precision = source.full_precision(shader.is_es);
        if stage.kind == gl::VERTEX_SHADER {
            source.declare(&format!("uniform {precision}vec4 {lens}[2];"));
            source.run_last(&format!(
                "gl_Position.xz += {lens}[0].xw * gl_Position.w + vec2({lens}[0].y, {lens}[0].z * gl_Position.z);"
            ));
            source.mentions("gl_PointSize").then(|| source.run_last(&format!("gl_PointSize *= 1.0 + {lens}[1].x;")));
        } else if source.replace_all(&["gl_FragCoord"], "glreel_FragCoord") {
            source.declare_first(&format!("{precision}vec4 glreel_FragCoord;"));
            source.declare(&format!("uniform {precision}vec4 {pixel};"));
            source.run_first(&format!(
                "glreel_FragCoord = gl_FragCoord + vec4(gl_FragCoord.xy * {pixel}.xy + {pixel}.zw, 0.0, 0.0);"
            ));
        }
        source.finish()
    })
}
