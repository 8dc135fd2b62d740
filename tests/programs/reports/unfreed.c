/* Ways to end with live blocks. Usage: unfreed SCENARIO */
#include <iconv.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : abort())

enum { BLOCKS = 200, SIZE = 1000 };

static void *volatile kept;

static void lose(int count)
{
    for (int index = 0; index < count; index++)
        kept = malloc(SIZE);
}

/* The child lives until its parent has gone. It holds stdout, so that whoever reads that waits for both. */
static void start_child(const char *program)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    if (fork() > 0)
        return;
    close(ends[1]);
    CHECK(dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
    if (program)
        execlp(program, program, (char *)NULL);
    char byte;
    _exit(read(STDIN_FILENO, &byte, 1) != 0);
}

static void program_outlives(void)
{
    lose(BLOCKS);
    start_child("cat");
}

static void fork_outlives(void)
{
    lose(BLOCKS / 2);
    start_child(NULL);
    lose(BLOCKS / 2);
}

static void becomes_daemon(void)
{
    lose(BLOCKS);
    start_child(NULL);
    lose(1);
}

static void converter_open(void)
{
    kept = iconv_open("UTF-8", "ISO-8859-1");
}

static void converter_closed(void)
{
    for (int index = 0; index < BLOCKS; index++)
        CHECK(iconv_close(iconv_open("UTF-8", "ISO-8859-1")) == 0);
}

static void streams(void)
{
    for (int index = 0; index < BLOCKS; index++)
        CHECK(fgetc(fopen("/dev/zero", "r")) == 0);
}

static void variables(void)
{
    char value[SIZE];
    for (int index = 0; index < BLOCKS; index++) {
        snprintf(value, sizeof value, "%0*d", SIZE - 1, index);
        CHECK(setenv("STATE", value, 1) == 0);
    }
}

static void set_up_in_children(void)
{
    for (int index = 0; index < 8; index++) {
        if (fork() == 0) {
            CHECK(setlocale(LC_ALL, "C.UTF-8") && setenv("STATE", "1", 1) == 0 && puts("ready") >= 0);
            exit(0);
        }
        CHECK(wait(NULL) > 0);
    }
}

int main(int argc, char **argv)
{
#define SCENARIO(name) \
    {                  \
#name, name    \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(program_outlives), SCENARIO(fork_outlives),     SCENARIO(becomes_daemon),
                     SCENARIO(converter_open),   SCENARIO(converter_closed),  SCENARIO(streams),
                     SCENARIO(variables),        SCENARIO(set_up_in_children)};
    for (size_t index = 0; argc == 2 && index < sizeof scenarios / sizeof *scenarios; index++) {
        if (strcmp(argv[1], scenarios[index].name) == 0) {
            scenarios[index].run();
            return 0;
        }
    }
    return 2;
}
