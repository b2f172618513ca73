/* Three frames through the library that -DSDL, -DGLFW, -DGLEW, -DEPOXY or -DWAYLAND picks. */
#if defined GLEW
#include <GL/glew.h>
#elif defined EPOXY
#include <epoxy/gl.h>
#include <epoxy/egl.h>
#endif
#include "cases.h"

/* With a function that is newer than GL 1.1, since loaders treat those differently. */
static void draw(void) {
    for (int frame = 0; frame < 3; frame++) {
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
        draw_frames(1);
    }
}

#if defined SDL
#include <SDL2/SDL.h>
static void swap_sdl(void) { SDL_GL_SwapWindow(SDL_GL_GetCurrentWindow()); }

CASE(run) {
    REQUIRE(!SDL_Init(SDL_INIT_VIDEO));
    SDL_GL_SetAttribute(SDL_GL_RED_SIZE, 8);
    REQUIRE(SDL_GL_CreateContext(SDL_CreateWindow("", 0, 0, SIDE, SIDE, SDL_WINDOW_OPENGL | SDL_WINDOW_BORDERLESS)));
    present = swap_sdl;
    draw();
    SDL_Quit();
}
#elif defined GLFW
#include <GLFW/glfw3.h>
static void swap_glfw(void) { glfwSwapBuffers(glfwGetCurrentContext()); }

CASE(run) {
    REQUIRE(glfwInit());
    glfwWindowHint(GLFW_CONTEXT_CREATION_API, arguments[0] ? GLFW_EGL_CONTEXT_API : GLFW_NATIVE_CONTEXT_API);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 4);
    glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
    glfwMakeContextCurrent(glfwCreateWindow(SIDE, SIDE, "", NULL, NULL));
    present = swap_glfw;
    draw();
    glfwTerminate();
}
#elif defined GLEW
#include "xwindow.h"

CASE(run) {
    open_window(None, None);
    REQUIRE(glewInit() == GLEW_OK && GLEW_VERSION_3_0);
    draw();
}
#elif defined EPOXY
CASE(run) {
    /* Epoxy wants a display before it gives out the function that makes one. */
    setenv("EGL_PLATFORM", "surfaceless", 1);
    epoxy_eglGetPlatformDisplay = (void *)eglGetProcAddress("eglGetPlatformDisplay");
    arguments[0] ? open_es(3) : open_gl();
    draw();
}
#elif defined WAYLAND
#include <wayland-egl.h>
static struct wl_compositor *compositor;

static void announced(void *data, struct wl_registry *registry, uint32_t name, const char *interface,
    uint32_t version) {
    if (!strcmp(interface, "wl_compositor")) compositor = wl_registry_bind(registry, name, &wl_compositor_interface, 1);
}

CASE(run) {
    EGLint count;
    struct wl_display *server = wl_display_connect(NULL);
    REQUIRE(server);
    wl_registry_add_listener(wl_display_get_registry(server), &(struct wl_registry_listener){announced}, NULL);
    wl_display_roundtrip(server);
    struct wl_egl_window *window = wl_egl_window_create(wl_compositor_create_surface(compositor), SIDE, SIDE);
    display = eglGetPlatformDisplay(EGL_PLATFORM_WAYLAND_KHR, server, NULL);
    REQUIRE(eglInitialize(display, NULL, NULL) && eglBindAPI(EGL_OPENGL_API));
    REQUIRE(eglChooseConfig(display, (EGLint[]){EGL_RED_SIZE, 8, EGL_ALPHA_SIZE, 8, EGL_NONE}, &config, 1, &count));
    surface = eglCreatePlatformWindowSurface(display, config, window, NULL);
    REQUIRE(eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, NULL, NULL)));
    /* The surface has no role, so the compositor never asks for a frame. */
    eglSwapInterval(display, 0);
    draw();
}
#endif
