/* A random frame graph. Render passes, copies, mipmap builds, uploads and waits feed each other, some with inputs that
   never change, and only some reach the window, in some frames. An even seed uses fixed function, an odd one GLSL. */
#define SIDE 64
#include "passes_random.h"

enum { TEXTURES = 9, SIZE = 16, LEVELS = 3, STEPS = 12 };
typedef struct { float place[3], uv[2]; } Vertex;

static GLuint textures[TEXTURES], framebuffers[TEXTURES], depth, still, streamed, block, program, list, query;
static int frame, uses_glsl;

/* Never changes, changes in every third frame, or in each. */
static int some_time(void) { return (int[]){frame, frame / 3, 0}[below(12) < 10 ? 2 : below(2)]; }

static int in_some_frames(void) { return below(6) || frame % 4 == below(4); }

static void make_quad(Vertex *corners, float left, float bottom, float side, float z) {
    for (int at = 0; at < 4; at++)
        corners[at] = (Vertex){{left + side * (at % 2), bottom + side * (at / 2), z}, {at % 2, at / 2}};
}

static void point_at(GLuint buffer) {
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glVertexPointer(3, GL_FLOAT, sizeof(Vertex), NULL), glTexCoordPointer(2, GL_FLOAT, sizeof(Vertex), (void *)12);
}

static void send(const Vertex *corners) {
    glBegin(GL_TRIANGLE_STRIP);
    for (int at = 0; at < 4; at++) glTexCoord2fv(corners[at].uv), glVertex3fv(corners[at].place);
    glEnd();
}

static void stream(const Vertex *corners) {
    unsigned way = below(4);
    point_at(streamed);
    if (way == 0) glBufferData(GL_ARRAY_BUFFER, 4 * sizeof *corners, NULL, GL_STREAM_DRAW);
    if (way < 3) glBufferSubData(GL_ARRAY_BUFFER, 0, (way == 2 ? 3 : 4) * sizeof *corners, corners);
    else memcpy(glMapBuffer(GL_ARRAY_BUFFER, GL_WRITE_ONLY), corners, 4 * sizeof *corners), glUnmapBuffer(GL_ARRAY_BUFFER);
    glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
}

static void tint(int time) {
    float colour[4] = {1 - time % 5 * .1f, between(.5f, 1), between(.5f, 1), .7f};
    if (!uses_glsl) glColor4fv(colour);
    else if (below(3)) glUniform4fv(glGetUniformLocation(program, "tint"), 1, colour);
    else glBufferSubData(GL_UNIFORM_BUFFER, 16 * below(2), sizeof colour, colour);
}

static void draw(void) {
    Vertex corners[4];
    make_quad(corners, between(-1, 0), between(-1, 0), 1 + some_time() % 4 * .1f, between(-.9f, .9f));
    tint(some_time());
    switch (below(5)) {
    case 0: send(corners); break;
    case 1: glCallList(list), glTexCoord2f(0, 0); break;
    case 2: stream(corners); break;
    default: point_at(still), glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
    }
}

/* Returns its texture. Every fourth has the next one as its second attachment. */
static unsigned render_pass(void) {
    unsigned target = below(TEXTURES - 1), source = below(4) ? TEXTURES - 1 : (target / 2 * 2 + 2 + below(TEXTURES - 2)) % TEXTURES;
    unsigned is_tile = below(4) == 0, corner = SIZE / 2 * below(2), is_counted = below(12) == 0, is_pushed = below(4) == 0;
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[target]), glBindTexture(GL_TEXTURE_2D, textures[source]);
    if (is_pushed) glPushAttrib(GL_ENABLE_BIT | GL_VIEWPORT_BIT | GL_COLOR_BUFFER_BIT);
    is_tile ? glViewport(corner, 0, SIZE / 2, SIZE) : glViewport(0, 0, SIZE, SIZE);
    (is_tile ? glEnable : glDisable)(GL_SCISSOR_TEST), glScissor(corner, 0, SIZE / 2, SIZE);
    (below(3) ? glDisable : glEnable)(GL_BLEND), toggle(GL_DEPTH_TEST);
    glColorMask(1, below(10) > 0, 1, 1), glClearColor(between(0, 1), .5f, some_time() % 2, 1);
    if (below(8)) glClear(below(4) ? GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT : ONE_OF(GL_COLOR_BUFFER_BIT, GL_DEPTH_BUFFER_BIT));
    if (is_counted) glBeginQuery(GL_SAMPLES_PASSED, query);
    for (int draws = 1 + below(3); draws--;) draw();
    if (is_counted) glEndQuery(GL_SAMPLES_PASSED), glGetQueryObjectuiv(query, GL_QUERY_RESULT, &(GLuint){0});
    glColorMask(1, 1, 1, 1), glDisable(GL_SCISSOR_TEST);
    if (is_pushed) glPopAttrib();
    return target;
}

static void upload(void) {
    GLubyte texels[SIZE * SIZE * 4];
    unsigned level = below(4) == 0, side = SIZE >> level >> below(2), corner = below(2) * ((SIZE >> level) - side);
    fill(texels, sizeof texels), texels[0] += 40 * some_time();
    if (side == SIZE && below(2)) glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, SIZE, SIZE, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    else glTexSubImage2D(GL_TEXTURE_2D, level, corner, 0, side, side, GL_RGBA, GL_UNSIGNED_BYTE, texels);
}

