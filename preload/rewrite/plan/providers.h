/* Finds the module that provides an import, and whether calls of it are library calls. */
#ifndef PRELOAD_REWRITE_PLAN_PROVIDERS_H
#define PRELOAD_REWRITE_PLAN_PROVIDERS_H

#include "preload/rewrite/analysis/program.h"

/* Fills in all but the import's name, unless that has been done. Call it under the loader's lock. */
void providers_resolve(struct program *program, struct import *import);

/* Has calls through the pointers that the loader has given the module go under the symbols' names. */
void providers_name_pointers(struct program *program);

#endif
