#include "decoder/read/coverage/hit_decode.h"

#include <inttypes.h>

#include "decoder/read/coverage/hit_sums.h"
#include "decoder/read/coverage/image_hits.h"
#include "recorder/format/hit_records.h"

static void code_free(gpointer value)
{
    struct probed_code *code = value;
    g_array_unref(code->functions);
    g_array_unref(code->blocks);
    g_array_unref(code->refused);
    g_free(code);
}

static struct probed_code *code_new(uint64_t number)
{
    struct probed_code *code = g_new0(struct probed_code, 1);
    code->number = number;
    code->functions = g_array_new(FALSE, FALSE, sizeof(struct counted_function));
    code->blocks = g_array_new(FALSE, FALSE, sizeof(struct probed_block));
    code->refused = g_array_new(FALSE, FALSE, sizeof(struct refused_function));
    return code;
}

static struct probed_code *code_numbered(struct image_hits *hits, uint64_t number)
{
    if (!hits->modules)
        hits->modules = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, code_free);
    struct probed_code *code = g_hash_table_lookup(hits->modules, &number);
    if (!code) {
        code = code_new(number);
        g_hash_table_insert(hits->modules, &code->number, code);
    }
    return code;
}

static bool read_field(struct cursor *fields, uint64_t limit, uint64_t *value)
{
    if (!cursor_read_varint(fields, value))
        return error_at(fields, "a record of hits is cut short");
    return *value <= limit || error_at(fields, "a number in a record of hits is too large");
}

static bool decode_module(struct block_decoder *decoder, struct probed_code *code, struct cursor *fields)
{
    if (!read_field(fields, UINT64_MAX, &code->module_id) ||
        !read_field(fields, UINT64_MAX, &code->refusal) ||
        !read_field(fields, UINT64_MAX, &code->section_count))
        return false;
    code->is_defined = true;
    BLOCK_DESCRIBE(decoder, "of module %" PRIu64 "%s%s", code->module_id,
                   code->refusal ? "; not measured: " : "", code->refusal ? refusal_text(code->refusal) : "");
    return true;
}

static bool decode_functions(struct block_decoder *decoder, struct probed_code *code, struct cursor *fields)
{
    for (uint64_t end = 0, gap = 0, size = 0, flags = 0; cursor_left(fields) > 0; end += gap + size) {
        if (!read_field(fields, INT64_MAX - end, &gap) ||
            !read_field(fields, MIN(UINT32_MAX, INT64_MAX - end - gap), &size) ||
            !read_field(fields, UINT64_MAX, &flags))
            return false;
        if (size == 0)
            return error_at(fields, "a function has no size");
        struct counted_function function = {
            .address = end + gap, .size = (uint32_t)size, .is_split_part = flags & FUNCTION_IS_SPLIT_PART};
        g_array_append_val(code->functions, function);
    }
    BLOCK_DESCRIBE(decoder, "%u functions", code->functions->len);
    return true;
}

static bool decode_blocks(struct block_decoder *decoder, struct probed_code *code, struct cursor *fields)
{
    uint64_t function = 0, owner = 0, mark = 0;
    if (!read_field(fields, INT64_MAX / 2, &function) || !read_field(fields, INT64_MAX, &owner) ||
        !read_field(fields, INT32_MAX, &mark))
        return false;
    for (uint64_t end = function; cursor_left(fields) > 0; mark++) {
        uint64_t head = 0, gap = 0, taken = 0;
        if (!read_field(fields, (uint64_t)UINT32_MAX << BLOCK_SIZE_SHIFT, &head) ||
            (head & BLOCK_HAS_GAP && !read_field(fields, UINT32_MAX, &gap)) ||
            (head & BLOCK_ADDS_TAKEN && !read_field(fields, INT32_MAX, &taken)))
            return false;
        struct probed_block block = {end + gap,
                                     function,
                                     owner,
                                     (uint32_t)(head >> BLOCK_SIZE_SHIFT),
                                     (uint32_t)mark,
                                     (uint32_t)taken,
                                     head & ((1 << BLOCK_SIZE_SHIFT) - 1)};
        if (block.size == 0)
            return error_at(fields, "a block has no size");
        g_array_append_val(code->blocks, block);
        end = block.address + block.size;
    }
    BLOCK_DESCRIBE(decoder, "%u blocks of the function at 0x%" PRIx64, code->blocks->len, function);
    return true;
}

static bool read_reason(struct cursor *fields, uint64_t *refusal)
{
    return read_field(fields, UINT64_MAX, refusal) &&
           (*refusal || error_at(fields, "code that is not measured has no reason"));
}

static bool decode_refused(struct block_decoder *decoder, struct probed_code *code, struct cursor *fields)
{
    struct refused_function refused = {0};
    if (!read_field(fields, INT64_MAX, &refused.address) || !read_reason(fields, &refused.refusal))
        return false;
    g_array_append_val(code->refused, refused);
    BLOCK_DESCRIBE(decoder, "the function at 0x%" PRIx64 " is not measured: %s", refused.address,
                   refusal_text(refused.refusal));
    return true;
}

static bool decode_withdrawn(struct block_decoder *decoder, struct probed_code *code, struct cursor *fields)
{
    if (!read_reason(fields, &code->withdrawal))
        return false;
    BLOCK_DESCRIBE(decoder, "all probes were taken out: %s", refusal_text(code->withdrawal));
    return true;
}

static bool decode_extended(struct block_decoder *decoder, unsigned kind, struct cursor *fields)
{
    static bool (*const decoders[])(struct block_decoder *, struct probed_code *, struct cursor *) = {
        decode_module, decode_functions, decode_blocks, decode_refused, decode_withdrawn};
    uint64_t number = 0;
    if (decoder->channel != CHANNEL_DEFINITIONS || kind - HITS_MODULE >= G_N_ELEMENTS(decoders))
        return true;
    if (!read_field(fields, UINT32_MAX, &number))
        return false;
    BLOCK_DESCRIBE(decoder, "hits %" PRIu64 ": ", number);
    /* A dump meets each record a second time. */
    struct probed_code *code = decoder->description
                                   ? code_new(number)
                                   : code_numbered(decoder->image->families[FAMILY_HITS], number);
    bool is_decoded = decoders[kind - HITS_MODULE](decoder, code, fields);
    if (decoder->description)
        code_free(code);
    return is_decoded;
}

static void close_image(struct image *image)
{
    struct image_hits *hits = image->families[FAMILY_HITS];
    g_clear_pointer(&hits->modules, g_hash_table_unref);
}

const struct family hits_family = {
    .first_extended = EXTENDED_HITS,
    .end_extended = EXTENDED_RING,
    .collect = hit_sums_collect,
    .image_state_size = sizeof(struct image_hits),
    .decode_extended = decode_extended,
    .close = close_image,
};
