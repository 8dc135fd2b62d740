/* The modules of another process and their exported symbols, read from its memory alone: its files may be out
 * of our sight, or have been replaced since it started. The process need not be stopped. */
#ifndef DECODER_ATTACH_REMOTE_MODULES_H
#define DECODER_ATTACH_REMOTE_MODULES_H

#include <elf.h>

#include "decoder/ptrace/proc_files.h"

struct remote_module {
    uint64_t map; /* its link_map */
    uint64_t bias, dynamic;
    uint64_t symbols, names, gnu_hash, classic_hash, versions;
};

/* Of struct remote_module, in the loader's order. Empty if glibc's loader is not among the mappings. */
GArray *remote_modules_list(pid_t tid, const GArray *mappings);

/* Whether the module defines `name`, in its default version. */
bool remote_symbol_find(pid_t tid, const struct remote_module *module, const char *name, Elf64_Sym *symbol);

/* 0 if it does not. */
uint64_t remote_symbol_address(pid_t tid, const struct remote_module *module, const char *name);

/* Cut short if it is very long or cannot be read. The caller frees it. */
char *remote_text(pid_t tid, uint64_t address);

#endif
