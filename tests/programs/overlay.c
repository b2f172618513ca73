/* A preloaded overlay. Before each swap it draws a corner, and prints a line. */
#define _GNU_SOURCE
#include <EGL/egl.h>
#include <GL/gl.h>
#include <dlfcn.h>
#include <stdio.h>

static int clears;

void glClear(GLbitfield mask) {
    clears++;
    ((__typeof__(&glClear))dlsym(RTLD_NEXT, "glClear"))(mask);
}

EGLBoolean eglSwapBuffers(EGLDisplay display, EGLSurface surface) {
    printf("overlay saw %s\n", clears ? "a clear" : "nothing");
    glEnable(GL_SCISSOR_TEST);
    glScissor(20, 20, 4, 4);
    glClearColor(1, 1, 1, 1);
    glClear(GL_COLOR_BUFFER_BIT);
    glDisable(GL_SCISSOR_TEST);
    clears = 0;
#ifdef BY_HANDLE
    void *next = dlopen("libEGL.so.1", RTLD_LAZY);
#else
    void *next = RTLD_NEXT;
#endif
    return ((__typeof__(&eglSwapBuffers))dlsym(next, "eglSwapBuffers"))(display, surface);
}
