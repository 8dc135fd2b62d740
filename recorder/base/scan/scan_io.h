/* For the scanner's parts: reading the process, and writing the sections. */
#ifndef RECORDER_BASE_SCAN_SCAN_IO_H
#define RECORDER_BASE_SCAN_SCAN_IO_H

#include <sys/syscall.h>

#include "recorder/base/scan/scanner.h"

#define scan_call(scanner, ...) SCAN_PADDED(scanner, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SCAN_PADDED(scanner, number, a, b, c, d, e, f, ...) \
    (scanner)->system_call((long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f), number)

/* `error` is minus an errno, or 0. */
void scan_refuse(struct scanner *scanner, enum scan_refusal refusal, long error);

long scan_open_file(struct scanner *scanner, const char *name);

/* For memory that the program may have spoilt or unmapped. */
bool scan_peek(struct scanner *scanner, uint64_t address, void *bytes, size_t size);

/* For the recorder's own: a failure refuses the scan. */
bool scan_read(struct scanner *scanner, const volatile void *address, void *bytes, size_t size);

/* Hands over the pages of a range that have been written, in `scanner->words`, a run at a time. */
typedef void scan_run_visitor(struct scanner *scanner, uint64_t address, size_t word_count);
void scan_visit_pages(struct scanner *scanner, struct scan_range range, bool is_shared,
                      scan_run_visitor *visit);

/* Room for up to SCAN_OUTPUT_SIZE bytes, and then the end of what was written there. */
uint8_t *scan_reserve(struct scanner *scanner, enum scan_section section, size_t size);

static inline void scan_commit(struct scanner *scanner, enum scan_section section, const uint8_t *end)
{
    scanner->output_sizes[section] = (size_t)(end - scanner->outputs[section]);
}

void scan_write_area(struct scanner *scanner, enum scan_area kind, struct scan_range range, uint64_t label,
                     const char *name);

#endif
