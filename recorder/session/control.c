#include "recorder/session/control.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "recorder/base/control_change.h"
#include "recorder/base/guarded_word.h"
#include "recorder/hits/hit_control.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/state/recording.h"
#include "recorder/store/file/first_image.h"
#include "recorder/store/file/regions.h"

static struct os_lock lock;

static uint64_t *find_corrections(const struct region *counters)
{
    for (const struct region *region = regions_newest(); region != counters; region = region->next) {
        if (region->kind == REGION_CORRECTIONS &&
            region_header_of(region->data)->labels[0] == counters->number)
            return region->data;
    }
    return NULL;
}

static bool provide_corrections(const struct region *regions)
{
    for (const struct region *region = regions; region; region = region->next) {
        if (region->kind < REGION_RING_FIRST && !find_corrections(region) &&
            !region_map((enum region_kind)REGION_CORRECTIONS, region->number, 0,
                        region->size + sizeof(uint64_t), NULL))
            return false;
    }
    return true;
}

/* Also zeroes those that a reset from outside has outdated, as their number is about to be overwritten. */
static void begin_change(const struct region *regions, uint64_t before)
{
    for (const struct region *region = regions; region; region = region->next) {
        uint64_t *corrections = region->kind < REGION_RING_FIRST ? find_corrections(region) : NULL;
        if (!corrections)
            continue;
        uint64_t resets = atomic_exchange((_Atomic uint64_t *)corrections, CORRECTIONS_CHANGING);
        if (resets != control_resets_of(before))
            memset(corrections + 1, 0, region->size);
    }
}

static void finish_change(const struct region *regions, uint64_t before, uint64_t after)
{
    for (const struct region *region = regions; region; region = region->next) {
        uint64_t *corrections = region->kind < REGION_RING_FIRST ? find_corrections(region) : NULL;
        if (!corrections)
            continue;
        const volatile uint64_t *counters = region->data;
        for (size_t index = 0; before != after && index < region->size / sizeof *counters; index++) {
            uint64_t correction = control_correct(corrections[1 + index], counters[index], before, after);
            /* Most stay zero, and their pages clean. */
            if (correction != corrections[1 + index])
                corrections[1 + index] = correction;
        }
        atomic_store((_Atomic uint64_t *)corrections, control_resets_of(after));
    }
}

static bool apply(struct image_status *status, enum control_action action)
{
    const struct region *regions = regions_newest();
    for (;;) {
        uint64_t word = status->control, before = guarded_value(word), after = control_after(before, action);
        if (after == before)
            return control_state_of(before) != CONTROL_DETACHED;
        if (!provide_corrections(regions))
            return false;
        hit_control_begin(before, after);
        begin_change(regions, before);
        bool has_changed = control_change(status, before, after, image_microseconds());
        finish_change(regions, before, has_changed ? after : before);
        hit_control_end();
        if (has_changed)
            return true;
    }
}

bool control_apply(enum control_action action)
{
    if (recording_of(RECORDED_ANYTHING) < RECORDING_PAUSED)
        return false;
    uint64_t signals = os_block_signals();
    bool is_done = false;
    if (os_lock_take(&lock)) {
        is_done = apply(image_status(), action);
        os_lock_release(&lock);
    }
    os_restore_signals(signals);
    return is_done;
}

static char path[PATH_MAX + NAME_MAX];

static bool read_order(enum control_action *action, uint64_t *end_wall_ns)
{
    struct control_order order = {0};
    uint64_t value;
    snprintf(path, sizeof path, "%s/" CONTROL_ORDER_FILE, image_top_directory);
    long file = os_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    os_call(SYS_pread64, file, &order, sizeof order, 0);
    os_call(SYS_close, file);
    bool is_intact = guarded_unpack(order.action, &value);
    *action = (enum control_action)value;
    *end_wall_ns = order.end_wall_ns;
    return is_intact;
}

/* UINT64_MAX if that cannot be told. */
static uint64_t last_change_of_parent(const struct image_identity *own)
{
    snprintf(path, sizeof path, "%s/%u-%016lx" IMAGE_FILE_SUFFIX, image_directory,
             own->origin == ORIGIN_EXEC ? own->pid : own->parent_pid, own->parent_image_id);
    long file = os_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return UINT64_MAX;
    struct image_status parent;
    bool is_read = first_image_read(file, &parent);
    os_call(SYS_close, file);
    return is_read ? parent.identity.start.wall_ns + guarded_value(parent.control_us) * 1000 : UINT64_MAX;
}

void control_catch_up(void)
{
    struct image_status *status = image_status();
    enum control_action action;
    uint64_t end_wall_ns;
    lock = (struct os_lock){0};
    if (status && status->identity.parent_image_id && read_order(&action, &end_wall_ns) &&
        last_change_of_parent(&status->identity) <= end_wall_ns)
        apply(status, action);
}
