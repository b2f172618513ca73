/* Seeded choices for the programs that draw random frames. Usage of each: PROGRAM SEED FRAMES */
#include "pbuffer.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define ONE_OF(...) ((const GLenum[]){__VA_ARGS__}[below(COUNT(((const GLenum[]){__VA_ARGS__})))])

static unsigned long long dice;

static inline unsigned below(unsigned limit) {
    unsigned long long mixed = dice += 0x9e3779b97f4a7c15ull;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9ull;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebull;
    return (mixed >> 33) % limit;
}

static inline float between(float low, float high) { return low + (high - low) * below(1000) / 1000; }

/* One of a few vectors, so that state is often set to what it already is. */
static inline const float *some_vector(void) {
    static const float vectors[][4] = {{.9f, .2f, .1f, .6f}, {.1f, .7f, .4f, 1}, {.3f, .4f, .9f, .8f}, {.8f, .8f, .3f, 0}};
    return vectors[below(COUNT(vectors))];
}

static inline void toggle(GLenum cap) { (below(2) ? glEnable : glDisable)(cap); }

static inline void fill(void *bytes, size_t count) {
    for (size_t at = 0; at < count; at++) ((GLubyte *)bytes)[at] = below(256);
}

/* A read-back is compared too, and shows what later draws would cover. */
static inline void look(void) {
    static GLubyte pixels[SIDE * SIDE * 4];
    glReadPixels(0, 0, SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
}

/* Most scenes are the same in every frame, as in a game; every third is new. */
static inline void play(char **args, void (*start_frame)(void), void (*scene)(void)) {
    for (int frame = 0; frame < atoi(args[2]); frame++) {
        start_frame();
        for (int part = 0; part < 6; part++) {
            dice = atoi(args[1]) * 1000003ull + part * 1009 + (part % 3 == 2 ? frame : 0);
            scene();
            REQUIRE(glGetError() == GL_NO_ERROR);
        }
        swap();
    }
}
