/* The symbols of an ELF file, by address. */
#ifndef DECODER_SYMBOLS_SYMBOL_TABLE_H
#define DECODER_SYMBOLS_SYMBOL_TABLE_H

#include "decoder/symbols/elf_file.h"
#include "decoder/symbols/ranges.h"

/* The names of the sections that hold the file's fullest table; empty if it has none. Ends with NULL. */
const char *const *symbol_table_sections(const struct elf_file *file);

/* Of its functions, or of one STT_ type. The file may be NULL, and must outlast the table. */
struct symbol_table *symbol_table_new(struct elf_file *file);
struct symbol_table *symbol_table_of_type(struct elf_file *file, unsigned wanted);
void symbol_table_free(struct symbol_table *table);

/* The symbol whose extent holds the address, or NULL: the nearest one before it would often be wrong. */
const char *symbol_table_find(const struct symbol_table *table, uint64_t address);

/* Whether a symbol starts there that the linker did not keep local. */
bool symbol_table_is_global(const struct symbol_table *table, uint64_t address);

/* Every symbol's extent, as struct range, in order and never overlapping; and the name of one. */
const GArray *symbol_table_ranges(const struct symbol_table *table);
const char *symbol_table_name(const struct symbol_table *table, const struct range *range);

enum symbol_choice { SYMBOLS_ALL, SYMBOLS_THAT_SHARE_CODE };

/* Adds to a set of strings, which last as long as the file. It may be NULL. */
void symbol_table_add_names(struct elf_file *file, enum symbol_choice choice, GHashTable *names);

#endif
