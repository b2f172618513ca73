/* Prints the nanoseconds that one glVertex3f takes, over many frames of them. */
#include "window.h"

enum { FRAMES = 200, BATCHES = 50, VERTICES = 999 };

int main(void) {
    open_window();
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
