/* Reads recorder/format/stack_records.h: one image's modules, frames and stacks, and interns them.
 * The state is image->families[FAMILY_STACK]. After the family's `defined` hook it is only read. */
#ifndef DECODER_READ_STACKS_STACK_DECODE_H
#define DECODER_READ_STACKS_STACK_DECODE_H

#include "decoder/read/store/family.h"

/* From an image's ids to the recording's numbers. Dense where the ids are, so a false id costs no memory. */
struct id_table {
    uint32_t *dense;
    size_t dense_count;
    struct number_map sparse;
};

/* May change the location of a frame that lies in no module, such as compiled script code. */
typedef void frame_namer(void *context, struct location *location);

struct stack_decoder {
    GHashTable *modules; /* id -> const struct module * */
    GArray *frame_records, *run_records, *run_frames;
    struct id_table locations, stacks;
    uint64_t undefined; /* definitions that refer to one that is missing */
    frame_namer *namer; /* another family may set it before this one's `defined` hook */
    void *namer_context;
};

/* For frames that another family defines, before this one's `defined` hook. Copies the location. */
void stack_decoder_define_frame(struct image *image, uint32_t frame, const struct location *location);

/* NULL for an id that is not defined. */
const struct module *stack_decoder_module(const struct stack_decoder *decoder, uint64_t module);

static inline uint32_t id_table_get(const struct id_table *table, uint64_t id)
{
    return id < table->dense_count ? table->dense[id] : number_map_get(&table->sparse, id);
}

/* Both give 0 for id 0 and for an id that is not defined. */
static inline uint32_t stack_decoder_location(const struct stack_decoder *decoder, uint64_t frame)
{
    return id_table_get(&decoder->locations, frame);
}

static inline uint32_t stack_decoder_stack(const struct stack_decoder *decoder, uint64_t stack)
{
    return id_table_get(&decoder->stacks, stack);
}

extern const struct family stack_family;

#endif
