/* Four frames, each of which updates its texture by direct state access. */
#include "cases.h"

CASE(direct) {
    open_gl();
    GLuint texture = new_texture(GL_TEXTURE_2D);
    paint_texture(0), glEnable(GL_TEXTURE_2D);
    for (int frame = 0; frame < 4; frame++) {
        Color color = new_color();
        glTextureSubImage2D(texture, 0, 0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &color);
        cover();
        SHOWS(color);
    }
}
