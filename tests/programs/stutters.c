/* A game with stutters that outlast any noise: it sleeps in six frames, and in frame 45 the driver calls its debug
 * callback, which sleeps too. In frame 50 it first draws with a long shader that it linked while loading. */
#include "pbuffer.h"
#include <unistd.h>

#define PAUSE 400000

static void on_error(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length, const GLchar *text,
                     const void *data) {
    if (type == GL_DEBUG_TYPE_ERROR) usleep(PAUSE);
}

static void __attribute__((noinline)) load_level(void) {
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 16, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 32, 32, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glBindTexture(GL_TEXTURE_2D, 0);
}

int main(void) {
    static char source[20000] = "void main() { vec4 c = gl_FragCoord;";
    open_context(EGL_OPENGL_API, NULL);
    glEnable(GL_DEBUG_OUTPUT);
    glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
    glDebugMessageCallback(on_error, NULL);
    for (int no = 0; no < 40; no++) sprintf(source + strlen(source), "c = sin(c.yzwx * %d.5);", no);
    GLuint late = link_program(attach_shaders("void main() { gl_Position = gl_Vertex; }", strcat(source, "gl_FragColor = c; }")));
    for (int frame = 0; frame < 60; frame++) {
        if (frame >= 10 && frame < 40 && frame % 5 == 0) usleep(PAUSE / 2);
        if (frame == 45) load_level();
        glClear(GL_COLOR_BUFFER_BIT);
        glUseProgram(frame == 50 ? late : 0);
        glRectf(-.5, -.5, .5, .5);
        swap();
    }
}
