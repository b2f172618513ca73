/* Hands GL memory that holds a secret wherever GL does not read. Each case must still draw what it should. */
#include "cases.h"

static const char SECRET[4] = "hush";

static void *secrets(size_t bytes) {
    char *memory = guarded(bytes);
    for (size_t at = 0; at < bytes; at++) memory[at] = SECRET[at % 4];
    return memory;
}

typedef struct { float place[2]; char gap[8]; Color color; char tail[8]; } Vertex;

/* `count` vertices, of which only those at `corners` are filled in. */
static Color point_at_corners(int count, const int corners[3]) {
    Vertex *vertices = secrets(count * sizeof *vertices);
    Color color = new_color();
    for (int corner = 0; corner < 3; corner++) {
        memcpy(vertices[corners[corner]].place, COVER + 2 * corner, 8);
        vertices[corners[corner]].color = color;
    }
    glVertexPointer(2, GL_FLOAT, sizeof *vertices, vertices->place);
    glColorPointer(4, GL_UNSIGNED_BYTE, sizeof *vertices, &vertices->color);
    glEnableClientState(GL_VERTEX_ARRAY);
    glEnableClientState(GL_COLOR_ARRAY);
    return color;
}

static Color point_at_triangle(void) { return point_at_corners(3, (int[]){0, 1, 2}); }

#define DRAWS(color) (clear_to(0), glDrawArrays(GL_TRIANGLES, 0, 3), SHOWS(color))

static void enable_fixed_arrays(const void *memory) {
    glNormalPointer(GL_FLOAT, 0, memory), glEnableClientState(GL_NORMAL_ARRAY);
    glSecondaryColorPointer(3, GL_FLOAT, 0, memory), glEnableClientState(GL_SECONDARY_COLOR_ARRAY);
    glFogCoordPointer(GL_FLOAT, 0, memory), glEnableClientState(GL_FOG_COORD_ARRAY);
    glIndexPointer(GL_FLOAT, 0, memory), glEnableClientState(GL_INDEX_ARRAY);
    glEdgeFlagPointer(0, memory), glEnableClientState(GL_EDGE_FLAG_ARRAY);
    for (int unit = 2; unit >= 0; unit--) {
        glClientActiveTexture(GL_TEXTURE0 + unit);
        glTexCoordPointer(2, GL_FLOAT, 0, memory), glEnableClientState(GL_TEXTURE_COORD_ARRAY);
    }
}

static void enable_generic(int index, const void *memory) {
    glVertexAttribPointer(index, 4, GL_UNSIGNED_BYTE, GL_TRUE, 0, memory);
    glEnableVertexAttribArray(index);
}

static const char *const PAINT = "varying vec4 paint; void main() { gl_FragColor = paint; }";

CASE(the_bytes_between_elements) {
    open_gl();
    for (int frame = 0; frame < 2; frame++) {
        Color color = point_at_triangle();
        DRAWS(color);
    }
}

CASE(vertices_that_no_index_names) {
    open_gl();
    Color color = point_at_corners(300, (int[]){2, 100, 299});
    glDrawElements(GL_TRIANGLES, 3, GL_UNSIGNED_INT, (GLuint[]){2, 100, 299});
    SHOWS(color);
    color = point_at_corners(9, (int[]){2, 5, 8});
    glEnable(GL_PRIMITIVE_RESTART), glPrimitiveRestartIndex(2);
    new_buffer(GL_ELEMENT_ARRAY_BUFFER, 8, (GLushort[]){2, 1, 4, 7});
    glDrawElementsBaseVertex(GL_TRIANGLES, 4, GL_UNSIGNED_SHORT, NULL, 1);
    SHOWS(color);
}

CASE(the_gaps_between_the_draws_of_a_multi_draw) {
    open_gl();
    Color color = point_at_corners(9, (int[]){0, 4, 8});
    GLubyte *indices = secrets(16);
    memcpy(indices, (GLubyte[]){8, 8, 0}, 3), memcpy(indices + 13, (GLubyte[]){0, 4, 8}, 3);
    glMultiDrawElements(GL_TRIANGLES, (GLsizei[]){3, 3}, GL_UNSIGNED_BYTE, (const void *[]){indices, indices + 13}, 2);
    glMultiDrawArrays(GL_POINTS, (GLint[]){0, 8}, (GLsizei[]){1, 1}, 2);
    SHOWS(color);
}

CASE(the_bytes_between_indirect_commands_and_modes) {
    open_gl();
    Color color = point_at_triangle();
    GLuint *commands = secrets(48);
    for (int draw = 0; draw < 2; draw++) memcpy(commands + 8 * draw, (GLuint[]){3, 1, 0, 0}, 16);
    glMultiDrawArraysIndirect(GL_TRIANGLES, commands, 2, 32);
    SHOWS(color);
    GLenum *modes = secrets(20);
    modes[0] = GL_POINTS, modes[4] = GL_TRIANGLES;
    clear_to(0);
    ((PFNGLMULTIMODEDRAWARRAYSIBMPROC)eglGetProcAddress("glMultiModeDrawArraysIBM"))(
        modes, (GLint[]){0, 0}, (GLsizei[]){1, 3}, 2, 16);
    SHOWS(color);
}

