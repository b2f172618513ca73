/* Links no GL library. Arguments: the library that has GLX or EGL, then the one that has GL, or `proc` to use
   GetProcAddress. It runs twice and closes the libraries between, as a game does that restarts its renderer. */
#include "pbuffer.h"
#include <GL/glx.h>
#include <dlfcn.h>

static void *system_library, *gl_library;
static void *(*get_proc_address)(const char *);

static void *find(void *library, const char *name) {
    void *found = library ? dlsym(library, name) : get_proc_address(name);
    REQUIRE(found && !dlerror());
    return found;
}

#define SYSTEM(name) ((__typeof__(&name))find(system_library, #name))
#define GL(name) ((__typeof__(&name))find(gl_library, #name))

static void draw(void) {
    static int frame;
    GLubyte seen[4], red = 40 * ++frame;
    GL(glClearColor)(red / 255.f, 0, 1, 1);
    GL(glClear)(GL_COLOR_BUFFER_BIT);
    GL(glReadPixels)(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, seen);
    REQUIRE(seen[0] == red && seen[2] == 255);
}

static void run_egl(EGLenum api) {
    EGLint count;
    get_proc_address = find(system_library, "eglGetProcAddress");
    display = SYSTEM(eglGetPlatformDisplay)(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    REQUIRE(SYSTEM(eglInitialize)(display, NULL, NULL) && SYSTEM(eglBindAPI)(api));
    EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RED_SIZE, 8, EGL_ALPHA_SIZE, 8, EGL_NONE};
    SYSTEM(eglChooseConfig)(display, wanted, &config, 1, &count);
    surface = SYSTEM(eglCreatePbufferSurface)(display, config, (EGLint[]){EGL_WIDTH, SIDE, EGL_HEIGHT, SIDE, EGL_NONE});
    context = SYSTEM(eglCreateContext)(display, config, NULL, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 2, EGL_NONE});
    REQUIRE(SYSTEM(eglMakeCurrent)(display, surface, surface, context));
    for (int frame = 0; frame < 2; frame++) draw(), SYSTEM(eglSwapBuffers)(display, surface);
    SYSTEM(eglMakeCurrent)(display, NULL, NULL, NULL);
    SYSTEM(eglTerminate)(display);
}

static void run_glx(void) {
    Display *server = XOpenDisplay(NULL);
    get_proc_address = find(system_library, "glXGetProcAddressARB");
    XVisualInfo *visual = SYSTEM(glXChooseVisual)(server, 0,
        (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, GLX_RED_SIZE, 8, None});
    Window root = DefaultRootWindow(server);
    XSetWindowAttributes attributes = {.colormap = XCreateColormap(server, root, visual->visual, AllocNone)};
    Window window = XCreateWindow(server, root, 0, 0, SIDE, SIDE, 0, visual->depth, InputOutput, visual->visual,
                                  CWColormap, &attributes);
    XMapWindow(server, window);
    GLXContext made = SYSTEM(glXCreateContext)(server, visual, NULL, True);
    REQUIRE(SYSTEM(glXMakeCurrent)(server, window, made));
    for (int frame = 0; frame < 2; frame++) draw(), SYSTEM(glXSwapBuffers)(server, window);
    SYSTEM(glXMakeCurrent)(server, None, NULL);
    SYSTEM(glXDestroyContext)(server, made);
    XCloseDisplay(server);
}

int main(int argc, char **argv) {
    /* Programs take these for signs of which libraries are there. */
    REQUIRE(argc == 3 && !dlsym(RTLD_DEFAULT, "glClear") && dlerror());
    REQUIRE(!dlsym(RTLD_DEFAULT, "eglSwapBuffers") && dlerror());
    for (int round = 0; round < 2; round++) {
        int flags = RTLD_NOW | (round ? RTLD_GLOBAL : RTLD_LOCAL);
        REQUIRE(system_library = dlopen(argv[1], flags));
        if (strcmp(argv[2], "proc")) REQUIRE(gl_library = dlopen(argv[2], flags));
        strstr(argv[1], "EGL") ? run_egl(strstr(argv[2], "GLES") ? EGL_OPENGL_ES_API : EGL_OPENGL_API) : run_glx();
        if (gl_library) dlclose(gl_library);
        dlclose(system_library);
    }
}
