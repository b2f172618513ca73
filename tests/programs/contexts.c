/* Several contexts, each version of GLES, errors, and what the driver offers. */
#include "cases.h"
#include <dlfcn.h>
#include <pthread.h>

static EGLContext new_context(EGLContext share) { return eglCreateContext(display, config, share, NULL); }

static EGLSurface new_surface(int side) {
    return eglCreatePbufferSurface(display, config, (EGLint[]){EGL_WIDTH, side, EGL_HEIGHT, side, EGL_NONE});
}

static void use(EGLContext which, EGLSurface on) { REQUIRE(eglMakeCurrent(display, on, on, which)); }

static void swap_current(void) { eglSwapBuffers(display, eglGetCurrentSurface(EGL_DRAW)); }

static void texture_shows(GLuint texture, Color color) {
    glEnable(GL_TEXTURE_2D);
    glBindTexture(GL_TEXTURE_2D, texture);
    cover();
    SHOWS(color);
}

CASE(unshared_contexts_have_their_own_names) {
    open_gl();
    EGLContext both[] = {context, new_context(EGL_NO_CONTEXT)};
    Color colors[2];
    for (int at = 0; at < 2; at++) {
        use(both[at], surface);
        REQUIRE(new_texture(GL_TEXTURE_2D) == 1);
        colors[at] = paint_texture(new_color());
    }
    for (int at = 0; at < 4; at++) {
        use(both[at % 2], surface);
        texture_shows(1, colors[at % 2]);
    }
}

CASE(shared_objects_outlive_the_context_that_made_them) {
    open_gl();
    GLuint texture = new_texture(GL_TEXTURE_2D);
    Color color = paint_texture(new_color());
    for (int round = 0; round < 4; round++) {
        EGLContext heir = new_context(context);
        EGLSurface next = new_surface(SIDE + round);
        /* Both live on while they are current. */
        eglDestroyContext(display, context);
        eglDestroySurface(display, surface);
        color = paint_texture(new_color());
        glFinish();
        use(context = heir, surface = next);
        texture_shows(texture, color);
    }
}

static GLuint loaded;
static Color loaded_color;

static void *load(void *shared) {
    eglBindAPI(EGL_OPENGL_API);
    use(shared, EGL_NO_SURFACE);
    loaded = new_texture(GL_TEXTURE_2D);
    loaded_color = paint_texture(new_color());
    glFinish();
    eglReleaseThread();
    return NULL;
}

CASE(a_loading_thread_needs_no_surface_and_ends_no_frame) {
    pthread_t thread;
    open_gl();
    EGLContext shared = new_context(context);
    for (int round = 0; round < 3; round++) {
        REQUIRE(!pthread_create(&thread, NULL, load, shared) && !pthread_join(thread, NULL));
        texture_shows(loaded, loaded_color);
    }
}

static void *draw_alone(void *share) {
    eglBindAPI(EGL_OPENGL_API);
    EGLContext own = new_context(share);
    use(own, new_surface(SIDE));
    glVertexPointer(2, GL_FLOAT, 0, COVER);
    new_buffer(GL_ARRAY_BUFFER, 12, NULL);
    glColorPointer(4, GL_UNSIGNED_BYTE, 0, NULL);
    glEnableClientState(GL_VERTEX_ARRAY);
    glEnableClientState(GL_COLOR_ARRAY);
    for (int frame = 0; frame < 200; frame++) {
        GLuint texture = new_texture(GL_TEXTURE_2D);
        Color color = frame % 2 ? paint_texture(new_color()) : new_color();
        (frame % 2 ? glEnable : glDisable)(GL_TEXTURE_2D);
        fill(glMapBuffer(GL_ARRAY_BUFFER, GL_WRITE_ONLY), 3, frame % 2 ? 0xffffffff : color);
        glUnmapBuffer(GL_ARRAY_BUFFER);
        glDrawArrays(GL_TRIANGLES, 0, 3);
        SHOWS(color);
        glDeleteTextures(1, &texture);
    }
    eglDestroyContext(display, own);
    eglReleaseThread();
    return NULL;
}

