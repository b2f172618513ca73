/* Frames that show what was made long before them, for recordings that start in the middle. Whatever a case makes in its
   first frames it reads in all later ones, and the recording keeps a hash of each read. */
#include "cases.h"
#include <pthread.h>
#include <signal.h>

#define FRAMES 40
#define EACH_FRAME for (int frame = 0; frame < FRAMES; frame++, end_frame())

static char texels[SIDE * SIDE * 16];

static void end_frame(void) {
    REQUIRE(!glGetError());
    present();
}

static GLuint new_framebuffer(void) {
    GLuint framebuffer;
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    return framebuffer;
}

static GLuint new_renderbuffer(GLenum format, int samples, GLenum point) {
    GLuint renderbuffer;
    glGenRenderbuffers(1, &renderbuffer);
    glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
    glRenderbufferStorageMultisample(GL_RENDERBUFFER, samples, format, SIDE, SIDE);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, point, GL_RENDERBUFFER, renderbuffer);
    return renderbuffer;
}

static GLuint new_target(GLenum format, GLenum point) {
    GLuint texture = new_texture(GL_TEXTURE_2D);
    glTexStorage2D(GL_TEXTURE_2D, 1, format, SIDE, SIDE);
    glFramebufferTexture2D(GL_FRAMEBUFFER, point, GL_TEXTURE_2D, texture, 0);
    return texture;
}

static void show(GLuint framebuffer) {
    glBindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
    glBlitFramebuffer(0, 0, SIDE, SIDE, 0, 0, SIDE, SIDE, GL_COLOR_BUFFER_BIT, GL_NEAREST);
    glBindFramebuffer(GL_READ_FRAMEBUFFER, 0);
}

static void show_texture(GLuint texture) {
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    glBindTexture(GL_TEXTURE_2D, texture);
    glEnable(GL_TEXTURE_2D);
    glBegin(GL_TRIANGLES);
    for (int corner = 0; corner < 3; corner++) glTexCoord2fv(COVER + 2 * corner), glVertex2fv(COVER + 2 * corner);
    glEnd();
    glDisable(GL_TEXTURE_2D);
}

/* Fills the target with values that use every bit, in colour and in depth. */
static void draw_noise(const char *type, const char *scale) {
    char fragment[400];
    snprintf(fragment, sizeof fragment,
             "#version 300 es\nprecision highp float; out highp %s color; void main() {"
             "vec4 noise = fract(sin(vec4(1, 2, 3, 4) * (gl_FragCoord.x + 71.0 * gl_FragCoord.y)) * 437.585);"
             "color = %s(%s * noise); gl_FragDepth = noise.x; }", type, type, scale);
    glUseProgram(link_program(attach_shaders("#version 300 es\nvoid main() {"
        "gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }", fragment)));
    glEnable(GL_DEPTH_TEST), glDepthFunc(GL_ALWAYS);
    glEnable(GL_STENCIL_TEST), glStencilFunc(GL_ALWAYS, 0x5a, 0xff), glStencilOp(GL_KEEP, GL_KEEP, GL_REPLACE);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glDisable(GL_DEPTH_TEST), glDisable(GL_STENCIL_TEST);
    glUseProgram(0);
}

