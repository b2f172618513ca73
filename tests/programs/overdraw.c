/* Six frames with known overdraw. Usage: overdraw fixed|es|es-target|float|multisample
 * One fragment passes everywhere, one more in the top half, and 200 more in the leftmost eighth. The scenes with
 * a target then cover the window once more. */
#include "pbuffer.h"

static int fixed;

static void rectangle(float left, float bottom, float right, float top, float z) {
    float corners[] = {left, bottom, z, right, bottom, z, right, top, z, left, top, z};
    if (fixed) {
        glBegin(GL_QUADS);
        for (int corner = 0; corner < 4; corner++) glVertex3fv(corners + 3 * corner);
        glEnd();
    } else {
        glVertexAttribPointer(0, 3, GL_FLOAT, GL_FALSE, 0, corners);
        glDrawArrays(GL_TRIANGLE_FAN, 0, 4);
    }
}

static void top_half(void) {
    glEnable(GL_BLEND);
    glBlendFunc(GL_ONE, GL_ONE);
    rectangle(-1, 0, 1, 1, 0);
    glDisable(GL_BLEND);
}

static void layers(void) {
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    glEnable(GL_DEPTH_TEST);
    if (fixed) glPushAttrib(GL_COLOR_BUFFER_BIT);
    glColorMask(0, 0, 0, 0);
    rectangle(-1, -1, 1, 1, .5f);
    glColorMask(1, 1, 1, 1);
    if (fixed) glPopAttrib();
    /* A scissor that is on when counting starts afresh must not confine it. */
    glEnable(GL_SCISSOR_TEST);
    glScissor(0, SIDE / 2, SIDE, SIDE / 2);
    fixed ? glCallList(1) : top_half();
    glDisable(GL_SCISSOR_TEST);
    glClear(GL_COLOR_BUFFER_BIT);
    rectangle(-1, -1, 1, 1, .9f);
    glDisable(GL_DEPTH_TEST);
    for (int layer = 0; layer < 200; layer++) rectangle(-1, -1, -.75f, 1, 0);
}

static GLuint target(int side, GLenum format, int samples) {
    GLuint framebuffer, buffers[2];
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glGenRenderbuffers(2, buffers);
    for (int depth = 0; depth < 2; depth++) {
        glBindRenderbuffer(GL_RENDERBUFFER, buffers[depth]);
        if (samples) glRenderbufferStorageMultisample(GL_RENDERBUFFER, samples, depth ? GL_DEPTH_COMPONENT16 : format, side, side);
        else glRenderbufferStorage(GL_RENDERBUFFER, depth ? GL_DEPTH_COMPONENT16 : format, side, side);
        glFramebufferRenderbuffer(GL_FRAMEBUFFER, depth ? GL_DEPTH_ATTACHMENT : GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, buffers[depth]);
    }
    REQUIRE(glCheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE);
    return framebuffer;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    const EGLint es2[] = {EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE};
    int es = !strncmp(argv[1], "es", 2);
    GLuint scene = 0, shadow = 0;
    fixed = !strcmp(argv[1], "fixed");
    open_context(es ? EGL_OPENGL_ES_API : EGL_OPENGL_API, es ? es2 : NULL);
    if (fixed) {
        glNewList(1, GL_COMPILE);
        top_half();
        glEndList();
    } else {
        GLuint program = attach_shaders("attribute vec4 at; void main() { gl_Position = at; }",
                                        "void main() { gl_FragColor = vec4(0.2, 0.4, 0.6, 0.5); }");
        glBindAttribLocation(program, 0, "at");
        glUseProgram(link_program(program));
        glEnableVertexAttribArray(0);
    }
    if (!fixed && strcmp(argv[1], "es")) {
        shadow = target(2 * SIDE, GL_RGBA4, 0);
        scene = target(SIDE, es ? GL_RGB565 : GL_RGBA16F, strcmp(argv[1], "multisample") ? 0 : 4);
    }
    for (int frame = 0; frame < 6; frame++) {
        if (scene) {
            glBindFramebuffer(GL_FRAMEBUFFER, shadow);
            glViewport(0, 0, 2 * SIDE, 2 * SIDE);
            rectangle(-1, -1, 1, 1, 0);
            glBindFramebuffer(GL_FRAMEBUFFER, scene);
            glViewport(0, 0, SIDE, SIDE);
        }
        layers();
        if (scene) {
            glBindFramebuffer(GL_FRAMEBUFFER, 0);
            rectangle(-1, -1, 1, 1, 0);
        }
        REQUIRE(glGetError() == GL_NO_ERROR);
        swap();
    }
}
