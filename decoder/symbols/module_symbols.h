/* All that is known of one module, loaded in stages. For those who need more than single locations. */
#ifndef DECODER_SYMBOLS_MODULE_SYMBOLS_H
#define DECODER_SYMBOLS_MODULE_SYMBOLS_H

#include "decoder/symbols/debug_info.h"
#include "decoder/symbols/symbol_table.h"

/* In a pack, what the unwind table said: the addresses of the functions, as 64-bit numbers. */
#define FUNCTION_STARTS_SECTION ".libtrace.functions"

struct module_symbols {
    const struct module *module;
    struct search *search;
    struct names *names;
    struct module_files files;
    struct symbol_table *table; /* NULL until it is loaded */
    struct debug_info *debug;   /* NULL until it is loaded, or if there is none */
    GArray *function_starts;
    struct symbol_table *variables[2];     /* ordinary and thread-local; NULL until they are needed */
    struct variable_types *variable_types; /* likewise */
    struct prototypes *prototypes;         /* likewise */
};

struct module_symbols *module_symbols_new(const struct module *module, struct search *search,
                                          struct names *names);
void module_symbols_free(struct module_symbols *symbols);

/* Different modules may be loaded at once. */
void module_symbols_load(struct module_symbols *symbols, bool with_debug_info);

/* Tells the problems if the module's files are missing, rebuilt or damaged. */
void module_symbols_note_faults(struct module_symbols *symbols);

/* The same for a module whose names or lines decide figures of these kinds (enum recording_content). A fault
 * then is a loss. */
void module_symbols_require(struct module_symbols *symbols, unsigned contents);

static inline bool module_symbols_found(const struct module_symbols *symbols)
{
    return symbols->files.opened->len > 0;
}

static inline bool module_symbols_has_lines(const struct module_symbols *symbols)
{
    return symbols->debug && symbols->debug->units->len > 0;
}

/* These three are safe from any thread, once the module is loaded. */
const GArray *module_symbols_function_starts(struct module_symbols *symbols); /* uint64_t, in order */
const char *module_symbols_name(const struct module_symbols *symbols, uint64_t address); /* or NULL */
const char *module_symbols_offset_name(const struct module_symbols *symbols,
                                       uint64_t address); /* "app+0x1a2b" */

/* From this address to the next function, and no more than is worth searching. */
uint64_t module_symbols_function_size(struct module_symbols *symbols, uint64_t address);

#endif
