#include "recorder/heap/memory_map.h"

#include <dlfcn.h>
#include <string.h>

#include "recorder/base/smaps.h"
#include "recorder/heap/proc_files.h"
#include "recorder/os/clock.h"
#include "recorder/os/memory.h"
#include "recorder/store/thread.h"

enum { PAGES_PER_RECORD = 4096, MAX_FIELDS = 7 };

/* Too large for a thread's smallest stack. */
struct map_writer {
    struct buffer *buffer;
    struct smaps_parser parser;
    size_t areas_written, areas_left;
    char text[8192];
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

/* An area that another thread has just unmapped, or a sandbox without mincore, gives no pages. */
static bool write_pages(struct map_writer *writer, uint64_t address, size_t count)
{
    if (os_call(SYS_mincore, address, count * os_page_size(), writer->pages) != 0)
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

static bool write_map(struct map_writer *writer)
{
    buffer_stamp(writer->buffer, clock_ticks());
    if (!proc_files_read_lines(PROC_SMAPS, writer->text, sizeof writer->text, take_line, writer))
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
