/* Draws from client arrays that hold only the elements which the draw uses. All else is unreadable. */
#include "cases.h"
#include <link.h>

static Color *colors, color;

static void recolor(void) { fill(colors, 3, color = new_color()); }

/* Arrays in which the triangle is the three elements from `first` on. */
static void point_at(int first) {
    colors = guarded(12);
    recolor();
    glVertexPointer(2, GL_FLOAT, 0, (float *)guarded_copy(COVER, sizeof COVER) - 2 * first);
    glColorPointer(4, GL_UNSIGNED_BYTE, 0, colors - first);
    glEnableClientState(GL_VERTEX_ARRAY);
    glEnableClientState(GL_COLOR_ARRAY);
}

static void start(int first) {
    open_gl();
    point_at(first);
}

#define GUARDED(type, ...) ((type *)guarded_copy((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})))
/* Draws a frame, and gives the same memory the next one's colour. */
#define FRAME(draw) (draw, SHOWS(color), recolor())

CASE(elements_before_the_first_are_not_read) {
    start(5000);
    FRAME(glDrawArrays(GL_TRIANGLES, 5000, 3));
    FRAME(glDrawElements(GL_TRIANGLES, 3, GL_UNSIGNED_SHORT, GUARDED(GLushort, 5002, 5000, 5001)));
    FRAME(glDrawElements(GL_TRIANGLES, 3, GL_UNSIGNED_INT, GUARDED(GLuint, 5002, 5000, 5001)));
}

CASE(a_base_vertex_moves_what_is_read) {
    start(5000);
    FRAME(glDrawElementsBaseVertex(GL_TRIANGLES, 3, GL_UNSIGNED_BYTE, GUARDED(GLubyte, 0, 1, 2), 5000));
    FRAME(glDrawElementsBaseVertex(GL_TRIANGLES, 3, GL_UNSIGNED_SHORT, GUARDED(GLushort, 9000, 9001, 9002), -4000));
    FRAME(glDrawRangeElementsBaseVertex(GL_TRIANGLES, 1, 3, 3, GL_UNSIGNED_BYTE, GUARDED(GLubyte, 1, 2, 3), 4999));
}

CASE(a_restart_index_is_no_vertex) {
    start(0);
    glEnable(GL_PRIMITIVE_RESTART);
    glPrimitiveRestartIndex(7777);
    FRAME(glDrawElements(GL_TRIANGLE_STRIP, 5, GL_UNSIGNED_SHORT, GUARDED(GLushort, 0, 7777, 0, 1, 2)));
    glDisable(GL_PRIMITIVE_RESTART);
    glEnable(GL_PRIMITIVE_RESTART_FIXED_INDEX);
    FRAME(glDrawElements(GL_TRIANGLE_STRIP, 5, GL_UNSIGNED_INT, GUARDED(GLuint, 0, ~0u, 0, 1, 2)));
    FRAME(glDrawElements(GL_TRIANGLE_STRIP, 5, GL_UNSIGNED_BYTE, GUARDED(GLubyte, 0, 255, 0, 1, 2)));
}

CASE(instanced_arrays_are_read_by_instance) {
    start(0);
    glDisableClientState(GL_COLOR_ARRAY);
    glUseProgram(link_program(attach_shaders(
        "#version 330 compatibility\nlayout(location = 1) in vec4 paint; out vec4 color;"
        "void main() { gl_Position = gl_Vertex; color = paint; }",
        "#version 330\nin vec4 color; out vec4 result; void main() { result = color; }")));
    glEnableVertexAttribArray(1);
    glVertexAttribDivisor(1, 2);
    Color *each = guarded(4 * 5);
    glVertexAttribPointer(1, 4, GL_UNSIGNED_BYTE, GL_TRUE, 0, each);
    each[4] = new_color();
    glDrawArraysInstanced(GL_TRIANGLES, 0, 3, 10);
    SHOWS(each[4]);
    each[4] = new_color();
    glDrawElementsInstancedBaseInstance(GL_TRIANGLES, 3, GL_UNSIGNED_BYTE, GUARDED(GLubyte, 0, 1, 2), 3, 3);
    SHOWS(each[4]);
}

