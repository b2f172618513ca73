/* Three frames of slanted panels in perspective, drawn in one of the ways that engines draw a scene. Usage: lenses CASE */
#define SIDE 128
#include "cases.h"

#define FRAMES(frame) for (int frame = 0; frame < 3; REQUIRE(glGetError() == GL_NO_ERROR), swap(), frame++)
#define ALL_BUFFERS (GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT)
#define GLSL "#version 150 compatibility\n"

static const char vertex_shader[] = GLSL "void main() { gl_Position = ftransform(); gl_FrontColor = gl_Color; }";

static GLuint with_fragment_shader(const char *source) { return link_program(attach_shaders(vertex_shader, source)); }

/* Those from `first` to `last` of four that overlap, at distances from 3 to 16. The nearest is the first. */
static void panels(int frame, int first, int last) {
    glMatrixMode(GL_PROJECTION), glLoadIdentity(), glFrustum(-1, 1, -1, 1, 1, 40), glMatrixMode(GL_MODELVIEW);
    glEnable(GL_DEPTH_TEST);
    for (int no = first; no <= last; no++) {
        float distance = 4 + 4 * no;
        glLoadIdentity(), glTranslatef((no * .3f - .45f) * distance, (no % 2 * .4f - .2f) * distance, -distance);
        glRotatef(10 + 3 * frame + 20 * no, .2f, .3f, 1), glScalef(.4f * distance, .4f * distance, 1);
        glColor3f(1 - no * .25f, .2f + no * .2f, no % 2 ? .9f : .3f);
        glBegin(GL_TRIANGLE_FAN), glVertex2f(-1, -1), glVertex2f(1, -1), glVertex2f(1, 1), glVertex2f(-1, 1), glEnd();
    }
}

static void flat(void) {
    glMatrixMode(GL_PROJECTION), glLoadIdentity(), glMatrixMode(GL_MODELVIEW), glLoadIdentity(), glDisable(GL_DEPTH_TEST);
}

static GLuint image(GLenum format) {
    GLuint texture = new_texture(GL_TEXTURE_2D);
    glTexStorage2D(GL_TEXTURE_2D, 1, format, SIDE, SIDE);
    return texture;
}

static GLuint attach(GLenum attachment, GLuint texture) {
    glFramebufferTexture2D(GL_FRAMEBUFFER, attachment, GL_TEXTURE_2D, texture, 0);
    return texture;
}

/* Leaves it bound, with nothing but depth. */
static GLuint new_framebuffer(GLuint depth) {
    GLuint framebuffer;
    glGenFramebuffers(1, &framebuffer), glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    attach(GL_DEPTH_ATTACHMENT, depth ? depth : image(GL_DEPTH_COMPONENT24));
    return framebuffer;
}

/* Shows the lower half of one texture and the upper half of another. */
static void show(GLuint lower, GLuint upper) {
    glBindFramebuffer(GL_FRAMEBUFFER, 0), glUseProgram(0), flat(), glColor3f(1, 1, 1), glEnable(GL_TEXTURE_2D);
    for (int half = 0; half < 2; half++) {
        glBindTexture(GL_TEXTURE_2D, half ? upper : lower);
        glBegin(GL_TRIANGLE_STRIP);
        for (int corner = 0; corner < 4; corner++) {
            float x = corner % 2, y = (half + corner / 2) / 2.f;
            glTexCoord2f(x, y), glVertex2f(2 * x - 1, 2 * y - 1);
        }
        glEnd();
    }
    glDisable(GL_TEXTURE_2D);
}

static void in_window(GLuint program) {
    glUseProgram(program);
    FRAMES(frame) glClear(ALL_BUFFERS), panels(frame, 0, 3);
}

