/* Twelve frames of a small scene. Usage: scenes plain|churn|target|trail|stream|pixels|demanding */
#include "pbuffer.h"

#define FRAMES 12

static void quad(float left, float bottom, float right, float top) {
    glBegin(GL_QUADS);
    glTexCoord2f(0, 0), glVertex2f(left, bottom);
    glTexCoord2f(1, 0), glVertex2f(right, bottom);
    glTexCoord2f(1, 1), glVertex2f(right, top);
    glTexCoord2f(0, 1), glVertex2f(left, top);
    glEnd();
}

/* Noise does not compress, so a file's size shows whether it is there. */
static GLuint noise_texture(int side) {
    GLuint texture;
    unsigned char *pixels = malloc(4 * side * side);
    for (int at = 0; at < 4 * side * side; at++) pixels[at] = rand();
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, side, side, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    free(pixels);
    return texture;
}

/* Red above blue, and a green bar that moves. */
static void plain(int frame) {
    glClearColor(0, 0, 1, 1);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    for (int part = 0; part < 8; part++) {
        glDisable(GL_BLEND);
        glColor3f(1, 0, 0);
        quad(part / 4.f - 1, 0, (part + 1) / 4.f - 1, 1);
    }
    glColor3f(0, 1, 0);
    quad(frame / 8.f - 1, -.25f, frame / 8.f - .9f, .25f);
}

/* Each frame shows the last one's texture, deletes it, and turns a matrix that is never reset. */
static void churn(int frame) {
    static GLuint texture;
    glClear(GL_COLOR_BUFFER_BIT);
    glEnable(GL_TEXTURE_2D);
    glRotatef(7, 0, 0, 1);
    glBindTexture(GL_TEXTURE_2D, texture);
    quad(-.7f, -.7f, .7f, .7f);
    glDeleteTextures(1, &texture);
    texture = noise_texture(4 + frame);
}

/* Frame 1 draws into a texture that later frames show. A large one is shown in frame 0 only. */
static void target(int frame) {
    static GLuint texture, framebuffer;
    if (frame == 0) noise_texture(512);
    if (frame == 1) {
        texture = noise_texture(SIDE);
        glGenFramebuffers(1, &framebuffer);
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
        glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
        glDisable(GL_TEXTURE_2D);
        plain(frame);
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
    }
    glClear(GL_COLOR_BUFFER_BIT);
    glEnable(GL_TEXTURE_2D);
    glColor3f(1, 1, 1);
    quad(-1, -1, 1 - frame / 12.f, 1);
}

/* Never clears, so each frame shows all earlier ones. */
static void trail(int frame) {
    if (frame == 0) glClear(GL_COLOR_BUFFER_BIT);
    quad(frame / 6.f - 1, -1, frame / 6.f - .9f, 1);
}

/* Each frame moves one corner, through a mapping that stays. */
static void stream(int frame) {
    static float (*corners)[32];
    if (frame == 0) {
        const GLbitfield access = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
        GLuint buffer;
        glGenBuffers(1, &buffer);
        glBindBuffer(GL_ARRAY_BUFFER, buffer);
        glBufferStorage(GL_ARRAY_BUFFER, FRAMES * sizeof *corners, NULL, access);
        corners = glMapBufferRange(GL_ARRAY_BUFFER, 0, FRAMES * sizeof *corners, access);
        memset(corners, 0, FRAMES * sizeof *corners);
        glVertexPointer(2, GL_FLOAT, sizeof *corners, NULL);
        glEnableClientState(GL_VERTEX_ARRAY);
    }
    corners[frame][0] = frame / 6.f - 1, corners[frame][1] = frame % 2 - .5f;
    glClear(GL_COLOR_BUFFER_BIT);
    glDrawArrays(GL_TRIANGLE_STRIP, 0, FRAMES);
    glFinish();
}

static void pixels(int frame) {
    unsigned char pixel[4];
    plain(frame);
    glReadPixels(1, 1, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
    REQUIRE(pixel[2] == 255);
}

/* Takes what not every driver has, through commands that all of them have. */
static void demanding(int frame) {
    static const unsigned char block[8];
    if (frame == 0) {
        glCompressedTexImage2D(GL_TEXTURE_2D, 0, GL_COMPRESSED_RGB_S3TC_DXT1_EXT, 4, 4, 0, sizeof block, block);
        link_program(attach_shaders("#version 430\nvoid main() { gl_Position = vec4(0); }", "#version 430\nvoid main() {}"));
    }
    plain(frame);
}

int main(int count, char **words) {
    const char *names[] = {"plain", "churn", "target", "trail", "stream", "pixels", "demanding"};
    void (*scenes[])(int) = {plain, churn, target, trail, stream, pixels, demanding};
    int scene = 0;
    REQUIRE(count >= 2);
    while (strcmp(words[1], names[scene])) REQUIRE(++scene < 7);
    open_context(EGL_OPENGL_API, NULL);
    for (int frame = 0; frame < FRAMES; frame++) {
        scenes[scene](frame);
        REQUIRE(glGetError() == GL_NO_ERROR);
        swap();
    }
    return 0;
}
