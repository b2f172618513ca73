/* White bars straight ahead at distances of 5, 10 and 20, from the top down, under a 90° lens; a strip at the bottom
   that is coloured by gl_FragCoord or has a wide line; and a HUD of fine stripes. Usage: depths fixed|glsl|es|texture */
#define SIDE 240
#include "pbuffer.h"

static const float perspective[] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, -1.02f, -1, 0, 0, -2.02f, 0};
static const float flat[] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
static GLuint program;

/* The corners are as the middle view shows them, from -1 to 1. A distance of 0 is the HUD. */
static void box(float left, float bottom, float right, float top, float distance, float is_shaded) {
    float d = distance ? distance : 1, z = -distance;
    float corners[] = {left * d, bottom * d, z, right * d, bottom * d, z, left * d, top * d, z, right * d, top * d, z};
    if (program) {
        glUniformMatrix4fv(glGetUniformLocation(program, "lens"), 1, GL_FALSE, distance ? perspective : flat);
        glUniform1f(glGetUniformLocation(program, "is_shaded"), is_shaded);
        glVertexAttribPointer(0, 3, GL_FLOAT, GL_FALSE, 0, corners), glEnableVertexAttribArray(0);
    } else {
        glMatrixMode(GL_PROJECTION), glLoadMatrixf(distance ? perspective : flat), glMatrixMode(GL_MODELVIEW);
        glVertexPointer(3, GL_FLOAT, 0, corners), glEnableClientState(GL_VERTEX_ARRAY);
    }
    glDrawArrays(is_shaded && !program ? GL_LINES : GL_TRIANGLE_STRIP, 0, is_shaded && !program ? 2 : 4);
}

static GLuint target(int side) {
    GLuint framebuffer, buffers[2];
    glGenFramebuffers(1, &framebuffer), glBindFramebuffer(GL_FRAMEBUFFER, framebuffer), glGenRenderbuffers(2, buffers);
    for (int no = 0; no < 2; no++) {
        glBindRenderbuffer(GL_RENDERBUFFER, buffers[no]);
        glRenderbufferStorage(GL_RENDERBUFFER, no ? GL_DEPTH_COMPONENT24 : GL_RGBA8, side, side);
        glFramebufferRenderbuffer(GL_FRAMEBUFFER, no ? GL_DEPTH_ATTACHMENT : GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, buffers[no]);
    }
    return framebuffer;
}

int main(int count, char **args) {
    REQUIRE(count == 2);
    int is_es = !strcmp(args[1], "es");
    open_context(is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API, is_es ? (const EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE} : NULL);
    if (is_es || !strcmp(args[1], "glsl"))
        glUseProgram(program = link_program(attach_shaders(
            "attribute vec4 place; uniform mat4 lens; void main() { gl_Position = lens * place; }",
            "#ifdef GL_ES\nprecision highp float;\n#endif\nuniform float is_shaded;\n"
            "void main() { gl_FragColor = mix(vec4(1), vec4(gl_FragCoord.xy / 240., 0, 1), is_shaded); }")));
    GLuint shadows = target(100), scene = strcmp(args[1], "texture") ? 0 : target(SIDE);
    glLineWidth(12);
    for (int frame = 0; frame < 3; frame++) {
        glEnable(GL_DEPTH_TEST);
        glBindFramebuffer(GL_FRAMEBUFFER, shadows), glViewport(0, 0, 100, 100), glClear(GL_DEPTH_BUFFER_BIT), box(-1, -1, 1, 1, 3, 0);
        glBindFramebuffer(GL_FRAMEBUFFER, scene), glViewport(0, 0, SIDE, SIDE), glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
        for (int bar = 0; bar < 3; bar++) box(-.05f, .5f - .4f * bar, .05f, .9f - .4f * bar, 5 << bar, 0);
        glEnable(GL_SCISSOR_TEST), glScissor(0, 0, SIDE / 2, SIDE), box(-1, -.6f, 1, -.4f, 10, 1), glDisable(GL_SCISSOR_TEST);
        if (scene) {
            glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
            glBlitFramebuffer(0, 0, SIDE, SIDE, 0, 0, SIDE, SIDE, GL_COLOR_BUFFER_BIT, GL_NEAREST);
        }
        glDisable(GL_DEPTH_TEST);
        for (int row = 0; row < 20; row += 2) box(-.5f, -1 + row * 2.f / SIDE, .5f, -1 + (row + 1) * 2.f / SIDE, 0, 0);
        REQUIRE(glGetError() == GL_NO_ERROR);
        swap();
    }
}