/* Two colours, with a gap between their attachments. Each is cleared to its own colour, but not always both. */
static void two_colours(int clears_both) {
    open_gl();
    GLuint program = with_fragment_shader(GLSL "void main() { gl_FragData[0] = gl_Color; gl_FragData[2] = gl_Color.bgra; }");
    GLuint framebuffer = new_framebuffer(0);
    GLuint first = attach(GL_COLOR_ATTACHMENT0, image(GL_RGBA8)), second = attach(GL_COLOR_ATTACHMENT2, image(GL_RGB10_A2));
    FRAMES(frame) {
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffer), glUseProgram(program);
        glDrawBuffers(3, (GLenum[]){GL_COLOR_ATTACHMENT0, GL_NONE, GL_COLOR_ATTACHMENT2});
        glClear(GL_DEPTH_BUFFER_BIT), glClearBufferfv(GL_COLOR, 0, (float[]){.5f, 0, 0, 1});
        if (clears_both || frame == 0) glClearBufferfv(GL_COLOR, 2, (float[]){0, .5f, 0, 1});
        panels(frame, 0, 3);
        glDrawBuffer(GL_COLOR_ATTACHMENT0);
        show(first, second);
    }
}

CASE(several_targets) { two_colours(1); }

CASE(uncleared_target) { two_colours(0); }

/* Depth alone, and then colour where the depth is equal. */
static void two_passes(int shares_framebuffer) {
    open_gl();
    GLuint depth = image(GL_DEPTH_COMPONENT24), for_colour = new_framebuffer(depth);
    GLuint colour = attach(GL_COLOR_ATTACHMENT0, image(GL_R11F_G11F_B10F));
    GLuint for_depth = shares_framebuffer ? for_colour : new_framebuffer(depth);
    GLuint program = with_fragment_shader(GLSL "void main() { gl_FragColor = gl_Color; }");
    FRAMES(frame) {
        glUseProgram(program);
        glBindFramebuffer(GL_FRAMEBUFFER, for_depth), glDrawBuffers(0, NULL), glClear(GL_DEPTH_BUFFER_BIT);
        glDepthFunc(GL_LESS), panels(frame, 0, 3);
        glBindFramebuffer(GL_FRAMEBUFFER, for_colour), glDrawBuffer(GL_COLOR_ATTACHMENT0), glClear(GL_COLOR_BUFFER_BIT);
        glDepthFunc(GL_EQUAL), panels(frame, 0, 3);
        show(colour, colour);
    }
}

CASE(depth_pass) { two_passes(1); }

CASE(depth_pass_apart) { two_passes(0); }

/* The colour pass gets its depths by a blit. */
CASE(copied_depth) {
    open_gl();
    GLuint for_depth = new_framebuffer(0), for_colour = new_framebuffer(0), colour = attach(GL_COLOR_ATTACHMENT0, image(GL_RGBA8));
    FRAMES(frame) {
        glBindFramebuffer(GL_FRAMEBUFFER, for_depth), glClear(GL_DEPTH_BUFFER_BIT);
        glDepthFunc(GL_LESS), panels(frame, 0, 3);
        glBindFramebuffer(GL_DRAW_FRAMEBUFFER, for_colour);
        glBlitFramebuffer(0, 0, SIDE, SIDE, 0, 0, SIDE, SIDE, GL_DEPTH_BUFFER_BIT, GL_NEAREST);
        glClear(GL_COLOR_BUFFER_BIT), glDepthFunc(GL_EQUAL), panels(frame, 0, 3);
        show(colour, colour);
    }
}

CASE(reattached) {
    open_gl();
    GLuint framebuffer = new_framebuffer(0), colours[] = {image(GL_RGBA8), image(GL_RGBA8)};
    FRAMES(frame) {
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
        for (int no = 0; no < 2; no++)
            attach(GL_COLOR_ATTACHMENT0, colours[no]), glClear(ALL_BUFFERS), panels(frame, no, no + 2);
        show(colours[0], colours[1]);
    }
}

