/* Replaces a function by patching its entry, as mocking libraries do: usage `self_patch WAY`. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The patched function shares its page with its neighbours, and the rest of the program is on others. */
#define NEAR __attribute__((noinline, noipa, section("near")))
#define APART __attribute__((noinline, noipa, aligned(PAGE)))

enum { PAGE = 4096, JUMP_SIZE = 5, FAR_JUMP_SIZE = 13, THREADS = 3 };

static const char *way;
static atomic_bool is_done;
static atomic_int wrong_answers, rounds;

static APART NEAR int base(void)
{
    return 1;
}

static NEAR int sensor(void)
{
    return base() + base() + base() - 2;
}

static NEAR int neighbour(int kind)
{
    switch (kind) {
    case 0:
        return base();
    case 1:
        return base() + base();
    case 2:
        return base() * 3;
    case 3:
        return base() << 2;
    case 4:
        return base() + 4;
    default:
        return 6;
    }
}

static APART int fake_sensor(void)
{
    return 42; /* runs 2 */
}

static APART int reading(void)
{
    return sensor();
}

static bool is_way(const char *name)
{
    return strcmp(way, name) == 0;
}

static void protect(int protection)
{
    void *page = (void *)((uintptr_t)sensor & -(uintptr_t)PAGE);
    if (is_way("syscall") ? syscall(SYS_mprotect, page, PAGE, protection) : mprotect(page, PAGE, protection))
        exit(1);
}

static void write_code(const uint8_t *bytes, size_t size)
{
    if (is_way("pwrite") || is_way("lseek")) {
        int memory = open("/proc/self/mem", O_RDWR);
        if (is_way("pwrite") ? pwrite(memory, bytes, size, (off_t)sensor) < 0
                             : lseek(memory, (off_t)sensor, SEEK_SET) < 0 || write(memory, bytes, size) < 0)
            puts("this kernel lets no process write to its code");
        close(memory);
        return;
    }
    protect(PROT_READ | PROT_WRITE | PROT_EXEC);
    void *volatile code = (void *)sensor;
    memcpy(code, bytes, size);
    if (!is_way("left_writable"))
        protect(PROT_READ | PROT_EXEC);
}

static void *call_neighbour(void *unused)
{
    for (int kind = 0; !is_done; kind = (kind + 1) % 6, rounds++)
        wrong_answers += neighbour(kind) != kind + 1;
    return unused;
}

static bool is_mapped_from_file(void)
{
    char line[1024], *rest = NULL;
    bool found = false;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        if (strtoull(line, &rest, 16) <= (uintptr_t)sensor &&
            strtoull(rest + 1, NULL, 16) > (uintptr_t)sensor)
            found = strchr(line, '/') != NULL;
    fclose(maps);
    return found;
}

int main(int count, char **arguments)
{
    way = arguments[count - 1];
    pthread_t threads[THREADS];
    int thread_count = is_way("threads") ? THREADS : 0;
    for (int i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, call_neighbour, NULL);
    while (thread_count && rounds < 1000)
        sched_yield();

    uint8_t saved[FAR_JUMP_SIZE], jump[JUMP_SIZE] = {0xe9};
    size_t saved_size = is_way("saves_more") ? FAR_JUMP_SIZE : JUMP_SIZE;
    int32_t distance = (int32_t)((intptr_t)fake_sensor - (intptr_t)sensor - JUMP_SIZE);
    memcpy(jump + 1, &distance, sizeof distance);
    int (*volatile indirect)(void) = sensor;
    memcpy(saved, (const void *)indirect, saved_size);
    printf("%d", reading());
    write_code(jump, sizeof jump);
    printf(" %d %d", reading(), indirect());
    write_code(saved, saved_size);
    printf(" %d %d %d\n", reading(), indirect(), neighbour(3));

    is_done = true;
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    printf("%d wrong, %s\n", wrong_answers, is_mapped_from_file() ? "from its file" : "anonymous");
    fflush(stdout);
    if (is_way("fork") && fork() == 0)
        _exit(reading() != 1);
    wait(NULL);
    return 0;
}
