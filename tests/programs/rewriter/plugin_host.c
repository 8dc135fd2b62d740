/* Loads a plugin 50 times. Each time it is called here, and by a thread that is older than the plugin. */
#include <dlfcn.h>
#include <pthread.h>

#include "common.h"

enum { LOADS = 50 };

static pthread_barrier_t turn;
static long (*add)(long);

static void *use_each_load(void *unused)
{
    for (int i = 0; i < LOADS; i++) {
        pthread_barrier_wait(&turn);
        CHECK(add(2) == 2);
        pthread_barrier_wait(&turn);
    }
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    CHECK(count == 2 && pthread_barrier_init(&turn, NULL, 2) == 0);
    CHECK(pthread_create(&thread, NULL, use_each_load, NULL) == 0);
    for (int i = 0; i < LOADS; i++) {
        void *plugin = dlopen(arguments[1], RTLD_NOW);
        CHECK(plugin && (add = (long (*)(long))dlsym(plugin, "plugin_add")));
        pthread_barrier_wait(&turn);
        CHECK(add(1) == 1);
        pthread_barrier_wait(&turn);
        CHECK(dlclose(plugin) == 0);
    }
    CHECK(pthread_join(thread, NULL) == 0);
    puts(dlsym(RTLD_DEFAULT, "ZydisDecoderInit") ? "the decoder shows" : "the decoder is hidden");
    return 0;
}
