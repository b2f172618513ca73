/* Random frames in two contexts that share objects, with no GL error. Odd seeds use ES, even ones core GL. */
#include "passes_random.h"

enum { VERTICES = 24, PROGRAMS = 3 };

static struct Context {
    EGLContext handle;
    /* Mesa 22 can miss uniforms that another context has set, so each has programs of its own. */
    GLuint programs[PROGRAMS], arrays[3], framebuffer;
} contexts[2], *current;
static GLuint buffers[3], index_buffers[2], block, textures[3];
static int es;

/* The last program numbers its vertices, so its geometry cannot move. */
static GLuint make_program(int which) {
    const char *version = es ? "#version 300 es\nprecision highp float;" : "#version 330\n";
    char vertex[600], fragment[400];
    sprintf(vertex,
            "%s layout(location=0) in vec2 place; layout(location=1) in vec4 color; uniform vec4 shift, tints[3];"
            "layout(std140) uniform Block { vec4 glow; }; %s out vec4 shade; out vec2 uv;"
            "void main() { gl_Position = vec4(place + shift.xy * .3, shift.z - .5, 1); gl_PointSize = 2.; uv = place * 3.;"
            "shade = color * tints[0] + (tints[1] - tints[2] + glow) * .3 + %s; }",
            version, which == 1 ? "flat" : "", which == 2 ? "float(gl_VertexID) * .02" : "float(gl_InstanceID) * .2");
    sprintf(fragment,
            "%s %s in vec4 shade; in vec2 uv; uniform sampler2D image; out vec4 result;"
            "void main() { result = shade * .7 + texture(image, uv) * .3; }",
            version, which == 1 ? "flat" : "");
    return link_program(attach_shaders(vertex, fragment));
}

static void make_floats(float *floats, int count) {
    float middle[] = {between(-.6f, .6f), between(-.6f, .6f)};
    for (int at = 0; at < count; at++) floats[at] = middle[at % 2] + between(-.4f, .4f);
}

static void fill_vertices(void) {
    float floats[VERTICES * 4];
    make_floats(floats, COUNT(floats));
    glBufferData(GL_ARRAY_BUFFER, sizeof floats, floats, GL_STREAM_DRAW);
}

static void fill_indices(void) {
    GLubyte indices[VERTICES];
    for (int at = 0; at < VERTICES; at++) indices[at] = below(VERTICES / 2);
    glBufferData(GL_ELEMENT_ARRAY_BUFFER, sizeof indices, indices, GL_STREAM_DRAW);
}

static void point(int attribute) {
    glBindBuffer(GL_ARRAY_BUFFER, buffers[below(3)]);
    if (attribute) glVertexAttribPointer(1, 3 + below(2), GL_UNSIGNED_BYTE, GL_TRUE, 16, (void *)8);
    else glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, below(2) * 16, NULL);
}

static void draws(void) {
    GLenum mode = below(2) ? GL_TRIANGLES : below(GL_TRIANGLE_FAN + 1);
    for (size_t count = 1 + below(3), first = 0, kind = below(8); count--; first += 6) switch (kind) {
        case 0: case 1: glDrawElements(mode, 6, GL_UNSIGNED_BYTE, (void *)first); break;
        case 2: glDrawElementsBaseVertex(mode, below(9), GL_UNSIGNED_BYTE, (void *)first, below(12)); break;
        case 3: glDrawArraysInstanced(mode, first, 6, 1 + below(2)); break;
        case 4: fill_vertices(), glDrawArrays(mode, 0, 6); break;
        default: glDrawArrays(mode, first, below(4) ? 6 : below(9));
        }
}

static void uniforms(void) {
    GLint program;
    float values[12];
    glGetIntegerv(GL_CURRENT_PROGRAM, &program);
    for (int at = 0; at < 3; at++) memcpy(values + 4 * at, some_vector(), 16);
    unsigned element = below(3);
    const char *elements[] = {"tints[0]", "tints[1]", "tints[2]"};
    switch (below(6)) {
    case 0: glUniform4fv(glGetUniformLocation(program, "shift"), 1, values); break;
    case 1: glUniform1i(glGetUniformLocation(program, "image"), below(2)); break;
    case 2:
        program = current->programs[below(PROGRAMS)];
        glProgramUniform4fv(program, glGetUniformLocation(program, "shift"), 1, values);
        break;
    default: glUniform4fv(glGetUniformLocation(program, elements[element]), 1 + below(3 - element), values);
    }
}

static void write_buffer(void) {
    float floats[16];
    make_floats(floats, 16);
    glBindBuffer(GL_ARRAY_BUFFER, buffers[below(3)]);
    switch (below(5)) {
    case 0: glBufferSubData(GL_ARRAY_BUFFER, below(3) * 32, sizeof floats, floats); break;
    case 1:
        memcpy(glMapBufferRange(GL_ARRAY_BUFFER, below(3) * 32, sizeof floats, GL_MAP_WRITE_BIT), floats, sizeof floats);
        glUnmapBuffer(GL_ARRAY_BUFFER);
        break;
    case 2: glCopyBufferSubData(GL_ARRAY_BUFFER, GL_ARRAY_BUFFER, 128, 0, 64); break;
    case 3: glBufferSubData(GL_UNIFORM_BUFFER, below(2) * 256, 16, some_vector()); break;
    case 4: fill_indices();
    }
}

