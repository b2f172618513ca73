/* X windows: their sizes and formats, and the ways to show a frame in one. */
#include "cases.h"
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
    GLint samples;
    glGetIntegerv(GL_SAMPLES, &samples);
    clear_to(0);
    /* Along a slope, samples are covered that the centres of their pixels are not. */
    glBegin(GL_TRIANGLES);
    glVertex2f(-1, -1), glVertex2f(1, -1), glVertex2f(1, .3);
    glEnd();
    REQUIRE(samples == 4 && pixel(60, 2) == 0xffffffff && pixel(2, 60) == 0xff000000);
    present();
}

CASE(srgb) {
    open_window(GLX_FRAMEBUFFER_SRGB_CAPABLE_ARB, True);
    glColor3ub(128, 128, 128);
    cover();
    SHOWS(0xff808080);
    glEnable(GL_FRAMEBUFFER_SRGB);
    cover();
    REQUIRE((pixel(1, 1) & 255) > 180);
    present();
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
