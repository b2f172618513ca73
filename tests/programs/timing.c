/* ./timing MODE: frames whose replay is easily timed wrongly. Link with -lEGL -lGL -lpthread. */
#include "pbuffer.h"
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { FRAMES = 30, TURNS = 20, MAPPED = 1 << 20 };
static const char *mode;
#define IS(name) !strcmp(mode, name)

static const char *VERTEX = "#version 330\nlayout(location = 0) in vec2 corner; uniform float x;\n"
                            "void main() { float z = corner.y; for (int step = 0; step < 40; step++) z = sin(z + x);\n"
                            "gl_Position = vec4(corner + vec2(x, 0), z, 1); }";
static const char *PLAIN = "#version 330\nout vec4 color; void main() { color = vec4(1, 0.5, 0, 1); }";
/* The lowest bit of each pixel is one of a timestamp's. */
static const char *NOISY = "#version 330\nuniform Clock { uint now; }; out vec4 color;\n"
                           "void main() { color = vec4(1, 0.4, float(now >> (int(gl_FragCoord.x) % 32) & 1u) / 255.0, 1); }";
static const char *COMPUTE = "#version 430\nlayout(local_size_x = 64) in; layout(binding = 0) buffer Sums { float sums[]; };\n"
                             "void main() { float sum = float(gl_GlobalInvocationID.x);\n"
                             "for (int step = 0; step < 200; step++) sum = sin(sum) + 1.0; sums[gl_GlobalInvocationID.x] = sum; }";

static GLuint buffer(GLenum target, GLsizeiptr size, const void *data) {
    GLuint name;
    glGenBuffers(1, &name);
    glBindBuffer(target, name);
    glBufferData(target, size, data, GL_DYNAMIC_DRAW);
    return name;
}

static sem_t to_loader, from_loader;
static GLuint loaded;

static void *load(void *shared) {
    REQUIRE(eglBindAPI(EGL_OPENGL_API) && eglMakeCurrent(display, NULL, NULL, shared));
    glBindBuffer(GL_ARRAY_BUFFER, loaded);
    for (int turn = 0; !sem_wait(&to_loader); turn++) {
        glBufferSubData(GL_ARRAY_BUFFER, 0, sizeof turn, &turn);
        if (IS("fenced")) eglDestroySync(display, eglCreateSync(display, EGL_SYNC_FENCE, NULL));
        sem_post(&from_loader);
    }
    return NULL;
}

static void GLAPIENTRY dawdle(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length, const GLchar *text, const void *user) {
    if (source == GL_DEBUG_SOURCE_APPLICATION) usleep(30000);
}

int main(int count, char **arguments) {
    mode = arguments[1];
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, IS("trimmed") ? 0 : 1 << 30);
    open_context(EGL_OPENGL_API, NULL);
    GLuint program = link_program(attach_shaders(VERTEX, IS("noisy") ? NOISY : PLAIN)), query;
    GLuint kernel = IS("compute") ? glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &COMPUTE) : 0;
    GLint x = glGetUniformLocation(program, "x");
    glGenQueries(1, &query);
    loaded = buffer(GL_COPY_READ_BUFFER, 1 << 16, NULL);
    glBindBufferBase(IS("noisy") ? GL_UNIFORM_BUFFER : GL_SHADER_STORAGE_BUFFER, 0, loaded);

    /* One triangle that shows, and many that are too small to. */
    enum { VERTICES = 300000 };
    static float corners[2 * VERTICES] = {-0.6f, -0.6f, 0.6f, -0.6f, 0, 0.6f};
    buffer(GL_ARRAY_BUFFER, sizeof corners, corners);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, NULL);
    glEnableVertexAttribArray(0);
    buffer(GL_DRAW_INDIRECT_BUFFER, 16, (GLuint[]){VERTICES, 1, 0, 0});

    pthread_t loader;
    int has_loader = IS("loader") || IS("fenced");
    if (has_loader) REQUIRE(!pthread_create(&loader, NULL, load, eglCreateContext(display, config, context, NULL)));
    glEnable(GL_DEBUG_OUTPUT);
    glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
    glDebugMessageCallback(dawdle, NULL);

    for (int frame = 0; frame < (IS("phases") ? 10 * FRAMES : FRAMES); frame++) {
        glClear(GL_COLOR_BUFFER_BIT);
        glUseProgram(program);
        glUniform1f(x, frame % FRAMES * 0.01f);
        if (IS("mapped")) {
            /* Fresh storage may hold the very bytes that are about to be written, and a replay's need not. */
            if (frame % 10 == 9) glBufferData(GL_ARRAY_BUFFER, sizeof corners, NULL, GL_DYNAMIC_DRAW);
            float *mapped = glMapBufferRange(GL_ARRAY_BUFFER, 0, MAPPED, GL_MAP_WRITE_BIT);
            corners[5] = 0.3f + 0.1f * (frame % 3);
            memcpy(mapped, corners, 6 * sizeof *corners);
            glUnmapBuffer(GL_ARRAY_BUFFER);
        }
        if (IS("noisy")) {
            glQueryCounter(query, GL_TIMESTAMP);
            glBindBuffer(GL_QUERY_BUFFER, loaded);
            glGetQueryObjectui64v(query, GL_QUERY_RESULT, NULL);
            glBindBuffer(GL_QUERY_BUFFER, 0);
        }
        if (IS("conditional")) glBeginQuery(GL_ANY_SAMPLES_PASSED, query);
        glDrawArrays(GL_TRIANGLES, 0, 3);
        if (IS("conditional")) {
            glEndQuery(GL_ANY_SAMPLES_PASSED);
            glBeginConditionalRender(query, GL_QUERY_WAIT);
            glDrawArrays(GL_TRIANGLES, 0, VERTICES);
            glEndConditionalRender();
        }
        if (IS("multi")) glMultiDrawArrays(GL_TRIANGLES, (GLint[]){0}, (GLsizei[]){VERTICES}, 1);
        if (IS("indirect")) glDrawArraysIndirect(GL_TRIANGLES, NULL);
        if (IS("compute")) {
            glUseProgram(kernel);
            glDispatchCompute(256, 5, 1);
        }
        if (IS("trimmed") || IS("untrimmed")) {
            /* The driver takes this from the heap, and gives it back. */
            GLuint scratch = buffer(GL_COPY_WRITE_BUFFER, sizeof corners, corners);
            glDeleteBuffers(1, &scratch);
        }
        if (IS("dawdling")) glDebugMessageInsert(GL_DEBUG_SOURCE_APPLICATION, GL_DEBUG_TYPE_OTHER, 0, GL_DEBUG_SEVERITY_HIGH, -1, "");
        int draws = IS("phases") ? (frame < 61 ? 100 : frame < 241 ? 160 : 110) : has_loader || IS("dawdling") || IS("noisy") ? TURNS : 0;
        for (int draw = 0; draw < draws; draw++) {
            glUseProgram(program);
            glDrawArrays(GL_TRIANGLES, 0, 3);
            if (has_loader) sem_post(&to_loader), sem_wait(&from_loader);
        }
        if (IS("phases")) usleep(frame < 61 ? 1000 : frame < 241 ? 8000 : 1000);
        glFlush();
        swap();
    }
    _exit(0);
}
