#include "decoder/symbols/parallel.h"

#include <glib.h>
#include <pthread.h>
#include <stdatomic.h>

#include "decoder/base/out_of_memory.h"

enum {
    MAX_HELPERS = 31,
    HELPER_STACK_SIZE = 8 << 20 /* the demangler recurses, and keeps its tables on the stack */
};

struct batch {
    parallel_job *job;
    void *context;
    size_t count;
    atomic_size_t next;
};

static void *work(void *argument)
{
    struct batch *batch = argument;
    out_of_memory_watch_thread();
    for (size_t index; (index = atomic_fetch_add(&batch->next, 1)) < batch->count;)
        batch->job(batch->context, index);
    return NULL;
}

void parallel_for(size_t count, parallel_job *job, void *context)
{
    struct batch batch = {.job = job, .context = context, .count = count};
    size_t wanted = count > 1 ? MIN(MIN(count, g_get_num_processors()) - 1, MAX_HELPERS) : 0;
    pthread_t helpers[MAX_HELPERS];
    pthread_attr_t attributes;
    size_t started = 0;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, HELPER_STACK_SIZE);
    while (started < wanted && pthread_create(&helpers[started], &attributes, work, &batch) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    work(&batch);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}
