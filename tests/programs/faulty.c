/* Preloaded into glreel, it makes one function of the driver's fail. FAULT is "crash NAME N" or "hang NAME N", for the
   Nth call of NAME. With FAULT_IN_WORKER set, only a worker process fails. With FAULT_ONCE, it fails only if it can
   delete that file. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef long (*Function)(long, long, long, long, long, long);

static char how[16], name[64];
static int calls_left, is_spared;
static Function real, (*look_up)(const char *);

__attribute__((constructor)) static void start(int argc, char **argv) {
    sscanf(getenv("FAULT"), "%15s %63s %d", how, name, &calls_left);
    is_spared = getenv("FAULT_IN_WORKER") && (argc < 2 || strcmp(argv[1], "worker") != 0);
}

static long faulty(long a, long b, long c, long d, long e, long f) {
    if (--calls_left == 0 && (!getenv("FAULT_ONCE") || unlink(getenv("FAULT_ONCE")) == 0))
        strcmp(how, "crash") == 0 ? *(volatile int *)8 = 0 : pause();
    return real(a, b, c, d, e, f);
}

static Function get_proc_address(const char *wanted) {
    if (is_spared || strcmp(wanted, name) != 0) return look_up(wanted);
    real = look_up(wanted);
    return faulty;
}

void *dlsym(void *library, const char *symbol) {
    void *found = ((__typeof__(&dlsym))dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"))(library, symbol);
    if (strcmp(symbol, "eglGetProcAddress") != 0) return found;
    look_up = found;
    return get_proc_address;
}
