#include "tests/unit/round_trip/own_recording.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/read/open/recording_open.h"
#include "decoder/read/reader.h"
#include "recorder/base/random.h"
#include "recorder/modules/modules.h"
#include "recorder/session/session.h"
#include "recorder/store/thread.h"

static char *directory;
static struct recording *recording;
static GArray *events;
static GStringChunk *payloads;
static size_t read_before[EVENT_KIND_COUNT];

int own_recording_start(UNUSED_STATE)
{
    directory = g_dir_make_tmp("libtrace-unit-XXXXXX", NULL);
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_str_has_prefix(*name, SETTING_PREFIX))
            unsetenv(*name);
    setenv("LIBTRACE_DIR", directory, true);
    setenv("LIBTRACE_RECORD", "all", true);
    events = g_array_new(false, false, sizeof(struct event));
    payloads = g_string_chunk_new(1 << 16);
    if (recording_of(RECORDED_HEAP) != RECORDING_ON)
        return -1;
    /* Stacks leave out the module that holds the recorder, which here holds the tests too. */
    modules_find((uintptr_t)own_recording_start)->is_recorder = false;
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    return remove(path);
}

int own_recording_remove(UNUSED_STATE)
{
    return nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void require_complete(void)
{
    if (!recording->problems.complete)
        fail_msg("%s", (const char *)g_ptr_array_index(recording->problems.texts, 0));
}

struct recording *own_recording_open(void)
{
    struct error error = {0};
    if (recording)
        recording_close(recording);
    recording = recording_open((const char *[]){directory}, 1, &(struct recording_options){0}, &error);
    assert_non_null(recording);
    require_complete();
    return recording;
}

struct reading {
    uint32_t kinds;
    size_t seen[EVENT_KIND_COUNT];
};

static void keep_new_events(void *context, const struct event *batch, size_t count)
{
    struct reading *reading = context;
    for (size_t i = 0; i < count; i++) {
        struct event event = batch[i];
        if (++reading->seen[event.kind] <= read_before[event.kind] || !(reading->kinds >> event.kind & 1))
            continue;
        if ((event.kind == EVENT_CUSTOM || event.kind == EVENT_TYPED) && event.size)
            event.payload = (uint8_t *)g_string_chunk_insert_len(payloads, (const char *)event.payload,
                                                                 (gssize)event.size);
        g_array_append_val(events, event);
    }
}

GArray *own_recording_read(uint32_t kinds)
{
    struct reading reading = {.kinds = kinds};
    g_array_set_size(events, 0);
    recording_stream(own_recording_open(), keep_new_events, &reading);
    memcpy(read_before, reading.seen, sizeof read_before);
    require_complete();
    return events;
}

const struct interned *own_recording_interned(void)
{
    return &recording->interned;
}

char *own_recording_new_code(size_t size)
{
    return g_malloc0(size);
}

uintptr_t own_recording_address(uint32_t location)
{
    const struct location *found = interned_location(&recording->interned, location);
    assert_int_equal(found->kind, LOCATION_NATIVE);
    for (struct loaded_module *module = modules_first(); found->module && module; module = module->next)
        if (strcmp(module->path, found->module->path) == 0 || strcmp(module->file, found->module->path) == 0)
            return module->bias + found->address;
    assert_null(found->module);
    return found->address;
}

void own_recording_seal(void)
{
    struct buffer *buffer = buffer_enter();
    assert_true(buffer_seal(buffer));
    buffer_leave(buffer);
}

static uint64_t random_state = 1;

uint64_t random_below(uint64_t limit)
{
    return random_next(&random_state) % limit;
}

uint64_t random_of_bits(unsigned most_bits)
{
    uint64_t all = UINT64_MAX >> (63 - random_below(most_bits));
    const uint64_t choices[] = {all, all / 2 + 1, random_next(&random_state) & all,
                                random_next(&random_state) & all};
    return choices[random_below(G_N_ELEMENTS(choices))];
}
