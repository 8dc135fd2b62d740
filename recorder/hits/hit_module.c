#include "recorder/hits/hit_module.h"

#include <errno.h>
#include <string.h>

#include "recorder/base/checksum.h"
#include "recorder/base/varint.h"
#include "recorder/modules/modules.h"
#include "recorder/os/memory.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/definitions.h"
#include "recorder/store/file/output.h"
#include "recorder/store/file/regions.h"

enum { MOST_FIELDS = 4 };

/* For forked children. A list, as a fork may come between any two stores of another thread. */
struct kept_record {
    struct kept_record *next;
    uint16_t kind, size;
    uint8_t bytes[];
};

static struct os_lock lock;
static struct hit_module *_Atomic modules;
static uint8_t draft[LAYOUT_PIECE_SIZE];

void hits_lock(void)
{
    while (!os_lock_take(&lock))
        os_call(SYS_sched_yield);
}

void hits_unlock(void)
{
    os_lock_release(&lock);
}

struct hit_module *hit_modules_first(void)
{
    return modules;
}

static uint64_t elf_address(const struct hit_module *hits, uint32_t offset)
{
    return hits->module->start - hits->module->bias + offset;
}

static uint8_t *begin_record(const struct hit_module *hits)
{
    return put_varint(draft, hits->number);
}

static bool is_full(const uint8_t *end)
{
    return end + MOST_FIELDS * VARINT_MAX_SIZE > draft + sizeof draft;
}

static void end_record(struct hit_module *hits, enum hit_record kind, const uint8_t *end)
{
    size_t size = (size_t)(end - draft);
    struct kept_record *record = memory_allocate(sizeof *record + size);
    if (!record) {
        output_fail(-ENOMEM);
        return;
    }
    *record = (struct kept_record){hits->records, kind, (uint16_t)size};
    memcpy(record->bytes, draft, size);
    __atomic_store_n(&hits->records, record, __ATOMIC_RELEASE);
    definitions_write_extended(kind, draft, size, NULL, 0);
}

static void write_module(const struct hit_module *hits)
{
    DEFINITIONS_WRITE_FIELDS(HITS_MODULE, NULL, hits->number, module_id(hits->module), hits->refusal,
                             hits->section_count);
}

static void write_functions(struct hit_module *hits)
{
    for (uint32_t i = 0; i < hits->function_count;) {
        uint8_t *end = begin_record(hits);
        for (uint64_t before = 0; i < hits->function_count && !is_full(end); i++) {
            const struct hit_function *function = &hits->functions[i];
            end = put_varint(put_varint(end, elf_address(hits, function->start) - before),
                             function->end - function->start);
            end = put_varint(end, function->is_split_part ? FUNCTION_IS_SPLIT_PART : 0);
            before = elf_address(hits, function->end);
        }
        end_record(hits, HITS_FUNCTIONS, end);
    }
}

static void set_base(const struct hit_module *hits, uintptr_t base)
{
    for (struct hit_sheet **sheet = hits->sheets; *sheet; sheet++)
        (*sheet)->base = base;
}

struct hit_module *hit_module_open(struct loaded_module *module, uint32_t function_count, uint32_t mark_limit)
{
    struct hit_module *hits = modules;
    while (hits && (hits->module != module || hits->function_count != function_count))
        hits = hits->next;
    if (hits) {
        set_base(hits, module->start);
        return hits;
    }
    if (!(hits = memory_allocate(sizeof *hits)))
        return NULL;
    *hits = (struct hit_module){
        .next = modules,
        .module = module,
        .number = modules ? modules->number + 1 : 1,
        .section_count = module_section_count(module),
        .mark_limit = mark_limit,
        .sheets = memory_allocate((mark_limit / HIT_SHEET_SIZE + 2) * sizeof(struct hit_sheet *)),
        .functions = memory_allocate((function_count + 1) * sizeof *hits->functions),
        .function_count = function_count};
    if (!hits->sheets || !hits->functions)
        return NULL;
    modules = hits;
    return hits;
}

void hit_module_publish(struct hit_module *hits, enum refusal refusal)
{
    if (hits->is_published) {
        if (refusal && !hits->refusal)
            hit_module_withdraw(hits, refusal);
        return;
    }
    hits->refusal = refusal;
    if (!refusal)
        write_functions(hits);
    hits->is_published = true;
    write_module(hits);
}

void hit_module_close(struct hit_module *hits)
{
    set_base(hits, 0);
    for (uint32_t mark = 0; mark < hits->mark_count; mark++)
        hit_module_probe(hits, mark)->state = PROBE_ABSENT;
}

/* The modules stay from one attach to the next, which may be for other kinds. */
static bool is_of_earlier_attach(void)
{
    return image_library_is_late && !(image_settings.recorded & RECORDED_HITS);
}

/* In a forked child, where the parent's were. */
static void map_marks(const struct hit_module *hits, uint32_t number)
{
    struct hit_sheet *sheet = hits->sheets[number];
    struct hit_marks *marks =
        image_status() && image_is_writable() && !is_of_earlier_attach()
            ? region_map((enum region_kind)REGION_HITS, (uint64_t)hits->number << 32 | number,
                         (uintptr_t)sheet, sizeof *marks, (void *)os_page_of(sheet->marks))
            : NULL;
    if (marks)
        marks->resets = control_resets_of(guarded_value(image_status()->control));
    sheet->marks = (uintptr_t)marks;
}

