/* Builds a hash table of ten million blocks, 1 GB in all, and says "ready". Until the end of its input it
 * then watches the clock, and prints the longest time for which it did not run, in seconds. */
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ENTRIES = 5000000, BUCKETS = 1 << 21, VALUE_SIZE = 152, LOST_ONE_IN = 1000 };

struct entry {
    struct entry *next;
    char *value;
    uint64_t key, words[3];
};

static struct entry **volatile table;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(void)
{
    uint64_t key = 1;
    table = calloc(BUCKETS, sizeof(void *));
    for (long count = 0; count < ENTRIES; count++) {
        key = key * 6364136223846793005U + 1442695040888963407U;
        struct entry *volatile entry = malloc(sizeof *entry), **bucket = &table[(key >> 33) % BUCKETS];
        *entry = (struct entry){*bucket, memset(malloc(VALUE_SIZE), 'v', VALUE_SIZE), key, {0}};
        if (count % LOST_ONE_IN != 0)
            *bucket = entry;
    }
    puts("ready");
    fflush(stdout);
    double longest = 0;
    for (double before = now(), after; poll(&(struct pollfd){0, POLLIN, 0}, 1, 1) == 0; before = after) {
        after = now();
        longest = after - before > longest ? after - before : longest;
    }
    printf("%f\n", longest);
    return 0;
}
