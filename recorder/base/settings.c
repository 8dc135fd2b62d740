#include "recorder/base/settings.h"

#include <stdio.h>
#include <string.h>

#include "cpu.h"
#include "recorder/base/typed_text.h"

#define LONGEST_MIN_TIME_NS UINT64_C(3600000000000)

const char *setting_variable(enum setting setting)
{
#define SETTING_NAME(id, ...) SETTING_PREFIX #id,
    static const char *const names[] = {SETTINGS(SETTING_NAME)};
#undef SETTING_NAME
    return names[setting];
}

const char *setting_flag(enum setting setting)
{
#define SETTING_FLAG_NAME(id, flag, ...) flag,
    static const char *const names[] = {SETTINGS(SETTING_FLAG_NAME)};
#undef SETTING_FLAG_NAME
    return names[setting];
}

size_t setting_nearest(const char *typed, size_t size, const char *const *words, size_t *distance)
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

static bool setting_parse_word(const char *text, size_t size, const char *const *words, size_t *choice,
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

static bool setting_refuse_copies(const char *what, char *complaint)
{
    snprintf(complaint, SETTING_COMPLAINT_SIZE,
             "%s cannot be recorded on " CPU_NAME "; 'hits' tells which lines ran, and 'calls' follows code "
             "built with -finstrument-functions",
             what);
    return false;
}

/* `coverage,scripts` still counts Lua's lines. */
static bool setting_check_kinds_without_copies(const struct settings *settings, char *complaint)
{
    if (settings->named & RECORDED_LIBCALLS)
        return setting_refuse_copies("library calls", complaint);
    return (settings->named & (RECORDED_COVERAGE | RECORDED_SCRIPTS)) != RECORDED_COVERAGE ||
           setting_refuse_copies("counts of native lines", complaint);
}

static bool setting_parse_kinds(struct settings *settings, const char *text, char *complaint)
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
    if (!CPU_HAS_COPIES && !setting_check_kinds_without_copies(settings, complaint))
        return false;
    /* There, `all` has hits in place of counts. */
    if (!CPU_HAS_COPIES && settings->recorded & ~settings->named & RECORDED_COVERAGE)
        settings->recorded |= RECORDED_HITS;
    /* Counters tell all that hits do. */
    if (CPU_HAS_COPIES && settings->recorded & RECORDED_COVERAGE)
        settings->recorded &= ~RECORDED_HITS;
    if (!settings->recorded)
        snprintf(complaint, SETTING_COMPLAINT_SIZE, "names nothing to record; try 'heap' or 'all'");
    return settings->recorded != 0;
}

static bool setting_parse_size(const char *text, uint64_t smallest, uint64_t *size, char *complaint)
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
static bool setting_parse_switch(const char *text, const char *const *words, bool *value, char *complaint)
{
    size_t choice;
    bool known = setting_parse_word(text, strlen(text), words, &choice, complaint);
    *value = choice % 2;
    return known;
}

static bool setting_parse_clock(const char *text, enum clock_choice *clock, char *complaint)
{
    static const char *const words[] = {"auto", "cpu", "kernel", NULL};
    size_t choice;
    bool known = setting_parse_word(text, strlen(text), words, &choice, complaint);
    *clock = (enum clock_choice)choice;
    return known;
}

static bool setting_parse_time(const char *text, uint64_t *nanoseconds, char *complaint)
{
    if (!typed_duration(text, nanoseconds))
        snprintf(complaint, SETTING_COMPLAINT_SIZE, "'%.40s' is not a time such as 10us or 2ms", text);
    else if (*nanoseconds > LONGEST_MIN_TIME_NS)
        snprintf(complaint, SETTING_COMPLAINT_SIZE, "'%.40s' is too long; the most is 1h", text);
    else
        return true;
    return false;
}

static bool setting_check_globs(const char *text, char *complaint)
{
    struct typed_glob glob;
    if (strlen(text) > SETTING_GLOBS_MAX_SIZE)
        snprintf(complaint, SETTING_COMPLAINT_SIZE, "is longer than %d bytes", SETTING_GLOBS_MAX_SIZE);
    else if (!typed_next_glob(&text, &glob))
        snprintf(complaint, SETTING_COMPLAINT_SIZE, "names no function; try 'handle_*,!handle_ping'");
    else
        return true;
    return false;
}

/* A setting of calls asks for them, unless the kinds were named. */
static bool setting_require_calls(struct settings *settings, char *complaint)
{
    if (!settings->text[SETTING_RECORD])
        settings->recorded = RECORDED_CALLS | RECORDED_INSTRUMENTED_CALLS;
    if (!(settings->recorded & RECORDED_CALLS))
        snprintf(complaint, SETTING_COMPLAINT_SIZE, "is about calls; add 'calls' to what is recorded");
    return settings->recorded & RECORDED_CALLS;
}

struct settings settings_default(void)
{
    return (struct settings){.recorded = RECORDED_HEAP | RECORDED_INSTRUMENTED_CALLS, .follow = true};
}

bool settings_set(struct settings *settings, enum setting setting, const char *text, char *complaint)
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
    case SETTING_ARGUMENTS:
    case SETTING_STRINGS:
        return CPU_HAS_COPIES
                   ? setting_check_globs(text, complaint) && setting_require_calls(settings, complaint)
                   : setting_refuse_copies("arguments", complaint);
    case SETTING_FUNCTIONS:
    case SETTING_KEEP_SLOWEST:
        return setting_check_globs(text, complaint) && setting_require_calls(settings, complaint);
    case SETTING_MIN_TIME:
        return setting_parse_time(value, &settings->min_time_ns, complaint) &&
               setting_require_calls(settings, complaint);
    case SETTING_SAMPLE:
        return setting_parse_size(value, 0, &settings->sample_interval, complaint);
    case SETTING_MAX_SIZE:
        return setting_parse_size(value, SETTING_SMALLEST_MAX_SIZE, &settings->max_size, complaint);
    case SETTING_FOLLOW:
        return setting_parse_switch(value, follow_words, &settings->follow, complaint);
    case SETTING_START:
        return setting_parse_switch(value, start_words, &settings->start_stopped, complaint);
    case SETTING_CACHE:
        settings->refuses_cache = strcmp(value, "off") == 0;
        settings->text[setting] = settings->refuses_cache ? NULL : text;
        return true;
    case SETTING_CLOCK:
        return setting_parse_clock(value, &settings->clock, complaint);
    default:
        return true;
    }
}
