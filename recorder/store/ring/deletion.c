#include "recorder/store/ring/deletion.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>

#include "recorder/format/control_word.h"
#include "recorder/os/memory.h"
#include "recorder/store/file/output.h"
#include "recorder/store/ring/ended_counts.h"

enum { BATCH_SIZE = 128 };

struct deletion_batch {
    long counter; /* RING_DELETED_FILE, locked; negative if it cannot be had */
    struct run_totals totals;
    unsigned count;
    struct {
        char name[NAME_MAX + 1];
        uint64_t id;
    } files[BATCH_SIZE];
};

/* On a full disk there may be no count and no totals, but deleting is what helps. */
static void begin(struct deletion *deletion)
{
    deletion->has_begun = true;
    long counter = os_call(SYS_openat, deletion->directory, RING_DELETED_FILE,
                           O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, OUTPUT_FILE_MODE);
    if (counter < 0 || os_call(SYS_flock, counter, LOCK_EX | LOCK_NB) != -EWOULDBLOCK)
        deletion->batch = memory_allocate(sizeof *deletion->batch);
    if (deletion->batch) {
        deletion->batch->counter = counter;
        run_totals_load(&deletion->batch->totals, deletion->directory);
    } else if (counter >= 0) {
        os_call(SYS_close, counter);
    }
}

static void count_deletion(long counter)
{
    uint64_t count = 0;
    os_call(SYS_pread64, counter, &count, sizeof count, 0);
    count++;
    if (os_limit(RLIMIT_FSIZE) >= sizeof count)
        os_call(SYS_pwrite64, counter, &count, sizeof count, 0);
}

/* The totals and the count come first, so that a reader never misses a file without knowing why. The
 * corrections go last, or a reader could find a process without them and take that for damage. */
static void delete_batch(struct deletion *deletion)
{
    struct deletion_batch *batch = deletion->batch;
    if (batch->count > 0 && batch->counter >= 0)
        run_totals_store(&batch->totals, deletion->directory);
    for (unsigned i = 0; i < batch->count; i++) {
        if (batch->counter >= 0)
            count_deletion(batch->counter);
        if (os_call(SYS_unlinkat, deletion->directory, batch->files[i].name, 0) != 0)
            continue;
        deletion->count++;
        char corrections[32];
        snprintf(corrections, sizeof corrections, "%016lx" CORRECTIONS_FILE_SUFFIX, batch->files[i].id);
        os_call(SYS_unlinkat, deletion->directory, corrections, 0);
    }
    batch->count = 0;
}

void deletion_add(struct deletion *deletion, const char *name, uint64_t id)
{
    if (!deletion->has_begun)
        begin(deletion);
    struct deletion_batch *batch = deletion->batch;
    if (!batch || !ended_counts_add(&batch->totals, deletion->directory, name))
        return;
    strcpy(batch->files[batch->count].name, name);
    batch->files[batch->count++].id = id;
    if (batch->count == BATCH_SIZE)
        delete_batch(deletion);
}

bool deletion_is_refused(const struct deletion *deletion)
{
    return deletion->has_begun && !deletion->batch;
}

uint64_t deletion_finish(struct deletion *deletion)
{
    struct deletion_batch *batch = deletion->batch;
    if (!batch)
        return 0;
    delete_batch(deletion);
    run_totals_free(&batch->totals);
    /* A child that another thread has forked meanwhile shares the lock, and closing would leave it held. */
    if (batch->counter >= 0) {
        os_call(SYS_flock, batch->counter, LOCK_UN);
        os_call(SYS_close, batch->counter);
    }
    memory_free(batch, sizeof *batch);
    return deletion->count;
}
