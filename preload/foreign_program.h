/* Programs whose loader cannot take this library: 32-bit ones, and those built for musl. */
#ifndef PRELOAD_FOREIGN_PROGRAM_H
#define PRELOAD_FOREIGN_PROGRAM_H

#include <stdbool.h>

/* A name without a slash is looked for along PATH. False where it cannot be told. */
bool foreign_program(const char *program);

#endif
