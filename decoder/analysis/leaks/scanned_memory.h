/* A scan as the analysis takes it: the pointers, and what kind of memory each address is in. */
#ifndef DECODER_ANALYSIS_LEAKS_SCANNED_MEMORY_H
#define DECODER_ANALYSIS_LEAKS_SCANNED_MEMORY_H

#include "decoder/read/leaks/memory_scan.h"
#include "decoder/read/leaks/scan_sections.h"
#include "decoder/symbols/ranges.h"

struct scanned_memory {
    struct scan_facts facts;
    const GString *pointers;
    GArray *ranges;        /* struct range, owned by areas: which one holds at each address */
    GArray *thread_locals; /* the same for those alone, which may lie in blocks */
};

/* Needs scanned_memory_deinit also after false, which means that the scan is damaged. */
bool scanned_memory_init(struct scanned_memory *memory, const struct memory_scan *scan,
                         struct interned *interned);
void scanned_memory_deinit(struct scanned_memory *memory);

/* Never NULL: memory of which nothing is known is a mapping. */
const struct scanned_area *scanned_area_at(const struct scanned_memory *memory, uint64_t address);

/* NULL for an area that is of none. */
const struct scanned_module *scanned_module_of(const struct scanned_memory *memory,
                                               const struct scanned_area *area);

bool scanned_memory_has_role(const struct scanned_memory *memory, enum module_role role);

#endif
