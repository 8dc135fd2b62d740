#include "decoder/read/native/families.h"

#include "decoder/read/calls/call_decode.h"
#include "decoder/read/coverage/coverage_decode.h"
#include "decoder/read/coverage/hit_decode.h"
#include "decoder/read/heap/heap_decode.h"
#include "decoder/read/leaks/leak_decode.h"
#include "decoder/read/libcalls/libcall_decode.h"
#include "decoder/read/process/process_decode.h"
#include "decoder/read/scripts/script_decode.h"
#include "decoder/read/stacks/stack_decode.h"
#include "decoder/read/store/ring_stream.h"

const struct family *const families[FAMILY_COUNT] = {[FAMILY_PROCESS] = &process_family,
                                                     [FAMILY_STACK] = &stack_family,
                                                     [FAMILY_RING] = &ring_family,
#define ROW(id, word, ...) [FAMILY_##id] = &word##_family,
                                                     KINDS(ROW)
#undef ROW
};

void families_open(struct image *image)
{
    for (size_t index = 0; index < FAMILY_COUNT; index++)
        image->families[index] = g_malloc0(families[index]->image_state_size);
}

void families_close(struct image *image)
{
    for (size_t index = FAMILY_COUNT; index-- > 0;) {
        if (families[index]->close && image->families[FAMILY_PROCESS])
            families[index]->close(image);
        g_clear_pointer(&image->families[index], g_free);
    }
}

void families_finish_definitions(struct image *image)
{
    for (size_t index = 0; index < FAMILY_COUNT; index++) {
        if (families[index]->defined)
            families[index]->defined(image);
    }
}

void families_amend_events(struct image *image, struct event *events, size_t count)
{
    for (size_t index = 0; index < FAMILY_COUNT; index++) {
        if (families[index]->amend_events)
            families[index]->amend_events(image, events, count);
    }
}

static const struct family *family_of(enum kind_row kind)
{
#define INDEX(id, ...) [KIND_ROW_##id] = FAMILY_##id,
    static const enum family_index of_kind[] = {KINDS(INDEX)};
#undef INDEX
    return families[of_kind[kind]];
}

void families_collect(const struct image *image, enum kind_row kind, void *collection)
{
    if (family_of(kind)->collect)
        family_of(kind)->collect(image, collection);
}

void families_collect_deleted(const struct run *run, enum kind_row kind, void *collection)
{
    if (family_of(kind)->collect_deleted)
        family_of(kind)->collect_deleted(run, collection);
}