static void draw_into_formats(void) {
    static const struct { GLenum internal, point, format, type; const char *glsl, *scale; } FORMATS[] = {
#define COLOR(internal, format, type, glsl, scale) {internal, GL_COLOR_ATTACHMENT0, format, type, glsl, scale}
        COLOR(GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE, "vec4", "1.0"),
        COLOR(GL_R8, GL_RGBA, GL_UNSIGNED_BYTE, "vec4", "1.0"),
        COLOR(GL_RGB565, GL_RGBA, GL_UNSIGNED_BYTE, "vec4", "1.0"),
        COLOR(GL_RGB5_A1, GL_RGBA, GL_UNSIGNED_BYTE, "vec4", "1.0"),
        COLOR(GL_SRGB8_ALPHA8, GL_RGBA, GL_UNSIGNED_BYTE, "vec4", "1.0"),
        COLOR(GL_RGB10_A2, GL_RGBA, GL_UNSIGNED_INT_2_10_10_10_REV, "vec4", "1.0"),
        COLOR(GL_RG16F, GL_RGBA, GL_FLOAT, "vec4", "-9.0"),
        COLOR(GL_R11F_G11F_B10F, GL_RGBA, GL_FLOAT, "vec4", "9.0"),
        COLOR(GL_RGBA32F, GL_RGBA, GL_FLOAT, "vec4", "-9.0"),
        COLOR(GL_RG16UI, GL_RGBA_INTEGER, GL_UNSIGNED_INT, "uvec4", "65535.0"),
        COLOR(GL_R8I, GL_RGBA_INTEGER, GL_INT, "ivec4", "-127.0"),
        {GL_DEPTH_COMPONENT16, GL_DEPTH_ATTACHMENT, GL_DEPTH_COMPONENT, GL_UNSIGNED_SHORT, "vec4", "1.0"},
        {GL_DEPTH_COMPONENT24, GL_DEPTH_ATTACHMENT, GL_DEPTH_COMPONENT, GL_UNSIGNED_INT, "vec4", "1.0"},
        {GL_DEPTH_COMPONENT32F, GL_DEPTH_ATTACHMENT, GL_DEPTH_COMPONENT, GL_FLOAT, "vec4", "1.0"},
        {GL_DEPTH24_STENCIL8, GL_DEPTH_STENCIL_ATTACHMENT, GL_DEPTH_STENCIL, GL_UNSIGNED_INT_24_8, "vec4", "1.0"},
    };
    GLuint framebuffers[2 * COUNT(FORMATS)];
    for (int at = 0; at < COUNT(framebuffers); at++) {
        framebuffers[at] = new_framebuffer();
        GLenum internal = FORMATS[at / 2].internal, point = FORMATS[at / 2].point;
        at % 2 ? new_target(internal, point) : new_renderbuffer(internal, 0, point);
        draw_noise(FORMATS[at / 2].glsl, FORMATS[at / 2].scale);
    }
    /* State that would spoil a read, and an upload. */
    glPixelStorei(GL_PACK_ROW_LENGTH, SIDE / 2), glPixelStorei(GL_UNPACK_SKIP_ROWS, 3);
    EACH_FRAME {
        for (int at = 0; at < COUNT(framebuffers); at++) {
            glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[at]);
            glReadPixels(0, 0, SIDE / 2, SIDE, FORMATS[at / 2].format, FORMATS[at / 2].type, texels);
        }
        show(framebuffers[0]);
    }
}

CASE(targets_of_every_format) { open_gl(), draw_into_formats(); }

CASE(targets_of_every_format_in_gles) { open_es(3), draw_into_formats(); }

CASE(a_surface_that_is_never_cleared) {
    open_gl();
    draw_noise("vec4", "1.0");
    glEnable(GL_DEPTH_TEST), glDepthFunc(GL_LESS), glEnable(GL_STENCIL_TEST), glEnable(GL_SCISSOR_TEST);
    glStencilFunc(GL_EQUAL, 0x5a, 0xff), glStencilOp(GL_KEEP, GL_KEEP, GL_INCR);
    EACH_FRAME {
        Color color = new_color();
        glScissor(frame, 0, 9, SIDE), glColor4ubv((GLubyte *)&color);
        cover();
    }
}

CASE(layers_faces_levels_and_copies) {
    open_gl();
    GLuint array = new_texture(GL_TEXTURE_2D_ARRAY), cube = new_texture(GL_TEXTURE_CUBE_MAP);
    glTexStorage3D(GL_TEXTURE_2D_ARRAY, 3, GL_RGBA8, 16, 16, 3), glTexStorage2D(GL_TEXTURE_CUBE_MAP, 2, GL_RGBA8, 16, 16);
    new_framebuffer();
    for (int layer = 0; layer < 9; layer++) {
        glFramebufferTextureLayer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, layer < 3 ? array : cube, 0, layer - (layer < 3 ? 0 : 3));
        clear_to(new_color());
    }
    glGenerateMipmap(GL_TEXTURE_2D_ARRAY), glGenerateMipmap(GL_TEXTURE_CUBE_MAP);
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    draw_noise("vec4", "1.0");
    GLuint copy = new_texture(GL_TEXTURE_2D);
    glCopyTexImage2D(GL_TEXTURE_2D, 0, GL_LUMINANCE_ALPHA, 0, 0, 32, 32, 0);
    EACH_FRAME {
        /* An upload after the copy, and after some snapshots. */
        if (frame % 9 == 0) glTexSubImage2D(GL_TEXTURE_2D, 0, frame / 2, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, (Color[]){new_color()});
        glGetTexImage(GL_TEXTURE_2D_ARRAY, 2, GL_RGBA, GL_UNSIGNED_BYTE, texels);
        glGetTexImage(GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, 1, GL_RGBA, GL_UNSIGNED_BYTE, texels);
        show_texture(copy);
    }
}

