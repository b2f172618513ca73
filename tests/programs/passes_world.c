/* A random world under a moving camera, with all that makes order matter. By the seed's remainder from 3, it uses
   fixed function, GLSL with loose uniforms, or GLSL ES with one uniform block. */
#define SIDE 160
#include "passes_random.h"
#include <math.h>
#include <stddef.h>

enum { FIXED, LOOSE, BLOCK };
enum { RINGS = 10, MESHES = 3, OBJECTS = 60, TEXTURES = 4, TRANSLUCENT = TEXTURES - 1 };
enum { SOLID, NEEDLESSLY_BLENDED, BLENDED, ADDED, TWO_PASSES, STENCILLED, ON_TOP, COUNTED };

typedef struct { float m[16]; } Matrix;
typedef struct { float place[3], normal[3], uv[2]; } Vertex;

static struct Mesh { GLuint array, vertices, indices, count; } meshes[MESHES];
static struct Object { unsigned mesh, texture, kind, moves, event; float place[3], angle, size; const float *tint; } objects[OBJECTS];
static struct { Matrix projection, view_model; float tint[4], light[4], haze[4]; } uniforms;
static GLuint textures[TEXTURES], program, query;
static const float white[] = {1, 1, 1};
static int style;

static Matrix times(Matrix a, Matrix b) {
    Matrix product = {{0}};
    for (int at = 0; at < 64; at++) product.m[at / 4] += a.m[at % 4 * 4 + at / 4 % 4] * b.m[at / 16 * 4 + at % 4];
    return product;
}

static Matrix posed(const float *place, float angle, float size) {
    float c = size * cosf(angle), s = size * sinf(angle);
    return (Matrix){{c, 0, -s, 0, 0, size, 0, 0, s, 0, c, 0, place[0], place[1], place[2], 1}};
}

/* A ball of `rings`² quads, in a poor order. */
static void make_mesh(struct Mesh *mesh, int rings) {
    Vertex vertices[(RINGS + 1) * (RINGS + 1)];
    GLushort indices[RINGS * RINGS * 6];
    for (int at = 0; at < (rings + 1) * (rings + 1); at++) {
        float u = (float)(at % (rings + 1)) / rings, v = (float)(at / (rings + 1)) / rings, tilt = .2f + 2.7f * v;
        float x = sinf(tilt) * cosf(6.2f * u), y = cosf(tilt), z = sinf(tilt) * sinf(6.2f * u);
        vertices[at] = (Vertex){{x, y, z}, {x, y, z}, {u, v}};
    }
    for (int at = 0; at < rings * rings * 6; at++) {
        int quad = at / 6 * 37 % (rings * rings), corner = (const int[]){0, 1, 2, 2, 1, 3}[at % 6];
        indices[at] = quad + quad / rings + corner % 2 + corner / 2 * (rings + 1);
    }
    mesh->count = rings * rings * 6;
    glGenVertexArrays(1, &mesh->array), glGenBuffers(1, &mesh->vertices), glGenBuffers(1, &mesh->indices);
    glBindVertexArray(mesh->array);
    glBindBuffer(GL_ARRAY_BUFFER, mesh->vertices), glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, mesh->indices);
    glBufferData(GL_ARRAY_BUFFER, (rings + 1) * (rings + 1) * sizeof(Vertex), vertices, GL_STATIC_DRAW);
    glBufferData(GL_ELEMENT_ARRAY_BUFFER, mesh->count * sizeof *indices, indices, GL_STATIC_DRAW);
    if (style == FIXED) {
        glVertexPointer(3, GL_FLOAT, sizeof(Vertex), NULL), glEnableClientState(GL_VERTEX_ARRAY);
        glNormalPointer(GL_FLOAT, sizeof(Vertex), (void *)offsetof(Vertex, normal)), glEnableClientState(GL_NORMAL_ARRAY);
        glTexCoordPointer(2, GL_FLOAT, sizeof(Vertex), (void *)offsetof(Vertex, uv)), glEnableClientState(GL_TEXTURE_COORD_ARRAY);
    } else for (size_t at = 0; at < 3; at++)
        glVertexAttribPointer(at, 3 - at / 2, GL_FLOAT, GL_FALSE, sizeof(Vertex), (void *)(12 * at)), glEnableVertexAttribArray(at);
}

