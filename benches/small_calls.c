/* Prints the nanoseconds that one glVertex3f takes, over many frames of them. */
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <GL/glx.h>
#include <stdio.h>
#include <time.h>

enum { FRAMES = 200, BATCHES = 50, VERTICES = 999 };

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

int main(void) {
    Display *display = XOpenDisplay(NULL);
    XVisualInfo *visual = glXChooseVisual(display, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, None});
    Window root = DefaultRootWindow(display);
    XSetWindowAttributes attributes = {.colormap = XCreateColormap(display, root, visual->visual, AllocNone)};
    Window window =
        XCreateWindow(display, root, 0, 0, 64, 64, 0, visual->depth, InputOutput, visual->visual, CWColormap, &attributes);
    glXMakeCurrent(display, window, glXCreateContext(display, visual, NULL, True));

    double start = 0;
    for (int frame = -1; frame < FRAMES; frame++) {
        if (frame == 0) start = seconds();
        for (int batch = 0; batch < BATCHES; batch++) {
            glBegin(GL_TRIANGLES);
            for (int vertex = 0; vertex < VERTICES; vertex++) glVertex3f(vertex, batch, frame);
            glEnd();
        }
        glXSwapBuffers(display, window);
    }
    printf("%f\n", 1e9 * (seconds() - start) / FRAMES / BATCHES / VERTICES);
}
