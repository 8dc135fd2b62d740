/* One scan of one process (recorder/format/leak_records.h): stored at its exit, or just made while it ran. */
#ifndef DECODER_READ_LEAKS_MEMORY_SCAN_H
#define DECODER_READ_LEAKS_MEMORY_SCAN_H

#include "decoder/base/number_map.h"
#include "decoder/read/store/run.h"
#include "recorder/format/leak_records.h"

struct scan_position {
    uint64_t sequence, bytes;
};

struct memory_scan {
    uint64_t ticks, flags;
    char *failure; /* why it has nothing, and what to do; else NULL */
    bool is_live;
    uint64_t pause_ns;       /* of a live one: for how long the process was stopped */
    const char *pause_cause; /* why that lasted for the whole scan, or NULL */
    GArray *positions;       /* struct scan_position */
    struct number_map position_numbers;
    uint64_t sizes[SCAN_SECTION_COUNT];
    GString *sections[SCAN_SECTION_COUNT]; /* a stored one has them from memory_scan_load on */
};

struct memory_scan *memory_scan_new(void);
void memory_scan_free(struct memory_scan *scan);

/* `error` is an errno, or 0. */
void memory_scan_refuse(struct memory_scan *scan, uint64_t refusal, uint64_t error);

void memory_scan_add_position(struct memory_scan *scan, uint32_t buffer, struct scan_position position);

/* How many bytes of the block's records had been written at the scan's moment. */
uint64_t memory_scan_bytes_before(const struct memory_scan *scan, const struct block *block);

/* Reads a stored scan's pieces, which are too large to keep for every process. False if some are missing. */
bool memory_scan_load(struct memory_scan *scan, const struct run_image *image);
void memory_scan_unload(struct memory_scan *scan);

#endif
