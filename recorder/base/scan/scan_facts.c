/* What a scan says besides pointers: threads, modules, the allocator's areas and the recorder's own state. */
#include "recorder/base/guarded_word.h"
#include "recorder/base/scan/scan_glibc.h"
#include "recorder/base/scan/scan_io.h"
#include "recorder/base/scan/scan_mappings.h"
#include "recorder/base/scan/scan_pointers.h"
#include "recorder/base/varint.h"
#include "thread_record.h"

enum { WORD = sizeof(uint64_t), MAX_BUILD_ID = 64 };

static bool holds(struct scan_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

static struct scan_range main_stack(const struct scanner *scanner)
{
    for (size_t i = 0; i < scanner->mapping_count; i++)
        if (scanner->mappings[i].is_main_stack)
            return scanner->mappings[i].range;
    return (struct scan_range){0};
}

/* A thread that is on another stack, a coroutine's or a signal's, may come back to any part of its own. */
static void write_stack(struct scanner *scanner, const struct scan_thread *thread)
{
    struct scan_range stack = scan_stack_of(scanner, thread->thread_pointer);
    if (!stack.end && holds(main_stack(scanner), thread->stack_pointer))
        stack = main_stack(scanner);
    scan_write_area(scanner, SCAN_AREA_STACK, stack, thread->tid, "");
    if (holds(stack, thread->stack_pointer))
        scan_write_area(
            scanner, SCAN_AREA_DEAD_STACK,
            (struct scan_range){stack.start, scan_lowest_in_use(scanner, stack, thread->stack_pointer)},
            thread->tid, "");
}

static void write_thread(struct scanner *scanner, const struct scan_thread *thread)
{
    write_stack(scanner, thread);
    uint64_t record = thread->thread_pointer - THREAD_RECORD_BEFORE;
    scan_write_area(scanner, SCAN_AREA_THREAD,
                    (struct scan_range){record, record + (uint64_t)THREAD_RECORD_WORDS * WORD}, thread->tid,
                    "");
    uint32_t resizing;
    if (scan_peek(scanner, thread->thread_pointer + (uint64_t)scanner->anchor.resizing_offset, &resizing,
                  sizeof resizing) &&
        resizing)
        scanner->flags |= SCAN_MET_REALLOC;
    for (size_t i = 0; i < thread->register_count; i++) {
        uint64_t value = scan_pointer_in(scanner, thread->registers[i]);
        uint8_t *next = scan_reserve(scanner, SECTION_FACTS, 3 * (size_t)VARINT_MAX_SIZE);
        if (value)
            scan_commit(scanner, SECTION_FACTS,
                        put_varint(put_varint(put_varint(next, FACT_REGISTER), thread->tid), value));
    }
}

static uint8_t *put_remote_string(struct scanner *scanner, uint8_t *next, const void *address, size_t size,
                                  size_t limit)
{
    size = size < limit ? size : limit;
    next = put_varint(next, size);
    if (size > 0)
        scan_read(scanner, address, next, size);
    return next + size;
}

static void write_module(struct scanner *scanner, const struct listed_module *module, uint64_t number)
{
    uint8_t *next = scan_reserve(scanner, SECTION_FACTS, 8 * VARINT_MAX_SIZE + PATH_MAX + MAX_BUILD_ID);
    next = put_varint(put_varint(put_varint(next, FACT_MODULE), module->start), module->end - module->start);
    next = put_varint(put_varint(next, module->bias), module->role);
    next = put_remote_string(scanner, next, module->path, module->path_size, PATH_MAX);
    next = put_remote_string(scanner, next, module->build_id, module->build_id_size, MAX_BUILD_ID);
    scan_commit(scanner, SECTION_FACTS, put_varint(next, module->content_hash));
    for (size_t i = 0; module->tls_size && i < scanner->thread_count; i++) {
        uint64_t start = scan_thread_locals_of(scanner, scanner->threads[i].thread_pointer, module->tls_id);
        if (start)
            scan_write_area(scanner, SCAN_AREA_THREAD_LOCAL,
                            (struct scan_range){start, start + module->tls_size}, number, "");
    }
}

static void write_modules(struct scanner *scanner)
{
    struct listed_module module = {.next = scanner->anchor.modules};
    for (uint64_t i = 0, number = 0;
         module.next && i < SCAN_MAX_LIST_LENGTH && scan_read(scanner, module.next, &module, sizeof module);
         i++)
        if (module.end)
            write_module(scanner, &module, number++);
}

static void write_allocator_range(struct scanner *scanner, struct scan_range range)
{
    scan_write_area(scanner, SCAN_AREA_ALLOCATOR, range, 0, "");
}

static void write_program_range(struct scanner *scanner, struct scan_range range)
{
    scan_write_area(scanner, SCAN_AREA_PROGRAM, range, 0, "sbrk");
}

static void write_block(struct scanner *scanner, uint64_t key, uint64_t details, uint32_t stack)
{
    uint64_t address = key & ~LIVE_POOL_KEY;
    uint8_t *next = scan_reserve(scanner, SECTION_BLOCKS, 5 * (size_t)VARINT_MAX_SIZE);
    next = put_varint(next, zigzag_encode((int64_t)(address - scanner->last_block)));
    next = put_varint(put_varint(next, details >> LIVE_SIZE_SHIFT), stack);
    next = put_varint(next, (details & ((1 << LIVE_SIZE_SHIFT) - 1)) >> LIVE_RESETS_SHIFT);
    next = put_varint(next, (key & LIVE_POOL_KEY ? SCAN_BLOCK_IS_POOL : 0) |
                                (details & 1 ? SCAN_BLOCK_HAS_FIRST_INTERVAL : 0));
    scan_commit(scanner, SECTION_BLOCKS, next);
    scanner->last_block = address;
}

static void write_buckets(struct scanner *scanner, uint64_t address, size_t word_count)
{
    (void)address;
    struct live_bucket bucket;
    for (size_t i = 0; i < word_count; i += sizeof bucket / WORD) {
        memcpy(&bucket, scanner->words + i, sizeof bucket);
        for (size_t slot = 0; slot < LIVE_BUCKET_SLOTS; slot++)
            if (bucket.keys[slot])
                write_block(scanner, bucket.keys[slot], bucket.details[slot], bucket.stacks[slot]);
    }
}

static void write_small_blocks(struct scanner *scanner, uint64_t address, size_t word_count)
{
    const struct small_blocks *table = &scanner->live_tables.small;
    uint64_t first = (address - (uintptr_t)table->words) / WORD;
    for (size_t i = 0; i < word_count; i++) {
        uint64_t word = scanner->words[i];
        if (word > SMALL_SPILLED_MAX)
            write_block(scanner, small_blocks_address(table, first + i, word),
                        small_blocks_size(word) << LIVE_SIZE_SHIFT |
                            small_blocks_resets(word) << LIVE_RESETS_SHIFT | 1,
                        small_blocks_stack(table, word));
    }
}

static void write_blocks(struct scanner *scanner)
{
    struct live_tables *tables = &scanner->live_tables;
    if (!scan_read(scanner, scanner->anchor.live_tables, tables, sizeof *tables) || !tables->buckets)
        return;
    scanner->flags |= SCAN_HAS_BLOCKS;
    uintptr_t buckets = (uintptr_t)tables->buckets, words = (uintptr_t)tables->small.words;
    scan_visit_pages(scanner,
                     (struct scan_range){buckets, buckets + tables->bucket_count * sizeof *tables->buckets},
                     false, write_buckets);
    if (words)
        scan_visit_pages(scanner, (struct scan_range){words, words + (tables->small.last_index + 1) * WORD},
                         false, write_small_blocks);
}

void scanner_finish(struct scanner *scanner)
{
    write_modules(scanner);
    for (size_t i = 0; i < scanner->thread_count; i++)
        write_thread(scanner, &scanner->threads[i]);
    scan_visit_table(scanner, scanner->anchor.allocator_ranges, write_allocator_range);
    scan_visit_table(scanner, scanner->anchor.program_ranges, write_program_range);
    write_blocks(scanner);
    uint64_t interval;
    if (scan_read(scanner, scanner->anchor.sampling_interval, &interval, sizeof interval) && interval)
        scanner->flags |= SCAN_IS_SAMPLED;
    for (enum scan_section section = 0; section < SCAN_SECTION_COUNT; section++)
        scan_reserve(scanner, section, SCAN_OUTPUT_SIZE);
}

/* A block that has been sealed may still lie in its buffer. */
void scanner_visit_positions(struct scanner *scanner, scan_position_visitor *visit, void *context)
{
    struct listed_buffer buffer = {0};
    struct {
        struct chunk_header chunk;
        struct buffer_header header;
    } head;
    scan_read(scanner, scanner->anchor.buffers, &buffer.next, sizeof(void *));
    for (size_t i = 0;
         buffer.next && i < SCAN_MAX_LIST_LENGTH && scan_read(scanner, buffer.next, &buffer, sizeof buffer) &&
         scan_read(scanner, buffer.chunk, &head, sizeof head);
         i++) {
        uint64_t sealed = guarded_value(head.header.sealed_count);
        visit(context, head.chunk.number, sealed,
              head.header.block.sequence == sealed ? (uint32_t)head.header.fill : 0);
    }
}
