/* Random fixed-function frames that raise no GL error. */
#include "passes_random.h"
#include <stddef.h>

enum { VERTICES = 24, LISTS = 6 };

typedef struct {
    float place[3], normal[3], uv[2];
    GLubyte color[4];
} Vertex;

static GLuint textures[3], buffers[3], index_buffer, lists;
/* The list that is being compiled, or LISTS. A list calls only those before it. */
static unsigned compiling = LISTS;
static unsigned nesting, has_called_a_list;
/* When one unit's texture matrix changes, Mesa may ignore those of the others. So a run uses only one. */
static GLenum matrix_unit;

static void action(void);

static void actions(unsigned count) {
    nesting++;
    while (count--) action();
    nesting--;
}

/* Unless a quad is flat and lit, how llvmpipe splits it depends on whether anything in its batch is clipped. */
static GLenum some_mode(void) {
    GLenum mode = below(2) ? GL_TRIANGLES + below(3) : below(GL_POLYGON + 1);
    if (mode == GL_QUADS || mode == GL_QUAD_STRIP) glShadeModel(GL_FLAT), glEnable(GL_LIGHTING);
    /* GL does not say which half of a folded quad lies on top. Culling leaves one of them. */
    if (mode == GL_QUAD_STRIP) glEnable(GL_CULL_FACE);
    return mode;
}

static void make_vertices(Vertex *vertices, int count) {
    float x = between(-.7f, .7f), y = between(-.7f, .7f);
    for (Vertex *vertex = vertices; vertex < vertices + count; vertex++) {
        *vertex = (Vertex){{x + between(-.4f, .4f), y + between(-.4f, .4f), between(-.5f, .5f)},
                           {between(-1, 1), between(-1, 1), between(0, 1)},
                           {between(0, 2), between(0, 2)}};
        fill(vertex->color, 4);
    }
}

/* What a list's arrays leave as the current values is undefined, and Mesa 22 can get those of glEnd wrong too. */
static void set_current_values(void) {
    if (compiling == LISTS) return;
    glColor4fv(some_vector()), glNormal3fv(some_vector());
    glTexCoord2fv(some_vector()), glMultiTexCoord2fv(GL_TEXTURE1, some_vector());
}

static void immediate(void) {
    unsigned inputs = below(32), late = inputs & 16 && below(3) == 0, mode = some_mode();
    /* In Mesa 22, compiling that after a glCallList damages an earlier list. */
    late &= !has_called_a_list;
    for (int draws = 1 + below(3); draws--; mode = below(3) ? mode : some_mode()) {
        Vertex vertices[12];
        /* Mesa 22 loses the draws that follow an empty one in a batch. */
        unsigned count = below(4) ? 12 : 4 + below(5);
        make_vertices(vertices, count);
        glBegin(mode);
        for (Vertex *vertex = vertices; vertex < vertices + count; vertex++) {
            unsigned given = late && vertex == vertices ? 0 : inputs;
            if (given & 1) given & 16 ? glColor4ubv(vertex->color) : glColor3fv(some_vector());
            if (given & 2) glNormal3fv(vertex->normal);
            if (given & 4) glTexCoord2fv(vertex->uv);
            if (given & 8) glMultiTexCoord2f(GL_TEXTURE1, vertex->uv[1], vertex->uv[0]);
            inputs & 16 ? glVertex3fv(vertex->place) : glVertex2fv(vertex->place);
        }
        glEnd();
    }
    set_current_values();
}

static int switch_array(GLenum array, int on) {
    (on ? glEnableClientState : glDisableClientState)(array);
    return on;
}

static void point_at(const char *base) {
    switch_array(GL_VERTEX_ARRAY, 1);
    glVertexPointer(2 + below(2), GL_FLOAT, sizeof(Vertex), base);
    if (switch_array(GL_NORMAL_ARRAY, below(2))) glNormalPointer(GL_FLOAT, sizeof(Vertex), base + offsetof(Vertex, normal));
    if (switch_array(GL_COLOR_ARRAY, below(2)))
        glColorPointer(4, GL_UNSIGNED_BYTE, sizeof(Vertex), base + offsetof(Vertex, color));
    for (int unit = 0; unit < 2; unit++) {
        glClientActiveTexture(GL_TEXTURE0 + unit);
        if (switch_array(GL_TEXTURE_COORD_ARRAY, below(2)))
            glTexCoordPointer(2, GL_FLOAT, sizeof(Vertex), base + offsetof(Vertex, uv));
    }
}

static void fill_buffer(void) {
    Vertex vertices[VERTICES];
    make_vertices(vertices, VERTICES);
    glBufferData(GL_ARRAY_BUFFER, sizeof vertices, vertices, GL_STREAM_DRAW);
}

