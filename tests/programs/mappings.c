/* Vertex colours that reach a buffer through each kind of mapping. */
#include "cases.h"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define BYTES 16384
#define LARGE (1 << 20)
#define PERSISTENT (GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT)
#define COHERENT (PERSISTENT | GL_MAP_COHERENT_BIT)

/* Leaves a buffer bound that has no storage yet. */
static GLuint start(void) {
    GLuint buffer;
    open_gl();
    new_buffer(GL_ARRAY_BUFFER, sizeof COVER, COVER);
    glVertexPointer(2, GL_FLOAT, 0, NULL);
    glEnableClientState(GL_VERTEX_ARRAY);
    glEnableClientState(GL_COLOR_ARRAY);
    glCreateBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    return buffer;
}

static Color *map_for_good(GLbitfield access) {
    glBufferStorage(GL_ARRAY_BUFFER, BYTES, NULL, access & ~GL_MAP_FLUSH_EXPLICIT_BIT);
    return glMapBufferRange(GL_ARRAY_BUFFER, 0, BYTES, access);
}

static Color paint(Color *to) {
    Color color = new_color();
    fill(to, 3, color);
    return color;
}

static void draw_from(int offset) {
    glColorPointer(4, GL_UNSIGNED_BYTE, 0, OFFSET(offset));
    glDrawArrays(GL_TRIANGLES, 0, 3);
}

CASE(whole_buffer_mappings_lose_no_write) {
    start();
    glBufferData(GL_ARRAY_BUFFER, BYTES, NULL, GL_DYNAMIC_DRAW);
    const GLenum modes[] = {GL_WRITE_ONLY, GL_READ_WRITE, GL_READ_ONLY};
    Color color = 0;
    for (int mode = 0; mode < COUNT(modes); mode++) {
        Color *mapped = glMapBuffer(GL_ARRAY_BUFFER, modes[mode]);
        if (modes[mode] != GL_WRITE_ONLY) REQUIRE(mapped[100] == color);
        if (modes[mode] != GL_READ_ONLY) color = paint(mapped + 100);
        REQUIRE(glUnmapBuffer(GL_ARRAY_BUFFER));
        draw_from(400);
        SHOWS(color);
    }
}

CASE(range_mappings_write_at_their_offset) {
    start();
    glBufferData(GL_ARRAY_BUFFER, BYTES, NULL, GL_DYNAMIC_DRAW);
    const GLbitfield modes[] = {0, GL_MAP_READ_BIT, GL_MAP_INVALIDATE_RANGE_BIT, GL_MAP_INVALIDATE_BUFFER_BIT,
                                GL_MAP_UNSYNCHRONIZED_BIT, GL_MAP_FLUSH_EXPLICIT_BIT};
    for (int mode = 0; mode < COUNT(modes); mode++) {
        Color *mapped = glMapBufferRange(GL_ARRAY_BUFFER, 1000 * mode, 100, GL_MAP_WRITE_BIT | modes[mode]);
        Color color = paint(mapped + 5);
        if (modes[mode] == GL_MAP_FLUSH_EXPLICIT_BIT) glFlushMappedBufferRange(GL_ARRAY_BUFFER, 20, 12);
        glUnmapBuffer(GL_ARRAY_BUFFER);
        draw_from(1000 * mode + 20);
        SHOWS(color);
    }
}

CASE(a_mapping_follows_its_buffer_to_another_target) {
    GLuint buffer = start();
    glBufferData(GL_ARRAY_BUFFER, BYTES, NULL, GL_DYNAMIC_DRAW);
    Color color = paint(glMapBuffer(GL_ARRAY_BUFFER, GL_WRITE_ONLY));
    new_buffer(GL_ARRAY_BUFFER, 12, NULL);
    paint(glMapBuffer(GL_ARRAY_BUFFER, GL_WRITE_ONLY));
    glBindBuffer(GL_COPY_READ_BUFFER, buffer);
    glUnmapBuffer(GL_COPY_READ_BUFFER);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    draw_from(0);
    SHOWS(color);
}

CASE(a_mapping_that_ends_without_an_unmap_is_not_read) {
    GLuint buffer = start();
    /* Large enough for the driver's allocator to give the pages back. */
    glBufferData(GL_ARRAY_BUFFER, 40 << 20, NULL, GL_DYNAMIC_DRAW);
    paint(glMapBuffer(GL_ARRAY_BUFFER, GL_WRITE_ONLY));
    Color color = new_color();
    glBufferData(GL_ARRAY_BUFFER, 12, guarded_colors(3, color), GL_DYNAMIC_DRAW);
    REQUIRE(!glUnmapBuffer(GL_ARRAY_BUFFER) && glGetError() == GL_INVALID_OPERATION);
    draw_from(0);
    SHOWS(color);
    glBufferStorage(GL_ARRAY_BUFFER, 40 << 20, NULL, COHERENT);
    paint(glMapBufferRange(GL_ARRAY_BUFFER, 0, BYTES, COHERENT));
    glDeleteBuffers(1, &buffer);
    draw_frames(1);
}

