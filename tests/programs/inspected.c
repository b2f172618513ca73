/* A shadow map, a scene in a debug group, a blur and the window, with known fragments. A texture that no shader samples is
 * bound throughout. Each frame raises one GL error. With "leak", each also makes a texture that is never deleted. */
#include "pbuffer.h"

#define NASTY "</script><img src=x onerror=alert(1)>\x1b[2J"
#define VERSION "#version 430\n"

static const char *VERTEX = VERSION "layout(location = 0) in vec2 corner; uniform vec4 place; out vec2 uv;\n"
                            "void main() { uv = corner; gl_Position = vec4(place.xy + corner * place.z, place.w, 1); }";
static const char *LIT = VERSION "// " NASTY "\nuniform sampler2D shadow, unused; layout(std140, binding = 1) uniform Light { vec4 tint; mat2 turn; };\n"
                         "in vec2 uv; out vec4 colour; void main() { colour = tint * texture(shadow, turn * uv).r; }";
static const char *COPY = VERSION "uniform sampler2D source; layout(std430, binding = 0) readonly buffer Gain { float gain; };\n"
                          "in vec2 uv; out vec4 colour; void main() { colour = gain * texture(source, uv); }";
static const char *GAIN = VERSION "layout(local_size_x = 1) in; layout(std430, binding = 0) buffer Gain { float gain; };\n"
                          "uniform float wanted; void main() { gain = wanted; }";

static GLuint texture(GLenum format, int side) {
    GLuint name;
    glGenTextures(1, &name);
    glBindTexture(GL_TEXTURE_2D, name);
    glTexStorage2D(GL_TEXTURE_2D, 1, format, side, side);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    return name;
}

static GLuint framebuffer(GLenum attachment, GLuint image) {
    GLuint name;
    glGenFramebuffers(1, &name);
    glBindFramebuffer(GL_FRAMEBUFFER, name);
    glFramebufferTexture2D(GL_FRAMEBUFFER, attachment, GL_TEXTURE_2D, image, 0);
    return name;
}

static void buffer(GLenum target, GLuint name, size_t size, const void *data) {
    glBindBuffer(target, name);
    glBufferData(target, size, data, GL_STATIC_DRAW);
}

static void start(GLuint target, int side, GLuint program, GLuint sampled) {
    glBindFramebuffer(GL_FRAMEBUFFER, target);
    glViewport(0, 0, side, side);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    glUseProgram(program);
    glBindTexture(GL_TEXTURE_2D, sampled);
}

static void quad(GLuint program, float x, float y, float side) {
    glUniform4f(glGetUniformLocation(program, "place"), x, y, side, 0.5);
    glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
}

int main(int count, char **words) {
    const float corners[] = {0, 0, 1, 0, 0, 1, 1, 1}, light[] = {1, 0.5, 0.25, 1, 1, 0, 0, 0, 0, 2, 0, 0};
    open_context(EGL_OPENGL_API, NULL);
    GLuint depth = link_program(attach_shaders(VERTEX, VERSION "void main() {}"));
    GLuint lit = link_program(attach_shaders(VERTEX, LIT)), copy = link_program(attach_shaders(VERTEX, COPY));
    GLuint gain = glCreateProgram(), shader = glCreateShader(GL_COMPUTE_SHADER), buffers[3];
    glShaderSource(shader, 1, &GAIN, NULL);
    glCompileShader(shader);
    glAttachShader(gain, shader);
    glProgramUniform1f(link_program(gain), 0, 1);
    glProgramUniform1i(lit, glGetUniformLocation(lit, "shadow"), 1);
    glProgramUniform1i(copy, glGetUniformLocation(copy, "source"), 1);
    glObjectLabel(GL_PROGRAM, lit, -1, NASTY);
    glGenBuffers(3, buffers);
    buffer(GL_ARRAY_BUFFER, buffers[0], sizeof corners, corners);
    buffer(GL_UNIFORM_BUFFER, buffers[1], sizeof light, light);
    buffer(GL_SHADER_STORAGE_BUFFER, buffers[2], sizeof(float), light);
    glBindBufferBase(GL_UNIFORM_BUFFER, 1, buffers[1]);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffers[2]);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, NULL);
    glEnableVertexAttribArray(0);
    texture(GL_RGBA8, 2);
    glActiveTexture(GL_TEXTURE1);
    GLuint images[] = {texture(GL_DEPTH_COMPONENT24, 128), texture(GL_RGBA16F, 64), texture(GL_RGBA8, 32)}, targets[3];
    for (int pass = 0; pass < 3; pass++) targets[pass] = framebuffer(pass ? GL_COLOR_ATTACHMENT0 : GL_DEPTH_ATTACHMENT, images[pass]);
    glEnable(GL_DEPTH_TEST);
    for (int frame = 0; frame < 16; frame++) {
        glUseProgram(gain);
        glDispatchCompute(1, 1, 1);
        glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
        start(targets[0], 128, depth, 0);
        quad(depth, -1, -1, 1);
        quad(depth, 0, 0, 0.5);
        glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, "scene");
        start(targets[1], 64, lit, images[0]);
        glEnable(0x1234);
        glBufferSubData(GL_ARRAY_BUFFER, 0, sizeof corners, corners);
        for (int step = 0; step < 3; step++) quad(lit, step * 0.5 - 1, step * 0.5 - 1, 0.5);
        glPopDebugGroup();
        start(targets[2], 32, copy, images[1]);
        quad(copy, -1, -1, 2);
        start(0, SIDE, copy, images[2]);
        quad(copy, -1, -1, 2);
        if (count > 1 && !strcmp(words[1], "leak")) texture(GL_RGBA8, 16);
        swap();
    }
}
