/* The input is an ELF file with debug information, an object, a package of split DWARF, and a function's
 * name. The library has a reader of its own for it. */
#include <sys/mman.h>
#include <unistd.h>

#include "decoder/symbols/built_code.h"
#include "decoder/symbols/import_calls.h"
#include "decoder/symbols/module_symbols.h"
#include "decoder/symbols/split_dwarf.h"
#include "decoder/symbols/symbols.h"
#include "decoder/symbols/variables.h"
#include "preload/rewrite/selection/debug_sources.h"

enum { MAX_ADDRESSES = 32, DATA_START = 0x4000, MAX_NAME_SIZE = 300 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool wants_unit(const char *path)
{
    return strlen(path) > 0;
}

static void read_as_built(const char *path, struct symbols *symbols)
{
    g_autoptr(GArray) functions = built_functions_new();
    built_code_read_file(path, symbols_names(symbols), wants_unit, functions);
}

static bool passes_none(const struct debug_source *source, void *letters)
{
    *(size_t *)letters += strlen(source->build_folder) + strlen(source->folder) + strlen(source->name);
    return false;
}

/* Each section is copied, as a read past its end would go unseen in the mapped file. */
static void search_sources(const char *path)
{
    struct debug_file mapped;
    if (!debug_file_open(&mapped, path))
        return;
    struct debug_file file = mapped;
    g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func(g_free);
#define SECTION_OF(member, section) &file.member,
    for (struct reader **section = (struct reader *[]){DEBUG_FILE_SECTIONS(SECTION_OF) NULL}; *section;
         section++) {
        size_t size = (size_t)((*section)->end - (*section)->next);
        if (size == 0)
            continue;
        uint8_t *copy = g_memdup2((*section)->next, size);
        g_ptr_array_add(copies, copy);
        (*section)->next = copy;
        (*section)->end = copy + size;
    }
    debug_sources_search(&file, passes_none, &(size_t){0});
    debug_file_close(&mapped);
}

static void look_up_data(struct symbols *symbols, const struct module *module, struct elf_file *binary)
{
    for (uint64_t step = 0; step < MAX_ADDRESSES; step++)
        variable_name(symbols, module, DATA_START + 8 * step, false);
    variable_name(symbols, module, 0, true);
    if (!binary)
        return;
    struct import_calls calls;
    import_calls_init(&calls, binary);
    import_calls_add_own(&calls, binary);
    for (uint64_t end = 0x1000; end < 0x1200; end++)
        import_calls_find(&calls, end);
    import_calls_deinit(&calls);
}

static void look_up_everything(struct symbols *symbols, const struct module *module)
{
    struct module_symbols *found = symbols_module(symbols, module, true);
    module_symbols_function_starts(found);
    for (size_t i = 0; found->debug && i < MIN(found->debug->unit_ranges->len, MAX_ADDRESSES); i++) {
        struct range range = g_array_index(found->debug->unit_ranges, struct range, i);
        for (uint64_t step = 0; step < MAX_ADDRESSES && range.start + 7 * step < range.end; step++) {
            struct location location = {
                .kind = LOCATION_NATIVE, .module = module, .address = range.start + 7 * step};
            symbols_short_name(symbols, symbols_frames(symbols, &location).items->function);
            symbols_definition(symbols, &location);
            symbols_prototype(symbols, &location);
        }
    }
    look_up_data(symbols, module, found->files.binary);
    if (!found->files.debug)
        return;
    struct skeletons skeletons;
    struct split_unit split;
    skeletons_init(&skeletons, found->files.debug);
    if (split_unit_init(&split, found->files.debug, &skeletons, NULL, 0))
        split_unit_deinit(&split);
    skeletons_deinit(&skeletons);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t name_size = MIN(size, MAX_NAME_SIZE);
    g_autofree char *name = g_strndup((const char *)data + size - name_size, name_size);
    g_free(name_shorten(name ? name : ""));

    int descriptor = memfd_create("module", 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);
    if (write(descriptor, data, size) == (ssize_t)size) {
        struct problems problems;
        problems_init(&problems);
        g_unsetenv("DEBUGINFOD_URLS");
        struct symbols *symbols = symbols_open(NULL, &problems);
        look_up_everything(symbols, &(struct module){.path = path});
        read_as_built(path, symbols);
        search_sources(path);
        symbols_close(symbols);
        problems_deinit(&problems);
    }
    close(descriptor);
    return 0;
}
