#include "decoder/base/table.h"

#include "decoder/base/text.h"

#define ELLIPSIS "\u2026"

/* Past MAX_ALIGNED_WIDTH a cell overhangs its column: one long C++ name must not pad every row. */
enum { GAP = 2, MIN_CUT_WIDTH = 8, MAX_ALIGNED_WIDTH = 72 };

struct column {
    enum column_kind kind;
    size_t width;
};

struct cell {
    enum style style;
    char *text;
};

struct table {
    GArray *columns;
    GArray *cells; /* the first row holds the headings */
    bool has_headings;
};

struct table *table_new(void)
{
    struct table *table = g_new0(struct table, 1);
    table->columns = g_array_new(false, false, sizeof(struct column));
    table->cells = g_array_new(false, false, sizeof(struct cell));
    return table;
}

void table_add_column(struct table *table, const char *heading, enum column_kind kind)
{
    struct column column = {.kind = kind};
    g_array_append_val(table->columns, column);
    table->has_headings |= *heading != 0;
    table_add_cell(table, STYLE_HEADING, "%s", heading);
}

static struct column *column_of_cell(const struct table *table, size_t cell)
{
    return &g_array_index(table->columns, struct column, cell % table->columns->len);
}

void table_add_cell(struct table *table, enum style style, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    struct cell cell = {style, text_printable(text)};
    struct column *column = column_of_cell(table, table->cells->len);
    size_t width = text_width(cell.text);
    column->width = MAX(column->width, width);
    g_array_append_val(table->cells, cell);
}

/* Takes from the widest column that may be cut, until the table fits. */
static void fit_columns(struct table *table, size_t line_width)
{
    for (;;) {
        struct column *widest = NULL;
        size_t total = 0;
        for (size_t index = 0; index < table->columns->len; index++) {
            struct column *column = column_of_cell(table, index);
            column->width = MIN(column->width, line_width);
            total += column->width + (index > 0 ? GAP : 0);
            if (column->kind != COLUMN_NUMBER && (!widest || column->width > widest->width))
                widest = column;
        }
        if (total <= line_width || !widest || widest->width <= MIN_CUT_WIDTH)
            return;
        widest->width--;
    }
}

static char *cut_to_column(const char *text, const struct column *column)
{
    size_t width = text_width(text);
    if (width <= column->width || column->kind == COLUMN_NUMBER)
        return g_strdup(text);
    const char *next = text;
    if (column->kind == COLUMN_PATH) {
        for (; width >= column->width; next = g_utf8_next_char(next))
            width -= text_character_width(next);
        return g_strconcat(ELLIPSIS, next, NULL);
    }
    for (width = 0; (width += text_character_width(next)) < column->width;)
        next = g_utf8_next_char(next);
    return g_strdup_printf("%.*s" ELLIPSIS, (int)(next - text), text);
}

static void print_row(const struct table *table, size_t first, size_t aligned_width)
{
    /* Blanks wait for text to follow them, so that no line ends in any. */
    size_t blanks = 0;
    for (size_t index = first; index < MIN(first + table->columns->len, table->cells->len); index++) {
        const struct cell *cell = &g_array_index(table->cells, struct cell, index);
        const struct column *column = column_of_cell(table, index);
        g_autofree char *text = cut_to_column(cell->text, column);
        size_t width = text_width(text), cell_width = MIN(column->width, aligned_width);
        size_t padding = cell_width > width ? cell_width - width : 0;
        blanks += column->kind == COLUMN_NUMBER ? padding : 0;
        if (*text) {
            terminal_print(STYLE_PLAIN, "%*s", (int)blanks, "");
            terminal_print(cell->style, "%s", text);
            blanks = 0;
        }
        blanks += GAP + (column->kind == COLUMN_NUMBER ? 0 : padding);
    }
    terminal_newline();
}

void table_print(struct table *table)
{
    size_t line_width = terminal_width(), row_size = table->columns->len;
    fit_columns(table, line_width);
    for (size_t first = table->has_headings ? 0 : row_size; first < table->cells->len; first += row_size)
        print_row(table, first, line_width == SIZE_MAX ? MAX_ALIGNED_WIDTH : line_width);
    for (size_t index = 0; index < table->cells->len; index++)
        g_free(g_array_index(table->cells, struct cell, index).text);
    g_array_unref(table->cells);
    g_array_unref(table->columns);
    g_free(table);
}
