/* Recognises the runs of instructions that enum flow_shape names, as unoptimised gcc and clang write them. */
#ifndef PRELOAD_REWRITE_COPY_SHAPES_H
#define PRELOAD_REWRITE_COPY_SHAPES_H

#include "preload/rewrite/analysis/program.h"

enum flow_shape shape_of_block(struct program *program, const struct block *block);

#endif
