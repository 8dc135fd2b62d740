#include "decoder/symbols/debuginfod.h"

#include <dlfcn.h>
#include <unistd.h>

/* Loaded on demand: it brings in curl and TLS, which would slow every start of the command. */
#define CLIENT_LIBRARY "libdebuginfod.so.1"

typedef int find_function(void *client, const unsigned char *build_id, int size, char **path);

char *debuginfod_fetch(enum debuginfod_file kind, struct span build_id, struct problems *problems)
{
    const char *urls = g_getenv("DEBUGINFOD_URLS");
    if (!urls || !urls[strspn(urls, " ")] || build_id.size == 0)
        return NULL;
    void *library = dlopen(CLIENT_LIBRARY, RTLD_NOW);
    if (!library) {
        problems_add_note(problems, "DEBUGINFOD_URLS is set, but " CLIENT_LIBRARY " is not installed");
        return NULL;
    }
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    find_function *find = dlsym(library, kind == DEBUGINFOD_BINARY ? "debuginfod_find_executable"
                                                                   : "debuginfod_find_debuginfo");
    void *client = begin && end && find ? begin() : NULL;
    if (!client)
        return NULL;

    char *path = NULL;
    int descriptor = find(client, build_id.bytes, build_id.size, &path);
    end(client);
    if (descriptor < 0)
        return NULL;
    close(descriptor);
    return path;
}
