/* What the recording knows of a module's hits (recorder/format/hit_records.h): its functions, the blocks of
 * those that were decoded, and a mark and a probe for each block. It knows no processor, and changes no code.
 *
 * Hold hits_lock, with signals blocked. A forked child's image gets all the records again. */
#ifndef RECORDER_HITS_HIT_MODULE_H
#define RECORDER_HITS_HIT_MODULE_H

#include "recorder/elf/module.h"
#include "recorder/format/hit_records.h"
#include "recorder/os/os.h"

#define HIT_NO_MARK UINT32_MAX

/* Never freed. A plugin that is loaded again gets the one that it had, with its marks. */
struct hit_module {
    struct hit_module *next;
    struct loaded_module *module;
    uint32_t number;
    enum refusal refusal;
    uint16_t section_count;
    bool is_published, is_withdrawn;
    uint32_t mark_count, mark_limit;
    struct hit_sheet **sheets;
    struct hit_function *functions;
    uint32_t function_count;
    struct kept_record *records;
};

/* One range of the unwind table. Offsets count from the module's start. */
struct hit_function {
    uint32_t start, end;
    uint32_t first_mark, block_count; /* of its latest description */
    uint32_t checksum;                /* of that */
    uint8_t refusal;
    bool is_split_part;
};

struct hit_block {
    uint32_t start, end;
    uint32_t taken; /* how many blocks later, with BLOCK_ADDS_TAKEN */
    uint8_t flags;  /* enum layout_block_flag, but for the gap */
};

/* Also for threads that share their thread pointer. */
void hits_lock(void);
void hits_unlock(void);

/* NULL if there is no memory. Unless it `is_published`, the caller fills in `functions` and publishes it. */
struct hit_module *hit_module_open(struct loaded_module *module, uint32_t function_count,
                                   uint32_t mark_limit);
void hit_module_publish(struct hit_module *hits, enum refusal refusal);

/* When the module's memory is gone. */
void hit_module_close(struct hit_module *hits);

/* Gives a function's blocks their marks, and returns the first; HIT_NO_MARK if there is no room. */
uint32_t hit_module_describe(struct hit_module *hits, uint32_t function, uint32_t owner,
                             const struct hit_block *blocks, uint32_t count);

void hit_module_refuse(struct hit_module *hits, uint32_t function, enum refusal refusal);

/* Says that from here on, a block without a mark may have run. */
void hit_module_withdraw(struct hit_module *hits, enum refusal refusal);

static inline struct hit_probe *hit_module_probe(const struct hit_module *hits, uint32_t mark)
{
    return &hits->sheets[mark / HIT_SHEET_SIZE]->probes[mark % HIT_SHEET_SIZE];
}

/* Sets a mark's bit, unless the image is stopped. */
void hit_module_mark(const struct hit_module *hits, uint32_t mark, enum hit_mark bit);

/* Each sheet of each module, as `sheet`. */
#define FOR_EACH_HIT_SHEET(sheet)                                                                      \
    for (struct hit_module *sheet##_owner = hit_modules_first(); sheet##_owner;                        \
         sheet##_owner = sheet##_owner->next)                                                          \
        for (struct hit_sheet **sheet##_at = sheet##_owner->sheets, *(sheet); ((sheet) = *sheet##_at); \
             sheet##_at++)

struct hit_module *hit_modules_first(void);

static inline struct hit_marks *hit_sheet_marks(const struct hit_sheet *sheet)
{
    return (struct hit_marks *)(uintptr_t)sheet->marks;
}

/* Comes before any change to them. */
void hit_marks_unseal(struct hit_marks *marks);

#endif