static void copy(void) {
    unsigned from = below(TEXTURES - 1), to = (from / 2 * 2 + 2 + below(TEXTURES - 3)) % (TEXTURES - 1), side = SIZE >> below(2);
    glBindFramebuffer(GL_READ_FRAMEBUFFER, below(4) ? framebuffers[from] : 0);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, framebuffers[to]), glBindTexture(GL_TEXTURE_2D, textures[to]);
    if (below(2)) glBlitFramebuffer(0, 0, SIZE, SIZE, 0, 0, side, side, GL_COLOR_BUFFER_BIT, GL_NEAREST);
    else glCopyTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 0, 0, side, side);
}

/* Whole, and so small that a mipmap shows. */
static void show(int place) {
    glBindFramebuffer(GL_FRAMEBUFFER, 0), glDisable(GL_DEPTH_TEST), glDisable(GL_BLEND), point_at(still), tint(0);
    for (int side = SIZE; side >= SIZE / 2; side /= 2)
        glViewport(place % 4 * SIZE, place / 4 * SIZE, side, side), glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
}

static void step(int place) {
    glBindTexture(GL_TEXTURE_2D, textures[below(TEXTURES - 1)]);
    switch (below(12)) {
    case 0: upload(); break;
    case 1: copy(); break;
    case 2: glGenerateMipmap(GL_TEXTURE_2D); break;
    case 3: glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, some_time() % 2 ? GL_LINEAR : GL_NEAREST_MIPMAP_NEAREST); break;
    case 4: below(2) ? glFinish() : (glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[below(TEXTURES - 1)]), look()); break;
    case 5: break;
    default: glBindTexture(GL_TEXTURE_2D, textures[render_pass()]);
    }
    if (below(2) && in_some_frames()) show(place);
}

static void load(void) {
    GLubyte texels[SIZE * SIZE * 4];
    Vertex corners[4];
    glGenTextures(TEXTURES, textures), glGenFramebuffers(TEXTURES - 1, framebuffers), glGenQueries(1, &query);
    for (int at = 0; at < TEXTURES; at++) {
        fill(texels, sizeof texels), glBindTexture(GL_TEXTURE_2D, textures[at]);
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, SIZE, SIZE, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAX_LEVEL, LEVELS - 1), glGenerateMipmap(GL_TEXTURE_2D);
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, ONE_OF(GL_LINEAR, GL_NEAREST_MIPMAP_NEAREST));
    }
    glGenRenderbuffers(1, &depth), glBindRenderbuffer(GL_RENDERBUFFER, depth);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_DEPTH_COMPONENT24, SIZE, SIZE);
    for (int at = 0; at < TEXTURES - 1; at++) {
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[at]);
        glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_RENDERBUFFER, depth);
        for (int second = 0; second <= (at % 4 == 0); second++)
            glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0 + second, GL_TEXTURE_2D, textures[at + second], 0);
        glDrawBuffers(1 + (at % 4 == 0), (const GLenum[]){GL_COLOR_ATTACHMENT0, GL_COLOR_ATTACHMENT1});
        glClear(GL_DEPTH_BUFFER_BIT);
    }
    make_quad(corners, -1, -1, 2, 0);
    glGenBuffers(1, &still), glGenBuffers(1, &streamed), glGenBuffers(1, &block);
    point_at(still), glBufferData(GL_ARRAY_BUFFER, sizeof corners, corners, GL_STATIC_DRAW);
    point_at(streamed), glBufferData(GL_ARRAY_BUFFER, sizeof corners, corners, GL_STREAM_DRAW);
    glEnableClientState(GL_VERTEX_ARRAY), glEnableClientState(GL_TEXTURE_COORD_ARRAY);
    make_quad(corners, -.7f, -.4f, 1.2f, .3f);
    glNewList(list = glGenLists(1), GL_COMPILE), send(corners), glEndList();
    glEnable(GL_TEXTURE_2D), glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA), glDepthFunc(GL_LEQUAL);
    if (!uses_glsl) return;
    glUseProgram(program = link_program(attach_shaders(
        "#version 150 compatibility\nout vec2 at; void main() { gl_Position = gl_Vertex; at = gl_MultiTexCoord0.xy; }",
        "#version 150 compatibility\nin vec2 at; uniform sampler2D image; uniform vec4 tint;"
        "layout(std140) uniform Light { vec4 sun, sky; };"
        "void main() { gl_FragData[0] = texture(image, at) * tint * sun; gl_FragData[1] = texture(image, at.yx) * sky; }")));
    glUniform4f(glGetUniformLocation(program, "tint"), 1, 1, 1, 1), glBindBufferBase(GL_UNIFORM_BUFFER, 0, block);
    glBufferData(GL_UNIFORM_BUFFER, 32, (const float[]){1, 1, 1, 1, 1, 1, 1, 1}, GL_DYNAMIC_DRAW);
}

int main(int count, char **args) {
    REQUIRE(count == 3);
    dice = atoi(args[1]), uses_glsl = dice % 2;
    open_context(EGL_OPENGL_API, NULL);
    load();
    for (frame = 0; frame < atoi(args[2]); frame++) {
        glBindFramebuffer(GL_FRAMEBUFFER, 0), glClearColor(0, 0, 0, 1);
        glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
        for (int place = 0; place < STEPS; place++) {
            dice = atoi(args[1]) * 1000003ull + place * 1009;
            if (in_some_frames()) step(place);
        }
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
        REQUIRE(glGetError() == GL_NO_ERROR);
        swap();
    }
}
