/* Memory for new code within reach of a module, and permission to write to the module itself. */
#ifndef PRELOAD_REWRITE_MEMORY_CODE_MEMORY_H
#define PRELOAD_REWRITE_MEMORY_CODE_MEMORY_H

#include "recorder/modules/modules.h"
#include "recorder/os/os.h"

/* Writable pages at exactly this address, or NULL if they are taken, or the heap or stack may need them. */
uint8_t *code_memory_map_at(uintptr_t address, size_t size);

/* Writable pages from which a direct jump reaches the module, or NULL. */
uint8_t *code_memory_map_near(const struct loaded_module *module, size_t size);

/* The same, if possible at a distance that is likely to be free in other processes too. */
uint8_t *code_memory_map_apart(const struct loaded_module *module, size_t size);

/* Makes them executable and no longer writable. */
bool code_memory_seal(void *address, size_t size);

/* Makes the module's read-only segments writable; its code stays executable. False if nothing changed. */
bool code_memory_open(const struct loaded_module *module);
void code_memory_close(const struct loaded_module *module);

#endif