static void paint(unsigned texture) {
    GLubyte texels[4 * 4 * 4];
    fill(texels, sizeof texels);
    glBindTexture(GL_TEXTURE_2D, textures[texture]);
    for (int at = 3; at < 64 && texture != TRANSLUCENT; at += 4) texels[at] = 255;
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 4, 4, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
}

static void set_up_fixed_function(void) {
    glEnable(GL_LIGHTING), glEnable(GL_LIGHT0), glEnable(GL_TEXTURE_2D), glEnable(ONE_OF(GL_NORMALIZE, GL_RESCALE_NORMAL));
    toggle(GL_LIGHT1), toggle(GL_FOG), toggle(GL_COLOR_MATERIAL), toggle(GL_TEXTURE_GEN_S);
    glLightfv(GL_LIGHT1, GL_POSITION, (const float[]){1, 2, 0, 1}), glLightfv(GL_LIGHT1, GL_DIFFUSE, some_vector());
    glLightf(GL_LIGHT1, GL_LINEAR_ATTENUATION, .1f), glLightf(GL_LIGHT1, GL_SPOT_CUTOFF, below(2) ? 180 : 80);
    glLightModeli(GL_LIGHT_MODEL_TWO_SIDE, below(2)), glLightModeli(GL_LIGHT_MODEL_LOCAL_VIEWER, below(2));
    glLightModeli(GL_LIGHT_MODEL_COLOR_CONTROL, ONE_OF(GL_SINGLE_COLOR, GL_SEPARATE_SPECULAR_COLOR));
    glMaterialfv(GL_FRONT_AND_BACK, GL_SPECULAR, some_vector()), glMaterialf(GL_FRONT_AND_BACK, GL_SHININESS, 8);
    glTexGeni(GL_S, GL_TEXTURE_GEN_MODE, ONE_OF(GL_SPHERE_MAP, GL_EYE_LINEAR));
    glFogf(GL_FOG_DENSITY, .05f);
    glMatrixMode(GL_PROJECTION), glLoadMatrixf(uniforms.projection.m), glMatrixMode(GL_MODELVIEW);
}

static void set_up_program(void) {
    const char *start = style == LOOSE
        ? "#version 330\nuniform mat4 projection, view_model; uniform vec4 tint, light, haze;"
        : "#version 300 es\nprecision highp float;\n"
          "layout(std140) uniform All { mat4 projection; mat4 view_model; vec4 tint; vec4 light; vec4 haze; };";
    char vertex[800], fragment[600];
    sprintf(vertex,
            "%s layout(location=0) in vec3 place; layout(location=1) in vec3 normal; layout(location=2) in vec2 uv;"
            "out vec3 facing; out vec2 at; void main() { gl_Position = projection * (view_model * vec4(place, 1.0));"
            "facing = mat3(view_model) * normal; at = uv; }", start);
    sprintf(fragment,
            "%s in vec3 facing; in vec2 at; uniform sampler2D image; out vec4 result; void main() {"
            "result = texture(image, at) * tint * vec4(vec3(abs(dot(normalize(facing), light.xyz))), 1.0) + haze; }", start);
    glUseProgram(program = link_program(attach_shaders(vertex, fragment)));
    if (style == BLOCK) {
        GLuint block;
        glGenBuffers(1, &block), glBindBufferBase(GL_UNIFORM_BUFFER, 0, block);
        glBufferData(GL_UNIFORM_BUFFER, sizeof uniforms, NULL, GL_DYNAMIC_DRAW);
    }
}

static void submit(const struct Object *object, const float *tint, float alpha) {
    memcpy(uniforms.tint, tint, 12), uniforms.tint[3] = alpha;
    if (style == FIXED) {
        glLoadMatrixf(uniforms.view_model.m), glColor4fv(uniforms.tint);
        glMaterialfv(GL_FRONT_AND_BACK, GL_AMBIENT_AND_DIFFUSE, uniforms.tint);
    } else if (style == LOOSE) {
        glUniformMatrix4fv(glGetUniformLocation(program, "projection"), 1, GL_FALSE, uniforms.projection.m);
        glUniformMatrix4fv(glGetUniformLocation(program, "view_model"), 1, GL_FALSE, uniforms.view_model.m);
        glUniform4fv(glGetUniformLocation(program, "tint"), 1, uniforms.tint);
        glUniform4fv(glGetUniformLocation(program, "light"), 1, uniforms.light);
        glUniform4fv(glGetUniformLocation(program, "haze"), 1, uniforms.haze);
    } else glBufferSubData(GL_UNIFORM_BUFFER, 0, sizeof uniforms, &uniforms);
    glBindVertexArray(meshes[object->mesh].array);
    glDrawElements(GL_TRIANGLES, meshes[object->mesh].count, GL_UNSIGNED_SHORT, NULL);
}

