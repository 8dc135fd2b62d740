#include "preload/hooks/heap/private_allocator.h"

#include <sys/single_threaded.h>

#include "preload/hooks/heap/allocator_signs.h"
#include "preload/rewrite/entry_patch.h"
#include "recorder/modules/module_symbols.h"
#include "recorder/stacks/frames.h"
#include "recorder/store/problems.h"

/* A function this short only jumps to another entry. */
enum { MERE_JUMP_SIZE = 16 };

struct found_functions {
    void *addresses[ENTRY_COUNT];
    size_t sizes[ENTRY_COUNT];
    struct allocator_prefixes prefixes;
};

/* Spares the search for nearly all of a large program's symbols. */
static bool may_be_entry(const char *name)
{
    static const char starts[][4] = {"_Zn", "_Zd", "_rj", "_mi", "je_", "mi_", "tc_",
                                     "mal", "ral", "xal", "dal", "sda", "fre"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (name[0] == starts[i][0] && name[1] == starts[i][1] && name[2] == starts[i][2])
            return true;
    return false;
}

static void note_unexported(void *context, const struct module_symbol *symbol)
{
    struct found_functions *found = context;
    if (!symbol->is_function || !may_be_entry(symbol->name))
        return;
    found->prefixes.is_mimalloc |= strcmp(symbol->name, "_mi_malloc_generic") == 0;
    found->prefixes.is_tcmalloc |= strcmp(symbol->name, "tc_malloc_skip_new_handler") == 0;
    const char *name = entry_names;
    for (size_t index = 0; index < FIRST_OF_C_LIBRARY; index++, name = entry_name_after(name)) {
        if (index >= FIRST_UNEXPORTED && !found->addresses[index] && strcmp(name, symbol->name) == 0) {
            found->addresses[index] = (void *)symbol->address;
            found->sizes[index] = symbol->size;
        }
    }
}

static bool is_alias(const struct found_functions *found, size_t index)
{
    for (size_t earlier = 0; earlier < index; earlier++)
        if (found->addresses[earlier] == found->addresses[index])
            return true;
    return false;
}

/* A name that is added here belongs in ATTACH_ALLOCATOR_SIGNS too. */
static bool holds_known_allocator(const struct loaded_module *module, const struct found_functions *found)
{
    return module_defines(module, "je_malloc") || module_defines(module, "mallocx") ||
           found->prefixes.is_mimalloc || found->prefixes.is_tcmalloc || found->addresses[INDEX_mallocx] ||
           found->addresses[INDEX_je_malloc] || found->addresses[INDEX__rjem_malloc] ||
           found->addresses[INDEX__rjem_mallocx] || sanitizer_runtime_in(module).allocator;
}

static void patch_functions(const struct loaded_module *module, struct found_functions *found, size_t first,
                            size_t end)
{
    const char *name = entry_names;
    for (size_t index = 0; index < end; index++, name = entry_name_after(name)) {
        /* Some of the C library's have no second name. */
        const char *symbol = index < FIRST_OF_C_LIBRARY ? name : name + strlen("__libc_");
        if (index >= first && !found->addresses[index])
            found->addresses[index] = lookup_address(module->map, symbol, &found->sizes[index]);
        if (index < first || (entry_providers[index] && entry_providers[index] != module) ||
            !allocator_means(name, found->prefixes) || allocator_reports_itself(module, index, name))
            found->addresses[index] = NULL;
    }
    bool has_complained = false,
         is_known = first == FIRST_OF_C_LIBRARY || holds_known_allocator(module, found);
    name = entry_names;
    for (size_t index = 0; index < end; index++, name = entry_name_after(name)) {
        if (!found->addresses[index] || is_alias(found, index))
            continue;
        entry_providers[index] = module;
        const char *reason = entry_patch(found->addresses[index], entry_hook_for_patch(index, is_known),
                                         (void **)&entry_originals[index]);
        if (reason && !has_complained && (index < FIRST_UNEXPORTED || found->sizes[index] > MERE_JUMP_SIZE)) {
            has_complained = true;
            problem_note(true, "the heap is not recorded in full: %s has its own %s, and %s", module->path,
                         name, reason);
        }
    }
}

static bool executable_lacks_signs;

void allocator_rule_out_hidden(void)
{
    executable_lacks_signs = true;
}

void allocator_patch_executable(const struct loaded_module *module)
{
    static struct found_functions found;
    static bool has_searched; /* at an earlier attach */
    if (executable_lacks_signs && !allocator_has_standard_name(module))
        return;
    if (!has_searched) {
        found.prefixes = allocator_prefixes_of(module);
        module_symbols_visit(module, note_unexported, &found);
    }
    has_searched = true;
    if (!allocator_has_standard_name(module) && !holds_known_allocator(module, &found))
        return;
    frames_set_role(module->start, module->end, CODE_ALLOCATOR);
    patch_functions(module, &found, 0, FIRST_OF_C_LIBRARY);
}

void allocator_patch_library(const struct loaded_module *module, size_t first, size_t end)
{
    static struct found_functions found;
    found = (struct found_functions){.prefixes = allocator_prefixes_of(module)};
    frames_set_role(module->start, module->end, CODE_ALLOCATOR);
    patch_functions(module, &found, first, end);
}

static void note_standard_name(void *context, const struct module_symbol *symbol)
{
    struct found_functions *found = context;
    const char *name = entry_names;
    for (size_t index = 0; symbol->is_function && index < FIRST_UNEXPORTED;
         index++, name = entry_name_after(name))
        if (name[0] == symbol->name[0] && strcmp(name, symbol->name) == 0)
            found->addresses[index] = (void *)symbol->address;
}

/* There is one hook for each name. */
static const struct loaded_module *provider_of_standard_names(void)
{
    for (size_t index = 0; index < FIRST_UNEXPORTED; index++)
        if (entry_providers[index])
            return entry_providers[index];
    return NULL;
}

/* No exported hook forwards to a malloc that comes after the C library's. Its own module can still call it:
 * by RTLD_DEEPBIND, -Bsymbolic or a hidden symbol. */
void allocator_patch_private(const struct loaded_module *module)
{
    bool is_exported = allocator_has_standard_name(module);
    if (!is_exported && (!module->is_plugin || lookup_is_imported(module->map, "malloc")))
        return;
    static struct found_functions found;
    found = (struct found_functions){.prefixes = allocator_prefixes_of(module)};
    if (!is_exported)
        module_symbols_visit(module, note_standard_name, &found);
    bool is_idle_dependency = !module->is_plugin && holds_known_allocator(module, &found);
    if (is_idle_dependency || !(is_exported || found.addresses[INDEX_malloc]))
        return;
    const struct loaded_module *rival = provider_of_standard_names();
    if (rival || !(module->is_fresh || __libc_single_threaded)) {
        if (!module->was_unloaded)
            problem_note(
                true,
                "what %s takes from its own malloc is not recorded: %s%s. Build it without that malloc.",
                module->path,
                rival ? "the hooks for one are in use by " : "other threads may have been running it",
                rival ? rival->path : "");
        return;
    }
    if (!is_exported)
        frames_set_role(module->start, module->end, CODE_ALLOCATOR);
    patch_functions(module, &found, 0, FIRST_UNEXPORTED);
}
