/* The observers of the parts of preload/rewrite that this processor has, in their order. */
#ifndef PRELOAD_HOOKS_X86_64_REWRITER_OBSERVERS_H
#define PRELOAD_HOOKS_X86_64_REWRITER_OBSERVERS_H

#define REWRITER_OBSERVERS(X) \
    X(given_back) X(selection_notes) X(unseen_modules) X(rewriter) X(running_modules) X(probes)

#endif
