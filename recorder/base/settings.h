/* The LIBTRACE_* variables: one table for the library, `libtrace record` and the help. Allocates nothing. */
#ifndef RECORDER_BASE_SETTINGS_H
#define RECORDER_BASE_SETTINGS_H

#include <stdio.h>
#include <string.h>

#include "recorder/base/typed_text.h"
#include "recorder/format/file.h"

#define SETTING_PREFIX "LIBTRACE_"

#define SETTING_KIND_IN_HELP(id, word, ...) #word ", "

/* X(id, flag of `record`, its letter, the value as help shows it, help) */
#define SETTINGS(X)                                                                                         \
    X(DIR, "output", 'o', "DIR", "Record into this directory, not ./libtrace.PROGRAM.PID")                  \
    X(RECORD, "record", 0, "KINDS",                                                                         \
      "What to record, with commas between: " KINDS(SETTING_KIND_IN_HELP) "or all")                         \
    X(MODULES, "modules", 0, "GLOBS", "The modules to rewrite for calls and coverage, with commas between") \
    X(SAMPLE, "sample", 0, "SIZE", "Record one allocation per this many bytes on average, such as 512K")    \
    X(MAX_SIZE, "max-size", 0, "SIZE", "Keep each process's newest events within this size, such as 64M")   \
    X(FOLLOW, "follow", 0, "1|0", "With 0, record the first process and none of its children")              \
    X(START, "start", 0, "recording|stopped",                                                               \
      "With stopped, count nothing until libtrace control DIR start")                                       \
    X(CLOCK, "clock", 0, "auto|cpu|kernel",                                                                 \
      "Take times from the processor's counter, or from the kernel's clock")

enum setting {
#define SETTING_ID(id, ...) SETTING_##id,
    SETTINGS(SETTING_ID)
#undef SETTING_ID
        SETTING_COUNT
};

/* Set by the library for the images that it starts. */
#define RUN_VARIABLE SETTING_PREFIX "RUN"
#define FILTER_VARIABLE SETTING_PREFIX "FILTER"

enum { SETTING_SMALLEST_MAX_SIZE = 256 << 10, SETTING_COMPLAINT_SIZE = 256 };

enum clock_choice { CLOCK_CHOICE_AUTO, CLOCK_CHOICE_CPU, CLOCK_CHOICE_KERNEL };

struct settings {
    const char *text[SETTING_COUNT]; /* as given; NULL if unset or empty */
    uint32_t recorded;               /* enum recorded_kind */
    uint32_t named;                  /* those that were in the list themselves, and not only through `all` */
    bool follow;
    bool start_stopped;
    enum clock_choice clock;
    uint64_t sample_interval;
    uint64_t max_size;
};

static inline const char *setting_variable(enum setting setting)
{
#define SETTING_NAME(id, ...) SETTING_PREFIX #id,
    static const char *const names[] = {SETTINGS(SETTING_NAME)};
#undef SETTING_NAME
    return names[setting];
}

/* The position among `words` of the one nearest to what was typed, and how many edits away it is. */
static inline size_t setting_nearest(const char *typed, size_t size, const char *const *words,
                                     size_t *distance)
{
    size_t nearest = 0;
    *distance = SIZE_MAX;
    for (size_t i = 0; words[i]; i++) {
        size_t edits = typed_distance(typed, size, words[i]);
        if (edits < *distance) {
            *distance = edits;
            nearest = i;
        }
    }
    return nearest;
}

static inline bool setting_parse_word(const char *text, size_t size, const char *const *words, size_t *choice,
                                      char *complaint)
{
    while (size > 0 && typed_skip_blanks(text + size - 1) != text + size - 1)
        size--;
    size_t distance;
    *choice = setting_nearest(text, size, words, &distance);
    if (distance > 0)
        snprintf(complaint, SETTING_COMPLAINT_SIZE, "unknown value '%.*s'; did you mean '%s'?",
                 (int)(size < TYPED_WORD_MAX ? size : TYPED_WORD_MAX), text, words[*choice]);
    return distance == 0;
}

