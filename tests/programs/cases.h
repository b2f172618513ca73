/* A program made of cases, of which its first argument picks one. Each frame of a case has a colour of its
   own, so a replay that draws from stale data cannot match. */
#include "pbuffer.h"
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define OFFSET(bytes) ((void *)(uintptr_t)(bytes))
#define CASE(name)                                                               \
    static void name(void);                                                      \
    __attribute__((constructor)) static void offer_##name(int argc, char **argv) { \
        if (argc > 1 && !strcmp(argv[1], #name)) chosen = name;                  \
    }                                                                            \
    static void name(void)

static void (*chosen)(void);
/* Those after the name of the case. */
static char **arguments;
static void (*present)(void) = swap;

int main(int argc, char **argv) {
    REQUIRE(argc > 1 && chosen);
    arguments = argv + 2;
    chosen();
    return 0;
}

/* Four RGBA bytes. */
typedef uint32_t Color;

static inline Color new_color(void) {
    static uint32_t made;
    return 0xff000000 | (__atomic_add_fetch(&made, 1, __ATOMIC_RELAXED) * 0x2f4d6b & 0xffffff);
}

static inline float channel(Color color, int index) { return (color >> 8 * index & 255) / 255.f; }

static inline void fill(Color *colors, int count, Color color) {
    while (count--) colors[count] = color;
}

static inline Color clear_to(Color color) {
    glClearColor(channel(color, 0), channel(color, 1), channel(color, 2), 1);
    glClear(GL_COLOR_BUFFER_BIT);
    return color;
}

static inline Color pixel(int x, int y) {
    Color seen = 0;
    glReadPixels(x, y, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &seen);
    return seen | 0xff000000;
}

/* Ends a frame that must be filled with `color`, and must have raised no error. */
#define SHOWS(color) shows(color, __LINE__)
static inline void shows(Color color, int line) {
    Color low = pixel(1, 1), high = pixel(SIDE - 2, SIDE - 2);
    GLenum error = glGetError();
    if (low != color || high != color || error) {
        fprintf(stderr, "line %d: %08x and %08x in place of %08x, error %#x\n", line, low, high, color, error);
        exit(9);
    }
    present();
}

static inline void draw_frames(int count) {
    while (count--) SHOWS(clear_to(new_color()));
}

/* Zeroed memory that ends where an unreadable page starts, and that follows one. */
static inline void *guarded(size_t bytes) {
    size_t room = (bytes + 4095) / 4096 * 4096;
    char *start = mmap(NULL, room + 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(start != MAP_FAILED && !mprotect(start + 4096, room, PROT_READ | PROT_WRITE));
    return start + 4096 + room - bytes;
}

static inline void *guarded_copy(const void *data, size_t bytes) { return memcpy(guarded(bytes), data, bytes); }

static inline Color *guarded_colors(int count, Color color) {
    Color *colors = guarded(4 * count);
    fill(colors, count, color);
    return colors;
}

/* A triangle that covers the surface. */
static const float COVER[6] = {-1, -1, 3, -1, -1, 3};

static inline void cover(void) {
    glBegin(GL_TRIANGLES);
    for (int corner = 0; corner < 3; corner++) glVertex2fv(COVER + 2 * corner);
    glEnd();
}

static inline void open_gl(void) { open_context(EGL_OPENGL_API, NULL); }

static inline void open_es(int major) {
    open_context(EGL_OPENGL_ES_API, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, major, EGL_NONE});
}

static inline GLuint new_buffer(GLenum target, size_t bytes, const void *data) {
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBuffer(target, buffer);
    glBufferData(target, bytes, data, GL_DYNAMIC_DRAW);
    return buffer;
}

/* Binds a texture that needs no mipmaps. */
static inline GLuint bind_texture(GLenum target, GLuint texture) {
    glBindTexture(target, texture);
    glTexParameteri(target, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(target, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    return texture;
}

static inline GLuint new_texture(GLenum target) {
    GLuint texture;
    glGenTextures(1, &texture);
    return bind_texture(target, texture);
}

/* Makes the bound texture one texel. */
static inline Color paint_texture(Color color) {
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 1, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, &color);
    return color;
}
