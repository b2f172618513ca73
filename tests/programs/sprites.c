/* Random sprites that alternate among random textures, with all that an atlas has to mind: sizes, formats, filters, wrap
   modes and mipmaps. An odd seed uses GLSL, and an even one fixed function. With a third argument, there is one large
   floor in their place, whose texture is sampled as that says. */
#define SIDE 128
#include "passes_random.h"
#include <math.h>

enum { FAMILIES = 6, MEMBERS = 3, SPRITES = 12, LARGEST = 256 };

static GLuint textures[FAMILIES][MEMBERS];

static GLuint make_texture(int width, int height, GLenum format, GLenum min_filter, GLenum mag_filter) {
    static GLubyte texels[LARGEST * LARGEST * 4];
    GLuint name;
    glGenTextures(1, &name), glBindTexture(GL_TEXTURE_2D, name);
    /* Every level has other texels, and neighbours are far enough apart that a wrong one shows. */
    for (int level = 0; level == 0 || (min_filter > GL_LINEAR && (width | height) >> level); level++) {
        fill(texels, width * height * 4);
        glTexImage2D(GL_TEXTURE_2D, level, format, fmax(width >> level, 1), fmax(height >> level, 1), 0, format, GL_UNSIGNED_BYTE, texels);
    }
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, min_filter), glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, mag_filter);
    return name;
}

static void make_family(int family) {
    GLenum format = ONE_OF(GL_RGBA, GL_RGBA, GL_RGB, GL_LUMINANCE_ALPHA);
    GLenum filter = (const GLenum[]){GL_NEAREST, GL_LINEAR, GL_LINEAR_MIPMAP_LINEAR}[family % 3];
    for (int member = 0; member < MEMBERS; member++) {
        int width = filter > GL_LINEAR ? 16 : 1 + below(20), height = filter > GL_LINEAR ? 4 << below(3) : 1 + below(20);
        textures[family][member] = make_texture(width, height, format, filter, filter == GL_NEAREST ? GL_NEAREST : GL_LINEAR);
        for (int axis = 0; axis < 2; axis++)
            glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S + axis, ONE_OF(GL_REPEAT, GL_CLAMP_TO_EDGE, GL_MIRRORED_REPEAT));
    }
}

static void quad(float x, float y, float size, float angle, float repeats, float far) {
    glBegin(GL_TRIANGLE_STRIP);
    for (int corner = 0; corner < 4; corner++) {
        float u = corner % 2, v = corner / 2;
        glTexCoord2f(repeats * u, repeats * v);
        glVertex4f(x + size * (u * cosf(angle) - v * sinf(angle)), y + size * (u * sinf(angle) + v * cosf(angle)), 0, v ? far : 1);
    }
    glEnd();
}

static void sprites(int family) {
    for (int at = 0; at < SPRITES; at++) {
        glBindTexture(GL_TEXTURE_2D, textures[family][below(MEMBERS)]);
        float x = between(-1, 1), y = between(-1, 1), size = below(2) ? between(.02f, .2f) : between(.2f, .8f), angle = between(0, 6);
        quad(x, y, size, angle, below(8) ? 1 : 2.5f, 1);
    }
}

int main(int count, char **args) {
    REQUIRE(count >= 3);
    dice = atoi(args[1]);
    open_context(EGL_OPENGL_API, NULL);
    if (dice % 2)
        glUseProgram(link_program(attach_shaders(
            "varying vec2 at; void main() { gl_Position = gl_Vertex; at = gl_MultiTexCoord0.st; }",
            "uniform sampler2D image; varying vec2 at; vec4 texel(sampler2D s, vec2 c) { return texture2D(s, c); }"
            "void main() { gl_FragColor = texel(image, at).bgra; }")));
    glEnable(GL_TEXTURE_2D), glEnable(GL_BLEND), glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    for (int family = 0; family < FAMILIES; family++) make_family(family);
    if (count > 3) {
        int is_anisotropic = !strcmp(args[3], "anisotropic");
        make_texture(LARGEST, LARGEST, GL_RGB, is_anisotropic ? GL_LINEAR_MIPMAP_LINEAR : GL_LINEAR, GL_LINEAR);
        if (is_anisotropic) glTexParameterf(GL_TEXTURE_2D, GL_TEXTURE_MAX_ANISOTROPY, 8);
    }
    for (int frame = 0; frame < atoi(args[2]); frame++) {
        glClear(GL_COLOR_BUFFER_BIT);
        if (count > 3) quad(-1, -1, 2, 0, 2, 3);
        else for (int family = 0; family < FAMILIES; family++) sprites(family);
        REQUIRE(glGetError() == GL_NO_ERROR);
        swap();
    }
}
