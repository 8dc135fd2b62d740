/* Opens each library that it is given, and calls its `work` if it has one. */
#include <dlfcn.h>
#include <stddef.h>

#ifndef BINDING
#define BINDING RTLD_NOW
#endif

int main(int count, char **paths)
{
    for (int index = 1; index < count; index++) {
        void *library = dlopen(paths[index], BINDING);
        if (!library)
            return 1;
        void *(*work)(void) = (void *(*)(void))dlsym(library, "work");
        if (work)
            work();
#ifdef CLOSES
        dlclose(library);
#endif
    }
    return 0;
}
