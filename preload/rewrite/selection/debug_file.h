/* The sections of a module's file that say where it came from. The loader maps none of them. */
#ifndef PRELOAD_REWRITE_SELECTION_DEBUG_FILE_H
#define PRELOAD_REWRITE_SELECTION_DEBUG_FILE_H

#include "recorder/elf/reader.h"

/* X(member, section) */
#define DEBUG_FILE_SECTIONS(X)              \
    X(info, ".debug_info")                  \
    X(abbreviations, ".debug_abbrev")       \
    X(lines, ".debug_line")                 \
    X(strings, ".debug_str")                \
    X(line_strings, ".debug_line_str")      \
    X(string_offsets, ".debug_str_offsets") \
    X(link, ".gnu_debuglink")               \
    X(symbols, ".symtab")                   \
    X(rust_metadata, ".rustc")

/* A section that is absent is empty. */
struct debug_file {
    struct reader whole;
#define DEBUG_FILE_MEMBER(member, section) struct reader member;
    DEBUG_FILE_SECTIONS(DEBUG_FILE_MEMBER)
#undef DEBUG_FILE_MEMBER
    bool is_opaque; /* its debug information is compressed, or partly in another file */
};

/* Maps the file, and keeps no descriptor. False if it cannot be read. */
bool debug_file_open(struct debug_file *file, const char *path);
void debug_file_close(struct debug_file *file);

/* From an offset to the section's end. */
static inline struct reader debug_file_from(struct reader section, uint64_t offset)
{
    reader_part(&section, offset);
    return section;
}

/* Passes a string that ends in a 0 within the bounds. NULL if there is none. */
const char *debug_file_string(struct reader *reader);

#endif
