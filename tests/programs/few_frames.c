/* Preloaded into glxgears, which asks for events before each frame, to end it after five. A signal would not do: apitrace
   loses its whole file if one arrives while it writes a call. */
#include <stdlib.h>

int XPending(void *display) {
    static int frames;
    (void)display;
    if (frames++ == 5)
        exit(0);
    return 0;
}
