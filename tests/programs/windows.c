/* X windows: their sizes and formats, and the ways to show a frame in one. */
#include "cases.h"
#include "formats.h"
#include "xwindow.h"

CASE(plain) {
    open_window(None, None);
    draw_frames(3);
}

CASE(resized) {
    const int sizes[][2] = {{200, 100}, {70, 150}};
    open_window(None, None);
    draw_frames(1);
    for (int at = 0; at < COUNT(sizes); at++) {
        XResizeWindow(server, window, sizes[at][0], sizes[at][1]);
        XSync(server, False);
        glViewport(0, 0, sizes[at][0], sizes[at][1]);
        Color color = clear_to(new_color());
        REQUIRE(pixel(sizes[at][0] - 1, sizes[at][1] - 1) == color);
        SHOWS(color);
        /* As for a shadow map: this is not the window's size. */
        glViewport(0, 0, 512, 512);
        draw_frames(1);
    }
}

CASE(multisampled) {
    open_window(GLX_SAMPLES, 4);
    draw_slope();
}

CASE(srgb) {
    open_window(GLX_FRAMEBUFFER_SRGB_CAPABLE_ARB, True);
    draw_encoded_grey();
}

CASE(two_windows) {
    open_window(None, None);
    Window both[] = {window, map_window(server, glXGetVisualFromFBConfig(server, window_config))};
    XMoveResizeWindow(server, both[1], 100, 0, 90, 80);
    XSync(server, False);
    for (int frame = 0; frame < 4; frame++) {
        REQUIRE(glXMakeCurrent(server, window = both[frame % 2], window_context));
        draw_frames(1);
    }
}

CASE(single_buffered) {
    open_window(GLX_DOUBLEBUFFER, False);
    present = glFlush;
    draw_frames(3);
}

static void copy_to_front(void) {
    ((PFNGLXCOPYSUBBUFFERMESAPROC)glXGetProcAddress((GLubyte *)"glXCopySubBufferMESA"))(server, window, 0, 0, SIDE,
        SIDE);
}

CASE(copied) {
    open_window(None, None);
    present = copy_to_front;
    draw_frames(3);
}

/* Has a back buffer, and never uses it. */
CASE(front_buffer) {
    open_window(None, None);
    glDrawBuffer(GL_FRONT);
    glReadBuffer(GL_FRONT);
    present = glFlush;
    draw_frames(3);
}

/* Swaps every frame, and lays something over it. */
CASE(front_buffer_overlay) {
    open_window(None, None);
    for (int frame = 0; frame < 3; frame++) {
        glDrawBuffer(GL_BACK);
        draw_frames(1);
        glDrawBuffer(GL_FRONT);
        glRectf(0, 0, .5, .5);
        glFlush();
    }
}

static GLXPbuffer new_pbuffer(void) {
    return glXCreatePbuffer(server, window_config, (int[]){GLX_PBUFFER_WIDTH, SIDE, GLX_PBUFFER_HEIGHT, SIDE, None});
}

/* The pbuffer is drawn once, long before the frames that copy from it. */
CASE(copied_from_a_pbuffer) {
    open_window(GLX_DRAWABLE_TYPE, GLX_WINDOW_BIT | GLX_PBUFFER_BIT);
    GLXPbuffer source = new_pbuffer();
    REQUIRE(glXMakeContextCurrent(server, source, source, window_context));
    clear_to(0xff00ff00);
    REQUIRE(glXMakeContextCurrent(server, window, source, window_context));
    for (int frame = 0; frame < 12; frame++) {
        clear_to(new_color());
        glWindowPos2i(0, 0);
        glCopyPixels(0, 0, 20, 20, GL_COLOR);
        present();
        REQUIRE(glXGetCurrentReadDrawable() == source);
    }
}

CASE(pbuffer_beside_the_window) {
    open_window(GLX_DRAWABLE_TYPE, GLX_WINDOW_BIT | GLX_PBUFFER_BIT);
    GLXPbuffer aside = new_pbuffer();
    for (int frame = 0; frame < 20; frame++) {
        REQUIRE(glXMakeCurrent(server, aside, window_context));
        clear_to(new_color());
        glXSwapBuffers(server, aside);
        REQUIRE(glXMakeCurrent(server, window, window_context));
        draw_frames(1);
    }
}

