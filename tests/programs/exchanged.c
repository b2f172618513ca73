/* Render passes to targets of many formats, each read back whole, under state that would spoil a careless copy.
   Usage: exchanged CASE */
#define SIDE 96
#include "cases.h"

#define FRAMES(frame) for (int frame = 0; frame < 3; REQUIRE(glGetError() == GL_NO_ERROR), clear_to(new_color()), swap(), frame++)
/* Neither is a multiple of 2. */
enum { WIDTH = 91, HEIGHT = 75 };

static GLuint program;

static void start(const char *version) {
    char vertex[400], fragment[200];
    sprintf(vertex, "#version %s\nin vec2 corner; uniform float turn; out vec3 place; void main() {\n"
                    "place = vec3(corner * mat2(cos(turn), sin(turn), -sin(turn), cos(turn)), sin(corner.x + 3. * turn) * .9);\n"
                    "gl_Position = vec4(place, 1); }", version);
    sprintf(fragment, "#version %s\nprecision highp float; in vec3 place; out vec4 colour;\n"
                      "void main() { colour = vec4(place * 2. + 1., .5); }", version);
    glUseProgram(program = link_program(attach_shaders(vertex, fragment)));
    new_buffer(GL_ARRAY_BUFFER, sizeof COVER, COVER), glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, NULL);
    glEnableVertexAttribArray(0), glEnable(GL_DEPTH_TEST), glViewport(0, 0, WIDTH, HEIGHT), glScissor(10, 20, 70, 30);
    glEnable(GL_STENCIL_TEST), glStencilOp(GL_KEEP, GL_KEEP, GL_INCR);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 7), glPixelStorei(GL_UNPACK_SKIP_ROWS, 3), glPixelStorei(GL_PACK_ALIGNMENT, 8);
    new_buffer(GL_PIXEL_UNPACK_BUFFER, 16, NULL);
}

/* Colour goes to the second level of a cube map's face. */
static GLuint new_target(GLenum colour, GLenum depth, GLenum depth_attachment) {
    GLuint framebuffer, texture = new_texture(GL_TEXTURE_CUBE_MAP), renderbuffer;
    glGenFramebuffers(1, &framebuffer), glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glTexStorage2D(GL_TEXTURE_CUBE_MAP, 2, colour, 2 * WIDTH, 2 * WIDTH);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, texture, 1);
    glGenRenderbuffers(1, &renderbuffer), glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
    glRenderbufferStorage(GL_RENDERBUFFER, depth, WIDTH, HEIGHT);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, depth_attachment, GL_RENDERBUFFER, renderbuffer);
    REQUIRE(glCheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE);
    return framebuffer;
}

static void triangles(int first, int count) {
    for (int no = first; no < first + count; no++)
        glUniform1f(glGetUniformLocation(program, "turn"), no * .9f), glDrawArrays(GL_TRIANGLES, 0, 3);
}

/* Four draws, with a scissored clear among them. */
static void pass(GLuint framebuffer, int frame) {
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer), glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT);
    triangles(frame, 3);
    glEnable(GL_SCISSOR_TEST), glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT), glDisable(GL_SCISSOR_TEST);
    triangles(frame + 3, 1);
}

static void look(GLenum format, GLenum type) {
    static float pixels[(WIDTH + 1) * HEIGHT * 4];
    glReadPixels(0, 0, WIDTH, HEIGHT, format, type, pixels);
}

CASE(formats) {
    const GLenum colours[] = {GL_RGB8, GL_SRGB8_ALPHA8, GL_RGB10_A2, GL_RG16, GL_RGBA16F, GL_R11F_G11F_B10F, GL_R32F, GL_RGB565};
    const GLenum depths[] = {GL_DEPTH24_STENCIL8, GL_DEPTH32F_STENCIL8, GL_DEPTH_COMPONENT16, GL_DEPTH_COMPONENT24, GL_DEPTH_COMPONENT32F};
    GLuint targets[COUNT(colours)];
    open_gl(), start("130"), glEnable(GL_FRAMEBUFFER_SRGB), glPixelTransferf(GL_GREEN_SCALE, .5f);
    for (int no = 0; no < COUNT(colours); no++)
        targets[no] = new_target(colours[no], depths[no % 5], no % 5 < 2 ? GL_DEPTH_STENCIL_ATTACHMENT : GL_DEPTH_ATTACHMENT);
    FRAMES(frame) {
        for (int no = 0; no < COUNT(colours); no++) {
            pass(targets[no], frame), look(GL_RGBA, GL_FLOAT), look(GL_DEPTH_COMPONENT, GL_FLOAT);
            if (no % 5 < 2) look(GL_STENCIL_INDEX, GL_UNSIGNED_BYTE);
        }
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
    }
}

/* The last target's depth is needed again after its colour has been read. */
CASE(es) {
    open_es(3), start("300 es");
    GLuint plain = new_target(GL_RGBA8, GL_DEPTH_COMPONENT24, GL_DEPTH_ATTACHMENT);
    GLuint floats = new_target(GL_RGBA16F, GL_DEPTH24_STENCIL8, GL_DEPTH_STENCIL_ATTACHMENT);
    GLuint twice = new_target(GL_RGBA8, GL_DEPTH_COMPONENT16, GL_DEPTH_ATTACHMENT);
    FRAMES(frame) {
        pass(plain, frame), look(GL_RGBA, GL_UNSIGNED_BYTE);
        pass(floats, frame), look(GL_RGBA, GL_FLOAT);
        pass(twice, frame), look(GL_RGBA, GL_UNSIGNED_BYTE), triangles(9, 3), look(GL_RGBA, GL_UNSIGNED_BYTE);
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
    }
}

/* A clear reaches all six faces, and the draws only the first. */
CASE(layered) {
    open_gl(), start("130");
    GLuint plain = new_target(GL_RGBA8, GL_DEPTH_COMPONENT24, GL_DEPTH_ATTACHMENT), layered, faces = new_texture(GL_TEXTURE_CUBE_MAP);
    glTexStorage2D(GL_TEXTURE_CUBE_MAP, 1, GL_RGBA8, WIDTH, WIDTH);
    glGenFramebuffers(1, &layered), glBindFramebuffer(GL_FRAMEBUFFER, layered);
    glFramebufferTexture(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, faces, 0);
    FRAMES(frame) {
        static GLubyte pixels[(WIDTH + 1) * WIDTH * 4];
        pass(plain, frame), look(GL_RGBA, GL_UNSIGNED_BYTE);
        pass(layered, frame), glGetTexImage(GL_TEXTURE_CUBE_MAP_NEGATIVE_Z, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
    }
}
