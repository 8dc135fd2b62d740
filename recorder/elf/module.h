/* An ELF file as the loader has mapped it. */
#ifndef RECORDER_ELF_MODULE_H
#define RECORDER_ELF_MODULE_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MODULE_BUILD_ID_MAX = 64 };

/* The structure is never freed. When the same build is loaded again, it is used again, with the same id. */
struct loaded_module {
    uintptr_t start, end;
    uintptr_t bias;   /* an address in memory less the same address in the ELF file */
    const char *path; /* as the loader was given it, made absolute */
    const char *file; /* the same, or where its links led */
    const Elf64_Phdr *segments;
    unsigned segment_count;
    const Elf64_Dyn *dynamic;
    const uint8_t *unwind_index; /* .eh_frame_hdr, or NULL */
    size_t tls_id;               /* when announced: its place in each thread's DTV, or 0 */
    bool is_executable;
    bool is_recorder; /* libtrace.so */
    bool is_plugin;   /* when announced: it came after those that the process started with */
    bool is_fresh;    /* when announced: its constructors have not run yet */

    /* The rest belongs to the list of modules. */
    const struct link_map *_Atomic map; /* NULL while it is not loaded */
    struct loaded_module *next, *next_new;
    uint8_t build_id[MODULE_BUILD_ID_MAX];
    uint8_t build_id_size;
    uint64_t content_hash;
    _Atomic uint32_t id;
    _Atomic bool is_announced;
    bool was_unloaded;
};

/* The readable segment that holds all of these bytes, or NULL. */
const Elf64_Phdr *module_segment_of(const struct loaded_module *module, uintptr_t address, size_t size);

/* From its ELF header, so that a reader can tell if it was stripped since. 0 if that is not loaded. */
uint16_t module_section_count(const struct loaded_module *module);

bool module_has_code_at(const struct loaded_module *module, uintptr_t address);

#endif
