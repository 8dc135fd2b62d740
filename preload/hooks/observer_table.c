/* The order in which the hooks, the rewriter and the script runtimes hear of an image's life cycle. */
#include "recorder/session/session.h"
#include "recorder/state/observers.h"
#include "rewriter_observers.h"

#define LIBRARY_OBSERVERS(X) \
    X(child_environment)     \
    X(asan_options)          \
    X(allocator)             \
    X(scan_hints)            \
    X(cxx)                   \
    X(limit)                 \
    X(loader)                \
    X(allocation_hooks)      \
    X(popen)                 \
    X(system)                \
    X(locks)                 \
    X(spawn)                 \
    X(late_words)            \
    X(entry_patches)         \
    X(layouts)               \
    REWRITER_OBSERVERS(X)    \
    X(line_counts)           \
    X(probe)                 \
    X(attach)                \
    X(runtimes)

#define DECLARE(name) extern INTERNAL const struct observer name##_observer;
LIBRARY_OBSERVERS(DECLARE)

#define ADDRESS(name) &name##_observer,
const struct observer *const session_library_observers[] = {LIBRARY_OBSERVERS(ADDRESS) NULL};