CASE(buffers_that_shaders_and_copies_wrote) {
    open_gl();
    const char *source = "#version 430\nlayout(local_size_x = 1) in; layout(binding = 0) buffer B { uint n[4]; };"
                         "void main() { n[n[0] % 3u + 1u] += n[0] * 7u; n[0]++; }";
    GLuint compute = glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &source), buffers[3];
    glCreateBuffers(3, buffers);
    for (int at = 0; at < 3; at++) glNamedBufferStorage(buffers[at], 16, (GLuint[4]){1}, GL_MAP_READ_BIT | GL_MAP_PERSISTENT_BIT);
    glMapNamedBufferRange(buffers[0], 0, 16, GL_MAP_READ_BIT | GL_MAP_PERSISTENT_BIT);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffers[0]);
    GLuint texture = new_texture(GL_TEXTURE_2D);
    EACH_FRAME {
        glUseProgram(compute), glDispatchCompute(1, 1, 1), glMemoryBarrier(GL_ALL_BARRIER_BITS), glUseProgram(0);
        if (frame == 3) {
            glCopyNamedBufferSubData(buffers[0], buffers[1], 0, 4, 12);
            clear_to(new_color());
            glBindBuffer(GL_PIXEL_PACK_BUFFER, buffers[2]), glReadPixels(0, 0, 2, 2, GL_RGBA, GL_UNSIGNED_BYTE, 0);
            glBindBuffer(GL_PIXEL_PACK_BUFFER, 0), glBindBuffer(GL_PIXEL_UNPACK_BUFFER, buffers[2]);
            glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 2, 2, 0, GL_RGBA, GL_UNSIGNED_BYTE, 0);
        }
        for (int at = 0; at < 3; at++) glGetNamedBufferSubData(buffers[at], 0, 16, texels);
        show_texture(texture);
    }
}

CASE(images_that_are_deleted_and_still_attached) {
    open_gl();
    GLuint first = new_framebuffer(), texture = new_target(GL_RGBA8, GL_COLOR_ATTACHMENT0);
    GLuint second = new_framebuffer(), renderbuffer = new_renderbuffer(GL_RGBA8, 0, GL_COLOR_ATTACHMENT0);
    glBindFramebuffer(GL_FRAMEBUFFER, 0), glDeleteTextures(1, &texture), glDeleteRenderbuffers(1, &renderbuffer);
    /* Another texture has the name now. */
    bind_texture(GL_TEXTURE_2D, texture), paint_texture(new_color());
    glBindFramebuffer(GL_FRAMEBUFFER, first), draw_noise("vec4", "1.0");
    glBindFramebuffer(GL_FRAMEBUFFER, second), draw_noise("vec4", "0.5");
    EACH_FRAME frame % 3 ? show(frame % 3 == 1 ? first : second) : show_texture(texture);
}

CASE(what_a_context_made_that_is_gone) {
    open_gl();
    EGLContext loader = eglCreateContext(display, config, context, NULL);
    REQUIRE(eglMakeCurrent(display, surface, surface, loader));
    new_framebuffer();
    GLuint texture = new_target(GL_RGBA8, GL_COLOR_ATTACHMENT0), list = glGenLists(1);
    draw_noise("vec4", "1.0");
    glNewList(list, GL_COMPILE), show_texture(texture), glTranslatef(0.01f, 0, 0), glEndList();
    REQUIRE(eglMakeCurrent(display, surface, surface, context) && eglDestroyContext(display, loader));
    EACH_FRAME glCallList(list);
}

static void *draw_in_a_shared_context(void *texture) {
    REQUIRE(eglBindAPI(EGL_OPENGL_API));
    REQUIRE(eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, eglCreateContext(display, config, context, NULL)));
    new_framebuffer(), glViewport(0, 0, SIDE, SIDE);
    *(GLuint *)texture = new_target(GL_RGBA8, GL_COLOR_ATTACHMENT0);
    draw_noise("vec4", "1.0");
    glFinish();
    return NULL;
}

