/* One line for each stack: its functions from the outermost, joined by semicolons, a blank, and its weight.
 */
#include <inttypes.h>

#include "decoder/base/text.h"
#include "decoder/report/export/exports.h"

struct folder {
    FILE *out;
    GHashTable *names; /* a function's own name, or a frame of Python's -> as it is written */
    GPtrArray *stack;  /* from the innermost */
};

static struct folder folder_to(FILE *out)
{
    return (struct folder){out, g_hash_table_new_full(NULL, NULL, NULL, g_free), g_ptr_array_new()};
}

static void folder_deinit(struct folder *folder)
{
    g_hash_table_unref(folder->names);
    g_ptr_array_unref(folder->stack);
}

/* Each of Python's files has a <module>, and many an __init__. This is py-spy's form. */
static bool is_named_with_line(const struct frame *frame)
{
    return frame->kind == LOCATION_SCRIPT && frame->file && g_str_has_suffix(frame->file, ".py");
}

/* The format has no way to escape its separator. */
static void add_frame(struct folder *folder, const struct frame *frame)
{
    bool has_line = is_named_with_line(frame);
    gconstpointer key = has_line ? (gconstpointer)frame : frame->function;
    char *name = g_hash_table_lookup(folder->names, key);
    if (!name) {
        g_autofree char *text = has_line ? g_strdup_printf("%s (%s:%u)", frame->function,
                                                           text_base_name(frame->file), frame->line)
                                         : g_strdup(frame->function);
        name = g_strdelimit(text_printable(text), ";", ':');
        g_hash_table_insert(folder->names, (gpointer)key, name);
    }
    g_ptr_array_add(folder->stack, name);
}

static void write_line(struct folder *folder, uint64_t weight)
{
    for (size_t index = folder->stack->len; index-- > 0;) {
        fputs_unlocked(g_ptr_array_index(folder->stack, index), folder->out);
        putc_unlocked(index ? ';' : ' ', folder->out);
    }
    fprintf(folder->out, "%" PRIu64 "\n", weight);
    g_ptr_array_set_size(folder->stack, 0);
}

void export_folded_heap(FILE *out, const struct heap_profile *heap, enum heap_sort weight)
{
    struct folder folder = folder_to(out);
    export_prepare_frames(heap);
    struct stack_ends ends;
    export_stack_ends_init(&ends, heap);
    double remainder = 0;
    for (uint32_t index = 0; index < heap->sites->len; index++) {
        const struct heap_site *site = heap_profile_site(heap, index);
        int64_t rounded = export_round(heap_cost_weight(&site->cost, weight), &remainder);
        if (rounded == 0)
            continue;
        struct frame_walk walk = {.stack = site->stack};
        do
            add_frame(&folder, frame_walk_frame(heap, walk));
        while (walk.stack && (walk = frame_walk_next_at_ends(heap, &ends, site->stack, walk)).stack);
        write_line(&folder, (uint64_t)rounded);
    }
    stack_ends_deinit(&ends);
    folder_deinit(&folder);
}

void export_folded_calls(FILE *out, const struct call_profile *calls, enum call_order weight)
{
    struct folder folder = folder_to(out);
    for (uint32_t index = 1; index < calls->nodes->len; index++) {
        uint64_t own = call_figures_weight(&call_profile_node(calls, index)->figures, weight);
        if (own == 0)
            continue;
        for (uint32_t node = index; node; node = call_profile_node(calls, node)->parent)
            add_frame(&folder,
                      call_profile_function(calls, call_profile_node(calls, node)->function)->definition);
        write_line(&folder, own);
    }
    folder_deinit(&folder);
}
