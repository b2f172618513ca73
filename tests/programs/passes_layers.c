/* Random cards before a backdrop, in all the ways in which one can lie over another, and sprites with random clear parts.
   By the seed's remainder from 3, it uses fixed function, GLSL with loose uniforms, or GLSL ES with a uniform block. */
#define SIDE 192
#include "passes_random.h"
#include <math.h>

enum { FIXED, LOOSE, BLOCK };
enum { CARDS = 14, SPRITES = 6, SOLID_TEXTURE = SPRITES, TEXELS = 32 };
enum { SOLID, NEEDLESSLY_BLENDED, SPRITE, ADDED, CUT_OUT, WINDOW, TWO_PASSES, STENCILLED, ON_TOP, DEPTH_ONLY, KINDS };

static struct Card { unsigned kind, texture; float place[3], size, turn, lean, uv[4], alphas[2]; } cards[CARDS];
/* `cuts` is a switch, `haze` never changes, and `gain` does in the last frame. */
static struct { float haze[4], gain; GLint cuts, padding[2]; } uniforms = {{.1f, 0, .2f, 0}, 1, 0, {0}};
static GLuint textures[SPRITES + 1], program;
static int style, is_reversed;

/* A blob anywhere in the image. Around it is nothing, or a colour with no alpha. */
static void paint_level(int level, int is_solid, int is_black) {
    GLubyte texels[TEXELS * TEXELS][4];
    int side = TEXELS >> level;
    float x = between(.1f, .9f), y = between(.1f, .9f), radius = between(.15f, .35f);
    for (int at = 0; at < side * side; at++) {
        int shows = is_solid || hypotf((at % side + .5f) / side - x, (at / side + .5f) / side - y) < radius;
        for (int channel = 0; channel < 3; channel++) texels[at][channel] = shows || !is_black ? 90 + below(160) : 0;
        texels[at][3] = shows ? 255 : 0;
    }
    glTexImage2D(GL_TEXTURE_2D, level, GL_RGBA, side, side, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
}

static void paint(unsigned texture) {
    int is_solid = texture == SOLID_TEXTURE, is_black = below(2), levels = texture % 3;
    glBindTexture(GL_TEXTURE_2D, textures[texture]);
    for (int level = 0; level < (levels == 2 ? 6 : 1); level++) paint_level(level, is_solid, is_black);
    if (levels == 1) glGenerateMipmap(GL_TEXTURE_2D);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, levels ? GL_LINEAR_MIPMAP_LINEAR : GL_LINEAR);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, ONE_OF(GL_REPEAT, GL_CLAMP_TO_EDGE, GL_MIRRORED_REPEAT));
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, ONE_OF(GL_REPEAT, GL_CLAMP_TO_EDGE));
}

static void set_up_program(void) {
    const char *start = style == LOOSE ? "#version 330\n" : "#version 300 es\nprecision highp float; precision highp int;\n";
    const char *declared = style == LOOSE ? "uniform vec4 haze; uniform float gain; uniform bool cuts;"
                                          : "layout(std140) uniform All { vec4 haze; float gain; bool cuts; };";
    char vertex[600], fragment[600];
    sprintf(vertex,
            "%s layout(location=0) in vec4 place; layout(location=1) in vec2 uv; layout(location=2) in vec4 tint;"
            "out vec2 at; out vec4 tinted; void main() { gl_Position = place; at = uv; tinted = tint; }", start);
    sprintf(fragment,
            "%s%s in vec2 at; in vec4 tinted; uniform sampler2D image; out vec4 result; void main() {"
            "vec4 texel = texture(image, at); if (cuts) texel.a = step(.5, texel.a);"
            "result = texel * tinted * vec4(gain - haze.rgb, 1.0); }", start, declared);
    glUseProgram(program = link_program(attach_shaders(vertex, fragment)));
    GLuint array, buffers[2];
    glGenVertexArrays(1, &array), glBindVertexArray(array), glGenBuffers(2, buffers);
    glBindBufferBase(GL_UNIFORM_BUFFER, 0, buffers[0]), glBindBuffer(GL_ARRAY_BUFFER, buffers[1]);
    glBufferData(GL_UNIFORM_BUFFER, sizeof uniforms, &uniforms, GL_DYNAMIC_DRAW);
    for (size_t at = 0; at < 3; at++)
        glVertexAttribPointer(at, at == 1 ? 2 : 4, GL_FLOAT, GL_FALSE, 48, (void *)(16 * at)), glEnableVertexAttribArray(at);
}

/* In clip space, texture coordinates and colours. The cards come after the backdrop's three. */
static float vertices[CARDS + 3][4][3][4];

static void place(int index, const struct Card *card, int frame) {
    float c = cosf(card->turn + .05f * frame), s = sinf(card->turn + .05f * frame);
    for (int corner = 0; corner < 4; corner++) {
        int right = corner % 2, top = corner / 2;
        float x = card->size * (2 * right - 1), y = card->size * (2 * top - 1), w = card->place[2] + card->lean * x;
        float corners[3][4] = {{card->place[0] + c * x - s * y, card->place[1] + s * x + c * y, 1.1f * w - 2.1f, w},
                               {card->uv[right], card->uv[2 + top], 0, 1},
                               {1, .8f, .9f, card->alphas[top]}};
        memcpy(vertices[index][corner], corners, sizeof corners);
    }
}

