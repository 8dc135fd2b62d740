/* What one image's script records said. */
#ifndef DECODER_READ_SCRIPTS_IMAGE_SCRIPTS_H
#define DECODER_READ_SCRIPTS_IMAGE_SCRIPTS_H

#include "decoder/read/store/image.h"
#include "recorder/format/script_records.h"

/* Strings are the recording's, and NULL where there are none. */
struct stored_function {
    uint64_t id;
    const char *file, *name, *directory;
    uint32_t line;
};

/* The numbers of a record, in the order of the format. */
struct stored_lines {
    uint64_t function, region, counter, first_line, line_count;
    GBytes *bitmap;
};

struct stored_trace {
    uint64_t ticks, outcome, number, parent, exit, function, line;
    uint64_t abort_function, abort_line, abort_code, abort_number;
    const char *abort_text;
};

struct stored_piece {
    uint64_t kind, file, offset;
    GBytes *bytes;
};

/* The table and the arrays are NULL in an image with no script records. */
struct image_scripts {
    GHashTable *functions; /* by id */
    GArray *frames, *lines, *traces, *pieces;

    unsigned v8_major, v8_minor;
    struct jit_frames *jit_frames;
};

static inline struct image_scripts *image_scripts(const struct image *image)
{
    return image->families[FAMILY_SCRIPTS];
}

/* Never NULL: a function whose definition was lost has no file and no name. */
const struct stored_function *image_script_function(const struct image *image, uint64_t id);

#endif
