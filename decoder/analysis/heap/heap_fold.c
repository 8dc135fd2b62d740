#include "decoder/analysis/heap/heap_fold.h"

#include "decoder/analysis/heap/heap_runtime.h"
#include "decoder/analysis/heap/heap_selection.h"
#include "decoder/analysis/heap/script_ranks.h"
#include "decoder/analysis/heap/wrapper_evidence.h"
#include "decoder/base/compare.h"

enum { MAX_LAYERS = 6, MAX_DISTANCE = 3 };

/* What is known of a location without reading debug information. */
enum origin {
    ORIGIN_OWN,
    ORIGIN_SCRIPT,
    ORIGIN_BUILTIN,
    ORIGIN_RUNTIME,
    ORIGIN_LIBRARY,
    ORIGIN_SYSTEM_PROGRAM
};

struct function {
    struct wrapper_evidence evidence;
    enum fold_reason reason;
    bool is_judged; /* no more evidence is needed */
    GArray *sites;  /* uint32_t: those that stand at it, until it is judged */
    bool has_new_sites;
    double allocations;
};

/* While folding, a wrapper is known by its tally, as it may be a function or only a location. */
struct pass {
    uint32_t site;
    union {
        const double *tally;
        const char *wrapper;
    };
};

struct folder {
    const struct heap_profile *profile;
    const struct interned *interned;
    const struct heap_fold_options *options;
    uint8_t *origins;
    bool *has_own_code;              /* for each stack, at any depth */
    struct script_ranks *ranks;      /* for each stack */
    GHashTable *functions;           /* struct function *, by an equal frame */
    GPtrArray *function_list;        /* the same, in the order met */
    struct number_map frame_numbers; /* a frame's address: its function in the list, from 1 */
    double *skipped;                 /* for each location: allocations that entered a library there */
    struct frame_walk *found;        /* for each site */
    struct frame_walk *fallbacks;    /* the frame charged if nothing further out is the user's */
    /* For each site, the tally of the last library function that it passed: the one that the user's code
     * called. */
    double **entries;
    GArray *passes; /* struct pass */
    bool has_interpreter;
};

static enum origin origin_of_module(const char *path)
{
    if (runtime_is_module(path))
        return ORIGIN_RUNTIME;
    if (runtime_is_system_library(path))
        return ORIGIN_LIBRARY;
    return runtime_is_system_module(path) ? ORIGIN_SYSTEM_PROGRAM : ORIGIN_OWN;
}

static void classify(struct folder *folder)
{
    const struct interned *interned = folder->interned;
    g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
    for (guint index = 0; index < interned->modules->len; index++) {
        struct module *module = g_ptr_array_index(interned->modules, index);
        if (module)
            g_hash_table_insert(modules, module, GINT_TO_POINTER(origin_of_module(module->path)));
    }
    folder->origins = g_new0(uint8_t, interned->locations->len);
    for (uint32_t number = 0; number < interned->locations->len; number++) {
        const struct location *location = interned_location(interned, number);
        if (location->kind != LOCATION_NATIVE && number != 0)
            folder->origins[number] = ORIGIN_SCRIPT;
        else if (!location->module)
            folder->origins[number] = ORIGIN_BUILTIN;
        else
            folder->origins[number] = GPOINTER_TO_INT(g_hash_table_lookup(modules, location->module));
    }
    folder->has_own_code = g_new0(bool, interned->stacks->len);
    for (uint32_t stack = 1; stack < interned->stacks->len; stack++) {
        struct stack_node node = interned_stack(interned, stack);
        folder->has_own_code[stack] =
            folder->has_own_code[node.parent] || folder->origins[node.location] == ORIGIN_OWN;
    }
    folder->ranks = script_ranks_new(interned);
}

static enum fold_reason reason_to_skip(const struct folder *folder, uint32_t stack)
{
    enum origin origin = folder->origins[interned_stack(folder->interned, stack).location];
    if (folder->ranks[stack].top < folder->ranks[stack].best)
        return FOLD_INTERPRETER;
    if (origin == ORIGIN_RUNTIME)
        return FOLD_STANDARD;
    return origin == ORIGIN_LIBRARY && folder->has_own_code[stack] ? FOLD_LIBRARY : FOLD_NONE;
}

static double allocations_of(const struct folder *folder, uint32_t site)
{
    return heap_profile_site(folder->profile, site)->cost.allocations;
}

static void count_pass(struct folder *folder, uint32_t site, double *tally)
{
    *tally += allocations_of(folder, site);
    g_array_append_val(folder->passes, ((struct pass){site, {tally}}));
}

