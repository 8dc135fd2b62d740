/* Makes V8 describe its compiled code, and takes the description straight into the recording. Its flags are
 * set by a call and its jitdump goes to a stream of ours, so there is no file, no descriptor, and nothing new
 * in the environment or the arguments. */
#ifndef PRELOAD_SCRIPT_V8_V8_H
#define PRELOAD_SCRIPT_V8_V8_H

#include <stdio.h>

#include "recorder/modules/module_symbols.h"

/* What a module's symbols show. Start from zero. */
struct v8_sighting {
    const char *(*version)(void); /* NULL: the module is not V8 */
    void (*set_flags)(const char *flags);
    void *initialise;
    uint32_t (*hash_flags)(void);
    FILE **dump_stream;
    uint64_t *dump_user_count;
};

void v8_sighting_add(struct v8_sighting *sighting, const struct module_symbol *symbol);

/* Call it before V8 is initialised. */
void v8_attach(const struct loaded_module *module, const struct v8_sighting *sighting);

#endif
