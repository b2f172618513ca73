/* Builds of one game, as a CI would record them. Each case takes the number of frames, or draws twelve. */
#include "cases.h"

static void play(void (*draw)(float shift), float shift) {
    open_gl();
    glClearColor(0.1, 0.1, 0.2, 1);
    for (int frame = 0; frame < (arguments[0] ? atoi(arguments[0]) : 12); frame++) {
        glClear(GL_COLOR_BUFFER_BIT);
        draw(shift + 0.002 * frame);
        swap();
    }
}

static void box(float left, float bottom, float right, float top) {
    glBegin(GL_QUADS);
    glVertex2f(left, bottom), glVertex2f(right, bottom), glVertex2f(right, top), glVertex2f(left, top);
    glEnd();
}

static void draw_level(float shift) {
    glColor3f(0.2, 0.7, 0.2);
    box(-1, -1, 1, -0.6);
    glColor3f(0.9, 0.6, 0.1);
    box(shift - 0.3, -0.6, shift + 0.1, 0.2);
}

static void draw_menu(float shift) {
    glColor3f(0.2, 0.7, 0.2);
    box(-0.6, 0.4, 0.6, 0.7);
    box(-0.6, -0.1, 0.6, 0.2);
}

static void draw_nothing(float shift) {}

static void draw_off_screen(float shift) {
    glColorMask(0, 0, 0, 0);
    draw_level(shift);
    glColorMask(1, 1, 1, 1);
}

CASE(level) { play(draw_level, 0); }

/* The same level, recorded a moment later. */
CASE(later) { play(draw_level, 0.06); }

CASE(menu) { play(draw_menu, 0); }

CASE(no_draws) { play(draw_nothing, 0); }

CASE(invisible) { play(draw_off_screen, 0); }

/* A helper process, which an engine starts to learn what the driver offers. */
CASE(asks_version) {
    GLint extensions = 0;
    open_gl();
    glGetIntegerv(GL_NUM_EXTENSIONS, &extensions);
    REQUIRE(glGetString(GL_VERSION) && glGetStringi(GL_EXTENSIONS, extensions - 1));
}