/* The HUD tints what the scene has marked in the stencil, and a clear leaves a channel of the last frame's. */
CASE(stencil_and_masks) {
    open_gl();
    FRAMES(frame) {
        glColorMask(1, 1, frame == 0, 1), glClear(ALL_BUFFERS), glColorMask(1, 1, 1, 1), glEnable(GL_STENCIL_TEST);
        glStencilFunc(GL_ALWAYS, 1, 1), glStencilOp(GL_KEEP, GL_KEEP, GL_REPLACE), panels(frame, frame, 3);
        glStencilFunc(GL_EQUAL, 1, 1), flat(), glColor3f(1, 1, 1), glRectf(-1, -1, 1, 0);
    }
}

CASE(multisampled_target) {
    GLuint framebuffer, buffers[2];
    open_gl();
    glGenFramebuffers(1, &framebuffer), glBindFramebuffer(GL_FRAMEBUFFER, framebuffer), glGenRenderbuffers(2, buffers);
    for (int no = 0; no < 2; no++) {
        glBindRenderbuffer(GL_RENDERBUFFER, buffers[no]);
        glRenderbufferStorageMultisample(GL_RENDERBUFFER, 4, no ? GL_DEPTH_COMPONENT24 : GL_RGBA8, SIDE, SIDE);
        glFramebufferRenderbuffer(GL_FRAMEBUFFER, no ? GL_DEPTH_ATTACHMENT : GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, buffers[no]);
    }
    FRAMES(frame) {
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffer), glClear(ALL_BUFFERS), panels(frame, 0, 3);
        glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
        glBlitFramebuffer(0, 0, SIDE, SIDE, 0, 0, SIDE, SIDE, GL_COLOR_BUFFER_BIT, GL_NEAREST);
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
    }
}

CASE(multisampled_window) {
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RED_SIZE, 8, EGL_ALPHA_SIZE, 8, EGL_DEPTH_SIZE, 24,
                             EGL_SAMPLES, 4, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_NONE};
    EGLint count = 0;
    open_gl();
    REQUIRE(eglChooseConfig(display, wanted, &config, 1, &count) && count == 1);
    surface = eglCreatePbufferSurface(display, config, (EGLint[]){EGL_WIDTH, SIDE, EGL_HEIGHT, SIDE, EGL_NONE});
    REQUIRE(eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, EGL_NO_CONTEXT, NULL)));
    in_window(0);
}

#define BY_PLACE "void main() { gl_FragColor = vec4(gl_FragCoord.xy / 128., gl_Color.b, 1); }"

CASE(integer_centres) {
    open_gl();
    in_window(with_fragment_shader(GLSL "layout(pixel_center_integer) in vec4 gl_FragCoord;\n" BY_PLACE));
}

CASE(upper_left) {
    open_gl();
    in_window(with_fragment_shader(GLSL "#if __VERSION__ < 150\nin vec4 gl_FragCoord;\n#else\n"
                                   "layout(origin_upper_left, pixel_center_integer) in vec4 gl_FragCoord;\n#endif\n" BY_PLACE));
}

CASE(initialiser) {
    open_gl();
    in_window(with_fragment_shader(GLSL "vec2 place = gl_FragCoord.xy / 128.;\nvoid main() { gl_FragColor = vec4(place, 0, 1); }"));
}

/* It takes a name that the rewritten shader needs. */
CASE(unlinkable) {
    open_gl();
    in_window(with_fragment_shader(GLSL "const float glreel_pixel = 1.;\n" BY_PLACE));
}

CASE(geometry_stage) {
    const char *source = GLSL "layout(triangles) in; layout(triangle_strip, max_vertices = 3) out; void main() {\n"
                              "for (int no = 0; no < 3; no++) { gl_Position = gl_in[no].gl_Position; EmitVertex(); } }";
    open_gl();
    GLuint program = attach_shaders(vertex_shader, GLSL "void main() { gl_FragColor = gl_FragCoord / 128.; }");
    GLuint shader = glCreateShader(GL_GEOMETRY_SHADER);
    glShaderSource(shader, 1, &source, NULL), glCompileShader(shader), glAttachShader(program, shader);
    in_window(link_program(program));
}

