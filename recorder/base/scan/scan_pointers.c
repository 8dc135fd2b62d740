#include "recorder/base/scan/scan_pointers.h"

#include "recorder/base/compiler.h"
#include "recorder/base/scan/scan_glibc.h"
#include "recorder/base/scan/scan_io.h"
#include "recorder/base/scan/scan_mappings.h"
#include "recorder/base/varint.h"
#include "thread_record.h"
#include "traced_thread.h"

enum { WORD = sizeof(uint64_t), FILTER_SHIFT = 22, FILTER_BITS = SCAN_FILTER_WORDS * 64 };

static void add_hole(struct scanner *scanner, struct scan_range range, bool is_root)
{
    if (scanner->hole_count == SCAN_MAX_HOLES)
        scan_refuse(scanner, SCAN_REFUSED_TOO_LARGE, 0);
    else if (range.start < range.end &&
             !(is_root && scanner->flags & (SCAN_HAS_POOLS | SCAN_HAS_SCRIPT_HEAP)))
        scanner->holes[scanner->hole_count++] = (struct scan_hole){range, is_root};
}

static void add_own_range(struct scanner *scanner, struct scan_range range)
{
    add_hole(scanner, range, false);
}

/* Shell's sort: the C library's would allocate. */
static void sort_holes(struct scanner *scanner)
{
    struct scan_hole *holes = scanner->holes;
    for (size_t gap = scanner->hole_count; gap > 1;) {
        gap = gap / 3 + (gap < 3);
        for (size_t i = gap, to; i < scanner->hole_count; i++) {
            struct scan_hole hole = holes[i];
            for (to = i; to >= gap && holes[to - gap].range.start > hole.range.start; to -= gap)
                holes[to] = holes[to - gap];
            holes[to] = hole;
        }
    }
}

static void find_holes(struct scanner *scanner)
{
    scanner->hole_count = 0;
    scan_visit_table(scanner, scanner->anchor.own_ranges, add_own_range);
    struct listed_module module = {.next = scanner->anchor.modules};
    for (size_t i = 0;
         module.next && i < SCAN_MAX_LIST_LENGTH && scan_read(scanner, module.next, &module, sizeof module);
         i++) {
        /* The break may begin in the page where a program's data ends. */
        bool is_own = module.role == ROLE_RECORDER;
        uint64_t end = is_own ? round_up(module.end, scanner->page_size) : module.end;
        add_hole(scanner, (struct scan_range){module.start & -scanner->page_size, end}, !is_own);
    }
    for (size_t i = 0; i < scanner->thread_count; i++)
        add_hole(scanner, scan_stack_of(scanner, scanner->threads[i].thread_pointer), true);
    sort_holes(scanner);
}

/* Takes the next part that lies in no hole off the front of `rest`. `hole` starts at 0. */
static bool take_part(const struct scanner *scanner, struct scan_range *rest, size_t *hole, bool keeps_roots,
                      struct scan_range *part)
{
    for (; *hole < scanner->hole_count && scanner->holes[*hole].range.start < rest->end; ++*hole) {
        const struct scan_hole *next = &scanner->holes[*hole];
        if ((keeps_roots && next->is_root) || next->range.end <= rest->start)
            continue;
        *part = (struct scan_range){rest->start, next->range.start};
        rest->start = next->range.end;
        if (part->start < part->end)
            return true;
    }
    *part = *rest;
    rest->start = rest->end;
    return part->start < part->end;
}

static void add_target(struct scanner *scanner, struct scan_range rest)
{
    struct scan_range part;
    for (size_t hole = 0; take_part(scanner, &rest, &hole, false, &part);) {
        if (scanner->target_count == sizeof scanner->targets / sizeof *scanner->targets) {
            scan_refuse(scanner, SCAN_REFUSED_TOO_LARGE, 0);
            return;
        }
        scanner->targets[scanner->target_count++] = part;
        uint64_t first = part.start >> FILTER_SHIFT, last = (part.end - 1) >> FILTER_SHIFT;
        for (uint64_t bit = first; bit <= last && bit < first + FILTER_BITS; bit++)
            scanner->filter[bit % FILTER_BITS / 64] |= UINT64_C(1) << bit % 64;
    }
}

