/* Decides, for an analysed module, where its patches and counters go. */
#ifndef PRELOAD_REWRITE_PLAN_PLAN_H
#define PRELOAD_REWRITE_PLAN_PLAN_H

#include "preload/rewrite/analysis/analysis.h"

/* Runs the steps below. False if the whole module is refused. */
bool plan_make(struct program *program);

/* Decides where the original code jumps to the copy, and refuses the functions with too few free bytes for
 * that. */
void placement_plan(struct program *program);

/* Chooses each block's bracket and return hook. Is repeated when placement_plan has refused a function. */
void brackets_plan(struct program *program);

/* The group that a block's call or jump is known to lead to, if that is copied; else NULL. */
struct function *brackets_callee(const struct program *program, const struct block *block);

/* Lists the cases of each jump whose own block names its table, for counter_plan_make. */
void switches_find(struct program *program);

/* Decides which blocks and edges need a counter, and numbers the counters. */
void counter_plan_make(struct program *program);

#endif
