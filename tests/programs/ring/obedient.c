/* Does what each line of its input says, and answers each with a line. It is idle in between. */
#include <libtrace/api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_BLOCKS = 100000 };

static void *blocks[MOST_BLOCKS];
static long block_count;

static void keep_block(void)
{
    blocks[block_count++] = malloc(1000); /* kept */
}

static void free_blocks(long count)
{
    while (count-- > 0)
        free(blocks[--block_count]);
}

static void churn(long count)
{
    for (unsigned long noise = 1; count-- > 0;) {
        noise = noise * 6364136223846793005 + 1442695040888963407;
        free(malloc(1 + (noise >> 54))); /* churned */
    }
}

/* The child takes over the input until it is told to quit. */
static long run_child(void)
{
    pid_t child = fork();
    if (child > 0)
        waitpid(child, NULL, 0);
    return getpid();
}

static long obey(const char *order, const char *argument, char **program)
{
    long count = strtol(argument, NULL, 10);
    if (strcmp(order, "keep") == 0) {
        while (count-- > 0)
            keep_block();
    } else if (strcmp(order, "free") == 0) {
        free_blocks(count);
    } else if (strcmp(order, "churn") == 0) {
        churn(count);
    } else if (strcmp(order, "fork") == 0) {
        return run_child();
    } else if (strcmp(order, "exec") == 0) {
        execl(program[0], program[0], "answer", NULL);
    } else if (strcmp(order, "quit") == 0) {
        exit(0);
    }
    return strcmp(order, "stop") == 0       ? libtrace_stop()
           : strcmp(order, "start") == 0    ? libtrace_start()
           : strcmp(order, "reset") == 0    ? libtrace_reset()
           : strcmp(order, "detach") == 0   ? libtrace_detach()
           : strcmp(order, "snapshot") == 0 ? libtrace_snapshot(argument)
                                            : 0;
}

int main(int argc, char **argv)
{
    setvbuf(stdin, NULL, _IONBF, 0);
    setvbuf(stdout, NULL, _IONBF, 0);
    if (argc > 1)
        puts("0");
    for (char line[4096]; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = 0;
        char *argument = line + strcspn(line, " ");
        if (*argument)
            *argument++ = 0;
        printf("%ld\n", obey(line, argument, argv));
    }
    return 0;
}
