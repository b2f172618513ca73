/* A renderer that keeps its GL functions in variables of the same names, and links only EGL.

   -DLIBRARY leaves out `main`. -DLINKS builds just a `main` for that library, and -DOPENS one that loads it. */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <dlfcn.h>
#include <stddef.h>

#if defined OPENS
int main(void) { return ((int (*)(void))dlsym(dlopen("./librenderer.so", RTLD_LAZY), "render"))(); }
#elif defined LINKS
extern void (*glClear)(unsigned);
int render(void);
/* The linker moves a variable that the program uses into the program, and the loader copies its first value. */
int main(void) { return glClear ? 8 : render(); }
#else
void (*glClear)(unsigned);
void (*glClearColor)(float, float, float, float);
void (*glReadPixels)(int, int, int, int, unsigned, unsigned, void *);

static const struct { void *variable; const char *name; } TABLE[] = {{&glReadPixels, "glReadPixels"}};

int render(void) {
    EGLConfig config;
    EGLint count, wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RED_SIZE, 8, EGL_ALPHA_SIZE, 8, EGL_NONE};
    if (glClear || glClearColor) return 8;
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    eglInitialize(display, NULL, NULL);
    eglBindAPI(EGL_OPENGL_API);
    eglChooseConfig(display, wanted, &config, 1, &count);
    EGLSurface surface = eglCreatePbufferSurface(display, config, (EGLint[]){EGL_WIDTH, 8, EGL_HEIGHT, 8, EGL_NONE});
    eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, NULL, NULL));
    glClear = (void *)eglGetProcAddress("glClear");
    glClearColor = (void *)eglGetProcAddress("glClearColor");
    *(void **)TABLE[0].variable = eglGetProcAddress(TABLE[0].name);
    for (int frame = 1; frame <= 3; frame++) {
        unsigned char seen[4];
        glClearColor(frame / 255.f, 0, 0, 1);
        glClear(0x4000 /* GL_COLOR_BUFFER_BIT */);
        glReadPixels(0, 0, 1, 1, 0x1908 /* GL_RGBA */, 0x1401 /* GL_UNSIGNED_BYTE */, seen);
        if (seen[0] != frame) return 9;
        eglSwapBuffers(display, surface);
    }
    return 0;
}

#ifndef LIBRARY
int main(void) { return render(); }
#endif
#endif