CASE(coherent_writes_need_no_call_to_be_seen) {
    start();
    Color *mapped = map_for_good(COHERENT);
    /* Across a page boundary, at the very end, and over an earlier write. */
    const int places[] = {0, 1023, BYTES / 4 - 3, 0};
    for (int place = 0; place < COUNT(places); place++) {
        Color color = paint(mapped + places[place]);
        draw_from(4 * places[place]);
        SHOWS(color);
    }
}

CASE(persistent_writes_are_seen_at_a_flush_or_barrier) {
    start();
    Color *mapped = map_for_good(PERSISTENT | GL_MAP_FLUSH_EXPLICIT_BIT);
    Color color = paint(mapped + 50);
    glFlushMappedBufferRange(GL_ARRAY_BUFFER, 200, 12);
    draw_from(200);
    SHOWS(color);
    glUnmapBuffer(GL_ARRAY_BUFFER);
    color = paint(glMapBufferRange(GL_ARRAY_BUFFER, 200, 12, PERSISTENT));
    glMemoryBarrier(GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT);
    draw_from(200);
    SHOWS(color);
}

CASE(the_kernel_can_write_into_a_coherent_mapping) {
    int ends[2];
    start();
    Color *mapped = map_for_good(COHERENT);
    REQUIRE(!pipe(ends));
    for (int frame = 0; frame < 2; frame++) {
        Color colors[3], color = paint(colors);
        REQUIRE(write(ends[1], colors, 12) == 12 && read(ends[0], mapped, 12) == 12);
        draw_from(0);
        SHOWS(color);
    }
}

CASE(coherent_writes_reach_texture_uploads_and_copies) {
    GLuint buffer = start();
    Color *mapped = map_for_good(COHERENT), color = paint(mapped);
    new_buffer(GL_ARRAY_BUFFER, 12, NULL);
    glBindBuffer(GL_COPY_READ_BUFFER, buffer);
    glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_ARRAY_BUFFER, 0, 0, 12);
    glFinish();
    Color texel = paint(mapped);
    new_texture(GL_TEXTURE_2D);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, buffer);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 1, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glFinish();
    paint(mapped);
    draw_from(0);
    SHOWS(color);
    glEnable(GL_TEXTURE_2D);
    glTexEnvi(GL_TEXTURE_ENV, GL_TEXTURE_ENV_MODE, GL_REPLACE);
    draw_from(0);
    SHOWS(texel);
}

/* As a program resets a counter that a shader has raised. */
CASE(a_write_that_undoes_the_drivers_is_not_lost) {
    start();
    Color *mapped = map_for_good(COHERENT | GL_MAP_READ_BIT), color = new_color();
    for (int frame = 0; frame < 4; frame++) {
        fill(mapped, 3, color);
        draw_from(0);
        SHOWS(color);
        Color other = new_color();
        glClearBufferSubData(GL_ARRAY_BUFFER, GL_RGBA8, 0, 12, GL_RGBA, GL_UNSIGNED_BYTE, &other);
        glFinish();
        REQUIRE(mapped[0] == other);
    }
}

/* The same, where the write is done only once the program has waited for it. */
CASE(a_counter_reset_after_a_fence_is_not_lost) {
    GLuint buffer = start();
    GLuint *counter = map_for_good(COHERENT | GL_MAP_READ_BIT);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    glUseProgram(link_program(attach_shaders(
        "#version 430 compatibility\nvoid main() { gl_Position = gl_Vertex; }",
        "#version 430\nlayout(binding = 0) buffer B { uint count; }; out vec4 color;"
        "void main() { color = vec4(atomicAdd(count, 1u) < 4096u); }")));
    for (int frame = 0; frame < 4; frame++) {
        *counter = 0;
        draw_from(64);
        if (frame < 3) glClientWaitSync(glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0), GL_SYNC_FLUSH_COMMANDS_BIT, ~0ull);
        else eglClientWaitSync(display, eglCreateSync(display, EGL_SYNC_FENCE, NULL), EGL_SYNC_FLUSH_COMMANDS_BIT, EGL_FOREVER);
        REQUIRE(*counter == SIDE * SIDE);
        SHOWS(0xffffffff);
    }
}

