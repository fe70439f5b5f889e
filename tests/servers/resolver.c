/* A resolver for which the name slow.test means loopback, but only once the file $RESOLVED exists. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **result)
{
    __typeof__(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");

    if (name && strcmp(name, "slow.test") == 0) {
        while (access(getenv("RESOLVED"), F_OK) != 0)
            usleep(10000);
        name = "127.0.0.1";
    }
    return real(name, service, hints, result);
}
