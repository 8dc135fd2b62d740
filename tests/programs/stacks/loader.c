/* Uses the loader in the ways that a hook can disturb. Its plugins are found by RUNPATH alone. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>

#include "process/scenario.h"

static sem_t inside, allocated;

static void before_constructors(void)
{
    CHECK(malloc(2001));
}

__attribute__((section(".preinit_array"), used)) static void (*const first)(void) = before_constructors;

static void reload(void)
{
    for (int i = 0; i < 300; i++) {
        void *plugin = dlopen(i % 2 ? "second.so" : "$ORIGIN/plugins/first.so", RTLD_NOW);
        CHECK(plugin);
        void *(*allocate)(size_t) = dlsym(plugin, "allocate");
        for (int j = 0; j < 20; j++)
            free(allocate(2002 + i % 2));
        CHECK(dlclose(plugin) == 0);
    }
}

static void pending_error(void)
{
    CHECK(!dlopen("absent.so", RTLD_NOW));
    free(valloc(2004));
    free(aligned_alloc(64, 64));
    const char *error = dlerror();
    CHECK(error && strstr(error, "absent.so") && !dlerror());
}

static void *allocate_meanwhile(void *unused)
{
    sem_wait(&inside);
    free(strndup(own_path, 10));
    free(malloc(2005));
    sem_post(&allocated);
    return unused;
}

static int wait_for_other_thread(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)info, (void)size, (void)context;
    free(malloc(2006));
    sem_post(&inside);
    sem_wait(&allocated);
    return 1;
}

static void lock_held(void)
{
    pthread_t thread;
    CHECK(sem_init(&inside, 0, 0) == 0 && sem_init(&allocated, 0, 0) == 0);
    CHECK(pthread_create(&thread, NULL, allocate_meanwhile, NULL) == 0);
    dl_iterate_phdr(wait_for_other_thread, NULL);
    CHECK(pthread_join(thread, NULL) == 0);
}

static void foreign_names(void)
{
    const char *names[] = {"sdallocx", "mallocx",       "mi_malloc",     "tc_malloc",
                           "_Znwm",    "unw_backtrace", "_Unwind_Resume"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        CHECK(!dlsym(RTLD_DEFAULT, names[i]));
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {SCENARIO(reload), SCENARIO(pending_error),
                                                SCENARIO(lock_held), SCENARIO(foreign_names)};
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (count == 2 && strcmp(arguments[1], scenarios[i].name) == 0)
            scenarios[i].run();
    return 0;
}
