/* A preloaded overlay. Before each swap it draws a corner, and prints a line. */
#define _GNU_SOURCE
#include <EGL/egl.h>
#include <GL/gl.h>
#include <dlfcn.h>
#include <stdio.h>

#ifdef PAST_DLSYM
/* As an overlay does that hooks `dlsym` itself. */
#define dlsym ((void *(*)(void *, const char *))dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"))

EGLBoolean eglMakeCurrent(EGLDisplay display, EGLSurface draw, EGLSurface read, EGLContext context) {
    __typeof__(&eglGetProcAddress) get = dlsym(dlopen("libEGL.so.1", RTLD_LAZY), "eglGetProcAddress");
    return ((__typeof__(&eglMakeCurrent))get("eglMakeCurrent"))(display, draw, read, context);
}
#endif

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
