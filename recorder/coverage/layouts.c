#include "recorder/coverage/layouts.h"

#define ZSTD_STATIC_LINKING_ONLY
#include <string.h>
#include <zstd.h>

#include "recorder/base/checksum.h"
#include "recorder/base/content_hash.h"
#include "recorder/base/varint.h"
#include "recorder/coverage/counters.h"
#include "recorder/coverage/layout_file.h"
#include "recorder/modules/modules.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/definitions.h"
#include "recorder/store/problems.h"

enum { MOST_FIELDS = 7, COMPRESSION_LEVEL = 1 };

static struct layout *_Atomic published;
static uint32_t layout_count;

/* Done once here, so that each forked child only copies it. */
static void compress(struct layout *layout)
{
    size_t workspace_size = ZSTD_estimateCCtxSize(COMPRESSION_LEVEL),
           bound = ZSTD_compressBound(layout->bytes.count);
    void *workspace = memory_map_pages(workspace_size);
    ZSTD_CCtx *context = workspace ? ZSTD_initStaticCCtx(workspace, workspace_size) : NULL;
    __typeof__(layout->bytes) frame = {0};
    size_t size = context && LIST_RESERVE(frame, bound) && frame.items
                      ? ZSTD_compressCCtx(context, frame.items, bound, layout->bytes.items,
                                          layout->bytes.count, COMPRESSION_LEVEL)
                      : 0;
    frame.memory.failed = layout->bytes.memory.failed || size == 0 || ZSTD_isError(size);
    frame.count = frame.memory.failed ? 0 : (uint32_t)size;
    LIST_FREE(layout->bytes);
    layout->bytes = frame;
    layout->is_compressed = true;
    if (workspace)
        os_unmap(workspace, workspace_size);
}

static bool are_of_one_build(const struct layout *a, const struct layout *b)
{
    return a->identity == b->identity && strcmp(a->module->path, b->module->path) == 0;
}

static bool are_alike(const struct layout *a, const struct layout *b)
{
    return are_of_one_build(a, b) && a->refusal == b->refusal && a->bytes.count == b->bytes.count &&
           (!a->bytes.count || memcmp(a->bytes.items, b->bytes.items, a->bytes.count) == 0);
}

/* Completes `fresh`, so that it can be compared. */
static struct layout *find_alike(struct layout *fresh)
{
    const struct loaded_module *module = fresh->module;
    if (module_segment_of(module, module->start, 1)) {
        const Elf64_Ehdr *header = (const Elf64_Ehdr *)module->start;
        fresh->identity = checksum_bytes(CHECKSUM_SEED, header, os_page_size());
        fresh->section_count = module_section_count(module);
    }
    if (fresh->bytes.count && !fresh->is_compressed)
        compress(fresh);
    struct layout *layout = published;
    while (layout && !are_alike(layout, fresh))
        layout = layout->next;
    return layout;
}

uint32_t layouts_foresee_counters(struct layout *fresh, uint32_t counter_count)
{
    const struct layout *layout = find_alike(fresh);
    return layout          ? layout->counters
           : counter_count ? counters_foresee(counter_count, fresh->counts_at_end)
                           : 0;
}

struct layout *layouts_add(struct layout fresh, uint32_t counter_count, enum refusal *refusal)
{
    struct layout *layout = find_alike(&fresh);
    if (layout || fresh.bytes.memory.failed || !(layout = memory_allocate(sizeof *layout))) {
        LIST_FREE(fresh.bytes);
        return layout;
    }
    *layout = fresh;
    layout->number = ++layout_count;
    layout->key = content_hash_add((uint64_t)fresh.identity << 32 | fresh.identity, fresh.bytes.items,
                                   fresh.bytes.count);
    if (!*refusal && (layout->counter_count = counter_count))
        *refusal = counters_add(layout->number, layout->key, layout->counter_count, layout->counts_at_end,
                                &layout->counters);
    return layout;
}

static void write_layout(const struct layout *layout)
{
    uint8_t fields[MOST_FIELDS * VARINT_MAX_SIZE];
    for (uint32_t offset = 0; offset < layout->bytes.count && !layout->is_in_file;
         offset += LAYOUT_PIECE_SIZE) {
        uint32_t left = layout->bytes.count - offset;
        const uint8_t *end = put_varint(put_varint(fields, layout->number), offset);
        definitions_write_extended(COVERAGE_LAYOUT, fields, end - fields, layout->bytes.items + offset,
                                   left < LAYOUT_PIECE_SIZE ? left : LAYOUT_PIECE_SIZE);
    }
    uint8_t *end = put_varint(put_varint(fields, layout->number), module_id(layout->module));
    end =
        put_varint(put_varint(put_varint(end, layout->refusal), layout->counter_count), layout->bytes.count);
    end = put_varint(put_varint(end, layout->section_count), layout->is_in_file ? layout->key : 0);
    definitions_write_extended(COVERAGE_MODULE, fields, end - fields, NULL, 0);
}

/* Reports add up the loads of a module, so they cannot show that only some were measured. */
static void note_mixed_loads(const struct layout *layout, enum refusal refusal)
{
    const struct layout *other = published;
    while (other && !(are_of_one_build(other, layout) && !other->refusal != !refusal))
        other = other->next;
    if (other)
        problem_note(true, "%s was loaded more than once, and not measured each time: %s",
                     layout->module->path, refusal_text(refusal ? refusal : other->refusal));
}

void layouts_publish(struct layout *layout, enum refusal refusal)
{
    note_mixed_loads(layout, refusal);
    if (layout->is_published)
        return;
    layout->refusal = refusal;
    if (layout->refusal)
        layout->bytes.count = 0;
    layout->is_in_file = !refusal && layout->counter_count && layout_file_store(layout);
    layout->is_published = true;
    layout->next = published;
    published = layout;
    write_layout(layout);
}

void layouts_forget_published(void)
{
    for (struct layout *layout = atomic_exchange(&published, NULL); layout; layout = layout->next)
        layout->is_published = false;
}

void layouts_note_given_back(uint32_t layout_number, enum refusal refusal, uint64_t address, uint32_t size,
                             bool is_split_part)
{
    uint8_t fields[MOST_FIELDS * VARINT_MAX_SIZE];
    uint8_t *end = put_varint(put_varint(put_varint(fields, layout_number), refusal), address);
    end = put_varint(put_varint(end, size), is_split_part ? FUNCTION_IS_SPLIT_PART : 0);
    definitions_write_extended(COVERAGE_GIVEN_BACK, fields, end - fields, NULL, 0);
    counters_note_caveat();
}

static void publish_in_child(void)
{
    for (const struct layout *layout = published; layout && image_status(); layout = layout->next)
        write_layout(layout);
}

static bool add_to_snapshot(long directory)
{
    for (const struct layout *layout = published; layout; layout = layout->next)
        if (layout->is_in_file && !layout_file_write(layout, directory))
            return false;
    return true;
}

const struct observer layouts_observer = {.forked = publish_in_child, .snapshot_taken = add_to_snapshot};
