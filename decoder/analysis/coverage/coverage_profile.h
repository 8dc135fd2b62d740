/* How often each source line and each function ran, for native code and scripts alike. What was not measured
 * is listed apart and is never given a count. */
#ifndef DECODER_ANALYSIS_COVERAGE_COVERAGE_PROFILE_H
#define DECODER_ANALYSIS_COVERAGE_COVERAGE_PROFILE_H

#include "decoder/read/recording.h"
#include "decoder/symbols/symbols.h"

/* What is counted on a line. */
#define COVERAGE_TAG_WORDS "statement|call|function"
enum coverage_tag { COVERAGE_STATEMENTS, COVERAGE_CALLS, COVERAGE_FUNCTIONS };

enum line_rule {
    LINE_RULE_MAX,  /* the statement on the line that ran most */
    LINE_RULE_FIRST /* the one that starts first */
};

/* All zero gives the defaults. The lists end with NULL. */
struct coverage_options {
    enum coverage_tag tag;
    enum line_rule line_rule;
    const char *const *include, *const *exclude; /* globs of source paths */
    const char *const *source_maps;              /* "OLD=NEW" */
    bool system_headers;
    bool ignores_markers;
    bool leaves_sources_unchecked; /* no notes on sources that are missing or have changed */
};

struct coverage_line {
    uint32_t line;
    uint32_t function; /* index into the file's functions, or COVERAGE_NO_FUNCTION */
    uint64_t count;
    /* How often each outcome of the line's conditions was taken. The profile owns them, and totals are added
     * up on demand (branch_totals.h), so a filter only has to set `branch_count` to 0. */
    const uint64_t *branches;
    uint32_t branch_count;
};

#define COVERAGE_NO_FUNCTION UINT32_MAX

struct coverage_function {
    const char *name;
    const char *symbol; /* as the linker names it; may be NULL */
    uint32_t line;      /* 0 if unknown */
    uint64_t count;     /* entries, those of inlined copies too */
    uint32_t lines, lines_run;
};

struct coverage_file {
    /* After the source maps, and relative to a project. NULL for the functions of a module with no line
     * table. */
    const char *path;
    const char
        *full_path; /* differs in a project, and for a script that its runtime knows by a relative name */
    const char *frame_path; /* as the frames of stacks have it, after the source maps */
    const char *source;     /* where its text can be read here */
    const char *module;     /* the first module with code from it; NULL for a script */
    GArray *lines;          /* struct coverage_line, in order */
    GArray *functions;      /* struct coverage_function, in order of line */
    size_t lines_run, functions_run;
    bool was_edited;   /* since it was built */
    bool is_optimised; /* in some unit; its share of lines that ran is then too high */
};

struct unmeasured_function {
    const char *name, *file, *module, *reason;
    uint32_t line;
};

struct profile_branches {
    bool are_known; /* else no line has any, and reports give no figure; branch_totals.h has the reason */
    bool were_not_recorded, has_optimised_code, lacks_sources;
    uint64_t *counts; /* what the lines point into */
};

/* Code that was built and had no counters, and that cannot be counted as not run either. */
struct uncounted_code {
    const char *path, *reason; /* of an object, a program or a source */
    size_t functions, lines;   /* 0 where only the bytes are known */
    uint64_t code_bytes;
};

struct coverage_profile {
    enum coverage_tag tag;
    bool has_only_hits; /* every count is 0 or 1 */
    bool began_late;    /* the first process was attached to */
    GArray *files;      /* struct coverage_file, in order of path */
    GArray *unmeasured; /* struct unmeasured_function */
    GArray *uncounted;  /* struct uncounted_code */
    size_t lines, lines_run, functions, functions_run;
    size_t system_files;       /* left out */
    size_t lines_excluded;     /* by markers */
    const char *project;       /* its folder, or NULL */
    const char *changed_since; /* the revision, where only the lines changed since are left; else NULL */
    GHashTable *other_paths;   /* a file's `path` by each path that frames have for it */
    struct profile_branches branches;
    GStringChunk *strings;
};

void coverage_profile_free(struct coverage_profile *profile);

/* Of the lines, or of the functions where there are no lines. A change with no code is wholly covered. */
double coverage_percent(const struct coverage_profile *profile);

#define COVERAGE_OPTIMISED_WORDS                                                                           \
    "Optimised build: lines that cannot be proved have no count, so the percentage runs high. For a true " \
    "one, build with -O0."

/* Whether any file with lines is. */
bool coverage_is_optimised(const struct coverage_profile *profile);

/* For an output that has no place of its own for those words. */
void coverage_note_optimised(const struct coverage_profile *profile, struct problems *problems);

/* A file, or one of its functions. */
struct coverage_row {
    const struct coverage_file *file;
    const struct coverage_function *function;
};

/* struct coverage_row, those with most lines that never ran first. The caller unrefs the array. */
GArray *coverage_ranked_files(const struct coverage_profile *profile);
GArray *coverage_ranked_functions(const struct coverage_profile *profile);

/* Each gives NULL for what the profile does not have. A file is found by any of its paths. */
const struct coverage_file *coverage_profile_file(const struct coverage_profile *profile, const char *path);
const struct coverage_line *coverage_file_line(const struct coverage_file *file, uint32_t line);

#endif