CASE(direct_state_access_needs_no_binding) {
    GLuint buffer = start(), array;
    glBindBuffer(GL_ARRAY_BUFFER, 0);
    glNamedBufferStorage(buffer, 64, guarded(64), GL_MAP_WRITE_BIT | GL_DYNAMIC_STORAGE_BIT);
    glNamedBufferSubData(buffer, 0, sizeof COVER, guarded_copy(COVER, sizeof COVER));
    glCreateVertexArrays(1, &array);
    glVertexArrayVertexBuffers(array, 0, 2, (GLuint[]){buffer, buffer}, (GLintptr[]){0, 32}, (GLsizei[]){8, 4});
    glVertexArrayAttribFormat(array, 0, 2, GL_FLOAT, GL_FALSE, 0);
    glVertexArrayAttribFormat(array, 1, 4, GL_UNSIGNED_BYTE, GL_TRUE, 0);
    glEnableVertexArrayAttrib(array, 0);
    glEnableVertexArrayAttrib(array, 1);
    glBindVertexArray(array);
    glUseProgram(link_program(attach_shaders(
        "#version 330\nlayout(location = 0) in vec4 at; layout(location = 1) in vec4 paint; out vec4 color;"
        "void main() { gl_Position = at; color = paint; }",
        "#version 330\nin vec4 color; out vec4 result; void main() { result = color; }")));
    for (int way = 0; way < 3; way++) {
        Color *mapped = way == 0   ? (Color *)glMapNamedBuffer(buffer, GL_WRITE_ONLY) + 8
                        : way == 1 ? glMapNamedBufferRangeEXT(buffer, 32, 12, GL_MAP_WRITE_BIT)
                                   : glMapNamedBufferRange(buffer, 32, 12,
                                       GL_MAP_WRITE_BIT | GL_MAP_FLUSH_EXPLICIT_BIT);
        Color color = paint(mapped);
        if (way == 2) glFlushMappedNamedBufferRange(buffer, 0, 12);
        (way == 1 ? glUnmapNamedBufferEXT : glUnmapNamedBuffer)(buffer);
        glDrawArrays(GL_TRIANGLES, 0, 3);
        SHOWS(color);
    }
}

CASE(indirect_and_query_pointers_are_offsets_into_a_bound_buffer) {
    GLuint buffer = start(), query, commands[] = {9, 9, 3, 1, 0, 0}, samples = 0;
    Color color = paint(map_for_good(COHERENT));
    glColorPointer(4, GL_UNSIGNED_BYTE, 0, NULL);
    new_buffer(GL_DRAW_INDIRECT_BUFFER, sizeof commands, commands);
    glGenQueries(1, &query);
    glBeginQuery(GL_SAMPLES_PASSED, query);
    glDrawArraysIndirect(GL_TRIANGLES, OFFSET(8));
    glEndQuery(GL_SAMPLES_PASSED);
    SHOWS(color);
    /* The count of samples becomes the colour of the last vertex. */
    glBindBuffer(GL_QUERY_BUFFER, buffer);
    glGetQueryObjectuiv(query, GL_QUERY_RESULT, OFFSET(8));
    glBindBuffer(GL_QUERY_BUFFER, 0);
    glShadeModel(GL_FLAT);
    glMultiDrawArraysIndirect(GL_TRIANGLES, OFFSET(8), 1, 0);
    glGetQueryObjectuiv(query, GL_QUERY_RESULT, &samples);
    REQUIRE(samples == SIDE * SIDE);
    SHOWS(0xff000000 | samples);
}

/* Writes all over a large mapping, more of them in a frame than stay unprotected, and some that change nothing. */
CASE(scattered_writes_to_a_large_mapping_are_all_seen) {
    start();
    glBufferStorage(GL_ARRAY_BUFFER, LARGE, NULL, COHERENT);
    Color *mapped = glMapBufferRange(GL_ARRAY_BUFFER, 0, LARGE, COHERENT), colors[40];
    for (int frame = 0; frame < 12; frame++) {
        int count = frame % 3 ? 2 : COUNT(colors), step = 5003 - frame / 6;
        for (int place = 0; place < count; place++) colors[place] = paint(mapped + place * step);
        fill(mapped, 3, colors[0]);
        for (int place = count; place--;) {
            draw_from(4 * place * step);
            REQUIRE(pixel(1, 1) == colors[place]);
        }
        SHOWS(colors[0]);
    }
}

/* As on a kernel before 6.7, or in a sandbox. */
CASE(writes_are_seen_without_the_kernels_help) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    REQUIRE(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    REQUIRE(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(rules), rules}));
    scattered_writes_to_a_large_mapping_are_all_seen();
}

CASE(the_pointer_that_gl_reports_can_be_written_to) {
    start();
    void *mapped = map_for_good(COHERENT), *reported;
    glGetBufferPointerv(GL_ARRAY_BUFFER, GL_BUFFER_MAP_POINTER, &reported);
    REQUIRE(reported == mapped && (uintptr_t)mapped % 64 == 0);
    Color color = paint(reported);
    draw_from(0);
    SHOWS(color);
}