CASE(threads_that_draw_at_once_keep_their_calls_apart) {
    pthread_t threads[4];
    open_gl();
    present = swap_current;
    for (int at = 0; at < 4; at++) REQUIRE(!pthread_create(&threads[at], NULL, draw_alone, at % 2 ? context : NULL));
    for (int at = 0; at < 4; at++) pthread_join(threads[at], NULL);
}

CASE(a_terminated_display_can_start_again) {
    for (int round = 0; round < 3; round++) {
        open_gl();
        GLuint texture = new_texture(GL_TEXTURE_2D);
        texture_shows(texture, paint_texture(new_color()));
        use(EGL_NO_CONTEXT, EGL_NO_SURFACE);
        eglTerminate(display);
    }
}

CASE(drawing_and_reading_can_use_different_surfaces) {
    open_gl();
    Color color = clear_to(new_color());
    EGLSurface source = surface;
    REQUIRE(eglMakeCurrent(display, surface = new_surface(SIDE), source, context));
    glCopyPixels(0, 0, SIDE, SIDE, GL_COLOR);
    use(context, surface);
    SHOWS(color);
}

CASE(calls_with_no_context_do_no_harm) {
    REQUIRE(!glGetString(GL_VERSION));
    open_gl();
    Color color = clear_to(new_color());
    use(EGL_NO_CONTEXT, EGL_NO_SURFACE);
    clear_to(0);
    use(context, surface);
    SHOWS(color);
}

#define RAISES(error, call) (call, REQUIRE(glGetError() == error && !glGetError()))

CASE(refused_calls_raise_their_error_and_read_no_further) {
    open_gl();
    void *too_short = guarded(1);
    RAISES(GL_INVALID_ENUM, glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 4, 4, 0, GL_RGBA, GL_BLEND, too_short));
    RAISES(GL_INVALID_VALUE, glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, -4, 4, 0, GL_RGBA, GL_BYTE, too_short));
    RAISES(GL_INVALID_VALUE, glTexImage2D(GL_TEXTURE_2D, -1, GL_RGBA, 4, 4, 0, GL_RGBA, GL_BYTE, too_short));
    RAISES(GL_INVALID_OPERATION, glBufferData(GL_ARRAY_BUFFER, 64, too_short, GL_STATIC_DRAW));
    RAISES(GL_INVALID_VALUE, glGenTextures(-1, too_short));
    RAISES(GL_INVALID_ENUM, glLightfv(GL_LIGHT0, GL_BLEND, too_short));
    RAISES(GL_INVALID_VALUE, glDrawArrays(GL_TRIANGLES, 0, -3));
    RAISES(GL_INVALID_ENUM, glDrawElements(GL_TRIANGLES, 3, GL_FLOAT, too_short));
    RAISES(GL_INVALID_ENUM, glReadPixels(0, 0, 1, 1, GL_RGBA, GL_BLEND, too_short));
    RAISES(GL_INVALID_OPERATION, glMapBuffer(GL_ARRAY_BUFFER, GL_WRITE_ONLY));
    RAISES(GL_INVALID_OPERATION, glUnmapBuffer(GL_ARRAY_BUFFER));
    RAISES(GL_INVALID_VALUE, glLinkProgram(77));
    RAISES(GL_INVALID_OPERATION, glEnd());
    draw_frames(1);
}

CASE(a_refused_begin_starts_no_primitive) {
    open_gl();
    RAISES(GL_INVALID_ENUM, glBegin(GL_BLEND));
    Color color = new_color();
    glVertexPointer(2, GL_FLOAT, 0, COVER);
    glColorPointer(4, GL_UNSIGNED_BYTE, 0, guarded_colors(3, color));
    glEnableClientState(GL_VERTEX_ARRAY);
    glEnableClientState(GL_COLOR_ARRAY);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    SHOWS(color);
}

