/* Thread names, as they are given: a killed process has no later chance to read them. */
#include <pthread.h>

#include "preload/hooks/table/hook.h"
#include "recorder/state/image.h"
#include "recorder/store/thread.h"

EXPORT int pthread_setname_np(pthread_t thread, const char *name)
{
    int error = NEXT(pthread_setname_np)(thread, name);
    if (!error && image_is_writable())
        thread_note_name(thread, name);
    return error;
}
