/* The LIBTRACE_* variables: one table for the library, `libtrace record` and the help. Allocates nothing. */
#ifndef RECORDER_BASE_SETTINGS_H
#define RECORDER_BASE_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "recorder/format/file.h"

#define SETTING_PREFIX "LIBTRACE_"

/* Warnings for a processor without copies, which `record` and the recording both give. They need cpu.h. */
#define SETTING_CALLS_NEED_REBUILD \
    "the calls of %s are not recorded: on " CPU_NAME ", build it with -finstrument-functions"
#define SETTING_HITS_UNPROMISED                                                    \
    "hits changes instructions that other threads may be running, which " CPU_NAME \
    " does not promise to be safe: try a program with threads on a test machine first"

#define SETTING_KIND_IN_HELP(id, word, ...) #word ", "

/* X(id, flag of `record`, its letter, the value as help shows it, help) */
#define SETTINGS(X)                                                                                          \
    X(DIR, "output", 'o', "DIR", "Record into this directory, not ./libtrace.PROGRAM.PID")                   \
    X(RECORD, "record", 0, "KINDS",                                                                          \
      "What to record, with commas between: " KINDS(SETTING_KIND_IN_HELP) "or all")                          \
    X(MODULES, "modules", 0, "GLOBS", "The modules whose calls and lines are measured, with commas between") \
    X(PROJECT, "project", 0, "DIR", "Measure only the code that was built from the sources in this folder")  \
    X(FUNCTIONS, "functions", 0, "GLOBS", "Measure only the calls of these functions; !glob leaves out")     \
    X(MIN_TIME, "min-time", 0, "TIME", "Only count the calls that are shorter than this, such as 10us")      \
    X(ARGUMENTS, "arguments", 0, "GLOBS", "Record the arguments and results of these functions")             \
    X(STRINGS, "strings", 0, "GLOBS", "As --arguments, and also read the strings that they point to")        \
    X(KEEP_SLOWEST, "keep-slowest", 0, "GLOBS",                                                              \
      "With --max-size, keep the slowest calls of these functions")                                          \
    X(SAMPLE, "sample", 0, "SIZE", "Record one allocation per this many bytes on average, such as 512K")     \
    X(MAX_SIZE, "max-size", 0, "SIZE", "Keep each process's newest events within this size, such as 64M")    \
    X(FOLLOW, "follow", 0, "1|0", "With 0, record the first process and none of its children")               \
    X(START, "start", 0, "recording|stopped",                                                                \
      "With stopped, count nothing until libtrace control DIR start")                                        \
    X(CLOCK, "clock", 0, "auto|cpu|kernel",                                                                  \
      "Take times from the processor's counter, or from the kernel's clock")                                 \
    X(CACHE, "cache", 0, "DIR|off", "Keep the rewritten code of large modules here, not in ~/.cache/libtrace")

enum setting {
#define SETTING_ID(id, ...) SETTING_##id,
    SETTINGS(SETTING_ID)
#undef SETTING_ID
        SETTING_COUNT
};

/* Set by the library for the images that it starts. */
#define RUN_VARIABLE SETTING_PREFIX "RUN"
#define FILTER_VARIABLE SETTING_PREFIX "FILTER"

enum { SETTING_SMALLEST_MAX_SIZE = 256 << 10, SETTING_COMPLAINT_SIZE = 256, SETTING_GLOBS_MAX_SIZE = 4096 };

/* Those that say which calls are recorded, and what of them. The recording stores them. */
static inline bool setting_is_of_calls(enum setting setting)
{
    return setting >= SETTING_FUNCTIONS && setting <= SETTING_KEEP_SLOWEST;
}

/* Those that are made absolute, as children may have another working directory. */
static inline bool setting_is_made_absolute(enum setting setting)
{
    return setting == SETTING_PROJECT || setting == SETTING_CACHE;
}

enum clock_choice { CLOCK_CHOICE_AUTO, CLOCK_CHOICE_CPU, CLOCK_CHOICE_KERNEL };

struct settings {
    const char *text[SETTING_COUNT]; /* as given; NULL if unset or empty */
    uint32_t recorded;               /* enum recorded_kind */
    uint32_t named;                  /* those that were in the list themselves, and not only through `all` */
    bool follow;
    bool refuses_cache; /* its text is then NULL */
    bool start_stopped;
    enum clock_choice clock;
    uint64_t sample_interval;
    uint64_t max_size;
    uint64_t min_time_ns;
};

const char *setting_variable(enum setting setting);
const char *setting_flag(enum setting setting); /* without its dashes */

/* The position among `words` of the one nearest to what was typed, and how many edits away it is. */
size_t setting_nearest(const char *typed, size_t size, const char *const *words, size_t *distance);

struct settings settings_default(void);

/* Keeps `text`. Call it in the order of the table. A bad value gives false, and the reason in `complaint`
 * (SETTING_COMPLAINT_SIZE bytes). */
bool settings_set(struct settings *settings, enum setting setting, const char *text, char *complaint);

#endif
