#include "decoder/read/scripts/jit_code.h"

#include "decoder/base/compare.h"
#include "decoder/read/scripts/v8_names.h"

/* Pieces that one lookup goes through. Only a made-up file has more on top of one another. */
enum { OVERLAP_MAX = 20000 };

void jit_code_init(struct jit_code *code)
{
    *code = (struct jit_code){
        .pieces = g_array_new(false, false, sizeof(struct jit_piece)),
        .positions = g_array_new(false, false, sizeof(struct jit_position)),
        .strings = g_string_chunk_new(1 << 16),
    };
}

void jit_code_deinit(struct jit_code *code)
{
    g_array_unref(code->pieces);
    g_array_unref(code->positions);
    g_string_chunk_free(code->strings);
}

static int compare_addresses(const void *first, const void *second)
{
    const struct jit_piece *a = first, *b = second;
    return COMPARE(a->address, b->address);
}

void jit_code_sort(struct jit_code *code)
{
    g_array_sort(code->pieces, compare_addresses);
    uint64_t reach = 0;
    for (unsigned i = 0; i < code->pieces->len; i++) {
        struct jit_piece *piece = &g_array_index(code->pieces, struct jit_piece, i);
        piece->reach = reach = MAX(reach, piece->address + MIN(piece->size, UINT64_MAX - piece->address));
    }
}

/* The number of pieces that start at or before `address`. */
static size_t count_up_to(const GArray *pieces, uint64_t address)
{
    size_t low = 0;
    for (size_t high = pieces->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (g_array_index(pieces, struct jit_piece, middle).address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct jit_position *position_at(const struct jit_code *code, const struct jit_piece *piece,
                                              uint64_t address)
{
    const struct jit_position *found = NULL;
    for (uint32_t i = 0; i < piece->position_count; i++) {
        const struct jit_position *position =
            &g_array_index(code->positions, struct jit_position, piece->first_position + i);
        if (position->offset <= address - piece->address && (!found || position->offset >= found->offset))
            found = position;
    }
    return found;
}

static struct location locate(struct jit_code *code, const struct jit_piece *piece, uint64_t address)
{
    if (code->v8_major) {
        uint64_t shift;
        bool is_known = v8_position_shift(code->v8_major, code->v8_minor, &shift);
        return v8_location(piece->name, is_known ? position_at(code, piece, address + shift) : NULL,
                           code->strings);
    }
    const struct jit_position *position = position_at(code, piece, address);
    return (struct location){.kind = LOCATION_SCRIPT,
                             .function = piece->name,
                             .file = position ? position->file : NULL,
                             .line = position ? position->line : 0};
}

enum jit_answer jit_code_name(struct jit_code *code, struct jit_period when, struct location *location)
{
    uint64_t address = location->address - location->is_return, latest_before = 0;
    const struct jit_piece *pieces = (const void *)code->pieces->data;
    size_t end = count_up_to(code->pieces, address), first = end;
    for (; first > 0 && pieces[first - 1].reach > address; first--) {
        const struct jit_piece *piece = &pieces[first - 1];
        if (end - first == OVERLAP_MAX)
            return JIT_UNKNOWN;
        if (address - piece->address < piece->size && piece->time <= when.from)
            latest_before = MAX(latest_before, piece->time);
    }
    /* The candidates are the latest piece before the period, and all that came during it. */
    enum jit_answer answer = JIT_UNKNOWN;
    struct location found;
    for (size_t i = first; i < end; i++) {
        const struct jit_piece *piece = &pieces[i];
        if (address - piece->address >= piece->size || piece->time < latest_before ||
            piece->time > when.until)
            continue;
        struct location candidate = locate(code, piece, address);
        if (answer == JIT_FOUND && !location_equal(&found, &candidate))
            return JIT_AMBIGUOUS;
        found = candidate;
        answer = JIT_FOUND;
    }
    if (answer == JIT_FOUND)
        *location = found;
    return answer;
}
