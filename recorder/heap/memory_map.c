#include "recorder/heap/memory_map.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>

#include "recorder/base/smaps.h"
#include "recorder/heap/proc_files.h"
#include "recorder/os/clock.h"
#include "recorder/os/memory.h"
#include "recorder/store/thread.h"

enum { PAGES_PER_RECORD = 4096, MAX_FIELDS = 7, ENTRIES_PER_READ = 512, PRESENT_BIT = 63 };

/* Too large for a thread's smallest stack. */
struct map_writer {
    struct buffer *buffer;
    struct smaps_parser parser;
    size_t areas_written, areas_left;
    bool has_resident;
    bool is_filtered; /* by seccomp */
    int pagemap;      /* negative unless it is filtered */
    uint64_t entries[ENTRIES_PER_READ];
    char text[4096];
    uint8_t pages[PAGES_PER_RECORD], bitmap[PAGES_PER_RECORD / 8];
};

static bool write_record(struct map_writer *writer, unsigned kind, const uint64_t *fields, size_t field_count,
                         size_t bitmap_size)
{
    uint8_t head[MAX_FIELDS * VARINT_MAX_SIZE], *end = head;
    for (size_t index = 0; index < field_count; index++)
        end = put_varint(end, fields[index]);
    return buffer_write_extended(writer->buffer, kind, head, (size_t)(end - head), writer->bitmap,
                                 bitmap_size);
}

/* Sets the lowest bit of each resident page's byte. */
static bool find_pages(struct map_writer *writer, uint64_t address, size_t count)
{
    if (!writer->is_filtered)
        return os_call(SYS_mincore, address, count * os_page_size(), writer->pages) == 0;
    for (size_t first = 0; first < count; first += ENTRIES_PER_READ) {
        size_t entries = count - first < ENTRIES_PER_READ ? count - first : ENTRIES_PER_READ;
        long size = (long)(entries * sizeof(uint64_t));
        if (writer->pagemap < 0 || os_call(SYS_pread64, writer->pagemap, writer->entries, size,
                                           (address / os_page_size() + first) * sizeof(uint64_t)) != size)
            return false;
        for (size_t index = 0; index < entries; index++)
            writer->pages[first + index] = writer->entries[index] >> PRESENT_BIT;
    }
    return true;
}

/* An area that another thread has just unmapped gives no pages. */
static bool write_pages(struct map_writer *writer, uint64_t address, size_t count)
{
    if (!find_pages(writer, address, count))
        return true;
    memset(writer->bitmap, 0, sizeof writer->bitmap);
    size_t size = 0;
    for (size_t page = 0; page < count; page++) {
        if (writer->pages[page] & 1) {
            writer->bitmap[page / 8] |= 1 << page % 8;
            size = page / 8 + 1;
        }
    }
    return size == 0 || write_record(writer, EXTENDED_MAP_PAGES, (const uint64_t[]){address, size}, 2, size);
}

/* 0 for an address in no module. */
static uint64_t module_end_at(uint64_t address)
{
    struct dl_find_object object;
    return _dl_find_object((void *)address, &object) == 0 ? (uintptr_t)object.dlfo_map_end : 0;
}

static bool write_area(struct map_writer *writer, struct smaps_area *area)
{
    uint64_t module_end = area->is_private_data ? module_end_at(area->start) : 0;
    uint64_t bss_size = module_end > area->end ? round_up(module_end - area->end, os_page_size()) : 0;
    if (module_end && area->kind == AREA_FILE)
        area->kind = AREA_DATA;
    if (!area->resident && !area->swapped && !bss_size)
        return true;
    writer->has_resident |= area->resident > 0;
    const uint64_t fields[MAX_FIELDS] = {
        writer->areas_written++, area->start, area->end - area->start, area->kind, area->resident,
        area->swapped,           bss_size};
    bool is_written = write_record(writer, EXTENDED_MAP_AREA, fields, MAX_FIELDS, 0);
    uint64_t count = smaps_area_has_pages(area) ? (area->end - area->start) / os_page_size() : 0;
    for (uint64_t page = 0; is_written && page < count; page += PAGES_PER_RECORD)
        is_written = write_pages(writer, area->start + page * os_page_size(),
                                 count - page < PAGES_PER_RECORD ? count - page : PAGES_PER_RECORD);
    return is_written;
}

static bool take_line(void *context, const char *line)
{
    struct map_writer *writer = context;
    return !smaps_take_line(&writer->parser, line) ||
           (writer->areas_left-- > 0 && write_area(writer, &writer->parser.area));
}

/* A filter that we have not seen may kill for mincore, as systemd's @system-service does. pagemap needs only
 * calls that are made anyway, but takes a descriptor that another thread could count on. */
static bool write_areas(struct map_writer *writer)
{
    writer->is_filtered = os_call(SYS_prctl, PR_GET_SECCOMP) != 0;
    writer->pagemap = writer->is_filtered && __libc_single_threaded
                          ? (int)os_call(SYS_openat, AT_FDCWD, "/proc/self/pagemap", O_RDONLY | O_CLOEXEC)
                          : -EBADF;
    bool is_written = proc_files_read_lines(PROC_SMAPS, writer->text, sizeof writer->text, take_line, writer);
    if (writer->pagemap >= 0)
        os_call(SYS_close, writer->pagemap);
    return is_written;
}

static bool write_map(struct map_writer *writer)
{
    buffer_stamp(writer->buffer, clock_ticks());
    /* An emulator may make up an smaps in which nothing is resident. */
    if (!write_areas(writer) || !writer->has_resident)
        return false;
    const uint64_t fields[] = {writer->areas_written, os_page_size(), writer->parser.map_flags};
    return write_record(writer, EXTENDED_MAP_END, fields, 3, 0);
}

bool memory_map_record(size_t most_areas)
{
    uint64_t signals = os_block_signals();
    struct map_writer *writer = memory_is_short() ? NULL : memory_allocate(sizeof *writer);
    bool is_written = false;
    if (writer && (writer->buffer = buffer_enter())) {
        writer->areas_left = most_areas;
        is_written = write_map(writer);
        buffer_leave(writer->buffer);
    }
    memory_free(writer, sizeof *writer);
    os_restore_signals(signals);
    return is_written;
}
