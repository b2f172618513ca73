/* Frames that show a window's samples and its sRGB encoding. Include after cases.h. */

static inline void draw_slope(void) {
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

static inline void draw_encoded_grey(void) {
    glColor3ub(128, 128, 128);
    cover();
    SHOWS(0xff808080);
    glEnable(GL_FRAMEBUFFER_SRGB);
    cover();
    REQUIRE((pixel(1, 1) & 255) > 180);
    present();
}