CASE(arrays_of_fixed_function_features_that_are_off) {
    open_gl();
    enable_fixed_arrays(secrets(48));
    enable_generic(1, secrets(12));
    Color color = point_at_triangle();
    DRAWS(color);

    /* Only unit 1 has a texture. */
    glActiveTexture(GL_TEXTURE1), glClientActiveTexture(GL_TEXTURE1);
    new_texture(GL_TEXTURE_2D), glEnable(GL_TEXTURE_2D);
    glTexEnvi(GL_TEXTURE_ENV, GL_TEXTURE_ENV_MODE, GL_REPLACE);
    Color texels[] = {new_color(), new_color()};
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 2, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    glTexCoordPointer(1, GL_FLOAT, 0, (float[]){.75f, .75f, .75f});
    glActiveTexture(GL_TEXTURE2);
    DRAWS(texels[1]);
    GLint unit;
    glGetIntegerv(GL_ACTIVE_TEXTURE, &unit);
    REQUIRE(unit == GL_TEXTURE2);
}

CASE(colours_that_lighting_replaces) {
    open_gl();
    point_at_triangle();
    glColorPointer(4, GL_UNSIGNED_BYTE, 0, secrets(12));
    glNormalPointer(GL_FLOAT, 0, (float[]){0, 0, 1, 0, 0, 1, 0, 0, 1}), glEnableClientState(GL_NORMAL_ARRAY);
    glEnable(GL_LIGHTING), glEnable(GL_LIGHT0);
    glMaterialfv(GL_FRONT, GL_AMBIENT_AND_DIFFUSE, (float[]){1, 0, 0, 1});
    DRAWS(0xff0000ff);
}

CASE(arrays_that_the_shader_does_not_read) {
    open_gl();
    Color color = point_at_triangle();
    enable_fixed_arrays(secrets(48));
    enable_generic(3, secrets(12));
    GLuint program = attach_shaders(
        "attribute vec4 spare; varying vec4 paint; void main() { gl_Position = ftransform(); paint = gl_Color; }", PAINT);
    glBindAttribLocation(program, 3, "spare");
    glUseProgram(link_program(program));
    DRAWS(color);
}

CASE(arrays_that_a_relinked_shader_no_longer_reads) {
    open_gl();
    point_at_triangle();
    GLuint program = attach_shaders("attribute vec2 place; attribute vec4 tint; varying vec4 paint;"
                                    "void main() { gl_Position = vec4(place, 0, 1); paint = tint; }", PAINT);
    glBindAttribLocation(program, 0, "place");
    glVertexPointer(2, GL_FLOAT, 0, secrets(24));
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, COVER), glEnableVertexAttribArray(0);
    for (int index = 1; index < 3; index++) {
        Color color = new_color();
        glBindAttribLocation(program, index, "tint");
        glUseProgram(link_program(program));
        enable_generic(index, guarded_colors(3, color)), enable_generic(3 - index, secrets(12));
        DRAWS(color);
    }
}

CASE(arrays_that_a_pipeline_does_not_read) {
    const char *vertex = "#version 410 compatibility\nlayout(location = 2) in vec4 tint;"
                         "void main() { gl_Position = gl_Vertex; gl_FrontColor = tint; }";
    GLuint pipeline;
    open_gl();
    point_at_triangle();
    glColorPointer(4, GL_UNSIGNED_BYTE, 0, secrets(12));
    glGenProgramPipelines(1, &pipeline), glBindProgramPipeline(pipeline);
    glUseProgramStages(pipeline, GL_VERTEX_SHADER_BIT, glCreateShaderProgramv(GL_VERTEX_SHADER, 1, &vertex));
    Color color = new_color();
    enable_generic(1, secrets(12)), enable_generic(2, guarded_colors(3, color));
    DRAWS(color);
}

CASE(arrays_that_an_assembly_program_does_not_read) {
    const char *source = "!!ARBvp1.0 OPTION ARB_position_invariant; # not vertex.normal\n"
                         "MOV result.color, vertex . attrib[ 6 ]; END";
    open_gl();
    point_at_triangle();
    enable_fixed_arrays(secrets(48));
    glBindProgramARB(GL_VERTEX_PROGRAM_ARB, 1), glEnable(GL_VERTEX_PROGRAM_ARB);
    glProgramStringARB(GL_VERTEX_PROGRAM_ARB, GL_PROGRAM_FORMAT_ASCII_ARB, strlen(source), source);
    Color color = new_color();
    enable_generic(6, guarded_colors(3, color)), enable_generic(7, secrets(12));
    DRAWS(color);
}

