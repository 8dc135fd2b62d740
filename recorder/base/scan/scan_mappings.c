#include "recorder/base/scan/scan_mappings.h"

#include <string.h>

#include "recorder/base/maps_line.h"
#include "recorder/base/prefix.h"
#include "recorder/base/scan/scan_io.h"

/* Its page map alone would take seconds to read. */
#define LARGEST_MAPPING (UINT64_C(1) << 40)

enum { TABLE_BATCH = 128 };

/* One mapping of `maps` or `smaps`, gathered line by line. */
struct entry {
    struct scan_range range;
    bool is_writable, is_shared, has_file;
    bool has_private_pages, has_pages;
    scan_range_visitor *visit;
    char path[256];
};

typedef void line_reader(struct scanner *scanner, struct entry *entry, const char *line);

/* Of a long path, the end is kept. */
static bool parse_heading(struct entry *entry, const char *text)
{
    struct maps_line line;
    if (!maps_line_parse(text, &line))
        return false;
    entry->range = (struct scan_range){line.start, line.end};
    entry->is_writable = line.is_writable;
    entry->is_shared = line.is_shared;
    entry->has_private_pages = entry->has_pages = false;
    entry->has_file = line.inode != 0;
    size_t size = strlen(line.path) + 1, kept = size < sizeof entry->path ? size : sizeof entry->path;
    memcpy(entry->path, line.path + size - kept, kept);
    return true;
}

static void read_lines(struct scanner *scanner, const char *name, struct entry *entry, line_reader *read_line)
{
    long file = scanner->refusal ? -1 : scan_open_file(scanner, name), got = file;
    char *text = (char *)scanner->words;
    for (size_t used = 0; file >= 0 && (got = scan_call(scanner, SYS_read, file, text + used,
                                                        sizeof scanner->words - used)) > 0;) {
        char *line = text, *end = text + used + got;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
            *newline = 0;
            read_line(scanner, entry, line);
        }
        memmove(text, line, used = (size_t)(end - line));
    }
    if (got < 0)
        scan_refuse(scanner, SCAN_REFUSED_NO_PROC, got);
    if (file >= 0)
        scan_call(scanner, SYS_close, file);
}

/* A file on disk outlasts the process, and so is no place for its pointers. */
static bool is_shared_memory(const struct entry *entry)
{
    return entry->is_shared && entry->is_writable && !strstr(entry->path, IMAGE_FILE_SUFFIX) &&
           (strstr(entry->path, " (deleted)") || starts_with(entry->path, "/dev/shm/") ||
            starts_with(entry->path, "[anon_shmem:"));
}

static void add_mapping(struct scanner *scanner, const struct entry *entry, const char *flags)
{
    bool is_device = strstr(flags, " io") || strstr(flags, " pf");
    if (is_device ||
        !(entry->is_shared ? is_shared_memory(entry) && entry->has_pages : entry->has_private_pages))
        return;
    if (scanner->mapping_count == SCAN_MAX_MAPPINGS ||
        entry->range.end - entry->range.start > LARGEST_MAPPING) {
        scan_refuse(scanner, SCAN_REFUSED_TOO_LARGE, 0);
        return;
    }
    scanner->mappings[scanner->mapping_count++] = (struct scan_mapping){
        .range = entry->range,
        .is_shared = entry->is_shared,
        .is_main_stack = strcmp(entry->path, "[stack]") == 0,
        .escapes_fork = entry->is_shared || strstr(flags, " dc") || strstr(flags, " wf"),
    };
    bool is_break = strcmp(entry->path, "[heap]") == 0;
    scan_write_area(scanner, is_break ? SCAN_AREA_ALLOCATOR : SCAN_AREA_MAPPING, entry->range, 0,
                    entry->path);
}

/* The flags are a mapping's last line. */
static void read_usage_line(struct scanner *scanner, struct entry *entry, const char *line)
{
    if (parse_heading(entry, line))
        return;
    if (starts_with(line, "VmFlags:")) {
        add_mapping(scanner, entry, line);
    } else if (maps_line_figure(line) > 0) {
        bool is_swap = starts_with(line, "Swap:");
        bool is_private = is_swap || starts_with(line, "Anonymous:") || strstr(line, "_Hugetlb:");
        scanner->avoids_mincore |= is_swap;
        entry->has_private_pages |= is_private;
        entry->has_pages |= is_private || starts_with(line, "Rss:");
    }
}

void scanner_list_mappings(struct scanner *scanner)
{
    scanner->mapping_count = 0;
    read_lines(scanner, "smaps", &(struct entry){0}, read_usage_line);
}

static void read_heap_line(struct scanner *scanner, struct entry *entry, const char *line)
{
    if (!parse_heading(entry, line) || strstr(entry->path, IMAGE_FILE_SUFFIX))
        return;
    bool is_stack = strcmp(entry->path, "[stack]") == 0;
    if (is_stack ? scanner->flags & (SCAN_HAS_POOLS | SCAN_HAS_SCRIPT_HEAP)
                 : entry->is_writable || (!entry->has_file && !starts_with(entry->path, "[v")))
        entry->visit(scanner, entry->range);
}

void scan_visit_possible_heap(struct scanner *scanner, scan_range_visitor *visit)
{
    read_lines(scanner, "maps", &(struct entry){.visit = visit}, read_heap_line);
}

void scan_visit_table(struct scanner *scanner, const struct range_table *table, scan_range_visitor *visit)
{
    uint32_t counts[2] = {0}; /* used, has_overflowed */
    scan_read(scanner, table, counts, sizeof counts);
    scanner->flags |= counts[1] ? SCAN_LACKS_RANGES : 0;
    uint64_t entries[TABLE_BATCH];
    for (uint32_t first = 0; first < counts[0] && first < RANGE_TABLE_CAPACITY &&
                             scan_read(scanner, table->entries + first, entries, sizeof entries);
         first += TABLE_BATCH) {
        for (const uint64_t *entry = entries; entry < entries + TABLE_BATCH; entry++) {
            uint64_t start = *entry >> RANGE_SIZE_BITS, size = *entry & ((1 << RANGE_SIZE_BITS) - 1);
            if (size)
                visit(scanner,
                      (struct scan_range){start << RANGE_UNIT_SHIFT, (start + size) << RANGE_UNIT_SHIFT});
        }
    }
}
