/* Functions that the compiler made, as DWARF alone describes them: those that a linker dropped from a module,
 * and those of a file that no process loaded. */
#ifndef DECODER_SYMBOLS_BUILT_CODE_H
#define DECODER_SYMBOLS_BUILT_CODE_H

#include "decoder/symbols/debug_info.h"

/* Strings last as long as the names. */
struct built_function {
    const char *symbol, *name, *file;
    uint32_t line;
    GArray *lines; /* uint32_t: those with code, each once */
    bool is_optimised;
    /* The compiler inlined it somewhere, and no such copy is described: it may run without leaving a trace.
     */
    bool has_hidden_copies;
};

/* Of struct built_function. */
GArray *built_functions_new(void);

/* Whether a unit with this main source is worth reading. */
typedef bool built_unit_test(const char *path);

void built_code_read_dropped(const struct debug_info *info, built_unit_test *is_wanted, GArray *functions);

/* Reads an object, an archive, a library or a program. Returns the bytes of code in it that no line table
 * describes, and 0 for any other kind of file. Different files may be read at once. */
uint64_t built_code_read_file(const char *path, struct names *names, built_unit_test *is_wanted,
                              GArray *functions);

#endif
