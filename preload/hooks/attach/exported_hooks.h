/* Leads the target to the hooks that it would find by their names, had this library been preloaded. */
#ifndef PRELOAD_HOOKS_ATTACH_EXPORTED_HOOKS_H
#define PRELOAD_HOOKS_ATTACH_EXPORTED_HOOKS_H

#include <stdbool.h>

/* Once, with the loader's lock held and every module known. False if some reference could not be changed. */
bool exported_hooks_rebind(void);

#endif