/* Draws into the last texture, which nothing samples meanwhile. */
static void off_screen(void) {
    for (int unit = 0; unit < 2; unit++) glActiveTexture(GL_TEXTURE0 + unit), glBindTexture(GL_TEXTURE_2D, textures[unit]);
    glBindFramebuffer(ONE_OF(GL_FRAMEBUFFER, GL_DRAW_FRAMEBUFFER), current->framebuffer);
    draws();
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    glBindTexture(GL_TEXTURE_2D, textures[2]);
}

static void enter(struct Context *next) {
    glFinish();
    current = next;
    REQUIRE(eglMakeCurrent(display, surface, surface, current->handle));
    /* A context is sure to see another's change to a texture only once it has bound that again (GL 4.6, section 5.3.3). */
    GLint active, bound;
    glGetIntegerv(GL_ACTIVE_TEXTURE, &active);
    for (int unit = 0; unit < 2; unit++) {
        glActiveTexture(GL_TEXTURE0 + unit);
        glGetIntegerv(GL_TEXTURE_BINDING_2D, &bound), glBindTexture(GL_TEXTURE_2D, bound);
    }
    glActiveTexture(active);
}

static void action(void) {
    switch (below(22)) {
    case 0: case 1: case 2: case 3: uniforms(); break;
    case 4: case 5: glUseProgram(current->programs[below(5) % PROGRAMS]); break;
    case 6: case 7: glBindVertexArray(current->arrays[below(3)]); break;
    case 8: point(below(2)); break;
    case 9: (below(2) ? glEnableVertexAttribArray : glDisableVertexAttribArray)(1), glVertexAttrib4fv(1, some_vector()); break;
    case 10: glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, index_buffers[below(2)]); break;
    case 11: write_buffer(); break;
    case 12: glActiveTexture(GL_TEXTURE0 + below(2)), glBindTexture(GL_TEXTURE_2D, textures[below(3)]); break;
    case 13: toggle(ONE_OF(GL_BLEND, GL_DEPTH_TEST, GL_CULL_FACE)); break;
    case 14: glBindBufferRange(GL_UNIFORM_BUFFER, 0, block, below(2) * 256, 16); break;
    case 15: below(2) ? off_screen() : glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, ONE_OF(GL_REPEAT, GL_CLAMP_TO_EDGE)); break;
    default: draws();
    }
}

static void start_frame(void) { glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT); }

static void scene(void) {
    /* Mesa 25 may give each context depths of its own on a pbuffer. */
    if (below(2)) enter(&contexts[below(2)]), glClear(GL_DEPTH_BUFFER_BIT);
    for (int count = 0; count < 30; count++) action();
    if (below(2)) look();
}

static void make_shared_objects(void) {
    static const float zeros[128];
    static GLubyte texels[SIDE * SIDE * 4];
    glGenBuffers(3, buffers), glGenBuffers(2, index_buffers), glGenBuffers(1, &block), glGenTextures(3, textures);
    for (int which = 0; which < 3; which++) {
        glBindBuffer(GL_ARRAY_BUFFER, buffers[which]), fill_vertices();
        fill(texels, sizeof texels);
        glBindTexture(GL_TEXTURE_2D, textures[which]);
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    }
    glBindBuffer(GL_UNIFORM_BUFFER, block);
    glBufferData(GL_UNIFORM_BUFFER, sizeof zeros, zeros, GL_DYNAMIC_DRAW);
}

static void furnish(struct Context *next) {
    enter(next);
    glGenVertexArrays(3, current->arrays), glGenFramebuffers(1, &current->framebuffer);
    for (int which = 0; which < 3; which++) {
        current->programs[which] = make_program(which);
        glBindVertexArray(current->arrays[which]);
        point(0), point(1), glEnableVertexAttribArray(0);
        glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, index_buffers[which % 2]), fill_indices();
    }
    glBindFramebuffer(GL_FRAMEBUFFER, current->framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, textures[2], 0);
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    glBindBufferBase(GL_UNIFORM_BUFFER, 0, block);
    glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    glUseProgram(current->programs[0]);
}

int main(int count, char **args) {
    REQUIRE(count == 3);
    dice = atoi(args[1]), es = dice % 2;
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, es ? 1 : 3, EGL_NONE};
    open_context(es ? EGL_OPENGL_ES_API : EGL_OPENGL_API, version);
    contexts[0].handle = context;
    contexts[1].handle = eglCreateContext(display, config, context, version);
    make_shared_objects();
    furnish(&contexts[1]), furnish(&contexts[0]);
    play(args, start_frame, scene);
}
