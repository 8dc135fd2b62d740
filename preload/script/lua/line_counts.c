#include "preload/script/lua/line_counts.h"

#include "recorder/image/image.h"
#include "recorder/os/memory.h"

enum {
    FIRST_REGION_COUNTERS = 1000,
    LARGEST_REGION_COUNTERS = 128000,
    LINE_COUNT_MAX = 1 << 22,
    NESTING_MAX = 200, /* Lua's own limit */
};

static struct {
    struct os_lock lock;
    uint32_t region_count;
    _Atomic uint64_t *counters; /* of the latest region */
    size_t used, size;
} store;

static void forget_regions(void)
{
    memset(&store, 0, sizeof store);
}

IMAGE_OBSERVER(line_counts) = {.forked = forget_regions};

static bool make_room(size_t count)
{
    if (store.used + count <= store.size)
        return true;
    size_t size = store.size == 0                        ? FIRST_REGION_COUNTERS
                  : store.size < LARGEST_REGION_COUNTERS ? 2 * store.size
                                                         : LARGEST_REGION_COUNTERS;
    size = size < count ? count : size;
    store.counters = image_map_region((enum region_kind)REGION_SCRIPT_COUNTERS, ++store.region_count, 0,
                                      size * sizeof *store.counters, NULL);
    store.used = 0;
    store.size = store.counters ? size : 0;
    return store.counters != NULL;
}

static void find_extent(const struct lua_dialect *dialect, const struct lua_prototype *prototype,
                        struct lua_function_info info, struct script_function *function)
{
    uint32_t first = UINT32_MAX, last = 0;
    for (uint32_t i = info.first_traced; i < info.code_count; i++) {
        uint32_t line = dialect->line_at(prototype, i);
        first = line < first ? line : first;
        last = line > last ? line : last;
    }
    function->first_line = first;
    function->line_count = first <= last && last - first < LINE_COUNT_MAX ? last - first + 1 : 0;
}

static bool add_counters(const struct lua_dialect *dialect, const struct lua_prototype *prototype,
                         struct script_function *function)
{
    struct lua_function_info info = dialect->describe(prototype);
    find_extent(dialect, prototype, info, function);
    size_t bitmap_size = function->line_count / 8 + 1;
    uint8_t *bitmap = memory_allocate(bitmap_size);
    bool added = bitmap && make_room(function->line_count + 1);
    if (added) {
        /* The last instruction may be a return that cannot be reached. If it runs, its count shows its line.
         */
        for (uint32_t i = info.first_traced; i + dialect->ends_with_spare_return < info.code_count; i++) {
            uint32_t bit = dialect->line_at(prototype, i) - function->first_line;
            if (bit < function->line_count)
                bitmap[bit / 8] |= 1 << bit % 8;
        }
        uint64_t fields[] = {script_function_id(function), store.region_count, store.used,
                             function->first_line, function->line_count};
        script_write_record(EXTENDED_SCRIPT_LINES, fields, 5, bitmap, bitmap_size);
        function->counters = store.counters + store.used;
        function->counters_epoch = script_epoch;
        store.used += function->line_count + 1;
    }
    memory_free(bitmap, bitmap_size);
    return added;
}

static void add_family(const struct lua_dialect *dialect, const struct lua_prototype *prototype,
                       unsigned depth)
{
    struct script_function *function = lua_function_of(dialect, prototype);
    if (!function ||
        (function->counters_epoch != script_epoch && !add_counters(dialect, prototype, function)))
        return;
    for (uint32_t i = 0, count = dialect->describe(prototype).child_count; i < count; i++) {
        const struct lua_prototype *child = dialect->child(prototype, i);
        if (child && depth < NESTING_MAX)
            add_family(dialect, child, depth + 1);
    }
}

struct script_function *line_counts_prepare(const struct lua_dialect *dialect,
                                            const struct lua_prototype *prototype)
{
    if (!image_is_on(RECORDED_COVERAGE) || !dialect->describe(prototype).has_lines)
        return NULL;
    struct script_function *function = lua_function_of(dialect, prototype);
    if (!function || !function->chunk->is_file)
        return NULL;
    if (function->counters_epoch != script_epoch) {
        uint64_t signals = os_block_signals();
        if (os_lock_take(&store.lock)) {
            add_family(dialect, prototype, 0);
            os_lock_release(&store.lock);
        }
        os_restore_signals(signals);
    }
    return function->counters_epoch == script_epoch ? function : NULL;
}