CASE(a_deleted_buffer_keeps_its_last_writes_for_its_vertex_array) {
    GLuint array;
    open_gl();
    glGenVertexArrays(1, &array);
    glBindVertexArray(array);
    new_buffer(GL_ARRAY_BUFFER, sizeof COVER, COVER);
    glVertexPointer(2, GL_FLOAT, 0, NULL);
    GLuint buffer = new_buffer(GL_ARRAY_BUFFER, 0, NULL);
    Color *mapped = map_for_good(COHERENT);
    glColorPointer(4, GL_UNSIGNED_BYTE, 0, NULL);
    glEnableClientState(GL_VERTEX_ARRAY);
    glEnableClientState(GL_COLOR_ARRAY);
    glBindVertexArray(0);
    Color color = paint(mapped);
    glDeleteBuffers(1, &buffer);
    glBindVertexArray(array);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    SHOWS(color);
}

/* Gives the first three colours of the bound buffer a new value in each way that is not a mapping, then maps it to
   write beside them. `read` gets the colours at an offset. */
static void write_beside_other_writes(Color (*read)(int offset)) {
    GLuint buffer = 0;
    glGetIntegerv(GL_ARRAY_BUFFER_BINDING, (GLint *)&buffer);
    for (int round = 0; round < 12; round++) {
        int bytes = round < 6 ? 100 : LARGE, way = round % 6 / 2;
        Color colors[3], kept = paint(colors);
        if (round % 6 == 0) glBufferData(GL_ARRAY_BUFFER, bytes, NULL, GL_DYNAMIC_DRAW);
        if (way == 0) glBufferSubData(GL_ARRAY_BUFFER, 0, 12, colors);
        if (way == 1) {
            new_buffer(GL_COPY_READ_BUFFER, 12, colors);
            glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_ARRAY_BUFFER, 0, 0, 12);
        }
        if (way == 2) {
            clear_to(kept);
            glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer);
            glReadPixels(0, 0, 3, 1, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
            glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
        }
        Color written = paint((Color *)glMapBufferRange(GL_ARRAY_BUFFER, 0, bytes, GL_MAP_WRITE_BIT) + 3);
        glUnmapBuffer(GL_ARRAY_BUFFER);
        REQUIRE(read(0) == kept && read(12) == written);
        SHOWS(clear_to(written));
    }
}

static Color drawn_from(int offset) {
    draw_from(offset);
    return pixel(1, 1);
}

CASE(a_mapping_keeps_what_other_calls_wrote_beside_it) {
    start();
    write_beside_other_writes(drawn_from);
}

static Color mapped_at(int offset) {
    Color color = *(Color *)glMapBufferRange(GL_ARRAY_BUFFER, offset, 4, GL_MAP_READ_BIT);
    glUnmapBuffer(GL_ARRAY_BUFFER);
    return color;
}

CASE(an_es_mapping_keeps_what_other_calls_wrote_beside_it) {
    open_es(3);
    new_buffer(GL_ARRAY_BUFFER, 0, NULL);
    write_beside_other_writes(mapped_at);
}

CASE(a_mapping_keeps_what_a_shader_wrote_beside_it) {
    GLuint buffer = start();
    GLuint program = link_program(attach_shaders(
        "#version 430 compatibility\nvoid main() { gl_Position = gl_Vertex; }",
        "#version 430\nlayout(binding = 0) buffer B { uint colors[3]; }; layout(location = 0) uniform uint color;"
        "void main() { colors = uint[](color, color, color); }"));
    glBufferData(GL_ARRAY_BUFFER, BYTES, NULL, GL_DYNAMIC_DRAW);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    for (int frame = 0; frame < 4; frame++) {
        Color kept = new_color();
        glUseProgram(program);
        glUniform1ui(0, kept);
        draw_from(64);
        glUseProgram(0);
        glMemoryBarrier(GL_ALL_BARRIER_BITS);
        Color written = paint((Color *)glMapBuffer(GL_ARRAY_BUFFER, GL_WRITE_ONLY) + 3);
        glUnmapBuffer(GL_ARRAY_BUFFER);
        REQUIRE(drawn_from(0) == kept && drawn_from(12) == written);
        SHOWS(written);
    }
}

/* What the driver's mapping holds here is undefined, and on llvmpipe it is the buffer's old contents. */
CASE(old_contents_under_an_invalidated_range) {
    start();
    glBufferData(GL_ARRAY_BUFFER, BYTES, NULL, GL_DYNAMIC_DRAW);
    glClearBufferData(GL_ARRAY_BUFFER, GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE, "hush");
    Color color = paint(glMapBufferRange(GL_ARRAY_BUFFER, 0, 100, GL_MAP_WRITE_BIT | GL_MAP_INVALIDATE_RANGE_BIT));
    glUnmapBuffer(GL_ARRAY_BUFFER);
    draw_from(0);
    SHOWS(color);
}