CASE(pixmap) {
    int count = 0, wanted[] = {GLX_RED_SIZE, 8, GLX_DRAWABLE_TYPE, GLX_PIXMAP_BIT, GLX_DOUBLEBUFFER, False, None};
    REQUIRE(server = XOpenDisplay(NULL));
    GLXFBConfig *configs = glXChooseFBConfig(server, DefaultScreen(server), wanted, &count);
    REQUIRE(count > 0);
    Pixmap pixels = XCreatePixmap(server, DefaultRootWindow(server), SIDE, SIDE, 24);
    GLXContext drawing = glXCreateNewContext(server, configs[0], GLX_RGBA_TYPE, NULL, True);
    REQUIRE(glXMakeCurrent(server, glXCreatePixmap(server, configs[0], pixels, NULL), drawing));
    present = glXWaitGL;
    draw_frames(3);
}

/* Earlier surfaces leave their pixels in freed memory, which a later one may get. */
CASE(partly_drawn) {
    open_window(None, None);
    for (int side = 90; side > 70; side -= 4) {
        XResizeWindow(server, window, side, side);
        XSync(server, False);
        present();
        glViewport(0, 0, side, side);
        glEnable(GL_SCISSOR_TEST);
        glScissor(0, 0, side, side - 20);
        clear_to(new_color());
        present();
    }
}

/* Prints how many pixels its text has, and where the text ends. */
/* With an argument, it also checks the glyphs that draw nothing. */
CASE(x_font) {
    open_window(None, None);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 77);
    glXUseXFont(XLoadFont(server, "fixed"), 0, 300, 1000);
    clear_to(0);
    glListBase(1000);
    glWindowPos2i(2, 20);
    glCallLists(5, GL_UNSIGNED_SHORT, (GLushort[]){'F', 'p', 'g', 0xe9, '%'});
    static Color seen[SIDE * SIDE];
    glReadPixels(0, 0, SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, seen);
    GLint position[4], row_length;
    glGetIntegerv(GL_CURRENT_RASTER_POSITION, position);
    glGetIntegerv(GL_UNPACK_ROW_LENGTH, &row_length);
    for (int at = 0; at < COUNT(seen); at++)
        if (seen[at] & 1) printf("%d ", at);
    printf("ends at %d\n", position[0]);
    /* Mesa 22's own lists do not move on for a blank glyph, or for one that the font lacks. */
    glCallLists(2, GL_UNSIGNED_SHORT, (GLushort[]){' ', 299});
    GLint moved[4];
    glGetIntegerv(GL_CURRENT_RASTER_POSITION, moved);
    REQUIRE(row_length == 77 && (!arguments[0] || moved[0] == position[0] + 12));
    present();
}

/* Sets its pointers once, where apitrace's replayer sets them before each draw. */
CASE(one_pointer_many_draws) {
    open_window(None, None);
    glEnableClientState(GL_VERTEX_ARRAY);
    glVertexPointer(2, GL_FLOAT, 0, (float[]){-1, -1, -.9, -1, -1, -.9});
    glEnableClientState(GL_COLOR_ARRAY);
    glColorPointer(4, GL_UNSIGNED_BYTE, 0, (Color[]){0xff0000ff, 0xff00ff00, 0xffff0000});
    for (int frame = 0; frame < 6; frame++) {
        clear_to(new_color());
        for (int draw = 0; draw < 200; draw++) glDrawArrays(GL_TRIANGLES, 0, 3);
        present();
    }
}

CASE(accumulation) {
    open_window(None, None);
    clear_to(new_color());
    glAccum(GL_LOAD, .5);
    glAccum(GL_RETURN, 1);
    present();
}

static void use_context(const int *attributes) {
    open_window(None, None);
    PFNGLXCREATECONTEXTATTRIBSARBPROC create = (void *)glXGetProcAddress((GLubyte *)"glXCreateContextAttribsARB");
    REQUIRE(glXMakeCurrent(server, window, create(server, window_config, NULL, True, attributes)));
}

/* GL 3.1 has no profiles, and drivers choose whether it has the fixed functions. */
CASE(gl_3_1) {
    use_context((int[]){GLX_CONTEXT_MAJOR_VERSION_ARB, 3, GLX_CONTEXT_MINOR_VERSION_ARB, 1, None});
    clear_to(new_color());
    cover();
    glGetError();
    pixel(1, 1);
    present();
}

CASE(no_error) {
    use_context((int[]){GLX_CONTEXT_MAJOR_VERSION_ARB, 3, GLX_CONTEXT_OPENGL_NO_ERROR_ARB, True, None});
    draw_frames(1);
}