/* Passes the locations that need no debug information to be passed. */
static void skip_locations(struct folder *folder, uint32_t site)
{
    struct frame_walk *walk = &folder->found[site];
    for (enum fold_reason reason; walk->stack && (reason = reason_to_skip(folder, walk->stack));) {
        struct stack_node node = interned_stack(folder->interned, walk->stack);
        folder->has_interpreter |= reason == FOLD_INTERPRETER;
        folder->entries[site] = reason == FOLD_INTERPRETER ? NULL : &folder->skipped[node.location];
        *walk = (struct frame_walk){node.parent, 0};
    }
}

static enum fold_reason reason_by_name(const struct folder *folder, const struct frame *frame)
{
    struct symbols *symbols = folder->profile->symbols;
    for (const char *const *glob = folder->options->wrappers; glob && *glob; glob++)
        if (frame_function_matches(symbols, frame, *glob))
            return FOLD_ASKED;
    return runtime_is_standard(symbols, frame) || strcmp(frame->function, "_start") == 0 ? FOLD_STANDARD
                                                                                         : FOLD_NONE;
}

static void function_free(void *function)
{
    g_array_unref(((struct function *)function)->sites);
    g_free(function);
}

static struct function *function_of(struct folder *folder, const struct frame *frame)
{
    uint32_t number = number_map_get(&folder->frame_numbers, (uintptr_t)frame);
    if (number == 0) {
        number = GPOINTER_TO_UINT(g_hash_table_lookup(folder->functions, frame));
        if (number == 0) {
            enum fold_reason reason = reason_by_name(folder, frame);
            struct function function = {.evidence.frame = frame,
                                        .reason = reason,
                                        .is_judged = reason != FOLD_NONE,
                                        .sites = g_array_new(false, false, sizeof(uint32_t))};
            g_ptr_array_add(folder->function_list, g_memdup2(&function, sizeof function));
            number = folder->function_list->len;
            g_hash_table_insert(folder->functions, (gpointer)frame, GUINT_TO_POINTER(number));
        }
        number_map_put(&folder->frame_numbers, (uintptr_t)frame, number);
        struct function *function = g_ptr_array_index(folder->function_list, number - 1);
        wrapper_evidence_add_line(&function->evidence, frame);
    }
    return g_ptr_array_index(folder->function_list, number - 1);
}

/* Passes the wrappers among one location's frames. Returns true if it reached a frame of the user's. */
static bool skip_frames(struct folder *folder, uint32_t site)
{
    struct frame_walk *walk = &folder->found[site];
    for (uint32_t stack = walk->stack; walk->stack == stack;
         *walk = frame_walk_next(folder->profile, *walk)) {
        struct function *function = function_of(folder, frame_walk_frame(folder->profile, *walk));
        if (function->reason == FOLD_STANDARD) {
            folder->entries[site] = &function->allocations;
            continue;
        }
        if (folder->entries[site])
            count_pass(folder, site, folder->entries[site]);
        folder->entries[site] = NULL;
        if (function->reason == FOLD_NONE) {
            if (!function->is_judged)
                g_array_append_val(function->sites, site);
            function->has_new_sites = true;
            return true;
        }
        folder->fallbacks[site] = *walk;
        count_pass(folder, site, &function->allocations);
    }
    return false;
}

/* Moves the sites out to frames of the user's, a location at a time so that lookups go in batches. */
static void advance(struct folder *folder, uint32_t *sites, size_t site_count)
{
    g_autofree uint32_t *stacks = g_new(uint32_t, site_count);
    for (size_t count = site_count, left; count > 0; count = left) {
        for (size_t index = 0; index < count; index++) {
            skip_locations(folder, sites[index]);
            stacks[index] = folder->found[sites[index]].stack;
        }
        heap_frames_prepare(folder->profile, stacks, count, false);
        left = 0;
        for (size_t index = 0; index < count; index++) {
            uint32_t site = sites[index];
            if (stacks[index] == 0)
                folder->found[site] = folder->fallbacks[site];
            else if (!skip_frames(folder, site))
                sites[left++] = site;
        }
    }
}

static bool is_outside_runtime(const struct folder *folder, struct frame_walk walk)
{
    return walk.stack &&
           folder->origins[interned_stack(folder->interned, walk.stack).location] != ORIGIN_RUNTIME;
}

