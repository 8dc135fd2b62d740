#include "recorder/leaks/anchor.h"

#include <stdatomic.h>
#include <string.h>

#include "recorder/base/prefix.h"
#include "recorder/heap/heap_events.h"
#include "recorder/modules/modules.h"
#include "recorder/os/memory.h"
#include "recorder/os/range_table.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/definitions.h"
#include "recorder/store/thread.h"
#include "thread_record.h"

static struct range_table allocator_ranges, program_ranges;
static struct scan_anchor anchor;

const struct scan_anchor *anchor_address(void)
{
    return &anchor;
}

void anchor_add_flag(enum scan_flag flag)
{
    anchor.flags |= flag;
}

void anchor_note_python(struct scan_python python)
{
    anchor.python = python;
}

enum module_role anchor_role_of(const struct loaded_module *module)
{
    static const struct {
        char start[14];
        uint8_t role;
    } names[] = {{"libc.so.", ROLE_C_LIBRARY},
                 {"ld-linux", ROLE_LOADER},
                 {"libjemalloc", ROLE_ALLOCATOR},
                 {"libmimalloc", ROLE_ALLOCATOR},
                 {"libtcmalloc", ROLE_ALLOCATOR}};
    const char *name = basename(module->path);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (starts_with(name, names[i].start))
            return names[i].role;
    return module->is_recorder ? ROLE_RECORDER : ROLE_ORDINARY;
}

static bool is_in_allocator(uintptr_t address)
{
    const struct loaded_module *module = modules_find(address);
    return module && anchor_role_of(module) == ROLE_ALLOCATOR;
}

void anchor_note_mapped(uintptr_t caller, const void *start, size_t size)
{
    if (recording_of(RECORDED_HEAP) == RECORDING_OFF)
        return;
    range_table_remove(&allocator_ranges, start, size);
    if (is_in_allocator(caller))
        range_table_add(&allocator_ranges, start, size);
}

void anchor_note_allocator_range(const void *start, size_t size)
{
    range_table_add(&allocator_ranges, start, size);
}

void anchor_note_unmapping(const void *start, size_t size)
{
    range_table_remove(&allocator_ranges, start, size);
}

/* One range grows, however many small steps the program takes. */
void anchor_note_break_raised(uintptr_t caller, const void *start, size_t size)
{
    static const char *first, *end;
    if (recording_of(RECORDED_HEAP) == RECORDING_OFF || is_in_allocator(caller))
        return;
    first = start == end ? first : start;
    end = (const char *)start + size;
    range_table_remove(&program_ranges, first, (size_t)(end - first));
    range_table_add(&program_ranges, first, (size_t)(end - first));
}

static void publish(void)
{
    anchor.image_id = image_id();
    if (image_settings.recorded & RECORDED_HEAP)
        DEFINITIONS_WRITE_FIELDS(LEAKS_ANCHOR, NULL, (uintptr_t)&anchor);
}

static void start(void)
{
    anchor.version = SCAN_ANCHOR_VERSION;
    anchor.heap_flags = &heap_scan_flags;
    anchor.sampling_interval = &sampling_interval;
    anchor.own_ranges = &os_own_ranges;
    anchor.allocator_ranges = &allocator_ranges;
    anchor.program_ranges = &program_ranges;
    anchor.buffers = storage_list();
    anchor.live_tables = &live_tables;
    anchor.resizing_offset = (char *)&heap_resizing - (char *)__builtin_thread_pointer();
    publish();
}

static void find_tid_offset(void)
{
    const uint32_t *record = (const void *)((char *)__builtin_thread_pointer() - THREAD_RECORD_BEFORE),
                   tid = thread_library_id();
    for (size_t i = 2 * (size_t)THREAD_RECORD_WORDS; i-- > 0;)
        if (record[i] == tid)
            anchor.tid_offset = (int64_t)(i * sizeof *record);
}

/* A module that is loaded again has its entry again. */
static struct listed_module *entry_of(const struct loaded_module *module)
{
    struct listed_module *entry = anchor.modules;
    while (entry && entry->build_id != module->build_id)
        entry = entry->next;
    return entry;
}

static void list_module(struct loaded_module *module)
{
    struct listed_module *known = entry_of(module), *entry = known ? known : memory_allocate(sizeof *entry);
    if (!entry) {
        anchor_add_flag(SCAN_LACKS_RANGES);
        return;
    }
    *entry = (struct listed_module){
        .next = known ? known->next : anchor.modules,
        .start = module->start,
        .end = module->end,
        .bias = module->bias,
        .tls_id = module->tls_id,
        .content_hash = module->content_hash,
        .path = module->file,
        .path_size = (uint32_t)strlen(module->file),
        .build_id = module->build_id,
        .build_id_size = module->build_id_size,
        .role = anchor_role_of(module),
    };
    for (unsigned i = 0; i < module->segment_count; i++)
        if (module->segments[i].p_type == PT_TLS)
            entry->tls_size = module->segments[i].p_memsz;
    if (!known)
        anchor.modules = entry;
}

static void unlist_module(struct loaded_module *module)
{
    struct listed_module *entry = entry_of(module);
    if (entry)
        entry->end = 0;
}

const struct observer leaks_observer = {
    .started = start,
    .loaded = find_tid_offset,
    .forked = publish,
    .module_loaded = list_module,
    .module_unloaded = unlist_module,
};
