#include "decoder/analysis/heap/script_ranks.h"

#include "recorder/base/python_path.h"

/* Python's "<string>" is the user's where the program starts there, and else what a library has made up, such
 * as a data class's __init__. */
enum { RANK_BY_CALLERS = RANK_OWN + 1 };

static bool is_launcher(const struct location *location)
{
    static const char *const functions[] = {"<module>", "importlib_load_entry_point", NULL};
    const char *folder = g_strrstr(location->file, "/bin/");
    return folder && !strpbrk(folder + strlen("/bin/"), "/.") &&
           g_strv_contains(functions, location->function ?: "");
}

/* The modules of Node and of gjs. */
static bool comes_with_runtime(const char *file)
{
    return g_str_has_prefix(file, "node:") || g_str_has_prefix(file, "gi://") ||
           g_str_has_prefix(file, "resource:///org/gnome/gjs/");
}

static uint8_t rank_of(const struct location *location)
{
    static const uint8_t ranks[] = {[PYTHON_PATH_STANDARD] = RANK_STANDARD,
                                    [PYTHON_PATH_TEXT] = RANK_BY_CALLERS,
                                    [PYTHON_PATH_PACKAGE] = RANK_PACKAGE,
                                    [PYTHON_PATH_OWN] = RANK_OWN};
    if (location->kind == LOCATION_NATIVE)
        return RANK_NATIVE;
    /* Python's trampolines for perf repeat its frames, without lines. */
    if (location->function && g_str_has_prefix(location->function, "py::"))
        return RANK_STANDARD;
    if (!location->file)
        return g_strcmp0(location->function, "frames left out") == 0 ? RANK_STANDARD : RANK_OWN;
    if (comes_with_runtime(location->file))
        return RANK_STANDARD;
    return is_launcher(location) ? RANK_LAUNCHER : ranks[python_path_kind_of(location->file)];
}

/* Of a stack's outermost frame from a script's file. */
enum root { ROOT_NONE, ROOT_IMPORT, ROOT_OTHER };

static bool is_in_importlib(const struct location *location)
{
    return location->file && g_str_has_prefix(location->file, "<frozen importlib");
}

/* A module that is loaded again, by importlib.reload or from its spec, does not pass through here. */
static bool loads_new_module(const struct location *location)
{
    return g_strcmp0(location->function, "_find_and_load") == 0 && is_in_importlib(location);
}

static enum root root_of(const struct location *location, uint8_t rank)
{
    if (rank == RANK_NATIVE || rank == RANK_BY_CALLERS)
        return ROOT_NONE;
    return is_in_importlib(location) ? ROOT_IMPORT : ROOT_OTHER;
}

struct script_ranks *script_ranks_new(const struct interned *interned)
{
    g_autofree uint8_t *by_location = g_new0(uint8_t, interned->locations->len);
    for (uint32_t number = 1; number < interned->locations->len; number++)
        by_location[number] = rank_of(interned_location(interned, number));
    struct script_ranks *ranks = g_new0(struct script_ranks, interned->stacks->len);
    g_autofree uint8_t *roots = g_new0(uint8_t, interned->stacks->len);
    for (uint32_t stack = 1; stack < interned->stacks->len; stack++) {
        struct stack_node node = interned_stack(interned, stack);
        const struct location *location = interned_location(interned, node.location);
        uint8_t rank = by_location[node.location];
        roots[stack] = roots[node.parent] ?: root_of(location, rank);
        if (rank == RANK_BY_CALLERS)
            rank = roots[stack] ? RANK_STANDARD : RANK_OWN;
        /* What Python imports of its own as it starts belongs to the C code that has started it. */
        bool is_start_up = rank == RANK_STANDARD && roots[stack] == ROOT_IMPORT;
        struct script_ranks callers = ranks[node.parent];
        ranks[stack] = (struct script_ranks){
            .top = is_start_up ? RANK_NATIVE : rank,
            .best = MAX(rank, callers.best),
            .is_import = rank < callers.best && (callers.is_import || loads_new_module(location)),
        };
    }
    return ranks;
}
