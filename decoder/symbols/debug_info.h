/* One module's DWARF: which unit holds an address, and that unit when it is needed. */
#ifndef DECODER_SYMBOLS_DEBUG_INFO_H
#define DECODER_SYMBOLS_DEBUG_INFO_H

#include "decoder/symbols/dwarf_image.h"
#include "decoder/symbols/names.h"
#include "decoder/symbols/search.h"
#include "decoder/symbols/split_dwarf.h"
#include "decoder/symbols/unit.h"

extern const char *const debug_sections[]; /* those that are read; ends with NULL */
/* Lists of locations are large, and only arguments need them. */
extern const char *const debug_sections_with_locations[];

struct unit_entry {
    uint64_t offset;
    struct unit *unit;           /* kept by debug_info_unit */
    struct elf_file *split_file; /* its .dwo, once it has been read */
    uint64_t split_id;
};

struct debug_info {
    const struct module *module;
    const struct module_files *files;
    struct search *search;
    struct names *names;
    struct dwarf_image image, supplement_image;
    struct module_files supplement;
    GPtrArray *packages;      /* struct elf_file *: .dwp files; opened when first needed */
    struct elf_file *package; /* the one of them that is of this build */
    GArray *units;            /* struct unit_entry */
    GArray *unit_ranges;
    struct skeletons skeletons;
    GAsyncQueue *idle_readers;
    bool has_split_units;
    int lacks_split_unit;
};

/* `files->debug` must be there. All arguments must outlast the result. */
struct debug_info *debug_info_new(const struct module *module, const struct module_files *files,
                                  struct search *search, struct names *names);
void debug_info_free(struct debug_info *info);

/* Different units may be read at once. The caller frees the first one's result; the second keeps it. */
struct unit *debug_info_read_unit(struct debug_info *info, uint32_t index);
const struct unit *debug_info_unit(struct debug_info *info, uint32_t index);

/* The file that the compiler was given, or NULL; and the folder that it ran in, which may be NULL too. */
const char *debug_info_unit_source(struct debug_info *info, uint32_t index, const char **directory);

/* False if the unit is whole, or its split part is missing. */
bool debug_info_open_split(struct debug_info *info, struct unit_entry *entry, Dwarf_Die *skeleton,
                           struct split_unit *split);

#endif
