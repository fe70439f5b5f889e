/*
 * Preloaded into a server, this remembers how to take back each write to the write-ahead log that
 * has not been synced. Before such a write, it appends the bytes that will be overwritten to the
 * file SEGSEQ_TEST_UNSYNCED. A sync empties that file. power.rs reads it to cut the power.
 *
 * One file serves all segments, as PostgreSQL syncs a segment before it writes to the next. One
 * process at a time writes or syncs the log, so the file needs no lock. Nothing is really synced.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define NAME_LENGTH 24
/* Long enough for some cuts to fall between a write and the end of its sync. */
#define SYNC_MICROSECONDS 200

/* The old bytes follow it in the file. */
struct record {
    char segment[NAME_LENGTH];
    uint64_t offset;
    uint64_t length;
};

static int unsynced = -1;

__attribute__((constructor)) static void attach(void)
{
    unsynced = open(getenv("SEGSEQ_TEST_UNSYNCED"), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (unsynced < 0)
        abort();
}

/* Whether the file is a segment of the log. If so, this fills in its name. */
static int is_segment(int file, struct record *record)
{
    char link[32], path[PATH_MAX];

    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    ssize_t length = readlink(link, path, sizeof path - 1);
    path[length < 0 ? 0 : length] = 0;
    const char *name = strstr(path, "/pg_wal/");
    if (!name)
        return 0;
    name += strlen("/pg_wal/");
    if (strlen(name) != NAME_LENGTH || strspn(name, "0123456789ABCDEF") != NAME_LENGTH)
        return 0;
    memcpy(record->segment, name, NAME_LENGTH);
    return 1;
}

ssize_t pwrite(int file, const void *bytes, size_t length, off_t offset)
{
    struct record record = {.offset = offset, .length = length};

    if (is_segment(file, &record)) {
        struct iovec parts[] = {{&record, sizeof record}, {calloc(length, 1), length}};

        if (pread(file, parts[1].iov_base, length, offset) < 0
            || writev(unsynced, parts, 2) != (ssize_t) (sizeof record + length))
            abort();
        free(parts[1].iov_base);
    }
    return syscall(SYS_pwrite64, file, bytes, length, offset);
}

/* Recovery calls this first. It also drops a record that a killed process left half written. */
int syncfs(int file)
{
    (void) file;
    usleep(SYNC_MICROSECONDS);
    return ftruncate(unsynced, 0);
}

int fsync(int file)
{
    struct record record;

    return is_segment(file, &record) ? syncfs(file) : 0;
}

int fdatasync(int file)
{
    return fsync(file);
}
