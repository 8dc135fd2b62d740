/* Usage: loader SCENARIO SCRIPT PLUGIN... Runs each plugin's main, and unloads it before the next. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    for (int i = 3; i < count; i++) {
        void *plugin = dlopen(arguments[i], RTLD_NOW | RTLD_LOCAL);
        if (!plugin) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
        ((int (*)(int, char **))dlsym(plugin, "main"))(3, arguments);
        dlclose(plugin);
    }
    return 0;
}
