/* A function's parameters and result: their types, and where their bytes are at its entry and its return. */
#ifndef DECODER_BASE_PROTOTYPE_H
#define DECODER_BASE_PROTOTYPE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_VOID,
    VALUE_SIGNED,
    VALUE_UNSIGNED,
    VALUE_BOOL,
    VALUE_CHARACTER,
    VALUE_FLOAT,
    VALUE_POINTER,
    VALUE_STRING, /* a pointer to characters */
    VALUE_STRUCTURE,
    VALUE_UNION,
    VALUE_ARRAY,
    VALUE_INDIRECT, /* an object of a class that cannot be copied bytewise, so that its address is passed */
};

struct value_type {
    enum value_kind kind;
    uint64_t size;
    GArray *members;     /* struct value_member, or NULL; an array has one, its element */
    GArray *enumerators; /* struct enumerator, or NULL */
};

struct value_member {
    const char *name; /* NULL for a base class and for an anonymous member */
    uint64_t bit_offset;
    unsigned bit_count; /* 0 unless it is a bit-field */
    struct value_type type;
};

struct enumerator {
    const char *name;
    uint64_t value;
};

static inline bool value_is_scalar(const struct value_type *type)
{
    return type->kind >= VALUE_SIGNED && type->kind <= VALUE_STRING;
}

enum piece_kind { PIECE_MISSING, PIECE_REGISTER, PIECE_STACK, PIECE_CONSTANT };

struct value_piece {
    enum piece_kind kind;
    uint64_t number; /* a DWARF register, bytes from the first argument on the stack, or the constant */
    uint64_t size;
};

enum { STORAGE_MAX_PIECES = 8 };

/* A value's bytes in order. With no piece, it is not known where they are. */
struct value_storage {
    size_t count;
    struct value_piece pieces[STORAGE_MAX_PIECES];
};

struct parameter {
    const char *name;
    struct value_type type;
    struct value_storage storage;
};

struct prototype {
    GArray *parameters; /* struct parameter */
    struct parameter result;
    bool is_variadic;
};

static inline struct parameter *prototype_parameter(const struct prototype *prototype, size_t index)
{
    return &g_array_index(prototype->parameters, struct parameter, index);
}

#endif
