#include "decoder/analysis/heap/heap_frames.h"

#include "decoder/analysis/heap/heap_runtime.h"
#include "recorder/base/function_name.h"

enum { MAX_ENTRY_DEPTH = 4 };

static struct frames frames_of(const struct heap_profile *profile, uint32_t stack)
{
    const struct interned *interned = &profile->recording->interned;
    uint32_t location = interned_stack(interned, stack).location;
    if (profile->frames[location].count == 0)
        profile->frames[location] = symbols_frames(profile->symbols, interned_location(interned, location));
    return profile->frames[location];
}

const struct frame *frame_walk_frame(const struct heap_profile *profile, struct frame_walk walk)
{
    return &frames_of(profile, walk.stack).items[walk.depth];
}

struct frame_walk frame_walk_next(const struct heap_profile *profile, struct frame_walk walk)
{
    if (walk.depth + 1 < frames_of(profile, walk.stack).count)
        return (struct frame_walk){walk.stack, walk.depth + 1};
    return (struct frame_walk){interned_stack(&profile->recording->interned, walk.stack).parent, 0};
}

struct frame_walk frame_walk_next_at_ends(const struct heap_profile *profile, const struct stack_ends *ends,
                                          uint32_t innermost, struct frame_walk walk)
{
    struct frame_walk next = frame_walk_next(profile, walk);
    return next.depth > 0 ? next : (struct frame_walk){stack_ends_next(ends, innermost, walk.stack), 0};
}

void heap_frames_prepare(const struct heap_profile *profile, const uint32_t *stacks, size_t count,
                         bool whole_stacks)
{
    const struct interned *interned = &profile->recording->interned;
    g_autofree bool *has_stack = g_new0(bool, interned->stacks->len);
    g_autofree bool *has_location = g_new0(bool, interned->locations->len);
    g_autoptr(GPtrArray) locations = g_ptr_array_new();
    for (size_t index = 0; index < count; index++) {
        for (uint32_t stack = stacks[index]; stack && !has_stack[stack];) {
            struct stack_node node = interned_stack(interned, stack);
            if (!has_location[node.location] && profile->frames[node.location].count == 0)
                g_ptr_array_add(locations, (gpointer)interned_location(interned, node.location));
            has_stack[stack] = has_location[node.location] = true;
            stack = whole_stacks ? node.parent : 0;
        }
    }
    symbols_prepare(profile->symbols, (const struct location *const *)locations->pdata, locations->len,
                    SYMBOLS_FRAMES);
}

bool heap_frames_is_entry(const struct heap_profile *profile, uint32_t stack)
{
    const struct interned *interned = &profile->recording->interned;
    for (unsigned depth = 0; stack && depth < MAX_ENTRY_DEPTH; depth++) {
        struct stack_node node = interned_stack(interned, stack);
        const struct location *location = interned_location(interned, node.location);
        if (!location->module)
            return false;
        if (!runtime_is_module(location->module->path))
            return node.parent == 0 &&
                   (depth > 0 || strcmp(symbols_name(profile->symbols, location), "_start") == 0);
        stack = node.parent;
    }
    return stack == 0;
}

bool frame_function_matches(struct symbols *symbols, const struct frame *frame, const char *glob)
{
    const char *short_name = symbols_short_name(symbols, frame->function);
    g_autofree char *scratch = g_strdup(short_name);
    return function_name_matches(glob, frame->function, short_name, scratch);
}

guint frame_function_hash(gconstpointer frame)
{
    const struct frame *own = frame;
    if (own->function_address)
        return (guint)own->function_address;
    /* A script can load a million chunks whose functions all have one name. */
    guint hash = (g_direct_hash(own->function) * 31 + g_direct_hash(own->file)) * 31 + own->trace;
    return own->kind == LOCATION_SCRIPT ? hash * 31 + own->function_line : hash;
}

gboolean frame_function_equal(gconstpointer a, gconstpointer b)
{
    const struct frame *first = a, *second = b;
    if (first->function_address || second->function_address)
        return first->function_address == second->function_address && first->module == second->module;
    /* Scripts have many functions without a name of their own. */
    if (first->kind == LOCATION_SCRIPT && first->function_line != second->function_line)
        return false;
    return first->function == second->function && first->file == second->file &&
           first->module == second->module && first->kind == second->kind && first->trace == second->trace;
}

guint frame_line_hash(gconstpointer frame)
{
    const struct frame *own = frame;
    return (frame_function_hash(frame) * 31 + g_direct_hash(own->function)) * 31 + own->line;
}

gboolean frame_line_equal(gconstpointer a, gconstpointer b)
{
    const struct frame *first = a, *second = b;
    return first->line == second->line && first->function == second->function && frame_function_equal(a, b);
}
