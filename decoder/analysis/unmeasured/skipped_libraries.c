#include "decoder/analysis/unmeasured/skipped_libraries.h"

#include "decoder/analysis/heap/heap_runtime.h"
#include "decoder/base/compare.h"
#include "decoder/base/text.h"
#include "decoder/symbols/import_calls.h"
#include "decoder/symbols/module_symbols.h"
#include "decoder/symbols/symbols.h"

enum { LEAST_CPU_US = 10000, MOST_NAMED = 3 };

/* What measured code may cost, in nanoseconds. All are on the slow side, which keeps the note rare. */
#define NS_PER_BYTE 0.25
#define NS_PER_IMPORT_CALL 100.0

struct library {
    const char *name;
    size_t code_size;
    double weight;        /* how often it was called, or its callers' self time */
    const void *credited; /* the last function whose time it got */
};

struct inquiry {
    const struct counts *counts;
    struct symbols *symbols;
    GPtrArray *libraries; /* struct library * */
    GHashTable *exports;  /* name -> struct library * */
};

static void inquiry_init(struct inquiry *inquiry, const struct counts *counts, struct symbols *symbols)
{
    *inquiry = (struct inquiry){counts, symbols, g_ptr_array_new_with_free_func(g_free),
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    for (guint i = 0; i < counts->skipped->len; i++) {
        const char *path = counts->skipped->pdata[i];
        struct elf_file *file = runtime_is_module(path) ? NULL : elf_file_open(path);
        if (!file)
            continue;
        struct library library = {.name = text_base_name(path),
                                  .code_size = elf_file_section(file, ".text").size};
        g_ptr_array_add(inquiry->libraries, g_memdup2(&library, sizeof library));
        exports_add(inquiry->exports, file, inquiry->libraries->pdata[inquiry->libraries->len - 1]);
        elf_file_close(file);
    }
}

static void inquiry_deinit(struct inquiry *inquiry)
{
    g_ptr_array_unref(inquiry->libraries);
    g_hash_table_unref(inquiry->exports);
}

/* NULL if the module was not measured, or its file is not here. */
static struct module_symbols *measured_module(const struct inquiry *inquiry,
                                              const struct module_counts *counts)
{
    struct module_symbols *module =
        counts->not_measured ? NULL : symbols_module(inquiry->symbols, counts->module, false);
    return module && module->files.binary ? module : NULL;
}

/* Weighs the libraries by their calls, and gives the time that the module's own blocks can explain. */
static double weigh_blocks(struct inquiry *inquiry, const struct module_counts *counts,
                           struct elf_file *binary)
{
    struct import_calls calls;
    import_calls_init(&calls, binary);
    double explained_ns = 0;
    for (guint i = 0; i < counts->blocks->len; i++) {
        const struct counted_block *block = &g_array_index(counts->blocks, struct counted_block, i);
        const char *import = block->count && block->ends_in_call
                                 ? import_calls_find(&calls, block->address + block->size)
                                 : NULL;
        struct library *library = import ? g_hash_table_lookup(inquiry->exports, import) : NULL;
        if (library)
            library->weight += (double)block->count;
        explained_ns += (double)block->count *
                        (block->size * NS_PER_BYTE + (import && !library ? NS_PER_IMPORT_CALL : 0));
    }
    import_calls_deinit(&calls);
    return explained_ns;
}

/* Also false if a module's share is unknown. */
static bool is_mostly_unexplained(struct inquiry *inquiry)
{
    double explained_ns = 0;
    for (guint i = 0; i < inquiry->counts->modules->len; i++) {
        const struct module_counts *counts = inquiry->counts->modules->pdata[i];
        const struct module_symbols *module = measured_module(inquiry, counts);
        if (!module)
            return false;
        explained_ns += weigh_blocks(inquiry, counts, module->files.binary);
    }
    return 2 * explained_ns < 1000 * (double)inquiry->counts->cpu_us;
}

static void weigh_function(struct inquiry *inquiry, const struct import_calls *calls,
                           struct module_symbols *module, const struct self_time *time)
{
    uint64_t start = time->function->address;
    uint64_t size = module_symbols_function_size(module, start);
    for (uint64_t offset = 1; offset <= size; offset++) {
        const char *import = import_calls_find(calls, start + offset);
        struct library *library = import ? g_hash_table_lookup(inquiry->exports, import) : NULL;
        if (library && library->credited != time) {
            library->credited = time;
            library->weight += (double)time->ns;
        }
    }
}

static void weigh_functions(struct inquiry *inquiry, struct module_symbols *module, const GArray *times)
{
    struct import_calls calls;
    import_calls_init(&calls, module->files.binary);
    for (guint i = 0; i < times->len; i++) {
        const struct self_time *time = &g_array_index(times, struct self_time, i);
        if (time->function->module == module->module && time->ns > 0)
            weigh_function(inquiry, &calls, module, time);
    }
    import_calls_deinit(&calls);
}

static int compare_sizes(const void *left, const void *right)
{
    const struct library *a = *(struct library *const *)left, *b = *(struct library *const *)right;
    return COMPARE(b->code_size, a->code_size);
}

/* The evidence cannot tell apart libraries that the same code calls. The largest come first. */
static void note_libraries(struct inquiry *inquiry, double above_weight, const char *evidence,
                           struct problems *problems)
{
    g_autoptr(GString) names = g_string_new(NULL), globs = g_string_new(NULL);
    const GPtrArray *modules = inquiry->counts->modules;
    for (guint i = 0; i < modules->len; i++)
        g_string_append_printf(
            globs, "%s%s", i ? "," : "",
            text_base_name(((const struct module_counts *)modules->pdata[i])->module->path));
    g_ptr_array_sort(inquiry->libraries, compare_sizes);
    for (guint i = 0, named = 0; i < inquiry->libraries->len && named < MOST_NAMED; i++) {
        const struct library *library = inquiry->libraries->pdata[i];
        if (library->weight <= above_weight)
            continue;
        g_string_append_printf(names, "%s%s", named++ ? " or " : "", library->name);
        g_string_append_printf(globs, ",%s", library->name);
    }
    g_autofree char *advice = g_strdup_printf(
        "System libraries are not measured unless you name them: record with --modules '%s'.", globs->str);
    /* A report of both calls and coverage gives the advice once. */
    for (guint i = 0; i < problems->texts->len; i++)
        if (g_str_has_suffix(problems->texts->pdata[i], advice))
            return;
    if (names->len > 0)
        problems_add_note(problems, "%s %s. %s", evidence, names->str, advice);
}

static bool is_worth_asking(const struct counts *counts)
{
    return counts->skipped->len > 0 && counts->cpu_us >= LEAST_CPU_US;
}

void skipped_libraries_judge_counts(const struct counts *counts, struct symbols *symbols,
                                    struct problems *problems)
{
    if (!is_worth_asking(counts) || counts->has_hits)
        return;
    struct inquiry inquiry;
    inquiry_init(&inquiry, counts, symbols);
    if (inquiry.libraries->len > 0 && is_mostly_unexplained(&inquiry))
        note_libraries(&inquiry, 0,
                       "Most of the work seems to have been done outside the measured code, which calls",
                       problems);
    inquiry_deinit(&inquiry);
}

void skipped_libraries_judge_times(const struct counts *counts, const GArray *times, struct symbols *symbols,
                                   struct problems *problems)
{
    double total_ns = 0;
    for (guint i = 0; i < times->len; i++)
        total_ns += (double)g_array_index(times, struct self_time, i).ns;
    bool is_mostly_waiting = 1000 * (double)counts->cpu_us < total_ns / 20;
    if (!is_worth_asking(counts) || is_mostly_waiting)
        return;
    struct inquiry inquiry;
    inquiry_init(&inquiry, counts, symbols);
    /* Block counts, if there are any, can show that the callers did the work themselves. */
    if (inquiry.libraries->len > 0 && is_mostly_unexplained(&inquiry)) {
        for (guint i = 0; i < inquiry.libraries->len; i++)
            ((struct library *)inquiry.libraries->pdata[i])->weight = 0;
        for (guint i = 0; i < counts->modules->len; i++)
            weigh_functions(&inquiry, measured_module(&inquiry, counts->modules->pdata[i]), times);
        note_libraries(&inquiry, total_ns / 2, "Most of the self time is in functions that call", problems);
    }
    inquiry_deinit(&inquiry);
}
