#include "recorder/base/smaps.h"

#include <string.h>

#include "recorder/base/maps_line.h"
#include "recorder/base/prefix.h"
#include "recorder/format/file.h"

enum { MAX_GUARD_SIZE = 64 << 10, MAX_SIZE_PER_RESIDENT_BYTE = 4096 };

static bool is_shared_memory(const char *name)
{
    return *name != '/' || starts_with(name, "/dev/zero") || starts_with(name, "/SYSV") ||
           starts_with(name, "/dev/shm/") || starts_with(name, "/memfd:");
}

static bool is_recorders(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return starts_with(basename(name), "libtrace.so") ||
           (suffix && (starts_with(suffix, IMAGE_FILE_SUFFIX) || starts_with(suffix, CACHE_FILE_SUFFIX)));
}

/* A thread's stack has no name, and is known by the guard below it. */
static enum area_kind kind_of(const struct smaps_parser *parser, bool is_shared)
{
    const char *name = parser->area.name;
    if (is_recorders(name))
        return AREA_RECORDER;
    if (is_shared)
        return is_shared_memory(name) ? AREA_SHARED : AREA_FILE;
    if (starts_with(name, "[heap]"))
        return AREA_BREAK;
    if (starts_with(name, "[stack"))
        return AREA_STACK;
    if (*name && !starts_with(name, "[anon:") && !starts_with(name, "/dev/zero"))
        return AREA_FILE;
    return parser->area.start == parser->guard_end ? AREA_STACK : AREA_ANONYMOUS;
}

static void begin_area(struct smaps_parser *parser, const struct maps_line *line)
{
    struct smaps_area *area = &parser->area;
    *area =
        (struct smaps_area){.start = line->start, .end = line->end, .inode = line->inode, .name = line->path};
    area->kind = kind_of(parser, line->is_shared);
    area->is_private_data = area->inode && line->is_writable && !line->is_executable && !line->is_shared;
    bool is_closed = !(line->is_readable || line->is_writable || line->is_executable || line->is_shared);
    if (is_closed && !area->inode && area->end - area->start <= MAX_GUARD_SIZE)
        parser->guard_end = area->end;
    if (strstr(area->name, "/libjemalloc") || strstr(area->name, "/libmimalloc") ||
        strstr(area->name, "/libtcmalloc"))
        parser->map_flags |= MAP_HAS_OTHER_ALLOCATOR;
}

static void read_figure(const char *line, const char *label, uint64_t *bytes)
{
    if (*line == *label && starts_with(line, label))
        *bytes = maps_line_figure(line);
}

bool smaps_take_line(struct smaps_parser *parser, const char *line)
{
    struct maps_line heading;
    if (maps_line_parse(line, &heading))
        begin_area(parser, &heading);
    read_figure(line, "Rss:", &parser->area.resident);
    read_figure(line, "Pss:", &parser->area.proportional);
    read_figure(line, "Swap:", &parser->area.swapped);
    return *line == 'V' && starts_with(line, "VmFlags:");
}

bool smaps_area_has_pages(const struct smaps_area *area)
{
    return area->kind <= AREA_STACK && area->resident > 0 &&
           (area->end - area->start) / MAX_SIZE_PER_RESIDENT_BYTE <= area->resident + (256 << 10);
}
