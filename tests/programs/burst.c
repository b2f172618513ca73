/* Preloaded into glreel, it stands for a burst of load: while the file `burst` exists, every look at the clock finds it a
   second later. */
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    static long lost_seconds;
    int result = syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_MONOTONIC) {
        now->tv_sec += __atomic_add_fetch(&lost_seconds, access("burst", F_OK) == 0, __ATOMIC_RELAXED);
    }
    return result;
}
