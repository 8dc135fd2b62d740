#include "preload/rewrite/plan/providers.h"

#include "preload/base/lookup.h"
#include "preload/rewrite/selection/selection.h"
#include "recorder/calls/function_choice.h"
#include "recorder/elf/dynamic.h"
#include "recorder/libcalls/library_functions.h"
#include "recorder/state/image.h"

static const char *const instrumentation[] = {
    "__cyg_profile_func_enter", "__cyg_profile_func_exit", "mcount", "_mcount", "__fentry__",
    "__tls_get_addr",           "libtrace_request_v1",     NULL};

static const char *const returning_twice[] = {"setjmp", "_setjmp", "sigsetjmp",  "__sigsetjmp",
                                              "vfork",  "__vfork", "getcontext", NULL};

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

/* Our own hooks pass for the functions that they stand in for. */
static const Elf64_Sym *find_in(const struct loaded_module *module, const char *name)
{
    return module && module->map && !module->is_recorder ? lookup_symbol(module->map, name) : NULL;
}

/* Until a lazy slot has been bound, the first module that has the name is the best guess. */
static struct loaded_module *find_provider(const struct program *program, const char *name, uintptr_t bound)
{
    struct loaded_module *module = modules_find(bound);
    if (module != program->module && find_in(module, name))
        return module;
    const struct link_map *own = lookup_own_module();
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        bool is_vdso = map != _r_debug.r_map && !strchr(map->l_name, '/');
        if (map != own && !is_vdso && lookup_symbol(map, name))
            return modules_find((uintptr_t)map->l_ld);
    }
    return NULL;
}

/* With --project, the question takes reading the module's file. */
static bool is_selected(struct program *program, const struct loaded_module *module)
{
    FOR_EACH(known, program->providers)
    if (known->module == module)
        return known->is_selected;
    bool answer =
        !selection_is_runtime(module->path) &&
        selection_includes(image_settings.text[SETTING_MODULES], module->path, module->is_executable);
    LIST_ADD(program->providers, module, answer);
    return answer;
}

static void resolve(struct program *program, struct import *import, uintptr_t bound)
{
    import->is_resolved = true;
    if ((import->is_instrumentation = is_among(import->name, instrumentation)))
        return;
    struct loaded_module *provider = find_provider(program, import->name, bound);
    const Elf64_Sym *symbol = find_in(provider, import->name);
    /* An indirect function's symbol has its resolver, and a rebound one's has our hook. */
    bool has_address = symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
                       module_has_code_at(provider, provider->bias + symbol->st_value);
    bool is_own = provider == program->module;
    if (symbol && (is_own || is_selected(program, provider))) {
        uintptr_t entry = has_address ? provider->bias + symbol->st_value : 0;
        import->may_be_measured = is_own || !entry || function_is_chosen(SETTING_FUNCTIONS, entry);
        import->entry = entry;
    }
    if (import->may_be_measured || !program->traces_library_calls ||
        function_name_is_excluded(SETTING_FUNCTIONS, import->name))
        return;
    import->returns_twice = is_among(import->name, returning_twice);
    import->key = library_function_named(provider, has_address ? symbol->st_value : 0, import->name);
    if (!import->key)
        program->refusal = REFUSAL_NO_MEMORY;
}

void providers_resolve(struct program *program, struct import *import)
{
    if (!import->is_resolved)
        resolve(program, import, ((const uintptr_t *)program->first_import)[import - program->imports.items]);
}

/* A fixed executable takes the address of a function's stub in the PLT, which is then the symbol's value. */
static uintptr_t pointer_of(const struct program *program, const Elf64_Rela *relocation,
                            const Elf64_Sym *symbol)
{
    uintptr_t pointer = symbol->st_value;
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    if (type == R_X86_64_GLOB_DAT || type == R_X86_64_64)
        memcpy(&pointer, (const void *)(program->module->bias + relocation->r_offset), sizeof pointer);
    return pointer;
}

static void name_pointers(struct program *program, const struct dynamic_section *dynamic,
                          struct dynamic_table table, size_t first)
{
    const Elf64_Rela *relocations = (const Elf64_Rela *)table.address;
    for (size_t i = first; relocations && i < table.size / sizeof *relocations; i++) {
        const Elf64_Sym *symbol = (const Elf64_Sym *)dynamic->symbols + ELF64_R_SYM(relocations[i].r_info);
        bool is_import = symbol->st_shndx == SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
        uintptr_t pointer = is_import ? pointer_of(program, &relocations[i], symbol) : 0;
        if (!pointer)
            continue;
        struct import import = {.name = (const char *)dynamic->names + symbol->st_name};
        resolve(program, &import, pointer);
        if (!import.may_be_measured)
            library_functions_name_pointer(pointer, import.key);
    }
}

void providers_name_pointers(struct program *program)
{
    struct dynamic_section dynamic = dynamic_of_module(program->module);
    if (!dynamic.symbols || !dynamic.names)
        return;
    name_pointers(program, &dynamic, dynamic.relocations, dynamic.relative_count);
    name_pointers(program, &dynamic, dynamic.plt_relocations, 0);
}
