/* Names and source positions for locations of every kind. A name is right or absent: a file whose build id
 * differs from the recorded one is never used, and the reason goes to the problems.
 *
 * Files are opened when first needed, and each answer is worked out once. Results last until symbols_close,
 * and equal strings in them are the same pointer. Call these from one thread; they use the other cores. */
#ifndef DECODER_SYMBOLS_SYMBOLS_H
#define DECODER_SYMBOLS_SYMBOLS_H

#include "decoder/base/json.h"
#include "decoder/base/location.h"
#include "decoder/base/problems.h"

/* The lists end with NULL, and may be NULL. They are copied. */
struct symbols_options {
    const char *const *symbol_paths; /* --symbols: directories, binaries or debug files */
    const char *sysroot;
    const char *const *pack_directories; /* the recording's run directories */
    uint64_t start_wall_ns;              /* of the recording; 0 if unknown */
};

enum frame_result {
    RESULT_UNKNOWN,
    RESULT_RAW_POINTER, /* to void or to bytes */
    RESULT_POINTER,
    RESULT_OBJECT, /* a structure or class, by value */
    RESULT_OTHER
};

/* What is among a function's parameters. */
enum frame_parameter {
    PARAMETER_SIZE = 1 << 0,   /* size_t or usize */
    PARAMETER_TEXT = 1 << 1,   /* char * */
    PARAMETER_OUTLET = 1 << 2, /* void ** or struct s **, through which a block can be handed back */
    PARAMETER_OBJECT = 1 << 3, /* a pointer to a structure or class */
};

struct frame {
    const char *function; /* demangled; never NULL: "module+0xOFFSET" where there is no name */
    const char *file;     /* the source's full path, or NULL */
    const char *module;   /* the module's path, or NULL */
    uint64_t address;
    uint64_t function_address; /* where an unnamed function starts, by the unwind table; else 0 */
    uint32_t line, column;     /* 0 if unknown */
    uint32_t function_line;    /* where the function is defined; 0 if unknown */
    uint32_t trace;
    enum location_kind kind;
    enum frame_result result;
    uint8_t parameters; /* enum frame_parameter */
    bool is_named;      /* false: `function` is made up from the place */
    bool is_inlined;    /* into the next frame */
};

/* One or more, from the innermost inlined call out to the function that holds the code. */
struct frames {
    const struct frame *items;
    size_t count;
};

enum symbols_detail {
    SYMBOLS_NAME,       /* for symbols_name */
    SYMBOLS_DEFINITION, /* for symbols_definition */
    SYMBOLS_FRAMES,     /* for symbols_frames */
};

struct symbols *symbols_open(const struct symbols_options *options, struct problems *problems);
void symbols_close(struct symbols *symbols);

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

/* Figures of these kinds (enum recording_content) depend on the module's names or lines, so it is a loss if
 * its files are missing, rebuilt or damaged. Call it after the lookups, which may find damage. */
void symbols_require(struct symbols *symbols, const struct module *module, unsigned contents);

/* "std::vector<>::push_back" for a name with template arguments, parameters and a return type. */
const char *symbols_short_name(struct symbols *symbols, const char *function);

/* The path of a file that holds the recorded build's code and data, or NULL. */
const char *symbols_binary(struct symbols *symbols, const struct module *module);

/* Where a frame's `file` can be read on this machine: the copy in a pack, under the sysroot, or itself. */
const char *symbols_source(struct symbols *symbols, const char *file);

/* Whether such a file seems to have been edited since the module was built, or for a script, whose module is
 * NULL, since the recording started. */
bool symbols_source_changed(struct symbols *symbols, const struct module *module, const char *source);

#define SOURCE_CHANGED_WORDS "has changed since it was built or run, so its lines may not match"

/* The fields function, file, line, column and module, inside an open object. */
void frame_json(struct json *json, const struct frame *frame);

#endif
