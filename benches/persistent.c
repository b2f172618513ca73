/* Prints the milliseconds of a frame whose 200 draws each follow a small write to a persistent mapping of 32 MB. */
#include "window.h"
#include <string.h>

enum { BYTES = 32 << 20, DRAWS = 200, WARM_UP = 2 };

int main(void) {
    open_window();
    const GLbitfield access = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferStorage(GL_ARRAY_BUFFER, BYTES, NULL, access);
    float(*triangles)[6] = memset(glMapBufferRange(GL_ARRAY_BUFFER, 0, BYTES, access), 0, BYTES);
    glVertexPointer(2, GL_FLOAT, 0, NULL);
    glEnableClientState(GL_VERTEX_ARRAY);

    /* For about a second, since a slow recorder takes that for one frame. */
    double start = 0;
    int frame = 0;
    for (; frame <= WARM_UP || (seconds() < start + 1 && frame < BYTES / DRAWS / sizeof *triangles); frame++) {
        if (frame == WARM_UP) start = seconds();
        for (int next = frame * DRAWS; next < (frame + 1) * DRAWS; next++) {
            triangles[next][2] = triangles[next][5] = 0.05f;
            glDrawArrays(GL_TRIANGLES, 3 * next, 3);
        }
        glXSwapBuffers(display, window);
    }
    printf("%f\n", 1e3 * (seconds() - start) / (frame - WARM_UP));
}
