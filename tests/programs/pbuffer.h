/* A GL context on a small EGL pbuffer, for test programs that need no display. Link with -lEGL -lGL. */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIDE 64
#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(9)))

static EGLDisplay display;
static EGLConfig config;
static EGLSurface surface;
static EGLContext context;

/* `attributes` are the context's; NULL gives a compatibility context. */
static inline void open_context(EGLenum api, const EGLint *attributes) {
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RED_SIZE, 8, EGL_ALPHA_SIZE, 8, EGL_DEPTH_SIZE, 24,
                             EGL_STENCIL_SIZE, 8, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_NONE};
    const EGLint size[] = {EGL_WIDTH, SIDE, EGL_HEIGHT, SIDE, EGL_NONE};
    EGLint count = 0;
    display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    REQUIRE(eglInitialize(display, NULL, NULL) && eglBindAPI(api));
    REQUIRE(eglChooseConfig(display, wanted, &config, 1, &count) && count == 1);
    surface = eglCreatePbufferSurface(display, config, size);
    context = eglCreateContext(display, config, EGL_NO_CONTEXT, attributes);
    REQUIRE(eglMakeCurrent(display, surface, surface, context));
}

static inline void swap(void) { eglSwapBuffers(display, surface); }

/* Not yet linked, so that locations can be bound. */
static inline GLuint attach_shaders(const char *vertex, const char *fragment) {
    const char *sources[] = {vertex, fragment};
    GLuint program = glCreateProgram();
    for (int stage = 0; stage < 2; stage++) {
        GLuint shader = glCreateShader(stage ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        glShaderSource(shader, 1, &sources[stage], NULL);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    return program;
}

static inline GLuint link_program(GLuint program) {
    GLint linked = 0;
    glLinkProgram(program);
    glGetProgramiv(program, GL_LINK_STATUS, &linked);
    REQUIRE(linked);
    return program;
}
