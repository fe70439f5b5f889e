/*
 * Keeps select() away from libfaketime, which shows the real time to whatever runs during that
 * call. Up to PostgreSQL 15 the postmaster forks its workers there, in a signal handler, and they
 * would see the real time for life.
 */
#include <sys/select.h>

extern int __select(int, fd_set *, fd_set *, fd_set *, struct timeval *);

int select(int count, fd_set *reads, fd_set *writes, fd_set *errors, struct timeval *timeout)
{
    return __select(count, reads, writes, errors, timeout);
}