static inline bool setting_parse_kinds(struct settings *settings, const char *text, char *complaint)
{
#define KIND_WORD(id, word, ...) #word,
#define KIND_BITS(id, word, bits, ...) (bits),
#define KIND_IN_ALL(id, word, bits, is_in_all) | ((is_in_all) ? (bits) : 0)
    static const char *const words[] = {KINDS(KIND_WORD) "all", NULL};
    static const uint32_t kinds[] = {KINDS(KIND_BITS) 0 KINDS(KIND_IN_ALL)};
    settings->recorded = 0;
    while (*(text = typed_skip_blanks(text))) {
        size_t size = strcspn(text, ","), choice;
        if (size > 0) {
            if (!setting_parse_word(text, size, words, &choice, complaint))
                return false;
            settings->recorded |= kinds[choice];
            settings->named |= choice < KIND_ROW_COUNT ? kinds[choice] : 0;
        }
        text += size + (text[size] == ',');
    }
    if ((settings->named & RECORDED_SCRIPTS) && !(settings->recorded & RECORDED_COVERAGE))
        settings->recorded |= RECORDED_HEAP;
    if (!settings->recorded)
        snprintf(complaint, SETTING_COMPLAINT_SIZE, "names nothing to record; try 'heap' or 'all'");
    return settings->recorded != 0;
}

static inline bool setting_parse_size(const char *text, uint64_t smallest, uint64_t *size, char *complaint)
{
    if (!typed_size(text, size))
        snprintf(complaint, SETTING_COMPLAINT_SIZE, "'%.40s' is not a size such as 512K or 64M", text);
    else if (*size > 0 && *size < smallest)
        snprintf(complaint, SETTING_COMPLAINT_SIZE, "'%.40s' is too small; the least is %uK", text,
                 (unsigned)(smallest >> 10));
    else
        return true;
    return false;
}

/* `words` alternate between false and true. */
static inline bool setting_parse_switch(const char *text, const char *const *words, bool *value,
                                        char *complaint)
{
    size_t choice;
    bool known = setting_parse_word(text, strlen(text), words, &choice, complaint);
    *value = choice % 2;
    return known;
}

static inline bool setting_parse_clock(const char *text, enum clock_choice *clock, char *complaint)
{
    static const char *const words[] = {"auto", "cpu", "kernel", NULL};
    size_t choice;
    bool known = setting_parse_word(text, strlen(text), words, &choice, complaint);
    *clock = (enum clock_choice)choice;
    return known;
}

static inline struct settings settings_default(void)
{
    return (struct settings){.recorded = RECORDED_HEAP | RECORDED_INSTRUMENTED_CALLS, .follow = true};
}

/* Keeps `text`. A bad value gives false, and the reason in `complaint` (SETTING_COMPLAINT_SIZE bytes). */
static inline bool settings_set(struct settings *settings, enum setting setting, const char *text,
                                char *complaint)
{
    static const char *const follow_words[] = {"0", "1", "no", "yes", "false", "true", "off", "on", NULL};
    static const char *const start_words[] = {"recording", "stopped", NULL};
    const char *value = typed_skip_blanks(text);
    if (!*value)
        return true;
    settings->text[setting] = text;
    switch (setting) {
    case SETTING_RECORD:
        return setting_parse_kinds(settings, value, complaint);
    case SETTING_SAMPLE:
        return setting_parse_size(value, 0, &settings->sample_interval, complaint);
    case SETTING_MAX_SIZE:
        return setting_parse_size(value, SETTING_SMALLEST_MAX_SIZE, &settings->max_size, complaint);
    case SETTING_FOLLOW:
        return setting_parse_switch(value, follow_words, &settings->follow, complaint);
    case SETTING_START:
        return setting_parse_switch(value, start_words, &settings->start_stopped, complaint);
    case SETTING_CLOCK:
        return setting_parse_clock(value, &settings->clock, complaint);
    default:
        return true;
    }
}

#endif