CASE(what_another_thread_drew) {
    open_gl();
    GLuint texture = 0;
    pthread_t thread;
    EACH_FRAME {
        if (frame == 2) REQUIRE(!pthread_create(&thread, NULL, draw_in_a_shared_context, &texture) && !pthread_join(thread, NULL));
        show_texture(texture);
    }
}

CASE(the_second_of_two_that_were_created_together_and_deleted) {
    open_gl();
    GLuint framebuffer, textures[2];
    glCreateFramebuffers(1, &framebuffer), glCreateTextures(GL_TEXTURE_2D, 2, textures);
    glTextureStorage2D(textures[1], 1, GL_RGBA8, SIDE, SIDE);
    glNamedFramebufferTexture(framebuffer, GL_COLOR_ATTACHMENT0, textures[1], 0);
    glDeleteTextures(1, textures), glDeleteTextures(1, textures + 1);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer), draw_noise("vec4", "1.0");
    EACH_FRAME show(framebuffer);
}

/* One is coherent, one is flushed, and one is an ordinary mapping that is open at the end of every frame. */
CASE(mappings_that_stay_open) {
    open_gl();
    enum { TEXELS = 64, PERSISTENT = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT };
    GLuint buffers[3], texture = new_texture(GL_TEXTURE_2D);
    Color *mapped[3], first[TEXELS];
    glCreateBuffers(3, buffers), fill(first, TEXELS, new_color());
    for (int at = 0; at < 3; at++) glNamedBufferStorage(buffers[at], sizeof first, first, PERSISTENT | GL_MAP_COHERENT_BIT);
    mapped[0] = glMapNamedBufferRange(buffers[0], 0, sizeof first, PERSISTENT | GL_MAP_COHERENT_BIT);
    mapped[1] = glMapNamedBufferRange(buffers[1], 0, sizeof first, PERSISTENT | GL_MAP_FLUSH_EXPLICIT_BIT);
    mapped[2] = glMapNamedBuffer(buffers[2], GL_WRITE_ONLY);
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, TEXELS, 3);
    EACH_FRAME {
        glFlushMappedNamedBufferRange(buffers[1], 4 * frame, 4), glUnmapNamedBuffer(buffers[2]);
        for (int at = 0; at < 3; at++) {
            glBindBuffer(GL_PIXEL_UNPACK_BUFFER, buffers[at]);
            glTexSubImage2D(GL_TEXTURE_2D, 0, 0, at, TEXELS, 1, GL_RGBA, GL_UNSIGNED_BYTE, 0);
        }
        show_texture(texture), glFinish();
        mapped[2] = glMapNamedBuffer(buffers[2], GL_WRITE_ONLY);
        for (int at = 0; at < 3; at++) mapped[at][frame + 1] = new_color();
    }
}

CASE(a_binary_whose_program_is_gone) {
    static char binary[1 << 20];
    GLsizei length = 0;
    GLenum format;
    open_gl();
    GLuint program = link_program(attach_shaders("void main() { gl_Position = gl_Vertex; }",
                                                 "void main() { gl_FragColor = vec4(1, 0, 1, 1); }"));
    glGetProgramBinary(program, sizeof binary, &length, &format, binary), glDeleteProgram(program);
    REQUIRE(length > 0);
    EACH_FRAME {
        glProgramBinary(program = glCreateProgram(), format, binary, length), glUseProgram(program);
        cover(), glDeleteProgram(program);
    }
}

CASE(a_list_of_vertices_that_were_copied) {
    open_gl();
    GLuint list = glGenLists(1);
    new_buffer(GL_COPY_READ_BUFFER, sizeof COVER, COVER), new_buffer(GL_ARRAY_BUFFER, sizeof COVER, NULL);
    glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_ARRAY_BUFFER, 0, 0, sizeof COVER);
    glEnableClientState(GL_VERTEX_ARRAY), glVertexPointer(2, GL_FLOAT, 0, 0);
    glNewList(list, GL_COMPILE), glDrawArrays(GL_TRIANGLES, 0, 3), glEndList();
    EACH_FRAME clear_to(new_color()), glCallList(list);
}

