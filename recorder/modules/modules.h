/* The executable and libraries of this process. Lookups take no lock and work in any hook or handler. */
#ifndef RECORDER_MODULES_MODULES_H
#define RECORDER_MODULES_MODULES_H

#include "recorder/elf/module.h"
#include "recorder/state/observers.h"

/* NULL for an address in no module. */
struct loaded_module *modules_find(uintptr_t address);

/* The module's id in this process image; its first use writes the definition. 0 if that failed.
 * Call it before changing a module's code: a module without a build id is hashed here, once. */
uint32_t module_id(struct loaded_module *module);

extern INTERNAL const struct observer modules_observer;

/* Announces the modules that are new since the last call; `initialising` says that one of them is in its
 * _init. Takes the loader's lock. */
void modules_announce(bool initialising);

typedef void module_visitor(const struct loaded_module *module);

/* Visits the loaded modules that no observer has been told of, under the loader's lock. */
void modules_visit_unannounced(module_visitor *visit);

/* For each block that the loader frees. It frees a module's link_map after unmapping the module, and before
 * another can be loaded in its place. */
void modules_note_loader_free(const void *block);

/* Looks for modules that have gone, where the loader's frees are not seen. */
void modules_sweep(void);

/* Every module so far, loaded or not, linked by `next`. */
struct loaded_module *modules_first(void);

/* For `libtrace attach`, with the loader's main lock held. The first forgets the modules that went or were
 * replaced while no hook was watching. The second announces every loaded one, also for a second time. */
void modules_verify(void);
void modules_announce_again(void);

#endif
