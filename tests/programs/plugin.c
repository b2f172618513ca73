/* A renderer that is opened with RTLD_DEEPBIND, twice. -DHOST builds the program that opens it, lazily if it has an
   argument, and -DOWNS_CONTEXT has that make the context. -DSOFTWARE builds a library with GL functions of its own, and
   -DUSES_SOFTWARE a renderer that is linked to it. */
#include "pbuffer.h"
#include <dlfcn.h>

#if defined HOST
int main(int argc, char **argv) {
#ifdef OWNS_CONTEXT
    open_context(EGL_OPENGL_API, NULL);
#endif
    for (int round = 1; round <= 2; round++) {
        void *plugin = dlopen("./renderer.so", RTLD_DEEPBIND | (argc > 1 ? RTLD_LAZY : RTLD_NOW));
        REQUIRE(plugin);
        ((void (*)(int))dlsym(plugin, "render"))(round);
        dlclose(plugin);
        REQUIRE(!dlopen("./renderer.so", RTLD_LAZY | RTLD_NOLOAD));
    }
}
#elif defined SOFTWARE
GLenum glGetError(void) { return 77; }
#elif defined USES_SOFTWARE
void render(int round) { REQUIRE(glGetError() == 77); }
#else
__attribute__((constructor)) static void set_up(void) {
    if (!eglGetCurrentContext()) open_context(EGL_OPENGL_API, NULL);
    glClearColor(0, 0, 1, 1);
}

static void (*const volatile TABLE[])(GLbitfield) = {glClear};

void render(int round) {
    GLubyte seen[4];
    TABLE[0](GL_COLOR_BUFFER_BIT);
    ((__typeof__(&glColor3ub))dlsym(dlopen("libGL.so.1", RTLD_LAZY), "glColor3ub"))(round, 0, 0);
    ((__typeof__(&glRectf))eglGetProcAddress("glRectf"))(-1, -1, 0, 0);
    glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, seen);
    REQUIRE(seen[0] == round);
    eglSwapBuffers(eglGetCurrentDisplay(), eglGetCurrentSurface(EGL_DRAW));
}
#endif
