/* Rewrites modules in memory as they are loaded, so that they count their blocks and report their calls with
 * no rebuild. Return addresses stay as they were. What cannot be proven safe is left as it is. */
#ifndef PRELOAD_REWRITE_REWRITE_MODULE_H
#define PRELOAD_REWRITE_REWRITE_MODULE_H

#include "preload/rewrite/installed/copies.h"

/* Does nothing if the settings do not ask for it, or the module has had its turn. Call it only as an
 * observer's module_loaded is called. */
void rewrite_module(struct loaded_module *module);

/* Names in the recording the selected modules that have had no turn, as nothing told of their loading. Call
 * it before they may go. Takes the loader's lock. */
void rewrite_name_unseen(void);

/* Why the module cannot be changed at all, or REFUSAL_NONE. */
enum refusal rewrite_check_module(const struct loaded_module *module);

/* The parts of rewrite_module that an attach shares. With image_is_attaching, no patch is written. */
void rewrite_note_hazard(const struct loaded_module *module);
void rewrite_init_program(struct program *program, struct loaded_module *module);
void rewrite_make_copy(struct program *program, uint32_t counters, struct module_copy *copy);

#endif
