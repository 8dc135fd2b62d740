#include "preload/rewrite/copy/layout.h"

#define ZSTD_STATIC_LINKING_ONLY
#include <string.h>
#include <zstd.h>

#include "preload/rewrite/analysis/analysis.h"
#include "recorder/base/checksum.h"
#include "recorder/base/varint.h"
#include "recorder/coverage/counters.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/definitions.h"
#include "recorder/store/problems.h"

enum { MOST_FIELDS = 6, COMPRESSION_LEVEL = 1 };

static struct layout *_Atomic published;
static uint32_t layout_count;

static void put(struct layout *layout, uint64_t value)
{
    if (LIST_RESERVE(layout->bytes, VARINT_MAX_SIZE))
        layout->bytes.count =
            (uint32_t)(put_varint(layout->bytes.items + layout->bytes.count, value) - layout->bytes.items);
}

static bool ends_in_call(const struct program *program, const struct block *block)
{
    if (block->last_kind == KIND_INDIRECT_JUMP)
        return !function_owner(program, block_function(program, block))->has_cases;
    return kind_is_call(block->last_kind) || (block->last_kind == KIND_JUMP && block->taken == NOWHERE);
}

/* A function can be refused after its blocks were cut. The layout omits those, so they do not count in the
 * distance to a cold part beyond them. `omitted` says how many lie before each function. */
static uint32_t distance_to_taken(const struct program *program, const struct block *block,
                                  const uint32_t *omitted)
{
    const struct block *taken = &program->blocks.items[block->taken];
    return (uint32_t)(taken - block) - (omitted[taken->function] - omitted[block->function]);
}

static void encode_blocks(struct layout *layout, const struct program *program,
                          const struct function *function, const uint32_t *omitted)
{
    uint32_t end = function->start;
    FOR_EACH_BLOCK(block, program, function)
    {
        put(layout, (uint64_t)(block->end - block->start) << BLOCK_SIZE_SHIFT | block->terms |
                        (ends_in_call(program, block) ? BLOCK_ENDS_IN_CALL : 0) |
                        (block->start > end ? BLOCK_HAS_GAP : 0));
        if (block->start > end)
            put(layout, block->start - end);
        if (block->terms & BLOCK_ADDS_TAKEN)
            put(layout, distance_to_taken(program, block, omitted));
        end = block->end;
    }
}

/* Without counters, only the functions that were refused are worth the space. */
static void encode_functions(struct layout *layout, const struct program *program, const uint32_t *omitted)
{
    uint64_t origin = program->module->start - program->module->bias, end = 0;
    FOR_EACH(function, program->functions)
    {
        const struct function *owner = function_owner(program, function);
        if (!program->counts && !owner->refusal)
            continue;
        put(layout, origin + function->start - end);
        put(layout, function->end - function->start);
        put(layout, (function->is_split_part ? FUNCTION_IS_SPLIT_PART : 0) |
                        (function->entry_counter != NOWHERE ? FUNCTION_HAS_ENTRY_COUNTER : 0));
        put(layout, owner->refusal);
        if (function->is_split_part)
            put(layout, zigzag_encode((int64_t)owner->start - function->start));
        put(layout, owner->refusal ? 0 : function->block_count);
        if (!owner->refusal)
            encode_blocks(layout, program, function, omitted);
        end = origin + function->end;
    }
}

void layout_encode(struct layout *layout, const struct program *program)
{
    LIST(uint32_t) omitted = {0};
    if (!LIST_RESERVE(omitted, program->functions.count + 1)) {
        layout->bytes.memory.failed = true;
        return;
    }
    uint32_t sum = 0;
    FOR_EACH(function, program->functions)
    {
        omitted.items[omitted.count++] = sum;
        sum += function_is_rewritten(program, function) ? 0 : function->block_count;
    }
    encode_functions(layout, program, omitted.items);
    LIST_FREE(omitted);
}