CASE(a_material_that_followed_the_color) {
    open_gl();
    glEnable(GL_LIGHTING), glEnable(GL_LIGHT0);
    glEnable(GL_COLOR_MATERIAL), glColor3f(1, 0.5f, 0), glDisable(GL_COLOR_MATERIAL), glColor3f(0, 0, 1);
    EACH_FRAME cover();
}

static void resolve_samples(int clears) {
    open_gl();
    GLuint framebuffer = new_framebuffer();
    new_renderbuffer(GL_RGBA8, 4, GL_COLOR_ATTACHMENT0), new_renderbuffer(GL_DEPTH24_STENCIL8, 4, GL_DEPTH_STENCIL_ATTACHMENT);
    EACH_FRAME {
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
        if (clears || frame == 0) clear_to(new_color());
        glRectf(0, 0, 0.01f * frame, 0.5f);
        show(framebuffer);
    }
}

CASE(samples_that_are_cleared) { resolve_samples(1); }

CASE(samples_that_are_kept) { resolve_samples(0); }

CASE(an_old_query_as_a_condition) {
    open_gl();
    GLuint query;
    glGenQueries(1, &query), glBeginQuery(GL_SAMPLES_PASSED, query), glEndQuery(GL_SAMPLES_PASSED);
    EACH_FRAME clear_to(new_color()), glBeginConditionalRender(query, GL_QUERY_WAIT), cover(), glEndConditionalRender();
}

/* For as many frames as the argument says, in each of the ways in which the past could pile up. */
CASE(streams) {
    open_gl();
    enum { BYTES = 4096, LARGE = 256 };
    static Color large[LARGE * LARGE];
    GLuint atlas = new_texture(GL_TEXTURE_2D), buffers[3], sampler, passing = 0;
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 16, 16, 0, GL_RGBA, GL_UNSIGNED_BYTE, large);
    glGenSamplers(1, &sampler), glCreateBuffers(3, buffers);
    GLbitfield persistent = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    for (int at = 0; at < 3; at++) glNamedBufferStorage(buffers[at], BYTES, large, persistent | GL_DYNAMIC_STORAGE_BIT);
    char *mapped = glMapNamedBufferRange(buffers[2], 0, BYTES, persistent);
    for (int frame = 0; frame < atoi(arguments[0]); frame++, end_frame()) {
        for (int at = 0; at < 256; at++) large[at] = rand();
        int offset = rand() % (BYTES - 1024), length = 512 + rand() % 512;
        glNamedBufferSubData(buffers[0], offset, length, large);
        memcpy(glMapNamedBufferRange(buffers[1], offset, length, GL_MAP_WRITE_BIT | GL_MAP_FLUSH_EXPLICIT_BIT), large, length);
        glFlushMappedNamedBufferRange(buffers[1], 0, length), glUnmapNamedBuffer(buffers[1]);
        memcpy(mapped + offset, large, length);
        glDeleteTextures(1, &passing), passing = new_texture(GL_TEXTURE_2D);
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, LARGE, LARGE, 0, GL_RGBA, GL_UNSIGNED_BYTE, large);
        glTextureSubImage2D(atlas, 0, rand() % 9, rand() % 9, 8, 8, GL_RGBA, GL_UNSIGNED_BYTE, large);
        glSamplerParameterf(sampler, GL_TEXTURE_LOD_BIAS, frame), glBindVertexBuffer(3, buffers[0], offset, 4);
        glPushAttrib(GL_ENABLE_BIT), glColor3ub(frame, 255, 255), glLineWidth(1 + frame % 3), glPopAttrib();
        show_texture(atlas);
        for (int at = 0; at < 3; at++) glGetNamedBufferSubData(buffers[at], 0, BYTES, texels);
    }
}

CASE(one_upload_a_frame) {
    open_gl();
    new_texture(GL_TEXTURE_2D), glEnable(GL_TEXTURE_2D);
    EACH_FRAME paint_texture(new_color()), cover(), cover();
}

/* Each argument is a number of frames to draw, `mark`, `crash`, or a file to wait for. */
CASE(script) {
    open_gl();
    for (char **step = arguments; *step; step++) {
        if (atoi(*step)) draw_frames(atoi(*step));
        else if (!strcmp(*step, "mark")) kill(getppid(), SIGUSR1);
        else if (!strcmp(*step, "crash")) raise(SIGKILL);
        else while (access(*step, F_OK)) usleep(2000);
    }
}
