/* The modules, locations and stacks of a recording, each held once however many processes had it.
 * Number 0 is the unknown location and the empty stack. Pointers stay valid until places_deinit. */
#ifndef DECODER_READ_PLACES_H
#define DECODER_READ_PLACES_H

#include <glib.h>

#include "decoder/base/location.h"
#include "decoder/base/number_map.h"

/* A stack is its innermost location on top of its caller's stack, which has a lower number. */
struct stack_node {
    uint32_t parent;
    uint32_t location;
};

struct places {
    GPtrArray *modules;   /* struct module * */
    GPtrArray *locations; /* struct location * */
    GArray *stacks;       /* struct stack_node */
    GStringChunk *strings;
    GHashTable *known_modules;
    GHashTable *location_numbers;
    struct number_map stack_numbers;
};

void places_init(struct places *places);
void places_deinit(struct places *places);

/* Each copies what it is given, strings too. */
const char *places_add_string(struct places *places, const void *bytes, size_t size);
const struct module *places_add_module(struct places *places, const struct module *module);
uint32_t places_add_location(struct places *places, const struct location *location);
uint32_t places_add_stack(struct places *places, uint32_t parent, uint32_t location);

static inline const struct location *places_location(const struct places *places, uint32_t location)
{
    return g_ptr_array_index(places->locations, location);
}

static inline struct stack_node places_stack(const struct places *places, uint32_t stack)
{
    return g_array_index(places->stacks, struct stack_node, stack);
}

#endif
