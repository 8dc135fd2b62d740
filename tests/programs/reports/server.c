/* A server with a large cache that levels off, heavy churn and, if asked, a small leak. Every allocation
 * goes through two layers of wrappers whose names give nothing away.
 *
 * Usage: server REQUESTS [leak] [tidy] [small] [random] [paced] [idle] [wait]
 *   tidy    frees everything at exit, the leak too
 *   small   keeps the cache small however many requests there are
 *   random  fills the cache by random keys, so that it levels off slowly
 *   paced   sleeps now and then
 *   idle    goes on for as long again with nothing but a timer
 *   wait    prints a line and serves slowly until stdin closes */
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline)) static

enum { ENTRY_SIZE = 4096, QUEUE_LENGTH = 300, LEAK_PERIOD = 25 };

struct note {
    struct note *next;
};

static void **cache;
static size_t cache_slots;
static void *queue[QUEUE_LENGTH];
static struct note *notes;
static unsigned long state = 88172645463325252;
static char **options;

static bool wants(const char *word)
{
    for (char **option = options; *option; option++)
        if (strcmp(*option, word) == 0)
            return true;
    return false;
}

static unsigned long next_random(void)
{
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state >> 8;
}

APART void *obtain(unsigned size)
{
    void *block = malloc(size); /* the inner wrapper */
    if (!block)
        abort();
    return block;
}

APART void *fresh(unsigned size)
{
    void *block = obtain(size); /* the outer wrapper */
    memset(block, 0, 8);
    return block;
}

APART void cache_put(size_t slot)
{
    free(cache[slot]);
    cache[slot] = fresh(ENTRY_SIZE - 512 + next_random() % 1024); /* the cache */
}

APART void enqueue(long request)
{
    free(queue[request % QUEUE_LENGTH]);
    queue[request % QUEUE_LENGTH] = fresh(16 + next_random() % 2000); /* the queue */
    if (next_random() % 1000 == 0) {
        for (size_t index = 0; index < QUEUE_LENGTH; index++) {
            free(queue[index]);
            queue[index] = NULL;
        }
    }
}

APART void take_note(void)
{
    struct note *note = fresh(48); /* the leak */
    note->next = notes;
    notes = note;
}

APART void parse(void)
{
    for (int part = 0; part < 3; part++)
        free(fresh(64 + next_random() % 500)); /* the churn */
}

static void serve(long request, bool leaks, bool is_random)
{
    parse();
    cache_put((is_random ? next_random() : (size_t)request) % cache_slots);
    enqueue(request);
    if (leaks && request % LEAK_PERIOD == 0)
        take_note(); /* the leak's caller */
}

static void tidy_up(void)
{
    for (size_t slot = 0; slot < cache_slots; slot++)
        free(cache[slot]);
    for (size_t index = 0; index < QUEUE_LENGTH; index++)
        free(queue[index]);
    while (notes) {
        struct note *next = notes->next;
        free(notes);
        notes = next;
    }
    free(cache);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    options = argv + 2;
    long requests = atol(argv[1]);
    bool leaks = wants("leak"), is_random = wants("random"), is_paced = wants("paced");
    cache_slots = wants("small") ? 500 : (size_t)requests / 8;
    cache = calloc(cache_slots, sizeof *cache);
    for (long request = 0; request < requests; request++) {
        serve(request, leaks, is_random);
        if (is_paced && request % (requests / 300) == 0)
            usleep(1000);
    }
    for (int tick = 0; wants("idle") && tick < 100; tick++) {
        free(fresh(100));
        usleep(4000);
    }
    if (wants("wait")) {
        puts("serving");
        fflush(stdout);
        for (long request = 0; poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 1) == 0;)
            for (int burst = 0; burst < 100; burst++)
                serve(request++, leaks, is_random);
    }
    if (wants("tidy"))
        tidy_up();
    return 0;
}
