/* Paints the two sides of a double-buffered window apart and together. */
#include "pbuffer.h"
#include <GL/glx.h>

static void paint(GLenum side, float red) {
    const float color[] = {red / 255, 0, 0, 1};
    glDrawBuffer(side);
    glClearBufferfv(GL_COLOR, 0, color);
}

static void expect(int front, int back) {
    unsigned char reds[2];
    for (int side = 0; side < 2; side++) {
        glReadBuffer(side ? GL_BACK : GL_FRONT);
        glReadPixels(1, 1, 1, 1, GL_RED, GL_UNSIGNED_BYTE, &reds[side]);
    }
    REQUIRE(reds[0] == front && reds[1] == back);
}

int main(void) {
    Display *x = XOpenDisplay(NULL);
    XVisualInfo *visual = glXChooseVisual(x, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, GLX_RED_SIZE, 8, None});
    XSetWindowAttributes attributes = {.colormap = XCreateColormap(x, DefaultRootWindow(x), visual->visual, AllocNone)};
    Window window = XCreateWindow(x, DefaultRootWindow(x), 0, 0, SIDE, SIDE, 0, visual->depth, InputOutput,
                                  visual->visual, CWColormap, &attributes);
    XMapWindow(x, window);
    REQUIRE(glXMakeCurrent(x, window, glXCreateContext(x, visual, NULL, True)));

    paint(GL_BACK, 10), paint(GL_FRONT, 20), expect(20, 10);
    paint(GL_FRONT_AND_BACK, 30), expect(30, 30);
    paint(GL_BACK, 40), expect(30, 40);
    glXSwapBuffers(x, window);
    return 0;
}
