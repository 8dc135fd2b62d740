/* Loads a plugin through a link that is gone by the time of the report. */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef PLUGIN
void *work(void)
{
    return malloc(11);
}
#else
int main(int argc, char **argv)
{
    void *plugin = argc > 1 && symlink(argv[1], "current.so") == 0 ? dlopen("./current.so", RTLD_NOW) : NULL;
    return !plugin || unlink("current.so") != 0 || !((void *(*)(void))dlsym(plugin, "work"))();
}
#endif
