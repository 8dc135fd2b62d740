/* The symbols in a loaded module's file, those that it does not export too: a host that links a runtime
 * statically seldom exports it. */
#ifndef RECORDER_MODULES_MODULE_SYMBOLS_H
#define RECORDER_MODULES_MODULE_SYMBOLS_H

#include <stddef.h>

#include "recorder/modules/modules.h"

struct module_symbol {
    const char *name;
    uintptr_t address; /* in memory */
    size_t size;
    bool is_function, is_global;
};

typedef void symbol_visitor(void *context, const struct module_symbol *symbol);

/* Visits each defined function and variable, perhaps twice. Visits nothing if the file cannot be read, or is
 * no longer the one that was loaded. */
void module_symbols_visit(const struct loaded_module *module, symbol_visitor *visit, void *context);

/* A visit that stops at about a deadline, and goes on from there the next time. All zero visits everything.
 */
struct symbol_slice {
    uint64_t deadline; /* on the monotonic clock */
    size_t done, passed;
    bool is_cut;
};

void module_symbols_visit_slice(const struct loaded_module *module, struct symbol_slice *slice,
                                symbol_visitor *visit, void *context);

/* The same, and for a stripped module those in its separate debug file. False if there were only its exports.
 */
bool module_symbols_visit_with_debug_file(const struct loaded_module *module, struct symbol_slice *slice,
                                          symbol_visitor *visit, void *context);

/* Where its constant data has these bytes; 0 if nowhere. */
uintptr_t module_find_bytes(const struct loaded_module *module, const void *bytes, size_t size);

struct code_range {
    uintptr_t start, end;
};

static inline bool code_range_holds(struct code_range range, uintptr_t address)
{
    return address - range.start < range.end - range.start;
}

static inline void code_range_add(struct code_range *range, struct code_range part)
{
    if (part.start && (!range->start || part.start < range->start))
        range->start = part.start;
    if (part.end > range->end)
        range->end = part.end;
}

/* From the start of the function that holds `address` to that of the next, by the unwind table. Empty if
 * that is not known. */
struct code_range module_function_around(uintptr_t address);

#endif
