/* Plays 130 alike frames, and makes a context in two of the first. No range with either of those can be looped. */
#include "pbuffer.h"
#include <unistd.h>

int main(void) {
    open_context(EGL_OPENGL_API, NULL);
    for (int frame = 0; frame < 130; frame++) {
        if (frame == 7 || frame == 36) REQUIRE(eglCreateContext(display, config, context, NULL));
        glClear(GL_COLOR_BUFFER_BIT);
        glRectf(-1, -1, frame / 130.f, 0);
        usleep(5000);
        swap();
    }
}
