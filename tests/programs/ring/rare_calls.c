/* Takes orders from standard input, and answers each with a number when it is done.
 *
 *   slow ID MS   request(ID) sleeps that long, in nap
 *   long ID      request(ID) calls churn through several turns of a small ring
 *   stuck ID     another thread enters request(ID), fills a few blocks and waits, until "release"
 *   quick        2,000 quick requests
 *   uneven       as many, with other calls between them
 *   churn        fills a small ring several times, outside any request
 *   sandbox      forbids pread, on pain of death */
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <unistd.h>

#include "calls/calls.h"
#include "calls/forbid.h"

enum kind { QUICK, SLOW, LONG, STUCK };
enum { CHURN_STEPS = 400000, FEW_STEPS = 3000, QUICK_REQUESTS = 2000 };

static sem_t is_stuck, is_released;

#define STEP(name)              \
    KEEP static void name(void) \
    {                           \
        sink++;                 \
    }

STEP(north)
STEP(east)
STEP(south)
STEP(west)

/* Choices that cannot be compressed, so that a ring goes round on any machine. */
KEEP static void churn(int steps)
{
    static void (*const choices[])(void) = {north, east, south, west};
    static __thread uint64_t state;
    for (int step = 0; step < 4 * steps; step++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        choices[state >> 62]();
    }
}

KEEP static void nap(int ms)
{
    free(malloc(1234));
    usleep(1000 * (unsigned)ms);
}

KEEP static int request(int id, enum kind kind, int ms)
{
    if (kind == SLOW)
        nap(ms);
    churn(kind == LONG ? CHURN_STEPS : kind == STUCK ? FEW_STEPS : 1);
    if (kind == STUCK) {
        sem_post(&is_stuck);
        sem_wait(&is_released);
    }
    return -id;
}

static void *get_stuck(void *id)
{
    request((int)(intptr_t)id, STUCK, 0);
    return NULL;
}

int main(void)
{
    pthread_t thread = 0;
    REQUIRE(sem_init(&is_stuck, 0, 0) == 0 && sem_init(&is_released, 0, 0) == 0);
    for (char line[100]; fgets(line, sizeof line, stdin); puts("0"), fflush(stdout)) {
        char *rest = line + strcspn(line, " \n");
        int id = (int)strtol(rest, &rest, 10), ms = (int)strtol(rest, NULL, 10);
        if (strstr(line, "slow") || strstr(line, "long"))
            request(id, ms ? SLOW : LONG, ms);
        else if (strstr(line, "stuck"))
            REQUIRE(!pthread_create(&thread, NULL, get_stuck, (void *)(intptr_t)id) && !sem_wait(&is_stuck));
        else if (strstr(line, "release"))
            REQUIRE(!sem_post(&is_released) && !pthread_join(thread, NULL));
        else if (strstr(line, "churn"))
            churn(CHURN_STEPS);
        else if (strstr(line, "sandbox"))
            forbid(SYS_pread64);
        for (int count = 0; strstr(line, "quick") && count < QUICK_REQUESTS; count++)
            request(0, QUICK, 0);
        /* So that blocks end at every point of a request. */
        for (int count = 0; strstr(line, "uneven") && count < 2000; count++) {
            churn(count % 37);
            request(0, QUICK, 0);
        }
    }
    return 0;
}
