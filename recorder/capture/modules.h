/* The executable and libraries of this process. Lookups take no lock and work in any hook or handler. */
#ifndef RECORDER_CAPTURE_MODULES_H
#define RECORDER_CAPTURE_MODULES_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* One build at one address. The structure itself is never freed, also after its module is unloaded. */
struct loaded_module {
    uintptr_t start, end;
    uintptr_t bias; /* an address in memory less the same address in the ELF file */
    const char *path;
    const Elf64_Phdr *segments;
    unsigned segment_count;
    const Elf64_Dyn *dynamic;
    const uint8_t *unwind_index; /* .eh_frame_hdr, or NULL */
    bool is_executable;
    bool is_recorder; /* libtrace.so */
    bool is_fresh;    /* when announced: its constructors have not run yet */
};

/* NULL for an address in no module. */
struct loaded_module *modules_find(uintptr_t address);

/* The module's id in this process image; its first use writes the definition. 0 if that failed.
 * Call it before changing a module's code: a module without a build id is hashed here, once. */
uint32_t module_id(struct loaded_module *module);

/* `loaded` is called once for each module, after its relocation and, if it has an _init as nearly all do,
 * before its constructors. One call runs at a time, on the loading thread, inside the loader and in no
 * allocation hook. `unloaded` is called when the module's memory is gone. Either may be NULL.
 * Modules that the library loads for itself are not announced. */
struct module_listener {
    void (*loaded)(struct loaded_module *module);
    void (*unloaded)(struct loaded_module *module);
};

/* At file scope: MODULE_LISTENER(rewriter, .loaded = on_load, .unloaded = on_unload); */
#define MODULE_LISTENER(name, ...)                             \
    static const struct module_listener name##_module_listener \
        __attribute__((used, retain, section("libtrace_module_listeners"), aligned(8))) = {__VA_ARGS__}

/* Announces the modules that are new since the last call. Takes the loader's lock. */
void modules_announce(void);

#endif
