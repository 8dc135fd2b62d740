/* Gathers counts by source file, from every module and script, into a profile. Safe from any thread. */
#ifndef DECODER_ANALYSIS_COVERAGE_COVERAGE_TALLY_H
#define DECODER_ANALYSIS_COVERAGE_COVERAGE_TALLY_H

#include "decoder/analysis/coverage/source_catalogue.h"
#include "decoder/symbols/module_symbols.h"

struct coverage_tally {
    const struct coverage_options *options;
    struct symbols *symbols;
    struct problems *problems;
    struct coverage_profile *profile;
    struct source_catalogue sources;
    GPtrArray *files; /* struct file_tally * */
    struct branch_tally *branches;
    GMutex lock;
};

/* What one copy of some code did. */
struct run_count {
    uint64_t count;
    bool is_measured;
};

void coverage_tally_init(struct coverage_tally *tally, const struct coverage_options *options,
                         struct recording *recording, struct symbols *symbols);

/* Ends the tally, and tells the problems of sources that are missing or have changed. */
struct coverage_profile *coverage_tally_finish(struct coverage_tally *tally);

/* Each gives NULL for a file that the options leave out. */
struct file_tally *coverage_tally_native_file(struct coverage_tally *tally, const char *path,
                                              const struct module_symbols *module);
struct file_tally *coverage_tally_script_file(struct coverage_tally *tally, const char *name,
                                              const char *full_path);
struct file_tally *coverage_tally_bare_module(struct coverage_tally *tally,
                                              const struct module_symbols *module);

/* The instances of a template, and a function's inlined copies, are one function. Returns its number. */
uint32_t file_tally_add_function(struct file_tally *file, const char *name, const char *symbol, uint32_t line,
                                 struct run_count entries);

/* `function` is such a number, or COVERAGE_NO_FUNCTION. */
void file_tally_add_line(struct file_tally *file, uint32_t line, uint32_t function, struct run_count runs);

struct zero_proof *file_tally_zero_proof(const struct file_tally *file);

const char *file_tally_path(const struct file_tally *file);
const char *file_tally_source(const struct file_tally *file);

/* Of those added so far, measured or not. Not while another thread adds. */
bool file_tally_has_functions(const struct file_tally *file);
bool file_tally_has_function_at(const struct file_tally *file, uint32_t line);

#endif
