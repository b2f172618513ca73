/* Shaded quads that cross the edges of a surface whose depth buffer is never used. Their colours round differently
   if the driver clips them in another way. */
#include "pbuffer.h"

int main(void) {
    open_context(EGL_OPENGL_API, NULL);
    for (int frame = 0; frame < 20; frame++) {
        glClear(GL_COLOR_BUFFER_BIT);
        for (int quad = 0; quad < 8; quad++) {
            glLoadIdentity(), glRotatef(45 * quad + frame * 1.7f, 0, 0, 1);
            glBegin(GL_QUADS);
            glColor3f(1, .3f, 0), glVertex2f(.2f, -.3f), glColor3f(0, 1, .7f), glVertex2f(1.6f, -.3f);
            glColor3f(.1f, 0, 1), glVertex2f(1.6f, .3f), glColor3f(1, 1, .2f), glVertex2f(.2f, .3f);
            glEnd();
        }
        swap();
    }
}
