#include "decoder/read/interned.h"

#include <string.h>

static guint hash_location(gconstpointer location)
{
    return (guint)location_id(location);
}

static gboolean equal_locations(gconstpointer a, gconstpointer b)
{
    return location_equal(a, b);
}

static guint hash_module(gconstpointer key)
{
    const struct module *module = key;
    return g_direct_hash(module->path) ^ (guint)module->content_hash;
}

/* Paths are interned, so their addresses tell. */
static gboolean equal_modules(gconstpointer first, gconstpointer second)
{
    const struct module *a = first, *b = second;
    return a->path == b->path && a->content_hash == b->content_hash && a->build_id_size == b->build_id_size &&
           memcmp(a->build_id, b->build_id, a->build_id_size) == 0;
}

void interned_init(struct interned *interned)
{
    *interned = (struct interned){
        .modules = g_ptr_array_new_with_free_func(g_free),
        .locations = g_ptr_array_new_with_free_func(g_free),
        .stacks = g_array_new(false, true, sizeof(struct stack_node)),
        .strings = g_string_chunk_new(1 << 14),
        .known_modules = g_hash_table_new(hash_module, equal_modules),
        .location_numbers = g_hash_table_new(hash_location, equal_locations),
    };
    g_ptr_array_add(interned->locations,
                    g_memdup2(&(struct location){.kind = LOCATION_NATIVE}, sizeof(struct location)));
    g_array_set_size(interned->stacks, 1);
}

void interned_deinit(struct interned *interned)
{
    number_map_deinit(&interned->stack_numbers);
    g_hash_table_unref(interned->location_numbers);
    g_hash_table_unref(interned->known_modules);
    g_string_chunk_free(interned->strings);
    g_array_unref(interned->stacks);
    g_ptr_array_unref(interned->locations);
    g_ptr_array_unref(interned->modules);
}

static const char *intern(struct interned *interned, const char *text)
{
    return text ? g_string_chunk_insert_const(interned->strings, text) : NULL;
}

const char *interned_add_string(struct interned *interned, const void *bytes, size_t size)
{
    g_autofree char *text = g_strndup(size ? bytes : "", size);
    return intern(interned, text);
}

bool interned_read_string(struct interned *interned, struct cursor *cursor, const char **text)
{
    struct cursor bytes;
    if (!cursor_read_counted(cursor, &bytes))
        return false;
    *text = interned_add_string(interned, bytes.next, cursor_left(&bytes));
    return true;
}

const struct module *interned_add_module(struct interned *interned, const struct module *module)
{
    struct module wanted = *module;
    wanted.path = intern(interned, module->path);
    struct module *known = g_hash_table_lookup(interned->known_modules, &wanted);
    if (!known) {
        known = g_memdup2(&wanted, sizeof wanted);
        g_ptr_array_add(interned->modules, known);
        g_hash_table_add(interned->known_modules, known);
    }
    return known;
}

uint32_t interned_add_location(struct interned *interned, const struct location *location)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(interned->location_numbers, location));
    if (number)
        return number;
    struct location *copy = g_memdup2(location, sizeof *location);
    copy->function = intern(interned, location->function);
    copy->file = intern(interned, location->file);
    number = interned->locations->len;
    g_ptr_array_add(interned->locations, copy);
    g_hash_table_insert(interned->location_numbers, copy, GUINT_TO_POINTER(number));
    return number;
}

uint32_t interned_add_stack(struct interned *interned, uint32_t parent, uint32_t location)
{
    uint64_t key = (uint64_t)parent << 32 | location;
    uint32_t number = number_map_get(&interned->stack_numbers, key);
    if (number)
        return number;
    number = interned->stacks->len;
    struct stack_node node = {parent, location};
    g_array_append_val(interned->stacks, node);
    number_map_put(&interned->stack_numbers, key, number);
    return number;
}
