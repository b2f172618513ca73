//! Asks the driver for the state that the next draw will meet. The context is GL 3.0 or GLES 3.0, or later.

use driver::{Live, gl};
use glam::{Mat4, Vec3};
use glapi::{Func, f, gl};
use glstate::live::{Blend, DepthState, Factors, FixedVertex, Light, Matrices, Setup};
use reel::{Rectangle, Size};

/// `func` is a query that takes `words`, and then room for at most a matrix.
fn ask<Number: Default + Copy>(live: &Live, func: Func, words: &[u32]) -> [Number; 16] {
    let mut values = [Number::default(); 16];
    let words = Vec::from_iter(words.iter().map(|&word| u64::from(word)).chain([values.as_mut_ptr() as u64]));
    // SAFETY: there is room for the answer.
    unsafe { live.gl.call(func, &words) };
    values
}

pub fn indexed(live: &Live, pname: u32, index: u32) -> u32 {
    ask(live, f::glGetIntegeri_v, &[pname, index])[0]
}

fn float(live: &Live, pname: u32) -> f32 {
    ask(live, f::glGetFloatv, &[pname])[0]
}

/// Whether the target has a depth buffer and a stencil buffer, and whether it has one colour of numbers from 0 to 1.
fn target(live: &Live) -> [bool; 3] {
    let parameter = |attachment, pname| {
        ask::<u32>(live, f::glGetFramebufferAttachmentParameteriv, &[gl::DRAW_FRAMEBUFFER, attachment, pname])[0]
    };
    let has = |attachment| parameter(attachment, gl::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) != gl::NONE;
    if live.integer(gl::DRAW_FRAMEBUFFER_BINDING) == 0 {
        return [has(gl::DEPTH), has(gl::STENCIL), true];
    }
    let color = live.integer(gl::DRAW_BUFFER0);
    let is_plain = color != gl::NONE
        && (1..live.integer(gl::MAX_DRAW_BUFFERS)).all(|index| live.integer(gl::DRAW_BUFFER0 + index) == gl::NONE)
        && has(color)
        && parameter(color, gl::FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE) == gl::UNSIGNED_NORMALIZED;
    [has(gl::DEPTH_ATTACHMENT), has(gl::STENCIL_ATTACHMENT), is_plain]
}

fn point_size(live: &Live) -> f32 {
    let is_attenuated = || ask::<f32>(live, f::glGetFloatv, &[gl::POINT_DISTANCE_ATTENUATION])[..3] != [1.0, 0.0, 0.0];
    let varies = live.version.es || live.is_enabled(gl::PROGRAM_POINT_SIZE) || live.fixed_function && is_attenuated();
    if varies { f32::INFINITY } else { float(live, gl::POINT_SIZE) }
}

pub fn depth_state(live: &Live, has_buffer: bool) -> DepthState {
    let [near, far, ..] = ask(live, f::glGetFloatv, &[gl::DEPTH_RANGE]);
    let has_clip_control = live.offers(45, 0, "GL_ARB_clip_control") || live.has("GL_EXT_clip_control");
    DepthState {
        has_buffer,
        is_tested: live.is_enabled(gl::DEPTH_TEST),
        func: live.integer(gl::DEPTH_FUNC),
        mask: live.integer(gl::DEPTH_WRITEMASK) != 0,
        clear_value: float(live, gl::DEPTH_CLEAR_VALUE),
        range: [near, far],
        is_zero_to_one: has_clip_control && live.integer(gl::CLIP_DEPTH_MODE) == gl::ZERO_TO_ONE,
        has_offset: live.is_enabled(gl::POLYGON_OFFSET_FILL),
        offset: [gl::POLYGON_OFFSET_FACTOR, gl::POLYGON_OFFSET_UNITS].map(|pname| float(live, pname)),
    }
}

/// Whether it is on or not.
pub fn alpha_func(live: &Live) -> (u32, f32) {
    (live.integer(gl::ALPHA_TEST_FUNC), float(live, gl::ALPHA_TEST_REF))
}

