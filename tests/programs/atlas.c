/* Uploads a part of a texture just after a call that uses it: in even frames a draw that samples it, and in odd ones a
   blit that fills it, as when a glyph cache grows. The picture is green unless an upload overtakes that call. */
#include "pbuffer.h"

static GLubyte red[SIDE * SIDE * 4], green[SIDE * SIDE * 4];

static GLuint texture(const GLubyte *texels) {
    GLuint name;
    glGenTextures(1, &name), glBindTexture(GL_TEXTURE_2D, name);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    return name;
}

static void attach(GLenum target, GLuint framebuffer, GLuint name) {
    glBindFramebuffer(target, framebuffer);
    glFramebufferTexture2D(target, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, name, 0);
}

static void blit(void) { glBlitFramebuffer(0, 0, SIDE, SIDE, 0, 0, SIDE, SIDE, GL_COLOR_BUFFER_BIT, GL_NEAREST); }

static void upload(const GLubyte *texels) {
    glFlush();
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 32, 32, GL_RGBA, GL_UNSIGNED_BYTE, texels);
}

int main(void) {
    open_context(EGL_OPENGL_API, NULL);
    for (int at = 0; at < sizeof red; at += 4) red[at] = green[at + 1] = red[at + 3] = green[at + 3] = 255;
    GLuint old = texture(red), framebuffers[3];
    glGenFramebuffers(3, framebuffers), glEnable(GL_TEXTURE_2D);
    /* A flush would wait for draws to the surface, and so keep the order. */
    attach(GL_FRAMEBUFFER, framebuffers[2], texture(NULL));
    for (int frame = 0; frame < 6; frame++) {
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[2]);
        for (int column = 0; column < SIDE; column++) {
            GLuint grown = texture(frame % 2 ? NULL : green);
            if (frame % 2) {
                attach(GL_READ_FRAMEBUFFER, framebuffers[0], old), attach(GL_DRAW_FRAMEBUFFER, framebuffers[1], grown);
                blit(), glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[2]);
                upload(green);
            }
            glViewport(column, 0, 1, SIDE), glRectf(-1, -1, 1, 1);
            if (frame % 2 == 0) upload(red);
            glDeleteTextures(1, &grown);
        }
        glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0), blit();
        swap();
    }
}
