/* Where a path to a block begins. */
#ifndef DECODER_ANALYSIS_LEAKS_LEAK_ROOT_H
#define DECODER_ANALYSIS_LEAKS_LEAK_ROOT_H

#include "decoder/base/location.h"

/* A block that several kinds of root lead to is given to the earliest. */
enum root_kind { ROOT_GLOBAL, ROOT_THREAD_LOCAL, ROOT_STACK, ROOT_REGISTER, ROOT_MAPPING, ROOT_KIND_COUNT };

struct leak_root {
    enum root_kind kind;
    const struct module *module; /* of a variable; else NULL */
    uint64_t offset;             /* its address in the ELF file, or among the module's thread-locals */
    uint32_t tid;                /* 0 if it is no one thread's */
    const char *name;            /* of anything but a variable; may be NULL */
};

#endif