void scanner_aim(struct scanner *scanner, const struct scan_thread *threads, size_t count)
{
    uint32_t heap_flags = 0;
    scan_read(scanner, scanner->anchor.heap_flags, &heap_flags, sizeof heap_flags);
    scanner->flags |= scanner->anchor.flags | heap_flags;
    scanner->threads = threads;
    scanner->thread_count = count;
    scanner->target_count = 0;
    find_holes(scanner);
    scan_visit_possible_heap(scanner, add_target);
}

static bool find_target(struct scanner *scanner, uint64_t address)
{
    size_t low = 0, high = scanner->target_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (scanner->targets[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == scanner->target_count || scanner->targets[low].start > address)
        return false;
    scanner->last_target = scanner->targets[low];
    return true;
}

static inline uint64_t pointer_in(struct scanner *scanner, uint64_t word)
{
    uint64_t address = word & ((UINT64_C(1) << TRACED_ADDRESS_BITS) - 1), bit = address >> FILTER_SHIFT;
    if (!(scanner->filter[bit % FILTER_BITS / 64] >> bit % 64 & 1))
        return 0;
    const struct scan_range *last = &scanner->last_target;
    return address - last->start < last->end - last->start || find_target(scanner, address) ? address : 0;
}

uint64_t scan_pointer_in(struct scanner *scanner, uint64_t word)
{
    return pointer_in(scanner, word);
}

static void write_pointer(struct scanner *scanner, uint64_t address, uint64_t value)
{
    uint8_t *next = scan_reserve(scanner, SECTION_POINTERS, 2 * (size_t)VARINT_MAX_SIZE);
    next = put_varint(next, zigzag_encode((int64_t)(address - scanner->last_pointer) / WORD));
    scan_commit(scanner, SECTION_POINTERS, put_varint(next, zigzag_encode((int64_t)(value - address))));
    scanner->last_pointer = address;
}

/* In a free-threaded Python, an object's second word has flags and a count of references, and its fourth the
 * type. The collector has no lists there: it finds an object by one of those flags. */
static bool is_immortal_or_tracked(struct scanner *scanner, const uint64_t *second, size_t words_left)
{
    enum { TRACKED = 1 << 24 };
    return (*second >> 32 == UINT32_MAX || *second % (2 * (uint64_t)TRACKED) == TRACKED) &&
           (words_left <= 2 || pointer_in(scanner, second[2]));
}

/* With the GIL, an object starts with its count of references, negative if it is immortal, and its type. */
static void note_python_objects(struct scanner *scanner, uint64_t start, size_t count)
{
    const struct scan_python *python = &scanner->anchor.python;
    const uint64_t *words = scanner->words;
    for (size_t i = 1; i < count; i += 2)
        if (python->is_free_threaded ? is_immortal_or_tracked(scanner, words + i, count - i)
                                     : words[i] == python->string_type && (int32_t)words[i - 1] < 0)
            write_pointer(scanner, python->runtime_state, start + i * WORD);
}

static void read_run(struct scanner *scanner, uint64_t start, size_t count)
{
    const uint64_t *words = scanner->words;
    for (size_t i = -start % GLIBC_HEAP_SIZE / WORD; i < count; i += GLIBC_HEAP_SIZE / WORD)
        scan_note_arena(scanner, start + i * WORD, words + i);
    for (size_t i = 0; i < count; i += THREAD_RECORD_MARK_ALIGNMENT / WORD)
        if (thread_record_is_mark(words + i, start + i * WORD))
            scan_note_ended_thread(scanner, words[i]);
    if (scanner->anchor.python.runtime_state)
        note_python_objects(scanner, start, count);
    for (size_t i = 0; i < count; i++) {
        if (unlikely(traced_is_context_mark(words[i], start + i * WORD)))
            scan_note_context(scanner, start + i * WORD);
        uint64_t value = words[i] ? pointer_in(scanner, words[i]) : 0;
        if (value)
            write_pointer(scanner, start + i * WORD, value);
    }
}

void scanner_read_pointers(struct scanner *scanner, enum scan_choice choice)
{
    for (struct scan_mapping *mapping = scanner->mappings;
         mapping < scanner->mappings + scanner->mapping_count; mapping++) {
        if (choice != SCAN_ALL && mapping->escapes_fork != (choice == SCAN_WHAT_ESCAPES_FORK))
            continue;
        struct scan_range rest = mapping->range, part;
        for (size_t hole = 0; take_part(scanner, &rest, &hole, true, &part);)
            scan_visit_pages(scanner, part, mapping->is_shared, read_run);
    }
}
