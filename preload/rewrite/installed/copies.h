/* The copies that are in use, so that an address in one can be traced back to the original code. */
#ifndef PRELOAD_REWRITE_INSTALLED_COPIES_H
#define PRELOAD_REWRITE_INSTALLED_COPIES_H

#include "preload/rewrite/analysis/program.h"
#include "preload/rewrite/installed/undo_log.h"
#include "preload/rewrite/instructions/assembler.h"
#include "recorder/calls/measured_code.h"
#include "recorder/stacks/frames.h"

/* An island or a trampoline: one jump, which stands for the site that leads to it. */
struct detour {
    uintptr_t address;
    uint32_t offset;
};

/* An instruction, and where a thread that stands before it goes on in the copy. */
struct twin {
    uint32_t offset : 31;
    uint32_t must_leave : 1; /* the patches may overwrite it, or what follows */
    uint32_t copy;
};

struct patch_bytes {
    uint8_t bytes[LONG_JUMP_SIZE];
};

/* What an attach keeps of a copy, to lead the module to it again and again. */
struct late_copy {
    uint64_t settings; /* a hash of those that shaped it; 0 if it is not to be used again */
    uint32_t checksum; /* of the code that it was made from */
    struct layout *layout;
    enum refusal refusal;
    LIST(struct patch_bytes) patches; /* one for each of the undo log's saved bytes */
    LIST(struct twin) twins;
};

/* Never freed, as lookups take no lock; used again once its module is gone. */
struct module_copy {
    struct module_copy *next;
    const struct loaded_module *_Atomic module; /* NULL while unused */
    uint8_t *_Atomic code;                      /* NULL if the module was left alone */
    size_t size;
    uint32_t original_size; /* of the module's code and read-only data */
    uint32_t layout_number;
    uint8_t first_instruction_size; /* at each entry */
    bool has_warned;                /* that code could not be given back */
    bool is_dormant;                /* no patch leads to it, but a thread may be in it */
    struct late_copy late;
    struct undo_log undo;
    struct measured_code *measured; /* if calls are traced */
    LIST(uint8_t) protections; /* that the program gave to each page of the module; 0 where it gave none */
    __typeof__((struct assembler){0}.origins) origins;
    __typeof__((struct program){0}.trampoline_pages) trampoline_pages;
    LIST(struct detour) islands; /* nearly in order: each is within a short jump of its site */
    LIST(struct detour) trampolines;
};

/* These change the set, and run one at a time. */
struct module_copy *copies_add(const struct loaded_module *module);
void copies_remove(struct module_copy *copy);

/* Takes the code and the trampoline pages. False if there is no memory; they are then still the caller's. */
bool copies_adopt(struct module_copy *copy, struct program *program, struct assembler *assembler,
                  size_t size);

/* Its last step, for a copy whose lists are filled in. */
void copies_activate(struct module_copy *copy, const struct program *program, uint8_t *code, size_t size);

/* While nothing is recorded, or before the patches are written. */
void copies_set_dormant(struct module_copy *copy, bool is_dormant);

bool copies_exist(void);

/* Linked by `next`; some may be unused. */
struct module_copy *copies_first(void);

/* Whether an address is in the code or read-only data of a rewritten module. Takes no lock. */
bool copies_hold_original(uintptr_t address);

/* NULL if the module has not been looked at. Never a dormant one. */
struct module_copy *copies_of(const struct loaded_module *module);

/* Leaves `original` alone for an address that is not the rewriter's. Takes no lock. */
void copies_find_original(uintptr_t address, struct original_address *original);

/* Where all callers of a function meet in its copy, or NULL if it has none. */
uint8_t *copies_find_entry(const struct module_copy *copy, const uint8_t *function);

#endif
