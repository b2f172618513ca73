//! What a trace holds besides GL calls. Each event is a row of the same table, so it is stored and printed
//! like a call. `docs/format.md` says what each means; a released one never changes its parameters.

use crate::registry::{Command, declaration};

const EVENTS: &[(&str, &str)] = &[
    ("reelAttribute", "GLuint program, GLint attribute, const GLchar *name"),
    ("reelBlock", "GLuint program, GLenum interface, GLuint index, const GLchar *name"),
    ("reelBufferWrite", "GLuint buffer, GLuint64 offset, const void *data"),
    ("reelCaller", "const GLchar *functions"),
    ("reelChecksum", "GLuint width, GLuint height, GLuint64 hash"),
    ("reelClientMemory", "GLuint64 address, const void *data"),
    (
        "reelContext",
        "GLuint context, GLuint share, GLboolean es, GLuint major, GLuint minor, GLuint profile, GLuint flags",
    ),
    ("reelDestroyContext", "GLuint context"),
    ("reelDestroySurface", "GLuint surface"),
    ("reelDriver", "const GLchar *vendor, const GLchar *renderer, const GLchar *version, const GLchar *extensions"),
    ("reelDriverTime", "GLuint64 nanoseconds"),
    ("reelInexact", "const GLchar *reason"),
    ("reelLoadBinary", "GLuint program, GLuint binary"),
    ("reelLoading", "GLboolean starts"),
    ("reelMakeCurrent", "GLuint context, GLuint draw, GLuint read, GLuint thread"),
    ("reelMapped", "GLuint buffer, GLuint64 offset, GLuint64 length"),
    ("reelMark", ""),
    ("reelOnce", "GLuint program"),
    ("reelOwnTime", "GLuint64 nanoseconds"),
    ("reelPageFaults", "GLuint64 count"),
    ("reelPart", "const void *about, const void *positions, const void *corners"),
    ("reelReadBack", "GLuint64 hash"),
    ("reelSaveBinary", "GLuint program, GLuint binary"),
    ("reelSlowCall", "GLuint calls, GLuint64 nanoseconds, GLuint64 usual, const void *name, const GLchar *callers"),
    (
        "reelSurface",
        "GLuint surface, GLboolean window, GLuint width, GLuint height, GLuint red, GLuint green, GLuint blue, \
         GLuint alpha, GLuint depth, GLuint stencil, GLuint samples, GLuint accum, GLboolean double, GLboolean srgb",
    ),
    ("reelSwap", "GLuint surface, GLuint64 nanoseconds"),
    ("reelSync", ""),
    ("reelUniform", "GLuint program, GLint uniform, const GLchar *name"),
    ("reelUnrecorded", "const GLchar *name"),
];

pub fn events() -> impl Iterator<Item = Command> {
    EVENTS.iter().map(|(name, params)| Command {
        name: (*name).to_owned(),
        canonical: (*name).to_owned(),
        result: declaration("void result"),
        params: params.split_terminator(", ").map(declaration).collect(),
        ..Command::default()
    })
}
