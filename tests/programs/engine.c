/* Frames as a GL 4.5 engine makes them, in a random order: direct state access, separate attribute formats, bindings of
   several units at once, indexed blending, multi-draws, and an indirect draw that a dispatch fills in.
   Usage: engine SEED */
#include "pbuffer.h"

#define QUADS 16
#define PREAMBLE "#version 450\n#define VERTEX_ID gl_VertexID\n#ifdef COUNTS\nbuffer Counts { int count; };\n#endif\n"

static int pick(int count) { return rand() % count; }

static GLuint texture(int side, const void *pixels) {
    GLuint name;
    glCreateTextures(GL_TEXTURE_2D, 1, &name);
    glTextureStorage2D(name, 1, GL_RGBA8, side, side);
    if (pixels) glTextureSubImage2D(name, 0, 0, 0, side, side, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    return name;
}

static GLuint buffer(size_t bytes, const void *data) {
    GLuint name;
    glCreateBuffers(1, &name);
    glNamedBufferStorage(name, bytes, data, GL_DYNAMIC_STORAGE_BIT);
    return name;
}

static GLuint compute_program(const char *source) {
    GLuint shader = glCreateShader(GL_COMPUTE_SHADER), program = glCreateProgram();
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
    return link_program(program);
}

int main(int argc, char **argv) {
    REQUIRE(argc > 1);
    srand(atoi(argv[1]));
    open_context(EGL_OPENGL_API, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_MINOR_VERSION, 5, EGL_NONE});
    GLuint scene = link_program(attach_shaders(
        PREAMBLE "layout(location = 0) in vec3 corner; layout(location = 0) uniform vec4 place;\n"
                 "void main() { vec4 moved = place;\n#define place moved\ngl_Position = vec4(corner, 1) + place; }",
        PREAMBLE "layout(binding = 0) uniform sampler2D base; layout(binding = 1) uniform sampler2D detail;\n"
                 "layout(std140, binding = 2) uniform Tint { vec4 tint; }; layout(location = 0) out vec4 colour[2];\n"
                 "void main() { colour[0] = texelFetch(base, ivec2(0), 0) * tint; colour[1] = texelFetch(detail, ivec2(0), 0); }"));
    GLuint compose = link_program(attach_shaders(
        PREAMBLE "void main() { gl_Position = vec4(VERTEX_ID % 2 * 4 - 1, VERTEX_ID / 2 * 4 - 1, 0, 1); }",
        PREAMBLE "layout(binding = 2) uniform sampler2D layers[2]; out vec4 colour;\n"
                 "void main() { ivec2 at = ivec2(gl_FragCoord); colour = mix(texelFetch(layers[0], at, 0), texelFetch(layers[1], at, 0), .4); }"));
    GLuint count = compute_program("#version 450\nlayout(local_size_x = 1) in; layout(binding = 0) buffer Draw { uvec4 draw; };\n"
                                   "layout(location = 0) uniform uint first; void main() { draw = uvec4(6, 1, first, 0); }");

    /* Each vertex has a float before its position. */
    float vertices[QUADS * 6][4];
    GLushort indices[QUADS * 6];
    for (int at = 0; at < QUADS * 6; at++) {
        int quad = at / 6, corner = "012213"[at % 6] - '0';
        memcpy(vertices[at], (float[]){9, quad % 4 * .2 + corner % 2 * .3, quad / 4 * .2 + corner / 2 * .3, quad * .001}, 16);
        indices[at] = at;
    }
    GLuint geometry = buffer(sizeof vertices, vertices), command = buffer(16, (GLuint[4]){0}), arrays[2], tints[2], colours[3];
    GLuint layers[] = {texture(SIDE, NULL), texture(SIDE, NULL)}, depth, target;
    for (int at = 0; at < 3; at++) colours[at] = texture(1, (GLubyte[]){255 - 90 * at, 40 + 100 * at, 200, at ? 255 : 128});
    for (int at = 0; at < 2; at++) tints[at] = buffer(16, (float[]){1, 1, at, 1});
    glCreateVertexArrays(2, arrays);
    for (int at = 0; at < 2; at++) {
        glVertexArrayAttribFormat(arrays[at], 0, 3, GL_FLOAT, GL_FALSE, 4);
        glVertexArrayAttribBinding(arrays[at], 0, 2);
        glVertexArrayVertexBuffer(arrays[at], 2, geometry, 0, 16);
        glVertexArrayElementBuffer(arrays[at], buffer(sizeof indices, indices));
        glEnableVertexArrayAttrib(arrays[at], 0);
    }
    glCreateRenderbuffers(1, &depth);
    glNamedRenderbufferStorage(depth, GL_DEPTH_COMPONENT24, SIDE, SIDE);
    glCreateFramebuffers(1, &target);
    glNamedFramebufferRenderbuffer(target, GL_DEPTH_ATTACHMENT, GL_RENDERBUFFER, depth);
    for (int at = 0; at < 2; at++) glNamedFramebufferTexture(target, GL_COLOR_ATTACHMENT0 + at, layers[at], 0);
    glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    glColorMaski(0, 1, 1, 1, 1);

    for (int frame = 0; frame < 4; frame++) {
        glUseProgram(count);
        glBindBuffersBase(GL_SHADER_STORAGE_BUFFER, 0, 1, &command);
        glUniform1ui(0, 6 * frame);
        glDispatchCompute(1, 1, 1);
        glMemoryBarrier(GL_COMMAND_BARRIER_BIT);
        glBindBuffer(GL_DRAW_INDIRECT_BUFFER, command);
        glBindFramebuffer(GL_FRAMEBUFFER, target);
        glEnable(GL_DEPTH_TEST);
        glUseProgram(scene);
        glBindVertexArray(arrays[0]);
        glBindTextures(0, 2, colours);
        /* Through the binding that the last call made. */
        if (frame == 1) glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, (GLubyte[]){9, 200, 9, 128});
        glBindBuffersBase(GL_UNIFORM_BUFFER, 2, 1, tints);
        glNamedFramebufferDrawBuffers(target, 2, (GLenum[]){GL_COLOR_ATTACHMENT0, GL_COLOR_ATTACHMENT1});
        glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
        for (int step = 0; step < 120; step++) {
            if (step == 60) glNamedFramebufferDrawBuffer(target, GL_COLOR_ATTACHMENT0);
            switch (pick(40)) {
            case 0: glEnablei(GL_BLEND, pick(2)); break;
            case 1: glDisablei(GL_BLEND, pick(2)); break;
            case 2: glBlendFunci(pick(2), GL_ONE, GL_ONE); break;
            case 3: glColorMaski(pick(2), 1, pick(2), 1, 1); break;
            case 4:
            case 5: glDisable(GL_BLEND), glColorMask(1, 1, 1, 1), glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA); break;
            case 6: glBindTextureUnit(pick(2), colours[pick(3)]); break;
            case 7: glBindTextures(0, 2, colours + pick(2)); break;
            case 8: glBindBuffersRange(GL_UNIFORM_BUFFER, 2, 1, tints + pick(2), (GLintptr[]){0}, (GLsizeiptr[]){16}); break;
            case 9: glBindVertexArray(arrays[pick(2)]); break;
            case 10: glBindVertexBuffer(2, geometry, 96 * pick(4), 16); break;
            case 11: glVertexArrayVertexBuffers(arrays[pick(2)], 2, 1, &geometry, (GLintptr[]){96 * pick(4)}, (GLsizei[]){16}); break;
            }
            if (step == 0 || pick(3)) glUniform4f(0, pick(30) * .1 - 1.5, pick(20) * .1 - 1.2, pick(1000) * .0017 - .9, 0);
            switch (pick(12)) {
            case 0: glMultiDrawArrays(GL_TRIANGLES, (GLint[]){0, 6 * pick(8) + 6}, (GLsizei[]){7, 6}, 2); break;
            case 1:
                glMultiDrawElementsBaseVertex(GL_TRIANGLES, (GLsizei[]){6, 6}, GL_UNSIGNED_SHORT,
                                              (const void *[]){0, (void *)12}, 2, (GLint[]){0, 6 * pick(8)});
                break;
            case 2: glDrawArraysIndirect(GL_TRIANGLES, 0); break;
            default: glDrawArrays(GL_TRIANGLES, 6 * pick(3), 6);
            }
        }
        glDisable(GL_BLEND);
        glColorMask(1, 1, 1, 1);
        glDisable(GL_DEPTH_TEST);
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
        glUseProgram(compose);
        glBindTextures(2, 2, layers);
        glDrawArrays(GL_TRIANGLES, 0, 3);
        glBindTextures(2, 2, NULL);
        REQUIRE(!glGetError());
        swap();
    }
}