/* Done once here, so that each forked child only copies it. */
static void compress(struct layout *layout)
{
    size_t workspace_size = ZSTD_estimateCCtxSize(COMPRESSION_LEVEL),
           bound = ZSTD_compressBound(layout->bytes.count);
    void *workspace = memory_map_pages(workspace_size);
    ZSTD_CCtx *context = workspace ? ZSTD_initStaticCCtx(workspace, workspace_size) : NULL;
    __typeof__(layout->bytes) frame = {0};
    size_t size = context && LIST_RESERVE(frame, bound)
                      ? ZSTD_compressCCtx(context, frame.items, bound, layout->bytes.items,
                                          layout->bytes.count, COMPRESSION_LEVEL)
                      : 0;
    frame.memory.failed = layout->bytes.memory.failed || size == 0 || ZSTD_isError(size);
    frame.count = frame.memory.failed ? 0 : (uint32_t)size;
    LIST_FREE(layout->bytes);
    layout->bytes = frame;
    if (workspace)
        os_unmap(workspace, workspace_size);
}

static bool are_alike(const struct layout *a, const struct layout *b)
{
    return a->identity == b->identity && a->refusal == b->refusal && a->bytes.count == b->bytes.count &&
           strcmp(a->module->path, b->module->path) == 0 &&
           (!a->bytes.count || memcmp(a->bytes.items, b->bytes.items, a->bytes.count) == 0);
}

struct layout *layout_prepare(struct program *program, struct loaded_module *module)
{
    struct layout fresh = {.module = module, .refusal = program->refusal};
    if (module_segment_of(module, module->start, 1)) {
        const Elf64_Ehdr *header = (const Elf64_Ehdr *)program->base;
        fresh.identity = checksum_bytes(CHECKSUM_SEED, header, os_page_size());
        fresh.section_count = memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 ? header->e_shnum : 0;
    }
    if (!program->refusal)
        layout_encode(&fresh, program);
    if (fresh.bytes.count)
        compress(&fresh);
    struct layout *layout = published;
    while (layout && !are_alike(layout, &fresh))
        layout = layout->next;
    if (layout || fresh.bytes.memory.failed || !(layout = memory_allocate(sizeof *layout))) {
        LIST_FREE(fresh.bytes);
        return layout;
    }
    *layout = fresh;
    layout->number = ++layout_count;
    if (!program->refusal && (layout->counter_count = program->counter_count))
        program->refusal = counters_add(layout->number, layout->counter_count, &layout->counters);
    return layout;
}

static void write_layout(const struct layout *layout)
{
    uint8_t fields[MOST_FIELDS * VARINT_MAX_SIZE];
    for (uint32_t offset = 0; offset < layout->bytes.count; offset += LAYOUT_PIECE_SIZE) {
        uint32_t left = layout->bytes.count - offset;
        const uint8_t *end = put_varint(put_varint(fields, layout->number), offset);
        definitions_write_extended(COVERAGE_LAYOUT, fields, end - fields, layout->bytes.items + offset,
                                   left < LAYOUT_PIECE_SIZE ? left : LAYOUT_PIECE_SIZE);
    }
    uint8_t *end = put_varint(put_varint(fields, layout->number), module_id(layout->module));
    end =
        put_varint(put_varint(put_varint(end, layout->refusal), layout->counter_count), layout->bytes.count);
    end = put_varint(end, layout->section_count);
    definitions_write_extended(COVERAGE_MODULE, fields, end - fields, NULL, 0);
}

void layout_publish(struct layout *layout, const struct program *program)
{
    if (layout->is_published) {
        if (layout->refusal != program->refusal)
            problem_note(true, "%s was loaded again, and not measured that time: %s", layout->module->path,
                         refusal_text(program->refusal));
        return;
    }
    layout->refusal = program->refusal;
    if (layout->refusal)
        layout->bytes.count = 0;
    layout->is_published = true;
    layout->next = published;
    published = layout;
    write_layout(layout);
}

static void publish_in_child(void)
{
    for (const struct layout *layout = published; layout && image_status(); layout = layout->next)
        write_layout(layout);
}

const struct observer layouts_observer = {.forked = publish_in_child};
