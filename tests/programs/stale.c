/* Leaves an array enabled whose buffer is deleted, so that GL takes its offset for a pointer. That offset is an
   address in this program, which therefore survives reading it. */
#include "cases.h"

enum { ADDRESS = 0x30000000 };

static void start(const char *paint) {
    char vertex[300];
    REQUIRE(mmap(OFFSET(ADDRESS), 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != MAP_FAILED);
    open_gl();
    new_buffer(GL_ARRAY_BUFFER, sizeof COVER, COVER);
    glVertexPointer(2, GL_FLOAT, 0, NULL), glEnableClientState(GL_VERTEX_ARRAY);
    if (!paint) return;
    sprintf(vertex, "#version 330 compatibility\nlayout(location = 1) in vec4 tint;"
                    "void main() { gl_Position = gl_Vertex; gl_FrontColor = %s; }", paint);
    glUseProgram(link_program(attach_shaders(vertex, "void main() { gl_FragColor = gl_Color; }")));
}

#define LEAVE_STALE(pointing)                                  \
    do {                                                       \
        GLuint buffer = new_buffer(GL_ARRAY_BUFFER, 16, NULL); \
        pointing;                                              \
        glDeleteBuffers(1, &buffer);                           \
    } while (0)

static void point_generic(void) {
    glVertexAttribPointer(1, 4, GL_UNSIGNED_BYTE, GL_TRUE, 0, OFFSET(ADDRESS));
    glEnableVertexAttribArray(1);
}

static void point_normals(void) { glNormalPointer(GL_FLOAT, 0, OFFSET(ADDRESS)), glEnableClientState(GL_NORMAL_ARRAY); }

static void draw(void) {
    glDrawArrays(GL_TRIANGLES, 0, 3);
    SHOWS(pixel(1, 1));
}

CASE(shader) {
    start("tint");
    LEAVE_STALE(point_generic());
    draw();
}

CASE(binding) {
    start("tint");
    glVertexAttribFormat(1, 4, GL_UNSIGNED_BYTE, GL_TRUE, 0), glVertexAttribBinding(1, 5), glEnableVertexAttribArray(1);
    glBindVertexBuffer(5, 0, ADDRESS, 4);
    draw();
}

CASE(list) {
    start(NULL);
    LEAVE_STALE(point_normals());
    glNewList(1, GL_COMPILE), glDrawArrays(GL_TRIANGLES, 0, 3), glEndList();
    draw_frames(1);
}

CASE(element) {
    start(NULL);
    LEAVE_STALE(point_normals());
    glBegin(GL_POINTS), glArrayElement(0), glEnd();
    draw_frames(1);
}

/* The driver reads the normals, but they cannot show: the light is black. */
CASE(lit_in_every_frame) {
    start(NULL);
    glEnable(GL_LIGHTING), glEnable(GL_LIGHT0);
    glLightfv(GL_LIGHT0, GL_DIFFUSE, (float[]){0, 0, 0, 1});
    for (int frame = 0; frame < 12; frame++) {
        LEAVE_STALE(point_normals());
        draw();
    }
}

CASE(unread_and_later_given_a_buffer) {
    start("vec4(.2, .4, .6, 1)");
    LEAVE_STALE(point_generic());
    draw();
    glUseProgram(link_program(attach_shaders("#version 330 compatibility\nlayout(location = 1) in vec4 tint;"
        "void main() { gl_Position = gl_Vertex; gl_FrontColor = tint; }", "void main() { gl_FragColor = gl_Color; }")));
    Color color = new_color();
    glBindVertexBuffer(1, new_buffer(GL_ARRAY_BUFFER, 12, guarded_colors(3, color)), 0, 4);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    SHOWS(color);
}
