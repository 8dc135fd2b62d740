/* Stacks that hold JavaScript and native frames in their true order. A stack that was seen before costs one
 * walk over its addresses and one lookup. */
#ifndef PRELOAD_SCRIPT_SPIDERMONKEY_SPLICE_H
#define PRELOAD_SCRIPT_SPIDERMONKEY_SPLICE_H

#include "recorder/stacks/stacks.h"

stack_splicer js_splice;

#endif
