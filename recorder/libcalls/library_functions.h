/* Functions as other modules call them. Each has a key, which the call hooks take in place of an address. */
#ifndef RECORDER_LIBCALLS_LIBRARY_FUNCTIONS_H
#define RECORDER_LIBCALLS_LIBRARY_FUNCTIONS_H

#include "recorder/elf/module.h"
#include "recorder/stacks/word_map.h"

/* Set in every key, and in no address of code. */
#define FUNCTION_IS_LIBRARY (UINT64_C(1) << 48)

/* Set too in the key of a function that is known by its address alone. */
#define FUNCTION_IS_UNNAMED (UINT64_C(1) << 47)

/* The key of a function that is called by name, good for the life of the process. `address` is as the
 * provider's file numbers it. That and the provider may be 0. Gives 0 if there is no memory. */
uintptr_t library_function_named(struct loaded_module *provider, uint64_t address, const char *name);

/* Says what a call through a pointer to `address` is a call of: a key, or 0 for no library call. */
void library_functions_name_pointer(uintptr_t address, uintptr_t key);

/* Pointers to a function are being turned to a hook, which takes its name. */
void library_functions_move_pointer(uintptr_t from, uintptr_t to);

extern INTERNAL struct word_map library_pointers;

/* A key, a value without FUNCTION_IS_LIBRARY, or 0 if that has to be learnt. Uses no vector register. */
static inline uintptr_t library_function_of_pointer(uintptr_t address)
{
    return word_map_get(&library_pointers, address);
}

/* Gives a function of any module a key without a name, and other code 0. */
uintptr_t library_function_learn_pointer(uintptr_t address);

/* Empty for such a key. */
const char *library_function_name(uintptr_t key);

/* Its frame, defined if need be. 0 if that failed. */
uint32_t library_function_id(uintptr_t key);

/* The frame that names a lock in a module's data, or 0 for a lock anywhere else. */
uint32_t library_static_lock_id(uintptr_t address);

void library_functions_forget_module(struct loaded_module *module);
void library_functions_forget_parent(void);

#endif
