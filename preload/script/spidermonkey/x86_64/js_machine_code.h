/* What SpiderMonkey's machine code tells of it. */
#ifndef PRELOAD_SCRIPT_SPIDERMONKEY_X86_64_JS_MACHINE_CODE_H
#define PRELOAD_SCRIPT_SPIDERMONKEY_X86_64_JS_MACHINE_CODE_H

#include "preload/rewrite/instructions/instruction.h"

/* The offset of the pointer that a function starts by loading from its first argument; else 0. */
uint32_t js_code_first_member_read(const uint8_t *function);

/* Whether the compiled code that leads to this call loads a pointer from `member`, stores the place of its
 * frame at `field` of that, and then runs straight on to the call. */
bool js_code_stores_frame(struct instruction_cache *cache, uintptr_t return_address, uint32_t member,
                          uint8_t field);

#endif
