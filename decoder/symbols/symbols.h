/* Names and source positions for locations of every kind. A name is right or absent: a file whose build id
 * differs from the recorded one is never used, and the reason goes to the problems.
 *
 * Files are opened when first needed, and each answer is worked out once. Results last until symbols_close,
 * and equal strings in them are the same pointer. Call these from one thread; they use the other cores. */
#ifndef DECODER_SYMBOLS_SYMBOLS_H
#define DECODER_SYMBOLS_SYMBOLS_H

#include "decoder/base/problems.h"
#include "decoder/symbols/frame.h"
#include "decoder/symbols/symbols_options.h"

struct symbols *symbols_open(const struct symbols_options *options, struct problems *problems);
void symbols_close(struct symbols *symbols);

/* Where its strings are held. */
struct names *symbols_names(struct symbols *symbols);

/* A recorded process that still runs: it can hand over files that have been replaced on disk. */
void symbols_add_process(struct symbols *symbols, uint32_t pid);

/* Works out many answers at once, on all cores. Optional; repeats and known locations cost little. */
void symbols_prepare(struct symbols *symbols, const struct location *const *locations, size_t count,
                     enum symbols_detail detail);

/* The name of the function that holds the code, never NULL. Reads the symbol table alone where that will do.
 * A compiler's copy ("f.isra.0", "f.cold") is named as its function. A piece that the function itself calls
 * ("f.part.0") keeps its suffix, so that adding calls up by name counts none twice. */
const char *symbols_name(struct symbols *symbols, const struct location *location);

/* That function, with the file and line where it is defined. */
const struct frame *symbols_definition(struct symbols *symbols, const struct location *location);

struct frames symbols_frames(struct symbols *symbols, const struct location *location);

/* Of the function that has its entry there. NULL if no DWARF describes it. */
const struct prototype *symbols_prototype(struct symbols *symbols, const struct location *function);

/* Loaded up to its debug information, or only to its symbol table. Lasts until symbols_close. */
struct module_symbols *symbols_module(struct symbols *symbols, const struct module *module,
                                      bool with_debug_info);

/* Figures of these kinds (enum recording_content) depend on the module's names or lines, so it is a loss if
 * its files are missing, rebuilt or damaged. Call it after the lookups, which may find damage. */
void symbols_require(struct symbols *symbols, const struct module *module, unsigned contents);

/* "std::vector<>::push_back" for a name with template arguments, parameters and a return type. */
const char *symbols_short_name(struct symbols *symbols, const char *function);

/* Where a frame's `file` can be read on this machine: the copy in a pack, under the sysroot, or itself. */
const char *symbols_source(struct symbols *symbols, const char *file);

/* Whether such a file seems to have been edited since the module was built, or for a script, whose module is
 * NULL, since the recording started. */
bool symbols_source_changed(struct symbols *symbols, const struct module *module, const char *source);

#define SOURCE_CHANGED_WORDS "has changed since it was built or run, so its lines may not match"

#endif
