#include "decoder/analysis/calls/call_functions.h"

#include "decoder/analysis/heap/heap_runtime.h"

static guint definition_hash(gconstpointer key)
{
    const struct frame *definition = key;
    return g_direct_hash(definition->function) * 31 + definition->line;
}

static gboolean definition_equal(gconstpointer first, gconstpointer second)
{
    const struct frame *a = first, *b = second;
    return a->function == b->function && a->file == b->file && a->line == b->line && a->module == b->module;
}

/* A function's entry is the only native location that is not a return address, but for interrupted code. */
static void prepare_definitions(const struct interned *interned, struct symbols *symbols)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    for (uint32_t number = 1; number < interned->locations->len; number++) {
        const struct location *location = interned_location(interned, number);
        if (location->kind == LOCATION_NATIVE && !location->is_return)
            g_ptr_array_add(entries, (gpointer)location);
    }
    symbols_prepare(symbols, (const struct location *const *)entries->pdata, entries->len,
                    SYMBOLS_DEFINITION);
}

void call_functions_init(struct call_functions *functions, const struct interned *interned,
                         struct symbols *symbols)
{
    *functions = (struct call_functions){
        .interned = interned,
        .symbols = symbols,
        .items = g_array_new(false, false, sizeof(struct numbered_function)),
        .by_location = g_array_new(false, true, sizeof(uint32_t)),
        .by_definition = g_hash_table_new(definition_hash, definition_equal),
    };
    prepare_definitions(interned, symbols);
}

void call_functions_init_like(struct call_functions *functions, const struct call_profile *profile)
{
    call_functions_init(functions, &profile->recording->interned, profile->symbols);
    for (uint32_t index = 0; index < profile->functions->len; index++)
        call_functions_add(functions, call_profile_function(profile, index)->location);
}

void call_functions_deinit(struct call_functions *functions)
{
    g_array_unref(functions->items);
    g_array_unref(functions->by_location);
    g_hash_table_unref(functions->by_definition);
}

uint32_t call_functions_add(struct call_functions *functions, uint32_t location)
{
    const struct location *entry = interned_location(functions->interned, location);
    struct numbered_function item = {symbols_definition(functions->symbols, entry), location,
                                     .is_library_call = entry->is_library_call};
    item.is_own = !item.is_library_call && entry->kind != LOCATION_INTERNAL &&
                  !runtime_is_standard(functions->symbols, item.definition);
    uint32_t stored = GPOINTER_TO_UINT(g_hash_table_lookup(functions->by_definition, item.definition));
    if (!stored) {
        stored = g_array_append_val(functions->items, item)->len;
        g_hash_table_insert(functions->by_definition, (gpointer)item.definition, GUINT_TO_POINTER(stored));
    }
    if (location >= functions->by_location->len)
        g_array_set_size(functions->by_location, location + 1);
    g_array_index(functions->by_location, uint32_t, location) = stored;
    return stored - 1;
}
