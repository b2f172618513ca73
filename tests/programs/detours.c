/* Programs that reach the driver by roundabout ways, and programs for the sanitizers. */
#define _GNU_SOURCE
#include "cases.h"
#include <dlfcn.h>
#include <pthread.h>

CASE(asks_the_c_library) {
    void *(*look_up)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
    open_gl();
    ((__typeof__(&glLineWidth))look_up(dlopen("libOpenGL.so.0", RTLD_LAZY), "glLineWidth"))(2);
    draw_frames(1);
}

/* Its argument is the offset of eglMakeCurrent in its file. */
CASE(binds_by_address) {
    Dl_info library;
    open_gl();
    draw_frames(1);
    eglMakeCurrent(display, NULL, NULL, NULL);
    glClear(GL_COLOR_BUFFER_BIT);
    if (!arguments[0]) return;
    REQUIRE(dladdr(dlsym(RTLD_NEXT, "eglGetError"), &library));
    void *make_current = (char *)library.dli_fbase + strtoul(arguments[0], NULL, 16);
    REQUIRE(((__typeof__(&eglMakeCurrent))make_current)(display, surface, surface, context));
    draw_frames(1);
}

static pthread_barrier_t ready;

static void *upload(void *own) {
    Color texels[64] = {0};
    REQUIRE(eglBindAPI(EGL_OPENGL_API) && eglMakeCurrent(display, NULL, NULL, own));
    new_buffer(GL_ARRAY_BUFFER, sizeof texels, NULL);
    pthread_barrier_wait(&ready);
    for (int round = 0; round < 50; round++) glBufferSubData(GL_ARRAY_BUFFER, 0, sizeof texels, texels);
    pthread_barrier_wait(&ready);
    return NULL;
}

CASE(uploads_on_threads) {
    pthread_t threads[2];
    open_gl();
    pthread_barrier_init(&ready, NULL, COUNT(threads));
    for (int at = 0; at < COUNT(threads); at++)
        pthread_create(threads + at, NULL, upload, eglCreateContext(display, config, EGL_NO_CONTEXT, NULL));
    for (int at = 0; at < COUNT(threads); at++) pthread_join(threads[at], NULL);
    draw_frames(2);
}

CASE(overruns) {
    open_gl();
    draw_frames(2);
    volatile char *bytes = malloc(atoi(arguments[0]));
    bytes[8] = 1;
}

#ifdef OWN_DEFAULTS
const char *__asan_default_options(void) { return "detect_leaks=0"; }
#endif
