/* Two builds of one game: sprites go into a texture, which a second pass copies to the window. The argument names what
 * this build does differently. */
#include "pbuffer.h"

#define IS(name) (strcmp(argv[1], name) == 0)

static const char *VERTEX = "varying vec2 at; void main() { at = gl_Vertex.xy * .5 + .5; gl_Position = gl_Vertex; }";

static GLuint program(const char *gain, const char *label) {
    char source[300];
    sprintf(source, "uniform sampler2D image;\nvarying vec2 at;\n#define GAIN %s // <b>%s\033[2J\n"
                    "void main() { gl_FragColor = GAIN * texture2D(image, at); }\n", gain, label);
    GLuint made = link_program(attach_shaders(VERTEX, source));
    glObjectLabel(GL_PROGRAM, made, -1, label);
    return made;
}

static GLuint texture(int side, const void *texels) {
    GLuint made;
    glGenTextures(1, &made);
    glBindTexture(GL_TEXTURE_2D, made);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, side, side, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    return made;
}

int main(int argc, char **argv) {
    static unsigned char texels[512 * 512 * 4], pixel[4];
    static float corners[41][6] = {{-1, -1, 3, -1, -1, 3}};
    GLuint framebuffer, unused[5];
    REQUIRE(argc == 2);
    open_context(EGL_OPENGL_API, NULL);
    memset(texels, 200, sizeof texels);
    for (int no = 1; no <= 40; no++) {
        float x = no % 8 / 4.f - 1, y = no / 8 / 3.f - 1;
        memcpy(corners[no], (float[]){x, y, x + .2f, y, x, y + .3f}, sizeof corners[no]);
    }
    if (IS("names")) {
        glGenTextures(5, unused);
        glGenFramebuffers(5, unused);
        glCreateProgram();
    }
    int side = IS("target") ? 2 * SIDE : SIDE;
    GLuint sprites = program("1.0", "sprites"), copy = program(IS("shader") ? "0.5" : "1.0", "copy");
    GLuint sprite = texture(IS("texture") ? 32 : 4, texels), canvas = texture(side, NULL), video = texture(512, NULL);
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, canvas, 0);
    glVertexPointer(2, GL_FLOAT, 0, corners);
    glEnableClientState(GL_VERTEX_ARRAY);
    for (int frame = 0; frame < 6; frame++) {
        glBindTexture(GL_TEXTURE_2D, video);
        if (IS("upload")) glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 512, 512, GL_RGBA, GL_UNSIGNED_BYTE, texels);
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
        glViewport(0, 0, side, side);
        glClear(GL_COLOR_BUFFER_BIT);
        glUseProgram(sprites);
        glBindTexture(GL_TEXTURE_2D, sprite);
        if (IS("state")) glEnable(GL_CULL_FACE), glCullFace(GL_FRONT);
        for (int no = 1, step = IS("draws") ? 40 : 1; no <= 40; no += step) glDrawArrays(GL_TRIANGLES, 3 * no, 3 * step);
        if (IS("state")) glDisable(GL_CULL_FACE), glCullFace(GL_BACK);
        if (IS("sync")) glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
        glViewport(0, 0, SIDE, SIDE);
        glUseProgram(copy);
        glBindTexture(GL_TEXTURE_2D, canvas);
        glDrawArrays(GL_TRIANGLES, 0, 3);
        swap();
    }
}
