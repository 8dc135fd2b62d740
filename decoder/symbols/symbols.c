#include "decoder/symbols/symbols.h"

#include "decoder/base/compare.h"
#include "decoder/base/terminal.h"
#include "decoder/symbols/frame_lookup.h"
#include "decoder/symbols/parallel.h"
#include "decoder/symbols/prototypes.h"
#include "decoder/symbols/sources.h"
#include "recorder/base/hash.h"

enum { DETAIL_COUNT = SYMBOLS_FRAMES + 1, QUESTIONS_PER_JOB = 256, MAX_MODULES_NAMED = 6 };

struct symbols {
    struct search search;
    struct names names;
    GHashTable *modules;      /* struct module_symbols by struct module */
    GHashTable *answers;      /* a set of struct answer */
    GHashTable *short_names;  /* by interned name */
    GPtrArray *without_lines; /* the interned names of modules */
    GString *without_lines_note;
};

struct answer {
    struct location location;
    struct frames frames[DETAIL_COUNT];
    bool is_asked[DETAIL_COUNT];
};

struct question {
    struct answer *answer;
    struct module_symbols *module;
    uint32_t unit;
};

/* A run of questions that one thread answers: all of one unit, or some that need none. */
struct job {
    size_t first, end;
};

struct batch {
    struct symbols *symbols;
    enum symbols_detail detail;
    GArray *questions, *jobs;
    GPtrArray *modules; /* to load */
    GThread *caller;
};

static guint hash_location(const void *key)
{
    const struct location *location = key;
    uint64_t hash = location->address + ((uint64_t)location->line << 24) + ((uint64_t)location->column << 44);
    if (!location->address)
        hash += g_str_hash(location->file ? location->file : "") + location->trace;
    return (hash * HASH_FACTOR) >> 32;
}

static gboolean equal_locations(const void *a, const void *b)
{
    return location_equal(a, b);
}

static void answer_free(void *pointer)
{
    struct answer *answer = pointer;
    for (size_t detail = 0; detail < DETAIL_COUNT; detail++)
        g_free((void *)answer->frames[detail].items);
    g_free(answer);
}

struct symbols *symbols_open(const struct symbols_options *options, struct problems *problems)
{
    struct symbols *symbols = g_new0(struct symbols, 1);
    search_init(&symbols->search, options ? options : &(struct symbols_options){0}, problems);
    names_init(&symbols->names);
    symbols->modules = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)module_symbols_free);
    symbols->answers = g_hash_table_new_full(hash_location, equal_locations, answer_free, NULL);
    symbols->short_names = g_hash_table_new(NULL, NULL);
    symbols->without_lines = g_ptr_array_new();
    symbols->without_lines_note = g_string_new(NULL);
    return symbols;
}

void symbols_close(struct symbols *symbols)
{
    if (!symbols)
        return;
    g_string_free(symbols->without_lines_note, TRUE);
    g_ptr_array_unref(symbols->without_lines);
    g_hash_table_unref(symbols->short_names);
    g_hash_table_unref(symbols->answers);
    g_hash_table_unref(symbols->modules);
    names_deinit(&symbols->names);
    search_deinit(&symbols->search);
    g_free(symbols);
}

void symbols_add_process(struct symbols *symbols, uint32_t pid)
{
    g_array_append_val(symbols->search.pids, pid);
}

static struct module_symbols *module_entry(struct symbols *symbols, const struct module *module)
{
    struct module_symbols *entry = g_hash_table_lookup(symbols->modules, module);
    if (!entry) {
        entry = module_symbols_new(module, &symbols->search, &symbols->names);
        g_hash_table_insert(symbols->modules, (void *)module, entry);
    }
    return entry;
}

struct module_symbols *symbols_module(struct symbols *symbols, const struct module *module,
                                      bool with_debug_info)
{
    struct module_symbols *entry = module_entry(symbols, module);
    module_symbols_load(entry, with_debug_info);
    module_symbols_note_faults(entry);
    return entry;
}

const struct prototype *symbols_prototype(struct symbols *symbols, const struct location *function)
{
    if (function->kind != LOCATION_NATIVE || !function->module || !function->module->path)
        return NULL;
    struct module_symbols *module = symbols_module(symbols, function->module, true);
    if (module->debug && !module->prototypes)
        module->prototypes = prototypes_new(module->debug, module->table);
    return module->debug ? prototypes_at(module->prototypes, function->address) : NULL;
}

