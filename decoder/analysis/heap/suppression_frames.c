#include "decoder/analysis/heap/suppression_frames.h"

#include "decoder/base/cursor.h"
#include "decoder/symbols/demangle.h"
#include "decoder/symbols/import_calls.h"
#include "decoder/symbols/module_symbols.h"

static const char *const allocators[] = {"malloc",
                                         "calloc",
                                         "realloc",
                                         "reallocarray",
                                         "aligned_alloc",
                                         "memalign",
                                         "posix_memalign",
                                         "valloc",
                                         "pvalloc",
                                         "operator new(unsigned long)",
                                         "operator new[](unsigned long)",
                                         NULL};

struct module_facts {
    bool matches;
    bool has_calls;
    struct import_calls calls;
};

struct suppression_frames {
    const struct suppressions *suppressions;
    struct symbols *symbols;
    GHashTable *modules; /* const struct module * -> struct module_facts * */
    bool names_an_allocator;
};

static void module_facts_free(void *pointer)
{
    struct module_facts *facts = pointer;
    if (facts->has_calls)
        import_calls_deinit(&facts->calls);
    g_free(facts);
}

struct suppression_frames *suppression_frames_new(const struct suppressions *suppressions,
                                                  struct symbols *symbols)
{
    struct suppression_frames *frames = g_new(struct suppression_frames, 1);
    *frames = (struct suppression_frames){suppressions, symbols,
                                          g_hash_table_new_full(NULL, NULL, NULL, module_facts_free), false};
    for (const char *const *name = allocators; *name; name++)
        frames->names_an_allocator |= suppressions_match(suppressions, *name);
    return frames;
}

void suppression_frames_free(struct suppression_frames *frames)
{
    if (!frames)
        return;
    g_hash_table_unref(frames->modules);
    g_free(frames);
}

/* The path that the loader opened, as "/lib/libz.so.1" for "/lib/libz.so.1.2.13", or NULL. */
static char *linked_path(const struct module *module, struct elf_file *binary)
{
    struct span dynamic = elf_file_section(binary, ".dynamic"), strings = elf_file_section(binary, ".dynstr");
    struct cursor cursor = cursor_over(dynamic.bytes, dynamic.size, NULL);
    for (Elf64_Dyn entry; cursor_read(&cursor, &entry, sizeof entry) && entry.d_tag != DT_NULL;) {
        if (entry.d_tag != DT_SONAME || entry.d_un.d_val >= strings.size)
            continue;
        g_autofree char *folder = g_path_get_dirname(module->path);
        g_autofree char *soname =
            g_strndup((const char *)strings.bytes + entry.d_un.d_val, strings.size - entry.d_un.d_val);
        return g_build_filename(folder, soname, NULL);
    }
    return NULL;
}

static const struct module_facts *facts_of(struct suppression_frames *frames, const struct module *module)
{
    struct module_facts *facts = g_hash_table_lookup(frames->modules, module);
    if (facts)
        return facts;
    facts = g_new0(struct module_facts, 1);
    g_hash_table_insert(frames->modules, (gpointer)module, facts);
    facts->matches = suppressions_match(frames->suppressions, module->path);
    struct elf_file *binary = symbols_module(frames->symbols, module, false)->files.binary;
    if (binary) {
        g_autofree char *path = linked_path(module, binary);
        facts->matches |= suppressions_match(frames->suppressions, path);
        facts->has_calls = true;
        import_calls_init(&facts->calls, binary);
        import_calls_add_own(&facts->calls, binary);
    }
    return facts;
}

/* NULL after a call through a pointer, or to a function of the same module. The caller frees it. */
static char *callee_of(struct suppression_frames *frames, const struct location *location)
{
    const struct module_facts *facts = location->module ? facts_of(frames, location->module) : NULL;
    const char *symbol = facts && facts->has_calls && location->is_return
                             ? import_calls_find(&facts->calls, location->address)
                             : NULL;
    char *name = symbol ? demangle_symbol(symbol) : NULL;
    return name ? name : g_strdup(symbol);
}

bool suppression_frames_match(struct suppression_frames *frames, const struct location *location)
{
    const struct suppressions *suppressions = frames->suppressions;
    if (location->module
            ? facts_of(frames, location->module)->matches
            : location->kind == LOCATION_NATIVE && suppressions_match(suppressions, "<unknown module>"))
        return true;
    struct frames inlined = symbols_frames(frames->symbols, location);
    for (const struct frame *frame = inlined.items; frame < inlined.items + inlined.count; frame++)
        if ((frame->is_named && suppressions_match(suppressions, frame->function)) ||
            suppressions_match(suppressions, frame->file))
            return true;
    g_autofree char *callee = callee_of(frames, location);
    return suppressions_match(suppressions, callee);
}

bool suppression_frames_may_miss(struct suppression_frames *frames, const struct location *location)
{
    if (!frames->names_an_allocator || location->kind != LOCATION_NATIVE)
        return false;
    g_autofree char *callee = callee_of(frames, location);
    return !callee || !(g_strv_contains(allocators, callee) || g_str_has_prefix(callee, "operator new"));
}
