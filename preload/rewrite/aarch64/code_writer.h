/* Changes single instructions of code that other threads may be running. Each runs the old one or the new
 * one, and may see the old one for a while yet. Hold hits_lock. */
#ifndef PRELOAD_REWRITE_AARCH64_CODE_WRITER_H
#define PRELOAD_REWRITE_AARCH64_CODE_WRITER_H

#include "recorder/elf/module.h"

/* What the loader gave the module's code. With PROT_BTI lost, its landing pads would not be checked. */
int code_protection_of(const struct loaded_module *module);

/* False if the page could not be made writable. It stays so until code_writer_close. */
bool code_writer_store(uint32_t *address, uint32_t instruction, int protection);
void code_writer_close(void);

/* Whether the program's seccomp filters let us do that. */
bool code_writer_is_allowed(uintptr_t address, int protection);

/* Makes new code executable, and no longer writable. */
bool code_writer_seal(uint32_t *code, size_t size);

#endif