static void weigh_callers(const struct folder *folder, struct function *function, unsigned distance)
{
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(struct wrapper_call));
    struct number_map numbers = {0};
    for (guint index = 0; index < function->sites->len; index++) {
        uint32_t site = g_array_index(function->sites, uint32_t, index);
        struct wrapper_call call = {.caller = folder->found[site]};
        for (unsigned step = 0; step < distance && is_outside_runtime(folder, call.caller); step++)
            call.caller = frame_walk_next(folder->profile, call.caller);
        if (!is_outside_runtime(folder, call.caller))
            continue;
        uint32_t location = interned_stack(folder->interned, call.caller.stack).location;
        uint64_t key = (uint64_t)location << 32 | call.caller.depth;
        uint32_t number = number_map_get(&numbers, key);
        if (number == 0) {
            number = g_array_append_val(calls, call)->len;
            number_map_put(&numbers, key, number);
        }
        const struct heap_cost *cost = &heap_profile_site(folder->profile, site)->cost;
        function->evidence.reallocates |= cost->reallocations > 0;
        struct wrapper_call *sum = &g_array_index(calls, struct wrapper_call, number - 1);
        sum->allocations += cost->allocations;
        sum->bytes += cost->bytes;
        sum->kept_bytes += MAX(cost->peak_bytes, cost->live_bytes + cost->suppressed_bytes);
    }
    number_map_deinit(&numbers);
    wrapper_evidence_start_callers(&function->evidence, distance);
    for (guint index = 0; index < calls->len; index++) {
        const struct wrapper_call *call = &g_array_index(calls, struct wrapper_call, index);
        if (call->allocations > 0)
            wrapper_evidence_add_caller(&function->evidence, call);
    }
}

/* A function with one caller is judged by that caller's callers, and so on. */
static void judge(const struct folder *folder, struct function *function)
{
    function->has_new_sites = false;
    function->is_judged = !wrapper_evidence_is_possible(&function->evidence, folder->profile);
    for (unsigned distance = 1; distance <= MAX_DISTANCE && !function->is_judged; distance++) {
        weigh_callers(folder, function, distance);
        if (wrapper_evidence_convinces(&function->evidence, folder->profile)) {
            function->reason = FOLD_EVIDENCE;
            function->is_judged = true;
        } else if (function->evidence.caller_count != 1) {
            return;
        }
    }
}

/* Judges the functions at which the sites stand, and moves on from the wrappers. False if there are none. */
static bool fold_layer(struct folder *folder)
{
    g_autoptr(GArray) moving = g_array_new(false, false, sizeof(uint32_t));
    for (guint index = 0; index < folder->function_list->len; index++) {
        struct function *function = g_ptr_array_index(folder->function_list, index);
        if (function->is_judged || !function->has_new_sites)
            continue;
        judge(folder, function);
        if (function->reason == FOLD_EVIDENCE)
            g_array_append_vals(moving, function->sites->data, function->sites->len);
    }
    advance(folder, (uint32_t *)moving->data, moving->len);
    return moving->len > 0;
}

/* A function can look thin until the wrappers that it calls are folded into it. */
static bool clear_false_wrappers(struct folder *folder)
{
    bool cleared = false;
    for (guint index = 0; index < folder->function_list->len; index++) {
        struct function *function = g_ptr_array_index(folder->function_list, index);
        if (function->reason == FOLD_EVIDENCE &&
            !wrapper_evidence_is_possible(&function->evidence, folder->profile)) {
            function->reason = FOLD_NONE;
            cleared = true;
        }
    }
    return cleared;
}

static void restart(struct folder *folder)
{
    g_autofree uint32_t *sites = g_new(uint32_t, folder->profile->sites->len);
    for (uint32_t site = 0; site < folder->profile->sites->len; site++) {
        folder->found[site] = (struct frame_walk){heap_profile_site(folder->profile, site)->stack, 0};
        folder->fallbacks[site] = folder->found[site];
        folder->entries[site] = NULL;
        sites[site] = site;
    }
    g_array_set_size(folder->passes, 0);
    memset(folder->skipped, 0, folder->interned->locations->len * sizeof *folder->skipped);
    for (guint index = 0; index < folder->function_list->len; index++)
        ((struct function *)g_ptr_array_index(folder->function_list, index))->allocations = 0;
    advance(folder, sites, folder->profile->sites->len);
}

static void fold(struct folder *folder)
{
    restart(folder);
    unsigned layers = 0;
    while (layers < MAX_LAYERS && fold_layer(folder))
        layers++;
    if (clear_false_wrappers(folder))
        restart(folder);
}

static void add_wrapper(GArray *wrappers, GHashTable *numbers, struct heap_wrapper wrapper)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, wrapper.function));
    if (number)
        g_array_index(wrappers, struct heap_wrapper, number - 1).allocations += wrapper.allocations;
    else
        g_hash_table_insert(numbers, (gpointer)wrapper.function,
                            GUINT_TO_POINTER(g_array_append_val(wrappers, wrapper)->len));
}

static int compare_wrappers(gconstpointer a, gconstpointer b)
{
    const struct heap_wrapper *first = a, *second = b;
    if (first->is_named != second->is_named)
        return first->is_named ? -1 : 1;
    if ((first->reason > FOLD_EVIDENCE) != (second->reason > FOLD_EVIDENCE))
        return first->reason > FOLD_EVIDENCE ? 1 : -1;
    return COMPARE(second->allocations, first->allocations);
}

