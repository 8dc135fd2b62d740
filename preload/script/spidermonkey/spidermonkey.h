/* Takes up a libmozjs, so that what is allocated under JavaScript has the JavaScript frames. The engine's
 * settings and the code that it compiles stay as they are. */
#ifndef PRELOAD_SCRIPT_SPIDERMONKEY_SPIDERMONKEY_H
#define PRELOAD_SCRIPT_SPIDERMONKEY_SPIDERMONKEY_H

#include "recorder/elf/module.h"

bool spidermonkey_is_in(const struct loaded_module *module);

/* Call it before the first context is made. */
void spidermonkey_attach(const struct loaded_module *module);

void spidermonkey_forget(const struct loaded_module *module);

#endif
