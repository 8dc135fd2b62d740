/* The ways into an allocator that pass no exported hook. A shared one has its references rebound; one inside
 * the executable or a plugin has its entries patched. */
#include <string.h>
#include <sys/single_threaded.h>

#include "call_stubs.h"
#include "preload/base/allocation_hook.h"
#include "preload/base/module_symbols.h"
#include "preload/base/rebind.h"
#include "preload/hooks/heap/malloc.h"
#include "preload/hooks/table/allocator_entries.h"
#include "preload/rewrite/entry_patch.h"
#include "preload/sanitizer/allocations.h"
#include "preserving_stubs.h"
#include "recorder/calls/call_events.h"
#include "recorder/stacks/frames.h"
#include "recorder/state/observers.h"
#include "recorder/state/recording.h"
#include "recorder/store/problems.h"

/* Every entry takes at most six words and gives at most one, so one type serves for all. */
typedef void *any_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

enum entry_shape {
    RETURNS,      /* the new block */
    RETURNS_TEXT, /* a new string, which gives the size */
    STORES,       /* the new block through a pointer, and returns 0 */
    RESIZES,      /* as realloc does */
    STRETCHES,    /* the block in place, and returns the size that it then has */
    FREES,
    DESTROYS /* a mimalloc heap, with the blocks in it */
};

struct entry {
    uint8_t shape, block, size, count;
};

#define ENTRY_INDEX(name, ...) INDEX_##name,
enum { ALLOCATOR_ENTRIES(ENTRY_INDEX) ENTRY_COUNT };

enum {
    FIRST_UNEXPORTED = INDEX_reallocarray,
    FIRST_OF_C_LIBRARY = INDEX___libc_malloc,
    /* A function this short only jumps to another entry. */
    MERE_JUMP_SIZE = 16
};

#define ENTRY_ARGUMENTS(name, ...) {__VA_ARGS__},
static const struct entry entries[] = {ALLOCATOR_ENTRIES(ENTRY_ARGUMENTS)};

static any_function *originals[ENTRY_COUNT];
static const struct loaded_module *providers[ENTRY_COUNT];

static inline __attribute__((always_inline)) void *call_original(size_t index, const uintptr_t *words)
{
    return originals[index](words[1], words[2], words[3], words[4], words[5], words[6]);
}

static ALLOCATION_HOOK void *serve_resize(size_t index, struct caller caller, const uintptr_t *words,
                                          size_t size)
{
    void *old = (void *)words[entries[index].block];
    struct heap_resize resize;
    heap_resize_begin(&resize, old, size);
    void *result = call_original(index, words);
    void *stretched = (uintptr_t)result >= size ? old : NULL;
    heap_resize_end(&resize, caller, entries[index].shape == STRETCHES ? stretched : result, size);
    return result;
}

static bool note_destroyed(const void *heap, const void *area, void *block, size_t size, void *return_address)
{
    (void)heap, (void)area, (void)size;
    heap_freeing((uintptr_t)return_address, block);
    return true;
}

static __attribute__((noinline)) void free_each_block(size_t index, uintptr_t return_address, uintptr_t heap)
{
    any_function *visit = lookup_address(providers[index]->map, "mi_heap_visit_blocks", NULL);
    static _Atomic bool has_complained;
    if (visit && heap)
        visit(heap, true, (uintptr_t)note_destroyed, return_address, 0, 0);
    else if (heap && !atomic_exchange(&has_complained, true))
        problem_note(true, "the blocks that mi_heap_destroy frees show as live");
}

/* words[0] is 1, and stands for a count that the entry does not have. */
static ALLOCATION_HOOK void *serve(size_t index, struct caller caller, const uintptr_t *words)
{
    struct entry entry = entries[index];
    size_t size = hook_array_size(words[entry.count], words[entry.size]);
    if (entry.shape == RESIZES || entry.shape == STRETCHES)
        return serve_resize(index, caller, words, size);
    if (entry.shape == FREES)
        hook_note_free(caller_address(caller), (void *)words[entry.block]);
    else if (entry.shape == DESTROYS)
        free_each_block(index, caller_address(caller), words[entry.block]);
    void *result = call_original(index, words);
    if (entry.shape == RETURNS)
        heap_allocated(caller, result, size);
    else if (entry.shape == RETURNS_TEXT && result)
        heap_allocated(caller, result, strlen(result) + 1);
    else if (entry.shape == STORES && (int)(uintptr_t)result == 0)
        heap_allocated(caller, *(void **)words[entry.block], size);
    return result;
}

