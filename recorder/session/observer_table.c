/* The order of observers: each comes after all that it uses. Modules, then stacks, then the kinds in the
 * order of format/kinds.h, and last the preloaded library's. */
#include "recorder/modules/modules.h"
#include "recorder/session/session.h"
#include "recorder/stacks/stacks.h"
#include "recorder/state/observers.h"

#define DECLARE(id, name, ...) extern INTERNAL const struct observer name##_observer;
KINDS(DECLARE)

#define ADDRESS(id, name, ...) &name##_observer,
static const struct observer *const table[] = {&modules_observer, &stacks_observer, KINDS(ADDRESS)};

const struct observer *observer_at(size_t index)
{
    const size_t count = sizeof table / sizeof table[0];
    if (index < count)
        return table[index];
    return session_library_observers ? session_library_observers[index - count] : NULL;
}
