/* Stores in a recording what names its locations, so that it can be read without the binaries. */
#ifndef DECODER_SYMBOLS_PACK_H
#define DECODER_SYMBOLS_PACK_H

#include "decoder/base/error.h"
#include "decoder/symbols/symbols.h"

enum packed_content { PACKED_NOTHING, PACKED_NAMES, PACKED_LINES };

struct packed_module {
    const struct module *module;
    enum packed_content content;
    uint64_t bytes; /* on disk */
};

struct pack {
    struct symbols *symbols;
    const char *run_directory;
    bool (*wants_source)(const char *path); /* NULL: no sources are stored */
    bool with_locations;                    /* of parameters; false at first */
    GArray *modules;                        /* struct packed_module */
    GHashTable *seen_sources;
    size_t sources;
    uint64_t source_bytes;
    struct problems *problems;
};

void pack_init(struct pack *pack, struct symbols *symbols, const char *run_directory,
               bool (*wants_source)(const char *path), struct problems *problems);
void pack_deinit(struct pack *pack);

/* Each fails only if the pack cannot be written. What cannot be found goes to the problems. */
bool pack_module(struct pack *pack, const struct module *module, struct error *error);
bool pack_source(struct pack *pack, const struct module *module, const char *path, struct error *error);

#endif
