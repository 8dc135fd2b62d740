#include "preload/base/late_changes.h"

#include <string.h>

#include "recorder/os/list.h"

static LIST(struct memory_change) changes;
static LIST(struct thread_move) moves;

void late_changes_abandon(void)
{
    changes = (__typeof__(changes)){0};
    moves = (__typeof__(moves)){0};
}

void late_changes_clear(void)
{
    LIST_FREE(changes);
    LIST_FREE(moves);
    late_changes_abandon();
}

static void add(struct memory_change change, const void *original, const void *changed)
{
    memcpy(change.original, original, change.size);
    memcpy(change.changed, changed, change.size);
    if (LIST_RESERVE(changes, 1))
        changes.items[changes.count++] = change;
}

void late_changes_add_code(const void *address, const void *original, const void *changed, size_t size)
{
    add((struct memory_change){.address = (uintptr_t)address, .size = (uint8_t)size}, original, changed);
}

void late_changes_add_word(const void *address, uint64_t original, uint64_t changed)
{
    add((struct memory_change){.address = (uintptr_t)address, .size = sizeof original, .is_word = true},
        &original, &changed);
}

void late_changes_add_move(uintptr_t from, uintptr_t to)
{
    LIST_ADD(moves, from, to);
}

bool late_changes_describe(struct attach_reply *reply)
{
    reply->changes = (uintptr_t)changes.items;
    reply->change_count = changes.count;
    reply->moves = (uintptr_t)moves.items;
    reply->move_count = moves.count;
    return !changes.memory.failed && !moves.memory.failed;
}