fn drops_samples(live: &Live) -> bool {
    let switches = [
        (true, gl::SAMPLE_ALPHA_TO_COVERAGE),
        (true, gl::SAMPLE_COVERAGE),
        (live.version.at_least(32, 31), gl::SAMPLE_MASK),
        (!live.version.es, gl::SAMPLE_ALPHA_TO_ONE),
        (!live.version.es, gl::POLYGON_SMOOTH),
        (live.fixed_function, gl::POLYGON_STIPPLE),
    ];
    switches.into_iter().any(|(exists, cap)| exists && live.is_enabled(cap))
}

pub fn setup(live: &Live, window: Size) -> Setup {
    let ([has_depth, has_stencil, has_plain_target], is_desktop) = (target(live), !live.version.es);
    let depth_func = (has_depth && live.is_enabled(gl::DEPTH_TEST)).then(|| live.integer(gl::DEPTH_FUNC));
    let (mask, viewport) = (live.integers(gl::COLOR_WRITEMASK), live.integers(gl::VIEWPORT));
    let buffers = super::draw_buffers(live);
    let modes = || live.integers(gl::POLYGON_MODE).into_iter().take(1 + usize::from(live.fixed_function));
    Setup {
        blend: live.is_enabled(gl::BLEND).then(|| Blend {
            source: [gl::BLEND_SRC_RGB, gl::BLEND_SRC_ALPHA].map(|pname| live.integer(pname)),
            destination: [gl::BLEND_DST_RGB, gl::BLEND_DST_ALPHA].map(|pname| live.integer(pname)),
            equation: [gl::BLEND_EQUATION_RGB, gl::BLEND_EQUATION_ALPHA].map(|pname| live.integer(pname)),
        }),
        has_logic_op: is_desktop && live.is_enabled(gl::COLOR_LOGIC_OP),
        color_mask: std::array::from_fn(|channel| mask[channel] != 0),
        depth_func,
        writes_depth: depth_func.is_some() && live.integer(gl::DEPTH_WRITEMASK) != 0,
        clamps_depth: (live.offers(32, 0, "GL_ARB_depth_clamp") || live.has("GL_EXT_depth_clamp"))
            && live.is_enabled(gl::DEPTH_CLAMP),
        depth: depth_state(live, has_depth),
        alpha_test: (live.fixed_function && live.is_enabled(gl::ALPHA_TEST)).then(|| alpha_func(live)),
        drops_samples: drops_samples(live),
        tests_stencil: has_stencil && live.is_enabled(gl::STENCIL_TEST),
        has_plain_target,
        window,
        has_color: buffers.iter().any(|&buffer| buffer != gl::NONE),
        outputs: (0..).zip(buffers).map(|(output, buffer)| u32::from(buffer != gl::NONE) << output).sum(),
        formats: Some(super::target::formats(live)),
        is_window: live.integer(gl::DRAW_FRAMEBUFFER_BINDING) == 0,
        viewport: Rectangle::from_gl(std::array::from_fn(|at| viewport[at])),
        line_width: float(live, gl::LINE_WIDTH),
        point_size: point_size(live),
        fills_polygons: !is_desktop || modes().all(|mode| mode as u32 == gl::FILL),
    }
}

pub fn matrices(live: &Live) -> Option<Matrices> {
    let matrix = |pname| Mat4::from_cols_array(&ask(live, f::glGetFloatv, &[pname]));
    live.fixed_function.then(|| Matrices {
        modelview: matrix(gl::MODELVIEW_MATRIX),
        projection: matrix(gl::PROJECTION_MATRIX),
        normal: Vec3::from_slice(&ask(live, f::glGetFloatv, &[gl::CURRENT_NORMAL])),
    })
}

/// Of the active unit's colour and alpha (GL 4.6 compatibility, tables 16.1 to 16.3). A texture that lacks one of the two
/// may pass the previous on in its place.
fn factors(live: &Live) -> [Factors; 2] {
    let env = |pname: u32| ask::<u32>(live, f::glGetTexEnviv, &[gl::TEXTURE_ENV, pname])[0];
    let combined = |[function, sources, operands, whole]: [u32; 4]| {
        let count = match env(function) {
            gl::REPLACE => 1,
            gl::MODULATE => 2,
            _ => 0,
        };
        let has = |source| (0..count).any(|nth| env(sources + nth) == source && env(operands + nth) == whole);
        Factors { texel: has(gl::TEXTURE), previous: has(gl::PREVIOUS) }
    };
    let (both, neither) = (Factors { texel: true, previous: true }, Factors::default());
    match env(gl::TEXTURE_ENV_MODE) {
        gl::MODULATE => [both; 2],
        gl::REPLACE => [Factors { texel: true, previous: false }; 2],
        gl::ADD | gl::BLEND => [neither, both],
        gl::COMBINE if env(gl::COMBINE_RGB) != gl::DOT3_RGBA => [
            combined([gl::COMBINE_RGB, gl::SRC0_RGB, gl::OPERAND0_RGB, gl::SRC_COLOR]),
            combined([gl::COMBINE_ALPHA, gl::SRC0_ALPHA, gl::OPERAND0_ALPHA, gl::SRC_ALPHA]),
        ],
        _ => [neither; 2],
    }
}

