/* A JIT compiler whose code calls malloc. It puts a second function where the first was, and describes both.
 * Usage: tiny_jit jitdump|map|killed */
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, LOAD = 0, DEBUG = 2, PAUSE_US = 100000 };

/* push %rbp; mov %rsp,%rbp; call *%rsi; pop %rbp; ret */
static const uint8_t machine_code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};

static FILE *out;
static int writes_jitdump;

static void put(uint64_t value, size_t size)
{
    fwrite(&value, size, 1, out);
}

static void put_record(uint32_t kind, size_t size)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    put(kind, 4);
    put(16 + size, 4);
    put((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec, 8);
}

static void describe(uintptr_t address, const char *name, uint32_t line)
{
    static const char file[] = "program.toy";
    if (!writes_jitdump) {
        fprintf(out, "%lx %zx %s\n", address, sizeof machine_code, name);
        return;
    }
    put_record(DEBUG, 32 + sizeof file);
    put(address, 8), put(1, 8), put(address + 4, 8), put(line, 8);
    fwrite(file, sizeof file, 1, out);
    put_record(LOAD, 40 + strlen(name) + 1 + sizeof machine_code);
    put(0, 8), put(address, 8), put(address, 8), put(sizeof machine_code, 8), put(line, 8);
    fwrite(name, strlen(name) + 1, 1, out);
    fwrite(machine_code, sizeof machine_code, 1, out);
}

static void compile_and_run(uint8_t *place, const char *name, uint32_t line, size_t size)
{
    memcpy(place, machine_code, sizeof machine_code);
    describe((uintptr_t)place, name, line);
    fflush(out);
    usleep(PAUSE_US);
    ((void *(*)(size_t, void *(*)(size_t)))place)(size, malloc);
    usleep(PAUSE_US);
}

int main(int count, char **arguments)
{
    char path[64];
    writes_jitdump = strcmp(arguments[count - 1], "jitdump") == 0;
    snprintf(path, sizeof path, writes_jitdump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    out = fopen(path, "w+");
    uint8_t *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!out || code == MAP_FAILED || write(STDOUT_FILENO, path, strlen(path)) < 0)
        return 1;
    if (writes_jitdump) {
        put(0x4a695444, 4), put(1, 4), put(40, 8), put(0, 8), put(0, 8), put(0, 8);
        if (mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fileno(out), 0) == MAP_FAILED || chdir("/") != 0)
            return 1;
    }
    compile_and_run(code, "first", 10, 1001);
    compile_and_run(code, "second", 20, 1002);
    compile_and_run(code + 64, "steady one", 30, 1003);
    if (strcmp(arguments[count - 1], "killed") == 0)
        raise(SIGKILL);
    return 0;
}
