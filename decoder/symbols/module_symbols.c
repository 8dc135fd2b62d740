#include "decoder/symbols/module_symbols.h"

#include <dwarf.h>
#include <inttypes.h>

#include "decoder/base/cursor.h"
#include "decoder/symbols/prototypes.h"
#include "decoder/symbols/ranges.h"
#include "decoder/symbols/variable_types.h"

struct module_symbols *module_symbols_new(const struct module *module, struct search *search,
                                          struct names *names)
{
    struct module_symbols *symbols = g_new(struct module_symbols, 1);
    *symbols = (struct module_symbols){.module = module, .search = search, .names = names};
    return symbols;
}

void module_symbols_free(struct module_symbols *symbols)
{
    prototypes_free(symbols->prototypes);
    variable_types_free(symbols->variable_types);
    symbol_table_free(symbols->variables[0]);
    symbol_table_free(symbols->variables[1]);
    debug_info_free(symbols->debug);
    symbol_table_free(symbols->table);
    module_files_deinit(&symbols->files);
    g_clear_pointer(&symbols->function_starts, g_array_unref);
    g_free(symbols);
}

void module_symbols_load(struct module_symbols *symbols, bool with_debug_info)
{
    if (!symbols->table) {
        search_module(symbols->search, symbols->module, &symbols->files);
        symbols->table = symbol_table_new(symbols->files.symbols);
    }
    if (with_debug_info && !symbols->debug && symbols->files.debug)
        symbols->debug = debug_info_new(symbols->module, &symbols->files, symbols->search, symbols->names);
}

/* Frees the text. */
static void add_fault(struct problems *problems, unsigned contents, char *text)
{
    if (contents)
        problems_add_loss_in(problems, contents, "%s", text);
    else
        problems_add_note(problems, "%s", text);
    g_free(text);
}

void module_symbols_note_faults(struct module_symbols *symbols)
{
    module_symbols_require(symbols, 0);
}

void module_symbols_require(struct module_symbols *symbols, unsigned contents)
{
    const struct module_files *files = &symbols->files;
    const struct module *module = symbols->module;
    struct problems *problems = symbols->search->problems;
    uint64_t recorded = symbols->search->start_wall_ns;

    if (!module_symbols_found(symbols) && files->other_build)
        add_fault(problems, contents,
                  g_strdup_printf(
                      "%s was rebuilt after this recording (%s). Its code is shown as addresses. Give the "
                      "old binary with --symbols, or `libtrace pack` before rebuilding.",
                      module->path, files->other_build));
    else if (!module_symbols_found(symbols) && strchr(module->path, '/'))
        add_fault(problems, contents,
                  g_strdup_printf(
                      "%s is missing or unreadable. Its code is shown as addresses. Give the binary with "
                      "--symbols or --sysroot, or `libtrace pack` where it was recorded.",
                      module->path));
    else if (!module->build_id_size && files->debug && files->debug != files->packed && recorded &&
             files->debug->modified_ns > (int64_t)recorded)
        problems_add_note(problems,
                          "%s has no build id and is newer than this recording. Its code is the same, but if "
                          "it was rebuilt its lines may have moved.",
                          files->debug->path);
    for (size_t i = 0; i < files->opened->len; i++) {
        const struct elf_file *file = files->opened->pdata[i];
        if (file->is_damaged)
            add_fault(problems, contents,
                      g_strdup_printf("%s is damaged, so names or lines of %s are missing.", file->path,
                                      module->path));
    }
}

/* Every linker writes the table of .eh_frame_hdr in this one encoding. */
static void read_unwind_index(struct elf_file *binary, GArray *starts)
{
    struct span section = elf_file_section(binary, ".eh_frame_hdr");
    struct cursor cursor = cursor_over(section.bytes, section.size, NULL);
    struct {
        uint8_t version, pointer_encoding, count_encoding, table_encoding;
        uint32_t frames, count;
    } header;
    if (!cursor_read(&cursor, &header, sizeof header) || header.count_encoding != DW_EH_PE_udata4 ||
        header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return;
    uint64_t base = elf_file_section_address(binary, ".eh_frame_hdr");
    for (int32_t entry[2]; starts->len < header.count && cursor_read(&cursor, entry, sizeof entry);) {
        uint64_t start = base + entry[0];
        g_array_append_val(starts, start);
    }
}

const GArray *module_symbols_function_starts(struct module_symbols *symbols)
{
    if (g_once_init_enter(&symbols->function_starts)) {
        GArray *starts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
        read_unwind_index(symbols->files.binary, starts);
        if (starts->len == 0) {
            struct span packed = elf_file_section(symbols->files.packed, FUNCTION_STARTS_SECTION);
            g_array_append_vals(starts, packed.bytes, packed.size / sizeof(uint64_t));
        }
        g_once_init_leave(&symbols->function_starts, starts);
    }
    return symbols->function_starts;
}

const char *module_symbols_name(const struct module_symbols *symbols, uint64_t address)
{
    const char *symbol = symbol_table_find(symbols->table, address);
    return symbol ? names_demangle(symbols->names, symbol) : NULL;
}

const char *module_symbols_offset_name(const struct module_symbols *symbols, uint64_t address)
{
    g_autofree char *name = g_path_get_basename(symbols->module->path);
    return names_take(symbols->names, g_strdup_printf("%s+0x%" PRIx64, name, address));
}

uint64_t module_symbols_function_size(struct module_symbols *symbols, uint64_t address)
{
    enum { LONGEST_FUNCTION = 1 << 18 };
    const GArray *starts = module_symbols_function_starts(symbols);
    size_t next = addresses_up_to(starts, address);
    return next < starts->len ? MIN(g_array_index(starts, uint64_t, next) - address, LONGEST_FUNCTION)
                              : LONGEST_FUNCTION;
}