static void submit(int index, unsigned texture) {
    glBindTexture(GL_TEXTURE_2D, textures[texture]);
    if (style == LOOSE) {
        glUniform4fv(glGetUniformLocation(program, "haze"), 1, uniforms.haze);
        glUniform1f(glGetUniformLocation(program, "gain"), uniforms.gain);
        glUniform1i(glGetUniformLocation(program, "cuts"), uniforms.cuts);
    } else if (style == BLOCK) glBufferSubData(GL_UNIFORM_BUFFER, 0, sizeof uniforms, &uniforms);
    glDrawArrays(GL_TRIANGLE_STRIP, 4 * index, 4);
}

static void draw(int index, unsigned kind, unsigned texture) {
    GLenum nearer = is_reversed ? GL_GEQUAL : GL_LEQUAL, strictly = is_reversed ? GL_GREATER : GL_LESS;
    int blends = kind == NEEDLESSLY_BLENDED || kind == SPRITE || kind == ADDED || kind == WINDOW || kind == CUT_OUT;
    (blends ? glEnable : glDisable)(GL_BLEND), (kind == STENCILLED ? glEnable : glDisable)(GL_STENCIL_TEST);
    glBlendFunc(kind == ADDED ? GL_ONE : GL_SRC_ALPHA, kind == ADDED ? GL_ONE : GL_ONE_MINUS_SRC_ALPHA);
    glDepthFunc(kind == ON_TOP ? GL_ALWAYS : index % 2 ? nearer : strictly), glDepthMask(kind != SPRITE && kind != ADDED);
    glColorMask(kind != DEPTH_ONLY, kind != DEPTH_ONLY, kind != DEPTH_ONLY, kind != DEPTH_ONLY);
    if (style == FIXED) (kind == CUT_OUT ? glEnable : glDisable)(GL_ALPHA_TEST);
    uniforms.cuts = kind == CUT_OUT;
    submit(index, texture);
    if (kind == TWO_PASSES) glEnable(GL_BLEND), glDepthFunc(GL_EQUAL), submit(index, index % SPRITES);
}

static struct Card some_card(unsigned rarity) {
    unsigned kind = below(rarity) ? below(ADDED + 1) : below(KINDS), is_sprite = kind >= SPRITE && kind <= WINDOW;
    float distance = between(4, 12), shift = below(3) ? 0 : between(-.5f, .5f), across = below(3) ? 1 : between(.6f, 1.5f);
    return (struct Card){kind, is_sprite ? below(SPRITES) : SOLID_TEXTURE,
                         {distance * between(-.6f, .6f), distance * between(-.6f, .6f), distance},
                         distance * (is_sprite && below(2) ? between(.06f, .2f) : between(.2f, .5f)), between(0, 6),
                         between(-.6f, .6f), {shift, shift + across, 1, 0}, {1, is_sprite ? between(.5f, 1) : 1}};
}

int main(int count, char **args) {
    REQUIRE(count == 3);
    unsigned seed = atoi(args[1]), frames = atoi(args[2]);
    dice = seed, style = seed % 3, is_reversed = below(3) == 0;
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, style == BLOCK ? 2 : 3, EGL_NONE};
    open_context(style == BLOCK ? EGL_OPENGL_ES_API : EGL_OPENGL_API, style == FIXED ? NULL : version);
    if (style == FIXED) {
        glVertexPointer(4, GL_FLOAT, 48, vertices[0][0][0]), glEnableClientState(GL_VERTEX_ARRAY);
        glTexCoordPointer(2, GL_FLOAT, 48, vertices[0][0][1]), glEnableClientState(GL_TEXTURE_COORD_ARRAY);
        glColorPointer(4, GL_FLOAT, 48, vertices[0][0][2]), glEnableClientState(GL_COLOR_ARRAY);
        glEnable(GL_TEXTURE_2D), glAlphaFunc(GL_GREATER, .3f);
    } else set_up_program();
    glGenTextures(SPRITES + 1, textures);
    for (int at = 0; at <= SPRITES; at++) paint(at);
    if (is_reversed) glClearDepthf(0), glDepthRangef(1, 0);
    glStencilFunc(GL_GREATER, 2, 255), glStencilOp(GL_KEEP, GL_INCR, GL_INCR);
    for (unsigned frame = 0; frame < frames; frame++) {
        /* Each frame is another world. The later ones have more of the rare kinds, and fog that cuts through the cards. */
        float fog = between(8, 12);
        place(0, &(struct Card){0, 0, {0, 0, 20}, 30, 0, 0, {0, 1, 0, 1}, {1, 1}}, frame);
        place(1, &(struct Card){0, 0, {0, 3, 15}, 10, 0, 0, {0, 1, 0, 1}, {1, 1}}, frame);
        place(2, &(struct Card){0, 0, {0, 0, fog}, fog, 0, 0, {0, 1, 0, 1}, {.2f, .7f}}, frame);
        for (int at = 0; at < CARDS; at++) cards[at] = some_card(frame % 3 ? 2 : 50), place(3 + at, &cards[at], frame);
        if (style != FIXED) glBufferData(GL_ARRAY_BUFFER, sizeof vertices, vertices, GL_STREAM_DRAW);
        uniforms.gain = frame + 1 == frames ? .5f : 1;
        glDepthMask(GL_TRUE), glColorMask(1, 1, 1, 1), glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT);
        glDisable(GL_DEPTH_TEST), draw(0, SOLID, SOLID_TEXTURE);
        glEnable(GL_DEPTH_TEST), draw(1, SPRITE, 0);
        if (frame % 3 == 2) draw(2, WINDOW, SOLID_TEXTURE);
        for (int late = 0; late < 2; late++)
            for (int at = 0; at < CARDS; at++)
                if (late == (frame % 2 && cards[at].kind > NEEDLESSLY_BLENDED)) draw(3 + at, cards[at].kind, cards[at].texture);
        REQUIRE(glGetError() == GL_NO_ERROR);
        swap();
    }
}
