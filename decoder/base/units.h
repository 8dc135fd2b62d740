/* Numbers for people. Results are values, so they can be used in place: printf("%s", units_size(n).text). */
#ifndef DECODER_BASE_UNITS_H
#define DECODER_BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

struct short_text {
    char text[40];
};

struct short_text units_size(double bytes);                 /* "512 B", "-1.50 MiB" */
struct short_text units_count(double count);                /* "1,234,567" */
struct short_text units_duration(double nanoseconds);       /* "830 ns", "1.25 s", "2h 05m" */
struct short_text units_percent(double part, double whole); /* "99.9%"; 0% and 100% only when exact */

/* "" for 1, else "s". */
const char *units_plural(double count);

bool units_parse_size(const char *text, uint64_t *bytes);           /* "64m", "64MB", "64MiB" */
bool units_parse_duration(const char *text, uint64_t *nanoseconds); /* "1.5s", "2m", "1h30m", "20us" */

#endif
