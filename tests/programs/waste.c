/* Wasted work that takes a driver, or the rest of the recording, to tell. */
#include "cases.h"

enum { FRAMES = 40 };

/* Binds it, and returns its texture. */
static GLuint new_target(GLuint *framebuffer) {
    GLuint texture = new_texture(GL_TEXTURE_2D);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glGenFramebuffers(1, framebuffer), glBindFramebuffer(GL_FRAMEBUFFER, *framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    clear_to(new_color());
    return texture;
}

/* The corners go round the square. A strip of them is folded over, and leaves a quarter out. */
static void square(GLuint framebuffer, GLuint texture, GLenum mode) {
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer), glBindTexture(GL_TEXTURE_2D, texture);
    (texture ? glEnable : glDisable)(GL_TEXTURE_2D);
    glBegin(mode);
    for (int corner = 0; corner < 4; corner++) {
        float x = corner == 1 || corner == 2, y = corner / 2;
        glTexCoord2f(y, x), glVertex2f(2 * x - 1, 2 * y - 1);
    }
    glEnd();
}

static void tint(Color color) { glColor4ubv((GLubyte *)&color); }

/* Two draws lie under a square. With an argument, that is folded. */
CASE(menu) {
    open_gl();
    for (int frame = 0; frame < 4; frame++) {
        clear_to(new_color());
        for (int draw = 0; draw < 2; draw++) tint(new_color()), glRectf(-1, -1, draw, .5f);
        tint(new_color()), square(0, 0, *arguments ? GL_TRIANGLE_STRIP : GL_TRIANGLE_FAN);
        swap();
    }
}

/* A still picture goes back and forth between two targets, with no clear. */
CASE(blur) {
    GLuint framebuffers[3], textures[3];
    open_gl();
    for (int at = 0; at < 3; at++) textures[at] = new_target(&framebuffers[at]);
    for (int frame = 0; frame < 8; frame++) {
        tint(0xffe0f0f0);
        square(framebuffers[0], textures[2], GL_QUADS), square(framebuffers[1], textures[0], GL_QUADS);
        square(framebuffers[0], textures[1], GL_QUADS);
        tint(new_color()), square(0, textures[0], GL_QUADS);
        swap();
    }
}

/* Each frame adds a mark to a map. With an argument, the last one shows it. */
CASE(map) {
    GLuint framebuffer;
    open_gl();
    GLuint texture = new_target(&framebuffer);
    for (int frame = 0; frame < FRAMES; frame++) {
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffer), glDisable(GL_TEXTURE_2D), tint(new_color());
        glRectf(frame * 2.f / FRAMES - 1, 0, (frame + 1) * 2.f / FRAMES - 1, 1);
        tint(0xffffffff), square(0, *arguments && frame == FRAMES - 1 ? texture : 0, GL_QUADS);
        swap();
    }
}

/* Waits in three ways. With an argument, its last frame has a GL error. */
CASE(waits) {
    GLuint query, samples;
    open_gl();
    glGenQueries(1, &query);
    for (int frame = 0; frame < 8; frame++) {
        Color color = new_color();
        tint(color), glBeginQuery(GL_SAMPLES_PASSED, query), cover(), glEndQuery(GL_SAMPLES_PASSED);
        glGetQueryObjectuiv(query, GL_QUERY_RESULT, &samples), glFinish();
        REQUIRE(pixel(1, 1) == color);
        if (*arguments && frame == 7) glEnable(GL_TRIANGLES);
        swap();
    }
}
