/* What page_frames.h offers for a comparison. */
#include "decoder/analysis/diff/function_match.h"
#include "decoder/report/html/page_frames.h"

/* The functions of one run that have no partner yet. */
struct unmatched {
    GArray *indexes;    /* uint32_t */
    GArray *identities; /* struct function_identity */
};

static uint32_t function_of(const struct page_frames *frames, const struct compared_item *item)
{
    return item ? GPOINTER_TO_UINT(g_hash_table_lookup(frames->by_function, &item->frame)) : 0;
}

/* Returns which functions the comparison has paired, by index. The caller frees it. */
static bool *match_rows(struct page_frames *frames, const struct comparison *comparison)
{
    bool *is_paired = g_new0(bool, frames->all->len);
    for (guint index = 0; index < comparison->rows->len; index++) {
        const struct comparison_row *row = &g_array_index(comparison->rows, struct comparison_row, index);
        uint32_t old = function_of(frames, row->old), new = function_of(frames, row->new);
        if (old && new) {
            page_frames_at(frames, old)->match = new;
            is_paired[old] = is_paired[new] = true;
        }
    }
    return is_paired;
}

static struct unmatched list_unmatched(const struct page_frames *frames, const bool *is_paired,
                                       bool is_current)
{
    struct unmatched list = {g_array_new(false, false, sizeof(uint32_t)),
                             g_array_new(false, false, sizeof(struct function_identity))};
    for (uint32_t index = 1; index < frames->all->len; index++) {
        const struct page_frame *entry = page_frames_at(frames, index);
        if (entry->function != index || is_paired[index] || (entry->symbols == frames->current) != is_current)
            continue;
        struct function_identity identity = {entry->frame->function,
                                             entry->frame->file ?: entry->frame->module};
        g_array_append_val(list.indexes, index);
        g_array_append_val(list.identities, identity);
    }
    return list;
}

static void unmatched_deinit(struct unmatched *list)
{
    g_array_unref(list->indexes);
    g_array_unref(list->identities);
}

static void match_callers(struct page_frames *frames, const bool *is_paired)
{
    struct unmatched old = list_unmatched(frames, is_paired, false),
                     new = list_unmatched(frames, is_paired, true);
    g_autofree uint32_t *matches =
        functions_match((const struct function_identity *)old.identities->data, old.identities->len,
                        (const struct function_identity *)new.identities->data, new.identities->len);
    for (guint index = 0; index < new.indexes->len; index++)
        if (matches[index] != NO_MATCH)
            page_frames_at(frames, g_array_index(old.indexes, uint32_t, matches[index]))->match =
                g_array_index(new.indexes, uint32_t, index);
    unmatched_deinit(&old);
    unmatched_deinit(&new);
}

/* Lines are counted from the function's first, which an edit elsewhere in the file moves with them. */
static uint64_t line_key(uint32_t function, const struct frame *frame)
{
    return (uint64_t)function << 32 | (uint32_t)(frame->line - frame->function_line);
}

void page_frames_match(struct page_frames *frames, const struct comparison *comparison, GArray *paths)
{
    g_autofree bool *is_paired = match_rows(frames, comparison);
    match_callers(frames, is_paired);
    struct number_map present = {0};
    for (uint32_t index = 1; index < frames->all->len; index++) {
        const struct page_frame *entry = page_frames_at(frames, index);
        if (entry->symbols == frames->current)
            number_map_put(&present, line_key(entry->function, entry->frame), index);
    }
    for (guint position = 0; position < paths->len; position++) {
        uint32_t *index = &g_array_index(paths, uint32_t, position);
        const struct page_frame *entry = page_frames_at(frames, *index);
        uint32_t match = page_frames_at(frames, entry->function)->match;
        if (match)
            *index = number_map_get(&present, line_key(match, entry->frame)) ?: *index;
    }
    number_map_deinit(&present);
}
