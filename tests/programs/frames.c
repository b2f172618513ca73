/* Plain frames on EGL, for the tests of how a program is linked, started and ended. */
#include "cases.h"
#include <signal.h>
#include <sys/wait.h>

/* Draws as many frames as its argument says, or three. */
CASE(gl) {
    open_gl();
    draw_frames(arguments[0] ? atoi(arguments[0]) : 3);
}

CASE(es) {
    open_es(atoi(arguments[0]));
    draw_frames(3);
}

static void swap_with_damage(void) {
    PFNEGLSWAPBUFFERSWITHDAMAGEKHRPROC found = (void *)eglGetProcAddress("eglSwapBuffersWithDamageKHR");
    REQUIRE(found(display, surface, (EGLint[]){0, 0, 8, 8}, 1));
}

CASE(damage) {
    present = swap_with_damage;
    gl();
}

CASE(only_finishes) {
    present = glFinish;
    gl();
}

CASE(only_reads) {
    open_gl();
    Color color = clear_to(new_color());
    REQUIRE(pixel(1, 1) == color);
}

CASE(refused_context) {
    display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    REQUIRE(eglInitialize(display, NULL, NULL));
    REQUIRE(!eglCreateContext(display, NULL, NULL, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 9, EGL_NONE}));
}

/* Ends inside its sixth frame, by the signal that its argument names or, for 0, by `_exit`. */
CASE(dies) {
    open_gl();
    draw_frames(5);
    clear_to(new_color());
    raise(atoi(arguments[0]));
    _exit(7);
}

CASE(crashes_in_the_driver) {
    open_gl();
    draw_frames(5);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, guarded(0));
    glEnableVertexAttribArray(0);
    glDrawArrays(GL_TRIANGLES, 0, 3);
}

CASE(changes_folder) {
    REQUIRE(!chdir("/") && !clearenv());
    for (int descriptor = 3; descriptor < 1024; descriptor++) close(descriptor);
    gl();
}

static void wait_for(pid_t child) {
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

CASE(forks_without_gl) {
    open_gl();
    draw_frames(2);
    pid_t child = fork();
    if (!child) _exit(system("true"));
    wait_for(child);
    draw_frames(2);
}

CASE(forks_and_both_draw) {
    pid_t child = fork();
    open_gl();
    draw_frames(child ? 4 : 2);
    if (child) wait_for(child);
}

CASE(restarts_itself) {
    open_gl();
    draw_frames(2);
    execl("/proc/self/exe", "frames", "gl", "4", NULL);
    REQUIRE(!"exec");
}

/* Draws a frame that uploads a megabyte which does not compress. */
static void draw_heavy_frame(void) {
    static uint32_t noise[1 << 18];
    for (int at = 0; at < COUNT(noise); at++) noise[at] = random();
    new_buffer(GL_ARRAY_BUFFER, sizeof noise, noise);
    draw_frames(1);
}

/* For each line of its input, which is a count and `h` if the frames are heavy, draws them and answers. */
CASE(on_demand) {
    char line[32];
    open_gl();
    while (fgets(line, sizeof line, stdin)) {
        for (int left = atoi(line); left > 0; left--) strchr(line, 'h') ? draw_heavy_frame() : draw_frames(1);
        puts("drawn");
        fflush(stdout);
    }
}