static uint32_t take_marks(struct hit_module *hits, uint32_t count)
{
    uint32_t first = hits->mark_count, end = first + count;
    if (count > hits->mark_limit - first)
        return HIT_NO_MARK;
    for (uint32_t number = first / HIT_SHEET_SIZE; number * HIT_SHEET_SIZE < end; number++) {
        struct hit_sheet *sheet = hits->sheets[number];
        if (!sheet) {
            if (!(sheet = hits->sheets[number] = memory_allocate(sizeof *sheet)))
                return HIT_NO_MARK;
            sheet->base = hits->module->start;
            sheet->lock = (uintptr_t)&lock.state;
            map_marks(hits, number);
        }
        uint32_t used = end - number * HIT_SHEET_SIZE;
        sheet->count = used < HIT_SHEET_SIZE ? used : HIT_SHEET_SIZE;
    }
    hits->mark_count = end;
    return first;
}

static void write_blocks(struct hit_module *hits, const struct hit_function *function, uint32_t owner_start,
                         const struct hit_block *blocks)
{
    for (uint32_t i = 0; i < function->block_count;) {
        uint8_t *end = put_varint(begin_record(hits), elf_address(hits, function->start));
        end = put_varint(put_varint(end, elf_address(hits, owner_start)), function->first_mark + i);
        for (uint32_t before = function->start; i < function->block_count && !is_full(end); i++) {
            const struct hit_block *block = &blocks[i];
            end = put_varint(end, (uint64_t)(block->end - block->start) << BLOCK_SIZE_SHIFT | block->flags |
                                      (block->start > before ? BLOCK_HAS_GAP : 0));
            if (block->start > before)
                end = put_varint(end, block->start - before);
            if (block->flags & BLOCK_ADDS_TAKEN)
                end = put_varint(end, block->taken);
            before = block->end;
        }
        end_record(hits, HITS_BLOCKS, end);
    }
}

uint32_t hit_module_describe(struct hit_module *hits, uint32_t number, uint32_t owner,
                             const struct hit_block *blocks, uint32_t count)
{
    struct hit_function *function = &hits->functions[number];
    uint32_t checksum = CHECKSUM_SEED;
    for (uint32_t i = 0; i < count; i++)
        checksum = checksum_word(checksum, (uint64_t)blocks[i].start << 32 | blocks[i].flags);
    if (function->block_count == count && function->checksum == checksum)
        return function->first_mark;
    uint32_t first = take_marks(hits, count);
    if (first == HIT_NO_MARK)
        return first;
    function->first_mark = first;
    function->block_count = count;
    function->checksum = checksum;
    write_blocks(hits, function, hits->functions[owner].start, blocks);
    return first;
}

void hit_module_refuse(struct hit_module *hits, uint32_t number, enum refusal refusal)
{
    struct hit_function *function = &hits->functions[number];
    if (!function->refusal)
        end_record(hits, HITS_REFUSED,
                   put_varint(put_varint(begin_record(hits), elf_address(hits, function->start)), refusal));
    function->refusal = refusal;
}

void hit_module_withdraw(struct hit_module *hits, enum refusal refusal)
{
    if (!hits->is_withdrawn)
        end_record(hits, HITS_WITHDRAWN, put_varint(begin_record(hits), refusal));
    hits->is_withdrawn = true;
}

void hit_marks_unseal(struct hit_marks *marks)
{
    region_header_of(marks)->contents = guarded_pack(0);
    atomic_thread_fence(memory_order_release);
}

/* Signals may be open, and a handler may fork: what is read here stays mapped in the child. */
void hit_module_mark(const struct hit_module *hits, uint32_t mark, enum hit_mark bit)
{
    const struct image_status *status = image_status();
    struct hit_marks *marks = hit_sheet_marks(hits->sheets[mark / HIT_SHEET_SIZE]);
    if (!status || !marks || control_state_of(guarded_value(status->control)) != CONTROL_RECORDING)
        return;
    hit_marks_unseal(marks);
    marks->marks[mark % HIT_SHEET_SIZE] |= bit;
}

/* Probes that have fired in the parent are not put back: a child would pay for them all again. */
static void publish_in_child(const struct hit_module *hits)
{
    for (uint32_t number = 0; hits->sheets[number]; number++)
        map_marks(hits, number);
    if (!image_status() || !hits->is_published || is_of_earlier_attach())
        return;
    /* An attach puts them all back. */
    for (uint32_t mark = 0; !image_is_attaching && mark < hits->mark_count; mark++)
        if (hit_module_probe(hits, mark)->state == PROBE_SPENT)
            hit_module_mark(hits, mark, HIT_UNWATCHED);
    for (const struct kept_record *record = hits->records; record; record = record->next)
        definitions_write_extended(record->kind, record->bytes, record->size, NULL, 0);
    write_module(hits);
}

/* An attach analyses modules before the first image starts. */
static void start_in_child(void)
{
    lock = (struct os_lock){0};
    for (const struct hit_module *hits = modules; hits; hits = hits->next)
        publish_in_child(hits);
}

/* A probe that fires later takes the checksum away again. */
static void seal_marks(enum image_ending ending)
{
    (void)ending;
    hits_lock();
    FOR_EACH_HIT_SHEET(sheet)
    {
        struct hit_marks *marks = hit_sheet_marks(sheet);
        if (marks)
            region_header_of(marks)->contents =
                guarded_pack(UINT64_C(1) << 32 | checksum_bytes(CHECKSUM_SEED, marks, sizeof *marks));
    }
    hits_unlock();
}

const struct observer hits_observer = {.started = start_in_child,
                                       .forked = start_in_child,
                                       .forked_unrecorded = start_in_child,
                                       .ending = seal_marks};
