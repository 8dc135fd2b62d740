#include "recorder/base/scan/scan_glibc.h"

#include "recorder/base/scan/scan_io.h"
#include "thread_record.h"
#include "traced_thread.h"

enum {
    WORD = sizeof(uint64_t),
    LARGEST_HEAP_HEADER = 64,
    LARGEST_STACK = 64 << 20,
    DTV_ENTRY_SIZE = 2 * WORD
};

/* struct heap_info. An arena lies just after the header of its first heap. */
void scan_note_arena(struct scanner *scanner, uint64_t address, const uint64_t *words)
{
    uint64_t arena = words[0], previous = words[1], size = words[2], usable = words[3];
    if (arena % GLIBC_HEAP_SIZE - 1 < LARGEST_HEAP_HEADER && previous % GLIBC_HEAP_SIZE == 0 &&
        (previous || arena - address <= LARGEST_HEAP_HEADER) && size > 0 && size <= usable &&
        usable <= GLIBC_HEAP_SIZE && usable % scanner->page_size == 0)
        scan_write_area(scanner, SCAN_AREA_ALLOCATOR, (struct scan_range){address, address + usable}, 0, "");
}

/* The record lies at the top of the stack, and holds its start, its size and the size of its guard in a row.
 * A stack that the program gave has no guard. */
static struct scan_range find_stack(const struct scanner *scanner, uint64_t address, const uint64_t *record)
{
    for (const uint64_t *word = record; word + 2 < record + THREAD_RECORD_WORDS; word++) {
        uint64_t start = word[0], size = word[1], guard = word[2];
        if (start && start < address && size < address &&
            start + size - address < THREAD_RECORD_TO_STACK_END && guard && guard < size &&
            (start | guard) % scanner->page_size == 0)
            return (struct scan_range){start, start + size};
    }
    return (struct scan_range){0};
}

struct scan_range scan_stack_of(struct scanner *scanner, uint64_t thread_pointer)
{
    uint64_t record[THREAD_RECORD_WORDS], address = thread_pointer - THREAD_RECORD_BEFORE;
    return scan_peek(scanner, address, record, sizeof record) ? find_stack(scanner, address, record)
                                                              : (struct scan_range){0};
}

/* Until a thread is joined, its record holds its result. A joined one has the id -1, and a detached one names
 * itself once more, as its own joiner. */
static bool is_collected(const struct scanner *scanner, uint64_t address, const uint64_t *record)
{
    uint64_t offset = (uint64_t)scanner->anchor.tid_offset;
    if (offset && offset < (uint64_t)THREAD_RECORD_WORDS * WORD &&
        (int32_t)(record[offset / WORD] >> offset % WORD * 8) == -1)
        return true;
    unsigned mentions = 0;
    for (size_t i = 0; i < THREAD_RECORD_WORDS; i++)
        mentions += record[i] == thread_record_handle(address, scanner->anchor.tid_offset);
    return mentions > THREAD_RECORD_OWN_MENTIONS;
}

void scan_note_ended_thread(struct scanner *scanner, uint64_t mark)
{
    uint64_t address = thread_record_of_mark(mark, scanner->anchor.tid_offset);
    for (size_t i = 0; i < scanner->thread_count; i++)
        if (scanner->threads[i].thread_pointer == address + THREAD_RECORD_BEFORE)
            return;
    uint64_t record[THREAD_RECORD_WORDS];
    if (!scan_peek(scanner, address, record, sizeof record))
        return;
    struct scan_range stack = find_stack(scanner, address, record);
    /* A thread that has moved its thread pointer is still alive. */
    for (size_t i = 0; i < scanner->thread_count; i++)
        if (scanner->threads[i].stack_pointer - stack.start < stack.end - stack.start)
            return;
    if (stack.end && !is_collected(scanner, address, record))
        stack.end = address;
    scan_write_area(scanner, SCAN_AREA_DEAD_STACK, stack, 0, "");
}

void scan_note_context(struct scanner *scanner, uint64_t address)
{
    uint64_t saved;
    if (!scan_peek(scanner, address - TRACED_CONTEXT_STACK_BEFORE, &saved, WORD))
        return;
    bool may_matter = false;
    for (size_t i = 0; i < scanner->thread_count; i++)
        may_matter |= scanner->threads[i].stack_pointer - saved < LARGEST_STACK;
    if (may_matter && scanner->context_count++ < SCAN_MAX_CONTEXTS)
        scanner->contexts[scanner->context_count - 1] = saved;
}

uint64_t scan_lowest_in_use(const struct scanner *scanner, struct scan_range stack, uint64_t stack_pointer)
{
    if (scanner->context_count > SCAN_MAX_CONTEXTS)
        return stack.start;
    for (size_t i = 0; i < scanner->context_count; i++)
        if (scanner->contexts[i] >= stack.start && scanner->contexts[i] < stack_pointer)
            stack_pointer = scanner->contexts[i];
    return stack_pointer;
}

/* The entry before the table holds its length. */
uint64_t scan_thread_locals_of(struct scanner *scanner, uint64_t thread_pointer, uint64_t tls_id)
{
    uint64_t table, length, block;
    return scan_peek(scanner, thread_pointer + (uint64_t)THREAD_RECORD_DTV_WORD * WORD, &table, WORD) &&
                   scan_peek(scanner, table - DTV_ENTRY_SIZE, &length, WORD) && tls_id <= length &&
                   scan_peek(scanner, table + tls_id * DTV_ENTRY_SIZE, &block, WORD) && block != UINT64_MAX
               ? block
               : 0;
}
