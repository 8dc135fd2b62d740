/* Has no fault that a sanitizer could find. Uses threads, every allocation function, the loader and a child.
 */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef OWN_OPTIONS
const char *__asan_default_options(void)
{
    return "exitcode=42";
}
#endif

static void churn(int round)
{
    void *volatile block = malloc(10 + round); /* in each round */
    free(block);
}

static void *run_thread(void *unused)
{
    for (int round = 0; round < 2000; round++)
        churn(round);
    return unused;
}

static void every_function(void)
{
    void *blocks[] = {calloc(10, 100),
                      realloc(malloc(1000), 1001),
                      reallocarray(NULL, 10, 100),
                      memalign(64, 1000),
                      aligned_alloc(64, 1024),
                      valloc(1000),
                      NULL};
    if (posix_memalign(&blocks[6], 64, 1000) != 0)
        abort();
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        free(blocks[i]);
}

int main(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, run_thread, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    every_function();
    static jmp_buf place;
    if (!setjmp(place))
        longjmp(place, 1);
    if (!dlopen("libresolv.so.2", RTLD_NOW))
        return 1;
    int status;
    if (fork() == 0)
        _exit(3);
    wait(&status);
    printf("%x %x\n", status, system("exit 4"));
    return 0;
}
