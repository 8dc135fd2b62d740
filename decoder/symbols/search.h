/* Where the files of a recorded build may be: in a pack, at their old paths, in the system's debug folders,
 * under --symbols and --sysroot, in a running process, at a debuginfod server. Safe from any thread. */
#ifndef DECODER_SYMBOLS_SEARCH_H
#define DECODER_SYMBOLS_SEARCH_H

#include "decoder/base/location.h"
#include "decoder/base/problems.h"
#include "decoder/symbols/elf_file.h"
#include "decoder/symbols/symbols_options.h"

/* A pack is this folder of a run's directory. Its files are named by id, and taken at their word. */
#define PACK_FOLDER "pack"
#define PACK_MODULE_SUFFIX ".debug"
#define PACK_SPLIT_NAME "%016" PRIx64 ".dwo"

struct search {
    char **symbol_paths, **pack_directories;
    char *sysroot;
    uint64_t start_wall_ns;
    GArray *pids; /* uint32_t */
    struct problems *problems;
    GHashTable *index; /* the ELF files under symbol_paths, by build id; made when first needed */
};

/* Files that are proven to be of one build. Any may be NULL, and they may be the same. */
struct module_files {
    struct elf_file *binary;
    struct elf_file *debug;   /* has DWARF */
    struct elf_file *symbols; /* has the fullest symbol table */
    struct elf_file *packed;
    GPtrArray *opened;
    char *other_build; /* what is at the module's path instead: "build id 91c0..", or NULL */
};

void search_init(struct search *search, const struct symbols_options *options, struct problems *problems);
void search_deinit(struct search *search);

void search_module(struct search *search, const struct module *module, struct module_files *files);

/* The dwz file that `debug` refers to, as `files->debug`. Returns false if it refers to none. */
bool search_supplement(struct search *search, struct elf_file *debug, struct module_files *files);

void module_files_deinit(struct module_files *files);

/* Paths to try for a .dwo or .dwp file that the build left at `path`; `packed_name` is its name in a pack.
 * The caller checks each, and unrefs the array. */
GPtrArray *search_split_paths(struct search *search, const struct module_files *files, const char *path,
                              const char *packed_name);

/* The caller frees the strings that these two return. */
char *module_id_text(const struct module *module);

/* Follows symbolic links as a process inside `root` would: an absolute one must not lead out to the host. */
char *path_in_root(const char *root, const char *path);

#endif
