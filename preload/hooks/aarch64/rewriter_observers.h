/* The observers of the parts of preload/rewrite that this processor has, in their order. */
#ifndef PRELOAD_HOOKS_AARCH64_REWRITER_OBSERVERS_H
#define PRELOAD_HOOKS_AARCH64_REWRITER_OBSERVERS_H

#define REWRITER_OBSERVERS(X) X(selection_notes) X(unseen_modules) X(rewriter) X(probes)

#endif
