/* A line of /proc/PID/maps, which also heads each mapping in smaps. The library reads them before and inside
 * the C library's start, so this uses neither its locale nor its allocator. */
#ifndef RECORDER_BASE_MAPS_LINE_H
#define RECORDER_BASE_MAPS_LINE_H

#include <stdbool.h>
#include <stdint.h>

/* 55b55b675000-55b55b677000 r--p 00000000 fe:00 247134      /usr/bin/cat */
struct maps_line {
    uint64_t start, end, offset, inode;
    bool is_readable, is_writable, is_executable, is_shared;
    const char *path; /* the rest of the line: "" if anonymous; also "[heap]" and the like */
};

/* False for any other line. */
bool maps_line_parse(const char *text, struct maps_line *line);

/* The bytes in one of the other lines of smaps, such as "Rss:   8 kB". */
uint64_t maps_line_figure(const char *text);

#endif
