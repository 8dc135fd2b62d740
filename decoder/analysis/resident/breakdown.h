/* What a resident size is made of. Each resident page of a memory map is laid over the blocks that were live,
 * so the parts add up to the kernel's figure, and nothing is asked of the allocator. */
#ifndef DECODER_ANALYSIS_RESIDENT_BREAKDOWN_H
#define DECODER_ANALYSIS_RESIDENT_BREAKDOWN_H

#include "decoder/analysis/resident/footprint.h"
#include "decoder/read/memory/memory_map.h"

enum resident_part {
    PART_LIVE,
    PART_OVERHEAD,
    PART_FREE_BETWEEN,
    PART_FREE_PAGES,
    PART_INHERITED,
    PART_MAPPINGS,
    PART_UNKNOWN,
    PART_STACKS,
    PART_STATIC,
    PART_FILES,
    PART_SHARED,
    PART_RECORDER,
    PART_COUNT
};

struct part_words {
    const char *field;   /* in JSON */
    const char *name;    /* "static data" */
    const char *meaning; /* a few more words, or "" */
};

extern const struct part_words resident_part_words[PART_COUNT];

/* Why it is not known where the live blocks lie. */
enum unplaced { UNPLACED_NONE, UNPLACED_SAMPLED, UNPLACED_RING, UNPLACED_MISSED, UNPLACED_PAGES };

/* Free space that the allocator cannot give back, because of one site's blocks. */
struct pin {
    uint32_t site;
    double pinned_bytes;
    double blocks, bytes; /* of those survivors */
};

struct breakdown {
    uint32_t process; /* NO_PROCESS: all that run, with their proportional sizes */
    uint64_t time;
    double all_live_bytes; /* of every process at that time */
    double resident_bytes, swapped_bytes;
    double parts[PART_COUNT];
    double absent_live_bytes; /* live and not resident: never touched, or swapped out */
    enum unplaced unplaced;   /* the reason for PART_UNKNOWN */
    double pinned_bytes;      /* a share of the two kinds of free space */
    /* Pages that a parent and its children share: the children's share of them by what the parent has there,
     * and that share as the children see it. */
    double lent[PART_COUNT], borrowed_bytes;
    double unplaced_live_bytes; /* somewhere in PART_UNKNOWN */
    GArray *pins;               /* struct pin; a site may have several */
};

struct placed_block {
    uint64_t start, end;
    uint32_t overhead; /* bytes after `end`, which breakdown_add works out */
    uint32_t site;
};

/* One process's heap, at the moment of its map. */
struct heap_layout {
    /* Gives the blocks in order of address, and false after the last. `is_first` starts again. */
    bool (*next_block)(void *context, bool is_first, struct placed_block *block);
    void *context;
    const struct footprint *footprint;
    double live_bytes; /* also those of blocks that it does not give */
    enum unplaced unplaced;
    bool has_unseen_parent; /* it was forked, and the footprint lacks some of what it inherited */
};

struct breakdown breakdown_new(uint32_t process, uint64_t time);
void breakdown_clear(void *breakdown);

void breakdown_add(struct breakdown *breakdown, const struct memory_map *map, const struct heap_layout *heap);

/* After the last map: settles what lies in pages that the processes share. */
void breakdown_finish(struct breakdown *breakdown);

/* What is not known, why, and what would tell, as a sentence. NULL for UNPLACED_NONE. */
const char *breakdown_unplaced_text(enum unplaced unplaced);

static inline double breakdown_free_bytes(const struct breakdown *breakdown)
{
    return breakdown->parts[PART_FREE_BETWEEN] + breakdown->parts[PART_FREE_PAGES];
}

#endif