CASE(arrays_that_an_es_shader_does_not_read) {
    open_es(2);
    GLuint program = attach_shaders(
        "attribute vec4 place, tint; varying vec4 paint; void main() { gl_Position = place; paint = tint; }",
        "varying highp vec4 paint; void main() { gl_FragColor = paint; }");
    glBindAttribLocation(program, 1, "place"), glBindAttribLocation(program, 2, "tint");
    glUseProgram(link_program(program));
    glVertexAttribPointer(1, 2, GL_FLOAT, GL_FALSE, 0, COVER), glEnableVertexAttribArray(1);
    Color color = new_color();
    enable_generic(0, secrets(12)), enable_generic(2, guarded_colors(3, color));
    DRAWS(color);
}

CASE(instances_that_are_not_drawn) {
    open_gl();
    point_at_triangle();
    glUseProgram(link_program(attach_shaders("#version 330 compatibility\nlayout(location = 1) in vec4 tint;"
        "out vec4 paint; void main() { gl_Position = gl_Vertex; paint = tint; }", PAINT)));
    Vertex *each = secrets(8 * sizeof *each);
    each[2].color = new_color(), each[3].color = new_color();
    glVertexAttribPointer(1, 4, GL_UNSIGNED_BYTE, GL_TRUE, sizeof *each, &each->color);
    glEnableVertexAttribArray(1), glVertexAttribDivisor(1, 2);
    glDrawElementsInstancedBaseInstance(GL_TRIANGLES, 3, GL_UNSIGNED_BYTE, (GLubyte[]){0, 1, 2}, 4, 2);
    SHOWS(each[3].color);
}

CASE(the_bytes_between_control_points) {
    open_gl();
    float *points = secrets(4 * 32);
    for (int u = 0; u < 2; u++)
        for (int v = 0; v < 2; v++) memcpy(points + 6 * u + 16 * v, (float[]){2 * u - 1, 2 * v - 1, 0}, 12);
    glMap1f(GL_MAP1_VERTEX_3, 0, 1, 6, 2, points);
    glMap2f(GL_MAP2_VERTEX_3, 0, 1, 6, 2, 0, 1, 16, 2, points);
    glEnable(GL_MAP2_VERTEX_3);
    glMapGrid2f(1, 0, 1, 1, 0, 1);
    clear_to(0);
    glEvalMesh2(GL_FILL, 0, 1, 0, 1);
    SHOWS(0xffffffff);
}

CASE(arguments_that_gl_ignores) {
    open_gl();
    GLuint program = link_program(attach_shaders("void main() { gl_Position = gl_Vertex; }",
        "uniform vec4 tints[3]; void main() { gl_FragColor = tints[0] + tints[1] + tints[2]; }"));
    glUseProgram(program);
    float *values = secrets(64);
    memcpy(values, (float[]){1, 0, 0, 0, 0, 0, 1, 1}, 32);
    glUniform4fv(glGetUniformLocation(program, "tints[1]"), 4, values);
    glUniformMatrix4fv(-1, 1, GL_FALSE, secrets(64));
    glBindBuffersRange(GL_UNIFORM_BUFFER, 0, 2, NULL, secrets(16), secrets(16));
    cover();
    SHOWS(0xffff00ff);
}

/* Not a case of unread memory: the test of the others must be able to see the secret. */
CASE(a_secret_that_is_read) {
    open_gl();
    point_at_triangle();
    glColorPointer(4, GL_UNSIGNED_BYTE, 0, secrets(12));
    DRAWS(*(Color *)SECRET | 0xff000000);
}

/* Each frame draws the depths of a mesh, and then its halves with their colours. */
CASE(a_static_mesh_in_several_draws) {
    enum { VERTICES = 600 };
    static GLushort halves[2][VERTICES / 2];
    open_gl();
    Vertex *vertices = secrets(VERTICES * sizeof *vertices);
    for (int at = 0; at < VERTICES; at++) {
        memcpy(vertices[at].place, COVER + at / 2 % 3 * 2, 8);
        vertices[at].color = 0xff336699;
        halves[at % 2][at / 2] = at;
    }
    glVertexPointer(2, GL_FLOAT, sizeof *vertices, vertices->place), glEnableClientState(GL_VERTEX_ARRAY);
    glColorPointer(4, GL_UNSIGNED_BYTE, sizeof *vertices, &vertices->color);
    for (int frame = 0; frame < 4; frame++) {
        glDisableClientState(GL_COLOR_ARRAY);
        glDrawArrays(GL_POINTS, 0, VERTICES);
        glEnableClientState(GL_COLOR_ARRAY);
        for (int half = 0; half < 2; half++) glDrawElements(GL_TRIANGLES, VERTICES / 2, GL_UNSIGNED_SHORT, halves[half]);
        SHOWS(vertices->color);
    }
}
