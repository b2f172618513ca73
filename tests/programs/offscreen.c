/* Six frames of two passes. The first draws the left half of a texture anew, under a scissor; its right half is from the
   start. The second shows that texture under some triangles in a multisampled framebuffer, which is then resolved.
   With an argument, the passes change places, so that each frame shows the last one's texture. */
#define SIDE 128
#include "pbuffer.h"
#include <math.h>

static void triangles(float phase) {
    glBegin(GL_TRIANGLES);
    for (int at = 0; at < 12; at++)
        glColor3f(at / 3 % 2, at % 5 / 4.f, .8f), glVertex2f(sinf(at * 2.4f + phase), cosf(at * 1.7f));
    glEnd();
}

static void paint(GLuint framebuffer, int left, float phase) {
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer), glViewport(left, 0, SIDE / 2, SIDE), glScissor(left, 0, SIDE / 2, SIDE);
    glEnable(GL_SCISSOR_TEST), glClearColor(left ? .2f : .6f, .4f, .1f, 1), glClear(GL_COLOR_BUFFER_BIT), triangles(phase);
    glDisable(GL_SCISSOR_TEST);
}

int main(int count, char **words) {
    GLuint texture, samples, framebuffers[2];
    open_context(EGL_OPENGL_API, NULL);
    glGenTextures(1, &texture), glGenRenderbuffers(1, &samples), glGenFramebuffers(2, framebuffers);
    glBindTexture(GL_TEXTURE_2D, texture), glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[0]);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    glBindRenderbuffer(GL_RENDERBUFFER, samples), glRenderbufferStorageMultisample(GL_RENDERBUFFER, 4, GL_RGBA8, SIDE, SIDE);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[1]);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, samples);
    paint(framebuffers[0], SIDE / 2, 5);
    for (int frame = 0; frame < 6; frame++) {
        if (count == 1) paint(framebuffers[0], 0, .1f * frame);
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[1]), glViewport(0, 0, SIDE, SIDE);
        glEnable(GL_TEXTURE_2D), glColor3f(1, 1, 1), glBegin(GL_TRIANGLE_STRIP);
        for (int corner = 0; corner < 4; corner++)
            glTexCoord2f(corner % 2, corner / 2), glVertex2f(corner % 2 * 2 - 1, corner / 2 * 2 - 1);
        glEnd(), glDisable(GL_TEXTURE_2D);
        glViewport(0, 0, SIDE / 2, SIDE / 2), triangles(frame);
        glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
        glBlitFramebuffer(0, 0, SIDE, SIDE, 0, 0, SIDE, SIDE, GL_COLOR_BUFFER_BIT, GL_NEAREST);
        if (count > 1) paint(framebuffers[0], 0, .1f * frame);
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
        REQUIRE(glGetError() == GL_NO_ERROR);
        swap();
    }
}