/// A unit, with the mode that generates each of its coordinates.
type Unit = (u32, [u32; 4]);

fn texture_units(live: &Live) -> (Vec<Unit>, Vec<[Factors; 2]>) {
    const TARGETS: [u32; 5] =
        [gl::TEXTURE_2D, gl::TEXTURE_1D, gl::TEXTURE_3D, gl::TEXTURE_CUBE_MAP, gl::TEXTURE_RECTANGLE];
    // SAFETY: no pointers.
    let (active, select) = (live.integer(gl::ACTIVE_TEXTURE), |unit: u32| unsafe { gl!(live, glActiveTexture(unit)) });
    let mode = |axis: u32| {
        if live.is_enabled(gl::TEXTURE_GEN_S + axis) {
            ask(live, f::glGetTexGeniv, &[gl::S + axis, gl::TEXTURE_GEN_MODE])[0]
        } else {
            0
        }
    };
    let units = (0..live.integer(gl::MAX_TEXTURE_UNITS).min(8)).filter_map(|unit| {
        select(gl::TEXTURE0 + unit);
        TARGETS.iter().any(|&target| live.is_enabled(target)).then(|| ((unit, [0, 1, 2, 3].map(mode)), factors(live)))
    });
    let units = units.collect();
    select(active);
    units
}

pub fn fixed_vertex(live: &Live) -> Option<FixedVertex> {
    let others =
        [("GL_ARB_vertex_program", gl::VERTEX_PROGRAM_ARB), ("GL_ARB_fragment_program", gl::FRAGMENT_PROGRAM_ARB)];
    if !live.fixed_function
        || live.integer(gl::CURRENT_PROGRAM) != 0
        || others.iter().any(|&(extension, cap)| live.has(extension) && live.is_enabled(cap))
    {
        return None;
    }
    let is_lit = live.is_enabled(gl::LIGHTING);
    let light = |index: u32| {
        let [position, cutoff] = [gl::POSITION, gl::SPOT_CUTOFF]
            .map(|pname| ask::<f32>(live, f::glGetLightfv, &[gl::LIGHT0 + index, pname]));
        Light { index, is_local: position[3] != 0.0, is_spot: cutoff[0] != 180.0 }
    };
    let (units, factors) = texture_units(live);
    Some(FixedVertex {
        is_lit,
        lights: (0..8).filter(|index| is_lit && live.is_enabled(gl::LIGHT0 + index)).map(light).collect(),
        local_viewer: is_lit && live.integer(gl::LIGHT_MODEL_LOCAL_VIEWER) != 0,
        two_sided: is_lit && live.integer(gl::LIGHT_MODEL_TWO_SIDE) != 0,
        separate_specular: is_lit && live.integer(gl::LIGHT_MODEL_COLOR_CONTROL) == gl::SEPARATE_SPECULAR_COLOR,
        sums_colors: live.is_enabled(gl::COLOR_SUM),
        has_two_sided_programs: live.is_enabled(gl::VERTEX_PROGRAM_TWO_SIDE),
        normalises: live.is_enabled(gl::NORMALIZE),
        rescales: live.is_enabled(gl::RESCALE_NORMAL),
        fog: live.is_enabled(gl::FOG).then(|| live.integer(gl::FOG_COORD_SRC)),
        clips: (0..live.integer(gl::MAX_CLIP_PLANES)).any(|plane| live.is_enabled(gl::CLIP_PLANE0 + plane)),
        units,
        factors,
        is_flat: live.integer(gl::SHADE_MODEL) == gl::FLAT,
    })
}