CASE(integers) {
    open_gl();
    GLuint program = with_fragment_shader(GLSL "out uvec4 id; void main() { id = uvec4(7); }"), framebuffer = new_framebuffer(0);
    attach(GL_COLOR_ATTACHMENT0, image(GL_R8UI));
    FRAMES(frame) {
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffer), glUseProgram(program), glClear(GL_DEPTH_BUFFER_BIT), panels(frame, 0, 3);
        glBindFramebuffer(GL_FRAMEBUFFER, 0), clear_to(new_color());
    }
}

CASE(bitmap) {
    open_gl();
    FRAMES(frame) {
        glClear(ALL_BUFFERS), panels(frame, 0, 1);
        glWindowPos2i(8, 8), glBitmap(32, 1, 0, 0, 0, 0, (GLubyte[]){255, 255, 255, 255});
        panels(frame, 2, 3);
    }
}

/* As soft particles do, the last panel reads the depth of the others from the target's own texture. */
CASE(reads_own_depth) {
    open_gl();
    GLuint program = with_fragment_shader(GLSL "uniform sampler2D depth;\n"
        "void main() { gl_FragColor = vec4(float(texelFetch(depth, ivec2(gl_FragCoord.xy), 0).r < 1.), 0, 1, 1); }");
    GLuint depth = image(GL_DEPTH_COMPONENT24), framebuffer = new_framebuffer(depth);
    GLuint colour = attach(GL_COLOR_ATTACHMENT0, image(GL_RGBA8));
    FRAMES(frame) {
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffer), glDepthMask(1), glClear(ALL_BUFFERS), panels(frame, 1, 3);
        glDepthMask(0), glTextureBarrier(), glBindTexture(GL_TEXTURE_2D, depth), glUseProgram(program), panels(frame, 0, 0);
        show(colour, colour);
    }
}

/* A 2D game that draws to a canvas. */
static void on_canvas(int side) {
    open_gl();
    GLuint framebuffer = new_framebuffer(0), colour = attach(GL_COLOR_ATTACHMENT0, new_texture(GL_TEXTURE_2D));
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, side, side);
    FRAMES(frame) {
        glViewport(0, 0, side, side);
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffer), glClear(ALL_BUFFERS), flat(), glRotatef(10 + frame, 0, 0, 1);
        glBegin(GL_TRIANGLES), glVertex2f(-.8f, -.8f), glVertex2f(.8f, -.8f), glVertex2f(0, .8f), glEnd();
        glViewport(0, 0, SIDE, SIDE), show(colour, colour);
    }
}

CASE(canvas) { on_canvas(SIDE); }

CASE(small_canvas) { on_canvas(SIDE / 4); }

static void box(float left, float bottom, float right, float top) {
    glBegin(GL_TRIANGLE_FAN), glVertex2f(left, bottom), glVertex2f(right, bottom), glVertex2f(right, top), glVertex2f(left, top), glEnd();
}

/* Eight stripes of one pixel along the bottom. */
static void hud(void) {
    glUseProgram(0), flat();
    for (int row = 0; row < 8; row++) glColor3f(row % 2, 1, 0), box(-1, 2.f * row / SIDE - 1, 1, 2.f * (row + 1) / SIDE - 1);
}

/* Covers the bound framebuffer with a tinted copy of a texture. */
static void filter(GLuint texture) {
    static GLuint program;
    if (!program) program = with_fragment_shader(GLSL "uniform sampler2D image;\n"
                                                 "void main() { gl_FragColor = texture(image, gl_FragCoord.xy / 128.).gbra; }");
    glUseProgram(program), flat(), glBindTexture(GL_TEXTURE_2D, texture), cover(), glUseProgram(0);
}

