/* What a location turns out to be: a function and a position in its source. */
#ifndef DECODER_SYMBOLS_FRAME_H
#define DECODER_SYMBOLS_FRAME_H

#include "decoder/base/json.h"
#include "decoder/base/location.h"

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
    bool is_named;      /* false: `function` is made up from the address */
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

/* The fields function, file, line, column and module, inside an open object. */
void frame_json(struct json *json, const struct frame *frame);

#endif