static void count_message(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length, const char *text,
                          const void *count) {
    *(int *)count += type == GL_DEBUG_TYPE_ERROR;
}

CASE(an_error_waits_for_the_program_and_is_reported_once) {
    int messages = 0;
    open_context(EGL_OPENGL_API, (EGLint[]){EGL_CONTEXT_OPENGL_DEBUG, EGL_TRUE, EGL_NONE});
    glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
    glDebugMessageCallback(count_message, &messages);
    glLineWidth(-1);
    clear_to(new_color());
    swap();
    REQUIRE(glGetError() == GL_INVALID_VALUE && messages == 1);
    RAISES(GL_INVALID_OPERATION, glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_SHORT_5_6_5, guarded(2)));
    REQUIRE(messages == 2);
    draw_frames(1);
}

CASE(gles1) {
    const GLfixed corners[] = {-65536, -65536, 3 * 65536, -65536, -65536, 3 * 65536};
    open_es(1);
    REQUIRE(strstr((char *)glGetString(GL_VERSION), "ES-CM 1.1"));
    Color color = new_color();
    glVertexPointer(2, GL_FIXED, 0, guarded_copy(corners, sizeof corners));
    glColorPointer(4, GL_UNSIGNED_BYTE, 0, guarded_colors(3, color));
    glEnableClientState(GL_VERTEX_ARRAY);
    glEnableClientState(GL_COLOR_ARRAY);
    new_buffer(GL_ELEMENT_ARRAY_BUFFER, 3, (GLubyte[]){0, 1, 2});
    glDrawElements(GL_TRIANGLES, 3, GL_UNSIGNED_BYTE, NULL);
    SHOWS(color);
    /* Sixteen colours, and then the one texel's index. */
    Color *palette = guarded(65);
    memcpy(palette, &(Color){color = new_color()}, 4);
    new_texture(GL_TEXTURE_2D);
    glCompressedTexImage2D(GL_TEXTURE_2D, 0, GL_PALETTE4_RGBA8_OES, 1, 1, 0, 65, palette);
    glEnable(GL_TEXTURE_2D);
    void (*set_environment)(GLenum, GLenum, const GLfixed *) = (void *)eglGetProcAddress("glTexEnvxv");
    set_environment(GL_TEXTURE_ENV, GL_TEXTURE_ENV_MODE, guarded_copy(&(GLfixed){GL_REPLACE}, 4));
    glDrawArrays(GL_TRIANGLES, 0, 3);
    SHOWS(color);
}

/* Returns the location of the colour. */
static GLint start_shading(int major) {
    open_es(major);
    GLuint program = link_program(attach_shaders(
        "attribute vec4 at, paint; varying vec4 color; void main() { gl_Position = at; color = paint; }",
        "varying highp vec4 color; void main() { gl_FragColor = color; }"));
    GLint at = glGetAttribLocation(program, "at"), paint = glGetAttribLocation(program, "paint");
    glUseProgram(program);
    glVertexAttribPointer(at, 2, GL_FLOAT, GL_FALSE, 0, guarded_copy(COVER, sizeof COVER));
    glEnableVertexAttribArray(at);
    glEnableVertexAttribArray(paint);
    new_buffer(GL_ELEMENT_ARRAY_BUFFER, 4, (GLubyte[]){0, 1, 2, 255});
    return paint;
}

CASE(gles2) {
    GLint paint = start_shading(2);
    REQUIRE(strstr((char *)glGetString(GL_VERSION), "ES 2.0"));
    Color color = new_color();
    glVertexAttribPointer(paint, 4, GL_UNSIGNED_BYTE, GL_TRUE, 0, guarded_colors(3, color));
    glDrawElements(GL_TRIANGLES, 3, GL_UNSIGNED_BYTE, NULL);
    SHOWS(color);
    void *(*map)(GLenum, GLenum) = (void *)eglGetProcAddress("glMapBufferOES");
    GLboolean (*unmap)(GLenum) = (void *)eglGetProcAddress("glUnmapBufferOES");
    new_buffer(GL_ARRAY_BUFFER, 12, NULL);
    fill(map(GL_ARRAY_BUFFER, GL_WRITE_ONLY), 3, color = new_color());
    unmap(GL_ARRAY_BUFFER);
    glVertexAttribPointer(paint, 4, GL_UNSIGNED_BYTE, GL_TRUE, 0, NULL);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    SHOWS(color);
}

