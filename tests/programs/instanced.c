/* A depth pre-pass and a colour pass that needs equal depths, over 24 objects of three meshes. Each pass has a program
   of its own, and the last object has a third for its colour. Usage: instanced CASE */
#define SIDE 96
#include "cases.h"
#include <math.h>

enum { OBJECTS = 24 };

#define VERTEX(more) "#version 330\nlayout(location = 0) in vec2 corner; uniform mat4 model, camera;\n" \
                     "void main() { gl_Position = camera * model * vec4(corner, 0, 1); " more " }"
#define FRAGMENT(colour) "#version 330\nuniform vec4 tint; out vec4 colour; void main() { colour = " colour "; }"

static void draw(GLuint program, int no, int frame) {
    float turn = no + .1f * frame, c = .5f * cosf(turn), s = .5f * sinf(turn);
    const float camera[] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, -1.1f, -1, 0, 0, -2.1f, 0};
    const float model[] = {c, s, .1f, 0, -s, c, .07f, 0, 0, 0, 1, 0, no % 6 * 1.3f - 3.3f, no / 6 * 1.7f - 2.6f, -4 - no % 5 * .3f, 1};
    glUseProgram(program), glUniformMatrix4fv(glGetUniformLocation(program, "camera"), 1, GL_FALSE, camera);
    glUniformMatrix4fv(glGetUniformLocation(program, "model"), 1, GL_FALSE, model);
    glUniform4f(glGetUniformLocation(program, "tint"), no % 2, no / 24.f, 1, 1);
    glDrawArrays(GL_TRIANGLE_STRIP, no % 3, 3 + no % 2);
}

static void play(const char *last_vertex_shader) {
    static const float corners[] = {-1, -1, 1, -1, -1, 0, 1, 0, -1, 1, 1, 1};
    open_gl();
    GLuint depth = link_program(attach_shaders(VERTEX(""), FRAGMENT("vec4(0)")));
    GLuint colour = link_program(attach_shaders(VERTEX(""), FRAGMENT("tint")));
    GLuint last = link_program(attach_shaders(last_vertex_shader, FRAGMENT("tint.bgra")));
    new_buffer(GL_ARRAY_BUFFER, sizeof corners, corners), glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, NULL);
    glEnableVertexAttribArray(0), glEnable(GL_DEPTH_TEST);
    for (int frame = 0; frame < 3; frame++) {
        glDepthFunc(GL_LESS), glClear(GL_DEPTH_BUFFER_BIT);
        for (int no = 0; no < OBJECTS; no++) draw(depth, no, frame);
        glDepthFunc(GL_EQUAL), glClear(GL_COLOR_BUFFER_BIT);
        for (int no = 0; no < OBJECTS; no++) draw(no + 1 < OBJECTS ? colour : last, no, frame);
        REQUIRE(glGetError() == GL_NO_ERROR);
        swap();
    }
}

CASE(plain) { play(VERTEX("")); }

/* A shader that numbers its instances cannot be rewritten. */
CASE(numbered) { play(VERTEX("gl_Position.x += float(gl_InstanceID);")); }
