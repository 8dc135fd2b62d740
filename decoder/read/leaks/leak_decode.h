/* Reads recorder/format/leak_records.h. */
#ifndef DECODER_READ_LEAKS_LEAK_DECODE_H
#define DECODER_READ_LEAKS_LEAK_DECODE_H

#include "decoder/read/leaks/memory_scan.h"
#include "decoder/read/store/family.h"

/* One process, as a scan sees it. recording_collect adds one for each native process to a GArray. */
struct scan_subject {
    struct run_image *image;
    uint32_t process;
    uint64_t anchor;          /* 0: it cannot be scanned */
    struct memory_scan *scan; /* NULL if it has none */
    bool was_to_be_scanned;   /* at its exit */
    bool has_unseen_blocks;   /* it was sampled, paused or reset, or lost events */
    uint64_t fork_time;       /* its parent's events before this time came before the fork, */
    bool has_exact_fork;      /* and none that came after it has such a time */
};

/* The image's scan, unless that failed: EVENT_SCAN stands at its moment. Else NULL. */
const struct memory_scan *leaks_scan_of(const struct image *image);

/* That moment, as image_time has it. It is after the image's start. */
uint64_t leaks_scan_time(const struct image *image);

/* Gives the image a scan that was made before the recording was opened, in place of any that it has. */
void leaks_give_scan(struct image *image, struct memory_scan *scan);

extern const struct family leaks_family;

#endif