#define ENTRY_HOOK(name, ...)                                                                    \
    static ALLOCATION_HOOK void *hook_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, \
                                             uintptr_t e, uintptr_t f)                           \
    {                                                                                            \
        const uintptr_t words[] = {1, a, b, c, d, e, f};                                         \
        return serve(INDEX_##name, CALLER(), words);                                             \
    }
ALLOCATOR_ENTRIES(ENTRY_HOOK)

_Static_assert(PRESERVING_STUB_COUNT == INDEX_mallocx, "one for each name that any allocator may have");

ALLOCATION_HOOK void preserving_stubs_serve(struct preserved_registers *registers)
{
    void *result = serve(registers->stub_number, (struct caller){registers->hook_frame}, registers->words);
    if (entries[registers->stub_number].shape != FREES)
        registers->result = (uintptr_t)result;
}

/* Text and a switch, where tables of pointers would have to be relocated in every process. */
#define ENTRY_NAME(name, ...) #name "\0"
static const char names[] = ALLOCATOR_ENTRIES(ENTRY_NAME);

static any_function *hook_at(size_t index)
{
#define ENTRY_CASE(name, ...) \
    case INDEX_##name:        \
        return hook_##name;
    switch (index) {
        ALLOCATOR_ENTRIES(ENTRY_CASE)
    default:
        return NULL;
    }
}

static const char *name_after(const char *name)
{
    return name + strlen(name) + 1;
}

static bool defines(const struct loaded_module *module, const char *name)
{
    return lookup_symbol(module->map, name) != NULL;
}

static bool defines_standard_name(const struct loaded_module *module)
{
    return defines(module, "malloc") || defines(module, "calloc") || defines(module, "realloc");
}

/* Other projects use these prefixes too, for functions of any type. */
struct prefixes {
    bool is_mimalloc, is_tcmalloc;
};

static struct prefixes exported_prefixes(const struct loaded_module *module)
{
    return (struct prefixes){defines(module, "mi_heap_malloc_small"),
                             defines(module, "tc_malloc_skip_new_handler")};
}

static bool is_meant(const char *name, struct prefixes prefixes)
{
    return (prefixes.is_mimalloc || strncmp(name, "mi_", 3) != 0) &&
           (prefixes.is_tcmalloc || strncmp(name, "tc_", 3) != 0);
}

/* A sanitizer has only the names that any allocator may have. */
static bool reports_itself(const struct loaded_module *module, size_t index, const char *name)
{
    return index < INDEX_mallocx &&
           sanitizer_allocations_include(sanitizer_runtime_in(module).allocator, name);
}

static void rebind_library(const struct loaded_module *module, size_t first, size_t end)
{
    struct prefixes prefixes = exported_prefixes(module);
    static struct rebinding rebindings[ENTRY_COUNT];
    size_t count = 0;
    const char *name = names;
    for (size_t index = 0; index < end; index++, name = name_after(name)) {
        const Elf64_Sym *symbol =
            index >= first && !providers[index] ? lookup_symbol(module->map, name) : NULL;
        if (!symbol || !is_meant(name, prefixes) || reports_itself(module, index, name))
            continue;
        providers[index] = module;
        originals[index] = lookup_address(module->map, name, NULL);
        rebindings[count++] = (struct rebinding){symbol, (uintptr_t)originals[index], hook_at(index)};
    }
    if (!rebind(module, rebindings, count))
        problem_note(true, "some calls to the allocator in %s are missing: they could not be rebound",
                     module->path);
}

/* The C library's own functions are reached as __libc_malloc, by dlsym with its handle, and from a library
 * opened with RTLD_DEEPBIND. Only the first can be bound by now, and looking for that is slow. */
static void rebind_c_library(const struct loaded_module *module)
{
    struct rebinding rebindings[2 * (ENTRY_COUNT - FIRST_OF_C_LIBRARY)];
    size_t count = 0;
    const char *name = names;
    hook_malloc_find_next();
    for (size_t index = 0; index < ENTRY_COUNT; index++, name = name_after(name)) {
        if (index < FIRST_OF_C_LIBRARY)
            continue;
        const char *aliases[] = {name, name + strlen("__libc_")};
        originals[index] = lookup_address(module->map, aliases[1], NULL);
        for (size_t i = 0; i < 2; i++) {
            const Elf64_Sym *symbol = lookup_symbol(module->map, aliases[i]);
            if (symbol && originals[index])
                rebindings[count++] = (struct rebinding){symbol, (uintptr_t)originals[index], hook_at(index)};
        }
    }
    if (rebind_is_needed((const char *const[]){"__libc_malloc", "__libc_free", "__libc_calloc",
                                               "__libc_realloc", "__libc_memalign", NULL}))
        rebind(module, rebindings, count);
    else
        rebind_symbols(module, rebindings, count);
}

struct found_functions {
    void *addresses[ENTRY_COUNT];
    size_t sizes[ENTRY_COUNT];
    struct prefixes prefixes;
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
    const char *name = names;
    for (size_t index = 0; index < FIRST_OF_C_LIBRARY; index++, name = name_after(name)) {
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

static bool holds_known_allocator(const struct loaded_module *module, const struct found_functions *found)
{
    return defines(module, "je_malloc") || defines(module, "mallocx") || found->prefixes.is_mimalloc ||
           found->prefixes.is_tcmalloc || found->addresses[INDEX_mallocx] ||
           found->addresses[INDEX_je_malloc] || found->addresses[INDEX__rjem_malloc] ||
           found->addresses[INDEX__rjem_mallocx] || sanitizer_runtime_in(module).allocator;
}

/* The known ones are compiled apart from their callers, and get the quicker hooks. */
static void *replacement_at(size_t index, bool is_known)
{
    if (is_known || index >= PRESERVING_STUB_COUNT)
        return hook_at(index);
    call_stubs_prepare();
    return (void *)preserving_stubs[index];
}

static void patch_functions(const struct loaded_module *module, struct found_functions *found, size_t end)
{
    const char *name = names;
    for (size_t index = 0; index < end; index++, name = name_after(name)) {
        if (!found->addresses[index])
            found->addresses[index] = lookup_address(module->map, name, &found->sizes[index]);
        if (!is_meant(name, found->prefixes) || reports_itself(module, index, name))
            found->addresses[index] = NULL;
    }
    bool has_complained = false, is_known = holds_known_allocator(module, found);
    name = names;
    for (size_t index = 0; index < end; index++, name = name_after(name)) {
        if (!found->addresses[index] || is_alias(found, index))
            continue;
        providers[index] = module;
        const char *reason =
            entry_patch(found->addresses[index], replacement_at(index, is_known), (void **)&originals[index]);
        if (reason && !has_complained && (index < FIRST_UNEXPORTED || found->sizes[index] > MERE_JUMP_SIZE)) {
            has_complained = true;
            problem_note(true, "the heap is not recorded in full: %s has its own %s, and %s", module->path,
                         name, reason);
        }
    }
}

static void patch_executable(const struct loaded_module *module)
{
    static struct found_functions found;
    found.prefixes = exported_prefixes(module);
    module_symbols_visit(module, note_unexported, &found);
    if (!defines_standard_name(module) && !holds_known_allocator(module, &found))
        return;
    frames_set_role(module->start, module->end, CODE_ALLOCATOR);
    patch_functions(module, &found, FIRST_OF_C_LIBRARY);
}

static void note_standard_name(void *context, const struct module_symbol *symbol)
{
    struct found_functions *found = context;
    const char *name = names;
    for (size_t index = 0; symbol->is_function && index < FIRST_UNEXPORTED; index++, name = name_after(name))
        if (name[0] == symbol->name[0] && strcmp(name, symbol->name) == 0)
            found->addresses[index] = (void *)symbol->address;
}

/* There is one hook for each name. */
static const struct loaded_module *provider_of_standard_names(void)
{
    for (size_t index = 0; index < FIRST_UNEXPORTED; index++)
        if (providers[index])
            return providers[index];
    return NULL;
}

/* No exported hook forwards to a malloc that comes after the C library's. Its own module can still call it:
 * by RTLD_DEEPBIND, -Bsymbolic or a hidden symbol. */
static void patch_private_allocator(const struct loaded_module *module)
{
    bool is_exported = defines_standard_name(module);
    if (!is_exported && (!module->is_plugin || lookup_is_imported(module->map, "malloc")))
        return;
    static struct found_functions found;
    found = (struct found_functions){.prefixes = exported_prefixes(module)};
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
    patch_functions(module, &found, FIRST_UNEXPORTED);
}

static bool exports_allocator(const struct loaded_module *module)
{
    struct prefixes prefixes = exported_prefixes(module);
    return defines_standard_name(module) || defines(module, "mallocx") || defines(module, "je_malloc") ||
           prefixes.is_mimalloc || prefixes.is_tcmalloc;
}

/* Modules come in the order in which symbols are looked up. */
static void divert_allocator(struct loaded_module *module)
{
    static bool follows_recorder, follows_c_library;
    follows_recorder |= module->is_recorder;
    if (module->is_recorder || recording_of(RECORDED_HEAP) == RECORDING_OFF)
        return;
    struct sanitizer_runtime sanitizer = sanitizer_runtime_in(module);
    if (sanitizer.allocator)
        sanitizer_allocations_follow(sanitizer);
    if (module->is_executable) {
        patch_executable(module);
    } else if (lookup_is_c_library(module->map)) {
        /* Its free_sized and reallocarray call the exported functions, and are recorded there. */
        rebind_c_library(module);
    } else if (exports_allocator(module)) {
        frames_set_role(module->start, module->end, CODE_ALLOCATOR);
        rebind_library(module, follows_recorder ? FIRST_UNEXPORTED : 0, FIRST_OF_C_LIBRARY);
    }
    if (follows_c_library && follows_recorder && !sanitizer.allocator)
        patch_private_allocator(module);
    follows_c_library |= lookup_is_c_library(module->map);
    if (defines(module, "_cgo_topofstack"))
        problem_note(false,
                     "%s is written in Go, whose own heap is not recorded: only what its C code "
                     "allocates is. Use pprof for the rest.",
                     module->path);
}

static void forget_allocator(struct loaded_module *module)
{
    for (size_t index = 0; index < ENTRY_COUNT; index++)
        if (providers[index] == module)
            providers[index] = NULL;
}

const struct observer allocator_observer = {.module_loaded = divert_allocator,
                                            .module_unloaded = forget_allocator};
