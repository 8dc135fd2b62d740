#include "preload/script/lua/line_counts.h"

#include <string.h>

#include "recorder/base/checksum.h"
#include "recorder/base/guarded_word.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/state/observers.h"
#include "recorder/state/recording.h"
#include "recorder/store/definitions.h"
#include "recorder/store/file/output.h"
#include "recorder/store/file/regions.h"
#include "recorder/store/problems.h"

enum {
    FIRST_REGION_COUNTERS = 1000,
    LARGEST_REGION_COUNTERS = 128000,
    LINE_COUNT_MAX = 1 << 22,
    NESTING_MAX = 200, /* Lua's own limit */
};

struct counter_region {
    struct counter_region *earlier;
    _Atomic uint64_t *counters;
    size_t size, used;
    uint32_t number;
};

static struct {
    struct os_lock lock;
    struct counter_region *latest;
    const void *_Atomic counter; /* the one thread that counts, or `&store` for several */
    _Atomic bool is_sealed, has_noted_unhooked_code;
} store;

static __thread char thread_identity;

static void set_sealed(bool is_sealed)
{
    for (const struct counter_region *region = store.latest; region; region = region->earlier) {
        void *data = (void *)region->counters;
        uint64_t checksum = checksum_bytes(CHECKSUM_SEED, data, region->size * sizeof *region->counters);
        region_header_of(data)->contents = guarded_pack(is_sealed ? UINT64_C(1) << 32 | checksum : 0);
    }
    store.is_sealed = is_sealed;
}

/* Another thread could count between the checksum and the exit, so with one the counters stay unchecked. If
 * this thread goes on, the new generation sends it through line_counts_prepare first. */
static void seal(enum image_ending ending)
{
    (void)ending;
    if (store.latest && os_lock_take(&store.lock)) {
        lua_code_generation++;
        if (store.counter == &thread_identity)
            set_sealed(true);
        os_lock_release(&store.lock);
    }
}

static void forget_regions(void)
{
    memset(&store, 0, sizeof store);
}

const struct observer line_counts_observer = {.forked = forget_regions, .ending = seal};

/* The region to take `count` counters from, or NULL. */
static struct counter_region *region_with_free_counters(size_t count)
{
    struct counter_region *latest = store.latest;
    if (latest && latest->used + count <= latest->size)
        return latest;
    struct counter_region *region = output_require(memory_allocate(sizeof *region));
    if (!region)
        return NULL;
    size_t size = !latest                                  ? FIRST_REGION_COUNTERS
                  : latest->size < LARGEST_REGION_COUNTERS ? 2 * latest->size
                                                           : LARGEST_REGION_COUNTERS;
    *region = (struct counter_region){
        .earlier = latest, .size = size < count ? count : size, .number = latest ? latest->number + 1 : 1};
    region->counters = region_map((enum region_kind)REGION_SCRIPT_COUNTERS, region->number, 0,
                                  region->size * sizeof *region->counters, NULL);
    return region->counters ? store.latest = region : NULL;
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
    uint8_t *bitmap = output_require(memory_allocate(bitmap_size));
    struct counter_region *region = bitmap ? region_with_free_counters(function->line_count + 1) : NULL;
    if (region) {
        /* The last instruction may be a return that cannot be reached. If it runs, its count shows its line.
         */
        for (uint32_t i = info.first_traced; i + dialect->ends_with_spare_return < info.code_count; i++) {
            uint32_t bit = dialect->line_at(prototype, i) - function->first_line;
            if (bit < function->line_count)
                bitmap[bit / 8] |= 1 << bit % 8;
        }
        uint64_t fields[] = {script_function_id(function), region->number, region->used, function->first_line,
                             function->line_count};
        definitions_write_fields(EXTENDED_SCRIPT_LINES, fields, 5, bitmap, bitmap_size);
        function->counters = region->counters + region->used;
        function->counters_epoch = script_epoch;
        region->used += function->line_count + 1;
    }
    memory_free(bitmap, bitmap_size);
    return region != NULL;
}

void line_counts_note_unhooked_code(void)
{
    if (!store.has_noted_unhooked_code && !atomic_exchange(&store.has_noted_unhooked_code, true))
        problem_note(false, "Lua cannot count the lines that run inside a debug hook or a " FINALISER_NAME
                            " finaliser, so their counts are too low, and may be zero");
}

static bool is_finaliser(const struct script_function *function)
{
    const char *found = function->name ? strstr(function->name, FINALISER_NAME) : NULL;
    return found && strcmp(found, FINALISER_NAME) == 0;
}

static void add_family(const struct lua_dialect *dialect, const struct lua_prototype *prototype,
                       unsigned depth)
{
    struct script_function *function = lua_function_of(dialect, prototype);
    if (!function || is_finaliser(function) ||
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
    if (recording_of(RECORDED_COVERAGE) < RECORDING_PAUSED || !dialect->describe(prototype).has_lines)
        return NULL;
    struct script_function *function = lua_function_of(dialect, prototype);
    if (!function || !function->chunk->is_file)
        return NULL;
    bool is_known_thread = store.counter == &thread_identity || store.counter == &store;
    if (function->counters_epoch != script_epoch || !is_known_thread || store.is_sealed) {
        uint64_t signals = os_block_signals();
        if (os_lock_take(&store.lock)) {
            if (!is_known_thread)
                store.counter = store.counter ? (const void *)&store : &thread_identity;
            if (store.is_sealed)
                set_sealed(false);
            add_family(dialect, prototype, 0);
            os_lock_release(&store.lock);
        }
        os_restore_signals(signals);
    }
    return function->counters_epoch == script_epoch ? function : NULL;
}