CASE(a_count_of_zero_reads_nothing) {
    start(0);
    void *nothing = guarded(0);
    glVertexPointer(2, GL_FLOAT, 0, nothing);
    glDrawArrays(GL_TRIANGLES, 0, 0);
    glDrawElements(GL_TRIANGLES, 0, GL_UNSIGNED_INT, nothing);
    glDrawElements(GL_TRIANGLES, 0, GL_UNSIGNED_INT, NULL);
    glDrawArraysInstanced(GL_TRIANGLES, 0, 3, 0);
    glMultiDrawArrays(GL_TRIANGLES, nothing, nothing, 0);
    glMultiDrawElements(GL_TRIANGLES, GUARDED(GLsizei, 0), GL_UNSIGNED_INT, (const void *[]){nothing}, 1);
    glDeleteTextures(0, nothing);
    glCallLists(0, GL_INT, nothing);
    draw_frames(1);
}

CASE(range_hints_are_not_believed) {
    start(0);
    FRAME(glDrawRangeElements(GL_TRIANGLES, 0, ~0u, 3, GL_UNSIGNED_BYTE, GUARDED(GLubyte, 0, 1, 2)));
    /* What too narrow a range draws is up to the driver, but the replay must draw the same. */
    glDrawRangeElements(GL_TRIANGLES, 0, 1, 3, GL_UNSIGNED_BYTE, GUARDED(GLubyte, 0, 1, 2));
    swap();
}

CASE(indices_in_a_buffer_say_which_vertices_are_read) {
    start(300);
    GLushort indices[] = {9999, 300, 301, 302, 9999};
    new_buffer(GL_ELEMENT_ARRAY_BUFFER, sizeof indices, indices);
    FRAME(glDrawElements(GL_TRIANGLES, 3, GL_UNSIGNED_SHORT, OFFSET(2)));
    FRAME(glMultiDrawElements(GL_TRIANGLES, (GLsizei[]){3}, GL_UNSIGNED_SHORT, (const void *[]){OFFSET(2)}, 1));
}

CASE(every_part_of_a_multi_draw_is_read) {
    start(10);
    FRAME(glMultiDrawArrays(GL_TRIANGLES, GUARDED(GLint, 10, 10), GUARDED(GLsizei, 1, 3), 2));
    const void *lists[] = {GUARDED(GLubyte, 10), GUARDED(GLubyte, 10, 11, 12)};
    FRAME(glMultiDrawElements(GL_TRIANGLES, GUARDED(GLsizei, 1, 3), GL_UNSIGNED_BYTE, lists, 2));
    lists[1] = GUARDED(GLubyte, 0, 1, 2);
    FRAME(glMultiDrawElementsBaseVertex(GL_TRIANGLES, (GLsizei[]){1, 3}, GL_UNSIGNED_BYTE, lists, 2, (GLint[]){0, 10}));
}

static void draw_one_by_one(int first) {
    glBegin(GL_TRIANGLES);
    for (int corner = 0; corner < 3; corner++) glArrayElement(first + corner);
    glEnd();
}

CASE(array_elements_are_read_one_by_one) {
    start(2000);
    FRAME(draw_one_by_one(2000));
    FRAME(draw_one_by_one(2000));
}

CASE(interleaved_arrays_end_with_their_last_element) {
    open_gl();
    /* The last vertex has no padding. */
    char *vertices = guarded(2 * 20 + 12);
    glInterleavedArrays(GL_C4UB_V2F, 20, vertices);
    for (int frame = 0; frame < 2; frame++) {
        color = new_color();
        for (int corner = 0; corner < 3; corner++) {
            memcpy(vertices + 20 * corner, &color, 4);
            memcpy(vertices + 20 * corner + 4, COVER + 2 * corner, 8);
        }
        glDrawArrays(GL_TRIANGLES, 0, 3);
        SHOWS(color);
    }
}

/* Quake 3 changes its colours between the passes of one lock. */
CASE(locked_arrays_are_read_at_each_draw) {
    start(0);
    glLockArraysEXT(0, 3);
    FRAME(glDrawElements(GL_TRIANGLES, 3, GL_UNSIGNED_INT, GUARDED(GLuint, 0, 1, 2)));
    FRAME(glDrawElements(GL_TRIANGLES, 3, GL_UNSIGNED_INT, GUARDED(GLuint, 0, 1, 2)));
    glUnlockArraysEXT();
}

