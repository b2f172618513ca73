/* Programs whose results are not, or not only, the pictures of the frames that are looked at. */
#include "cases.h"

#define FRAMES 12
#define VALUES 64

static GLuint open_compute(void) {
    const char *source = "#version 430\n"
                         "layout(local_size_x = 64) in;\n"
                         "layout(std430, binding = 0) buffer Values { uint values[]; };\n"
                         "void main() { values[gl_LocalInvocationIndex] += values[gl_LocalInvocationIndex] * 4u + 1u; }";
    open_gl();
    REQUIRE(eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context));
    glUseProgram(glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &source));
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    return buffer;
}

/* Each step builds on the one before, and ends a frame. The argument says how the program reads the values. */
CASE(compute) {
    const GLenum target = GL_SHADER_STORAGE_BUFFER;
    const GLbitfield lasting = GL_MAP_READ_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    GLuint values[VALUES] = {0}, *mapped = NULL, expected = 0;
    open_compute();
    glBufferStorage(target, sizeof values, values, lasting | GL_MAP_WRITE_BIT);
    if (!strcmp(arguments[0], "persistent")) mapped = glMapBufferRange(target, 0, sizeof values, lasting);
    for (int frame = 0; frame < FRAMES; frame++) {
        glDispatchCompute(1, 1, 1);
        glMemoryBarrier(GL_ALL_BARRIER_BITS);
        glFinish();
        if (!strcmp(arguments[0], "copy")) {
            glGetBufferSubData(target, 0, sizeof values, values);
        } else if (mapped) {
            memcpy(values, mapped, sizeof values);
        } else if (!strcmp(arguments[0], "never")) {
            continue;
        } else {
            memcpy(values, glMapBuffer(target, strcmp(arguments[0], "map") ? GL_READ_WRITE : GL_READ_ONLY), sizeof values);
            glUnmapBuffer(target);
        }
        REQUIRE(values[7] == (expected = 5 * expected + 1));
    }
}

/* Frame 2 draws a texture that shows from frame 5 on, as a minimap does. The driver refuses one of the draws' calls,
   which the optimizer cannot know. */
CASE(shown_later) {
    open_gl();
    GLuint texture = new_texture(GL_TEXTURE_2D), framebuffer;
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glGenFramebuffers(1, &framebuffer);
    for (int frame = 0; frame < 8; frame++) {
        if (frame == 2) {
            glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
            glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
            clear_to(0xff404040);
            glColor3f(.5, 0, 0);
            glEnable(GL_BLEND);
            glBlendFunc(GL_ONE, GL_ONE);
            glBlendFunc(GL_ONE, GL_TRIANGLES);
            cover();
            glBlendFunc(GL_ONE, GL_ZERO);
            glDisable(GL_BLEND);
            glColor3f(1, 1, 1);
            glBindFramebuffer(GL_FRAMEBUFFER, 0);
        }
        clear_to(new_color());
        if (frame == 5) glEnable(GL_TEXTURE_2D);
        glBegin(GL_TRIANGLES);
        for (int corner = 0; corner < 3; corner++) glTexCoord2fv(COVER + 2 * corner), glVertex2fv(COVER + 2 * corner);
        glEnd();
        present();
    }
}

/* Needs a setting that Mesa's profiles give to some programs by name. */
CASE(directive_in_mid_shader) {
    const char *source = "#version 120\n"
                         "const vec4 green = vec4(0, 1, 0, 1);\n"
                         "#extension GL_ARB_draw_buffers : enable\n"
                         "void main() { gl_FragColor = green; }";
    open_gl();
    glUseProgram(link_program(attach_shaders("void main() { gl_Position = gl_Vertex; }", source)));
    for (int frame = 0; frame < FRAMES; frame++) {
        cover();
        SHOWS(0xff00ff00);
    }
}

/* The program sets its own driver's version, to one above what the driver has. */
CASE(raised_version) {
    const char *source = "#version 460 compatibility\nvoid main() { gl_FragColor = vec4(0, 1, 0, 1); }";
    setenv("MESA_GL_VERSION_OVERRIDE", "4.6COMPAT", 1);
    setenv("MESA_GLSL_VERSION_OVERRIDE", "460", 1);
    open_gl();
    glUseProgram(glCreateShaderProgramv(GL_FRAGMENT_SHADER, 1, &source));
    cover();
    SHOWS(0xff00ff00);
}

/* A small square moves over a gradient, for about the given number of seconds. */
CASE(square) {
    open_gl();
    for (int frame = 0; frame < 40; frame++) {
        glBegin(GL_TRIANGLES);
        for (int corner = 0; corner < 3; corner++) glColor3f(.2 * corner, .3, .5), glVertex2fv(COVER + 2 * corner);
        glEnd();
        glColor3f(1, 1, 0);
        glRectf(frame / 50.f, 0, frame / 50.f + .2, .2);
        present();
        if (arguments[0]) usleep(atoi(arguments[0]) * 25000);
    }
}

/* Makes its buffers' names up, and deletes ones that it never made, while a thumbnail may be on its way. */
CASE(made_up_buffer_names) {
    open_gl();
    glEnableClientState(GL_VERTEX_ARRAY);
    for (GLuint frame = 1; frame <= 20; frame++) {
        glDeleteBuffers(2, (GLuint[]){frame + 1, frame + 2});
        glBindBuffer(GL_ARRAY_BUFFER, frame);
        glBufferData(GL_ARRAY_BUFFER, sizeof COVER, COVER, GL_STATIC_DRAW);
        glBindBuffer(GL_PIXEL_PACK_BUFFER, frame);
        glPixelStorei(GL_PACK_ROW_LENGTH, 3);
        clear_to(new_color());
        glVertexPointer(2, GL_FLOAT, 0, NULL);
        glDrawArrays(GL_TRIANGLES, 0, 3);
        present();
        GLint bound, row_length;
        glGetIntegerv(GL_PIXEL_PACK_BUFFER_BINDING, &bound);
        glGetIntegerv(GL_PACK_ROW_LENGTH, &row_length);
        REQUIRE(bound == (GLint)frame && row_length == 3 && glIsBuffer(1) && !glGetError());
    }
}

/* Leaves an error waiting over the end of each frame, on a surface that Mesa 25 cannot read. */
CASE(error_over_a_swap) {
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RED_SIZE, 8, EGL_SAMPLES, 4, EGL_NONE};
    EGLint count = 0;
    open_gl();
    REQUIRE(eglChooseConfig(display, wanted, &config, 1, &count) && count == 1);
    surface = eglCreatePbufferSurface(display, config, (EGLint[]){EGL_WIDTH, SIDE, EGL_HEIGHT, SIDE, EGL_NONE});
    REQUIRE(eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, EGL_NO_CONTEXT, NULL)));
    for (int frame = 0; frame < 6; frame++) {
        clear_to(new_color());
        if (frame % 2) glLineWidth(-1);
        present();
        if (frame % 2) glEnable(GL_TRIANGLES);
        REQUIRE(glGetError() == (frame % 2 ? GL_INVALID_VALUE : GL_NO_ERROR) && !glGetError());
    }
}
