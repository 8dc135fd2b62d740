/* The modules, locations and stacks of a recording, interned: each is held once however many processes had
 * it. Number 0 is the unknown location and the empty stack. Pointers stay valid until interned_deinit. */
#ifndef DECODER_READ_INTERNED_H
#define DECODER_READ_INTERNED_H

#include <glib.h>

#include "decoder/base/cursor.h"
#include "decoder/base/location.h"
#include "decoder/base/number_map.h"

/* A stack is its innermost location on top of its caller's stack, which has a lower number. */
struct stack_node {
    uint32_t parent;
    uint32_t location;
};

struct interned {
    GPtrArray *modules;   /* struct module * */
    GPtrArray *locations; /* struct location * */
    GArray *stacks;       /* struct stack_node */
    GStringChunk *strings;
    GHashTable *known_modules;
    GHashTable *location_numbers;
    struct number_map stack_numbers;
};

void interned_init(struct interned *interned);
void interned_deinit(struct interned *interned);

/* Reads a length and that many bytes. False if they are cut short. */
bool interned_read_string(struct interned *interned, struct cursor *cursor, const char **text);

/* Each copies what it is given, strings too. */
const char *interned_add_string(struct interned *interned, const void *bytes, size_t size);
const struct module *interned_add_module(struct interned *interned, const struct module *module);
uint32_t interned_add_location(struct interned *interned, const struct location *location);
uint32_t interned_add_stack(struct interned *interned, uint32_t parent, uint32_t location);

static inline const struct location *interned_location(const struct interned *interned, uint32_t location)
{
    return g_ptr_array_index(interned->locations, location);
}

static inline struct stack_node interned_stack(const struct interned *interned, uint32_t stack)
{
    return g_array_index(interned->stacks, struct stack_node, stack);
}

#endif
