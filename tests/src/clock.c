/*
 * Preloaded into a server, this adds an offset to its wall clock. The offset is a count of
 * milliseconds in the file SEGSEQ_TEST_CLOCK, which the test changes through its own mapping.
 *
 * PostgreSQL reads the clock in signal handlers, so reading it must not allocate or lock. That
 * rules out libfaketime, which corrupts the heap of a backend whose timer fires inside malloc.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static int (*real_clock_gettime)(clockid_t, struct timespec *);
static const _Atomic int64_t *offset_ms;

__attribute__((constructor)) static void attach(void)
{
    int file = open(getenv("SEGSEQ_TEST_CLOCK"), O_RDONLY);

    offset_ms = mmap(NULL, sizeof *offset_ms, PROT_READ, MAP_SHARED, file, 0);
    if (offset_ms == MAP_FAILED)
        abort();
    close(file);
    real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    /* Another library's constructor may run first. */
    if (!real_clock_gettime)
        attach();
    int status = real_clock_gettime(clock, now);

    if (status == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) {
        int64_t ms = now->tv_sec * INT64_C(1000) + now->tv_nsec / 1000000 + *offset_ms;

        now->tv_sec = ms / 1000;
        now->tv_nsec = ms % 1000 * 1000000 + now->tv_nsec % 1000000;
    }
    return status;
}

int gettimeofday(struct timeval *now, void *zone)
{
    struct timespec precise;
    int status = clock_gettime(CLOCK_REALTIME, &precise);

    TIMESPEC_TO_TIMEVAL(now, &precise);
    return status;
}

time_t time(time_t *copy)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    if (copy)
        *copy = now.tv_sec;
    return now.tv_sec;
}
