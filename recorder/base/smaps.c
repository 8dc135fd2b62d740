#include "recorder/base/smaps.h"

#include <string.h>

#include "recorder/base/prefix.h"
#include "recorder/format/file.h"

enum { MAX_GUARD_SIZE = 64 << 10, MAX_SIZE_PER_RESIDENT_BYTE = 4096 };

static const char *skip_blanks(const char *text)
{
    while (*text == ' ')
        text++;
    return text;
}

static const char *skip_field(const char *text)
{
    while (*text && *text != ' ')
        text++;
    return skip_blanks(text);
}

static unsigned digit_of(char letter)
{
    return letter >= '0' && letter <= '9' ? letter - '0' : letter >= 'a' ? letter - 'a' + 10 : 16;
}

static const char *read_number(const char *text, unsigned base, uint64_t *number)
{
    for (*number = 0; digit_of(*text) < base; text++)
        *number = *number * base + digit_of(*text);
    return text;
}

static bool is_shared_memory(const char *name)
{
    return *name != '/' || starts_with(name, "/dev/zero") || starts_with(name, "/SYSV") ||
           starts_with(name, "/dev/shm/") || starts_with(name, "/memfd:");
}

static bool is_recorders(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return starts_with(basename(name), "libtrace.so") || (suffix && starts_with(suffix, IMAGE_FILE_SUFFIX));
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

/* 55b55b675000-55b55b677000 r--p 00000000 fe:00 247134      /usr/bin/cat */
static void begin_area(struct smaps_parser *parser, const char *line)
{
    struct smaps_area *area = &parser->area;
    *area = (struct smaps_area){0};
    const char *dash = read_number(line, 16, &area->start);
    const char *rights = skip_blanks(read_number(dash + (*dash == '-'), 16, &area->end));
    area->name = skip_blanks(read_number(skip_field(skip_field(skip_field(rights))), 10, &area->inode));
    area->kind = kind_of(parser, strlen(rights) > 3 && rights[3] == 's');
    area->is_private_data = area->inode && starts_with(rights, "rw-p");
    if (starts_with(rights, "---p") && !area->inode && area->end - area->start <= MAX_GUARD_SIZE)
        parser->guard_end = area->end;
    if (strstr(area->name, "/libjemalloc") || strstr(area->name, "/libmimalloc") ||
        strstr(area->name, "/libtcmalloc"))
        parser->map_flags |= MAP_HAS_OTHER_ALLOCATOR;
}

static void read_figure(const char *line, const char *label, uint64_t *bytes)
{
    if (*line != *label || !starts_with(line, label))
        return;
    read_number(skip_field(line), 10, bytes);
    *bytes *= 1024;
}

bool smaps_take_line(struct smaps_parser *parser, const char *line)
{
    if (digit_of(*line) < 16)
        begin_area(parser, line);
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
