//! Rewrites a program so that a schedule can shift its view and change its resolution. With the new uniforms at 0, it
//! does what it did.

use super::source::Source;
use crate::ir::program::{Program, Stage};
use crate::ir::reason::Reason;
use glapi::gl;
use reel::marks::{FRAGMENT_UNIFORM, VERTEX_UNIFORM};

/// Replaces each use of `gl_FragCoord` by an expression, which unlike a variable also works in initialisers.
fn remap_frag_coord(source: &mut Source, precision: &str) {
    let (declarations, uses): (Vec<_>, Vec<_>) = source
        .occurrences(&["gl_FragCoord"])
        .into_iter()
        .partition(|&at| matches!(source.at(at.wrapping_sub(1)), "vec4" | "invariant"));
    if uses.is_empty() {
        return;
    }
    // `centre` is what has to be added to have pixel centres at halves.
    let definition = |centre: &str, vector: usize| {
        let pixel = FRAGMENT_UNIFORM.to_string_lossy();
        format!(
            "#define glreel_FragCoord (gl_FragCoord + vec4((gl_FragCoord.xy + {centre}) * {pixel}[0].xy + \
             {pixel}[{vector}].zw, 0.0, 0.0))"
        )
    };
    let uniform = format!("uniform {precision}vec4 {}[2];", FRAGMENT_UNIFORM.to_string_lossy());
    source.declare_first(&format!("{uniform}\n{}", definition("0.0", 0)));
    for at in uses {
        source.replace(at..at + 1, "glreel_FragCoord".to_owned());
    }
    // A redeclaration may be in a branch of an `#if`, so the definition that goes with it stands beside it.
    for at in declarations {
        let start =
            (0..at).rfind(|&before| matches!(source.at(before), ";" | "}") || source.tokens[before].in_directive);
        let has = |qualifier: &str| source.find(start.unwrap_or(0)..at, qualifier).is_some();
        let (is_integer, is_flipped) = (has("pixel_center_integer"), has("origin_upper_left"));
        if (is_integer || is_flipped) && source.at(at + 1) == ";" {
            let definition = definition(if is_integer { "0.5" } else { "0.0" }, is_flipped.into());
            source.replace(at + 1..at + 2, format!(";\n#undef glreel_FragCoord\n{definition}\n"));
        }
    }
}

pub fn rewritten(program: &Program) -> Result<Program, Reason> {
    program.copyable()?;
    let lens = VERTEX_UNIFORM.to_string_lossy();
    program.rewritten(|stage: &Stage| {
        let mut source = Source::new(&stage.source);
        let precision = source.full_precision(program.is_es);
        if stage.kind == gl::VERTEX_SHADER {
            source.declare(&format!("uniform {precision}vec4 {lens}[2];"));
            source.run_last(&format!(
                "gl_Position.xz += {lens}[0].xw * gl_Position.w + vec2({lens}[0].y, {lens}[0].z * gl_Position.z);"
            ));
            if source.mentions("gl_PointSize") {
                source.run_last(&format!("gl_PointSize *= 1.0 + {lens}[1].x;"));
            }
        } else {
            remap_frag_coord(&mut source, precision);
        }
        source.finish()
    })
}
