/* Draws slanted edges into a window, which each case chooses in the way of another toolkit. The argument is the number of
   samples. Link with -lEGL -lGL -lX11. */
#include "cases.h"
#include "xwindow.h"

static int samples(void) { return atoi(arguments[0]); }

static void draw(void) {
    GLint got = 0;
    glGetIntegerv(GL_SAMPLES, &got);
    REQUIRE(got == samples());
    glViewport(0, 0, SIDE, SIDE);
    for (int frame = 0; frame < 3; frame++) {
        glClear(GL_COLOR_BUFFER_BIT);
        glBegin(GL_TRIANGLES);
        glVertex2f(-1, -1), glVertex2f(1, -0.7), glVertex2f(0.1, 0.9);
        glEnd();
        present();
    }
}

static void draw_with_visual(XVisualInfo *visual) {
    REQUIRE(visual);
    window = map_window(server, visual);
    REQUIRE(glXMakeCurrent(server, window, glXCreateContext(server, visual, NULL, True)));
    present = swap_window;
    draw();
}

/* It also asks whether there are multisampled configs, as a settings menu would. */
CASE(fbconfig) {
    int count = 0;
    open_window(GLX_SAMPLES, samples());
    glXChooseFBConfig(server, DefaultScreen(server), (int[]){GLX_SAMPLES, 4, None}, &count);
    draw();
}

CASE(visual) {
    REQUIRE(server = XOpenDisplay(NULL));
    int wanted[] = {GLX_RGBA, GLX_DOUBLEBUFFER, GLX_SAMPLES, samples(), None};
    draw_with_visual(glXChooseVisual(server, DefaultScreen(server), wanted));
}

/* Looks through all configs by itself. */
CASE(search) {
    int count = 0, found = -1;
    REQUIRE(server = XOpenDisplay(NULL));
    GLXFBConfig *configs = glXGetFBConfigs(server, DefaultScreen(server), &count);
    for (int at = 0; at < count; at++) {
        int has = 0, is_double = 0, red = 0, visual = 0;
        glXGetFBConfigAttrib(server, configs[at], GLX_SAMPLES, &has);
        glXGetFBConfigAttrib(server, configs[at], GLX_DOUBLEBUFFER, &is_double);
        glXGetFBConfigAttrib(server, configs[at], GLX_RED_SIZE, &red);
        glXGetFBConfigAttrib(server, configs[at], GLX_VISUAL_ID, &visual);
        if (found < 0 && has == samples() && is_double && red == 8 && visual) found = at;
    }
    REQUIRE(found >= 0);
    draw_with_visual(glXGetVisualFromFBConfig(server, configs[found]));
}

CASE(egl) {
    EGLint count = 0, id = 0;
    EGLint wanted[] = {EGL_RED_SIZE, 8, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_SAMPLES, samples(), EGL_NONE};
    REQUIRE(server = XOpenDisplay(NULL));
    display = eglGetDisplay(server);
    REQUIRE(eglInitialize(display, NULL, NULL) && eglBindAPI(EGL_OPENGL_API));
    REQUIRE(eglChooseConfig(display, wanted, &config, 1, &count) && count == 1);
    eglGetConfigAttrib(display, config, EGL_NATIVE_VISUAL_ID, &id);
    window = map_window(server, XGetVisualInfo(server, VisualIDMask, &(XVisualInfo){.visualid = id}, &count));
    surface = eglCreateWindowSurface(display, config, window, NULL);
    REQUIRE(eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, EGL_NO_CONTEXT, NULL)));
    draw();
}
