/* A GLX context on an X window. Include after cases.h, and link with -lX11. */
#include <GL/glx.h>

static Display *server;
static Window window;
static GLXFBConfig window_config;
static GLXContext window_context;

static inline void swap_window(void) { glXSwapBuffers(server, window); }

static inline Window map_window(Display *on, XVisualInfo *visual) {
    Window root = DefaultRootWindow(on);
    XSetWindowAttributes attributes = {.colormap = XCreateColormap(on, root, visual->visual, AllocNone)};
    Window made = XCreateWindow(on, root, 0, 0, SIDE, SIDE, 0, visual->depth, InputOutput, visual->visual,
                                CWColormap | CWBorderPixel, &attributes);
    XMapWindow(on, made);
    XSync(on, False);
    return made;
}

/* Double-buffered, unless the attribute says otherwise. */
static inline void open_window(int attribute, int value) {
    int count = 0, wanted[] = {GLX_RED_SIZE, 8, GLX_DOUBLEBUFFER, True, attribute, value, None};
    REQUIRE(server = XOpenDisplay(NULL));
    GLXFBConfig *configs = glXChooseFBConfig(server, DefaultScreen(server), wanted, &count);
    REQUIRE(count > 0);
    window_config = configs[0];
    window = map_window(server, glXGetVisualFromFBConfig(server, window_config));
    window_context = glXCreateNewContext(server, window_config, GLX_RGBA_TYPE, NULL, True);
    REQUIRE(glXMakeCurrent(server, window, window_context));
    present = swap_window;
}
