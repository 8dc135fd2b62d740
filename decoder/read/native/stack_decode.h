/* Reads recorder/format/stack_records.h: one image's modules, frames and stacks, as the recording's places.
 * Give it every definition record, in any order, then call stack_decoder_finish. After that it only reads,
 * so any thread may use it. */
#ifndef DECODER_READ_NATIVE_STACK_DECODE_H
#define DECODER_READ_NATIVE_STACK_DECODE_H

#include "decoder/base/cursor.h"
#include "decoder/read/places.h"

/* From an image's ids to the recording's numbers. Dense where the ids are, so a false id costs no memory. */
struct id_table {
    uint32_t *dense;
    size_t dense_count;
    struct number_map sparse;
};

struct stack_decoder {
    struct places *places;
    GHashTable *modules; /* id -> const struct module * */
    GArray *frame_records, *run_records, *run_frames;
    struct id_table locations, stacks;
    uint64_t undefined; /* after finish: definitions that refer to one that is missing */
};

void stack_decoder_init(struct stack_decoder *decoder, struct places *places);
void stack_decoder_deinit(struct stack_decoder *decoder);

/* A record of a definition block with a tag below TAG_CALL_FIRST; the cursor stands after the tag. */
bool stack_decode_record(struct stack_decoder *decoder, uint8_t tag, struct cursor *cursor);

/* An extended record of the EXTENDED_STACK family; the cursor holds its payload. */
bool stack_decode_extended(struct stack_decoder *decoder, uint64_t kind, struct cursor *payload);

/* For frames that another family defines. Copies the location. */
void stack_decoder_define_frame(struct stack_decoder *decoder, uint32_t frame,
                                const struct location *location);

/* May change the location of a frame that lies in no module, such as compiled script code. */
typedef void frame_namer(void *context, struct location *location);

/* `namer` may be NULL. */
void stack_decoder_finish(struct stack_decoder *decoder, frame_namer *namer, void *context);

/* NULL for an id that is not defined. Needs no finish. */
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

/* Read one record as the two functions above do, and append one line that describes it. */
bool stack_describe_record(uint8_t tag, struct cursor *cursor, GString *text);
bool stack_describe_extended(uint64_t kind, struct cursor *payload, GString *text);

#endif