struct names *symbols_names(struct symbols *symbols)
{
    return &symbols->names;
}

void symbols_require(struct symbols *symbols, const struct module *module, unsigned contents)
{
    module_symbols_require(symbols_module(symbols, module, false), contents);
}

static struct answer *answer_for(struct symbols *symbols, const struct location *location)
{
    struct answer *answer = g_hash_table_lookup(symbols->answers, location);
    if (!answer) {
        answer = g_new(struct answer, 1);
        *answer = (struct answer){.location = *location};
        answer->location.function = names_intern(&symbols->names, location->function);
        answer->location.file = names_intern(&symbols->names, location->file);
        g_hash_table_add(symbols->answers, answer);
    }
    return answer;
}

static void ask(struct batch *batch, const struct location *location)
{
    struct question question = {answer_for(batch->symbols, location), NULL, NO_INDEX};
    if (question.answer->is_asked[batch->detail])
        return;
    question.answer->is_asked[batch->detail] = true;
    if (location->kind == LOCATION_NATIVE && location->module && location->module->path &&
        !location->function) {
        question.module = module_entry(batch->symbols, location->module);
        if (!g_ptr_array_find(batch->modules, question.module, NULL))
            g_ptr_array_add(batch->modules, question.module);
    }
    g_array_append_val(batch->questions, question);
}

static void load_module(void *context, size_t index)
{
    struct batch *batch = context;
    module_symbols_load(batch->modules->pdata[index], batch->detail != SYMBOLS_NAME);
}

static void find_unit(struct question *question, enum symbols_detail detail)
{
    struct module_symbols *module = question->module;
    uint64_t address = location_code_address(&question->answer->location);
    if (!module || (detail == SYMBOLS_NAME && symbol_table_find(module->table, address)))
        return;
    module_symbols_load(module, true);
    if (module->debug)
        question->unit = ranges_owner(module->debug->unit_ranges, address);
}

static int compare_units(const void *left, const void *right)
{
    const struct question *a = left, *b = right;
    if (a->module != b->module)
        return (uintptr_t)a->module < (uintptr_t)b->module ? -1 : 1;
    return COMPARE(a->unit, b->unit);
}

static void plan_jobs(struct batch *batch)
{
    struct question *questions = (struct question *)batch->questions->data;
    size_t count = batch->questions->len;
    for (size_t i = 0; i < count; i++)
        find_unit(&questions[i], batch->detail);
    g_array_sort(batch->questions, compare_units);
    for (struct job job = {0}; job.first < count; job.first = job.end) {
        const struct question *first = &questions[job.first];
        size_t limit = first->unit == NO_INDEX ? MIN(count, job.first + QUESTIONS_PER_JOB) : count;
        while (job.end < limit && compare_units(first, &questions[job.end]) == 0)
            job.end++;
        g_array_append_val(batch->jobs, job);
    }
}

static void run_job(void *context, size_t index)
{
    struct batch *batch = context;
    struct job job = g_array_index(batch->jobs, struct job, index);
    const struct question *questions = (const struct question *)batch->questions->data;
    struct module_symbols *module = questions[job.first].module;
    uint32_t unit_index = questions[job.first].unit;
    const struct unit *unit = unit_index == NO_INDEX ? NULL : debug_info_unit(module->debug, unit_index);
    for (size_t i = job.first; i < job.end; i++) {
        struct answer *answer = questions[i].answer;
        answer->frames[batch->detail] =
            frames_resolve(&answer->location, batch->detail, module, unit, &batch->symbols->names);
    }
    if (batch->jobs->len > 1 && g_thread_self() == batch->caller)
        terminal_progress("Reading symbols", index, batch->jobs->len);
}

/* Nearly every program has frames in these, and nobody looks for a line there. */
static bool is_language_runtime(const char *name)
{
    static const char *const prefixes[] = {"libc.so",      "libm.so",   "ld-linux",
                                           "libstdc++.so", "libc++.so", "libc++abi.so",
                                           "libgcc_s.so",  "python3",   "libpython3"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    }
    return false;
}

