/* premises CASE [shader|long]: 40 frames of small squares under a camera that pans. In the first 20 they all stand still and are
   opaque. The case says what happens later. With `long`, each frame is drawn 40 times. */
#include "pbuffer.h"
#include <math.h>

enum { FRAMES = 40, LATER = 20, ROW = 12 };

static const char *chosen;
static int is(const char *name) { return !strcmp(chosen, name); }

static void square(float alpha) {
    glBegin(GL_TRIANGLE_STRIP);
    if (is("vertex-color")) glColor4f(1, 1, 1, alpha);
    for (int corner = 0; corner < 4; corner++) glVertex2f(corner % 2 * 0.5, corner / 2 * 0.5);
    glEnd();
}

/* How far up the object is. */
static float height(int object, int frame) {
    int later = frame >= LATER;
    if (is("hop") || is("culled-hop")) return object % 4 == 1 && frame == 25 + object / 4 % 8 ? 1 : 0;
    if (is("creep")) return object == 5 && later ? (frame - LATER) * 0.002 : 0;
    if (is("limb")) return object < 4 && later ? 1 : 0;
    return 0;
}

static void fill(GLuint texture, GLubyte alpha) {
    const GLubyte texel[] = {200, 150, 100, alpha};
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 1, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, texel);
}

static void draw_into(GLuint framebuffer, float alpha) {
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glClear(GL_COLOR_BUFFER_BIT);
    glDisable(GL_BLEND);
    glDisable(GL_TEXTURE_2D);
    glLoadIdentity();
    glTranslatef(0, 0, -2);
    glColor4f(1, 0, 0, alpha);
    glRectf(-9, -9, 9, 9);
    glColor4f(1, 1, 1, 1);
    glEnable(GL_TEXTURE_2D);
    glEnable(GL_BLEND);
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
}

int main(int count, char **arguments) {
    REQUIRE(count >= 2);
    chosen = arguments[1];
    open_context(EGL_OPENGL_API, NULL);
    GLuint textures[2], framebuffer;
    glGenTextures(2, textures);
    for (int which = 0; which < 2; which++) fill(textures[which], 255);
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, textures[1], 0);
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    GLuint program = link_program(attach_shaders("void main() { gl_Position = ftransform(); }",
                                                 "uniform float alpha; void main() { gl_FragColor = vec4(1, 0, 1, alpha); }"));
    glEnable(GL_DEPTH_TEST);
    glEnable(GL_TEXTURE_2D);
    glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    glMatrixMode(GL_PROJECTION);
    glFrustum(-1, 1, -1, 1, 1, 20);
    glMatrixMode(GL_MODELVIEW);

    int culls = is("culled") || is("culled-hop"), blends = !culls && !is("hop") && !is("creep") && !is("limb");
    if (blends) glEnable(GL_BLEND);
    if (count > 2 && !strcmp(arguments[2], "shader")) glUseProgram(program);
    int repeats = count > 2 && !strcmp(arguments[2], "long") ? 40 : 1;
    for (int shown = 0; shown < FRAMES * repeats; shown++) {
        int frame = shown / repeats;
        float alpha = frame == 30 ? 0.5 : 1, camera = frame * (culls ? 0.35 : 0.01);
        if (is("texture") && (frame == 30 || frame == 31)) fill(textures[1], 255 * alpha);
        if (is("drawn-texture") || is("opaque-drawn-texture")) draw_into(framebuffer, is("drawn-texture") ? alpha : 1);
        glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
        glBindTexture(GL_TEXTURE_2D, textures[0]);
        for (int object = 0; object < (culls ? 4 * ROW : ROW); object++) {
            float across = object - ROW / 2 - camera;
            if (culls && fabsf(across) > 8.7) continue;
            glLoadIdentity();
            glTranslatef(across, height(object, frame), -8);
            square(1);
        }
        /* One more, of another material. */
        if (blends) {
            glBindTexture(GL_TEXTURE_2D, textures[1]);
            glTranslatef(-3, 2, 0);
            if (is("color")) glColor4f(1, 1, 1, alpha);
            if (is("uniform")) {
                glUseProgram(program);
                glUniform1f(glGetUniformLocation(program, "alpha"), alpha);
            }
            square(alpha);
            glUseProgram(0);
            glColor4f(1, 1, 1, 1);
        }
        swap();
    }
}