static void draw(const struct Object *object) {
    unsigned kind = object->kind;
    glBindTexture(GL_TEXTURE_2D, textures[kind == BLENDED ? TRANSLUCENT : object->texture]);
    (kind == NEEDLESSLY_BLENDED || kind == BLENDED || kind == ADDED ? glEnable : glDisable)(GL_BLEND);
    (kind == STENCILLED ? glEnable : glDisable)(GL_STENCIL_TEST);
    (kind == ON_TOP ? glDisable : glEnable)(GL_DEPTH_TEST);
    glBlendFunc(GL_SRC_ALPHA, kind == ADDED ? GL_ONE : GL_ONE_MINUS_SRC_ALPHA), glDepthMask(kind != ADDED);
    if (kind == COUNTED) glBeginQuery(GL_ANY_SAMPLES_PASSED, query);
    submit(object, object->tint, kind == ADDED ? .5f : 1);
    if (kind == COUNTED) glEndQuery(GL_ANY_SAMPLES_PASSED);
    if (kind == TWO_PASSES) glBindTexture(GL_TEXTURE_2D, textures[(object->texture + 1) % 3]), submit(object, object->tint, 1);
}

static void event(const struct Object *object) {
    if (object->event == 0) paint(object->texture);
    if (object->event == 1) glBindTexture(GL_TEXTURE_2D, textures[TRANSLUCENT]), glCopyTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 0, 0, 2, 2);
    if (object->event == 2) {
        glBindBuffer(GL_ARRAY_BUFFER, meshes[MESHES - 1].vertices);
        glBufferSubData(GL_ARRAY_BUFFER, 0, 12, (const float[]){0, between(1, 1.5f), 0});
    }
}

int main(int count, char **args) {
    REQUIRE(count == 3);
    dice = atoi(args[1]), style = dice % 3;
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, style == BLOCK ? 2 : 3, EGL_NONE};
    open_context(style == BLOCK ? EGL_OPENGL_ES_API : EGL_OPENGL_API, style == FIXED ? NULL : version);
    uniforms.projection = (Matrix){{2, 0, 0, 0, 0, 2, 0, 0, 0, 0, -1.05f, -1, 0, 0, -2.05f, 0}};
    style == FIXED ? set_up_fixed_function() : set_up_program();
    glGenTextures(TEXTURES, textures), glGenQueries(1, &query);
    for (int at = 0; at < TEXTURES; at++) paint(at);
    for (int at = 0; at < MESHES; at++) make_mesh(&meshes[at], (const int[]){RINGS, 3, 4}[at]);
    for (int at = 0; at < OBJECTS; at++)
        objects[at] = (struct Object){below(MESHES), below(TRANSLUCENT), below(4) ? below(2) : below(COUNTED + 1), below(3) == 0,
                                      below(2 * OBJECTS), {between(-9, 9), between(-4, 4), between(-5, 5)}, between(0, 6),
                                      between(.4f, 1.4f), below(2) ? some_vector() : white};
    glDepthFunc(ONE_OF(GL_LESS, GL_LEQUAL)), glStencilFunc(GL_EQUAL, 0, 255), glStencilOp(GL_KEEP, GL_KEEP, GL_INCR);
    for (int frame = 0; frame < atoi(args[2]); frame++) {
        Matrix view = posed((const float[]){0, 0, -12}, .1f * frame, 1);
        uniforms.light[0] = sinf(.2f * frame), uniforms.light[2] = cosf(.2f * frame), uniforms.haze[2] = .02f * frame;
        glDepthMask(GL_TRUE), glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT);
        for (struct Object *object = objects; object < objects + OBJECTS; object++) {
            float spin = object->moves * frame * (.1f + object->size / 4);
            uniforms.view_model = times(view, posed(object->place, object->angle + spin, object->size));
            event(object), draw(object);
        }
        REQUIRE(glGetError() == GL_NO_ERROR);
        swap();
    }
}