static void arrays(void) {
    static Vertex vertices[VERTICES];
    static GLushort indices[12];
    unsigned in_buffer = below(3), mode = some_mode();
    glBindBuffer(GL_ARRAY_BUFFER, in_buffer ? buffers[below(3)] : 0);
    make_vertices(vertices, VERTICES);
    point_at(in_buffer ? NULL : (char *)vertices);
    for (int draws = 1 + below(3), first = 0; draws--; first += 6) {
        switch (in_buffer ? below(10) : 9) {
        case 0: fill_buffer(); break;
        case 1: glBufferSubData(GL_ARRAY_BUFFER, below(2) * 6 * sizeof(Vertex), 9 * sizeof(Vertex), vertices + first); break;
        case 2:
            make_vertices((Vertex *)glMapBuffer(GL_ARRAY_BUFFER, GL_READ_WRITE) + first, 5);
            glUnmapBuffer(GL_ARRAY_BUFFER);
        }
        for (int at = 0; at < 12; at++) indices[at] = below(VERTICES);
        switch (below(5)) {
        case 0:
            glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, 0);
            glDrawElements(mode, 4 + below(9), GL_UNSIGNED_SHORT, indices);
            break;
        case 1:
            glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, index_buffer);
            if (below(2)) glBufferSubData(GL_ELEMENT_ARRAY_BUFFER, 0, sizeof indices, indices);
            glDrawElements(mode, 6, GL_UNSIGNED_SHORT, (void *)(size_t)(first % 12 * 2));
            break;
        default: glDrawArrays(mode, first, below(4) ? 6 : 4 + below(8));
        }
    }
    set_current_values();
}

static void lighting(void) {
    GLenum face = ONE_OF(GL_FRONT, GL_BACK, GL_FRONT_AND_BACK);
    GLenum part = ONE_OF(GL_AMBIENT, GL_DIFFUSE, GL_AMBIENT_AND_DIFFUSE, GL_EMISSION);
    switch (below(8)) {
    case 0: toggle(ONE_OF(GL_LIGHTING, GL_LIGHTING, GL_LIGHT1, GL_NORMALIZE)); break;
    case 1: toggle(GL_COLOR_MATERIAL); break;
    /* Mesa 22 may leave an older colour in the material if this is enabled meanwhile. */
    case 2: glDisable(GL_COLOR_MATERIAL), glColorMaterial(face, part), toggle(GL_COLOR_MATERIAL); break;
    case 3: case 4: glMaterialfv(face, part, some_vector()); break;
    case 5: glLightfv(GL_LIGHT0 + below(2), GL_POSITION, some_vector()); break;
    case 6: glLightfv(GL_LIGHT0 + below(2), GL_DIFFUSE, some_vector()); break;
    case 7: glShadeModel(ONE_OF(GL_FLAT, GL_SMOOTH, GL_SMOOTH));
    }
}

static void load_texture(void) {
    GLubyte texels[4 * 4 * 4];
    fill(texels, sizeof texels);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 4, 4, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
}

static void texturing(void) {
    switch (below(8)) {
    case 0: glActiveTexture(GL_TEXTURE0 + below(2)); break;
    case 1: toggle(ONE_OF(GL_TEXTURE_2D, GL_TEXTURE_2D, GL_TEXTURE_GEN_S)); break;
    case 2: case 3: glBindTexture(GL_TEXTURE_2D, textures[below(3)]); break;
    case 4: glTexEnvi(GL_TEXTURE_ENV, GL_TEXTURE_ENV_MODE, ONE_OF(GL_MODULATE, GL_ADD)); break;
    case 5: glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, ONE_OF(GL_REPEAT, GL_CLAMP_TO_EDGE)); break;
    case 6: glTexGenfv(GL_S, GL_EYE_PLANE, some_vector()); break;
    case 7: below(2) ? load_texture() : glCopyTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 30, 30, 4, 4, 0);
    }
}

static void fragments(void) {
    switch (below(10)) {
    case 0: case 1: toggle(ONE_OF(GL_BLEND, GL_DEPTH_TEST, GL_CULL_FACE, GL_STENCIL_TEST, GL_SCISSOR_TEST)); break;
    case 2: glBlendFunc(GL_SRC_ALPHA, ONE_OF(GL_ONE, GL_ONE_MINUS_SRC_ALPHA)); break;
    case 3: glDepthFunc(ONE_OF(GL_LESS, GL_LEQUAL)); break;
    case 4: glStencilFunc(GL_GEQUAL, 1 + below(3), 255); break;
    case 5: glStencilOpSeparate(ONE_OF(GL_FRONT, GL_FRONT_AND_BACK), GL_KEEP, GL_KEEP, ONE_OF(GL_KEEP, GL_INCR)); break;
    case 6: glScissor(below(9), below(9), 52, 52); break;
    case 7: glPolygonMode(ONE_OF(GL_BACK, GL_FRONT_AND_BACK), below(4) ? GL_FILL : GL_LINE); break;
    case 8: glClipPlane(GL_CLIP_PLANE0, (const double[]){1, below(2), 0, .6}); break;
    case 9: toggle(GL_CLIP_PLANE0);
    }
}

