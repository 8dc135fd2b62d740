/* Aligned columns on stdout that fit the terminal. Cells are made printable. */
#ifndef DECODER_BASE_TABLE_H
#define DECODER_BASE_TABLE_H

#include "decoder/base/terminal.h"

enum column_kind {
    COLUMN_NUMBER, /* right-aligned, never cut */
    COLUMN_TEXT,   /* cut at its end when the line is too long */
    COLUMN_PATH,   /* cut at its start */
};

struct table *table_new(void);
void table_add_column(struct table *table, const char *heading, enum column_kind kind);

/* Cells fill a row from the left; the next one starts a new row. */
void table_add_cell(struct table *table, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Prints and frees it. There is no heading line if every heading is empty. */
void table_print(struct table *table);

#endif
