#include "decoder/base/location.h"

#include <glib.h>
#include <string.h>

#include "recorder/base/hash.h"

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * HASH_FACTOR;
    return hash ^ hash >> 32;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = mix(hash, (uint8_t)*text);
    return mix(hash, 0x100);
}

/* The path counts only when nothing else tells the build, so that a moved binary keeps its ids. */
static uint64_t mix_module(uint64_t hash, const struct module *module)
{
    if (!module)
        return hash;
    if (module->build_id_size == 0)
        return module->content_hash ? mix(hash, module->content_hash) : mix_text(hash, module->path);
    for (size_t offset = 0; offset < module->build_id_size; offset += 8) {
        uint64_t word = 0;
        memcpy(&word, module->build_id + offset, MIN(sizeof word, module->build_id_size - offset));
        hash = mix(hash, word);
    }
    return hash;
}

uint64_t location_id(const struct location *location)
{
    uint64_t hash = mix_module(mix(1, location->kind * 2 + location->is_return), location->module);
    hash = mix_text(mix_text(mix(hash, location->address), location->function), location->file);
    hash = mix(hash, (uint64_t)location->line << 32 | location->column);
    return mix(hash, (uint64_t)location->function_line << 32 | location->trace);
}

bool location_equal(const struct location *a, const struct location *b)
{
    return a->kind == b->kind && a->module == b->module && a->address == b->address &&
           a->is_return == b->is_return && a->is_library_call == b->is_library_call && a->line == b->line &&
           a->column == b->column && a->function_line == b->function_line && a->trace == b->trace &&
           g_strcmp0(a->function, b->function) == 0 && g_strcmp0(a->file, b->file) == 0;
}
