/* Frames in which the window cannot simply be cut up. Usage: targets KIND FRAMES */
#define SIDE 128
#include "pbuffer.h"
#include <math.h>

static int frame;
static const char *kind;
#define IS(name) (!strcmp(kind, name))

/* Overlapping triangles at different depths, which drift from frame to frame. */
static void triangles(int first, int count, float alpha) {
    for (int no = first; no < first + count; no++) {
        float x = .8f * sinf(no * 2.4f + .1f * frame), y = .8f * cosf(no * 1.7f), z = sinf(no * 5.1f) * .9f;
        glColor4f(no % 3 / 2.f, no % 5 / 4.f, no % 7 / 6.f, alpha);
        glBegin(GL_TRIANGLES);
        glTexCoord2f(0, 0), glVertex3f(x - .4f, y - .3f, z);
        glTexCoord2f(1, 0), glVertex3f(x + .5f, y - .2f, z);
        glTexCoord2f(0, 1), glVertex3f(x, y + .5f, z);
        glEnd();
    }
}

static void textured(int first) { glEnable(GL_TEXTURE_2D), triangles(first, 6, 1), glDisable(GL_TEXTURE_2D); }

static void multisample(void) {
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RED_SIZE, 8, EGL_ALPHA_SIZE, 8, EGL_DEPTH_SIZE, 24,
                             EGL_SAMPLES, 4, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_NONE};
    EGLint count = 0;
    REQUIRE(eglChooseConfig(display, wanted, &config, 1, &count) && count == 1);
    surface = eglCreatePbufferSurface(display, config, (const EGLint[]){EGL_WIDTH, SIDE, EGL_HEIGHT, SIDE, EGL_NONE});
    REQUIRE(eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, EGL_NO_CONTEXT, NULL)));
}

int main(int count, char **args) {
    static GLubyte pixels[SIDE * SIDE * 4];
    GLuint texture, framebuffer, query;
    REQUIRE(count == 3);
    kind = args[1], open_context(EGL_OPENGL_API, NULL);
    if (IS("multisampled")) multisample();
    glGenTextures(1, &texture), glGenFramebuffers(1, &framebuffer), glGenQueries(1, &query);
    glBindTexture(GL_TEXTURE_2D, texture), glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    glEnable(GL_DEPTH_TEST), glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    for (frame = 0; frame < atoi(args[2]); frame++) {
        glClear((IS("trails") && frame ? 0 : GL_COLOR_BUFFER_BIT) | GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT);
        triangles(0, 8, 1);
        if (IS("texture")) {
            glBindFramebuffer(GL_FRAMEBUFFER, framebuffer), glClear(GL_COLOR_BUFFER_BIT), triangles(50, 8, 1);
            glBindFramebuffer(GL_FRAMEBUFFER, 0), textured(60);
        } else if (IS("copy")) {
            glCopyTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 0, 0, SIDE, SIDE), textured(60);
        } else if (IS("read")) {
            glReadPixels(0, 0, SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
        } else if (IS("query")) {
            glBeginQuery(GL_ANY_SAMPLES_PASSED, query), glEnable(GL_SCISSOR_TEST), glScissor(0, 0, 40, SIDE);
            triangles(50, 8, 1), glDisable(GL_SCISSOR_TEST), glEndQuery(GL_ANY_SAMPLES_PASSED);
            glBeginConditionalRender(query, GL_QUERY_WAIT), triangles(60, 8, 1), glEndConditionalRender();
        } else if (IS("stencil")) {
            glEnable(GL_STENCIL_TEST), glStencilFunc(GL_EQUAL, 0, 255), glStencilOp(GL_KEEP, GL_INCR, GL_INCR);
            triangles(50, 12, 1), glDisable(GL_STENCIL_TEST);
        } else if (IS("scissor")) {
            glPushAttrib(GL_SCISSOR_BIT), glEnable(GL_SCISSOR_TEST), glScissor(30, 20, 70, 60);
            triangles(50, 6, 1), glClear(GL_DEPTH_BUFFER_BIT), triangles(60, 6, 1), glPopAttrib();
        }
        triangles(10, 16, 1);
        glEnable(GL_BLEND), triangles(30, 6, .5f), glDisable(GL_BLEND);
        REQUIRE(glGetError() == GL_NO_ERROR);
        swap();
    }
}