/* The scene goes through a filter. The HUD comes after that, or else before it. A second filter shows the result. */
static void filtered(int has_hud_first) {
    open_gl();
    GLuint scene = new_framebuffer(0), drawn = attach(GL_COLOR_ATTACHMENT0, image(GL_RGBA8));
    GLuint finished = new_framebuffer(0), tinted = attach(GL_COLOR_ATTACHMENT0, image(GL_RGBA8));
    FRAMES(frame) {
        glBindFramebuffer(GL_FRAMEBUFFER, scene), glClear(ALL_BUFFERS), panels(frame, 0, 3);
        if (has_hud_first) hud();
        glBindFramebuffer(GL_FRAMEBUFFER, finished), filter(drawn);
        if (!has_hud_first) hud();
        glBindFramebuffer(GL_FRAMEBUFFER, 0), filter(tinted);
    }
}

CASE(filter_then_hud) { filtered(0); }

CASE(hud_then_filter) { filtered(1); }

/* Forty-eight sprites that go through eight textures in turn. */
static void sprites(int frame) {
    static GLuint textures[8];
    for (int no = 0; no < 8 && !textures[no]; no++) textures[no] = new_texture(GL_TEXTURE_2D), paint_texture(new_color());
    flat(), glClear(ALL_BUFFERS), glColor3f(1, 1, 1), glEnable(GL_TEXTURE_2D);
    for (int no = 0; no < 48; no++) {
        glLoadIdentity(), glTranslatef(no % 2 * .4f - .2f, no % 4 / 2 * .4f - .2f, 0), glRotatef(10 + frame, 0, 0, 1);
        glBindTexture(GL_TEXTURE_2D, textures[no % 8]), box(-.2f, -.2f, .2f, .2f);
    }
    glDisable(GL_TEXTURE_2D);
}

CASE(sprites_in_window) {
    open_gl();
    FRAMES(frame) sprites(frame), hud();
}

CASE(sprites_on_canvas) {
    open_gl();
    GLuint canvas = new_framebuffer(0), colour = attach(GL_COLOR_ATTACHMENT0, image(GL_RGBA8));
    FRAMES(frame) {
        glBindFramebuffer(GL_FRAMEBUFFER, canvas), sprites(frame);
        glBindFramebuffer(GL_FRAMEBUFFER, 0), filter(colour), hud();
    }
}

/* The last of its squares is small, and has a material of its own. */
CASE(orthographic) {
    open_gl();
    FRAMES(frame) {
        flat(), glClear(ALL_BUFFERS), glEnable(GL_DEPTH_TEST);
        for (int no = 0; no < 3; no++) {
            float half = no < 2 ? .6f : .1f;
            glLoadIdentity(), glTranslatef(0, .2f, -.2f * no), glRotatef(20 * no + 10 + frame, 0, 0, 1);
            glDepthFunc(no < 2 ? GL_LESS : GL_LEQUAL), glColor3f(no / 2.f, .5f, 1), box(-half, -half, half, half);
        }
        hud();
    }
}

/* The scene is turned over on its way to the window, by a blit or by a draw. */
static void upside_down(int blits) {
    open_gl();
    GLuint framebuffer = new_framebuffer(0), colour = attach(GL_COLOR_ATTACHMENT0, image(GL_RGBA8));
    FRAMES(frame) {
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffer), glClear(ALL_BUFFERS), panels(frame, 0, 3);
        if (blits) {
            glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
            glBlitFramebuffer(0, 0, SIDE, SIDE, 0, SIDE, SIDE, 0, GL_COLOR_BUFFER_BIT, GL_NEAREST);
            continue;
        }
        glBindFramebuffer(GL_FRAMEBUFFER, 0), flat(), glColor3f(1, 1, 1), glEnable(GL_TEXTURE_2D), glBindTexture(GL_TEXTURE_2D, colour);
        glBegin(GL_TRIANGLE_STRIP);
        for (int corner = 0; corner < 4; corner++) glTexCoord2f(corner % 2, corner / 2), glVertex2f(corner % 2 * 2 - 1, 1 - corner / 2 * 2);
        glEnd(), glDisable(GL_TEXTURE_2D);
    }
}

CASE(flipped_by_blit) { upside_down(1); }

CASE(flipped_by_draw) { upside_down(0); }
