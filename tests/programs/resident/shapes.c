/* Resident memory of known kinds and sizes. Usage: shapes STEP...
 * The step `wait` prints the pid, and goes on at the next line of input or its end. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MIB = 1 << 20, BLOCKS = 1 << 18, BLOCK_SIZE = 232, ONE_IN = 16, WORKERS = 4 };

static void *blocks[BLOCKS];
static char table[40 * MIB];
static void *volatile kept;
static char *title;
static struct timespec start;

static void *map(size_t size, int rights, int flags)
{
    return mmap(NULL, size, rights, flags | MAP_ANONYMOUS, -1, 0);
}

/* Every page keeps a survivor: 12,288 from one line, and 4,096 from another. */
static void fragment(void)
{
    for (int index = 0; index < BLOCKS; index++) {
        if (index % ONE_IN)
            blocks[index] = malloc(BLOCK_SIZE);
        else if (index < BLOCKS / 4 * 3)
            blocks[index] = malloc(BLOCK_SIZE); /* many survivors */
        else
            blocks[index] = malloc(BLOCK_SIZE); /* few survivors */
        memset(blocks[index], 1, BLOCK_SIZE);
    }
    for (int index = 0; index < BLOCKS; index++)
        if (index % ONE_IN)
            free(blocks[index]);
}

static void fill(void)
{
    for (int index = 0; index < BLOCKS; index++)
        blocks[index] = memset(malloc(BLOCK_SIZE), 1, BLOCK_SIZE); /* filled */
}

static void empty(void)
{
    for (int index = 0; index < BLOCKS; index++)
        free(blocks[index]);
}

/* Random sizes cannot be compressed, and so fill a ring. */
static void scatter(void)
{
    for (int index = 0; index < BLOCKS; index++)
        free(kept = malloc((size_t)random() % 30000));
}

static void top(void)
{
    kept = malloc(100000); /* on top */
}

/* The first event after the pause finds the size doubled, and takes a memory map. */
static void swell(void)
{
    kept = memset(malloc(40 * (size_t)MIB), 1, 40 * (size_t)MIB);
    usleep(50000);
}

static void release(void)
{
    free(kept);
}

static void shrink(void)
{
    kept = realloc(kept, MIB);
}

static void untouched(void)
{
    kept = malloc(200 * (size_t)MIB);
    kept = map(1024 * (size_t)MIB, PROT_NONE, MAP_PRIVATE | MAP_NORESERVE);
}

static void *use_stack(void *ready)
{
    char frame[6 * MIB];
    kept = memset(frame, 1, sizeof frame);
    pthread_barrier_wait(ready);
    for (;;)
        pause();
}

/* 40 MiB of static data, 30 of mappings next to a block of 10, 20 shared, 12 of a file and 6 of a stack. */
static void kinds(void)
{
    kept = memset(table, 1, sizeof table);
    kept = memset(map(30 * (size_t)MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE), 1, 30 * (size_t)MIB);
    kept = memset(malloc(10 * (size_t)MIB), 1, 10 * (size_t)MIB);
    kept = memset(map(20 * (size_t)MIB, PROT_READ | PROT_WRITE, MAP_SHARED), 1, 20 * (size_t)MIB);
    FILE *file = fopen("mapped", "w+");
    if (!file || fwrite(table, MIB, 12, file) != 12 || fflush(file) != 0)
        exit(1);
    kept = mmap(NULL, 12 * (size_t)MIB, PROT_READ, MAP_SHARED | MAP_POPULATE, fileno(file), 0);
    static pthread_barrier_t ready;
    pthread_barrier_init(&ready, NULL, 2);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 * (size_t)MIB);
    pthread_t thread;
    pthread_create(&thread, &attributes, use_stack, &ready);
    pthread_barrier_wait(&ready);
}

static void hold(int mebibytes)
{
    for (int index = 0; index < mebibytes * 16; index++)
        kept = memset(malloc(MIB / 16), 1, MIB / 16); /* held */
}

/* Returns once the worker has done its work. It lives as long as this process. */
static void start_worker(const char *name, char *shared, int mebibytes)
{
    int ready[2];
    char done;
    if (pipe(ready) != 0)
        exit(1);
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        strncpy(title, name, strlen(title));
        memset(shared, 1, 32 * (size_t)MIB);
        hold(mebibytes);
        close(ready[1]);
        for (;;)
            pause();
    }
    close(ready[1]);
    if (read(ready[0], &done, 1) != 0)
        exit(1);
}

/* 20 sessions end with 3 MiB each. Then four workers share 32 MiB; one holds 30 MiB, the others 1 each. */
static void serve(void)
{
    char *shared = map(32 * (size_t)MIB, PROT_READ | PROT_WRITE, MAP_SHARED);
    for (int session = 0; session < 20; session++) {
        if (fork() == 0) {
            hold(3);
            _exit(0);
        }
        wait(NULL);
    }
    for (int worker = 0; worker < WORKERS; worker++)
        start_worker(worker == 1 ? "worker: <b>bloated" : "worker: idle", shared, worker == 1 ? 30 : 1);
}

static void child(void)
{
    if (fork() == 0) {
        fill();
        _exit(0);
    }
    wait(NULL);
}

/* For longer than everything before it took, however slow that was. */
static void rest(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    usleep(20000 + ((now.tv_sec - start.tv_sec) * 1000000 + (now.tv_nsec - start.tv_nsec) / 1000));
    free(malloc(1));
}

static void wait_for_line(void)
{
    /* Not dprintf, whose buffer may still be live when the test has read the pid. */
    char line[16], letter;
    if (write(STDOUT_FILENO, line, snprintf(line, sizeof line, "%d\n", getpid())) < 0)
        exit(1);
    while (read(STDIN_FILENO, &letter, 1) == 1 && letter != '\n')
        continue;
}

static void *wait_and_exit(void *main_thread)
{
    pthread_join(*(pthread_t *)main_thread, NULL);
    wait_for_line();
    exit(0);
}

static void leave_main(void)
{
    static pthread_t main_thread, other;
    main_thread = pthread_self();
    pthread_create(&other, NULL, wait_and_exit, &main_thread);
    pthread_exit(NULL);
}

static void hide(void)
{
    prctl(PR_SET_DUMPABLE, 0);
}

/* Returns in a child, once its parent has ended. */
static void detach(void)
{
    pid_t parent = getpid();
    if (fork() != 0)
        _exit(3);
    while (getppid() == parent)
        usleep(1000);
}

static void die(void)
{
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } steps[] = {
        {"fragment", fragment}, {"fill", fill},           {"empty", empty},   {"top", top},
        {"swell", swell},       {"release", release},     {"shrink", shrink}, {"kinds", kinds},
        {"serve", serve},       {"untouched", untouched}, {"child", child},   {"leave_main", leave_main},
        {"hide", hide},         {"scatter", scatter},     {"detach", detach}, {"rest", rest},
        {"die", die},           {"wait", wait_for_line}};
    clock_gettime(CLOCK_MONOTONIC, &start);
    title = argv[0];
    for (int index = 1; index < argc; index++)
        for (size_t step = 0; step < sizeof steps / sizeof *steps; step++)
            if (strcmp(argv[index], steps[step].name) == 0)
                steps[step].run();
    return 0;
}
