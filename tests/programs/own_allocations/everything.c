/* Gives each part of the recorder something to allocate for. One thread runs at a time, so the recorder's
 * allocations come in the same order in every run. Usage: everything PLUGIN SCRIPT ROUNDS */
#include <dlfcn.h>
#include <errno.h>
#include <lauxlib.h>
#include <libtrace/api.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile kept;

static int descend(int depth)
{
    if (depth > 0)
        return descend(depth - 1) + 1;
    kept = malloc(100);
    return 0;
}

static void handle(int number)
{
    kept = malloc(number);
}

static void *work(void *unused)
{
    static char pool[64];
    errno = EDOM;
    void *pages = mmap(NULL, 1 << 16, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    free(realloc(malloc(10), 1000));
    libtrace_pool_allocated(pool, sizeof pool);
    libtrace_pool_freed(pool);
    libtrace_event("work", 4);
    int depth = descend(100);
    raise(SIGUSR1);
    munmap(pages, 1 << 16);
    printf("depth %d, errno %d\n", depth, errno);
    return unused;
}

static void work_in_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
}

static void use_plugin(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    void *(*make)(int) = (void *(*)(int))dlsym(plugin, "plugin_make");
    printf("plugin %d\n", make(33) != NULL);
    dlclose(plugin);
}

static void run_script(const char *path)
{
    lua_State *lua = luaL_newstate();
    int failed = luaL_dofile(lua, path);
    printf("script %d %s\n", failed, lua_tostring(lua, -1));
    lua_close(lua);
}

/* Sizes that cannot be compressed, to fill a ring. */
static void churn(int rounds)
{
    unsigned seed = 1;
    for (int i = 0; i < rounds; i++)
        free(kept = malloc(1 + rand_r(&seed) % 60000));
}

int main(int count, char **arguments)
{
    if (count != 4)
        return 2;
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGUSR1, handle);
    work(NULL);
    work_in_thread();
    use_plugin(arguments[1]);
    use_plugin(arguments[1]);
    run_script(arguments[2]);
    libtrace_mark("fork");
    if (fork() == 0) {
        work_in_thread();
        run_script(arguments[2]);
        exit(5);
    }
    int status;
    wait(&status);
    printf("child %d\n", status);
    churn(atoi(arguments[3]));
    return 7;
}
