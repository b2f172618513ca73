//! The environment variables that a trace carries from the program to its replay.
//!
//! A trace is untrusted, so this is a fixed list. Each changes only which GL the driver offers, or how it compiles and
//! schedules. None names a file, a library or a device, or turns drawing off.

const NAMES: &[&str] = &[
    // Mesa.
    "MESA_EXTENSION_MAX_YEAR",
    "MESA_EXTENSION_OVERRIDE",
    "MESA_GLES_VERSION_OVERRIDE",
    "MESA_GLSL_VERSION_OVERRIDE",
    "MESA_GL_VERSION_OVERRIDE",
    "MESA_NO_ERROR",
    // The name by which Mesa chooses a program's profile.
    "GALLIUM_PROCESS_NAME",
    "MESA_DRICONF_EXECUTABLE_OVERRIDE",
    "MESA_PROCESS_NAME",
    // The options of those profiles, each of which is also a variable.
    "allow_draw_out_of_order",
    "allow_extra_pp_tokens",
    "allow_glsl_120_subset_in_110",
    "allow_glsl_builtin_const_expression",
    "allow_glsl_builtin_variable_redeclaration",
    "allow_glsl_compat_shaders",
    "allow_glsl_cross_stage_interpolation_mismatch",
    "allow_glsl_extension_directive_midshader",
    "allow_glsl_relaxed_es",
    "allow_higher_compat_version",
    "allow_multisampled_copyteximage",
    "allow_vertex_texture_bias",
    "disable_arb_gpu_shader5",
    "disable_blend_func_extended",
    "disable_glsl_line_continuations",
    "disable_uniform_array_resize",
    "do_dce_before_clip_cull_analysis",
    "dual_color_blend_by_location",
    "force_compat_profile",
    "force_compat_shaders",
    "force_gl_map_buffer_synchronized",
    "force_gl_names_reuse",
    "force_glsl_abs_sqrt",
    "force_glsl_extensions_warn",
    "force_glsl_version",
    "force_integer_tex_nearest",
    "glsl_correct_derivatives_after_discard",
    "glsl_ignore_write_to_readonly_var",
    "glsl_zero_init",
    "ignore_discard_framebuffer",
    "ignore_map_unsynchronized",
    "mesa_extension_override",
    "mesa_glthread",
    "mesa_no_error",
    "radeonsi_clamp_div_by_zero",
    "radeonsi_zerovram",
    "vs_position_always_invariant",
    "vs_position_always_precise",
    // NVIDIA.
    "__GL_ALLOW_FXAA_USAGE",
    "__GL_ExtensionStringVersion",
    "__GL_FSAA_MODE",
    "__GL_IGNORE_GLSL_EXT_REQS",
    "__GL_LOG_MAX_ANISO",
    "__GL_THREADED_OPTIMIZATIONS",
];

const LONGEST_VALUE: usize = 4096;

/// Whether a variable is on the list, with a value made of words and numbers.
pub fn is_driver_setting(name: &str, value: &str) -> bool {
    NAMES.contains(&name)
        && value.len() <= LONGEST_VALUE
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" +-._".contains(&byte))
}
