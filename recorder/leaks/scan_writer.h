/* Writes a scan's records. While other threads are stopped one of them may hold a lock of the store's, so
 * the scan is kept in memory until they run again. */
#ifndef RECORDER_LEAKS_SCAN_WRITER_H
#define RECORDER_LEAKS_SCAN_WRITER_H

#include <stdbool.h>

#include "recorder/format/leak_records.h"

struct scan_outcome {
    enum scan_refusal refusal;
    int error; /* an errno, or 0 */
};

struct kept_bytes {
    struct kept_chunk *first, *last;
    uint64_t size;
};

/* All zero at first. */
struct scan_writer {
    uint64_t ticks;
    struct kept_bytes sections[SCAN_SECTION_COUNT], positions;
    bool lacks_memory;
};

/* For the scanner, with a struct scan_writer as the context. */
bool scan_writer_keep(void *writer, enum scan_section section, const void *bytes, size_t size);
void scan_writer_keep_position(void *writer, uint32_t buffer, uint64_t sequence, uint32_t bytes);

/* Writes what was kept unless the scan was refused, and frees it. */
void scan_writer_finish(struct scan_writer *writer, struct scan_outcome outcome, uint32_t flags);

void scan_writer_refuse(struct scan_outcome outcome);

#endif
