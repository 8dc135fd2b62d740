/* Tells from a module's file which imported function a call leads to, directly or through the PLT. */
#ifndef DECODER_SYMBOLS_IMPORT_CALLS_H
#define DECODER_SYMBOLS_IMPORT_CALLS_H

#include "decoder/base/processor.h"
#include "decoder/symbols/elf_file.h"

struct import_calls {
    const struct processor *processor; /* NULL if its instructions are not known */
    struct code_sections code;
    GHashTable *names; /* the address of a slot in the GOT -> const char * */
};

/* The file must outlast it. */
void import_calls_init(struct import_calls *calls, struct elf_file *binary);
void import_calls_deinit(struct import_calls *calls);

/* Also knows the module's own functions that it calls as it would imports, as libc does malloc. */
void import_calls_add_own(struct import_calls *calls, struct elf_file *binary);

/* The import that a call or jump which ends at this address leads to, or NULL. Any address may be tried:
 * other bytes all but never spell the distance to an import. */
const char *import_calls_find(const struct import_calls *calls, uint64_t end);

/* The same, but NULL for a call. */
const char *import_calls_find_jump(const struct import_calls *calls, uint64_t end);

/* Adds the names of the functions that a library defines for others, each with `value`, unless they are
 * there. */
void exports_add(GHashTable *names, struct elf_file *library, void *value);

#endif
