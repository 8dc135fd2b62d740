/* One table for all that is remembered about scripts, by 64-bit hash. Values are never moved or removed, and
 * a forked child inherits them. Takes no lock. */
#ifndef RECORDER_SCRIPTS_SCRIPT_TABLE_H
#define RECORDER_SCRIPTS_SCRIPT_TABLE_H

#include <stddef.h>
#include <stdint.h>

#include "recorder/base/hash.h"

/* Each kind of value starts its keys from its own seed. */
enum script_key_seed { KEY_CHUNK = 1, KEY_NAME, KEY_FUNCTION, KEY_FRAME, KEY_BUILTIN, KEY_STATE, KEY_TRACE };

static inline uint64_t script_key_add(uint64_t key, uint64_t value)
{
    key = (key * UINT64_C(0xd6e8feb86659fd93) ^ value) * HASH_FACTOR;
    return key ^ key >> 32;
}

uint64_t script_key_add_text(uint64_t key, const char *text, size_t size);

void *script_table_find(uint64_t key);

/* The key's value; if it has none yet, a copy of `value`. NULL when there is no memory, which stops the
 * image. */
void *script_table_add(uint64_t key, const void *value, size_t size);

#endif
