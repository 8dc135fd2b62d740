/* Says whom a block calls, as the layout's `callee` does: a reader needs no machine code to find out. */
#ifndef PRELOAD_REWRITE_COPY_CALLEES_H
#define PRELOAD_REWRITE_COPY_CALLEES_H

#include "preload/rewrite/analysis/program.h"

struct callees {
    struct program *program;
    LIST(uint8_t) roles; /* enum callee_role, for each of the program's imports */
};

/* Call callees_deinit also if it fails for want of memory. */
bool callees_init(struct callees *callees, struct program *program);
void callees_deinit(struct callees *callees);

/* Of a block that ends in a call. 0 if it is not known, or is an import of no interest. */
uint64_t callees_describe(const struct callees *callees, const struct block *block);

#endif