/* The recorder's note on a stripped module already sends the user to its debug file. */
static bool is_noted_as_stripped(const struct problems *problems, const char *path)
{
    g_autofree char *words = g_strconcat(path, " has no symbol table", NULL);
    for (unsigned index = 0; index < problems->texts->len; index++)
        if (strstr(problems->texts->pdata[index], words))
            return true;
    return false;
}

/* One note names them all, however many batches found them. */
static void note_lack_of_lines(struct symbols *symbols, const struct module_symbols *module)
{
    g_autofree char *file_name = g_path_get_basename(module->module->path);
    const char *name = names_intern(&symbols->names, file_name);
    GPtrArray *names = symbols->without_lines;
    if (is_language_runtime(name) || g_ptr_array_find(names, name, NULL) ||
        is_noted_as_stripped(symbols->search.problems, module->module->path))
        return;
    g_ptr_array_add(names, (void *)name);

    GString *note = symbols->without_lines_note;
    problems_withdraw_note(symbols->search.problems, note->str);
    g_string_assign(note, "No debug information, so no lines, for");
    for (size_t i = 0; i < MIN(names->len, MAX_MODULES_NAMED); i++)
        g_string_append_printf(note, "%s %s", i ? "," : "", (const char *)names->pdata[i]);
    if (names->len > MAX_MODULES_NAMED)
        g_string_append_printf(note, " and %u more", names->len - MAX_MODULES_NAMED);
    g_string_append(note, ". Build with -g, install the debug package, or use --symbols.");
    problems_add_note(symbols->search.problems, "%s", note->str);
}

static void note_problems(const struct batch *batch)
{
    for (size_t i = 0; i < batch->modules->len; i++) {
        struct module_symbols *module = batch->modules->pdata[i];
        module_symbols_note_faults(module);
        if (batch->detail != SYMBOLS_NAME && module_symbols_found(module) &&
            !module_symbols_has_lines(module))
            note_lack_of_lines(batch->symbols, module);
    }
}

void symbols_prepare(struct symbols *symbols, const struct location *const *locations, size_t count,
                     enum symbols_detail detail)
{
    g_autoptr(GArray) questions = g_array_new(FALSE, FALSE, sizeof(struct question));
    g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(struct job));
    g_autoptr(GPtrArray) modules = g_ptr_array_new();
    struct batch batch = {symbols, detail, questions, jobs, modules, g_thread_self()};
    for (size_t i = 0; i < count; i++)
        ask(&batch, locations[i]);

    parallel_for(modules->len, load_module, &batch);
    plan_jobs(&batch);
    parallel_for(jobs->len, run_job, &batch);
    if (jobs->len > 1)
        terminal_progress_end();
    note_problems(&batch);
}

static struct frames look_up(struct symbols *symbols, const struct location *location,
                             enum symbols_detail detail)
{
    struct answer *answer = answer_for(symbols, location);
    if (!answer->is_asked[detail])
        symbols_prepare(symbols, &location, 1, detail);
    return answer->frames[detail];
}

const char *symbols_name(struct symbols *symbols, const struct location *location)
{
    return look_up(symbols, location, SYMBOLS_NAME).items->function;
}

const struct frame *symbols_definition(struct symbols *symbols, const struct location *location)
{
    return look_up(symbols, location, SYMBOLS_DEFINITION).items;
}

struct frames symbols_frames(struct symbols *symbols, const struct location *location)
{
    return look_up(symbols, location, SYMBOLS_FRAMES);
}

const char *symbols_short_name(struct symbols *symbols, const char *function)
{
    function = names_intern(&symbols->names, function);
    const char *name = g_hash_table_lookup(symbols->short_names, function);
    if (!name) {
        name = names_take(&symbols->names, name_shorten(function));
        g_hash_table_insert(symbols->short_names, (void *)function, (void *)name);
    }
    return name;
}

const char *symbols_source(struct symbols *symbols, const char *file)
{
    return file ? names_take(&symbols->names, source_find(&symbols->search, file)) : NULL;
}

bool symbols_source_changed(struct symbols *symbols, const struct module *module, const char *source)
{
    struct elf_file *debug = module ? symbols_module(symbols, module, false)->files.debug : NULL;
    return source_has_changed(&symbols->search, debug, source);
}