CASE(gles3) {
    GLint paint = start_shading(3);
    Color color = new_color();
    glEnable(GL_PRIMITIVE_RESTART_FIXED_INDEX);
    glVertexAttribDivisor(paint, 1);
    glVertexAttribPointer(paint, 4, GL_UNSIGNED_BYTE, GL_TRUE, 0, guarded_colors(5, color));
    glDrawElementsInstanced(GL_TRIANGLE_STRIP, 4, GL_UNSIGNED_BYTE, NULL, 5);
    SHOWS(color);
    new_buffer(GL_ARRAY_BUFFER, 12, NULL);
    fill(glMapBufferRange(GL_ARRAY_BUFFER, 4, 4, GL_MAP_WRITE_BIT), 1, color = new_color());
    glUnmapBuffer(GL_ARRAY_BUFFER);
    glVertexAttribPointer(paint, 4, GL_UNSIGNED_BYTE, GL_TRUE, 0, OFFSET(4));
    glDrawArrays(GL_TRIANGLES, 0, 3);
    SHOWS(color);
}

CASE(core_4_5) {
    GLuint buffer;
    open_context(EGL_OPENGL_API, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_MINOR_VERSION, 5,
                                            EGL_CONTEXT_OPENGL_FORWARD_COMPATIBLE, EGL_TRUE, EGL_NONE});
    glCreateBuffers(1, &buffer);
    draw_frames(2);
}

CASE(buffer_storage) {
    open_gl();
    new_buffer(GL_ARRAY_BUFFER, 4, NULL);
    glBufferStorage(GL_ARRAY_BUFFER, 4, NULL, 0);
    draw_frames(1);
}

/* Prints the extensions, which every way of asking must agree on. With an argument, asks in every type. */
CASE(extensions) {
    GLint count;
    GLint64 wide_count;
    GLfloat float_count;
    open_gl();
    glGetIntegerv(GL_NUM_EXTENSIONS, &count);
    const char *all = (char *)glGetString(GL_EXTENSIONS);
    int spaces = 0;
    for (const char *at = all; *at; at++) spaces += *at == ' ';
    REQUIRE(spaces == count);
    for (int at = 0; at < count; at++) REQUIRE(strstr(all, (char *)glGetStringi(GL_EXTENSIONS, at)));
    if (!arguments[0]) puts(all);
    RAISES(GL_INVALID_VALUE, REQUIRE(!glGetStringi(GL_EXTENSIONS, count)));
    if (arguments[0]) {
        glGetInteger64v(GL_NUM_EXTENSIONS, &wide_count);
        glGetFloatv(GL_NUM_EXTENSIONS, &float_count);
        REQUIRE(wide_count == count && float_count == count);
    }
    draw_frames(1);
}

/* Calls a function that cannot be recorded and two that the table lacks, and only looks up another. */
CASE(holes) {
    open_gl();
    void (*from_image)(GLenum, void *) = (void *)eglGetProcAddress("glEGLImageTargetTexture2DOES");
    void (*invented)(void) = eglGetProcAddress("glInventedCallXYZ");
    REQUIRE(eglGetProcAddress("glNeverCalledXYZ"));
    RAISES(GL_INVALID_VALUE, from_image(GL_TEXTURE_2D, NULL));
    invented();
    ((void (*)(void))dlsym(dlopen("libGL.so.1", RTLD_LAZY), "glPrimitiveRestart"))();
    glGetError();
    draw_frames(1);
}