CASE(a_display_list_reads_arrays_when_it_is_compiled) {
    start(0);
    GLuint first = glGenLists(3);
    Color compiled[3];
    for (int list = 0; list < 3; list++) {
        glNewList(first + list, GL_COMPILE);
        if (list == 0) glDrawArrays(GL_TRIANGLES, 0, 3);
        if (list == 1) glDrawElements(GL_TRIANGLES, 3, GL_UNSIGNED_BYTE, GUARDED(GLubyte, 0, 1, 2));
        if (list == 2) draw_one_by_one(0);
        glEndList();
        compiled[list] = color;
        recolor();
    }
    glVertexPointer(2, GL_FLOAT, 0, guarded(0));
    glListBase(first);
    for (int list = 0; list < 3; list++) {
        glCallLists(1, GL_3_BYTES, GUARDED(GLubyte, 0, 0, list));
        SHOWS(compiled[list]);
    }
}

CASE(popped_arrays_are_read_again) {
    start(0);
    glPushClientAttrib(GL_CLIENT_VERTEX_ARRAY_BIT);
    glDisableClientState(GL_COLOR_ARRAY);
    new_buffer(GL_ARRAY_BUFFER, sizeof COVER, COVER);
    glVertexPointer(2, GL_FLOAT, 0, NULL);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    SHOWS(0xffffffff);
    glPopClientAttrib();
    FRAME(glDrawArrays(GL_TRIANGLES, 0, 3));
}

CASE(an_enabled_array_that_nothing_reads_may_dangle) {
    start(0);
    glNormalPointer(GL_FLOAT, 0, guarded(0));
    glEnableClientState(GL_NORMAL_ARRAY);
    glVertexAttribPointer(5, 4, GL_FLOAT, GL_FALSE, 0, OFFSET(64));
    glEnableVertexAttribArray(5);
    FRAME(glDrawArrays(GL_TRIANGLES, 0, 3));
}

CASE(an_array_may_dangle_into_a_library_that_has_gone) {
    start(0);
    struct link_map *library = dlopen("libresolv.so.2", RTLD_NOW);
    glNormalPointer(GL_FLOAT, 0, library->l_ld);
    glEnableClientState(GL_NORMAL_ARRAY);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    dlclose(library);
    FRAME(glDrawArrays(GL_TRIANGLES, 0, 3));
}

CASE(direct_state_access_can_point_at_client_memory) {
    start(0);
    glDisableClientState(GL_COLOR_ARRAY);
    Color texels[] = {new_color(), new_color()};
    glActiveTexture(GL_TEXTURE1);
    new_texture(GL_TEXTURE_2D);
    glEnable(GL_TEXTURE_2D);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 2, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    glMultiTexCoordPointerEXT(GL_TEXTURE1, 1, GL_FLOAT, 0, GUARDED(float, .75, .75, .75));
    glEnableClientStateIndexedEXT(GL_TEXTURE_COORD_ARRAY, 1);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    SHOWS(texels[1]);
}

/* A frame of whatever colour. The replay is held to it. */
static void draw_any(void) {
    clear_to(0);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    SHOWS(pixel(1, 1));
}

static const float SLANTED[] = {.6f, 0, .8f, .6f, 0, .8f, .6f, 0, .8f}, QUARTERS[] = {.75f, .75f, .75f};

static void use_two_texels(void) {
    new_texture(GL_TEXTURE_2D);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 2, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, (Color[]){new_color(), new_color()});
}

