/* slow_requests [REQUESTS [MS]]: a server with three causes of slow requests, all in the first 200,000.
 *
 *   a lock            ids 5000, 15000, ... 195000 wait in look_up for table_lock, which the thread "janitor"
 *                     holds in compact_table for 40 ms
 *   a blocking read   ids 70001 and 140002 wait 25 ms in load_record
 *   a rebuilt cache   id 123456 calls rebuild_cache, which makes 2,000 allocations
 *
 * Two things are slower still, and no fault: the first request opens the store, and the loop is idle in
 * wait_for_request before every 50,000th. A planted wait starts to count only once the server is asleep in
 * it, so no load on the machine shortens it. MS is added to the first wait of each kind, to set it above any
 * preemption. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#include "calls/calls.h"

enum { CACHE_ENTRIES = 2000, LOCK_US = 40000, READ_US = 25000, START_US = 80000, IDLE_MS = 100 };
enum chore { COMPACT, SEND_RECORD, STOP };

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t chore_given, chore_begun;
static enum chore chore;
static atomic_bool is_about_to_wait;
static int records[2], server_status;
static int extra_ms[STOP]; /* by chore */
static unsigned *cache[CACHE_ENTRIES];

static bool meets_lock(int id)
{
    return id < 200000 && id % 10000 == 5000;
}

static bool misses_record(int id)
{
    return id == 70001 || id == 140002;
}

static void await_sleeping_server(void)
{
    char status[512] = "";
    while (!atomic_exchange(&is_about_to_wait, false))
        usleep(1000);
    while (pread(server_status, status, sizeof status - 1, 0) > 0 && !strstr(status, ") S "))
        usleep(1000);
}

KEEP static void write_table(void)
{
    usleep(LOCK_US + 1000 * extra_ms[COMPACT]);
    extra_ms[COMPACT] = 0;
    NO_TAIL_CALL();
}

KEEP static void compact_table(void)
{
    pthread_mutex_lock(&table_lock);
    sem_post(&chore_begun);
    await_sleeping_server();
    write_table();
    pthread_mutex_unlock(&table_lock);
    NO_TAIL_CALL();
}

KEEP static void send_record(void)
{
    sem_post(&chore_begun);
    await_sleeping_server();
    usleep(READ_US + 1000 * extra_ms[SEND_RECORD]);
    extra_ms[SEND_RECORD] = 0;
    REQUIRE(write(records[1], "r", 1) == 1);
}

KEEP static void *janitor(void *unused)
{
    pthread_setname_np(pthread_self(), "janitor");
    while (sem_wait(&chore_given) == 0 && chore != STOP)
        (chore == COMPACT ? compact_table : send_record)();
    return unused;
}

KEEP static unsigned hash(unsigned value, int rounds)
{
    for (volatile int round = 0; round < rounds; round++)
        value = value * 2654435761U + (value >> 15);
    return value;
}

KEEP static void rebuild_cache(void)
{
    for (unsigned entry = 0; entry < CACHE_ENTRIES; entry++) {
        REQUIRE(cache[entry] = malloc(64));
        *cache[entry] = hash(entry, 8000);
    }
}

KEEP static void open_store(void)
{
    usleep(START_US);
    NO_TAIL_CALL();
}

KEEP static void load_record(void)
{
    char record;
    is_about_to_wait = true;
    REQUIRE(read(records[0], &record, 1) == 1);
}

KEEP static void look_up(int id)
{
    if (meets_lock(id))
        is_about_to_wait = true;
    pthread_mutex_lock(&table_lock);
    sink++;
    pthread_mutex_unlock(&table_lock);
    NO_TAIL_CALL();
}

KEEP static int handle_request(int id)
{
    if (id == 0)
        open_store();
    look_up(id);
    if (misses_record(id))
        load_record();
    if (id == 123456)
        rebuild_cache();
    /* Choices that cannot be compressed, so that a ring goes round on any machine. */
    for (unsigned choices = hash(id, 100) >> 28; choices > 0; choices--)
        sink += hash(id, 1);
    return id % 7;
}

KEEP static void wait_for_request(int id)
{
    if (meets_lock(id) || misses_record(id)) {
        chore = meets_lock(id) ? COMPACT : SEND_RECORD;
        sem_post(&chore_given);
        sem_wait(&chore_begun);
    }
    if (id % 50000 == 49999 && id < 200000)
        poll(NULL, 0, IDLE_MS);
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    int requests = argc > 1 ? atoi(argv[1]) : 200000;
    extra_ms[COMPACT] = extra_ms[SEND_RECORD] = argc > 2 ? atoi(argv[2]) : 0;
    pthread_t thread;
    server_status = open("/proc/thread-self/stat", O_RDONLY);
    REQUIRE(server_status >= 0 && pipe(records) == 0);
    REQUIRE(sem_init(&chore_given, 0, 0) == 0 && sem_init(&chore_begun, 0, 0) == 0);
    REQUIRE(pthread_create(&thread, NULL, janitor, NULL) == 0);
    for (int id = 0; id < requests; id++) {
        wait_for_request(id);
        handle_request(id);
    }
    chore = STOP;
    sem_post(&chore_given);
    return pthread_join(thread, NULL);
}
