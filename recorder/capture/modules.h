/* The executable and libraries of this process. Lookups take no lock and work in any hook or handler. */
#ifndef RECORDER_CAPTURE_MODULES_H
#define RECORDER_CAPTURE_MODULES_H

#include "recorder/elf/module.h"

/* NULL for an address in no module. */
struct loaded_module *modules_find(uintptr_t address);

/* The module's id in this process image; its first use writes the definition. 0 if that failed.
 * Call it before changing a module's code: a module without a build id is hashed here, once. */
uint32_t module_id(struct loaded_module *module);

/* `loaded` is called once for each module, after its relocation and, if it has an _init as nearly all do,
 * before its constructors. One call runs at a time, on the loading thread, inside the loader and in no
 * allocation hook. `unloaded` is called when the module's memory is gone. Either may be NULL. */
struct module_listener {
    void (*loaded)(struct loaded_module *module);
    void (*unloaded)(struct loaded_module *module);
};

/* At file scope: MODULE_LISTENER(rewriter, .loaded = on_load, .unloaded = on_unload); */
#define MODULE_LISTENER(name, ...)                             \
    static const struct module_listener name##_module_listener \
        __attribute__((used, retain, section("libtrace_module_listeners"), aligned(8))) = {__VA_ARGS__}

/* Announces the modules that are new since the last call; `initialising` says that one of them is in its
 * _init. Takes the loader's lock. */
void modules_announce(bool initialising);

typedef void module_visitor(const struct loaded_module *module);

/* Visits the loaded modules that no listener has been told of, under the loader's lock. */
void modules_visit_unannounced(module_visitor *visit);

/* For each block that the loader frees. It frees a module's link_map after unmapping the module, and before
 * another can be loaded in its place. */
void modules_note_loader_free(const void *block);

/* Looks for modules that have gone, where the loader's frees are not seen. */
void modules_sweep(void);

/* Every module so far, loaded or not, linked by `next`. */
struct loaded_module *modules_first(void);

#endif
