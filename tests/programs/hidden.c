/* Programs that want extensions which the recorder hides. */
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

#ifdef SEARCHES
CASE(searches) {
    wants_none();
    REQUIRE(!strstr((const char *)glGetString(GL_EXTENSIONS), "GL_AMD_pinned_memory"));
}
#endif
