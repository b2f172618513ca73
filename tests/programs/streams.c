/* Textures that are updated while in use, in all the ways that a ring of them has to follow. Usage: streams SEED FRAMES */
#include "passes_random.h"

enum { TEXTURES = 4, SIZE = 32 };
static GLuint textures[TEXTURES];

static void update(int no) {
    static GLubyte texels[2 * SIZE * SIZE * 4];
    int x = below(SIZE), y = below(SIZE), kind = below(8);
    fill(texels, sizeof texels);
    glBindTexture(GL_TEXTURE_2D, textures[no]);
    glPixelStorei(GL_UNPACK_ALIGNMENT, ONE_OF(1, 4)), glPixelStorei(GL_UNPACK_ROW_LENGTH, ONE_OF(0, SIZE + 3));
    if (kind == 1) glInvalidateTexImage(textures[no], 0); /* As video players do. */
    if (kind == 0) glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, SIZE, SIZE, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    else if (kind == 1) glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, SIZE, SIZE, GL_RGB, GL_UNSIGNED_BYTE, texels);
    else glTexSubImage2D(GL_TEXTURE_2D, 0, x, y, 1 + below(SIZE - x), 1 + below(SIZE - y), GL_RGB, GL_UNSIGNED_BYTE, texels);
    if (below(4) == 0) glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, ONE_OF(GL_NEAREST, GL_LINEAR));
    if (no == 0 && below(2)) glGenerateMipmap(GL_TEXTURE_2D);
}

static void create(int no) {
    static GLubyte texels[SIZE * SIZE * 4];
    fill(texels, sizeof texels);
    glGenTextures(1, &textures[no]), glBindTexture(GL_TEXTURE_2D, textures[no]), glPixelStorei(GL_UNPACK_ROW_LENGTH, 0);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, SIZE, SIZE, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    if (no == 0) glGenerateMipmap(GL_TEXTURE_2D);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, no == 0 ? GL_LINEAR_MIPMAP_LINEAR : GL_NEAREST);
}

static void quad(int place) {
    glViewport(place % 4 * 16, place / 4 * 32, 16, 32);
    glBegin(GL_QUADS);
    for (int corner = 0; corner < 4; corner++) {
        float u = corner == 1 || corner == 2, v = corner / 2;
        glMultiTexCoord2f(GL_TEXTURE0, u, v), glMultiTexCoord2f(GL_TEXTURE1, v, u), glVertex2f(2 * u - 1, 2 * v - 1);
    }
    glEnd();
}

int main(int count, char **args) {
    REQUIRE(count == 3);
    dice = atoi(args[1]), open_context(EGL_OPENGL_API, NULL);
    for (int no = 0; no < TEXTURES; no++) create(no);
    /* One stays bound to a second unit, and is never bound there again. */
    glActiveTexture(GL_TEXTURE1), glBindTexture(GL_TEXTURE_2D, textures[1]), glEnable(GL_TEXTURE_2D);
    glActiveTexture(GL_TEXTURE0), glEnable(GL_TEXTURE_2D);
    for (int frame = 0; frame < atoi(args[2]); frame++) {
        if (frame == 9) glDeleteTextures(1, &textures[3]), create(3);
        for (int place = 0; place < 8; place++) {
            int is_pushed = below(8) == 0;
            if (is_pushed) glPushAttrib(GL_TEXTURE_BIT);
            while (below(3) == 0) update(below(TEXTURES));
            if (is_pushed) glPopAttrib();
            glBindTexture(GL_TEXTURE_2D, textures[place % TEXTURES]), quad(place);
        }
        REQUIRE(glGetError() == GL_NO_ERROR);
        swap();
    }
}
