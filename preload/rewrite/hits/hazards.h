/* What could keep a probe from coming out, or damage it, with no hook to say so first. */
#ifndef PRELOAD_REWRITE_HITS_HAZARDS_H
#define PRELOAD_REWRITE_HITS_HAZARDS_H

#include "preload/rewrite/analysis/analysis.h"

/* Why no more modules may be probed in this process, or REFUSAL_NONE. */
enum refusal hazards_of_process(void);

/* Whether a function that is being analysed has a system call that may ban the writing of code, or change its
 * protection. hazards_of_process says so from then on. */
bool hazards_find_system_call(struct program *program);

/* Whether that has been so. */
bool hazards_have_system_call(void);

/* A quick look at a module that was not selected: whether it may install such a ban by inline system call. It
 * then needs probes too, so that its functions are analysed before they run. */
bool hazards_may_be_in(const struct loaded_module *module);

#endif