static void transform(void) {
    switch (below(4)) {
    case 0: glTranslatef(between(-.2f, .2f), between(-.2f, .2f), 0); break;
    case 1: glRotatef(between(0, 90), .1f, .2f, 1); break;
    case 2: glScalef(.9f, 1.1f, 1); break;
    case 3: glLoadIdentity();
    }
}

static void change_matrix(GLenum mode) {
    glMatrixMode(mode);
    if (mode == GL_TEXTURE) glActiveTexture(matrix_unit);
    transform(), glMatrixMode(GL_MODELVIEW);
}

static void stacks(void) {
    /* Mesa 22 drops a list's glMaterial or glShadeModel that repeats one from before a glPopAttrib. */
    switch (nesting > 1 ? 4 : below(compiling < LISTS ? 2 : 4)) {
    case 0: case 1:
        glPushMatrix(), transform(), actions(3), glPopMatrix();
        break;
    case 2:
        glPushAttrib(ONE_OF(GL_ALL_ATTRIB_BITS, GL_ENABLE_BIT, GL_LIGHTING_BIT, GL_CURRENT_BIT, GL_TEXTURE_BIT,
                            GL_TRANSFORM_BIT | GL_POLYGON_BIT, GL_COLOR_BUFFER_BIT | GL_STENCIL_BUFFER_BIT));
        actions(5), glPopAttrib();
        break;
    case 3: glPushClientAttrib(GL_CLIENT_ALL_ATTRIB_BITS), actions(3), glPopClientAttrib();
    }
}

static void compile(unsigned list) {
    compiling = list;
    /* With draws, GL_COMPILE_AND_EXECUTE makes Mesa 22 raise errors of its own. */
    glNewList(lists + list, GL_COMPILE);
    actions(4);
    glEndList();
    compiling = LISTS, has_called_a_list = 0;
}

static void replace_object(void) {
    unsigned which = below(3);
    switch (below(3)) {
    case 0:
        glDeleteTextures(1, &textures[which]);
        glBindTexture(GL_TEXTURE_2D, textures[which]), load_texture();
        break;
    case 1:
        glDeleteBuffers(1, &buffers[which]), glGenBuffers(1, &buffers[which]);
        glBindBuffer(GL_ARRAY_BUFFER, buffers[which]), fill_buffer();
        break;
    case 2: compile(below(LISTS));
    }
}

static void action(void) {
    switch (below(20)) {
    case 0: case 1: case 2: immediate(); break;
    case 3: case 4: case 5: arrays(); break;
    case 6: case 7: case 8: lighting(); break;
    case 9: case 10: texturing(); break;
    case 11: case 12: fragments(); break;
    case 13: (below(2) ? glColor4fv : below(2) ? glNormal3fv : glTexCoord2fv)(some_vector()); break;
    case 14: change_matrix(ONE_OF(GL_MODELVIEW, GL_TEXTURE, GL_PROJECTION)); break;
    case 15: case 16: stacks(); break;
    case 17: if (compiling) glCallList(lists + below(compiling)), has_called_a_list = compiling < LISTS; break;
    case 18: if (compiling == LISTS) glCallLists(2, GL_UNSIGNED_INT, (GLuint[]){lists + below(2), lists + below(LISTS)}); break;
    case 19: if (!nesting) replace_object();
    }
}

static void start_frame(void) {
    glMatrixMode(GL_PROJECTION), glLoadIdentity(), glMatrixMode(GL_MODELVIEW), glLoadIdentity();
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT);
}

static void scene(void) {
    for (int count = 0; count < 20; count++) action();
    if (below(2)) look();
}

int main(int count, char **args) {
    REQUIRE(count == 3);
    dice = atoi(args[1]), matrix_unit = GL_TEXTURE0 + dice % 2;
    open_context(EGL_OPENGL_API, NULL);
    glGenTextures(3, textures), glGenBuffers(3, buffers), glGenBuffers(1, &index_buffer);
    for (int which = 0; which < 3; which++) {
        glBindTexture(GL_TEXTURE_2D, textures[which]), load_texture();
        glBindBuffer(GL_ARRAY_BUFFER, buffers[which]), fill_buffer();
    }
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, index_buffer);
    glBufferData(GL_ELEMENT_ARRAY_BUFFER, 24, (GLushort[]){0, 1, 2, 2, 1, 3, 9, 8, 7, 20, 5, 6}, GL_DYNAMIC_DRAW);
    glEnable(GL_LIGHT0), toggle(GL_LIGHTING), toggle(GL_TEXTURE_2D);
    lists = glGenLists(LISTS);
    for (unsigned list = 0; list < LISTS; list++) compile(list);
    play(args, start_frame, scene);
}