static void list_wrappers(const struct folder *folder, GArray *wrappers)
{
    struct symbols *symbols = folder->profile->symbols;
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    for (guint index = 0; index < folder->function_list->len; index++) {
        const struct function *function = g_ptr_array_index(folder->function_list, index);
        if (function->allocations == 0)
            continue;
        const char *name = symbols_short_name(symbols, function->evidence.frame->function);
        g_hash_table_insert(names, (gpointer)&function->allocations, (gpointer)name);
        add_wrapper(wrappers, numbers,
                    (struct heap_wrapper){name, function->reason, function->allocations,
                                          function->evidence.frame->is_named});
    }
    for (uint32_t number = 0; number < folder->interned->locations->len; number++) {
        if (folder->skipped[number] == 0)
            continue;
        const char *name =
            symbols_short_name(symbols, symbols_name(symbols, interned_location(folder->interned, number)));
        enum fold_reason reason = folder->origins[number] == ORIGIN_RUNTIME ? FOLD_STANDARD : FOLD_LIBRARY;
        g_hash_table_insert(names, &folder->skipped[number], (gpointer)name);
        add_wrapper(wrappers, numbers,
                    (struct heap_wrapper){name, reason, folder->skipped[number], !strstr(name, "+0x")});
    }
    g_array_sort(wrappers, compare_wrappers);
    for (guint index = 0; index < folder->passes->len; index++) {
        struct pass *pass = &g_array_index(folder->passes, struct pass, index);
        pass->wrapper = g_hash_table_lookup(names, pass->tally);
    }
}

static void leave_unfolded(const struct heap_profile *profile, struct frame_walk *charged)
{
    g_autofree uint32_t *stacks = g_new(uint32_t, profile->sites->len);
    for (uint32_t site = 0; site < profile->sites->len; site++)
        charged[site].stack = stacks[site] = heap_profile_site(profile, site)->stack;
    heap_frames_prepare(profile, stacks, profile->sites->len, false);
}

struct heap_folding *heap_folding_new(const struct heap_profile *profile,
                                      const struct heap_fold_options *options)
{
    struct heap_folding *folding = g_new0(struct heap_folding, 1);
    folding->charged = g_new0(struct frame_walk, profile->sites->len);
    folding->wrappers = g_array_new(false, false, sizeof(struct heap_wrapper));
    folding->passes = g_array_new(false, false, sizeof(struct pass));
    if (options->disabled) {
        leave_unfolded(profile, folding->charged);
        return folding;
    }
    struct folder folder = {
        .profile = profile,
        .interned = &profile->recording->interned,
        .options = options,
        .functions = g_hash_table_new(frame_function_hash, frame_function_equal),
        .function_list = g_ptr_array_new_with_free_func(function_free),
        .skipped = g_new0(double, profile->recording->interned.locations->len),
        .found = folding->charged,
        .fallbacks = g_new(struct frame_walk, profile->sites->len),
        .passes = folding->passes,
        .entries = g_new(double *, profile->sites->len),
    };
    heap_note_unmatched_wrappers(profile, options->wrappers);
    classify(&folder);
    fold(&folder);
    list_wrappers(&folder, folding->wrappers);
    folding->has_interpreter = folder.has_interpreter;

    g_free(folder.origins);
    g_free(folder.has_own_code);
    g_free(folder.ranks);
    g_hash_table_unref(folder.functions);
    g_ptr_array_unref(folder.function_list);
    number_map_deinit(&folder.frame_numbers);
    g_free(folder.skipped);
    g_free(folder.fallbacks);
    g_free(folder.entries);
    return folding;
}

void heap_folding_free(struct heap_folding *folding)
{
    if (!folding)
        return;
    g_free(folding->charged);
    g_array_unref(folding->wrappers);
    g_array_unref(folding->passes);
    g_free(folding);
}

GPtrArray *heap_folding_passed(const struct heap_folding *folding, const GArray *sites)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    for (guint index = 0; sites && index < sites->len; index++)
        g_hash_table_add(wanted, GUINT_TO_POINTER(g_array_index(sites, uint32_t, index)));
    g_autoptr(GHashTable) passed = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint index = 0; index < folding->passes->len; index++) {
        const struct pass *pass = &g_array_index(folding->passes, struct pass, index);
        if (pass->wrapper && g_hash_table_contains(wanted, GUINT_TO_POINTER(pass->site)))
            g_hash_table_add(passed, (gpointer)pass->wrapper);
    }
    GPtrArray *names = g_ptr_array_new();
    for (guint index = 0; index < folding->wrappers->len; index++) {
        const char *name = g_array_index(folding->wrappers, struct heap_wrapper, index).function;
        if (!sites || g_hash_table_contains(passed, name))
            g_ptr_array_add(names, (gpointer)name);
    }
    return names;
}
