/* Eight frames with a call that GL refuses, and that the optimizer takes to overwrite the one before it.
   With the argument `once`, only frame 2 makes it, and it does not show until frame 4. */
#include "pbuffer.h"

static void set_blending(void) {
    glBlendFunc(GL_ONE, GL_ONE);
    glBlendFunc(GL_ONE, GL_LINES + 1);
}

static void triangles(float y) {
    for (int column = 0; column < 10; column++) {
        glBegin(GL_TRIANGLES);
        glVertex2f(column * .1f - 1, y), glVertex2f(column * .1f, y), glVertex2f(column * .1f, y + .5f);
        glEnd();
    }
}

int main(int count, char **args) {
    int once = count > 1 && !strcmp(args[1], "once");
    open_context(EGL_OPENGL_API, NULL);
    glColor3f(.1f, .2f, .3f);
    for (int frame = 0; frame < 8; frame++) {
        glClear(GL_COLOR_BUFFER_BIT);
        if (!once) glBlendFunc(GL_ONE, GL_ZERO);
        (once && frame < 4 ? glDisable : glEnable)(GL_BLEND);
        triangles(-.8f);
        if (!once || frame == 2) set_blending();
        triangles(.1f);
        swap();
    }
}
