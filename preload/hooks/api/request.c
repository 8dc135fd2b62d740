/* The other side of libtrace/api.h. */
#include <errno.h>

#include "preload/hooks/table/hook.h"
#include "preload/include/libtrace/api.h"
#include "recorder/calls/program_events.h"
#include "recorder/format/call_records.h"
#include "recorder/heap/heap_events.h"
#include "recorder/session/control.h"
#include "recorder/state/recording.h"

_Static_assert(LIBTRACE_MAX_PAYLOAD == CALL_PAYLOAD_MAX_SIZE, "api.h states the format's limit");

libtrace_entry libtrace_request_v1;

static int answer(enum libtrace_request request, const void *data, size_t size, unsigned type,
                  struct caller caller)
{
    switch (request) {
    case LIBTRACE_REQUEST_IS_RECORDING:
        return recording_of(RECORDED_ANYTHING) == RECORDING_ON;
    case LIBTRACE_REQUEST_STOP:
        return control_apply(ACTION_STOP);
    case LIBTRACE_REQUEST_START:
        return control_apply(ACTION_START);
    case LIBTRACE_REQUEST_RESET:
        return control_apply(ACTION_RESET);
    case LIBTRACE_REQUEST_DETACH:
        return control_apply(ACTION_DETACH);
    case LIBTRACE_REQUEST_SNAPSHOT:
        return data && control_snapshot(data);
    case LIBTRACE_REQUEST_MARK:
        program_events_mark(data);
        break;
    case LIBTRACE_REQUEST_EVENT:
        program_events_custom(data, size);
        break;
    case LIBTRACE_REQUEST_TYPED_EVENT:
        program_events_typed((uint16_t)type, data, size);
        break;
    case LIBTRACE_REQUEST_POOL_ALLOCATED:
        heap_pool_allocated(caller, data, size);
        break;
    case LIBTRACE_REQUEST_POOL_FREED:
        heap_pool_freeing(caller_address(caller), data);
        break;
    }
    return 0;
}

EXPORT int libtrace_request_v1(enum libtrace_request request, const volatile void *data, size_t size,
                               unsigned type)
{
    int saved_errno = errno;
    int result = answer(request, (const void *)data, size, type, CALLER());
    errno = saved_errno;
    return result;
}
