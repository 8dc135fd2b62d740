#include "recorder/libcalls/library_functions.h"

#include <string.h>

#include "recorder/base/checksum.h"
#include "recorder/format/libcall_records.h"
#include "recorder/modules/modules.h"
#include "recorder/os/memory.h"
#include "recorder/stacks/frames.h"
#include "recorder/store/definitions.h"
#include "recorder/store/quota.h"

/* Below the two flags, a key has a struct named_function or else the function's address. */
#define KEY_POINTER(key) ((key) & (FUNCTION_IS_UNNAMED - 1))

/* Never freed: a call may still be open when its module has gone. */
struct named_function {
    struct loaded_module *provider;
    uint64_t address;
    char name[];
};

enum { NO_LIBRARY_FUNCTION = 1 };

struct word_map library_pointers;
static struct word_map by_name; /* so that loading a module again takes no more memory */
static struct word_map ids;     /* by key, or by a lock's address */

uintptr_t library_function_named(struct loaded_module *provider, uint64_t address, const char *name)
{
    size_t size = strlen(name) + 1;
    uint64_t hash = (uint64_t)checksum_bytes(CHECKSUM_SEED, name, size) << 32 ^ (uintptr_t)provider ^ 1;
    struct named_function *function = (struct named_function *)word_map_get(&by_name, hash);
    if (!function || function->provider != provider || strcmp(function->name, name) != 0) {
        if (!(function = memory_allocate(sizeof *function + size)))
            return 0;
        *function = (struct named_function){provider, address};
        memcpy(function->name, name, size);
        word_map_put(&by_name, hash, (uintptr_t)function);
    }
    return FUNCTION_IS_LIBRARY | (uintptr_t)function;
}

static uintptr_t key_of_address(uintptr_t address)
{
    return FUNCTION_IS_LIBRARY | FUNCTION_IS_UNNAMED | address;
}

void library_functions_name_pointer(uintptr_t address, uintptr_t key)
{
    word_map_put(&library_pointers, address, key ? key : NO_LIBRARY_FUNCTION);
}

void library_functions_move_pointer(uintptr_t from, uintptr_t to)
{
    uintptr_t key = library_function_of_pointer(from);
    if (key)
        word_map_put(&library_pointers, to, key);
}

uintptr_t library_function_learn_pointer(uintptr_t address)
{
    const struct loaded_module *module = modules_find(address);
    uintptr_t key = module && !module->is_recorder ? key_of_address(address) : 0;
    library_functions_name_pointer(address, key);
    return key;
}

const char *library_function_name(uintptr_t key)
{
    return key & FUNCTION_IS_UNNAMED ? "" : ((const struct named_function *)KEY_POINTER(key))->name;
}

static uint32_t define(enum libcall_extended_kind kind, uintptr_t key, struct loaded_module *module,
                       uint64_t address, const char *name)
{
    uint32_t id = quota_take_function() ? frames_reserve() : 0;
    if (!id || !DEFINITIONS_WRITE_FIELDS(kind, name, id, module ? module_id(module) : 0, address))
        return 0;
    word_map_put(&ids, key, id);
    return id;
}

uint32_t library_function_id(uintptr_t key)
{
    uint32_t id = (uint32_t)word_map_get(&ids, key);
    if (id)
        return id;
    if (key & FUNCTION_IS_UNNAMED) {
        struct loaded_module *module = modules_find(KEY_POINTER(key));
        return define(LIBCALL_FUNCTION, key, module, KEY_POINTER(key) - (module ? module->bias : 0), "");
    }
    const struct named_function *function = (const struct named_function *)KEY_POINTER(key);
    return define(LIBCALL_FUNCTION, key, function->provider, function->address, function->name);
}

uint32_t library_static_lock_id(uintptr_t address)
{
    uint32_t id = (uint32_t)word_map_get(&ids, address);
    struct loaded_module *module = id ? NULL : modules_find(address);
    return module ? define(LIBCALL_STATIC_LOCK, address, module, address - module->bias, NULL) : id;
}

void library_functions_forget_module(struct loaded_module *module)
{
    word_map_remove_range(&ids, module->start, module->end);
    word_map_remove_range(&ids, key_of_address(module->start), key_of_address(module->end));
    word_map_remove_range(&library_pointers, module->start, module->end);
}

void library_functions_forget_parent(void)
{
    word_map_clear(&ids);
}
