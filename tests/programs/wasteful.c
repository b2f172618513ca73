/* Draws one labelled quad many times from plant_trees(), under names that are markup. Frame 7 links a program late. */
#include "pbuffer.h"
#include <unistd.h>

#define NASTY "=1+1<script>alert(1)</script>\x1b[2J"
#define TREES 400

static const char *VERTEX = "#version 330\n// " NASTY "\nlayout(location = 0) in vec2 corner; uniform vec2 place; out vec2 uv;"
                            "void main() { uv = corner; gl_Position = vec4(place + corner * 0.08, 0, 1); }";
static const char *FRAGMENT = "#version 330\nuniform sampler2D bark; in vec2 uv; out vec4 colour;"
                              "void main() { colour = texture(bark, uv); }";

static void plant_trees(GLuint program, int frame) {
    glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, "forest");
    for (int tree = 0; tree < TREES; tree++) {
        glUseProgram(program);
        glUniform2f(glGetUniformLocation(program, "place"), tree % 20 / 10.f - 1 + frame / 999.f, tree / 20 / 10.f - 1);
        glDrawArrays(GL_TRIANGLE_STRIP, 0, 4); /* the line that findings name */
    }
    glPopDebugGroup();
}

int main(void) {
    const float corners[] = {0, 0, 1, 0, 0, 1, 1, 1};
    const unsigned char texels[] = {200, 90, 0, 255, 0, 120, 40, 255};
    GLuint buffer, texture;
    open_context(EGL_OPENGL_API, NULL);
    GLuint program = link_program(attach_shaders(VERTEX, FRAGMENT));
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferData(GL_ARRAY_BUFFER, sizeof corners, corners, GL_STATIC_DRAW);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, NULL);
    glEnableVertexAttribArray(0);
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 2, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glObjectLabel(GL_TEXTURE, texture, -1, NASTY);
    glObjectLabel(GL_PROGRAM, program, -1, "trees");
    for (int frame = 0; frame < 30; frame++) {
        if (frame == 7) {
            link_program(attach_shaders(VERTEX, FRAGMENT));
            usleep(1000000);
        }
        usleep(3000);
        glClear(GL_COLOR_BUFFER_BIT);
        plant_trees(program, frame);
        swap();
    }
}
