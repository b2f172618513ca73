/* Programs that want extensions which the recorder hides, or which few drivers have. */
#include "cases.h"

CASE(wants_none) {
    open_gl();
    REQUIRE(eglGetProcAddress("glGenBuffersARB"));
    draw_frames(1);
}

/* llvmpipe has the first, and not the second. */
CASE(looks_up) {
    REQUIRE(eglGetProcAddress("glCreateMemoryObjectsEXT") && eglGetProcAddress("glVDPAUInitNV"));
    wants_none();
}

#define CALL(name, ...) ((__typeof__(&name))eglGetProcAddress(#name))(__VA_ARGS__)

CASE(calls_rare_ones) {
    GLuint names[] = {11, 12};
    GLint status = GL_TRUE;
    open_gl();
    CALL(glWindowRectanglesEXT, GL_EXCLUSIVE_EXT, 2, guarded_copy((GLint[]){1, 2, 3, 4, 5, 6, 7, 8}, 32));
    CALL(glFramebufferSampleLocationsfvARB, GL_FRAMEBUFFER, 0, 2, guarded_copy((float[]){.25, .5, .75, 1}, 16));
    CALL(glColorSubTable, GL_COLOR_TABLE, 1, 3, GL_RGB, GL_UNSIGNED_BYTE, guarded(9));
    CALL(glGenOcclusionQueriesNV, 2, names);
    CALL(glGenFencesNV, 2, names);
    CALL(glSetFenceNV, names[0], GL_ALL_COMPLETED_NV);
    CALL(glGetFenceivNV, names[0], GL_FENCE_STATUS_NV, &status);
    CALL(glDeleteFencesNV, 2, names);
    glGetError();
    draw_frames(1);
}

#ifdef SEARCHES
CASE(searches) {
    wants_none();
    REQUIRE(!strstr((const char *)glGetString(GL_EXTENSIONS), "GL_AMD_pinned_memory"));
}
#endif
