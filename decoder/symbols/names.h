/* Function names and paths as people read them, each held once. Safe from any thread. */
#ifndef DECODER_SYMBOLS_NAMES_H
#define DECODER_SYMBOLS_NAMES_H

#include <glib.h>
#include <stdbool.h>

struct names {
    GStringChunk *strings;
    GHashTable *demangled; /* by the address of the symbol */
    GMutex lock;
};

void names_init(struct names *names);
void names_deinit(struct names *names);

/* Both give NULL for NULL. The second frees its argument. */
const char *names_intern(struct names *names, const char *text);
const char *names_take(struct names *names, char *text);

/* The source function of a C, C++ or Rust symbol, without the suffixes of versions and of the compiler's
 * copies. The symbol must last as long as `names`. */
const char *names_demangle(struct names *names, const char *symbol);

bool name_is_mangled(const char *symbol);

/* The ".part.N" in a symbol, which the caller frees; NULL unless it names such a piece of a function. */
char *name_part_suffix(const char *symbol);

/* Without template arguments, parameters and return type. The caller frees it. */
char *name_shorten(const char *function);

/* A source's path, joined to `directory` (may be NULL) if relative, without "." and "..". */
const char *names_path(struct names *names, const char *directory, const char *path);

#endif