CASE(fixed_function_features_read_their_arrays) {
    start(0);
    glNormalPointer(GL_FLOAT, 0, SLANTED), glEnableClientState(GL_NORMAL_ARRAY);
    glEnable(GL_LIGHTING), glEnable(GL_LIGHT0), glEnable(GL_COLOR_MATERIAL);
    draw_any();
    glDisable(GL_LIGHTING);

    glSecondaryColorPointer(3, GL_FLOAT, 0, guarded_copy(SLANTED, 36)), glEnableClientState(GL_SECONDARY_COLOR_ARRAY);
    glEnable(GL_COLOR_SUM);
    draw_any();
    glDisable(GL_COLOR_SUM);

    glFogCoordPointer(GL_FLOAT, 0, QUARTERS), glEnableClientState(GL_FOG_COORD_ARRAY);
    glEnable(GL_FOG), glFogi(GL_FOG_COORD_SRC, GL_FOG_COORD);
    draw_any();
    glDisable(GL_FOG);

    glNormalPointer(GL_FLOAT, 0, guarded_copy(SLANTED, 36));
    glActiveTexture(GL_TEXTURE3);
    use_two_texels(), glEnable(GL_TEXTURE_2D);
    glTexGeni(GL_S, GL_TEXTURE_GEN_MODE, GL_NORMAL_MAP), glEnable(GL_TEXTURE_GEN_S);
    glActiveTexture(GL_TEXTURE0);
    draw_any();

    glVertexPointer(2, GL_FLOAT, 0, (float[]){-.5f, -.5f, .5f, -.5f, 0, .5f});
    glEdgeFlagPointer(0, (GLboolean[]){1, 0, 1}), glEnableClientState(GL_EDGE_FLAG_ARRAY);
    glPolygonMode(GL_FRONT_AND_BACK, GL_LINE);
    draw_any();
}

CASE(a_fragment_shader_alone_reads_coordinates_with_texturing_off) {
    const char *glsl = "void main() { gl_FragColor = gl_TexCoord[0]; }";
    const char *assembly = "!!ARBfp1.0 MOV result.color, fragment.texcoord; END";
    start(0);
    glTexCoordPointer(3, GL_FLOAT, 0, SLANTED), glEnableClientState(GL_TEXTURE_COORD_ARRAY);
    glUseProgram(glCreateShaderProgramv(GL_FRAGMENT_SHADER, 1, &glsl));
    draw_any();
    glUseProgram(0);
    glTexCoordPointer(1, GL_FLOAT, 0, QUARTERS);
    glBindProgramARB(GL_FRAGMENT_PROGRAM_ARB, 1), glEnable(GL_FRAGMENT_PROGRAM_ARB);
    glProgramStringARB(GL_FRAGMENT_PROGRAM_ARB, GL_PROGRAM_FORMAT_ASCII_ARB, strlen(assembly), assembly);
    draw_any();
}

CASE(a_display_list_reads_arrays_that_nothing_uses_yet) {
    start(0);
    glTexCoordPointer(1, GL_FLOAT, 0, QUARTERS), glEnableClientState(GL_TEXTURE_COORD_ARRAY);
    glNewList(1, GL_COMPILE);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glEndList();
    use_two_texels(), glEnable(GL_TEXTURE_2D);
    glCallList(1);
    SHOWS(pixel(1, 1));
}

static GLuint matrix_program(void) {
    GLuint program = attach_shaders("attribute mat2 tints; void main() { gl_Position = gl_Vertex;"
                                    "gl_FrontColor = vec4(tints[0], tints[1]); }", "void main() { gl_FragColor = gl_Color; }");
    glBindAttribLocation(program, 4, "tints");
    return link_program(program);
}

static void point_at_columns(void) {
    for (int index = 4; index < 6; index++) {
        glVertexAttribPointer(index, 2, GL_UNSIGNED_BYTE, GL_TRUE, 4, guarded_colors(3, new_color()));
        glEnableVertexAttribArray(index);
    }
}

CASE(a_matrix_reads_an_array_for_each_column_even_after_a_failed_link) {
    start(0);
    GLuint program = matrix_program();
    glUseProgram(program);
    point_at_columns(), draw_any();
    glAttachShader(program, glCreateShader(GL_VERTEX_SHADER)), glLinkProgram(program);
    point_at_columns(), draw_any();
}

CASE(a_loaded_binary_reads_other_arrays_than_the_program_did) {
    static char binary[1 << 20];
    GLsizei length = 0;
    GLenum format;
    start(0);
    glGetProgramBinary(matrix_program(), sizeof binary, &length, &format, binary);
    REQUIRE(length > 0);
    GLuint program = link_program(attach_shaders("void main() { gl_Position = gl_Vertex; }",
                                                 "void main() { gl_FragColor = vec4(1); }"));
    glUseProgram(program);
    point_at_columns(), draw_any();
    glProgramBinary(program, format, binary, length), glUseProgram(program);
    point_at_columns(), draw_any();
}
