/* X windows and pixmaps through EGL. */
#include "cases.h"
#include "formats.h"
#include <X11/Xlib.h>

static Display *server;
static EGLint samples;

static void connect_to_x(EGLenum api, EGLint surface_type) {
    EGLint count = 0, wanted[] = {EGL_SURFACE_TYPE, surface_type, EGL_RED_SIZE, 8, EGL_DEPTH_SIZE, 24, EGL_SAMPLES, samples,
                                  EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT | EGL_OPENGL_ES2_BIT, EGL_NONE};
    REQUIRE(server = XOpenDisplay(NULL));
    display = eglGetPlatformDisplay(EGL_PLATFORM_X11_KHR, server, NULL);
    REQUIRE(eglInitialize(display, NULL, NULL) && eglBindAPI(api));
    REQUIRE(eglChooseConfig(display, wanted, &config, 1, &count) && count == 1);
    context = eglCreateContext(display, config, EGL_NO_CONTEXT, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE});
}

static void enter_window(EGLint colorspace) {
    Window window = XCreateSimpleWindow(server, DefaultRootWindow(server), 0, 0, SIDE, SIDE, 0, 0, 0);
    XMapWindow(server, window);
    XSync(server, False);
    surface = eglCreateWindowSurface(display, config, window, (EGLint[]){EGL_GL_COLORSPACE, colorspace, EGL_NONE});
    REQUIRE(eglMakeCurrent(display, surface, surface, context));
    glViewport(0, 0, SIDE, SIDE);
}

/* As toolkits do, to ask for the version before they have a window. */
CASE(first_without_a_surface) {
    connect_to_x(EGL_OPENGL_API, EGL_WINDOW_BIT);
    REQUIRE(eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context) && glGetString(GL_VERSION));
    enter_window(EGL_GL_COLORSPACE_LINEAR);
    draw_frames(3);
}

/* lavapipe may still be compiling what presents a first frame, and crashes if exit() takes LLVM apart meanwhile. */
static void disconnect(void) {
    REQUIRE(eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT) && eglTerminate(display));
}

CASE(multisampled) {
    samples = 4;
    connect_to_x(EGL_OPENGL_API, EGL_WINDOW_BIT);
    enter_window(EGL_GL_COLORSPACE_LINEAR);
    draw_slope();
    disconnect();
}

CASE(srgb) {
    connect_to_x(EGL_OPENGL_API, EGL_WINDOW_BIT);
    enter_window(EGL_GL_COLORSPACE_SRGB);
    draw_encoded_grey();
    disconnect();
}

static void wait_for_client(void) { eglWaitClient(); }

CASE(pixmap) {
    connect_to_x(EGL_OPENGL_API, EGL_PIXMAP_BIT);
    surface = eglCreatePixmapSurface(display, config, XCreatePixmap(server, DefaultRootWindow(server), SIDE, SIDE, 24), NULL);
    REQUIRE(eglMakeCurrent(display, surface, surface, context));
    present = wait_for_client;
    draw_frames(3);
}

/* Blends sloping triangles under a depth test, and goes to a framebuffer and another context in between. */
CASE(gles_srgb) {
    connect_to_x(EGL_OPENGL_ES_API, EGL_WINDOW_BIT);
    enter_window(EGL_GL_COLORSPACE_SRGB);
    EGLContext other = eglCreateContext(display, config, context, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE});
    GLuint program = link_program(attach_shaders(
        "attribute vec3 p; void main() { gl_Position = vec4(p, 1.); }",
        "precision highp float; void main() { gl_FragColor = vec4(gl_FragCoord.xy / 64., .3, .6); }"));
    for (int frame = 0; frame < 6; frame++) {
        GLuint framebuffer;
        glGenFramebuffers(1, &framebuffer);
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
        if (frame % 2) glBindFramebuffer(GL_FRAMEBUFFER, 0);
        glDeleteFramebuffers(1, &framebuffer);
        glDrawBuffers(1, (GLenum[]){GL_BACK});
        glClear(GL_DEPTH_BUFFER_BIT);
        clear_to(0xff808080);
        REQUIRE((pixel(1, 1) & 255) > 180);
        for (int layer = 0; layer < 3; layer++) {
            float depth = layer == 1 ? -.5 : .5 - layer * .1, shift = frame * .07 + layer * .2;
            REQUIRE(eglMakeCurrent(display, surface, surface, layer == 1 ? other : context));
            glUseProgram(program);
            glEnable(GL_DEPTH_TEST);
            glEnable(GL_BLEND);
            glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
            const float corners[] = {-1, -.5 + shift, depth, 1, -1, depth, shift, 1, depth};
            glEnableVertexAttribArray(0);
            glVertexAttribPointer(0, 3, GL_FLOAT, GL_FALSE, 0, corners);
            glDrawArrays(GL_TRIANGLES, 0, 3);
            glFinish();
        }
        REQUIRE(!glGetError());
        present();
    }
}
