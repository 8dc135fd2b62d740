/* What SpiderMonkey's machine code tells of it. That of this processor is not read, so the engine is reported
 * as a build that is not known, and its stacks are native. */
#ifndef PRELOAD_SCRIPT_SPIDERMONKEY_AARCH64_JS_MACHINE_CODE_H
#define PRELOAD_SCRIPT_SPIDERMONKEY_AARCH64_JS_MACHINE_CODE_H

#include <stdbool.h>
#include <stdint.h>

struct instruction_cache {
    char unused;
};

static inline uint32_t js_code_first_member_read(const uint8_t *function)
{
    (void)function;
    return 0;
}

static inline bool js_code_stores_frame(struct instruction_cache *cache, uintptr_t return_address,
                                        uint32_t member, uint8_t field)
{
    (void)cache, (void)return_address, (void)member, (void)field;
    return false;
}

#endif
