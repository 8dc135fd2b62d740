/* Text on stdout: colour and width where it is a terminal, and never a control character of the target's. */
#ifndef DECODER_BASE_TERMINAL_H
#define DECODER_BASE_TERMINAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum style { STYLE_PLAIN, STYLE_HEADING, STYLE_DIM, STYLE_POSITION, STYLE_GOOD, STYLE_WARNING, STYLE_BAD };

/* COLUMNS if set, else the terminal's width; SIZE_MAX for a file or pipe, where nothing is cut. */
size_t terminal_width(void);

/* Both make their text printable, newlines included, so names can be passed as they are. */
void terminal_print(enum style style, const char *format, ...) __attribute__((format(printf, 2, 3)));
void terminal_line(enum style style, const char *format, ...) __attribute__((format(printf, 2, 3)));
void terminal_newline(void);

/* A line wrapped at blanks to the terminal's width. Leading blanks indent all of it. */
void terminal_paragraph(enum style style, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Goes on with a line that has reached `column`, and wraps under that column. */
void terminal_finish_line(enum style style, size_t column, const char *text);

/* "libtrace: ..." on stderr. */
void terminal_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Shown on stderr when that is a terminal and the work has taken a while. Cheap to call often. */
void terminal_progress(const char *activity, uint64_t done, uint64_t total);
void terminal_progress_end(void);

#endif
