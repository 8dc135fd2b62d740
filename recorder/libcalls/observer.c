/* Library calls as a kind. Under a ring they are in the summary of calls; waits have none. */
#include "recorder/libcalls/library_functions.h"
#include "recorder/libcalls/lock_waits.h"
#include "recorder/libcalls/waits.h"
#include "recorder/state/observers.h"

static void forget_parent(void)
{
    library_functions_forget_parent();
    waits_forget_parent();
    lock_waits_forget_parent();
}

const struct observer libcalls_observer = {.forked = forget_parent,
                                           .module_unloaded = library_functions_forget_module};
