/* The input is an ELF file with debug information, a package of split DWARF, and a function's name. */
#include <sys/mman.h>
#include <unistd.h>

#include "decoder/symbols/module_symbols.h"
#include "decoder/symbols/split_dwarf.h"
#include "decoder/symbols/symbols.h"

enum { MAX_ADDRESSES = 32, MAX_NAME_SIZE = 300 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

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
        symbols_close(symbols);
        problems_deinit(&problems);
    }
    close(descriptor);
    return 0;
}
